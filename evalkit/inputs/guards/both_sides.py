"""One table as both the run and the qrels. If both read the same columns, every ranking is perfect."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from evalkit.core.errors import InputError, shown
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats import find_reader
from evalkit.inputs.layouts import table_of
from evalkit.inputs.listed import number_column
from evalkit.inputs.load import table_in_memory
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import has_role_names, named_roles

_KINDS = ("run", "qrels")


def refuse_same_columns(source: Any, reading: Reading) -> None:
    """A table that holds nothing else passes: scoring qrels against themselves is how people find the ideal score."""
    if reading.columns("qrels").get("grade", "none") != "none":
        return
    column = None
    with suppress(InputError):  # Reading will say why.
        column = _shared_column(table, reading) if (table := _named_table(source, reading)) else None
    if column:
        name = source.name if isinstance(source, InputFile) else "the table"
        raise InputError(
            f"{name}: {shown(column)} would be read as both the run and the qrels, which makes every ranking perfect; "
            "name the judgments with --qrels-columns doc=COLUMN or grade=COLUMN, and use --rank-by rank if ranks "
            "order the run"
        )


def _named_table(source: Any, reading: Reading) -> Any:
    chosen = reading.columns("run")
    if isinstance(source, InputFile):
        source.assume_encoding(reading.encoding)
        table = None if find_reader(source, chosen) else table_of(source, "run", chosen)
    elif isinstance(source, Iterator | str) or (isinstance(source, Mapping) and not has_role_names(source, chosen)):
        return None
    else:
        table = table_in_memory(source, "run")
    return table if table and table.has_header else None


def _shared_column(table: Any, reading: Reading) -> str | None:
    run, qrels = (
        named_roles(table.names, kind, reading.columns(kind), table.name, holds_lists=table.holds_lists)
        for kind in _KINDS
    )
    ordering = number_column(table.name, run, "run", reading)[0]
    if run.doc != qrels.doc or qrels.value not in (None, ordering):
        return None
    read = [name for name in (run.query, run.doc, ordering) if name]
    has_more = any(name and name not in read for name in table.names)
    if not table.holds_lists(run.doc):
        return (qrels.value or run.doc) if has_more else None
    from evalkit.inputs.list_columns import lists_of

    # Records in the lists may have both a score and a grade.
    if (first := next(table.pieces(read), None)) is None or not len(rows := first()):
        return None
    scores = lists_of(rows, run, "run", reading).numbers
    grades = lists_of(rows, qrels, "qrels", reading).numbers
    if grades is None:
        return run.doc if has_more else None
    return run.doc if scores is not None and np.array_equal(scores, grades) else None
