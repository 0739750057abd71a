"""Number the ids of millions of rows."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow

from evalkit.core import segments
from evalkit.core.arrays import Array, Ints
from evalkit.core.arrow_buffers import from_numpy, text_offsets
from evalkit.core.categories import as_array, blocks
from evalkit.core.errors import InputError
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead

_ROWS_IN_CACHE = 1 << 18
_SHARE_BITS = 5
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Numbering(NamedTuple):
    """`codes` has each row's number, or is None where every row is an id of its own."""

    codes: Array | None
    size: int

    @classmethod
    def of(cls, codes: Array | None, distinct: Any) -> "Numbering":
        return cls(None if codes is None or len(codes) == len(distinct) else codes, len(distinct))

    def per_row(self) -> Ints:
        return np.arange(self.size) if self.codes is None else self.codes.astype(np.int64)


def row_blocks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_IN_CACHE) for start in range(0, count, _ROWS_IN_CACHE)]


def number_ids(column: Any) -> Numbering:
    return Numbering.of(*encode_ids(column))


def encode_ids(column: Any) -> tuple[Array | None, Any]:
    """Each row's place among the distinct ids (None if that is its own), and those. For text or int64 without nulls.

    Arrow's hash table is several times as fast while it fits the cache, so the ids are first dealt into shares.
    """
    if len(column) <= _ROWS_IN_CACHE:
        whole = column.combine_chunks().dictionary_encode()
        return as_array(whole.indices), pyarrow.chunked_array([whole.dictionary])
    # With a row for each user, one sort shows that there is nothing to number.
    if _surely_differ(column[:_ROWS_IN_CACHE]) and _surely_differ(column):
        return None, column
    dealt = list(map_ahead(_dealt, blocks(column)))
    kind = pyarrow.large_string() if column.type == pyarrow.string() else column.type

    def encode(share: int) -> Any:
        parts = [ids[offsets[share] : offsets[share + 1]] for ids, offsets, _ in dealt]
        return pyarrow.concat_arrays([part.cast(kind) for part in parts]).dictionary_encode()

    shares = list(map_ahead(encode, range(1 << _SHARE_BITS)))
    firsts = segments.offsets_of(np.array([len(share.dictionary) for share in shares]))
    numbers = [as_array(share.indices) for share in shares]
    ends = np.cumsum([np.diff(offsets) for _, offsets, _ in dealt], axis=0)

    def gather(block: int) -> Array:
        _, offsets, order = dealt[block]
        spans = zip(numbers, ends[block] - np.diff(offsets), ends[block], firsts.tolist(), strict=False)
        codes = np.empty(len(order), np.int32 if firsts[-1] < 2**31 else np.int64)
        codes[order] = np.concatenate(
            [each[start:end].astype(codes.dtype) + first for each, start, end, first in spans]
        )
        return codes

    codes = np.concatenate(list(map_ahead(gather, range(len(dealt)))))
    return codes, pyarrow.chunked_array([share.dictionary for share in shares])


def _surely_differ(column: Any) -> bool:
    def keys_of(block: Any) -> Array:
        return as_array(block) if block.type == pyarrow.int64() else Ids.from_arrow(block).hashes()

    try:
        keys = np.concatenate(list(map_ahead(keys_of, blocks(column))))
    except InputError:  # Too long for `Ids`, or with a NUL.
        return False
    keys.sort()
    return bool((keys[1:] != keys[:-1]).all())


def _dealt(block: Any) -> tuple[Any, Ints, Array]:
    """The ids in order of their shares, the shares' offsets, and each id's row. Equal ids get the same share."""
    if block.type == pyarrow.int64():
        keys = as_array(block).view(np.uint64)
    else:
        offsets, text = text_offsets(block), np.frombuffer(block.buffers()[2] or b"\0", np.uint8)
        ends, sizes = offsets[1:] - 1, np.diff(offsets)
        keys = (text.take(ends).astype(np.uint64) << 8 | text.take(ends - sizes * 3 // 4)) * (sizes > 0)
    shares = (keys * _ODD >> (64 - _SHARE_BITS)).astype(np.uint8)
    order = shares.argsort(kind="stable").astype(np.min_scalar_type(len(block) - 1))
    offsets = segments.offsets_of(np.bincount(shares, minlength=1 << _SHARE_BITS))
    return block.take(from_numpy(order)), offsets, order
