"""On executors: score batches of whole queries."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute

from evalkit.core import segments
from evalkit.core.errors import InputError
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.options import HINTS_ARE_FLAGS
from evalkit.inputs.system_vetoes import TagCounts, count_tags, second_list
from evalkit.inputs.vetoes import count_grades, count_run, veto_timestamps
from evalkit.inputs.vetted_run import oriented
from evalkit.measures import Measure
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.mismatches import count_differences
from evalkit.scoring.prepare import prepare
from evalkit.scoring.sampled_qrels import count_sample
from evalkit.scoring.settings import Settings
from evalkit.scoring.tie_range import at_extremes, transformed
from evalkit.spark.batches import record_batch, whole_queries
from evalkit.spark.counts import COUNTS_OF_SCORING, NoticeCounts, count_fields, in_first_row
from evalkit.spark.in_place import redeem
from evalkit.spark.packing import has_several_tags, unpack_qrels, unpack_run
from evalkit.spark.row_reader import RowReader

TAG_SCHEMA = pyarrow.schema({"query": pyarrow.string()} | count_fields(TagCounts))


def count_all_tags(batches: Iterable[Any]) -> Iterator[Any]:
    """The task of a job of its own, for when the first has seen more than one tag."""
    for packed in whole_queries(batches):
        if len(packed := packed.filter(packed["error"].is_null())):
            yield record_batch(TAG_SCHEMA, {"query": [""]} | in_first_row(count_tags(unpack_run(packed, "")), 1))


@dataclass(frozen=True)
class Task:
    """Gives a row for each query of either side, with what the driver needs for the summary and the notices.

    Counts and refusals that belong to no query have rows whose `query` is empty.
    """

    measures: list[Measure]
    settings: Settings
    run_reader: RowReader
    qrels_reader: RowReader
    # Only all the qrels can tell, not a batch.
    is_sample: bool = False

    @cached_property
    def schema(self) -> Any:
        flags = "in_run", "is_judged", "is_wanted", "is_empty", "has_match", "has_tags", "is_split"
        numbers = [f"{kind}{index}" for index in range(len(self.measures)) for kind in ("value", "term")]
        return pyarrow.schema(
            dict.fromkeys(("query", "retrieved_doc", "judged_doc", "error"), pyarrow.string())
            | dict.fromkeys(flags, pyarrow.bool_())
            | {"fingerprint": pyarrow.int64()}
            | dict.fromkeys(("top_grade", "worst", "best", *numbers), pyarrow.float64())
            | count_fields(*COUNTS_OF_SCORING)
        )

    def after_shuffle(self, batches: Iterable[Any]) -> Iterator[Any]:
        HINTS_ARE_FLAGS.set(self.run_reader.hints_are_flags)
        for shuffled in whole_queries(batches):
            results, packed, is_split = redeem(shuffled, self.schema)
            yield from results
            counts = {name: pyarrow.compute.sum(packed[name]).as_py() or 0 for name in ("ungraded", "by_model")}
            if is_split or any(counts.values()):
                columns = {"query": [""], "is_split": [is_split]} | in_first_row(NoticeCounts(**counts), 1)
                yield record_batch(self.schema, columns)
                packed = packed.filter(packed["ungraded"].is_null())
            if len(packed):
                yield self.score(packed)

    def score(self, packed: Any) -> Any:
        """The results of whole queries, or one row with the refusal of them."""
        try:
            if len(errors := packed["error"].drop_null()):
                raise InputError(errors[0].as_py())
            columns = self._columns(packed)
        except InputError as error:
            columns = {"query": [""], "error": [str(error)]}
        has_tags = np.full(len(columns["query"]), has_several_tags(packed))
        return record_batch(self.schema, columns | {"has_tags": has_tags})

    @cached_property
    def _listed(self) -> IdIndex | None:
        return None if isinstance(self.settings.queries, str) else IdIndex(Ids.from_strings(self.settings.queries))

    def _columns(self, packed: Any) -> dict[str, Any]:
        reader, claim, listed = self.run_reader, self.run_reader.claim, self._listed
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
        columns |= in_first_row(count_run(as_read, claim), count)
        if not len(qrels):
            # This also refuses what local scoring refuses.
            return columns | in_first_row(NoticeCounts(merged=prepare(run, self.settings).merged), count)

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
        for_notices = NoticeCounts(
            merged=whole.merged,
            repeated=0 if qrels.groups else len(qrels) - len(evaluator.qrels),
            differences=count_differences(whole.ranking, qrels.origin),
            unbounded=not first.rises_over(qrels.grades),
        )
        columns |= in_first_row(for_notices, count) | in_first_row(count_grades(evaluator.qrels), count)
        columns |= in_first_row(count_sample(evaluator.qrels.grades), count)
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
