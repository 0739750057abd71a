"""Keep the rest of a first-stage run below the documents that were reranked."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError, counted, samples
from evalkit.core.id_index import IdIndex
from evalkit.core.run import Run
from evalkit.inputs.load import load_run
from evalkit.runs.write import settled


def load_first_stage(source: Any, reading: Mapping[str, Any]) -> Run:
    run = load_run(source, **reading).replace(details={})
    run.refuse_repeats()
    return settled(run).replace(notices=run.notices)


def with_tail(head: Run, first: Run) -> Run:
    """The head's rows as they stand, each query's followed by the other documents of `first`, which is in rank order.

    These keep their order and their gaps, at least 1 below the head. A query that only one of the two has is kept.
    """
    heads = IdIndex(head.queries).find(first.queries)
    in_head = np.zeros(len(first), bool)
    in_head[IdIndex(head.docs, head.offsets).match(first.docs, heads, first.sizes)[0]] = True
    if not in_head.any():
        has = f"it has {samples(first.docs)} for {samples(first.queries, 1)}"
        raise InputError(f"{first.name} holds none of the reranked documents, such as {samples(head.docs)}: {has}")
    notices = list(first.notices)
    if absent := len(head) - int(in_head.sum()):
        notices.append(f"{counted(absent, 'reranked document is', 'reranked documents are')} not in {first.name}")
    if len(alone := first.queries.take((heads < 0) & (first.sizes > 0))):
        what = counted(len(alone), "query has no rows, and keeps", "queries have no rows, and keep")
        notices.append(f"{what} the ranking of {first.name}: {samples(alone)}")

    tail, query_of = first.keep(~in_head), segments.segment_of(first.offsets)
    if not (is_usable := np.abs(first.scores) < 1e150).all():
        raise first.refusal(int(is_usable.argmin()), "the score is too large to move below the reranked documents")
    # The gaps are measured from the last reranked document, or from the top of the tail if that is higher.
    anchors = np.full(len(heads), np.inf)
    np.minimum.at(anchors, query_of[in_head], first.scores[in_head])
    anchors[np.isinf(anchors)] = -np.inf
    np.maximum.at(anchors, query_of[~in_head], tail.scores)
    shifts = np.where(heads < 0, 0, np.minimum.reduceat(head.scores, head.offsets[:-1])[heads] - 1 - anchors)
    scores = tail.scores + shifts.repeat(tail.sizes)
    # Scores that the shift rounded into one are set apart again.
    merged = segments.changes(tail.scores, tail.offsets) & ~segments.changes(scores, tail.offsets)
    if merged.any():
        so_far, largest = segments.offsets_of(merged.astype(np.int64)), np.zeros(len(heads))
        np.maximum.at(largest, query_of[~in_head], np.abs(scores))
        scores -= (
            (so_far[1:] - so_far[tail.offsets[:-1]].repeat(tail.sizes)) * 4 * np.spacing(largest).repeat(tail.sizes)
        )
    parts = Run(head.queries, head.offsets, head.docs, head.scores), Run(tail.queries, tail.offsets, tail.docs, scores)
    return Run.concatenate(parts).replace(name=head.name, notices=[*head.notices, *notices])
