"""Test every pair of a leaderboard's runs on one measure."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.stats.estimates import Estimates
from evalkit.stats.pairwise import PairedTests, all_pairs, paired_tests
from evalkit.stats.percentile_tests import percentile_tests
from evalkit.stats.procedure import Procedure


class PairTests(NamedTuple):
    """Run by run. `leans` is 1 where the first is significantly higher, -1 where it is lower, and otherwise 0."""

    p_adjusted: Floats
    leans: Ints
    tests: PairedTests


def every_pair(
    values: Floats,
    collections: Mapping[str, int],
    procedure: Procedure,
    percentile: float | None = None,
    estimates: Estimates | None = None,
) -> PairTests:
    """`values` are run by query, and `collections` says how many of the queries, in order, belong to each.

    With a `percentile`, that is tested in place of the mean, on one collection.
    """
    # The leader is known only after the fact, so its comparisons are corrected along with all the others.
    pairs = all_pairs(len(values))
    if percentile is None:
        matrix, weights = within_collections(values, collections)
        tests = paired_tests(matrix, pairs, weights=weights, estimates=estimates, **asdict(procedure))
    else:
        tests = percentile_tests(values.T, pairs, percentile, procedure)
    return as_squares(tests)


def as_squares(tests: PairedTests) -> PairTests:
    above = np.triu(tests.square(-tests.direction * tests.significant, 0)).astype(np.int64)
    return PairTests(tests.square(tests.p_adjusted), above - above.T, tests)


def within_collections(values: Floats, collections: Mapping[str, int]) -> tuple[Floats, Floats | None]:
    """Query-by-run values and weights with the mean of the collections' means, and only the variance within them.

    The collections are fixed and their queries are samples, so how far apart they lie is no part of the error.
    """
    matrix, sizes = values.T, np.array(list(collections.values()), int)
    if len(sizes) < 2:
        return matrix, None
    weights = (1 / sizes).repeat(sizes)
    if sizes.min() < 2:
        return matrix, weights
    means = np.add.reduceat(matrix, segments.offsets_of(sizes)[:-1]) / sizes[:, None]
    residuals = (matrix - means.repeat(sizes, axis=0)) * np.sqrt(sizes / (sizes - 1)).repeat(sizes)[:, None]
    return means.mean(axis=0) + residuals, weights
