"""On the driver: plan the job, and turn its totals into a summary and notices."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar, Unpack

import numpy as np

from evalkit.core.errors import InputError, import_extra
from evalkit.core.model_marks import MODEL_LABELLED
from evalkit.core.notices import warns
from evalkit.core.options import checked
from evalkit.core.origin import Origin
from evalkit.core.qrels import repeated_notices
from evalkit.inputs import vetoes
from evalkit.inputs.load import open_qrels
from evalkit.inputs.options import Reading
from evalkit.inputs.rows.table_qrels import empty_grades_notices
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.inputs.system_vetoes import TagCounts, judge_tags
from evalkit.measures import Measure, MeasureNames, parse_measures
from evalkit.scoring.match import SAMPLE_SIZE
from evalkit.scoring.measure_choice import Choice, choose, reads_groups
from evalkit.scoring.mismatches import (
    empty_notice,
    merged_notices,
    missing_notice,
    nothing_judged_notice,
    nothing_shared,
    unjudged_notices,
)
from evalkit.scoring.sampled_qrels import SampleCounts, sample_notice
from evalkit.scoring.scores import QueryCounts, Scores, Summary
from evalkit.scoring.settings import ScoringOptions
from evalkit.scoring.tie_range import tie_notices
from evalkit.spark.sources import Source, dataset_of
from evalkit.spark.task import TAG_SCHEMA, OtherCounts, Task, count_all_tags, fields_of

C = TypeVar("C", bound=tuple[Any, ...])

_FLAGS = {
    "judged": "is_judged",
    "run": "in_run",
    "wanted": "is_wanted",
    "missing": "is_wanted and not in_run",
    "unjudged": "not is_judged",
    "empty": "is_wanted and is_empty",
}


class SparkScores(Summary):
    """`summary`, `notices` and `counts` are as in local scoring. The queries' values stay on the cluster.

    Attributes:
        per_query: a DataFrame with the column `query` and one for each measure. It is cached until `unpersist()`.
    """

    def __init__(
        self,
        per_query: Any,
        cached: Any,
        summary: dict[str, float],
        choice: Choice,
        counts: QueryCounts,
        fingerprint: str,
        inputs: dict[str, Origin],
    ) -> None:
        self.per_query, self._cached, self.summary, self.counts = per_query, cached, summary, counts
        self.settings, self.measures, self.notices = choice
        self.qrels_fingerprint, self.inputs = fingerprint, inputs

    def unpersist(self) -> None:
        """Free the per-query values that Spark has cached."""
        self._cached.unpersist()

    def collect(self) -> Scores:
        """Bring the queries' values to the driver, in order of their ids, as a result of local scoring."""
        table = self.per_query.toArrow().sort_by("query")
        values = {measure.label: table[measure.label].to_numpy() for measure in self.measures}
        return Scores(
            table["query"].to_pylist(),
            self.measures,
            values,
            self.settings,
            self.counts,
            self.notices,
            self.qrels_fingerprint,
            self.inputs,
        )


