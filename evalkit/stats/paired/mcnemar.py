"""McNemar's exact test, for outcomes that are right (1) or wrong (0).

It is the binomial test on the queries where just one of the two runs is right.
"""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError
from evalkit.stats.intervals import Interval, sided, t_interval
from evalkit.stats.paired import PairedTest
from evalkit.stats.pairs import Pairs
from evalkit.stats.tails import sign_p_value


def p_values(pairs: Pairs, alternative: str, shift: float) -> Floats:
    others = pairs.scores[(pairs.scores != 0) & (pairs.scores != 1)]
    if others.size:
        raise InputError(f"McNemar's test needs outcomes of 0 or 1, as Success@k and P@1 give; found {others[0]:.4g}")
    return sign_p_value(pairs.wins, pairs.losses, alternative)


def interval(pairs: Pairs, confidence_level: float, alternative: str) -> Interval:
    """Bonett and Price's: the Wald interval, after adding one win and one loss."""
    count = pairs.queries + 2
    won, lost = (pairs.wins + 1) / count, (pairs.losses + 1) / count
    error = np.sqrt((won + lost - (won - lost) ** 2) / count)
    low, high = t_interval(won - lost, error, np.inf, confidence_level, alternative)
    return sided(np.maximum(low, -1.0), np.minimum(high, 1.0), alternative)


TEST = PairedTest("exact McNemar test", p_values, interval, "Bonett-Price", discrete=True, takes_margin=False)
