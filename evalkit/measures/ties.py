"""The exact mean over every order of tied scores."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.measures.hits import Hits
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.running_totals import product_before


class AveragedTies(JudgedRanking):
    """Its `hits` and `discounted` give expectations, so any formula that is linear in them gives its own."""

    def __init__(self, ranking: JudgedRanking, depth: int | None = None) -> None:
        # A tie group that straddles the depth keeps all its rows, since any of them may land above it.
        super().__init__(ranking.judgments, ranking.length(depth), ranking.placements)
        self._ranking, self._depth = ranking, depth

    def in_one_order(self) -> JudgedRanking:
        return self._ranking.cut(self._depth)

    def cut(self, depth: int | None) -> "AveragedTies":
        return self if depth is None else AveragedTies(self._ranking, min(depth, self._depth or depth))

    def keeping(self, rows: Ints) -> "AveragedTies":
        return AveragedTies(self._ranking.keeping(rows), self._depth)

    @cached_property
    def judged_only(self) -> "AveragedTies":
        assert self._depth is None, "which documents are left would depend on the order"
        return AveragedTies(self._ranking.judged_only)

    def hits(self, rel: float) -> Hits:
        return self.remember(("hits", rel), lambda: _ExpectedHits(_TiedRanks(self, self.relevant(rel))))

    def discounted(self, gains: Floats, divisor: Callable[[Ints], Floats], k: int | None = None) -> Floats:
        tied = _TiedRanks(self, gains != 0)
        mean_gain = np.bincount(tied.group_of_row, gains[gains != 0])[tied.group] / tied.size
        return Hits(tied.query, tied.rank, self.query_count).sum(mean_gain / divisor(tied.rank), k)


class _TiedRanks:
    """An entry for each retrieved rank of each tie group that holds a `flagged` row.

    `place` counts within the group from 0. The group has `size` documents, of which `flagged` are flagged, and
    `earlier` flagged ones stand in the query's groups above it.
    """

    def __init__(self, ranking: JudgedRanking, flagged: Bools) -> None:
        rows = ranking.placements.take(flagged)
        self.query_count = ranking.query_count
        offsets = rows.query.searchsorted(np.arange(ranking.query_count + 1))
        groups = segments.offsets_at(segments.changes(rows.tie_start, offsets))
        first = rows.take(groups[:-1])
        lengths = np.clip(ranking.retrieved[first.query] - first.tie_start + 1, 0, first.tie_size)
        self.offsets = segments.offsets_of(lengths)
        self.group_of_row, self.group = segments.segment_of(groups), segments.segment_of(self.offsets)
        self.place = segments.positions(self.offsets)
        self.query, self.rank = first.query[self.group], first.tie_start[self.group] + self.place
        self.size, self.flagged = first.tie_size[self.group], segments.sizes_of(groups)[self.group]
        self.earlier = (groups[:-1] - offsets[first.query])[self.group]


class _ExpectedHits(Hits):
    """A row per rank that may hold a relevant document."""

    def __init__(self, tied: _TiedRanks) -> None:
        super().__init__(tied.query, tied.rank, tied.query_count)
        self._tied = tied
        self._chance = tied.flagged / tied.size

    def count(self, k: int | None = None) -> Floats:
        return self.sum(self._chance, k)

    def precision_sum(self, k: int | None = None) -> Floats:
        tied = self._tied
        others_above = tied.place * share(tied.flagged - 1, tied.size - 1)
        return self.sum(self._chance * (tied.earlier + others_above + 1) / self.rank, k)

    def reciprocal_rank(self, k: int | None = None) -> Floats:
        return self.sum(self._chance_of_first / self.rank, k)

    def success(self, k: int | None = None) -> Floats:
        return np.minimum(self.sum(self._chance_of_first, k), 1)

    @cached_property
    def _chance_of_first(self) -> Floats:
        tied = self._tied
        if_none_above = np.minimum(tied.flagged / (tied.size - tied.place), 1) * (tied.earlier == 0)
        chance: Floats = if_none_above * product_before(1 - if_none_above, tied.offsets)
        return chance
