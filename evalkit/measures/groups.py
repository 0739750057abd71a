"""Judgments may come in groups: by subtopic, by assessor, or as sets of preferences.

The qrels may then grade a document more than once. The group is the second column of TREC qrels, and the column
`subtopic_id` or `iteration` of a table or an ir_datasets collection. As a dict, such qrels are `{query: {group:
{document: grade}}}`. An ordinary measure that is named beside one that reads groups takes each document's highest
grade, with a notice if the groups disagree.
"""

from functools import cached_property

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError
from evalkit.measures.hits import total
from evalkit.measures.judgments import Judgments
from evalkit.measures.ranking import JudgedRanking, share


class Groups:
    """Query i has groups `offsets[i]:offsets[i + 1]`, and `judgments` treats each group as a query of its own.

    Per row of `judgments`, `document` is the row in the query's own judgments, where documents are in order of id.
    `subgroup` numbers the sets within which preferences are stated; only with several can a document come twice.
    """

    def __init__(self, offsets: Ints, judgments: Judgments, document: Ints, subgroup: Ints) -> None:
        self.offsets, self.judgments, self.document, self.subgroup = offsets, judgments, document, subgroup

    @cached_property
    def query(self) -> Ints:
        """Each group's query."""
        return segments.segment_of(self.offsets)

    def sum(self, values: Floats | Bools) -> Floats:
        """Per query, of one value per group."""
        return total(self.query, values, len(self.offsets) - 1)

    def mean(self, values: Floats) -> Floats:
        return share(self.sum(values), segments.sizes_of(self.offsets))

    def select(self, queries: Ints, shifts: Ints) -> "Groups":
        """The groups of these queries, whose documents have each moved by their query's shift."""
        chosen, offsets = segments.select(self.offsets, queries)
        rows, row_offsets = segments.select(self.judgments.offsets, chosen)
        document = self.document[rows] + shifts.repeat(segments.sizes_of(row_offsets[offsets]))
        return Groups(offsets, Judgments(row_offsets, self.judgments.grades[rows]), document, self.subgroup[rows])


def groups_of(ranking: JudgedRanking) -> Groups:
    if ranking.judgments.groups is None:
        raise InputError("this measure needs qrels with subtopics or judgment groups")
    return ranking.judgments.groups


def by_group(ranking: JudgedRanking) -> JudgedRanking:
    """The ranking as each group judges it: a judged ranking whose queries are the groups."""

    def split() -> JudgedRanking:
        groups = groups_of(ranking)
        row_of = np.full(len(ranking.judgments.grades), -1)
        row_of[ranking.judgment] = np.arange(len(ranking.judgment))
        found = (row_of[groups.document] >= 0).nonzero()[0]
        rows = row_of[groups.document[found]]
        order = np.lexsort((rows, groups.judgments.query[found]))
        found = found[order]
        placements = ranking.placements.take(rows[order])._replace(query=groups.judgments.query[found], judgment=found)
        return JudgedRanking(groups.judgments, ranking.retrieved[groups.query], placements)

    return ranking.remember("by group", split)
