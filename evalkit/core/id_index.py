"""Find many ids at once in a fixed set of them."""

from functools import cached_property

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Ints, Keys
from evalkit.core.ids import Ids

_MANY_KEYS = 400
# A last entry, at which every search ends.
_END = np.uint64(2**64 - 1)


class IdIndex:
    """Distinct ids, or with `offsets` ids that are distinct within each segment.

    A key is the segment's number and then the id's hash, so one query's lookups touch one small stretch of memory. An
    entry is a key whose last bits give the id's place in its segment, so one sort builds the index. A bitmap of the
    keys' top bits turns away most absent ids before the search.
    """

    def __init__(self, ids: Ids, offsets: Ints | None = None) -> None:
        offsets = np.array([0, len(ids)]) if offsets is None else offsets
        sizes = segments.sizes_of(offsets)
        self._ids, self._offsets = ids, offsets
        # Leaves room for segment -1, which is empty.
        self._segment_bits = len(sizes).bit_length()
        self._place_mask = np.uint64((1 << int(sizes.max(initial=0)).bit_length()) - 1)
        keys = self._keys(ids, np.arange(len(sizes)), sizes)
        self._bitmap_bits = min(len(ids).bit_length() + (7 if len(ids) < 1 << 14 else 4), 28)
        self._bitmap = np.zeros(1 << self._bitmap_bits, bool)
        self._bitmap[self._bitmap_places(keys)] = True
        self._entries = np.full(len(ids) + 1, _END)
        np.bitwise_or(keys, segments.positions(offsets).view(np.uint64), out=self._entries[:-1])
        self._entries.sort()

    def match(self, ids: Ids, segment: Ints | None = None, sizes: Ints | None = None) -> tuple[Ints, Ints]:
        """The rows of `ids` that are present, rising, and where. The next `sizes[i]` are sought in `segment[i]`."""
        if segment is None or sizes is None:
            segment, sizes = np.zeros(1, np.int64), np.array([len(ids)])
        keys = self._keys(ids, segment, sizes)
        rows = self._bitmap.take(self._bitmap_places(keys)).nonzero()[0]
        keys = keys[rows]
        first, last_entries = self._search(keys), np.minimum(keys | self._place_mask, _END - 1)
        is_proposed = self._entries.take(first) <= last_entries
        if np.count_nonzero(has_more := self._entries.take(first + 1, mode="clip") <= last_entries):
            counts = is_proposed.astype(np.int64)
            counts[has_more] = self._entries.searchsorted(last_entries[has_more], "right") - first[has_more]
            rows, places = rows.repeat(counts), segments.ranges(first, counts)
        else:
            rows, places = rows[is_proposed], first[is_proposed]
        entries = self._entries.take(places)
        found = self._offsets.take((entries >> (64 - self._segment_bits)).view(np.int64))
        found += (entries & self._place_mask).view(np.int64)
        confirmed = ids.take(rows).equals(self._ids.take(found))
        return rows[confirmed], found[confirmed]

    def find(self, ids: Ids) -> Ints:
        """Each id's row, or -1."""
        result = np.full(len(ids), -1)
        rows, found = self.match(ids)
        result[rows] = found
        return result

    def _search(self, keys: Keys) -> Ints:
        """`searchsorted`, for keys that are in the bitmap. Nearly all are among the first few of their bucket."""
        if len(keys) < _MANY_KEYS:
            return self._entries.searchsorted(keys)
        first: Ints = self._bucket_starts.take(self._bitmap_places(keys) >> 4).astype(np.int64)
        later = (self._entries.take(first) < keys).nonzero()[0]
        for _ in range(3):
            first[later] += 1
            later = later[self._entries.take(first[later]) < keys[later]]
        first[later] = self._entries.searchsorted(keys[later])
        return first

    @cached_property
    def _bucket_starts(self) -> Array:
        sizes = np.bincount(self._bitmap_places(self._entries[:-1]) >> 4)
        return segments.offsets_of(sizes).astype(np.min_scalar_type(len(self._entries)))

    def _keys(self, ids: Ids, segment: Ints, sizes: Ints) -> Keys:
        keys: Keys = ids.hashes() >> np.uint64(self._segment_bits)
        keys &= ~self._place_mask
        keys |= (segment << (64 - self._segment_bits)).view(np.uint64).repeat(sizes)
        return keys

    def _bitmap_places(self, keys: Keys) -> Ints:
        return (keys >> (64 - self._bitmap_bits)).view(np.int64)
