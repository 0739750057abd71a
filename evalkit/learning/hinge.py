"""The hinge loss of all pairs and its gradient, from one sort and running sums."""

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.learning.pairs import Pairs, sums_by


class Hinge:
    """The pairs' hinge at given scores, with its corner rounded over `width`.

    A pair that falls short of the margin by m = 1 - (upper score - lower score) has the slope
    clip(m / width + 1/2, 0, 1). Scores are put on a fine grid of integers below their group's number, so that one sort
    orders all groups, and running sums are exact however long they get: overflow cancels in their differences.
    """

    def __init__(self, pairs: Pairs, scores: Floats, width: float) -> None:
        self._pairs = pairs
        upper, lower = pairs.upper, pairs.lower
        # A pair's slope starts to rise where the lower score passes the upper one's threshold.
        thresholds, others = scores[upper.rows] - (1 + width / 2), scores[lower.rows]
        low = min(thresholds.min(), others.min())
        bits = 62 - max(len(pairs.weights), int(upper.sizes.max()), int(lower.sizes.max())).bit_length()
        unit = 2.0 ** (bits - 1 - np.ceil(np.log2(max(thresholds.max(), others.max()) - low + width + 1)))
        steps = max(round(width * unit), 1)
        starts = ((thresholds - low) * unit).astype(np.int64) + (upper.group << bits)
        values = ((others - low) * unit).astype(np.int64) + (lower.group << bits)
        self._upper_order, self._lower_order = starts.argsort(), values.argsort()
        starts, values = starts[self._upper_order], values[self._lower_order]

        # For each upper row, the lower rows first:stop are in the corner, and those after them have slope 1.
        self._first = values.searchsorted(starts, "right")
        stop, some = self._first.copy(), (values.take(self._first, mode="clip") <= starts + steps).nonzero()[0]
        stop[some] = values.searchsorted(starts[some] + steps, "right")
        self._in_corner = stop - self._first
        sums = segments.offsets_of(values)
        corner = sums[stop] - sums[self._first] - self._in_corner * starts
        self._upper_slopes = corner / steps + (lower.offsets[1:][upper.group] - stop)

        begun, full = (np.bincount(each, minlength=len(values) + 1)[:-1].cumsum() for each in (self._first, stop))
        sums = segments.offsets_of(starts)
        corner = (begun - full) * values - (sums[begun] - sums[full])
        self._lower_slopes = corner / steps + (full - upper.offsets[lower.group])

    def slopes(self, weights: Floats) -> tuple[float, Floats]:
        """The sum of weight x slope over the pairs, and for each row that sum as upper less that as lower."""
        upper, lower = np.empty_like(self._upper_slopes), np.empty_like(self._lower_slopes)
        upper[self._upper_order] = self._upper_slopes * weights[self._pairs.upper.group]
        lower[self._lower_order] = self._lower_slopes * weights[self._pairs.lower.group]
        return float(upper.sum()), self._pairs.by_row(upper, lower)

    def corner_count(self) -> int:
        return int(self._in_corner.sum())

    def corner_weight(self, weights: Floats) -> float:
        return float(weights @ np.add.reduceat(self._in_corner, self._pairs.upper.offsets[:-1]))

    def corner_sample(self, weights: Floats, most: int) -> tuple[Ints, Ints, Floats]:
        """The upper rows, lower rows and weights of at most `most` pairs that stand for all those in the corner."""
        offsets = segments.offsets_of(self._in_corner)
        count = min(int(offsets[-1]), most)
        stride = offsets[-1] / max(count, 1)
        numbers = ((np.arange(count) + 0.5) * stride).astype(np.int64)
        above = offsets.searchsorted(numbers, "right") - 1
        below = self._first[above] + numbers - offsets[above]
        upper, lower = self._pairs.upper, self._pairs.lower
        rows = upper.rows[self._upper_order[above]], lower.rows[self._lower_order[below]]
        return *rows, weights[upper.group[above]] * stride

    def by_query(self, scores: Floats) -> Floats:
        """Each query's sum of slope x shortfall over its pairs. With no width, that is its hinge loss."""
        pairs, upper, lower = self._pairs, self._pairs.upper, self._pairs.lower
        above = self._upper_slopes * (1 - scores[upper.rows[self._upper_order]])
        below = self._lower_slopes * scores[lower.rows[self._lower_order]]
        groups = np.add.reduceat(above, upper.offsets[:-1]) + np.add.reduceat(below, lower.offsets[:-1])
        return sums_by(pairs.query, groups, pairs.query_count)
