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
from evalkit.core.options import HINTS_ARE_FLAGS
from evalkit.inputs.system_vetoes import TagCounts, count_tags, second_list
from evalkit.inputs.vetoes import GradeCounts, RunCounts, count_grades, count_run, veto_timestamps
from evalkit.inputs.vetted_run import oriented
from evalkit.measures import Measure
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.mismatches import count_differences
from evalkit.scoring.prepare import prepare
from evalkit.scoring.sampled_qrels import SampleCounts, count_sample
from evalkit.scoring.settings import Settings
from evalkit.scoring.tie_range import at_extremes, transformed
from evalkit.spark.packing import has_several_tags, record_batch, unpack_qrels, unpack_run
from evalkit.spark.row_reader import RowReader

_BYTES_AT_ONCE = 1 << 24


class OtherCounts(NamedTuple):
    """For the notices, and for the veto of one table as both sides."""

    merged: int = 0
    repeated: int = 0
    ungraded: int = 0
    by_model: int = 0
    differences: int = 0
    unbounded: int = 0


def fields_of(kind: Any) -> dict[str, Any]:
    """The columns in which a batch's counts of this kind travel to the driver."""
    types = {int: pyarrow.int64(), str: pyarrow.string()}
    return {f"{kind.__name__}_{name}": types[type(zero)] for name, zero in kind._field_defaults.items()}


def _in_first_row(counts: Any, rows: int) -> dict[str, Any]:
    return {
        name: pyarrow.concat_arrays([pyarrow.array([type(zero)(value)], kind), pyarrow.nulls(rows - 1, kind)])
        for (name, kind), value, zero in zip(fields_of(type(counts)).items(), counts, type(counts)(), strict=True)
    }


TAG_SCHEMA = pyarrow.schema({"query": pyarrow.string()} | fields_of(TagCounts))


def count_all_tags(batches: Iterable[Any]) -> Iterator[Any]:
    """The task of a job of its own, for when the first has seen more than one tag."""
    for packed in _whole_queries(batches):
        if len(packed := packed.filter(packed["error"].is_null())):
            yield record_batch(TAG_SCHEMA, {"query": [""]} | _in_first_row(count_tags(unpack_run(packed, "")), 1))


class Task(NamedTuple):
    """Gives a row for each query of either side, with what the driver needs for the summary and the notices."""

    measures: list[Measure]
    settings: Settings
    run_reader: RowReader
    qrels_reader: RowReader
    # Only all the qrels can tell, not a batch.
    is_sample: bool

    @property
    def schema(self) -> Any:
        numbers = [f"{kind}{index}" for index in range(len(self.measures)) for kind in ("value", "term")]
        return pyarrow.schema(
            dict.fromkeys(("query", "retrieved_doc", "judged_doc", "error"), pyarrow.string())
            | dict.fromkeys(("in_run", "is_judged", "is_wanted", "is_empty", "has_match", "has_tags"), pyarrow.bool_())
            | {"fingerprint": pyarrow.int64()}
            | dict.fromkeys(("top_grade", "worst", "best", *numbers), pyarrow.float64())
            | fields_of(RunCounts)
            | fields_of(GradeCounts)
            | fields_of(OtherCounts)
            | fields_of(SampleCounts)
        )

    def run(self, batches: Iterable[Any]) -> Iterator[Any]:
        HINTS_ARE_FLAGS.set(self.run_reader.hints_are_flags)
        listed = None if isinstance(self.settings.queries, str) else IdIndex(Ids.from_strings(self.settings.queries))
        for packed in _whole_queries(batches):
            has_tags = has_several_tags(packed)
            try:
                if len(errors := packed["error"].drop_null()):
                    raise InputError(errors[0].as_py())
                counts = {name: pyarrow.compute.sum(packed[name]).as_py() for name in ("ungraded", "by_model")}
                if any(counts.values()):
                    yield record_batch(self.schema, {"query": [""]} | _in_first_row(OtherCounts(**counts), 1))
                    if not len(packed := packed.filter(packed["ungraded"].is_null())):
                        continue
                columns = self._score(packed, listed)
                yield record_batch(self.schema, columns | {"has_tags": np.full(len(columns["query"]), has_tags)})
            except InputError as error:
                yield record_batch(self.schema, {"query": [""], "error": [str(error)], "has_tags": [has_tags]})
                return

    def _score(self, packed: Any, listed: IdIndex | None) -> dict[str, Any]:
        reader, claim = self.run_reader, self.run_reader.claim
        assert claim is not None
        as_read = unpack_run(packed, reader.name)
        run = oriented(as_read, claim.meaning).replace(ranks=None, keeps_order=claim.is_in_order)
        starts = Ids.from_arrow(packed["query"].filter(pyarrow.compute.and_(packed["is_run"], packed["is_first"])))
        if reader.roles.is_listed and (veto := second_list(reader.name, [starts])):
            raise veto
        qrels = unpack_qrels(packed, self.qrels_reader.name).replace(origin=self.qrels_reader.origin)
        veto_timestamps(qrels, self.qrels_reader.roles.may_be_ratings)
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
        columns |= _in_first_row(count_run(as_read, claim), count)
        if not len(qrels):
            # This also refuses what local scoring refuses.
            return columns | _in_first_row(OtherCounts(merged=prepare(run, self.settings).merged), count)

        options: dict[str, Any] = self.settings._asdict() | {"queries": "judged"}
        evaluator = Evaluator(qrels.checked(True) if qrels.groups else qrels, self.measures, strict=False, **options)
        whole = evaluator.judge(run, transform=False)
        whole.ranking.judgments.is_sample = self.is_sample
        judged = whole._replace(ranking=transformed(whole.ranking, self.settings))
        values, first = evaluator.measure(judged).values, self.measures[0]
        has_ties = self.settings.ties == "id" and not run.keeps_order and (whole.ranking.tie_size > 1).any()
        extremes = map(first, at_extremes(whole.ranking, self.settings)) if has_ties else [values[first.label]] * 2
        for name, extreme in zip(("worst", "best"), extremes, strict=True):
            columns[name] = spread(first.terms(extreme), 0.0)
        other = OtherCounts(
            merged=whole.merged,
            repeated=0 if qrels.groups else len(qrels) - len(evaluator.qrels),
            differences=count_differences(whole.ranking, qrels.origin),
            unbounded=not first.rises_over(qrels.grades),
        )
        columns |= _in_first_row(other, count) | _in_first_row(count_grades(evaluator.qrels), count)
        columns |= _in_first_row(count_sample(evaluator.qrels.grades), count)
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
