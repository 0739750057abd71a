"""On executors: from the rows of a run or qrels, however they are laid out, to packed rows."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from evalkit.core.errors import InputError, shown
from evalkit.inputs.cells import Cells
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats import trec
from evalkit.inputs.guards.direction import RankTrend
from evalkit.inputs.guards.systems import refuse_second_lists
from evalkit.inputs.list_columns import lists_of
from evalkit.inputs.listed import Lists
from evalkit.inputs.objects.frames import arrow_rows
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles
from evalkit.inputs.tabular import cells_qrels, cells_run
from evalkit.spark.packing import MIXED_TAGS, PACKED, pack, record_batch, terminated

_BLOCK_BYTES = 1 << 21


class Side(NamedTuple):
    """How to read the `run` or the `qrels`.

    Attributes:
        number: the column of grades, or the one that orders a run, as its `meaning` says.
        has_ranks: whether ranks beside the scores are to show which way those go.
        layout: of TREC text, whose lines are then the one column.
    """

    name: str
    kind: str
    roles: Roles
    reading: Reading
    number: str | None
    meaning: str = "score"
    has_ranks: bool = False
    has_lists: bool = False
    layout: trec.Layout | None = None

    @property
    def columns(self) -> list[str]:
        roles = self.roles
        named = roles.query, roles.doc, self.number, roles.rank if self.has_ranks else None, roles.group, *roles.tags
        return list(dict.fromkeys(filter(None, named)))

    def packed(self, tables: Iterable[Any]) -> Iterator[Any]:
        """A fault travels as a row: raised here, Spark would try the task again and bury the message."""
        from pyspark import TaskContext

        position, block = TaskContext.get().partitionId() << 33, None
        try:
            for block in _blocks(tables):
                for columns in self._packed_block(block):
                    count = len(columns["query"])
                    constants = {"is_run": np.full(count, self.kind == "run"), "position": position + np.arange(count)}
                    position += count
                    yield record_batch(PACKED, columns | constants)
        except InputError as error:
            yield record_batch(PACKED, {"query": [""], "error": [_with_content(str(error), block)]})

    def lists(self, table: Any) -> Lists:
        return lists_of(self._rows(table), self.roles, self.kind, self.reading)

    def _packed_block(self, table: Any) -> Iterator[dict[str, Any]]:
        if self.has_lists and self.kind == "run":
            refuse_second_lists(self.name, [(lists := self.lists(table)).queries])
            yield pack(lists.to_run())
        elif self.has_lists:
            qrels = self.lists(table).to_qrels()
            yield pack(qrels.select(qrels.sizes.nonzero()[0]))
        else:
            for cells in self._cells(table):
                yield self._pack_run(cells) if self.kind == "run" else pack(cells_qrels(self.name, cells, self.roles))

    def _rows(self, table: Any) -> Any:
        return arrow_rows(self.name, table.rename_columns(self.columns), 1)

    def _cells(self, table: Any) -> Iterable[Cells]:
        if self.layout is None:
            return [self._rows(table)]
        lines = table.column(0).combine_chunks().cast(pyarrow.large_binary())
        text = terminated(lines, np.array([0, len(lines)]), b"\n")[0].as_py()
        return (piece() for piece in trec.TrecTable(InputFile(text, self.name), self.layout).pieces([]))

    def _pack_run(self, cells: Cells) -> dict[str, Any]:
        roles, ranks = self.roles, None
        run = cells_run(self.name, cells, roles, self.number, self.meaning)
        if self.has_ranks:
            (trend := RankTrend()).observe(cells, roles, self.number or "", self.meaning)
            ranks = None if trend.has_fall else cells_run(self.name, cells, roles, roles.rank, "score").values
        columns = pack(run, ranks)
        if roles.tags and len(cells):
            hashes = np.sum([cells.labels(tag, np.arange(len(cells))).hashes() for tag in roles.tags], axis=0)
            tags = hashes.view(np.int64)[0] if (hashes == hashes[0]).all() else MIXED_TAGS
            columns["tags"] = np.full(len(columns["query"]), tags)
        return columns


def joined(batches: Iterable[Any]) -> Iterator[Any]:
    """Spark's batches are often too small to hide the cost of a NumPy call."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.get_total_buffer_size()) >= _BLOCK_BYTES:
            yield pyarrow.Table.from_batches(held).combine_chunks()
            held, size = [], 0
    if held:
        yield pyarrow.Table.from_batches(held).combine_chunks()


def _blocks(tables: Iterable[Any]) -> Iterator[Any]:
    """A table of lists may be far larger than its number of rows suggests."""
    for table in filter(len, tables):
        step = max(len(table) * 2 * _BLOCK_BYTES // max(table.nbytes, 1), 1)
        yield from (table.slice(first, step) for first in range(0, len(table), step))


def _with_content(message: str, table: Any) -> str:
    """A task sees a part of the input, so its row numbers mean nothing to the user; the row's content does."""

    def content(match: re.Match[str]) -> str:
        row = [column[int(match[2]) - 1] for column in table.columns]
        is_text = [cell.is_valid and cell.type == pyarrow.string() for cell in row]
        cells = [
            cell.as_buffer().to_pybytes().decode(errors="replace") if text else cell.as_py()
            for cell, text in zip(row, is_text, strict=True)
        ]
        return f"{match[1]} [{shown(' '.join(map(str, cells)), 200)}]"

    return message if table is None else re.sub(r"(?<=[,:] )(line|row) (\d+)", content, message, count=1)
