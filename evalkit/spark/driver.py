"""On the driver: plan the job, and turn its totals into a summary and notices."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Unpack

from evalkit.core.errors import InputError, import_extra
from evalkit.core.options import checked
from evalkit.inputs.guards.both_sides import refuse_same_columns
from evalkit.inputs.guards.direction import FEWEST_RISES, upside_down
from evalkit.inputs.objects.dicts import qrels_from_dicts
from evalkit.inputs.options import Reading
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.measures import Measure, MeasureNames
from evalkit.scoring.choice import Choice, choose, reads_groups
from evalkit.scoring.match import SAMPLE_SIZE
from evalkit.scoring.mismatches import (
    empty_notice,
    missing_notice,
    nothing_judged_notice,
    nothing_shared,
    unjudged_notices,
)
from evalkit.scoring.scores import QueryCounts, Scores, Summary
from evalkit.scoring.settings import ScoringOptions, Settings
from evalkit.spark.row_reader import Side
from evalkit.spark.sources import SAMPLE_ROWS, dataset_of, open_source
from evalkit.spark.tags import refuse_shared_queries
from evalkit.spark.task import Task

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
    ) -> None:
        self.per_query, self._cached, self.summary, self.counts = per_query, cached, summary, counts
        self.settings, self.measures, self.notices = choice
        self.qrels_fingerprint = fingerprint

    def unpersist(self) -> None:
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
        )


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
    run_side, run_frame, run_rows = open_source(spark, run, "run", reading, False)
    if run == qrels:
        refuse_same_columns(run_frame.limit(SAMPLE_ROWS).toArrow(), reading)
    qrels_side, _, qrels_rows = open_source(spark, qrels, "qrels", reading, reads_groups(qrels, names, options))

    def choose_for(top_grade: float, *, strict: bool) -> Choice:
        outline = qrels_from_dicts({"": {"": top_grade}}).replace(name=qrels_side.name, dataset_id=dataset_of(qrels))
        return choose(outline, names, chosen, strict=strict)

    # Whether any grade reaches a measure's threshold is known only after the job.
    settings, planned, _ = choose_for(1, strict=False)
    task = Task(planned, settings, run_side, qrels_side.name)
    by_query = run_rows.union(qrels_rows).repartition("query").sortWithinPartitions("query", "position")
    rows = by_query.mapInArrow(task.run, from_arrow_schema(task.schema)).persist()
    try:
        is_scored = "is_wanted and in_run" if settings.queries == "shared" else "is_wanted"
        with nullcontext() if run_side.has_lists else _batches_bounded_by_rows(spark):
            totals = _totals(rows, is_scored, len(planned))
        if totals.has_tags:
            refuse_shared_queries(run_frame, run_side)
        _refuse_meaningless(rows, totals, run_side, qrels_side, reading)
        choice = choose_for(totals.top_grade, strict=True)
        choice.notices.extend(_notices(rows, totals, settings))
    except BaseException:
        rows.unpersist()
        raise
    places = {measure.label: place for place, measure in enumerate(planned)}
    summary = {
        each.label: each.summary_of(totals[f"term{places[each.label]}"], totals.scored) for each in choice.measures
    }
    columns = [rows[f"value{places[label]}"].alias(label) for label in summary]
    counts = QueryCounts(*(totals[name] for name in QueryCounts._fields))
    per_query, fingerprint = rows.where(is_scored).select("query", *columns), f"{totals.fingerprint % 2**64:016x}"
    return SparkScores(per_query, rows, summary, choice, counts, fingerprint)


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
        *(f"sum({name}) as {name}" for name in ("rises", "falls")),
        *(f"max({name}) as {name}" for name in ("top_grade", "error", "has_tags", "retrieved_doc", "judged_doc")),
        "bit_xor(fingerprint) as fingerprint",
    ).first()


def _sample(rows: Any, flag: str) -> list[str]:
    return [row.query for row in rows.where(_FLAGS[flag]).select("query").orderBy("query").head(SAMPLE_SIZE)]


def _refuse_meaningless(rows: Any, totals: Any, run: Side, qrels: Side, reading: Reading) -> None:
    if totals.error:
        raise InputError(totals.error)
    if not totals.judged or not totals.run:
        raise InputError(f"{run.name}: the run is empty" if totals.judged else f"{qrels.name}: the qrels are empty")
    enough_rises = 1 if run.has_ranks else FEWEST_RISES
    if reading.rank_by is None and run.meaning != "rank" and not totals.falls and totals.rises >= enough_rises:
        raise upside_down(run.name, run.meaning, "with the rank" if run.has_ranks else "from row to row")
    if totals.unjudged == totals.run:
        raise nothing_shared(run.name, _sample(rows, "run"), qrels.name, _sample(rows, "judged"))
    if totals.missing == totals.wanted:
        raise InputError(f"{run.name} and {qrels.name} share none of the listed queries")


def _notices(rows: Any, totals: Any, settings: Settings) -> list[str]:
    notices = []
    if not isinstance(settings.queries, str) and totals.wanted < len(settings.queries):
        # No more ids come to the driver than it listed.
        known = {row.query for row in rows.where("is_wanted").select("query").collect()}
        unknown = [query for query in settings.queries if query not in known]
        notices += unjudged_notices(len(unknown), unknown, "listed ")
    if totals.missing:
        notices.append(missing_notice(totals.missing, _sample(rows, "missing"), settings.queries == "shared"))
    if totals.unjudged:
        notices += unjudged_notices(totals.unjudged, _sample(rows, "unjudged"))
    if totals.empty:
        notices.append(empty_notice(totals.empty, _sample(rows, "empty")))
    if not totals.matched and totals.retrieved_doc is not None:
        notices.append(nothing_judged_notice([totals.retrieved_doc], [totals.judged_doc]))
    return notices
