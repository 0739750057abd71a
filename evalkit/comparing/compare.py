"""Compare runs: score them on one set of queries, test their differences and say what can be concluded."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from evalkit.comparing.comparison import Comparison
from evalkit.comparing.conclusions import about_gate, about_groups, conclude
from evalkit.comparing.contrasts import Contrasts, Row
from evalkit.comparing.extremes import biggest_changes
from evalkit.comparing.paired_values import PairedValues
from evalkit.comparing.sources import gather
from evalkit.core.errors import InputError, LimitError, counted, require_count
from evalkit.inputs.run_names import in_found_order
from evalkit.measures import MeasureNames
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.strata import stratify
from evalkit.stats import pairwise
from evalkit.stats.pairs import rounding_noise
from evalkit.stats.procedure import Procedure

MOST_COMPARISONS = 2_000_000
_TEST_OPTIONS = {each.name for each in fields(Procedure)} - {"lower_is_better"}


def compare(
    runs: Any = None,
    qrels: Any = None,
    measures: MeasureNames | None = None,
    *,
    scores: Any = None,
    all_pairs: bool = False,
    groups: Any = None,
    weights: Any = None,
    human_qrels: Any = None,
    per_query: bool = False,
    top: int = 5,
    topics: Any = None,
    fail_if_worse: float | None = None,
    **options: Any,
) -> Comparison:
    """Test whether runs differ from the first, the baseline. A difference is run minus baseline.

    The default is the two-sided paired t-test, with Holm's correction over each measure's comparisons. Every run is
    scored on the same queries, which come from the qrels or from `queries`; one that a run lacks scores 0.

    Args:
        runs: a list of runs, folders and patterns, or `{name: run}`. With no qrels, results of `score`.
        qrels: anything that `Evaluator` takes, or an `Evaluator`.
        measures: names such as "nDCG@10". Each must be a mean over queries.
        scores: in place of runs and qrels, a query-by-system array, table or file, or `{system: values}`.
        all_pairs: compare every pair of runs.
        groups: `{query: group}`, `{group: [query, ...]}` or a table, to break the results down.
        weights: `{query: weight}` or a table, such as each query's traffic.
        human_qrels: people's judgments of a random few queries, where `qrels` are a model's. The means, differences,
            intervals and p-values are then prediction-powered.
        per_query: list each pair's `top` biggest wins and losses.
        top: how many of each.
        topics: the queries' texts for that list, as `{query: text}` or a file, if the qrels' collection has none.
        fail_if_worse: the result's `passed` is false if a run's mean is worse than the baseline's by more than this.
        **options: of the test (`test`, `correction`, `alternative`, `margin`, `confidence_level`, `n_resamples`,
            `seed`, `tie_threshold`, `max_resamples`; see `Procedure`) and of `Evaluator`.

    >>> result = compare(scores={"old": [0.2, 0.5, 0.1, 0.4], "new": [0.4, 0.6, 0.4, 0.6]})
    >>> row = result.comparisons[0]
    >>> round(row["difference"], 4), round(row["p"], 4), row["verdict"]
    (0.2, 0.0163, 'higher')
    """
    given = {name: value for name, value in options.items() if value is not None}
    procedure = Procedure(**{name: given.pop(name) for name in given.keys() & _TEST_OPTIONS})
    procedure.check_design(weighted=weights is not None, prediction_powered=human_qrels is not None)
    if groups is not None and human_qrels is not None:
        raise InputError("prediction-powered comparisons cannot be broken down by group; choose one with --queries")
    require_count("--top", top)
    if fail_if_worse is not None and not 0 <= fail_if_worse < math.inf:
        raise InputError(f"--fail-if-worse takes an absolute amount from 0, such as 0.01; got {fail_if_worse:g}")
    if fail_if_worse is not None and measures is None and not isinstance(qrels, Evaluator | None):
        raise InputError("--fail-if-worse needs the measures that it guards; name them with -m")
    if fail_if_worse is not None and any(in_found_order(runs)[:1]):
        # In order of name, branch would be the baseline of main.
        raise InputError("--fail-if-worse needs the baseline named first, as in runs/main.txt runs/ qrels.txt")

    paired = gather(runs, qrels, measures, scores, given, human_qrels=human_qrels, with_texts=per_query, topics=topics)
    _check_margins(paired, {"--fail-if-worse": fail_if_worse, "--margin": procedure.margin})
    strata = stratify(paired.queries, groups, weights)
    others = len(paired.runs) - 1
    size = (math.comb(others + 1, 2) if all_pairs else others) * len(paired.values) * (1 + len(strata.groups))
    if size > MOST_COMPARISONS:
        raise LimitError(f"{size:,} comparisons are past the limit of {MOST_COMPARISONS:,}")
    pairs = pairwise.all_pairs(len(paired.runs)) if all_pairs else pairwise.against(0, len(paired.runs))
    contrasts = Contrasts(paired, pairs, procedure, strata)
    comparison = _comparison(contrasts, all_pairs)
    if groups is not None:
        comparison.groups = [row for label in paired.values for row in contrasts.by_group(label)]
        comparison.conclusions += about_groups(comparison.groups)
    comparison.notices = list(dict.fromkeys([*paired.notices, *strata.notices, *contrasts.notices]))
    if per_query:
        comparison.per_query = biggest_changes(paired, pairs, top, procedure.tie_threshold)
    if fail_if_worse is not None:
        failures = [row for row in comparison.comparisons if _is_worse(row, fail_if_worse, paired)]
        listed = [{key: row[key] for key in ("measure", "baseline", "run", "difference")} for row in failures]
        comparison.gate = {"margin": fail_if_worse, "passed": not failures, "failures": listed}
        comparison.conclusions += about_gate(failures, fail_if_worse, paired.values)
    return comparison


def _check_margins(paired: PairedValues, margins: Mapping[str, float | None]) -> None:
    """A margin typed in percent would let every run pass."""
    for option, margin in margins.items():
        for label, span in paired.spans.items():
            if margin and margin >= span:
                raise InputError(
                    f"{option} is an absolute amount, such as 0.01, and no two runs can differ by more than "
                    f"{margin:g} on {label}"
                )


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
    }
    return Comparison(
        comparisons=rows,
        summary={run: {label: means[label][index] for label in means} for index, run in enumerate(paired.runs)},
        conclusions=conclude(rows, procedure.alternative, procedure.margin, counted(queries, "query", "queries")),
        queries=queries,
        method=method,
        lower_is_better=paired.lower_is_better,
        settings=paired.settings,
    )


def _is_worse(row: Row, margin: float, paired: PairedValues) -> bool:
    loss = row["difference"] if row["measure"] in paired.lower_is_better else -row["difference"]
    return bool(row["baseline"] == paired.runs[0] and loss > margin + rounding_noise(paired.values[row["measure"]]))
