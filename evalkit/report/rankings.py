"""The data of the side-by-side view, which the page of `explain` and a leaderboard's share."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.escaping import printable

if TYPE_CHECKING:
    from evalkit.explaining.cases import Case, Rankings

# In characters. Most passages fit whole.
TEXT_LENGTH = 480
_PART_UNIT = 1e-8


def rankings_data(collections: Sequence["Rankings"]) -> dict[str, Any]:
    """Each distinct text is stored once, and is known elsewhere by its number."""
    texts: dict[str, int] = {"": 0}

    def query(case: "Case") -> dict[str, Any]:
        cards: list[list[Any]] = []
        for number, card in enumerate(case.cards):
            cards.append([printable(card.name)])
            if number in case.shown and (card.title or card.text):
                pieces = card.snippet(TEXT_LENGTH)
                both = " ".join(card.title.split())[:TEXT_LENGTH], "".join(piece for piece, _ in pieces)
                # Where the marks start and end, in turn.
                cuts = [0] * bool(pieces and pieces[0][1]) + list(accumulate(len(piece) for piece, _ in pieces))
                cards[-1] += [*(texts.setdefault(text, len(texts)) for text in both), *cuts[: len(cuts) // 2 * 2]]
        return {
            "cards": cards,
            "grades": [grade if grade is None or grade % 1 else int(grade) for grade in case.grades],
            "byModel": case.by_model,
            "relevant": case.relevant,
            "relevantCount": case.relevant_count,
            "ranks": case.ranks.tolist(),
            "tops": [[item if item == card else [item, card] for item, card in top] for top in case.tops],
            "parts": {printable(label): list(map(_sparse, matrix)) for label, matrix in case.parts.items()},
        }

    def collection(held: "Rankings") -> dict[str, Any]:
        return {
            "ofAnswers": held.match != "id",
            "top": held.reach,
            "show": held.show,
            "runs": held.runs,
            "cutoffs": {printable(label): cutoff for label, cutoff in held.cutoffs.items()},
            "withheld": {printable(label): printable(cause) for label, cause in held.withheld.items()},
            "queries": list(map(query, held.cases)),
        }

    return {"collections": list(map(collection, collections)), "texts": list(texts), "unit": _PART_UNIT}


def _sparse(parts: Floats) -> list[int]:
    """Each item that has a part, and then that part in units."""
    units = np.rint(parts / _PART_UNIT)
    (items,) = units.nonzero()
    return list(map(int, np.column_stack([items, units[items]]).ravel().tolist()))
