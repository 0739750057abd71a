"""Analyse a switchback: all traffic changes arm over time, so periods are what can be counted."""

from collections.abc import Sequence
from datetime import date, timedelta, tzinfo
from typing import Any

import numpy as np

from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.errors import InputError, counted, shown
from evalkit.core.notices import Shareable, warns
from evalkit.core.options import hint
from evalkit.inputs.column_names import key
from evalkit.inputs.dates import DAY
from evalkit.inputs.output import PathLike
from evalkit.inputs.table_reader import open_table
from evalkit.online.clock import duration_text, parse_duration
from evalkit.online.directions import Metrics, better_sides
from evalkit.online.experiment import CONFOUNDED, Check, Effect, Experiment, Family, check_report, control_first
from evalkit.online.log import Log, column_for, optional_column_for
from evalkit.online.metrics import Metric, Totals, listed, mentioned_columns, parse_metrics
from evalkit.online.repeated_rows import check_repeats
from evalkit.online.switchback import periods as cutting
from evalkit.online.switchback.periods import Periods
from evalkit.online.switchback.schedules import parse_period
from evalkit.online.switchback.time_of_day import date_and_clock, join_halves, require_time_of_day
from evalkit.online.times import TimeReader, Times
from evalkit.stats.lift import LiftTest
from evalkit.stats.samples import Sample

_TOTALS = ("sum", "count")


@warns
def switchback(
    data: Any,
    *,
    metrics: str | Sequence[str],
    time: str | None = None,
    arm: str | None = None,
    schedule: Any = None,
    period: str | timedelta | None = None,
    start: str | date | None = None,
    washout: str | timedelta | None = None,
    control: object = None,
    timezone: str | tzinfo | None = None,
    date_order: str | None = None,
    missing: str = "error",
    encoding: str | None = None,
    higher_is_better: Metrics = None,
    lower_is_better: Metrics = None,
    correction: str = "holm",
    family: str = "all",
    alternative: str = "two-sided",
    confidence_level: float = 0.95,
    out: PathLike | None = None,
    force: bool = False,
) -> Experiment:
    """Compare arms that took turns in time. Each period gives one value, however many rows it has.

    Args:
        data: A file or data frame with a row per event or per period.
        metrics: A column for its mean per row, `a/b` for a ratio of totals, or per period `sum(a)` and `count()`.
        time: The column of each row's date or time.
        arm: The column that names each row's arm. With a schedule it is optional, and is checked against that.
        schedule: What `schedule` gave, or a table with the columns `start`, `end` and `arm`.
        period: In place of a schedule, a length such as `2h`, or the column that names each row's period. With
            neither, each unbroken run of one arm is a period.
        start: When a period of that length began. By default, the midnight before the first row.
        washout: How much of the start of every period to leave out, while the last arm still has an effect.
        control: As for `abtest`, like the other options.
    """
    reader, labels = TimeReader(timezone, date_order), listed(metrics)
    better = better_sides(labels, higher_is_better, lower_is_better)
    tests = Family(LiftTest(confidence_level, alternative), correction, family, better)
    wait = 0 if washout is None else parse_duration(washout, "washout")
    if not labels or (schedule is None and arm is None):
        raise InputError(f"name at least one {hint('metrics')}, and the {hint('arm')} column or the {hint('schedule')}")
    if schedule is not None and period is not None:
        raise InputError(f"a schedule has its own periods; leave out {hint('period')}")
    if out is not None:
        check_report(out, force=force, inputs=[data, schedule])
    sheet = open_table(
        data, expect=[*listed(arm), *listed(time), *mentioned_columns(labels)], name="the log", encoding=encoding
    )
    column = (
        column_for(sheet, "period", period)
        if isinstance(period, str) and key(period) in map(key, sheet.names)
        else None
    )
    length = None if column or period is None else parse_period(period)
    if start is not None and length is None:
        raise InputError(f"{hint('start')} goes with a {hint('period')} that is a length of time")
    time = (optional_column_for if column else column_for)(sheet, "time", time)
    plan = None if schedule is None else cutting.read_schedule(schedule, encoding)
    if arm is not None:
        arm = column_for(sheet, "arm", arm)
    elif plan is not None:
        arm = cutting.logged_arm(sheet, plan)
    keys = [*listed(time), *listed(arm), *listed(column)]
    measured = parse_metrics(labels, sheet, keys)
    amounts = [name for metric in measured for name in metric.columns]
    halves = date_and_clock(sheet, time)
    log = Log(sheet, list(dict.fromkeys(keys)), [*amounts, *halves], missing)
    if time and halves and set(halves).isdisjoint(amounts):
        join_halves(log, time, *halves)
    times = reader.read(log, time) if time else None
    log.notices += times.notices if times else []
    logged, names = log.coded(arm) if arm else (None, [])
    if (times is None or times.clock.numbered) and (wait or start or schedule is not None or (length or 0) % DAY):
        raise InputError(
            f"a washout, a start, a schedule or a period within a day needs a {hint('time')} with dates or times"
        )

    if column or times is None:
        periods = cutting.by_column(log, column or "", times, reader)
    elif plan is not None:
        periods, planned = cutting.by_schedule(plan, times, reader)
        log.notices += plan.notices
        folded = [name.casefold() for name in planned]
        places = np.array([folded.index(name.casefold()) if name.casefold() in folded else -2 for name in names])
        logged, names = None if logged is None else places[logged], planned
    elif length or times.clock.numbered or logged is None:
        periods = cutting.by_length(times, length or DAY, None if start is None else reader.read_one(start, "start"))
    else:
        periods = cutting.by_switches(log, times, logged)
    if times is not None and periods.starts is not None:
        require_time_of_day(log, times, periods.starts)
    has_totals = any(metric.kind in _TOTALS for metric in measured)
    if times is not None and has_totals:
        periods.partial = cutting.cut_short(periods, times)
    _leave_out(log, periods, times, wait)
    arms = _arms_of(log, periods, logged, names, arm)
    order = control_first(names, control, log.notices)
    checks = check_repeats(sheet, log, logged, None, times, amounts, has_totals)
    experiment = _analyse(log, periods, arms, names, order, measured, tests, checks)
    experiment.method["washout_seconds"] = wait / 10**6
    if out is not None:
        experiment.save(out, force=force, inputs=[schedule])
    return experiment


