"""Adjust a family of p-values for having made several tests."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, require_choice

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def _holm(rising: Floats) -> Floats:
    """Bounds the chance of any false positive, and is never weaker than Bonferroni's."""
    return np.maximum.accumulate(rising * np.arange(len(rising), 0, -1))


def _bonferroni(rising: Floats) -> Floats:
    """Bounds the chance of any false positive, by multiplying each p-value by the number of comparisons."""
    return rising * len(rising)


def _benjamini_hochberg(rising: Floats) -> Floats:
    """Bounds the expected share of false positives among the findings, which suits screening many runs."""
    return np.minimum.accumulate((rising * (len(rising) / np.arange(1, len(rising) + 1)))[::-1])[::-1]


def _unadjusted(rising: Floats) -> Floats:
    """Each comparison has its own chance of a false positive."""
    return rising


ADJUSTERS: dict[str, Callable[[Floats], Floats]] = {
    "holm": _holm,
    "bonferroni": _bonferroni,
    "bh": _benjamini_hochberg,
    "none": _unadjusted,
}
CORRECTIONS = tuple(ADJUSTERS)
CORRECTION_TITLES = {
    "holm": "Holm's correction",
    "bonferroni": "Bonferroni's correction",
    "bh": "the Benjamini-Hochberg correction",
    "maxt": "the max-T correction",
    "none": "no correction",
}


def adjust(p: "ArrayLike", correction: str = "holm") -> Floats:
    """Adjusted p-values, in the order and shape given. A NaN stays NaN and is no part of the family."""
    require_choice("correction", correction, CORRECTIONS)
    raw = np.asarray(p, dtype=np.float64)
    flat = raw.ravel()
    if ((flat < 0) | (flat > 1)).any():
        raise InputError("p-values lie between 0 and 1")
    order = np.argsort(flat, kind="stable")[: np.count_nonzero(~np.isnan(flat))]
    adjusted = np.full(len(flat), np.nan)
    adjusted[order] = np.minimum(ADJUSTERS[correction](flat[order]), 1.0)
    return adjusted.reshape(raw.shape)
