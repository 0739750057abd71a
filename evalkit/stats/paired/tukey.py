"""The paired, randomised Tukey HSD test: each difference against the range of all means, with systems shuffled.

Each draw shuffles every query's values among the runs. The p-values and intervals hold for all pairs at once, so `p`
and `p_adjusted` are the same. The shuffling is slow on very many queries, where the randomisation test with the max-T
correction is far quicker.
"""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.parallel import map_ahead
from evalkit.core.progress import progress
from evalkit.stats.intervals import Interval
from evalkit.stats.paired import PairedTest
from evalkit.stats.pairs import Pairs
from evalkit.stats.resampling import blocks

_RANGES: WeakKeyDictionary[Pairs, Floats] = WeakKeyDictionary()


def p_values(pairs: Pairs, alternative: str, shift: float) -> Floats:
    ranges = _null_ranges(pairs)
    hits = len(ranges) - np.searchsorted(ranges, np.abs(pairs.mean) - pairs.noise)
    return np.asarray((hits + 1) / (len(ranges) + 1))


def interval(pairs: Pairs, confidence_level: float, alternative: str) -> Interval:
    reach = np.quantile(_null_ranges(pairs), confidence_level, method="higher")
    return pairs.mean - reach, pairs.mean + reach


def _null_ranges(pairs: Pairs) -> Floats:
    """The gap between the best and the worst mean in each draw, sorted."""
    if pairs not in _RANGES:
        terms = (pairs.scores * pairs.averager.shares).T
        terms = np.ascontiguousarray(terms[np.ptp(terms, axis=1) > 0])
        work = blocks(pairs.n_resamples, max(terms.size, len(pairs.scores)))
        ranges = progress(map_ahead(partial(_shuffle, terms, pairs.seed), work), "shuffling")
        _RANGES[pairs] = np.sort(np.concatenate(list(ranges)))
    return _RANGES[pairs]


def _shuffle(terms: Floats, seed: int, draws: slice) -> Floats:
    random = np.random.default_rng([seed, draws.start])
    sums = np.zeros((draws.stop - draws.start, terms.shape[1]))
    for queries in blocks(len(terms), sums.size):
        part = terms[queries]
        sums += random.permuted(np.broadcast_to(part, (len(sums), *part.shape)), axis=2).sum(axis=1)
    return np.asarray(np.ptp(sums, axis=1))


TEST = PairedTest(
    "randomised Tukey HSD test",
    p_values,
    interval,
    "simultaneous Tukey",
    resamples=True,
    takes_weights=True,
    takes_margin=False,
    simultaneous=True,
)
