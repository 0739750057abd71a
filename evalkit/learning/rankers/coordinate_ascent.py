"""Metzler and Croft, Linear feature-based models for information retrieval, 2007."""

from collections.abc import Iterator

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.iterative import IterativeRanker
from evalkit.learning.linear import LinearRanker, weighted_sum
from evalkit.learning.ranker import State
from evalkit.learning.target import Judge, centred

# As shares of the deviation of the scores within queries.
_STEPS = np.array([0.03, -0.03, 0.1, -0.1, 0.3, -0.3, 1, -1])


class CoordinateAscent(IterativeRanker, LinearRanker):
    """A search on the measure itself, one weight at a time. A round visits every feature.

    It starts from weights that follow each feature's covariance with the grades.
    """

    name = "coordinate-ascent"
    family = "listwise"
    rounds: int = 10
    patience: int = 3

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        judge, random = Judge(self.target, train), np.random.default_rng(self.seed)
        grades, weights, spreads = (
            centred(train.grades, train.offsets),
            np.zeros(len(train.names)),
            np.zeros(len(train.names)),
        )
        for feature, column in enumerate(map(np.ascontiguousarray, train.features.T)):
            # Rounding alone must not make a feature of the query look as if it varied.
            if (
                np.maximum.reduceat(column, train.offsets[:-1]) > np.minimum.reduceat(column, train.offsets[:-1])
            ).any():
                spreads[feature] = (within := centred(column, train.offsets)).std()
                weights[feature] = within @ grades / len(grades) / spreads[feature] ** 2
        scores = weighted_sum(train.features, weights)
        best, improved = judge.merit(scores), True
        while improved:
            improved = False
            for feature in random.permutation(spreads.nonzero()[0]):
                column = train.features[:, feature].astype(np.float64)
                steps = np.append(
                    _STEPS * (centred(scores, train.offsets).std() or 1) / spreads[feature], -weights[feature]
                )
                merits = [judge.merit(scores + step * column) for step in steps]
                if max(merits) > best + 1e-9:
                    step, best, improved = steps[np.argmax(merits)], max(merits), True
                    weights[feature] += step
                    scores += step * column
            scaled = weights / (np.abs(weights).sum() or 1)
            yield {"weights": scaled}, weighted_sum(held_out, scaled)
