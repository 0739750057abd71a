"""The words that all tests share: levels, alternatives and tails."""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, require_choice

SIDES = ("two-sided", "greater", "less")


def significance_level(confidence_level: float) -> float:
    """Alpha, for a confidence level that makes sense."""
    if not 0.5 <= confidence_level < 1:
        raise InputError(f"a confidence level is at least 0.5 and below 1, such as 0.95; got {confidence_level:g}")
    return round(1 - confidence_level, 15) or 1 - confidence_level


def tail_area(confidence_level: float, alternative: str = "two-sided") -> float:
    """The probability that lies beyond one end of an interval."""
    require_choice("alternative", alternative, SIDES)
    return significance_level(confidence_level) / (2 if alternative == "two-sided" else 1)


def from_tails(greater: Floats, less: Floats, alternative: str) -> Floats:
    """A p-value from P(statistic >= observed) and P(statistic <= observed)."""
    if alternative == "two-sided":
        return (2 * np.minimum(greater, less)).clip(max=1.0)
    return greater if alternative == "greater" else less


def oriented(statistic: Floats, alternative: str) -> Floats:
    """A signed statistic, turned so that larger is more evidence for the alternative."""
    if alternative == "two-sided":
        return np.abs(statistic)
    return statistic if alternative == "greater" else -statistic
