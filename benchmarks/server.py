"""Time the server on loopback, beside the one in server_peer.py.

python -m benchmarks.server [calls] [stream] [load] [one] [live]

`one` and `live` need h2load, which Debian has in nghttp2-client.
"""

import asyncio
import json
import re
import struct
import subprocess
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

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
FIXED = {"qrels_name": "small", "measures": MEASURES}
LOAD_SECONDS, ROUNDS, CLIENTS = 1, 3, 64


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
    fixed = FIXED | {"settings": options}
    whole = {
        "Client, packed": lambda: client.score(run, "small", MEASURES, **options).summary,
        "plain messages": lambda: score(scoring_pb2.ScoreRequest(run=plain(run), **fixed)).scores.summary,
        "peer": lambda: peer(server_peer.request_of(run)).values,
    }
    ((query, ranking),) = one.items()
    score_queries = server.stub().method(scoring_pb2.ScoreQueriesRequest)
    single = {
        "Client.score_query": lambda: client.score_query(query, ranking, "small", MEASURES),
        "plain messages": lambda: (
            score_queries(scoring_pb2.ScoreQueriesRequest(run=plain(one), **FIXED)).scores.summary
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


def load(servers, peer_port, run):
    (packed,) = parts_of(evalkit.load_run(run))
    request = scoring_pb2.ScoreRequest(run=packed, **FIXED)
    print("50 x 1,000 under load: clients, calls a second, p50 and p99 in ms")
    for clients in (1, 8, 64):
        for name, (connect, message, _) in unary_contenders(servers, peer_port, request, run).items():
            print("  {:<12}{:4d}{:9.0f}{:9.2f}{:9.2f}".format(name, clients, *under_load(connect, message, clients)))


def unary_contenders(servers, peer_port, request, rankings):
    """Each one's way to connect, its request and its URL."""
    ours, path = request.SerializeToString(), f"/evalkit.v1.ScoringService/{request.DESCRIPTOR.name[:-7]}"
    contenders = {
        f"workers: {count}": (partial(our_method, server, type(request)), ours, f"http://{server.address}{path}")
        for count, server in servers.items()
    }
    theirs, url = (
        server_peer.request_of(rankings).SerializeToString(),
        f"http://127.0.0.1:{peer_port}{server_peer.PATH}",
    )
    return contenders | {"peer": (partial(peer_method, peer_port, bytes), theirs, url)}


def under_h2load(connect, request, url):
    """As `under_load`, from a program in C. Python's gRPC client takes about as long for a call as a server does."""
    reply_bytes = 5 + connect()(request).ByteSize()
    with tempfile.TemporaryDirectory() as folder:
        body, log = Path(folder, "body"), Path(folder, "log")
        body.write_bytes(struct.pack(">BI", 0, len(request)) + request)
        timing = ["-D", f"{LOAD_SECONDS * 1000:.0f}ms", "--warm-up-time", "200ms", "--log-file", log]
        command = [
            "h2load",
            "-c",
            str(CLIENTS),
            "-d",
            body,
            "-H",
            "content-type: application/grpc",
            "-H",
            "te: trailers",
        ]
        output = subprocess.run([*command, *timing, url], capture_output=True, text=True, check=True).stdout
        milliseconds = np.loadtxt(log, usecols=2) / 1000
    # A refusal has HTTP's status 200 too, but no reply. Calls that straddle the start are counted in part.
    assert int(re.search(r"\((\d+)\) data", output)[1]) >= (len(milliseconds) - CLIENTS) * reply_bytes, output
    return len(milliseconds) / LOAD_SECONDS, *np.percentile(milliseconds, [50, 99])


def on_streams(server, request, messages):
    """Each client has a connection and a stream, on which it keeps this many ready messages in flight."""
    data, seconds = request.SerializeToString(), []

    async def connect():
        channel = grpc.aio.insecure_channel(server.address, [("grpc.use_local_subchannel_pool", 1)])
        call = channel.stream_stream("/evalkit.v1.ScoringService/ScoreLive")()
        await call.write(scoring_pb2.ScoreLiveRequest(**FIXED).SerializeToString())
        await call.read()
        await call.write(data)
        return channel, call, await call.read()

    async def loop(call, expected, end):
        sent = deque()
        while sent or time.perf_counter() < end:
            while len(sent) < messages and (now := time.perf_counter()) < end:
                sent.append(now)
                await call.write(data)
            if sent:
                assert await call.read() == expected
                seconds.append(time.perf_counter() - sent.popleft())

    async def run():
        clients = [await connect() for _ in range(CLIENTS)]
        assert all(len(each.values) == len(MEASURES) for each in _live_results(clients[0][2]))
        start = time.perf_counter()
        await asyncio.gather(*(loop(call, expected, start + LOAD_SECONDS) for _, call, expected in clients))
        rate = len(seconds) * len(request.queries) / (time.perf_counter() - start)
        await asyncio.gather(*(channel.close() for channel, *_ in clients))
        return rate, *np.percentile(np.array(seconds) * 1000, [50, 99])

    return asyncio.run(run())


def _live_results(reply):
    return scoring_pb2.ScoreLiveResponse.FromString(reply).results


def through_client(server, one, in_flight, expected):
    """One client, from Python's dicts to Python's dicts."""
    sent, seconds, start = deque(), [], time.perf_counter()

    def traffic():
        while (now := time.perf_counter()) < start + LOAD_SECONDS:
            sent.append(now)
            yield from one.items()

    with server.client() as client:
        for result in client.score_live(traffic(), "small", MEASURES, in_flight=in_flight):
            seconds.append(time.perf_counter() - sent.popleft())
            last = result
    agree([last.values, expected])
    return len(seconds) / (time.perf_counter() - start), *np.percentile(np.array(seconds) * 1000, [50, 99])


def in_rounds(title, loads, baselines):
    """The loads take turns. Each figure is the median of the rounds."""
    rounds = [{name: loads[name]() for name in list(loads)[:: (-1) ** number]} for number in range(ROUNDS)]
    figures = {name: np.median([each[name] for each in rounds], axis=0) for name in loads}
    print(f"{title}: queries a second, p50 and p99 in ms, and the rate over that of {' and of '.join(baselines)}")
    for name, (rate, *times) in figures.items():
        ratios = "".join(f"{rate / figures[each][0]:8.2f}x" for each in baselines)
        print("  {:<48}{:9.0f}{:9.2f}{:9.2f}{}".format(name, rate, *times, ratios), flush=True)


def one_query(servers, peer_port, one):
    contenders = unary_contenders(servers, peer_port, scoring_pb2.ScoreQueriesRequest(run=plain(one), **FIXED), one)
    replies = [connect()(request) for connect, request, _ in contenders.values()]
    agree([replies[-1].values, *(reply.scores.summary for reply in replies[:-1])])
    title = f"1 x 100, {CLIENTS} clients with one call in flight each"
    in_rounds(f"{title}, h2load", {name: partial(under_h2load, *each) for name, each in contenders.items()}, ["peer"])
    loads = {name: partial(under_load, *each[:2], CLIENTS) for name, each in contenders.items()}
    in_rounds(f"{title}, Python's threads", loads, ["peer"])


def live(server, peer_port, one):
    connect, request, url = unary_contenders({}, peer_port, scoring_pb2.ScoreQueriesRequest(), one)["peer"]
    loads = {
        "the peer's calls from Python": partial(under_load, connect, request, CLIENTS),
        "the peer's calls from h2load": partial(under_h2load, connect, request, url),
    }
    baselines, (ranking,) = list(loads), plain(one).rankings
    for queries, messages in ((1, 1), (1, 16), (16, 1), (64, 1)):
        asked = [{"request_id": str(number), "ranking": ranking} for number in range(queries)]
        name = f"{queries * messages} in flight on each stream, {queries} a message"
        loads[name] = partial(on_streams, server, scoring_pb2.ScoreLiveRequest(queries=asked), messages)
    for in_flight in (1, 256):
        name = f"just one Client.score_live, {in_flight} in flight"
        loads[name] = partial(through_client, server, one, in_flight, connect()(request).values)
    in_rounds(f"1 x 100, {CLIENTS} clients", loads, baselines)


def main():
    wanted = sys.argv[1:] or ["calls", "stream", "load", "one", "live"]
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
        if {"load", "one"} & set(wanted):
            servers = {1: stack.enter_context(Server(data, *named)), cores(): server}
        if "load" in wanted:
            load(servers, peer_port, run)
        if "one" in wanted:
            one_query(servers, peer_port, one)
        if "live" in wanted:
            live(server, peer_port, one)


if __name__ == "__main__":
    main()
