"""scikit-learn's histogram boosting, as plain trees.

scikit-learn has no public way to read the trees of `mart`, `mcrank` and `gbdt`, and its boosters that have one are too
slow for a million rows. So evalkit reads private attributes. At every fit it checks the trees that it read against
scikit-learn's own predictions, and stops with a message if they differ.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.errors import InputError
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.threads import sklearn_threads
from evalkit.learning.trees import BoostedTrees, Tree, make_tree, sum_of_trees

_CHECKED_ROWS = 16


def read_trees(model: Any, features: Array) -> tuple[Floats, list[list[Tree]]]:
    """The starting value and the trees of each output of a model that was fitted to `features`."""
    sample, fields = features[:_CHECKED_ROWS], ("feature_idx", "num_threshold", "left", "right", "value")
    expected = getattr(model, "decision_function", model.predict)(sample).reshape(len(sample), -1)
    try:
        starts, by_output = model._baseline_prediction.ravel(), zip(*model._predictors, strict=True)
        trees = [[make_tree(*(each.nodes[name] for name in fields)) for each in own] for own in by_output]
        if np.allclose(starts + np.column_stack([sum_of_trees(own, sample) for own in trees]), expected):
            return starts, trees
    except (AttributeError, LookupError, TypeError, ValueError):
        pass
    from sklearn import __version__

    raise InputError(f"the boosted trees of scikit-learn {__version__} cannot be read; install an earlier version")


def boosting_rounds(
    ranker: BoostedTrees, kind: Any, train: FeatureRows, targets: Array, held_out: Array
) -> Iterator[tuple[Floats, list[list[Tree]], Floats]]:
    """After each round of a model of this class, what `read_trees` gives and the outputs for the `held_out` rows."""
    model = kind(
        learning_rate=ranker.learning_rate,
        max_leaf_nodes=ranker.leaves,
        min_samples_leaf=ranker.rows_per_leaf(train),
        max_features=ranker.feature_share,
        # Its own validation split is by row, which would put a query on both sides.
        early_stopping=False,
        warm_start=True,
        random_state=ranker.seed % 2**32,
    )
    columns, done, sums = np.asfortranarray(held_out), 0, np.zeros(1)
    while done < ranker.rounds:
        # Every call bins the rows again, so it grows as many rounds as there have been.
        goal = min(max(2 * done, 2 * ranker.patience), ranker.rounds) if len(held_out) else ranker.rounds
        with sklearn_threads():
            starts, trees = read_trees(model.set_params(max_iter=goal).fit(train.features, targets), train.features)
        for number in range(done, goal):
            sums = sums + np.column_stack([sum_of_trees(own[number : number + 1], columns) for own in trees])
            yield starts, [own[: number + 1] for own in trees], starts + sums
        done = goal
