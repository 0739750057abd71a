"""Test the difference between two systems' percentiles, by a paired bootstrap of that statistic.

A measure such as `Latency(p=95)` gets this test whichever one the means get. The interval holds the central 95% of the
resampled differences, and the p-value is the level at which the interval reaches the null hypothesis. Holm's correction
stands in for max-T. Weights are refused, and there is no effect size or detectable difference.

The test needs a query beyond the percentile, which for the 95th takes 20 queries. With fewer, the p-value is 1.
"""

from dataclasses import replace

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.stats.corrections import CORRECTIONS, adjust
from evalkit.stats.hypotheses import from_tails, tail_area
from evalkit.stats.intervals import sided
from evalkit.stats.pairs import rounding_noise
from evalkit.stats.pairwise import PairedTests, paired_tests
from evalkit.stats.procedure import Procedure
from evalkit.stats.resampling import blocks, check_resamples

# With fewer values beyond a percentile, resampling sees too little of the tail.
_FEW_BEYOND = 5


def percentile_procedure(procedure: Procedure) -> Procedure:
    """The other tests, and the corrections that draw on them, are of means."""
    keeps = procedure.correction in CORRECTIONS
    return replace(procedure, test="bootstrap", correction=procedure.correction if keeps else "holm")


def percentile_tests(values: Floats, pairs: Ints, percentile: float, procedure: Procedure) -> PairedTests:
    """As `paired_tests`, with percentiles for `means`. A p-value is the level at which the interval meets the null."""
    procedure = percentile_procedure(procedure)
    counts = paired_tests(values, pairs, tie_threshold=procedure.tie_threshold)
    n_resamples, noise = procedure.resamples_for(len(pairs)), rounding_noise(values)
    draws = bootstrap_percentiles(values, percentile, n_resamples, procedure.seed)
    observed = np.percentile(values, percentile, axis=0)
    difference = observed[counts.run] - observed[counts.baseline]
    difference[np.abs(difference) <= noise] = 0.0

    # All queries may agree by chance: two must not prove anything.
    least = 0.5 ** len(values)
    p, low, high = np.zeros(len(pairs)), np.full(len(pairs), -np.inf), np.full(len(pairs), np.inf)
    for block in blocks(len(pairs), n_resamples):
        drawn = draws[counts.run[block]] - draws[counts.baseline[block]]
        for side, shift in procedure.nulls:
            beyond = (drawn <= shift + noise, drawn >= shift - noise)
            greater, less = (np.maximum((each.sum(axis=1) + 1) / (n_resamples + 1), least) for each in beyond)
            p[block] = np.maximum(p[block], from_tails(greater, less, side))
            tail = tail_area(procedure.confidence_level, side)
            ends = (
                np.quantile(drawn, tail, axis=1, method="lower"),
                np.quantile(drawn, 1 - tail, axis=1, method="higher"),
            )
            ends = sided(*ends, side)
            low[block], high[block] = np.maximum(low[block], ends[0]), np.minimum(high[block], ends[1])

    if len(values) < _queries_needed(percentile):
        p[:], low[:], high[:] = 1.0, -np.inf, np.inf
    unknown, way = np.full(len(pairs), np.nan), {"greater": 1.0, "less": -1.0}.get(procedure.alternative)
    return replace(
        counts,
        procedure=procedure,
        means=observed,
        difference=difference,
        direction=np.sign(difference) if way is None else np.full(len(pairs), way),
        low=low,
        high=high,
        standard_error=unknown,
        # Only its 0 is read, which with no difference says that the systems are the same.
        standard_deviation=np.where((counts.standard_deviation == 0) & (counts.difference == 0), 0.0, np.nan),
        effect_size=unknown,
        p=p,
        p_adjusted=adjust(p, procedure.correction),
        n_resamples=n_resamples,
        notices=_notices(len(values), percentile),
    )


def bootstrap_percentiles(values: Floats, percentile: float, n_resamples: int, seed: int = 0) -> Floats:
    """Of a query-by-system matrix over queries drawn with replacement, as system by draw. All see the same draws."""
    count, systems = values.shape
    check_resamples(n_resamples, systems)
    random, rows = np.random.default_rng(seed), np.ascontiguousarray(values.T)
    draws = np.empty((systems, n_resamples))
    for block in blocks(n_resamples, count * systems, 2**20):
        picks = random.integers(count, size=(block.stop - block.start, count))
        draws[:, block] = np.percentile(rows.take(picks, axis=1), percentile, axis=2, overwrite_input=True)
    return draws


def _queries_needed(percentile: float) -> float:
    """For one to lie beyond it. Below that it is the extreme value, which the bootstrap cannot resample."""
    tail = min(percentile, 100 - percentile)
    return float(np.ceil(round(100 / tail, 6))) if tail else np.inf


def _notices(count: int, percentile: float) -> list[str]:
    if count < _queries_needed(percentile):
        return [f"too few queries lie beyond percentile {percentile:g} to test it; its p is given as 1"]
    if count >= _FEW_BEYOND * _queries_needed(percentile):
        return []
    return [f"fewer than {_FEW_BEYOND} queries lie beyond percentile {percentile:g}, so its interval and p are rough"]
