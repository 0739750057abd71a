"""Wilcoxon's signed-rank test. Zero differences are left out, and equal ones share their mean rank.

It asks about the typical query, not about the mean. It is exact with fewer than {_FEWEST_FOR_NORMAL} differences, and
otherwise uses the normal approximation with a continuity correction. Ranks tie only for equal floats, as in SciPy.
"""

from functools import lru_cache

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.stats.hypotheses import from_tails
from evalkit.stats.paired import PairedTest, ignores_sizes
from evalkit.stats.pairs import Pairs

_FEWEST_FOR_NORMAL = 50


def p_values(pairs: Pairs, alternative: str, shift: float) -> Floats:
    from scipy.special import ndtr

    greater, less = np.empty((2, len(pairs)))
    for block, differences in pairs.differences(shift):
        signed = _doubled_signed_ranks(differences, pairs.noise)
        total = signed.sum(axis=1)
        spread = np.sqrt(np.maximum(np.square(signed, dtype=np.float64).sum(axis=1), 1))
        # Half a rank in the sum of the positive ranks is 2 in the sum of the doubled, signed ones.
        greater[block], less[block] = ndtr((2 - total) / spread), ndtr((2 + total) / spread)
        for row in np.flatnonzero(np.count_nonzero(signed, axis=1) < _FEWEST_FOR_NORMAL):
            ranks = signed[row][signed[row] != 0]
            at_most = _cumulative_null(tuple(np.abs(ranks).tolist()))
            greater[block.start + row] = at_most[-ranks[ranks < 0].sum()]
            less[block.start + row] = at_most[ranks[ranks > 0].sum()]
    return from_tails(greater, less, alternative)


def lean(pairs: Pairs) -> Floats:
    totals = [_doubled_signed_ranks(differences, pairs.noise).sum(axis=1) for _, differences in pairs.differences()]
    return np.concatenate(totals, dtype=np.float64)


def _doubled_signed_ranks(differences: Floats, noise: float) -> Ints:
    """Each row's signed ranks in rising order of size; doubled, so that mean ranks are whole numbers."""
    ordered = np.take_along_axis(differences, np.argsort(np.abs(differences), axis=1), axis=1)
    sizes = np.abs(ordered)
    zero = sizes <= noise
    # Sizes tie only as equal floats, as in R and SciPy. A size ignores the sign, so the test stays valid.
    starts = np.flatnonzero(np.diff(sizes, axis=1, prepend=-np.inf))
    lengths = np.diff(starts, append=sizes.size)
    doubled = np.repeat(2 * (starts % sizes.shape[1]) + lengths + 1, lengths).reshape(sizes.shape)
    doubled -= 2 * zero.sum(axis=1, keepdims=True)
    return np.where(zero, 0, np.where(ordered > 0, doubled, -doubled))


@lru_cache(maxsize=256)
def _cumulative_null(ranks: tuple[int, ...]) -> Floats:
    """P(a random subset of `ranks` sums to at most i), for each i."""
    ways = np.zeros(sum(ranks) + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] += ways[:-rank].copy()
    return np.cumsum(ways) / 2.0 ** len(ranks)


TEST = PairedTest("Wilcoxon signed-rank test", p_values, lean=lean, caution=ignores_sizes, discrete=True)
