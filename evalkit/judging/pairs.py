"""The pairs of query and document to judge, from a pool or a sheet, in its order and with their texts."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.model_marks import is_marked, marks_among
from evalkit.core.options import hint, refuse_unused
from evalkit.core.results import Result
from evalkit.inputs.column_names import SAMPLE_DESIGN, among, find_column, key
from evalkit.inputs.files import as_input_file, in_encoding
from evalkit.inputs.json_text import read_json
from evalkit.inputs.load import open_source
from evalkit.inputs.objects.dicts import ByQuery, Dicts
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles, SampleError, find_roles
from evalkit.inputs.rows.id_columns import doc_ids, query_ids
from evalkit.inputs.rows.table_qrels import flat, grades_of
from evalkit.inputs.sample_sheet import SampleSheet
from evalkit.inputs.table import InputTable, Rows
from evalkit.judging.judge_options import TextOptions
from evalkit.retrieval.collections.collection import load_collection
from evalkit.retrieval.collections.texts import DocumentText, document_texts, query_texts

TEXT_COLUMNS = ("query_text", "description", "title", "text")
NEEDED_TEXTS = ("query_text", "text")
_NO_DOCUMENT = DocumentText("", "")


@dataclass(repr=False)
class Pairs:
    """Each list has an entry for each row.

    Attributes:
        texts: those of `TEXT_COLUMNS` that are known. A `description` is the query's, and a `title` the document's.
        grades: the sheet's own, NaN where a cell is empty or a model's; None if it has no such column.
        design: the cells of a sample's `SAMPLE_DESIGN`, which whoever writes its grades must keep.
        own_texts: those of `TEXT_COLUMNS` that the file itself has.
        whole: for a sample, all of the pool that it was drawn from, with no texts.
        inputs: what no output may replace.
        added: the columns that people added to a sample, such as notes.
    """

    name: str
    queries: list[str]
    docs: list[str]
    texts: dict[str, list[str]] = field(default_factory=dict)
    grades: Floats | None = None
    design: list[str] | None = None
    inputs: list[Any] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    own_texts: Sequence[str] = ()
    whole: "Pairs | None" = None
    added: dict[str, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.docs)

    def text(self, column: str) -> list[str]:
        """One of `TEXT_COLUMNS`, empty where it is not known."""
        return self.texts.get(column) or [""] * len(self)


def read_pairs(pool: Any, collection: Any = None, *, whole: bool = False, **options: Any) -> Pairs:
    """`options` are those of `TextOptions`. The collection's texts replace a sheet's own, which may have been cut.

    With `whole`, a sample stands for the pool that it was drawn from.
    """
    pairs = _read(pool, options.get("encoding"), needs_texts=collection is None)
    if whole and pairs.whole:
        if collection is None:
            cause = "is a sample, and a model labels all of the pool that it was drawn from"
            raise InputError(f"{pairs.name}: {cause}; give the texts with {hint('collection')}")
        notice = f"{pairs.name} is a sample, so the model is asked about all {len(pairs.whole):,} pairs of its pool"
        pairs = replace(pairs.whole, notices=[notice])
    if collection is not None:
        return with_texts(pairs, collection, options)
    names = [name for name in TextOptions.__annotations__ if name != "encoding"]
    refuse_unused(options, names, f"is for a {hint('collection')}, and there is none")
    if missing := [name for name in NEEDED_TEXTS if name not in pairs.texts]:
        raise InputError(f"{pairs.name}: has no column called {missing[0]}; give the texts with {hint('collection')}")
    return pairs


def with_texts(pairs: Pairs, collection: Any, options: Mapping[str, Any]) -> Pairs:
    """What the collection lacks has an empty text and a notice. If that is everything, it is the wrong collection."""
    parts = {name: options.get(name) for name in ("queries", "query_field", "encoding")}
    found = load_collection(collection, **parts)
    if found.queries is None:
        found.read_queries()  # It says where queries may come from.
    # A pool may be of any split's queries.
    topics = query_texts(replace(found, judged_queries_only=False))
    notices = _lacking(found.name, "query", "queries", pairs.queries, topics)
    documents = document_texts(found, pairs.docs, options.get("fields"))
    notices += _lacking(found.name, "document", "documents", pairs.docs, documents)
    needs = {query: "\n".join(filter(None, topic[1:])) for query, topic in topics.items()}
    of_docs = [documents.get(doc, _NO_DOCUMENT) for doc in pairs.docs]
    texts = {
        "query_text": [topics[query].text if query in topics else "" for query in pairs.queries],
        "description": [needs.get(query, "") for query in pairs.queries],
        "title": [each.title for each in of_docs],
        "text": [each.text for each in of_docs],
    }
    texts = {name: cells for name, cells in texts.items() if any(cells) or name in NEEDED_TEXTS}
    return replace(pairs, texts=texts, inputs=[*pairs.inputs, *found.inputs], notices=[*pairs.notices, *notices])


def _lacking(name: str, one: str, many: str, ids: Sequence[str], known: Mapping[str, Any]) -> list[str]:
    if not (absent := [each for each in dict.fromkeys(ids) if each not in known]):
        return []
    if len(absent) == len(set(ids)):
        raise InputError(f"{name} has none of the {many} to judge, which have ids like {samples(absent)}")
    return [f"{name} has no text for {counted(len(absent), one, many)} of the pool: {samples(absent)}"]


def _read(pool: Any, encoding: str | None, needs_texts: bool) -> Pairs:
    source = _opened(pool, encoding)
    table = Dicts("the pool", source) if isinstance(source, Mapping) else source
    if not isinstance(table, InputTable):
        queries = table.row_queries()
        return Pairs(table.name, queries.tolist(), table.docs.tolist(), inputs=[pool])
    names = table.names if table.has_header else []
    grade = find_column(among(names, "grade", tiers=slice(-1)), "grade", table.name)
    try:
        roles = find_roles(table, "qrels", {} if isinstance(table, ByQuery) else {"grade": "none"})
    except SampleError:
        return _of_sample(table, pool, needs_texts)
    held = {} if roles.is_listed else _text_columns([name for name in names if name not in roles.doc])
    own = list(held.values()) * needs_texts
    grade = None if roles.is_listed else grade
    table = flat(table, roles, Reading())
    parts = [_part(piece(), roles, own, grade) for piece in table.pieces([*roles.paths, *own, *filter(None, [grade])])]
    cells = {name: [cell for part in parts for cell in part[name]] for name in (parts[0] if parts else ())}
    if not cells.get("doc"):
        raise InputError(f"{table.name}: there is nothing to judge")
    seen: set[tuple[str, str]] = set()
    for query, doc, place in zip(cells["query"], cells["doc"], cells["place"], strict=True):
        if (query, doc) in seen:
            where = f"{table.name}, {place}" if table.has_places else table.name
            raise InputError(f"{where}: document {shown(doc)} stands twice for query {shown(query)}")
        seen.add((query, doc))
    texts = {role: cells[name] for role, name in held.items() if needs_texts}
    grades, notices = np.array(cells["grade"]) if grade else None, [*table.notices]
    # Kept, they would be written out as a person's.
    if grades is not None and (count := sum(cells["is_by_model"])):
        grades[cells["is_by_model"]] = np.nan
        notices.append(f"{table.name}: set aside {counted(count, 'model-labelled grade')}, to be judged anew")
    return Pairs(table.name, cells["query"], cells["doc"], texts, grades, None, [pool], notices, [*held])


def _text_columns(names: Sequence[str]) -> dict[str, str]:
    return {role: name for role in TEXT_COLUMNS for name in names if key(name) == key(role)}


def _of_sample(table: InputTable, source: Any, needs_texts: bool) -> Pairs:
    """The ids are the design's, which no spreadsheet has respelled."""
    held = list(_text_columns(table.names))
    sheet, rows = SampleSheet(table, {}), table.read(["grade", SAMPLE_DESIGN, *held * needs_texts])
    pool, drawn = sheet.design.pool, sheet.design.drawn[segments.inverse(sheet.order)]
    every = Pairs(table.name, pool.row_queries().tolist(), pool.docs.tolist())
    texts = {name: rows.text(name, allow_empty=True).to_pylist() for name in [SAMPLE_DESIGN, *held * needs_texts]}
    design, grades = texts.pop(SAMPLE_DESIGN), grades_of(rows, "grade", {})
    queries, docs = ([ids[row] for row in drawn.tolist()] for ids in (every.queries, every.docs))
    whole = replace(every, inputs=[source])
    return Pairs(table.name, queries, docs, texts, grades, design, [source], [], held, whole, added_columns(table))


