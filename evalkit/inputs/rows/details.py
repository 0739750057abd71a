"""Each row's span, pages, text and title, as `Grouped.details` holds them."""

from collections.abc import Collection, Mapping

import numpy as np

from evalkit.core.arrays import Array
from evalkit.core.errors import InputError
from evalkit.core.ids import MAX_ID_BYTES, Ids
from evalkit.inputs import nested
from evalkit.inputs.table import Rows

TEXTS = ("text", "title")


def read_details(rows: Rows, paths: Mapping[str, str]) -> dict[str, Array]:
    """A cell that is no number is NaN, and is refused only by a scoring that needs it."""
    return {role: (texts_of if role in TEXTS else _numbers)(rows, path) for role, path in paths.items()}


def texts_of(rows: Rows, column: str) -> Array:
    cells = rows.columns.get(column)
    if not isinstance(cells, list) or not set(map(type, cells)) <= {str}:
        if isinstance(cells, list) and nested.is_nested(nested.first_filled(cells)):
            raise InputError(f"{rows.name}: {column} holds records, not texts")
        cells = rows.text(column, allow_empty=True).to_pylist()
    texts = np.empty(len(cells), object)
    texts[:] = cells
    return texts


def ids_of_texts(texts: Collection[str]) -> Ids:
    """For rows that have only a text: as much of it as an id can hold."""
    longest = MAX_ID_BYTES // 4
    return Ids.from_strings([text[:longest].replace("\0", " ") or " " for text in texts])


def _numbers(rows: Rows, column: str) -> Array:
    try:
        return rows.ranks(column).astype(np.float64)
    except InputError:
        return np.full(len(rows), np.nan)
