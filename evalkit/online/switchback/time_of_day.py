"""Logs that have the date in one column and the time of day in another, or no time of day at all.

A `date` column and a `time` or `hour` column are read together. Times that are too coarse for the periods are refused,
such as dates alone when arms switch at 06:00.
"""

import pyarrow
import pyarrow.compute as pc

from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.core.notices import Shareable
from evalkit.core.options import hint
from evalkit.inputs.column_names import key
from evalkit.inputs.dates import are_bare_dates
from evalkit.inputs.table_reader import InputTable
from evalkit.online.log import Log
from evalkit.online.times import Times

_DATES = ("date", "eventdate", "day")
_CLOCKS = ("time", "eventtime", "timeofday", "hour", "hourofday")
_CLOCK = r"^([01]?\d|2[0-3]):[0-5]\d"
_HOUR = r"^([01]?\d|2[0-3])$"


def date_and_clock(sheet: InputTable, time: str | None) -> list[str]:
    """The two columns that may hold the halves of each row's time, if `time` is one of them."""
    named = {key(name): name for name in sheet.names}
    date, clock = (next((named[each] for each in usual if each in named), None) for usual in (_DATES, _CLOCKS))
    if time is None:
        return []
    date, clock = (date, time) if key(time) in _CLOCKS else (time, clock)
    return [] if date is None or clock is None else [date, clock]


def join_halves(log: Log, time: str, date: str, clock: str) -> None:
    """Put both in the column `time`, if they are what their names suggest."""
    if not are_bare_dates(log, date).any():
        return
    days, hours = (log.text(name, allow_empty=True).cast(pyarrow.large_string()) for name in (date, clock))
    is_hour = "hour" in key(clock) and pc.all(pc.match_substring_regex(hours, _HOUR)).as_py()
    if is_hour or pc.all(pc.match_substring_regex(hours, _CLOCK)).as_py():
        space, minutes, nothing = Ids.from_strings([" ", ":00" * is_hour, ""]).to_arrow()
        log.columns = {**log.columns, time: pc.binary_join_element_wise(days, space, hours, minutes, nothing)}
        log.notices.append(Shareable(f"took each row's time from {shown(date)} and {shown(clock)}"))


def require_time_of_day(log: Log, times: Times, starts: Ints) -> None:
    """A date alone stands for midnight, which would put a whole day's rows in the period that holds that instant."""

    def is_midnight(instant: int) -> bool:
        return times.clock.midnight(instant) == instant

    if all(map(is_midnight, times.instants[:100])) and all(map(is_midnight, segments.distinct(times.instants))):
        for start in starts:
            if not is_midnight(start):
                cause = f"dates alone are too coarse for a period that starts at {times.clock.label(start)}"
                raise InputError(
                    f"{log.name}: {cause}; give a {hint('time')} with the time of day, or check {hint('timezone')}"
                )
