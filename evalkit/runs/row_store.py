"""Rows that threads add block by block. To keep all blocks and then join them would need the memory twice."""

import threading

import numpy as np

from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.ids import MAX_ID_BYTES, Ids, spare_bytes
from evalkit.core.run import Run

# Room costs nothing until it is used, and this much spares most runs any copying as a column grows.
_FIRST_BYTES = 12 << 20


class RowStore:
    """The documents' ids, end to end, and their scores. Rows are added, then it is closed, and then they are taken."""

    def __init__(self) -> None:
        self._text, self._offsets, self._scores = _Column(np.uint8), _Column(np.int64), _Column(np.float64)
        self._offsets.extend(np.zeros(1, np.int64))
        self._lock = threading.Lock()

    def add(self, block: Run) -> int:
        """The row at which the block now starts."""
        text, offsets = block.docs.packed()
        with self._lock:
            self._offsets.extend(offsets[1:] + self._text.extend(text))
            return self._scores.extend(block.scores)

    def close(self) -> None:
        self._text.extend(np.zeros(spare_bytes(MAX_ID_BYTES), np.uint8))

    def docs(self, rows: Ints) -> Ids:
        starts = self._offsets.values[rows]
        return Ids(self._text.values, starts, self._offsets.values[1:][rows] - starts)

    def scores(self, rows: Ints) -> Floats:
        return self._scores.values[rows]


class _Column:
    def __init__(self, dtype: type[np.generic]) -> None:
        self._room: Array = np.empty(_FIRST_BYTES // np.dtype(dtype).itemsize, dtype)
        self._size = 0

    @property
    def values(self) -> Array:
        return self._room[: self._size]

    def extend(self, values: Array) -> int:
        """Where the values start."""
        start, self._size = self._size, self._size + len(values)
        if self._size > len(self._room):
            self._room.resize(self._size * 9 // 8, refcheck=False)
        self._room[start : self._size] = values
        return start
