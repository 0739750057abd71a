"""Cut a switchback's log into periods, and see how the arms were laid out over them.

Without a schedule, a period is a given length of time, counted from midnight or a given start, or a value of a given
column. With neither, each unbroken run of one arm is a period. There may be {MOST_PERIODS:,} periods. The totals
`sum()` and `count()` are per period, and leave out a first or last period of which the log has only a part.

A schedule has the columns `start`, `end` and `arm`, and a period stops just before its end. But if the ends are dates
and none is the next period's start, as in 1 to 7 March and 8 to 14 March, each period includes its end date.

A row whose arm contradicts its period is refused. With a schedule, a column such as `variant` that holds its arms is
checked without being named.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Ints
from evalkit.core.errors import InputError, LimitError
from evalkit.core.notices import Shareable
from evalkit.core.options import hint
from evalkit.inputs.column_names import key
from evalkit.inputs.dates import DAY, DateOrderError, are_bare_dates
from evalkit.inputs.table_reader import InputTable, open_table
from evalkit.online.clock import duration_text
from evalkit.online.listing import Listing
from evalkit.online.log import Log
from evalkit.online.switchback.schedules import MOST_PERIODS
from evalkit.online.times import TimeReader, Times


@dataclass
class Periods:
    """In order of time. `of_rows` is -1 for a row in none, and `arms` is -1 where the arm is not known.

    The log has only a part of the `partial` ones, so their totals say nothing.
    """

    of_rows: Ints
    starts: Ints | None
    labels: list[str]
    is_even: bool
    arms: Ints | None = None
    ends: Ints | None = None
    partial: Sequence[int] = ()

    @classmethod
    def starting(cls, of_rows: Ints, starts: Ints, times: Times, is_even: bool) -> "Periods":
        _check_count(len(starts))
        return cls(of_rows, starts, times.clock.labels(starts), is_even)


def by_length(times: Times, length: int, start: int | None) -> Periods:
    """Periods run from `start`, by default the midnight before the first row."""
    first, last = int(times.instants.min()), int(times.instants.max())
    start = times.clock.midnight(first) if start is None else start
    _check_count(count := max(last - start, 0) // length + 2)
    edges = times.clock.edges(start, length, count)
    reached = slice(max(edges.searchsorted(first, "right") - 1, 0), edges.searchsorted(last, "right"))
    periods = Periods.starting(edges[reached].searchsorted(times.instants, "right") - 1, edges[reached], times, True)
    periods.ends = edges[1:][reached]
    return periods


def read_schedule(source: Any, encoding: str | None = None) -> Log:
    columns = ["start", "end", "arm"]
    source = source.to_table().to_arrow() if isinstance(source, Listing) else source
    return Log(open_table(source, expect=columns, name="the schedule", encoding=encoding), columns)


def logged_arm(sheet: InputTable, plan: Log) -> str | None:
    """The log's own column of the planned arms, if any. Only it can show that the schedule or the zone is wrong."""
    planned = {name.casefold() for name in plan.coded("arm")[1]}
    for name in sheet.names:
        if re.search("arm|varia|treatment|condition|group|bucket|version|system", key(name)):
            values = sheet.read([name]).text(name, allow_empty=True).unique().to_pylist()
            found = {value.strip().casefold() for value in values} - {""}
            if len(found & planned) > max(1, len(found - planned)):
                return name
    return None


def by_schedule(plan: Log, times: Times, reader: TimeReader) -> tuple[Periods, list[str]]:
    """Those of its periods that the log reaches, and the arms' names."""
    planned, ends = reader.read(plan, "start"), reader.read(plan, "end").instants
    reader.require_comparable(log=times, schedule=planned)
    starts = planned.instants
    codes, names = plan.coded("arm")
    order = starts.argsort(kind="stable")
    starts, ends = starts[order], ends[order]
    if are_bare_dates(plan, "end").all() and not (ends[:-1] == starts[1:]).any():
        # As in "1 to 7 March, 8 to 14 March".
        ends = np.array([times.clock.edges(end, DAY, 1)[1] for end in ends])
        plan.notices.append(Shareable("took each period of the schedule to include its end date"))
    if (is_wrong := (ends <= starts) | (starts < np.append(starts[0], ends[:-1]))).any():
        raise plan.error(int(order[is_wrong.argmax()]), "the period ends before it starts, or overlaps another")
    reached = (ends > times.instants.min()) & (starts <= times.instants.max())
    if not reached.any():
        raise InputError(f"{plan.name}: no row of the log falls in the schedule")
    starts, ends = starts[reached], ends[reached]
    steps = np.diff(segments.distinct(times.instants))
    if len(steps) > 3 and steps.min() > 1.5 * (ends - starts).max():
        cause = f"the log's times are at least {duration_text(int(steps.min()))} apart"
        raise InputError(f"{plan.name}: {cause}, which is too coarse to tell its periods apart")
    of_rows = starts.searchsorted(times.instants, "right") - 1
    of_rows[times.instants >= ends[of_rows]] = -1
    periods = Periods.starting(of_rows, starts, times, bool(np.ptp(ends - starts) <= 0.1 * (ends - starts).max()))
    periods.arms, periods.ends = codes[order][reached].astype(np.int64), ends
    return periods, names


