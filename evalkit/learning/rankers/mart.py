"""Friedman, Greedy function approximation: a gradient boosting machine, 2001."""

from collections.abc import Iterator

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.histogram_boosting import boosting_rounds
from evalkit.learning.ranker import State
from evalkit.learning.target import centred_gains
from evalkit.learning.trees import BoostedTrees


class Mart(BoostedTrees):
    """Boosted regression trees on the measure's gains, less each query's mean gain."""

    name = "mart"
    feature_share: float = 0.3

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        from sklearn.ensemble import HistGradientBoostingRegressor

        gains = centred_gains(self.target, train)
        # The starting value is the mean of these gains, which is 0.
        for _, (trees,), scores in boosting_rounds(self, HistGradientBoostingRegressor, train, gains, held_out):
            yield {"trees": trees}, scores[:, 0]
