"""Deal queries into folds, and choose for each fold what is best on the others."""

from collections.abc import Sequence

import numpy as np

from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError, require_count
from evalkit.core.ids import Ids
from evalkit.measures import Measure
from evalkit.scoring.evaluator import Evaluator

FOLDS = 5


def deal(queries: Ids, shares: Sequence[float], seed: int, originals: Ints | None = None) -> Ints:
    """Each query's part, of parts with these relative sizes. The order of the queries does not matter.

    A query whose original is another is a copy of it, and goes where that one goes.
    """
    order = queries.order()
    originals = np.arange(len(queries)) if originals is None else originals
    shuffled = np.random.default_rng(seed).permutation(order[originals[order] == order])
    cuts = np.rint(np.cumsum(shares) / np.sum(shares) * len(shuffled))
    parts = np.zeros(len(queries), np.int64)
    parts[shuffled] = cuts.searchsorted(np.arange(len(shuffled)), "right")
    return parts[originals]


def tuned_measure(evaluator: Evaluator, is_named: bool) -> Measure:
    """The one that was named, or the first default. The evaluator is left with that alone."""
    measure = evaluator.measures[0]
    if not measure.is_mean or measure.is_time or (is_named and len(evaluator.measures) > 1):
        raise InputError("tuning is for one measure of the ranking that is a mean over queries, such as AP or nDCG@10")
    evaluator.measures = [measure]
    return measure


class Choice:
    """The best trial so far for each *split*. Split f holds out fold f, and the last split holds out nothing.

    Attributes:
        fold: each query's. There are at most as many folds as distinct queries.
        splits: the number of folds, plus 1.
        held_out: each query's value with the trial that leads without its fold.
    """

    def __init__(self, queries: Ids, measure: Measure, folds: int, seed: int, originals: Ints | None = None) -> None:
        require_count("the number of folds", folds, least=2)
        require_count("the seed", seed, least=0)
        distinct = len(queries) if originals is None else len(np.unique(originals))
        if distinct < 2:
            raise InputError("tuning needs at least 2 different judged queries")
        self.splits = min(folds, distinct) + 1
        self.fold = deal(queries, [1] * (self.splits - 1), seed, originals)
        self.held_out: Floats = np.zeros(len(queries))
        self._sign = -1 if measure.definition.lower_is_better else 1
        self._best = np.full(self.splits, -np.inf)

    def offer(self, values: Floats, eligible: Ints | None = None) -> tuple[Ints, Bools]:
        """Of these trials, each split's best, and whether it now leads. Of equal trials the earliest wins.

        `values` is trial by query. A row of `eligible` has the trials that one split may take; by default, all.
        """
        splits = np.arange(self.splits)
        eligible = np.tile(np.arange(len(values)), (self.splits, 1)) if eligible is None else eligible
        merits = self._merits(values)
        winners = eligible[splits, merits[eligible, splits[:, None]].argmax(axis=1)]
        leads = merits[winners, splits] > self._best
        self._best[leads] = merits[winners, splits][leads]
        changed = leads[self.fold].nonzero()[0]
        self.held_out[changed] = values[winners[self.fold[changed]], changed]
        return winners, leads

    def _merits(self, values: Floats) -> Floats:
        """Trial by split, the sum over the queries that it does not hold out. Rounded, so that ties are ties."""
        by_fold = np.array([np.bincount(self.fold, row, self.splits) for row in values])
        # Not the total less the fold's own sum, whose rounding would depend on that fold.
        others = np.zeros(by_fold.shape)
        others[:, 1:] += by_fold.cumsum(axis=1)[:, :-1]
        others[:, :-1] += by_fold[:, ::-1].cumsum(axis=1)[:, -2::-1]
        return np.round(self._sign * others, 9)
