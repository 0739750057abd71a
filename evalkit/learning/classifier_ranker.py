"""Classifiers as rankers: they learn relevant or not, and rank by how sure they are."""

from typing import Any

import numpy as np

from evalkit.core.arrays import Array, Bools, Floats
from evalkit.core.errors import InputError
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.classifying.classifiers import Setup, fitted
from evalkit.learning.linear import weighted_sum
from evalkit.learning.ranker import Ranker, State
from evalkit.learning.trees import Tree, make_tree, sum_of_trees


class ClassifierRanker(Ranker):
    """Classifiers that learn whether a document is relevant, and rank by how sure they are.

    scikit-learn trains the model. What it learnt is kept as arrays, which score without it.

    Settings:
        rel: The lowest grade that counts as relevant.
    """

    rel: float = 1

    def relevance(self, train: FeatureRows) -> Bools:
        relevant = train.grades >= self.rel
        if relevant.all() or not relevant.any():
            grades = f"the grades go from {train.grades.min():g} to {train.grades.max():g}"
            raise InputError(f"{self.name} needs documents below and from grade rel={self.rel:g}, but {grades}")
        return relevant

    def classifier(self, kind: str, train: FeatureRows, **parameters: Any) -> Any:
        classes = self.relevance(train).astype(np.int64)
        return fitted(kind, Setup(len(train), seed=self.seed), train.features, classes, self.notices, **parameters)

    def direction(self, train: FeatureRows) -> Floats:
        """From the other documents' mean to the relevant ones', whatever the features' scales."""
        relevant, variance = self.relevance(train), train.features.var(axis=0)
        step = train.features[relevant].mean(axis=0) - train.features[~relevant].mean(axis=0)
        direction: Floats = np.divide(step, variance, out=np.zeros(len(step)), where=variance > 0)
        return direction


def tie_break(features: Array, direction: Array) -> Floats:
    """Less than a ten-thousandth either way, and more for a document that looks more like the relevant ones."""
    along = weighted_sum(features, direction)
    nudges: Floats = 1e-4 * along / (10 + np.abs(along))
    return nudges


class TreesRanker(ClassifierRanker):
    """Classifiers that are a sum of trees.

    A leaf gives all its documents one value. To order them, less than 0.0001 is added by how far a document lies in the
    direction from the other documents' mean to the relevant ones'. So only equal rows tie.

    Settings:
        leaf_rows: The fewest rows in a leaf.
    """

    scale: str = "none"
    leaf_rows: int = 50

    def rows_per_leaf(self, train: FeatureRows) -> int:
        """Fewer than `leaf_rows` where there are so few rows that a tree could hardly split."""
        return min(self.leaf_rows, max(len(train) // 20, 1))

    def state_of(self, trees: list[Tree], train: FeatureRows, bias: float = 0.0) -> State:
        return {"trees": trees, "bias": bias, "direction": self.direction(train)}

    def score(self, state: State, features: Array) -> Floats:
        scores: Floats = sum_of_trees(state["trees"], features) + state["bias"]
        return scores + tie_break(features, state["direction"])


def share_tree(tree: Any, weight: float = 1.0) -> Tree:
    """From the `tree_` of one of scikit-learn's classifiers. A leaf's value is its share of relevant rows."""
    shares = tree.value[:, 0, 1] / tree.value[:, 0].sum(axis=1)
    return make_tree(tree.feature, tree.threshold, tree.children_left, tree.children_right, weight * shares)
