"""Documents with scores, for many queries at once."""

import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.retrieval.postings import end_to_end


class Hits(NamedTuple):
    """Query i has the document numbers `docs[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    docs: Ints
    scores: Floats

    @classmethod
    def concatenate(cls, parts: Sequence["Hits"]) -> "Hits":
        return cls(*end_to_end(parts))

    @classmethod
    def side_by_side(cls, parts: Sequence["Hits"]) -> "Hits":
        """Of parts with the same queries: for each, its documents in one part after those in another."""
        whole, count = cls.concatenate(parts), len(parts[0].offsets) - 1
        rows, offsets = segments.select(whole.offsets, np.arange(len(parts) * count).reshape(-1, count).T.ravel())
        return cls(offsets[:: len(parts)], whole.docs.take(rows), whole.scores.take(rows))

    def keep(self, wanted: Bools) -> "Hits":
        if wanted.all():
            return self
        rows = wanted.nonzero()[0]
        return Hits(rows.searchsorted(self.offsets), self.docs.take(rows), self.scores.take(rows))

    def at_least(self, floors: Floats) -> "Hits":
        return self.keep(self.scores >= floors.repeat(segments.sizes_of(self.offsets)))

    def nth_best(self, depths: Ints) -> Floats:
        """For each query, the score at its depth, or 0 where it has fewer documents."""
        full = (segments.sizes_of(self.offsets) >= depths).nonzero()[0]
        starts, stops, places = self.offsets[full], self.offsets[full + 1], depths[full] - 1
        # Where most scores tie, NumPy finds a low place ten times as quickly as a high one.
        negated, nth = -self.scores, np.zeros(len(depths))
        for start, stop, place in zip(starts.tolist(), stops.tolist(), places.tolist(), strict=True):
            negated[start:stop].partition(place)
        nth[full] = -negated[starts + places]
        return nth


class Repeats(threading.local):
    """Finds the documents that a query has more than once, with no sort. Each thread has its own cell for each."""

    def __init__(self, documents: int) -> None:
        self._cells = np.empty(documents, np.uint32)

    def find(self, hits: Hits) -> tuple[Ints, Ints]:
        """The rising rows whose document came before, and the row where each came first."""
        # Narrow cells stay in the processor's cache. Row numbers wrap around in them, but distances come out right.
        cells = self._cells.view(np.min_scalar_type(segments.sizes_of(hits.offsets).max()))
        rows, firsts = np.arange(len(hits.docs), dtype=np.uint32).astype(cells.dtype), [cells[:0]]
        for start, stop in pairwise(hits.offsets.tolist()):
            docs = hits.docs[start:stop]
            cells[docs[::-1]] = rows[start:stop][::-1]  # What is written last stays.
            firsts.append(cells.take(docs))
        rows -= np.concatenate(firsts)
        later = (rows > 0).nonzero()[0]
        return later, later - rows.take(later)

    def summed(self, hits: Hits) -> Hits:
        """In place. A document's scores are added, in their order, to its first; its other rows get minus infinity."""
        later, firsts = self.find(hits)
        np.add.at(hits.scores, firsts, hits.scores.take(later))
        hits.scores[later] = -np.inf
        return hits

    def union(self, parts: Sequence[Hits]) -> Hits:
        """Of parts with the same queries. A document's score is from the first part that has it."""
        if len(parts) == 1:
            return parts[0]
        hits = Hits.side_by_side(parts)
        is_first = np.ones(len(hits.docs), bool)
        is_first[self.find(hits)[0]] = False
        return hits.keep(is_first)
