"""Xu and Li, AdaRank: a boosting algorithm for information retrieval, 2007."""

from collections.abc import Iterator

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.iterative import IterativeRanker
from evalkit.learning.linear import LinearRanker
from evalkit.learning.ranker import State
from evalkit.learning.target import Judge, values_by_feature


class AdaRank(IterativeRanker, LinearRanker):
    """Boosting of single features, with more weight on the queries that the measure finds badly ranked.

    A feature that would not raise the training measure is passed over for the next best. Without that, a dominant
    feature is chosen again and again and the ranking never changes.

    It takes any measure that lies between -1 and 1. It may also negate a feature.
    """

    name = "adarank"
    family = "listwise"

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.target.definition.bounds
        self.require(low >= -1 and high <= 1, f"{self.target.label} does not lie between -1 and 1")

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        judge, width = Judge(self.target, train), len(train.names)
        merits = (judge.sign < 0) + judge.sign * values_by_feature(judge, train)
        weights, scores, values = np.zeros(width), np.zeros(len(train)), np.full(len(train.queries), -2.0)
        while True:
            weighted = merits @ np.exp(-values) / np.exp(-values).sum()
            for choice in np.argsort(-weighted, kind="stable")[:width].tolist():
                is_negated, feature = divmod(choice, width)
                step = np.arctanh(min(weighted[choice], 1 - 1e-6)) * (-1 if is_negated else 1)
                tried = scores + step * train.features[:, feature]
                if (after := judge.sign * judge.values(tried)).mean() > values.mean():
                    break
            else:
                return
            weights, scores, values = weights + step * (np.arange(width) == feature), tried, after
            yield {"weights": weights}, held_out @ weights
