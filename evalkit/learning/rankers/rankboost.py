"""Freund, Iyer, Schapire and Singer, An efficient boosting algorithm for combining preferences, 2003."""

from collections.abc import Iterator

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.parallel import map_ahead
from evalkit.learning.iterative import IterativeRanker
from evalkit.learning.pairs import Pairs
from evalkit.learning.ranker import State
from evalkit.learning.softmax import log_softmax

_THRESHOLDS = 255
_SAMPLED_ROWS = 50_000


class RankBoost(IterativeRanker):
    """Boosting of thresholds on single features, under the exponential loss of the pairs.

    It tries up to {_THRESHOLDS} thresholds for each feature.
    """

    name = "rankboost"
    family = "pairwise"
    scale: str = "none"
    rounds: int = 300
    patience: int = 100

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        pairs = Pairs(train.offsets, train.grades)
        thresholds = [_thresholds(column) for column in train.features[:: -(-len(train) // _SAMPLED_ROWS)].T]
        bins = _binned(train.features, thresholds)
        scores, held_scores = np.zeros(len(train)), np.zeros(len(held_out))
        stumps: list[tuple[int, float, float]] = []
        while True:
            by_row = potentials(pairs, scores)
            sums = np.array([np.bincount(column, by_row, _THRESHOLDS + 1) for column in bins])
            # The potentials add up to 0, so the rows above a threshold have minus the sum of those below.
            edges = -sums.cumsum(axis=1)
            feature, place = divmod(int(np.abs(edges).argmax()), _THRESHOLDS + 1)
            weight = float(np.arctanh(edges[feature, place].clip(-1 + 1e-6, 1 - 1e-6)))
            threshold = thresholds[feature][min(place, len(thresholds[feature]) - 1)]
            stumps.append((feature, threshold, weight))
            scores += weight * (bins[feature] > place)
            held_scores = held_scores + weight * (held_out[:, feature] > threshold)
            yield (
                dict(zip(("feature", "threshold", "weight"), map(np.array, zip(*stumps, strict=True)), strict=True)),
                held_scores,
            )

    def score(self, state: State, features: Array) -> Floats:
        scores = np.zeros(len(features))
        for feature in np.unique(state["feature"]):
            thresholds, weights = (state[name][state["feature"] == feature] for name in ("threshold", "weight"))
            order = thresholds.argsort()
            scores += np.append(0, weights[order].cumsum())[thresholds[order].searchsorted(features[:, feature])]
        return scores


def potentials(pairs: Pairs, scores: Floats) -> Floats:
    """Each row's share of the pairs' weights exp(lower score - upper score), as upper less as lower.

    Within a group the weight is a product of one factor for each row, so no pair is listed.
    """
    shares, logs = [], np.zeros(len(pairs.query))
    for side, sign in ((pairs.upper, -1), (pairs.lower, 1)):
        log_shares, log_sums = log_softmax(sign * scores[side.rows], side.offsets)
        shares.append(np.exp(log_shares))
        logs += log_sums
    groups = np.exp(log_softmax(logs, np.array([0, len(logs)]))[0])
    return pairs.by_row(shares[0] * groups[pairs.upper.group], shares[1] * groups[pairs.lower.group])


def _thresholds(column: Array) -> Floats:
    """Midway between neighbouring values, at most 255 of them evenly spaced by rank."""
    values = np.unique(column).astype(np.float64)
    middles = values[:-1] / 2 + values[1:] / 2 if len(values) > 1 else values
    chosen: Floats = middles[np.unique(np.linspace(0, len(middles) - 1, _THRESHOLDS).round().astype(int))]
    return chosen


def _binned(features: Array, thresholds: list[Floats]) -> Array:
    """For each feature and row, how many thresholds the value is above."""

    def of_block(start: int) -> Array:
        columns = np.ascontiguousarray(features[start : start + 8192].T)
        return np.array([own.searchsorted(column) for own, column in zip(thresholds, columns, strict=True)], np.uint8)

    return np.hstack(list(map_ahead(of_block, range(0, len(features), 8192))))
