"""Burges, Ragno and Le, Learning to rank with nonsmooth cost functions, 2006."""

from collections.abc import Iterator

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.gradient import GradientRanker, Loss, listed_pairs, logistic_pairs
from evalkit.learning.pairs import Pairs
from evalkit.learning.ranker import State
from evalkit.learning.target import as_weighted_sum, check_fits
from evalkit.measures import Judgments
from evalkit.scoring.order import rank_scores


class LambdaRank(GradientRanker):
    """RankNet with each pair weighted by how much swapping it would change the measure.

    It takes any measure. For a sum of gain times discount, such as nDCG, it computes the change of every pair.

    Settings:
        swaps: For any other measure, the number of pairs of each query that are sampled and scored at each step.
    """

    name = "lambdarank"
    swaps: int = 16
    is_sum = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(1 <= self.swaps <= 1024, "swaps must be from 1 to 1024")
        self._random = np.random.default_rng(self.seed)

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        check_fits(self.target, train)
        self._random = np.random.default_rng(self.seed)
        self.is_sum = as_weighted_sum(self.target, train) is not None
        return super().steps(train, held_out)

    def loss(self, rows: FeatureRows) -> Loss:
        parts = as_weighted_sum(self.target, rows) if self.is_sum else None
        pairs = listed_pairs(self.name, rows)
        places = segments.positions(rows.offsets)

        def evaluate(scores: Floats) -> tuple[float, Floats]:
            order = segments.order_descending(scores, rows.offsets)
            order = np.arange(len(scores)) if order is None else order
            ranks = places[segments.inverse(order)]
            if parts is None:
                return logistic_pairs(scores, *self._sampled_swaps(rows, pairs, order, ranks))
            gains, discounts = parts[0], parts[1][ranks]
            total, gradient = 0.0, np.zeros(len(scores))
            for upper, lower in pairs.chunks():
                differences = discounts[upper] - discounts[lower]
                matter = differences.nonzero()[0]
                upper, lower = upper[matter], lower[matter]
                changes = np.abs((gains[upper] - gains[lower]) * differences[matter])
                value, slopes = logistic_pairs(scores, upper, lower, changes)
                total += value
                gradient += slopes
            return total, gradient

        return evaluate

    def _sampled_swaps(self, rows: FeatureRows, pairs: Pairs, order: Ints, ranks: Ints) -> tuple[Ints, Ints, Floats]:
        """Evenly spaced pairs from a random start, and their changes scaled up to stand for all pairs."""
        counts = pairs.counts.astype(np.int64)
        taken = np.minimum(counts, self.swaps)
        query, stride = np.arange(len(counts)).repeat(taken), (counts / taken).repeat(taken)
        within = (segments.positions(segments.offsets_of(taken)) + self._random.random(len(counts))[query]) * stride
        upper, lower = pairs.at(
            segments.offsets_of(counts)[query] + np.minimum(within.astype(np.int64), counts[query] - 1)
        )
        copied, offsets = segments.select(rows.offsets, np.concatenate([query, np.arange(len(counts))]))
        grades = rows.grades[order][copied]
        grades[offsets[: len(query)] + ranks[upper]] = rows.grades[lower]
        grades[offsets[: len(query)] + ranks[lower]] = rows.grades[upper]
        values = self.target(rank_scores(Judgments(offsets, grades), -np.arange(len(grades), dtype=np.float64)))
        return upper, lower, np.abs(values[: len(query)] - values[len(query) :][query]) * stride
