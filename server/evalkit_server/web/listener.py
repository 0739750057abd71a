"""uvicorn, inside a worker's event loop."""

import asyncio
import math
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import cast

import uvicorn

from evalkit_server.calls import Dispatcher
from evalkit_server.config import FLUSH_SECONDS, Config
from evalkit_server.ports import listen
from evalkit_server.standard import Health
from evalkit_server.web.app import application
from evalkit_server.web.connections import Connection, until_lost

# uvicorn ticks ten times a second.
_TICKS_A_SWEEP = 5
_MOST_HEADER_BYTES = 64 << 10


class HttpListener:
    def __init__(
        self,
        dispatcher: Dispatcher,
        health: Health,
        config: Config,
        address: tuple[str, int],
        tls: tuple[bytes, bytes] | None,
    ) -> None:
        self._socket = listen(*address, shared=config.workers > 1)
        # Connections inherit it. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Python reads a key only from a file, and the operator's may have changed since the server began.
        with tempfile.TemporaryDirectory() as folder:
            pem = Path(folder, "tls.pem")
            pem.write_bytes(b"\n".join(tls or ()))
            settings = uvicorn.Config(
                until_lost(application(dispatcher, health, config)),
                http=cast("type[asyncio.Protocol]", partial(Connection, config.limits)),
                h11_max_incomplete_event_size=_MOST_HEADER_BYTES,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                ssl_certfile=pem if tls else None,
                timeout_keep_alive=math.ceil(min(config.limits.max_idle_seconds, 3600)),
            )
            settings.load()
        self._server, self._drain_seconds = _Server(settings), config.drain_seconds

    async def start(self) -> None:
        self._serving = asyncio.create_task(self._server.serve([self._socket]))

    async def stop(self) -> None:
        self._server.should_exit = True
        end = (active := time.monotonic()) + self._drain_seconds
        while not (await asyncio.wait([self._serving], timeout=0.05))[0]:
            if self._server.server_state.tasks:
                active = time.monotonic()
            # With no request left, the rest is replies on their way, and clients slow to answer the end of TLS.
            if time.monotonic() > min(end, active + FLUSH_SECONDS):
                for connection in self._server.connections:
                    connection.transport.abort()
        await self._serving


class _Server(uvicorn.Server):
    @property
    def connections(self) -> list[Connection]:
        return [each for each in self.server_state.connections if isinstance(each, Connection)]

    async def on_tick(self, counter: int) -> bool:
        if not counter % _TICKS_A_SWEEP:
            for connection in self.connections:
                connection.end_if_slow()
        return await super().on_tick(counter)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The worker has them."""
        yield
