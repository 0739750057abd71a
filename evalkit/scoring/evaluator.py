"""Score runs against qrels that are indexed once."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Unpack

from evalkit.core.arrays import Bools, Ints
from evalkit.core.errors import InputError, shown
from evalkit.core.fingerprint import fingerprint
from evalkit.core.ids import Ids
from evalkit.core.model_marks import MODEL_SHARE
from evalkit.core.notices import Shareable, warn_of, warns
from evalkit.core.options import checked
from evalkit.core.origin import Origin
from evalkit.core.qrels import DETAILS_OF
from evalkit.core.run import Run
from evalkit.inputs import vetoes
from evalkit.inputs.column_names import SAMPLE_DESIGN
from evalkit.inputs.load import RunDicts, open_qrels, open_run
from evalkit.inputs.sheet_slips import SHEET_COLUMNS
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.measures import JudgedRanking, MeasureNames, parse_measure
from evalkit.scoring.match import Matched, RunMatcher, join
from evalkit.scoring.match_dicts import DictMatcher
from evalkit.scoring.measure_choice import by_convention, choose, needs_groups, reads_groups
from evalkit.scoring.mismatches import count_differences, merged_notices
from evalkit.scoring.query_set import Judged, QuerySet
from evalkit.scoring.sampled_qrels import reads_strata
from evalkit.scoring.scores import Scores
from evalkit.scoring.settings import ScoringOptions, split_options
from evalkit.scoring.tie_range import at_extremes, tie_notices, transformed

if TYPE_CHECKING:
    from evalkit.scoring.match_answers import AnswerMatcher

_FEWEST_SHEET_ROWS = 50


class Evaluator:
    """Qrels, measures and settings, ready for many runs. It can be shared between threads, and pickled.

    Args:
        qrels: a path, an ir_datasets id or collection, or `{query: {document: grade}}`.
        measures: names such as "nDCG@10". The default is the collection's official measures, or a general set.
        strict: false accepts qrels in which nothing is relevant to a measure, which then scores 0.
        **options: the scoring and reading options.

    >>> evaluator = Evaluator({"q1": {"a": 1, "b": 0}}, ["RR", "P@2"])
    >>> evaluator.score({"q1": {"a": 0.2, "b": 0.9}}).summary
    {'RR': 0.5, 'P@2': 0.5}
    """

    # What it estimates from, if its qrels are a sample.
    sample: dict[str, Any] | None = None

    def __init__(
        self,
        qrels: QrelsSource,
        measures: MeasureNames | None = None,
        *,
        strict: bool | None = True,
        **options: Unpack[ScoringOptions],
    ) -> None:
        self.reading, settings = split_options(checked(ScoringOptions, options))
        strict = strict is None or strict
        self._run_options, self._strict = self.reading.options("run"), strict
        measures = list(measures) if isinstance(measures, Iterator) else measures
        grouped = reads_groups(qrels, measures, settings)
        self.qrels = by_convention(
            open_qrels(qrels, grouped=grouped, **self.reading.options("qrels")), settings
        ).checked(grouped)
        self.settings, self.measures, notices = choose(self.qrels, measures, settings, strict=strict)
        self._query_set = QuerySet(self.qrels, self.settings.queries)
        self.notices = [*self.qrels.notices, *notices, *self._query_set.notices]
        self._runs, self._dicts = RunMatcher(self.qrels, self.settings), DictMatcher(self.qrels, self.settings)
        self._reads_latency = any(measure.is_time for measure in self.measures)
        self._answers: AnswerMatcher | None = None
        if self.qrels.match != "id":
            from evalkit.scoring import match_answers

            self._answers = match_answers.AnswerMatcher(self.qrels, self.settings)
            self._query_set.answers = self._answers.answers

    def __repr__(self) -> str:
        return f"<Evaluator of {', '.join(measure.label for measure in self.measures)} on {self.qrels!r}>"

    @property
    def queries(self) -> list[str]:
        """The queries that a complete run is scored on."""
        return _query_ids(self.qrels.queries, self._query_set.wanted)

    @property
    def query_numbers(self) -> Ints:
        """The places, among the qrels' queries, of those that are to be scored."""
        return self._query_set.wanted

    @cached_property
    def qrels_fingerprint(self) -> str:
        """The same for all qrels with the same judgments, whatever their order or format."""
        return fingerprint(self.qrels, needs_groups(self.measures), reads_strata(self.measures))

    def of_loaded_runs(self) -> "Evaluator":
        """The same, for runs that were read with its reading options already."""
        evaluator = copy(self)
        evaluator._run_options = {}
        return evaluator

    @warns
    def score(self, run: RunSource) -> Scores:
        """Score a run, given as a path or as `{query: {document: score}}`."""
        return self.measure(self.judge(run))

    @warns
    def score_queries(self, run: RunSource) -> Scores:
        """Score just the judged queries that `run` holds, which may be none, with no regard to the others."""
        scores = self.measure(self.judge(run, partial=True))
        scores.inputs = {}
        return scores

    def score_query(self, query: str | int, ranking: Any) -> dict[str, float]:
        """One query's `{label: value}`, from `{document: score}` or a list of documents, best first."""
        values, notices = self.values_of_query(query, ranking)
        if notices:
            warn_of(notices)
        return values

    def values_of_query(self, query: str | int, ranking: Any) -> tuple[dict[str, float], list[str]]:
        """As `score_query`, with the notices about this ranking."""
        judged = self.judge(RunDicts({query: ranking}), partial=True)
        if not judged.counts.scored:
            raise InputError(f"query {shown(str(query))} is not among the judged queries of {self.qrels.name}")
        values = {measure.label: measure.of_one(judged.ranking) for measure in self.measures}
        return values, judged.notices[len(self.notices) :]

    def judge(self, run: Any, *, partial: bool = False, transform: bool = True) -> Judged:
        """Match and rank a run, up to the point where any measure can be called on its `.ranking`.

        Without `transform`, the settings `depth`, `judged_only` and the best, worst or average `ties` are not applied.
        """
        source = run if isinstance(run, RunDicts) and not self._run_options else open_run(run, **self._run_options)
        if isinstance(source, RunDicts) and not self._answers and (looked_up := self._dicts.match(source)):
            parts, origin, read_notices = looked_up
        else:
            rows = source.stream if isinstance(source, RunDicts) else source
            rows.keep_details(DETAILS_OF[self.qrels.match])
            matcher = self._answers or self._runs
            matcher.indexes  # noqa: B018 - built before the threads need them
            parts, origin, read_notices = rows.map_blocks(matcher.match), rows.origin, rows.notices
        matched = join(parts)
        if not len(matched.query):
            raise InputError(f"{source.name}: the run is empty")
        if self._answers:
            self._answers.require_texts(source.name, matched)
        elif self.qrels.origin.unread or origin.has_only_texts:
            vetoes.veto_unread_parts(source.name, origin, self.qrels.name, self.qrels.origin)
        queries, calls = self._query_set, origin.calls
        judged = (
            queries.over_own_queries(matched, calls) if partial else queries.over_whole_set(matched, source.name, calls)
        )
        notices = [*self.notices, *read_notices, *merged_notices(matched.merged), *judged.notices]
        if self._reads_latency:
            from evalkit.scoring.latencies import latencies_of

            judged.ranking.latency = latencies_of(source.name, calls, self.qrels.queries, judged.queries)
            notices += [Shareable(calls.caution)] if calls and calls.caution else []
        if not partial:
            self._veto_pair(source.name, origin, judged.ranking)
            notices += [] if matched.keeps_order else self._tie_notices(judged.ranking)
            notices += self._model_share(judged.ranking) if self.has_merged_labels else []
            notices += self._sheet_gaps(judged.ranking) if self.qrels.origin.columns == SHEET_COLUMNS else []
        ranking = transformed(judged.ranking, self.settings) if transform else judged.ranking
        return Judged(ranking, judged.queries, judged.counts, notices, origin, matched.merged)

    def judge_each(self, rankings: Run) -> tuple[JudgedRanking, Bools, Matched]:
        """For `score_together`, with no vetoes or notices: the ranking of those that are scored, and which they are."""
        ranking, is_scored = self._query_set.over_each(matched := self._runs.match(rankings))
        return transformed(ranking, self.settings), is_scored, matched

    def in_order(self, block: Run) -> Run:
        """Some whole queries of a run with every row in rank order, as `judge` sees them without `transform`."""
        return (self._answers or self._runs).in_order(block)

    def _veto_pair(self, name: str, origin: Origin, ranking: JudgedRanking) -> None:
        qrels = self.qrels
        if origin.may_be_qrels and self._strict and self.reading.rank_by is None:
            vetoes.veto_swapped(name, qrels.name, vetoes.count_grades(qrels))
        is_alike = vetoes.may_be_one_table(origin, qrels.origin)
        if is_alike and not count_differences(ranking, qrels.origin) and (not self._answers or name == qrels.name):
            raise vetoes.one_table(name, qrels.origin)

    @cached_property
    def has_merged_labels(self) -> bool:
        """Whether a model gave some of the labels, but not all."""
        return (by_model := self.qrels.by_model) is not None and not by_model.all()

    def _model_share(self, ranking: JudgedRanking) -> list[str]:
        depth = self.measures[0].parameters.get("k") or 10
        model, judged = (parse_measure(f"{name}@{depth}")(ranking).mean() for name in ("ModelJudged", "Judged"))
        others = f"{max(judged - model, 0):.1%} has other labels, and {max(1 - judged, 0):.1%} none"
        return [Shareable(f"{MODEL_SHARE} {model:.1%} of the top {depth}; {others}")]

    def _sheet_gaps(self, ranking: JudgedRanking) -> list[str]:
        """A sample that lost its design looks like any sheet, and so does one whose ids were respelled."""
        qrels, depth = self.qrels, min(self.measures[0].parameters.get("k") or 10, 10)
        if self.sample or self.settings.judged_only or len(qrels) < _FEWEST_SHEET_ROWS or qrels.grades.min() > 0:
            return []
        if ranking.hits(float("-inf")).count(depth).sum() >= 0.8 * ranking.length(depth).sum():
            return []
        gap = f"over a fifth of the top {depth} has no grade in {qrels.name}, and counts as not relevant"
        causes = (
            f"if it is a sample, put back its column {SAMPLE_DESIGN}, and if a spreadsheet changed ids, restore them"
        )
        return [Shareable(f"{gap}; {causes}")]

    def _tie_notices(self, ranking: JudgedRanking) -> list[str]:
        first = self.measures[0]
        if self.settings.ties != "id" or not (ranking.tie_size > 1).any() or not first.rises_over(self.qrels.grades):
            return []
        return tie_notices(first, *(first.summarise(first(each)) for each in at_extremes(ranking, self.settings)))

    def measure(self, judged: Judged) -> Scores:
        """The last step of `score`: the values of rankings that are already matched with the qrels."""
        values = {measure.label: measure(judged.ranking) for measure in self.measures}
        queries = partial(_query_ids, self.qrels.queries, judged.queries)
        scores = Scores(
            queries,
            self.measures,
            values,
            self.settings,
            judged.counts,
            judged.notices,
            self.qrels_fingerprint,
            {"run": judged.origin, "qrels": self.qrels.origin},
        )
        scores.ranking = judged.ranking
        return scores


def _query_ids(queries: Ids, numbers: Ints) -> list[str]:
    return queries.take(numbers).tolist()
