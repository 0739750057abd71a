"""A collection's documents, in batches: their ids, the text fields to index, and the numeric fields.

The title and the body are indexed, and a notice names any other text columns. If no column has a body's usual name, all
text columns are indexed. Nested values, such as BEIR's `metadata`, are not read. A repeated id is refused with both of
its lines. The text of a document or query from ir_datasets is its `default_text()`.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, samples, shown
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.options import hint
from evalkit.core.parallel import map_ahead
from evalkit.inputs.column_names import key, named_column, usual_names
from evalkit.inputs.table_reader import InputTable, Rows
from evalkit.retrieval.collections.dataset_table import DatasetTable
from evalkit.retrieval.collections.numeric_fields import NumericFields
from evalkit.retrieval.collections.sources import check_ids, id_column, open_documents
from evalkit.retrieval.collections.trec_documents import TrecDocuments

_BATCH_BYTES = 1 << 24


class Documents:
    """Reads the source through `batches`. After that, `ids`, `numbers` and `notices` describe all the documents."""

    def __init__(self, source: Any, fields: Sequence[str] | None = None) -> None:
        self._table = table = open_documents(source, fields or ())
        self.name = table.name
        self.notices: list[str] = []
        self.numbers: dict[str, Floats] = {}
        self._id = id_column(table, "document_id", "text", bool(fields)) if table.has_header else table.names[0]
        others = [name for name in table.names if name != self._id and name and not name.startswith("Unnamed: ")]
        chosen = [named_column(others, name, self.name) for name in fields or ()]
        chosen += table.texts if isinstance(table, DatasetTable) else []
        self._texts = list(dict.fromkeys(chosen)) or self._usual_fields(others)
        self.fields = tuple(_field_name(table, name) for name in self._texts)
        self._others, self._is_chosen = [name for name in others if name not in self._texts], bool(chosen)
        self._ids: list[Ids] = []
        self._lines: list[Ints] = []

    def batches(self) -> Iterator[list[Any]]:
        """For each run of documents, one chunked Arrow array of strings to a field."""
        import pyarrow

        held: list[Any] = []
        numeric = self._numeric_fields(self._others)
        for rows in self._parts([self._id, *self._texts, *numeric.names]):
            self._ids.append(rows.ids(self._id))
            self._lines += [] if rows.lines is None else [rows.lines]
            numeric.add(rows)
            columns = [rows.text(name, allow_empty=True).cast(pyarrow.large_string()) for name in self._texts]
            table = pyarrow.Table.from_arrays(columns, names=self._texts)
            step = max(len(table) * _BATCH_BYTES // table.nbytes, 1)
            for start in range(0, len(table), step):
                held.append(table.slice(start, step))
                if 2 * sum(part.nbytes for part in held) > _BATCH_BYTES:
                    yield pyarrow.concat_tables(held).columns
                    held = []
        if held:
            yield pyarrow.concat_tables(held).columns
        if not self._ids:
            raise InputError(f"{self.name}: there are no documents")
        if isinstance(self._table, TrecDocuments) and self._table.absent:
            raise InputError(f"{self.name}: no document has <{shown(min(self._table.absent))}>")
        numbers = numeric.values(self.notices)
        self.numbers = {name: values for name, values in numbers.items() if not np.isnan(values).all()}
        unused = [name for name in self._others if name not in {*numeric.names, *numeric.nested}]
        unused += sorted(self._table.unread) if isinstance(self._table, TrecDocuments) else []
        if unused and not self._is_chosen:
            indexed = " and ".join(map(shown, self._texts))
            self.notices.append(
                f"{self.name}: indexed {indexed}, not {samples(unused, 8)}; choose with {hint('fields')}"
            )

    def find(self, ids: Sequence[str]) -> Iterator[tuple[str, str, str]]:
        """The id, title and body of those with these distinct ids. Only a few blocks are in memory at a time."""
        if isinstance(self._table, DatasetTable):
            self._table.keep_to(ids)
        wanted = IdIndex(Ids.from_strings(ids))
        titles = _with_role(self._texts, "title")[:1] if len(self._texts) > 1 else []
        bodies = [name for name in self._texts if name not in titles]
        for rows in self._parts([self._id, *self._texts]):
            places, found = wanted.match(rows.ids(self._id))
            kept = rows.take(places)
            cells = {name: kept.text(name, allow_empty=True).to_pylist() for name in self._texts} if len(found) else {}
            for row, number in enumerate(found.tolist()):
                title, body = ("\n".join(cells[name][row] for name in part) for part in (titles, bodies))
                yield ids[number], title, body

    def ids(self) -> Ids:
        ids, lines = Ids.concatenate(self._ids), np.concatenate(self._lines) if self._lines else None
        check_ids(ids, Rows(self.name, {}, lines), "document", self._table.has_header)
        return ids

    def _parts(self, names: Sequence[str]) -> Iterator[Rows]:
        return filter(len, map_ahead(lambda piece: piece(), self._table.pieces(names)))

    def _numeric_fields(self, names: Sequence[str]) -> NumericFields:
        return NumericFields(self._table, set(names) - {*_with_role(names, "title"), *_with_role(names, "text")})

    def _usual_fields(self, names: list[str]) -> list[str]:
        """The title and the body; or, where none has a body's usual name, every column that is no feature."""
        titles, bodies = _with_role(names, "title"), _with_role(names, "text")
        if not bodies:
            numeric = self._numeric_fields(names)
            for rows in self._parts([self._id, *numeric.names]) if numeric.names else ():
                numeric.add(rows)
                if not numeric.names:
                    break
            no_texts = {*titles, *numeric.values(self.notices), *numeric.nested}
            bodies = [name for name in names if name not in no_texts]
        if not titles + bodies:
            raise InputError(
                f"{self.name}: a document needs an id and a text; name the text's column with {hint('fields')}"
            )
        return titles + bodies


def _with_role(names: Iterable[str], role: str) -> list[str]:
    return [name for name in names if key(name) in map(key, usual_names(role))]


def _field_name(table: InputTable, column: str) -> str:
    return column if table.has_header else "text" if len(table.names) == 2 else f"column{column}"
