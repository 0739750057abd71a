"""The judged ranking: where the judged documents landed. Every measure is a function of it."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Bools, Floats, Ints
from evalkit.measures.hits import Hits, total
from evalkit.measures.judgments import NOT_DRAWN, Judgments, Memory


class Placements(NamedTuple):
    """One entry per retrieved document that is judged, by query and then by rank."""

    query: Ints
    rank: Ints
    judgment: Ints
    score: Floats
    tie_start: Ints
    tie_size: Ints

    def take(self, rows: Ints | Bools) -> "Placements":
        return Placements._make([column[rows] for column in self])


class JudgedRanking(Memory):
    """Flat arrays over all queries, with a row for each retrieved document that has a grade, even a negative one.

    Attributes:
        query: each row's query, counted from 0. Rows are in order of query and then of rank.
        rank: from 1, with unjudged documents counted.
        grade: the document's grade.
        score: the run's score, or NaN if the run gave only an order.
        judgment: the document's row in `judgments`.
        tie_start: the first rank that shares the row's score.
        tie_size: how many documents share it, unjudged ones included.
        retrieved: per query, the length of its ranking.
        judgments: all that the qrels say, retrieved or not.
        latency: per query, in milliseconds, if a measure reads it.
    """

    is_judged_only = False
    latency: Floats | None = None

    def __init__(self, judgments: Judgments, retrieved: Ints, placements: Placements) -> None:
        self.judgments, self.retrieved, self.placements = judgments, retrieved, placements
        self.query, self.rank, self.judgment, self.score, self.tie_start, self.tie_size = placements
        self.grade: Floats = judgments.grades[self.judgment]
        self.query_count = judgments.query_count
        # Which queries retrieved nothing, or None if all retrieved something.
        self.is_empty: Bools | None = None if np.count_nonzero(retrieved) == self.query_count else retrieved == 0
        self._remembered = {}

    @cached_property
    def offsets(self) -> Ints:
        return self.query.searchsorted(np.arange(self.query_count + 1))

    @property
    def is_judged(self) -> Bools:
        """The rows that are judgments: all, but for those that sampled qrels did not draw."""
        return self.grade != NOT_DRAWN if self.judgments.is_sample else np.ones(len(self.grade), bool)

    def relevant(self, rel: float, k: int | None = None) -> Bools:
        """The rows with a grade of at least `rel`, within the first `k` ranks."""
        return self.grade >= rel if k is None else (self.grade >= rel) & (self.rank <= k)

    def hits(self, rel: float) -> Hits:
        """The rows with a grade of at least `rel`, on their own."""

        def find() -> Hits:
            rows = (self.grade >= rel).nonzero()[0]
            return Hits(self.query[rows], self.rank[rows], self.query_count)

        return self.remember(("hits", rel), find)

    def length(self, k: int | None = None) -> Ints:
        """Per query, how many documents stand within the first `k` ranks."""
        return self.retrieved if k is None else np.minimum(self.retrieved, k)

    def sum(self, values: Array, k: int | None = None) -> Floats:
        """Per query, the sum of one value per row, within the first `k` ranks. Adds in trec_eval's order."""
        rows = self._within(k)
        return total(self.query[rows], values[rows], self.query_count)

    def discounted(self, gains: Floats, divisor: Callable[[Ints], Floats], k: int | None = None) -> Floats:
        """Per query, the sum of each row's gain over `divisor(rank)`, within the first `k` ranks."""
        rows = self._within(k)
        return total(self.query[rows], gains[rows] / divisor(self.rank[rows]), self.query_count)

    def count_so_far(self, flags: Bools) -> Ints:
        """Per row, how many of its query's rows up to and including it are flagged."""
        counts = segments.offsets_of(flags.astype(np.int64))
        so_far: Ints = counts[1:] - counts[self.offsets[self.query]]
        return so_far

    def in_one_order(self) -> "JudgedRanking":
        """This ranking; or, for one that stands for every order of its ties, the order by document id."""
        return self

    def seen_by(self, name: str, capped: bool, rel: float | None) -> "JudgedRanking":
        """This ranking; or, where several rows may share a rank, the form of it that the named measure needs."""
        return self

    def cut(self, depth: int | None) -> "JudgedRanking":
        """The ranking as if the run had stopped at `depth`."""
        if depth is None:
            return self
        return JudgedRanking(self.judgments, self.length(depth), self.placements.take(self.rank <= depth))

    def keeping(self, rows: Ints) -> "JudgedRanking":
        """As if an unjudged document stood in the place of each other row."""
        kept = JudgedRanking(self.judgments, self.retrieved, self.placements.take(rows))
        kept.is_judged_only = self.is_judged_only
        return kept

    @cached_property
    def judged_only(self) -> "JudgedRanking":
        """As if the run had held judged documents only. As in trec_eval, a negative grade is no judgment."""
        kept = self.placements.take(self.grade >= 0)
        offsets = kept.query.searchsorted(np.arange(self.query_count + 1))
        rank = segments.positions(offsets) + 1
        ties = segments.offsets_at(segments.changes(kept.tie_start, offsets))
        sizes = segments.sizes_of(ties)
        placements = kept._replace(rank=rank, tie_start=rank[ties[:-1]].repeat(sizes), tie_size=sizes.repeat(sizes))
        condensed = JudgedRanking(self.judgments, segments.sizes_of(offsets), placements)
        condensed.is_judged_only = True
        return condensed

    def with_ties(self, *, best: bool) -> "JudgedRanking":
        """With each group of tied scores in its best or its worst order. An unjudged document counts as grade 0."""
        rows = (self.tie_size > 1).nonzero()[0]
        ties = segments.offsets_at(segments.changes(self.tie_start[rows], rows.searchsorted(self.offsets)))
        order = segments.order_descending(self.grade[rows] if best else -self.grade[rows], ties)
        moved, sizes = self.placements.take(rows if order is None else rows[order]), segments.sizes_of(ties)
        unjudged = moved.tie_size - sizes.repeat(sizes)
        follows_unjudged = (self.judgments.grades[moved.judgment] > 0) != best
        rank, judgment, score = self.rank.copy(), self.judgment.copy(), self.score.copy()
        rank[rows] = moved.tie_start + segments.positions(ties) + unjudged * follows_unjudged
        judgment[rows], score[rows] = moved.judgment, moved.score
        placements = self.placements._replace(rank=rank, judgment=judgment, score=score)
        return JudgedRanking(self.judgments, self.retrieved, placements)

    def _within(self, k: int | None) -> Ints | slice:
        return slice(None) if k is None else (self.rank <= k).nonzero()[0]


class FewerJudgments:
    """Some rows of the judgments, on which any number of rankings can be seen. The other documents become unjudged."""

    def __init__(self, judgments: Judgments, wanted: Bools) -> None:
        self._judgments, self._wanted, self._renumbered = judgments.keep(wanted), wanted, wanted.cumsum() - 1

    def of(self, ranking: JudgedRanking) -> JudgedRanking:
        left = ranking.placements.take(self._wanted[ranking.judgment].nonzero()[0])
        placements = left._replace(judgment=self._renumbered[left.judgment])
        return JudgedRanking(self._judgments, ranking.retrieved, placements)


def share(part: Array, whole: Array) -> Floats:
    """`part / whole`, and 0 where the whole is 0."""
    has_zero = np.count_nonzero(whole) < np.size(whole)
    quotient: Floats = np.divide(part, whole, out=np.zeros(part.shape), where=whole != 0) if has_zero else part / whole
    return quotient
