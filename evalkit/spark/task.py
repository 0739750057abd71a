"""On executors: score batches of whole queries."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.compute

from evalkit.core import segments
from evalkit.core.errors import InputError
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.inputs.guards.systems import refuse_second_lists
from evalkit.measures import Measure
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.prepare import prepare
from evalkit.scoring.settings import Settings
from evalkit.spark.packing import count_moves, has_several_tags, record_batch, unpack_qrels, unpack_run
from evalkit.spark.row_reader import Side

_BYTES_AT_ONCE = 1 << 24


class Task(NamedTuple):
    """Gives a row for each query of either side, with what the driver needs for the summary and the notices."""

    measures: list[Measure]
    settings: Settings
    run_side: Side
    qrels_name: str

    @property
    def schema(self) -> Any:
        numbers = [f"{kind}{index}" for index in range(len(self.measures)) for kind in ("value", "term")]
        return pyarrow.schema(
            dict.fromkeys(("query", "retrieved_doc", "judged_doc", "error"), pyarrow.string())
            | dict.fromkeys(("in_run", "is_judged", "is_wanted", "is_empty", "has_match", "has_tags"), pyarrow.bool_())
            | dict.fromkeys(("rises", "falls", "fingerprint"), pyarrow.int64())
            | dict.fromkeys(("top_grade", *numbers), pyarrow.float64())
        )

    def run(self, batches: Iterable[Any]) -> Iterator[Any]:
        listed = None if isinstance(self.settings.queries, str) else IdIndex(Ids.from_strings(self.settings.queries))
        for packed in _whole_queries(batches):
            has_tags = has_several_tags(packed)
            try:
                if len(errors := packed["error"].drop_null()):
                    raise InputError(errors[0].as_py())
                columns = self._score(packed, listed)
                yield record_batch(self.schema, columns | {"has_tags": np.full(len(columns["query"]), has_tags)})
            except InputError as error:
                yield record_batch(self.schema, {"query": [""], "error": [str(error)], "has_tags": [has_tags]})
                return

    def _score(self, packed: Any, listed: IdIndex | None) -> dict[str, Any]:
        side = self.run_side
        run = unpack_run(packed, side.name).replace(scored=side.meaning != "rank")
        starts = Ids.from_arrow(packed["query"].filter(pyarrow.compute.and_(packed["is_run"], packed["is_first"])))
        if side.has_lists:
            refuse_second_lists(side.name, [starts])
        qrels = unpack_qrels(packed, self.qrels_name)
        count = len(run.queries)
        index = IdIndex(run.queries)
        places, in_run = index.find(qrels.queries), np.bincount(index.find(starts), minlength=count) > 0

        def spread(values: Any, default: Any) -> Any:
            column = np.full(count, default)
            column[places] = values
            return column

        columns = {
            "query": run.queries.to_arrow(),
            "in_run": in_run,
            "is_judged": spread(True, False),
            "is_wanted": spread(True if listed is None else listed.find(qrels.queries) >= 0, False),
            "retrieved_doc": [run.docs[0] if len(run) else None] * count,
            "judged_doc": [qrels.docs[0] if len(qrels) else None] * count,
        }
        for name, moves in zip(("rises", "falls"), count_moves(packed, run, side.has_ranks), strict=True):
            columns[name] = (np.arange(count) == 0) * moves
        if not len(qrels):
            prepare(run, self.settings)  # Refuses what local scoring refuses.
            return columns

        options: dict[str, Any] = self.settings._asdict() | {"queries": "judged"}
        evaluator = Evaluator(qrels.checked(True) if qrels.groups else qrels, self.measures, strict=False, **options)
        judged = evaluator.judge(run)
        values = evaluator.measure(judged).values
        columns["is_empty"] = spread(judged.ranking.retrieved == 0, False) & in_run
        columns["has_match"] = spread(segments.sizes_of(judged.ranking.offsets) > 0, False)
        columns["top_grade"] = np.full(count, qrels.grades.max())
        columns["fingerprint"] = (np.arange(count) == 0) * np.frombuffer(
            bytes.fromhex(evaluator.qrels_fingerprint), ">i8"
        )
        for number, measure in enumerate(self.measures):
            columns[f"value{number}"] = spread(values[measure.label], 0.0)
            columns[f"term{number}"] = spread(measure.terms(values[measure.label]), 0.0)
        return columns


def _whole_queries(batches: Iterable[Any]) -> Iterator[Any]:
    """Tables of bounded size, cut between two queries. The rows come sorted by query."""
    held: list[Any] = []
    size = 0
    for batch in filter(len, batches):
        last = batch["query"][-1]
        if size > _BYTES_AT_ONCE and last != held[-1]["query"][-1]:
            cut = batch["query"].index(last).as_py()
            yield pyarrow.Table.from_batches([*held, batch[:cut]])
            held, size, batch = [], 0, batch[cut:]
        held.append(batch)
        size += batch.nbytes
    if held:
        yield pyarrow.Table.from_batches(held)
