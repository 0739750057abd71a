"""Precision and recall."""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.measures.families import TREC_CUTOFFS
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure, spelling


@measure("P", aliases=("Precision",), rises_with_grade=True, averages_ties=True, adds_up=True)
def precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """Precision: the share of the first k ranks that hold a relevant document.

    A ranking shorter than k is still divided by k. `Precision` with no cutoff is over all that was retrieved; a bare
    `P` is trec_eval's list of cutoffs.
    """
    found = ranking.hits(rel).count(k)
    return share(found, ranking.retrieved) if k is None else found / k


@measure("R", aliases=("Recall",), rises_with_grade=True, averages_ties=True, adds_up=True)
def recall(ranking: JudgedRanking, k: int | None = None, rel: float = 1, capped: bool = False) -> Floats:
    """Recall: the share of the relevant documents that are within the first k ranks.

    With capped=True it is out of min(k, R), the most that k ranks can hold of the R relevant documents. That is BEIR's
    `R_cap` and trec_eval's `relative_P`. A bare `recall` is trec_eval's list of cutoffs.
    """
    return share(ranking.hits(rel).count(k), findable(ranking, k, rel, capped))


@measure("F1", rises_with_grade=True, adds_up=True)
def f1(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """The harmonic mean of precision and recall at the same cutoff."""
    p, r = precision(ranking, k, rel), recall(ranking, k, rel)
    return share(2 * p * r, p + r)


@measure("Rprec", aliases=("R-precision", "R_precision", "R-prec"), rises_with_grade=True, adds_up=True)
def r_precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """Precision at rank R, where R is the query's number of relevant documents."""
    return precision_at_each(ranking, ranking.judgments.relevant(rel), k, rel)


@measure("Success", aliases=("hit_rate", "HitRate", "HR"), rises_with_grade=True, averages_ties=True, adds_up=True)
def success(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """1 if a relevant document is within the first k ranks, else 0."""
    return ranking.hits(rel).success(k)


def precision_at_each(ranking: JudgedRanking, ranks: Floats, k: int | None, rel: float) -> Floats:
    """Precision at a rank of each query's own."""
    hits = ranking.hits(rel)
    return share(hits.sum(hits.rank <= ranks[hits.query], k), ranks)


def findable(ranking: JudgedRanking, k: int | None, rel: float, capped: bool) -> Floats:
    """The number of relevant documents; or if `capped`, as many of them as k ranks or the whole ranking can hold."""
    relevant = ranking.judgments.relevant(rel)
    return np.minimum(relevant, ranking.retrieved if k is None else k) if capped else relevant


spelling("P", "P", cutoffs=TREC_CUTOFFS).definition.uncut_name = "Precision"
spelling("recall", "R", cutoffs=TREC_CUTOFFS)
spelling("R_cap", "R", capped=True)
spelling("Recall_cap", "R", capped=True)
spelling("relative_P", "R", cutoffs=TREC_CUTOFFS, capped=True)
spelling("success", "Success", cutoffs=(1, 5, 10))
