"""The word that says of a label that a model gave it: `model=NAME/prompt=DIGEST/scale=0..3`.

It stands in each row, in the column that trec_eval ignores, so that sorting, filtering and joining files keep it.
All but `model=NAME` may be left out.
"""

import re
from typing import NamedTuple, Self

import numpy as np

from evalkit.core.arrays import Bools
from evalkit.core.errors import samples, shown
from evalkit.core.ids import Ids
from evalkit.core.notices import MODEL_LABELLED as MODEL_LABELLED
from evalkit.core.notices import Shareable

MARK_START = "model="
MODEL_SHARE = "a model judged"
MODEL_JUDGED = "ModelJudged@10"
MOST_GRADES = 1000
_MARK = r"(?s)model=(.*?)(?:/prompt=(\w+))?(?:/scale=(-?\d{1,9})\.\.(-?\d{1,9}))?"


class Mark(NamedTuple):
    """`scale` is the lowest and the highest grade that the model could give."""

    model: str
    prompt: str | None = None
    scale: tuple[int, int] | None = None

    @classmethod
    def read(cls, text: str) -> Self:
        from urllib.parse import unquote

        found = re.fullmatch(_MARK, text)
        assert found
        return cls(unquote(found[1]), found[2], (int(found[3]), int(found[4])) if found[3] else None)

    def __str__(self) -> str:
        from urllib.parse import quote

        scale = f"/scale={self.scale[0]}..{self.scale[1]}" if self.scale else ""
        return MARK_START + quote(self.model, "/:@") + f"/prompt={self.prompt}" * bool(self.prompt) + scale

    @property
    def title(self) -> str:
        return shown(self.model) + f" (prompt {self.prompt})" * bool(self.prompt)


def marks_among(cells: Ids) -> Ids | None:
    """The cells that are marks, with the others emptied. None if there is no mark."""
    rows = (cells.lengths > len(MARK_START)).nonzero()[0]
    for place, letter in enumerate(MARK_START.encode()):
        rows = rows[cells.data[cells.starts[rows] + place] == letter]
    if not len(rows):
        return None
    lengths = np.zeros_like(cells.lengths)
    lengths[rows] = cells.lengths[rows]
    return Ids(cells.data, cells.starts, lengths)


def is_marked(marks: Ids) -> Bools:
    return marks.lengths > 0


def no_marks(count: int) -> Ids:
    return repeated("", count)


def repeated(text: str, count: int) -> Ids:
    return Ids.from_strings([text]).take(np.zeros(count, np.int64))


def filled(marks: Ids, others: Ids) -> Ids:
    """With the cells of `others` in the rows that have no mark."""
    return Ids.concatenate([marks, others]).take(np.arange(len(marks)) + len(marks) * ~is_marked(marks))


def distinct_marks(marks: Ids | None) -> list[Mark]:
    if marks is None:
        return []
    return [Mark.read(text) for text in dict.fromkeys(marks.take(marks.changes() & is_marked(marks)).tolist())]


def model_notices(name: str, marks: Ids | None) -> list[str]:
    if marks is None or not (count := int(np.count_nonzero(is_marked(marks)))):
        return []
    labels = f"{count:,} of the {len(marks):,} labels" if count < len(marks) else "all labels"
    models = samples(dict.fromkeys(mark.title for mark in distinct_marks(marks)))
    return [Shareable(f"{MODEL_LABELLED}: {labels} in {name} are by {models}")]
