"""The first rows of a CSV or TSV file show its separator and its header.

- The separator is the one that a `sep=` line states. Without such a line it is the one that brings out the most known
  names in one row, or else the one that cuts the most rows into the same number of cells. Spaces separate only where
  nothing else does.
- The header is the row with the most known names, if it has at least two. Otherwise the first row that fills the table
  may be one.
- Where a header is optional, that row must show signs of being one. Each known name is a sign, and so are words above a
  column of numbers. Two signs are enough, and so is one if no cell of the row comes again below it.
- The lines above a header are taken for titles. If one of them looks like data, the file is refused.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from evalkit.core.errors import InputError
from evalkit.inputs.column_names import key
from evalkit.inputs.numbers import is_number

# Of two that do equally well, the earlier is taken: the later is more often part of a cell.
_SEPARATORS = "\t;|, "
_TOP_ROWS = 100
_LONG_LINE = 1 << 16

_Cells = Sequence[str]


class Dialect(NamedTuple):
    """`skip` lines stand before the first row of data. `sample` holds the first rows of data."""

    separator: str
    quoted: bool
    names: list[str]
    has_header: bool
    skip: int
    sample: list[list[str]]
    is_padded: bool = False


class _Row(NamedTuple):
    cells: list[str]
    first_line: int
    last_line: int


def find_dialect(
    name: str, head: str, expect: Sequence[str], header: bool | None, separators: str = ""
) -> Dialect | None:
    """None if `head` holds no row at all."""
    lines = head.split("\n")[:-1]
    separators = separators or _SEPARATORS
    if lines and (stated := re.fullmatch(r'"?sep=([\t -~])"?[\t;,]*\r?', lines[0], re.IGNORECASE)):
        separators, lines[0] = stated[1], ""
    keys = set() if header is False else set(map(key, expect))
    readings = [(separator, *_split(lines, separator)) for separator in separators]
    separator, rows, quoted = max(readings, key=lambda reading: _merit(reading[0], reading[1], keys))
    if not rows:
        return None
    table = [row.cells for row in rows]
    counts = [_count_names(cells, keys) for cells in table]
    # One name alone could be an id, so it does not make titles of the rows above it.
    start = counts.index(max(counts)) if max(counts) > 1 else _first_full_row(table)
    below = table[start + 1 :]
    if header is None:
        signs = counts[start] + _is_above_numbers(table[start], below)
        header = signs > 1 or (signs == 1 and not _comes_again(table[start], below))
    if header:
        if stray := [row for row in rows[:start] if _is_like(row.cells, below)]:
            line, header_line = stray[0].first_line + 1, rows[start].first_line + 1
            raise InputError(f"{name}: line {line} looks like data, but the header is below it, in line {header_line}")
        names, skip = _fitted(table[start], below), rows[start].last_line + 1
    else:
        # With no header to end them, lines above the first full row may as well be damaged rows.
        start = next((number for number, cells in enumerate(table) if cells[0].split()[:1] != ["#"]), 0)
        below, skip = table[start:], rows[start].first_line
        names = [str(number + 1) for number in range(_usual_width(below))]
    text = lines[rows[start].first_line]
    if not header and separator in "\t ":
        # Such files come from programs that do not quote, and a text in them may start with a quotation.
        quoted = quoted and text.startswith('"')
    return Dialect(separator, quoted, names, header, skip, below, is_padded=separator + " " in text)


def _split(lines: Sequence[str], separator: str) -> tuple[list[_Row], bool]:
    """The first rows that hold something, and whether quotes enclose cells."""
    try:
        return _rows(lines, separator, strict=separator in "\t "), True
    except csv.Error:
        return _rows(lines, separator, quoted=False), False


def _rows(lines: Sequence[str], separator: str, *, quoted: bool = True, strict: bool = False) -> list[_Row]:
    # Cells are cut short of the csv module's limit, which is global and so not ours to raise.
    short = (_shortened(line, separator) + "\n" for line in lines)
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(short, delimiter=separator, skipinitialspace=True, strict=strict, quoting=quoting)  # type: ignore[arg-type]
    rows: list[_Row] = []
    line = 0
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append(_Row(cells, line, reader.line_num - 1))
            line = reader.line_num
            if len(rows) == _TOP_ROWS:
                break
    except csv.Error as error:
        if strict and "expected after" in str(error):
            raise
    width = _usual_width([row.cells for row in rows if not row.cells[0].startswith("#")])
    return [row for row in rows if len(row.cells) == width or not row.cells[0].startswith("#")] or rows


def _shortened(line: str, separator: str) -> str:
    if separator == " ":
        return " ".join(line[:_LONG_LINE].split())
    if len(line) < _LONG_LINE:
        return line
    return re.sub(f'[^{re.escape(separator)}"]{{100,}}', "text", line[: _LONG_LINE << 8])


def _usual_width(table: Sequence[_Cells]) -> int:
    """Rows of one cell count half, since titles have one."""
    counts = Counter(map(len, table))
    return max(counts, key=lambda width: (counts[width] * min(width, 2), width), default=0)


def _merit(separator: str, rows: Sequence[_Row], keys: set[str]) -> tuple[int, bool, int]:
    """How many expected names a separator brings out, whether it is more than spaces, and how many rows it evens."""
    table = [row.cells for row in rows]
    width = _usual_width(table)
    names = max((_count_names(cells, keys) for cells in table if len(cells) > 1 or width == 1), default=0)
    even = [len(cells) == width for cells in table]
    if width < 2:
        return names, False, 0
    # Any sentence has spaces, so they must cut every row below the titles alike, or give nothing but names.
    if separator == " " and names < width and not all(even[even.index(True) :]):
        return 0, False, -1
    return names, separator != " ", sum(even)


def _count_names(cells: _Cells, keys: set[str]) -> int:
    """How many expected names a row has. One alone beside a number is more likely an id such as `item`."""
    if any("\t" in cell for cell in cells):
        return 0
    numbers = list(filter(is_number, cells))
    # This is how pandas names the columns of an array.
    is_numbered = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    count = len(keys & {key(cell) for cell in cells if is_numbered or not is_number(cell)})
    return 0 if count < 2 and numbers and not is_numbered else count


def _first_full_row(table: Sequence[_Cells]) -> int:
    """The first row that fills the columns that most rows fill. A data frame's index leaves the first unnamed."""
    width = _usual_width(table)
    even = [cells for cells in table if len(cells) == width]
    used = [column for column in range(width) if 2 * sum(bool(cells[column]) for cells in even) > len(even)]
    for number, cells in enumerate(table):
        is_full = all(column < len(cells) and (cells[column] or not column) for column in used)
        if is_full and not any(cells[width:]) and not (cells[0].startswith("# ") and number + 1 < len(table)):
            return number
    return 0


