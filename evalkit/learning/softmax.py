"""Softmax within each segment of a flat array."""

from collections.abc import Callable

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints


def log_softmax(values: Floats, offsets: Ints) -> tuple[Floats, Floats]:
    """The logarithms of each element's share and of each segment's sum of exp(value). No segment is empty."""
    starts, sizes = offsets[:-1], segments.sizes_of(offsets)
    top = np.maximum.reduceat(values, starts)
    log_sums = top + np.log(np.add.reduceat(np.exp(values - top.repeat(sizes)), starts))
    return values - log_sums.repeat(sizes), log_sums


def cross_entropy(grades: Floats, offsets: Ints) -> Callable[[Floats], tuple[Floats, Floats]]:
    """From scores to each query's cross entropy between the softmax of its grades and theirs, and the gradient."""
    wanted = np.exp(log_softmax(grades, offsets)[0])

    def evaluate(scores: Floats) -> tuple[Floats, Floats]:
        logs = log_softmax(scores, offsets)[0]
        return -np.add.reduceat(wanted * logs, offsets[:-1]), np.exp(logs) - wanted

    return evaluate
