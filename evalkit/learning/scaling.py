"""Bring features to one scale, by statistics of the training rows alone."""

from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints

METHODS = ("standard", "log", "query", "none")
_BLOCK_VALUES = 1 << 17


class Scaling(NamedTuple):
    """A feature x becomes (f(x) - center) * factor.

    f is sign(x) ln(1 + |x|) for `log`, x's place from 0 to 1 in its query's range for `query`, and otherwise x.
    """

    method: str
    center: Floats
    factor: Floats

    @classmethod
    def fit(cls, method: str, features: Array, offsets: Ints) -> "Scaling":
        width = features.shape[1]
        if method == "none":
            return cls(method, np.zeros(width), np.ones(width))
        # Moments about a value of the data: a constant feature gets exactly 0, and a large mean costs no digits.
        origin = _transformed(method, features[: offsets[1]], offsets[:2])[0]
        total, squares = np.zeros(width), np.zeros(width)
        for rows, within in _blocks(features, offsets):
            block = _transformed(method, features[rows], within) - origin
            total += np.einsum("ij->j", block)
            squares += np.einsum("ij,ij->j", block, block)
        mean = total / len(features)
        deviation = np.sqrt(np.maximum(squares / len(features) - mean**2, 0))
        return cls(method, origin + mean, np.divide(1, deviation, out=np.zeros(width), where=deviation > 0))

    def apply(self, features: Array, offsets: Ints, out: Array | None = None) -> Array:
        """The scaled features, written to `out` if it is given, which may be `features`."""
        if self.method == "none":
            return features
        out = np.empty(features.shape) if out is None else out
        for rows, within in _blocks(features, offsets):
            np.multiply(_transformed(self.method, features[rows], within) - self.center, self.factor, out=out[rows])
        return out


def _blocks(features: Array, offsets: Ints) -> list[tuple[slice, Ints]]:
    spans = segments.batches(offsets, max(_BLOCK_VALUES // features.shape[1], 1))
    return [(slice(offsets[first], offsets[stop]), offsets[first : stop + 1] - offsets[first]) for first, stop in spans]


def _transformed(method: str, features: Array, offsets: Ints) -> Array:
    features = features.astype(np.float64, copy=False)
    if method == "log":
        features = np.copysign(np.log1p(np.abs(features)), features)
    elif method == "query":
        low, sizes = np.minimum.reduceat(features, offsets[:-1]), segments.sizes_of(offsets)
        span = np.maximum.reduceat(features, offsets[:-1]) - low
        features = (features - low.repeat(sizes, axis=0)) / np.where(span > 0, span, 1).repeat(sizes, axis=0)
    return features
