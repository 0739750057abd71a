"""Wu, Burges, Svore and Gao, Adapting boosting for information retrieval measures, 2010. LightGBM grows the trees."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.errors import LimitError, import_extra, shown
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.ranker import State
from evalkit.learning.target import check_fits, gains_of
from evalkit.learning.threads import openmp_threads
from evalkit.learning.trees import BoostedTrees, Tree, make_tree, sum_of_trees

MAX_DOCUMENTS = 10_000


class LambdaMart(BoostedTrees):
    """Boosted trees on LambdaRank's gradients, with the gains of the measure.

    It is LightGBM's `lambdarank`, and needs `pip install '.[lightgbm]'` and the system's OpenMP library. Without those,
    `auto` and `select` leave it out. A query may have up to {MAX_DOCUMENTS:,} documents.
    """

    name = "lambdamart"
    family = "listwise"
    extra = "lightgbm"

    def parameters(self, train: FeatureRows) -> dict[str, Any]:
        cutoff = self.target.parameters.get("k")
        gains = gains_of(self.target, np.unique(train.grades))
        self.require(gains.min() >= 0 and gains[0] < gains[-1], f"{self.target.label} gives higher grades no more gain")
        return {
            "objective": "lambdarank",
            "label_gain": gains.tolist(),
            # LightGBM advises a little more than the cutoff.
            "lambdarank_truncation_level": min(cutoff + 3, MAX_DOCUMENTS) if cutoff else 30,
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.rows_per_leaf(train),
            "min_data_in_bin": 1 if len(train) < 1000 else 3,
            "feature_fraction_bynode": self.feature_share,
            "seed": self.seed % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": openmp_threads() or 0,
            "metric": "None",
            "verbosity": -1,
        }

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        lightgbm = import_extra("lightgbm", "lightgbm")
        check_fits(self.target, train)
        if train.sizes.max() > MAX_DOCUMENTS:
            query = shown(train.queries[train.sizes.argmax()])
            raise LimitError(f"query {query} has more than LightGBM's limit of {MAX_DOCUMENTS:,} documents")
        parameters, labels = self.parameters(train), np.unique(train.grades, return_inverse=True)[1]
        dataset = lightgbm.Dataset(train.features, labels, group=train.sizes, params=parameters)
        columns, scores = np.asfortranarray(held_out), np.zeros(len(held_out))
        booster, trees = lightgbm.Booster(parameters, dataset), list[Tree]()
        while not booster.update():
            trees = [*trees, _last_tree(booster, len(trees))]
            scores = scores + sum_of_trees(trees[-1:], columns)
            yield {"trees": trees}, scores
        self.require(bool(trees), "no feature can split the training rows")


def _last_tree(booster: Any, number: int) -> Tree:
    """LightGBM numbers splits from 0 and leaves from -1 down; here the leaves follow the splits."""
    text = booster.model_to_string(start_iteration=number, num_iteration=1).partition("end of trees")[0]
    lines = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    names = ("split_feature", "threshold", "left_child", "right_child", "leaf_value")
    feature, threshold, left, right, value = (np.array(lines[name].split(), np.float64) for name in names)
    left, right = (np.where(child < 0, len(feature) - 1 - child, child) for child in (left, right))
    splits = (np.append(column, np.zeros(len(value))) for column in (feature, threshold, left, right))
    return make_tree(*[*splits, np.append(np.zeros(len(feature)), value)])
