"""Numbers are read however a spreadsheet spelled them, but each column has one decimal mark.

The usual mark is the comma in a file with semicolons between its columns, and the point in any other file. A column has
the other mark if one of its cells can only be read that way. A number such as `1,234` with the unusual mark is refused
unless another cell shows what it means.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from evalkit.core.arrays import Bools, Floats
from evalkit.core.arrow_buffers import to_numpy
from evalkit.core.errors import shown
from evalkit.core.parallel import map_ahead

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none"]
_TRUTHS = {"true|yes": "1", "false|no": "0"}
_OTHER = {".": ",", ",": "."}


class NumeralError(Exception):
    def __init__(self, is_wrong: Bools, cause: str) -> None:
        super().__init__(cause)
        self.is_wrong = is_wrong


class Mark(NamedTuple):
    """A column's decimal mark, or else why its cells with the file's unusual mark cannot be read."""

    decimal: str
    fault: str = ""


def ungrouped(decimal: str) -> str:
    """The pattern of a finite number in lower case with no thousands set apart."""
    return rf"[+-]?(?:\d+(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"


def spelling(decimal: str) -> str:
    """The pattern of any number with this decimal mark."""
    apart = _OTHER[decimal] + " '\u00a0\u202f\u2019"
    grouped = rf"[1-9]\d{{0,2}}(?:[{apart}]\d{{3}})+(?:[{decimal}]\d*)?"
    return rf"^(?:{ungrouped(decimal)}|[+-]?(?:{grouped}|inf|infinity))$"


def is_number(text: str) -> bool:
    """The one test for a number, with either decimal mark. Words for truth or for a missing value are none."""
    return _either_spelling().match(text.strip().lower().replace("\u2212", "-")) is not None


def holds_numbers(column: Any) -> bool:
    """Whether every cell of an Arrow column is a number or missing."""
    return not count_kinds(column)[1]


def count_kinds(column: Any) -> tuple[int, int]:
    """How many cells of an Arrow column are numbers, and how many are neither numbers nor missing."""
    import pyarrow
    import pyarrow.compute as pc

    kind, filled = column.type, len(column) - column.null_count
    if pyarrow.types.is_integer(kind) or pyarrow.types.is_floating(kind) or pyarrow.types.is_decimal(kind):
        return filled, 0
    try:
        cells, places = _distinct_cells(column)
    except pyarrow.ArrowException:
        return 0, filled
    fits = pc.match_substring_regex(cells, _either_spelling().pattern).take(places)
    return fits.true_count, fits.false_count


def to_numbers(column: Any, decimal: str = "", whole_mark: Callable[[], Mark] | None = None) -> Floats:
    """NaN stands for a missing value. `decimal` is the file's usual mark, if that is not the point.

    Where `column` is one block of many, `whole_mark` gives `find_mark` of them all. Only the unusual mark calls for it.
    """
    import pyarrow

    if pyarrow.types.is_temporal(column.type) or pyarrow.types.is_nested(column.type):
        raise NumeralError(np.ones(len(column), bool), "is not a number")
    usual = decimal or "."
    # A cast that fails on every cell is slow, and looking for a comma is not.
    if not _is_text(column) or (usual == "." and not _may_hold(column, ",")):
        with suppress(pyarrow.ArrowException):
            return _cast(column)
    import pyarrow.compute as pc

    try:
        text = column.cast(pyarrow.large_string())
    except pyarrow.ArrowException:
        raise NumeralError(np.ones(len(column), bool), "is not a number") from None
    mark = Mark(usual)
    if _may_hold(text, _OTHER[usual]):
        mark = whole_mark() if whole_mark else find_mark([text], usual)
    if not mark.fault and not _may_hold(text, _OTHER[mark.decimal]):
        with suppress(pyarrow.ArrowException):
            return _cast(pc.replace_substring(text, ",", "."))
    return _cast(_respelled(text, mark, usual))


def has_decimal_commas(column: Any) -> bool:
    return _is_text(column) and _may_hold(column, ",") and holds_numbers(column) and find_mark([column]).decimal == ","


def find_mark(blocks: Iterable[Any], decimal: str = "") -> Mark:
    """The decimal mark of a column, from all of its blocks."""
    import pyarrow.compute as pc

    usual, other = decimal or ".", _OTHER[decimal or "."]
    # A cell of each kind: those that show a mark, and those whose mark may be decimal or set thousands apart.
    sure: dict[str, str] = {}
    unsure: dict[str, str] = {}
    for block in blocks:
        if not _is_text(block) or (other in sure and not _may_hold(block, usual)):
            continue
        cells = _distinct_cells(block)[0].drop_null()
        fits = {mark: pc.match_substring_regex(cells, spelling(mark)) for mark in ".,"}
        for mark in ".,":
            either = pc.and_(pc.and_(*fits.values()), pc.match_substring(cells, mark))
            for found, chosen in (sure, pc.and_not(fits[mark], fits[_OTHER[mark]])), (unsure, either):
                if chosen.true_count:
                    found.setdefault(mark, cells.filter(chosen)[0].as_py())
    # Blocks with only the usual mark are read without asking, so nothing may give that mark another meaning.
    if other in sure and (rival := sure.get(usual) or unsure.get(usual)):
        return Mark(usual, f"has another decimal mark than the column's {shown(rival)}")
    if not sure and other in unsure:
        return Mark(usual, f"may be decimals or thousands; write it like 1{usual}234 or like 1234")
    return Mark(other if other in sure else usual)


@cache
def _either_spelling() -> re.Pattern[str]:
    return re.compile(f"{spelling('.')}|{spelling(',')}", re.ASCII)


def _is_text(column: Any) -> bool:
    return str(column.type) in ("string", "large_string")


def _may_hold(text: Any, mark: str) -> bool:
    return any(mark.encode() in bytes(chunk.buffers()[2] or b"") for chunk in text.chunks)


def _distinct_cells(column: Any) -> tuple[Any, Any]:
    """Each distinct cell in lower case, or null if it is missing, and the place of each row's among them."""
    import pyarrow
    import pyarrow.compute as pc

    text = column.cast(pyarrow.large_string())
    distinct = (text.combine_chunks() if hasattr(text, "chunks") else text).dictionary_encode()
    cells = pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(distinct.dictionary)), "\u2212", "-")
    return pc.if_else(pc.is_in(cells, pyarrow.array(_MISSING, cells.type)), None, cells), distinct.indices


