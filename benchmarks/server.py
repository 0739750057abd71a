"""Time the server on loopback, beside the one in server_peer.py.

python -m benchmarks.server [calls] [stream] [load]
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import islice

import grpc
import numpy as np

import evalkit
from benchmarks import server_peer
from benchmarks.serving import Server
from benchmarks.timing import EVALKIT, race, report
from benchmarks.workloads import Shape, files
from evalkit.core.parallel import cores
from evalkit.remote.wire.runs import parts_of
from evalkit.v1 import data_pb2, scoring_pb2

MEASURES = list(server_peer.MEASURES.values())
SMALL, LARGE = Shape(50, 1000, 200), Shape(7000, 1000, 1)
LOAD_SECONDS = 1.5


def plain(run):
    rankings = [
        data_pb2.Ranking(query_id=query, doc_ids=list(docs), scores=list(docs.values())) for query, docs in run.items()
    ]
    return data_pb2.Run(rankings=rankings)


def peer_method(port, serialize=server_peer.Run.SerializeToString):
    channel = grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.use_local_subchannel_pool", 1)])
    return channel.unary_unary(server_peer.PATH, serialize, server_peer.Numbers.FromString, _registered_method=True)


def our_method(server, request_type):
    return server.stub().method(request_type)


def agree(summaries):
    first, *others = summaries
    assert all(abs(first[label] - other[label]) < 1e-9 for other in others for label in MEASURES), summaries


def calls(server, peer_port, run, one):
    """From Python dicts to a summary, one call at a time."""
    client, peer = server.client(), peer_method(peer_port)
    score = server.stub().method(scoring_pb2.ScoreRequest)
    options = {"convention": "trec_eval9"}
    fixed = {"qrels_name": "small", "measures": MEASURES, "settings": options}
    whole = {
        "Client, packed": lambda: client.score(run, "small", MEASURES, **options).summary,
        "plain messages": lambda: score(scoring_pb2.ScoreRequest(run=plain(run), **fixed)).scores.summary,
        "peer": lambda: peer(server_peer.request_of(run)).values,
    }
    ((query, ranking),) = one.items()
    score_queries = server.stub().method(scoring_pb2.ScoreQueriesRequest)
    fixed_one = {"qrels_name": "small", "measures": MEASURES}
    single = {
        "Client.score_query": lambda: client.score_query(query, ranking, "small", MEASURES),
        "plain messages": lambda: (
            score_queries(scoring_pb2.ScoreQueriesRequest(run=plain(one), **fixed_one)).scores.summary
        ),
        "peer": lambda: peer(server_peer.request_of(one)).values,
    }
    for title, contenders, batch in (("50 x 1,000", whole, 5), ("1 x 100", single, 100)):
        batched = {
            name: lambda call=call, batch=batch: [call() for _ in range(batch)] for name, call in contenders.items()
        }
        timings = race(batched, rounds=25)
        agree([timing.output[-1] for timing in timings.values()])
        report(title, {name: timing._replace(seconds=timing.seconds / batch) for name, timing in timings.items()})


def stream(server):
    run, qrels = files(LARGE)
    options = [*(f"-m{name}" for name in MEASURES), "--format", "json"]
    remote = [EVALKIT, "score", run, "large", "--server", server.address, *options]
    timings = race({"evalkit score": [EVALKIT, "score", run, qrels, *options], "with --server": remote})
    assert len({json.dumps(json.loads(timing.output)["summary"]) for timing in timings.values()}) == 1
    report("7,000 x 1,000 from a file, whole process", timings)


def under_load(connect, request, clients):
    """Each client has a connection and a thread, and sends a ready request as soon as it has its last reply."""
    methods = [connect() for _ in range(clients)]

    def loop(method, end):
        seconds = []
        while (start := time.perf_counter()) < end or not seconds:
            method(request)
            seconds.append(time.perf_counter() - start)
        return seconds

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(loop, methods, [0] * clients))
        start = time.perf_counter()
        seconds = np.concatenate(list(pool.map(loop, methods, [start + LOAD_SECONDS] * clients)))
    return len(seconds) / (time.perf_counter() - start), *np.percentile(seconds * 1000, [50, 99])


def load(servers, peer_port, run, one):
    (packed,) = parts_of(evalkit.load_run(run))
    fixed = {"qrels_name": "small", "measures": MEASURES}
    requests = {
        "50 x 1,000": (scoring_pb2.ScoreRequest(run=packed, **fixed), run),
        "1 x 100": (scoring_pb2.ScoreQueriesRequest(run=plain(one), **fixed), one),
    }
    for title, (request, rankings) in requests.items():
        print(f"{title} under load: clients, calls a second, p50 and p99 in ms")
        contenders = {
            f"workers: {count}": (partial(our_method, server, type(request)), request)
            for count, server in servers.items()
        }
        contenders["peer"] = (lambda: peer_method(peer_port, bytes), server_peer.request_of(rankings))
        for clients in (1, 8, 64):
            for name, (connect, message) in contenders.items():
                figures = under_load(connect, message.SerializeToString(), clients)
                print("  {:<12}{:4d}{:9.0f}{:9.2f}{:9.2f}".format(name, clients, *figures), flush=True)


def main():
    wanted = sys.argv[1:] or ["calls", "stream", "load"]
    run_path, qrels = files(SMALL)
    run = evalkit.load_run(run_path).to_dict()
    one = {query: dict(islice(docs.items(), 100)) for query, docs in islice(run.items(), 1)}
    named = ["--qrels", f"small={qrels}", *(["--qrels", f"large={files(LARGE)[1]}"] if "stream" in wanted else [])]
    with ExitStack() as stack:
        data = stack.enter_context(tempfile.TemporaryDirectory())
        command = [sys.executable, "-m", "benchmarks.server_peer", qrels]
        peer = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        peer_port = int(peer.stdout.readline())
        server = stack.enter_context(Server(data, *named, workers=cores()))
        if "calls" in wanted:
            calls(server, peer_port, run, one)
        if "stream" in wanted:
            stream(server)
        if "load" in wanted:
            load({1: stack.enter_context(Server(data, *named)), cores(): server}, peer_port, run, one)


if __name__ == "__main__":
    main()
