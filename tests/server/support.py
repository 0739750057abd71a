import random
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import grpc
import pytest

import evalkit
from evalkit.v1 import scoring_pb2
from tests.support import ROOT

EXAMPLES = ROOT / "examples"
COMPARE = EXAMPLES / "compare"
WORKERS = 2 if sys.platform == "linux" else 1
TOPICS = [f"topic{number:02}" for number in range(12)]
PUBLIC, PRIVATE = TOPICS[:4], TOPICS[4:]
QRELS = {"queries": [{"query_id": "q", "doc_ids": ["b", "c"]}]}
SCORE = "/evalkit.v1.ScoringService/Score"
RUN = {"rankings": [{"query_id": "q", "doc_ids": ["a", "b"]}]}


@contextmanager
def refused(code, text=""):
    """For a stub's status or `Client`'s `ServerError`."""
    with pytest.raises((grpc.RpcError, evalkit.ServerError)) as caught:
        yield
    error = caught.value
    found = (error.code().name, error.details()) if isinstance(error, grpc.RpcError) else (error.code, str(error))
    assert found[0] == code, found
    assert text in found[1]


def failure(response):
    """An error over HTTP, as in "404 not_found: ..."."""
    return "{} {code}: {message}".format(response.status_code, **response.json())


def eventually(condition):
    for _ in range(1200):
        if result := condition():
            return result
        time.sleep(0.05)
    pytest.fail("it never came true")


def request(kind=scoring_pb2.ScoreRequest, **fields):
    return kind(**{"run": RUN, "measures": ["RR"], **({} if "qrels_name" in fields else {"qrels": QRELS}), **fields})


def metric(server, name):
    url = server.greeting.partition("Metrics at ")[2].split()[0]
    with build_opener(ProxyHandler({})).open(url) as page:
        lines = page.read().decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


@contextmanager
def stalled(stub, kind, messages, count, **options):
    """Calls that send these messages and then nothing."""
    release = threading.Event()

    def requests():
        yield from messages
        release.wait()

    calls = [stub.method(kind, streaming=True).future(requests(), **options) for _ in range(count)]
    try:
        yield calls
    finally:
        for call in calls:
            call.cancel()
        release.set()


class Task:
    """Clients of each role, and a board's name and qrels that no other test has. No run holds a `secret` id."""

    def __init__(self, server, name=None):
        self.server, self.name = server, name or f"board-{uuid.uuid4().hex[:8]}"
        self.clients = {name: server.client(token) for name, token in server.tokens.items()}
        self.organiser, self.ants, self.bees, self.reader = (
            self.clients[n] for n in ("admin", "ants", "bees", "reader")
        )
        self.admin = self.organiser.admin
        self.docs = [f"{self.name}-doc{number}" for number in range(30)]
        self.qrels = self.judgments(0)

    def close(self):
        for client in self.clients.values():
            client.close()

    def judgments(self, seed):
        rng = random.Random(seed)
        return {
            topic: {doc: rng.randrange(3) for doc in rng.sample(self.docs, 15)} | {f"secret-{topic}": 2}
            for topic in TOPICS
        }

    def run(self, seed):
        rng = random.Random(f"run{seed}")
        return {topic: {doc: rng.random() for doc in rng.sample(self.docs, 12)} for topic in TOPICS}

    def create(self, measures=("nDCG@10", "AP"), **options):
        return self.admin.create_board(
            self.name, measures=measures, **{"qrels": self.qrels, "public": PUBLIC} | options
        )

    def public_summary(self, seed, qrels=None):
        summary = evalkit.score(self.run(seed), qrels or self.qrels, ["nDCG@10", "AP"], queries=PUBLIC).summary
        return {label: round(value, 4) for label, value in summary.items()}
