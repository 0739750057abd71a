"""Parquet files that tasks read with Arrow, which spares the JVM decoding each row and writing it out again."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
import pyarrow

from evalkit.core import segments
from evalkit.core.errors import InputError, shown
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats.parquet import ParquetTable

_TASK_BYTES = 1 << 26


class RowGroups:
    """The files end to end, cut into tasks of equal bytes. A task has the same share of a file's row groups."""

    def __init__(self, paths: Sequence[str], columns: Sequence[str]) -> None:
        self._paths, self._columns = paths, columns
        self._offsets = segments.offsets_of(np.array(list(map(os.path.getsize, paths))))
        self._cuts = np.append(np.arange(0, self._offsets[-1], _TASK_BYTES), self._offsets[-1])
        self.task_count = len(self._cuts) - 1

    @classmethod
    def of(cls, urls: Sequence[str], columns: Sequence[str]) -> "RowGroups | None":
        """None where it takes Spark to read them: through Hadoop, or with a column in the folders' names."""
        parts = sorted(map(urlsplit, urls))
        paths = [url2pathname(part.path) for part in parts]
        if any(part.scheme != "file" or part.netloc for part in parts) or not all(map(os.path.isfile, paths)):
            return None
        is_partitioned = any(f"{os.sep}{column}=" in path for column in columns for path in paths)
        return None if is_partitioned else cls(paths, columns)

    def tables(self, batches: Iterable[Any]) -> Iterator[Any]:
        """The rows of the tasks whose numbers are in `batches`."""
        for task in (task for batch in batches for task in batch.column(0).to_pylist()):
            shares = np.clip(self._cuts[task : task + 2, None], self._offsets[:-1], self._offsets[1:])
            for file in (shares[0] < shares[1]).nonzero()[0]:
                sheet = ParquetTable(InputFile(self._paths[file]))
                if absent := [column for column in self._columns if column not in sheet.names]:
                    raise InputError(f"{sheet.name}: lacks the column {shown(absent[0])}, which other files have")
                start, stop = self._offsets[file : file + 2]
                first, last = (shares[:, file] - start) * len(sheet.row_groups) // (stop - start)
                sheet.row_groups = sheet.row_groups[first:last]
                for piece in sheet.pieces(self._columns):
                    yield pyarrow.table(piece().columns).select(self._columns)
