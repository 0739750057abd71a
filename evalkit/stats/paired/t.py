"""Student's paired t-test of the mean difference.

Where every query has the same difference, there is no spread to test against. The p-value is then that of the sign
test: 0.5 for two queries, and 1 for identical runs.
"""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.stats.paired import PairedTest
from evalkit.stats.pairs import Pairs
from evalkit.stats.tails import t_p_value


def p_values(pairs: Pairs, alternative: str, shift: float) -> Floats:
    t = (pairs.mean - shift) / np.where(pairs.standard_error > 0, pairs.standard_error, 1.0)
    return pairs.unless_constant(t_p_value(t, pairs.df, alternative), alternative, shift)


TEST = PairedTest("paired t-test", p_values, draws=lambda pairs: pairs.flipped, takes_weights=True)
