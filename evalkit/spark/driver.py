"""On the driver: `score`, which runs a job, and another if the totals show that the first assumed too much."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Unpack

import numpy as np

from evalkit.core.errors import InputError, import_extra
from evalkit.core.notices import warns
from evalkit.core.options import checked
from evalkit.core.origin import Origin
from evalkit.inputs import vetoes
from evalkit.inputs.load import open_qrels
from evalkit.inputs.options import Reading
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.measures import Measure, MeasureNames, parse_measures
from evalkit.scoring.measure_choice import Choice, choose, reads_groups
from evalkit.scoring.sampled_qrels import SampleCounts, sample_notice
from evalkit.scoring.scores import QueryCounts
from evalkit.scoring.settings import ScoringOptions
from evalkit.spark.job import Job, packed_qrels
from evalkit.spark.scores import SparkScores
from evalkit.spark.sources import Source, dataset_of
from evalkit.spark.task import Task
from evalkit.spark.verdicts import notices_of, refuse_meaningless, refuse_several_systems


@warns
def score(
    run: RunSource, qrels: QrelsSource, measures: MeasureNames | None = None, **options: Unpack[ScoringOptions]
) -> SparkScores:
    """Score a run on Spark, without collecting it on the driver. Executors need evalkit installed.

    Each query's values equal those of local scoring, and bad input is refused as it is there, but the message quotes
    the row instead of its line number. Notices about comment lines, subtopics and a collection's merged conflicts are
    not given, and each task finds its own decimal mark. `ties="file"` follows the order of a DataFrame's rows.

    While it runs, it lifts the session's `spark.sql.execution.arrow.maxBytesPerBatch`, unless the input holds lists,
    and turns on `spark.sql.optimizer.canChangeCachedPlanOutputPartitioning`. `maxRecordsPerBatch` still bounds a batch,
    to about 20 MB at its default.

    Args:
        run: a DataFrame with a row per document or a list per query, or a path that Spark can read. Its files are
            one table: Parquet if they end in `.parquet` or `.pq`, and otherwise TREC text in UTF-8. The output of an
            unfinished job is refused. So is Parquet's UUID type, which `evalkit convert` writes as text.
        qrels: a DataFrame with a row per judgment or a list per query, such a path, or an ir_datasets id.
        measures: names such as "nDCG@10".
        **options: the scoring and reading options.
    """
    sessions = import_extra("pyspark.sql", "spark").SparkSession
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
    job, verdict = _settled_job(Task(planned, settings, reader, judged), run_source, qrels_source, dataset_of(qrels))
    try:
        choice = choose_for(job.totals.top_grade, strict=True)
        if job.counts(SampleCounts).show_sample(dataset_of(qrels)):
            has_strata = bool(judged.roles.stratum)
            choice.notices.append(
                sample_notice(choice.measures, judged_only=settings.judged_only, has_strata=has_strata)
            )
        choice.notices[:] = notices_of(job, choice.notices, verdict)
    except BaseException:
        job.rows.unpersist()
        raise
    return _scores(job, choice, {"run": reader.origin._replace(direction=verdict.direction), "qrels": judged.origin})


def _settled_job(task: Task, run: Source, qrels: Source, dataset: str | None) -> tuple[Job, vetoes.Verdict]:
    """The first job whose totals bear out what its task assumed."""
    with packed_qrels(qrels) as (packed, small_qrels):
        while True:
            job, reader = Job(task, run, packed, small_qrels), task.run_reader
            assert reader.claim is not None
            with ExitStack() as discard:
                discard.callback(job.rows.unpersist)
                if job.totals.is_split:
                    small_qrels = None
                    continue
                refuse_several_systems(job, run)
                verdict = vetoes.judge_run(reader.name, job.counts(vetoes.RunCounts), reader.claim)
                trusted_scores = reader.claim.is_in_order and reader.claim.meaning != "file"
                if trusted_scores and (job.totals.error or verdict.direction == "file"):
                    task = replace(task, run_reader=reader._replace(claim=reader.claim._replace(meaning="file")))
                    continue
                refuse_meaningless(job, verdict)
                reveals_judged = any(measure.definition.reveals_judged for measure in task.measures)
                if reveals_judged and not task.is_sample and job.counts(SampleCounts).show_sample(dataset):
                    task = replace(task, is_sample=True)
                    continue
                discard.pop_all()
                return job, verdict


def _scores(job: Job, choice: Choice, inputs: dict[str, Origin]) -> SparkScores:
    rows, totals = job.rows, job.totals
    places = {measure.label: place for place, measure in enumerate(job.task.measures)}
    summary = {
        each.label: each.summary_of(totals[f"term{places[each.label]}"], totals.scored) for each in choice.measures
    }
    columns = [rows[f"value{places[label]}"].alias(label) for label in summary]
    counts = QueryCounts(*(totals[name] for name in QueryCounts._fields))
    per_query, fingerprint = rows.where(job.is_scored).select("query", *columns), f"{totals.fingerprint % 2**64:016x}"
    return SparkScores(per_query, rows, summary, choice, counts, fingerprint, inputs)
