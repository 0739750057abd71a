"""Numbers from a column, however a spreadsheet spelled them. What could be read two ways is refused."""

import re
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from evalkit.core.arrays import Bools, Floats
from evalkit.core.arrow_buffers import to_numpy
from evalkit.core.parallel import map_ahead

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none"]
_TRUTHS = {"true|yes": "1", "false|no": "0"}


class NumeralError(Exception):
    def __init__(self, is_wrong: Bools, cause: str) -> None:
        super().__init__(cause)
        self.is_wrong = is_wrong


def is_number(text: str) -> bool:
    """The one test for a number, with either decimal mark. Words for truth or for a missing value are none."""
    return _either_spelling().match(text.strip().lower().replace("\u2212", "-")) is not None


def holds_numbers(column: Any) -> bool:
    """Whether every cell of an Arrow column is a number or missing."""
    return not are_words(column).any()


def are_words(column: Any) -> Bools:
    """For each cell of an Arrow column, whether it is neither a number nor missing."""
    import pyarrow
    import pyarrow.compute as pc

    kind = column.type
    if pyarrow.types.is_integer(kind) or pyarrow.types.is_floating(kind) or pyarrow.types.is_decimal(kind):
        return np.zeros(len(column), bool)
    try:
        cells, places = _distinct_cells(column)
    except pyarrow.ArrowException:
        return np.asarray(column.is_valid())
    is_word = pc.invert(pc.match_substring_regex(cells, _either_spelling().pattern))
    return np.asarray(is_word.take(places).fill_null(False))


def to_numbers(column: Any, decimal: str = "") -> Floats:
    """NaN stands for a missing value. `decimal` is the mark that the rest of the file suggests."""
    import pyarrow

    if pyarrow.types.is_temporal(column.type) or pyarrow.types.is_nested(column.type):
        raise NumeralError(np.ones(len(column), bool), "is not a number")
    is_text = column.type == pyarrow.string()
    try:
        if is_text and decimal == "," and not any(b"." in bytes(chunk.buffers()[2] or b"") for chunk in column.chunks):
            import pyarrow.compute as pc

            return _cast(pc.replace_substring(column, ",", "."))
        values = _cast(column)
        # Where decimal commas are the rule, 1.234 among whole numbers may well be a thousand and more.
        if decimal != "," or not is_text or not _may_be_thousands(values):
            return values
    except pyarrow.ArrowException:
        pass
    try:
        cells, places = _distinct_cells(column)
    except pyarrow.ArrowException:
        raise NumeralError(np.ones(len(column), bool), "is not a number") from None
    return _cast(_respelled(cells, places, decimal))


def spelling(decimal: str) -> str:
    """The pattern of a number with this decimal mark, and perhaps its thousands set apart."""
    apart = "[" + {".": ",", ",": "."}[decimal] + " '\u00a0\u202f\u2019]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{apart}\d{{3}})+)"
    return rf"^[+-]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|inf|infinity)$"


@cache
def _either_spelling() -> re.Pattern[str]:
    return re.compile(f"{spelling('.')}|{spelling(',')}", re.ASCII)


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


def _may_be_thousands(values: Floats) -> bool:
    finite = values[np.isfinite(values)]
    parted = np.abs(finite[finite % 1 != 0])
    return bool(0 < len(parted) < len(finite) and parted.min() > 1 and parted.max() < 1000)


def _respelled(cells: Any, places: Any, decimal: str) -> Any:
    """The same numbers as Arrow reads them."""
    import pyarrow
    import pyarrow.compute as pc

    for words, digit in _TRUTHS.items():
        cells = pc.replace_substring_regex(cells, f"^(?:{words})$", digit)
    fits = {mark: pc.match_substring_regex(cells, spelling(mark)).fill_null(True) for mark in ".,"}

    def refuse(is_wrong: Any, cause: str) -> None:
        if is_wrong.true_count:
            raise NumeralError(np.asarray(is_wrong.take(places).fill_null(False)), cause)

    refuse(pc.invert(pc.or_(*fits.values())), "is not a number")
    marks = [mark for mark in ".," if pc.all(fits[mark], min_count=0).as_py()]
    if not marks:
        rarer = min(".,", key=lambda mark: fits[mark].true_count)
        refuse(pc.and_not(fits[rarer], fits[".,".replace(rarer, "")]), "has another decimal mark than other rows")
    if len(marks) == 2:
        unclear = "[.]" if decimal == "," else "[.,]"
        refuse(pc.match_substring_regex(cells, unclear), "may be decimals or thousands; save it with no thousands mark")
    mark = marks[-1]
    plain = pc.replace_substring(pc.replace_substring_regex(cells, f"[^0-9a-z{mark}+-]", ""), mark, ".")
    return pyarrow.chunked_array([plain.cast(pyarrow.float64()).take(places)])
