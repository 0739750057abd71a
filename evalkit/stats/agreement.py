"""Agreement beyond chance: Cohen's kappa, Fleiss's kappa and Krippendorff's alpha.

Each is 1 minus observed over expected disagreement. Labels come as codes into `values`, the distinct labels in rising
order. Standard errors come from each item's linearised contribution, added up within `clusters` if there are any.
"""

import math
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import LimitError, require_choice
from evalkit.stats.intervals import t_interval

LEVELS = ("nominal", "ordinal", "interval", "ratio")
WEIGHTINGS = ("none", "linear", "quadratic")
MOST_LABELS = 2_000


class Coefficient(NamedTuple):
    """`value` is NaN where only one label was used, so that chance alone would agree fully."""

    value: float
    standard_error: float
    df: int

    def interval(self, confidence_level: float = 0.95) -> tuple[float, float]:
        """Made on Fisher's z scale, since a coefficient's error is skewed near 1."""
        if not (abs(self.value) < 1 and self.standard_error > 1e-12):
            return math.nan, math.nan
        error = self.standard_error / (1 - self.value**2)
        low, high = t_interval(math.atanh(self.value), error, self.df, confidence_level)
        return math.tanh(low), math.tanh(high)


def cohen_kappa(
    first: Ints, second: Ints, values: Floats, weighting: str = "none", clusters: Ints | None = None
) -> Coefficient:
    """Two assessors' labels of the same items. Weights go by the distance between the labels' values."""
    require_choice("weighting", weighting, WEIGHTINGS)
    distances = _distances(values, {"none": "nominal", "linear": "linear", "quadratic": "interval"}[weighting])
    shares, other_shares = (np.bincount(codes, minlength=len(values)) / len(codes) for codes in (first, second))
    chance, other_chance = distances @ other_shares, distances @ shares
    expected, disagreements = float(shares @ chance), distances[first, second]
    observed = float(disagreements.mean())
    chance_terms = chance[first] + other_chance[second] - 2 * expected
    return _coefficient(observed, expected, disagreements - observed, chance_terms, clusters)


class LabelCounts:
    """How often each item got each label. Items are numbered from 0, and each has at least two labels."""

    def __init__(self, items: Ints, codes: Ints, values: Floats, clusters: Ints | None = None) -> None:
        cells, self._counts = np.unique(items * len(values) + codes, return_counts=True)
        self._items, self._codes = np.divmod(cells, len(values))
        self._values, self._clusters = values, clusters
        self._sizes = np.bincount(items).astype(np.float64)

    def observed_agreement(self) -> float:
        """The share of an item's pairs of labels that are equal, averaged over items."""
        return 1 - float(self._disagreements(_distances(self._values, "nominal")).mean())

    def fleiss_kappa(self) -> Coefficient:
        """Every item counts the same, however many labels it has."""
        return self._weighted(_distances(self._values, "nominal"), np.ones(len(self._sizes)), 1.0)

    def krippendorff_alpha(self, level: str = "nominal") -> Coefficient:
        """Every label counts the same."""
        require_choice("level", level, LEVELS)
        values, total = self._values, self._sizes.sum()
        if level == "ordinal":
            # The ordinal distance is the interval one between the labels' middle ranks.
            uses = np.bincount(self._codes, self._counts, len(values)).astype(np.float64)
            values, level = uses.cumsum() - uses / 2, "interval"
        return self._weighted(_distances(values, level), self._sizes / self._sizes.mean(), total / (total - 1))

    def _weighted(self, distances: Floats, weights: Floats, without_replacement: float) -> Coefficient:
        cell_shares = self._counts / self._sizes[self._items]
        shares = np.bincount(self._codes, cell_shares * weights[self._items], len(distances)) / len(weights)
        chance = distances @ shares * without_replacement
        expected, disagreements = float(shares @ chance), self._disagreements(distances)
        observed = float((weights * disagreements).mean())
        chance_terms = 2 * weights * (np.bincount(self._items, cell_shares * chance[self._codes]) - expected)
        return _coefficient(observed, expected, weights * (disagreements - observed), chance_terms, self._clusters)

    def _disagreements(self, distances: Floats) -> Floats:
        """Each item's mean distance between two of its labels."""
        offsets = segments.offsets_of(np.bincount(self._items))
        later_cells = offsets[1:][self._items] - np.arange(len(self._items)) - 1
        sums = np.zeros(len(self._items))
        cells, step = later_cells.nonzero()[0], 1
        while len(cells):
            sums[cells] += self._counts[cells + step] * distances[self._codes[cells], self._codes[cells + step]]
            cells, step = cells[later_cells[cells] > step], step + 1
        return 2 * np.bincount(self._items, sums * self._counts) / (self._sizes * (self._sizes - 1))


def _distances(values: Floats, level: str) -> Floats:
    if len(values) > MOST_LABELS:
        raise LimitError(f"{len(values):,} distinct labels are past the limit of {MOST_LABELS:,}; round them")
    if level == "nominal":
        return 1 - np.eye(len(values))
    gaps: Floats = np.abs(values[:, None] - values)
    if level == "ratio":
        gaps = np.divide(gaps, values[:, None] + values, out=np.zeros_like(gaps), where=gaps > 0)
    return gaps if level == "linear" else gaps**2


def _coefficient(
    observed: float, expected: float, observed_terms: Floats, chance_terms: Floats, clusters: Ints | None
) -> Coefficient:
    if not expected > 0:
        return Coefficient(math.nan, math.nan, 0)
    terms = (observed / expected * chance_terms - observed_terms) / (expected * len(chance_terms))
    if clusters is not None:
        terms = np.bincount(clusters, terms)[np.bincount(clusters) > 0].astype(np.float64)
    df = len(terms) - 1
    error = math.sqrt((terms**2).sum() * len(terms) / df) if df else math.nan
    return Coefficient(1 - observed / expected, error, df)
