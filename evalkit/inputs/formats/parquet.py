"""Parquet holds any id, and is written with the same columns as CSV.

A folder is one table if its files are named as Spark, Dask, DuckDB and Arrow name their parts, if it holds a `_SUCCESS`
or `_metadata` file, or if its name ends in `.parquet`. Folders within it that are called `column=value` supply that
column. The output of an unfinished job is refused, and so is a Delta table.
"""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np
import pyarrow
import pyarrow.parquet

from evalkit.core.arrow_buffers import from_numpy, text_offsets, to_numpy
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead
from evalkit.inputs.file_types import container_of
from evalkit.inputs.files import MAX_INPUT_BYTES, InputFile
from evalkit.inputs.formats._writing import Block
from evalkit.inputs.objects.frames import BATCH_ROWS, arrow_rows
from evalkit.inputs.table import InputTable, Rows

_FIRST_ROWS = 1024
_BATCH_BYTES = 1 << 21
_TEXT = (pyarrow.string(), pyarrow.large_string())


def read(file: InputFile, kind: str, chosen: object) -> InputTable | None:
    return open_parquet(file) if container_of(file) == "parquet" else None


def open_parquet(file: InputFile) -> InputTable:
    return ParquetFolder(file) if file.parts else ParquetTable(file)


class ParquetTable(InputTable):
    format = "parquet"

    def __init__(self, file: InputFile) -> None:
        self.file = file
        with self._open() as parquet:
            super().__init__(file.name, parquet.schema_arrow.names)
            metadata, self._types = parquet.metadata, parquet.schema_arrow.types
            # Not the columns' own metadata: where that is damaged, asking Arrow for it ends the process.
            sizes = [metadata.row_group(number).total_byte_size for number in range(metadata.num_row_groups)]
            file.check_size(max(metadata.num_rows, sum(sizes)), self._stored_size)
        self.row_groups, self.row_count = range(len(sizes)), metadata.num_rows
        # A row that holds lists, or a document's text, may be of any size.
        self._rows_that_fit = max(_BATCH_BYTES * self.row_count // max(sum(sizes), 1), 1)

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        first_row, size = 1, 0
        batch_rows = min(self._rows_that_fit * (1 if any(map(self.holds_lists, columns)) else 4), BATCH_ROWS)
        with self._open(self._worth_packing(columns)) as parquet:
            for batch in parquet.iter_batches(batch_rows, list(self.row_groups), list(columns), use_threads=False):
                size += sum(map(_spelled_out_bytes, batch.columns))
                self.file.check_size(size, self._stored_size)
                yield self.piece(self._rows, batch, first_row)
                first_row += len(batch)

    def holds_lists(self, column: str) -> bool:
        return bool(pyarrow.types.is_nested(self._types[self.names.index(column)]))

    def _worth_packing(self, columns: Sequence[str]) -> list[str]:
        """The text to read as a dictionary, which is quick to group and shows its size before it is spelled out."""
        texts = [name for name in columns if "string" in str(self._types[self.names.index(name)]).partition("<")[0]]
        try:
            with self._open(texts) as parquet:
                first = (
                    next(parquet.iter_batches(_FIRST_ROWS, columns=texts, use_threads=False), None) if texts else None
                )
        except InputError:
            return []  # Some encodings cannot be read in this way.
        if first is None or self.file.max_bytes < MAX_INPUT_BYTES:
            return texts
        return [name for name in texts if _repeats_much(first[name])]

    def _rows(self, batch: Any, first_row: int) -> Rows:
        # Arrow trusts a file's dictionary codes and its UTF-8.
        for column in batch.columns:
            is_ascii = column.type in _TEXT and np.frombuffer(column.buffers()[2] or b"", np.uint8).max(initial=0) < 128
            try:
                column.validate(full=not is_ascii)
            except pyarrow.ArrowException as error:
                raise self._damage(error) from None
        return arrow_rows(self.name, pyarrow.Table.from_batches([batch]), first_row)

    def _damage(self, error: Exception) -> InputError:
        return InputError(f"{self.file.name}: damaged or cut short ({shown(str(error).strip(), 200)})")

    @contextmanager
    def _open(self, packed: list[str] | None = None) -> Iterator[Any]:
        with self.file.open_raw() as stored, ExitStack() as stack:
            source: Any = stored
            self._stored_size = stored.seek(0, os.SEEK_END)
            stored.seek(0)
            if stored.read(4) != b"PAR1":
                # Parquet is read from its end, which a compressed stream cannot seek.
                with self.file.open() as stream:
                    source = pyarrow.BufferReader(stream.read())
            elif isinstance(path := getattr(stored, "name", None), str):
                # Through a Python file, each read would wait for the interpreter's lock.
                source = stack.enter_context(pyarrow.OSFile(os.fsencode(path) if os.name == "posix" else path))
            try:
                yield pyarrow.parquet.ParquetFile(
                    source,
                    read_dictionary=packed,
                    buffer_size=1 << 20,
                    pre_buffer=False,
                    page_checksum_verification=True,
                )
            except (pyarrow.ArrowException, OSError, UnicodeError, KeyError) as error:
                raise self._damage(error) from None


class ParquetFolder(InputTable):
    """Rows are counted through all parts. A folder called `column=value` gives its parts that column, as text."""

    format = "parquet"

    def __init__(self, folder: InputFile) -> None:
        self._parts = [(ParquetTable(part), _partition(part.name, folder.name)) for part in folder.parts]
        first, constants = self._parts[0]
        super().__init__(folder.name, [*first.names, *(name for name in constants if name not in first.names)])
        for part, constants in self._parts:
            if odd := set(self.names) ^ {*part.names, *constants}:
                cause = f"is not a part of the same table as {first.name}: only one has the column {shown(min(odd))}"
                raise InputError(f"{part.name}: {cause}")

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        before = 0
        for part, constants in self._parts:
            # Some column has to be read to count the rows.
            stored = [name for name in columns if name in part.names] or part.names[:1]
            yield from (self.piece(self._rows, piece, columns, constants, before) for piece in part.pieces(stored))
            before += part.row_count

    def holds_lists(self, column: str) -> bool:
        return any(column in part.names and part.holds_lists(column) for part, _ in self._parts)

    def _rows(self, piece: Callable[[], Rows], columns: Sequence[str], constants: dict[str, str], before: int) -> Rows:
        rows = piece()
        cells = {name: _repeated(text, len(rows)) for name, text in constants.items()} | dict(rows.columns)
        return Rows(self.name, {name: cells[name] for name in columns}, first_row=before + rows.first_row)


def _partition(path: str, folder: str) -> dict[str, str]:
    pairs = (name.partition("=") for name in os.path.relpath(path, folder).split(os.sep)[:-1])
    return {unquote(name): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for name, _, value in pairs}


def _repeated(text: str, count: int) -> Any:
    codes = from_numpy(np.zeros(count, np.int32))
    return pyarrow.chunked_array([pyarrow.DictionaryArray.from_arrays(codes, Ids.from_strings([text]).to_arrow())])


def _repeats_much(column: Any) -> bool:
    codes = to_numpy(pyarrow.chunked_array([column.indices]))
    is_few = 64 * len(column.dictionary) < len(codes) or 4 * np.count_nonzero(codes[1:] != codes[:-1]) < len(codes)
    # A dictionary of long texts that hardly repeat would grow to its whole row group, and be copied for each batch.
    is_long = _spelled_out_bytes(column) > 256 * len(codes) and 2 * len(column.dictionary) <= len(codes) + 1
    return bool(is_few or is_long)


def _spelled_out_bytes(column: Any) -> int:
    if not pyarrow.types.is_dictionary(column.type) or "string" not in str(column.type) or not len(column.dictionary):
        return int(column.get_total_buffer_size())
    lengths = np.diff(text_offsets(column.dictionary))
    if lengths.max() <= 64:
        return int(lengths.mean() * len(column))
    return int(lengths.take(to_numpy(pyarrow.chunked_array([column.indices])), mode="clip").sum())


SUFFIXES = (".parquet", ".parq", ".pq")
BARRED = None, None
HOLDS_GROUPS = True


def write(file: BinaryIO, blocks: Sequence[Block]) -> None:
    import pyarrow.parquet

    has_whole_grades = all(
        block.tag is None and (block.values % 1 == 0).all() and np.abs(block.values).max() < 2**53 for block in blocks
    )

    def table(block: Block) -> Any:
        columns = (block._replace(values=block.values.astype(np.int64)) if has_whole_grades else block).columns()
        arrays = [from_numpy(each) if isinstance(each, np.ndarray) else each for each in columns.values()]
        return pyarrow.Table.from_arrays(arrays, list(columns))

    # Arrow asks a file where it stands, which a pipe or a compressor cannot say.
    sink = io.BytesIO()
    repeating = ["query_id", "rank", "relevance", "subtopic_id"]
    with pyarrow.parquet.ParquetWriter(sink, table(blocks[0]).schema, use_dictionary=repeating) as writer:
        for part in map_ahead(table, blocks):
            writer.write_table(part)
    file.write(sink.getbuffer())
