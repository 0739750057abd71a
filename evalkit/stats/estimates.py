"""Scores that are estimated from a sample of judgments, and their intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.stats.intervals import Interval, t_interval

# An error of this many standard errors lies inside any interval of 90% or more.
_ALWAYS_INSIDE = 1.6


class Estimates(NamedTuple):
    """A column for each run, or for each difference of two.

    Attributes:
        values: by query, what a fitted model expects. They order runs best, but the model may be wrong.
        corrected: by query, those values with the model's errors on the sample weighed in. Intervals rest on these.
        errors: the parts of the error of their mean, whose squares add up to its variance.
        doubts: likewise by the model alone. They count if they are larger, as where no label tells two runs apart.
        slack: how far the rows that assessors skipped could move that mean.
    """

    values: Floats
    corrected: Floats
    errors: Floats
    doubts: Floats
    slack: Floats

    @classmethod
    def side_by_side(cls, runs: Sequence["Estimates"]) -> "Estimates":
        return cls._make(np.concatenate(parts, axis=-1) for parts in zip(*runs, strict=True))

    def differences(self, baseline: Ints, run: Ints) -> "Estimates":
        values, corrected, errors, doubts = (part[:, run] - part[:, baseline] for part in self[:4])
        # A skipped row cannot part two runs that rank alike.
        slack = (self.slack[run] + self.slack[baseline]) * (errors.any(axis=0) | doubts.any(axis=0))
        return Estimates(values, corrected, errors, doubts, slack)

    def standard_error(self, *, with_queries: bool) -> Floats:
        """The corrected values of different queries differ by both, so their spread holds that of judging too."""
        variance = np.maximum((self.errors**2).sum(axis=0), (self.doubts**2).sum(axis=0))
        if with_queries:
            variance = np.maximum(variance, self.corrected.var(axis=0, ddof=1) / len(self.corrected))
        error: Floats = np.sqrt(variance) + self.slack / _ALWAYS_INSIDE
        return error

    def interval(self, confidence_level: float, *, with_queries: bool) -> Interval:
        """Around the corrected mean, and wide enough to hold the model's."""
        df = len(self.values) - 1 if with_queries else np.inf
        error, expected = self.standard_error(with_queries=with_queries), self.values.mean(axis=0)
        low, high = t_interval(self.corrected.mean(axis=0), error, df, confidence_level)
        return np.minimum(low, expected), np.maximum(high, expected)
