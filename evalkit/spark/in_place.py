"""On executors: score a query in the task that reads it, so that a run that is grouped by query is not shuffled.

A task cannot know that no other has rows of its queries. So for each query that it scores, it sends a receipt through
the shuffle in the place of the rows. A receipt that meets other rows of the run there shows that the guess was wrong.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute as pc

from evalkit.core.grouped import may_repeat
from evalkit.core.ids import Ids
from evalkit.spark.batches import SCORED_BYTES, joined, record_batch
from evalkit.spark.packing import PACKED


def score_in_place(run: Iterable[Any], qrels: Any, score: Callable[[Any], Any]) -> Iterator[Any]:
    """The packed rows of a task's part of the run, with receipts for the queries that seem whole."""
    for packed in joined(run, SCORED_BYTES):
        # The first and the last query may go on in other tables.
        queries = packed["query"]
        is_edge = pc.is_in(queries, queries.take([0, len(packed) - 1]))
        if pc.all(is_edge).as_py() or not _is_grouped(packed):
            yield from packed.to_batches()
            continue
        yield from packed.filter(is_edge).to_batches()
        whole = queries.filter(pc.invert(is_edge)).unique()
        both = pyarrow.concat_tables([packed, qrels.filter(pc.is_in(qrels["query"], whole))])
        results = score(_by_query(both, whole)).serialize().to_pybytes()
        receipts = [results] + [b""] * (len(whole) - 1)
        yield record_batch(PACKED, {"query": whole, "is_run": np.ones(len(whole), bool), "receipt": receipts})


def redeem(packed: Any, schema: Any) -> tuple[list[Any], Any, bool]:
    """After the shuffle: the results that receipts carry, the rows left to score, and whether a guess was wrong."""
    receipts = packed.select(["query", "receipt"]).drop_null()
    if not len(receipts):
        return [], packed, False
    results = [pyarrow.ipc.read_record_batch(each, schema) for each in receipts["receipt"].to_pylist() if each]
    scored = receipts["query"].unique()
    is_scored = pc.is_in(packed["query"], scored)
    is_split = pc.sum(pc.and_(is_scored, packed["is_run"])).as_py() > len(scored)
    return results, packed.filter(pc.invert(is_scored)), is_split


def _is_grouped(packed: Any) -> bool:
    """Only spares a wrong guess. No value depends on it."""
    queries = Ids.from_arrow(packed["query"])
    return not pc.any(packed["is_scattered"]).as_py() and not may_repeat([queries.take(queries.changes())])


def _by_query(packed: Any, queries: Any) -> Any:
    """The rows of these queries, each query's together and in their order."""
    places = pc.index_in(packed["query"], queries)
    return packed.take(pc.sort_indices(places)[: len(places) - places.null_count])
