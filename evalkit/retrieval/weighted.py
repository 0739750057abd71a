"""A sum of features with weights that a person chose.

It reorders BM25's candidates by their raw features. With a `threshold` it retrieves only the documents that score more,
which suits measures of sets, such as `P`, `R`, `F1` and `Accuracy`.
"""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, samples, shown
from evalkit.core.run import Run


def parse_weights(weights: str | Mapping[str, float] | None) -> dict[str, float]:
    """From a dict, or from text such as `cosine=1,window=-0.01` or `{cosine:1,window:-0.01}`."""
    if isinstance(weights, str):
        pairs = [re.split("[=:]", part) for part in re.split("[,;]", weights.strip("{} ")) if part.strip()]
    else:
        pairs = [[str(name), str(weight)] for name, weight in (weights or {}).items()]
    if not pairs:
        raise InputError("a weighted sum needs weights, such as cosine=1,window=-0.01")
    parsed: dict[str, float] = {}
    for name, *rest in pairs:
        name = name.strip("'\" ")
        try:
            (weight,) = map(float, rest)
        except ValueError:
            weight = math.nan
        if not math.isfinite(weight) or name in parsed:
            cause = "is given twice" if name in parsed else "needs one number, as in cosine=0.5"
            raise InputError(f"the weight of {shown(name)} {cause}")
        parsed[name] = weight
    return parsed


def weight_vector(weights: Mapping[str, float], names: Sequence[str]) -> Floats:
    if unknown := [name for name in weights if name not in names]:
        raise InputError(f"no feature is called {samples(unknown)}; the features are {samples(names, 30)}")
    return np.array([weights.get(name, 0.0) for name in names])


def above(run: Run, threshold: float | None) -> Run:
    """The rows that score more than the threshold."""
    if threshold is None:
        return run
    if not (kept := run.scores > threshold).any():
        raise InputError(f"no document scores above the threshold {threshold:g}; the best has {run.scores.max():g}")
    return run.keep(kept)
