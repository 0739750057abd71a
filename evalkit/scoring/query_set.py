"""Which queries a score is over."""

from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Ints
from evalkit.core.errors import InputError, samples
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.origin import MADE, Origin
from evalkit.core.qrels import Qrels
from evalkit.measures import JudgedRanking, Judgments, Placements
from evalkit.scoring.choice import judgments_of
from evalkit.scoring.match import SAMPLE_SIZE, Matched
from evalkit.scoring.mismatches import (
    empty_notice,
    missing_notice,
    nothing_judged_notice,
    nothing_shared,
    unjudged_notices,
)
from evalkit.scoring.scores import QueryCounts

_MOST_SINGLE_QUERIES = 1 << 14


class Judged(NamedTuple):
    """A run's judged ranking. `queries` numbers its queries as the qrels do."""

    ranking: JudgedRanking
    queries: Ints
    counts: QueryCounts
    notices: list[str]
    origin: Origin = MADE
    merged: int = 0


class QuerySet:
    def __init__(self, qrels: Qrels, rule: str | tuple[str, ...]) -> None:
        self._qrels, self._only_shared = qrels, rule == "shared"
        self._judgments = judgments_of(qrels)
        self._singles: dict[int, Judgments] = {}
        self.notices: list[str] = []
        self._is_wanted: Bools = np.ones(len(qrels.queries), bool) if isinstance(rule, str) else self._listed(rule)
        self.wanted: Ints = self._is_wanted.nonzero()[0]

    def over_whole_set(self, matched: Matched, run_name: str) -> Judged:
        """The ranking over the queries that the rule selects. Refuses a run that has none of them."""
        is_present = np.zeros(len(self._is_wanted) + 1, bool)
        is_present[matched.query] = True
        shared, missing = self.wanted[is_present[self.wanted]], self.wanted[~is_present[self.wanted]]
        if not len(shared):
            if is_present[:-1].any():
                raise InputError(f"{run_name} has none of the listed queries")
            raise nothing_shared(run_name, matched.sample_unjudged_queries, self._qrels.name, self._qrels.queries)
        judged = self._judge(matched, shared if self._only_shared else self.wanted, len(missing))
        if len(missing):
            sample = self._qrels.queries.take(missing[:SAMPLE_SIZE])
            judged.notices.insert(0, missing_notice(len(missing), sample, self._only_shared))
        if len(empty := judged.queries[(judged.ranking.retrieved == 0) & is_present[judged.queries]]):
            judged.notices.append(empty_notice(len(empty), self._qrels.queries.take(empty[:SAMPLE_SIZE])))
        if not len(judged.ranking.rank) and judged.ranking.retrieved.any():
            judged.notices.append(nothing_judged_notice(matched.sample_docs, self._qrels.docs))
        return judged

    def over_own_queries(self, matched: Matched) -> Judged:
        """The ranking over just the judged queries that the run holds, which may be none."""
        if len(matched.query) > 1 or matched.query[0] < 0 or not self._is_wanted[matched.query[0]]:
            present = np.sort(matched.query[matched.query >= 0])
            return self._judge(matched, present[self._is_wanted[present]], 0)
        # A service asks for one query at a time, so its judgments are kept with what was derived from them.
        number = int(matched.query[0])
        if (judgments := self._singles.get(number)) is None:
            judgments = self._judgments.select(matched.query)
            if len(self._singles) < _MOST_SINGLE_QUERIES:
                self._singles[number] = judgments
        placements = matched.placements._replace(judgment=matched.placements.judgment - self._qrels.offsets[number])
        counts = QueryCounts(1, len(self._is_wanted), 1, 0, 0)
        return Judged(JudgedRanking(judgments, matched.retrieved, placements), matched.query, counts, [])

    def _judge(self, matched: Matched, chosen: Ints, missing_count: int) -> Judged:
        is_all = len(chosen) == len(self._is_wanted)
        judgments = self._judgments if is_all else self._judgments.select(chosen)
        # The run's queries in the order of the chosen ones. One that the run lacks points past the end, at nothing.
        source = np.full(len(self._is_wanted) + 1, len(matched.query))
        source[matched.query] = np.arange(len(matched.query))
        source = source[chosen]
        placements = matched.placements
        if not np.array_equal(matched.query, chosen):
            offsets = segments.offsets_of(np.bincount(placements.query, minlength=len(matched.query) + 1))
            rows, offsets = segments.select(offsets, source)
            placements = Placements._make([segments.segment_of(offsets), *(each.take(rows) for each in placements[1:])])
        if not is_all:
            shifts = judgments.offsets[:-1] - self._qrels.offsets[chosen]
            placements = placements._replace(judgment=placements.judgment + shifts[placements.query])
        ranking = JudgedRanking(judgments, np.append(matched.retrieved, 0)[source], placements)

        unjudged = int(np.count_nonzero(matched.query < 0))
        counts = QueryCounts(len(chosen), len(self._is_wanted), len(matched.query), missing_count, unjudged)
        return Judged(ranking, chosen, counts, unjudged_notices(unjudged, matched.sample_unjudged_queries))

    def _listed(self, queries: tuple[str, ...]) -> Bools:
        numbers = IdIndex(self._qrels.queries).find(Ids.from_strings(queries))
        unknown = [query for query, number in zip(queries, numbers.tolist(), strict=True) if number < 0]
        if unknown:
            from evalkit.inputs.topics import refuse_respelled

            refuse_respelled(set(queries), set(self._qrels.queries), self._qrels.name)
        if len(unknown) == len(queries):
            listed = f"the list has {samples(queries) or 'none'} and the qrels {samples(self._qrels.queries)}"
            raise InputError(f"no listed query is in {self._qrels.name}: {listed}")
        self.notices += unjudged_notices(len(unknown), unknown, "listed ")
        is_listed = np.zeros(len(self._qrels.queries), bool)
        is_listed[numbers[numbers >= 0]] = True
        return is_listed
