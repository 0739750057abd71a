"""The rows of an experiment's log, typed as exported. A row is left out only on request, and then counted.

A log is CSV, TSV, JSON Lines or Parquet, or a pandas, Polars or Arrow frame. Semicolons and decimal commas are
understood. The columns that are used must fit in memory.

Cells:
    Yes and no: True and false, yes and no, and y and n are 1 and 0, in any letter case. Such a word among other numbers
        is refused. A number may be up to {_LARGEST_VALUE:g} in size.
    Empty cells: A cell that is empty, `NA` or `NULL` is refused with its line, since empty revenue may be 0 or unknown.
        The option `missing` decides, as `zero` or `skip`. Under both, a row with no arm, unit or time is left out. A
        notice counts each kind.
    Arms: Names match in any letter case, and `1.0` matches `1` where both occur. There may be {MOST_NAMES:,} arms.
    Units: Ids match only as written. `None`, `undefined` and `(not set)` count as empty.
"""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow
import pyarrow.compute as pc

from evalkit.core.arrays import Array, Bools, Floats, Ints
from evalkit.core.arrow_buffers import from_numpy, text_offsets, to_numpy
from evalkit.core.categories import blocks, categories, integers
from evalkit.core.errors import InputError, LimitError, counted, require_choice, samples, shown
from evalkit.core.ids import Ids
from evalkit.core.natural_order import natural_order
from evalkit.core.notices import Shareable
from evalkit.core.options import hint
from evalkit.core.parallel import map_ahead
from evalkit.inputs.column_names import find_column, named_column, require_column
from evalkit.inputs.table_reader import InputTable, Rows
from evalkit.online.log_columns import read_columns
from evalkit.online.numbering import Numbering, encode_ids, number_ids
from evalkit.online.spoiled_ids import require_unspoiled

MISSING_RULES = ("error", "skip", "zero")
MOST_NAMES = 1_000
# Sums of squares of larger values could overflow.
_LARGEST_VALUE = 1e100
BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "<NA>", "NaT")
# An arm may well be called "None", but not a user.
NO_IDS = (*BLANKS, "None", "undefined", "(not set)", "(none)", "(null)")
_AS_FLOAT = re.compile(r"-?[0-9]+[.,]0")
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "falsch", "nein", "faux", "non", "falso"), 0.0),
}
_AMONG_TRUTHS = _TRUTHS | {"1": 1.0, "0": 0.0} | dict.fromkeys((*map(str.lower, BLANKS), "none"), np.nan)