def _cast(column: Any) -> Floats:
    import pyarrow

    if not column.null_count and (pyarrow.types.is_floating(column.type) or pyarrow.types.is_integer(column.type)):
        return to_numpy(column).astype(np.float64, copy=False)
    values = np.empty(len(column))

    def cast(item: tuple[Any, int]) -> None:
        chunk, end = item[0].cast(pyarrow.float64(), safe=False), item[1]
        filled = chunk.fill_null(np.nan) if chunk.null_count else chunk
        values[end - len(chunk) : end] = to_numpy(pyarrow.chunked_array([filled]))

    list(map_ahead(cast, list(zip(column.chunks, accumulate(map(len, column.chunks)), strict=True))))
    return values


def _respelled(text: Any, mark: Mark, usual: str) -> Any:
    """The same numbers as Arrow reads them."""
    import pyarrow
    import pyarrow.compute as pc

    cells, places = _distinct_cells(text)
    for words, digit in _TRUTHS.items():
        cells = pc.replace_substring_regex(cells, f"^(?:{words})$", digit)

    def require(is_right: Any, cause: str) -> None:
        if is_right.false_count:
            raise NumeralError(~np.asarray(is_right.take(places).fill_null(True)), cause)

    require(pc.match_substring_regex(cells, _either_spelling().pattern), "is not a number")
    if mark.fault:
        require(pc.invert(pc.match_substring(cells, _OTHER[usual])), mark.fault)
    require(pc.match_substring_regex(cells, spelling(mark.decimal)), "has another decimal mark than other rows")
    plain = pc.replace_substring(pc.replace_substring_regex(cells, f"[^0-9a-z{mark.decimal}+-]", ""), ",", ".")
    return pyarrow.chunked_array([plain.cast(pyarrow.float64()).take(places)])
