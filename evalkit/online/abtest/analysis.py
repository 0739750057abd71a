"""Analyse an A/B test from its log."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

from evalkit.core.errors import InputError, joined, shown
from evalkit.core.notices import Shareable, warns
from evalkit.core.options import hint, refuse_unused
from evalkit.core.parallel import map_ahead
from evalkit.inputs.column_names import key, named_column, usual_names
from evalkit.inputs.output import PathLike
from evalkit.inputs.table_reader import InputTable, open_table
from evalkit.online.abtest import arm_checks
from evalkit.online.abtest.arms import Arms
from evalkit.online.abtest.covariates import FEWEST_UNITS, check_covariates, read_covariate
from evalkit.online.abtest.over_time import timeline
from evalkit.online.abtest.time_checks import check_times, likely_times
from evalkit.online.abtest.unit_check import require_randomised
from evalkit.online.directions import Metrics, better_sides
from evalkit.online.experiment import Check, Experiment, Family, check_report
from evalkit.online.log import Log
from evalkit.online.metrics import Metric, Totals, listed, mentioned_columns, parse_metrics
from evalkit.online.repeated_rows import check_repeats
from evalkit.online.times import TimeReader
from evalkit.online.traffic_split import Split, planned_shares
from evalkit.stats.lift import LiftTest, lift_test
from evalkit.stats.samples import Sample

_IMBALANCE_P = 0.001


@warns
def abtest(
    data: Any,
    *,
    arm: str,
    metrics: str | Sequence[str],
    unit: str | None = None,
    one_row_per_unit: bool = False,
    control: object = None,
    split: Split | None = None,
    covariates: str | Sequence[str] | None = None,
    time: str | None = None,
    timezone: str | tzinfo | None = None,
    date_order: str | None = None,
    missing: str = "error",
    encoding: str | None = None,
    anytime: bool = False,
    planned_units: int | None = None,
    higher_is_better: Metrics = None,
    lower_is_better: Metrics = None,
    correction: str = "holm",
    family: str = "all",
    alternative: str = "two-sided",
    confidence_level: float = 0.95,
    out: PathLike | None = None,
    force: bool = False,
) -> Experiment:
    """Compare each arm of an A/B test with the control, with the variance taken by unit.

    Args:
        data: A CSV, TSV, JSON Lines or Parquet file, or a data frame, with a row per unit or per event.
        arm: The column that names each row's arm.
        metrics: A column for its mean or rate per row, `a/b` for a ratio of totals, or per unit `sum(a)`, `any(a)`
            and `count()`.
        unit: The column of what was randomised, such as the user.
        one_row_per_unit: States that each row is a unit of its own, in place of `unit`.
        control: The arm that the others are compared with.
        split: The planned weight of each arm, as in `{"control": 90, "new": 10}`. Equal by default.
        covariates: Columns or ratios from before the experiment, for CUPED.
        time: The column of each row's date or time, for the effect over time.
        timezone: The zone of times that name none, and in which days begin. UTC by default.
        date_order: `dmy`, `mdy` or `ymd`, where the dates leave it open.
        missing: What an empty cell means: `error`, `skip` or `zero`.
        encoding: Of a file that is not UTF-8 or UTF-16, such as `cp1252`.
        anytime: Make intervals and p-values valid however often one looks.
        planned_units: The size at which anytime-valid intervals are tightest. Keep it the same at every look.
        higher_is_better: The metrics on which it is, or True for all. Only then does a verdict name the winner.
        lower_is_better: The same, for such as waiting times. With True, each leaves out what the other names.
        correction: `holm`, `bonferroni`, `bh` or `none`.
        family: Correct over `all` comparisons, or over those of each `metric`.
        alternative: `two-sided`, `greater` or `less`.
        confidence_level: Of intervals. Tests are at 1 minus this.
        out: Where to write the HTML report.
        force: Replace `out` if it exists.
    """
    reader, labels, covariate_labels = TimeReader(timezone, date_order), listed(metrics), listed(covariates)
    better = better_sides(labels, higher_is_better, lower_is_better)
    tests = Family(lift_test(confidence_level, alternative, anytime, planned_units), correction, family, better)
    if (unit is None) != bool(one_row_per_unit):
        raise InputError(
            f"name the column of what was randomised with {hint('unit')}, or else state "
            f"{hint('one_row_per_unit', True)}: many rows from one user, taken as independent, would fake significance"
        )
    if not labels:
        raise InputError(f"name at least one {hint('metrics')}")
    if out is not None:
        check_report(out, force=force, inputs=[data])
    sheet = open_table(data, expect=[arm, *listed(unit), *mentioned_columns(labels)], name="the log", encoding=encoding)
    arm = named_column(sheet.names, arm, sheet.name)
    unit, time = (None if name is None else named_column(sheet.names, name, sheet.name) for name in (unit, time))
    keys = [arm, *listed(unit), *listed(time)]
    if len(set(keys)) < len(keys):
        raise InputError("the arm, the unit and the time are each a column of their own")
    measured, known = (parse_metrics(each, sheet, keys, unit) for each in (labels, covariate_labels))
    check_covariates(known, measured)
    amounts = [name for metric in (*measured, *known) for name in metric.columns]
    used = [*keys, *amounts]
    likely_time = None if time else next(iter(_unnamed_columns(sheet, "time", used)), None)
    if not (time or likely_time):
        of_times = {"timezone": timezone, "date_order": date_order}
        refuse_unused(of_times, of_times, f"is for the rows' times; name their column with {hint('time')}")
    users = _unnamed_columns(sheet, "unit", used)
    log = Log(sheet, keys, [*used, *listed(likely_time), *users], missing, labels=[arm], amounts=amounts, unit=unit)
    arms = Arms(log, arm, unit, control)
    for name in users:
        require_randomised(log, arms, unit, name)
    if unit is not None:
        log.drop(unit)
    times = reader.read(log, time) if time else likely_times(log, likely_time, reader, arms, out is not None)
    log.notices += times.notices if times else []
    totals = Totals(*arms.numbering)
    sums = [metric.totals(log, totals) for metric in measured]
    history = [read_covariate(covariate, log, totals, arms.units) for covariate in known]
    by_metric = map_ahead(lambda pair: arms.effects(*pair, history, tests.test), zip(measured, sums, strict=True))

    sizes = {name: len(units) for name, units in zip(arms.names, arms.units, strict=True)}
    ratio = arm_checks.sample_ratio(sizes, planned_shares(split, arms.names), split is not None)
    confounded, time_checks = check_times(times, arms) if times else ({}, [])
    doubling_matters = unit is None or any(metric.kind in ("sum", "count") for metric in measured)
    repeats = []
    if unit is None or arms.numbering.codes is not None:
        columns = [name for metric in measured for name in metric.columns]
        repeats = check_repeats(sheet, log, arms.of_rows, arms.numbering.codes, times, columns, doubling_matters)
    rows = tests.rows(
        [
            effect._replace(lift=effect.lift.untested(), no_p_reason=confounded[effect.arm])
            if effect.arm in confounded
            else effect
            for effects in by_metric
            for effect in effects
        ]
    )
    experiment = Experiment(
        "abtest",
        rows,
        ratio.arms,
        [ratio.check, *filter(None, [arms.check]), *time_checks, *repeats, *_check_balance(known, history, arms)],
        tests.method(rows, unit or "row", _preamble(log, arms, unit, measured, known))
        | {"covariates": covariate_labels},
        log.notices + _notices(rows, len(known)),
        source=log.name,
        sample_ratio_p=ratio.p,
        units_in_several_arms=None if unit is None else arms.mixed,
    )
    if times and (time or out is not None):
        points = timeline(log, times, arms, measured, history, tests.test)
        experiment.over_time = [point for point in points if point["arm"] not in confounded]
        if confounded:
            text = f"the effect over time leaves out {joined(confounded)}, since the check of times failed"
            experiment.notices.append(Shareable(text))
    if out is not None:
        experiment.save(out, force=force)
    return experiment


def _unnamed_columns(sheet: InputTable, role: str, used: Sequence[str]) -> list[str]:
    """Those with a usual name for the role, the likeliest first. They allow further checks."""
    unused = {key(name): name for name in sheet.names if name not in used}
    return [unused[usual] for usual in dict.fromkeys(map(key, usual_names(role))) if usual in unused]


def _check_balance(covariates: Sequence[Metric], history: Sequence[Sample], arms: Arms) -> list[Check]:
    """Whether the covariates are alike in all arms.

    A covariate from before the experiment should not differ between the arms. The check fails below p = {_IMBALANCE_P}.
    """
    found = []
    for covariate, sample in zip(covariates, history, strict=True):
        control, *others = (sample.take(units) for units in arms.units)
        if any(LiftTest().of_samples(control, other).p < _IMBALANCE_P / len(others) for other in others):
            text = f"The covariate {shown(covariate.label)} differs between the arms (p < {_IMBALANCE_P:g})."
            found.append(Check("covariate", "failed", Shareable(f"{text} Was it measured before the experiment?")))
    return found


def _preamble(log: Log, arms: Arms, unit: str | None, metrics: Sequence[Metric], covariates: Sequence[Metric]) -> str:
    text = f"Differences are from {arms.names[0]}. "
    if arms.numbering.codes is None:
        text += "Each row is one unit."
    else:
        means = [metric.label for metric in metrics if metric.kind == "mean"]
        units, rows = arms.numbering.size - arms.mixed, len(log) - arms.mixed_rows
        text += f"The variance is by {unit}: {units:,} units in {rows:,} rows"
        text += f", after leaving out {arms.mixed:,} seen in several arms" * bool(arms.mixed)
        text += f"; {joined(means)} {'is a mean' if len(means) == 1 else 'are means'} per row." if means else "."
    return text + (f" Adjusted for {joined(each.label for each in covariates)} (CUPED)." if covariates else "")


def _notices(rows: Sequence[dict[str, Any]], covariates: int) -> list[str]:
    notices = []
    for row in rows:
        metric, smaller = shown(row["metric"]), min(row["units"], row["control_units"])
        if row["largest_unit_share"] > 0.25 and smaller >= 100:
            notices.append(f"one unit causes {row['largest_unit_share']:.0%} of the variance of {metric}; is it a bot?")
        if row["test"] == "jackknife":
            notices.append(f"a few heavy units dominate {metric}, so its variance is the jackknife's, which is larger")
        if row["test"] == "guarded":
            notices.append(f"{metric} is too skewed for the smaller arm to show its spread; used the larger arm's")
        if smaller < FEWEST_UNITS * covariates:
            notices.append(f"{metric} is not adjusted: CUPED needs {FEWEST_UNITS} units in an arm for each covariate")
    return list(map(Shareable, dict.fromkeys(notices)))
