"""Li, Burges and Wu, McRank: learning to rank using multiple classification and gradient boosting, 2007."""

from collections.abc import Iterator

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.grades import grade_classes
from evalkit.learning.histogram_boosting import boosting_rounds
from evalkit.learning.ranker import State
from evalkit.learning.trees import BoostedTrees, sum_of_trees


class McRank(BoostedTrees):
    """Boosted trees give each grade's probability, and the score is the expected grade."""

    name = "mcrank"

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        from sklearn.ensemble import HistGradientBoostingClassifier

        grades, classes = grade_classes(self.name, train.grades)
        for priors, trees, logits in boosting_rounds(self, HistGradientBoostingClassifier, train, classes, held_out):
            yield {"grades": grades, "priors": priors, "trees": trees}, expected_grade(logits, grades)

    def score(self, state: State, features: Array) -> Floats:
        columns = np.asfortranarray(features)
        logits = np.column_stack([sum_of_trees(trees, columns) for trees in state["trees"]])
        return expected_grade(logits + state["priors"], state["grades"])


def expected_grade(logits: Floats, grades: Floats) -> Floats:
    """Two grades have one logit, which is the higher one's."""
    logits = np.column_stack([np.zeros(len(logits)), logits]) if len(grades) == 2 else logits
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    expected: Floats = (odds * grades).sum(axis=1) / odds.sum(axis=1)
    return expected
