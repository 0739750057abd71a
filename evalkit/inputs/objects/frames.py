"""Tables in memory: pandas, Polars, anything that speaks Arrow, dicts of columns and lists of records."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow

from evalkit.core.errors import InputError, shown
from evalkit.inputs.table import InputTable, Rows

BATCH_ROWS = 1 << 17
_LISTS = (list, tuple, np.ndarray)


class FrameTable(InputTable):
    """`values_of(name)` gives a column, so that only those that are asked for are converted."""

    def __init__(self, name: str, names: Sequence[str], values_of: Callable[[str], Any]) -> None:
        super().__init__(name, names)
        self._values_of, self._column = values_of, cache(lambda column: to_column(values_of(column), column, name))

    def holds_sets(self, column: str) -> bool:
        return isinstance(_first_object(self._values_of(column)), set | frozenset)

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        arrays = list(map(self._column, columns))
        if len(set(map(len, arrays))) > 1:
            raise InputError(f"{self.name}: the columns differ in length")
        table = pyarrow.Table.from_arrays(arrays, names=list(columns))
        for first in range(0, len(table), BATCH_ROWS):
            yield self.piece(arrow_rows, self.name, table.slice(first, BATCH_ROWS), first + 1)


class PolarsTable(InputTable):
    """Polars keeps strings in another form, so they are converted a block at a time."""

    def __init__(self, name: str, frame: Any) -> None:
        super().__init__(name, frame.columns)
        self._frame = frame

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        def rows(first: int) -> Rows:
            arrays = [self._array(self._frame[name].slice(first, BATCH_ROWS)) for name in columns]
            return arrow_rows(self.name, pyarrow.Table.from_arrays(arrays, names=list(columns)), first + 1)

        return (self.piece(rows, first) for first in range(0, len(self._frame), BATCH_ROWS))

    def _array(self, cells: Any) -> Any:
        # Polars would hand over the addresses of Python objects, such as UUIDs.
        return to_column(cells.to_list(), cells.name, self.name) if str(cells.dtype) == "Object" else cells.to_arrow()


def open_frame(frame: Any, name: str) -> InputTable:
    library = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "pandas" in library and hasattr(frame, "columns"):
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
        names = list(map(str, frame.columns))
        return FrameTable(name, names, lambda column: frame.iloc[:, names.index(column)])
    if "polars" in library and hasattr(frame, "lazy"):
        return PolarsTable(name, frame.collect() if hasattr(frame, "collect") else frame)
    if hasattr(frame, "__arrow_c_stream__") and not library & {"pandas", "polars"}:
        table = frame if isinstance(frame, pyarrow.Table) else pyarrow.RecordBatchReader.from_stream(frame).read_all()
        return FrameTable(name, table.column_names, table.column)
    if isinstance(frame, Mapping):
        columns = {str(column): values for column, values in frame.items()}
        return FrameTable(name, list(columns), columns.__getitem__)
    if isinstance(frame, list | tuple) and all(isinstance(record, Mapping) for record in frame):
        keys = {str(key): key for record in frame for key in record}
        return FrameTable(name, list(keys), lambda column: [record.get(keys[column]) for record in frame])
    if isinstance(frame, list):
        raise InputError(f"{name}: each item of the list must be a record with named keys")
    raise InputError(f"{name}: expected a file, a data frame or a list of records, not {type(frame).__name__}")


def open_tuples(rows: list[Any], name: str) -> InputTable:
    """Records, named tuples such as those of ir_datasets, or plain tuples, whose columns are "1", "2" and so on."""
    if not rows:
        raise InputError(f"{name}: there are no rows; an iterator can be read only once")
    if isinstance(rows[0], Mapping):
        return open_frame(rows, name)
    kinds = set(map(type, rows))
    if not all(issubclass(kind, tuple | list) for kind in kinds) or len(set(map(len, rows))) > 1:
        raise InputError(f"{name}: the rows must be tuples of one length, such as (query, document, number)")
    if len(fields := {getattr(kind, "_fields", None) for kind in kinds}) > 1:
        raise InputError(f"{name}: the rows are tuples of different kinds")
    header = fields.pop()
    names = list(header or map(str, range(1, len(rows[0]) + 1)))
    sheet = FrameTable(name, names, lambda column: list(map(itemgetter(names.index(column)), rows)))
    sheet.has_header, sheet.sample = header is not None, [list(map(str, row)) for row in rows[:100]]
    return sheet


def to_column(values: Any, column: str, name: str) -> Any:
    """A chunked Arrow array. Values of mixed types become text, which loses nothing."""
    if isinstance(values, pyarrow.ChunkedArray):
        return values
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
        raise InputError(f"{name}: {shown(column)} is not a column of values")
    try:
        try:
            array = values if isinstance(values, pyarrow.Array) else pyarrow.array(_plain(values))
        except (pyarrow.ArrowException, OverflowError, TypeError):
            array = pyarrow.array(list(map(_as_text, values)))
    except (pyarrow.ArrowException, ValueError, TypeError):
        raise InputError(f"{name}: column {shown(column)} holds values that are neither text nor numbers") from None
    return array if isinstance(array, pyarrow.ChunkedArray) else pyarrow.chunked_array([array])


def arrow_rows(name: str, table: Any, first_row: int) -> Rows:
    return Rows(name, dict(zip(table.column_names, table.columns, strict=True)), first_row=first_row)


def _plain(values: Any) -> Any:
    """Text for the dicts and pairs that Arrow would misread.

    As a struct, each distinct key would become a column as long as the table. In a pair, an id would become a float.
    """
    first = _first_object(values)
    if isinstance(first, dict):
        return [_as_text(list(value.items()) if isinstance(value, dict) else value) for value in values]
    return list(map(_as_text, values)) if isinstance(first, _LISTS) and isinstance(first[0], _LISTS) else values


def _first_object(values: Any) -> Any:
    are_objects = isinstance(values, list | tuple) or getattr(values, "dtype", None) == "object"
    return next(filter(_is_filled, values), None) if are_objects else None


def _is_filled(value: Any) -> bool:
    return len(value) > 0 if isinstance(value, _LISTS) else value is not None and type(value) is not float


def _as_text(value: Any) -> Any:
    """A cell, the items of a list, or the plain fields of a record in a list."""
    if isinstance(value, _LISTS):
        return list(map(_as_text, value))
    if isinstance(value, dict):
        return {str(name): _as_text(it) for name, it in value.items() if not isinstance(it, (*_LISTS, dict))}
    if isinstance(value, set | bytes):
        raise TypeError
    return None if value is None or value != value else str(value)
