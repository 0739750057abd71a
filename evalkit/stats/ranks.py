"""Ranks of systems: how far they could move, and how well two sets of them agree."""

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.stats.hypotheses import significance_level
from evalkit.stats.resampling import bootstrap_means

# Equal means of different values, such as 0.1 + 0.2 and 0.3 + 0, can differ in their last bits.
_ROUNDING = 1e-12
_BUNDLES = 10_000


def shared_ranks(scores: Floats) -> Ints:
    """Along the last axis, from 1 for the highest. Equal scores share a rank, as in 1, 2, 2, 4."""
    order = np.argsort(-scores, axis=-1)
    falling = np.take_along_axis(scores, order, -1)
    steps = -np.diff(falling, prepend=np.inf) > _ROUNDING * np.abs(falling)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.maximum.accumulate(steps * np.arange(1, order.shape[-1] + 1), axis=-1), -1)
    return ranks


def rank_intervals(
    values: Floats, confidence_level: float, n_resamples: int, seed: int = 0, weights: Floats | None = None
) -> Ints:
    """Each system's best and worst central rank over resampled queries, from a query-by-system matrix.

    Very many queries are first dealt at random into bundles, which are resampled whole. The means vary as much as
    before, to about 1% of their standard error, and the time no longer grows with queries x resamples.
    """
    if len(values) > 2 * _BUNDLES:
        bundle = np.random.default_rng([seed, 1]).permutation(len(values)) % _BUNDLES
        shares = np.ones(len(values)) if weights is None else weights
        totals = np.bincount(bundle, shares).astype(np.float64)
        values, weights = np.column_stack([np.bincount(bundle, each * shares) / totals for each in values.T]), totals
    return central_ranks(bootstrap_means(values, n_resamples, seed, weights), confidence_level)


def central_ranks(draws: Floats, confidence_level: float) -> Ints:
    """For each column of a draw-by-system matrix of scores, the best and worst of its central ranks."""
    ranks = np.sort(shared_ranks(draws), axis=0)
    tail = int(significance_level(confidence_level) / 2 * len(draws))
    return ranks[[tail, -1 - tail]].T


def kendall_tau(first: Ints, second: Ints) -> float:
    """Tau-b of two sets of ranks. NaN if either ties all systems."""
    ours, theirs = (np.sign(ranks[:, None] - ranks) for ranks in (first, second))
    untied = int(np.count_nonzero(ours)) * int(np.count_nonzero(theirs))
    return float((ours * theirs).sum() / untied**0.5) if untied else np.nan


def tau_ap(reference: Ints, other: Ints) -> float:
    """AP correlation (Yilmaz, Aslam and Robertson, 2008), with ties as in Urbano and Marrero's tau_AP,b (2017).

    For each system, the share of those above it in `other` that are above it in `reference` too; averaged and
    stretched to run from -1 to 1. NaN if either ties all systems.
    """
    if not (np.ptp(reference) and np.ptp(other)):
        return np.nan
    above = other[:, None] > other
    agreed, counts = (above & (reference[:, None] > reference)).sum(axis=1), above.sum(axis=1)
    return float(2 * (agreed[counts > 0] / counts[counts > 0]).mean() - 1)
