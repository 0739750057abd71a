"""Number the distinct values of an Arrow column: the few names of arms, or millions of users."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow

from evalkit.core.arrays import Array, Ints
from evalkit.core.categories import blocks, categories
from evalkit.core.parallel import map_ahead
from evalkit.online.id_table import IdTable

_BLOCK = 1 << 16


class Numbering(NamedTuple):
    """`codes` has each row's number, perhaps in few bytes, or is None where every row is a value of its own."""

    codes: Array | None
    size: int

    def per_row(self) -> Ints:
        return np.arange(self.size) if self.codes is None else self.codes.astype(np.int64)


def row_blocks(count: int) -> list[slice]:
    return [slice(start, start + 4 * _BLOCK) for start in range(0, count, 4 * _BLOCK)]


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
    codes = np.concatenate(list(map(table.add, map_ahead(table.look_up, blocks(column)))))
    return Numbering(None if table.size == len(column) else codes, table.size)


def table_for(column: Any) -> IdTable:
    return IdTable(next(blocks(column)))


def are_distinct(column: Any) -> bool:
    """With a row per unit, one sort shows that there is nothing to number."""
    hashes = np.concatenate(list(map_ahead(table_for(column).hashes, blocks(column))))
    hashes.sort()
    return bool((hashes[1:] != hashes[:-1]).all())
