"""Whatever holds a classifier's rows, as a table."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from evalkit.core.errors import InputError
from evalkit.inputs.column_names import key, usual_names
from evalkit.inputs.files import InputFile
from evalkit.inputs.letor_files import is_letor
from evalkit.inputs.table_reader import Rows, open_table

# `relevant` is more often a label than the name of their column.
_HEADER_NAMES = set(usual_names("label", "id", "title", "text")) - {"relevant"}
_HEADER_NAMES |= {"sentiment", "intent", "review", "sentence", "tweet"}


def open_rows(
    source: Any, name: str, expected: Sequence[str | None], labels: Iterable[str | None] = ()
) -> tuple[Rows, bool]:
    """The rows, and whether they have a header. A word among the known `labels` is not a column's name."""
    if isinstance(source, tuple) and len(source) == 2 and not isinstance(source[0], str):
        source = _as_columns(source[0], name) | {"label": source[1]}
    elif (hasattr(source, "ndim") and not hasattr(source, "columns")) or _is_bare_list(source):
        source = _as_columns(source, name)
    elif isinstance(source, str | os.PathLike):
        # Standard input must last for a second look.
        source = InputFile(source)
    if isinstance(source, InputFile) and is_letor(source):
        raise InputError(f"{source.name} has SVMlight rows, which are for `evalkit train`; classify takes a table")
    usual = set(map(key, _HEADER_NAMES)) - {key(label or "") for label in labels}
    sheet = open_table(source, expect=[*usual, *filter(None, expected)], header=None, name=name)
    return sheet.read(), sheet.has_header


def _is_bare_list(source: Any) -> bool:
    return isinstance(source, list) and not all(isinstance(row, dict) for row in source)


def _as_columns(values: Any, name: str) -> dict[str, Any]:
    import pyarrow

    if hasattr(values, "columns"):
        return {str(column): values[column] for column in values.columns}
    if not hasattr(values, "toarray") and all(isinstance(value, str) for value in values):
        return {"text": list(values)}
    try:
        matrix = np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)
        return {"vector": pyarrow.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])}
    except (TypeError, ValueError, IndexError):
        raise InputError(f"{name} must be texts, or vectors of one length") from None
