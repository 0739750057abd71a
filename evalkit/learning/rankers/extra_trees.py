"""Geurts and Louppe, Learning to rank with extremely randomized trees, 2011."""

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.parallel import cores
from evalkit.learning.ranker import Ranker, State
from evalkit.learning.target import centred_gains
from evalkit.learning.trees import make_tree, sum_of_trees

_LARGEST = float(np.finfo(np.float32).max)


class ExtraTrees(Ranker):
    """The mean of regression trees with random thresholds, on the measure's gains less each query's mean gain.

    Settings:
        trees: How many trees are averaged.
        leaves: The most leaves in a tree.
        leaf_rows: The fewest rows in a leaf.
    """

    name = "extra-trees"
    # Thresholds are drawn evenly between a feature's ends, which a heavy tail would pull far from most rows.
    scale: str = "log"
    trees: int = 100
    leaves: int = 512
    leaf_rows: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(1 <= self.trees <= 10_000, "trees must be from 1 to 10,000")
        self.require(2 <= self.leaves <= 4096 and self.leaf_rows >= 1, "leaves is from 2 to 4096, leaf_rows from 1")

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        from sklearn.ensemble import ExtraTreesRegressor

        model = ExtraTreesRegressor(
            self.trees,
            max_leaf_nodes=self.leaves,
            min_samples_leaf=max(min(self.leaf_rows, len(train) // 100), 1),
            max_features=0.3,
            n_jobs=cores(),
            random_state=self.seed % 2**32,
        )
        # It would convert to float32 itself, but reads a column at a time far faster from this layout.
        columns = train.features.clip(-_LARGEST, _LARGEST, out=np.empty(train.features.shape, np.float32, order="F"))
        model.fit(columns, centred_gains(self.target, train))
        return {
            "trees": [
                make_tree(
                    each.feature,
                    each.threshold,
                    each.children_left,
                    each.children_right,
                    each.value.ravel() / self.trees,
                )
                for each in (tree.tree_ for tree in model.estimators_)
            ]
        }

    def score(self, state: State, features: Array) -> Floats:
        return sum_of_trees(state["trees"], features)