def by_column(log: Log, name: str, times: Times | None, reader: TimeReader) -> Periods:
    """Ordered by the rows' times, by the column's own dates, or else by name."""
    codes, labels = log.coded(name, MOST_PERIODS)
    if times is None:
        try:
            times = reader.read(log, name)
        except DateOrderError:
            raise
        except InputError:
            return Periods(codes.astype(np.int64), None, labels, True)
    starts = np.full(len(labels), np.iinfo(np.int64).max)
    np.minimum.at(starts, codes, times.instants)
    order = starts.argsort(kind="stable")
    known = None if times.clock.numbered else starts[order]
    return Periods(order.argsort()[codes], known, [labels[code] for code in order], True)


def by_switches(log: Log, times: Times, arms: Array) -> Periods:
    """Each unbroken run of one arm is a period."""
    order = times.instants.argsort(kind="stable")
    instants, switches = times.instants[order], arms[order][1:] != arms[order][:-1]
    if (at_once := switches & (instants[1:] == instants[:-1])).any():
        cause = "two arms have rows at this time; if traffic was split by user, use evalkit abtest"
        raise log.error(int(order[at_once.argmax() + 1]), cause)
    starts = instants[np.append(True, switches)]
    return Periods.starting(starts.searchsorted(times.instants, "right") - 1, starts, times, False)


def cut_short(periods: Periods, times: Times) -> list[int]:
    """The first period if the log begins late in it, and the last if the log ends early, judged by the others."""
    if periods.starts is None or periods.ends is None or len(periods.starts) < 3:
        return []
    inside, lengths, found = periods.of_rows >= 0, periods.ends - periods.starts, []
    of_rows, instants = periods.of_rows[inside], times.instants[inside]
    for period, bounds in ((0, periods.starts), (len(lengths) - 1, periods.ends)):
        gaps = lengths.copy()
        np.minimum.at(gaps, of_rows, np.abs(instants - bounds[of_rows]))
        if gaps[period] > max(0.05 * lengths[period], 1.5 * np.quantile(np.delete(gaps, period), 0.9)):
            found.append(period)
    return found


def has_long_runs(arms: Ints) -> bool:
    """Whether the arm changes far less often than it would if each period's were drawn at random."""
    count, sizes = len(arms), np.bincount(arms)
    chance = 1 - float((sizes * (sizes - 1)).sum()) / (count * (count - 1))
    switches, expected = np.count_nonzero(np.diff(arms)), (count - 1) * chance
    return bool(switches < len(sizes) or switches < expected - 2.5 * math.sqrt(expected * (1 - chance)))


def fixed_cycle(arms: Ints, starts: Ints | None, size: int) -> float | None:
    """If the arms repeat in one order at a steady pace, the days that a round takes (NaN if unknown)."""
    known = (arms[size:] >= 0) & (arms[:-size] >= 0)
    if np.count_nonzero(known) < size or (arms[size:] != arms[:-size])[known].any():
        return None
    if starts is None:
        return math.nan
    rounds = (starts[size:] - starts[:-size]) / DAY
    usual = float(np.median(rounds))
    return usual if np.mean(np.abs(rounds - usual) <= 0.1 * usual) >= 0.8 else None


def blocks_of(arms: Ints, size: int) -> Ints | None:
    """Each period's block, if the periods fall into blocks that give every arm one turn, in no fixed order.

    Pairing an arm that always comes second with the one before it would take a steady trend for an effect.
    """
    known = arms >= 0
    for offset in range(size):
        blocks, turns = np.divmod(np.arange(len(arms)) + offset, size)
        if blocks[-1] >= 2 and np.bincount(blocks[known] * size + arms[known]).max() == 1:
            counts = np.bincount(arms[known] * size + turns[known], minlength=size * size).reshape(size, size)
            each = counts.sum(axis=1, keepdims=True)
            is_fixed = (counts == each).any(axis=1).all() or (counts > (each + 3.5 * np.sqrt(each * size)) / size).any()
            return None if is_fixed else blocks
    return None


def _check_count(count: int) -> None:
    if count > MOST_PERIODS + 2:
        raise LimitError(f"the log has {count:,} periods, past the limit of {MOST_PERIODS:,}; check {hint('period')}")
