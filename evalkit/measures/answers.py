"""A ranking of chunks against answers that are stretches of text, however either side was cut."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.measures.hits import total
from evalkit.measures.judgments import Judgments
from evalkit.measures.ranking import JudgedRanking, Placements

# The measures of documents that also have a meaning on answers. One chunk may bring several answers, which a sum of
# discounts must see on ranks of their own, or it could beat the ideal ranking; and precision counts that chunk once.
_AS_FOUND = ("RR", "Success", "R", "hits", "NumQ", "NumRel", "NumRet", "NumRelRet")
_ON_OWN_RANKS = ("nDCG", "DCG", "IDCG", "AP")
ON_ANSWERS = (*_AS_FOUND, *_ON_OWN_RANKS, "P")


class Answers(NamedTuple):
    """Each judgment as a stretch of one line, on which those of different queries or documents lie apart."""

    judgments: Judgments
    start: Ints
    end: Ints

    def length(self, rel: float) -> Floats:
        """Per query, of its relevant answers. What two of them share counts once."""

        def compute() -> Floats:
            rows = (self.judgments.grades >= rel).nonzero()[0]
            rows = rows[self.start[rows].argsort()]
            added = new_lengths(self.start[rows], self.end[rows])
            return total(self.judgments.query[rows], added, self.judgments.query_count)

        return self.judgments.remember(("answers' length", rel), compute)


class Overlaps(NamedTuple):
    """Some queries' chunks in rank order, and the pieces of answers that they hold.

    Attributes:
        cost: each chunk's characters, as a budget counts them.
        size: each chunk's length in the unit of the answers, which for texts leaves out white space.
        chunk: for each piece, the chunk that holds it.
        judgment: its answer's row in the qrels.
        start: where it starts on the line of `Answers`; likewise `end`.
        at: where it starts within its chunk.
    """

    cost: Ints
    size: Ints
    chunk: Ints
    judgment: Ints
    start: Ints
    end: Ints
    at: Ints

    @classmethod
    def join(cls, parts: list["Overlaps"]) -> "Overlaps":
        bases = segments.offsets_of(np.array([len(part.cost) for part in parts]))
        shifted = [part._replace(chunk=part.chunk + base) for part, base in zip(parts, bases, strict=False)]
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))

    def of_chunks(self, chunks: Ints) -> "Overlaps":
        places = np.full(len(self.cost), -1)
        places[chunks] = np.arange(len(chunks))
        kept = (places[self.chunk] >= 0).nonzero()[0]
        pieces = (column[kept] for column in self[3:])
        return Overlaps(self.cost[chunks], self.size[chunks], places[self.chunk[kept]], *pieces)


class AnswerRanking(JudgedRanking):
    """Its rows are answers, each at the rank where it was found. `queries` numbers its queries as the qrels do."""

    def __init__(self, ranking: JudgedRanking, overlaps: Overlaps, answers: Answers, queries: Ints) -> None:
        super().__init__(ranking.judgments, ranking.retrieved, ranking.placements)
        self.overlaps, self._answers, self._queries = overlaps, answers, queries
        self._chunk_offsets = segments.offsets_of(self.retrieved)

    def cut(self, depth: int | None) -> "AnswerRanking":
        if depth is None:
            return self
        chunks = segments.ranges(self._chunk_offsets[:-1], self.length(depth))
        return AnswerRanking(super().cut(depth), self.overlaps.of_chunks(chunks), self._answers, self._queries)

    def keeping(self, rows: Ints) -> "AnswerRanking":
        return AnswerRanking(super().keeping(rows), self.overlaps, self._answers, self._queries)

    def keeping_pieces(self, pieces: Bools) -> "AnswerRanking":
        """As if the chunks held no other pieces of answers, to the measures that count characters."""
        overlaps = Overlaps(*self.overlaps[:2], *(column[pieces] for column in self.overlaps[2:]))
        return AnswerRanking(self, overlaps, self._answers, self._queries)

    @cached_property
    def pieces(self) -> tuple[Ints, Ints, Ints]:
        """For each piece of `overlaps`: its query, its chunk's rank, and its answer's row in `judgments`."""
        query = self._query_of_chunk[self.overlaps.chunk]
        shifts = self.judgments.offsets[:-1] - self._answers.judgments.offsets[self._queries]
        return query, self.overlaps.chunk - self._chunk_offsets[query] + 1, self.overlaps.judgment + shifts[query]

    def seen_by(self, name: str, capped: bool, rel: float | None) -> JudgedRanking:
        if name != "P" and name not in _ON_OWN_RANKS and not capped:
            return self
        rows = self.placements.take(self.grade > 0 if rel is None else self.grade >= rel)
        offsets = rows.query.searchsorted(np.arange(self.query_count + 1))
        if name == "P":
            return JudgedRanking(self.judgments, self.retrieved, rows.take(segments.changes(rows.rank, offsets)))
        # Each takes the first rank from its own on that no earlier answer has.
        place, apart = segments.positions(offsets), rows.query * (int(self.retrieved.max()) + len(rows.rank) + 1)
        rank = np.maximum.accumulate(rows.rank - place + apart) - apart + place
        return JudgedRanking(self.judgments, self.retrieved, rows._replace(rank=rank, tie_start=rank))

    def characters(self, k: int | None, budget: int | None, rel: float) -> tuple[Floats, Floats, Floats]:
        """Per query: the length of the answers that are retrieved, of all that is retrieved, and of all answers."""
        overlaps, pieces, query = self.overlaps, self._pieces_in_order, self._query_of_chunk
        kept = overlaps.size.astype(np.float64)
        if k is not None:
            kept *= segments.positions(self._chunk_offsets) < k
        if budget is not None:
            spent = segments.offsets_of(overlaps.cost)
            left = budget - (spent[:-1] - spent[self._chunk_offsets[query]])
            is_cut = left < overlaps.cost
            kept[is_cut] = np.rint(kept[is_cut] * np.maximum(left[is_cut], 0) / np.maximum(overlaps.cost[is_cut], 1))
        chunk, start = overlaps.chunk[pieces], overlaps.start[pieces]
        end = np.minimum(overlaps.end[pieces], start + kept[chunk].astype(np.int64) - overlaps.at[pieces])
        counts = (end > start) & (self._answers.judgments.grades[overlaps.judgment[pieces]] >= rel)
        found = total(query[chunk[counts]], new_lengths(start[counts], end[counts]), self.query_count)
        # Two answers that are given as texts may lie in the same characters.
        retrieved = np.maximum(total(query, kept, self.query_count), found)
        return found, retrieved, self._answers.length(rel)[self._queries]

    @cached_property
    def _pieces_in_order(self) -> Ints:
        return self.overlaps.start.argsort()

    @cached_property
    def _query_of_chunk(self) -> Ints:
        return segments.segment_of(self._chunk_offsets)


def place_answers(overlaps: Overlaps, answers: Answers, offsets: Ints, share: float) -> Placements:
    """Each answer at the first rank by which the chunks hold `share` of it, and at least a character."""
    lengths = answers.end - answers.start
    # Answers may overlap, so here each gets a stretch of the line to itself.
    shift = (segments.offsets_of(lengths)[:-1] - answers.start)[overlaps.judgment]
    order = (overlaps.start + shift).argsort()
    start, end, chunk = (overlaps.start + shift)[order], (overlaps.end + shift)[order], overlaps.chunk[order]
    groups = segments.offsets_at(segments.changes(overlaps.judgment[order], np.array([0, len(order)])))
    judgment, group = overlaps.judgment[order[groups[:-1]]], segments.segment_of(groups)
    needed = np.maximum(share * lengths[judgment] - 1e-6, 0.5)

    def is_found_by(last: Ints) -> Ints:
        rows = (chunk <= last[group]).nonzero()[0]
        return total(group[rows], new_lengths(start[rows], end[rows]), len(judgment)) >= needed  # type: ignore[return-value]

    low, high = np.minimum.reduceat(chunk, groups[:-1]), np.maximum.reduceat(chunk, groups[:-1])
    is_found = is_found_by(high)
    while (is_found & (low < high)).any():
        middle = (low + high) // 2
        is_enough = is_found_by(middle)
        low, high = np.where(is_enough, low, np.minimum(middle + 1, high)), np.where(is_enough, middle, high)
    found = is_found.nonzero()[0]
    found = found[np.lexsort((-answers.judgments.grades[judgment[found]], high[found]))]
    query = offsets.searchsorted(high[found], "right") - 1
    rank = high[found] - offsets[query] + 1
    return Placements(query, rank, judgment[found], np.full(len(rank), np.nan), rank, np.ones_like(rank))


def new_lengths(start: Ints, end: Ints) -> Ints:
    """For stretches in order of their starts, how much of each no earlier one covers."""
    reached = np.maximum.accumulate(end)
    added: Ints = reached - np.maximum(start, np.concatenate([start[:1], reached[:-1]]))
    return added
