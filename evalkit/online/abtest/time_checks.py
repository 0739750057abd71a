"""Whether the arms of an A/B test ran at the same time."""

import math

import numpy as np

from evalkit.core.arrays import Array, Ints
from evalkit.core.errors import InputError, shown
from evalkit.core.notices import Shareable
from evalkit.inputs.dates import AmbiguousDateError
from evalkit.online.abtest.arms import Arms
from evalkit.online.experiment import CONFOUNDED, Check
from evalkit.online.log import Log, blank_cells
from evalkit.online.times import TimeReader, Times

_IN_TURNS = "the arms took turns in time, so the units of one period are not independent. Use evalkit switchback"
_UNEVEN = (
    "the arms' shares of the traffic changed during the test, so the difference is confounded with time. Keep only the "
    "rows from a time when the split stayed the same"
)
# Of the shares of two arms' units that had arrived, at any moment.
_WIDEST_GAP, _GAP_P = 0.05, 1e-5


def likely_times(log: Log, name: str | None, reader: TimeReader, arms: Arms, is_reported: bool) -> Times | None:
    """The times in a column that was not named, and is read only for the check and the report.

    If no column of times is named, one with a name such as `date` or `timestamp` is used. Dates in it that could have
    either the day or the month first are refused only if the check fails under one of those orders.
    """
    if name is None:
        return None
    try:
        if blank_cells(log.column(name)) is not None:
            raise InputError(f"{shown(name)} has empty cells")
        times = reader.read(log, name)
    except AmbiguousDateError as error:
        # The order of day and month matters only if the check fails under one of them.
        if any(check_times(reader.in_order(order).read(log, name), arms)[1] for order in error.orders):
            raise
        log.notices += [_unread("the report has no effect over time", name, error)] * is_reported
        return None
    except InputError as error:
        log.notices.append(_unread("did not check that the arms ran at the same time", name, error))
        return None
    # Small numbers under another name than "day" are more likely a duration.
    return None if times.clock.numbered and name.casefold() != "day" else times._replace(notices=[])


def _unread(outcome: str, column: str, error: InputError) -> Shareable:
    return Shareable(f"{outcome}: {error}", f"{outcome}, since the times in {shown(column)} could not be read")


def check_times(times: Times, arms: Arms) -> tuple[dict[str, str], list[Check]]:
    """Why an arm that did not run beside the control has no p-value, and checks that say so.

    The check fails if two arms ran one after the other, took turns, or overlapped only in part. It also fails if the
    split changed during the test. That is the case when, at some moment, the shares of the two arms' units that had
    arrived differ by more than {_WIDEST_GAP:.0%}, at p < {_GAP_P:.5f}. Such an arm gets no p-value.
    """
    confounded, found, arrivals = {}, [], times.instants
    if arms.numbering.codes is not None:
        arrivals = np.full(arms.numbering.size, times.instants.max())
        np.minimum.at(arrivals, arms.numbering.codes, times.instants)
    for code, name, units in list(zip(arms.codes, arms.names, arms.units, strict=True))[1:]:
        shares, span = _shared_time(times.instants, arms.of_rows, arms.codes[0], code)
        arrived = _arrivals_by_moment(arrivals[arms.units[0]], arrivals[units])
        pair = f"{arms.names[0]} and {name}"
        # Among few units, chance alone leaves some rows outside.
        slack = 10 / min(len(units), len(arms.units[0]))
        if max(shares) < 0.5 - min(slack, 0.49):
            confounded[name] = CONFOUNDED
            found.append(Check("same_time", "failed", Shareable(f"{pair} ran one after the other, not side by side.")))
        elif _took_turns(*arrived):
            confounded[name] = _IN_TURNS
            found.append(
                Check("same_time", "failed", Shareable(f"{pair} took turns in time, or ran side by side only briefly."))
            )
        elif min(shares) < 0.9 - slack:
            text = f"Only {shares[0]:.0%} and {shares[1]:.0%} of the rows of {pair} are from the time when both ran"
            first, last = map(times.clock.label, span)
            confounded[name] = _UNEVEN
            found.append(Check("same_time", "failed", Shareable(f"{text}, {first} to {last}.", f"{text}.")))
        elif gap := _gap_in_arrivals(*arrived):
            confounded[name] = _UNEVEN
            text = f"The split between {pair} changed over time: when {gap[0]:.0%} of the former's units had arrived"
            found.append(Check("same_time", "failed", Shareable(f"{text}, {gap[1]:.0%} of the latter's had.")))
    return confounded, found


def _shared_time(instants: Ints, arms: Array, control: int, arm: int) -> tuple[list[float], tuple[int, int]]:
    """The shares of the control's and of the arm's rows from the time when both were running, and that time."""
    times = [instants[arms == code] for code in (control, arm)]
    first, last = max(each.min() for each in times), min(each.max() for each in times)
    shares = [np.count_nonzero((each >= first) & (each <= last)) / len(each) for each in times]
    return list(map(float, shares)), (first, last)


def _arrivals_by_moment(control: Ints, arm: Ints) -> tuple[Ints, Ints]:
    """How many units of each came at each moment, in order of time."""
    marked = np.sort(np.concatenate([2 * control, 2 * arm + 1]))
    starts = np.append(0, np.diff(marked >> 1).nonzero()[0] + 1)
    theirs = np.add.reduceat(marked & 1, starts)
    return np.diff(starts, append=len(marked)) - theirs, theirs


def _gap_in_arrivals(control: Ints, arm: Ints) -> tuple[float, float] | None:
    """The shares of each arm that had come when they were furthest apart, if that is far (Smirnov's test)."""
    size = 1 / (1 / control.sum() + 1 / arm.sum())
    ours, theirs = control.cumsum() / control.sum(), arm.cumsum() / arm.sum()
    at = np.abs(ours - theirs).argmax()
    is_far = abs(ours[at] - theirs[at]) > max(_WIDEST_GAP, math.sqrt(math.log(2 / _GAP_P) / (2 * size)))
    return (float(ours[at]), float(theirs[at])) if is_far else None


def _took_turns(control: Ints, arm: Ints) -> bool:
    """Whether the units of two arms came in far longer runs than chance would give (Wald and Wolfowitz's test).

    The units of one moment count as they would on average in a random order, whatever the file's is.
    """
    share, count = arm / (control + arm), control.sum() + arm.sum()
    switches = 2 * (control * share).sum() + (share[1:] + share[:-1] - 2 * share[1:] * share[:-1]).sum()
    expected = 2 * control.sum() / count * arm.sum()
    variance = expected * (expected - 1) / (count - 1)
    return bool(switches < expected / 2 and (expected - switches) ** 2 > 25 * variance > 0 and expected >= 10)
