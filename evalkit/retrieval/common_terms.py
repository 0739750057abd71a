"""The terms that many documents have, in a table where any document's count can be looked up."""

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.parallel import map_ahead
from evalkit.retrieval.analyzer import SKIPPED
from evalkit.retrieval.hits import Hits
from evalkit.retrieval.models import TermModel
from evalkit.retrieval.postings import Postings

# What a row of the table costs, set against adding up postings.
_CELLS_TO_A_POSTING, _POSTINGS_TO_A_TERM = 16, 2000
# What each use of a row may cost likewise, since a query may have to go through all of it.
_CELLS_READ_TO_A_POSTING = 32
_MOST_BYTES = 1 << 30
_TOP_LEVEL = 255


class CommonTerms:
    """Those of the `asked` terms that repay a row, which is their *slot*. Slot 0 is of no term.

    `most` is each slot's highest weight. A document's *level* is its weight in 255ths of that, rounded up.
    """

    def __init__(self, model: TermModel, asked: Ints) -> None:
        self._terms = np.append(SKIPPED, _worth_a_row(model.postings, asked))
        self._model, self._idf = model, model.idf(self._terms)
        self._counts = np.zeros((len(self._terms), len(model.postings.lengths)), model.postings.counts.dtype)
        self._levels = np.zeros(self._counts.shape, np.uint8)
        self.most: Floats = np.array(list(map_ahead(self._fill, range(len(self._terms)))))
        self.most_prior = 0.0 if model.priors is None else float(model.priors[model.postings.lengths.min()])
        if model.priors is not None and self.most_prior:
            by_length = np.ceil(np.minimum(model.priors / self.most_prior, 1) * _TOP_LEVEL).astype(np.uint8)
            self._prior_levels = by_length.take(model.postings.lengths)

    def holds(self, terms: Ints) -> Bools:
        return np.isin(terms, self._terms)

    def slots(self, terms: Ints) -> Ints:
        return self._terms.searchsorted(terms)

    def add(self, slots: Ints, factors: Floats, hits: Hits) -> None:
        """To the scores of each query's hits, add the documents' weights for its slot, times its factor."""
        cells = (slots * self._counts.shape[1]).repeat(segments.sizes_of(hits.offsets))
        cells += hits.docs
        counts = self._counts.take(cells)
        found = (counts > 0).nonzero()[0]
        sizes = segments.sizes_of(found.searchsorted(hits.offsets))
        idf = self._idf[slots].repeat(sizes)
        weights = self._model.document_weights(hits.docs.take(found), counts.take(found), idf)
        weights *= factors.repeat(sizes)
        np.add.at(hits.scores, found, weights)

    def contenders(self, slots: Ints, factors: Floats, query_sum: float, depth: int, floor: float) -> Ints:
        """Those that these terms and the prior put among the `depth` best and at `floor` or above, and a few more.

        Small integers stand for the scores, since all documents are gone through. They err upward, by under `slack`.
        """
        tops = factors * self.most[slots]
        tops = np.append(tops, query_sum * self.most_prior) if self.most_prior else tops
        unit = tops.sum() / max(248, 32 * len(tops))
        steps = np.ceil(tops / unit).astype(np.int64).tolist()
        kind, slack = np.min_scalar_type(_TOP_LEVEL * sum(steps)), _TOP_LEVEL * len(steps) + sum(steps)
        sums = np.multiply(self._levels[slots[0]], steps[0], dtype=kind)
        for slot, step in zip(slots[1:].tolist(), steps[1 : len(slots)], strict=True):
            sums += np.multiply(self._levels[slot], step, dtype=kind)
        if self.most_prior:
            # A prior alone retrieves no document.
            sums += np.multiply(self._prior_levels * (sums > 0), steps[-1], dtype=kind)
        least = max(int(floor / unit * _TOP_LEVEL) - 1, 1)
        if (width := max(4 * depth, 1024)) <= len(sums):
            # Each column's best is another document's, so `depth` documents reach the `depth`-th of them.
            best = sums[: len(sums) // width * width].reshape(-1, width).max(axis=0)
            least = max(least, int(np.sort(best)[-depth]) - slack)
        return np.flatnonzero(sums >= least)

    def _fill(self, slot: int) -> float:
        offsets, docs, counts, _ = self._model.postings
        entries = slice(offsets[self._terms[slot]], offsets[self._terms[slot] + 1])
        numbers = docs[entries].astype(np.intp)
        weights = self._model.document_weights(numbers, counts[entries], self._idf[slot])
        most = float(weights.max(initial=0))
        self._counts[slot][numbers] = counts[entries]
        self._levels[slot][numbers] = np.ceil(weights / most * _TOP_LEVEL).astype(np.uint8)
        return most


def _worth_a_row(postings: Postings, asked: Ints) -> Ints:
    """All terms above some frequency, so that a query's common terms come after its rare ones."""
    (terms, uses), count = np.unique(asked, return_counts=True), len(postings.lengths)
    frequencies = postings.frequencies(terms)
    order = np.argsort(-frequencies)
    falling = frequencies[order]
    saved = (falling - count // _CELLS_READ_TO_A_POSTING) * uses[order]
    gains = segments.offsets_of(saved - falling - count // _CELLS_TO_A_POSTING - _POSTINGS_TO_A_TERM)
    sizes = segments.offsets_of(np.full(len(terms), count * (postings.counts.itemsize + 1)))
    wanted: Ints = terms[frequencies > np.append(falling, 0)[gains[sizes <= _MOST_BYTES].argmax()]]
    return wanted
