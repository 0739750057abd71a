"""Cao, Xu, Liu, Li, Huang and Hon, Adapting Ranking SVM to document retrieval, 2006."""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.learning.pair_svm import PairSvm


class IrSvm(PairSvm):
    """IR-SVM: the mean over queries of the mean hinge loss of each one's pairs.

    With r queries and n pairs in a query, the loss is `(1/r) x sum over queries of (sum of its hinge losses) / n`. So
    every query counts the same.
    """

    name = "irsvm"

    def pair_weights(self, counts: Floats) -> Floats:
        weights: Floats = np.divide(1 / np.count_nonzero(counts), counts, out=np.zeros(len(counts)), where=counts > 0)
        return weights

    def stability_factor(self, counts: Floats, delta: float) -> float:
        return 1.0
