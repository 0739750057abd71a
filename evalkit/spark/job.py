"""On the driver: one pass of Spark over the run, and the totals of its results."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from evalkit.inputs.system_vetoes import TagCounts
from evalkit.scoring.match import SAMPLE_SIZE
from evalkit.spark.counts import COUNTS_OF_SCORING, C, counts_in, sums_of
from evalkit.spark.in_place import score_in_place
from evalkit.spark.sources import Source, map_batches
from evalkit.spark.task import TAG_SCHEMA, Task, count_all_tags

# Packed qrels up to this size go to every task. Beside its ids and grades, a packed row takes about `_ROW_BYTES`.
_BROADCAST_BYTES, _ROW_BYTES = 1 << 25, 100


class Job:
    """`rows` are the cached results of `task`, and `totals` is the one row that adds them up.

    Args:
        qrels: packed rows on the cluster.
        small_qrels: the same as an Arrow table, with which tasks score in place.
    """

    def __init__(self, task: Task, run: Source, qrels: Any, small_qrels: Any | None) -> None:
        self.task = task
        self.is_scored = "is_wanted and in_run" if task.settings.queries == "shared" else "is_wanted"
        self._flags = {
            "judged": "is_judged",
            "run": "in_run",
            "wanted": "is_wanted",
            "missing": "is_wanted and not in_run",
            "unjudged": "not is_judged",
            "empty": "is_wanted and is_empty",
            "scored": self.is_scored,
            "matched": f"{self.is_scored} and has_match",
        }
        in_place = partial(score_in_place, qrels=small_qrels, score=task.score)
        packed = run.packed(task.run_reader, iter if small_qrels is None else in_place)
        self.rows = map_batches(_by_query(packed.union(qrels)), task.after_shuffle, task.schema)
        self.totals = _cached_totals(self.rows, run, self._aggregates())

    def counts(self, kind: type[C]) -> C:
        return counts_in(self.totals, kind)

    def some_queries(self, flag: str) -> list[str]:
        """The first few ids of those that this total counts."""
        flagged = self.rows.where(self._flags[flag]).select("query")
        return [row.query for row in flagged.orderBy("query").head(SAMPLE_SIZE)]

    def _aggregates(self) -> list[str]:
        terms = *(f"term{index}" for index in range(len(self.task.measures))), "worst", "best"
        largest = "top_grade", "error", "has_tags", "is_split", "retrieved_doc", "judged_doc"
        return [
            *(f"count_if({flag}) as {name}" for name, flag in self._flags.items()),
            *(f"sum(if({self.is_scored}, {name}, 0)) as {name}" for name in terms),
            *sums_of(*COUNTS_OF_SCORING),
            *(f"max({name}) as {name}" for name in largest),
            "bit_xor(fingerprint) as fingerprint",
        ]


@contextmanager
def packed_qrels(source: Source) -> Iterator[tuple[Any, Any | None]]:
    """The packed rows, cached on the cluster, and if they are small also as an Arrow table."""
    packed = source.packed(source.reader)
    cells = " + ".join(f"ifnull(octet_length(`{name}`), 0)" for name, kind in packed.dtypes if kind == "binary")
    (size,) = _cached_totals(packed, source, [f"sum({cells} + octet_length(query) + {_ROW_BYTES}L)"])
    try:
        yield packed, packed.toArrow() if size and size <= _BROADCAST_BYTES else None
    finally:
        packed.unpersist()


def count_tags_of(run: Source, column: str) -> TagCounts:
    rows = map_batches(_by_query(run.packed(run.reader._replace(tag=column))), count_all_tags, TAG_SCHEMA)
    return counts_in(rows.selectExpr(*sums_of(TagCounts)).first(), TagCounts)


def _by_query(packed: Any) -> Any:
    return packed.repartition("query").sortWithinPartitions("query", "position")


def _cached_totals(rows: Any, source: Source, aggregates: list[str]) -> Any:
    """Compute and cache the rows that come from this source, and add them up."""
    # Small shuffle partitions are otherwise not merged under a cache, and each task in Python has a fixed cost.
    wanted = {"spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true"}
    if not source.reader.roles.is_listed:
        # To bound a batch's bytes, Spark measures it after every row, which more than doubles the job's time.
        wanted["spark.sql.execution.arrow.maxBytesPerBatch"] = str(2**31 - 1)
    settings = rows.sparkSession.conf
    before = {name: settings.get(name) for name in wanted}
    try:
        for name, value in wanted.items():
            settings.set(name, value)
        return rows.persist().selectExpr(*aggregates).first()
    except BaseException:
        rows.unpersist()
        raise
    finally:
        for name, value in before.items():
            settings.set(name, value)
