"""RM3: mix each query with the words that are likeliest in its feedback documents (Abdul-Jaleel et al., 2004)."""

from dataclasses import dataclass

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError
from evalkit.core.options import defaults
from evalkit.retrieval.feedback import Expansion, Seen, heaviest
from evalkit.retrieval.index import Index
from evalkit.retrieval.options import FeedbackSettings
from evalkit.retrieval.postings import Vectors

_DEFAULTS = defaults(FeedbackSettings)


@dataclass(frozen=True)
class RelevanceModel(Expansion):
    """A second search, with the query mixed with the words of its first documents.

    1. Each feedback document is weighted by its BM25 score, or by its likelihood if the `base` is `ql`. Documents that
       were judged relevant are weighted equally.
    2. A term's weight is the sum over those documents of `weight x tf / length`. A term is left out if it is in more
       than `max_df` of the collection's documents.
    3. The `feedback_terms` heaviest terms are kept, with ties in alphabetical order, and scaled to sum to 1.
    4. The new query is `original_weight` times each term's share of the query, plus the rest times those weights. Each
       term's part of the second score is multiplied by its weight. A query that gains no term stays as it is.

    With the base `bm25`, this is what papers call BM25+RM3. With `ql` and a `max_df` of 1, it is Indri's relevance
    model on unsmoothed documents. The weights under BM25 and the default `max_df` follow Anserini. Unlike evalkit,
    Anserini also cuts each document to its most frequent terms, divides by their sum, and takes only terms of 2 to 20
    ASCII letters and digits. The tests check `rm3` and `ql` against their formulas, and not against either program.
    """

    feedback_terms: int = 10
    original_weight: float = _DEFAULTS["original_weight"]
    max_df: float = _DEFAULTS["max_df"]

    def __post_init__(self) -> None:
        if not (0 <= self.original_weight <= 1 and 0 < self.max_df <= 1):
            raise InputError("rm3 needs original-weight from 0 to 1, and max-df above 0 and at most 1")

    def moved(self, index: Index, queries: Vectors, seen: Seen) -> Vectors:
        count, counts = len(seen.offsets) - 1, Vectors.counted(index.tokens_of(seen.docs))
        weights = seen.relevant if seen.weights is None else seen.weights
        documents = counts.shares().scaled(weights)
        is_telling = index.postings.frequencies(documents.terms) / len(index) <= self.max_df
        documents = documents.keep(is_telling & (documents.values > 0))
        # Terms are numbered alphabetically here, so that the order of the documents does not decide their ties.
        alphabet, places = index.alphabet
        query_of = segments.segment_of(seen.offsets)[documents.rows]
        model = Vectors.summed(count, query_of, places[documents.terms], documents.values)
        model = model.keep(heaviest(model.values, model.offsets, self.feedback_terms)).shares()
        # A query that gains no term stays as it is.
        own = np.where(segments.sizes_of(model.offsets) > 0, self.original_weight, 1)
        parts = queries.shares().scaled(own), model._replace(terms=alphabet[model.terms]).scaled(1 - own)
        columns = zip(*((part.rows, part.terms, part.values) for part in parts), strict=True)
        mixed = Vectors.summed(count, *map(np.concatenate, columns))
        return mixed.keep(mixed.values > 0)
