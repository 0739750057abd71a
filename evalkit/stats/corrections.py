"""Adjust a family of p-values for having made several tests."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, require_choice

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Each takes p-values in rising order.
_ADJUSTERS: dict[str, Callable[[Floats], Floats]] = {
    "holm": lambda p: np.maximum.accumulate(p * np.arange(len(p), 0, -1)),
    "bonferroni": lambda p: p * len(p),
    "bh": lambda p: np.minimum.accumulate((p * (len(p) / np.arange(1, len(p) + 1)))[::-1])[::-1],
    "none": lambda p: p,
}
CORRECTIONS = tuple(_ADJUSTERS)
CORRECTION_TITLES = {
    "holm": "Holm's correction",
    "bonferroni": "Bonferroni's correction",
    "bh": "the Benjamini-Hochberg correction",
    "maxt": "the max-T correction",
    "none": "no correction",
}


def adjust(p: "ArrayLike", correction: str = "holm") -> Floats:
    """Adjusted p-values, in the order and shape given. A NaN stays NaN and is no part of the family.

    `holm` and `bonferroni` bound the chance of any false positive; `bh` bounds the share of them.
    """
    require_choice("correction", correction, CORRECTIONS)
    raw = np.asarray(p, dtype=np.float64)
    flat = raw.ravel()
    if ((flat < 0) | (flat > 1)).any():
        raise InputError("p-values lie between 0 and 1")
    order = np.argsort(flat, kind="stable")[: np.count_nonzero(~np.isnan(flat))]
    adjusted = np.full(len(flat), np.nan)
    adjusted[order] = np.minimum(_ADJUSTERS[correction](flat[order]), 1.0)
    return adjusted.reshape(raw.shape)
