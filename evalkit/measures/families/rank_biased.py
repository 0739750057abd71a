"""Rank-biased precision.

A user goes on to the next rank with probability p (Moffat and Zobel, 2008).
"""

from typing import Any

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.measures.families.dcg import Gains, gain_of, gain_table
from evalkit.measures.parameters import Fraction, read_pairs
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure

_NO_CUTOFF = "trec_eval's rbp has no cutoff, and ranx reads one as the persistence; write rbp(p=0.95) or RBP@k"


def _read_persistence_and_gains(suffix: str) -> dict[str, Any]:
    pairs = read_pairs(suffix)
    parameters: dict[str, Any] = {"p": pairs.pop("p")} if "p" in pairs else {}
    return parameters | ({"gains": gain_table(pairs)} if pairs else {})


@measure("RBP", rises_with_grade=True, adds_up=True)
def rank_biased_precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1, p: Fraction = 0.8) -> Floats:
    """Rank-biased precision as in ir_measures: (1 - p) times the sum of p^(rank - 1) over the relevant documents.

    ir_measures ends the ranking at rank 1,000, scales the value to that depth and requires `rel`. Here the whole
    ranking counts, unscaled.
    """
    return _weighted(ranking, ranking.relevant(rel), p, k)


@measure("RBP_residual", aliases=("RBP_res",), lower_is_better=True, reveals_judged=True)
def residual(ranking: JudgedRanking, k: int | None = None, p: Fraction = 0.8) -> Floats:
    """How much RBP would rise if every unjudged document, and all past the ranking's end or past k, were relevant.

    A negative grade is no judgment.
    """
    return np.maximum(1 - _weighted(ranking, ranking.relevant(0), p, k), 0)


@measure("GradedRBP", rises_with_grade=True, bounds=(0, np.inf), adds_up=True)
def graded_precision(
    ranking: JudgedRanking, k: int | None = None, rel: float | None = None, p: Fraction = 0.8
) -> Floats:
    """RBP with the grade itself as the gain, so that it can pass 1. This is what ranx's `rbp.80` gives.

    With `rel`, lower grades gain nothing.
    """
    return _weighted(ranking, ranking.grade * ranking.relevant(rel or 0), p, k)


@measure("rbp", rises_with_grade=True, suffix=_read_persistence_and_gains, cutoff_refusal=_NO_CUTOFF, adds_up=True)
def scaled_precision(ranking: JudgedRanking, p: Fraction = 0.9, gains: Gains = None) -> Floats:
    """trec_eval's rank-biased precision, with graded gains and p = 0.9, as in `rbp.p=0.95`.

    If the gains of the grades from 0 to a query's highest do not all lie in 0 to 1, they are scaled to that range.
    """
    judgments, listed = ranking.judgments, gains or {}
    top = np.full(judgments.query_count, -np.inf)
    np.maximum.at(top, judgments.query, judgments.grades)
    for grade in sorted(listed, reverse=True):
        top[top == grade] -= 1
    low, high = min([0, *listed.values()]), np.maximum(top, max([0, *listed.values()]))
    spread = high - low if low < 0 else np.maximum(high, 1)
    scaled = share(gain_of(ranking.grade, gains=gains) - low, spread[ranking.query])
    return _weighted(ranking, scaled * ranking.relevant(0), p)


@measure("rbp_resid", lower_is_better=True, reveals_judged=True, suffix=_read_persistence_and_gains)
def residual_if_unjudged(ranking: JudgedRanking, p: Fraction = 0.9) -> Floats:
    """trec_eval's residual: RBP_residual with p = 0.9, but 0 for a query whose retrieved documents are all judged."""
    return residual(ranking, None, p) * (ranking.hits(0).count() < ranking.retrieved)


def _weighted(ranking: JudgedRanking, gains: Array, p: float, k: int | None = None) -> Floats:
    return (1 - p) * ranking.sum(gains * float(p) ** (ranking.rank - 1), k)
