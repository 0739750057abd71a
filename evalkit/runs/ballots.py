"""Several runs side by side: what each ranked for a query, and the distinct documents among them."""

from functools import cached_property

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.ids import Ids
from evalkit.core.run import Run


class Ballots:
    """The rankings of some whole queries: for each query one from every run, which may be empty.

    Attributes:
        offsets: of the rankings' rows. Ranking i is that of run `i % run_count` for query `i // run_count`.
        scores: per row, falling within each ranking.
        candidates: each query's distinct documents, as a run with no meaningful scores.
    """

    def __init__(self, queries: Ids, sizes: Ints, docs: Ids, scores: Floats) -> None:
        self.run_count, self.sizes, self.scores = sizes.shape[1], sizes.ravel(), scores
        self.offsets = segments.offsets_of(self.sizes)
        query_offsets = self.offsets[:: self.run_count]
        self._order, self._groups = _group_equal(docs, query_offsets)
        distinct = docs.take(self._order[self._groups[:-1]])
        self.candidates = Run(queries, self._groups.searchsorted(query_offsets), distinct, np.zeros(len(distinct)))

    @cached_property
    def ranks(self) -> Ints:
        return segments.positions(self.offsets) + 1

    @cached_property
    def votes(self) -> Ints:
        """Per candidate, how many runs retrieved it."""
        return segments.sizes_of(self._groups)

    def per_candidate(self, reduction: np.ufunc, values: Array) -> Array:
        """Reduce one value per row over the rows of each candidate."""
        return np.asarray(reduction.reduceat(values[self._order], self._groups[:-1]))

    def total(self, points: Floats) -> Floats:
        """Per candidate, the sum of its rows' points."""
        terms = points[self._order]
        # Rounding depends on the order of three or more terms. Sorted, equal points tie whichever runs gave them.
        rows, offsets = self._crowded
        terms[rows] = segments.sorted_descending(terms[rows], offsets)
        return np.bincount(self._candidate, terms, len(self.candidates)).astype(np.float64, copy=False)

    @cached_property
    def _candidate(self) -> Ints:
        return segments.segment_of(self._groups)

    @cached_property
    def _crowded(self) -> tuple[Ints, Ints]:
        return segments.select(self._groups, (self.votes > 2).nonzero()[0])

    def over_ranking(self, reduction: np.ufunc, values: Floats) -> Floats:
        """Per row, the reduction of its whole ranking's values."""
        is_filled = self.sizes > 0
        return np.asarray(reduction.reduceat(values, self.offsets[:-1][is_filled]).repeat(self.sizes[is_filled]))


def _group_equal(docs: Ids, offsets: Ints) -> tuple[Ints, Ints]:
    """An order that brings equal ids of a segment together, and the offsets of those groups."""
    hashes = docs.hashes()
    order = segments.order_by_keys(hashes, offsets)
    order = np.arange(len(docs)) if order is None else order
    is_first = segments.changes(hashes[order], offsets)
    later = (~is_first).nonzero()[0]
    if not docs.take(order[later]).equals(docs.take(order[later - 1])).all():
        order = docs.order(offsets)
        is_first = docs.take(order).changes() | segments.changes(hashes[order], offsets)
    return order, segments.offsets_at(is_first)
