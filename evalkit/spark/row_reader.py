"""On executors: from the rows of a run or qrels, however they are laid out, to packed rows."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from evalkit.core.errors import InputError, shown
from evalkit.core.options import HINTS_ARE_FLAGS
from evalkit.core.origin import Origin
from evalkit.inputs import nested
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats import trec
from evalkit.inputs.objects.frames import FrameTable
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles
from evalkit.inputs.rows import table_qrels, table_run
from evalkit.inputs.rows.id_columns import query_ids
from evalkit.inputs.system_vetoes import second_list
from evalkit.inputs.table import InputTable, Rows
from evalkit.inputs.vetoes import Claim
from evalkit.spark.batches import READ_BYTES, record_batch, sliced
from evalkit.spark.packing import MIXED_TAGS, PACKED, pack, terminated


class RowReader(NamedTuple):
    """How to read the run, which has a `claim`, or the qrels.

    Attributes:
        names: all of the input's columns.
        layout: of TREC text, whose lines are then the one column.
        tag: a column to read in the place of the documents, for the veto of several systems.
    """

    name: str
    names: list[str]
    roles: Roles
    reading: Reading
    origin: Origin
    claim: Claim | None
    layout: trec.Layout | None = None
    hints_are_flags: bool = False
    tag: str | None = None

    @property
    def paths(self) -> list[str]:
        if self.claim is None:
            return self.roles.paths
        return table_run.columns_of(self.roles, self.claim, self.roles.rank if self.tag else None)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(nested.split_path(self.names, path)[0] for path in self.paths))

    def packed(self, tables: Iterable[Any], partition: int) -> Iterator[Any]:
        """A fault travels as a row: raised here, Spark would try the task again and bury the message."""
        HINTS_ARE_FLAGS.set(self.hints_are_flags)
        position, block = partition << 33, None
        try:
            for block in sliced(tables, 2 * READ_BYTES):
                pieces = self._table(block).pieces(self.paths)
                for columns in (columns for piece in pieces for columns in self._packed_rows(piece())):
                    count = len(columns["query"])
                    constants = {
                        "is_run": np.full(count, self.claim is not None),
                        "position": position + np.arange(count),
                    }
                    position += count
                    yield record_batch(PACKED, columns | constants)
        except InputError as error:
            yield record_batch(PACKED, {"query": [""], "error": [_with_content(str(error), block)]})

    def _table(self, block: Any) -> InputTable:
        if self.layout is not None:
            lines = block.column(0).combine_chunks().cast(pyarrow.large_binary())
            text = terminated(lines, np.array([0, len(lines)]), b"\n")[0].as_py()
            return trec.TrecTable(InputFile(text, self.name), self.layout)
        table = FrameTable(self.name, self.columns, block.rename_columns(self.columns).column)
        table.is_thorough = True  # A schema gives every row the same keys.
        if self.claim is None:
            return table_qrels.flat(table, self.roles, self.reading)
        return table_run.flat(table, self.roles, self.claim)

    def _packed_rows(self, rows: Rows) -> Iterator[dict[str, Any]]:
        roles, claim = self.roles, self.claim
        if claim is None:
            qrels, ungraded = table_qrels.rows_qrels(rows, roles, self.reading.grade_words())
            yield pack(qrels.select(qrels.sizes.nonzero()[0]))
            by_model = 0 if qrels.by_model is None else int(qrels.by_model.sum())
            if ungraded or by_model:
                yield {"query": [""], "ungraded": [ungraded], "by_model": [by_model]}
            return
        if self.tag:
            yield pack(table_run.tagged_run(rows, roles, self.tag))
            return
        stretches = query_ids(rows, roles.query)[0]
        if roles.is_listed and (veto := second_list(self.name, [stretches])):
            raise veto
        run = table_run.rows_run(rows, roles, claim, table_run.witness_of(roles, claim))
        columns = pack(run)
        columns["is_scattered"] = np.full(len(columns["query"]), len(stretches) > len(run.queries))
        if roles.tags and len(rows):
            tags = [rows.labels(tag)[0] for tag in roles.tags]
            joint = np.concatenate([each.hashes() for each in tags]).sum().view(np.int64)
            columns["tags"] = np.full(len(columns["query"]), joint if max(map(len, tags)) == 1 else MIXED_TAGS)
        yield columns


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
