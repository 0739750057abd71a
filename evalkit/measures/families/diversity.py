"""Diversity.

As in ndeval, only subtopics with a relevant document count. A document gains (1 - alpha)^n for each subtopic that it is
relevant to, where n is the number of documents above it that are relevant to that subtopic too.

The qrels' lines are `query subtopic document grade`. Qrels with no subtopics are refused, where ir_measures only warns.
Unlike there, any cutoff works and so does judged_only=True, nNRBP is 0 and not NaN if nothing is relevant, and
alpha_DCG@1 and ERR_IA@1 are scaled as at every other cutoff.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats
from evalkit.measures.families.average_precision import average_precision
from evalkit.measures.families.dcg import log_divisor
from evalkit.measures.families.precision import precision, success
from evalkit.measures.groups import Groups, by_group, groups_of
from evalkit.measures.parameters import Fraction
from evalkit.measures.rank_tables import fading_depth, ranks_to
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure

Weight: TypeAlias = Callable[[Array], Floats]

# A greedy ranking is not always the best, so a run can pass it.
_ABOVE_GREEDY = (0, np.inf)


@measure("alpha_DCG", aliases=("alpha-DCG", "α_DCG", "α-DCG"), qrels="subtopics", adds_up=True)  # noqa: RUF001
def alpha_gain(ranking: JudgedRanking, k: int | None = None, rel: float = 1, alpha: Fraction = 0.5) -> Floats:
    """DCG with gains that fall as a subtopic is repeated, over that of documents relevant to every subtopic."""
    return _over_perfect(ranking, k, rel, alpha, _logarithmic)


@measure(
    "alpha_nDCG",
    aliases=("alpha-nDCG", "α_nDCG", "α-nDCG"),  # noqa: RUF001
    qrels="subtopics",
    bounds=_ABOVE_GREEDY,
    adds_up=True,
)
def normalised_alpha_gain(
    ranking: JudgedRanking, k: int | None = None, rel: float = 1, alpha: Fraction = 0.5
) -> Floats:
    """alpha_DCG over that of a greedy ideal ranking, which a run can slightly pass."""
    return _over_greedy(ranking, k, rel, alpha, _logarithmic)


@measure("ERR_IA", aliases=("ERR-IA",), qrels="subtopics", adds_up=True)
def intent_aware_err(ranking: JudgedRanking, k: int | None = None, rel: float = 1, alpha: Fraction = 0.5) -> Floats:
    """Intent-aware ERR: alpha_DCG with 1 / rank as the discount."""
    return _over_perfect(ranking, k, rel, alpha, _reciprocal)


@measure("nERR_IA", aliases=("nERR-IA",), qrels="subtopics", bounds=_ABOVE_GREEDY, adds_up=True)
def normalised_err(ranking: JudgedRanking, k: int | None = None, rel: float = 1, alpha: Fraction = 0.5) -> Floats:
    """ERR_IA over that of a greedy ideal ranking."""
    return _over_greedy(ranking, k, rel, alpha, _reciprocal)


@measure("NRBP", qrels="subtopics", adds_up=True)
def novelty_rank_biased_precision(
    ranking: JudgedRanking, k: int | None = None, rel: float = 1, alpha: Fraction = 0.5, beta: Fraction = 0.5
) -> Floats:
    """Novelty- and rank-biased precision: alpha_DCG with beta^(rank - 1) as the discount."""
    gain = _gain(ranking, k, rel, alpha, lambda rank: beta ** (rank - 1.0))
    return share((1 - (1 - alpha) * beta) * gain, _subtopic_count(ranking, rel))


@measure("nNRBP", qrels="subtopics", bounds=_ABOVE_GREEDY, adds_up=True)
def normalised_novelty(
    ranking: JudgedRanking, k: int | None = None, rel: float = 1, alpha: Fraction = 0.5, beta: Fraction = 0.5
) -> Floats:
    """NRBP over that of a greedy ideal ranking."""
    depth = min(k or np.inf, fading_depth(beta))
    return _over_greedy(ranking, None if depth == np.inf else int(depth), rel, alpha, lambda rank: beta ** (rank - 1.0))


@measure("AP_IA", aliases=("MAP_IA", "AP-IA", "MAP-IA"), qrels="subtopics", adds_up=True)
def intent_aware_average_precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """AP for each subtopic, averaged."""
    return _over_subtopics(ranking, average_precision(by_group(ranking), k, rel), rel)


@measure("P_IA", aliases=("P-IA",), qrels="subtopics", adds_up=True)
def intent_aware_precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """Precision for each subtopic, averaged."""
    return _over_subtopics(ranking, precision(by_group(ranking), k, rel), rel)


@measure("StRecall", aliases=("strec",), qrels="subtopics", adds_up=True)
def subtopic_recall(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """The share of the subtopics that have a relevant document within the first k ranks."""
    return _over_subtopics(ranking, success(by_group(ranking), k, rel), rel)


def _logarithmic(rank: Array) -> Floats:
    return 1 / log_divisor(rank)


def _reciprocal(rank: Array) -> Floats:
    return 1.0 / rank


def _subtopic_count(ranking: JudgedRanking, rel: float) -> Floats:
    groups = groups_of(ranking)
    return groups.sum(groups.judgments.relevant(rel) > 0)


def _over_subtopics(ranking: JudgedRanking, values: Floats, rel: float) -> Floats:
    return share(groups_of(ranking).sum(values), _subtopic_count(ranking, rel))


def _gain(ranking: JudgedRanking, k: int | None, rel: float, alpha: float, weight: Weight) -> Floats:
    hits = by_group(ranking).hits(rel)
    return groups_of(ranking).sum(hits.sum((1.0 - alpha) ** (hits.number - 1) * weight(hits.rank), k))


def _over_perfect(ranking: JudgedRanking, k: int | None, rel: float, alpha: float, weight: Weight) -> Floats:
    ranks = ranks_to(min(k or np.inf, fading_depth(1 - alpha)))
    perfect = ((1 - alpha) ** (ranks - 1) * weight(ranks)).sum()
    return share(_gain(ranking, k, rel, alpha, weight), perfect * _subtopic_count(ranking, rel))


def _over_greedy(ranking: JudgedRanking, k: int | None, rel: float, alpha: float, weight: Weight) -> Floats:
    groups = groups_of(ranking)
    query, rank, gain = ranking.judgments.remember(("greedy", k, rel, alpha), lambda: _greedy(groups, k, rel, alpha))
    return share(_gain(ranking, k, rel, alpha, weight), np.bincount(query, gain * weight(rank), ranking.query_count))


def _greedy(groups: Groups, k: int | None, rel: float, alpha: float) -> list[Array]:
    """The query, rank and gain of each place of the ideal rankings. All queries take their next document at once.

    That is the one that gains most; as in ndeval, the highest id among equals.
    """
    rows = (groups.judgments.grades >= rel).nonzero()[0]
    rows = rows[groups.document[rows].argsort(kind="stable")]
    subtopic, is_first = groups.judgments.query[rows], np.diff(groups.document[rows], prepend=-1) > 0
    worth = np.ones(len(groups.query))
    places = [(rows[:0], rows[:0], worth[:0])]
    while len(subtopic) and len(places) <= (k or np.inf):
        document = is_first.cumsum() - 1
        gain, query = np.bincount(document, worth[subtopic]), groups.query[subtopic[is_first]]
        offsets = segments.offsets_at(np.diff(query, prepend=-1) > 0)
        best = np.maximum.reduceat(gain, offsets[:-1])
        is_best = gain == best.repeat(segments.sizes_of(offsets))
        chosen = np.maximum.reduceat(is_best * np.arange(len(gain)), offsets[:-1])
        places.append((query[chosen], np.full(len(chosen), len(places)), best))
        is_open = gain > 0
        is_open[chosen] = False
        worth[subtopic[~is_open[document]]] *= 1 - alpha
        subtopic, is_first = subtopic[is_open[document]], is_first[is_open[document]]
    return [np.concatenate(column) for column in zip(*places, strict=True)]