def _leave_out(log: Log, periods: Periods, times: Times | None, washout: int) -> None:
    if outside := int(np.count_nonzero(periods.of_rows < 0)):
        first = log.place(int(periods.of_rows.argmin()))
        log.notices.append(Shareable(f"left out {counted(outside, 'row')} from outside the periods, first {first}"))
    if washout and times is not None and periods.starts is not None and outside < len(log):
        is_early = (times.instants - periods.starts[periods.of_rows] < washout) & (periods.of_rows >= 0)
        periods.of_rows[is_early] = -1
        count = counted(int(np.count_nonzero(is_early)), "row")
        log.notices.append(
            Shareable(f"left out {count} in the washout, the first {duration_text(washout)} of each period")
        )
    if periods.of_rows.max() < 0:
        raise InputError(f"{log.name}: no row is left; check the washout and the start")


def _arms_of(log: Log, periods: Periods, logged: Array | None, names: list[str], column: str | None) -> Ints:
    """Each period's arm, which all its rows must share."""
    rows = (periods.of_rows >= 0).nonzero()[0]
    arms = np.full(len(periods.labels), -1) if periods.arms is None else periods.arms
    if logged is None or column is None:
        return arms
    if periods.arms is None:
        arms[periods.of_rows[rows]] = logged[rows]
    if (differs := arms[periods.of_rows[rows]] != logged[rows]).any():
        row = int(rows[differs.argmax()])
        period, source = periods.of_rows[row], "other rows have" if periods.arms is None else "the schedule has"
        cause = f"the arm is {shown(log.cell(column, row))}, but {source} {shown(names[arms[period]])} in the period"
        fix = f"check the periods and {hint('timezone')}, or allow for late switches with {hint('washout')}"
        raise log.error(row, f"{cause} {shown(periods.labels[period])}; {fix}")
    return arms


