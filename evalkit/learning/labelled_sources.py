"""Whatever holds a classifier's rows, as a table. Labels are words too, so telling a header takes more than names."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit.core.errors import InputError
from evalkit.inputs.cell_kinds import are_numbers
from evalkit.inputs.files import InputFile
from evalkit.inputs.letor_files import is_letor
from evalkit.inputs.roles import key, usual_names
from evalkit.inputs.table_reader import InputTable, Rows, open_table


def open_rows(
    source: Any, name: str, expected: Sequence[str | None], labels: set[str | None] | None = None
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
    usual = set(usual_names("label", "id", "title", "text")) - {key(label or "") for label in labels or ()}
    expect = [*usual, *filter(None, expected)]
    sheet = open_table(source, expect=expect, header=None, name=name)
    if sheet.has_header and not _is_data(sheet):
        return sheet.read(), True
    if not sheet.has_header and not _starts_with_names(rows := sheet.read(), expect, is_training=labels is None):
        return rows, False
    return open_table(source, header=not sheet.has_header, name=name).read(), not sheet.has_header


def _is_data(sheet: InputTable) -> bool:
    """Whether what was taken for the header is a row whose label is a word such as `relevant` or `title`."""
    below = [row for row in sheet.sample if list(row) != sheet.names]
    repeated = {name for row in below for name, cell in zip(sheet.names, row, strict=False) if name == cell}
    recurs = any(name and not are_numbers([name]) for name in repeated)
    is_known = sum(key(name) in usual_names("label", "id", "title", "text") for name in sheet.names) > 1
    is_wordy = len(sheet.names) == 2 and any(len(name.split()) > 3 for name in sheet.names)
    return bool(below) and not is_known and (recurs or is_wordy)


def _starts_with_names(rows: Rows, expected: list[str], *, is_training: bool) -> bool:
    """Whether the first row is a header such as `0,1,2,label`, or `review,sentiment` above longer texts."""
    for name in rows.names[0], rows.names[-1]:
        first, *below = rows.text(name, allow_empty=True).to_pylist()
        if key(first) in map(key, expected) and not are_numbers([first]) and below and first not in below:
            return True
    if not is_training or len(rows) < 3:
        return False
    columns = [rows.text(name, allow_empty=True).to_pylist() for name in rows.names[:8]]
    words = max(len(column[0].split()) for column in columns)
    if words > 2 or any(column[0] in column[1:] for column in columns):
        return False
    return any(np.median([len(cell.split()) for cell in column[1:100]]) > words for column in columns)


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
