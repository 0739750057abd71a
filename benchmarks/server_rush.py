"""The minute before a deadline, over HTTP: teams upload runs through the form while readers refresh the live page.

python -m benchmarks.server_rush [--standing 0 2000] [--workers 2] [--data postgresql://...]

Each team has one submission left, and one in ten sends two runs at once. Readers ask for the whole page every second,
half of them for each team's best run and half for all runs. A read is timed from when it was due.
"""

import argparse
import random
import re
import secrets
import tempfile
import time
import zlib
from bisect import bisect_right
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import numpy as np
import pytrec_eval

import evalkit
from benchmarks.server import SMALL
from benchmarks.serving import Server, admin_token
from benchmarks.workloads import files
from evalkit.remote.wire.fields import seconds_of
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.limits import Limits
from evalkit_server.open_qrels import OpenQrels
from evalkit_server.store.database import Database
from evalkit_server.store.submissions import Submission
from evalkit_server.stored import freeze_run
from evalkit_server.tasks import Tasks

MEASURES = {"nDCG@10": "ndcg_cut_10", "AP": "map", "P@10": "P_10"}
VIEWS = ("best", "all")
_DIFFERENT_RUNS = 8


def reranked(run, rng, depth=None):
    noisy = {
        query: {doc: round(score + rng.gauss(0, 3), 6) for doc, score in list(docs.items())[:depth]}
        for query, docs in run.items()
    }
    return {query: dict(sorted(docs.items(), key=lambda pair: -pair[1])) for query, docs in noisy.items()}


def uploads(run, qrels, public):
    """TREC files, each with its public summary by pytrec_eval."""
    peer = pytrec_eval.RelevanceEvaluator({query: qrels[query] for query in public}, set(MEASURES.values()))
    for seed in range(_DIFFERENT_RUNS):
        own = reranked(run, random.Random(seed))
        values = peer.evaluate(own).values()
        lines = (
            f"{query} Q0 {doc} {rank} {score} x\n"
            for query, docs in own.items()
            for rank, (doc, score) in enumerate(docs.items(), 1)
        )
        yield (
            "".join(lines).encode(),
            {label: np.mean([each[name] for each in values]) for label, name in MEASURES.items()},
        )


def fill(data, name, teams, count, run):
    """Earlier submissions, put straight into the store. Reading a board never opens a run, so these are shallow."""
    with closing(Database(data)) as database, database.writing():
        tasks, rng = Tasks(database, OpenQrels(database, {}), Limits()), random.Random(0)
        board = tasks.boards.get(name)
        for number in range(count):
            rows = evalkit.load_run(reranked(run, rng, 10))
            (digest, parts), summary = freeze_run(rows), tasks.of(board).public_summary(rows)
            team, label = teams[number % len(teams)], f"earlier-{number}"
            tasks.submissions.add(board, Submission(name, team, label, label, digest, summary, 1), parts)


def wait_until(moment):
    time.sleep(max(moment - time.time(), 0))


def read(server, path, start, end):
    """For each refresh: when it was due, how long it took, and the time of the last change that it shows."""
    reads = []
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
        for due in np.arange(start, end):
            wait_until(due)
            connection.request("GET", path, headers={"accept-encoding": "gzip"})
            page = (response := connection.getresponse()).read()
            seconds = time.time() - due
            assert response.status == 200, response.status
            top = zlib.decompressobj(31).decompress(page, 1 << 15) if response.getheader("content-encoding") else page
            reads.append((due, seconds, int(re.search(rb'data-version="(\w+)-', top)[1], 16) / 1e6))
    return reads


def submit(browser, board, name, content, due):
    wait_until(due)
    path, form = f"/boards/{board}/submissions", {"name": name}
    reply = browser.post(path, data=form, files={"run": ("run.txt", content)}, follow_redirects=False)
    seconds = time.time() - due
    assert reply.status_code == 303 or "has used its quota" in reply.text, (reply.status_code, reply.text)
    return reply.status_code == 303, seconds


