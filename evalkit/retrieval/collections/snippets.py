"""Mark a query's words in a text as the analyzer would match them, and choose the stretch that shows most of them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from evalkit.retrieval.analyzer import SKIPPED, Analyzer, Vocabulary

# Plain text in order, each piece with whether it is marked.
Pieces: TypeAlias = list[tuple[str, bool]]
# Where a mark starts and ends, and the term that it stands for.
Mark: TypeAlias = tuple[int, int, int]
# In a text of `_Kinds`: a word, a character that stands alone, or the first of a pair.
_UNIT = re.compile(r"w+|(?<!p)p(?!p)|p(?=(p))")


class Marker:
    """It remembers the words that it has stemmed, so keep one for many texts. It serves one thread at a time."""

    def __init__(self, language: str | None = None) -> None:
        analyzer = Analyzer.create(language)
        self._vocabulary, self._kinds = Vocabulary(analyzer), _Kinds(analyzer)
        self._terms: dict[str, list[int]] = {}

    def marked(self, text: str, query: str) -> Pieces:
        """The pieces join to the whole text, unchanged."""
        return pieces(text, self.marks(text, query))

    def marks(self, text: str, query: str) -> list[Mark]:
        wanted = {term for _, _, term in self._located(query)}
        return [mark for mark in self._located(text) if mark[2] in wanted] if wanted else []

    def _located(self, text: str) -> list[Mark]:
        spans = [(unit.start(), unit.end(unit.lastindex or 0)) for unit in _UNIT.finditer(text.translate(self._kinds))]
        words = [text[start:end] for start, end in spans]
        if new := [word for word in set(words) if word not in self._terms]:
            terms = iter(self._vocabulary.read(new).tolist())
            self._terms |= {word: [term for term in iter(terms.__next__, -1) if term != SKIPPED] for word in new}
        return [(*span, term) for span, word in zip(spans, words, strict=True) for term in self._terms[word]]


def pieces(text: str, marks: Iterable[Mark]) -> Pieces:
    """Marks come in the order of their starts. Those that touch or overlap become one piece."""
    cuts = [0, 0]
    for start, end, _ in marks:
        if start <= cuts[-1]:
            cuts[-1] = max(cuts[-1], end)
        else:
            cuts += [start, end]
    parts = enumerate(zip(cuts, [*cuts[1:], len(text)], strict=True))
    return [(text[start:end], number % 2 == 0) for number, (start, end) in parts if start < end]


def excerpt(text: str, marks: Sequence[Mark], length: int) -> Pieces:
    """About `length` characters, with `…` where the text goes on."""
    start, end = window(text, marks, length)
    within = [
        (max(first - start, 0), last - start, term) for first, last, term in marks if last > start and first < end
    ]
    before, after = "…" * (start > 0), "…" * (end < len(text))
    shift = len(before)
    moved = [(first + shift, min(last, end - start) + shift, term) for first, last, term in within]
    return pieces(before + text[start:end] + after, moved)


def window(text: str, marks: Sequence[Mark], length: int) -> tuple[int, int]:
    """The earliest stretch with the most different terms, with a little of what leads up to them, in whole words."""
    if len(text) <= length:
        return 0, len(text)
    held: Counter[int] = Counter()
    first, most, start = 0, 0, 0
    for number, (_, last, term) in enumerate(marks):
        held[term] += 1
        while first < number and last - marks[first][0] > length * 0.8:
            held -= Counter([marks[first][2]])
            first += 1
        if len(held) > most:
            most, start = len(held), 0 if last <= length * 0.9 else marks[first][0] - length // 10
    start = min(max(start, 0), len(text) - length)
    end, slack = start + length, length // 10
    if start:
        start = text.find(" ", start - 1, start + slack) + 1 or start
    if end < len(text) and (space := text.rfind(" ", end - slack, end + 1)) > start:
        end = space
    return start, end


class _Kinds(dict[int, str]):
    """For `str.translate`: a space between words, `w` within one, and `p` for a character that is indexed in pairs."""

    def __init__(self, analyzer: Analyzer) -> None:
        super().__init__({0: " "})
        self._analyzer = analyzer

    def __missing__(self, code: int) -> str:
        words = self._analyzer.words(f"0{chr(code)}0")
        self[code] = kind = " " if words == ["0", "0"] else "p" if len(words) > 2 and words[0] == "0" else "w"
        return kind
