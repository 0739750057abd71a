"""Means over queries, plain or weighted, with their standard errors.

With weights, the variance is the leverage-corrected sandwich estimate and the degrees of freedom are Bell and
McCaffrey's. So a few heavy queries give a wide interval, and equal weights give the textbook test.
"""

from typing import TYPE_CHECKING

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Averager:
    """Averages along the last axis, over `count` queries (at least two)."""

    def __init__(self, count: int, weights: "ArrayLike | None" = None) -> None:
        self.weighted = weights is not None
        self.shares = shares = np.full(count, 1 / count) if weights is None else shares_of(weights, count)
        self._squares = squares = float(shares @ shares)
        if squares > 1 - 1e-6:
            raise InputError("one query has all the weight; tests and intervals need at least 2 queries")
        # Residuals have covariance I + u 1' + 1 u', which gives the traces below in linear time.
        u = squares / 2 - shares
        self._factors = a = shares**2 / (1 + 2 * u)
        trace = 2 * a.sum() * (a @ u**2) + 2 * (a @ u) ** 2 + a**2 @ (1 + 4 * u)
        self.df = max(float(squares**2 / trace), 1.0) if self.weighted else count - 1.0

    @property
    def effective_count(self) -> float:
        """How many equally weighted queries would be as precise (Kish)."""
        return 1 / self._squares

    def mean(self, values: Floats) -> Floats:
        # Not a matrix product, whose rounding differs from row to row: equal rows must have equal means.
        return np.asarray((values * self.shares).sum(axis=-1) if self.weighted else values.mean(axis=-1))

    def standard_error(self, values: Floats, mean: Floats) -> Floats:
        residuals = values - mean[..., None]
        return np.asarray(np.sqrt(np.square(residuals, out=residuals) @ self._factors))

    def standard_deviation(self, values: Floats, mean: Floats) -> Floats:
        return np.asarray(np.sqrt(np.square(values - mean[..., None]) @ self.shares / (1 - self._squares)))


def shares_of(weights: "ArrayLike", count: int) -> Floats:
    """Weights scaled to sum to 1."""
    given = np.asarray(weights, dtype=np.float64)
    if given.shape != (count,):
        raise InputError(f"there are {count:,} queries but {given.size:,} weights")
    if not (np.isfinite(given).all() and (given >= 0).all() and given.any()):
        raise InputError("weights are finite and not negative, and at least one is above 0")
    scaled = given / given.max()
    return np.asarray(scaled / scaled.sum())
