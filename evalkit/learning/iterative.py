"""Rankers that improve round by round, and keep the round that did best on the validation queries."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import islice

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.progress import progress
from evalkit.learning.ranker import Ranker, State
from evalkit.learning.target import Judge


class IterativeRanker(Ranker):
    """Models that improve round by round. They keep the round that does best on the validation queries.

    Settings:
        rounds: The most rounds to run. With no validation queries, all of them run.
        patience: Training stops after this many rounds in a row with no better result on validation.
    """

    rounds: int = 100
    patience: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.rounds >= 1 and self.patience >= 1, "rounds and patience must be 1 or more")

    @abstractmethod
    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        """After each round, at least one, the model and its scores of the `held_out` features, which may be none."""

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        judge = None if valid is None else Judge(self.target, valid)
        held_out = train.features[:0] if valid is None else valid.features
        best, best_merit, best_round = {}, -np.inf, 0
        steps = progress(islice(self.steps(train, held_out), self.rounds), self.name, self.rounds)
        for number, (state, scores) in enumerate(steps, 1):
            merit = number if judge is None else judge.merit(scores)
            if merit > best_merit:
                best, best_merit, best_round = state, merit, number
            elif number >= best_round + self.patience:
                break
        self.details["chosen"] = {"rounds": best_round}
        return best
