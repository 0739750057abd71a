"""Sums over every rank down to a depth, for measures that are scaled by what a user might have seen."""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import LimitError

MAX_SUMMED_RANKS = 10**7


def ranks_to(depth: float) -> Floats:
    """1.0 to `depth`."""
    if depth > MAX_SUMMED_RANKS:
        raise LimitError(f"this measure adds up every rank to its cutoff; the limit for that is {MAX_SUMMED_RANKS:,}")
    return np.arange(1.0, depth + 1)


def sums_to(weights: Floats) -> Floats:
    """Entry i is the sum of the weights of the first i ranks."""
    return np.append(0.0, np.add.accumulate(weights))


def fading_depth(ratio: float) -> float:
    """The rank past which the powers of `ratio` no longer change a sum of them."""
    return np.inf if ratio == 1 else 1 if ratio == 0 else float(np.ceil(np.log(1e-18 * (1 - ratio)) / np.log(ratio)))
