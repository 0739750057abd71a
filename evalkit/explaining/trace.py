"""What one scored run made of each judgment: its rank, and its part in the value."""

from functools import cached_property
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError
from evalkit.explaining.parts import cutoff_of, is_relevant, parts_of
from evalkit.measures import JudgedRanking, Measure
from evalkit.measures.answers import AnswerRanking
from evalkit.measures.ranking import Placements
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.query_set import Judged


def require_grades(evaluator: Evaluator) -> None:
    if evaluator.sample:
        raise InputError(f"{evaluator.qrels.name} is a sample, which gives estimates but not each document's grade")


class Trace:
    """It follows the evaluator's first measure. `source` is the run, which can be read again."""

    def __init__(self, source: Any, evaluator: Evaluator, judged: Judged) -> None:
        self.source, self.evaluator, self.queries = source, evaluator, judged.queries
        self.measure = evaluator.measures[0]
        self.values = self.measure(judged.ranking)
        self._scored = judged.ranking.judged_only if self.measure.judged_only else judged.ranking
        # Where ties are averaged, this is the order by id.
        self.ranking = self._scored.in_one_order()
        self.judgments = self.ranking.judgments

    @cached_property
    def ranks(self) -> Ints:
        """For each judgment, or 0. To a measure of characters, an answer is where its first piece is."""
        ranks = np.zeros(len(self.judgments.grades), np.int64)
        if isinstance(self.ranking, AnswerRanking) and self.measure.definition.reads == "spans":
            _, rank, answer = self.ranking.pieces
            ranks[answer] = rank
            np.minimum.at(ranks, answer, rank)
        else:
            ranks[self.ranking.judgment] = self.ranking.rank
        return ranks

    def parts(self, measure: Measure) -> Floats:
        """For each judgment. The measure has the same `judged_only` as the first."""
        return parts_of(_on_all_rows(measure), self._scored)

    def unjudged(self, depth: int) -> Floats | None:
        """Per query, how many of the first ranks hold a document with no grade. Chunks never have one."""
        if isinstance(self.ranking, AnswerRanking):
            return None
        return self.ranking.length(depth) - self.ranking.sum(self.ranking.is_judged, depth)

    @property
    def can_rerank(self) -> bool:
        """Whether the order by grade is the best one. Among chunks, which share answers, it need not be."""
        return self.measure.rises_over(self.judgments.grades) and not isinstance(self.ranking, AnswerRanking)

    def reranked(self, depth: int) -> Floats:
        """The values if the first `depth` documents were in their best order, as if their scores were tied."""
        ranking = self.ranking
        is_in = ranking.rank <= depth
        placements = ranking.placements._replace(
            tie_start=np.where(is_in, 1, ranking.rank),
            tie_size=np.where(is_in, ranking.length(depth)[ranking.query], 1),
        )
        tied = JudgedRanking(self.judgments, ranking.retrieved, placements)
        return _on_all_rows(self.measure)(tied.with_ties(best=True))

    def ideal(self) -> Floats:
        """The values of a run of just the relevant documents, in their best order."""
        judgments = self.judgments
        rows = is_relevant(self.measure, judgments.grades).nonzero()[0]
        offsets, query, first = rows.searchsorted(judgments.offsets), judgments.query[rows], np.ones_like(rows)
        sizes = segments.sizes_of(offsets)
        placements = Placements(query, segments.positions(offsets) + 1, rows, np.zeros(len(rows)), first, sizes[query])
        best = JudgedRanking(judgments, sizes, placements).with_ties(best=True).cut(self.evaluator.settings.depth)
        return _on_all_rows(self.measure)(best)

    def reach(self, show: int) -> int:
        """A relevant document below this rank is missed."""
        return cutoff_of(self.measure) or show


def _on_all_rows(measure: Measure) -> Measure:
    return Measure(measure.definition, measure.parameters | {"judged_only": False}, measure.label)
