"""`{query: {document: score}}` as bytes, so that a file's dicts can be let go as soon as they are parsed."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import LimitError
from evalkit.core.ids import Ids
from evalkit.inputs.python_values import pack_numbers


class PackedDicts(NamedTuple):
    """A NUL follows each id in `docs`."""

    queries: list[Any]
    sizes: list[int]
    docs: bytes
    scores: Floats


def pack(queries: list[Any], groups: list[Any]) -> PackedDicts | None:
    """None unless each group is a dict from texts to numbers."""
    try:
        scores = pack_numbers(map(dict.values, groups))
        docs = "\0".join([*map("\0".join, filter(None, groups)), ""]).encode()
    except (TypeError, UnicodeError):
        return None
    if scores is None or docs.count(0) != len(scores):
        return None
    return PackedDicts(queries, list(map(len, groups)), docs, scores)


def columns_of(parts: Sequence[PackedDicts]) -> tuple[list[Any], Ints, Ids | list[str], Floats]:
    """The queries, their offsets, the documents and the scores. Unfit ids are left as texts, for `Rows` to refuse."""
    queries, sizes, docs, scores = zip(*parts, strict=True)
    offsets = segments.offsets_of(np.fromiter(chain.from_iterable(sizes), np.int64))
    return list(chain.from_iterable(queries)), offsets, _ids(b"".join(docs)), np.concatenate(scores)


def _ids(text: bytes) -> Ids | list[str]:
    with suppress(LimitError):
        if (ids := Ids.from_terminated(np.frombuffer(text, np.uint8))).lengths.all():
            return ids
    return text.decode().split("\0")[:-1]
