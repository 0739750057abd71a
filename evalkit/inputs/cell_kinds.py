"""Whether a column holds numbers or dates. Most of its first cells decide, so that one slip does not make it text."""

import re
from datetime import datetime

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import shown
from evalkit.inputs.numbers import spelling
from evalkit.inputs.table_reader import Rows

_NUMBER = re.compile(f"{spelling('.')}|{spelling(',')}", re.IGNORECASE)
_TIME = re.compile(r",?[T ]+\d\d?:\d\d.*")
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"),
)


def first_cells(rows: Rows, name: str) -> list[str]:
    """Up to 100 of those that hold something, as text."""
    return [str(cell) for cell in rows.column(name).drop_null()[:100].to_pylist() if cell != ""]


def mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell.replace("\u2212", "-"))) for cell in cells) > len(cells)


def are_numbers(cells: list[str]) -> bool:
    return mostly(_NUMBER, cells)


def are_dates(cells: list[str]) -> bool:
    dates = [_TIME.sub("", cell) for cell in cells if len(cell) < 50 and re.search(r"\d{4}", cell)]
    return any(2 * sum(_day(date, form) is not None for date in dates) > len(cells) for form in _DATE_FORMATS)


def to_days(rows: Rows, name: str) -> Floats:
    """Days since 1970, with NaN for an empty cell. One spelling must fit the column, and only one way."""
    dates = [_TIME.sub("", cell) for cell in rows.text(name, allow_empty=True).to_pylist()]
    first, distinct = next(filter(None, dates), ""), set(dates) - {""}
    forms = [form for form in _DATE_FORMATS if _day(first, form) is not None] or _DATE_FORMATS[:1]
    readings = [{date: _day(date, form) for date in distinct} for form in forms]
    days, *others = [each for each in readings if None not in each.values()] or readings[:1]
    for row, date in enumerate(dates if others or None in days.values() else ()):
        if date and days[date] is None:
            raise rows.error(row, f"{shown(name)} is not a date like the first: {shown(date)}")
        if date and any(other[date] != days[date] for other in others):
            raise rows.error(row, f"{shown(date)} may have its day or its month first; write dates as 2024-03-01")
    return np.array([days.get(date) for date in dates], np.float64)


def _day(date: str, form: str) -> int | None:
    try:
        return (datetime.strptime(date, form) - datetime(1970, 1, 1)).days
    except ValueError:
        return None
