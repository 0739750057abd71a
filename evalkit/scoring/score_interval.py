"""How far a score could move with another sample of queries."""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.measures import Measure
from evalkit.stats.intervals import Interval, mean_interval, proportion_interval


def score_interval(
    measure: Measure, values: Floats, confidence_level: float = 0.95, weights: Floats | None = None
) -> Interval:
    """The interval of one run's per-query values, or of each column of a query-by-run matrix.

    It is Student's, kept within the measure's bounds; or Wilson's where every value is 0 or 1, which keeps a width
    when they are all the same. It is NaN for one query, and for a measure that is not a mean over queries.
    """
    low, high = mean_interval(values, confidence_level, weights)
    if not measure.is_mean:
        return low * np.nan, high * np.nan
    bounds = measure.bounds
    if bounds == (0, 1) and weights is None and len(values) > 1:
        is_binary = ((values == 0) | (values == 1)).all(axis=0)
        wilson = proportion_interval((values == 1).sum(axis=0), len(values), confidence_level)
        low, high = np.where(is_binary, wilson, (low, high))
    return np.clip(low, *bounds), np.clip(high, *bounds)
