"""Power of the paired t-test: how many queries a difference needs, and what difference some queries can detect.

Power and the detectable difference come from the noncentral t distribution, whichever test was run, with the level
divided by the number of comparisons. For equivalence and non-inferiority, the detectable difference is the margin that
two equal systems would pass 80% of the time.
"""

import math
from bisect import bisect_left
from functools import lru_cache

from evalkit.core.errors import InputError, LimitError, require_choice
from evalkit.stats.hypotheses import SIDES
from evalkit.stats.roots import turning_point

DEFAULT_POWER = 0.8
MOST_QUERIES = 10**12


def t_power(noncentrality: float, df: float, alpha: float = 0.05, alternative: str = "two-sided") -> float:
    """The chance that a t-test rejects, when the true difference is `noncentrality` standard errors its way."""
    from scipy.special import nctdtr, stdtrit

    require_choice("alternative", alternative, SIDES)
    two_sided = alternative == "two-sided"
    critical = stdtrit(df, alpha / (2 if two_sided else 1))
    size = abs(noncentrality)
    # SciPy gives NaN for some tails that are 0 or 1 to every digit.
    near, far = float(nctdtr(df, -size, critical)), float(nctdtr(df, size, critical)) if two_sided else 0.0
    return (float(size > -critical) if math.isnan(near) else near) + (0.0 if math.isnan(far) else far)


@lru_cache(maxsize=1024)
def detectable_errors(
    df: float, alpha: float = 0.05, power: float = DEFAULT_POWER, alternative: str = "two-sided"
) -> float:
    """The true difference, in standard errors, that a t-test detects with this power: about 2.8 by default."""
    _check_power(power, alpha)

    def enough(size: float) -> bool:
        return t_power(size, df, alpha, alternative) >= power

    return turning_point(enough, 0.0, next(filter(enough, (2.0**exponent for exponent in range(2, 1024)))))


def queries_needed(
    effect_size: float, alpha: float = 0.05, power: float = DEFAULT_POWER, alternative: str = "two-sided"
) -> int:
    """The fewest queries that detect a mean difference of `effect_size` standard deviations of the differences."""
    _check_power(power, alpha)

    def enough(count: int) -> bool:
        return t_power(effect_size * math.sqrt(count), count - 1, alpha, alternative) >= power

    if not enough(MOST_QUERIES):
        raise LimitError(f"a difference this small needs more than {MOST_QUERIES:,} queries")
    return bisect_left(range(MOST_QUERIES), True, lo=2, key=enough)


def _check_power(power: float, alpha: float) -> None:
    if not alpha < power < 1:
        raise InputError(f"power lies between the significance level and 1, such as 0.8; got {power:g}")
