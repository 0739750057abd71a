"""How many units an A/B test needs, and what a number of units can detect."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from evalkit.core.errors import InputError, LimitError, require_choice
from evalkit.core.options import hint, refuse_unused
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.online.traffic_split import Split, parse_split
from evalkit.stats.hypotheses import SIDES, significance_level
from evalkit.stats.power import DEFAULT_POWER, t_power

MOST_UNITS = 10**12
_STEPS = 2**50


@dataclass(repr=False)
class SamplePlan(Result):
    """The size of an A/B test.

    Attributes:
        units: In all arms together. `arms` has each arm's, and `units_per_arm` the smallest of those.
        solved_for: `units`, `difference` or `power`.
        control_value: The control's rate or mean. `sd` is the standard deviation among units.
        comparisons: How many share the significance level `alpha`, by Bonferroni.

    The JSON has these, and `difference`, `relative_lift`, `power`, `alternative` and `notices`.
    """

    units: int
    units_per_arm: int
    control_value: float
    sd: float
    difference: float
    relative_lift: float
    power: float
    arms: dict[str, int]
    solved_for: str
    alpha: float
    comparisons: int
    alternative: str
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_table(self) -> Table:
        names = ("control_value", "sd", "difference", "relative_lift", "units_per_arm", "units", "power")
        return Table(names, [[getattr(self, name) for name in names]])

    def sections(self) -> Sequence[Table | str]:
        sizes = ", ".join(f"{count:,} in {arm}" for arm, count in self.arms.items())
        sizes = (
            sizes if len(set(self.arms.values())) > 1 else f"{self.units_per_arm:,} in each of {len(self.arms)} arms"
        )
        test = f"{'two' if self.alternative == 'two-sided' else 'one'}-sided test at the {100 * self.alpha:g}% level"
        shared = f", corrected for {self.comparisons:,} comparisons," * (self.comparisons > 1)
        finding = f"detects a true difference of {self.difference:+.3g} {min(self.power, 0.99):.0%} of the time"
        return [self.to_table(), f"With {self.units:,} units ({sizes}), a {test}{shared} {finding}."]


def sample_size(
    *,
    rate: float | None = None,
    mean: float | None = None,
    sd: float | None = None,
    log: Any = None,
    metric: str | None = None,
    unit: str | None = None,
    missing: str = "error",
    encoding: str | None = None,
    difference: float | None = None,
    lift: float | None = None,
    units: int | None = None,
    power: float | None = None,
    split: Split | None = None,
    variance_reduction: float = 0.0,
    comparisons: int | None = None,
    alternative: str = "two-sided",
    confidence_level: float = 0.95,
) -> SamplePlan:
    """Plan an A/B test: the units that a difference needs, the difference that `units` detect, or with both the power.

    Args:
        rate: The share of the control's units that succeed.
        mean: In place of a rate, the control's mean, with `sd`, the standard deviation among units.
        log: In place of both, a past log as long as the test will be, with its `metric`, `unit`, `missing` and
            `encoding` as for `abtest`. This is the way to plan for a ratio, or for several events from each user.
        difference: The true difference that should be found.
        lift: The same as a share of the control's value, such as 0.05.
        units: How many there will be in all arms together.
        power: The wanted chance of finding the difference; 0.8 by default.
        split: The arms, with the control first, and perhaps their weights. Two equal arms by default.
        variance_reduction: The share of the variance that CUPED removes.
        comparisons: How many share the significance level; by default one for each arm but the control.
        alternative: `two-sided`, `greater` or `less`.
        confidence_level: The test is at 1 minus this.

    >>> sample_size(rate=0.1, lift=0.1).units_per_arm
    14751
    """
    require_choice("alternative", alternative, SIDES)
    value, spread, is_rate, notices = _control(rate, mean, sd, log, metric, unit, missing, encoding)
    weights = parse_split(split or ["control", "treatment"])
    shares = [weight / sum(weights.values()) for weight in weights.values()]
    comparisons = len(shares) - 1 if comparisons is None else comparisons
    if comparisons < 1 or not 0 <= variance_reduction < 1:
        raise InputError("there is at least one comparison, and a variance reduction is from 0 to below 1")
    alpha, wanted = significance_level(confidence_level) / comparisons, DEFAULT_POWER if power is None else power
    if not alpha < wanted < 1:
        raise InputError(f"power lies between the significance level and 1, such as 0.8; got {wanted:g}")
    difference = _difference(difference, lift, value, is_rate, alternative)
    if (difference is None and units is None) or None not in (difference, units, power):
        raise InputError(
            f"give a {hint('difference')} or {hint('lift')}, or {hint('units')}, or both without {hint('power')}"
        )
    if units is not None and not 2 / min(shares) <= units <= MOST_UNITS:
        raise InputError(f"the number of units is at least 2 for each arm, and at most {MOST_UNITS:,}")

    def power_of(size: float, total: float) -> float:
        counts = shares[0] * total, min(shares[1:]) * total
        if is_rate:
            return _rate_power(value, value + size, counts, 1 - variance_reduction, alpha, alternative)
        error = spread * math.sqrt((1 - variance_reduction) * (1 / counts[0] + 1 / counts[1]))
        return t_power(size / error, sum(counts) - 2, alpha, alternative)

    solved_for = "difference" if difference is None else "units" if units is None else "power"
    total = float(units or 0)
    if difference is None:
        sign = -1 if alternative == "less" else 1
        widest = sign * (((1 - value) if sign > 0 else value) if is_rate else 1e3 * spread)
        step = _first(range(1, _STEPS), lambda step: power_of(widest * step / _STEPS, total) >= wanted)
        if step is None:
            raise InputError(f"{units:,} units are too few to detect any difference with that power")
        difference = widest * step / _STEPS
    elif units is None:
        size = difference
        smallest = _first(range(2, MOST_UNITS), lambda count: power_of(size, count / min(shares)) >= wanted)
        if smallest is None:
            raise LimitError(f"a difference this small needs more than {MOST_UNITS:,} units")
        total = smallest / min(shares)
    rounded = math.ceil if units is None else math.floor
    arms = {arm: rounded(round(share * total, 3)) for arm, share in zip(weights, shares, strict=True)}
    return SamplePlan(
        units=units or sum(arms.values()),
        units_per_arm=min(arms.values()),
        control_value=value,
        sd=spread,
        difference=difference,
        relative_lift=difference / value if value > 0 else math.nan,
        power=power_of(difference, total),
        arms=arms,
        solved_for=solved_for,
        alpha=significance_level(confidence_level),
        comparisons=comparisons,
        alternative=alternative,
        notices=notices,
    )


def _control(
    rate: float | None,
    mean: float | None,
    sd: float | None,
    log: Any,
    metric: str | None,
    unit: str | None,
    missing: str,
    encoding: str | None,
) -> tuple[float, float, bool, list[str]]:
    """Its value, its standard deviation, whether it is a rate, and notices."""
    ways = [(rate,), (mean, sd), (log, metric, unit)]
    given = [way for way in ways if any(part is not None for part in way)]
    if len(given) != 1 or any(part is None for part in given[0]):
        raise InputError(
            f"describe the control by one of: {hint('rate')}; {hint('mean')} with {hint('sd')}; "
            f"{hint('log')} with {hint('metric')} and {hint('unit')}"
        )
    if metric is not None and unit is not None:
        return _from_log(log, metric, unit, missing, encoding)
    of_log = {"missing": None if missing == "error" else missing, "encoding": encoding}
    refuse_unused(of_log, of_log, f"is for reading the {hint('log')}")
    if mean is not None and sd is not None:
        if not (math.isfinite(mean) and 0 < sd < math.inf):
            raise InputError("the mean is a number, and the standard deviation a number above 0")
        return mean, sd, False, []
    if rate is None or not 0 < rate < 1:
        raise InputError(f"a rate lies between 0 and 1, such as 0.12 for 12%; got {rate:g}")
    return rate, math.sqrt(rate * (1 - rate)), True, []


def _from_log(
    data: Any, label: str, unit: str, missing: str, encoding: str | None
) -> tuple[float, float, bool, list[str]]:
    import numpy as np

    from evalkit.inputs.table_reader import open_table
    from evalkit.online.log import Log, column_for
    from evalkit.online.metrics import Totals, mentioned_columns, parse_metrics

    sheet = open_table(data, expect=[unit, *mentioned_columns([label])], name="the log", encoding=encoding)
    unit = column_for(sheet, "unit", unit)
    (metric,) = parse_metrics([label], sheet, [unit], unit)
    log = Log(sheet, [unit], metric.columns, missing, amounts=metric.columns, unit=unit)
    numbering = log.units(unit)
    above, below = metric.totals(log, Totals(*numbering))
    sample = metric.sample(above, below, metric.measured(below, np.arange(numbering.size)))
    if not sample.estimate.variance > 0:
        raise InputError(f"{log.name}: {label} does not vary among units, so it says nothing of the spread")
    # Units without a value must be enrolled too.
    is_rate = sample.successes is not None and len(sample) == numbering.size
    return sample.value, math.sqrt(sample.estimate.variance * numbering.size), is_rate, log.notices


def _difference(difference: float | None, lift: float | None, value: float, is_rate: bool, side: str) -> float | None:
    if lift is not None and (difference is not None or value <= 0):
        raise InputError(f"{hint('lift')} stands in place of {hint('difference')}, and needs a control above 0")
    difference = difference if lift is None else lift * value
    if difference is None:
        return None
    if not 0 < abs(difference) < math.inf or (is_rate and not 0 <= value + difference <= 1):
        raise InputError(f"the difference is a number other than 0 that keeps a rate from 0 to 1; got {difference:g}")
    if side != "two-sided" and (difference > 0) != (side == "greater"):
        raise InputError(f"a one-sided test ({side}) cannot find a difference of {difference:+g}")
    return difference


def _rate_power(
    first: float, second: float, counts: tuple[float, float], variance_left: float, alpha: float, alternative: str
) -> float:
    """Of the chi-square test, which pools the rates under its null."""
    from scipy.special import ndtr, ndtri

    pooled = (first * counts[0] + second * counts[1]) / sum(counts)
    null = math.sqrt(variance_left * pooled * (1 - pooled) * (1 / counts[0] + 1 / counts[1]))
    true = math.sqrt(variance_left * (first * (1 - first) / counts[0] + second * (1 - second) / counts[1]))
    two_sided, gap = alternative == "two-sided", abs(second - first)
    critical = -ndtri(alpha / (1 + two_sided)) * null
    return float(ndtr((gap - critical) / true) + two_sided * ndtr((-gap - critical) / true))


def _first(candidates: range, is_enough: Callable[[int], bool]) -> int | None:
    place = bisect_left(candidates, True, key=is_enough)
    return candidates[place] if place < len(candidates) else None
