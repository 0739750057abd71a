"""uvicorn, inside a worker's event loop."""

import asyncio
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from evalkit_server.calls import Dispatcher
from evalkit_server.config import Config
from evalkit_server.ports import listen
from evalkit_server.standard import Health
from evalkit_server.web.app import application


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
                application(dispatcher, health, config),
                http="httptools",
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                ssl_certfile=pem if tls else None,
                timeout_graceful_shutdown=config.drain_seconds,  # type: ignore[arg-type]
            )
            settings.load()
        self._server = _Server(settings)

    async def start(self) -> None:
        self._serving = asyncio.create_task(self._server.serve([self._socket]))

    async def stop(self) -> None:
        self._server.should_exit = True
        await self._serving


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The worker has them."""
        yield
