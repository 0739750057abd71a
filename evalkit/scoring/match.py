"""Find the judged documents of a run and rank them."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.core.id_index import IdIndex
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.measures import Placements
from evalkit.scoring.order import ScoreOrder
from evalkit.scoring.prepare import exclusions_of, first_chunks, prepare
from evalkit.scoring.settings import Settings

if TYPE_CHECKING:
    from evalkit.measures.answers import Overlaps

SAMPLE_SIZE = 4


class Matched(NamedTuple):
    """Some whole queries of a run, reduced to what measures and notices need.

    `query` is each one's number in the qrels, or -1; `placements.query` counts the queries of this part. `merged`
    counts the rows that repeated a document, and `keeps_order` says that the input itself settled its ties.
    Against answers, `is_met` says that the run has texts, or chunks of a document that holds an answer.
    """

    query: Ints
    retrieved: Ints
    placements: Placements
    sample_unjudged_queries: list[str]
    sample_docs: list[str]
    merged: int = 0
    keeps_order: bool = False
    overlaps: "Overlaps | None" = None
    is_met: bool = False


class RunMatcher:
    """The qrels, indexed on first use for runs that are held as columns."""

    def __init__(self, qrels: Qrels, settings: Settings) -> None:
        self._qrels, self._settings, self._exclusions = qrels, settings, exclusions_of(qrels, settings)

    @cached_property
    def indexes(self) -> tuple[IdIndex, IdIndex]:
        return IdIndex(self._qrels.queries), IdIndex(self._qrels.docs, self._qrels.offsets)

    def in_order(self, run: Run) -> Run:
        """All the documents that count, in the order in which `match` places the judged ones."""
        return first_chunks(prepare(run, self._settings, self._exclusions), self._settings, None)

    def match(self, run: Run) -> Matched:
        queries, docs = self.indexes
        run = prepare(run, self._settings, self._exclusions)
        query, sizes = queries.find(run.queries), run.sizes
        rows, judgments = docs.match(run.docs, query, sizes)
        order = ScoreOrder(run.offsets, run.scores, self._settings.precision if run.scored else "float64")
        placements = order.place(
            rows, judgments, None if self._settings.ties == "file" or run.keeps_order else run.docs.take
        )
        return Matched(
            query,
            sizes,
            placements if run.scored else placements._replace(score=np.full(len(rows), np.nan)),
            [run.queries[index] for index in (query < 0).nonzero()[0][:SAMPLE_SIZE]],
            [] if len(rows) else [run.docs[row] for row in range(min(len(run), SAMPLE_SIZE))],
            run.merged,
            run.keeps_order,
        )


def join(parts: list[Matched]) -> Matched:
    if len(parts) == 1:
        return parts[0]
    bases = segments.offsets_of(np.array([len(part.query) for part in parts]))
    shifted = [part.placements._replace(query=part.placements.query + bases[at]) for at, part in enumerate(parts)]
    return Matched(
        np.concatenate([part.query for part in parts]),
        np.concatenate([part.retrieved for part in parts]),
        Placements(*map(np.concatenate, zip(*shifted, strict=True))),
        [query for part in parts for query in part.sample_unjudged_queries][:SAMPLE_SIZE],
        [doc for part in parts for doc in part.sample_docs][:SAMPLE_SIZE],
        sum(part.merged for part in parts),
        parts[0].keeps_order,
        parts[0].overlaps and parts[0].overlaps.join([part.overlaps for part in parts if part.overlaps]),
        any(part.is_met for part in parts),
    )
