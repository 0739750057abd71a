"""Unranked measures.

The retrieved documents as a set, in no order.
"""

from typing import Annotated, Any

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError
from evalkit.measures.families.precision import precision, recall
from evalkit.measures.parameters import Within, read_number
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure, spelling

_WEIGHTS = ("hit", "false_alarm", "miss", "rejection")


def _read_beta(suffix: str) -> dict[str, Any]:
    return {"beta": read_number(suffix)}


def _read_weights(suffix: str) -> dict[str, Any]:
    if suffix.count(",") != len(_WEIGHTS) - 1:
        raise InputError("give four weights, as in utility.2,-1,0,0")
    return dict(zip(_WEIGHTS, map(read_number, suffix.split(",")), strict=True))


@measure("SetP", aliases=("set_P",), rises_with_grade=True, adds_up=True)
def set_precision(ranking: JudgedRanking, rel: float = 1, relative: bool = False) -> Floats:
    """The share of the retrieved documents that are relevant.

    With relative=True it is out of the number retrieved or the number relevant, whichever is less.
    """
    return recall(ranking, None, rel, capped=True) if relative else precision(ranking, None, rel)


@measure("SetR", aliases=("set_recall",), rises_with_grade=True, adds_up=True)
def set_recall(ranking: JudgedRanking, rel: float = 1) -> Floats:
    """The share of the relevant documents that are retrieved."""
    return recall(ranking, None, rel)


@measure("SetF", aliases=("set_F",), rises_with_grade=True, suffix=_read_beta, adds_up=True)
def set_f(ranking: JudgedRanking, rel: float = 1, beta: Annotated[float, Within(0, 1e9)] = 1) -> Floats:
    """The weighted harmonic mean of SetP and SetR: (1 + beta) P R / (beta P + R).

    As in trec_eval and ir_measures, beta is not squared: the textbook's F2 is SetF(beta=4), or `set_F.4`.
    """
    p, r = precision(ranking, None, rel), recall(ranking, None, rel)
    return share((beta + 1) * p * r, beta * p + r)


@measure("SetAP", aliases=("set_map",), rises_with_grade=True)
def set_average_precision(ranking: JudgedRanking, rel: float = 1) -> Floats:
    """SetP times SetR."""
    return share(ranking.hits(rel).count() ** 2, ranking.retrieved * ranking.judgments.relevant(rel))


@measure("utility", bounds=(-np.inf, np.inf), suffix=_read_weights)
def utility(
    ranking: JudgedRanking,
    k: int | None = None,
    rel: float = 1,
    hit: float = 1,
    false_alarm: float = -1,
    miss: float = 0,
    rejection: float = 0,
    documents: Annotated[int, Within(0, 1e18)] = 0,
) -> Floats:
    """A weighted sum of four counts: relevant and other documents retrieved, relevant and other ones not retrieved.

    trec_eval writes the weights as `utility.2,-1,0,0`. The last count is right only if `documents` is the size of the
    collection.
    """
    found, relevant = ranking.hits(rel).count(k), ranking.judgments.relevant(rel)
    others = ranking.length(k) - found
    return hit * found + false_alarm * others + miss * (relevant - found) + rejection * (documents - relevant - others)


spelling("SetRelP", "SetP", relative=True)
spelling("set_relative_P", "SetP", relative=True)
