"""Vetoes of several systems in one input. Where their documents differ, nothing else stops them being scored as one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import shown
from evalkit.core.grouped import may_repeat
from evalkit.core.ids import Ids
from evalkit.core.options import hint
from evalkit.core.run import Run
from evalkit.inputs.column_names import among
from evalkit.inputs.vetoes import Veto


class TagCounts(NamedTuple):
    """`tags` counts each query's distinct ones, and `clash` words one of the places where two share a rank."""

    rows: int = 0
    tags: int = 0
    clash: str = ""


def count_tags(tagged: Run) -> TagCounts:
    """Of whole queries with tags in the place of documents, and ranks, or else zeros, in the place of scores."""
    repeats = tagged.repeats()
    counts = TagCounts(len(tagged), len(tagged) - (0 if repeats is None else len(repeats[0])))
    order = segments.order_descending(-tagged.values, tagged.offsets)
    rows = tagged if order is None else tagged.take(order, tagged.offsets)
    clashes = rows.docs.changes() & segments.steps(rows.values, rows.offsets, np.equal)
    if not clashes.any():
        return counts
    row = int(clashes.argmax())
    place = "" if rows.lines is None else ", lines {} and {}".format(*sorted(rows.lines[row - 1 : row + 1].tolist()))
    tags = " and ".join(sorted(map(shown, rows.docs.take(slice(row - 1, row + 1)))))
    cause = f"query {shown(rows.query_of(row))} has the rankings of several systems, such as {tags}"
    return counts._replace(clash=f"{place}: {cause}")


def judge_tags(name: str, column: str, counts: TagCounts, is_chosen: bool) -> Veto | None:
    """A query is refused if it has two lists of documents, or two tags at the same rank, or two tags and no ranks. A
    column called `name`, `model` or `method` is no tag if most of its values stand beside only one document.
    """
    describes_documents = not is_chosen and among([column], "loose_tag") and 2 * counts.tags > counts.rows
    if not counts.clash or describes_documents:
        return None
    fix = f"if column {shown(column)} names no system use {hint('run_columns', 'tag=none')}"
    return Veto(f"{name}{counts.clash}; give each a file of its own, or {fix}", "systems")


def second_list(name: str, queries: Sequence[Ids]) -> Veto | None:
    """Where each query lists its documents, a second list is another ranking."""
    if not queries or not may_repeat(queries):
        return None
    order, offsets = (listed := Ids.concatenate(queries)).grouping()
    if not len(repeated := offsets[:-1][segments.sizes_of(offsets) > 1]):
        return None
    query, fix = shown(listed[order[repeated[0]]]), "keep one, or give each system a file of its own"
    return Veto(f"{name}: query {query} has more than one list of documents; {fix}", "systems")
