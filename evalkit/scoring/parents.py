"""From passages to the documents that hold them."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from evalkit.core.errors import InputError
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.run import Run
from evalkit.inputs.files import InputFile

# A name with a folder or a suffix, so that a mistyped path is not taken for a separator.
_PATH = re.compile(r"[^\W_][./\\]\w")


class Separator:
    """A passage's document is its id up to the last `text`, or the whole id if it has none."""

    def __init__(self, text: str) -> None:
        if not text:
            raise InputError("the separator between a document and its passage is empty")
        self.text = text

    def __str__(self) -> str:
        return self.text

    def of(self, run: Run) -> Ids:
        docs, wanted = run.docs.compact(), self.text.encode()
        places = (docs.data[: len(docs.data) - len(wanted)] == wanted[0]).nonzero()[0]
        for shift, byte in enumerate(wanted[1:], 1):
            places = places[docs.data[places + shift] == byte]
        places = np.concatenate([[-1], places])
        last = places[places.searchsorted(np.maximum(docs.starts + docs.lengths - len(wanted), 0), "right") - 1]
        is_inside = (last > docs.starts) & (docs.lengths > len(wanted))
        return Ids(docs.data, docs.starts, np.where(is_inside, last - docs.starts, docs.lengths))


class ParentTable:
    """Each passage's document, listed."""

    def __init__(self, passages: Ids, docs: Ids, name: str) -> None:
        codes, first = passages.factorize()
        if not (agrees := docs.equals(docs.take(first[codes]))).all():
            raise InputError(f"{name}: passage {passages[agrees.argmin()]} is listed under two documents")
        self.passages, self.docs, self.name = passages.take(first), docs.take(first), name
        self._index = IdIndex(self.passages)

    def __str__(self) -> str:
        return self.name

    def of(self, run: Run) -> Ids:
        found = self._index.find(run.docs)
        if found.min(initial=0) < 0:
            raise run.refusal(int(found.argmin()), f"the passage is not in {self.name}")
        return self.docs.take(found)


def parent_rule(parent: Any) -> Separator | ParentTable:
    """From a separator, `{passage: document}`, or the path of a table with those two columns."""
    if isinstance(parent, Separator | ParentTable):
        return parent
    if isinstance(parent, Mapping):
        return ParentTable(Ids.from_strings(parent), Ids.from_strings(parent.values()), "the table of parents")
    if isinstance(parent, str) and not (os.path.isfile(parent) or _PATH.search(parent)):
        return Separator(parent)
    if not isinstance(parent, str | os.PathLike | InputFile):
        raise InputError("parent is a separator, {passage: document} or the path of such a table")
    from evalkit.inputs.id_lists import read_id_pairs

    return ParentTable(*read_id_pairs(parent), parent.name if isinstance(parent, InputFile) else os.fspath(parent))
