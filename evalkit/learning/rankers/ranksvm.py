"""Herbrich, Graepel and Obermayer, Large margin rank boundaries for ordinal regression, 2000; Joachims, 2002."""

import math

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.learning.pair_svm import PairSvm


class RankingSvm(PairSvm):
    """Ranking SVM: the mean hinge loss over all pairs.

    The loss is `(sum of all hinge losses) / (number of all pairs)`. So a query with more pairs counts more.
    """

    name = "ranksvm"
    aliases = ("ranking-svm", "svmrank")

    def pair_weights(self, counts: Floats) -> Floats:
        return np.full(len(counts), 1 / counts.sum())

    def stability_factor(self, counts: Floats, delta: float) -> float:
        queries, mean, deviation = len(counts), float(counts.mean()), float(counts.std())
        epsilon = deviation / math.sqrt(queries * delta)
        if epsilon >= mean:
            return math.inf
        return (1 + deviation / (mean * math.sqrt(delta / queries))) / (1 - epsilon / mean)
