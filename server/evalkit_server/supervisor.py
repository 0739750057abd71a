"""Start the server: check that it is safe to, claim the port, and keep the workers running."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

from evalkit.core.errors import InputError
from evalkit.measures.registry import definitions, load_packages
from evalkit.remote.addresses import join_address
from evalkit_server.config import Config
from evalkit_server.logs import configure_logs, log
from evalkit_server.metrics import Metrics
from evalkit_server.open_qrels import load_operator_qrels
from evalkit_server.ports import listen
from evalkit_server.services.registry import METHODS
from evalkit_server.store.database import Database
from evalkit_server.store.tokens import TokenStore
from evalkit_server.worker import Plan, work


def serve(config: Config, on_ready: Callable[[str], object] | None = None) -> None:
    """Run until SIGTERM or SIGINT, then let the calls under way finish.

    `on_ready` gets the address of the pages, in place of the greeting that is otherwise printed.
    """
    configure_logs(config.log_level)
    for failure in load_packages():
        log(failure, logging.WARNING)
    definitions()
    tls = config.read_tls()
    with closing(Database(config.data)) as database:
        database.migrate()
        has_tokens = TokenStore(database).any_made()
        if config.guest is None and not has_tokens:
            raise InputError(
                "a server that others can reach needs tokens; make the first with: "
                f"evalkit admin token create --role admin --data {database.description}"
            )
        qrels = load_operator_qrels(config.qrels, database)

    metrics = Metrics(METHODS, config.workers)
    lines = [f"Data in {database.description}"]
    lines += [f"Open qrels {name}: {held.entry.queries:,} queries" for name, held in qrels.items()]
    if config.guest == "admin" and not has_tokens:
        lines.append("No token has been made, so every caller on this machine is an admin")
    with ExitStack() as claims:
        # Held alone at first. Workers share their ports, and would share them with another server without a word.
        address, http_address = (
            None if port is None else claims.enter_context(listen(config.host, port)).getsockname()[:2]
            for port in (config.port, config.http_port)
        )
        if config.metrics_port is not None:
            listen(config.metrics_host, config.metrics_port).close()
            port = metrics.expose(config.metrics_host, config.metrics_port)
            lines.append(f"Metrics at http://{join_address(config.metrics_host, port)}/metrics")
        plan = Plan(config, address and join_address(*address), http_address, tls, qrels, metrics, os.getpid())
        url = f"http{'s' * bool(tls)}://{join_address(*http_address)}" if http_address else ""
        lines += [f"Pages and JSON at {url}"] * bool(url)
        lines.append(f"Listening on {plan.address}" + " with TLS" * bool(tls))
        greet = partial(on_ready, url) if on_ready else partial(print, *lines, sep="\n", flush=True)
        if config.workers == 1:
            claims.close()
            work(plan, 0, greet)
        else:
            _supervise(plan, claims, greet)
    log("stopped")


def serve_pages(data: str, on_ready: Callable[[str], object], **options: Any) -> None:
    """The pages alone, on loopback and in this process, for a command that keeps a store of its own.

    `options` are those of `Config`, such as `http_port`, `pages` and `services`.
    """
    options = {"http_port": 0, "log_level": "warning", **options}
    serve(Config(port=None, data=data, workers=1, pin=False, **options), on_ready)


class _Worker:
    """The worker says when it is loaded, is told when to listen, and says when it does."""

    def __init__(self, plan: Plan, number: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(plan, number, theirs))
        self.process.start()
        theirs.close()

    def expect(self) -> None:
        try:
            self.pipe.recv()
        except (EOFError, OSError):
            raise InputError("a worker could not start; the lines above say why") from None

    def listen(self) -> None:
        self.pipe.send(None)
        self.expect()


def _supervise(plan: Plan, claims: ExitStack, greet: Callable[[], object]) -> None:
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    workers = [_Worker(plan, number) for number in range(plan.config.workers)]
    try:
        for worker in workers:
            worker.expect()
        claims.close()
        for worker in workers:
            worker.listen()
        greet()
        while not stopping.is_set():
            wait([worker.process.sentinel for worker in workers], timeout=0.1)
            for place, worker in enumerate(workers):
                # A signal to the whole group can end a worker just before this process hears of it.
                if not worker.process.is_alive() and not stopping.wait(0.1):
                    log("worker died", logging.ERROR, status=worker.process.exitcode)
                    worker.pipe.close()
                    workers[place] = _Worker(plan, place)
                    workers[place].expect()
                    workers[place].listen()
    finally:
        for worker in workers:
            worker.process.terminate()
        end = time.monotonic() + plan.config.drain_seconds + 5
        for worker in workers:
            worker.process.join(max(end - time.monotonic(), 0))
            worker.process.kill()


def _work(plan: Plan, number: int, supervisor: "Connection[Any, Any]") -> None:
    def die_with_supervisor() -> None:
        # It was killed outright. Draining would keep the port from whatever is started in its place.
        with suppress(EOFError, OSError):
            supervisor.recv()
        os._exit(1)

    configure_logs(plan.config.log_level)
    # Loaded now, so that no measure's name in a request leads to an import.
    definitions()
    try:
        supervisor.send(None)
        supervisor.recv()
        threading.Thread(target=die_with_supervisor, daemon=True).start()
        work(plan, number, lambda: supervisor.send(None))
    except (EOFError, BrokenPipeError, InputError) as error:
        sys.exit(f"evalkit: error: {error}")
