"""Lists of ids: of queries, of documents, or of passages with their documents."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from evalkit.core.errors import InputError
from evalkit.core.ids import Ids, id_text
from evalkit.inputs.column_names import find_column, key, usual_names
from evalkit.inputs.datasets import fetching, is_dataset, load_dataset
from evalkit.inputs.file_types import container_of
from evalkit.inputs.files import InputFile, as_input_file
from evalkit.inputs.lines import decoded, line_blocks
from evalkit.inputs.table_reader import InputTable, open_table
from evalkit.inputs.topics import open_topics

# A hashtag is an id.
_COMMENT = re.compile(r"#(?!\w+$)")
_PASSAGE_NAMES = ("passage_id", "pid", "passage", "chunk_id", "chunk", "segment_id", "id")
_PARENT_NAMES = ("parent", "parent_id", "doc_id", "docno", "document_id", "doc", "document")


def load_ids(source: Any, role: str) -> Ids | None:
    """Of each `query` or `doc`, from a list, a file or a collection of ir_datasets."""
    if source is None:
        return None
    if is_dataset(source):
        dataset = load_dataset(source)
        if not (dataset.has_queries() if role == "query" else dataset.has_docs()):
            raise InputError(f"{source} has no {'queries' if role == 'query' else 'documents'}")
        with fetching(source, "it"):
            records = dataset.queries_iter() if role == "query" else dataset.docs_iter()
            return Ids.from_strings([record[0] for record in records])
    if isinstance(source, str | os.PathLike | InputFile):
        return read_ids(source, role)
    if not isinstance(source, Iterable):
        raise InputError(f"expected ids, a file of them or an ir_datasets collection, not {type(source).__name__}")
    return Ids.from_strings(list(map(id_text, source)))


def read_id_list(path: str | os.PathLike[str] | InputFile, role: str = "query") -> list[str]:
    return read_ids(path, role).tolist()


def read_ids(path: str | os.PathLike[str] | InputFile, role: str) -> Ids:
    """One id to a line, or a table's `query` or `doc` column, or its first. A TREC file of topics serves too."""
    file = as_input_file(path)
    if role == "query" and (topics := open_topics(file, may_be_ids=True)):
        return _column(topics, "id")
    names = usual_names(role, "id")
    sheet = open_table(file, expect=names, header=None)
    if column := find_column(sheet.names, role, sheet.name) or find_column(sheet.names, "id", sheet.name):
        return _column(sheet, column)
    if container_of(file) != "text":
        raise InputError(f"{sheet.name}: has no {role} column; call one {names[0]}")
    # Ids may hold spaces and commas, so only a tab ends one, unless every line has the same number of columns.
    if len(sheet.names) >= (4 if sheet.separator == " " else 2):
        with suppress(InputError):
            if len(ids := _column(open_table(file, header=False), "1")) > 1:
                return ids
    return Ids.concatenate([_first_cells(decoded(block, file.name, line)) for block, line in line_blocks(file)])


def read_id_pairs(path: str | os.PathLike[str] | InputFile) -> tuple[Ids, Ids]:
    """Passages and their documents: two columns in that order, or a table whose header names them."""
    sheet = open_table(path, expect=_PASSAGE_NAMES + _PARENT_NAMES, header=None)
    by_key = {key(name): name for name in sheet.names}
    passage, parent = (
        next((by_key[key(name)] for name in names if key(name) in by_key), None)
        for names in (_PASSAGE_NAMES, _PARENT_NAMES)
    )
    if passage is None or parent is None:
        if len(sheet.names) != 2:
            raise InputError(f"{sheet.name}: expected two columns, a passage's id and its document's")
        passage, parent = sheet.names
    rows = sheet.read([passage, parent])
    return rows.ids(passage), rows.ids(parent)


def _column(sheet: InputTable, name: str) -> Ids:
    return sheet.read([name]).ids(name)


def _first_cells(text: str) -> Ids:
    cells = (line.strip().partition("\t")[0].strip() for line in text.split("\n"))
    return Ids.from_strings([cell for cell in cells if cell and not _COMMENT.match(cell)])
