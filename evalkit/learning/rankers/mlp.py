"""A neural classifier as a ranker."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.classifier_ranker import ClassifierRanker
from evalkit.learning.linear import weighted_sum
from evalkit.learning.ranker import State


class Perceptron(ClassifierRanker):
    """The log odds of relevance by a network with one hidden layer.

    Settings:
        hidden: The number of hidden units.
        alpha: The penalty on large weights.
    """

    name = "mlp"
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {"alpha": (0.01, 0.1, 1.0)}
    hidden: int = 32
    alpha: float = 0.1

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        model = self.classifier("mlp", train, hidden_layer_sizes=(self.hidden,), alpha=self.alpha)
        (inner, outer), (offsets, bias) = model.coefs_, model.intercepts_
        return {"inner": inner, "offsets": offsets, "outer": outer[:, 0], "bias": float(bias[0])}

    def score(self, state: State, features: Array) -> Floats:
        hidden = np.maximum(np.einsum("ij,jk->ik", features, state["inner"]) + state["offsets"], 0)
        odds: Floats = weighted_sum(hidden, state["outer"]) + state["bias"]
        return odds