class Log(Rows):
    """`keys` are the columns that place a row, such as its arm; `missing` says what an empty cell means.

    With None it is an error, and the user has no option to say otherwise.
    Naming the columns that will be read only as `labels` or as `amounts` saves memory.
    """

    def __init__(
        self,
        sheet: InputTable,
        keys: Sequence[str],
        values: Sequence[str] = (),
        missing: str | None = None,
        labels: Sequence[str] = (),
        amounts: Sequence[str] = (),
        unit: str | None = None,
    ) -> None:
        if missing is not None:
            require_choice("rule for missing values", missing, MISSING_RULES)
        rows = read_columns(sheet, [*keys, *values], labels, amounts)
        columns = {
            name: rows.text(name, allow_empty=True) if pyarrow.types.is_string_view(column.type) else column
            for name, column in zip(rows.names, map(rows.stored, rows.names), strict=True)
        }
        super().__init__(rows.name, columns, rows.lines, decimal=rows.decimal)
        self.missing, self._labels = missing, labels
        self.notices = list(sheet.notices)
        self._kept: Ints | None = None
        self._values: dict[str, Floats] = {}
        self._amounts: dict[str, Array] = {}
        for name in keys:
            if (
                is_blank := blank_cells(
                    self.columns[name] if name in labels else self.column(name), NO_IDS if name == unit else BLANKS
                )
            ) is None:
                continue
            count = counted(int(np.count_nonzero(is_blank)), "row")
            if missing in ("error", None) or is_blank.all():
                fix = (
                    "" if is_blank.all() or missing is None else f"; leave such rows out with {hint('missing', 'skip')}"
                )
                word = self.column(name)[row := int(is_blank.argmax())].as_py()
                said = f", such as this {word}" if word and isinstance(word, str) else ""
                raise self.error(row, f"{shown(name)} is empty, in {count} in all{said}{fix}")
            self.notices.append(
                Shareable(f"left out {count} with no {shown(name)}, first {self.place(int(is_blank.argmax()))}")
            )
            self.keep(~is_blank)

    def place(self, row: int) -> str:
        return super().place(row if self._kept is None else int(self._kept[row]))

    def source_rows(self, rows: Ints) -> Ints:
        """Where these rows were before any was left out."""
        return rows if self._kept is None else self._kept[rows]

    def keep(self, wanted: Bools) -> None:
        self.select(wanted.nonzero()[0])

    def select(self, rows: Ints) -> None:
        """Keep these rows, in this order. Errors still name their places in the source."""
        self.columns = {name: self.column(name).take(from_numpy(rows)) for name in self.columns}
        self._kept, self._values, self._amounts = self.source_rows(rows), {}, {}

    def drop(self, name: str) -> None:
        """Give a column's memory back, for what comes next to use."""
        self.columns = {other: column for other, column in self.columns.items() if other != name}

    def cell(self, name: str, row: int) -> str:
        return str(self.column(name)[row].as_py())

    def units(self, name: str) -> Numbering:
        """Ids, such as those of users. They match only as written."""
        column = self.column(name)
        if pyarrow.types.is_integer(column.type):
            return number_ids(column.cast(pyarrow.int64(), safe=False))
        if pyarrow.types.is_floating(column.type):
            # pandas turns whole numbers into floats when one is missing.
            values = self.numbers(name)
            if (values % 1).any() or np.abs(values).max() >= 2.0 ** (53 if column.type.bit_width == 64 else 24):
                raise InputError(f"{self.name}: {shown(name)} holds floats that lose digits; use text or whole numbers")
            return number_ids(pyarrow.chunked_array([from_numpy(values.astype(np.int64))]))
        if isinstance(column.type, pyarrow.UuidType):
            return number_ids(pyarrow.chunked_array([Ids.from_strings(list(map(str, column.to_pylist()))).to_arrow()]))
        codes, distinct = encode_ids(column := self.text(name, allow_empty=True))
        require_unspoiled(self, name, column, distinct)
        return Numbering.of(codes, distinct)

    def require_unspoiled(self, name: str) -> None:
        """For ids that are read in another way than by `units`. Spaces and letter case are left to that way."""
        if is_text(column := self.column(name)):
            texts = pc.utf8_lower(pc.utf8_trim_whitespace(column))
            require_unspoiled(self, name, texts, encode_ids(texts)[1])

    def coded(self, name: str, most: int | None = MOST_NAMES) -> tuple[Array, list[str]]:
        """Each row's code, and the names in natural order. Spellings that differ only in letter case are one name."""
        is_encoded = name in self._labels and pyarrow.types.is_dictionary(self.columns[name].type)
        codes, distinct = categories(self.columns[name] if is_encoded else self.text(name, allow_empty=True))
        if most is not None and len(distinct) > most:
            cause = f"has {len(distinct):,} distinct values, past the limit of {most:,}; is it the right column?"
            raise LimitError(f"{self.name}: {shown(name)} {cause}")
        texts = [normalize("NFC", text.strip()) for text in distinct.to_pylist()]
        # Tools that hold a column as floats write 1 as 1.0.
        known = set(texts)
        if wholes := {text: text[:-2] for text in texts if _AS_FLOAT.fullmatch(text) and text[:-2] in known}:
            self._note_spellings(name, list(wholes), f"as {samples(wholes.values())}", "as whole numbers")
            texts = [wholes.get(text, text) for text in texts]
        spellings: dict[str, str] = {}
        if others := [text for text in texts if spellings.setdefault(text.casefold(), text) != text]:
            self._note_spellings(name, others, *["without regard to letter case"] * 2)
        names = sorted(spellings.values(), key=natural_order)
        places = {text.casefold(): place for place, text in enumerate(names)}
        table = np.array([places[text.casefold()] for text in texts], codes.dtype)
        return table[codes] if (table != np.arange(len(table))).any() else codes, names

    def _note_spellings(self, name: str, texts: list[str], how: str, how_in_page: str) -> None:
        start = f"in {shown(name)}, read"
        in_page = f"{start} {counted(len(texts), 'spelling')} {how_in_page}"
        self.notices.append(Shareable(f"{start} {samples(texts)} {how}", in_page))

    def values(self, name: str) -> Floats:
        """A metric's cells under the rule for missing values: NaN is one to skip."""
        if name not in self._values:
            self._values[name] = self._under_rule(name, self.optional_values(name))
        return self._values[name]

    def amounts(self, name: str) -> Array:
        """`values`, but whole numbers stay in the type that they are stored in. Add them up as floats."""
        column = self.column(name)
        if not pyarrow.types.is_integer(column.type) or column.null_count:
            return self.values(name)
        if name not in self._amounts:
            self._amounts[name] = to_numpy(column)
        return self._amounts[name]

    def optional_values(self, name: str) -> Floats:
        """Numbers, or yes and no as 1 and 0. NaN is an empty cell."""
        column = self.column(name)
        if is_text(column) and any(map(_has_truths, blocks(column))):
            codes, distinct = categories(self.text(name, allow_empty=True))
            table = np.array([_AMONG_TRUTHS.get(text.strip().lower(), np.inf) for text in distinct.to_pylist()])
            if np.isinf(table).any():
                is_truth = np.array([text.strip().lower() in _TRUTHS for text in distinct.to_pylist()])[codes]
                is_other = np.isinf(table)[codes]
                usual, odd = ("yes and no", is_other) if is_truth.sum() >= is_other.sum() else ("numbers", is_truth)
                row = int(odd.argmax())
                raise self.error(row, f"{shown(name)} holds {usual}, but here {shown(self.cell(name, row))}")
            return table[codes]
        values = self.numbers(name, allow_missing=True)
        is_bounded = pyarrow.types.is_integer(column.type) or pyarrow.types.is_boolean(column.type)
        if not is_bounded and max(np.fmax.reduce(values), -np.fmin.reduce(values)) > _LARGEST_VALUE:
            raise self.error(int(np.nanargmax(np.abs(values))), f"{shown(name)} is past {_LARGEST_VALUE:g} in size")
        return values

    def _under_rule(self, name: str, values: Floats) -> Floats:
        is_empty = np.isnan(values)
        if not (count := int(np.count_nonzero(is_empty))):
            return values
        first, rows = int(is_empty.argmax()), counted(count, "row")
        if count == len(values):
            raise InputError(f"{self.name}: {shown(name)} is empty in every row")
        if self.missing in ("error", None):
            fix = f"; say what that means with {hint('missing', 'zero')} or {hint('missing', 'skip')}" * bool(
                self.missing
            )
            raise self.error(first, f"{shown(name)} is empty, in {rows} in all{fix}")
        fate = "counted as 0" if self.missing == "zero" else "left out of that metric"
        self.notices.append(Shareable(f"{shown(name)} is empty in {rows}, first {self.place(first)}: {fate}"))
        return np.where(is_empty, 0.0, values) if self.missing == "zero" else values


