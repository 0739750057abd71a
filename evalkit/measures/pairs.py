"""Preferences as pairs of documents, and how many of them a ranking fulfils."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError, LimitError
from evalkit.measures.groups import Groups, groups_of
from evalkit.measures.ranking import JudgedRanking

MAX_QUERY_PAIRS = 5 * 10**7
_BATCH_PAIRS = 1 << 16
# By documents retrieved (0 to 2), fulfilled or not, and whether `few` and `few_retrieved` keep the worse document.
_CELL_SHAPE, _CELLS = (3, 2, 2, 2), 24

# Which preferences count: all, those with a retrieved document (implied), or those with both.
ALL, IMPLIED, RETRIEVED = range(3)


class Tally(NamedTuple):
    """Each is a matrix with a row per scope and a column per group."""

    possible: Floats
    fulfilled: Floats


class Preferences:
    """A ranking against the preferences of each group.

    `every` counts each preference as 1. In `pairs`, all preferences on one pair of documents weigh 1 together. `few`
    leaves out the non-relevant documents of a group after its first R, with R its number of relevant ones;
    `few_retrieved` is its form for measures of retrieved documents.
    """

    def __init__(self, ranking: JudgedRanking) -> None:
        self.groups = groups = groups_of(ranking)
        judged = groups.judgments
        # Documents that are not retrieved follow all that are, in order of id.
        count, last = len(ranking.judgments.grades), int(ranking.rank.max(initial=0))
        place = last + 1 + np.arange(count)
        place[ranking.judgment] = ranking.rank
        place = place[groups.document]
        is_retrieved, is_relevant = place <= last, judged.grades > 0

        # A node is a document in a group. It has a row in each subgroup that names it, and the first stands for it.
        _, node_rows, node = np.unique(judged.query * (last + 1 + count) + place, True, True)
        stands = np.zeros(len(place), bool)
        stands[node_rows] = True
        self.relevant, self.other = (
            np.array([judged.sum(stands & kind), judged.sum(stands & kind & is_retrieved)])
            for kind in (is_relevant, ~is_relevant)
        )
        self.has_subgroups = judged.sum(segments.changes(groups.subgroup, judged.offsets)) > 1
        others = node_rows[~is_relevant[node_rows]]
        number = np.zeros(len(place), np.int64)
        number[others] = segments.positions(segments.offsets_of(self.other[0].astype(np.int64))) + 1
        # Among retrieved documents, trec_eval takes R from those alone unless the group has subgroups.
        is_kept = number <= self.relevant[0][judged.query]
        is_kept_if_retrieved = number <= np.where(self.has_subgroups, *self.relevant)[judged.query]

        # Each preference falls in one cell of its group, so that one pass counts them all.
        as_better = judged.query * _CELLS + is_retrieved * 8
        as_worse = is_retrieved * 8 + is_kept * 2 + is_kept_if_retrieved
        leading_place = np.where(is_retrieved, place, np.iinfo(np.int64).max)
        counts, shares = np.zeros((2, judged.query_count * _CELLS))
        for better, worse in _stated_pairs(groups, self.has_subgroups, node_rows[node]):
            cell = as_better[better] + as_worse[worse] + 4 * (leading_place[better] < place[worse])
            first = cell.min(initial=len(counts))
            cell -= first
            found = np.bincount(cell)
            counts[first : first + len(found)] += found
            if judged.query_count > ranking.query_count:
                found = np.bincount(cell, _shares(groups.document[better], groups.document[worse]))
            shares[first : first + len(found)] += found

        counts, shares = counts.reshape(-1, *_CELL_SHAPE), shares.reshape(-1, *_CELL_SHAPE)
        self.every, self.pairs = _tally(counts.sum(axis=(3, 4))), _tally(shares.sum(axis=(3, 4)))
        self.few = _tally(counts[:, :, :, 1, :].sum(axis=3))
        self.few_retrieved = _tally(counts[:, :, :, :, 1].sum(axis=3))


def _tally(cells: Floats) -> Tally:
    """From counts by group, number of documents retrieved, and whether fulfilled."""
    at_least = np.add.accumulate(cells[:, ::-1], axis=1)[:, ::-1]
    return Tally(at_least.sum(axis=2).T, at_least[:, :, 1].T)


def preferences(ranking: JudgedRanking) -> Preferences:
    return ranking.remember("preferences", lambda: Preferences(ranking))


def _stated_pairs(groups: Groups, has_subgroups: Bools, standing_row: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The rows of the preferred and of the other document of each preference, some whole queries at a time."""
    judged = groups.judgments
    subgroups = segments.offsets_at(segments.changes(groups.subgroup, judged.offsets))
    order = segments.order_descending(judged.grades, subgroups)
    order = np.arange(len(judged.grades)) if order is None else order
    levels = segments.offsets_at(segments.changes(judged.grades[order], subgroups))
    first_worse = levels[1:].repeat(segments.sizes_of(levels))
    worse_count = subgroups[1:].repeat(segments.sizes_of(subgroups)) - first_worse
    standing = standing_row[order]
    query_rows = judged.offsets[groups.offsets]
    pair_offsets = segments.offsets_of(worse_count)[query_rows]
    _check_count(int(segments.sizes_of(pair_offsets).max(initial=0)))
    for first, stop in segments.batches(pair_offsets, _BATCH_PAIRS):
        rows = slice(query_rows[first], query_rows[stop])
        better = standing[rows].repeat(worse_count[rows])
        worse = standing[segments.ranges(first_worse[rows], worse_count[rows])]
        if has_subgroups[judged.query[rows]].any() and (is_partial := has_subgroups[judged.query[better]]).any():
            more_better, more_worse = _transitive(better[is_partial] - rows.start, worse[is_partial] - rows.start)
            better = np.append(better[~is_partial], more_better + rows.start)
            worse = np.append(worse[~is_partial], more_worse + rows.start)
        yield better, worse


def _transitive(better: Ints, worse: Ints) -> tuple[Ints, Ints]:
    """Each preference that these state or imply, once."""
    from scipy.sparse import csr_array

    size = max(better.max(), worse.max()) + 1
    known, count = csr_array((np.ones(len(better), bool), (better, worse)), (size, size)), 0
    while known.nnz > count:
        count = known.nnz
        # The work of squaring bounds its result; a hundred steps of it cost about what one pair does later.
        _check_count(int(np.diff(known.indptr)[known.indices].sum()) // 100 + count)
        known += known @ known
    if known.diagonal().any():
        raise InputError("the preferences of one judgment group go round in a circle; give each view its own group")
    better, worse = known.nonzero()
    return better.astype(np.int64), worse.astype(np.int64)


def _shares(better: Ints, worse: Ints) -> Floats:
    """1 over the number of groups that have a preference on each one's pair of documents."""
    pair = (np.minimum(better, worse) << 32) + np.maximum(better, worse)
    _, which, counts = np.unique(pair, return_inverse=True, return_counts=True)
    return 1 / counts[which]


def _check_count(pairs: int) -> None:
    if pairs > MAX_QUERY_PAIRS:
        raise LimitError(f"a query has more preferences than the limit of {MAX_QUERY_PAIRS:,}")
