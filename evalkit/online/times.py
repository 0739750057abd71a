"""A column of dates or times as instants. What could be read two ways is refused."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute as pc

from evalkit.core.arrays import Array, Bools, Floats, Ints
from evalkit.core.arrow_buffers import from_numpy
from evalkit.core.errors import InputError, require_choice, shown
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead
from evalkit.inputs.table_reader import Rows
from evalkit.online.clock import DAY, EPOCH, HOUR, MINUTE, SECOND, Clock, microseconds
from evalkit.online.dates import DATE_ORDERS, parse_zone, readings
from evalkit.online.log import is_text
from evalkit.online.numbering import as_array, blocks, categories, integers

# Older or later than this, a value is a placeholder or a number in other units.
_EARLIEST, _LATEST = (microseconds(datetime(year, 1, 2, tzinfo=UTC)) for year in (1971, 2200))
_QUARTER_HOUR = 15 * MINUTE
_SPACE = "[ \u00a0\u202f]*"
_UTC = re.compile(r"(?i)(?:Z|(?:Etc/)?(?:UTC?|GMT))?\s*(?:[+-]00?:?(?:00)?(?![:0-9]).*)?")
_HEAD = re.compile(r"(.*?)[\sT_,@]+(\d\d?):")
_WEB_LOG = r"^\[?(\d\d/[A-Za-z]{3}/\d{4}):([^\]]*)\]?$"
_TAIL = (
    r"^(?:(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?)?"
    rf"{_SPACE}(?:(?P<half>[AaPp])\.?[Mm]\b\.?)?{_SPACE}(?P<zone>[A-Za-z+\[-].*)?$"
)
# For numbers below each bound: microseconds per unit, and the instant of 0.
_SCALES = (
    (1e5, DAY, -25_569 * DAY, "a spreadsheet's day numbers"),
    (1e11, SECOND, 0, "seconds since 1970"),
    (1e14, 1e3, 0, "milliseconds since 1970"),
    (1e17, 1, 0, "microseconds since 1970"),
    (np.inf, 1e-3, 0, "nanoseconds since 1970"),
)


class AmbiguousDateError(InputError):
    """`orders` are those of day, month and year that fit the whole column."""

    orders: Sequence[str] = ()


class Times(NamedTuple):
    """`zone` is the one that the first row names, if any."""

    instants: Ints
    clock: Clock
    notices: list[str]
    zone: str = ""


class TimeReader:
    """`timezone` is that of times that name none, and the one in which days begin. By default it is UTC."""

    def __init__(self, timezone: str | tzinfo | None = None, date_order: str | None = None) -> None:
        if date_order is not None:
            require_choice("date order", date_order, DATE_ORDERS)
        self._zone = parse_zone(timezone) if isinstance(timezone, str) else timezone
        self._date_order = date_order
        self.clock = Clock(self._zone or UTC)

    def in_order(self, date_order: str) -> "TimeReader":
        return TimeReader(self._zone, date_order)

    def read_one(self, moment: str | date, what: str) -> int:
        text = Ids.from_strings([str(moment)]).to_arrow()  # pyarrow.array would import pandas.
        try:
            times = self.read(Rows(what, {what: pyarrow.chunked_array([text])}), what)
        except InputError as error:
            raise InputError(str(error).partition("row 1: ")[2] or str(error)) from None
        if times.clock.numbered:
            raise InputError(f"{what} is a date or a time, such as 2025-03-01T08:00, not {shown(str(moment))}")
        return int(times.instants[0])

    def read(self, rows: Rows, name: str) -> Times:
        """The column must have no empty cell."""
        column, notices, zone = rows.column(name), [], ""
        if pyarrow.types.is_timestamp(column.type) or pyarrow.types.is_date(column.type):
            zone = getattr(column.type, "tz", None) or ""
            instants = integers(column.cast(pyarrow.timestamp("us", zone or None), safe=False))
            instants = instants if zone else self._localized(rows, name, instants, self.clock.zone)
        elif is_text(column) and not re.fullmatch(r"[0-9]+([.,][0-9]+)?", column[0].as_py()):
            instants = self._from_text(rows, name, column)
            tail = re.match(_TAIL, column[0].as_py().strip().partition(":")[2])
            zone = (tail and tail["zone"]) or ""
        elif 19_710_000 < (values := rows.numbers(name))[0] < 22_000_000:
            instants = self._from_text(rows, name, rows.text(name))
        elif _are_run_together(values):
            spaced = pc.replace_substring_regex(_to_seconds(values), r"^(\d{8})(\d\d)(\d\d)", r"\1 \2:\3:")
            instants = self._from_any_text(rows, name, spaced)
        elif values.min() >= 0 and values.max() < 10_000 and not (values % 1).any():
            return Times(values.astype(np.int64) * DAY, Clock(numbered=True), [])
        else:
            _, scale, origin, meaning = next(entry for entry in _SCALES if values[0] < entry[0])
            instants = np.rint(np.clip(values * scale + origin, 0, 2.0**62)).astype(np.int64)
            if origin:
                instants = self._localized(rows, name, (instants + 500) // 1000 * 1000, self.clock.zone)
            notices.append(f"read {shown(name)} as {meaning}")
            zone = "" if origin else "UTC"
        _check_range(rows, name, instants)
        return Times(instants, self.clock, notices, zone)

    def require_comparable(self, **sources: Times) -> None:
        """Beside times in a zone other than UTC, those that name none are as likely to be in that one."""
        for (source, times), (other, zoned) in permutations(sources.items(), 2):
            if self._zone is None and not times.zone and zoned.zone and not _UTC.fullmatch(zoned.zone):
                cause = f"the {source}'s times name no zone, and the {other}'s are in {shown(zoned.zone)}"
                raise InputError(f"{cause}; give the {source}'s with --timezone")

    def _from_text(self, rows: Rows, name: str, column: Any) -> Ints:
        for zone in (None, "UTC"):
            kind = pyarrow.timestamp("us", zone)
            try:
                column.slice(0, 20).cast(kind)  # A cast that fails is slow.
                parts = list(map_ahead(lambda item, kind=kind: item[1].cast(kind), blocks(column)))  # type: ignore[misc]
            except pyarrow.ArrowInvalid:
                continue
            instants = integers(pyarrow.chunked_array(parts))
            return instants if zone else self._localized(rows, name, instants, self.clock.zone)
        return self._from_any_text(rows, name, column)

    def _from_any_text(self, rows: Rows, name: str, column: Any) -> Ints:
        """Cut after the first colon, a log has few distinct heads (date and hour) and tails. Each is parsed once."""
        if re.match(_WEB_LOG, column[0].as_py()):
            column = pc.replace_substring_regex(column, _WEB_LOG, r"\1 \2")
        halves = list(map_ahead(lambda item: _cut(item[1]), blocks(column)))
        (head_codes, heads), (tail_codes, tails) = (
            categories(pyarrow.chunked_array(parts)) for parts in zip(*halves, strict=True)
        )
        days, hours = self._days_and_hours(rows, name, head_codes, heads.to_pylist())
        fields = pc.extract_regex(tails, _TAIL)
        _refuse(rows, name, _flags(pc.is_null(fields))[tail_codes], "is not a date or a time")
        minutes, seconds = (_digits(fields.field(part), 2) for part in ("minute", "second"))
        rest = minutes * MINUTE + seconds * SECOND + _digits(fields.field("fraction"), 6)
        half_codes, half_names = categories(pyarrow.chunked_array([pc.utf8_lower(fields.field("half"))]))
        half = np.array([("a", "p", "").index(text) for text in half_names.to_pylist()])[half_codes][tail_codes]
        hour = hours[head_codes]
        is_cut_short = (hour >= 0) & _flags(pc.invert(pc.utf8_is_digit(fields.field("minute"))))[tail_codes]
        _refuse(rows, name, is_cut_short | (hour > np.where(half < 2, 12, 23)), "is not a date or a time")
        hour = np.where(half < 2, hour % 12 + 12 * half, np.maximum(hour, 0))
        instants: Ints = days[head_codes] * DAY + hour * HOUR + rest[tail_codes]
        zone_codes, zones = categories(pyarrow.chunked_array([fields.field("zone")]))
        zone_codes = zone_codes[tail_codes]
        for code, text in enumerate(zones.to_pylist()):
            chosen = zone_codes == code
            if not text and self._zone is None and len(zones) > 1:
                _refuse(rows, name, chosen, "has no time zone, while other rows have one; give it with --timezone")
            try:
                zone = parse_zone(text) if text else self.clock.zone
            except InputError as error:
                raise rows.error(int(chosen.argmax()), f"{shown(name)}: {error}") from None
            instants = self._localized(rows, name, instants, zone, chosen)
        return instants

    def _days_and_hours(self, rows: Rows, name: str, codes: Array, heads: list[str]) -> tuple[Ints, Ints]:
        """Of each head; the hour is -1 where there is none. One order of day and month must fit the whole column."""
        orders = [self._date_order] if self._date_order else list(DATE_ORDERS)
        known: dict[str, dict[str, date]] = {}
        found, hours = [], []
        for code, head in enumerate(heads):
            timed = _HEAD.fullmatch(head[:100])
            text = timed[1] if timed else head[:100]
            found.append(known.get(text) or known.setdefault(text, readings(text)))
            hours.append(int(timed[2]) if timed else -1)
            if not (fitting := [order for order in orders if order in found[-1]]):
                source = "--date-order" if self._date_order else "the rows before it"
                cause = f"has day and month in another order than {source}" if found[-1] else "is not a date or a time"
                _refuse(rows, name, codes == code, cause)
            orders = fitting
        for code, dates in enumerate(found):
            if len(meanings := sorted({dates[order].isoformat() for order in orders})) > 1:
                cause = f"is ambiguous ({' or '.join(meanings)}); choose with --date-order {' or '.join(orders)}"
                error = AmbiguousDateError(str(_error(rows, name, codes == code, cause)))
                error.orders = orders
                raise error
        return np.array([(dates[orders[0]] - EPOCH.date()).days for dates in found]), np.array(hours)

    def _localized(self, rows: Rows, name: str, local: Ints, zone: tzinfo, chosen: Bools | bool = True) -> Ints:
        """The chosen rows from wall-clock time to UTC. Clocks change only on a quarter hour."""
        if (offset := zone.utcoffset(None)) is not None:
            return local - microseconds(EPOCH + offset) * chosen if offset else local
        _check_range(rows, name, local)
        slots = local // _QUARTER_HOUR
        first = int(slots.min())
        slots -= first
        offsets = np.zeros((2, int(slots.max()) + 1), np.int64)
        for slot in np.bincount(slots).nonzero()[0].tolist():
            moment = EPOCH + timedelta(minutes=15 * (first + slot))
            offsets[:, slot] = [microseconds(moment.replace(tzinfo=zone, fold=fold)) for fold in (0, 1)]
            offsets[:, slot] -= microseconds(moment)
        cause = f"came twice or never in {zone}, as the clocks changed; export times in UTC or with their offset"
        _refuse(rows, name, (offsets[0] != offsets[1])[slots] & chosen, cause)
        instants: Ints = local + offsets[0][slots] * chosen
        return instants


def _are_run_together(values: Floats) -> bool:
    """Whether the numbers are such as 2025031415 or 202503141530. Unix times soon have a pair of digits too high."""
    if (digits := len(f"{values[0]:.0f}")) not in (10, 12, 14) or (values % 1).any():
        return False
    rest = values.astype(np.int64)
    for lowest, highest in reversed([(1, 12), (1, 31), (0, 23), (0, 59), (0, 59)][: digits // 2 - 2]):
        rest, part = np.divmod(rest, 100)
        if part.min() < lowest or part.max() > highest:
            return False
    return bool(rest.min() > 1970 and rest.max() < 2200)


def _to_seconds(values: Floats) -> Any:
    """Such numbers as text of 14 digits."""
    return pc.utf8_rpad(pyarrow.chunked_array([from_numpy(values.astype(np.int64))]).cast(pyarrow.string()), 14, "0")


def _cut(block: Any) -> tuple[Any, Any]:
    marked = pc.replace_substring(pc.utf8_trim_whitespace(block), ":", ":\n", max_replacements=1)
    pieces = pc.split_pattern(pc.utf8_replace_slice(marked, 2**30, 2**30, "\n"), "\n", max_splits=1)
    both, rows = pieces.flatten(), np.arange(0, 2 * len(block), 2)
    return both.take(from_numpy(rows)), pc.utf8_rtrim(both.take(from_numpy(rows + 1)), "\n")


def _digits(texts: Any, width: int) -> Ints:
    return as_array(pc.utf8_rpad(texts, width, "0").cast(pyarrow.int64()))


def _flags(truths: Any) -> Bools:
    return as_array(truths.cast(pyarrow.uint8())).view(bool)


def _check_range(rows: Rows, name: str, instants: Ints) -> None:
    if instants.min() < _EARLIEST or instants.max() > _LATEST:
        _refuse(rows, name, (instants < _EARLIEST) | (instants > _LATEST), "is not a time between 1971 and 2199")


def _refuse(rows: Rows, name: str, is_wrong: Bools, cause: str) -> None:
    if is_wrong.any():
        raise _error(rows, name, is_wrong, cause)


def _error(rows: Rows, name: str, is_wrong: Bools, cause: str) -> InputError:
    row = int(is_wrong.argmax())
    return rows.error(row, f"{shown(name)} {shown(rows.text(name)[row].as_py())} {cause}")
