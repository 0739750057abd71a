"""Confidence intervals. Each function works on numbers or whole arrays and returns `(low, high)`."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError
from evalkit.stats.hypotheses import tail_area
from evalkit.stats.means import Averager

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Interval: TypeAlias = tuple[Floats, Floats]


def t_interval(
    estimate: "ArrayLike",
    standard_error: "ArrayLike",
    df: "ArrayLike" = np.inf,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
) -> Interval:
    """Student's interval; with infinite `df`, the normal one. A one-sided interval has an infinite end."""
    from scipy.special import ndtri, stdtrit

    tail = tail_area(confidence_level, alternative)
    reach = -np.where(np.isinf(df), ndtri(tail), stdtrit(df, tail)) * np.asarray(standard_error)
    return sided(np.asarray(estimate) - reach, np.asarray(estimate) + reach, alternative)


def sided(low: Floats, high: Floats, alternative: str) -> Interval:
    """Open the end that a one-sided alternative does not bound."""
    return low - (np.inf if alternative == "less" else 0), high + (np.inf if alternative == "greater" else 0)


def mean_interval(values: "ArrayLike", confidence_level: float = 0.95, weights: "ArrayLike | None" = None) -> Interval:
    """The t interval for the mean of a vector, or of each column of a query-by-system matrix. NaN for one query."""
    rows = np.asarray(values, dtype=np.float64).T
    count = rows.shape[-1]
    if (count if weights is None else np.count_nonzero(weights)) < 2:
        return t_interval(np.full(rows.shape[:-1], np.nan), np.nan, 1, confidence_level)
    averager = Averager(count, weights)
    mean = averager.mean(rows)
    return t_interval(mean, averager.standard_error(rows, mean), averager.df, confidence_level)


def proportion_interval(
    successes: "ArrayLike", trials: "ArrayLike", confidence_level: float = 0.95, alternative: str = "two-sided"
) -> Interval:
    """Wilson's score interval, which stays inside [0, 1] and keeps a width at 0 and at all successes."""
    from scipy.special import ndtri

    k, n = np.asarray(successes, dtype=np.float64), np.asarray(trials, dtype=np.float64)
    if not ((n > 0) & (k >= 0) & (k <= n)).all():
        raise InputError("a proportion needs at least one trial, and between 0 and that many successes")
    z = -ndtri(tail_area(confidence_level, alternative))
    centre = (k + z * z / 2) / (n + z * z)
    reach = z * np.sqrt(k * (n - k) / n + z * z / 4) / (n + z * z)
    low = np.where((k == 0) | (alternative == "less"), 0.0, centre - reach)
    high = np.where((k == n) | (alternative == "greater"), 1.0, centre + reach)
    return low[()], high[()]
