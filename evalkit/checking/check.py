"""List every problem of a run at once, against qrels or against the rules of a submission."""

from collections.abc import Iterator
from typing import Any, Unpack

from evalkit.checking import against_qrels as matching
from evalkit.checking import cross_check as cross
from evalkit.checking import malformed_lines as lenient
from evalkit.checking import row_faults as rows
from evalkit.checking.problems import Check, Problems
from evalkit.core.errors import InputError, require_count
from evalkit.core.id_index import IdIndex
from evalkit.core.notices import warns
from evalkit.core.options import checked, hint, refuse_unused
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.id_lists import load_ids
from evalkit.inputs.options import Reading
from evalkit.inputs.run_or_qrels import in_order
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.measures import MeasureNames
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.measure_choice import by_convention, choose, reads_groups
from evalkit.scoring.prepare import without_duplicates
from evalkit.scoring.settings import QRELS_ONLY, ScoringOptions, resolve_settings, split_options


@warns
def check(
    run: RunSource,
    qrels: QrelsSource | None = None,
    measures: MeasureNames | None = None,
    *,
    topics: Any = None,
    max_depth: int | None = None,
    docids: Any = None,
    cross_check: bool = False,
    strict: bool = False,
    limit: int = 100,
    **options: Unpack[ScoringOptions],
) -> Check:
    """Find what is wrong with a run, and what could make its score mislead.

    Args:
        run: anything that `score` takes.
        qrels: likewise, or None to check the run alone.
        measures: those whose range over ties is given, and which are cross-checked.
        topics: the queries that a submission must answer: ids, a file of them, or an ir_datasets collection.
        max_depth: the most documents that a query may have.
        docids: the documents that exist, given as `topics` are.
        cross_check: score again with pytrec_eval, and report any difference.
        strict: a warning fails the check too.
        limit: how many problems of each kind are listed. All are counted.
        **options: the scoring and reading options.

    >>> check({"q1": ["a", "b", "a"]}).problems[0].message
    'document a, query q1: retrieved twice'
    """
    require_count("the limit", limit)
    require_count("the greatest depth", max_depth)
    if qrels is None:
        asked = {"measures": measures, "cross_check": cross_check or None, **options}
        refuse_unused(asked, ("measures", "cross_check", "depth", "judged_only", *QRELS_ONLY), "needs qrels")
    if sum(isinstance(each, str) and each == "-" for each in (run, qrels, topics, docids)) > 1:
        raise InputError("only one input can come from standard input")
    if cross_check:
        cross.import_peer()
    measures = list(measures) if isinstance(measures, Iterator) else measures
    reading, settings = split_options(checked(ScoringOptions, options))
    grouped = reads_groups(qrels, measures, settings)
    own = resolve_settings(**settings)
    # Files that the options name have been read now, and need not be again.
    settings |= {name: getattr(own, name) for name in ("queries", "parent") if settings.get(name) is not None}
    run, qrels, notices = in_order(run, qrels, **options)
    topic_ids, doc_ids = load_ids(topics, "query"), load_ids(docids, "doc")

    settings["rank_by"] = reading.rank_by  # It also says that the run and the qrels are not swapped.

    problems = Problems(limit)
    found, tags = lenient.read_run(run, reading, problems)
    judged = None if qrels is None else lenient.read_qrels(qrels, reading, grouped, problems)
    evaluator = None if judged is None else _evaluator(judged, measures, grouped, settings, problems, notices)
    inputs = {side: each.origin for side, each in (("run", found), ("qrels", judged)) if each is not None}
    if found is None:
        return Check(problems, strict, 0, 0, notices, inputs)

    own = evaluator.settings if evaluator else own
    # Chunks may well share their document, their pages or their text.
    are_chunks = evaluator.qrels.match in ("page", "text") if evaluator else found.origin.has_only_texts
    severity = "error" if own.duplicates == "error" else "warning"
    has_duplicates = not are_chunks and rows.find_duplicates(found, severity, problems)
    if not problems.counts["error", "systems"]:
        rows.find_mixed_tags(found.name, tags, problems)
    if found.scored and found.ranks is not None:
        rows.find_rank_disagreements(found, found.ranks.astype(float), problems)
    # The problems say this better.
    notices += [each for each in found.notices if "the ranks disagree" not in each]
    if options.get("depth") and max_depth is None and (found.sizes > (own.depth or 0)).any():
        notices.append(f"{hint('depth')} only cuts the rankings; {hint('max_depth')} is the rule for their length")
    topic_list = None if topic_ids is None else topic_ids.tolist()
    rows.find_broken_rules(found, problems, topics=topic_list, max_depth=max_depth, docids=doc_ids)
    sound = without_duplicates(found, "best") if has_duplicates else found
    if not sound.keeps_order:
        rows.find_ties(sound, own.precision if sound.scored else "float64", problems)
    figures = _against_qrels(sound, evaluator, settings, cross_check, problems, notices) if evaluator else {}
    return Check(problems, strict, len(found.queries), len(found), notices, inputs, **figures)


def _evaluator(
    qrels: Qrels, measures: Any, grouped: bool, options: dict[str, Any], problems: Problems, notices: list[str]
) -> Evaluator | None:
    try:
        qrels = by_convention(qrels, options)
        qrels = (qrels if grouped else rows.without_conflicts(qrels, problems)).checked(grouped)
        notices += [*qrels.notices, *choose(qrels, measures, Reading.split(options)[1], strict=True).notices]
        return Evaluator(qrels, measures, **options)
    except InputError as error:
        problems.add("error", "unscorable", qrels.name, str(error))
        return None


def _against_qrels(
    run: Run, evaluator: Evaluator, options: dict[str, Any], cross_check: bool, problems: Problems, notices: list[str]
) -> dict[str, Any]:
    numbers = IdIndex(evaluator.qrels.queries).find(run.queries)
    if not matching.find_query_mismatches(run, numbers, evaluator, problems):
        return {}
    try:
        judged = evaluator.judge(run, transform=False)
        ties = matching.tie_ranges(evaluator, judged)
    except InputError as error:
        problems.add("error", "unscorable", run.name, str(error))
        return {}
    matching.find_id_mismatches(run, numbers, evaluator, judged.ranking, problems)
    return {
        "ties": ties,
        "unjudged": matching.unjudged_shares(run.name, evaluator, judged.ranking, problems),
        "cross_check": cross.cross_check(run, evaluator, options, problems, notices) if cross_check else {},
    }
