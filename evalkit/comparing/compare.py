"""Compare runs: score them on one set of queries, test their differences and say what can be concluded."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Unpack, cast

from evalkit.comparing.baseline import Baseline
from evalkit.comparing.board_plan import is_board_file, plan_of, read_plan
from evalkit.comparing.comparison import Comparison
from evalkit.comparing.comparison_tables import check_digits
from evalkit.comparing.conclusions import about_groups, conclude
from evalkit.comparing.contrasts import Contrasts, check_size, fitted_procedure
from evalkit.comparing.extremes import biggest_changes
from evalkit.comparing.gate import Gate
from evalkit.comparing.more_labels import how_to_extend
from evalkit.comparing.options import ContrastOptions, LocalCompareOptions
from evalkit.comparing.sources import gather
from evalkit.comparing.unjudged import how_to_judge
from evalkit.core.errors import InputError, counted
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, defaults, hint, refuse_unused
from evalkit.inputs.files import in_encoding
from evalkit.inputs.source_types import QrelsSource, Runs
from evalkit.measures import MeasureNames
from evalkit.scoring.estimated_scores import NOT_FOR_SAMPLES
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.saved import is_saved
from evalkit.scoring.settings import EvaluatorOptions, SampleOptions
from evalkit.scoring.strata import stratify
from evalkit.stats import pairwise
from evalkit.stats.procedure import Procedure


@warns
def compare(
    runs: Runs | None = None,
    qrels: QrelsSource | Evaluator | None = None,
    measures: MeasureNames | None = None,
    *,
    scores: Any = None,
    collections: Mapping[str, QrelsSource] | None = None,
    correct_over: Literal["column", "measure", "table"] | None = None,
    digits: int | None = None,
    **options: Unpack[LocalCompareOptions],
) -> Comparison:
    """Test whether runs differ from the baseline, by default the first. A difference is run minus baseline.

    The default is the two-sided paired t-test, with Holm's correction over each measure's comparisons. Every run is
    scored on the same queries, which come from the qrels or from `queries`; one that a run lacks scores 0.

    Results of `score` must have the same qrels, measures and queries; to use part of the qrels, give `queries` and not
    a shorter file. Weighted and prediction-powered results are refused, since those options belong here.

    A test needs 2 queries. Pairs times measures times groups is at most 2 million. Resamples are at most 10 million,
    and resamples times runs at most 200 million, at 16 bytes each. By default they rise as far as 200,000.

    Args:
        runs: a list of runs, folders and patterns, or `{name: run}`. With no qrels, results of `score`;
            or a TOML board file, which gives a paper's table of systems by collections and measures.
        qrels: anything that `Evaluator` takes, or an `Evaluator`.
        measures: names such as "nDCG@10". Each must be a mean over queries, or a percentile of latency.
        scores: in place of runs and qrels, a query-by-system array, table or file, or `{system: values}`.
        collections: `{name: qrels}`, for that table with no board file. Each of `runs` is then
            `{collection: run}`, or a path with `{collection}` in it.
        correct_over: the comparisons of that table that are corrected together: by default those of a "measure" on
            all collections, or those of one "column", or the whole "table".
        digits: the decimal places of the scores that are shown, 4 by default. The best is judged by them.
        **options: `groups`, `weights` and `human_qrels` are as in `score`, and `topics` is `{query: text}` or a file.
            `fail_if_worse` (a margin, or `{measure: margin}`), `require` (such as "nDCG@10>=0.7", or a list), and a
            test of non-inferiority or equivalence set a gate, which decides `passed`.
            If the qrels are a sample sheet, the values are estimates, which `model_qrels` narrow.

    >>> result = compare(scores={"old": [0.2, 0.5, 0.1, 0.4], "new": [0.4, 0.6, 0.4, 0.6]})
    >>> row = result.comparisons[0]
    >>> round(row["difference"], 4), round(row["p"], 4), row["verdict"]
    (0.2, 0.0163, 'higher')
    """
    given = checked(LocalCompareOptions, options)
    check_digits(digits)
    if collections is not None or is_board_file(runs):
        from evalkit.comparing.across_collections import compare_across

        if qrels is not None or scores is not None:
            raise InputError("a table of collections has its own qrels; give no other qrels or scores")
        plan = read_plan(cast(str, runs)) if collections is None else plan_of(runs, collections)
        return compare_across(plan, measures, given, correct_over, digits)
    refuse_unused({"correct_over": correct_over}, ["correct_over"], "is for the table of a board file")
    is_scored = isinstance(qrels, Evaluator) or (scores is None and (qrels is None or is_saved(qrels)))
    gate = Gate(given, measures, is_scored=is_scored, is_matrix=scores is not None)
    return replace(compare_under(gate, runs, qrels, gate.measures, scores, given), digits=digits)


def compare_under(gate: Gate, runs: Any, qrels: Any, measures: Any, scores: Any, given: dict[str, Any]) -> Comparison:
    """`compare`, for a caller who needed the gate's measures beforehand, to make an `Evaluator`."""
    procedure, own = Procedure.chosen(given), defaults(ContrastOptions) | given
    all_pairs, encoding = own["all_pairs"], given.get("encoding")
    per_query = own["per_query"] or "top" in given or "topics" in given
    groups, weights, topics = (in_encoding(given.get(name), encoding) for name in ("groups", "weights", "topics"))
    human_qrels = given.get("human_qrels")
    procedure.check_design(weighted=weights is not None, prediction_powered=human_qrels is not None)
    if human_qrels is not None:
        reason = f"does not go with prediction-powered comparisons; choose one group with {hint('queries')}"
        refuse_unused(given, ["groups"], reason)

    paired = gather(
        runs,
        qrels,
        measures,
        scores,
        among(EvaluatorOptions, given) | among(SampleOptions, given),
        human_qrels=human_qrels,
        with_texts=per_query,
        topics=topics,
        baseline=Baseline(given.get("baseline"), gate.needs_baseline),
    ).directed(given)
    if paired.estimated:
        refuse_unused(given, ["groups", "weights"], NOT_FOR_SAMPLES)
        tested = f"{hint('alternative', 'non-inferiority')} with {hint('margin')}"
        refuse_unused(given, ["fail_if_worse", "require"], f"would pass or fail on an estimate; test it by {tested}")
    gate.check(paired)
    procedure = fitted_procedure(procedure, paired, given)
    strata = stratify(paired.queries, groups, weights)
    count = len(paired.runs)
    check_size((math.comb(count, 2) if all_pairs else count - 1) * len(paired.values) * (1 + len(strata.groups)))
    pairs = pairwise.all_pairs(count) if all_pairs else pairwise.against(0, count)
    contrasts = Contrasts(paired, pairs, procedure, strata)
    comparison = _comparison(contrasts, all_pairs)
    if groups is not None:
        comparison.groups = [row for label in paired.values for row in contrasts.by_group(label)]
        comparison.conclusions += about_groups(comparison.groups)
    if comparison.unjudged:
        comparison.conclusions.append(
            how_to_judge(comparison.unjudged, paired.sources, paired.qrels, given, paired.settings)
        )
    if paired.estimated:
        comparison.conclusions += how_to_extend(
            comparison.comparisons, paired.sources, paired.qrels, given, paired.settings
        )
    comparison.notices = list(dict.fromkeys([*paired.notices, *strata.notices, *contrasts.notices]))
    if per_query:
        comparison.per_query = biggest_changes(paired, pairs, own["top"], procedure.tie_threshold)
        if paired.estimated:
            comparison.notices.append("each query's values are estimates that lean toward the mean, with no interval")
    if gate.is_set:
        comparison.gate = gate.judge(comparison, paired, strata, own["top"])
        comparison.conclusions += comparison.gate["verdicts"]
    return comparison


def _comparison(contrasts: Contrasts, all_pairs: bool) -> Comparison:
    paired, procedure = contrasts.paired, contrasts.procedure
    rows = [row for label in paired.values for row in contrasts.overall(label)]
    unlabelled = max((len(each.unlabelled) for each in paired.predictions.values()), default=0)
    queries = len(paired.queries) + unlabelled
    gaps = contrasts.gaps(rows)
    labels = next((each.sample for each in paired.estimated), None)
    sample = counted(queries, "query", "queries") + " with these labels" * bool(labels)
    return Comparison(
        comparisons=rows,
        summary=contrasts.summary(),
        conclusions=conclude(rows, procedure.alternative, procedure.margin, sample, gaps),
        queries=queries,
        method=contrasts.method(all_pairs),
        lower_is_better=paired.lower_is_better,
        unknown_direction=paired.unknown_direction,
        settings=paired.settings,
        unjudged=gaps or None,
        sample=labels,
    )
