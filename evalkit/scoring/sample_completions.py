"""Ways in which a sampled pool's judgments could go on, and what a measure is over them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.inputs.sample_sheet import Design
from evalkit.stats.estimates import Estimates
from evalkit.stats.grade_model import Clues, GradeModel

_FOLDS, _DRAWS, _BATCHES = 10, 16, 4
# A run's place for a document is half as strong a clue this many ranks further down.
_HALVED_AT = 10


def clues_of(design: Design, model_grades: Floats | None) -> Clues:
    pair, run, rank = design.ranks
    return Clues(
        design.pool.offsets, sparse.csr_array((_HALVED_AT / (_HALVED_AT + rank - 1), (pair, run))), model_grades
    )


class _Draws(NamedTuple):
    """`levels` are pair by draw; `chances` pair by level; `counts` query by level by draw, at that level or above."""

    levels: Array
    chances: Floats
    counts: Array


class Completions:
    """Draws of every pair's level of grade: `whole` from all labels, and each of `folds` without some of them.

    The sample's `rows` have the `levels`, or -1 if they were skipped. A row's error is that of the fold that did not
    see it, so that weighing the errors by `chances` corrects whatever the model gets wrong.
    """

    def __init__(self, clues: Clues, rows: Ints, levels: Ints, chances: Floats, level_count: int) -> None:
        self.rows, self.levels, self.chances, self.level_count = rows, levels, chances[rows], level_count
        self.query, self._offsets = segments.segment_of(clues.offsets), clues.offsets
        # Folds take turns within a query, so that none holds most of a query's labels.
        self.fold = self.query[rows].argsort(kind="stable").argsort() % _FOLDS
        is_known, random = levels >= 0, np.random.default_rng(0)
        model = GradeModel(clues, rows[is_known], levels[is_known], level_count)

        def drawn(kept: Array) -> _Draws:
            passes = model.chances(kept[is_known], _DRAWS, random)
            passes[rows[kept & is_known]] = (levels[kept & is_known, None] > np.arange(level_count - 1))[..., None]
            return self._draws(passes, random)

        batches = [drawn(is_known) for _ in range(_BATCHES)]
        mean_chances = np.mean([each.chances for each in batches], axis=0)
        self.whole = _Draws(
            np.hstack([it.levels for it in batches]), mean_chances, np.dstack([it[2] for it in batches])
        )
        self.folds = [drawn(self.fold != fold) for fold in range(_FOLDS)]

    def held_out(self) -> Iterator[tuple[Ints, _Draws]]:
        """Places among the sample's rows, and the draws that did not see them."""
        return ((np.flatnonzero(self.fold == fold), draws) for fold, draws in enumerate(self.folds))

    def doubt(self) -> Floats:
        """The variance of each pair's level, as if it had no label."""
        chances, levels = self.whole.chances.copy(), np.arange(self.level_count)
        for places, draws in self.held_out():
            chances[self.rows[places]] = draws.chances[self.rows[places]]
        doubt: Floats = chances @ levels**2 - (chances @ levels) ** 2
        return doubt

    def _draws(self, passes: Array, random: np.random.Generator) -> _Draws:
        has_passed = random.random((len(passes), 1, _DRAWS), np.float32) < passes
        chances = -np.diff(passes.mean(axis=2, dtype=np.float64), prepend=1, append=0)
        counts = np.add.reduceat(has_passed, self._offsets[:-1], dtype=np.int32)
        return _Draws(has_passed.sum(axis=1, dtype=np.int8), chances, counts)


