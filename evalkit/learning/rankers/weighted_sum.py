"""Weights chosen by hand, as a model."""

from typing import Any, ClassVar

from evalkit.core.feature_rows import FeatureRows
from evalkit.core.run import Run
from evalkit.learning.linear import LinearRanker
from evalkit.learning.ranker import State
from evalkit.retrieval.weighted import above, parse_weights, weight_vector


class WeightedSum(LinearRanker):
    """Your own weights on the raw features, as in `weighted-sum(weights={cosine:1,window:-0.01},threshold=0)`.

    Settings:
        weights: The weight of each feature, by name. With none, each feature has weight 1.
        threshold: Reranking keeps only the documents that score above it.
    """

    name = "weighted-sum"
    learns: ClassVar[bool] = False
    scale: str = "none"
    weights: str | dict[str, float] | None = None
    threshold: float | None = None

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        weights = dict.fromkeys(self.names, 1.0) if self.weights is None else parse_weights(self.weights)
        return {"weights": weight_vector(weights, self.names)}

    def rerank(self, rows: Any) -> Run:
        return above(super().rerank(rows), self.threshold)
