"""BM25, TF-IDF cosine and query likelihood: sums, over terms, of a query weight times a document weight."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.errors import InputError
from evalkit.core.options import defaults
from evalkit.retrieval.hits import Hits
from evalkit.retrieval.options import BM25Settings, LikelihoodSettings
from evalkit.retrieval.postings import Postings, Vectors

K1, B = (defaults(BM25Settings)[name] for name in ("k1", "b"))
MU = defaults(LikelihoodSettings)["mu"]
_BATCH_POSTINGS = 1 << 20


class TermModel(ABC):
    """Weights are never negative, which the search relies on to skip documents.

    Nor is a *prior*, which a document gets for each unit of the query's weight, whichever terms it holds.
    """

    # By the document's length.
    priors: Floats | None = None

    def __init__(self, postings: Postings) -> None:
        self.postings = postings

    @abstractmethod
    def idf(self, terms: Ints) -> Floats: ...

    @abstractmethod
    def query_weights(self, counts: Vectors) -> Vectors:
        """From how often each query has each term."""

    @abstractmethod
    def document_weights(self, docs: Array, counts: Array, idf: Floats | float) -> Floats:
        """Of terms with this idf, that these documents hold so many times."""

    def with_priors(self, hits: Hits, query_sums: Floats) -> Hits:
        if self.priors is None:
            return hits
        scores = self.priors.take(self.postings.lengths.take(hits.docs))
        scores *= query_sums.repeat(segments.sizes_of(hits.offsets))
        scores += hits.scores
        return hits._replace(scores=scores)

    def reported(self, hits: Hits, queries: Vectors) -> Hits:
        """With the part of the scores that is the same for all of a query's documents."""
        return hits

    def evidence(self, scores: Floats, offsets: Ints) -> Floats:
        """How much each of a query's first documents counts as feedback, from the falling scores."""
        return scores


class BM25(TermModel):
    """BM25 in Lucene's form, with exact document lengths.

    A score is the sum over the query's words of `idf x tf / (tf + k1 (1 - b + b x length / mean length))`, where `idf =
    ln(1 + (N - df + 0.5) / (df + 0.5))`.
    """

    def __init__(self, postings: Postings, k1: float = K1, b: float = B) -> None:
        if not (0 <= k1 < math.inf and 0 <= b <= 1):
            raise InputError(f"BM25 needs k1 of 0 or more and b from 0 to 1, not k1 {k1:g} and b {b:g}")
        super().__init__(postings)
        self.k1, self.b = k1, b
        # Narrow lengths and a short table stay in the processor's cache, where a float for each document would not.
        longest, self._lengths = int(postings.lengths.max()), postings.narrow_lengths()
        self._saturation = k1 * (1 - b + b * np.arange(longest + 1) / (postings.lengths.mean() or 1))

    def idf(self, terms: Ints) -> Floats:
        frequencies = self.postings.frequencies(terms)
        return np.log1p((len(self.postings.lengths) - frequencies + 0.5) / (frequencies + 0.5))

    def query_weights(self, counts: Vectors) -> Vectors:
        return counts

    def document_weights(self, docs: Array, counts: Array, idf: Floats | float) -> Floats:
        weights: Floats = self._saturation.take(self._lengths.take(docs))
        weights += counts
        np.divide(counts, weights, out=weights)
        weights *= idf
        return weights


class Cosine(TermModel):
    """The cosine between the TF-IDF vectors of the query and the document.

    A term weighs `(1 + ln tf) x (1 + ln((1 + N) / (1 + df)))`, as in scikit-learn's sublinear TF-IDF.
    """

    def idf(self, terms: Ints) -> Floats:
        return 1 + np.log((1 + len(self.postings.lengths)) / (1 + self.postings.frequencies(terms)))

    def query_weights(self, counts: Vectors) -> Vectors:
        return counts._replace(values=_tfidf(counts.values, self.idf(counts.terms))).unit()

    def document_weights(self, docs: Array, counts: Array, idf: Floats | float) -> Floats:
        weights = _tfidf(counts, idf)
        weights /= self.norms.take(docs)
        return weights

    @cached_property
    def norms(self) -> Floats:
        offsets, docs, counts, lengths = self.postings
        squares = np.zeros(len(lengths))
        for first, stop in segments.batches(offsets, _BATCH_POSTINGS):
            terms, entries = np.arange(first, stop), slice(offsets[first], offsets[stop])
            idf = self.idf(terms).repeat(self.postings.frequencies(terms))
            np.add.at(squares, docs[entries], _tfidf(counts[entries], idf) ** 2)
        return np.sqrt(squares)


class QueryLikelihood(TermModel):
    """Query likelihood with Dirichlet smoothing.

    A score is the sum over the query's words of `ln((tf + mu p) / (length + mu))`, where p is the word's share of the
    collection's words. A word that no document has is left out.

    This is the whole log-likelihood, as in Indri, so scores are negative. Lucene, and so Anserini's `-qld`, sums only
    over the words that a document has, and counts a negative part as 0. Its figures therefore differ from these.
    """

    # A word's part is ln(1 + tf / (mu p)), which only a held term adds, a prior for being short, and a constant.
    priors: Floats

    def __init__(self, postings: Postings, occurrences: Ints, mu: float = MU) -> None:
        if not 1e-6 <= mu <= 1e9:
            raise InputError(f"query likelihood needs mu from 0.000001 to 1e9, not {mu:g}")
        super().__init__(postings)
        self.mu, self._occurrences, self._words = mu, occurrences, int(postings.lengths.sum())
        self._longest = int(postings.lengths.max())
        self.priors = np.log((self._longest + mu) / (np.arange(self._longest + 1) + mu))

    def idf(self, terms: Ints) -> Floats:
        """1 / p."""
        return self._words / np.maximum(self._occurrences[terms], 1)

    def query_weights(self, counts: Vectors) -> Vectors:
        return counts

    def document_weights(self, docs: Array, counts: Array, idf: Floats | float) -> Floats:
        weights: Floats = np.multiply(counts, idf, dtype=np.float64)
        weights /= self.mu
        np.log1p(weights, out=weights)
        return weights

    def reported(self, hits: Hits, queries: Vectors) -> Hits:
        unseen = np.log(self.mu / (self._longest + self.mu) / self.idf(queries.terms))
        constants = queries._replace(values=queries.values * unseen).sums()
        return hits._replace(scores=hits.scores + constants.repeat(segments.sizes_of(hits.offsets)))

    def evidence(self, scores: Floats, offsets: Ints) -> Floats:
        likelihoods: Floats = np.exp(scores - scores[offsets[segments.segment_of(offsets)]])
        return likelihoods


def _tfidf(counts: Array, idf: Floats | float) -> Floats:
    weights: Floats = (1 + np.log(counts, dtype=np.float64)) * idf
    return weights
