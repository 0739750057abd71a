"""kill -9 a server while teams submit, again and again, and check that nothing acknowledged is lost or doubled.

python -m benchmarks.server_crash [--http] [ROUNDS [URL of an empty PostgreSQL database]]
"""

import json
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

import evalkit
from benchmarks.serving import Server, admin_token

TEAMS = ("ants", "bees", "crows")
QRELS = {f"q{query}": {f"d{doc}": 1 for doc in range(query, 200, 7)} for query in range(10)}
PUBLIC = ["q0", "q1", "q2"]


def run_of(name):
    rng = random.Random(name)
    return {query: {f"d{doc}": rng.random() for doc in rng.sample(range(200), 100)} for query in QRELS}


def submit(client, name):
    return client.submit(run_of(name), "task", name=name, request_id=name, team=name.partition("-")[0]).submission["id"]


def upload(client, name):
    """As the request's body or in a form, by turns."""
    rows = (f"{query} Q0 {doc} 0 {score!r} x\n" for query, docs in run_of(name).items() for doc, score in docs.items())
    fields = {"leaderboard": "task", "name": name, "request_id": name, "team": name.partition("-")[0]}
    text = "".join(rows).encode()
    how = {"params": fields, "content": text} if int(name[-1]) % 2 else {"data": fields, "files": {"run": text}}
    try:
        return int(client.post("/upload/submit", **how).raise_for_status().json()["submission"]["id"])
    except httpx.TransportError as error:
        raise evalkit.ServerError("UNAVAILABLE", str(error)) from None


def crash(data, rounds, http=False):
    """Counts of the submissions, and the names of those that went wrong."""
    send = upload if http else submit
    rng, acknowledged, unanswered = random.Random(0), {}, []
    cut_off = stored_unanswered = 0
    lost, token = set(), admin_token(data)

    def connect(server):
        return server.http(token) if http else server.client(token, retries=0)

    def keep_submitting(server, prefix, started):
        with connect(server) as client:
            for name in (f"{prefix}-{number}" for number in range(10_000)):
                try:
                    acknowledged[name] = send(client, name)
                except evalkit.ServerError as error:
                    if error.code != "UNAVAILABLE":
                        raise
                    unanswered.append(name)
                    return
                finally:
                    started.set()

    for round in range(rounds + 1):
        with (
            Server(data, "--http-port", 0) as server,
            server.client(token) as client,
            ThreadPoolExecutor(len(TEAMS)) as pool,
        ):
            if not round:
                client.admin.create_board("task", QRELS, "AP", public=PUBLIC, quota=1_000_000)
            kept = {entry["name"]: entry["id"] for entry in client.submissions("task")}
            lost |= {name for name, id in acknowledged.items() if kept.get(name) != id}
            # A team that got no answer sends the same request again.
            while unanswered:
                name = unanswered.pop()
                cut_off, stored_unanswered = cut_off + 1, stored_unanswered + (name in kept)
                with connect(server) as again:
                    acknowledged[name] = send(again, name)
            if round == rounds:
                entries = list(client.submissions("task"))
                return {
                    "acknowledged": len(acknowledged),
                    "cut_off": cut_off,
                    "cut_off_yet_stored": stored_unanswered,
                    "lost": sorted(lost),
                    "doubled": len(entries) - len({entry["name"] for entry in entries}),
                    "damaged": [entry["name"] for entry in entries if not is_intact(client, entry)],
                }
            started = threading.Event()
            teams = [pool.submit(keep_submitting, server, f"{team}-{round}", started) for team in TEAMS]
            started.wait(60)
            time.sleep(rng.uniform(0, 0.3))
            server.kill()
            for team in teams:
                team.result()
    raise AssertionError


def is_intact(client, entry):
    run = run_of(entry["name"])
    expected = round(evalkit.score(run, QRELS, "AP", queries=PUBLIC).summary["AP"], 4)
    return client.admin.run("task", entry["id"]).to_dict() == run and entry["summary"] == {"AP": expected}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rounds, url = [*(word for word in sys.argv[1:] if word != "--http"), "", ""][:2]
        result = crash(url or folder, int(rounds or 50), "--http" in sys.argv)
    print(json.dumps(result))
    sys.exit(bool(result["lost"] or result["doubled"] or result["damaged"]))
