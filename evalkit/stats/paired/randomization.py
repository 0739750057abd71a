"""Fisher's randomisation test of the mean difference: on each query, the two systems may swap their values.

It is exact when at most 16 queries differ, or when the resamples cover every pattern of swaps.
"""

from evalkit.core.arrays import Floats
from evalkit.stats.paired import PairedTest
from evalkit.stats.pairs import Pairs


def p_values(pairs: Pairs, alternative: str, shift: float) -> Floats:
    return pairs.resampled_p_values(pairs.flipped, alternative, shift)


TEST = PairedTest(
    "paired randomisation test",
    p_values,
    draws=lambda pairs: pairs.flipped,
    resamples=True,
    discrete=True,
    takes_weights=True,
)