def _analyse(
    log: Log,
    periods: Periods,
    arms: Ints,
    names: list[str],
    order: list[int],
    metrics: Sequence[Metric],
    tests: Family,
    checks: list[Check],
) -> Experiment:
    """Compare the periods, as the order of the arms allows.

    Orders:
        Random within blocks: A paired t-test compares the periods of each block.
        Any other random order: Welch's t-test compares the periods.
        Strict alternation: Welch's t-test is used, with a warning. If a round takes exactly a day or a week, a check
            fails and there is no p-value.
        Far fewer switches than chance would give: Each unbroken run of one arm counts as one period.
        One arm and then the other: The difference is confounded with time, so a check fails and there is no p-value.
    """
    if unused := [name for code, name in enumerate(names) if code not in arms]:
        raise InputError(f"{log.name}: arm {shown(unused[0])} has no period with rows")
    groups, labels, known = np.arange(len(arms)), periods.labels, (arms >= 0).nonzero()[0]
    blocks, reason = None, None
    if cutting.has_long_runs(arms[known]):
        # Neighbours under one arm share whatever else was going on, so they count once.
        firsts = known[np.append(True, np.diff(arms[known]) != 0)]
        if len(firsts) < len(known):
            log.notices.append(
                Shareable(f"the arm seldom changes, so {len(known):,} periods count as {len(firsts):,} runs")
            )
        groups, labels = np.maximum(firsts.searchsorted(groups, "right") - 1, 0), [labels[each] for each in firsts]
        arms, reason = arms[firsts], CONFOUNDED if len(firsts) == len(names) else None
    elif (days := cutting.fixed_cycle(arms, periods.starts, len(names))) is not None:
        checks.append(Check("order", "warning", Shareable("The arms alternate in a fixed order, not at random.")))
        if span := next((name for name, size in (("day", 1), ("week", 7)) if abs(days / size - 1) < 0.02), None):
            reason = f"each arm always had the same part of the {span}, so the difference is confounded with time"
    else:
        blocks = cutting.blocks_of(arms, len(names))
    if reason:
        checks.append(
            Check(
                "confounded",
                "failed",
                Shareable("In this order, an effect of the arms cannot be told from one of time."),
            )
        )

    totals, effects, points = Totals(periods.of_rows + 1, len(groups) + 1), [], []
    row_counts, is_compared = np.bincount(groups, totals.of(None)[1:]).astype(np.int64), np.zeros(len(arms), bool)
    for metric in metrics:
        values = _values(metric, log, totals, periods, groups, known)
        chosen = [((arms == code) & ~np.isnan(values)).nonzero()[0] for code in order]
        if lacking := int(np.count_nonzero(np.isnan(values))):
            log.notices.append(
                Shareable(f"left out {counted(lacking, 'period')} with no value of {shown(metric.label)}")
            )
        for code, theirs in zip(order[1:], chosen[1:], strict=True):
            ours = chosen[0]
            if blocks is None:
                lift = tests.test.of_estimates(Sample(values[ours]).estimate, Sample(values[theirs]).estimate)
            else:
                _, first, second = np.intersect1d(blocks[ours], blocks[theirs], return_indices=True)
                if alone := len(ours) + len(theirs) - 2 * len(first):
                    log.notices.append(
                        Shareable(f"left out {counted(alone, 'period')} with no partner in the same block")
                    )
                ours, theirs = ours[first], theirs[second]
                lift = tests.test.of_pairs(values[ours], values[theirs])
            is_compared[ours] = is_compared[theirs] = True
            sizes = len(ours), len(theirs)
            why = reason or ("an arm has fewer than two periods" if min(sizes) < 2 else None)
            effects.append(
                Effect(metric.label, names[code], names[order[0]], lift.untested() if why else lift, sizes, why)
            )
        points += [
            {"metric": metric.label, "arm": names[code], "start": label, "value": value, "rows": count}
            for code, label, value, count in zip(
                arms.tolist(), labels, values.tolist(), row_counts.tolist(), strict=True
            )
            if code >= 0
        ]
    rows = tests.rows(effects)
    counts = [{"arm": names[code], "units": int(np.count_nonzero(arms[is_compared] == code))} for code in order]
    overview = "Periods: " + ", ".join(f"{each['arm']} {each['units']:,}" for each in counts)
    overview += "." if blocks is None else ", in random order within blocks."
    if unused_periods := int(np.count_nonzero(arms[~is_compared] >= 0)):
        overview += f" That leaves out {counted(unused_periods, 'period')} that could not be compared."
    checks.insert(0, Check("periods", "ok", Shareable(overview)))
    method = tests.method(rows, "period", f"Differences are from {names[order[0]]}. Each period counts once.")
    notices = list(dict.fromkeys(log.notices))
    return Experiment("switchback", rows, counts, checks, method, notices, source=log.name, over_time=points)


def _values(metric: Metric, log: Log, totals: Totals, periods: Periods, groups: Ints, known: Ints) -> Floats:
    """The metric in each group of periods; NaN where there is none."""
    if metric.kind == "any":
        raise InputError(f"{shown(metric.label)} is a share of users, and a switchback counts periods")
    above, below = (totals.of(terms)[1:] for terms in metric.terms(log))
    if metric.kind in _TOTALS:
        if not periods.is_even:
            raise InputError(f"{shown(metric.label)} needs periods of one length; give {hint('period')}")
        is_whole = np.isin(np.arange(len(groups)), np.setdiff1d(known, periods.partial))
        for period in periods.partial:
            log.notices.append(
                Shareable(f"the log has only part of the period {periods.labels[period]}, so it gives no total")
            )
        if idle := int(np.count_nonzero(is_whole & (totals.of(None)[1:] == 0))):
            log.notices.append(Shareable(f"took the totals of {counted(idle, 'period')} with no rows as 0"))
        above, below = above * is_whole, is_whole * 1.0
    sums, sizes = np.bincount(groups, above), np.bincount(groups, below)
    values: Floats = np.divide(sums, sizes, out=np.full(len(sums), np.nan), where=sizes > 0)
    return values