@warns
def score(
    run: RunSource, qrels: QrelsSource, measures: MeasureNames | None = None, **options: Unpack[ScoringOptions]
) -> SparkScores:
    """Score a run on Spark, collecting neither input on the driver. Executors need evalkit installed.

    Args:
        run: a DataFrame with a row per document or a list per query, or the path of Parquet or TREC files.
        qrels: a DataFrame with a row per judgment or a list per query, such a path, or an ir_datasets id.
        measures: names such as "nDCG@10".
        **options: the scoring and reading options.
    """
    sessions = import_extra("pyspark.sql", "spark").SparkSession
    from pyspark.sql.pandas.types import from_arrow_schema

    spark = getattr(run, "sparkSession", None) or getattr(qrels, "sparkSession", None) or sessions.builder.getOrCreate()
    reading, chosen = Reading.split(checked(ScoringOptions, options))
    if reading.encoding:
        raise InputError("on Spark, text must be UTF-8; see evalkit convert")
    names = measures if measures is None or isinstance(measures, str | Measure) else list(measures)
    run_source = Source(spark, run, "run", reading)
    qrels_source = Source(spark, qrels, "qrels", reading, reads_groups(qrels, names, options))
    reader, judged = run_source.reader, qrels_source.reader
    vetoes.veto_unread_parts(reader.name, reader.origin, judged.name, judged.origin)

    def choose_for(top_grade: float, *, strict: bool) -> Choice:
        outline = open_qrels({"q": {"d": 1}}).replace(values=np.array([float(top_grade)]), name=judged.name)
        return choose(outline.replace(dataset_id=dataset_of(qrels)), names, chosen, strict=strict)

    for measure in parse_measures(names) if names is not None else ():
        if measure.definition.reads != "ranking":
            raise InputError(f"measure {measure.label}: Spark reads no {measure.definition.reads}; evalkit.score does")
    # Whether any grade reaches a measure's threshold is known only after the job.
    settings, planned, _ = choose_for(1, strict=False)
    is_scored = "is_wanted and in_run" if settings.queries == "shared" else "is_wanted"
    is_sample = False
    while True:
        assert reader.claim is not None
        task = Task(planned, settings, reader, judged, is_sample)
        by_query = _by_query(run_source.packed(reader).union(qrels_source.packed(judged)))
        rows = by_query.mapInArrow(task.run, from_arrow_schema(task.schema)).persist()
        try:
            with nullcontext() if reader.roles.is_listed else _batches_bounded_by_rows(spark):
                totals = _totals(rows, is_scored, len(planned))
            for column in reader.roles.tags if totals.has_tags else ():
                _veto_systems(run_source, column)
            verdict = vetoes.judge_run(reader.name, _counts(totals, vetoes.RunCounts), reader.claim)
            if (
                reader.claim.is_in_order
                and reader.claim.meaning != "file"
                and (totals.error or verdict.direction == "file")
            ):
                rows.unpersist()
                reader = reader._replace(claim=reader.claim._replace(meaning="file"))
                continue
            _refuse_meaningless(rows, totals, task, verdict)
            choice = choose_for(totals.top_grade, strict=True)
            if is_sample := _counts(totals, SampleCounts).show_sample(dataset_of(qrels)):
                if not task.is_sample and any(each.definition.reveals_judged for each in planned):
                    rows.unpersist()
                    continue
                choice.notices.append(
                    sample_notice(
                        choice.measures, judged_only=settings.judged_only, has_strata=bool(judged.roles.stratum)
                    )
                )
            choice.notices[:] = _notices(rows, totals, task, choice.notices, verdict)
        except BaseException:
            rows.unpersist()
            raise
        break
    places = {measure.label: place for place, measure in enumerate(planned)}
    summary = {
        each.label: each.summary_of(totals[f"term{places[each.label]}"], totals.scored) for each in choice.measures
    }
    columns = [rows[f"value{places[label]}"].alias(label) for label in summary]
    counts = QueryCounts(*(totals[name] for name in QueryCounts._fields))
    per_query, fingerprint = rows.where(is_scored).select("query", *columns), f"{totals.fingerprint % 2**64:016x}"
    inputs = {"run": reader.origin._replace(direction=verdict.direction), "qrels": judged.origin}
    return SparkScores(per_query, rows, summary, choice, counts, fingerprint, inputs)


def _by_query(packed: Any) -> Any:
    return packed.repartition("query").sortWithinPartitions("query", "position")


def _veto_systems(source: Source, column: str) -> None:
    from pyspark.sql.pandas.types import from_arrow_schema

    reader = source.reader._replace(tag=column)
    rows = _by_query(source.packed(reader)).mapInArrow(count_all_tags, from_arrow_schema(TAG_SCHEMA))
    counts = _counts(rows.selectExpr(*_sums(TagCounts)).first(), TagCounts)
    if veto := judge_tags(reader.name, column, counts, "tag" in reader.origin.chosen):
        raise veto


def _sums(kind: Any) -> list[str]:
    """As `vetoes.total` adds them up."""
    return [f"{'max' if str(type) == 'string' else 'sum'}({name}) as {name}" for name, type in fields_of(kind).items()]


def _counts(totals: Any, kind: type[C]) -> C:
    return kind(*(totals[name] or zero for name, zero in zip(fields_of(kind), kind(), strict=True)))


