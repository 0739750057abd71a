"""Two independent rates, each as (successes, trials), and counts against a planned split.

The intervals invert the score test, so they leave out "no difference" exactly when the chi-square test rejects it.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from evalkit.stats.hypotheses import from_tails, tail_area
from evalkit.stats.roots import turning_point
from evalkit.stats.tails import t_p_value

Rate: TypeAlias = tuple[int, int]

# Cochran's rule: with a smaller expected count, the chi-square distribution is a poor guide.
_FEWEST_EXPECTED = 5


def is_sparse(control: Rate, treatment: Rate) -> bool:
    successes, trials = control[0] + treatment[0], control[1] + treatment[1]
    return min(successes, trials - successes) * min(control[1], treatment[1]) < _FEWEST_EXPECTED * trials


def chi_square_p_value(control: Rate, treatment: Rate, alternative: str = "two-sided") -> float:
    """Pearson's test without continuity correction, which is the pooled z-test."""
    return float(t_p_value(_difference_score(control, treatment, 0.0), alternative=alternative))


def fisher_p_value(control: Rate, treatment: Rate, alternative: str = "two-sided") -> float:
    """Fisher's exact test. Two-sided, it adds up the tables that are no likelier than the one seen.

    SciPy's takes seconds at a billion trials, and loses digits there.
    """
    (k0, n0), (k1, n1) = control, treatment
    k = np.arange(max(0, k0 + k1 - n0), min(n1, k0 + k1) + 1, dtype=np.float64)
    rest = k0 + k1 - k
    steps = np.log((n1 - k[:-1]) * rest[:-1]) - np.log(k[1:] * (n0 - rest[1:]))
    logs = np.concatenate([[0.0], steps.cumsum()])
    chances = np.exp(logs - logs.max())
    chances /= chances.sum()
    if alternative != "two-sided":
        return min(float(from_tails(chances[k >= k1].sum(), chances[k <= k1].sum(), alternative)), 1.0)
    return min(float(chances[logs <= logs[k == k1] + 1e-9].sum()), 1.0)


def difference_interval(
    control: Rate, treatment: Rate, confidence_level: float = 0.95, alternative: str = "two-sided"
) -> tuple[float, float]:
    """Mee's score interval for treatment minus control."""
    return _invert(lambda shift: _difference_score(control, treatment, shift), -1, 1, confidence_level, alternative)


def ratio_interval(
    control: Rate, treatment: Rate, confidence_level: float = 0.95, alternative: str = "two-sided"
) -> tuple[float, float]:
    """Koopman's score interval for treatment over control. The control needs a success."""
    low, high = _invert(
        lambda log: _ratio_score(control, treatment, math.exp(log)), -50, 50, confidence_level, alternative
    )
    return math.exp(low) if low > -50 else 0.0, math.exp(high) if high < 50 else math.inf


def split_p_value(counts: Sequence[int], shares: Sequence[float]) -> float:
    """The chi-square test of counts against the planned shares, which add up to 1."""
    from scipy.special import chdtrc

    expected = sum(counts) * np.asarray(shares)
    return float(chdtrc(len(counts) - 1, ((counts - expected) ** 2 / expected).sum()))


def _difference_score(control: Rate, treatment: Rate, shift: float) -> float:
    """The likeliest rates that differ by `shift` are the root of a cubic (Farrington and Manning)."""
    (k0, n0), (k1, n1) = control, treatment
    rate = (k0 + k1) / (n0 + n1)
    if shift:
        b = ((n1 + 2 * n0) * shift) / (n0 + n1) - 1 - rate
        c = (n0 * shift - n0 - n1 - 2 * k0) * shift / (n0 + n1) + rate
        d = k0 * shift * (1 - shift) / (n0 + n1)
        q, radius = b**3 / 27 - b * c / 6 + d / 2, math.sqrt(max(b * b / 9 - c / 3, 1e-30))
        rate = 2 * radius * math.cos((math.pi + math.acos(min(max(q / radius**3, -1), 1))) / 3) - b / 3
    variance = rate * (1 - rate) / n0 + (rate + shift) * (1 - rate - shift) / n1
    return _score(k1 / n1 - k0 / n0 - shift, variance)


def _ratio_score(control: Rate, treatment: Rate, ratio: float) -> float:
    (k0, n0), (k1, n1) = control, treatment
    b = (n1 + k0) * ratio + k1 + n0
    rate = 2 * (k0 + k1) / (b + math.sqrt(max(b * b - 4 * (n0 + n1) * ratio * (k0 + k1), 0)))
    variance = ratio * ratio * rate * (1 - rate) / n0 + ratio * rate * (1 - ratio * rate) / n1
    return _score(k1 / n1 - ratio * k0 / n0, variance)


def _score(distance: float, variance: float) -> float:
    return distance / math.sqrt(max(variance, 1e-300))


def _invert(
    score: Callable[[float], float], lowest: float, highest: float, confidence_level: float, alternative: str
) -> tuple[float, float]:
    """Where a falling score passes the two critical values."""
    from scipy.special import ndtri

    def crossing(critical: float) -> float:
        return turning_point(lambda point: score(point) <= critical, lowest, highest)

    z = -float(ndtri(tail_area(confidence_level, alternative)))
    return lowest if alternative == "less" else crossing(z), highest if alternative == "greater" else crossing(-z)
