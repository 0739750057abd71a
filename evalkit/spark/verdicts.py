"""On the driver: the refusals and notices of local scoring, from a job's totals."""

from evalkit.core.errors import InputError
from evalkit.core.model_marks import MODEL_LABELLED
from evalkit.core.qrels import repeated_notices
from evalkit.inputs import vetoes
from evalkit.inputs.rows.table_qrels import empty_grades_notices
from evalkit.inputs.system_vetoes import judge_tags
from evalkit.scoring.mismatches import (
    empty_notice,
    merged_notices,
    missing_notice,
    nothing_judged_notice,
    nothing_shared,
    unjudged_notices,
)
from evalkit.scoring.tie_range import tie_notices
from evalkit.spark.counts import NoticeCounts
from evalkit.spark.job import Job, count_tags_of
from evalkit.spark.sources import Source


def refuse_several_systems(job: Job, run: Source) -> None:
    reader = run.reader
    for column in reader.roles.tags if job.totals.has_tags else ():
        if veto := judge_tags(reader.name, column, count_tags_of(run, column), "tag" in reader.origin.chosen):
            raise veto


def refuse_meaningless(job: Job, verdict: vetoes.Verdict) -> None:
    task, totals = job.task, job.totals
    run, qrels = task.run_reader, task.qrels_reader
    if totals.error:
        raise InputError(totals.error)
    if not totals.judged or not totals.run:
        raise InputError(f"{run.name}: the run is empty" if totals.judged else f"{qrels.name}: the qrels are empty")
    if verdict.veto:
        raise verdict.veto
    if totals.unjudged == totals.run:
        raise nothing_shared(run.name, job.some_queries("run"), qrels.name, job.some_queries("judged"))
    if totals.missing == totals.wanted:
        raise InputError(f"{run.name} and {qrels.name} share none of the listed queries")
    if verdict.may_be_qrels:
        vetoes.veto_swapped(run.name, qrels.name, job.counts(vetoes.GradeCounts))
    if vetoes.may_be_one_table(run.origin, qrels.origin) and not job.counts(NoticeCounts).differences:
        raise vetoes.one_table(run.name, qrels.origin)


def notices_of(job: Job, of_choice: list[str], verdict: vetoes.Verdict) -> list[str]:
    """In the order of local scoring."""
    task, totals = job.task, job.totals
    settings, counts, qrels = task.settings, job.counts(NoticeCounts), task.qrels_reader.name
    notices = [*empty_grades_notices(qrels, counts.ungraded), *repeated_notices(qrels, counts.repeated)]
    if counts.by_model:
        if any(measure.definition.name == "ModelJudged" for measure in task.measures):
            raise InputError("Spark counts a model's labels, but cannot give ModelJudged; evalkit.score can")
        notices.append(f"{MODEL_LABELLED}: a model gave {counts.by_model:,} of the labels in {qrels}")
    notices += of_choice
    if not isinstance(settings.queries, str) and totals.wanted < len(settings.queries):
        # No more ids come to the driver than it listed.
        known = {row.query for row in job.rows.where("is_wanted").select("query").collect()}
        unknown = [query for query in settings.queries if query not in known]
        notices += unjudged_notices(len(unknown), unknown, "listed ")
    notices += [*verdict.notices, *merged_notices(counts.merged)]
    if totals.missing:
        notices.append(missing_notice(totals.missing, job.some_queries("missing"), settings.queries == "shared"))
    if totals.unjudged:
        notices += unjudged_notices(totals.unjudged, job.some_queries("unjudged"))
    if totals.empty:
        notices.append(empty_notice(totals.empty, job.some_queries("empty")))
    if not totals.matched and totals.retrieved_doc is not None:
        notices.append(nothing_judged_notice([totals.retrieved_doc], [totals.judged_doc]))
    if not counts.unbounded:
        first = task.measures[0]
        notices += tie_notices(first, *(first.summary_of(totals[name], totals.scored) for name in ("worst", "best")))
    return notices
