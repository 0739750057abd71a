"""Xia, Liu, Wang, Zhang and Li, Listwise approach to learning to rank: theory and algorithm, 2008."""

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.gradient import GradientRanker, Loss


class ListMle(GradientRanker):
    """The negative log-likelihood of the order by grade, under the Plackett-Luce model.

    The order within a query's lowest grade is unknown, so it is summed out. Other ties stand in an arbitrary order.
    """

    name = "listmle"

    def loss(self, rows: FeatureRows) -> Loss:
        query = segments.segment_of(rows.offsets)
        order = np.lexsort((-rows.grades, query))
        is_drawn = rows.grades[order] > np.minimum.reduceat(rows.grades, rows.offsets[:-1])[query]

        def evaluate(scores: Floats) -> tuple[float, Floats]:
            ranked = scores[order]
            remaining = _log_running_sums(ranked[::-1], query[-1] - query[::-1])[::-1]
            chances = np.exp(ranked + _log_running_sums(np.where(is_drawn, -remaining, -np.inf), query))
            gradient = np.empty(len(scores))
            gradient[order] = chances - is_drawn
            return float((remaining - ranked)[is_drawn].sum()), gradient

        return evaluate


def _log_running_sums(values: Floats, query: Ints) -> Floats:
    """ln of the running sum of exp(value) in each query. Each is lifted so far that those before it add nothing."""
    lifts = query * (np.ptp(values[np.isfinite(values)]) + 60)
    sums: Floats = np.logaddexp.accumulate(values + lifts) - lifts
    return sums
