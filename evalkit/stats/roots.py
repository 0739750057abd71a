"""Where a condition starts to hold. Importing scipy.optimize for this would add a third to a small comparison."""

from bisect import bisect_left
from collections.abc import Callable

_STEPS = 2**50


def turning_point(holds: Callable[[float], bool], low: float, high: float) -> float:
    """The least number from `low` at which the condition holds, or `high` if it holds at none below that."""

    def at(step: int) -> float:
        return low + (high - low) * step / _STEPS

    return at(bisect_left(range(_STEPS), True, key=lambda step: holds(at(step))))
