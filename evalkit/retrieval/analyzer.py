"""From text to terms: Unicode-aware words, stop words and Snowball stems."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Ints
from evalkit.core.arrow_buffers import text_offsets, to_numpy
from evalkit.core.errors import InputError, require_choice
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead

# The term of a word that takes a position but is not searched for.
SKIPPED = 0
MAX_WORD_LENGTH = 255
_GROUP_BYTES, _READ_BYTES = 1 << 26, 1 << 16
# Ends a chunk; `cut` leaves none in a text.
_END = "\0"
# Lucene's list, which bm25s uses too.
_ENGLISH_STOPWORDS = (
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these they this "
    "to was will with"
)
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Korean has spaces, but joins particles to its nouns.
_HANGUL = "\uac00-\ud7a3"
_LANGUAGES = {
    **dict.fromkeys(("en", "eng"), "english"),
    **dict.fromkeys(("tr", "tur"), "turkish"),
    # Pairs of characters have no stems.
    **dict.fromkeys(("zh", "zho", "chinese", "ja", "jpn", "japanese", "ko", "kor", "korean", "th", "thai"), "none"),
}


@dataclass(frozen=True)
class Analyzer:
    """The settings that turn text into terms. An index keeps its own, so that queries are treated as documents were.

    Text is normalised (NFKC), case-folded, and cut at everything but letters, marks, digits and `_`. Chinese, Japanese,
    Korean, Thai, Lao, Khmer and Burmese are cut into overlapping pairs of characters, whatever the `language`. A word
    of more than {MAX_WORD_LENGTH} characters is skipped.

    Attributes:
        language: A Snowball stemmer, by name or code. `zh`, `ja`, `ko`, `th` and `none` have no stemmer.
        stopwords: By default Lucene's list for English, and none for other languages. In a file of them, a comment
            starts at `#`, or at `|` as in Snowball's lists.
        min_length: The default of 2 follows bm25s and scikit-learn. Use 1 if "vitamin C" must differ from "vitamin D".
    """

    language: str
    stopwords: tuple[str, ...]
    min_length: int
    pairs_hangul: bool = True

    @classmethod
    def create(
        cls,
        language: str | None = None,
        stopwords: Iterable[str] | None = None,
        min_length: int | None = None,
        pairs_hangul: bool = True,
    ) -> "Analyzer":
        import Stemmer

        language = (language or "english").lower()
        language = _LANGUAGES.get(language, language)
        if not has_stemmer(language):
            require_choice(
                "language", language, [*Stemmer.algorithms(), "chinese", "japanese", "korean", "thai", "none"]
            )
        if min_length is not None and min_length < 1:
            raise InputError(f"the shortest word has at least 1 character, not {min_length}")
        if stopwords is None:
            stopwords = _ENGLISH_STOPWORDS if language in ("english", "porter") else ""
        text = stopwords if isinstance(stopwords, str) else " ".join(stopwords)
        plain = cls(language, (), min_length or 2, pairs_hangul)
        return replace(plain, stopwords=tuple(sorted(set(plain.words(text)))))

    @property
    def paired(self) -> re.Pattern[str]:
        """A stretch of the characters that are indexed in overlapping pairs."""
        return re.compile(f"[{_UNSPACED}{_HANGUL * self.pairs_hangul}]+")

    def words(self, text: str) -> list[str]:
        # Symbols go before NFKC too, or a trade mark sign would become two more letters of its word.
        text = unicodedata.normalize("NFKC", text.translate(_SEPARATORS))
        if self.language == "turkish":
            text = text.replace("I", "\u0131")
        return self.paired.sub(_pairs, text.replace("\u0130", "i").casefold().translate(_SEPARATORS)).split()


def has_stemmer(language: str) -> bool:
    """Snowball knows languages by their ISO 639 codes too."""
    import Stemmer

    try:
        Stemmer.Stemmer(language)
    except (KeyError, UnicodeError):
        return False
    return True


class Chunks(NamedTuple):
    """Texts cut at ASCII spaces and punctuation: text i is `distinct[codes[offsets[i]:offsets[i + 1]]]`."""

    distinct: Any
    codes: Any
    offsets: Ints


class Tokens(NamedTuple):
    """The term of each word: text i is `terms[offsets[i]:offsets[i + 1]]`."""

    terms: Array
    offsets: Ints


# Capital I stays, because its lower case depends on the language.
_ASCII_CUTS = bytes(
    byte if byte > 127 or chr(byte) in "I_" else ord(chr(byte).lower() if chr(byte).isalnum() else " ")
    for byte in range(256)
)


def cut(texts: Any) -> Chunks:
    """The quick first step, on an Arrow array of large strings. It leaves Python only the distinct chunks to read."""
    import pyarrow
    import pyarrow.compute

    offsets, data = text_offsets(texts), texts.buffers()[2]
    spaced = bytes(memoryview(data or b"")[offsets[0] : offsets[-1]]).translate(_ASCII_CUTS)
    buffers = [None, pyarrow.py_buffer(offsets - offsets[0]), pyarrow.py_buffer(spaced)]
    lists = pyarrow.compute.ascii_split_whitespace(pyarrow.Array.from_buffers(texts.type, len(texts), buffers))
    encoded = lists.values.dictionary_encode()
    return Chunks(encoded.dictionary, encoded.indices, _integers(lists.offsets).astype(np.int64))


class Vocabulary:
    """Numbers terms from 1 as it meets them."""

    def __init__(self, analyzer: Analyzer) -> None:
        import Stemmer

        self._analyzer = analyzer
        self._stem = list if analyzer.language == "none" else Stemmer.Stemmer(analyzer.language, 0).stemWords
        self._numbers = {"": SKIPPED}

    def terms(self) -> Ids:
        return Ids.from_strings(self._numbers)

    def tokens(self, texts: Any) -> Tokens:
        return next(self.batch_tokens([cut(texts)]))

    def batch_tokens(self, batches: Iterable[Chunks]) -> Iterator[Tokens]:
        """Batches are read in groups, because they share most of their chunks."""
        group: list[Chunks] = []
        for chunks in batches:
            group.append(chunks)
            if sum(each.distinct.nbytes for each in group) > _GROUP_BYTES:
                yield from self._group_tokens(group)
                group = []
        yield from self._group_tokens(group) if group else ()

    def _group_tokens(self, group: list[Chunks]) -> Iterator[Tokens]:
        import pyarrow

        merged = pyarrow.concat_arrays([chunks.distinct for chunks in group]).dictionary_encode()
        spans = segments.batches(text_offsets(merged.dictionary), _READ_BYTES)
        terms = np.concatenate([self.read(merged.dictionary[slice(*span)].to_pylist()) for span in spans])
        ends = (terms < 0).nonzero()[0]
        of_chunks = Tokens(terms[terms >= 0], np.concatenate([[0], ends - np.arange(len(ends))]))
        codes = np.split(_integers(merged.indices), np.cumsum([len(chunks.distinct) for chunks in group])[:-1])
        return map_ahead(lambda pair: _expanded(*pair, of_chunks), zip(group, codes, strict=True))

    def read(self, chunks: list[str]) -> Array:
        """The terms of each chunk's words, and then -1."""
        words = self._analyzer.words(f" {_END} ".join([*chunks, ""]))
        numbers, is_paired = dict.fromkeys(words, SKIPPED), self._analyzer.paired.match
        shortest, stopwords, known = self._analyzer.min_length, {*self._analyzer.stopwords, _END}, self._numbers
        kept = [
            word
            for word in numbers
            if (shortest <= len(word) <= MAX_WORD_LENGTH or is_paired(word)) and word not in stopwords
        ]
        numbers.update(zip(kept, [known.setdefault(stem, len(known)) for stem in self._stem(kept)], strict=True))
        numbers[_END] = -1
        return np.fromiter(map(numbers.__getitem__, words), np.int32, len(words))


