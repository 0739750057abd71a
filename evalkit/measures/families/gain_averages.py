"""Experimental relatives of nDCG.

These come from trec_eval, and take gains as nDCG does.
"""

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats
from evalkit.measures.families.dcg import Gains, gain_of, ideal_gain, ideal_ranking, log_divisor, read_gains
from evalkit.measures.hits import total
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure
from evalkit.measures.running_totals import reached, running


@measure("binG", rises_with_grade=True, adds_up=True)
def binary_gain(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """The mean, over the relevant documents, of 1 / log2(2 + the number of non-relevant ones above)."""
    hits = ranking.hits(rel)
    return share(hits.sum(1 / np.log2(2.0 + hits.rank - hits.number), k), ranking.judgments.relevant(rel))


@measure("G", suffix=read_gains)
def gain(ranking: JudgedRanking, k: int | None = None, gains: Gains = None) -> Floats:
    """The sum of gain / log2(2 + how far the gain so far lags behind the ideal ranking's), over the total gain.

    Each rank of the ideal ranking counts for at least 1.
    """
    ideal, values = ideal_ranking(ranking.judgments, gains=gains), gain_of(ranking.grade, gains=gains)
    surplus = running(np.add, np.maximum(ideal.gain - 1, 0), ideal.offsets)
    cost = ranking.rank + reached(surplus, ideal.offsets, ranking.query, ranking.rank)
    lag = cost - running(np.add, values, ranking.offsets)
    return share(ranking.sum(values / np.log2(2 + np.maximum(lag, 0)), k), ideal.sum(ideal.gain))


@measure("ndcg_rel", suffix=read_gains)
def gain_at_relevant(ranking: JudgedRanking, k: int | None = None, gains: Gains = None) -> Floats:
    """The mean of nDCG at the rank of each document with a gain. One that is not retrieved gets the final nDCG."""
    ranking = ranking.cut(k)
    ideal, values = ideal_ranking(ranking.judgments, gains=gains), gain_of(ranking.grade, gains=gains)
    discounted = values / log_divisor(ranking.rank)
    so_far = share(running(np.add, discounted, ranking.offsets), ideal.gain_to(ranking.query, ranking.rank))
    missed = ideal.count() - ranking.sum(values > 0)
    of_missed = share(missed * ranking.sum(discounted), ideal_gain(ranking, gains=gains))
    return share(np.maximum(ranking.sum(so_far * (values > 0)) + of_missed, 0), ideal.count())


@measure("Rndcg", suffix=read_gains)
def gain_at_levels(ranking: JudgedRanking, k: int | None = None, gains: Gains = None) -> Floats:
    """The mean of nDCG at each rank where the ideal ranking's gain drops.

    The end of the ranking is one more such rank, if it is at least two past the last ideal document with a gain.
    """
    ranking = ranking.cut(k)
    ideal = ideal_ranking(ranking.judgments, gains=gains)
    discounted = gain_of(ranking.grade, gains=gains) / log_divisor(ranking.rank)
    last_of_level = segments.offsets_at(segments.changes(ideal.gain, ideal.offsets))[1:] - 1
    query, rank = ideal.query[last_of_level], ideal.rank[last_of_level]
    stride = max(ranking.rank.max(initial=0), rank.max(initial=0)) + 1
    rows = (ranking.query * stride + ranking.rank).searchsorted(query * stride + rank, "right") - ranking.offsets[query]
    at_levels = reached(running(np.add, discounted, ranking.offsets), ranking.offsets, query, rows)
    has_end = ranking.retrieved > ideal.count() + 1
    at_end = has_end * share(ranking.sum(discounted), ideal_gain(ranking, gains=gains))
    sums = total(query, at_levels / ideal.gain_to(query, rank), ranking.query_count) + at_end
    return share(sums, total(query, None, ranking.query_count) + has_end)
