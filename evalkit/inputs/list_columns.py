"""Tables with a row to each query and its documents as a list, as recommenders and RAG logs have them."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute

from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.core.arrow_buffers import to_numpy
from evalkit.core.errors import InputError, shown
from evalkit.core.qrels import Qrels
from evalkit.core.stream import RunStream
from evalkit.inputs.cells import CellTable, first_cells
from evalkit.inputs.listed import Lists, number_column, read_lists, record_columns
from evalkit.inputs.objects.frames import FrameTable, to_column
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles, key
from evalkit.inputs.table import Rows

_LISTING = re.compile(r"^\[|[,;|\s]")


def read_list_table(table: Any, roles: Roles, kind: str, reading: Reading) -> RunStream | Qrels:
    if kind == "run" and isinstance(table, FrameTable) and table.holds_sets(roles.doc):
        raise InputError(f"{table.name}: {shown(roles.doc)} holds sets, which have no order; the run comes first")
    columns = [name for name in (roles.query, roles.doc, number_column(table.name, roles, kind, reading)[0]) if name]

    def blocks() -> Iterator[Callable[[], Lists]]:
        return (partial(lambda rows: lists_of(rows(), roles, kind, reading), rows) for rows in table.pieces(columns))

    return read_lists(table.name, blocks, kind, reading, roles.meaning)


def lists_of(rows: Rows, roles: Roles, kind: str, reading: Reading) -> Lists:
    """From one block, whose lists hold ids, pairs or records. Their numbers may stand beside them, as lists too."""
    items, sizes = _flattened(rows, roles.doc)
    fields = _fields(items, roles.doc, kind, rows.name)
    outer = [name for name in (roles.doc, roles.value, roles.rank) if name]
    doc, number, meaning = record_columns(list(fields), kind, rows.name, reading, outer)
    beside, beside_meaning = number_column(rows.name, roles, kind, reading)
    if beside:
        number, meaning = beside, beside_meaning
        fields[number], number_sizes = _flattened(rows, number)
        if (differs := number_sizes != sizes).any():
            raise rows.error(int(differs.argmax()), f"{shown(number)} does not have one number for each document")
    flat = Rows(rows.name, fields, rows.row_numbers.repeat(sizes))
    what = "the grade" if kind == "qrels" else "the rank" if meaning == "rank" else "the score"
    numbers = flat.numbers(number, allow_infinite=kind == "run", what=what) if number else None
    queries, docs = rows.ids(roles.query, what="the query id"), flat.ids(doc, what="a document id")
    return Lists(rows.name, queries, segments.offsets_of(sizes), docs, numbers, meaning)


def refuse_lists_as_text(table: CellTable, roles: Roles) -> None:
    """A cell such as `a, b` would be one id that matches nothing, while the cells that list one id do match."""
    queries, docs = first_cells(table, [roles.query, roles.doc])
    if len(set(queries)) == len(queries) and (listing := next(filter(_LISTING.search, docs), None)):
        raise InputError(
            f"{table.name}: {shown(roles.doc)} seems to hold lists as text, such as {shown(listing)}; give each "
            "document a row, or use real lists as in JSON Lines; if that is one id, call the column doc_id"
        )


def _flattened(rows: Rows, name: str) -> tuple[Any, Ints]:
    """A column's lists end to end, and the size of each. A missing list is empty."""
    lists = rows.column(name)
    if pyarrow.types.is_struct(lists.type):
        # Dicts that became a struct each have the keys of all the others.
        dicts = [{doc: it for doc, it in (docs or {}).items() if it is not None} for docs in lists.to_pylist()]
        lists = to_column(dicts, name, rows.name)
    elif pyarrow.types.is_map(lists.type):
        entry = pyarrow.struct([lists.type.key_field, lists.type.item_field])
        lists = lists.cast(pyarrow.list_(entry))
    if lists.null_count == len(lists):
        return pyarrow.chunked_array([], pyarrow.string()), np.zeros(len(lists), np.int64)
    if not pyarrow.types.is_nested(lists.type):
        raise InputError(f"{rows.name}: {shown(name)} does not hold a list in each row, as the documents' column does")
    return pyarrow.compute.list_flatten(lists), _sizes(lists)


def _sizes(lists: Any) -> Ints:
    lengths = pyarrow.compute.list_value_length(lists)
    return to_numpy(lengths.fill_null(0) if lengths.null_count else lengths).astype(np.int64)


def _fields(items: Any, column: str, kind: str, source: str) -> dict[str, Any]:
    """The items of a column's lists as named columns."""
    if not pyarrow.types.is_nested(items.type):
        return {"id": items}
    if pyarrow.types.is_struct(items.type):
        names, parts = [field.name for field in items.type], items.flatten()
        # A map's entries and what Spark's ALS recommends are pairs, whatever the id is called.
        is_pair = names == ["key", "value"] or (key(column) == "recommendations" and names[1:] == ["rating"])
        if not is_pair:
            return dict(zip(names, parts, strict=True))
    elif (_sizes(items) == 2).all():
        parts = [pyarrow.compute.list_element(items, place) for place in (0, 1)]
    else:
        raise InputError(f"{source}: {shown(column)} lists neither ids, records nor (document, number) pairs")
    return dict(zip(("id", "score" if kind == "run" else "grade"), parts, strict=True))
