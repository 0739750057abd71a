"""C/W/L measures.

The gain per document that a model user sees. Grades from `min_rel` to `max_rel` become gains from 0 to 1, and are
clipped there, as in ir_measures. Where the cutoff is optional it is 1,000, at which cwl_eval ends every ranking.

ir_measures also ends SDCG, BPM, NERR8 and NERR9 at rank 1,000, whereas here they go on to their cutoff. It warns of
grades that are clipped, and evalkit does not.
"""

from typing import Annotated, Literal, TypeAlias

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats
from evalkit.measures.parameters import Fraction, Within
from evalkit.measures.rank_tables import ranks_to, sums_to
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure
from evalkit.measures.running_totals import product_before, running

Target: TypeAlias = Annotated[float, Within(0.001, 1e6)]

# Where cwl_eval ends every ranking, and so every user's reading.
_DEPTH = 1000


@measure("SDCG", rises_with_grade=True, adds_up=True)
def scaled_gain(
    ranking: JudgedRanking, k: int, max_rel: float, min_rel: float = 0, dcg: Literal["log2"] = "log2"
) -> Floats:
    """Scaled DCG: DCG over that of k documents of the top grade."""
    return _fixed_attention(ranking, min_rel, max_rel, 1 / np.log2(ranks_to(k) + 1))


@measure("INSQ", rises_with_grade=True, adds_up=True)
def insq(ranking: JudgedRanking, max_rel: float, min_rel: float = 0, T: Target = 1, k: int = _DEPTH) -> Floats:
    """A user who seeks a total gain of T goes on from rank i with chance ((i + 2T - 1) / (i + 2T))^2."""
    return _fixed_attention(ranking, min_rel, max_rel, _inverse_squares(k, T))


@measure("INST")
def inst(ranking: JudgedRanking, max_rel: float, min_rel: float = 0, T: Target = 1, k: int = _DEPTH) -> Floats:
    """Like INSQ, but the gain so far is taken from i + 2T, so that a user who finds much stops sooner."""
    from scipy.special import zeta

    ranking = ranking.cut(k)
    gains, offsets = _gains(ranking, min_rel, max_rel), ranking.offsets
    # From one judged row to the next the chances telescope: t ranks on, ((x - 1) / (x - 1 + t))^2 of users remain.
    x = ranking.rank + 2.0 * T - running(np.add, gains, offsets)
    is_last = np.roll(segments.changes(ranking.query, offsets), -1)
    gap = np.where(is_last, k, np.roll(ranking.rank, -1)) - ranking.rank
    first = np.full(ranking.query_count, k)
    np.minimum.at(first, ranking.query, ranking.rank)
    to_first = (2 * T / (2 * T + first - 1)) ** 2
    seen = to_first[ranking.query] * product_before(share(x - 1, x - 1 + gap) ** 2, offsets)
    viewed_to_first = (2 * T) ** 2 * (zeta(2, 2 * T) - zeta(2, 2 * T + first))
    viewed_after = ranking.sum(seen * (x - 1) ** 2 * (zeta(2, x) - zeta(2, x + gap)))
    return share(ranking.sum(seen * gains), viewed_to_first + viewed_after)


@measure("BPM")
def bejeweled(ranking: JudgedRanking, k: int, max_rel: float, min_rel: float = 0, T: Target = 1) -> Floats:
    """The static Bejeweled player model: a user reads until the gain reaches T, or to rank k."""
    gains = _gains(ranking, min_rel, max_rel)
    is_enough = running(np.add, gains, ranking.offsets) >= T
    stop = np.full(ranking.query_count, k)
    np.minimum.at(stop, ranking.query[is_enough], ranking.rank[is_enough])
    return share(ranking.sum(gains * (ranking.rank <= stop[ranking.query])), stop)


@measure("NERR8")
def nerr8(ranking: JudgedRanking, k: int, max_rel: float, min_rel: float = 0) -> Floats:
    """Nearly ERR: a user goes on with chance 1 - gain, at most to rank k."""
    return _until_satisfied(ranking, min_rel, max_rel, np.ones_like(ranks_to(k)))


@measure("NERR9")
def nerr9(ranking: JudgedRanking, k: int, max_rel: float, min_rel: float = 0) -> Floats:
    """NERR8 with the chance to go on from rank i multiplied by i / (i + 1)."""
    return _until_satisfied(ranking, min_rel, max_rel, 1 / ranks_to(k))


@measure("NERR10")
def nerr10(ranking: JudgedRanking, max_rel: float, min_rel: float = 0, p: Fraction = 0.9, k: int = _DEPTH) -> Floats:
    """NERR8 with the chance to go on multiplied by p, as in RBP."""
    return _until_satisfied(ranking, min_rel, max_rel, p ** (ranks_to(k) - 1))


@measure("NERR11")
def nerr11(ranking: JudgedRanking, max_rel: float, min_rel: float = 0, T: Target = 1, k: int = _DEPTH) -> Floats:
    """NERR8 with the chance to go on multiplied by INSQ's."""
    return _until_satisfied(ranking, min_rel, max_rel, _inverse_squares(k, T))


def _gains(ranking: JudgedRanking, min_rel: float, max_rel: float) -> Floats:
    gains: Floats = (np.maximum(ranking.grade, 0).clip(min_rel, max_rel) - min_rel) / (max_rel - min_rel)
    return gains


def _inverse_squares(depth: int, target: float) -> Floats:
    return (2 * target / (ranks_to(depth) + 2 * target - 1)) ** 2


def _fixed_attention(ranking: JudgedRanking, min_rel: float, max_rel: float, reach: Floats) -> Floats:
    """`reach` is the share of users who get to each rank."""
    ranking = ranking.cut(len(reach))
    return ranking.sum(_gains(ranking, min_rel, max_rel) * reach[ranking.rank - 1]) / float(reach.sum())


def _until_satisfied(ranking: JudgedRanking, min_rel: float, max_rel: float, reach: Floats) -> Floats:
    """`reach` is the share of users who would get to each rank if no document satisfied them."""
    ranking, viewed = ranking.cut(len(reach)), sums_to(reach)
    gains = _gains(ranking, min_rel, max_rel)
    satisfied = gains * product_before(1 - gains, ranking.offsets)
    never = np.ones(ranking.query_count)
    np.multiply.at(never, ranking.query, 1 - gains)
    views = ranking.sum(satisfied * viewed[ranking.rank]) + never * viewed[-1]
    return share(ranking.sum(satisfied * reach[ranking.rank - 1]), views)