def _expanded(chunks: Chunks, numbers: Array, of_chunks: Tokens) -> Tokens:
    """The batch's tokens, where its distinct chunks have these `numbers` among `of_chunks`."""
    codes, starts = _integers(chunks.codes), of_chunks.offsets[numbers]
    sizes = of_chunks.offsets[numbers + 1] - starts
    # Nearly every chunk is one word, so the others are mended afterwards.
    only = np.full(len(sizes), -1, np.int32)
    only[sizes == 1] = of_chunks.terms[starts[sizes == 1]]
    terms = only.take(codes)
    odd = (terms < 0).nonzero()[0]
    odd_sizes, terms = sizes[codes[odd]], np.delete(terms, odd)
    if odd_sizes.any():
        words = of_chunks.terms[segments.ranges(starts[codes[odd]], odd_sizes)]
        terms = np.insert(terms, (odd - np.arange(len(odd))).repeat(odd_sizes), words)
    return Tokens(terms, chunks.offsets + segments.offsets_of(odd_sizes - 1)[odd.searchsorted(chunks.offsets)])


class _Separators(dict[int, int | None]):
    """For `str.translate`. Unlike `\\w`, it keeps combining marks, which are the vowels of Hindi or Tamil."""

    def __missing__(self, code: int) -> int | None:
        category = unicodedata.category(chr(code))
        is_invisible = (category == "Cf" and code != 0x200B) or 0xFE00 <= code <= 0xFE0F
        self[code] = kept = None if is_invisible else code if category[0] in "LMN" or code == ord("_") else ord(" ")
        return kept


_SEPARATORS = _Separators({ord(_END): ord(_END)})


def _pairs(match: re.Match[str]) -> str:
    return f" {' '.join(map(''.join, pairwise(match[0]))) or match[0]} "


def _integers(array: Any) -> Array:
    import pyarrow

    return to_numpy(pyarrow.chunked_array([array]))
