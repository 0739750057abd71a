"""Where the queries' terms stand in their candidate documents, and the smallest windows that hold them."""

from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.retrieval.index import Index
from evalkit.retrieval.postings import Vectors


class Matches(NamedTuple):
    """One element for each occurrence, by row and then position. `entries` index the terms of the query vectors."""

    rows: Ints
    entries: Ints
    positions: Ints
    fields: Ints


def find_matches(index: Index, queries: Vectors, query_of_row: Ints, docs: Ints) -> Matches:
    """A row is a query with a document."""
    first, stop = query_of_row[0], query_of_row[-1] + 1
    span = np.arange(queries.offsets[first], queries.offsets[stop])
    keys = segments.segment_of(queries.offsets[first : stop + 1] - queries.offsets[first]) << 32 | queries.terms[span]
    is_asked = np.zeros(len(index.terms), bool)
    is_asked[queries.terms[span]] = True

    tokens = index.tokens_of(docs)
    places = is_asked.take(tokens.terms).nonzero()[0]
    rows = segments.segment_of(places.searchsorted(tokens.offsets))
    wanted = (query_of_row[rows] - first) << 32 | tokens.terms[places]
    found = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    own = (keys[found] == wanted).nonzero()[0]
    rows, positions = rows[own], places[own] - tokens.offsets[rows[own]]

    slots = docs[rows] * len(index.fields)
    absolute = index.words.offsets[slots] + positions
    fields = np.zeros(len(rows), np.int64)
    for later in range(1, len(index.fields)):
        fields += absolute >= index.words.offsets[slots + later]
    return Matches(rows, span[found[own]], positions, fields)


def smallest_windows(matches: Matches, count: int) -> Ints:
    """For each of `count` rows, the fewest consecutive words that hold every term matched in it, or 0 with none.

    A window that starts at a match must reach each term's first match, and the next match of every term that it has
    passed, so its end is a running maximum.
    """
    rows, entries, positions, _ = matches
    offsets = rows.searchsorted(np.arange(count + 1))
    filled = segments.sizes_of(offsets).nonzero()[0]
    windows = np.zeros(count, np.int64)
    if not len(filled):
        return windows
    row_end = offsets[rows + 1]
    keys = rows << 32 | entries
    by_term = keys.argsort(kind="stable")
    repeats = (keys[by_term[1:]] == keys[by_term[:-1]]).nonzero()[0]
    following, firsts = row_end.copy(), np.arange(len(rows))
    following[by_term[repeats]] = by_term[repeats + 1]
    firsts[by_term[repeats + 1]] = 0

    ends = np.roll(following, 1)
    ends[offsets[filled]] = np.maximum.reduceat(firsts, offsets[filled])
    ends = np.maximum.accumulate(ends)
    sizes = np.where(ends < row_end, positions.take(ends, mode="clip") - positions + 1, np.iinfo(np.int64).max)
    windows[filled] = np.minimum.reduceat(sizes, offsets[filled])
    return windows
