"""What a person or a model reads: the texts of some documents, and the queries with their descriptions."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, shown
from evalkit.inputs.column_names import key
from evalkit.inputs.files import in_encoding
from evalkit.retrieval.collections.collection import load_collection
from evalkit.retrieval.collections.documents import Documents
from evalkit.retrieval.collections.queries import read_queries
from evalkit.retrieval.collections.sources import open_queries
from evalkit.retrieval.index import Index
from evalkit.retrieval.index_file import is_index_file


class DocumentText(NamedTuple):
    title: str
    text: str


class QueryText(NamedTuple):
    text: str
    description: str = ""
    narrative: str = ""


def document_texts(
    collection: Any, ids: Iterable[str], fields: str | Sequence[str] | None = None
) -> dict[str, DocumentText]:
    """Those of the documents that the collection has, in memory that does not grow with it.

    `collection` is anything that `load_collection` takes. Each call reads a file through, so ask for all ids at once.
    """
    found = load_collection(collection)
    if found.documents is None:
        raise InputError(f"{found.name} has no documents")
    if isinstance(found.documents, Index) or is_index_file(found.documents):
        raise InputError(f"{found.name}: an index holds no texts; name the documents that it was built from")
    source = in_encoding(found.documents, found.reading.encoding)
    documents = Documents(source, [fields] if isinstance(fields, str) else fields)
    texts: dict[str, DocumentText] = {}
    for name, title, body in documents.find(wanted) if (wanted := list(dict.fromkeys(ids))) else ():
        if texts.setdefault(name, text := DocumentText(title, body)) != text:
            raise InputError(f"{documents.name}: document {shown(name)} is there twice, with different texts")
    return texts


def query_texts(collection: Any) -> dict[str, QueryText]:
    """By id, in the collection's order; empty if it has no queries.

    For a file of queries alone, pass `load_collection(None, queries=path)`.
    """
    found = load_collection(collection)
    if found.queries is None:
        return {}
    source, queries = in_encoding(found.queries, found.reading.encoding), found.read_queries()
    # Naming a field makes ir_datasets show all of them.
    names = {key(name): name for name in open_queries(source, "description").names}

    def field(*spellings: str) -> dict[str, str]:
        if (name := next((names[each] for each in spellings if each in names), None)) is None:
            return {}
        read = read_queries(source, name)
        return dict(zip(read.ids, read.texts.to_pylist(), strict=True))

    details = field("description", "desc"), field("narrative", "narr")
    return {
        query: QueryText(text, *("" if each.get(query, "") in text else each[query] for each in details))
        for query, text in zip(queries.ids, queries.texts.to_pylist(), strict=True)
    }
