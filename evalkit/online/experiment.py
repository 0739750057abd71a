"""The result that A/B tests, switchbacks and user studies share: checks first, then each arm against the control."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalkit.core.cell_text import flat_table
from evalkit.core.errors import InputError, counted, require_choice, samples, shown
from evalkit.core.notices import Shareable
from evalkit.core.options import hint
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.inputs.output import PathLike, check_output
from evalkit.online import experiment_text
from evalkit.online.verdicts import Finding, findings
from evalkit.stats.anytime import anytime_reach
from evalkit.stats.corrections import CORRECTION_TITLES, CORRECTIONS, adjust
from evalkit.stats.hypotheses import significance_level
from evalkit.stats.lift import Lift, LiftTest
from evalkit.stats.power import detectable_errors

CONFOUNDED = (
    "one arm ran after the other, so the difference is confounded with time: anything else that changed would look the "
    "same. Run the arms side by side, or switch between them at random many times"
)
FAMILIES = ("all", "metric")
# The gravest first.
_STATUSES = {"failed": "FAILED: ", "warning": "Warning: ", "ok": ""}
_CONTROL_WORDS = ("control", "ctrl", "baseline")
_CONTROL_NAMES = (
    *_CONTROL_WORDS,
    *("base", "default", "old", "before", "off", "production", "prod", "current", "original", "existing", "legacy"),
    *("champion", "holdout", "a", "0", "false", "no", "none"),
)


class Check(NamedTuple):
    """`status` is `ok`, `warning` or `failed`. A page shows `text` only if it is `Shareable`."""

    name: str
    status: str
    text: str

    def __str__(self) -> str:
        return _STATUSES[self.status] + self.text


class Effect(NamedTuple):
    """`units` counts the control's and the arm's. `no_p_reason` says why a test was withheld."""

    metric: str
    arm: str
    control: str
    lift: Lift
    units: tuple[int, int]
    no_p_reason: str | None = None
    extras: dict[str, Any] | None = None


@dataclass(repr=False)
class Experiment(Result):
    """The analysis of an A/B test, a switchback or a user study. In a study, a rating is a metric and a system an arm.

    The attributes are also the keys of the JSON, with `passed`, `conclusion` and `notices`. A number that the data
    cannot tell is NaN, and null in JSON. So is an interval's open end in JSON, but a one-sided interval of rates ends
    at the greatest possible change.

    Attributes:
        design: `abtest`, `switchback`, `within` or `between`.
        metrics: A row for each metric and arm. It names its `metric`, `arm`, `control` and `test`. Its sizes are
            `control_value`, `value`, `difference`, `ci`, `relative_lift`, `relative_ci`, `standard_error`,
            `control_units`, `units`, and `detectable_difference` at 80% power. Its outcome is `p`, `p_adjusted`,
            `no_p_reason`, `better` (the stated direction), `significant`, `verdict` and `winner`. The verdict is
            `higher`, `lower` or `not significant`. After a failed check, the last three are None. An A/B log adds the
            metric's `kind` and the `largest_unit_share` of the variance. CUPED adds `unadjusted_difference` and
            `variance_reduction`.
        arms: Each `arm` and its `units` that were compared, the control first. An A/B test adds `planned_share` and
            `off_plan`.
        checks: What was checked of the design, each with its `name`, `status` and `text`. Failures come first.
        method: The options of the tests, and their `description`.
        sample_ratio_p: The p-value of the arms' sizes against the planned split, in an A/B test.
        units_in_several_arms: How many units were left out for being seen in more than one arm.
        over_time: A row for each `metric`, `arm` and period's `start`, where times were given. In an A/B test it has
            `units`, `difference` and `ci`, and the same three with the prefix `cumulative_`. In a switchback it has
            `value` and `rows`.
    """

    design: str
    metrics: list[dict[str, Any]]
    arms: list[dict[str, Any]]
    checks: list[Check]
    method: dict[str, Any]
    notices: list[str]
    source: str = ""
    sample_ratio_p: float | None = None
    units_in_several_arms: int | None = None
    over_time: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.checks = sorted(self.checks, key=lambda check: list(_STATUSES).index(check.status))
        if not self.passed:
            self.metrics = [row | dict.fromkeys(("significant", "verdict", "winner")) for row in self.metrics]

    @property
    def passed(self) -> bool:
        """Whether no check failed. It does not say that an arm won."""
        return all(check.status != "failed" for check in self.checks)

    @property
    def conclusion(self) -> list[str]:
        """The verdict, as a list of sentences."""
        return [finding.text for finding in self._findings()]

    def _findings(self) -> list[Finding]:
        return findings(self.metrics, self.design, self.method, self.passed)

    def to_dict(self) -> dict[str, Any]:
        checks = [check._asdict() for check in self.checks]
        first = {"passed": self.passed, "checks": checks, "sample_ratio_p": self.sample_ratio_p}
        names = ("units_in_several_arms", "design", "arms", "metrics", "over_time", "method", "conclusion", "notices")
        return first | {name: getattr(self, name) for name in names}

    def to_table(self) -> Table:
        return flat_table(self.metrics)

    def sections(self) -> Sequence[Table | str]:
        table = experiment_text.effects_table(self.metrics, self.arms, self.design, self.method)
        return [*map(str, self.checks), table, self.method["description"], *self.conclusion]

    def save(self, path: PathLike, *, force: bool = False, inputs: Sequence[object] = ()) -> None:
        """Write the self-contained HTML report."""
        from evalkit.online.page_content import page_content
        from evalkit.report.experiment import write_experiment

        check_report(path, force=force, inputs=[self.source, *inputs])
        content = page_content(self.to_dict(), self._findings(), self.source)
        write_experiment(content, path, force=force, inputs=[self.source, *inputs])


@dataclass(frozen=True)
class Family:
    """How a set of effects is tested and corrected. `better` has the metrics' stated directions."""

    test: LiftTest
    correction: str = "holm"
    scope: str = "all"
    better: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_choice("correction", self.correction, CORRECTIONS)
        require_choice("family", self.scope, FAMILIES)

    def rows(self, effects: Sequence[Effect]) -> list[dict[str, Any]]:
        families: dict[str, list[Effect]] = {}
        for effect in effects:
            families.setdefault(effect.metric if self.scope == "metric" else "", []).append(effect)
        rows = []
        for members in families.values():
            adjusted = adjust([effect.lift.p for effect in members], self.correction).tolist()
            tested = sum(not math.isnan(p) for p in adjusted)
            rows += [self._row(effect, p, tested) for effect, p in zip(members, adjusted, strict=True)]
        return rows

    def method(self, rows: Sequence[dict[str, Any]], unit: str, preamble: str = "") -> dict[str, Any]:
        """`unit` is what was counted, such as "period"."""
        tested = [row for row in rows if not math.isnan(row["p"])]
        family = counted(len(tested), "comparison") if self.scope == "all" else "each metric's comparisons"
        correction = f", with {CORRECTION_TITLES[self.correction]} over {family}" * (len(tested) > 1)
        tests = f"{experiment_text.tests_text(tested, self.test.alternative)}{correction}." if tested else ""
        return {
            "unit": unit,
            **vars(self.test),
            "correction": self.correction,
            "family": self.scope,
            "description": f"{preamble} {tests}".strip(),
        }

    def _row(self, effect: Effect, p_adjusted: float, comparisons: int) -> dict[str, Any]:
        lift, alpha = effect.lift, significance_level(self.test.confidence_level)
        significant, reason = p_adjusted <= alpha, effect.no_p_reason
        if math.isnan(lift.p) and reason is None:
            reason = "the values do not vary within the arms" if min(effect.units) > 1 else "an arm has too few values"
            reason = "an arm has no value" if math.isnan(lift.difference) else reason
        is_higher = (lift.lean or lift.difference) > 0
        side, better = "higher" if is_higher else "lower", self.better.get(effect.metric)
        # Where the ranks point one way and the means another, neither arm has won.
        is_won = significant and better is not None and lift.difference * (1 if is_higher else -1) > 0
        strictest = alpha / (1 if self.correction == "none" else max(comparisons, 1))
        return {
            "metric": effect.metric,
            "arm": effect.arm,
            "control": effect.control,
            "control_value": lift.control_value,
            "value": lift.value,
            "difference": lift.difference,
            "ci": list(lift.ci),
            "relative_lift": lift.relative,
            "relative_ci": list(lift.relative_ci),
            "p": lift.p,
            "p_adjusted": p_adjusted,
            "significant": significant,
            "verdict": None if reason else side if significant else "not significant",
            "better": better,
            "winner": (effect.arm if side == better else effect.control) if is_won else None,
            "standard_error": lift.standard_error,
            "detectable_difference": math.nan if significant else self._detectable(effect, strictest),
            "control_units": effect.units[0],
            "units": effect.units[1],
            "test": lift.test,
            "no_p_reason": reason,
        } | (effect.extras or {})

    def _detectable(self, effect: Effect, alpha: float) -> float:
        """The true difference that would be found four times in five."""
        error, df = effect.lift.standard_error, min(effect.lift.df, 1e7)
        if not error > 0:
            return math.nan
        if self.test.planned_units is not None:
            return error * (anytime_reach(df, sum(effect.units) / self.test.planned_units, 1 - alpha) + 0.8416)
        return error * detectable_errors(df, alpha, alternative=self.test.alternative)


def check_report(path: PathLike, *, force: bool, inputs: Sequence[object]) -> None:
    check_output(path, force=force, inputs=inputs)
    if os.path.splitext(path)[1].lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"{path}: {hint('out')} writes an HTML page; for a table or JSON, redirect what --format prints"
        )


def control_first(names: Sequence[str], control: object, notices: list[str], what: str = "arm") -> list[int]:
    """The places of `names`, with the control's moved to the front."""
    if len(names) < 2:
        raise InputError(f"there is only one {what}, {samples(names)}, and so nothing to compare")
    folded = [name.casefold() for name in names]
    if control is not None:
        if (wanted := str(control).strip().casefold()) not in folded:
            raise InputError(f"no {what} is called {shown(str(control))}; they are {samples(names, 10)}")
    elif (wanted := next((name for name in _CONTROL_NAMES if name in folded), "")) == "":
        worded = (name for name in folded if not set(re.split(r"[\W\d_]+", name)).isdisjoint(_CONTROL_WORDS))
        wanted = next(worded, folded[0])
        notices.append(
            Shareable(
                f"took {shown(names[folded.index(wanted)])} as the control; choose another with {hint('control')}"
            )
        )
    return sorted(range(len(names)), key=lambda place: folded[place] != wanted)
