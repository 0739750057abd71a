"""Start the server: check that it is safe to, claim the port, and keep the workers running."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from evalkit.core.errors import InputError
from evalkit.measures.registry import definitions, load_packages
from evalkit.remote.addresses import join_address
from evalkit_server.config import Config
from evalkit_server.logs import configure_logs, log
from evalkit_server.metrics import Metrics
from evalkit_server.open_qrels import load_operator_qrels
from evalkit_server.store.database import Database
from evalkit_server.store.tokens import TokenStore
from evalkit_server.worker import METHODS, Plan, work


def serve(config: Config) -> None:
    """Run until SIGTERM or SIGINT, then let the calls under way finish."""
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
    with _claim(config.host, config.port) as claim:
        if config.metrics_port is not None:
            _claim(config.metrics_host, config.metrics_port).close()
            port = metrics.expose(config.metrics_host, config.metrics_port)
            lines.append(f"Metrics at http://{join_address(config.metrics_host, port)}/metrics")
        plan = Plan(config, join_address(*claim.getsockname()[:2]), tls, qrels, metrics, os.getpid())
        lines.append(f"Listening on {plan.address}" + " with TLS" * bool(tls))
        if config.workers == 1:
            claim.close()
            work(plan, 0, lambda: print(*lines, sep="\n", flush=True))
        else:
            _supervise(plan, claim, "\n".join(lines))
    log("stopped")


def _claim(host: str, port: int) -> socket.socket:
    """Hold the port alone. Workers share theirs, and would share it with another gRPC server without a word."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host.strip("[]"), port), family=family, dualstack_ipv6=host.strip("[]") == "::")
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(f"cannot listen on {join_address(host, port)}: {cause}") from None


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


def _supervise(plan: Plan, claim: socket.socket, greeting: str) -> None:
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    workers = [_Worker(plan, number) for number in range(plan.config.workers)]
    try:
        for worker in workers:
            worker.expect()
        claim.close()
        for worker in workers:
            worker.listen()
        print(greeting, flush=True)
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
