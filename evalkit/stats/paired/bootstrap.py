"""The bootstrap test of the mean difference by the shift method, and the interval that agrees with it.

Queries are drawn with replacement, and the draws are shifted so that the null hypothesis holds. The interval is
symmetric. Where every query has the same difference, the p-value is that of the sign test.
"""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.stats.hypotheses import oriented
from evalkit.stats.intervals import Interval, sided
from evalkit.stats.paired import PairedTest
from evalkit.stats.pairs import Pairs
from evalkit.stats.resampling import blocks


def p_values(pairs: Pairs, alternative: str, shift: float) -> Floats:
    return pairs.unless_constant(pairs.resampled_p_values(pairs.resampled, alternative, shift), alternative, shift)


def interval(pairs: Pairs, confidence_level: float, alternative: str) -> Interval:
    reach = np.empty(len(pairs))
    for block in blocks(len(pairs), pairs.n_resamples):
        errors = oriented(pairs.null_differences(pairs.resampled, block), alternative)
        reach[block] = np.quantile(errors, confidence_level, axis=1, method="higher")
    return sided(pairs.mean - reach, pairs.mean + reach, alternative)


def caution(pairs: Pairs) -> str | None:
    if pairs.averager.effective_count > 99:
        return None
    return "with under 100 queries the bootstrap test finds too many differences; t and randomization do not"


TEST = PairedTest(
    "paired bootstrap test",
    p_values,
    interval,
    "bootstrap",
    draws=lambda pairs: pairs.resampled,
    caution=caution,
    resamples=True,
    takes_weights=True,
)