@contextmanager
def _batches_bounded_by_rows(spark: Any) -> Iterator[None]:
    """To bound a batch's bytes, Spark measures it after every row, which more than doubles the job's time."""
    setting = "spark.sql.execution.arrow.maxBytesPerBatch"
    before = spark.conf.get(setting)
    spark.conf.set(setting, 2**31 - 1)
    try:
        yield
    finally:
        spark.conf.set(setting, before)


def _totals(rows: Any, is_scored: str, measure_count: int) -> Any:
    flags = _FLAGS | {"scored": is_scored, "matched": f"{is_scored} and has_match"}
    return rows.selectExpr(
        *(f"count_if({flag}) as {name}" for name, flag in flags.items()),
        *(f"sum(if({is_scored}, term{index}, 0)) as term{index}" for index in range(measure_count)),
        *(f"sum(if({is_scored}, {name}, 0)) as {name}" for name in ("worst", "best")),
        *(each for kind in (vetoes.RunCounts, vetoes.GradeCounts, OtherCounts, SampleCounts) for each in _sums(kind)),
        *(f"max({name}) as {name}" for name in ("top_grade", "error", "has_tags", "retrieved_doc", "judged_doc")),
        "bit_xor(fingerprint) as fingerprint",
    ).first()


def _sample(rows: Any, flag: str) -> list[str]:
    return [row.query for row in rows.where(_FLAGS[flag]).select("query").orderBy("query").head(SAMPLE_SIZE)]


def _refuse_meaningless(rows: Any, totals: Any, task: Task, verdict: vetoes.Verdict) -> None:
    run, qrels = task.run_reader, task.qrels_reader
    if totals.error:
        raise InputError(totals.error)
    if not totals.judged or not totals.run:
        raise InputError(f"{run.name}: the run is empty" if totals.judged else f"{qrels.name}: the qrels are empty")
    if verdict.veto:
        raise verdict.veto
    if totals.unjudged == totals.run:
        raise nothing_shared(run.name, _sample(rows, "run"), qrels.name, _sample(rows, "judged"))
    if totals.missing == totals.wanted:
        raise InputError(f"{run.name} and {qrels.name} share none of the listed queries")
    if verdict.may_be_qrels:
        vetoes.veto_swapped(run.name, qrels.name, _counts(totals, vetoes.GradeCounts))
    if vetoes.may_be_one_table(run.origin, qrels.origin) and not _counts(totals, OtherCounts).differences:
        raise vetoes.one_table(run.name, qrels.origin)


def _notices(rows: Any, totals: Any, task: Task, of_choice: list[str], verdict: vetoes.Verdict) -> list[str]:
    """In the order of local scoring."""
    settings, other, qrels = task.settings, _counts(totals, OtherCounts), task.qrels_reader.name
    notices = [*empty_grades_notices(qrels, other.ungraded), *repeated_notices(qrels, other.repeated)]
    if other.by_model:
        if any(measure.definition.name == "ModelJudged" for measure in task.measures):
            raise InputError("Spark counts a model's labels, but cannot give ModelJudged; evalkit.score can")
        notices.append(f"{MODEL_LABELLED}: a model gave {other.by_model:,} of the labels in {qrels}")
    notices += of_choice
    if not isinstance(settings.queries, str) and totals.wanted < len(settings.queries):
        # No more ids come to the driver than it listed.
        known = {row.query for row in rows.where("is_wanted").select("query").collect()}
        unknown = [query for query in settings.queries if query not in known]
        notices += unjudged_notices(len(unknown), unknown, "listed ")
    notices += [*verdict.notices, *merged_notices(other.merged)]
    if totals.missing:
        notices.append(missing_notice(totals.missing, _sample(rows, "missing"), settings.queries == "shared"))
    if totals.unjudged:
        notices += unjudged_notices(totals.unjudged, _sample(rows, "unjudged"))
    if totals.empty:
        notices.append(empty_notice(totals.empty, _sample(rows, "empty")))
    if not totals.matched and totals.retrieved_doc is not None:
        notices.append(nothing_judged_notice([totals.retrieved_doc], [totals.judged_doc]))
    if not other.unbounded:
        first = task.measures[0]
        notices += tie_notices(first, *(first.summary_of(totals[name], totals.scored) for name in ("worst", "best")))
    return notices
