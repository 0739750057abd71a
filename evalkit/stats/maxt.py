"""Westfall and Young's step-down max-T correction, which gains power from the correlation between comparisons.

It bounds the chance of any false positive, and works with the tests that can make draws for it.
"""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.stats.hypotheses import oriented
from evalkit.stats.pairs import Draws, Pairs
from evalkit.stats.resampling import blocks


def max_t(pairs: Pairs, draws: Draws, alternative: str, shift: float) -> Floats:
    """Adjusted p-values: how often the most extreme of the pairs not yet rejected beats each pair's statistic."""
    scale = _spread(pairs, draws, shift)
    observed = (oriented(pairs.mean - shift, alternative) - pairs.noise) / scale
    rising = np.argsort(observed, kind="stable")
    most_extreme = np.full(draws.means.shape[1], -np.inf)
    hits = np.empty(len(pairs))
    for block in blocks(len(pairs), len(most_extreme)):
        chosen = rising[block]
        null = oriented(pairs.null_differences(draws, chosen, shift), alternative) / scale[chosen, None]
        for pair, row in zip(chosen, null, strict=True):
            hits[pair] = np.count_nonzero(np.maximum(most_extreme, row, out=most_extreme) >= observed[pair])
    falling = rising[::-1]
    hits[falling] = np.maximum.accumulate(hits[falling])
    return draws.p_value(hits)


def _spread(pairs: Pairs, draws: Draws, shift: float) -> Floats:
    """Each pair's standard deviation under the null. Under sign flips, dividing by it orders pairs as t does."""
    spread = np.empty(len(pairs))
    for block in blocks(len(pairs), draws.means.shape[1]):
        null = pairs.null_differences(draws, block, shift)
        spread[block] = np.sqrt(np.einsum("pd,pd->p", null, null) / null.shape[1])
    return np.maximum(spread, 1e3 * pairs.noise)
