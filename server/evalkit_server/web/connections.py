"""What uvicorn leaves to a proxy: callers that stall outside a call, and callers that leave."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from evalkit.core.errors import LimitError
from evalkit_server.limits import Limits
from evalkit_server.shares import Pace


# uvicorn's faster parser, httptools, drops the body of a request that offers an upgrade, and has no limit on headers.
class Connection(H11Protocol):
    """A call times its own body. Headers, a refused body and the reading of a reply are held to the same pace here."""

    def __init__(self, limits: Limits, **options: Any) -> None:
        super().__init__(**options)
        self.app_state = {"connection": self}
        self.task: asyncio.Task[Any] | None = None
        self.is_lost = False
        self._limits, self._pace = limits, Pace(limits)
        self._since, self._arrived, self._unsent = time.monotonic(), 0, 0

    def _should_upgrade(self) -> bool:
        """Java's client offers HTTP/2 with every request, which is no cause for a warning in the log."""
        return False

    def data_received(self, data: bytes) -> None:
        self._arrived += len(data)
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._pace, self._since = Pace(self._limits), time.monotonic()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.is_lost, self.app_state = True, {}
        if self.task:
            self.task.cancel()

    def end_if_slow(self) -> None:
        now, unsent = time.monotonic(), self.transport.get_write_buffer_size()
        moved, waited = self._arrived + max(self._unsent - unsent, 0), now - self._since
        self._since, self._arrived, self._unsent = now, 0, unsent
        if unsent or not self.task:
            try:
                self._pace.moved(moved, waited)
            except LimitError:
                self.transport.abort()


def until_lost(app: ASGIApp) -> ASGIApp:
    """A request is cancelled when its connection ends, as a gRPC call is."""

    async def cancellable(scope: Scope, receive: Receive, send: Send) -> None:
        connection, task = scope["state"].pop("connection"), asyncio.current_task()
        connection.task = task
        try:
            if connection.is_lost:
                raise asyncio.CancelledError
            await app(scope, receive, send)
        except asyncio.CancelledError:
            if not connection.is_lost:
                raise
            # uvicorn reports a request with no response as a fault.
            with suppress(RuntimeError):
                await Response(status_code=499)(scope, receive, send)
        finally:
            if connection.task is task:
                connection.task = None

    return cancellable
