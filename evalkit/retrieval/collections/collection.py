"""A test collection: documents and queries, with qrels and links where it has them."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from evalkit.core.errors import InputError, samples
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.options import checked, hint
from evalkit.core.qrels import Qrels
from evalkit.inputs.collection_folder import find_file, find_qrels, splits_of
from evalkit.inputs.column_names import require_column, usual_names
from evalkit.inputs.datasets import dataset_id, is_dataset, load_dataset
from evalkit.inputs.files import in_encoding
from evalkit.inputs.load import load_qrels
from evalkit.inputs.options import Reading
from evalkit.inputs.table_reader import open_table
from evalkit.retrieval.collections.queries import Queries, read_queries
from evalkit.retrieval.options import CollectionOptions


class Links(NamedTuple):
    name: str
    sources: Ids
    targets: Ids


@dataclass(repr=False)
class Collection:
    """Where each part of a collection is. A part is read when it is asked for, so documents alone can be indexed."""

    name: str
    documents: Any
    queries: Any = None
    qrels: Any = None
    links: Any = None
    query_field: str | None = None
    # A BEIR folder keeps the queries of all its splits in one file.
    judged_queries_only: bool = False
    language: str | None = None
    reading: Reading = field(default_factory=Reading)

    def __repr__(self) -> str:
        return f"<Collection {self.name}>"

    @property
    def inputs(self) -> list[Any]:
        return [self.documents, self.queries, self.qrels, self.links]

    def read_queries(self) -> Queries:
        if self.queries is None:
            others = _parts_with_queries(self.documents)
            raise InputError(f"{self.name} has no queries; give them with {hint('queries')}{others}")
        queries = read_queries(in_encoding(self.queries, self.reading.encoding), self.query_field)
        if self.judged_queries_only and (qrels := self.judgments) is not None:
            queries = queries.take(IdIndex(qrels.queries).match(queries.ids)[0])
            if not len(queries.ids):
                raise InputError(f"{qrels.name} judges none of the queries of {self.name}")
        return queries

    @cached_property
    def judgments(self) -> Qrels | None:
        """The qrels, read once."""
        return None if self.qrels is None else load_qrels(self.qrels, **self.reading.options("qrels"))

    def read_links(self) -> Links | None:
        return None if self.links is None else read_links(in_encoding(self.links, self.reading.encoding))


def load_collection(source: Any, **options: Unpack[CollectionOptions]) -> Collection:
    """Find the parts of a collection. A part that is named replaces the collection's own.

    Args:
        source: An ir_datasets id or object; a folder, BEIR's or your own; or the documents alone, as a file, a data
            frame, `{id: text}`, `{id: {field: value}}` or an index.
        **options: `queries` is a file, a data frame or `{id: text}`; or another collection, for its queries, qrels and
            links. `qrels` are any that `evalkit.score` takes, and `links` a table of (source, target) document ids.
            `encoding` is for every file.
    """
    given = checked(CollectionOptions, options)
    queries, qrels, links, split = map(given.get, ("queries", "qrels", "links", "split"))
    lends_queries = _is_collection(queries)
    own = _parts(source, None if lends_queries else split)
    lender = _parts(queries, split) if lends_queries else own
    has_own_queries = queries is not None and not lends_queries
    return Collection(
        own.name,
        own.documents,
        queries if has_own_queries else lender.queries,
        lender.qrels if qrels is None else qrels,
        next((each for each in (links, own.links, lender.links) if each is not None), None),
        given.get("query_field") or lender.query_field,
        lender.judged_queries_only and not has_own_queries,
        own.language,
        own.reading._replace(**Reading.split(given)[0].options()),
    )


def read_links(source: Any) -> Links:
    if isinstance(source, list | tuple) and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in source):
        source = {"source": [pair[0] for pair in source], "target": [pair[1] for pair in source]}
    sheet = open_table(source, expect=usual_names("source", "target"), header=None, name="links")
    if sheet.has_header:
        columns = [require_column(sheet.names, role, sheet.name) for role in ("source", "target")]
    elif len(columns := sheet.names) != 2:
        raise InputError(f"{sheet.name}: links with no header are two ids to a line, not {len(columns)}")
    rows = sheet.read(columns)
    return Links(sheet.name, rows.ids(columns[0]), rows.ids(columns[1]))


def _is_collection(source: Any) -> bool:
    return isinstance(source, Collection) or is_folder(source) or is_dataset(source)


def is_folder(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)


def _parts(source: Any, split: str | None) -> Collection:
    if is_folder(source):
        return _folder_parts(Path(source), split)
    if split is not None:
        raise InputError(
            f"{hint('split')} chooses among the qrels of a BEIR folder; an ir_datasets id names its own split"
        )
    if isinstance(source, Collection):
        return source
    if is_dataset(source):
        dataset = load_dataset(source)
        name = source if isinstance(source, str) else dataset_id(dataset) or "the collection"
        documents, queries = (dataset if has else None for has in (dataset.has_docs(), dataset.has_queries()))
        language = dataset.docs_lang() if dataset.has_docs() else None
        return Collection(name, documents, queries, source if dataset.has_qrels() else None, language=language)
    return Collection(os.fspath(source) if isinstance(source, str | os.PathLike) else "the collection", source)


def _folder_parts(folder: Path, split: str | None) -> Collection:
    """A BEIR folder has `corpus.jsonl`, `queries.jsonl` and `qrels/test.tsv`. Only its split's queries are used."""
    documents, queries, links = (find_file(folder, part) for part in ("documents", "queries", "links"))
    if documents is None and queries is None:
        raise InputError(f"{folder}: no file is called corpus or documents (.jsonl, .tsv, .csv, .parquet or .trec)")
    qrels = find_qrels(folder, split)
    return Collection(str(folder), documents, queries, qrels, links, judged_queries_only=bool(splits_of(folder)))


def _parts_with_queries(documents: Any) -> str:
    if (name := dataset_id(documents)) is None:
        return ""
    import ir_datasets

    parts = [part for part in ir_datasets.registry if part.startswith(f"{name}/")]
    with_queries = [part for part in parts if ir_datasets.load(part).has_queries()]
    return f", or use {samples(with_queries, 12)}" * bool(with_queries)
