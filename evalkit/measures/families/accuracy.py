"""Accuracy.

A run as a classifier of documents, or of pairs of them.
"""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure

_THREE_MEANINGS = (
    "accuracy has three meanings: write Accuracy(threshold=t) for the share of judged documents classified rightly, "
    "Success@k for a relevant document within the first k, or PairAccuracy@k for pairs in the right order"
)


@measure("Accuracy", cutoff_refusal=_THREE_MEANINGS)
def accuracy(ranking: JudgedRanking, threshold: float | None = None, rel: float = 1) -> Floats:
    """The share of a query's judged documents that are classified rightly.

    A document is called relevant if it is retrieved with a score above `threshold`, or with no threshold if it is
    retrieved. Other tools use this word for Success@k and for PairAccuracy.
    """
    signs = np.where(ranking.relevant(rel), 1, -1)
    if threshold is not None:
        if np.isnan(ranking.score).any():
            raise InputError("Accuracy with a threshold needs scores, and the run gives only an order")
        signs *= ranking.score > threshold
    judged = ranking.judgments.sizes
    # Calling nothing relevant gets the non-relevant documents right; each call then gains or loses one.
    return share(judged - ranking.judgments.relevant(rel) + ranking.sum(signs), judged)


@measure("PairAccuracy", aliases=("pair_accuracy",))
def pair_accuracy(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """The share of pairs of a relevant and another document, both within the first k ranks, in the right order.

    This is what ir_measures calls Accuracy. Unjudged documents are not relevant. A query scores 0 if none of those
    documents is relevant, and 1 if all are. ir_measures leaves out the first kind and fails on the second.
    """
    hits = ranking.hits(rel)
    found = hits.count(k)
    return (found > 0) - share(hits.sum(hits.rank - hits.number, k), found * (ranking.length(k) - found))
