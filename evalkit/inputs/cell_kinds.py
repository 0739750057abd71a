"""Whether a column holds numbers. Most of its first cells decide, so that one slip does not make it text."""

import re

from evalkit.inputs.numbers import spelling
from evalkit.inputs.table_reader import Rows

_NUMBER = re.compile(f"{spelling('.')}|{spelling(',')}", re.IGNORECASE)


def first_cells(rows: Rows, name: str) -> list[str]:
    """Up to 100 of those that hold something, as text."""
    return [str(cell) for cell in rows.column(name).drop_null()[:100].to_pylist() if cell != ""]


def mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell.replace("\u2212", "-"))) for cell in cells) > len(cells)


def are_numbers(cells: list[str]) -> bool:
    return mostly(_NUMBER, cells)
