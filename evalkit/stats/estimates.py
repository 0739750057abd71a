"""Scores that are estimated from a sample of judgments, and their intervals.

A Bayesian probit model predicts each grade from the query, from where every run ranks the document in its top 100, and
from a model's label. The value is the measure's expectation under this fit, which orders runs best.

The fit's own intervals would be too narrow, so the intervals rest on the draw. Each label's error is taken from a fit
that did not see it, and weighted by one over its chance, as in a Horvitz-Thompson estimate. That corrects whatever the
fit gets wrong, and gives the variance. The interval is centred there and is widened to hold the value, so it is seldom
symmetric. For nDCG the correction is only of the first order, so the interval also reaches what a fixed ideal ranking
would give.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.stats.intervals import Interval, t_interval

# An error of this many standard errors lies inside any interval of 90% or more.
_ALWAYS_INSIDE = 1.6
_TINY = 1e-300


class Estimates(NamedTuple):
    """A column for each run, or for each difference of two.

    Attributes:
        values: by query, what a fitted model expects. They order runs best, but the model may be wrong.
        corrected: by query, those values with the model's errors on the sample weighed in. Intervals rest on these.
        errors: the parts of the error of their mean, whose squares add up to its variance.
        doubts: likewise by the model alone. They count if they are larger, as where no label tells two runs apart.
        slack: how far the rows that assessors skipped could move that mean.
        bend: how far it would move if the ideal rankings were what the model expects, and did not vary by chance.
            No sample shows which holds, so intervals reach both.
    """

    values: Floats
    corrected: Floats
    errors: Floats
    doubts: Floats
    slack: Floats
    bend: Floats

    @classmethod
    def side_by_side(cls, runs: Sequence["Estimates"]) -> "Estimates":
        return cls._make(np.concatenate(parts, axis=-1) for parts in zip(*runs, strict=True))

    def differences(self, baseline: Ints, run: Ints) -> "Estimates":
        values, corrected, errors, doubts = (part[:, run] - part[:, baseline] for part in self[:4])
        # A skipped row cannot part two runs that rank alike.
        slack = (self.slack[run] + self.slack[baseline]) * (errors.any(axis=0) | doubts.any(axis=0))
        return Estimates(values, corrected, errors, doubts, slack, self.bend[run] - self.bend[baseline])

    def standard_error(self, *, with_queries: bool) -> Floats:
        """For tests, which have no way to lean to one side."""
        error: Floats = self._spread(with_queries) + np.abs(self.bend) / _ALWAYS_INSIDE
        return error

    def interval(self, confidence_level: float, *, with_queries: bool) -> Interval:
        """Around the corrected mean, and wide enough to hold the model's."""
        error, df = self._spread(with_queries, confidence_level), len(self.values) - 1 if with_queries else np.inf
        ends = [*t_interval(self.corrected.mean(axis=0), error, df, confidence_level)]
        ends += [*(end + self.bend for end in ends), self.values.mean(axis=0)]
        return np.min(ends, axis=0), np.max(ends, axis=0)

    def _spread(self, with_queries: bool, level: float = 0.95) -> Floats:
        squares = self.errors**2
        of_rows = squares.sum(axis=0)
        # Satterthwaite's degrees of freedom are few where a few rows hold most of the error.
        df = 2 * (of_rows**2 + _TINY) / ((squares**2).sum(axis=0) + _TINY)
        stretch = t_interval(0, 1, df, level)[1] / t_interval(0, 1, np.inf, level)[1]
        variance = np.maximum(of_rows * stretch**2, (self.doubts**2).sum(axis=0))
        if with_queries:
            # The corrected values spread by the error of judging too, and the model's spread too little.
            of_values, of_both = (each.var(axis=0, ddof=1) / len(each) for each in (self.values, self.corrected))
            variance += np.maximum(of_both - of_rows, of_values)
        error: Floats = np.sqrt(variance) + self.slack / _ALWAYS_INSIDE
        return error
