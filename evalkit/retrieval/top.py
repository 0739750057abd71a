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
from evalkit.retrieval.hits import Hits, Repeats
from evalkit.retrieval.models import TermModel
from evalkit.retrieval.postings import Postings, Vectors

_POSTINGS_AT_ONCE = 1 << 19
# In postings. It keeps a block to a thousand queries.
_LEAST_WORK = 1 << 9
# A bound is summed in another order than a score, and a query's constant may round two scores into one.
_MARGIN = 1 - 1e-9


def best_documents(model: TermModel, queries: Vectors, depths: Ints) -> Hits:
    """For each query, its `depth` best documents and any as good or nearly, unordered. Each has one of its terms."""
    queries = rarest_first(model.postings, queries)
    table, sums = CommonTerms(model, queries.terms), queries.sums()
    is_common = table.holds(queries.terms)
    rare, common = queries.keep(~is_common), queries.keep(is_common)
    repeats = Repeats(len(model.postings.lengths))

    def search(span: tuple[int, int]) -> Hits:
        chosen = np.arange(*span)
        block = _Block(model, table, common.select(chosen), sums[chosen], depths[chosen])
        hits = block.best(repeats.summed(_weighted(model, rare.select(chosen))), repeats)
        return model.reported(hits, queries.select(chosen))

    read = segments.offsets_of(model.postings.frequencies(rare.terms))[rare.offsets]
    spans = segments.batches(read + segments.offsets_of(depths + _LEAST_WORK), _POSTINGS_AT_ONCE)
    return Hits.concatenate(list(progress(map_ahead(search, spans), "searching", len(spans))))


def rarest_first(postings: Postings, queries: Vectors) -> Vectors:
    """With each query's terms in the order in which they are added."""
    order = np.lexsort((postings.frequencies(queries.terms), queries.rows))
    return Vectors(queries.offsets, queries.terms[order], queries.values[order])


def _weighted(model: TermModel, queries: Vectors) -> Hits:
    """The postings of each query's terms, each with the product of the query's weight and the document's."""
    (docs, counts), sizes = model.postings.of(queries.terms), model.postings.frequencies(queries.terms)
    weights = model.document_weights(docs, counts, model.idf(queries.terms).repeat(sizes))
    if (queries.values != 1).any():
        weights *= queries.values.repeat(sizes)
    return Hits(segments.offsets_of(sizes)[queries.offsets], docs, weights)


class _Block:
    """Goes through the queries' common terms in steps: each query's rarest, then each one's second, and so on.

    A prior counts in every comparison but is added last, so that no sum depends on which terms are common.
    """

    def __init__(self, model: TermModel, table: CommonTerms, common: Vectors, query_sums: Floats, depths: Ints) -> None:
        self._model, self._table, self._sums, self._depths = model, table, query_sums, depths
        # For each query, a score that its best documents are known to reach.
        self._floors = np.full(len(depths), np.finfo(np.float64).tiny)
        self._steps = int(segments.sizes_of(common.offsets).max())
        cells = segments.positions(common.offsets), common.rows
        self._slots = np.zeros((self._steps + 1, len(depths)), np.int64)
        self._factors = np.zeros(self._slots.shape)
        self._slots[cells], self._factors[cells] = table.slots(common.terms), common.values
        self._most_from = (self._factors * table.most[self._slots])[::-1].cumsum(axis=0)[::-1]

    def best(self, of_rare_terms: Hits, repeats: Repeats) -> Hits:
        self._raise_floors(self._model.with_priors(of_rare_terms, self._sums))
        parts = [self._completed(self._with_a_chance(of_rare_terms, 0))]
        parts += map(self._completed, self._contenders())
        # A contender's score lacks its rare terms; if it has any, it is in the first part too.
        hits = repeats.union([part.at_least(self._floors) for part in parts])
        return hits.at_least(hits.nth_best(self._depths) * _MARGIN)

    def _raise_floors(self, hits: Hits) -> None:
        self._floors = np.maximum(self._floors, hits.nth_best(self._depths) * _MARGIN)

    def _needed(self, step: int) -> Floats:
        """The score that a document must have before this step, to stand a chance."""
        needed: Floats = self._floors - self._most_from[step]
        return needed

    def _with_a_chance(self, hits: Hits, step: int) -> Hits:
        needed = self._needed(step).repeat(segments.sizes_of(hits.offsets))
        return hits.keep(self._model.with_priors(hits, self._sums).scores >= needed)

    def _contenders(self) -> Iterator[Hits]:
        """The documents that stand a chance with no rare term, still with no score."""
        waiting = (
            ((self._needed(0) <= self._sums * self._table.most_prior) & (self._slots[0] > 0)).nonzero()[0].tolist()
        )
        sizes, parts = np.zeros(len(self._depths), np.int64), []
        for query in waiting:
            slots, factors = self._slots[:, query], self._factors[:, query]
            bounds = self._sums[query], self._depths[query], self._floors[query]
            parts.append(self._table.contenders(slots[slots > 0], factors[slots > 0], *bounds))
            sizes[query] = len(parts[-1])
            if query == waiting[-1] or sizes.sum() >= _POSTINGS_AT_ONCE:
                yield Hits(segments.offsets_of(sizes), np.concatenate(parts), np.zeros(sizes.sum()))
                sizes[:], parts = 0, []

    def _completed(self, hits: Hits) -> Hits:
        """With the common terms and the prior, and without the documents that fall short."""
        for step in range(self._steps):
            self._table.add(self._slots[step], self._factors[step], hits)
            hits = self._with_a_chance(hits, step + 1)
        hits = self._model.with_priors(hits, self._sums)
        self._raise_floors(hits)
        return hits.at_least(self._floors)
