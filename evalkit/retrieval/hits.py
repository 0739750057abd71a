"""Documents with scores, for many queries at once."""

from collections.abc import Sequence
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
    def union(cls, parts: Sequence["Hits"]) -> "Hits":
        """Of parts with the same queries. A document's score is from the first part that has it."""
        if len(parts) == 1:
            return parts[0]
        whole, count = cls.concatenate(parts), len(parts[0].offsets) - 1
        rows, offsets = segments.select(whole.offsets, np.arange(len(parts) * count).reshape(-1, count).T.ravel())
        hits, is_first = cls(offsets[:: len(parts)], whole.docs.take(rows), whole.scores.take(rows))._by_document()
        return hits.keep(is_first)

    def summed(self) -> "Hits":
        """Each of a query's documents once, with its scores added in the order in which they stand."""
        hits, is_first = self._by_document()
        groups = segments.offsets_at(is_first)
        sums = np.bincount(segments.segment_of(groups), hits.scores).astype(np.float64, copy=False)
        return Hits(groups.searchsorted(hits.offsets), hits.docs.take(groups[:-1]), sums)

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

    def _by_document(self) -> tuple["Hits", Bools]:
        """In stable order of each query's documents, and where each of those first stands."""
        order = segments.order_by_keys(self.docs.view(np.uint64), self.offsets)
        hits = self if order is None else Hits(self.offsets, self.docs.take(order), self.scores.take(order))
        return hits, segments.changes(hits.docs, hits.offsets)