class Estimator:
    """Of the sum over a ranking of weight times the level's `gain`. With `ideal`, the totals of the weights down to
    each rank from 0, the sum is divided by that of the best ranking."""

    def __init__(self, completions: Completions, gains: Floats, ideal: Floats | None) -> None:
        self._completions, self._gains, self._ideal = completions, gains, ideal
        whole, query = completions.whole, completions.query
        self._scales = scales = self._scale(whole.counts)
        scale = scales.mean(axis=1)
        # A higher grade also raises the ideal, so gain and scale do not vary apart.
        together = (gains[whole.levels] * (scales - scale[:, None])[query]).mean(axis=1)
        self._expected = whole.chances @ gains * scale[query] + together
        ideals = np.divide(1, scales, out=np.zeros(scales.shape), where=scales > 0).mean(axis=1)
        least = gains[gains > 0].min() if ideal is not None else 1
        self._bends = whole.chances @ gains / np.maximum(ideals, least)[query] - self._expected
        count = len(completions.rows)
        self._scales_if = np.empty((count, len(gains), _DRAWS))
        self._own_gains, self._chances = np.empty((count, _DRAWS)), np.empty((count, len(gains)))
        steps = np.arange(len(gains) - 1)[:, None]
        for places, draws in completions.held_out():
            rows = completions.rows[places]
            others = draws.counts[query[rows]] - (draws.levels[rows, None] > steps)
            self._scales_if[places] = self._scale(others[:, None] + (np.arange(len(gains))[:, None, None] > steps))
            self._own_gains[places], self._chances[places] = gains[draws.levels[rows]], draws.chances[rows]
        self._fold_levels = np.stack([draws.levels for draws in completions.folds], axis=1)

    def estimate(self, pairs: Ints, weights: Floats, queries: Ints) -> Estimates:
        """Of a run that gives these `weights` to these `pairs` of the pool, over some of its `queries`."""
        sample, count = self._completions, len(self._scales)
        ranking = sparse.csr_array((weights, (sample.query[pairs], np.arange(len(pairs)))), (count, len(pairs)))
        values, query = ranking @ self._expected[pairs], sample.query[sample.rows]
        own = np.bincount(pairs, weights, len(sample.query))[sample.rows, None]
        sums = ranking @ self._gains[self._fold_levels[pairs]].reshape(len(pairs), _FOLDS * _DRAWS)
        others = sums.reshape(count, _FOLDS, _DRAWS)[query, sample.fold] - own * self._own_gains
        # The query's value if a row had each level, less what was expected.
        moves = (self._scales_if @ others[..., None])[..., 0] / _DRAWS + own * self._gains * self._scales_if.mean(
            axis=2
        )
        moves -= (moves * self._chances).sum(axis=1, keepdims=True)
        moves *= np.isin(query, queries)[:, None]
        is_skipped, stands_for = sample.levels < 0, 1 / sample.chances
        errors = np.where(is_skipped, 0, moves[np.arange(len(moves)), sample.levels])
        corrected = values + np.bincount(query, (stands_for - 1) * errors, count)
        # The correction follows the ideal's slope but not its curve, so the model's own doubt about it is added.
        scale = self._scales.mean(axis=1, keepdims=True)
        swings = np.divide(self._scales - scale, scale, out=np.zeros(self._scales.shape), where=scale > 0)
        curve = values[queries] @ swings[queries] / np.sqrt(swings.shape[1])
        parts = np.concatenate([np.sqrt(stands_for * (stands_for - 1)) * errors, curve]) / len(queries)
        slack = np.abs(moves[is_skipped]).max(axis=1, initial=0) @ stands_for[is_skipped] / len(queries)
        drawn = (ranking @ self._gains[sample.whole.levels[pairs]] * self._scales)[queries].mean(axis=0)
        doubts = (drawn - drawn.mean()) / np.sqrt(len(drawn))
        bend = (ranking @ self._bends[pairs])[queries].mean()
        columns = values[queries], corrected[queries], parts, doubts, slack, bend
        return Estimates._make(np.asarray(each)[..., None] for each in columns)

    def _scale(self, counts: Array) -> Floats:
        """One over the ideal sum, from counts whose last two axes are level and draw. With no ideal, it is 1."""
        if self._ideal is None:
            return np.ones(counts[..., 0, :].shape)
        ideal = np.diff(self._gains) @ self._ideal[np.minimum(counts, len(self._ideal) - 1)]
        scale: Floats = np.divide(1, ideal, out=np.zeros(ideal.shape), where=ideal > 0)
        return scale
