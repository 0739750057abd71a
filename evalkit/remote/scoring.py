"""The requests behind `Client.score` and `Client.compare`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeVar

from evalkit.core.errors import InputError
from evalkit.core.options import declared, refuse_unused
from evalkit.inputs.datasets import load_dataset
from evalkit.inputs.files import InputFile, in_encoding
from evalkit.inputs.load import open_run, qrels_in
from evalkit.inputs.options import Reading
from evalkit.measures import Measure, MeasureNames, parse_measure
from evalkit.remote.connection import Connection
from evalkit.remote.errors import ServerError
from evalkit.remote.outgoing import Outgoing
from evalkit.remote.wire.fields import filled, sendable
from evalkit.remote.wire.qrels import qrels_message
from evalkit.remote.wire.results import scores_of
from evalkit.remote.wire.runs import packed_part, put_dicts
from evalkit.remote.wire.settings import resolved_options, settings_message
from evalkit.remote.wire.strata import strata_message
from evalkit.scoring.measure_choice import reads_groups
from evalkit.scoring.scores import Scores
from evalkit.scoring.settings import QRELS_ONLY, StrataOptions, split_options
from evalkit.v1 import scoring_pb2

if TYPE_CHECKING:
    from evalkit.comparing.comparison import Comparison

R = TypeVar("R")

_NO_READING = Reading()


def is_name(qrels: Any) -> bool:
    """Text names qrels on the server, unless it is the path of a file or of a folder with qrels."""
    if not isinstance(qrels, str) or qrels == "-":
        return False
    if not os.path.exists(qrels):
        return True
    from pathlib import Path

    from evalkit.inputs.collection_folder import find_qrels

    return os.path.isdir(qrels) and not InputFile(qrels).parts and find_qrels(Path(qrels)) is None


def measure_names(measures: MeasureNames | None) -> list[str]:
    if measures is None:
        return []
    listed = list(measures) if isinstance(measures, Iterable) and not isinstance(measures, str) else [measures]
    if not listed:
        raise InputError("name at least one measure")
    return [name if isinstance(name, str) else _name_of(name) for name in listed]


class Question:
    """What a request says beside its runs: the qrels, the measures, and the options of scoring and reading."""

    def __init__(self, qrels: Any, measures: MeasureNames | None, options: dict[str, Any]) -> None:
        self.qrels, self.measures = qrels, measure_names(measures)
        self.reading, self.options, self._strata = _NO_READING, {}, None
        if options:
            groups, weights, human = (options.pop(name, None) for name in declared(StrataOptions))
            is_stratified = any(each is not None for each in (groups, weights, human))
            if human is None and is_name(qrels):
                refuse_unused(options, QRELS_ONLY, f"is for a file of qrels, and there is no file {qrels}")
            self.reading, options = split_options(options)
            self.options = resolved_options(options)
            self._strata = strata_message(groups, weights, human, self.reading) if is_stratified else None

    def ask(self, request: Any, send: Callable[[], R]) -> R:
        """Fill in `request` and send it. A name that the server does not have may be an id of ir_datasets."""
        request.measures.extend(self.measures)
        if self.options:
            request.settings.CopyFrom(settings_message(self.options))
        if self.reading.rank_by:
            # Whatever was chosen has become the run's scores by the time that it is ranked.
            request.settings.rank_by = "score"
        if self._strata is not None:
            request.strata.CopyFrom(self._strata)
        if is_name(self.qrels):
            request.qrels_name = sendable(self.qrels)
            try:
                return send()
            except ServerError as error:
                if error.code != "NOT_FOUND":
                    raise
                qrels_in(self.qrels)  # Says what a folder of that name lacks.
                try:
                    load_dataset(self.qrels)
                except InputError:
                    raise ServerError(error.code, f"{error}, and there is no such file or ir_datasets id") from None
        try:
            grouped = reads_groups(self.qrels, self.measures or None, self.options)
        except InputError:
            grouped = False  # The server may know a measure that is not installed here.
        request.qrels.CopyFrom(qrels_message(self.qrels, self.reading, grouped))
        return send()


def score(connection: Connection, run: Any, question: Question, form: str | None, extras: Mapping[str, Any]) -> Scores:
    with Outgoing(run, question.reading, form) as outgoing:
        if len(outgoing) == 1:
            request = filled(scoring_pb2.ScoreRequest(packed_per_query=True), extras)
            outgoing.fill(request.run)
            replies = [question.ask(request, lambda: connection.call(request))]
        else:
            first = filled(scoring_pb2.ScorePerQueryRequest(packed_per_query=True), extras)
            replies = question.ask(first, lambda: connection.call(first, lambda: outgoing.requests(first)))
    return scores_of([reply.scores for reply in replies], question.options)


def score_queries(connection: Connection, run: Any, question: Question) -> scoring_pb2.Scores:
    request = scoring_pb2.ScoreQueriesRequest(packed_per_query=True)
    is_ordinary = type(run) is dict and question.reading == _NO_READING
    if not (is_ordinary and put_dicts(run, request.run)):
        whole = open_run(run, **question.reading.options("run")).load()
        request.run.CopyFrom(packed_part(whole))
        request.run.name, request.run.direction_checked = sendable(whole.name), True
        request.run.notices.extend(map(sendable, whole.notices))
    scores: scoring_pb2.Scores = question.ask(request, lambda: connection.call(request)).scores
    return scores


def compare(
    connection: Connection, runs: Any, qrels: Any, measures: Any, form: str | None, options: dict[str, Any]
) -> "Comparison":
    import json

    from evalkit.comparing.baseline import Baseline
    from evalkit.comparing.comparison import Comparison
    from evalkit.comparing.extremes import with_texts
    from evalkit.comparing.gate import Gate
    from evalkit.comparing.sources import runs_first
    from evalkit.comparing.topics import topics_to_show
    from evalkit.inputs.run_names import name_runs
    from evalkit.inputs.vetoes import among_runs

    runs, qrels, notices = runs_first(runs, qrels, options)
    gate, others = Gate(options, measures), [qrels, options.get("human_qrels")]
    baseline = Baseline(options.pop("baseline", None), gate.needs_baseline)
    named = baseline.first(name_runs(runs, others, notices), runs, others)
    topics, first = (
        in_encoding(options.pop("topics", None), options.get("encoding")),
        scoring_pb2.CompareStreamRequest(),
    )
    if topics is not None:
        options["per_query"] = True
    first.options.margins.extend(f"{name}={margin!r}" for name, margin in gate.own_margins.items())
    first.options.require.extend(map(str, gate.requirements))
    options |= {"fail_if_worse": gate.margin, "require": None}
    for message in (first.options, first.testing):
        filled(message, {name: options.pop(name, None) for name in message.DESCRIPTOR.fields_by_name})
    question = Question(qrels, gate.named, options)
    with ExitStack() as stack, among_runs(len(named)):
        outgoing = {name: stack.enter_context(Outgoing(run, question.reading, form)) for name, run in named.items()}

        def requests() -> Iterator[scoring_pb2.CompareStreamRequest]:
            yield first
            for name, run in outgoing.items():
                for number in range(len(run)):
                    request = scoring_pb2.CompareStreamRequest()
                    run.fill(request.runs.add(label=name), number)
                    yield request

        reply = question.ask(first, lambda: connection.call(first, requests))
    comparison = Comparison.from_dict(json.loads(reply.comparison.json))
    comparison.notices[:0] = notices
    if comparison.per_query is not None:
        texts = topics_to_show(topics, None if first.HasField("qrels_name") else qrels, comparison.notices)
        comparison.per_query = [row | {"text": texts.get(row["query"])} for row in comparison.per_query]
        for failure in comparison.gate["failures"] if comparison.gate else ():
            failure["queries"] = with_texts(failure["queries"], texts)
    return comparison


def _name_of(measure: Any) -> str:
    """A name is all that travels, so it has to mean this measure."""
    if not isinstance(measure, Measure):
        return str(measure)
    try:
        return measure.label if parse_measure(measure.label) == measure else str(measure)
    except InputError:
        return str(measure)
