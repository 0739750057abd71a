"""Between Arrow's arrays and NumPy's through their buffers. Arrow's own conversions would import pandas."""

from itertools import pairwise
from typing import Any

import numpy as np

from evalkit.core.arrays import Array, Bools


def to_numpy(column: Any) -> Array:
    """A chunked array of numbers without nulls."""
    kind = np.dtype({"double": "f8", "float": "f4", "halffloat": "f2"}.get(str(column.type), str(column.type)))
    chunks = [chunk for chunk in column.chunks if len(chunk)]
    # Slices of one array, end to end, need no copy.
    is_whole = all(
        (first.buffers()[1].address, first.buffers()[1].size, first.offset + len(first))
        == (second.buffers()[1].address, second.buffers()[1].size, second.offset)
        for first, second in pairwise(chunks)
    )
    if chunks and is_whole:
        return np.frombuffer(chunks[0].buffers()[1], kind, len(column), kind.itemsize * chunks[0].offset)
    parts = [np.frombuffer(chunk.buffers()[1], kind, len(chunk), kind.itemsize * chunk.offset) for chunk in chunks]
    return np.concatenate([np.empty(0, kind), *parts])


def from_numpy(numbers: Array) -> Any:
    import pyarrow

    buffer = pyarrow.py_buffer(np.ascontiguousarray(numbers))
    return pyarrow.Array.from_buffers(pyarrow.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def text_offsets(chunk: Any) -> Array:
    """The n + 1 offsets of an array of strings."""
    kind = np.dtype(np.int64 if str(chunk.type).startswith("large") else np.int32)
    return np.frombuffer(chunk.buffers()[1], kind, len(chunk) + 1, kind.itemsize * chunk.offset)


def is_empty(column: Any) -> Bools:
    """Which strings of a chunked array have no characters."""
    all_offsets = [text_offsets(chunk) for chunk in column.chunks if len(chunk)]
    return np.concatenate([np.zeros(0, bool), *(offsets[1:] == offsets[:-1] for offsets in all_offsets)])
