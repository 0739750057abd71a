"""P-values from a statistic. Each function works on numbers or whole arrays."""

from typing import TYPE_CHECKING

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import require_choice
from evalkit.stats.hypotheses import SIDES, from_tails

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def t_p_value(statistic: "ArrayLike", df: "ArrayLike" = np.inf, alternative: str = "two-sided") -> Floats:
    """The p-value of a t statistic; with infinite `df`, of a normal one."""
    from scipy.special import stdtr

    require_choice("alternative", alternative, SIDES)
    t = np.asarray(statistic, dtype=np.float64)
    return from_tails(stdtr(df, -t), stdtr(df, t), alternative)


def sign_p_value(wins: "ArrayLike", losses: "ArrayLike", alternative: str = "two-sided") -> Floats:
    """The exact binomial test of wins against losses: the sign test, and McNemar's on the discordant counts."""
    from scipy.special import betainc

    require_choice("alternative", alternative, SIDES)

    def at_least(these: "ArrayLike", others: "ArrayLike") -> Floats:
        return np.where(np.equal(these, 0), 1.0, betainc(np.maximum(these, 1), np.add(others, 1), 0.5))

    return from_tails(at_least(wins, losses), at_least(losses, wins), alternative)
