"""Crammer and Singer, Pranking with ranking, 2001."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import numpy as np

from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.grades import grade_classes
from evalkit.learning.iterative import IterativeRanker
from evalkit.learning.linear import LinearRanker
from evalkit.learning.ranker import State


class PRank(IterativeRanker, LinearRanker):
    """A perceptron with a threshold between each two grades, averaged over its updates."""

    name = "prank"
    rounds: int = 10
    patience: int = 3

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        distinct, classes = grade_classes(self.name, train.grades)
        random = np.random.default_rng(self.seed)
        weights, thresholds = np.zeros(len(train.names)), [0] * (len(distinct) - 1)
        total, seen = np.zeros(len(train.names)), 0
        while True:
            for rows in np.array_split(random.permutation(len(train)), -(-len(train) // 1024)):
                features = train.features[rows].astype(np.float64, copy=False)
                total += len(rows) * weights
                moves = update(weights, thresholds, features, classes[rows])
                total += (moves * np.arange(len(rows), 0, -1)) @ features
                seen += len(rows)
            yield {"weights": total / seen}, held_out @ (total / seen)


def update(weights: Floats, thresholds: list[int], features: Floats, classes: Ints) -> Floats:
    """Take the rows in turn, changing `weights` and `thresholds`. Returns how many times each row was added."""
    moves = np.zeros(len(features))
    for place, (row, grade) in enumerate(zip(features, classes.tolist(), strict=True)):
        score = float(weights.dot(row))
        if bisect_right(thresholds, score) == grade:
            continue
        # Thresholds stay in order, so those on the wrong side of the score are adjacent.
        too_high, too_low = range(bisect_left(thresholds, score), grade), range(grade, bisect_right(thresholds, score))
        for index in too_high:
            thresholds[index] -= 1
        for index in too_low:
            thresholds[index] += 1
        moves[place] = move = len(too_high) - len(too_low)
        weights += row if move == 1 else move * row
    return moves
