"""The one index behind every ranker and feature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.arrow_buffers import from_numpy
from evalkit.core.errors import InputError, LimitError, counted
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead
from evalkit.core.progress import progress
from evalkit.inputs.output import PathLike
from evalkit.retrieval.analyzer import SKIPPED, Analyzer, Chunks, Tokens, Vocabulary, cut
from evalkit.retrieval.collections.documents import Documents
from evalkit.retrieval.index_file import read_index, save_index
from evalkit.retrieval.postings import Postings, Vectors, invert

MAX_DOCUMENTS = 1 << 31


@dataclass(eq=False, repr=False)
class Index:
    """Documents made searchable, by `evalkit.build_index` or `evalkit.load_index`.

    `words` has a segment for each field of each document in turn, and `numbers` the documents' numeric fields.
    """

    name: str
    analyzer: Analyzer
    fields: tuple[str, ...]
    ids: Ids
    terms: Ids
    words: Tokens
    postings: Postings
    numbers: dict[str, Floats]
    notices: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Index of {self.name}: {self.describe()}>"

    def describe(self) -> str:
        sizes = f"{counted(len(self), 'document')}, {counted(len(self.terms) - 1, 'term')}"
        return f"{sizes}; fields {', '.join(self.fields)}; language {self.analyzer.language}"

    def save(self, path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
        """Write the index as one file, which `evalkit.load_index` maps into memory."""
        save_index(self, path, force=force, inputs=inputs)

    def find(self, docs: Ids) -> Ints:
        """Each document's number, or -1."""
        return self._doc_numbers.find(docs)

    def analyze(self, texts: Any) -> tuple[Vectors, Ints]:
        """How often each text has each of the index's terms, and how many distinct terms it has, known or not."""
        vocabulary = Vocabulary(self.analyzer)
        counts = Vectors.counted(vocabulary.tokens(texts))
        terms = self._term_numbers.find(vocabulary.terms())[counts.terms]
        known = terms > SKIPPED
        in_index = Vectors.summed(len(texts), counts.rows[known], terms[known], counts.values[known])
        return in_index, segments.sizes_of(counts.offsets)

    def tokens_of(self, docs: Ints) -> Tokens:
        """These documents' words, their fields end to end."""
        places, offsets = segments.select(self.words.offsets[:: len(self.fields)], docs)
        return Tokens(self.words.terms[places], offsets)

    def field_postings(self, number: int) -> Postings:
        sizes = segments.sizes_of(self.words.offsets)
        is_wanted = np.arange(len(sizes)) % len(self.fields) == number
        tokens = Tokens(self.words.terms[is_wanted.repeat(sizes)], segments.offsets_of(sizes[is_wanted]))
        return invert(tokens, len(self.terms))

    @cached_property
    def narrow_postings(self) -> Postings:
        """For the models of a grid to share."""
        return self.postings._replace(lengths=self.postings.narrow_lengths())

    @cached_property
    def occurrences(self) -> Ints:
        return self.postings.occurrences()

    @cached_property
    def alphabet(self) -> tuple[Ints, Ints]:
        """The terms' numbers in alphabetical order, and each term's place in it."""
        order = self.terms.order()
        return order, segments.inverse(order)

    @cached_property
    def _term_numbers(self) -> IdIndex:
        return IdIndex(self.terms)

    @cached_property
    def _doc_numbers(self) -> IdIndex:
        return IdIndex(self.ids)


def index_documents(documents: Documents, analyzer: Analyzer) -> Index:
    """Only a few batches of text are held at a time."""
    vocabulary = Vocabulary(analyzer)
    terms, parts = [], []
    for tokens in vocabulary.batch_tokens(progress(map_ahead(_cut_fields, documents.batches()), "indexing batches")):
        terms.append(tokens.terms)
        parts.append(segments.sizes_of(tokens.offsets))
    name, ids, known = documents.name, documents.ids(), vocabulary.terms()
    if len(ids) > MAX_DOCUMENTS:
        raise LimitError(f"{name}: {len(ids):,} documents, past the limit of {MAX_DOCUMENTS:,}")
    if len(known) == 1:
        raise InputError(f"{name}: there is no word to index in {', '.join(documents.fields)}")
    sizes = np.concatenate(parts).reshape(len(ids), -1)
    is_used = sizes.sum(axis=0) > 0
    fields = tuple(compress(documents.fields, is_used))
    words = Tokens(_drained(terms), segments.offsets_of(sizes[:, is_used].ravel()))
    postings = invert(Tokens(words.terms, words.offsets[:: len(fields)]), len(known))
    numbers, notices = documents.numbers, documents.notices
    if empty := int(np.count_nonzero(postings.lengths == 0)):
        notices.append(f"{name}: {counted(empty, 'document has', 'documents have')} no word to index")
    return Index(name, analyzer, fields, ids, known, words, postings, numbers, notices)


def _cut_fields(columns: Sequence[Any]) -> Chunks:
    import pyarrow

    texts = pyarrow.concat_arrays([chunk for column in columns for chunk in column.chunks])
    if len(columns) > 1:
        texts = texts.take(from_numpy(np.arange(len(texts)).reshape(len(columns), -1).T.ravel()))
    return cut(texts)


def _drained(parts: list[Array]) -> Array:
    """The parts end to end. Empties the list as it goes, so that nothing is held twice."""
    whole = np.empty(end := sum(map(len, parts)), parts[0].dtype)
    while parts:
        part = parts.pop()
        whole[end - len(part) : end] = part
        end -= len(part)
    return whole


def load_index(path: PathLike) -> Index:
    """The index that `Index.save` or `evalkit index` wrote. Only the parts that a search touches are read."""
    parts, notices = read_index(path)
    index = Index(*parts)
    index.notices += notices
    return index
