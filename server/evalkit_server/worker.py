"""One process that answers calls, until it is told to drain."""

import asyncio
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple, Protocol

from evalkit.core.notices import InputWarning
from evalkit.core.process import settle_worker, tune_worker
from evalkit_server.access import Access
from evalkit_server.affinity import pin
from evalkit_server.calls import Dispatcher
from evalkit_server.config import Config
from evalkit_server.failures import failure_of
from evalkit_server.grpc_listener import GrpcListener
from evalkit_server.logs import log
from evalkit_server.metrics import Metrics
from evalkit_server.open_qrels import Held, OpenQrels
from evalkit_server.services.registry import METHODS, SERVICES, methods_of
from evalkit_server.standard import Health
from evalkit_server.store.database import Database
from evalkit_server.store.tokens import TokenStore

_PROBE_SECONDS = 1


class Listener(Protocol):
    async def start(self) -> None: ...

    async def stop(self) -> None:
        """Take no more calls, and give those under way `drain_seconds`."""


class Plan(NamedTuple):
    """All that a worker is given. It opens no file of the operator's again."""

    config: Config
    address: str | None
    http_address: tuple[str, int] | None
    tls: tuple[bytes, bytes] | None
    qrels: dict[str, Held]
    metrics: Metrics
    pid: int


def work(plan: Plan, number: int, on_ready: Callable[[], object]) -> None:
    """Serve until SIGTERM or SIGINT."""
    tune_worker()
    # Notices go to the caller, and quote ids that do not belong in a log.
    warnings.simplefilter("ignore", InputWarning)
    # The database closes first: the runner waits for its threads, and they may be waiting for the database.
    with asyncio.Runner() as runner, closing(Database(plan.config.data)) as database:
        runner.run(_serve(plan, number, database, on_ready))


async def _serve(plan: Plan, number: int, database: Database, on_ready: Callable[[], object]) -> None:
    config, tokens = plan.config, TokenStore(database)
    # By the server's process id, so that the servers of one machine do not all take its first cores.
    unpin = pin(plan.pid + number) if config.pin else None
    methods = methods_of(database, OpenQrels(database, plan.qrels), config.limits, config.services)
    metrics = {name: plan.metrics.of(number, name) for name in METHODS}
    dispatcher = Dispatcher(methods, Access(tokens, config.guest), config.limits, metrics, unpin)
    health = Health([service.full_name for service in SERVICES])
    listeners: list[Listener] = []
    if plan.address:
        listeners.append(GrpcListener(dispatcher, health, config, plan.address, plan.tls))
    if plan.http_address:
        from evalkit_server.web.listener import HttpListener

        listeners.append(HttpListener(dispatcher, health, config, plan.http_address, plan.tls))

    ending, sweeping = _ending(), asyncio.gather(dispatcher.end_idle_calls(), dispatcher.live.end_revoked())
    # Until the first probe: the server does not start without its database.
    health.report(True)
    with _watching(database, lambda is_up: health.report(is_up and not ending.done())):
        for listener in listeners:
            await listener.start()
        settle_worker()
        on_ready()
        await ending
        log("draining", calls=dispatcher.active)
        health.report(False)
        await asyncio.gather(*(listener.stop() for listener in listeners))
    sweeping.cancel()
    with suppress(asyncio.CancelledError):
        await sweeping


def _ending() -> "asyncio.Task[Any]":
    loop, event = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        if sys.platform == "win32":
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(event.set))
        else:
            loop.add_signal_handler(number, event.set)
    return asyncio.create_task(event.wait())


@contextmanager
def _watching(database: Database, report: Callable[[bool], None]) -> Iterator[None]:
    """Probe on a thread that no call can occupy and nothing waits for. Changes are reported on the loop."""
    loop, is_over = asyncio.get_running_loop(), threading.Event()

    def watch() -> None:
        was_up = True
        while not is_over.wait(_PROBE_SECONDS):
            try:
                database.probe()
                failure = None
            except Exception as error:
                failure = error
            if was_up == (failure is None) or is_over.is_set():
                continue
            was_up = failure is None
            if failure:
                log("database lost", logging.ERROR, failure, cause=failure_of(failure).message)
            else:
                log("database back")
            with suppress(RuntimeError):  # The loop has just closed.
                loop.call_soon_threadsafe(report, was_up)

    threading.Thread(target=watch, name="probe", daemon=True).start()
    try:
        yield
    finally:
        is_over.set()
