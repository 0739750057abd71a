"""Tables in memory: pandas, Polars, anything that speaks Arrow, dicts of columns and lists of records."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow

from evalkit.core import segments
from evalkit.core.errors import InputError, shown
from evalkit.inputs.nested import first_container, is_nested
from evalkit.inputs.numbers import is_number
from evalkit.inputs.python_values import to_column
from evalkit.inputs.table import InputTable, Rows

BATCH_ROWS = 1 << 17


class FrameTable(InputTable):
    """`values_of(name)` gives a column, so that only those that are asked for are converted."""

    def __init__(self, name: str, names: Sequence[str], values_of: Callable[[str], Any], format: str = "frame") -> None:
        super().__init__(name, names)
        self.format = format
        self._values_of, self._column = values_of, cache(lambda column: _cells(values_of(column), column, name))

    def holds_lists(self, column: str) -> bool:
        if _holds_objects(values := self._values_of(column)):
            return is_nested(first_container(values))
        kind = getattr(values, "type", None) or getattr(getattr(values, "dtype", None), "pyarrow_dtype", None)
        return isinstance(kind, pyarrow.DataType) and pyarrow.types.is_nested(kind)

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        cells = {column: self._column(column) for column in columns}
        if len(lengths := set(map(len, cells.values()))) > 1:
            raise InputError(f"{self.name}: the columns differ in length")

        def rows(first: int, stop: int) -> Rows:
            return Rows(
                self.name, {column: values[first:stop] for column, values in cells.items()}, first_row=first + 1
            )

        # A block within one of Arrow's chunks needs no copy.
        chunks = max((getattr(values, "chunks", ()) for values in cells.values()), key=len, default=())
        offsets = segments.offsets_of(np.array(list(map(len, chunks)) or [max(lengths, default=0)]))
        spans = (offsets[[first, stop]].tolist() for first, stop in segments.batches(offsets, BATCH_ROWS))
        return (
            self.piece(rows, first, min(first + BATCH_ROWS, stop))
            for start, stop in spans
            for first in range(start, stop, BATCH_ROWS)
        )


class PolarsTable(InputTable):
    """Polars keeps strings in another form, so they are converted a block at a time."""

    format = "frame"

    def __init__(self, name: str, frame: Any) -> None:
        super().__init__(name, frame.columns)
        self._frame = frame

    def holds_lists(self, column: str) -> bool:
        return bool(self._frame[column].dtype.is_nested())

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
        return FrameTable(name, list(columns), columns.__getitem__, "columns")
    if isinstance(frame, list | tuple) and all(isinstance(record, Mapping) for record in frame):
        keys = {str(key): key for record in frame for key in record}
        return FrameTable(name, list(keys), lambda column: [record.get(keys[column]) for record in frame], "records")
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
    if kinds == {list} and len({_form(column) for column in zip(*rows, strict=False)}) < 2:
        # `[[1, 2, 3], [2, 5, 4]]` is how other tools take each query's documents, but it reads as two rows as well.
        raise InputError(
            f"{name}: these lists could be each query's documents or the rows of a table; for documents pass "
            "dict(enumerate(lists)), and for rows such as (query, document, number) use tuples"
        )
    if not all(issubclass(kind, tuple | list) for kind in kinds) or len(set(map(len, rows))) > 1:
        raise InputError(f"{name}: the rows must be tuples of one length, such as (query, document, number)")
    if len(fields := {getattr(kind, "_fields", None) for kind in kinds}) > 1:
        raise InputError(f"{name}: the rows are tuples of different kinds")
    header = fields.pop()
    names = list(header or map(str, range(1, len(rows[0]) + 1)))
    sheet = FrameTable(name, names, lambda column: list(map(itemgetter(names.index(column)), rows)), "tuples")
    sheet.has_header, sheet.sample = header is not None, [list(map(str, row)) for row in rows[:100]]
    return sheet


def arrow_rows(name: str, table: Any, first_row: int) -> Rows:
    return Rows(name, dict(zip(table.column_names, table.columns, strict=True)), first_row=first_row)


def _cells(values: Any, column: str, name: str) -> Any:
    """Lists and objects stay Python's own, since Arrow would reorder a dict and make a float of the id in a pair."""
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
        raise InputError(f"{name}: {shown(column)} is not a column of values")
    return (
        list(values)
        if _holds_objects(values) and is_nested(first_container(values))
        else to_column(values, column, name)
    )


def _holds_objects(values: Any) -> bool:
    return isinstance(values, list | tuple) or getattr(values, "dtype", None) == "object"


def _form(column: Sequence[Any]) -> tuple[object, ...]:
    """Columns of different forms, such as text beside numbers, are a table's."""
    if (kinds := frozenset(map(type, column))) != {str}:
        return (kinds,)
    return kinds, all(cell.lstrip("-").isdecimal() for cell in column), all(map(is_number, column))
