"""Each document's part in a query's value, from the measure's own formula.

A part is what the value gains when the document joins those above it. All queries take their steps together, so the
formula is called as often as one query has relevant documents within the cutoff.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.notices import Shareable
from evalkit.measures import JudgedRanking, Measure
from evalkit.measures.answers import AnswerRanking
from evalkit.measures.families.dcg import gain_of
from evalkit.measures.ties import AveragedTies

# Of rows that the formula reads, over all steps: about ten seconds.
MAX_WORK = 300_000_000
# Differences of sums leave about this much where there is no change.
NOISE = 1e-12
CHANGES = ("lost", "gained", "reordered")


class NoParts(Exception):
    """Says why."""


def cutoff_of(measure: Measure) -> int | None:
    k: int | None = measure.parameters.get("k")
    return k


def is_relevant(measure: Measure, grades: Floats) -> Bools:
    if measure.threshold is not None:
        return grades >= measure.threshold
    return gain_of(grades, gains=measure.parameters.get("gains")) > 0


def parts_of(measure: Measure, ranking: JudgedRanking) -> Floats:
    """One for each row of `ranking.judgments`. `judged_only` is applied to the ranking, not set in the measure."""
    if not measure.definition.adds_up:
        raise NoParts(Shareable(f"{measure.label} is not a sum over relevant documents"))
    judgments, parts = ranking.judgments, np.zeros(len(ranking.judgments.grades))
    rows, work, down_to = _answer_steps(ranking) if measure.definition.reads == "spans" else _steps(measure, ranking)
    query = judgments.query[rows]
    step = segments.positions(query.searchsorted(np.arange(ranking.query_count + 1)))
    counts = np.bincount(step)
    if work + len(counts) * (ranking.query_count + 2_000) > MAX_WORK:
        raise NoParts(Shareable(f"{measure.label} counts too many relevant documents of a query; give it a cutoff"))
    order, offsets = step.argsort(kind="stable"), segments.offsets_of(counts)
    so_far = np.zeros(ranking.query_count)
    for first, stop in pairwise(offsets):
        joining = order[first:stop]
        values = measure(down_to(joining))[query[joining]]
        parts[rows[joining]], so_far[query[joining]] = values - so_far[query[joining]], values
    whole = measure(ranking)
    if measure.parameters.get("dcg") == "letor":
        # A query with too few documents scores 0, whatever they are.
        parts *= whole[judgments.query] != 0
    if not np.allclose(judgments.sum(parts), whole, rtol=1e-9, atol=1e-9):
        raise NoParts(Shareable(f"the relevant documents' parts do not add up to {measure.label}"))
    return parts


def changes_of(ranks: Ints, parts: Floats, cutoff: int | None) -> tuple[dict[str, Bools], Floats]:
    """From the ranks and parts of two runs, a row each: which documents have each of `CHANGES`, and by how much."""
    was_in, is_in = ((ranks > 0) & (ranks <= (cutoff or np.inf))) | (np.abs(parts) > NOISE)
    difference = parts[1] - parts[0]
    counts = np.abs(difference) > NOISE
    kinds = (counts & ~is_in, counts & ~was_in, counts & was_in & is_in)
    return dict(zip(CHANGES, kinds, strict=True)), difference


def _steps(measure: Measure, ranking: JudgedRanking) -> tuple[Ints, int, Callable[[Ints], JudgedRanking]]:
    """The judgments that may have a part, in order; the rows read in all; and the ranking down to some of them."""
    # A table of gains may reward or punish any grade.
    counts = is_relevant(measure, ranking.grade) | bool(measure.parameters.get("gains"))
    # A document may stand higher in another order of its ties, or among those that one group judged.
    highest = ranking.tie_start if isinstance(ranking, AveragedTies) else ranking.rank
    cutoff = None if ranking.is_judged_only and measure.definition.qrels == "groups" else cutoff_of(measure)
    rows = (counts & (highest <= (cutoff or np.inf))).nonzero()[0]
    starts = ranking.offsets[ranking.query[rows]]
    sizes = rows + 1 - starts
    return ranking.judgment[rows], int(sizes.sum()), lambda at: ranking.keeping(segments.ranges(starts[at], sizes[at]))


def _answer_steps(ranking: JudgedRanking) -> tuple[Ints, int, Callable[[Ints], JudgedRanking]]:
    """Characters that two answers share go to the one that the qrels list first."""
    assert isinstance(ranking, AnswerRanking)
    query, _, answer = ranking.pieces
    rows = segments.distinct(answer)

    def down_to(chosen: Ints) -> JudgedRanking:
        last = np.full(ranking.query_count, -1)
        last[ranking.judgments.query[rows[chosen]]] = rows[chosen]
        return ranking.keeping_pieces(answer <= last[query])

    steps = int(np.bincount(ranking.judgments.query[rows]).max(initial=0))
    return rows, steps * (len(answer) + len(ranking.overlaps.cost)), down_to
