"""The HTTP calls of `benchmarks.gaps`, whose `client` is httpx's. The server's start-up is in `gaps.Bench`."""

import json

import evalkit
from benchmarks.gap_calls import dicts, read_spaced, row, with_pytrec_eval
from benchmarks.gap_inputs import read_run
from benchmarks.score import MEASURES


def answer(response):
    if not response.is_success:
        raise RuntimeError(response.text)
    return response


def upload(client, address, fields, path):
    # From a file, since httpx takes quadratic time to send one large string of bytes.
    with path.open("rb") as file:
        return answer(client.post(address, params=fields, content=file))


def call(client, method, body):
    content = body if isinstance(body, str) else json.dumps(body)
    headers = {"content-type": "application/json"}
    return answer(client.post(f"/evalkit.v1.{method}", content=content, headers=headers)).json()


def as_message(run):
    rankings = [{"queryId": query, "docIds": [*run[query]], "scores": [*run[query].values()]} for query in run]
    return {"rankings": rankings}


def label_pairs(client, pool, count):
    who = {"pool": pool, "assessor": "first"}
    turn = call(client, "JudgingService/NextPair", who)["turn"]
    for _ in range(count):
        if turn.get("ticket"):
            turn = call(client, "JudgingService/LabelPair", who | {"ticket": turn["ticket"], "grade": 1})["turn"]


@row("POST /upload/score", "500,000 queries of 3", "read")
def _(inputs, out, client):
    fields = {"qrels_name": "tiny", "measures": MEASURES}
    return (
        lambda: upload(client, "/upload/score", fields, inputs.tiny),
        lambda: read_run(inputs.tiny),
    )


@row("POST /upload/compare", "300 runs of 200 x 100", "compare, local")
def _(inputs, out, client):
    files = [("run", (run.name, run.read_bytes())) for run in sorted(inputs.entries.iterdir())]
    return (
        lambda: answer(client.post("/upload/compare", data={"qrels_name": "entry", "measures": "AP"}, files=files)),
        lambda: evalkit.compare([inputs.entries], inputs.entry_qrels, "AP"),
    )


@row("POST /upload/submit", "1M URLs as ids", "read")
def _(inputs, out, client):
    def submit():
        fields = {"leaderboard": "urls", "name": f"run{next(numbers)}", "team": out.name}
        upload(client, "/upload/submit", fields, inputs.urls)

    numbers = iter(range(9))
    return submit, lambda: read_run(inputs.urls)


@row("POST Score", "100,000 queries of 3", "pytrec_eval, local")
def _(inputs, out, client):
    run, qrels = dicts(inputs.tiny, inputs.tiny_qrels, inputs.count(100_000))
    body = json.dumps({"run": as_message(run), "qrelsName": "tiny", "measures": MEASURES})
    return lambda: call(client, "ScoringService/Score", body), with_pytrec_eval(run, qrels)


@row("POST ScoreQueries", "20,000 queries of 3", "pytrec_eval, local")
def _(inputs, out, client):
    run, qrels = dicts(inputs.tiny, inputs.tiny_qrels, inputs.count(20_000))
    body = json.dumps({"run": as_message(run), "qrelsName": "tiny", "measures": MEASURES})
    return lambda: call(client, "ScoringService/ScoreQueries", body), with_pytrec_eval(run, qrels)


@row("POST RegisterQrels", "100,000 queries of 1", "read")
def _(inputs, out, client):
    _, qrels = dicts(inputs.tiny, inputs.tiny_qrels, inputs.count(100_000))
    queries = [{"queryId": query, "docIds": [*qrels[query]], "grades": [*qrels[query].values()]} for query in qrels]
    body = json.dumps({"name": out.name, "qrels": {"queries": queries}})
    return lambda: call(client, "QrelsService/RegisterQrels", body), lambda: read_spaced(inputs.tiny_qrels)


@row("POST ReadLeaderboard", "100 runs", "leaderboard, local")
def _(inputs, out, client):
    runs = sorted(inputs.entries.iterdir())[:100]
    return (
        lambda: call(client, "LeaderboardService/ReadLeaderboard", {"name": "entries"}),
        lambda: evalkit.leaderboard(runs, inputs.board_qrels),
    )


def add_page(path, shape, board="entries"):
    @row(f"GET {path}", shape, "a health check")
    def _(inputs, out, client):
        return lambda: answer(client.get(path.replace("NAME", board))), lambda: client.get("/healthz")


add_page("/boards/NAME", "100 runs")
add_page("/boards/NAME/submissions", "100 runs")
add_page("/boards/NAME/results", "100 runs")
add_page("/boards/NAME/manage", "2,000 teams", "rostered")
add_page("/boards/NAME/teams", "2,000 teams", "rostered")
add_page("/tokens", "2,000 tokens")
add_page("/judge", "a pool of 100,000")


@row("POST NextPair, LabelPair", "200 labels in a pool of 100,000", "200 health checks")
def _(inputs, out, client):
    count = inputs.count(200, 20)
    return lambda: label_pairs(client, "sheet", count), lambda: [client.get("/healthz") for _ in range(count)]