def stored(server, token, board):
    request, entries = pb.ListSubmissionsRequest(leaderboard=board, page_size=1000), []
    with server.stub(token) as stub:
        while not entries or request.page_token:
            reply = stub(request)
            entries += reply.submissions
            request.page_token = reply.next_page_token
    return entries


def rush(args, standing, stack):
    path, qrels = files(SMALL)
    run, judged = evalkit.load_run(path).to_dict(), evalkit.load_qrels(qrels).to_dict()
    public, quota, rng = sorted(run)[::3], standing // args.teams + 1, random.Random(0)
    runs, teams = list(uploads(run, judged, public)), [f"Team {number}" for number in range(args.teams)]
    data = args.data or stack.enter_context(tempfile.TemporaryDirectory())
    token, board = admin_token(data), f"rush-{secrets.token_hex(4)}"
    server = stack.enter_context(Server(data, "--http-port", 0, workers=args.workers))
    with server.client(token) as client:
        client.admin.create_board(board, qrels, list(MEASURES), public=public, quota=quota, public_viewing=True)
        tokens = client.admin.import_roster(board, teams, replace_tokens=True)
    fill(data, board, teams, (quota - 1) * args.teams, run)
    browsers = [stack.enter_context(closing(server.browser(each["secret"]))) for each in tokens]
    pages = [f"/boards/{board}?runs={VIEWS[number % 2]}" for number in range(args.readers)]

    with ThreadPoolExecutor(args.readers + 2 * args.teams) as pool:
        # The readers are there before the rush begins, so every worker has loaded its modules.
        list(pool.map(lambda page: read(server, page, now := time.time(), now + 0.5), pages))
        start, sent = time.time() + 1, {}
        reading = [pool.submit(read, server, page, start + rng.random(), start + args.seconds) for page in pages]
        for number, browser in enumerate(browsers):
            due = start + rng.uniform(0, args.seconds - 1)
            for attempt in range(1 + (number % 10 == 0)):
                name, (content, summary) = f"last-{number}-{attempt}", rng.choice(runs)
                sent[name] = summary, pool.submit(submit, browser, board, name, content, due)
        used = -sum(sum(process.cpu_times()[:2]) for process in server.processes())
    used += sum(sum(process.cpu_times()[:2]) for process in server.processes())

    entries = stored(server, token, board)
    last = {entry.name: entry for entry in entries if entry.name in sent}
    assert last.keys() == {name for name, (_, outcome) in sent.items() if outcome.result()[0]}, "a run was lost"
    assert Counter(entry.team for entry in entries) == dict.fromkeys(teams, quota), "a quota was passed or not reached"
    for name, entry in last.items():
        assert all(abs(entry.summary[label] - value) < 5.1e-5 for label, value in sent[name][0].items()), name
    assert server.complaints() == []

    print(f"From {len(entries) - len(last):,} submissions: {len(last)} stored, {len(sent) - len(last)} refused")
    print(f"  the server used {used:.1f} s of CPU in {args.seconds} s")
    report("upload to receipt", [outcome.result()[1] for _, outcome in sent.values()])
    changes = sorted(seconds_of(entry.create_time) for entry in entries)
    for number, view in enumerate(VIEWS):
        reads = [each for reader in reading[number::2] for each in reader.result()]
        report(f"page of {view} runs", [seconds for _, seconds, _ in reads])
        missed = [(due, bisect_right(changes, shown)) for due, _, shown in reads]
        behind = max((due - changes[first] for due, first in missed if first < len(changes)), default=0)
        print(f"    the oldest submission that a page lacked was {max(behind, 0):.2f} s old")


def report(title, seconds):
    median, p99, longest = 1000 * np.percentile(seconds, [50, 99, 100])
    print(f"  {title}: {len(seconds):,} times, p50 {median:.0f} ms, p99 {p99:.0f} ms, longest {longest:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--standing", type=int, nargs="+", default=[0, 2000], help="submissions before the rush")
    for name, default in {"teams": 200, "readers": 50, "seconds": 60, "workers": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--data", help="a store to use, in place of a temporary SQLite one")
    args = parser.parse_args()
    for standing in args.standing:
        with ExitStack() as stack:
            rush(args, standing, stack)


if __name__ == "__main__":
    main()
