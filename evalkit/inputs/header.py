"""How a CSV or TSV file is laid out, from its first lines: the separator, the header and the titles above it."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from evalkit.core.errors import InputError
from evalkit.inputs.numbers import is_number
from evalkit.inputs.roles import key

_SEPARATORS = "\t;|, "
_SAMPLE_ROWS = 100
_LONG_LINE = 1 << 16


class Dialect(NamedTuple):
    """`skip` lines stand before the first row of data. `sample` holds the first rows, for telling layouts apart."""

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
    if separator == " " != separators and not _merit(separator, rows, keys)[1]:
        separator, (rows, quoted) = "\t", _split(lines, "\t")
    matches = [_matches(row, keys) for row in rows]
    # One name alone could be an id, so it does not make titles of the rows above it.
    start = matches.index(max(matches)) if max(matches) > 1 else _first_full_row(rows)
    first, below = rows[start], [row.cells for row in rows[start + 1 :]]
    if header is None:
        header = matches[start] > 0 or _is_above_numbers(first.cells, below)
    if not header:
        # With no header to end them, lines above the first full row may as well be damaged rows.
        start = next((number for number, row in enumerate(rows) if row.cells[0].split()[:1] != ["#"]), 0)
        first, below = rows[start], [row.cells for row in rows[start + 1 :]]
    elif stray := [row for row in rows[:start] if _is_like(row.cells, below)]:
        line, header_line = stray[0].first_line + 1, first.first_line + 1
        raise InputError(f"{name}: line {line} looks like data, but the header is below it, in line {header_line}")
    numbers = range(1, _usual_width([first.cells, *below]) + 1)
    names = _fitted(first.cells, below) if header else list(map(str, numbers))
    text = lines[first.first_line]
    if not header and separator in "\t ":
        # Such files come from programs that do not quote, and a text in them may start with a quotation.
        quoted = quoted and text.startswith('"')
    skip, sample = (first.last_line + 1, below) if header else (first.first_line, [first.cells, *below])
    return Dialect(separator, quoted, names, header, skip, sample, is_padded=separator + " " in text)


def _fitted(names: list[str], below: Sequence[Sequence[str]]) -> list[str]:
    """Rows may end with a separator that the header lacks, or the other way round."""
    width = _usual_width(below) if below else len(names)
    if any(names[width:]) or any(any(cells[len(names) :]) for cells in below if len(cells) == width):
        return names
    return (names + [""] * width)[:width]


def _split(lines: Sequence[str], separator: str) -> tuple[list[_Row], bool]:
    """The first rows that hold something, and whether quotes enclose cells."""
    if separator in "\t ":
        try:
            return _rows(lines, separator, strict=True), True
        except csv.Error:
            return _rows(lines, separator, quoted=False), False
    return _rows(lines, separator), True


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
            if len(rows) == _SAMPLE_ROWS:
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


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width] * min(width, 2), width), default=0)


def _matches(row: _Row, keys: set[str]) -> int:
    """How many expected names a row has. One alone beside a number is more likely an id such as `item`."""
    if any("\t" in cell for cell in row.cells):
        return 0
    count = len(keys.intersection(map(key, row.cells)))
    return 0 if count < 2 and any(is_number(cell) and key(cell) not in keys for cell in row.cells) else count


def _merit(separator: str, rows: Sequence[_Row], keys: set[str]) -> tuple[int, float]:
    """How many expected names a separator brings out, then how evenly it splits the rows."""
    width = _usual_width([row.cells for row in rows])
    matches = max((_matches(row, keys) for row in rows if len(row.cells) > 1 or width == 1), default=0)
    if width < 2:
        return matches, 0.05 * (separator == "\t")
    even = [len(row.cells) == width for row in rows]
    share = sum(even) / (len(even) - even.index(True))
    if separator == " ":
        # Any sentence has spaces, so they separate only where nothing else does.
        return (matches, 0.1) if share == 1 or matches == width else (0, 0)
    # Decimal commas split all rows but the header evenly, so titles count a little against a separator.
    return matches, share * (1 - even.index(True) / len(even) / 2)


def _first_full_row(rows: Sequence[_Row]) -> int:
    """The first row that fills the columns that most rows fill. A data frame's index leaves the first unnamed."""
    width = _usual_width([row.cells for row in rows])
    even = [row.cells for row in rows if len(row.cells) == width]
    used = [column for column in range(width) if 2 * sum(bool(cells[column]) for cells in even) > len(even)]
    for number, (cells, _, _) in enumerate(rows):
        is_full = all(column < len(cells) and (cells[column] or not column) for column in used)
        if is_full and not any(cells[width:]) and not (cells[0].startswith("# ") and number + 1 < len(rows)):
            return number
    return 0


def _is_above_numbers(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    if not below or any(map(is_number, cells)) or cells[0] == below[0][0] != "":
        return False
    return any(all(column < len(row) and is_number(row[column]) for row in below) for column in range(len(cells)))


def _is_like(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row has its numbers where the first row of data has. Two columns could be a title and its value."""
    if not below or len(cells) < 3 or not all(cells[1:]) or not any(map(is_number, cells)):
        return False
    return list(map(is_number, cells)) == list(map(is_number, below[0]))
