"""Rankers whose model is one weight for each feature."""

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.learning.ranker import Ranker, State


def weighted_sum(features: Array, weights: Array) -> Floats:
    """Unlike a BLAS product, this gives equal rows equal scores wherever they stand, so that ties stay ties."""
    scores: Floats = np.einsum("ij,j->i", np.ascontiguousarray(features), weights, dtype=np.float64)
    return scores


def named_weights(ranker: Ranker) -> dict[str, float]:
    return dict(zip(ranker.names, ranker.fitted_state()["weights"].tolist(), strict=True))


class LinearRanker(Ranker):
    """`learn` returns `{"weights": array}`, and may add a `bias`."""

    def score(self, state: State, features: Array) -> Floats:
        scores: Floats = weighted_sum(features, state["weights"]) + state.get("bias", 0.0)
        return scores

    @property
    def linear_weights(self) -> dict[str, float] | None:
        return named_weights(self)
