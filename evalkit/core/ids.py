"""A column of ids as spans of one byte buffer, so that millions of them need no Python objects."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Bools, Bytes, Ints, Keys
from evalkit.core.errors import InputError, LimitError, shown

MAX_ID_BYTES = 1 << 16
# Ids up to this long are handled together; longer ones go with others of about their length.
_SHORT = 32
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_WORD_FACTORS = np.multiply.accumulate(np.full(MAX_ID_BYTES // 8 + 1, 0xD6E8FEB86659FD93, np.uint64))


class Ids:
    """UTF-8 strings without NUL. Ids are read in whole words, so `data` extends past each by `spare_bytes`."""

    __slots__ = ("_hashes", "data", "lengths", "starts")

    def __init__(self, data: Bytes, starts: Ints, lengths: Ints) -> None:
        self.data, self.starts, self.lengths = data, starts, lengths
        self._hashes: Keys | None = None

    @classmethod
    def from_strings(cls, ids: Collection[Any]) -> "Ids":
        """From strings, or from whole numbers, which stand for their decimal text."""
        try:
            text = "\0".join(ids)
        except TypeError:
            text = "\0".join(map(str if set(map(type, ids)) == {int} else id_text, ids))
        try:
            data = np.frombuffer(text.encode() + b"\0" * bool(len(ids)), np.uint8)
        except UnicodeEncodeError as error:
            raise InputError(f"an id is not valid Unicode: {error.reason}") from None
        if len(column := cls.from_terminated(data)) != len(ids):
            raise InputError("an id holds a NUL character")
        return column

    @classmethod
    def from_terminated(cls, data: Bytes) -> "Ids":
        """From UTF-8 in which a NUL follows each id."""
        ends = (data == 0).nonzero()[0]
        starts = np.concatenate([[0], ends + 1])[:-1]
        return cls._padded(data, starts, ends - starts)

    @classmethod
    def from_packed(cls, data: Any, offsets: Array) -> "Ids":
        """From a buffer of ids end to end and their n + 1 offsets. Both are checked."""
        offsets = offsets.astype(np.int64, copy=False)
        lengths = segments.sizes_of(offsets)
        whole = np.frombuffer(data, np.uint8)
        if not len(offsets) or offsets[0] < 0 or offsets[-1] > len(whole) or lengths.min(initial=0) < 0:
            raise InputError("the offsets of the ids do not fit their bytes")
        used, starts = whole[offsets[0] : offsets[-1]], offsets[:-1] - offsets[0]
        if not used.min(initial=1):
            raise InputError("an id holds a NUL character")
        if used.max(initial=0) > 127:
            is_valid = used.tobytes().decode(errors="ignore").encode() == used.tobytes()
            if not is_valid or (used[starts[lengths > 0]] >> 6 == 2).any():
                raise InputError("an id is not valid UTF-8")
        return cls._padded(used, starts, lengths)

    @classmethod
    def from_arrow(cls, column: Any) -> "Ids":
        """From an Arrow array of strings or integers."""
        import pyarrow

        if column.null_count:
            raise InputError("an id is missing")
        if not len(column):
            return cls.from_strings([])
        if column.type != pyarrow.large_string():
            column = column.cast(pyarrow.large_string())
        if isinstance(column, pyarrow.ChunkedArray):
            column = column.combine_chunks()
        _, offsets, data = column.buffers()
        return cls.from_packed(data or b"", np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset))

    @classmethod
    def concatenate(cls, parts: Sequence["Ids"]) -> "Ids":
        parts = [part.compact() for part in parts] or [cls.from_strings([])]
        longest = max(part.longest() for part in parts)
        bases = segments.offsets_of(np.array([len(part.data) for part in parts]))
        whole = cls(
            np.concatenate([*(part.data for part in parts), np.zeros(spare_bytes(longest), np.uint8)]),
            np.concatenate([part.starts + base for part, base in zip(parts, bases, strict=False)]),
            np.concatenate([part.lengths for part in parts]),
        )
        if all(part._hashes is not None for part in parts):
            whole._hashes = np.concatenate([part.hashes() for part in parts])
        return whole

    @classmethod
    def _padded(cls, data: Bytes, starts: Ints, lengths: Ints) -> "Ids":
        longest = int(lengths.max(initial=0))
        if longest > MAX_ID_BYTES:
            raise LimitError(f"an id has {longest:,} bytes, past the limit of {MAX_ID_BYTES:,}")
        return cls(np.concatenate([data, np.zeros(spare_bytes(longest), np.uint8)]), starts, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int | np.integer[Any]) -> str:
        start = self.starts[row]
        return self.data[start : start + self.lengths[row]].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), 4096):
            yield from self.take(slice(start, start + 4096)).tolist()

    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    def take(self, rows: Ints | Bools | slice) -> "Ids":
        """These rows, sharing the buffer."""
        if isinstance(rows, slice) and rows == slice(None):
            return self
        return Ids(self.data, self.starts[rows], self.lengths[rows])

    def compact(self) -> "Ids":
        """The same ids without the rest of a buffer that they use only a little of."""
        longest, total = self.longest(), int(self.lengths.sum())
        most_bytes = total * 3 // 2 + 8 * len(self)
        if len(self.data) <= most_bytes + spare_bytes(longest):
            return self
        if len(self) * 8 * _word_count(longest) >= most_bytes:
            data, offsets = self.packed()
            return self._padded(data, offsets[:-1], self.lengths)
        rows = gather(self.data, self.starts, _word_count(longest))
        return self._padded(rows.view(np.uint8).ravel(), np.arange(len(self)) * rows.shape[1] * 8, self.lengths)

    def packed(self) -> tuple[Bytes, Ints]:
        """The ids end to end, and their n + 1 offsets."""
        offsets = segments.offsets_of(self.lengths)
        first = self.starts[0] if len(self) else 0
        if len(self) and self.starts[-1] - first == offsets[-2] and np.array_equal(self.starts - first, offsets[:-1]):
            return self.data[first : first + offsets[-1]], offsets
        data = np.empty(offsets[-1], np.uint8)
        for rows, words in self._words_by_length():
            padded = words.view(np.uint8).ravel()
            places = rows if isinstance(rows, slice) else segments.ranges(offsets[rows], self.lengths[rows])
            data[places] = padded[padded != 0]
        return data, offsets

    def tolist(self) -> list[str]:
        texts = np.empty(len(self), object)
        for rows, words in self._words_by_length():
            encoded = words.view(f"S{8 * words.shape[1]}").ravel().tolist()
            texts[rows] = b"\0".join(encoded).decode().split("\0")
        return list(texts.tolist())

    def to_arrow(self) -> Any:
        import pyarrow

        data, offsets = self.packed()
        buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(data)]
        return pyarrow.Array.from_buffers(pyarrow.large_string(), len(self), buffers)

    def hashes(self) -> Keys:
        """64 bits per id, best at the top. Equal hashes only propose a match: confirm it on the bytes."""
        if self._hashes is None:
            hashes = np.empty(len(self), np.uint64)
            for rows, words in self._words_by_length():
                hashes[rows] = hash_words(words)
            self._hashes = hashes
        return self._hashes

    def words(self) -> Keys:
        """Each id as a column of 8-byte words, zero past its end. All are as wide as the longest."""
        return np.ascontiguousarray(self._words(_word_count(self.longest())).T)

    def equals(self, other: "Ids") -> Bools:
        """Row by row."""
        same: Bools = self.lengths == other.lengths
        if np.count_nonzero(same) < len(same):
            same[same] = self.take(same).equals(other.take(same))
            return same
        for rows, count in self._rows_by_length():
            differences = gather(self.data, self.starts[rows], count)
            differences ^= gather(other.data, other.starts[rows], count)
            if _zeroed_past(self.lengths[rows], differences).max():
                same[rows] = ~_has_any(differences)
        return same

    def changes(self) -> Bools:
        """Where an id differs from the one before it."""
        is_first = np.ones(len(self), bool)
        np.not_equal(self.lengths[1:], self.lengths[:-1], out=is_first[1:])
        for rows, words in self._words_by_length():
            later = slice(1, None) if isinstance(rows, slice) else rows[1:]
            is_first[later] |= _has_any(words[1:] != words[:-1])
        return is_first

    def order(self, offsets: Ints | None = None, *, descending: bool = False) -> Ints:
        """The stable order of the ids as bytes, within each segment if there are offsets."""
        order = np.arange(len(self))
        undecided, groups = order.copy(), np.array([0, len(self)]) if offsets is None else offsets
        starts, left = self.starts, self.lengths
        while left.max(initial=0) > 0:
            keys = Ids(self.data, starts, left)._words(1)[:, 0].byteswap()
            if (sorting := segments.order_by_keys(~keys if descending else keys, groups)) is not None:
                order[undecided] = order[undecided[sorting]]
                keys, starts, left = keys[sorting], starts[sorting], left[sorting]
            groups = segments.offsets_at(segments.changes(keys, groups))
            is_open = (segments.sizes_of(groups) > 1) & (left[groups[:-1]] >= 8)
            if not is_open.all():
                rows, groups = segments.select(groups, is_open.nonzero()[0])
                undecided, starts, left = undecided[rows], starts[rows], left[rows]
            starts, left = starts + 8, left - 8
        return order

    def grouping(self) -> tuple[Ints, Ints]:
        """The stable order that brings equal ids together where each first stands, and the groups' offsets in it."""
        whole = np.array([0, len(self)])
        order = segments.order_by_keys(self.hashes(), whole)
        order = np.arange(len(self)) if order is None else order
        is_first = self.take(order).changes()
        if (is_first != segments.changes(self.hashes()[order], whole)).any():
            order = self.order()  # Two ids share a hash.
            is_first = self.take(order).changes()
        groups = segments.offsets_at(is_first)
        places, offsets = segments.select(groups, order[groups[:-1]].argsort())
        return order[places], offsets

    def factorize(self) -> tuple[Ints, Ints]:
        """Each row's number among the distinct ids in order of appearance, and each of those ids' first row."""
        order, offsets = self.grouping()
        codes = np.empty(len(self), np.int64)
        codes[order] = segments.segment_of(offsets)
        return codes, order[offsets[:-1]]

    def _rows_by_length(self) -> Iterator[tuple[slice | Ints, int]]:
        """Rows of about one length and their width in words, so that one long id does not widen all the others."""
        longest = self.longest()
        if len(self) and (longest <= _SHORT or longest <= 2 * self.lengths.min()):
            yield slice(None), _word_count(longest)
            return
        shortest, most = 0, _SHORT
        while shortest <= longest:
            rows = ((self.lengths >= shortest) & (self.lengths <= most)).nonzero()[0]
            if len(rows):
                yield rows, _word_count(int(self.lengths[rows].max()))
            shortest, most = most + 1, 2 * most

    def _words_by_length(self) -> Iterator[tuple[slice | Ints, Keys]]:
        return ((rows, self.take(rows)._words(count)) for rows, count in self._rows_by_length())

    def _words(self, count: int) -> Keys:
        """The first `count` 8-byte words of each id, zero past its end, as an (n, count) matrix."""
        return _zeroed_past(self.lengths, gather(self.data, self.starts, count))


