"""Whatever holds documents or queries, as a table: a file, a data frame, a dict, or a collection of ir_datasets."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from evalkit.core.errors import InputError, shown
from evalkit.core.ids import id_text
from evalkit.inputs.cell_kinds import first_cells
from evalkit.inputs.datasets import dataset_id, fetching
from evalkit.inputs.formats.jsonl import JsonLinesTable
from evalkit.inputs.roles import find_column, key, names_an_id, require_column, usual_names
from evalkit.inputs.table_reader import InputTable, Rows, open_table

_RECORDS_AT_ONCE = 1 << 14
_PLAIN_TYPES = (str, int, float)


def open_documents(source: Any, fields: Sequence[str] | None) -> InputTable:
    if hasattr(source, "docs_iter"):
        has_body = any(key(name) in usual_names("text") for name in _plain_fields(source.docs_cls()))
        return DatasetSheet(source, source.docs_iter, source.docs_cls(), default_text=not (fields or has_body))
    sheet = _open(source, "documents", "document_id", "title", "text")
    if isinstance(sheet, JsonLinesTable):
        # BEIR's metadata is nested and of any shape: it is no field, and parsing it would take most of the time.
        sheet.names = [name for name in sheet.names if name != "metadata" or name in (fields or ())]
        # The first records need not have a title for later ones to have it.
        sheet.names += ["title"] * ("title" not in map(key, sheet.names))
    return sheet


def open_queries(source: Any, field: str | None) -> InputTable:
    if hasattr(source, "queries_iter"):
        return DatasetSheet(source, source.queries_iter, source.queries_cls(), default_text=field is None)
    return _open(source, "queries", "query_id", "query_text")


def id_column(sheet: InputTable, role: str, text_role: str, text_is_named: bool) -> str:
    """The header's column of ids. One called `query` or `document` may as well be the text, so its cells decide."""
    found, first = find_column(sheet.names, role, sheet.name), next(iter(sheet.names), "")
    texts = [name for name in sheet.names if key(name) in map(key, usual_names(text_role))]
    if (found is None or [found] == texts) and (_may_name_ids(first) or key(first).endswith("id")):
        return first
    column = found or require_column(sheet.names, role, sheet.name)
    if column in texts and not text_is_named:
        rows = sheet.join([piece() for piece in islice(sheet.pieces(list(filter(None, sheet.names))), 1)])
        spaced = [name for name in rows.names if " " in "".join(first_cells(rows, name))]
        if column in spaced or (not spaced and texts == [column]):
            raise InputError(f"{sheet.name}: {shown(column)} looks like the text, so add a column called id")
    return column


def _open(source: Any, name: str, id_role: str, *text_roles: str) -> InputTable:
    table, expect = _as_table(source, id_role), usual_names(id_role, *text_roles)
    sheet = open_table(table, expect=expect, header=None, name=name)
    if not sheet.has_header and sheet.sample and _starts_with_names(sheet.sample):
        sheet = open_table(table, expect=sheet.sample[0], name=name)
    # With no quotes, words with spaces between them may be a text alone as well as an id and a text.
    if sheet.separator == " " and not any(" " in cell for row in sheet.sample for cell in row):
        raise InputError(f"{sheet.name}: each line needs an id and a text, with a tab between them or under a header")
    return sheet


def _starts_with_names(sample: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is a header in unusual words: it is short, and its first cell is unlike the ids below."""
    first, *below = (row[0] for row in sample)
    if any(len(cell.split()) > 2 or re.search(r"\d", cell) for cell in sample[0]):
        return False
    # `MOVIEID` hides its last word, and looks like `Madrid` but for the single words beside it.
    is_run_on = key(first).endswith("id") and " " not in "".join(sample[0])
    is_named = (is_run_on or _may_name_ids(first)) and not any(map(_may_name_ids, below))
    return is_named or (len(below) > 1 and all(re.search(r"\d", cell) for cell in below))


def _may_name_ids(name: str) -> bool:
    return names_an_id(name) or key(name) in usual_names("first_id")


def _as_table(source: Any, id_role: str) -> Any:
    """`{id: text}` and `{id: {field: value}}` become columns; a dict of columns and all else are tables already."""
    if not isinstance(source, Mapping):
        return source
    if not isinstance(first := next((each for each in source.values() if each is not None), ""), str | Mapping):
        return source
    ids = [each if type(each) is str else id_text(each) for each in source]
    if isinstance(first, str):
        return {"id": ids, "text": list(source.values())}
    if not all(isinstance(record, Mapping) for record in source.values()):
        raise InputError("each id needs a text, or each a dict of fields")
    nested = {name for name, value in first.items() if isinstance(value, Mapping)}
    names = dict.fromkeys(name for record in source.values() for name in record if name not in nested)
    # The dict's keys are the ids, whatever other id a record has.
    rivals = set(map(key, usual_names(id_role)[: usual_names(id_role).index("id") + 1]))
    own = [name for name in names if key(str(name)) not in rivals]
    return {"id": ids} | {name: [record.get(name) for record in source.values()] for name in own}


class DatasetSheet(InputTable):
    """ir_datasets' records, whose first field is the id. With `default_text` they have only that and their own text."""

    def __init__(self, dataset: Any, records: Callable[[], Iterable[Any]], kind: Any, *, default_text: bool) -> None:
        self.name, self._records = dataset_id(dataset) or "the collection", records
        self._default_text = default_text and hasattr(kind, "default_text")
        self._id = kind._fields[0]
        self.names = [self._id, "text"] if self._default_text else _plain_fields(kind)

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        with fetching(self.name, "the collection"):
            records = iter(self._records())
            while batch := list(islice(records, _RECORDS_AT_ONCE)):
                yield partial(open_table({name: self._column(batch, name) for name in columns}, name=self.name).read)

    def _column(self, records: list[Any], name: str) -> list[Any]:
        if self._default_text and name != self._id:
            return [record.default_text() for record in records]
        return [getattr(record, name) for record in records]


def _plain_fields(kind: Any) -> list[str]:
    return [name for name, annotation in kind.__annotations__.items() if annotation in _PLAIN_TYPES]
