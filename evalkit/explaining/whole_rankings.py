"""Whole rankings with their ids. Scoring keeps only where the judged documents landed, so the run is read again."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from evalkit.core.arrays import Ints
from evalkit.core.id_index import IdIndex
from evalkit.core.qrels import DETAILS_OF
from evalkit.core.run import Run
from evalkit.explaining.cards import Card, card_of
from evalkit.explaining.trace import Trace
from evalkit.inputs.load import open_rows
from evalkit.measures.answers import AnswerRanking
from evalkit.scoring.text_overlap import folded


class WholeRankings:
    """Holds only the queries at `places` among the scored ones."""

    def __init__(self, trace: Trace, places: Ints) -> None:
        self.trace, evaluator = trace, trace.evaluator
        wanted = IdIndex(evaluator.qrels.queries.take(trace.queries[places]))

        def ranked(block: Run) -> Run | None:
            if not len(block := block.select(wanted.match(block.queries)[0])):
                return None
            # Rows carry their lines along, so numbers in their place lead back to each document's best passage.
            counted = evaluator.in_order(block.replace(lines=np.arange(len(block))))
            assert counted.lines is not None
            passages = block.take(counted.lines, counted.offsets)
            own = {"passage": np.array(passages.docs.tolist(), object)} if evaluator.settings.parent else {}
            return counted.replace(details={**passages.details, **own}, lines=None).compact()

        rows = open_rows(trace.source, **evaluator.reading.options("run"))
        rows.keep_details(["text", "title", *DETAILS_OF[evaluator.qrels.match]])
        self._rankings = {
            place: block.span(number, number + 1)
            for block in (rows.map_blocks(ranked) if len(places) else ())
            if block is not None
            for number, place in enumerate(places[wanted.find(block.queries)].tolist())
        }
        self.has_details = any(run.details for run in self._rankings.values())
        # By query and rank: each piece's answer, start within its chunk, and length.
        self._pieces: dict[tuple[int, int], list[tuple[int, int, int]]] = defaultdict(list)
        if isinstance(ranking := trace.ranking, AnswerRanking):
            overlaps, kept = ranking.overlaps, np.isin(ranking.pieces[0], places)
            columns = (*ranking.pieces, overlaps.at, overlaps.end - overlaps.start)
            for place, rank, answer, at, length in zip(*(each[kept].tolist() for each in columns), strict=True):
                self._pieces[place, rank].append((answer, at, length))

    def keys(self, place: int, judged: Sequence[str]) -> Sequence[Hashable]:
        """What stands at each rank: a document's id, or whatever tells chunks apart. `judged` are the query's qrels."""
        ranking = self.trace.ranking
        if not (length := int(ranking.retrieved[place])):
            return []
        run = self._rankings[place]
        if isinstance(ranking, AnswerRanking):
            names = [name for name in (*run.span_names, "text") if name in run.details][:2]
            return list(zip(run.docs, *(map(str, run.details[name]) for name in names), strict=True))[:length]
        # The scoring's own ranks come first, since the rule for ties or `judged_only` may have moved them.
        rows = slice(*ranking.offsets[place : place + 2])
        numbers = (ranking.judgment[rows] - ranking.judgments.offsets[place]).tolist()
        placed, known = dict(zip(ranking.rank[rows].tolist(), numbers, strict=True)), set(judged)
        others = (doc for doc in run.docs.tolist() if doc not in known)
        return [judged[placed[rank]] if rank in placed else next(others) for rank in range(1, length + 1)]

    def cards(self, place: int, keys: Sequence[Hashable]) -> list[Card]:
        """Of any documents that are among the query's `keys`, or of its first chunks."""
        if not keys:
            return []
        run = self._rankings[place]
        if isinstance(self.trace.ranking, AnswerRanking):
            return [self._chunk(run, place, rank) for rank in range(1, len(keys) + 1)]
        if not run.details:
            return [Card(doc, (doc,)) for doc in map(str, keys)]
        rows = {doc: row for row, doc in enumerate(run.docs.tolist())}
        return [card_of(run, rows[doc]) for doc in map(str, keys)]

    def chunk_grade(self, place: int, rank: int) -> float | None:
        """The highest of the answers of which it holds a piece."""
        return max((float(self.trace.judgments.grades[each[0]]) for each in self._pieces[place, rank]), default=None)

    def _chunk(self, run: Run, place: int, rank: int) -> Card:
        card, trace = card_of(run, rank - 1, "chunk"), self.trace
        qrels, pieces = (
            trace.evaluator.qrels,
            [it for it in self._pieces[place, rank] if trace.judgments.grades[it[0]] > 0],
        )
        if qrels.match == "span":
            card.answers = tuple((at, at + length) for _, at, length in pieces)
        elif qrels.match == "text":
            card = card if "text" in run.details else Card("chunk", text=run.docs[rank - 1])
            shift, chunk = qrels.offsets[trace.queries[place]] - trace.judgments.offsets[place], folded(card.text)
            # A short piece is booked to the chunk that completes it, which does not hold it.
            card.answers = tuple(
                _unfolded(card.text, at, at + length)
                for answer, at, length in pieces
                if chunk[at : at + length] in folded(qrels.details["text"][answer + shift])
            )
        return card


def _unfolded(text: str, start: int, end: int) -> tuple[int, int]:
    """Where a stretch of the folded text lies in the text itself."""

    def length_to(place: int) -> int:
        return len(folded(text[:place]))

    places = range(len(text) + 1)
    return bisect_right(places, start, key=length_to) - 1, bisect_left(places, end, key=length_to)
