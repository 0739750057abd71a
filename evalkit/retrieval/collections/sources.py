"""Whatever holds documents or queries, as a table: a file, a data frame, a dict, or a collection of ir_datasets."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.core.errors import InputError, shown
from evalkit.core.grouped import may_repeat
from evalkit.core.ids import Ids, id_text
from evalkit.inputs.column_names import find_column, key, names_an_id, require_column, usual_names
from evalkit.inputs.files import InputFile, as_input_file
from evalkit.inputs.formats.jsonl import JsonLinesTable
from evalkit.inputs.lines import line_blocks
from evalkit.inputs.table_reader import InputTable, Rows, open_table
from evalkit.inputs.topics import open_topics
from evalkit.retrieval.collections.dataset_table import DatasetTable
from evalkit.retrieval.collections.tabbed import TabbedTexts
from evalkit.retrieval.collections.trec_documents import open_trec_documents


def open_documents(source: Any, fields: Sequence[str]) -> InputTable:
    if hasattr(source, "docs_iter"):
        return DatasetTable(source, "docs", default_text=not fields)
    expect = usual_names("document_id", "title", "text")
    if not isinstance(source, str | os.PathLike | InputFile):
        return open_table(_as_table(source, "document_id"), name="documents")
    table = open_trec_documents(file := as_input_file(source), fields) or _open_file(file, expect)
    if isinstance(table, JsonLinesTable):
        # BEIR's metadata is nested and of any shape: it is no field.
        table.names = [name for name in table.names if name != "metadata" or name in fields]
    return table


def open_queries(source: Any, field: str | None) -> InputTable:
    if hasattr(source, "queries_iter"):
        return DatasetTable(source, "queries", default_text=field is None)
    if not isinstance(source, str | os.PathLike | InputFile):
        return open_table(_as_table(source, "query_id"), name="queries")
    return open_topics(file := as_input_file(source)) or _open_file(file, usual_names("query_id", "query_text"))


def id_column(table: InputTable, role: str, text_role: str, text_is_named: bool) -> str:
    """The header's column of ids.

    If no column has an id's usual name, the first column is the id, provided that it has a name like `movieId`,
    `article_id`, `name`, `url` or `file`. A column called `query` or `document` may as well be the text. It is the id
    only if it has no spaces and another column holds the text.
    """
    found, first = find_column(table.names, role, table.name), next(iter(table.names), "")
    texts = [name for name in table.names if key(name) in map(key, usual_names(text_role))]
    if (found is None or [found] == texts) and (_may_name_ids(first) or key(first).endswith("id")):
        return first
    column = found or require_column(table.names, role, table.name)
    if column in texts and not text_is_named:
        spaced = has_spaces(table, [column] if len(texts) > 1 else list(filter(None, table.names)))
        if column in spaced or (not spaced and texts == [column]):
            raise InputError(f"{table.name}: {shown(column)} looks like the text, so add a column called id")
    return column


def has_spaces(table: InputTable, names: Sequence[str]) -> set[str]:
    """Those of the columns that hold a space in any row."""
    import pyarrow.compute as pc

    spaced: set[str] = set()
    for rows in (piece() for piece in table.pieces(names)):
        for name in set(names) - spaced:
            if str(rows.column(name).type) in ("string", "large_string", "string_view"):
                cells = rows.text(name, allow_empty=True)
                spaced.update([name] if pc.any(pc.match_substring(cells, " ")).as_py() else [])
    return spaced


def check_ids(ids: Ids, rows: Rows, what: str, has_header: bool) -> None:
    """Refuse a repeated id, and a first row that may be a header.

    If only the first of three or more ids has no digit, that row may be a header in unknown words, and is refused.
    """
    import pyarrow.compute as pc

    may_be_header = not has_header and len(ids) > 2 and not re.search("[0-9]", ids[0])
    if may_be_header and pc.match_substring_regex(ids.to_arrow(), "[0-9]").false_count == 1:
        raise rows.error(0, f"{shown(ids[0])} may be a {what} or a header; give the file a header of id and text")
    if may_repeat([ids]):
        codes, firsts = ids.factorize()
        if len(repeated := (firsts[codes] != np.arange(len(ids))).nonzero()[0]):
            row = int(repeated[0])
            raise rows.error(row, f"{what} {shown(ids[row])} is also on {rows.place(int(firsts[codes[row]]))}")


def _open_file(file: InputFile, expect: list[str]) -> InputTable:
    lines = (line for block, _ in line_blocks(file) for line in block.split(b"\n"))
    first = next((line for line in lines if line.strip() and not line.startswith(b"#")), b"").decode(errors="replace")
    # No list holds every name like `recipe_id`.
    name = re.split("[\t,;|]", first, maxsplit=1)[0].strip('" ')
    table = open_table(file, expect=expect + [name] * _may_name_ids(name), header=None)
    before, tab, _ = first.partition("\t")
    # A text's own words, such as "query" and "text", are no header.
    has_header = table.has_header and (table.separator != " " or _may_name_ids(before))
    if tab and not has_header and not first.startswith('"') and table.separator not in before:
        return TabbedTexts(file, first.count("\t"))
    # With no quotes, words with spaces between them may be a text alone as well as an id and a text.
    if table.separator == " " and not any(b'"' in block for block, _ in line_blocks(file)):
        raise InputError(f"{table.name}: each line needs an id and a text, with a tab between them or under a header")
    return table


def _may_name_ids(name: str) -> bool:
    return (names_an_id(name) and not re.search(r"\d", name)) or key(name) in map(key, usual_names("first_id"))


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
