"""Lengths of time, and the zone in which days begin."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np

from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, shown
from evalkit.inputs.dates import DAY, EPOCH, HOUR, MINUTE, SECOND, microseconds

_MICROSECOND = timedelta(microseconds=1)
_UNITS = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
_SPELLINGS = {"hr": HOUR, "min": MINUTE, "sec": SECOND} | _UNITS
_SPELLINGS |= {name + "s": size for name, size in _SPELLINGS.items()} | {name[0]: size for name, size in _UNITS.items()}


@dataclass(frozen=True)
class Clock:
    """With `numbered`, the log has only the numbers of days or periods, and each is held as that many days."""

    zone: tzinfo = UTC
    numbered: bool = False

    def local(self, instant: int) -> datetime:
        return (EPOCH + int(instant) * _MICROSECOND).astimezone(self.zone)

    def label(self, instant: int) -> str:
        return self.labels(np.array([instant]))[0]

    def labels(self, instants: Ints) -> list[str]:
        if self.numbered:
            return list(map(str, (instants // DAY).tolist()))
        return [(EPOCH + since).astimezone(self.zone).isoformat() for since in instants.astype("m8[us]").tolist()]

    def midnight(self, instant: int) -> int:
        return microseconds(self.local(instant).replace(hour=0, minute=0, second=0, microsecond=0, fold=0))

    def edges(self, start: int, step: int, count: int) -> Ints:
        """The bounds of `count` periods. Whole days follow the calendar, also across a change of the clocks."""
        if step % DAY:
            return start + step * np.arange(count + 1)
        first = self.local(start)
        return np.array([microseconds(first + index * step * _MICROSECOND) for index in range(count + 1)])


def parse_duration(duration: str | timedelta, what: str) -> int:
    """From `90s`, `15min`, `1h30m`, `2 days` and the like."""
    if isinstance(duration, timedelta):
        length = duration // _MICROSECOND
    else:
        text = "".join(str(duration).lower().split())
        parts = re.findall(r"(\d{1,9}(?:\.\d+)?)([a-z]+)", text)
        is_valid = parts and "".join(map("".join, parts)) == text and all(unit in _SPELLINGS for _, unit in parts)
        length = round(sum(float(count) * _SPELLINGS[unit] for count, unit in parts)) if is_valid else -(text != "0")
    if not 0 <= length <= 3_660 * DAY:
        raise InputError(f"the {what} is a length of time such as 15min, 2h or 1d, not {shown(str(duration))}")
    return length


def duration_text(length: int) -> str:
    name, size = next(((name, size) for name, size in _UNITS.items() if not length % size), ("second", SECOND))
    return f"{length / size:g} {name}" + "s" * (length != size)
