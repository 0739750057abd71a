"""Each query's best documents, exactly, for a block of queries at a time.

The postings of a query's rare terms are added up. Its common terms are only looked up, for the documents that they
could still lift among the best, and all documents are gone through only if those terms could get one there unaided
(MaxScore: Turtle and Flood, 1995). Every sum is taken from the rarest term on, so equal documents tie exactly.
"""

from collections.abc import Iterator

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.parallel import map_ahead
from evalkit.core.progress import progress
from evalkit.retrieval.common_terms import CommonTerms
from evalkit.retrieval.hits import Hits
from evalkit.retrieval.models import TermModel
from evalkit.retrieval.postings import Vectors

_POSTINGS_AT_ONCE = 1 << 17
# In postings. It keeps a block to a thousand queries.
_LEAST_WORK = 1 << 7
# A bound is summed in another order than a score, so it may be off in the last digits.
_MARGIN = 1 - 1e-9


def best_documents(model: TermModel, queries: Vectors, depths: Ints) -> Hits:
    """For each query, the documents that score as much as its `depth`-th best or more, unordered. None scores 0."""
    order = np.lexsort((model.postings.frequencies(queries.terms), queries.rows))
    queries = Vectors(queries.offsets, queries.terms[order], queries.values[order])
    table = CommonTerms(model, queries.terms)
    is_common = table.holds(queries.terms)
    rare, common = queries.keep(~is_common), queries.keep(is_common)

    def search(span: tuple[int, int]) -> Hits:
        chosen = np.arange(*span)
        return _Block(table, common.select(chosen), depths[chosen]).best(_product(model, rare.select(chosen)))

    read = segments.offsets_of(model.postings.frequencies(rare.terms))[rare.offsets]
    spans = segments.batches(read + segments.offsets_of(depths + _LEAST_WORK), _POSTINGS_AT_ONCE)
    return Hits.concatenate(list(progress(map_ahead(search, spans), "searching", len(spans))))


def _product(model: TermModel, queries: Vectors) -> Hits:
    """Of the queries with the documents' weights."""
    entries, offsets = segments.select(model.postings.offsets, queries.terms)
    sizes, docs = segments.sizes_of(offsets), model.postings.docs.take(entries).astype(np.int64)
    weights = model.document_weights(docs, model.postings.counts.take(entries), model.idf(queries.terms).repeat(sizes))
    weights *= queries.values.repeat(sizes)
    return Hits(offsets[queries.offsets], docs, weights).summed()


class _Block:
    """Goes through the queries' common terms in steps: each query's rarest, then each one's second, and so on."""

    def __init__(self, table: CommonTerms, common: Vectors, depths: Ints) -> None:
        self._table, self._depths = table, depths
        # For each query, a score that its best documents are known to reach.
        self._floors = np.full(len(depths), np.finfo(np.float64).tiny)
        self._steps = int(segments.sizes_of(common.offsets).max())
        cells = segments.positions(common.offsets), common.rows
        self._slots = np.zeros((self._steps + 1, len(depths)), np.int64)
        self._factors = np.zeros(self._slots.shape)
        self._slots[cells], self._factors[cells] = table.slots(common.terms), common.values
        self._most_from = (self._factors * table.most[self._slots])[::-1].cumsum(axis=0)[::-1]

    def best(self, of_rare_terms: Hits) -> Hits:
        self._raise_floors(of_rare_terms)
        parts = [self._completed(of_rare_terms.at_least(self._needed(0)))]
        parts += map(self._completed, self._contenders())
        # A contender's score lacks its rare terms; if it has any, it is in the first part too.
        hits = Hits.union([part.at_least(self._floors) for part in parts])
        return hits.at_least(hits.nth_best(self._depths))

    def _raise_floors(self, hits: Hits) -> None:
        self._floors = np.maximum(self._floors, hits.nth_best(self._depths))

    def _needed(self, step: int) -> Floats:
        """The score that a document must have before this step, to stand a chance."""
        needed: Floats = self._floors * _MARGIN - self._most_from[step]
        return needed

    def _contenders(self) -> Iterator[Hits]:
        """The documents that stand a chance with no rare term, still with no score."""
        waiting = (self._needed(0) <= 0).nonzero()[0].tolist()
        sizes, parts = np.zeros(len(self._depths), np.int64), []
        for query in waiting:
            slots, factors = self._slots[:, query], self._factors[:, query]
            parts.append(
                self._table.contenders(slots[slots > 0], factors[slots > 0], self._depths[query], self._floors[query])
            )
            sizes[query] = len(parts[-1])
            if query == waiting[-1] or sizes.sum() >= _POSTINGS_AT_ONCE:
                yield Hits(segments.offsets_of(sizes), np.concatenate(parts), np.zeros(sizes.sum()))
                sizes[:], parts = 0, []

    def _completed(self, hits: Hits) -> Hits:
        """With the common terms, and without the documents that fall short."""
        for step in range(self._steps):
            self._table.add(self._slots[step], self._factors[step], hits)
            hits = hits.at_least(self._needed(step + 1))
        self._raise_floors(hits)
        return hits.at_least(self._floors)
