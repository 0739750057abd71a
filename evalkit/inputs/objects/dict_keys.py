"""Whether a dict's keys are distinct as ids too. `8` and `"8"` are two keys, but one document."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

_KEYS_TRIED = 1400


def has_one_kind_of_ids(docs: dict[Any, Any]) -> bool:
    """Whether the keys are all text or all whole numbers."""
    if type(docs) is dict and sys.getsizeof(docs) in _sizes_with_text_keys():
        return True
    if type(next(iter(docs), None)) is int:
        # Adding them up is the quickest look at all of them.
        with suppress(TypeError, OverflowError):
            if type(sum(docs)) is int:
                return True
    kinds = set(map(type, docs))
    are_whole = bool not in kinds and all(issubclass(kind, int | np.integer) for kind in kinds)
    return are_whole or all(issubclass(kind, str) for kind in kinds)


@cache
def _sizes_with_text_keys() -> set[int]:
    """Looking at every key would take as long as scoring. CPython knows: a dict whose keys are all `str` is smaller.

    The sizes are measured, so on an interpreter that makes no such difference there are none, and all keys are read.
    """
    return _sizes(str) - _sizes(int)


def _sizes(key: Callable[[int], object]) -> set[int]:
    growing: dict[object, None] = {}
    sizes = set()
    for number in range(_KEYS_TRIED):
        growing[key(number)] = None
        sizes.add(sys.getsizeof(growing))
    return sizes
