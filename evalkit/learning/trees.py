"""Decision trees as plain arrays, whichever library grew them."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.iterative import IterativeRanker
from evalkit.learning.ranker import State

Tree: TypeAlias = dict[str, Array]

_BLOCK_ROWS = 1 << 14
# Trying every split on all rows beats following each row down, while a tree has no more nodes than this.
_SMALL_TREE = 256


class BoostedTrees(IterativeRanker):
    """Models that add up trees, one round at a time.

    Settings:
        learning_rate: The share of each tree's values that is added.
        leaves: The most leaves in a tree.
        leaf_rows: The fewest rows in a leaf.
        feature_share: The random share of the features that each split looks at.
    """

    scale: str = "none"
    rounds: int = 300
    patience: int = 50
    learning_rate: float = 0.05
    leaves: int = 15
    leaf_rows: int = 20
    feature_share: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(0 < self.learning_rate <= 1, "learning_rate must be above 0 and at most 1")
        self.require(2 <= self.leaves <= 4096 and self.leaf_rows >= 1, "leaves is from 2 to 4096, leaf_rows from 1")
        self.require(0 < self.feature_share <= 1, "feature_share must be above 0 and at most 1")

    def rows_per_leaf(self, train: FeatureRows) -> int:
        """Fewer than `leaf_rows` where there are so few rows that no tree could split."""
        return max(min(self.leaf_rows, len(train) // 10), 1)

    def score(self, state: State, features: Array) -> Floats:
        return sum_of_trees(state["trees"], features)


def make_tree(feature: Any, threshold: Any, left: Any, right: Any, value: Any) -> Tree:
    """From one entry for each node, the root first. A leaf's `left` is 0 or less; children come after their parent.

    A row goes left if its `feature` is at most `threshold`, and gets the `value` of the leaf that it reaches.
    """
    is_split = np.asarray(left) > 0
    splits = {"feature": feature, "left": left, "right": right}
    tree = {name: np.where(is_split, column, 0).astype(np.int32) for name, column in splits.items()}
    return tree | {"threshold": np.where(is_split, threshold, 0.0), "value": np.where(is_split, 0.0, value)}


def sum_of_trees(trees: Iterable[Tree], features: Array) -> Floats:
    """For each row, the sum of the values of the leaves that it reaches. Column-major features are not copied."""
    trees, sums = list(trees), np.zeros(len(features))
    for tree in trees:
        _check(tree, features.shape[1])
    for start in range(0, len(features), _BLOCK_ROWS):
        block = features[start : start + _BLOCK_ROWS]
        columns = (block if features.flags.f_contiguous else np.asfortranarray(block)).T
        for tree in trees:
            is_small = len(tree["left"]) <= _SMALL_TREE and len(block) > 1000
            sums[start : start + _BLOCK_ROWS] += tree["value"][(_by_splits if is_small else _by_rows)(tree, columns)]
    return sums


def _check(tree: Tree, width: int) -> None:
    """A tree may come from a damaged file, and must then neither loop for ever nor fail on some rows only."""
    splits, count = tree["left"].nonzero()[0], len(tree["left"])
    children, features = np.array([tree["left"][splits], tree["right"][splits]]), tree["feature"][splits]
    is_whole = {len(column) for column in tree.values()} == {count}
    if not (is_whole and ((children > splits) & (children < count) & (features >= 0) & (features < width)).all()):
        raise ValueError("a tree's nodes do not fit together")


def _by_splits(tree: Tree, columns: Array) -> Any:
    feature, left, right = (tree[name].tolist() for name in ("feature", "left", "right"))
    leaves: list[Any] = list(np.arange(len(left), dtype=np.uint8))
    for node in reversed(tree["left"].nonzero()[0].tolist()):
        goes_left = (columns[feature[node]] <= tree["threshold"][node]).view(np.uint8)
        leaves[node] = goes_left * (leaves[left[node]] ^ leaves[right[node]]) ^ leaves[right[node]]
    return leaves[0]


def _by_rows(tree: Tree, columns: Array) -> Any:
    feature, left, right = (tree[name].astype(np.intp) for name in ("feature", "left", "right"))
    nodes, rows = np.zeros(columns.shape[1], np.intp), np.arange(columns.shape[1])
    children, at = np.column_stack([right, left]).ravel(), nodes
    while len(going := left.take(at).nonzero()[0]):
        rows, at = rows.take(going), at.take(going)
        nodes[rows] = at = children.take(2 * at + (columns[feature.take(at), rows] <= tree["threshold"].take(at)))
    return nodes
