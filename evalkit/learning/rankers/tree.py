"""A decision tree as a ranker."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.classifier_ranker import TreesRanker, share_tree
from evalkit.learning.ranker import State


class DecisionTree(TreesRanker):
    """The share of relevant training rows in a document's leaf of one decision tree."""

    name = "tree"
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {"leaf_rows": (20, 100, 400)}
    leaf_rows: int = 100

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        model = self.classifier("tree", train, min_samples_leaf=self.rows_per_leaf(train))
        return self.state_of([share_tree(model.tree_)], train)
