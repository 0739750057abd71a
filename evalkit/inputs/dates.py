"""The one reader of dates and times. One reading must fit every row of a column; where two do, it is refused.

An instant is microseconds since 1970 in UTC.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute as pc

from evalkit.core.arrays import Array, Bools, Floats, Ints
from evalkit.core.arrow_buffers import from_numpy
from evalkit.core.categories import as_array, as_flags, block_categories, blocks, categories, integers
from evalkit.core.errors import InputError, shown
from evalkit.core.options import hint
from evalkit.core.parallel import map_ahead
from evalkit.inputs.date_spellings import DATE_ORDERS, parse_zone, readings
from evalkit.inputs.numbers import is_number
from evalkit.inputs.table_reader import Rows

SECOND = 10**6
MINUTE, HOUR, DAY = 60 * SECOND, 3_600 * SECOND, 86_400 * SECOND
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST, _LATEST = ((date(year, 1, 2) - EPOCH.date()).days * DAY for year in (1971, 2200))
_SPACE = "[ \u00a0\u202f]*"
_HEAD = re.compile(r"(.*?)[\sT_,@]+(\d\d?):")
_WEB_LOG_HEAD = r"^\[?(\d\d/[A-Za-z]{3}/\d{4}):"
_TAIL = (
    r"^(?:(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?)?"
    rf"{_SPACE}(?:(?P<half>[AaPp])\.?[Mm]\b\.?)?{_SPACE}(?P<zone>[A-Za-z+\[-].*)?$"
)
_BARE_DATE = r"^((19|20)\d{6}|[^:]*[^:\d.,e+][^:]*|\d+\.\d+\.\d+)$"
_LONGEST = 100
# For numbers below each bound: microseconds per unit, and the instant of 0. No time from 1971 to 2199 fits two.
_SCALES = (
    (1e6, DAY, -25_569 * DAY, "a spreadsheet's day numbers"),
    (1e10, SECOND, 0, "seconds since 1970"),
    (1e13, 1e3, 0, "milliseconds since 1970"),
    (1e16, 1, 0, "microseconds since 1970"),
    (np.inf, 1e-3, 0, "nanoseconds since 1970"),
)


class DateOrderError(InputError):
    """The cells are dates, but the order of day and month is wrong or open."""


class AmbiguousDateError(DateOrderError):
    """`orders` are those of day, month and year that fit the whole column."""

    orders: Sequence[str] = ()


class Instants(NamedTuple):
    """`zones` are those that the cells name. `scale` says how plain numbers were read."""

    values: Ints
    zones: Sequence[str] = ()
    scale: str = ""


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def read_instants(rows: Rows, name: str, zone: tzinfo | None = None, order: str | None = None) -> Instants:
    """A column with no empty cell. `zone` is that of times that name none, and `order` one of `DATE_ORDERS`."""
    column = rows.column(name)
    if pyarrow.types.is_timestamp(column.type) or pyarrow.types.is_date(column.type):
        named = getattr(column.type, "tz", None)
        values = integers(column.cast(pyarrow.timestamp("us", named), safe=False))
        found = Instants(values, [named]) if named else Instants(_localized(rows, name, values, zone))
    elif (numbers := as_numbers(rows, name)) is None:
        found = _from_iso(rows, name, zone) or _from_text(rows, name, rows.text(name), zone, order)
    elif (spelled := _run_together(numbers)) is not None:
        found = _from_text(rows, name, spelled, zone, order)
    else:
        found = _from_numbers(rows, name, numbers, zone)
    _require_modern(rows, name, found.values)
    return found


def read_days(rows: Rows, name: str) -> Floats:
    """The day that each cell spells, whatever its time and zone, in days since 1970. An empty cell is NaN."""
    text, days = rows.text(name, allow_empty=True), np.full(len(rows), np.nan)
    if len(filled := integers(pc.binary_length(text)).nonzero()[0]):
        cells = text.take(from_numpy(filled))
        try:
            days[filled] = _wall_clock(_Part(rows, name, filled), name, cells, None)[0] // DAY
        except AmbiguousDateError as error:
            raise InputError(f"{str(error).rpartition('; ')[0]}; write dates as 2024-03-01") from None
    return days


def holds_dates(rows: Rows, name: str) -> bool:
    """Whether most cells that hold something are dates, and not plain numbers. One slip does not make a column text."""
    if pyarrow.types.is_nested(rows.column(name).type):
        return False
    text = rows.text(name, allow_empty=True)
    lengths = integers(pc.binary_length(text))
    short = ((lengths > 0) & (lengths <= _LONGEST)).nonzero()[0]
    if 2 * len(short) <= (filled := np.count_nonzero(lengths)):
        return False
    (codes, heads), _ = _halves(text.take(from_numpy(short)))
    may_be = as_flags(pc.match_substring_regex(heads, r"\d[^\d]+\d")).nonzero()[0]
    counts = np.bincount(codes)[may_be]
    if 2 * counts.sum() <= filled:
        return False
    days = [_day_and_hour(head)[0] for head in heads.take(from_numpy(may_be)).to_pylist()]
    dates = set(filter(readings, set(days)))
    return bool(2 * counts[[day in dates for day in days]].sum() > filled)


def are_bare_dates(rows: Rows, name: str) -> Bools:
    """Which cells have no time of day, if they are dates at all. Of plain numbers, only such as 20250314 count."""
    is_bare = pc.match_substring_regex(rows.text(name, allow_empty=True), _BARE_DATE)
    return integers(is_bare).astype(bool)


def as_numbers(rows: Rows, name: str) -> Floats | None:
    """The column, if every cell is a number."""
    column = rows.column(name)
    if pyarrow.types.is_temporal(column.type):
        return None
    if column.type not in (pyarrow.string(), pyarrow.large_string()):
        return rows.numbers(name)
    # One cell that is no number is enough to know, and spares a slow failure.
    if not is_number(column[0].as_py()):
        return None
    try:
        return rows.numbers(name)
    except InputError:
        if readings(column[0].as_py()):
            return None
        raise


class _Part(Rows):
    """Some rows of a column, which errors name by their places in the whole."""

    def __init__(self, whole: Rows, name: str, rows: Ints) -> None:
        super().__init__(whole.name, {name: whole.column(name).take(from_numpy(rows))})
        self._whole, self._rows = whole, rows

    def place(self, row: int) -> str:
        return self._whole.place(int(self._rows[row]))


def _from_numbers(rows: Rows, name: str, numbers: Floats, zone: tzinfo | None) -> Instants:
    _, scale, origin, meaning = next(entry for entry in _SCALES if numbers[0] < entry[0])
    values = np.rint(np.clip(numbers * scale + origin, 0, 2.0**62)).astype(np.int64)
    if origin:
        return Instants(_localized(rows, name, (values + 500) // 1000 * 1000, zone), (), meaning)
    return Instants(values, ["UTC"], meaning)


def _run_together(numbers: Floats) -> Any:
    """As text, if all numbers are such as 20250314 or 202503141530. Unix times soon have a pair of digits too high."""
    if (digits := len(f"{numbers[0]:.0f}")) not in (8, 10, 12, 14) or (numbers % 1).any():
        return None
    rest = whole = numbers.astype(np.int64)
    for lowest, highest in reversed([(1, 12), (1, 31), (0, 23), (0, 59), (0, 59)][: digits // 2 - 2]):
        rest, part = np.divmod(rest, 100)
        if digits > 8 and (part.min() < lowest or part.max() > highest):
            return None
    if rest.min() <= 1970 or rest.max() >= 2200:
        return None
    text = pyarrow.chunked_array([from_numpy(whole)]).cast(pyarrow.string())
    if digits == 8:
        return text
    return pc.replace_substring_regex(pc.utf8_rpad(text, 14, "0"), r"^(\d{8})(\d\d)(\d\d)", r"\1 \2:\3:")


def _from_iso(rows: Rows, name: str, zone: tzinfo | None) -> Instants | None:
    """Arrow reads a column that is all ISO 8601, with a zone in every row or in none."""
    column = rows.text(name)
    for named in (None, "UTC"):
        cast = partial(pc.cast, target_type=pyarrow.timestamp("us", named))
        with suppress(pyarrow.ArrowInvalid):
            cast(column.slice(0, 20))  # A cast that fails is slow.
            values = integers(pyarrow.chunked_array(list(map_ahead(cast, blocks(column)))))
            if not named:
                return Instants(_localized(rows, name, values, zone))
            in_utc = reduce(pc.or_, (pc.ends_with(column, end) for end in ("Z", "+00", "+0000", "+00:00")))
            elsewhere = integers(in_utc).argmin()
            return Instants(values, re.findall(r"(?:Z|[+-][\d:]+)$", column[elsewhere].as_py()))
    return None


def _from_text(rows: Rows, name: str, column: Any, zone: tzinfo | None, order: str | None) -> Instants:
    values, codes, zones = _wall_clock(rows, name, column, order)
    for code, text in enumerate(zones):
        chosen = codes == code
        if not text and zone is None and len(zones) > 1:
            _refuse(rows, name, chosen, f"has no time zone, while other rows have one; give it with {hint('timezone')}")
        try:
            own = parse_zone(text) if text else zone
        except InputError as error:
            raise rows.error(int(chosen.argmax()), f"{shown(name)}: {error}") from None
        values = _localized(rows, name, values, own, chosen)
    return Instants(values, list(filter(None, zones)))


def _wall_clock(rows: Rows, name: str, column: Any, order: str | None) -> tuple[Ints, Array, list[str]]:
    """Each row's time as if it were in UTC, the code of its zone, and the zones as written."""
    (head_codes, heads), (tail_codes, tails) = _halves(column)
    days, hours = _days_and_hours(rows, name, head_codes, heads.to_pylist(), order)
    fields = pc.extract_regex(tails, _TAIL)
    _refuse(rows, name, as_flags(pc.is_null(fields))[tail_codes], "is not a date or a time")
    minutes, seconds = (_digits(fields.field(part), 2) for part in ("minute", "second"))
    rest = minutes * MINUTE + seconds * SECOND + _digits(fields.field("fraction"), 6)
    half_codes, half_names = block_categories(pc.utf8_lower(fields.field("half")))
    half = np.array([("a", "p", "").index(text) for text in half_names.to_pylist()])[half_codes][tail_codes]
    hour = hours[head_codes]
    is_cut_short = (hour >= 0) & ~as_flags(pc.utf8_is_digit(fields.field("minute")))[tail_codes]
    _refuse(rows, name, is_cut_short | (hour > np.where(half < 2, 12, 23)), "is not a date or a time")
    hour = np.where(half < 2, hour % 12 + 12 * half, np.maximum(hour, 0))
    zone_codes, zones = block_categories(fields.field("zone"))
    return days[head_codes] * DAY + hour * HOUR + rest[tail_codes], zone_codes[tail_codes], zones.to_pylist()


