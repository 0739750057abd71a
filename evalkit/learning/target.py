"""The measure that a ranker is chosen by or optimises. It is always evalkit's own, never a second formula."""

from collections.abc import Sequence

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.errors import InputError, require_choice
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.parallel import map_ahead
from evalkit.measures import JudgedRanking, Judgments, Measure, Placements, parse_measure, parse_measures
from evalkit.scoring.conventions import CONVENTIONS
from evalkit.scoring.measure_choice import choose
from evalkit.scoring.order import rank_scores


def target_measure(name: str | None, convention: str | None) -> Measure:
    # LETOR's nDCG@10 is 0 for a query with fewer than ten documents, however they are ranked.
    default = "MeanNDCG" if convention == "letor" else "nDCG@10"
    require_choice("convention", convention or "default", CONVENTIONS)
    return parse_measure(name or default, CONVENTIONS[convention or "default"].parameters)


def reported_measures(names: str | Sequence[str] | None, convention: str | None) -> list[Measure]:
    """Those named or else a few usual ones, with the one that chooses first."""
    first = target_measure(None, convention).label
    usual = ("MAP", "NDCG@1", "NDCG@5", "P@5") if convention == "letor" else ("AP", "RR", "P@10")
    return parse_measures(names or [first, *usual], CONVENTIONS[convention or "default"].parameters)


def check_fits(measure: Measure, rows: FeatureRows) -> None:
    if not rows.has_pairs().any():
        raise InputError(f"{rows.name}: no query has two documents of different grades, so every ranking is as good")
    choose(rows.to_qrels(), measure, {}, strict=True)
    # The first few queries nearly always settle it.
    for part in (rows.span(*span) for span in segments.batches(rows.offsets, 1 << 11)):
        judgments = Judgments(part.offsets, part.grades)
        best, worst = (measure(rank_scores(judgments, scores)) for scores in (part.grades, -part.grades))
        if not np.array_equal(best, worst):
            return
    raise InputError(f"{measure.label} cannot choose: on {rows.name} it rates the best and the worst ranking alike")


class Judge:
    """Measures scores of `rows`. Ties keep the order of the rows."""

    def __init__(self, measure: Measure, rows: FeatureRows) -> None:
        check_fits(measure, rows)
        self.measure, self._judgments = measure, Judgments(rows.offsets, rows.grades)
        self.sign = -1 if measure.definition.lower_is_better else 1

    def values(self, scores: Floats) -> Floats:
        return self.measure(rank_scores(self._judgments, scores))

    def merit(self, scores: Floats) -> float:
        """The measure's summary, negated if less is better."""
        return self.sign * self.measure.summarise(self.values(scores))


def gains_of(measure: Measure, grades: Floats) -> Floats:
    """What each grade is worth to `measure` at rank 1, as a share of what the highest is worth."""
    distinct, codes = np.unique(grades, return_inverse=True)
    top, count = np.full(len(distinct), distinct[-1]), len(distinct)
    own = _alone(measure, np.column_stack([distinct, top]), np.ones(count, np.int64))
    best = _alone(measure, np.column_stack([top, distinct]), np.ones(count, np.int64))
    gains: Floats = np.divide(own, best, out=np.zeros(count), where=best != 0)[codes]
    return gains


def centred_gains(measure: Measure, rows: FeatureRows) -> Floats:
    """What a regression should fit: how easy a query is says nothing about the order of its documents."""
    check_fits(measure, rows)
    gains = gains_of(measure, rows.grades)
    # Some measures give nothing for a lone document at rank 1, or count what is bad.
    is_rising = gains[rows.grades.argmax()] > gains[rows.grades.argmin()] and not measure.definition.lower_is_better
    return centred(gains if is_rising else rows.grades, rows.offsets)


def as_weighted_sum(measure: Measure, rows: FeatureRows) -> tuple[Floats, Floats] | None:
    """Each row's gain and each rank's discount, if a query's value is the sum of gain x discount; else None.

    DCG, nDCG, precision, recall and RBP are such sums. They are found by probing the measure, and then checked.
    """
    longest = int(rows.sizes.max())
    gains = gains_of(measure, rows.grades)
    ranks = np.arange(1, longest + 1)
    discounts = _alone(measure, np.full((longest, 1), rows.grades.max()), ranks)
    judgments, scale = Judgments(rows.offsets, rows.grades), None
    for scores in (rows.grades, -rows.grades, np.zeros(len(rows))):
        ranking = rank_scores(judgments, scores)
        values, sums = measure(ranking), ranking.sum(gains[ranking.judgment] * discounts[ranking.rank - 1])
        scale = np.divide(values, sums, out=np.zeros(len(sums)), where=sums != 0) if scale is None else scale
        if not np.allclose(values, scale * sums, rtol=1e-9, atol=1e-12):
            return None
    assert scale is not None
    return gains * scale.repeat(rows.sizes), discounts


def _alone(measure: Measure, grades: Floats, ranks: Ints) -> Floats:
    """The value of queries that have a row of `grades` each, and rank only the first of them."""
    count, width = grades.shape
    judgments = Judgments(segments.offsets_of(np.full(count, width)), grades.ravel())
    placed = Placements(np.arange(count), ranks, judgments.offsets[:-1], np.zeros(count), ranks, np.ones_like(ranks))
    return measure(
        JudgedRanking(judgments, np.full(count, max(int(ranks.max()), measure.parameters.get("k") or 0)), placed)
    )


def values_by_feature(judge: Judge, rows: FeatureRows) -> Floats:
    """A row of the queries' values for each feature as the score, and then for each feature negated."""

    def of_block(span: tuple[int, int]) -> Floats:
        part = rows.span(*span)
        judgments, columns = Judgments(part.offsets, part.grades), np.ascontiguousarray(part.features.T)
        return np.array([judge.measure(rank_scores(judgments, sign * each)) for sign in (1, -1) for each in columns])

    return np.hstack(list(map_ahead(of_block, segments.batches(rows.offsets, 1 << 15))))


def centred(values: Array, offsets: Ints) -> Floats:
    """Each value less its query's mean, which no ranking depends on."""
    sizes = segments.sizes_of(offsets)
    within: Floats = values - (np.add.reduceat(values, offsets[:-1], dtype=np.float64) / sizes).repeat(sizes)
    return within
