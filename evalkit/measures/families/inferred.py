"""Inferred from a stratified sample.

For NIST's sampled qrels, in which a negative grade marks a pooled document that was not drawn. With infAP, these are
the measures of sample_eval.pl (Yilmaz, Kanoulas and Aslam, 2008), and k is its result size. Qrels that name no strata
are one stratum.
"""

import math

from evalkit.core.arrays import Floats
from evalkit.measures import stratified
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure, spelling


@measure("infNDCG", bounds=(0, math.inf))
def inferred_ndcg(ranking: JudgedRanking, k: int = stratified.RESULT_SIZE) -> Floats:
    """Estimated DCG over the estimated ideal DCG, with the grades as gains. It can exceed 1.

    As in the script, the ideal ranking gives one more rank to each grade that would start after k, so infNDCG@10
    can be lower than nDCG@10 even when all is judged.
    """
    ideal = ranking.judgments.per_query(("inferred ideal", k), lambda judgments: stratified.ideal_dcg(judgments, k))
    return share(stratified.dcg(ranking, k), ideal)


@measure("infP", aliases=("iP",))
def inferred_precision(ranking: JudgedRanking, k: int, rel: float = 1) -> Floats:
    """The estimated share of the first k ranks that hold a relevant document.

    Those of a stratum are relevant as often as the judged ones among them, or one time in three if none is judged.
    """
    return inferred_relevant_retrieved(ranking, k, rel) / k


@measure("infNumRelRet", aliases=("inum_rel_ret",), aggregate="sum", bounds=(0, math.inf))
def inferred_relevant_retrieved(ranking: JudgedRanking, k: int = stratified.RESULT_SIZE, rel: float = 1) -> Floats:
    """The estimated number of relevant documents among the first k."""
    return ranking.sum(stratified.relevant_added(ranking, rel), k)


@measure("infNumRel", aliases=("inum_rel",), aggregate="sum", bounds=(0, math.inf))
def inferred_relevant(ranking: JudgedRanking, rel: float = 1) -> Floats:
    """The estimated number of relevant documents in the pool."""
    return stratified.relevant_in_pool(ranking.judgments, rel)


for cutoff in (10, 50, 100, 1000):
    spelling(f"iP{cutoff}", "infP", k=cutoff)
