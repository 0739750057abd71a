"""What is shown of a document, a chunk or an answer: its name, title and snippet."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evalkit.core.errors import counted, samples
from evalkit.core.grouped import Grouped
from evalkit.core.notices import quoting
from evalkit.core.qrels import DETAILS_OF
from evalkit.inputs.rows.details import ids_of_texts
from evalkit.retrieval.analyzer import has_stemmer
from evalkit.retrieval.collections.collection import Collection
from evalkit.retrieval.collections.snippets import Mark, Marker, Pieces, excerpt
from evalkit.retrieval.collections.texts import document_texts


@dataclass(unsafe_hash=True)
class Card:
    """It has its text once `fill_cards` has seen it, unless the run or the qrels brought one.

    Attributes:
        name: its id, with a chunk's range.
        sources: the ids under which a collection may have its text, the likeliest first.
        span: its characters within that text.
        answers: the stretches of its own text that are part of an answer. None has the query's words marked instead.
    """

    name: str
    sources: tuple[str, ...] = ()
    span: tuple[int, int] | None = None
    title: str = ""
    text: str = ""
    answers: tuple[tuple[int, int], ...] | None = None
    marks: Sequence[Mark] = field(default=(), compare=False)

    def snippet(self, length: int) -> Pieces:
        """On one line."""
        return [(re.sub(r"\s+", " ", piece), is_marked) for piece, is_marked in excerpt(self.text, self.marks, length)]


def card_of(rows: Grouped, row: int, unnamed: str = "text") -> Card:
    """Of a row of a run or qrels. Among its details may be the id of the `passage` that stands for the document."""
    cells: dict[str, Any] = {name: column[row] for name, column in rows.details.items()}
    own, text = cells.get("passage", rows.docs[row]), cells.get("text", "")
    if text and ids_of_texts([text])[0] == own:
        return Card(unnamed, (), None, cells.get("title", ""), text)
    card = Card(own, tuple(dict.fromkeys([own, rows.docs[row]])), None, cells.get("title", ""), text)
    for match, form in ("page", "{} pages {}-{}"), ("span", "{} {}-{}"):
        if np.isfinite(ends := [cells.get(name, np.nan) for name in DETAILS_OF[match]]).all():
            first, last = map(int, ends)
            card.name, card.span = form.format(own, first, last), (first, last) if match == "span" else None
    return card


def fill_cards(
    shown: Iterable[tuple[str, Sequence[Card]]], collection: Collection | None, fields: Any, language: str | None
) -> list[str]:
    """Give each query's cards their texts and marks, and return the notices. `shown` has the text of each query."""
    shown, notices = list(shown), []
    if collection is not None:
        notices = _fetch([card for _, cards in shown for card in cards if not card.text], collection, fields)
        if language is None and collection.language is not None:
            language = collection.language if has_stemmer(collection.language) else "none"
    marker = Marker(language)
    for query, cards in shown:
        for card in filter(lambda card: card.text, cards):
            if card.answers is None:
                card.text = " ".join(card.text.split())
                card.marks = _as_phrases(card.text, marker.marks(card.text, query))
            elif card.span is None or card.span[1] - card.span[0] == len(card.text):
                card.marks = [(start, end, 0) for start, end in sorted(card.answers)]
            else:
                notices.append("a chunk's text is not as long as its span, so no answer is marked in it")
    return list(dict.fromkeys(notices))


def _as_phrases(text: str, marks: list[Mark]) -> list[Mark]:
    """A mark takes in the space before the next one."""
    starts = {start for start, _, _ in marks}
    return [(start, end + (end + 1 in starts and text[end] == " "), term) for start, end, term in marks]


def _fetch(cards: list[Card], collection: Collection, fields: Any) -> list[str]:
    texts = document_texts(collection, (source for card in cards for source in card.sources), fields)
    absent: dict[str, None] = {}
    for card in cards:
        if (found := next(filter(None, map(texts.get, card.sources)), None)) is None:
            absent[card.name] = None
        else:
            card.title, card.text = card.title or found.title.strip(), found.text[slice(*card.span or [None])]
    lacks = f"{collection.name} lacks {counted(len(absent), 'document')} that would be shown"
    return [quoting(lacks, samples(absent))] if absent else []
