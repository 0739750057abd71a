"""Burges, Shaked, Renshaw, Lazier, Deeds, Hamilton and Hullender, Learning to rank using gradient descent, 2005."""

from collections.abc import Iterator

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.gradient import GradientRanker, Loss, listed_pairs, logistic_pairs
from evalkit.learning.pairs import Pairs
from evalkit.learning.ranker import State


class RankNet(GradientRanker):
    """The logistic loss of the difference between each pair's scores."""

    name = "ranknet"
    family = "pairwise"
    pair_weight = 1.0

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        # Every pair weighs the same. This keeps a query's loss near 1, and so lambda's meaning, on any data.
        self.pair_weight = 1 / float(Pairs(train.offsets, train.grades).counts.mean())
        return super().steps(train, held_out)

    def loss(self, rows: FeatureRows) -> Loss:
        pairs = listed_pairs(self.name, rows)

        def evaluate(scores: Floats) -> tuple[float, Floats]:
            total, gradient = 0.0, np.zeros(len(scores))
            for upper, lower in pairs.chunks():
                value, slopes = logistic_pairs(scores, upper, lower, np.full(len(upper), self.pair_weight))
                total += value
                gradient += slopes
            return total, gradient

        return evaluate
