"""What every call goes through, in any protocol: access, limits, threads, status codes, metrics and the log.

The event loop only moves messages, so a caller that stalls holds no thread.
"""

import asyncio
import contextvars
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from evalkit.core.errors import InputError, LimitError
from evalkit.core.options import HINTS_ARE_FLAGS
from evalkit.remote.errors import HINTS_HEADER, ServerError
from evalkit.stats import resampling
from evalkit_server.access import ANONYMOUS, Access, require_role
from evalkit_server.failures import Refusal, failure_of
from evalkit_server.limits import MIB, Limits
from evalkit_server.live_streams import LiveStreams
from evalkit_server.logs import log, logger
from evalkit_server.metrics import MethodMetrics
from evalkit_server.shares import Busy, Lane, Pace, Places, holder_of
from evalkit_server.store.tokens import Token

R = TypeVar("R")
H = TypeVar("H", bound=Callable[..., Awaitable[Any]])
Writer = Callable[[Any], Awaitable[Any]]

_LARGE_BYTES = 4 * MIB
# A caller gives up by its own clock, a little before the deadline that it sent runs out here.
_DEADLINE_SLACK_SECONDS = 0.05


def rpc(role: str, *, changes: bool = False, live: bool = False) -> Callable[[H], H]:
    """Mark a service's method with the role that it needs, or "anyone". Calls that change the store are logged.

    A `live` one is held by `LiveStreams`.
    """

    def mark(handler: H) -> H:
        vars(handler).update(role=role, changes=changes, live=live)
        return handler

    return mark


class Method:
    """A method's descriptor, and the coroutine that answers it."""

    def __init__(self, descriptor: Any, answer: Any) -> None:
        self.name, self.service, self.answer = descriptor.name, descriptor.containing_service.full_name, answer
        self.streams_in, self.streams_out = descriptor.client_streaming, descriptor.server_streaming
        self.request_type: Any = GetMessageClass(descriptor.input_type)


class Dispatcher:
    """One worker's calls. Large jobs have threads of their own, so small ones never queue behind them.

    Each thread for jobs begins by calling `unpin`.
    """

    def __init__(
        self,
        methods: Iterable[Method],
        access: Access,
        limits: Limits,
        metrics: Mapping[str, MethodMetrics],
        unpin: Callable[[], None] | None,
    ) -> None:
        self.methods = {method.request_type: method for method in methods}
        self.access, self.limits, self._metrics = access, limits, metrics
        self.small, self.large = Lane("small", 16, unpin), Lane("large", 4, unpin)
        self.calls, self.streams = Places(limits, "max_calls"), Places(limits, "max_streams")
        self.live = LiveStreams(limits)
        self.active = 0
        # The calls that wait for their caller, and until when.
        self.waiting: dict[asyncio.Task[Any], float] = {}

    async def end_idle_calls(self) -> None:
        """One timer for all, as one for each message would slow small calls."""
        idle = self.limits.max_idle_seconds
        while True:
            await asyncio.sleep(min(idle / 4, 1))
            for task in [task for task, until in self.waiting.items() if time.monotonic() > until]:
                del self.waiting[task]
                task.cancel()

    def answer(self, method: Method, call: "Call", write: Writer | None = None) -> Awaitable[Any]:
        """The reply, or what `write` makes of it within the call, as by sending a stream of them."""

        async def work() -> Any:
            call.is_stream = method.streams_in and not method.answer.live
            if (request := await call.receive()) is None:
                raise InputError("the call has no request")
            if method.answer.live and write:
                return await self.live.hold(method, request, call, write, self._metrics[method.name])
            call.take_place()
            reply = await method.answer(request, call)
            return await write(reply) if write else reply

        return self.attend(call, method.name, method.answer.role, work, changes=method.answer.changes)

    async def attend(
        self, call: "Call", name: str, role: str, work: Callable[[], Awaitable[R]], *, changes: bool = False
    ) -> R:
        """Do `work` if the caller has the role. Every error comes out as a `Refusal`."""
        code, failure, metrics = "CANCELLED", None, self._metrics[name]
        metrics.begin()
        self.active += 1
        try:
            HINTS_ARE_FLAGS.set(call.headers.get(HINTS_HEADER) == "flags")
            call.caller = await call.identify()
            require_role(call.caller, role)
            result = await work()
            code = "OK"
            return result
        except Exception as error:
            code, message, is_ours = failure_of(error)
            if is_ours:
                failure, call.subject["cause"] = error, message
            raise Refusal(code, message, isinstance(error, Busy)) from None
        finally:
            self.active -= 1
            call.finish()
            seconds = time.monotonic() - call.start
            if code == "CANCELLED" and _is_due(call.time_remaining(), seconds):
                code = "DEADLINE_EXCEEDED"
            metrics.end(code, seconds, call.received)
            level = logging.ERROR if failure else logging.DEBUG if code == "OK" and not changes else logging.INFO
            if logger.isEnabledFor(level):
                who = {"token_id": call.caller.id, "team": call.caller.team, "peer": call.peer}
                size = {"ms": round(1000 * seconds, 2), "bytes": call.received}
                log("call", level, failure, method=name, code=code, **size, **who, **call.subject)


