"""The inverted lists: for each term, the documents that hold it and how often."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.parallel import map_ahead
from evalkit.retrieval.analyzer import SKIPPED, Tokens

_BATCH_WORDS = 1 << 21


class Vectors(NamedTuple):
    """Sparse rows: row i has the distinct, rising `terms[offsets[i]:offsets[i + 1]]`, each with a value."""

    offsets: Ints
    terms: Ints
    values: Floats

    @classmethod
    def summed(cls, count: int, rows: Ints, terms: Array, values: Floats | None = None) -> "Vectors":
        """`count` rows from entries in any order, each worth 1 if there are no values."""
        keys, entry = np.unique(rows << 32 | terms, return_inverse=True)
        sums = np.bincount(entry, values, len(keys)).astype(np.float64)
        return cls((keys >> 32).searchsorted(np.arange(count + 1)), keys & 0xFFFFFFFF, sums)

    @classmethod
    def counted(cls, tokens: Tokens) -> "Vectors":
        counts = cls.summed(len(tokens.offsets) - 1, segments.segment_of(tokens.offsets), tokens.terms)
        return counts.keep(counts.terms != SKIPPED)

    @property
    def rows(self) -> Ints:
        return segments.segment_of(self.offsets)

    def select(self, rows: Ints) -> "Vectors":
        entries, offsets = segments.select(self.offsets, rows)
        return Vectors(offsets, self.terms[entries], self.values[entries])

    def keep(self, wanted: Array) -> "Vectors":
        entries = wanted.nonzero()[0]
        return Vectors(entries.searchsorted(self.offsets), self.terms[entries], self.values[entries])

    def sums(self) -> Floats:
        return np.bincount(self.rows, self.values, len(self.offsets) - 1).astype(np.float64, copy=False)

    def scaled(self, factors: Array) -> "Vectors":
        """Each row times its factor."""
        return self._replace(values=self.values * factors[self.rows])

    def shares(self) -> "Vectors":
        """With each row summing to 1."""
        return self._replace(values=self.values / self.sums()[self.rows])

    def unit(self) -> "Vectors":
        rows = self.rows
        return self._replace(values=self.values / np.sqrt(np.bincount(rows, self.values**2))[rows])


def end_to_end(parts: Iterable[tuple[Ints, Ints, Floats]]) -> tuple[Ints, Ints, Floats]:
    """Of sparse rows, as offsets with their numbers and values: the rows of one part after those of another."""
    offsets, numbers, values = zip(*parts, strict=True)
    sizes = np.concatenate(list(map(segments.sizes_of, offsets)))
    return segments.offsets_of(sizes), np.concatenate(numbers), np.concatenate(values)


class Postings(NamedTuple):
    """Term t is in the rising `docs[offsets[t]:offsets[t + 1]]`. A document's length leaves out skipped words."""

    offsets: Ints
    docs: Array
    counts: Array
    lengths: Ints

    def frequencies(self, terms: Ints) -> Ints:
        """In how many documents each term is."""
        return self.offsets[terms + 1] - self.offsets[terms]

    def of(self, terms: Ints) -> tuple[Ints, Array]:
        """These terms' documents and counts, end to end."""
        lists = [slice(0), *map(slice, self.offsets[terms].tolist(), self.offsets[terms + 1].tolist())]
        docs = np.concatenate([self.docs[each] for each in lists], dtype=np.int64)
        return docs, np.concatenate([self.counts[each] for each in lists])

    def narrow_lengths(self) -> Array:
        return self.lengths.astype(np.min_scalar_type(self.lengths.max()), copy=False)

    def occurrences(self) -> Ints:
        """How often each term stands in all the documents."""
        totals = np.zeros(len(self.offsets) - 1, np.int64)
        for first, stop in segments.batches(self.offsets, _BATCH_WORDS):
            offsets = self.offsets[first : stop + 1]
            so_far = segments.offsets_of(self.counts[offsets[0] : offsets[-1]].astype(np.int64))
            totals[first:stop] = segments.sizes_of(so_far[offsets - offsets[0]])
        return totals


class _Part(NamedTuple):
    terms: Ints
    sizes: Ints
    docs: Array
    counts: Array
    lengths: Ints


def invert(tokens: Tokens, term_count: int) -> Postings:
    """The postings of documents given as tokens, a batch at a time."""
    parts = list(map_ahead(lambda span: _invert_span(tokens, *span), segments.batches(tokens.offsets, _BATCH_WORDS)))
    return _merge(parts, term_count)


def _invert_span(tokens: Tokens, first: int, stop: int) -> _Part:
    offsets = tokens.offsets[first : stop + 1]
    keys = np.left_shift(tokens.terms[offsets[0] : offsets[-1]], 32, dtype=np.int64)
    lengths = segments.sizes_of(offsets)
    keys |= np.arange(first, stop).repeat(lengths)
    keys.sort()
    skipped, keys = np.split(keys, [keys.searchsorted((SKIPPED + 1) << 32)])
    lengths -= np.bincount(skipped - first, minlength=len(lengths))
    pairs = _runs(keys)
    keys, counts = keys[pairs[:-1]], segments.sizes_of(pairs)
    terms = keys >> 32
    lists = _runs(terms)
    narrow_counts = counts.astype(np.min_scalar_type(counts.max(initial=0)))
    return _Part(terms[lists[:-1]], segments.sizes_of(lists), keys.astype(np.uint32), narrow_counts, lengths)


def _runs(values: Ints) -> Ints:
    return segments.offsets_at(segments.changes(values, np.zeros(1, np.int64)))


def _merge(parts: Sequence[_Part], term_count: int) -> Postings:
    filled = np.zeros(term_count, np.int64)
    earlier = []
    for part in parts:
        earlier.append(filled[part.terms])
        filled[part.terms] += part.sizes
    offsets = segments.offsets_of(filled)
    docs = np.empty(offsets[-1], np.uint32)
    counts = np.empty(offsets[-1], np.result_type(*{part.counts.dtype for part in parts}))

    def place(number: int) -> None:
        part = parts[number]
        places = segments.ranges(offsets[part.terms] + earlier[number], part.sizes)
        docs[places], counts[places] = part.docs, part.counts

    list(map_ahead(place, range(len(parts))))
    return Postings(offsets, docs, counts, np.concatenate([part.lengths for part in parts]))
