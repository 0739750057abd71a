"""Whether two sets of qrels put the same runs in the same order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from evalkit.boards.standings import check_run_count
from evalkit.core.errors import InputError, shown
from evalkit.core.notices import warns
from evalkit.core.options import checked, hint
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.inputs.load import load_run
from evalkit.inputs.run_names import name_runs
from evalkit.inputs.source_types import QrelsSource, Runs
from evalkit.measures import MeasureNames
from evalkit.scoring.scores import Scores
from evalkit.scoring.settings import EvaluatorOptions, option_files
from evalkit.scoring.several_runs import common_evaluator, map_runs, merge_notices
from evalkit.stats.ranks import kendall_tau, shared_ranks, tau_ap

_COEFFICIENTS = ("tau", "tau_ap", "tau_ap_symmetric")


@dataclass(repr=False)
class Correlation(Result):
    """How alike two sets of qrels rank the runs. The JSON repeats the first measure's `tau` and `tau_ap`.

    Attributes:
        correlations: for each measure, Kendall's tau-b as `tau`, the AP correlation as `tau_ap`, and that one's mean
            over both directions as `tau_ap_symmetric`. The last is Urbano and Marrero's tau_AP,b, whose rule for ties
            both follow. A coefficient is None where one side ties all runs.
        rows: the runs' scores and ranks by the first measure.
    """

    correlations: list[dict[str, Any]]
    rows: list[dict[str, Any]]
    notices: list[str]

    @property
    def tau(self) -> float:
        """Kendall's tau-b for the first measure."""
        return float(self.correlations[0]["tau"])

    @property
    def tau_ap(self) -> float:
        """The AP correlation for the first measure, with the first qrels as the truth."""
        return float(self.correlations[0]["tau_ap"])

    def to_dict(self) -> dict[str, Any]:
        return {"tau": self.tau, "tau_ap": self.tau_ap, **vars(self)}

    def to_table(self) -> Table:
        return _table(self.correlations)

    def sections(self) -> Sequence[Table | str]:
        return [_table(self.rows), self.to_table()]


@warns
def correlate(
    runs: Runs,
    qrels: QrelsSource,
    other_qrels: QrelsSource,
    measures: MeasureNames | None = None,
    **options: Unpack[EvaluatorOptions],
) -> Correlation:
    """Kendall's tau and the AP correlation between the leaderboards that two sets of qrels give.

    Args:
        runs: files, folders, patterns or runs in memory, or `{name: run}`.
        qrels: the reference. Its convention and, by default, its first measure are used with both.
        other_qrels: the judgments on trial, such as a shallower pool or a model's.

    >>> runs = [{"q1": ["a", "b"]}, {"q1": ["b", "a"]}]
    >>> correlate(runs, {"q1": {"a": 1}}, {"q1": {"b": 1}}, "RR").tau
    -1.0
    """
    given, notices = checked(EvaluatorOptions, options), list[str]()
    named = name_runs(runs, [qrels, other_qrels, *option_files(options)], notices)
    check_run_count(len(named))
    if len(named) < 2:
        raise InputError("a correlation needs at least 2 runs, and then the two qrels")
    reference = common_evaluator(qrels, measures, **given)
    chosen = reference.measures[: 1 if measures is None else None]
    given["convention"] = reference.settings.convention
    other = common_evaluator(other_qrels, chosen, **given)

    def score_twice(run: Any) -> tuple[Scores, Scores]:
        run = load_run(run, **reference.reading.options("run"))
        return reference.score(run), other.score(run)

    scores, failures = map_runs(score_twice, named)
    for name, cause in failures.items():
        raise InputError(f"run {shown(name)}: {cause}")
    notices += [
        f"with {evaluator.qrels.name}: {text}"
        for side, evaluator in enumerate((reference, other))
        for text in merge_notices({name: both[side].notices for name, both in scores.items()})
    ]
    if (ours := set(reference.queries)) != (theirs := set(other.queries)):
        counts = f"{len(ours):,} and {len(theirs):,}, of which {len(ours & theirs):,} are in both"
        notices.append(f"the qrels have different queries ({counts}); {hint('queries')} can make them the same")

    result = Correlation([], [], notices)
    for measure in chosen:
        means = np.array([[side.summary[measure.label] for side in both] for both in scores.values()], float).T
        first, second = ranks = shared_ranks(-means if measure.definition.lower_is_better else means)
        forward = tau_ap(first, second)
        values = (kendall_tau(first, second), forward, (forward + tau_ap(second, first)) / 2)
        result.correlations.append({"measure": measure.label, **dict(zip(_COEFFICIENTS, values, strict=True))})
        if np.isnan(forward):
            notices.append(f"{measure.label} has no correlation: one of the qrels gives all runs the same score")
        if not result.rows:
            rows = sorted(zip(*ranks.tolist(), scores, *means.tolist(), strict=True))
            keys = ("rank", "other_rank", "run", "score", "other_score")
            result.rows = [dict(zip(keys, row, strict=True)) for row in rows]
    return result


def _table(rows: list[dict[str, Any]]) -> Table:
    return Table(list(rows[0]), [list(row.values()) for row in rows])