class Call:
    """One call under way; each protocol says how its messages travel. `subject` holds names for the log."""

    caller = Token("", "", "")

    def __init__(self, dispatcher: Dispatcher, headers: Mapping[str, str]) -> None:
        self._dispatcher, self.headers, self.limits = dispatcher, headers, dispatcher.limits
        self.start = time.monotonic()
        self.received = 0
        self.is_stream = self.is_over = self.may_idle = False
        self.subject: dict[str, object] = {}
        self._pace = Pace(self.limits)
        self._places: Places | None = None

    @property
    def peer(self) -> str:
        """Where the call comes from, as in ipv4:192.0.2.1:49152."""
        raise NotImplementedError

    async def receive(self) -> Any:
        """The next request, or None at the end."""
        raise NotImplementedError

    def time_remaining(self) -> float | None:
        return None

    def identify(self) -> Awaitable[Token]:
        return self._dispatcher.access.identify(self.headers.get("authorization", ""))

    def take_place(self, places: Places | None = None) -> None:
        if not self._places:
            places = places or (self._dispatcher.streams if self.is_stream else self._dispatcher.calls)
            self._holder = holder_of(self.caller, self.peer if self.caller is ANONYMOUS else "")
            places.take(self._holder)
            self._places = places

    def begin_again(self) -> None:
        """Between the requests of a live stream. Each has the limits of a whole call, and may come at any time."""
        self.start, self.received, self.may_idle, self._pace = time.monotonic(), 0, True, Pace(self.limits)

    def count(self, size: int) -> None:
        # Each message costs something to keep, even an empty one.
        self.received += max(size, 64)
        self.limits.require("max_stream_bytes", self.received)

    async def run(self, job: Callable[[], R], *, large: bool = False) -> R:
        """Do blocking work on a thread. A job that has not begun when its caller leaves is dropped."""
        self.take_place()
        lane = self._dispatcher.large if large or self.received > _LARGE_BYTES else self._dispatcher.small
        context = contextvars.copy_context()
        context.run(resampling.checkpoint.set, self.checkpoint)
        return await lane.run(self._holder, partial(context.run, job))

    def checkpoint(self) -> None:
        """Called between the steps of a long job, to end it once nobody waits for it."""
        if self.is_over:
            raise ServerError("CANCELLED", "the caller has gone")
        if time.monotonic() - self.start > self.limits.max_call_seconds:
            raise LimitError(self.limits.describe("max_call_seconds"))

    def finish(self) -> None:
        self.is_over = True
        if self._places:
            self._places.give_back(self._holder)

    async def in_time(self, transfer: Awaitable[R], sent: int = 0) -> R:
        """Wait for the caller to send bytes or to read those `sent`, within the idle limit and the least rate."""
        waiting, task = self._dispatcher.waiting, asyncio.current_task()
        assert task
        start = time.monotonic()
        waiting[task] = start + self._pace.seconds
        try:
            result = await transfer
        except asyncio.CancelledError:
            if task in waiting:
                raise
            task.uncancel()
            raise self._pace.too_slow() from None
        finally:
            waiting.pop(task, None)
        self._pace.moved(len(result) if isinstance(result, bytes) else sent, time.monotonic() - start)
        self.checkpoint()
        return result


def parse_message(request_type: Any, data: bytes) -> Any:
    try:
        request = request_type.FromString(data)
    except DecodeError:
        raise InputError(f"the request is not a valid {request_type.DESCRIPTOR.full_name}") from None
    # A later client's option, passed over, would change a number silently. Few messages need a second look.
    request.DiscardUnknownFields()
    if (size := request.ByteSize()) != len(data) and size != request_type.FromString(data).ByteSize():
        raise InputError("the request has a field that this server does not know; upgrade the server")
    return request


def _is_due(remaining: float | None, seconds: float) -> bool:
    """A timeout also travels rounded up, to three digits."""
    return remaining is not None and remaining < _DEADLINE_SLACK_SECONDS + seconds / 100