def spare_bytes(longest: int) -> int:
    return max(longest, _SHORT) + 8


def gather(data: Bytes, starts: Ints, count: int) -> Keys:
    """The `count` 8-byte words at each start, as an (n, count) matrix."""
    windows: Array = np.ndarray(len(data) - 8 * count + 1, f"V{8 * count}", data, strides=1)
    words: Keys = windows[starts].view("<u8").reshape(-1, count)
    return words


def hash_words(words: Keys) -> Keys:
    """A hash of each row of the matrix, which is overwritten. Words of zeros at a row's end add nothing."""
    words *= _ODD
    words ^= words >> 32
    count = words.shape[1]
    hashes: Keys = words[:, 0] * _WORD_FACTORS[0] if count == 1 else words @ _WORD_FACTORS[:count]
    return hashes


def id_text(value: object) -> str:
    """An id from Python as text. Floats are refused: they lose digits, and 7.0 would not match 7."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(int(value))
    from uuid import UUID

    if isinstance(value, UUID):
        return str(value)
    raise InputError(f"an id must be a string or a whole number, or a UUID, not {shown(repr(value))}")


def _zeroed_past(lengths: Ints, words: Keys) -> Keys:
    """In place, for a row of words to each length."""
    count = words.shape[1]
    full = 0 if count == 1 else int(lengths.min(initial=8 * count)) // 8
    kept = lengths[None] if count == 1 else lengths - np.arange(8 * full, 8 * count, 8)[:, None]
    words.T[full:] &= _FIRST_BYTES.take(kept, mode="clip")
    return words


def _has_any(rows: Array) -> Bools:
    """NumPy is slow to reduce along a short last axis."""
    found: Bools = np.logical_or.reduce(rows.T.astype(bool, order="C", copy=False))
    return found


def _word_count(length: int) -> int:
    return max(-(-length // 8), 1)
