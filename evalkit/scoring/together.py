"""Rankings that have nothing to do with each other, scored in one pass. The engine's cost is per call."""

from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError
from evalkit.core.run import Run
from evalkit.inputs.vetoes import Claim, RunCounts, judge_run
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.mismatches import unjudged_notices

# Fewer rankings are scored sooner one by one.
FEWEST_TOGETHER = 4


class OfOne(NamedTuple):
    """One ranking's value for each measure, or none if its query is not scored, and the notices about it."""

    values: list[float]
    notices: list[str]


def can_score_together(evaluator: Evaluator) -> bool:
    """Only our own measures are known to keep each query's value apart from the others' rows.

    Preferences are added up in blocks of pairs, so their last digit depends on where the neighbours end a block.
    """
    return evaluator.qrels.match == "id" and all(
        each.definition.is_built_in and not each.is_time and each.definition.qrels != "preferences"
        for each in evaluator.measures
    )


def score_together(evaluator: Evaluator, rankings: Run) -> list[OfOne | None]:
    """What `score_queries` gives for each ranking alone. Here a query may come more than once.

    None stands for a ranking that may deserve a refusal or a notice, which it gets when it is scored alone.
    """
    count = len(rankings.queries)
    try:
        if rankings.sizes.all() and rankings.docs.lengths.all() and np.isfinite(rankings.scores).all():
            return _score_plain(evaluator, rankings)
    except InputError:
        pass
    # Halving finds the few that are at fault, and the others are still scored together.
    if count < 2 * FEWEST_TOGETHER:
        return [None] * count
    halves = rankings.span(0, count // 2), rankings.span(count // 2, count)
    return [each for half in halves for each in score_together(evaluator, half)]


def _score_plain(evaluator: Evaluator, rankings: Run) -> list[OfOne | None]:
    ranking, is_scored, matched = evaluator.judge_each(rankings)
    if matched.merged or not rankings.queries.lengths.all():
        raise InputError("a document is repeated, or a query has no id")
    rows = iter(np.array([measure(ranking) for measure in evaluator.measures], np.float64).T.tolist())
    results: list[OfOne | None] = [OfOne(next(rows) if each else [], []) for each in is_scored.tolist()]
    for place in (matched.query < 0).nonzero()[0].tolist():
        results[place] = OfOne([], unjudged_notices(1, [rankings.queries[place]]))
    for place in _doubtful(rankings, Claim(is_stated=bool(evaluator.reading.rank_by))):
        results[place] = None
    return results


def _doubtful(rankings: Run, claim: Claim) -> list[int]:
    """The places of the rankings whose scores may be distances."""
    scores, offsets = rankings.scores, rankings.offsets
    if not (is_rise := segments.steps(scores, offsets, np.greater)).any():
        return []
    is_fall = segments.steps(scores, offsets, np.less)
    rises, falls = (np.add.reduceat(each, offsets[:-1], dtype=np.int64).tolist() for each in (is_rise, is_fall))
    verdicts = (judge_run(rankings.name, counts, claim) for counts in map(RunCounts, rises, falls))
    return [place for place, verdict in enumerate(verdicts) if verdict.veto or verdict.notices]
