"""One query, as any number of runs answered it. The terminal, the JSON and both pages are drawn from this."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.explaining.cards import Card, card_of
from evalkit.explaining.parts import NOISE, changes_of, cutoff_of, is_relevant
from evalkit.explaining.trace import Trace
from evalkit.explaining.whole_rankings import WholeRankings
from evalkit.measures import Measure
from evalkit.measures.judgments import NOT_DRAWN

_LAST = np.iinfo(np.int64).max


@dataclass
class Case:
    """Its *items* are the documents that matter to any run, or the chunks and the answers. Judged ones come first.

    Attributes:
        cards: those of the items, and then any others, as when two runs find a document by different passages.
        grades: for each item, or None.
        by_model: the items whose grade a model gave.
        relevant: how many of the first items are relevant. They are in order of grade, and then of their best rank.
        relevant_count: how many the qrels have. The others are missed by every run, and not among the first missed.
        ranks: run by item, with 0 for one that was not retrieved.
        parts: likewise, for each measure that has them.
        tops: for each run, the item and the card at each of its first ranks.
        shown: the cards that need their texts.
    """

    query: str
    cards: list[Card]
    grades: list[float | None]
    by_model: list[int]
    relevant: int
    relevant_count: int
    ranks: Ints
    parts: dict[str, Floats]
    tops: list[list[tuple[int, int]]]
    shown: set[int]
    text: str = ""

    @property
    def words(self) -> str:
        """The text to mark. A log may have no ids but what was asked."""
        return self.text or self.query * (" " in self.query or not any(map(str.isdigit, self.query)))

    def changes(self, measure: Measure) -> list[tuple[int, str, float]]:
        """Between two runs: each item whose part changed, in what way and by how much, the largest first."""
        if measure.label not in self.parts:
            return []
        kinds, difference = changes_of(self.ranks, self.parts[measure.label], cutoff_of(measure))
        found = [
            (int(item), kind, float(difference[item])) for kind, rows in kinds.items() for item in rows.nonzero()[0]
        ]
        return sorted(found, key=lambda change: (-round(abs(change[2]), 9), change[0]))

    def missed(self, run: int, reach: int) -> Ints:
        return _missed(self.ranks[run, : self.relevant], np.array(self.grades[: self.relevant]), reach)

    def missed_count(self, run: int, reach: int) -> int:
        return self.relevant_count - self.relevant + len(self.missed(run, reach))


class Rankings(NamedTuple):
    """What a page holds of one collection. `runs` gives, for each of the page's runs, its number in the cases."""

    cases: list[Case]
    runs: list[int | None]
    match: str
    reach: int
    show: int
    cutoffs: dict[str, int | None]
    # For each measure that has no parts, why.
    withheld: dict[str, str]

    @classmethod
    def of(cls, cases: list[Case], trace: Trace, show: int, withheld: dict[str, str], runs: list[int | None]) -> Self:
        cutoffs = {measure.label: cutoff_of(measure) for measure in trace.evaluator.measures}
        return cls(cases, runs, trace.evaluator.qrels.match, trace.reach(show), show, cutoffs, withheld)


def make_case(place: int, listings: Sequence[WholeRankings], parts: Mapping[str, Floats], show: int) -> Case:
    """`parts` has a run-by-judgment matrix for each measure."""
    first = listings[0].trace
    qrels, judgments, number = first.evaluator.qrels, first.judgments, first.queries[place]
    own, start = slice(*judgments.offsets[place : place + 2]), int(qrels.offsets[number])
    judged = qrels.docs.take(slice(start, qrels.offsets[number + 1])).tolist()
    grades, ranks = judgments.grades[own], np.array([each.trace.ranks[own] for each in listings])
    rankings = [listing.keys(place, judged) for listing in listings]

    is_good, reach = is_relevant(first.measure, grades), first.reach(show)
    order = np.lexsort((np.where(ranks, ranks, _LAST).min(axis=0), -grades, ~is_good))
    good, is_missed = order[: np.count_nonzero(is_good)], np.zeros(len(grades), bool)
    for row in ranks:
        is_missed[good[_missed(row[good], grades[good], reach)[:show]]] = True
    matters = is_missed | ((ranks > 0) & (ranks <= np.where(is_good, max(reach, show), show))).any(axis=0)
    for matrix in parts.values():
        matters |= (np.abs(matrix[:, own]) > NOISE).any(axis=0)
    rows = order[matters[order]]

    # An answer is never what stands at a rank, so its key is its number.
    items: dict[Hashable, int] = {
        judged[row] if qrels.match == "id" else row: at for at, row in enumerate(rows.tolist())
    }
    cards = [
        Card(judged[row], (judged[row],)) if qrels.match == "id" else card_of(qrels, start + row, f"answer {row + 1}")
        for row in rows.tolist()
    ]
    is_graded = ((grades != NOT_DRAWN) | (not judgments.is_sample))[rows].tolist()
    item_grades = [grade if known else None for grade, known in zip(grades[rows].tolist(), is_graded, strict=True)]
    listed: list[list[tuple[int, Card]]] = [[] for _ in listings]
    for listing, keys, top in zip(listings, rankings, listed, strict=True):
        for rank, key, card in zip(count(1), keys, listing.cards(place, keys[:show])):
            if (item := items.setdefault(key, len(items))) == len(cards):
                cards.append(card)
                item_grades.append(listing.chunk_grade(place, rank))
            top.append((item, card))
    if qrels.match == "id":
        _borrow_texts(cards, [judged[row] for row in rows], ranks[:, rows], listings, place)

    added = list(items)[len(rows) :]
    ranks_by_key = (dict(zip(reversed(keys), range(len(keys), 0, -1), strict=True)) for keys in rankings)
    more = np.array([[known.get(key, 0) for key in added] for known in ranks_by_key], np.int64)
    tops = [[(item, _number(card, item, cards)) for item, card in top] for top in listed]
    return Case(
        qrels.queries[number],
        cards,
        item_grades,
        [] if judgments.by_model is None else judgments.by_model[own][rows].nonzero()[0].tolist(),
        int(np.count_nonzero(is_good[rows])),
        len(good),
        np.hstack([ranks[:, rows], more]),
        {label: np.hstack([matrix[:, own][:, rows], np.zeros(more.shape)]) for label, matrix in parts.items()},
        tops,
        {card for top in tops for _, card in top} | set(is_missed[rows].nonzero()[0].tolist()),
    )


def _missed(ranks: Ints, grades: Floats, reach: int) -> Ints:
    """Those that are not within `reach`, by grade and then by rank."""
    ranks = np.where(ranks, ranks, _LAST)
    order = np.lexsort((ranks, -grades))
    return order[ranks[order] > reach]


def _borrow_texts(
    cards: list[Card], docs: list[str], ranks: Ints, listings: Sequence[WholeRankings], place: int
) -> None:
    """A judged document keeps its name, and takes the passage and text of the last run that has it."""
    for listing, row in zip(listings, ranks, strict=True):
        if listing.has_details:
            found = row.nonzero()[0].tolist()
            for item, card in zip(found, listing.cards(place, [docs[item] for item in found]), strict=True):
                card.name, cards[item] = docs[item] if card.sources else card.name, card


def _number(card: Card, item: int, cards: list[Card]) -> int:
    if card == cards[item]:
        return item
    cards.append(card)
    return len(cards) - 1
