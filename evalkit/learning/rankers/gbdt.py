"""Gradient-boosted decision trees as a ranker."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.classifier_ranker import TreesRanker
from evalkit.learning.histogram_boosting import read_trees
from evalkit.learning.ranker import State


class BoostedClassifier(TreesRanker):
    """The log odds of relevance by gradient-boosted trees.

    Settings:
        rounds: How many trees are added up.
        learning_rate: The share of each tree's values that is added.
        leaves: The most leaves in a tree.
    """

    name = "gbdt"
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {"leaves": (4, 8, 31)}
    rounds: int = 100
    learning_rate: float = 0.05
    leaves: int = 8

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        model = self.classifier(
            "gbdt",
            train,
            max_iter=self.rounds,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.leaves,
            min_samples_leaf=self.rows_per_leaf(train),
            # Its own validation split is by row, which would put a query on both sides.
            early_stopping=False,
        )
        (bias,), (trees,) = read_trees(model, train.features)
        return self.state_of(trees, train, float(bias))
