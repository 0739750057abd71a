"""The exact sign test: are wins more common than losses? Ties are left out.

It asks about the typical query, not about the mean.
"""

from evalkit.core.arrays import Floats
from evalkit.stats.paired import PairedTest, ignores_sizes
from evalkit.stats.pairs import Pairs
from evalkit.stats.tails import sign_p_value


def p_values(pairs: Pairs, alternative: str, shift: float) -> Floats:
    return sign_p_value(*pairs.count_signs(shift), alternative)


TEST = PairedTest(
    "sign test", p_values, lean=lambda pairs: 1.0 * (pairs.wins - pairs.losses), caution=ignores_sizes, discrete=True
)
