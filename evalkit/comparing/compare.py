"""Compare runs: score them on one set of queries, test their differences and say what can be concluded."""

import math
from typing import Any, Unpack

from evalkit.comparing.baseline import Baseline
from evalkit.comparing.comparison import Comparison
from evalkit.comparing.conclusions import about_groups, conclude
from evalkit.comparing.contrasts import Contrasts
from evalkit.comparing.extremes import biggest_changes
from evalkit.comparing.gate import Gate
from evalkit.comparing.more_labels import how_to_extend
from evalkit.comparing.options import ContrastOptions, LocalCompareOptions
from evalkit.comparing.paired_values import PairedValues
from evalkit.comparing.sources import gather
from evalkit.comparing.unjudged import how_to_judge, unequal_coverage
from evalkit.core.errors import LimitError, counted
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, defaults, hint, refuse_unused
from evalkit.inputs.files import in_encoding
from evalkit.inputs.source_types import QrelsSource, Runs
from evalkit.measures import MeasureNames
from evalkit.scoring.estimated_scores import NOT_FOR_SAMPLES
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.saved import is_saved
from evalkit.scoring.settings import EvaluatorOptions, SampleOptions
from evalkit.scoring.several_runs import require_means
from evalkit.scoring.strata import stratify
from evalkit.stats import pairwise
from evalkit.stats.percentile_tests import percentile_procedure
from evalkit.stats.procedure import Procedure

MOST_COMPARISONS = 2_000_000


@warns
def compare(
    runs: Runs | None = None,
    qrels: QrelsSource | Evaluator | None = None,
    measures: MeasureNames | None = None,
    *,
    scores: Any = None,
    **options: Unpack[LocalCompareOptions],
) -> Comparison:
    """Test whether runs differ from the baseline, by default the first. A difference is run minus baseline.

    The default is the two-sided paired t-test, with Holm's correction over each measure's comparisons. Every run is
    scored on the same queries, which come from the qrels or from `queries`; one that a run lacks scores 0.

    Args:
        runs: a list of runs, folders and patterns, or `{name: run}`. With no qrels, results of `score`.
        qrels: anything that `Evaluator` takes, or an `Evaluator`.
        measures: names such as "nDCG@10". Each must be a mean over queries, or a percentile of latency.
        scores: in place of runs and qrels, a query-by-system array, table or file, or `{system: values}`.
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
    is_scored = isinstance(qrels, Evaluator) or (scores is None and (qrels is None or is_saved(qrels)))
    gate = Gate(given, measures, is_scored=is_scored, is_matrix=scores is not None)
    return compare_under(gate, runs, qrels, gate.measures, scores, given)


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
    procedure = _fitted(procedure, paired, given)
    strata = stratify(paired.queries, groups, weights)
    count = len(paired.runs)
    size = (math.comb(count, 2) if all_pairs else count - 1) * len(paired.values) * (1 + len(strata.groups))
    if size > MOST_COMPARISONS:
        raise LimitError(f"{size:,} comparisons are past the limit of {MOST_COMPARISONS:,}")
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
    if gate.is_set:
        comparison.gate = gate.judge(comparison, paired, strata, own["top"])
        comparison.conclusions += comparison.gate["verdicts"]
    return comparison


def _fitted(procedure: Procedure, paired: PairedValues, given: dict[str, Any]) -> Procedure:
    """Percentiles have a test of their own. Beside means, the options choose the means' test."""
    if "weights" in given:
        require_means(list(paired.measures.values()), "weighted")
    if len(paired.percentiles) == len(paired.values):
        fitted = percentile_procedure(procedure)
        unused = [name for name in ("test", "correction") if getattr(fitted, name) != getattr(procedure, name)]
        refuse_unused(given, unused, "is for means here; percentiles are tested by a paired bootstrap")
        return fitted
    if not (procedure.method.resamples or procedure.correction == "maxt" or paired.percentiles):
        drawn = f"{hint('test', 'randomization')} or {hint('test', 'bootstrap')}"
        refuse_unused(given, ["n_resamples"], f"is not for the {procedure.method.title}; add {drawn}")
    return procedure


def _comparison(contrasts: Contrasts, all_pairs: bool) -> Comparison:
    paired, procedure = contrasts.paired, contrasts.procedure
    rows = [row for label in paired.values for row in contrasts.overall(label)]
    means = {label: contrasts.means(label).tolist() for label in paired.values}
    unlabelled = max((len(each.unlabelled) for each in paired.predictions.values()), default=0)
    queries = len(paired.queries) + unlabelled
    method = {
        "description": procedure.describe(len(contrasts.pairs)),
        "test": procedure.test,
        "correction": procedure.test if procedure.method.simultaneous else procedure.correction,
        "alternative": procedure.alternative,
        "margin": procedure.margin,
        "confidence_level": procedure.confidence_level,
        "interval": "prediction-powered" if paired.predictions else procedure.method.interval_title,
        "interval_level": procedure.interval_level,
        "n_resamples": contrasts.n_resamples,
        "seed": procedure.seed,
        "tie_threshold": procedure.tie_threshold,
        "all_pairs": bool(all_pairs),
        "weighted": contrasts.strata.weights is not None,
        "human_queries": len(paired.queries) if paired.predictions else None,
        "percentiles": paired.percentiles,
    }
    gaps = [
        gap for row in rows if (gap := unequal_coverage(paired.coverage, row["measure"], row["baseline"], row["run"]))
    ]
    labels = next((each.sample for each in paired.estimated), None)
    sample = counted(queries, "query", "queries") + " with these labels" * bool(labels)
    return Comparison(
        comparisons=rows,
        summary={run: {label: means[label][index] for label in means} for index, run in enumerate(paired.runs)},
        conclusions=conclude(rows, procedure.alternative, procedure.margin, sample, gaps),
        queries=queries,
        method=method,
        lower_is_better=paired.lower_is_better,
        unknown_direction=paired.unknown_direction,
        settings=paired.settings,
        unjudged=gaps or None,
        sample=labels,
    )
