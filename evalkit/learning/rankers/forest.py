"""A random forest as a ranker."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.classifier_ranker import TreesRanker, share_tree
from evalkit.learning.ranker import State


class Forest(TreesRanker):
    """A random forest's probability of relevance.

    Settings:
        trees: How many trees are averaged.
    """

    name = "forest"
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {"leaf_rows": (10, 50)}
    trees: int = 100

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        model = self.classifier("forest", train, n_estimators=self.trees, min_samples_leaf=self.rows_per_leaf(train))
        return self.state_of([share_tree(each.tree_, 1 / self.trees) for each in model.estimators_], train)
