"""Score the arrays of a training loop, in which every candidate has a score and a label."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError
from evalkit.core.parallel import map_ahead
from evalkit.inputs.objects.dense import Dense, read_dense
from evalkit.measures import JudgedRanking, Judgments, Measure, MeasureNames, parse_measures
from evalkit.measures.ties import AveragedTies
from evalkit.scoring.batch_scores import BatchScores
from evalkit.scoring.order import ScoreOrder

_BLOCK_CELLS = 1 << 16
# These read nothing of a candidate with the label 0, nor of the ranks past their cutoff.
_READ_HITS_ONLY = ("nDCG", "DCG", "AP", "RR", "P", "R", "Success")


def score_batch(scores: Any, labels: Any, measures: MeasureNames, mask: Any = None) -> BatchScores:
    """Score arrays of queries x candidates, or one query's 1-D arrays. Add up the results of batches with `+`.

    Tied scores count as the exact mean over their orders. For a measure that has no such mean, the lowest label comes
    first. So the order of the candidates never matters.

    Args:
        scores: higher is better. A NumPy array, a PyTorch tensor, or anything with `__array__`.
        labels: each candidate's grade, from 0. A query with nothing relevant counts, and on most measures scores 0.
        measures: names such as "nDCG@10".
        mask: true for a candidate and false for padding. A row that is all padding is no query, and one column
            stands for whole rows.

    >>> score_batch([[0.9, 0.2, 0.4], [0.5, 0.5, 0.1]], [[0, 0, 1], [1, 0, 0]], "RR").summary
    {'RR': 0.625}
    """
    chosen, dense = parse_measures(measures), read_dense(scores, labels, mask)
    for measure in chosen:
        if needs := {measure.definition.qrels, measure.definition.reads} - {"plain", "ranking"}:
            raise InputError(f"measure {measure.label}: it needs {min(needs)}, which scores and labels do not give")
    count, width = dense.scores.shape
    sizes = np.full(count, width) if dense.mask is None else np.count_nonzero(dense.mask, axis=1)
    step = max(_BLOCK_CELLS // max(width, 1), 1)
    blocks = [slice(first, first + step) for first in range(0, count if width else 0, step)]
    values = np.empty((len(chosen), count))

    def score_block(rows: slice) -> None:
        values[:, rows] = _values(dense.rows(rows), sizes[rows], chosen)

    list(map_ahead(score_block, blocks))
    return BatchScores.of_rows(chosen, values, sizes > 0, float(dense.labels.max(initial=0)))


def _values(dense: Dense, sizes: Ints, measures: Sequence[Measure]) -> list[Floats]:
    if all(map(_reads_hits_only, measures)):
        cutoffs = [each.parameters.get("k") or dense.scores.shape[1] for each in measures]
        ranking = _ranking(dense, sizes, dense.labels > 0, max(cutoffs))
    else:
        is_real = np.ones(dense.scores.shape, bool) if dense.mask is None else dense.mask
        ranking = _ranking(dense, sizes, is_real, dense.scores.shape[1])
    if not np.count_nonzero(ranking.tie_size > 1):
        return [measure(ranking) for measure in measures]
    averaged = AveragedTies(ranking)
    worst = ranking if all(each.definition.averages_ties for each in measures) else ranking.with_ties(best=False)
    return [measure(averaged if measure.definition.averages_ties else worst) for measure in measures]


def _reads_hits_only(measure: Measure) -> bool:
    may_count_zeros = measure.judged_only or "gains" in measure.parameters or measure.parameters.get("rel", 1) <= 0
    return measure.definition.name in _READ_HITS_ONLY and not may_count_zeros


def _ranking(dense: Dense, sizes: Ints, is_judged: Bools, depth: int) -> JudgedRanking:
    """Only candidates that can stand within the first `depth` ranks are put in order."""
    count, width = dense.scores.shape
    row_starts = np.arange(count + 1) * width
    judged = is_judged.ravel().nonzero()[0]
    judgments = Judgments(judged.searchsorted(row_starts), dense.labels.take(judged).astype(np.float64))
    is_ranked = np.ones((count, width), bool) if dense.mask is None else dense.mask
    if depth < width:
        is_ranked = is_ranked & (dense.scores >= np.sort(dense.scores)[:, -depth, None])
    ranked = is_ranked.ravel().nonzero()[0]
    order = ScoreOrder(ranked.searchsorted(row_starts), dense.scores.take(ranked).astype(np.float64))
    # Rows that come in rank order need no second sort.
    rows = order.rows(None)
    rows = rows.take(is_judged.take(ranked).take(rows).nonzero()[0])
    judgment = np.empty(count * width, np.int64)
    judgment[judged] = np.arange(len(judged))
    return JudgedRanking(judgments, sizes, order.place(rows, judgment.take(ranked.take(rows)), None))
