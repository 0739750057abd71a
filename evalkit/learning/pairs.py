"""The pairs of documents of one query that differ in grade, described without listing them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.errors import LimitError

MAX_WEIGHTED_GRADES = 32
_CHUNK_PAIRS = 1 << 16

GradeWeights = Mapping[tuple[float, float], float]


class Side(NamedTuple):
    """Group g has `rows[offsets[g]:offsets[g + 1]]`."""

    rows: Ints
    offsets: Ints
    group: Ints

    @property
    def sizes(self) -> Ints:
        return segments.sizes_of(self.offsets)


class Pairs:
    """Groups in which every `upper` row has a higher grade than every `lower` row. Each pair is in one group.

    Halving a query's grades again and again puts each row in log2(grades) groups. With `grade_weights`, which maps
    (higher, lower) to the `weights` of the groups, there is a group for each pair of grades instead.
    """

    def __init__(self, offsets: Ints, grades: Floats, grade_weights: GradeWeights | None = None) -> None:
        self.query_count, self.row_count = len(offsets) - 1, len(grades)
        order = segments.order_descending(grades, offsets)
        order = np.arange(len(grades)) if order is None else order
        # A level is the rows of one query with one grade. A group pairs levels first:middle with middle:stop.
        edges = segments.offsets_at(segments.changes(grades[order], offsets))
        levels = edges.searchsorted(offsets)
        if grade_weights:
            higher, lower = _all_level_pairs(levels)
            spans = (higher, higher + 1), (lower, lower + 1)
            named = zip(grades[order[edges[higher]]].tolist(), grades[order[edges[lower]]].tolist(), strict=True)
            self.weights = np.array([grade_weights.get(pair, 1.0) for pair in named])
        else:
            first, middle, stop = _halvings(levels)
            spans = (first, middle), (middle, stop)
            self.weights = np.ones(len(first))
        self.query: Ints = levels.searchsorted(spans[0][0], "right") - 1
        self.upper, self.lower = (_side(order, edges[start], edges[end]) for start, end in spans)
        self.counts = sums_by(self.query, self.upper.sizes * self.lower.sizes, self.query_count)

    def chunks(self) -> Iterator[tuple[Ints, Ints]]:
        """The upper and the lower row of every pair, a few at a time."""
        group = self.upper.group
        starts, sizes = self.lower.offsets[group], self.lower.sizes[group]
        for first, stop in segments.batches(segments.offsets_of(sizes), _CHUNK_PAIRS):
            part = slice(first, stop)
            yield self.upper.rows[part].repeat(sizes[part]), self.lower.rows[segments.ranges(starts[part], sizes[part])]

    def at(self, numbers: Ints) -> tuple[Ints, Ints]:
        """The upper and the lower row of these pairs, which are numbered from 0 in order of query."""
        starts = segments.offsets_of(self.upper.sizes * self.lower.sizes)
        group = starts.searchsorted(numbers, "right") - 1
        upper, lower = np.divmod(numbers - starts[group], self.lower.sizes[group])
        return self.upper.rows[self.upper.offsets[group] + upper], self.lower.rows[self.lower.offsets[group] + lower]

    def by_row(self, upper: Floats, lower: Floats) -> Floats:
        """For each row, the sum of its values on the upper side less those on the lower."""
        return sums_by(self.upper.rows, upper, self.row_count) - sums_by(self.lower.rows, lower, self.row_count)


def sums_by(places: Ints, values: Array, count: int) -> Floats:
    """For each of `count` places, the sum of its values."""
    return np.bincount(places, values, count).astype(np.float64, copy=False)


def _halvings(levels: Ints) -> tuple[Ints, Ints, Ints]:
    """Each level but a query's first is the middle of one group, as wide each way as its place's lowest set bit."""
    place = segments.positions(levels)
    middle = place.nonzero()[0]
    width = (place & -place)[middle]
    return middle - width, middle, np.minimum(middle + width, levels[1:][segments.segment_of(levels)[middle]])


def _all_level_pairs(levels: Ints) -> tuple[Ints, Ints]:
    place = segments.positions(levels)
    if place.max() >= MAX_WEIGHTED_GRADES:
        raise LimitError(f"with grade weights, the limit is {MAX_WEIGHTED_GRADES} distinct grades in a query")
    lower = np.arange(len(place))
    return segments.ranges(lower - place, place), lower.repeat(place)


def _side(order: Ints, starts: Ints, stops: Ints) -> Side:
    offsets = segments.offsets_of(stops - starts)
    return Side(order[segments.ranges(starts, stops - starts)], offsets, segments.segment_of(offsets))
