"""One process that answers calls, until it is told to drain."""

import asyncio
import logging
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import grpc

from evalkit.core.errors import InputError
from evalkit.core.notices import InputWarning
from evalkit.core.process import tune_worker
from evalkit.v1 import judging_pb2, leaderboards_pb2, qrels_pb2, scoring_pb2, tokens_pb2
from evalkit_server.access import Access
from evalkit_server.affinity import pin
from evalkit_server.calls import Dispatcher
from evalkit_server.config import Config
from evalkit_server.failures import failure_of
from evalkit_server.logs import log
from evalkit_server.metrics import Metrics
from evalkit_server.open_qrels import Held, OpenQrels
from evalkit_server.services.judging import JudgingService
from evalkit_server.services.leaderboards import LeaderboardService
from evalkit_server.services.qrels import QrelsService
from evalkit_server.services.scoring import ScoringService
from evalkit_server.services.tokens import TokenService
from evalkit_server.standard import Health, standard_handlers
from evalkit_server.store.database import Database
from evalkit_server.store.tokens import TokenStore
from evalkit_server.tasks import Tasks

SERVICES = [
    service
    for module in (scoring_pb2, qrels_pb2, leaderboards_pb2, tokens_pb2, judging_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
]
METHODS = [method.name for service in SERVICES for method in service.methods]
_PROBE_SECONDS = 1
_FLUSH_SECONDS = 2


class Plan(NamedTuple):
    """All that a worker is given. It opens no file of the operator's again."""

    config: Config
    address: str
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
    dispatcher = Dispatcher(Access(tokens, config.guest), config.limits, unpin)
    open_qrels = OpenQrels(database, plan.qrels)
    answers = (
        ScoringService(open_qrels, config.limits),
        QrelsService(open_qrels),
        LeaderboardService(Tasks(database, open_qrels, config.limits)),
        TokenService(tokens),
        JudgingService(database),
    )
    server = grpc.aio.server(options=_options(config))
    for service, answering in zip(SERVICES, answers, strict=True):
        handlers = {
            method.name: dispatcher.handler(
                method, getattr(answering, _snake_case(method.name)), plan.metrics.of(number, method.name)
            )
            for method in service.methods
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
    health = Health([service.full_name for service in SERVICES])
    server.add_generic_rpc_handlers(standard_handlers(health))
    try:
        if plan.tls:
            server.add_secure_port(plan.address, grpc.ssl_server_credentials([plan.tls]))
        else:
            server.add_insecure_port(plan.address)
    except RuntimeError:
        raise InputError(f"cannot listen on {plan.address}") from None

    ending, sweeping = _ending(), asyncio.create_task(dispatcher.end_idle_calls())
    # Until the first probe: the server does not start without its database.
    health.report(True)
    with _watching(database, lambda is_up: health.report(is_up and not ending.done())):
        await server.start()
        on_ready()
        await ending
        log("draining", calls=dispatcher.active)
        health.report(False)
        stopping = asyncio.create_task(server.stop(config.drain_seconds))
        while not (await asyncio.wait([stopping], timeout=0.05))[0]:
            if not dispatcher.active:
                # What is left is the last replies on their way, and watchers of health, who never end their calls.
                await server.stop(_FLUSH_SECONDS)
    sweeping.cancel()


def _options(config: Config) -> list[tuple[str, int]]:
    return [
        ("grpc.so_reuseport", int(config.workers > 1)),
        ("grpc.max_receive_message_length", config.limits.max_message_bytes),
        # Bounds the calls of a connection that have not sent their request yet.
        ("grpc.max_concurrent_streams", 2 * (config.limits.max_calls + config.limits.max_streams)),
        ("grpc.enable_channelz", 0),
        ("grpc.keepalive_time_ms", 60_000),
        # By default gRPC hangs up on a client that pings more often than every five minutes.
        ("grpc.http2.min_ping_interval_without_data_ms", 1000),
        ("grpc.keepalive_permit_without_calls", 1),
    ]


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


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
