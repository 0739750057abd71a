"""Merge assessors' labels into qrels by majority vote."""

from typing import Any, Unpack

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError, counted, require_choice, samples
from evalkit.core.notices import warns
from evalkit.core.options import hint
from evalkit.core.qrels import Qrels
from evalkit.judging.label_options import LabelOptions
from evalkit.judging.labels import read_labels

TIE_RULES = ("median", "lowest", "highest", "drop")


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
        Qrels for `score` or `write_qrels`. Their `notices` count the ties and what was left out.

    >>> vote([{"q": {"d": 2}}, {"q": {"d": 0}}, {"q": {"d": 2}}]).to_dict()
    {'q': {'d': 2}}
    """
    require_choice("tie rule", ties, TIE_RULES)
    if min_votes < 1:
        raise InputError(f"the fewest votes are at least 1; got {min_votes}")
    labels = read_labels(judgments, options)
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
    if tied := int(np.count_nonzero(wanted & (leaders > 1))):
        fate = "left out" if ties == "drop" else f"took the {ties} of the tied grades"
        notices.append(f"the vote was tied for {counted(tied, 'document')}: {fate}")
    wanted &= (leaders == 1) | (ties != "drop")
    if not wanted.any():
        raise InputError("no document is left: " + "; ".join(notices))
    # In the order in which the documents first came.
    winners = winners[wanted][np.minimum.reduceat(rows, starts)[wanted].argsort()]
    grades = labels.values[labels.codes[winners]]
    merged = Qrels.from_rows(labels.queries.take(winners), labels.docs.take(winners), grades, name="majority vote")
    return merged.replace(notices=notices)
