"""How many queries a difference needs, and what a number of queries can detect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from evalkit.core.errors import InputError, counted, require_choice
from evalkit.core.notices import warns
from evalkit.core.options import checked, hint
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.inputs.source_types import QrelsSource, Runs
from evalkit.measures import MeasureNames
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.settings import EvaluatorOptions
from evalkit.stats.hypotheses import SIDES, significance_level
from evalkit.stats.options import Side
from evalkit.stats.power import DEFAULT_POWER, MOST_QUERIES, detectable_errors, queries_needed, t_power


@dataclass(repr=False)
class PowerPlan(Result):
    """Sample sizes for the paired t-test. Its `queries`, `difference` and `power` are of the most demanding plan.

    Attributes:
        plans: `sd`, `difference`, `effect_size`, `queries` and `power`; from pilot runs one for each `measure`,
            `baseline` and `run`.
        solved_for: `queries`, `difference` or `power`.
        method: `alternative`, `alpha` and the number of `comparisons` that share it.
    """

    plans: list[dict[str, Any]]
    solved_for: str
    method: dict[str, Any]
    notices: list[str]

    @property
    def hardest(self) -> dict[str, Any]:
        """The plan that asks most, and so covers the others."""
        return max(self.plans, key=lambda plan: float(plan["sd"]))

    @property
    def queries(self) -> int:
        return int(self.hardest["queries"])

    def to_dict(self) -> dict[str, Any]:
        answer = {key: self.hardest[key] for key in ("queries", "difference", "power")}
        return answer | {
            "solved_for": self.solved_for,
            "plans": self.plans,
            "method": self.method,
            "notices": self.notices,
        }

    def to_table(self) -> Table:
        return Table(list(self.plans[0]), [list(plan.values()) for plan in self.plans])

    def sections(self) -> Sequence[Table | str]:
        plan, method = self.hardest, self.method
        test = f"{'two' if method['alternative'] == 'two-sided' else 'one'}-sided paired t-test"
        shared = f" over {method['comparisons']:,} comparisons" * (method["comparisons"] > 1)
        chance = f"{'at least ' * (len(self.plans) > 1 or plan['power'] > 0.99)}{min(plan['power'], 0.99):.0%}"
        # An effect size is planned as a difference with a spread of 1.
        unit = " standard deviations" * (plan["sd"] == 1)
        sentence = (
            f"With {plan['queries']:,} queries, a {test} at the {100 * method['alpha']:g}% level{shared} "
            f"has a chance of {chance} to detect a true difference of {plan['difference']:.3g}{unit}."
        )
        return [self.to_table(), sentence]


@warns
def power(
    runs: Runs | None = None,
    qrels: QrelsSource | Evaluator | None = None,
    measures: MeasureNames | None = None,
    *,
    scores: Any = None,
    sd: float | None = None,
    difference: float | None = None,
    effect_size: float | None = None,
    query_count: int | None = None,
    power: float | None = None,
    comparisons: int | None = None,
    alternative: Side = "two-sided",
    confidence_level: float = 0.95,
    **options: Unpack[EvaluatorOptions],
) -> PowerPlan:
    """Plan a comparison: the queries that `difference` needs, or the difference that `query_count` queries detect.

    With both, it gives the power.

    Args:
        runs: pilot runs, the baseline first, which with `qrels` and `measures` give the spread of the differences.
        qrels: as for `compare`.
        measures: as for `compare`.
        scores: a ready matrix, in place of pilot runs.
        sd: the standard deviation of the per-query differences, in place of pilot runs.
        difference: the true difference in means that should be found.
        effect_size: `difference` over `sd`, in place of both.
        query_count: how many queries there will be. With a pilot and no `difference`, by default the pilot's.
        power: the wanted chance of finding the difference; 0.8 by default.
        comparisons: how many share the significance level, by Bonferroni; by default the pilot's number, or 1.
        alternative: `two-sided`, `greater` or `less`.
        confidence_level: the test is at 1 minus this.
        **options: for scoring the pilot runs.

    >>> power(sd=0.1, difference=0.05).queries
    34
    """
    given = checked(EvaluatorOptions, options)
    require_choice("alternative", alternative, SIDES)
    alpha, has_pilot = significance_level(confidence_level), runs is not None or scores is not None
    if has_pilot + (sd is not None) + (effect_size is not None) != 1 or None not in (effect_size, difference):
        ways = f"{hint('scores')}, {hint('sd')}, or {hint('effect_size')} (with no {hint('difference')})"
        raise InputError(f"give one of: pilot runs and qrels, {ways}")
    if effect_size is not None:
        sd, difference = 1.0, effect_size
    _check(sd, difference, query_count, comparisons)
    if None not in (difference, query_count, power):
        raise InputError(f"give two of a difference, {hint('query_count')} and {hint('power')}, and get the third")
    if not has_pilot and (qrels is not None or measures is not None or given):
        raise InputError("qrels, measures and scoring options need pilot runs")
    if not has_pilot and difference is None and query_count is None:
        raise InputError(f"give the {hint('difference')} to detect, or the {hint('query_count')} that there will be")

    spreads, pilot_count, notices = _pilot(runs, qrels, measures, scores, given) if has_pilot else ([{"sd": sd}], 0, [])
    comparisons = comparisons or len({spread.get("run") for spread in spreads})
    solved_for = "difference" if difference is None else "queries" if query_count is None else "power"
    wanted = DEFAULT_POWER if power is None else power
    plans = []
    for spread in spreads:
        size = None if difference is None else abs(difference) / spread["sd"]
        count = query_count or (
            pilot_count if size is None else queries_needed(size, alpha / comparisons, wanted, alternative)
        )
        if size is None:
            size = detectable_errors(count - 1, alpha / comparisons, wanted, alternative) / math.sqrt(count)
        reached = t_power(size * math.sqrt(count), count - 1, alpha / comparisons, alternative)
        found = size * spread["sd"] if difference is None else abs(difference)
        plans.append(spread | {"difference": found, "effect_size": size, "queries": count, "power": reached})
    return PowerPlan(
        plans, solved_for, {"alternative": alternative, "alpha": alpha, "comparisons": comparisons}, notices
    )


def _check(sd: float | None, difference: float | None, query_count: int | None, comparisons: int | None) -> None:
    if sd is not None and not 0 < sd < math.inf:
        raise InputError(f"a standard deviation is a number above 0; got {sd:g}")
    if difference is not None and not 0 < abs(difference) < math.inf:
        raise InputError(f"the difference to detect is a number other than 0; got {difference:g}")
    if query_count is not None and not 2 <= query_count <= MOST_QUERIES:
        raise InputError(f"the number of queries is from 2 to {MOST_QUERIES:,}; got {query_count}")
    if comparisons is not None and not 1 <= comparisons <= MOST_QUERIES:
        raise InputError(f"the number of comparisons is from 1 to {MOST_QUERIES:,}; got {comparisons}")


def _pilot(
    runs: Any, qrels: Any, measures: MeasureNames | None, scores: Any, options: dict[str, Any]
) -> tuple[list[dict[str, Any]], int, list[str]]:
    """The spread of each run's differences from the baseline, the number of queries, and notices."""
    from evalkit.comparing.sources import gather
    from evalkit.scoring.several_runs import require_means
    from evalkit.stats.pairwise import paired_tests

    paired = gather(runs, qrels, measures, scores, options)
    if paired.estimated:
        raise InputError("a sample of judgments hides how queries vary; compare says how many more labels would help")
    require_means(list(paired.measures.values()), "planned for")
    baseline, *others = paired.runs
    spreads = [
        {"measure": label, "baseline": baseline, "run": run, "sd": sd}
        for label, values in paired.values.items()
        for run, sd in zip(others, paired_tests(values).standard_deviation.tolist(), strict=True)
    ]
    if not any(spread["sd"] for spread in spreads):
        raise InputError("the pilot's differences are the same on every query, so they say nothing of the spread")
    count, notices = len(paired.queries), paired.notices
    notices += [
        f"{each['run']}, {each['measure']}: left out, as its differences do not vary"
        for each in spreads
        if not each["sd"]
    ]
    if count < 30:
        notices.append(f"the spread comes from only {counted(count, 'query', 'queries')}, so the plan is rough")
    return [spread for spread in spreads if spread["sd"]], count, notices
