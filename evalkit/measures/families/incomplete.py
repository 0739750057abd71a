"""Incomplete judgments.

For qrels that leave retrieved documents unjudged.
"""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure, spelling

_SMOOTHING = 1e-5


@measure("Bpref", adds_up=True)
def bpref(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """How seldom judged non-relevant documents come before relevant ones (Buckley and Voorhees, 2004).

    As in trec_eval, unjudged documents and those with a negative grade are passed over.
    """
    hits, relevant = ranking.hits(rel), ranking.judgments.relevant(rel)
    most = np.minimum(relevant, ranking.judgments.relevant(0) - relevant)[hits.query]
    before = ranking.count_so_far(ranking.relevant(0))[ranking.relevant(rel)] - hits.number
    return share(hits.sum(1 - share(np.minimum(before, most), most), k), relevant)


@measure("GMBpref", aliases=("gm_bpref",), aggregate="geometric")
def geometric_bpref(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """Bpref with a geometric mean over queries, which takes 0.00001 in place of a lower value."""
    return bpref(ranking, k, rel)


@measure("infAP", adds_up=True)
def inferred_average_precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """AP estimated from a judged sample of the pool (Yilmaz and Aslam, 2006).

    A negative grade marks a document that was pooled but not sampled. Documents outside the pool are not relevant.

    On qrels without strata it is trec_eval's, which assumes one rate of sampling. On qrels with strata it is that of
    NIST's sample_eval.pl, and k is 1000 by default.
    """
    if ranking.judgments.strata is not None:
        from evalkit.measures import stratified

        return stratified.average_precision(ranking, k or stratified.RESULT_SIZE, rel)
    hits, rows = ranking.hits(rel), ranking.relevant(rel).nonzero()[0]
    pooled_above = rows - ranking.offsets[hits.query]
    judged_above = ranking.count_so_far(ranking.relevant(0))[rows] - 1
    precision_above = (hits.number - 1 + _SMOOTHING) / (judged_above + 2 * _SMOOTHING)
    return share(hits.sum((1 + pooled_above * precision_above) / hits.rank, k), ranking.judgments.relevant(rel))


@measure("Judged", reveals_judged=True)
def judged(ranking: JudgedRanking, k: int | None = None) -> Floats:
    """The share of the first k retrieved documents that have a judgment, whatever its grade.

    As in ir_measures, a ranking shorter than k is divided by its own length. Unlike there, the grade -1 of sampled
    qrels, for a document that was not drawn, is no judgment.
    """
    return share(ranking.sum(ranking.is_judged, k), ranking.length(k))


@measure("ModelJudged", lower_is_better=True, reveals_judged=True)
def model_judged(ranking: JudgedRanking, k: int | None = None) -> Floats:
    """The share of the first k retrieved documents whose label is a model's, as `evalkit judge` marks them.

    As for Judged, a ranking shorter than k is divided by its own length.
    """
    if (by_model := ranking.judgments.by_model) is None:
        return np.zeros(ranking.query_count)
    return share(ranking.sum(by_model[ranking.judgment], k), ranking.length(k))


@measure("Unjudged", lower_is_better=True, reveals_judged=True)
def unjudged(ranking: JudgedRanking, k: int | None = None) -> Floats:
    """The share of the first k ranks that hold an unjudged document.

    This is trec_eval's measure, and not 1 - Judged: a negative grade is no judgment, and a ranking shorter than k is
    still divided by k.
    """
    count = ranking.length(k) - ranking.hits(0).count(k)
    return share(count, ranking.retrieved) if k is None else count / k


spelling("unj", "Unjudged", cutoffs=(5, 10, 20))
