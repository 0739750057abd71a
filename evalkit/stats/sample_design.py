"""Where a budget of labels is best spent, as each document's chance to be drawn.

A document's chance grows with how differently the runs discount it, and with a model's grade for it. No chance is 0.
The draw is systematic, which spreads it over the queries.
"""

import numpy as np

from evalkit.core.arrays import Bools, Floats, Ints

# What a document counts for the runs' common level, beside their differences.
_COMMON = 0.05
# A ranked document gets this share of the mean worth, since any of them may belong in the ideal ranking.
_FLOOR = 0.5


def worth_of(pairs: Ints, discounts: Floats, pool_size: int, run_count: int) -> Floats:
    """How much each label tells: mostly the variance of the runs' discounts for it, and 0 if none ranks it."""
    mean, square = (np.bincount(pairs, discounts**power, pool_size) / run_count for power in (1, 2))
    worth = np.maximum(square - mean**2, 0) + _COMMON * mean**2
    return np.where(worth > 0, worth + _FLOOR * worth[worth > 0].mean(), 0)


def round_chances(worth: Floats, earlier: Floats, is_open: Bools, budget: int) -> Floats:
    """In one round, so that the chances over all rounds follow the worth as closely as they can."""

    def at(scale: float) -> Floats:
        chances: Floats = np.clip((scale * worth - earlier) / np.maximum(1 - earlier, 1e-12), 0, 1)
        return chances

    low, high = 0.0, 2 / worth[worth > 0].min()
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if at(middle)[is_open].sum() <= budget else (low, middle)
    return at(low)


def further_rounds(chances: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Ever larger rounds for two runs, which give these discounts to the documents that either ranks.

    Returns each round's number of labels, and the share of the variance of the runs' difference that it leaves.
    """
    count = len(chances)
    worth = worth_of(np.tile(np.arange(count), 2), np.append(first, second), count, 2)
    scales = np.geomspace((chances / worth).min(), 1 / worth.min(), 100)
    raised = np.clip(scales[:, None] * worth, chances, 1)
    variances = (1 / raised - 1) @ (first - second) ** 2
    return (raised - chances).sum(axis=1), variances / (variances[0] or 1)
