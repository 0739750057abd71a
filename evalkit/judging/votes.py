"""Merge assessors' labels into qrels by majority vote."""

from typing import Any, Unpack

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Ints
from evalkit.core.errors import InputError, counted, joined, require_choice, samples, shown
from evalkit.core.ids import Ids
from evalkit.core.model_marks import is_marked
from evalkit.core.notices import warns
from evalkit.core.options import hint
from evalkit.core.qrels import Qrels
from evalkit.judging.label_options import LabelOptions
from evalkit.judging.labels import Labels, read_labels

TIE_RULES = ("median", "lowest", "highest", "drop")
_MOST_NAMED = 5


@warns
def vote(
    judgments: Any,
    *,
    ties: str = "median",
    min_votes: int = 1,
    **options: Unpack[LabelOptions],
) -> Qrels:
    """Give each query and document the grade that most of its assessors gave. Not judging it is no vote.

    Args:
        judgments: As for `agreement`. A table needs a query column and an item column.
        ties: Among grades with equally many votes take the `median` (the lower of two), the `lowest` or the
            `highest`, or `drop` the document.
        min_votes: Leave out documents with fewer labels than this.
        **options: Which columns of a table hold what, and how to read qrels.

    Returns:
        Qrels for `score` or `write_qrels`. Their `notices` say how ties were broken and what was left out.

    >>> vote([{"q": {"d": 2}}, {"q": {"d": 0}}, {"q": {"d": 2}}]).to_dict()
    {'q': {'d': 2}}
    """
    require_choice("tie rule", ties, TIE_RULES)
    if min_votes < 1:
        raise InputError(f"the fewest votes are at least 1; got {min_votes}")
    labels = read_labels(judgments, options)
    if labels.are_sampled:
        cause = "these labels are of a sample, and as qrels they would pass for a complete pool"
        raise InputError(f"{cause}; export the sample's sheet, where disagreements are settled by vote")
    if labels.words:
        fix = f"give each its number with {hint('grades')}"
        raise InputError(f"qrels need grades that are numbers, not {samples(labels.words)}; {fix}")
    if labels.queries is None or labels.docs is None:
        raise InputError("qrels need a query column and an item column; call them query_id and doc_id")
    cells, rows, counts = np.unique(
        labels.items * len(labels.values) + labels.codes, return_index=True, return_counts=True
    )
    items = cells // len(labels.values)
    starts = segments.offsets_of(np.bincount(items))[:-1]
    is_leading = counts == np.maximum.reduceat(counts, starts)[items]
    leaders = np.bincount(items[is_leading])
    place = {"lowest": 0 * leaders, "highest": leaders - 1}.get(ties, (leaders - 1) // 2)
    winners = rows[is_leading][segments.offsets_of(leaders)[:-1] + place]
    wanted, notices = np.add.reduceat(counts, starts) >= min_votes, labels.notices
    if few := int(np.count_nonzero(~wanted)):
        notices.append(f"left out {counted(few, 'document')} with fewer than {min_votes} votes")
    if (is_tied := wanted & (leaders > 1)).any():
        fate = "left out" if ties == "drop" else _broken_ties(labels, is_tied, place, leaders, labels.codes[winners])
        notices.append(f"the vote was tied for {is_tied.sum():,} of {counted(int(wanted.sum()), 'document')}: {fate}")
    wanted &= (leaders == 1) | (ties != "drop")
    if not wanted.any():
        raise InputError("no document is left: " + "; ".join(notices))
    # In the order in which the documents first came.
    winners = winners[wanted][np.minimum.reduceat(rows, starts)[wanted].argsort()]
    grades = labels.values[labels.codes[winners]]
    marks = None if labels.judged_by is None else _backing(labels, labels.judged_by, winners)
    queries, docs = labels.queries.take(winners), labels.docs.take(winners)
    merged = Qrels.from_rows(queries, docs, grades, name="majority vote", judged_by=marks)
    return merged.replace(notices=notices)


def _backing(labels: Labels, marks: Ids, winners: Ints) -> Ids:
    """A grade stays a model's unless a person gave it too."""
    cells = labels.items * len(labels.values) + labels.codes
    is_own = np.isin(cells[winners], cells[~is_marked(marks)])
    return Ids(marks.data, marks.starts[winners], marks.lengths[winners] * ~is_own)


def _broken_ties(labels: Labels, is_tied: Bools, place: Ints, leaders: Ints, winning_codes: Ints) -> str:
    """Which way they went, and against whom. Each item's winner is at `place` among its `leaders`, lowest first."""
    is_lowest, is_highest = place[is_tied] == 0, (place == leaders - 1)[is_tied]
    ways = {"the lowest": is_lowest, "a middle one": ~is_lowest & ~is_highest, "the highest": is_highest}
    taken = joined(f"{way} for {flags.sum():,}" for way, flags in ways.items() if flags.any())
    losses = np.bincount(labels.assessors[is_tied[labels.items] & (labels.codes != winning_codes[labels.items])])
    losers = np.argsort(-losses, kind="stable")[: np.count_nonzero(losses)].tolist()
    named = [f"{counted(int(losses[each]), 'label')} of {shown(labels.names[each])}" for each in losers[:_MOST_NAMED]]
    if rest := int(losses[losers[_MOST_NAMED:]].sum()):
        named.append(f"{rest:,} of others")
    return f"of the tied grades, took {taken}, which overruled {joined(named)}; see {hint('ties')}"