def _halves(column: Any) -> list[tuple[Array, Any]]:
    """Cut after the first colon, a column has few distinct heads (date and hour) and tails. Each is parsed once."""
    cuts = zip(*map_ahead(_cut, blocks(column)), strict=True)
    halves = [categories(pyarrow.chunked_array(parts)) for parts in cuts]
    if pc.match_substring_regex(halves[0][1], _WEB_LOG_HEAD).true_count:
        return _halves(
            pc.replace_substring_regex(pc.utf8_trim_whitespace(column), _WEB_LOG_HEAD + r"([^\]]*)\]?", r"\1 \2")
        )
    return halves


def _cut(block: Any) -> tuple[Any, Any]:
    marked = pc.replace_substring(pc.utf8_trim_whitespace(block), ":", ":\n", max_replacements=1)
    pieces = pc.split_pattern(pc.utf8_replace_slice(marked, 2**30, 2**30, "\n"), "\n", max_splits=1)
    both, rows = pieces.flatten(), np.arange(0, 2 * len(block), 2)
    return both.take(from_numpy(rows)), pc.utf8_rtrim(both.take(from_numpy(rows + 1)), "\n")


def _day_and_hour(head: str) -> tuple[str, int]:
    """The hour is -1 where there is none."""
    timed = _HEAD.fullmatch(head[:_LONGEST])
    return (timed[1], int(timed[2])) if timed else (head[:_LONGEST], -1)


