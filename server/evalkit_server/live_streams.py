"""Streams on which each request is answered by itself, and counts as one call. They may be idle for any time."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from math import inf
from typing import TYPE_CHECKING, Any

from evalkit.remote.errors import ServerError
from evalkit_server.access import require_role
from evalkit_server.limits import Limits
from evalkit_server.metrics import MethodMetrics
from evalkit_server.shares import Places

if TYPE_CHECKING:
    from evalkit_server.calls import Call, Method, Writer

Responder = Callable[[Any], Awaitable[Any]]

_RECHECK_SECONDS = 1
# On a server that is stopping, a stream ends once it has been idle for the first, and at the latest after the second.
_QUIET_SECONDS, _LAST_SECONDS = 0.05, 1


class LiveStreams:
    """They have places of their own, so they take none from other calls, and an open one is never turned away."""

    def __init__(self, limits: Limits) -> None:
        self._places = Places(limits, "max_live_streams")
        # The streams that wait for a request: each one's call, the role that it needs, and since when.
        self._idle: dict[asyncio.Task[Any], tuple[Call, str, float]] = {}
        self._endings: dict[asyncio.Task[Any], Exception] = {}
        self._closes_at = inf

    async def hold(self, method: "Method", first: Any, call: "Call", write: "Writer", metrics: MethodMetrics) -> None:
        """From the first request, the method makes the `Responder` that answers each, the first one too."""
        call.take_place(self._places)
        request, respond = first, await method.answer(first, call)
        while request is not None:
            await write([await respond(request)])
            metrics.end("OK", time.monotonic() - call.start, call.received)
            metrics.begin()
            del request  # It may be large, and the wait long.
            request = await self._next_request(call, method.answer.role)

    async def end_revoked(self) -> None:
        """Those that are idle. The others are checked with each request."""
        while True:
            await asyncio.sleep(_RECHECK_SECONDS)
            for task, (call, role, _) in list(self._idle.items()):
                try:
                    require_role(await call.identify(), role)
                except Exception as error:
                    self._end(task, error)

    def wind_down(self) -> None:
        """Call it again and again while the server stops."""
        now = time.monotonic()
        self._closes_at = min(self._closes_at, now + _LAST_SECONDS)
        for task, (*_, since) in list(self._idle.items()):
            if now - since > _QUIET_SECONDS:
                self._end(task, _stopping())

    async def _next_request(self, call: "Call", role: str) -> Any:
        task = asyncio.current_task()
        assert task
        call.begin_again()
        if call.start > self._closes_at:
            raise _stopping()
        self._idle[task] = call, role, call.start
        try:
            request = await call.receive()
        except asyncio.CancelledError:
            if task not in self._endings:
                raise
            task.uncancel()
            raise self._endings[task] from None
        finally:
            self._idle.pop(task, None)
            self._endings.pop(task, None)
            call.start = time.monotonic()
        require_role(await call.identify(), role)
        return request

    def _end(self, task: "asyncio.Task[Any]", error: Exception) -> None:
        if self._idle.pop(task, None):
            self._endings[task] = error
            task.cancel()


def _stopping() -> ServerError:
    return ServerError("UNAVAILABLE", "the server is stopping; send the queries that have no result on a new stream")