def column_for(sheet: InputTable, role: str, name: str | None, keyword: str = "") -> str:
    """The column that the user named with the role's option, or else the one with a usual name."""
    if name is None:
        return require_column(sheet.names, role, sheet.name, hint(keyword or role))
    return named_column(sheet.names, name, sheet.name)


def optional_column_for(sheet: InputTable, role: str, name: str | None) -> str | None:
    return find_column(sheet.names, role, sheet.name, hint(role)) if name is None else column_for(sheet, role, name)


def is_text(column: Any) -> bool:
    return column.type in (pyarrow.string(), pyarrow.large_string())


def _has_truths(block: Any) -> bool:
    first, last = text_offsets(block)[[0, -1]]
    has_letters = np.frombuffer(block.buffers()[2] or b"", np.uint8)[first:last].max(initial=0) > ord("9")
    truths = Ids.from_strings(_TRUTHS).to_arrow()
    return bool(has_letters and pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(block)), truths).true_count)


def blank_cells(column: Any, words: Sequence[str] = BLANKS) -> Bools | None:
    """Which cells are empty, or hold a database's word for that. None if none is."""
    if pyarrow.types.is_dictionary(column.type):
        distinct = pyarrow.chunked_array([chunk.dictionary for chunk in column.chunks])
        if blank_cells(distinct, words) is None:
            return None
        column = column.cast(distinct.type)
    if is_text(column):
        blanks = Ids.from_strings(words).to_arrow()  # pyarrow.array would import pandas.

        def check(block: Any) -> Any:
            if not block.null_count and np.diff(text_offsets(block)).min() > max(map(len, words)):
                return pc.is_null(block)
            return pc.or_(pc.is_null(block), pc.is_in(block, blanks))

        is_blank = pyarrow.chunked_array(list(map_ahead(check, blocks(column))))
    elif column.null_count or pyarrow.types.is_floating(column.type):
        is_blank = pc.is_null(column, nan_is_null=True)
    else:
        return None
    return integers(is_blank).astype(bool) if any(chunk.true_count for chunk in is_blank.chunks) else None
