"""Number ids a block at a time, so that only the distinct ones stay in memory.

Past the cache's size this is several times as fast as Arrow's hash table, since NumPy fetches many slots at once.
"""

import os
from contextlib import suppress
from hashlib import blake2b
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from evalkit.core.arrays import Array, Bools, Ints, Keys
from evalkit.core.arrow_buffers import text_offsets, to_numpy
from evalkit.core.errors import InputError
from evalkit.core.ids import MAX_ID_BYTES, Ids

# Random, so that no log can be made to crowd the table. The numbers that ids get do not depend on it.
_SECRET = os.urandom(MAX_ID_BYTES)
_FACTORS = np.frombuffer(_SECRET, np.uint64) | np.uint64(1)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_FREE = -1
_SLOTS_PER_ID = 4


class Lookup(NamedTuple):
    """The numbers of a block's ids, but for `rows`, whose `words` and `hashes` are kept for `IdTable.add`."""

    codes: Array
    rows: Ints
    words: Keys
    hashes: Keys


class IdTable:
    """Gives ids the numbers from 0 in order of appearance. A hash only says where to look; the bytes are compared.

    Any thread may `look_up` a block, which numbers most of its rows. One thread then adds the blocks in their order.
    Ids come as Arrow arrays of text or int64, without nulls.
    """

    def __init__(self, first_ids: Any) -> None:
        # Every id takes the room of the widest, so one that is far longer than usual is stood in for by its digest.
        usual = 0 if first_ids.type == pyarrow.int64() else np.diff(text_offsets(first_ids)).mean()
        self._most_bytes = int(np.clip(3 * usual, 128, MAX_ID_BYTES))
        self.size = 0
        self._words = np.zeros((1, 1), np.uint64)
        self._slots: Array = np.full(_SLOTS_PER_ID, _FREE, np.int32)
        # The words of the numbers below this size never change, whatever is being added.
        self._settled = self._slots, self._words, self.size

    def hashes(self, ids: Any) -> Keys:
        return _hashes(_words(ids, self._most_bytes))

    def look_up(self, ids: Any) -> Lookup:
        slots, known, size = self._settled
        hashes = _hashes(words := _words(ids, self._most_bytes))
        codes = slots.take(_places(hashes, slots))
        rows = (_differs(known, codes, words) | (codes == _FREE) | (codes >= size)).nonzero()[0]
        return Lookup(codes, rows, words.take(rows, axis=1), hashes[rows])

    def add(self, lookup: Lookup) -> Array:
        """The numbers of all rows of the block."""
        self._make_room(*lookup.words.shape)
        codes = lookup.codes.astype(self._slots.dtype, copy=False)
        codes[lookup.rows] = self._find_or_add(lookup.words, lookup.hashes)
        self._settled = self._slots, self._words, self.size
        return codes

    def _find_or_add(self, words: Keys, hashes: Keys) -> Array:
        """Each row moves on until it meets its id or a free slot, which it takes under a provisional number."""
        first, count, places = self.size, len(hashes), _places(hashes, self._slots)
        self._store(words)
        codes, seeking, step = np.empty(count, self._slots.dtype), np.arange(count), 0
        while len(seeking):
            at = places[seeking]
            # Backwards, so that of several rows that want a slot the first gets it.
            free = (self._slots.take(at) == _FREE).nonzero()[0][::-1]
            self._slots[at[free]] = first + seeking[free]
            codes[seeking] = found = self._slots.take(at)
            seeking, step = seeking[_differs(self._words, found, words.take(seeking, axis=1)).nonzero()[0]], step + 1
            places[seeking] = (places[seeking] + step) & (len(self._slots) - 1)
        is_added, new = codes == np.arange(first, first + count), (codes >= first).nonzero()[0]
        codes[new] = (is_added.cumsum() + (first - 1))[codes[new] - first]
        added = is_added.nonzero()[0]
        self._slots[places[added]] = codes[added]
        self._store(words.take(added, axis=1))
        self.size += len(added)
        return codes

    def _store(self, words: Keys) -> None:
        rows = self._words[self.size : self.size + words.shape[1]]
        rows[:, : len(words)], rows[:, len(words) :] = words.T, 0

    def _make_room(self, width: int, count: int) -> None:
        known, needed, room = self._words[: self.size], self.size + count, len(self._words)
        if width > known.shape[1] or needed > room:
            room = room if needed <= room else 2 << needed.bit_length()
            self._words = np.zeros((room, max(width, known.shape[1])), np.uint64)
            self._slots = np.full(_SLOTS_PER_ID * room, _FREE, np.int32 if room <= 2**31 else np.int64)
            self.size = 0
            for start in range(0, len(known), 1 << 16):
                words = known[start : start + (1 << 16)].T
                self._find_or_add(words, _hashes(words))


def _words(ids: Any, most_bytes: int) -> Keys:
    """Each id as a column of 8-byte words."""
    if ids.type == pyarrow.int64():
        return to_numpy(pyarrow.chunked_array([ids])).view(np.uint64)[None]
    with suppress(InputError):
        if (texts := Ids.from_arrow(ids)).longest() <= most_bytes:
            return texts.words()
    return Ids.from_strings([_short(text, most_bytes) for text in ids.to_pylist()]).words()


def _short(text: str, most_bytes: int) -> str:
    fits = len(encoded := text.encode()) <= most_bytes and "\0" not in text
    return text if fits else blake2b(encoded, digest_size=16, key=_SECRET[:32]).hexdigest()


def _hashes(words: Keys) -> Keys:
    """Best at the top. Words of zeros add nothing, so the width of an id's block does not matter."""
    hashes = np.zeros(words.shape[1], np.uint64)
    for word, factor in zip(words, _FACTORS, strict=False):
        mixed = word * _ODD
        mixed ^= mixed >> 32
        mixed *= factor
        hashes += mixed
    return hashes


def _places(hashes: Keys, slots: Array) -> Ints:
    return (hashes >> (65 - len(slots).bit_length())).view(np.int64)


def _differs(known: Keys, codes: Array, words: Keys) -> Bools:
    differs = np.zeros(len(codes), bool)
    for ours, theirs in zip_longest(known.take(codes, axis=0).T, words, fillvalue=0):
        differs |= ours != theirs
    return differs
