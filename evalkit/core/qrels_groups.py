"""Qrels that judge a document once per subtopic, judgment group or set of preferences."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.core.ids import Ids

if TYPE_CHECKING:
    from evalkit.core.qrels import Qrels


class GroupTable(NamedTuple):
    """`rows` are the judgments as read, in order of query, group, subgroup and document.

    Query i has groups `query_offsets[i]:query_offsets[i + 1]`, and group j has rows `offsets[j]:offsets[j + 1]`. Per
    row, `document` is the document's own row in the merged qrels, and `subgroup` a number that its subgroup has alone.
    """

    rows: "Qrels"
    query_offsets: Ints
    offsets: Ints
    document: Ints
    subgroup: Ints


def merge_groups(qrels: "Qrels") -> "Qrels":
    """A row per document, in order of id, with its highest grade. Qrels that name no groups are one group."""
    document = _numbers(qrels.docs, qrels.offsets)
    group = segments.segment_of(qrels.offsets) if qrels.groups is None else _numbers(qrels.groups, qrels.offsets)
    subgroup = group if qrels.subgroups is None else _numbers(qrels.subgroups, qrels.offsets)
    order = np.lexsort((document, subgroup, group))
    rows, document, group, subgroup = qrels.take(order, qrels.offsets), document[order], group[order], subgroup[order]

    offsets = segments.offsets_at(segments.changes(group, qrels.offsets))
    subgroups = segments.offsets_at(segments.changes(subgroup, offsets))
    if len(later := (~segments.changes(document, subgroups)).nonzero()[0]):
        return merge_groups(rows.without_repeats((later, later - 1)))
    if qrels.subgroups is not None:
        _check_relevance(rows, group * len(rows) + document)

    first_rows = np.unique(document, return_index=True)[1]
    merged = rows.take(first_rows, np.append(np.minimum.reduceat(document, qrels.offsets[:-1]), len(first_rows)))
    highest = merged.grades.copy()
    np.maximum.at(highest, document, rows.grades)
    table = GroupTable(rows, offsets.searchsorted(qrels.offsets), offsets, document, segments.segment_of(subgroups))
    return merged.replace(values=highest, groups=None, subgroups=None, by_group=table, _is_checked=True)


def _numbers(ids: Ids, offsets: Ints) -> Ints:
    """Numbers each query's distinct ids in their order, going on from the query before."""
    order = ids.order(offsets)
    is_first = ids.take(order).changes()
    is_first[offsets[:-1]] = True
    numbers: Ints = (is_first.cumsum() - 1)[segments.inverse(order)]
    return numbers


def _check_relevance(rows: "Qrels", node: Ints) -> None:
    _, first, which = np.unique(node, return_index=True, return_inverse=True)
    if (differs := (rows.grades > 0) != (rows.grades > 0)[first[which]]).any():
        row = int(differs.argmax())
        raise rows.refusal(row, "one judgment group finds it both relevant and not", int(first[which[row]]))
