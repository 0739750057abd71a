"""Read a log's columns into little memory. At millions of rows, first touching it takes longer than the arithmetic."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute as pc

from evalkit.core.arrow_buffers import from_numpy, to_numpy
from evalkit.core.parallel import map_ahead
from evalkit.inputs.column_names import named_column
from evalkit.inputs.table_reader import InputTable, Rows


def read_columns(sheet: InputTable, columns: Sequence[str], labels: Sequence[str], amounts: Sequence[str]) -> Rows:
    """`labels` become dictionaries of text, and `amounts` that are whole take few bytes."""

    def shrunk(piece: Callable[[], Rows]) -> tuple[Rows, list[Any]]:
        rows = piece()
        encoded = [rows.text(name, allow_empty=True).dictionary_encode() for name in labels]
        unset = dict.fromkeys(labels, pyarrow.chunked_array([pyarrow.nulls(len(rows))]))
        rows.columns = {**rows.columns, **unset, **{name: _narrowed(rows.columns[name]) for name in set(amounts)}}
        return rows, encoded

    names = list(dict.fromkeys(named_column(sheet.names, name, sheet.name) for name in columns))
    parts = list(map_ahead(shrunk, sheet.pieces(names)))
    rows, kind = sheet.join([rows for rows, _ in parts]), pyarrow.dictionary(pyarrow.int32(), pyarrow.large_string())
    for place, name in enumerate(labels):
        chunks = [chunk.cast(kind) for _, encoded in parts for chunk in encoded[place].chunks]
        rows.columns = {**rows.columns, name: pyarrow.chunked_array(chunks)}
    return rows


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
