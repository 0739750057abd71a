"""Ids that an export has spoiled, so that one user would count as two, or several as one."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from evalkit.core.arrow_buffers import from_numpy
from evalkit.core.errors import shown
from evalkit.core.ids import Ids
from evalkit.inputs.table_reader import Rows

_ROUNDED = re.compile(r"\d[.,]\d+[Ee]\+\d+")
# An export spoils many ids at once, so rows from all over the log are enough to look at.
_SAMPLE = 3_000
_NUMBER = re.compile(r"0*([0-9]+)(?:[.,]0+)?")
_CASELESS = re.compile(r"(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}|[^@\s]+@[^@\s]+")


def require_unspoiled(rows: Rows, name: str, ids: Any, distinct: Any) -> None:
    """`ids` is the column, as text or packed, and `distinct` holds each of its ids."""
    others: dict[str, tuple[int, str]] = {}
    for row, text in _sample(ids):
        if _ROUNDED.fullmatch(text):
            raise rows.error(row, f"a spreadsheet has rounded the id {text}; export {shown(name)} as text")
        if (plain := _plain(text)) != text and "\0" not in text:
            others.setdefault(plain, (row, text))
    if others and len(twins := distinct.filter(pc.is_in(distinct, Ids.from_strings(others).to_arrow()))):
        row, text = others[plain := twins[0].as_py()]
        raise rows.error(row, f"{shown(name)} has both '{shown(text)}' and '{shown(plain)}'; spell each id in one way")


def _sample(ids: Any) -> list[tuple[int, str]]:
    found: list[tuple[int, str]] = []
    first, step = 0, len(ids) // _SAMPLE + 1
    # By chunk, since taking rows of the whole column would first join it.
    for chunk in ids.chunks:
        rows = np.arange(-first % step, len(chunk), step)
        texts = chunk.take(from_numpy(rows))
        found += zip((first + rows).tolist(), texts.cast("large_string").to_pylist(), strict=True)
        first += len(chunk)
    return found


def _plain(text: str) -> str:
    if number := _NUMBER.fullmatch(text := text.strip()):
        return number[1]
    return text.lower() if len(text) < 255 and _CASELESS.fullmatch(text) else text
