"""Read a log into little memory. At millions of rows, first touching memory takes longer than the arithmetic."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute as pc

from evalkit.core import segments
from evalkit.core.arrays import Array, Ints
from evalkit.core.arrow_buffers import from_numpy, to_numpy
from evalkit.core.categories import block_categories, merged_categories
from evalkit.core.parallel import map_ahead
from evalkit.inputs.roles import named_column
from evalkit.inputs.table_reader import InputTable, Rows
from evalkit.online.id_table import IdTable, Lookup
from evalkit.online.numbering import are_distinct, table_for


class Lines(NamedTuple):
    """Where the rows of a text file are: each of `rows` is on its one of `lines`, and the next ones follow it."""

    rows: Ints
    lines: Ints

    @classmethod
    def of(cls, lines: Ints) -> "Lines":
        is_unbroken = lines[-1] - lines[0] == len(lines) - 1
        return cls(np.zeros(1, np.int64), lines[:1].copy()) if is_unbroken else cls(np.arange(len(lines)), lines)

    def of_row(self, row: int) -> int:
        before = self.rows.searchsorted(row, "right") - 1
        return int(self.lines[before] + row - self.rows[before])


class _Units:
    """A column of ids as it is read: the `codes` of each piece's rows, and the `distinct` ids that were new in it."""

    def __init__(self, name: str, table: IdTable) -> None:
        self.name, self._table = name, table
        self.codes: list[Array] = []
        self.distinct: list[Any] = []

    @classmethod
    def if_repeating(cls, first: Rows, name: str) -> "_Units | None":
        """Numbers, and ids that each stand once, would take no less memory."""
        is_text = first.column(name).type in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())
        if not is_text or not len(first) or are_distinct(ids := first.text(name, allow_empty=True)):
            return None
        return cls(name, table_for(ids))

    def look_up(self, rows: Rows) -> tuple[Any, Lookup]:
        ids = _whole(rows.text(self.name, allow_empty=True))
        return ids, self._table.look_up(ids)

    def add(self, ids: Any, lookup: Lookup) -> None:
        known = self._table.size
        self.codes.append(codes := self._table.add(lookup))
        # Numbers are given in order of appearance, so a new id's first row has the highest one so far.
        rows = (codes >= known).nonzero()[0]
        firsts = rows[segments.changes(np.maximum.accumulate(codes[rows]), np.zeros(1, np.int64))]
        self.distinct.append(ids.take(from_numpy(firsts)).cast(pyarrow.large_string()))


class _Piece(NamedTuple):
    """In `rows`, nulls hold the places of the `labels` and the `ids`, and take no memory."""

    rows: Rows
    lines: Lines | None
    labels: dict[str, tuple[Array, Any]]
    ids: tuple[Any, Lookup] | None


def read_packed(
    sheet: InputTable, columns: Sequence[str], labels: Sequence[str], amounts: Sequence[str], unit: str | None
) -> tuple[Rows, Lines | None]:
    """`labels`, and a `unit` of text that repeats, become dictionaries. Whole `amounts` take few bytes."""
    # Once it has freed this much at a time, glibc keeps the blocks' scratch memory and stops faulting it in afresh.
    np.empty(1 << 24, np.uint8)
    pieces = sheet.pieces(list(dict.fromkeys(named_column(sheet.names, name, sheet.name) for name in columns)))
    units = None
    if unit is not None and (opening := next(pieces, None)):
        first = opening()
        units, pieces = _Units.if_repeating(first, unit), chain([lambda: first], pieces)

    def pack(piece: Callable[[], Rows]) -> _Piece | None:
        return _packed(rows, labels, amounts, units) if len(rows := piece()) else None

    parts = []
    for part in filter(None, map_ahead(pack, pieces)):
        if units and part.ids:
            units.add(*part.ids)
        parts.append(part._replace(ids=None))
    rows = sheet.join([part.rows for part in parts])
    packed = {name: merged_categories([part.labels[name] for part in parts]) for name in labels}
    if units:
        packed[units.name] = np.concatenate(units.codes), pyarrow.concat_arrays(units.distinct)
    rows.columns = {**rows.columns, **{name: _dictionary(*pair) for name, pair in packed.items()}}
    return rows, _joined_lines(parts)


def _packed(rows: Rows, labels: Sequence[str], amounts: Sequence[str], units: _Units | None) -> _Piece:
    found = {name: _categories(rows, name) for name in labels}
    narrowed = {name: _narrowed(rows.columns[name]) for name in set(amounts)}
    unset = dict.fromkeys([*labels, units.name] if units else labels, pyarrow.chunked_array([pyarrow.nulls(len(rows))]))
    rest = Rows(rows.name, {**rows.columns, **narrowed, **unset}, decimal=rows.decimal)
    ids = units.look_up(rows) if units else None
    return _Piece(rest, None if rows.lines is None else Lines.of(rows.lines), found, ids)


def _joined_lines(parts: Sequence[_Piece]) -> Lines | None:
    firsts = segments.offsets_of(np.array([len(part.rows) for part in parts]))
    found = [(part.lines.rows + firsts[at], part.lines.lines) for at, part in enumerate(parts) if part.lines]
    return Lines(*map(np.concatenate, zip(*found, strict=True))) if found else None


def _dictionary(codes: Array, distinct: Any) -> Any:
    return pyarrow.chunked_array([pyarrow.DictionaryArray.from_arrays(from_numpy(codes), distinct, safe=False)])


def _whole(column: Any) -> Any:
    """Unlike `combine_chunks`, this does not copy a lone chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _categories(rows: Rows, name: str) -> tuple[Array, Any]:
    column = rows.columns[name]
    if pyarrow.types.is_dictionary(column.type) and column.num_chunks == 1 and not column.null_count:
        # Only the entries that are used count as names.
        codes, used = block_categories(column.chunk(0).indices)
        names = Rows(rows.name, {name: pyarrow.chunked_array([column.chunk(0).dictionary])}).text(
            name, allow_empty=True
        )
        return codes, names.combine_chunks().take(used)
    return block_categories(_whole(rows.text(name, allow_empty=True)))


def _narrowed(column: Any) -> Any:
    """If other pieces of the column hold more than digits, joining them turns this one back into text."""
    if column.type == pyarrow.string() and pc.all(pc.ascii_is_decimal(column), skip_nulls=False).as_py():
        with suppress(pyarrow.ArrowInvalid):
            column = column.cast(pyarrow.int64())
    if column.type != pyarrow.int64() or column.null_count:
        return column
    values = to_numpy(column)
    kind = np.min_scalar_type(min(int(values.min(initial=-1)), -1 - int(values.max(initial=0))))
    return pyarrow.chunked_array([from_numpy(values.astype(kind, copy=False))])
