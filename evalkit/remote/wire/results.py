"""Scores and comparisons as messages, and back."""

import json
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.core.errors import InputError
from evalkit.core.results import to_json
from evalkit.measures import Measure, parse_measure
from evalkit.measures.registry import Definition
from evalkit.remote.wire.origins import origin_message, origin_of
from evalkit.remote.wire.settings import applied_message, options_of
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.scores import QueryCounts, Scores
from evalkit.scoring.settings import resolve_settings
from evalkit.v1 import scoring_pb2 as pb

if TYPE_CHECKING:
    from evalkit.comparing.comparison import Comparison

_PAGE_BYTES = 1 << 20


def heading_of(evaluator: Evaluator) -> bytes:
    """The fields that all of an evaluator's `Scores` messages share."""
    measures = [
        pb.ScoredMeasure(label=each.label, name=str(each), aggregate=each.definition.aggregate)
        for each in evaluator.measures
    ]
    settings, fingerprint = applied_message(evaluator.settings), evaluator.qrels_fingerprint
    return pb.Scores(measures=measures, settings=settings, qrels_fingerprint=fingerprint).SerializeToString()


def fill_scores(message: pb.Scores, heading: bytes, scores: Scores) -> None:
    """All but the queries' values."""
    message.MergeFromString(heading)
    message.notices.extend(scores.notices)
    for side, origin in scores.inputs.items():
        getattr(message, f"{side}_origin").CopyFrom(origin_message(origin._replace(unread=())))
    counts = message.counts
    counts.scored, counts.judged, counts.run, counts.missing, counts.unjudged = scores.counts
    if scores.counts.scored:
        message.summary.update(scores.summary)
    if type(scores) is not Scores:
        document = scores.to_dict(per_query=False)
        message.json = to_json(document)
        _fill_intervals(message.ci, document)
        for name, group in document.get("groups", {}).items():
            _fill_intervals(message.groups.add(name=name, queries=group["queries"], summary=group["summary"]).ci, group)


def fill_values(message: pb.Scores, scores: Scores, packed: bool, page: slice = slice(None)) -> None:
    queries, columns = scores.queries[page], [column[page] for column in scores.values.values()]
    if packed:
        message.packed_per_query.query_ids.extend(queries)
        message.packed_per_query.values = np.array(columns, "<f8").tobytes()
        return
    for query, row in zip(queries, np.array(columns).T.tolist(), strict=True):
        message.per_query.add(query_id=query).values.update(zip(scores.values, row, strict=True))


class SingleReplies:
    """What `fill_scores` and `fill_values` make of one judged query's values, in a fraction of their time."""

    def __init__(self, evaluator: Evaluator, heading: bytes) -> None:
        counts = pb.QueryCounts(scored=1, judged=len(evaluator.qrels.queries), run=1)
        self._shared = heading + pb.Scores(notices=evaluator.notices, counts=counts).SerializeToString()
        self._labels = [measure.label for measure in evaluator.measures]
        self._not_means = [measure for measure in evaluator.measures if not measure.is_mean]

    def fill(self, message: pb.Scores, query: str, values: list[float], notices: list[str], packed: bool) -> None:
        by_label = dict(zip(self._labels, values, strict=True))
        message.MergeFromString(self._shared)
        if packed:
            message.packed_per_query.query_ids.append(query)
            message.packed_per_query.values = struct.pack(f"<{len(values)}d", *values)
        else:
            message.per_query.add(query_id=query, values=by_label)
        for measure in self._not_means:
            by_label[measure.label] = measure.summarise(np.array([by_label[measure.label]], np.float64))
        message.summary.update(by_label)
        if notices:
            message.notices.extend(notices)


def labelled(measures: Sequence[pb.ScoredMeasure]) -> Callable[[Sequence[float]], dict[str, float]]:
    """What makes `{label: value}` of one query's values. As in `Evaluator.score_query`, a whole count is an int."""
    labels, counts = [each.label for each in measures], [each.label for each in measures if each.aggregate == "sum"]

    def label(values: Sequence[float]) -> dict[str, float]:
        by_label = dict(zip(labels, values, strict=False))
        for name in counts if values else ():
            if by_label[name].is_integer():
                by_label[name] = int(by_label[name])
        return by_label

    return label


def pages_of(scores: Scores, packed: bool) -> Iterator[slice]:
    row_bytes = 8 * len(scores.values) if packed else sum(len(label.encode()) + 16 for label in scores.values)
    step = max(_PAGE_BYTES // (row_bytes + 2 * max(map(len, scores.queries), default=0) + 8), 1)
    return (slice(start, start + step) for start in range(0, max(len(scores.queries), 1), step))


def scores_of(pages: Sequence[pb.Scores], options: Mapping[str, Any]) -> Scores:
    """From replies with packed values. `options` are the `resolved_options` that were sent."""
    first = pages[0]
    measures = [_measure(each.label, each.name, each.aggregate) for each in first.measures]
    queries = [query for page in pages for query in page.packed_per_query.query_ids]
    matrix = np.hstack(
        [np.frombuffer(page.packed_per_query.values, "<f8").reshape(len(measures), -1) for page in pages]
    )
    values = {measure.label: row for measure, row in zip(measures, matrix, strict=True)}
    lists = {name: options[name] for name in ("queries", "parent") if name in options}
    settings = resolve_settings()._replace(**options_of(first.settings) | lists)
    counts = QueryCounts(*(getattr(first.counts, name) for name in QueryCounts._fields))
    origins = {"run": first.run_origin, "qrels": first.qrels_origin}
    inputs = {side: origin_of(message) for side, message in origins.items() if message.format}
    scores = Scores(
        queries, measures, values, settings, counts, first.notices[:], first.qrels_fingerprint or None, inputs
    )
    return _detailed(scores, first) if first.json else scores


def fill_comparison(message: pb.Comparison, comparison: "Comparison") -> None:
    message.json = to_json(comparison.to_dict())
    message.queries, message.passed = comparison.queries, comparison.gate is not None and comparison.passed
    message.description = comparison.method["description"]
    message.conclusions.extend(comparison.conclusions)
    message.notices.extend(comparison.notices)
    for row in comparison.comparisons:
        typed = {name: row[name] for name in pb.Difference.DESCRIPTOR.fields_by_name}
        message.comparisons.add(**typed | {"ci": pb.Interval(low=row["ci"][0], high=row["ci"][1])})


def _fill_intervals(intervals: Any, part: Mapping[str, Any]) -> None:
    for label, (low, high) in (part.get("ci") or {}).items():
        intervals[label].CopyFrom(pb.Interval(low=low, high=high))


def _detailed(plain: Scores, message: pb.Scores) -> Scores:
    from evalkit.scoring.detailed_scores import DetailedScores

    document = json.loads(message.json)
    scores = DetailedScores(plain, document.get("confidence_level", 0.95))
    for name in document.keys() - plain.to_dict().keys() | {"summary"}:
        setattr(scores, name, document[name])
    return scores


@lru_cache(1024)
def _measure(label: str, name: str, aggregate: str) -> Measure:
    try:
        known = parse_measure(name)
    except InputError:
        # Installed on the server alone. Its name and its way of summing up are all that its values need here.
        traits = {"aggregate": aggregate, "lower_is_better": False, "bounds": (-np.inf, np.inf), "at": "k"}
        return Measure(Definition(name, _elsewhere, **traits), {}, label)
    return Measure(known.definition, known.parameters, label)


def _elsewhere(ranking: object) -> Any:
    raise InputError("this measure is known only to the server")
