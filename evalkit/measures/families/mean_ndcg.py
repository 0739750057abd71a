"""LETOR's summary measure."""

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.measures.families.dcg import document_count, gain_of, ideal_gain, ideal_ranking, letor_divisor
from evalkit.measures.judgments import Judgments
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure
from evalkit.measures.running_totals import reached, running


@measure("MeanNDCG", aliases=("Mean_NDCG",), rises_with_grade=True)
def mean_normalised_gain(ranking: JudgedRanking, k: int | None = None) -> Floats:
    """LETOR's mean of nDCG@1 to nDCG@n over a query's n documents, or over the first k of those cutoffs.

    It always uses LETOR's form, dcg='letor'. A query's documents are those that are judged or retrieved.
    """
    judgments, query = ranking.judgments, ranking.query
    cutoffs = document_count(ranking) if k is None else np.minimum(document_count(ranking), k)
    totals = judgments.remember("sums of 1 / ideal DCG", lambda: _inverse_ideal_totals(judgments))
    last_term = share(np.ones(len(cutoffs)), ideal_gain(ranking, None, "letor"))

    def terms_to(queries: Ints, cutoff: Ints) -> Floats:
        beyond_judged = np.maximum(cutoff - judgments.sizes[queries], 0)
        terms: Floats = reached(totals, judgments.offsets, queries, cutoff) + beyond_judged * last_term[queries]
        return terms

    # A document's discounted gain is divided by the ideal DCG at each cutoff from its own rank on.
    weights = terms_to(np.arange(len(cutoffs)), cutoffs)[query] - terms_to(query, ranking.rank - 1)
    return share(ranking.discounted(gain_of(ranking.grade, "letor") * weights, letor_divisor, k), cutoffs)


def _inverse_ideal_totals(judgments: Judgments) -> Floats:
    ideal = ideal_ranking(judgments, "letor").gain_to(judgments.query, segments.positions(judgments.offsets) + 1)
    return running(np.add, share(np.ones(len(ideal)), ideal), judgments.offsets)
