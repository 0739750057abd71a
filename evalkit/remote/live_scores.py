"""The stream behind `Client.score_live`."""

import contextvars
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, shown
from evalkit.core.notices import warn_of
from evalkit.inputs.load import open_run
from evalkit.inputs.options import Reading
from evalkit.remote.connection import Connection
from evalkit.remote.errors import ServerError, error_of
from evalkit.remote.scoring import Question
from evalkit.remote.wire.results import labelled
from evalkit.remote.wire.runs import put_ranking
from evalkit.v1 import scoring_pb2 as pb

# Past these, a larger request saves little, and the server could already be at work on the first part.
_MOST_QUERIES, _MOST_BYTES = 128, 128 << 10
_NO_READING = Reading()


class LiveScore(NamedTuple):
    """What `Client.score_live` gives for one ranking.

    Attributes:
        query: as it was given.
        values: `{label: value}`. It is empty if the query is not judged, or the ranking was refused.
        notices: whatever would make these values mislead.
        error: the `InputError` for a ranking that was refused, and otherwise None.
    """

    query: str | int
    values: dict[str, float]
    notices: list[str]
    error: InputError | None


class _Asked(NamedTuple):
    """With what came of reading the ranking here. One that was refused travels empty, to keep its place."""

    query: str | int
    message: pb.LiveQuery
    notices: list[str]
    error: InputError | None


class _Window:
    """The rankings that have no result yet. One thread reads them, gRPC's sends them, and the caller's takes them."""

    def __init__(self, size: int) -> None:
        self._size, self._asked, self._changed = size, deque[_Asked](), threading.Condition()
        self._sent = self._streams = 0
        self._is_read = self._is_closed = False
        self.fault: BaseException | None = None

    def read(self, rankings: Iterator[tuple[str | int, Any]], reading: Reading) -> None:
        try:
            for number, (query, ranking) in enumerate(rankings):
                if self._is_closed:
                    warn_of([f"query {shown(str(query))} came after its stream was closed, and is not scored"])
                    return
                asked = _asked(number, query, ranking, reading)
                with self._changed:
                    self._asked.append(asked)
                    self._changed.notify_all()
                    while len(self._asked) >= self._size and not self._is_closed:
                        self._changed.wait()
                    if self._is_closed:
                        return
        except BaseException as error:
            self.fault = error
        with self._changed:
            self._is_read = True
            self._changed.notify_all()

    def requests(self, first: pb.ScoreLiveRequest) -> Iterator[pb.ScoreLiveRequest]:
        """For a new stream, which starts with all that the last one left unanswered."""
        with self._changed:
            self._sent, self._streams = 0, self._streams + 1
            self._changed.notify_all()
        return self._requests(first, self._streams)

    def oldest(self, count: int) -> list[_Asked]:
        with self._changed:
            return list(islice(self._asked, count))

    def drop(self, count: int) -> None:
        with self._changed:
            for _ in range(count):
                self._asked.popleft()
            self._sent -= count
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed, self._streams = True, self._streams + 1
            self._changed.notify_all()

    def _requests(self, first: pb.ScoreLiveRequest, stream: int) -> Iterator[pb.ScoreLiveRequest]:
        yield first
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._sent < len(self._asked) or self._is_read or self._streams > stream)
                if self._streams > stream or self._sent == len(self._asked):
                    return
                request, size = pb.ScoreLiveRequest(), 0
                for asked in islice(self._asked, self._sent, self._sent + _MOST_QUERIES):
                    size += asked.message.ByteSize()
                    if size > _MOST_BYTES and request.queries:
                        break
                    request.queries.append(asked.message)
                self._sent += len(request.queries)
            yield request


def score_live(
    connection: Connection, rankings: Iterable[tuple[str | int, Any]], question: Question, in_flight: int
) -> Generator[LiveScore, None, None]:
    first, source = pb.ScoreLiveRequest(), iter(rankings)

    def begin() -> tuple[Generator[Any, None, None], pb.Scores]:
        replies = connection.stream(first, lambda: window.requests(first))
        return replies, next(replies).heading

    with closing(_Window(in_flight)) as window:
        replies, heading = question.ask(first, begin)
        with closing(replies):
            warn_of(heading.notices)
            label = labelled(heading.measures)
            # On a thread, so that results still come while the source waits for its next ranking.
            reader = contextvars.copy_context().run
            threading.Thread(target=reader, args=(window.read, source, question.reading), daemon=True).start()
            for reply in replies:
                if reply.HasField("heading") and reply.heading != heading:
                    raise ServerError("FAILED_PRECONDITION", "the server has come back with other qrels or measures")
                for asked, result in zip(window.oldest(len(reply.results)), reply.results, strict=True):
                    error = asked.error
                    if not error and result.HasField("error"):
                        error = error_of(result.error.code, result.error.message)
                    values = {} if error else label(result.values[:])
                    notices = result.notices[:]
                    if asked.notices:
                        notices = list(dict.fromkeys(asked.notices + notices))
                    yield LiveScore(asked.query, values, notices, error)
                window.drop(len(reply.results))
    if window.fault:
        raise window.fault


def _asked(number: int, query: str | int, ranking: Any, reading: Reading) -> _Asked:
    message = pb.LiveQuery(request_id=str(number))
    if reading == _NO_READING and put_ranking(str(query) if type(query) is int else query, ranking, message.ranking):
        return _Asked(query, message, [], None)
    message.ClearField("ranking")
    try:
        run = open_run({query: ranking}, **reading.options("run")).load()
        if len(run.queries) != 1 or run.span_names or run.keeps_order:
            raise InputError("a live ranking has only ids and scores; send this one with score_queries")
    except InputError as error:
        return _Asked(query, message, [], error)
    message.ranking.query_id = run.queries[0]
    message.ranking.doc_ids.extend(run.docs.tolist())
    message.ranking.scores.extend(run.scores.tolist() if run.scored else [])
    return _Asked(query, message, list(run.notices), None)
