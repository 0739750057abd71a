"""Precision at levels of recall.

The rank depends on R, the query's number of relevant documents.
"""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.measures.families import TREC_MULTIPLES
from evalkit.measures.families.precision import precision_at_each
from evalkit.measures.parameters import Fraction, Within, read_number
from evalkit.measures.ranking import JudgedRanking
from evalkit.measures.registry import measure, spelling
from evalkit.measures.running_totals import reached, running_back

Rounding: TypeAlias = Literal["nearest", "up"]
Multiple: TypeAlias = Annotated[float, Within(0, 1e9)]

ELEVEN_POINTS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


def _read_points(suffix: str) -> dict[str, Any]:
    return {"points": tuple(map(read_number, suffix.split(",")))}


@measure("iprec_at_recall", rises_with_grade=True, at="recall")
def interpolated_precision(
    ranking: JudgedRanking, recall: Fraction, rel: float = 1, rounding: Rounding = "nearest"
) -> Floats:
    """Interpolated precision: the highest precision at any rank that reaches this recall.

    trec_eval 10 rounds recall times R to the nearest number of documents. Version 9 adds 0.9 and rounds down, which
    is rounding='up' and what the trec_eval9 convention sets.
    """
    hits = ranking.hits(rel)
    best = ranking.remember(
        ("best precision", rel), lambda: running_back(np.maximum, hits.number / hits.rank, hits.offsets)
    )
    needed = np.maximum(_rounded(recall * ranking.judgments.relevant(rel), rounding), 1).astype(np.int64)
    return reached(best, hits.offsets, np.arange(ranking.query_count), needed) * (needed <= hits.count())


@measure("IPrec", rises_with_grade=True, at="recall")
def interpolated_precision_rounded_up(ranking: JudgedRanking, recall: Fraction, rel: float = 1) -> Floats:
    """Interpolated precision as ir_measures gives it, which is iprec_at_recall with trec_eval 9's rounding.

    The recall is used as given, where ir_measures rounds it to two places.
    """
    return interpolated_precision(ranking, recall, rel, "up")


@measure("11pt_avg", rises_with_grade=True, suffix=_read_points)
def mean_interpolated_precision(
    ranking: JudgedRanking,
    k: int | None = None,
    rel: float = 1,
    points: tuple[Fraction, ...] = ELEVEN_POINTS,
    rounding: Rounding = "nearest",
) -> Floats:
    """The mean of iprec_at_recall at recall 0, 0.1, ... 1, or at other points, as in `11pt_avg.0.2,0.5,0.8`."""
    ranking, sums = ranking.cut(k), np.zeros(ranking.query_count)
    for point in sorted(points, reverse=True):
        sums += interpolated_precision(ranking, point, rel, rounding)
    return sums / len(points)


@measure("Rprec_mult", rises_with_grade=True, at="multiple", adds_up=True)
def precision_at_multiple(ranking: JudgedRanking, multiple: Multiple, rel: float = 1) -> Floats:
    """Precision at a multiple of R, the number of relevant documents. The rank is multiple times R, plus 0.9."""
    return precision_at_each(ranking, _rounded(multiple * ranking.judgments.relevant(rel), "up"), None, rel)


def _rounded(count: Floats, rounding: Rounding) -> Floats:
    return np.floor(count + (0.9 if rounding == "up" else 0.5))


spelling("iprec_at_recall", "iprec_at_recall", cutoffs=ELEVEN_POINTS)
spelling("Rprec_mult", "Rprec_mult", cutoffs=TREC_MULTIPLES)
