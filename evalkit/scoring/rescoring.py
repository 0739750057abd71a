"""Measure the same candidates under many sets of scores. They are matched with the qrels once."""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.run import Run
from evalkit.measures import JudgedRanking
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.order import ScoreOrder, ranked
from evalkit.scoring.tie_range import transformed


class Rescorer:
    """The evaluator's first measure, of the run that would hold each query's `depth` best candidates.

    The candidates' queries are judged and in the order of the qrels. With `falling_ids`, each one's documents stand in
    the order that settles their ties.
    """

    def __init__(self, evaluator: Evaluator, candidates: Run, depth: int | None, *, falling_ids: bool = False) -> None:
        self._evaluator, self._candidates, self._depth = evaluator, candidates, depth
        self._ids_of = None if falling_ids else candidates.docs.take
        # A judged document's score tells its row.
        numbered = candidates.replace(values=-np.arange(len(candidates), dtype=np.float64))
        self._matched = evaluator.judge(numbered, partial=True, transform=False).ranking
        order = self._matched.score.argsort()[::-1]
        self._rows, self._judgments = (-self._matched.score[order]).astype(np.int64), self._matched.judgment[order]
        settings = evaluator.settings
        self._is_plain = (
            settings.ties == "id"
            and settings.parent is None
            and evaluator.qrels.match == "id"
            and np.array_equal(self._matched.retrieved, candidates.sizes)
        )

    def values(self, scores: Floats) -> Floats:
        ranking = self._placed(scores) if self._is_plain else None
        if ranking is None:
            run = ranked(self._candidates.replace(values=scores), depth=self._depth)
            ranking = self._evaluator.judge(run, partial=True).ranking
        return self._evaluator.measures[0](ranking)

    def _placed(self, scores: Floats) -> JudgedRanking | None:
        """None where rounding ties a judged document across the depth, at which the unrounded scores are cut."""
        settings, depth = self._evaluator.settings, self._depth
        order = ScoreOrder(self._candidates.offsets, scores, settings.precision)
        placed = order.place(self._rows, self._judgments, self._ids_of)
        if depth is not None and settings.precision != "float64":
            is_across = (placed.tie_start <= depth) & (placed.tie_start + placed.tie_size > depth + 1)
            if is_across.any():
                return None
        return transformed(JudgedRanking(self._matched.judgments, self._matched.retrieved, placed).cut(depth), settings)
