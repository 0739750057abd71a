"""From a collection, or a saved index in its place, to an index and its queries."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, counted, samples
from evalkit.core.ids import Ids
from evalkit.core.options import among, checked
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.files import as_input_file, in_encoding
from evalkit.inputs.lines import decoded, line_blocks
from evalkit.retrieval.analyzer import Analyzer, has_stemmer
from evalkit.retrieval.collections.collection import Collection, load_collection
from evalkit.retrieval.collections.documents import Documents
from evalkit.retrieval.hits import Hits
from evalkit.retrieval.index import Index, index_documents, load_index
from evalkit.retrieval.index_file import is_index_file
from evalkit.retrieval.options import CollectionOptions, Indexing, IndexOptions, TaskOptions
from evalkit.retrieval.postings import Vectors
from evalkit.scoring.order import ranked


def build_index(collection: Any, **options: Unpack[IndexOptions]) -> Index:
    """Index a collection's documents, to search them many times or to save the index.

    Args:
        collection: Anything that `evalkit.load_collection` takes. An index is returned as it is.
        **options: `fields` is a name or a list of them, and `stopwords` a list of words, a file of them, or `none`.
    """
    given = checked(IndexOptions, options)
    found = load_collection(collection, encoding=given.get("encoding"))
    fields, language, stopwords, min_length = map(given.get, ("fields", "language", "stopwords", "min_length"))
    if isinstance(found.documents, Index) or is_index_file(found.documents):
        if among(Indexing, given):
            raise InputError("an index keeps the fields, language and words that it was built with; build another")
        return found.documents if isinstance(found.documents, Index) else load_index(found.documents)
    if found.documents is None:
        raise InputError(f"{found.name} has no documents")
    if language is None and found.language is not None:
        language = found.language if has_stemmer(found.language) else "none"
    analyzer = Analyzer.create(language, _stopwords(stopwords, found.reading.encoding), min_length)
    source = in_encoding(found.documents, found.reading.encoding)
    return index_documents(Documents(source, [fields] if isinstance(fields, str) else fields), analyzer)


def _stopwords(given: Iterable[str] | os.PathLike[str] | None, encoding: str | None) -> Iterable[str] | None:
    """In a file, a comment starts at `|` as in Snowball's lists, or at `#` as in Lucene's."""
    if not isinstance(given, str | os.PathLike):
        return given
    if given == "none":
        return ()
    file = as_input_file(in_encoding(given, encoding))
    blocks = [decoded(re.sub(rb"[|#].*", b"", block), file.name, line) for block, line in line_blocks(file)]
    return "".join(blocks).split()


@dataclass(frozen=True)
class Task:
    """An index with its queries: how often each has each term, and how many distinct terms, known or not."""

    collection: Collection
    index: Index
    queries: Ids
    counts: Vectors
    term_counts: Ints
    qrels: Qrels | None
    notices: list[str]

    def select(self, queries: Ints) -> "Task":
        counts = self.counts.select(queries)
        return replace(self, queries=self.queries.take(queries), counts=counts, term_counts=self.term_counts[queries])

    def twins(self) -> Ints:
        """For each query, the first that has the same terms as often, and so the same ranking."""
        terms, values = (np.split(each, self.counts.offsets[1:-1]) for each in (self.counts.terms, self.counts.values))
        firsts: dict[bytes, int] = {}
        keys = (each.tobytes() + times.tobytes() for each, times in zip(terms, values, strict=True))
        return np.array([firsts.setdefault(key, number) for number, key in enumerate(keys)])

    def ranking(self, hits: Hits, depth: int | None, name: str = "") -> Run:
        """Every query's hits in rank order, also of a query that has none."""
        return ranked(
            Run(self.queries, hits.offsets, self.index.ids.take(hits.docs), hits.scores, name=name), depth=depth
        )

    def finished(self, run: Run) -> Run:
        """Without the queries that retrieved nothing, and with the notices."""
        if not len(run):
            raise InputError(f"{self.collection.name}: no query retrieves any document")
        notices = list(self.notices)
        if len(empty := run.queries.take(run.sizes == 0)):
            what = counted(len(empty), "query retrieves", "queries retrieve")
            notices.append(f"{what} no document, and will score 0: {samples(empty)}")
            run = run.select(run.sizes.nonzero()[0])
        return run.replace(notices=notices)

    def require_relevant_documents(self) -> None:
        """Refuse qrels of other documents, which would make every grade and every score 0."""
        if self.qrels is None:
            return
        relevant = self.qrels.docs.take(self.qrels.grades > 0)
        if len(relevant) and (self.index.find(relevant) < 0).all():
            raise InputError(
                f"{self.qrels.name}: none of its relevant documents ({samples(relevant)}) is among those of "
                f"{self.index.name} ({samples(self.index.ids.take(np.arange(min(len(self.index.ids), 4))))})"
            )


def split_options(source: Any, options: Mapping[str, Any]) -> tuple[Collection, dict[str, Any]]:
    """The collection as the keywords of `load_collection` among these describe it, and those of `build_index`."""
    given = checked(TaskOptions, options)
    return load_collection(source, **among(CollectionOptions, given)), among(Indexing, given)


def open_task(collection: Collection, index_options: Mapping[str, Any]) -> Task:
    """The small parts are read first, to fail early."""
    queries, qrels = collection.read_queries(), collection.judgments
    index = build_index(collection, **index_options)
    notices = [*queries.notices, *index.notices]
    if qrels is not None and len(absent := qrels.docs.take((index.find(qrels.docs) < 0) & (qrels.grades > 0))):
        what = counted(len(absent), "relevant judgment is", "relevant judgments are")
        notices.append(f"{qrels.name}: {what} of documents that {index.name} lacks: {samples(absent)}")
    return Task(collection, index, queries.ids, *index.analyze(queries.texts), qrels, notices)
