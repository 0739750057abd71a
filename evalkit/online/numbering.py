"""Number the distinct values of an Arrow column: the few names of arms, or millions of users."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from evalkit.core.arrays import Array, Ints
from evalkit.core.arrow_buffers import to_numpy
from evalkit.core.parallel import map_ahead
from evalkit.online.id_table import IdTable

_BLOCK = 1 << 16


class Numbering(NamedTuple):
    """`codes` has each row's number, perhaps in few bytes, or is None where every row is a value of its own."""

    codes: Array | None
    size: int

    def per_row(self) -> Ints:
        return np.arange(self.size) if self.codes is None else self.codes.astype(np.int64)


def as_array(chunk: Any) -> Array:
    return to_numpy(pyarrow.chunked_array([chunk]))


def integers(column: Any) -> Ints:
    """A copy of a column of whole numbers or times, without nulls."""
    values = to_numpy(column.cast(pyarrow.int64()))
    return values if values.flags.owndata else values.copy()


def blocks(column: Any) -> Iterator[tuple[slice, Any]]:
    """Pieces that fit the processor's cache, each with its rows."""
    first = 0
    for chunk in column.chunks:
        for start in range(0, len(chunk), _BLOCK):
            block = chunk.slice(start, _BLOCK)
            yield slice(first, first + len(block)), block
            first += len(block)


def row_blocks(count: int) -> list[slice]:
    return [slice(start, start + 4 * _BLOCK) for start in range(0, count, 4 * _BLOCK)]


def categories(column: Any) -> tuple[Array, Any]:
    """Each row's code, in as few bytes as will do, and the distinct values in order of appearance."""
    if pyarrow.types.is_dictionary(column.type):
        (packed,) = column.chunks
        return as_array(packed.indices), packed.dictionary
    return merged_categories(list(map_ahead(lambda item: block_categories(item[1]), blocks(column))))


def block_categories(block: Any) -> tuple[Array, Any]:
    encoded = block.dictionary_encode()
    return as_array(encoded.indices).astype(np.min_scalar_type(len(encoded.dictionary))), encoded.dictionary


def merged_categories(parts: Sequence[tuple[Array, Any]]) -> tuple[Array, Any]:
    """The categories of a column from those of its blocks."""
    whole = pyarrow.concat_arrays([distinct.cast(pyarrow.large_string()) for _, distinct in parts]).dictionary_encode()
    places = as_array(whole.indices).astype(np.min_scalar_type(len(whole.dictionary)))
    tables = np.split(places, np.cumsum([len(distinct) for _, distinct in parts[:-1]], dtype=int))
    codes = map_ahead(lambda pair: pair[0].take(pair[1][0]), zip(tables, parts, strict=True))
    return np.concatenate(list(codes)), whole.dictionary


def number_ids(column: Any) -> Numbering:
    """For text or int64, or text that was packed as it was read. The numbers are in order of appearance."""
    if len(column) <= _BLOCK and not pyarrow.types.is_dictionary(column.type):
        column = pyarrow.chunked_array([column.combine_chunks().dictionary_encode()])
    if pyarrow.types.is_dictionary(column.type):
        codes, distinct = categories(column)
        return Numbering(None if len(distinct) == len(column) else codes, len(distinct))
    if are_distinct(column.slice(0, _BLOCK)) and are_distinct(column):
        return Numbering(None, len(column))
    table = table_for(column)
    codes = np.concatenate(list(map(table.add, map_ahead(lambda item: table.look_up(item[1]), blocks(column)))))
    return Numbering(None if table.size == len(column) else codes, table.size)


def table_for(column: Any) -> IdTable:
    return IdTable(next(blocks(column))[1])


def are_distinct(column: Any) -> bool:
    """With a row per unit, one sort shows that there is nothing to number."""
    table, hashes = table_for(column), np.empty(len(column), np.uint64)

    def hash_block(item: tuple[slice, Any]) -> None:
        hashes[item[0]] = table.hashes(item[1])

    list(map_ahead(hash_block, blocks(column)))
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all())
