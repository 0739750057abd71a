"""Time every command and public function on a small input and on a large one of an awkward shape.

python -m benchmarks.gaps [WORD]... [--size small|large] [--cpu]

Each is set beside a peer, or beside the cost of reading its input. Words pick the rows whose names hold one.
"""

import argparse
import itertools
import os
import re
import sys
import tempfile
import warnings
from contextlib import ExitStack, contextmanager
from operator import itemgetter
from pathlib import Path

from benchmarks import judge, live
from benchmarks.gap_calls import CALLS
from benchmarks.gap_commands import COMMANDS, READ, Command
from benchmarks.gap_http import label_pairs
from benchmarks.gap_inputs import Inputs
from benchmarks.score import PYTREC_EVAL
from benchmarks.serving import Server
from benchmarks.timing import EVALKIT, time_once
from evalkit import InputError, InputWarning, ServerError

SIZES = ("small", "large")


class Bench:
    """The inputs of one size, a scratch folder and, once a row needs it, a server on loopback."""

    def __init__(self, size, scratch, counts_cpu):
        self.counts_cpu, self.peer_times = counts_cpu, {}
        self.inputs, self.scratch, self._numbers = Inputs(size), scratch, itertools.count()
        self.token, self.server, self.client, self.http = scratch / "token", None, None, None
        self.mocks = {"search_url": live.start(live.response(100)), "chat_url": live.start(judge.REPLY)}

    def start_server(self):
        store = self.scratch / "store"
        self.token.write_text(time_once([EVALKIT, "admin", "token", "create", "--role=admin", "--data", store]).output)
        self.server, token = Server(store, "--max-runs=300", "--http-port=0"), self.token.read_text().strip()
        self.client, self.http = self.server.client(token), self.server.http(token)
        for name in ("one", "tiny", "entry"):
            self.client.admin.register_qrels(name, getattr(self.inputs, f"{name}_qrels"))
        self.client.admin.create_board("urls", self.inputs.urls_qrels)
        for name in ("entries", "rostered"):
            self.client.admin.create_board(name, self.inputs.board_qrels)
        for run in sorted(self.inputs.entries.iterdir())[:100]:
            self.client.submit(run, "entries", team=run.stem)
        self.client.admin.import_roster("rostered", self.inputs.roster, out=self.scratch / "roster.csv")
        self.client.judging.create_pool("sheet", self.inputs.sheet)
        label_pairs(self.http, "sheet", 20)

    def server_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.server.processes()) if self.server else 0

    def fresh(self):
        return f"n{next(self._numbers)}"

    def filled(self, line):
        """A command's words, and the inputs among them."""
        values = {"fresh": self.fresh(), "out": self.scratch / self.fresh(), "periods": self.inputs.count(100_000)}
        values |= {
            "budget": self.inputs.count(8000, 100),
            "token": self.token,
            "address": self.server and self.server.address,
            **self.mocks,
        }
        inputs = {name: getattr(self.inputs, name) for name in re.findall(r"{(\w+)}", line) if name not in values}
        return [word.format(**values, **inputs) for word in line.split()], list(inputs.values())

    def contenders(self, row):
        """What to time: evalkit, and what it is set beside."""
        if self.server is None and is_remote(row):
            self.start_server()
        if not isinstance(row, Command):
            return row.prepare(self.inputs, self.scratch / self.fresh(), self.http if is_http(row) else self.client)
        words, inputs = self.filled(f"{row.name} {row.arguments}")
        if row.peer is None:
            return [EVALKIT, *words], [*READ, *inputs]
        program, *arguments = self.filled(row.peer)[0]
        peer = {"pytrec_eval": [sys.executable, "-c", PYTREC_EVAL], "read": READ}.get(program, [program])
        return [EVALKIT, *words], [*peer, *arguments]


def is_http(row):
    return row.name.startswith(("GET", "POST"))


def is_remote(row):
    return "{address}" in row.arguments if isinstance(row, Command) else row.name.startswith("Client") or is_http(row)


@contextmanager
def bench_of(size, counts_cpu):
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(size, Path(scratch), counts_cpu)
        try:
            yield bench
        finally:
            if bench.server:
                bench.client.close()
                bench.http.close()
                bench.server.stop()


def measured(contender, bench):
    """With --cpu, the seconds are those on all cores, of any process that a call starts and of the server too."""
    if not bench.counts_cpu:
        return time_once(contender)
    served, children, timing = bench.server_seconds(), os.times(), time_once(contender)
    started = sum(os.times()[2:4]) - sum(children[2:4]) if callable(contender) else 0
    return timing._replace(seconds=timing.cpu_seconds + started + (bench.server_seconds() - served))


def time_row(bench, row):
    ours, theirs = bench.contenders(row)
    if isinstance(row, Command):
        if (words := tuple(theirs)) not in bench.peer_times:
            bench.peer_times[words] = measured(theirs, bench)
        return measured(ours, bench), bench.peer_times[words]
    # Modules are imported on first use. The small input comes first, and its median leaves that out.
    rounds = 1 if bench.inputs.is_large else 3
    return [
        sorted((measured(each, bench) for _ in range(rounds)), key=itemgetter(0))[rounds // 2]
        for each in (ours, theirs)
    ]


def describe(row):
    if isinstance(row, Command):
        return [f"`evalkit {row.name}`", row.shape, row.peer.split()[0] if row.peer else "read"]
    return [f"`{row.name}`", row.shape, row.beside]


def cells(ours, theirs):
    memory = f"{ours.megabytes:,.0f}" if ours.megabytes else ""
    return [f"{ours.seconds:.3g}", f"{theirs.seconds:.3g}", f"{ours.seconds / theirs.seconds:.2f}", memory]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--size", action="append", choices=SIZES, help="(default: both)")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, which other work disturbs less")
    args = parser.parse_args()
    rows = [row for row in [*COMMANDS, *CALLS] if any(word in row.name for word in args.words or [""])]
    sizes = args.size or SIZES
    headings = [heading for size in sizes for heading in (f"{size.title()}, s", "Beside, s", "Ratio", "MB")]
    print("| What | Large input | Beside |", " | ".join(headings), "|\n|---|---|---|" + "--:|" * len(headings))
    failures = []
    warnings.simplefilter("ignore", InputWarning)
    with ExitStack() as stack:
        benches = [stack.enter_context(bench_of(size, args.cpu)) for size in sizes]
        for row in rows:
            try:
                figures = [cell for bench in benches for cell in cells(*time_row(bench, row))]
            except (RuntimeError, InputError, ServerError) as error:
                failures.append(f"{row.name}: {error}")
                figures = ["failed"]
            print("|", " | ".join([*describe(row), *figures]), "|", flush=True)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
