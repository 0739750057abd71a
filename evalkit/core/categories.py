"""An Arrow column as a code for each row and its distinct values, worked out a block at a time on all cores."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow

from evalkit.core.arrays import Array, Bools, Ints
from evalkit.core.arrow_buffers import to_numpy
from evalkit.core.parallel import map_ahead

_BLOCK = 1 << 16


def as_array(chunk: Any) -> Array:
    return to_numpy(pyarrow.chunked_array([chunk]))


def as_flags(chunk: Any) -> Bools:
    return as_array(chunk.cast(pyarrow.uint8())).view(bool)


def integers(column: Any) -> Ints:
    """A copy of a column of whole numbers or times, without nulls."""
    values = to_numpy(column.cast(pyarrow.int64()))
    return values if values.flags.owndata else values.copy()


def blocks(column: Any) -> Iterator[Any]:
    """Pieces that fit the processor's cache."""
    return (chunk.slice(start, _BLOCK) for chunk in column.chunks for start in range(0, len(chunk), _BLOCK))


def categories(column: Any) -> tuple[Array, Any]:
    """Each row's code, in as few bytes as will do, and the distinct texts in order of appearance."""
    parts = list(map_ahead(block_categories, blocks(column)))
    whole = pyarrow.concat_arrays([distinct.cast(pyarrow.large_string()) for _, distinct in parts]).dictionary_encode()
    places = as_array(whole.indices).astype(np.min_scalar_type(len(whole.dictionary)))
    tables = np.split(places, np.cumsum([len(distinct) for _, distinct in parts[:-1]], dtype=int))
    codes = map_ahead(lambda pair: pair[0].take(pair[1][0]), zip(tables, parts, strict=True))
    return np.concatenate(list(codes)), whole.dictionary


def block_categories(block: Any) -> tuple[Array, Any]:
    encoded = block if pyarrow.types.is_dictionary(block.type) else block.dictionary_encode()
    return as_array(encoded.indices).astype(np.min_scalar_type(len(encoded.dictionary))), encoded.dictionary
