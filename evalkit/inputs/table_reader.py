"""The one reader of tables: CSV and TSV as people save them, JSON Lines, Parquet and data frames.

sheet = open_table(source, expect=usual_names("query", "weight"))
query, weight = (require_column(sheet.names, role, sheet.name) for role in ("query", "weight"))
rows = sheet.read([query, weight])
rows.ids(query), rows.numbers(weight)
"""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from evalkit.inputs.file_types import container_of
from evalkit.inputs.files import InputFile, as_input_file, in_encoding
from evalkit.inputs.table import InputTable, Rows

__all__ = ["InputTable", "Rows", "open_table", "read_table"]


def open_table(
    source: Any,
    *,
    expect: Iterable[str] = (),
    header: bool | None = True,
    name: str = "table",
    encoding: str | None = None,
) -> InputTable:
    """Look at the start of a file, or at a data frame, a dict of columns or a list of records.

    `expect` holds names that the header may have, which tell it from the titles above it. With `header=False` the
    columns of a CSV file are called "1", "2" and so on. With None they are unless the first row shows itself to be a
    header, by the rules in `header.py`. `name` stands in messages for a table that is not a file.
    `encoding` is that of a text file that is not UTF-8 or UTF-16.
    """
    if not isinstance(source, str | os.PathLike | InputFile):
        from evalkit.inputs.objects.frames import open_frame

        return open_frame(source, name)
    file = as_input_file(in_encoding(source, encoding))
    kind = container_of(file)
    if kind == "parquet":
        from evalkit.inputs.formats.parquet import open_parquet

        return open_parquet(file)
    if kind == "json":
        from evalkit.inputs.formats.jsonl import open_json

        return open_json(file)
    from evalkit.inputs.formats.csv import CsvTable

    return CsvTable(file, list(expect), header)


def read_table(source: Any, columns: Sequence[str] | None = None, *, name: str = "table") -> Rows:
    """These columns, or all, of a table with a header."""
    return open_table(source, expect=columns or (), name=name).read(columns)
