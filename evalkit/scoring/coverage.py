"""How much of a run pooled qrels leave unjudged, and how far that could move its scores."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TypeAlias, TypedDict

import numpy as np

from evalkit.core import segments
from evalkit.core.notices import Shareable
from evalkit.measures import JudgedRanking, Judgments, Measure
from evalkit.measures.ranking import FewerJudgments, Placements

NO_COVERAGE = Shareable("scores from a server or Spark do not say what is unjudged, so no conclusion can warn of it")
# For a measure with no cutoff. Far down, every run is unjudged, and it matters little.
_USUAL_DEPTH = 10


class Unjudged(TypedDict):
    """The `share` of the top `depth` that the qrels lack, and the mean's `rise` if it all had their highest grade."""

    depth: int
    share: float
    rise: float


Coverage: TypeAlias = dict[str, Unjudged]


def coverage_of(ranking: JudgedRanking, measures: Sequence[Measure]) -> Coverage:
    """By label, for each measure that takes an unjudged document as not relevant, if the qrels are pooled."""
    coverage: Coverage = {}
    # The rows of a ranking of answers are not documents.
    if hasattr(ranking, "overlaps"):
        return coverage
    ranking = ranking.in_one_order()
    if ranking.is_judged_only:
        return coverage
    if ranking.judgments.is_sample:
        ranking = JudgedRanking(ranking.judgments, ranking.retrieved, ranking.placements.take(ranking.is_judged))
    filled = cache(partial(_with_unjudged_relevant, ranking))
    for measure in measures:
        if not _penalises_unjudged(measure) or not _are_pooled(ranking.judgments, measure):
            continue
        depth = min(measure.parameters.get("k") or _USUAL_DEPTH, int(ranking.retrieved.max()))
        shown = int(ranking.length(depth).sum())
        unjudged, rise = shown - int(np.count_nonzero(ranking.rank <= depth)), 0.0
        if unjudged:
            best = filled(depth, _needs_only_positives(measure, ranking.judgments))
            rise = float((measure(best) - measure(ranking)).mean())
        coverage[measure.label] = Unjudged(depth=depth, share=unjudged / max(shown, 1), rise=rise)
    return coverage


def _penalises_unjudged(measure: Measure) -> bool:
    definition = measure.definition
    return definition.rises_with_grade and definition.qrels == "plain" and measure.is_mean and not measure.judged_only


def _are_pooled(judgments: Judgments, measure: Measure) -> bool:
    """Whether most queries list a document that is not relevant. In sparse qrels, unjudged stands for that."""
    grades, threshold = judgments.grades, measure.threshold

    def compute() -> bool:
        rejected = judgments.sum(grades <= 0 if threshold is None else grades < threshold)
        return bool(2 * np.count_nonzero(rejected) >= judgments.query_count > 0)

    return judgments.remember(("are pooled", threshold), compute)


def _needs_only_positives(measure: Measure, judgments: Judgments) -> bool:
    """Whether grades up to 0, which are most of a deep pool, can be left out. LETOR's nDCG counts the judgments."""
    adds_up = measure.definition.is_built_in and measure.definition.adds_up and measure.parameters.get("dcg") != "letor"
    return adds_up and measure.rises_over(judgments.grades)


def _only_positives(ranking: JudgedRanking) -> JudgedRanking:
    whole = ranking.judgments
    return whole.remember("positives", lambda: FewerJudgments(whole, whole.grades > 0)).of(ranking)


def _with_unjudged_relevant(ranking: JudgedRanking, depth: int, only_positives: bool) -> JudgedRanking:
    tops, top_grade = segments.offsets_of(ranking.length(depth)), ranking.judgments.grades.max()
    is_open, within = np.ones(tops[-1], bool), (ranking.rank <= depth).nonzero()[0]
    is_open[tops[ranking.query[within]] + ranking.rank[within] - 1] = False
    places = is_open.nonzero()[0]
    added = places.searchsorted(tops)
    query = segments.segment_of(added)
    rank = places - tops[query] + 1
    ranking = _only_positives(ranking) if only_positives else ranking
    # Each query's new judgments follow its old ones.
    judgments = ranking.judgments
    ends = judgments.offsets[query + 1]
    more = Judgments(judgments.offsets + added, np.insert(judgments.grades, ends, top_grade))
    old = ranking.placements._replace(judgment=ranking.judgment + added[ranking.query])
    new = Placements(query, rank, ends + np.arange(len(query)), np.full(len(query), np.nan), rank, np.ones_like(rank))
    rows = Placements._make(map(np.concatenate, zip(old, new, strict=True)))
    order = np.argsort(rows.query * (int(ranking.retrieved.max()) + 1) + rows.rank, kind="stable")
    return JudgedRanking(more, ranking.retrieved, rows.take(order))
