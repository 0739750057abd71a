"""Average precision and reciprocal rank.

How early the relevant documents come.
"""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.measures.families import TREC_CUTOFFS
from evalkit.measures.families.precision import findable
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure, spelling


@measure("AP", aliases=("MAP",), rises_with_grade=True, averages_ties=True, adds_up=True)
def average_precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1, capped: bool = False) -> Floats:
    """Average precision: the mean, over the relevant documents, of the precision at each one's rank.

    One that is not within the first k ranks adds 0, and still counts in the mean. With capped=True the sum is divided
    by min(k, R) instead of R, the number of relevant documents, as is usual for recommenders.
    """
    return share(ranking.hits(rel).precision_sum(k), findable(ranking, k, rel, capped))


@measure("RR", aliases=("MRR", "recip_rank"), rises_with_grade=True, averages_ties=True, adds_up=True)
def reciprocal_rank(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """Reciprocal rank: 1 over the rank of the first relevant document, or 0 if none is within the first k."""
    return ranking.hits(rel).reciprocal_rank(k)


@measure("GMAP", aliases=("gm_map",), aggregate="geometric", rises_with_grade=True)
def geometric_average_precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """AP with a geometric mean over queries, which stresses the hard ones.

    Each query's value is its AP. The mean takes 0.00001 in place of a lower value.
    """
    return average_precision(ranking, k, rel)


@measure("yaap", rises_with_grade=True, bounds=(-np.inf, np.inf))
def smoothed_average_precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """Smoothed log-odds of AP (Robertson, 2012): ln((1 + S) / (1 + R - S)), where S is R times AP.

    A query with no results scores 0, which is not this measure's lowest value.
    """
    precisions = ranking.hits(rel).precision_sum(k)
    return np.log((1 + precisions) / (1 + ranking.judgments.relevant(rel) - precisions))


spelling("map_cut", "AP", cutoffs=TREC_CUTOFFS)
spelling("AP_cap", "AP", capped=True)
spelling("MAP_cap", "AP", capped=True)
