"""Time JSON calls and uploads on loopback, beside the endpoint in http_peer.py. Each server is one process.

python -m benchmarks.server_http
"""

import json
import random
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection
from itertools import islice
from urllib.parse import urlencode

import psutil

import evalkit
from benchmarks.server import MEASURES, SMALL, agree, under_load
from benchmarks.serving import Server
from benchmarks.timing import race, report
from benchmarks.workloads import files

JSON = {"content-type": "application/json"}
OPTIONS = {"qrelsName": "small", "measures": MEASURES}


def poster(port, path):
    """A function that posts a ready body on a connection of its own, and gives the summary."""
    connection = HTTPConnection("127.0.0.1", port)

    def post(body):
        connection.request("POST", path, body, JSON)
        response = connection.getresponse()
        reply = json.loads(response.read())
        assert response.status == 200, reply
        return reply["scores"]["summary"] if "scores" in reply else reply

    return post


def body_of(run):
    rankings = [{"queryId": query, "docIds": list(docs), "scores": list(docs.values())} for query, docs in run.items()]
    return json.dumps({"run": {"rankings": rankings}, **OPTIONS}).encode()


def cpu_ms(process, call, calls=50):
    times = psutil.Process(process.pid).cpu_times
    before = sum(times()[:2])
    for _ in range(calls):
        call()
    return (sum(times()[:2]) - before) / calls * 1000


def main():
    path, qrels = files(SMALL)
    run, rng = evalkit.load_run(path).to_dict(), random.Random(0)
    runs = {
        "50 x 1,000": run,
        "50 x 1,000, 17 digits, out of order": {query: {doc: rng.random() for doc in run[query]} for query in run},
        "50 x 10": {query: dict(islice(docs.items(), 10)) for query, docs in run.items()},
    }
    with ExitStack() as stack:
        data = stack.enter_context(tempfile.TemporaryDirectory())
        command = [sys.executable, "-m", "benchmarks.http_peer", qrels]
        peer = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(peer.terminate)
        theirs = partial(poster, int(peer.stdout.readline()), "/score")
        server = stack.enter_context(Server(data, "--http-port", 0, "--qrels", f"small={qrels}"))
        port = int(server.url.rpartition(":")[2])
        for title, rankings in runs.items():
            contenders = {
                "JSON": (partial(poster, port, "/evalkit.v1.ScoringService/Score"), body_of(rankings)),
                "peer": (theirs, json.dumps(rankings).encode()),
            }
            if rankings is run:
                upload = f"/upload/score?{urlencode(OPTIONS, doseq=True)}"
                contenders["TREC file as the body"] = partial(poster, port, upload), path.read_bytes()
            timings = race({name: partial(connect(), body) for name, (connect, body) in contenders.items()}, rounds=51)
            agree([timing.output for timing in timings.values()])
            report(title, timings)
            for name, (connect, body) in contenders.items():
                rate, _, p99 = under_load(connect, body, 8)
                used = cpu_ms(peer if name == "peer" else server.process, partial(connect(), body))
                print(
                    f"  {name}: {used:.1f} ms of the server's CPU; 8 clients get {rate:.0f} a second, p99 {p99:.0f} ms"
                )


if __name__ == "__main__":
    main()