def _column(table: Sequence[_Cells], place: int) -> list[str]:
    return [cell for cells in table for cell in cells[place : place + 1] if cell]


def _is_above_numbers(cells: _Cells, below: Sequence[_Cells]) -> bool:
    columns = (_column(below, place) for place in range(len(cells)))
    return not any(map(is_number, cells)) and any(column and all(map(is_number, column)) for column in columns)


def _comes_again(cells: _Cells, below: Sequence[_Cells]) -> bool:
    """Whether a word stands again in its column, digits aside, as a label does and as `q1` does in `q2`."""
    others = [row for row in below if row != cells]
    shape = partial(re.compile(r"\d+").sub, "0")
    words = ((place, cell) for place, cell in enumerate(cells) if not is_number(cell))
    return any(shape(cell) in map(shape, _column(others, place)) for place, cell in words)


def _is_like(cells: _Cells, below: Sequence[_Cells]) -> bool:
    """Whether a row is like those of data. Two cells could be a title and its number, so it takes more than that."""
    if not below or len(cells) != len(below[0]) or not all(cells[1:]):
        return False
    kinds = list(map(is_number, cells))
    is_telling = (len(cells) > 2 and any(kinds)) or kinds[0] or _comes_again(cells, below)
    return is_telling and kinds == list(map(is_number, below[0]))


def _fitted(names: list[str], below: Sequence[_Cells]) -> list[str]:
    """Rows may end with a separator that the header lacks, or the other way round."""
    width = _usual_width(below) if below else len(names)
    if any(names[width:]) or any(any(cells[len(names) :]) for cells in below if len(cells) == width):
        return names
    return (names + [""] * width)[:width]
