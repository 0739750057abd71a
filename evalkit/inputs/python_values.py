"""Python's own values as NumPy's numbers or as an Arrow column."""

import struct
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, shown
from evalkit.inputs.nested import first_filled, is_missing

# Below this, a call for each group costs more than copying its numbers.
_SHORT_GROUP = 30
_LISTS = (list, tuple, np.ndarray)


def pack_numbers(groups: Iterable[Collection[Any]]) -> Floats | None:
    """All the numbers end to end, or None if one is not a number. Unlike NumPy, `struct` refuses text and None."""
    first = next(others := iter(groups), ())
    groups = [[*first, *chain.from_iterable(others)]] if len(first) < _SHORT_GROUP else chain([first], others)
    try:
        return np.frombuffer(b"".join([struct.pack(f"{len(numbers)}d", *numbers) for numbers in groups]))
    except (struct.error, OverflowError):
        return None


def to_column(values: Any, column: str, name: str) -> Any:
    """A chunked Arrow array. Values of mixed types become text, which loses nothing."""
    import pyarrow

    if isinstance(values, pyarrow.ChunkedArray):
        return values
    try:
        try:
            # As a struct, each distinct key of some dicts would become a column as long as the table.
            if isinstance(values, list) and isinstance(first_filled(values), Mapping):
                raise TypeError
            array = values if isinstance(values, pyarrow.Array) else pyarrow.array(values)
        except (pyarrow.ArrowException, OverflowError, TypeError):
            array = pyarrow.array(list(map(_as_text, values)))
    except (pyarrow.ArrowException, ValueError, TypeError):
        raise InputError(f"{name}: column {shown(column)} holds values that are neither text nor numbers") from None
    return array if isinstance(array, pyarrow.ChunkedArray) else pyarrow.chunked_array([array])


def _as_text(value: Any) -> Any:
    """A cell, the items of a list, or the members of a dict as pairs."""
    if isinstance(value, (*_LISTS, Mapping)):
        return list(
            map(_as_text, [(key, str(it)) for key, it in value.items()] if isinstance(value, Mapping) else value)
        )
    if isinstance(value, set | bytes):
        raise TypeError
    return None if is_missing(value) else str(value)
