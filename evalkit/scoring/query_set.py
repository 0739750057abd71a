"""Which queries a score is over."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Ints
from evalkit.core.calls import Calls
from evalkit.core.errors import InputError, samples
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.origin import MADE, Origin
from evalkit.core.qrels import Qrels
from evalkit.measures import JudgedRanking, Judgments, Placements
from evalkit.scoring.match import SAMPLE_SIZE, Matched
from evalkit.scoring.measure_choice import judgments_of
from evalkit.scoring.mismatches import (
    empty_notice,
    missing_notice,
    nothing_judged_notice,
    nothing_shared,
    unjudged_notices,
)
from evalkit.scoring.scores import QueryCounts

if TYPE_CHECKING:
    from evalkit.measures.answers import Answers

_MOST_SINGLE_QUERIES = 1 << 14
_NONE = np.zeros(0, np.int64)


class Judged(NamedTuple):
    """A run's judged ranking. `queries` numbers its queries as the qrels do."""

    ranking: JudgedRanking
    queries: Ints
    counts: QueryCounts
    notices: list[str]
    origin: Origin = MADE
    merged: int = 0


class QuerySet:
    answers: "Answers | None" = None

    def __init__(self, qrels: Qrels, rule: str | tuple[str, ...]) -> None:
        self._qrels, self._only_shared = qrels, rule == "shared"
        self._judgments = judgments_of(qrels)
        self._singles: dict[int, Judgments] = {}
        self.notices: list[str] = []
        self._is_wanted: Bools = np.ones(len(qrels.queries), bool) if isinstance(rule, str) else self._listed(rule)
        self.wanted: Ints = self._is_wanted.nonzero()[0]

    def over_whole_set(self, matched: Matched, run_name: str, calls: Calls | None = None) -> Judged:
        """The ranking over the queries that the rule selects. Refuses a run that has none of them."""
        failed, is_wanted = self._after_failures(calls)
        wanted = self.wanted if is_wanted is self._is_wanted else is_wanted.nonzero()[0]
        is_present = np.zeros(len(is_wanted) + 1, bool)
        is_present[matched.query] = is_present[failed] = True
        shared, missing = wanted[is_present[wanted]], wanted[~is_present[wanted]]
        if not len(shared):
            if self._is_wanted[failed].any():
                raise InputError(f"{run_name}: every judged query failed")
            if is_present[:-1].any():
                raise InputError(f"{run_name} has none of the listed queries")
            raise nothing_shared(run_name, matched.sample_unjudged_queries, self._qrels.name, self._qrels.queries)
        judged = self._judge(matched, shared if self._only_shared else wanted, len(missing), failed)
        is_present[failed] = False
        if len(missing):
            sample = self._qrels.queries.take(missing[:SAMPLE_SIZE])
            judged.notices.insert(0, missing_notice(len(missing), sample, self._only_shared))
        if len(empty := judged.queries[(judged.ranking.retrieved == 0) & is_present[judged.queries]]):
            judged.notices.append(empty_notice(len(empty), self._qrels.queries.take(empty[:SAMPLE_SIZE])))
        if not len(judged.ranking.rank) and not matched.is_met and judged.ranking.retrieved.any():
            judged.notices.append(nothing_judged_notice(matched.sample_docs, self._qrels.docs))
        return judged

    def over_own_queries(self, matched: Matched, calls: Calls | None = None) -> Judged:
        """The ranking over just the judged queries that the run holds, which may be none."""
        is_plain = calls is None and matched.overlaps is None and len(matched.query) == 1
        if not is_plain or matched.query[0] < 0 or not self._is_wanted[matched.query[0]]:
            failed, is_wanted = self._after_failures(calls)
            present = segments.distinct(np.concatenate([matched.query[matched.query >= 0], failed]))
            return self._judge(matched, present[is_wanted[present]], 0, failed)
        # A service asks for one query at a time, so its judgments are kept with what was derived from them.
        number = int(matched.query[0])
        if (judgments := self._singles.get(number)) is None:
            judgments = self._judgments.select(matched.query)
            if len(self._singles) < _MOST_SINGLE_QUERIES:
                self._singles[number] = judgments
        placements = matched.placements._replace(judgment=matched.placements.judgment - self._qrels.offsets[number])
        counts = QueryCounts(1, len(self._is_wanted), 1, 0, 0)
        return Judged(JudgedRanking(judgments, matched.retrieved, placements), matched.query, counts, [])

    def over_each(self, matched: Matched) -> tuple[JudgedRanking, Bools]:
        """The ranking over the run's judged queries in its own order, repeats and all; and which those are."""
        is_scored = (matched.query >= 0) & self._is_wanted[matched.query]
        chosen, placements = matched.query[is_scored], matched.placements
        if len(chosen) < len(is_scored):
            placements = placements.take(is_scored[placements.query])
            placements = placements._replace(query=is_scored.cumsum()[placements.query] - 1)
        judgments, placements = self._narrowed(chosen, placements)
        return JudgedRanking(judgments, matched.retrieved[is_scored], placements), is_scored

    def _narrowed(self, chosen: Ints, placements: Placements) -> tuple[Judgments, Placements]:
        """The judgments of the chosen queries, and their placements pointing into those instead of the qrels."""
        judgments = self._judgments.select(chosen)
        shifts = judgments.offsets[:-1] - self._qrels.offsets[chosen]
        return judgments, placements._replace(judgment=placements.judgment + shifts[placements.query])

    def _after_failures(self, calls: Calls | None) -> tuple[Ints, Bools]:
        """The judged queries that failed, and which queries are wanted then."""
        if calls is None or not calls.failed.any():
            return _NONE, self._is_wanted
        failed = IdIndex(calls.queries.take(calls.failed)).match(self._qrels.queries)[0]
        is_wanted = self._is_wanted.copy()
        is_wanted[failed] &= not calls.skips_failed
        return failed, is_wanted

    def _judge(self, matched: Matched, chosen: Ints, missing_count: int, failed: Ints) -> Judged:
        is_all = len(chosen) == len(self._is_wanted)
        # The run's queries in the order of the chosen ones. One that the run lacks points past the end, at nothing.
        source = np.full(len(self._is_wanted) + 1, len(matched.query))
        source[matched.query] = np.arange(len(matched.query))
        source[failed] = len(matched.query)
        source = source[chosen]
        placements = matched.placements
        if len(failed) or not np.array_equal(matched.query, chosen):
            offsets = segments.offsets_of(np.bincount(placements.query, minlength=len(matched.query) + 1))
            rows, offsets = segments.select(offsets, source)
            placements = Placements._make([segments.segment_of(offsets), *(each.take(rows) for each in placements[1:])])
        judgments, placements = (self._judgments, placements) if is_all else self._narrowed(chosen, placements)
        ranking = JudgedRanking(judgments, np.append(matched.retrieved, 0)[source], placements)
        if matched.overlaps and self.answers:
            from evalkit.measures.answers import AnswerRanking

            chunks, _ = segments.select(segments.offsets_of(np.append(matched.retrieved, 0)), source)
            ranking = AnswerRanking(ranking, matched.overlaps.of_chunks(chunks), self.answers, chosen)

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