def _days_and_hours(rows: Rows, name: str, codes: Array, heads: list[str], order: str | None) -> tuple[Ints, Ints]:
    """Of each head. One order of day and month must fit the whole column."""
    orders = [order] if order else list(DATE_ORDERS)
    known: dict[str, dict[str, date]] = {}
    found, hours = [], []
    for code, (text, hour) in enumerate(map(_day_and_hour, heads)):
        found.append(known.get(text) or known.setdefault(text, readings(text)))
        hours.append(hour)
        if not (fitting := [each for each in orders if each in found[-1]]):
            _refuse(rows, name, (codes == code) & (not found[-1]), "is not a date or a time")
            cause = f"has day and month in another order than {hint('date_order') if order else 'the rows before it'}"
            raise DateOrderError(str(_error(rows, name, codes == code, cause)))
        orders = fitting
    for code, dates in enumerate(found):
        if len(meanings := sorted({dates[each].isoformat() for each in orders})) > 1:
            choices = " or ".join(hint("date_order", each) for each in orders)
            cause = f"is ambiguous ({' or '.join(meanings)}); choose with {choices}"
            error = AmbiguousDateError(str(_error(rows, name, codes == code, cause)))
            error.orders = orders
            raise error
    return np.array([(dates[orders[0]] - EPOCH.date()).days for dates in found]), np.array(hours)


def _localized(rows: Rows, name: str, local: Ints, zone: tzinfo | None, chosen: Bools | bool = True) -> Ints:
    """The chosen rows from wall-clock time to UTC. Clocks change only on a quarter hour."""
    if zone is None:
        return local
    if (offset := zone.utcoffset(None)) is not None:
        return local - microseconds(EPOCH + offset) * chosen if offset else local
    _require_modern(rows, name, local)
    slots = local // (15 * MINUTE)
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


def _digits(texts: Any, width: int) -> Ints:
    return as_array(pc.utf8_rpad(texts, width, "0").cast(pyarrow.int64()))


def _require_modern(rows: Rows, name: str, instants: Ints) -> None:
    """An earlier or later time is a placeholder, or a number in other units."""
    if instants.min() < _EARLIEST or instants.max() > _LATEST:
        _refuse(rows, name, (instants < _EARLIEST) | (instants > _LATEST), "is not a time between 1971 and 2199")


def _refuse(rows: Rows, name: str, is_wrong: Bools, cause: str) -> None:
    if is_wrong.any():
        raise _error(rows, name, is_wrong, cause)


def _error(rows: Rows, name: str, is_wrong: Bools, cause: str) -> InputError:
    row = int(is_wrong.argmax())
    return rows.error(row, f"{shown(name)} {shown(rows.text(name)[row].as_py())} {cause}")
