"""Compatibility.

Grades are read as an order of preference alone (Clarke, Vtyurina and Smucker, 2021).
"""

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats
from evalkit.measures.families.dcg import ideal_ranking
from evalkit.measures.parameters import Fraction
from evalkit.measures.rank_tables import sums_to
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure


@measure("Compat")
def compatibility(ranking: JudgedRanking, k: int | None = None, p: Fraction = 0.95, normalize: bool = True) -> Floats:
    """The rank-biased overlap, with persistence p, between the ranking and the ideal ranking most like it.

    The ideal ranking holds the documents with a positive grade. `normalize` divides by its overlap with itself.

    In the ideal ranking, a document that is not retrieved follows the retrieved ones of its grade, whatever their
    scores. ir_measures gives it the score 0 instead.
    """
    ranking = ranking.cut(k)
    judgments, ideal = ranking.judgments, ideal_ranking(ranking.judgments)
    depth = np.maximum(ranking.retrieved, segments.sizes_of(ideal.offsets))
    ranks = np.arange(1.0, depth.max(initial=0) + 1)
    weights = p ** (ranks - 1)
    # A document is in the overlap at every depth from the later of its two ranks.
    overlap_to = sums_to(weights / ranks)

    rank = np.full(len(judgments.grades), np.iinfo(np.int64).max)
    rank[ranking.judgment] = ranking.rank
    graded = (judgments.grades > 0).nonzero()[0]
    in_ideal_order = graded[np.lexsort((rank[graded], -judgments.grades[graded], judgments.query[graded]))]
    end = depth[ideal.query]
    overlap = ideal.sum(overlap_to[end] - overlap_to[np.minimum(np.maximum(rank[in_ideal_order], ideal.rank) - 1, end)])
    best = ideal.sum(overlap_to[end] - overlap_to[ideal.rank - 1])
    return share(overlap, best if normalize else sums_to(weights)[depth])