def added_columns(sample: InputTable) -> dict[str, list[str]]:
    own = set(map(key, ("query", "doc", "grade", "judged_by", SAMPLE_DESIGN, *TEXT_COLUMNS)))
    names = [name for name in sample.names if key(name) not in own and name.strip() and sample.names.count(name) == 1]
    rows = sample.read([SAMPLE_DESIGN, *names])
    return {name: rows.text(name, allow_empty=True).to_pylist() for name in names}


def _part(rows: Rows, roles: Roles, texts: Sequence[str], grade: str | None) -> dict[str, list[Any]]:
    stretches, offsets = query_ids(rows, roles.query)
    marks = marks_among(rows.optional_ids(roles.judged_by)) if roles.judged_by else None
    return {
        "query": stretches.take(segments.segment_of(offsets)).tolist(),
        "doc": doc_ids(rows, roles.doc).tolist(),
        "place": list(map(rows.place, range(len(rows)))),
        "grade": grades_of(rows, grade, {}).tolist() if grade else [],
        "is_by_model": [False] * len(rows) if marks is None else is_marked(marks).tolist(),
        **{name: rows.text(name, allow_empty=True).to_pylist() for name in texts},
    }


def _opened(pool: Any, encoding: str | None) -> Any:
    """The JSON of `pool` holds `{query: [document]}`. All else is opened as qrels are."""
    if isinstance(pool, str | os.PathLike) and os.path.isfile(pool):
        pool = as_input_file(in_encoding(pool, encoding))
        if re.match(rb'\s*\{\s*"pool":\s*\{', pool.head()):
            return Dicts(pool.name, read_json(pool)["pool"])
    if isinstance(pool, Result) and not hasattr(pool, "as_qrels"):
        pool = pool.to_table().to_arrow()
    return open_source(pool, "qrels", Reading(encoding=encoding))
