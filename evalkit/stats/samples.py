"""One arm's units: their mean or ratio of totals, its variance by the delta method, and CUPED's adjustment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.core.arrays import Array, Floats, Ints

# The delta method is liberal when an arm's weight is worth fewer equal units than this, and this share of its units.
_FEW_UNITS = 100
_UNEVEN = 0.4


class Estimate(NamedTuple):
    """`variance` is that of `value`. `largest` is the most that one unit adds to it. `skewness` is among units."""

    value: float
    variance: float
    df: float
    units: int
    largest: float = 0.0
    jackknifed: bool = False
    skewness: float = 0.0


@dataclass(frozen=True)
class Sample:
    """Each unit's total. With `weights`, the value is the total of these over the total of those.

    Both are float64, or whole numbers of any width.
    """

    totals: Array
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.totals)

    def take(self, units: Ints) -> "Sample":
        return Sample(self.totals.take(units), None if self.weights is None else self.weights.take(units))

    def joined(self, other: "Sample") -> "Sample":
        weights = None if self.weights is None or other.weights is None else np.append(self.weights, other.weights)
        return Sample(np.append(self.totals, other.totals), weights)

    @cached_property
    def weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum(dtype=np.float64))

    @cached_property
    def value(self) -> float:
        return float(self.totals.sum(dtype=np.float64)) / self.weight if self.weight else math.nan

    @cached_property
    def successes(self) -> int | None:
        """The number of ones, if every unit is a 0 or a 1."""
        if self.weights is not None or not 0 <= self.value <= 1:
            return None
        ones = int(np.count_nonzero(self.totals == 1))
        return ones if ones == np.count_nonzero(self.totals != 0) else None

    def residuals(self) -> Floats:
        """What each unit adds to the value's error, scaled so that the error is their mean."""
        if self.weights is None or not self.weight:
            return self.totals - self.value
        residuals = self.weights * -self.value
        residuals += self.totals
        residuals *= len(self) / self.weight
        return residuals

    @cached_property
    def estimate(self) -> Estimate:
        return self._estimate(self.value, self.residuals())

    def _estimate(self, value: float, residuals: Floats) -> Estimate:
        count = len(self)
        if not self.weight or (count if self.weights is None else np.count_nonzero(self.weights != 0)) < 2:
            return Estimate(value, math.nan, math.nan, count)
        df, scale, jackknifed = count - 1.0, 1 / (count * (count - 1)), False
        if self.weights is not None:
            effective = self.weight**2 / _squares(self.weights)
            if jackknifed := effective < min(_FEW_UNITS, _UNEVEN * count):
                # A heavy unit pulls the value toward itself, which hides its own residual.
                residuals = residuals / np.maximum(1 - self.weights / self.weight, 1e-15)
                df, scale = max(effective - 1, 1.0), (count - 1) / count**3
        largest = float(max(residuals.max(), -residuals.min()))
        squares = _squares(residuals)
        cubes = float(np.einsum("i,i,i", residuals, residuals, residuals))
        skewness = cubes / squares * math.sqrt(count / squares) if squares > 0 else 0.0
        return Estimate(value, squares * scale, df, count, largest**2 * scale, jackknifed, skewness)


def cuped(samples: tuple[Sample, Sample], covariates: Sequence[tuple[Sample, Sample]]) -> tuple[Estimate, Estimate]:
    """Both arms' estimates, less what their covariates predict. One regression on both arms gives the slopes."""
    pooled = [first.joined(second) for first, second in covariates]
    outcome = samples[0].joined(samples[1]).residuals()
    if not all(math.isfinite(sample.value) for pair in (samples, *covariates) for sample in pair):
        return samples[0].estimate, samples[1].estimate
    predictors = np.array([covariate.residuals() for covariate in pooled])
    products = predictors @ predictors.T
    # Scaled, so that a covariate in small units is not taken for rounding error; a constant one gets no slope.
    sizes = np.sqrt(products.diagonal())
    sizes[sizes <= [1e-12 * abs(each.value) * math.sqrt(len(each)) for each in pooled]] = np.inf
    slopes = np.linalg.lstsq(products / np.outer(sizes, sizes), predictors @ outcome / sizes, rcond=1e-12)[0] / sizes

    def adjusted(arm: int) -> Estimate:
        value, residuals = samples[arm].value, samples[arm].residuals()
        for slope, pair, both in zip(slopes.tolist(), covariates, pooled, strict=True):
            value -= slope * (pair[arm].value - both.value)
            residuals -= slope * pair[arm].residuals()
        return samples[arm]._estimate(value, residuals)

    return adjusted(0), adjusted(1)


def _squares(values: Array) -> float:
    # Not BLAS, whose threads cost more than they save on one vector.
    return float(np.einsum("i,i", values, values, dtype=np.float64))
