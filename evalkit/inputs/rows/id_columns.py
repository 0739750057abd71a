"""The ids of queries and documents, from one column or from several with `#` between their cells."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from evalkit.core.arrays import Ints
from evalkit.core.ids import Ids
from evalkit.inputs.rows.details import ids_of_texts, texts_of
from evalkit.inputs.table import Rows


def doc_ids(rows: Rows, columns: Sequence[str], are_texts: bool = False) -> Ids:
    """A later part may be empty, as the page of a web page is."""
    if are_texts:
        return ids_of_texts(texts_of(rows, columns[0]))
    first = rows.ids(columns[0], what="the document id")
    return _joined([first, *(rows.optional_ids(column) for column in columns[1:])])


def query_ids(rows: Rows, columns: Sequence[str]) -> tuple[Ids, Ints]:
    """The id of each stretch of rows that have the same one, and the stretches' offsets."""
    parts = [rows.stretches(column, what="the query id") for column in columns]
    offsets = parts[0][1]
    if all(np.array_equal(offsets, own) for _, own in parts[1:]):
        return _joined([ids for ids, _ in parts]), offsets
    offsets = reduce(np.union1d, (own for _, own in parts))
    return _joined([ids.take(own.searchsorted(offsets[:-1], "right") - 1) for ids, own in parts]), offsets


def _joined(parts: Sequence[Ids]) -> Ids:
    if len(parts) == 1:
        return parts[0]
    import pyarrow.compute as pc

    between = Ids.from_strings(["#"]).to_arrow()[0]
    return Ids.from_arrow(pc.binary_join_element_wise(*(ids.to_arrow() for ids in parts), between))
