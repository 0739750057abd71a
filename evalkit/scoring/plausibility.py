"""Runs that can be scored, but whose numbers do not look like scores."""

from collections.abc import Callable, Iterable
from itertools import chain, islice, pairwise

import numpy as np

from evalkit.core.errors import InputError
from evalkit.core.qrels import Qrels
from evalkit.inputs.guards.direction import FEWEST_RISES_IN_OBJECTS
from evalkit.measures import JudgedRanking

_SAMPLE_ROWS, _SAMPLE_QUERIES = 10_000, 100
# The top of the usual scales, TREC's and five stars, and of any that people use.
_USUAL_TOP, _TOP_GRADE = 5, 10


def refuse_swapped(ranking: JudgedRanking, run_name: str, qrels: Qrels, has_run_columns: Callable[[], bool]) -> None:
    """Other tools take the qrels first, and in dicts, JSON and BEIR's TSV only the numbers tell the two apart.

    Either side alone may be odd and right: scores can be a few whole numbers, and grades can be counts or fractions.
    """
    if _scores_are_like_grades(ranking) and (sign := _sign_of_scores(qrels, ranking)) and not has_run_columns():
        raise InputError(
            f"the run comes first, but {run_name} has small whole numbers like grades and {qrels.name} has {sign} "
            "like scores; swap them, or if they are right use --rank-by score (rank_by='score' in Python)"
        )


def _scores_are_like_grades(ranking: JudgedRanking) -> bool:
    scores = ranking.score
    if not len(scores) or not ((np.floor(scores) == scores) & (np.abs(scores) <= _TOP_GRADE)).all():
        return False
    depths = ranking.retrieved[ranking.query]
    if (ranking.tie_size > 1).any() or (depths.max() <= 2 and np.isin(scores, (0, 1)).all()):
        return True
    if scores.min() < 0 or scores.max() > _USUAL_TOP or depths.max() > _USUAL_TOP:
        return False
    # Numbers that never tie may be a ranking written by hand, which counts down from one top or to one bottom.
    counts_down = not np.ptp(scores + ranking.rank) or not np.ptp(scores + ranking.rank - depths)
    return bool(depths.max() == 1 or not counts_down)


def _sign_of_scores(qrels: Qrels, ranking: JudgedRanking) -> str:
    """What the first queries' grades have that real ones hardly do, if anything."""
    bounds = np.minimum(qrels.offsets[: _SAMPLE_QUERIES + 1], _SAMPLE_ROWS).tolist()
    lists = [qrels.grades[start:stop].tolist() for start, stop in pairwise(bounds) if start < stop]
    grades, levels = list(chain.from_iterable(lists)), [len(set(each)) for each in lists]
    steps, never_tie = len(grades) - len(lists), sum(levels) == len(grades)
    never_rise = all(each == sorted(each, reverse=True) for each in lists)
    fractions = {grade for grade in grades if grade % 1}
    if len(fractions) >= max(5, len(grades) / 4) or (never_tie and steps >= 2 and len(fractions) > 2):
        return "fractions"
    if max(levels) > _TOP_GRADE + 1 and (never_rise or sum(levels) > 0.8 * len(grades)):
        return "many different numbers"
    if not never_tie or steps < 2:
        return ""
    # On a usual scale a few grades differ by chance. They do not count down in query after query.
    is_deeper = len(grades) / len(lists) > ranking.retrieved.sum() / np.count_nonzero(ranking.retrieved)
    counts_down = never_rise and min(levels) > 1 and (steps >= 10 or (steps >= 4 and is_deeper and min(grades) > 0))
    return "numbers that never tie" if max(grades) > _USUAL_TOP or (counts_down and len(lists) > 1) else ""


def rising_notices(by_query: Iterable[Iterable[float]]) -> list[str]:
    """A dict keeps the order that it was filled in, which is usually the ranking. The first fall ends the look."""
    rises = 0
    for scores in islice(by_query, _SAMPLE_QUERIES):
        for earlier, later in pairwise(islice(scores, _SAMPLE_QUERIES)):
            if later < earlier:
                return []
            rises += bool(later > earlier)
    notice = "the scores rise through each query's dict, as distances do; if the lowest is best, use rank_by='distance'"
    return [notice] if rises >= FEWEST_RISES_IN_OBJECTS else []


def all_tied_notices(ranking: JudgedRanking) -> list[str]:
    """Some systems write a constant score beside the real ranks."""
    if not (ranking.tie_size > 1).any() or (ranking.tie_size < ranking.retrieved[ranking.query]).any():
        return []
    return ["each query's scores are all equal, so ties decide the whole order; see --rank-by and --ties"]
