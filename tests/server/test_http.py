"""JSON calls and uploads."""

import gzip
import json
import re
import subprocess

import grpc
import pytest
import pytrec_eval
from google.protobuf import json_format
from google.protobuf.message_factory import GetMessageClass

import evalkit
from benchmarks.serving import Server, admin_token
from evalkit.v1 import scoring_pb2 as pb
from evalkit_server.services.registry import SERVICES
from tests.server.support import COMPARE, EXAMPLES, PRIVATE, PUBLIC, SCORE, TOPICS, Task, failure, request
from tests.support import ROOT, program

pytestmark = pytest.mark.server

RUN_FILE, QRELS_FILE = (EXAMPLES / "run.txt").read_bytes(), (EXAMPLES / "qrels.txt").read_bytes()
BODY = json_format.MessageToDict(request())
UNARY = [
    each for service in SERVICES for each in service.methods if not (each.client_streaming or each.server_streaming)
]


@pytest.fixture
def http(server):
    with server.http() as client:
        yield client


def summary(response):
    assert response.status_code == 200, response.text
    return response.json()["scores"]["summary"]


def peer_ap(run=RUN_FILE, qrels=QRELS_FILE):
    evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels.decode().splitlines()), {"map"})
    rows = evaluator.evaluate(pytrec_eval.parse_run(run.decode().splitlines())).values()
    return {"AP": pytest.approx(sum(row["map"] for row in rows) / len(rows))}


def test_json_binary_and_gzip_get_the_reply_of_grpc(http, stub):
    expected = stub(request(per_query=True))
    assert expected.scores.summary == {"RR": 0.5}
    text = json.dumps(BODY | {"per_query": True}).encode()
    for content, headers in [
        (text, {"connect-protocol-version": "1", "connect-timeout-ms": "600000"}),
        (b"\xef\xbb\xbf" + text, {"content-type": "Application/JSON; charset=utf-8"}),
        (gzip.compress(text), {"content-encoding": "gzip"}),
    ]:
        response = http.post(SCORE, content=content, headers={"content-type": "application/json"} | headers)
        assert json_format.Parse(response.text, pb.ScoreResponse()) == expected
    content = request(per_query=True).SerializeToString()
    response = http.post(SCORE, content=content, headers={"content-type": "application/proto"})
    assert (response.headers["content-type"], pb.ScoreResponse.FromString(response.content)) == (
        "application/proto",
        expected,
    )


@pytest.mark.parametrize(
    ("path", "headers", "expected"),
    [
        (SCORE, {"content-type": "text/plain"}, "415 invalid_argument: send the header content-type"),
        (SCORE, {"content-type": "application/proto"}, "400 invalid_argument: the request is not a valid"),
        (SCORE, {"content-encoding": "br"}, "501 unimplemented: the content-encoding must be identity or gzip"),
        (SCORE, {"content-encoding": "gzip"}, "400 invalid_argument: the request is not gzip"),
        (SCORE, {"connect-protocol-version": "2"}, "400 invalid_argument"),
        (SCORE, {"connect-timeout-ms": "1s"}, "400 invalid_argument"),
        (SCORE + "?measures=AP", {}, "400 invalid_argument: this call takes its fields in the body"),
        (SCORE + "Stream", {}, "501 unimplemented"),
        ("/evalkit.v1.QrelsService/ListQrels", {}, "400 invalid_argument: request has no field run"),
    ],
)
def test_what_is_not_a_call(http, path, headers, expected):
    assert failure(http.post(path, json=BODY, headers=headers)).startswith(expected)


def test_a_connect_client_understands_replies_and_errors(server):
    def buf_curl(body):
        command = [program("buf"), "curl", "--schema", ROOT / "protos", "-d", json.dumps(body), server.url + SCORE]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert json.loads(buf_curl(BODY).stdout)["scores"]["summary"] == {"RR": 0.5}
    assert json.loads(buf_curl({"qrelsName": "none"}).stderr)["code"] == "not_found"


def test_every_call_answers_each_role_as_over_grpc(guarded):
    for token in ("", "ek_0_0", guarded.tokens["reader"], guarded.tokens["ants"], guarded.tokens["judge-a"]):
        with guarded.stub(token) as stub, guarded.http(token) as http:
            for method in UNARY:
                response = http.post(f"/{method.containing_service.full_name}/{method.name}", json={})
                try:
                    stub(GetMessageClass(method.input_type)())
                except grpc.RpcError as error:
                    expected = {"code": error.code().name.lower(), "message": error.details()}
                    assert (response.is_error, response.json()) == (True, expected)
                else:
                    assert response.status_code == 200


def test_a_file_as_the_body_or_in_a_form(http):
    fields = {"qrels_name": "small", "measures": "AP"}
    for how in [
        {"params": fields, "content": RUN_FILE},
        # As Java's HttpClient and curl --http2 ask. The offer is passed over, and the body must not be.
        {"params": fields, "content": RUN_FILE, "headers": {"connection": "Upgrade", "upgrade": "h2c"}},
        {"params": fields, "content": iter([RUN_FILE[:33], RUN_FILE[33:]])},
        {"params": fields, "content": gzip.compress(RUN_FILE), "headers": {"content-encoding": "gzip"}},
        {"data": fields, "files": {"run": gzip.compress(RUN_FILE)}},
        {"params": {"measures": "AP"}, "files": {"run": RUN_FILE, "qrels": QRELS_FILE}},
    ]:
        assert summary(http.post("/upload/score", **how)) == peer_ap()


def test_a_large_run_by_every_way(http):
    run = {f"q{q}": {f"document-{n}": (n * 7919 + q) % 10007 / 8 for n in range(3000)} for q in range(40)}
    text = "".join(f"{q} Q0 {doc} 0 {score} x\n" for q in run for doc, score in run[q].items()).encode()
    qrels = "".join(f"{q} 0 document-{n} 1\n" for q in run for n in range(0, 3000, 50)).encode()
    rankings = [{"queryId": q, "docIds": list(run[q]), "scores": list(run[q].values())} for q in run]
    body = {"run": {"rankings": rankings}, "qrelsName": "http-large", "measures": ["AP"]}
    named = json_format.MessageToDict(pb.ScoreRequest(qrels={"file": {"content": qrels}})) | {"name": "http-large"}
    http.post("/evalkit.v1.QrelsService/RegisterQrels", json=named).raise_for_status()
    fields, expected = {"qrels_name": "http-large", "measures": "AP"}, peer_ap(text, qrels)
    try:
        assert summary(http.post(SCORE, json=body)) == expected
        assert summary(http.post("/upload/score", params=fields, content=text)) == expected
        assert summary(http.post("/upload/score", data=fields, files={"run": text})) == expected
    finally:
        http.post("/evalkit.v1.QrelsService/DeleteQrels", json={"name": "http-large"})


def test_options_go_by_their_own_names(http):
    files = {"run": b"a,b,c\nq,x,0.1\nq,y,0.2\nq,z,0.3\n", "qrels": b"query,doc,grade\nq,y,Good\nq,x,Bad\n"}
    fields = {"run_columns": "query=a,doc=b,score=c", "rankBy": "distance", "grades": "Good=1,Bad=0"}
    fields |= {"measures": ["RR", "NumRet"], "per_query": "true"}
    for more, expected in (({}, {"RR": 0.5, "NumRet": 3}), ({"depth": 1}, {"RR": 0, "NumRet": 1})):
        scores = http.post("/upload/score", data=fields | more, files=files).json()["scores"]
        assert scores["perQuery"] == [{"queryId": "q", "values": expected}]
    groups = {"strata.groups_table": b"query,group\nq,short\n"}
    (group,) = http.post("/upload/score", data=fields, files=files | groups).json()["scores"]["groups"]
    assert (group["name"], group["summary"]["RR"]) == ("short", 0.5)


def test_runs_in_a_form_are_compared(http):
    paths = [COMPARE / "bm25.txt", COMPARE / "hybrid.txt"]
    files = [("run", (path.name, path.read_bytes())) for path in paths]
    fields = {"qrels_name": "forty", "measures": "nDCG@5", "test": "wilcoxon"}
    (row,) = http.post("/upload/compare", data=fields, files=files).json()["comparison"]["comparisons"]
    (local,) = evalkit.compare(paths, COMPARE / "qrels.txt", "nDCG@5", test="wilcoxon").comparisons
    assert (row["baseline"], row["run"], row["p"]) == ("bm25.txt", "hybrid.txt", local["p"])
    assert "same file name" in failure(http.post("/upload/compare", data=fields, files=files[:1] * 2))


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"content": b""}, "empty"),
        ({"files": {"run": ("mine.txt", RUN_FILE + b"301 Q0 d 1 high x\n")}}, "mine.txt, line"),
        ({"files": {"other": RUN_FILE}}, "send the run as a file"),
        ({"files": [("run", ("a", RUN_FILE)), ("run", ("b", RUN_FILE))]}, "takes one run"),
        ({"files": {"run": RUN_FILE, "qrels": QRELS_FILE}}, "give one qrels"),
        ({"files": {"run": RUN_FILE, "measures": b"AP"}}, "measures is no file"),
        ({"files": {"run": RUN_FILE}, "data": {"qrels": "qrels.txt"}}, "qrels takes a file"),
        ({"files": {"run": RUN_FILE}, "data": {"qrels_name": "forty"}}, "qrels_name is given twice"),
        ({"files": {"run": RUN_FILE}, "data": {"token": "ek_1_2"}}, "no field token; its fields are"),
        ({"files": {"run": RUN_FILE}, "data": {"run.file.content": "AA=="}}, "no field run.file.content"),
        ({"files": {"run": RUN_FILE}, "data": {"ci": "yes"}}, "ci is true or false"),
        ({"files": {"run": RUN_FILE}, "data": {"depth": "ten"}}, "depth cannot be read"),
        ({"files": {"run": RUN_FILE}, "data": {"grades": "Good=1"}}, "grades is for a file of qrels"),
        (
            {
                "content": b'--b\r\nContent-Disposition: form-data; name="run"; filename="r"\r\n\r\n' + RUN_FILE,
                "headers": {"content-type": "multipart/form-data; boundary=b"},
            },
            "breaks off",
        ),
        ({"content": RUN_FILE, "headers": {"content-type": "multipart/form-data"}}, "the form cannot be read"),
    ],
)
def test_a_faulty_upload_is_refused_with_its_cause(http, how, cause):
    found = failure(http.post("/upload/score?qrels_name=small", **how))
    assert found.startswith("400 invalid_argument")
    assert cause in found


def test_submitting_a_file(task):
    task.create(quota=1)
    run, fields = json.dumps(task.run(0)).encode(), {"leaderboard": task.name, "request_id": "one"}
    with task.server.http(task.server.tokens["ants"]) as http:
        checked = http.post("/upload/submit", params=fields | {"validate_only": "true"}, content=run).json()
        assert (checked["notices"], checked["remaining"], checked.get("submission")) == ([], 1, None)
        first = http.post("/upload/submit", params=fields, content=run).json()
        assert (first["submission"]["summary"], first["remaining"]) == (task.public_summary(0), 0)
        assert http.post("/upload/submit", data=fields, files={"run": ("run", run)}).json() == first
        again = http.post("/upload/submit", params={"leaderboard": task.name}, content=run)
        assert failure(again).startswith("429 resource_exhausted")
        assert "retry-after" not in again.headers


def test_a_form_names_a_submission_after_its_file(task):
    task.create()
    files = {"run": ("my bm25.json", json.dumps(task.run(0)).encode())}
    with task.server.http(task.server.tokens["ants"]) as http:
        for fields, name in (({}, "my-bm25"), ({"name": "other"}, "other")):
            reply = http.post("/upload/submit", data={"leaderboard": task.name, **fields}, files=files).json()
            assert reply["submission"]["name"] == name
        about = http.post("/evalkit.v1.LeaderboardService/GetLeaderboard", json={"name": task.name}).json()
        assert "standingRuns" not in about["leaderboard"]


def test_no_byte_that_a_team_gets_depends_on_the_private_judgments(tmp_path, write):
    """Each board has a server of its own with a stopped clock, so that even ids and times agree."""
    site = write("site/sitecustomize.py", "import time; time.time = lambda: 2e9").parent
    seen = []
    for private in (PRIVATE, PRIVATE[:2]):
        data = tmp_path / str(len(private))
        admin = admin_token(data)
        with Server(data, "--http-port", 0, site=site) as server:
            with server.client(admin) as client:
                team = client.admin.create_token("submit", "ants")[0]["secret"]
            server.tokens = {"admin": admin} | dict.fromkeys(["ants", "bees", "reader"], team)
            task = Task(server, "task")
            hidden = task.judgments(len(private))
            task.create(qrels={q: task.qrels[q] for q in PUBLIC} | {q: hidden[q] for q in private}, topics=TOPICS)
            with server.http(team) as http:
                replies = [
                    http.post("/upload/submit", params={"leaderboard": "task", "validate_only": flag}, json=run)
                    for run in (task.run(0), task.run(1), {PRIVATE[-1]: ["a"]})
                    for flag in ("true", "false")
                ]
                replies.append(http.post("/upload/score?qrels_name=task", json=task.run(0)))
                for method in (each for each in UNARY if each.GetOptions().idempotency_level == 1):
                    known = method.input_type.fields_by_name
                    named = {key: "task" for key in ("name", "leaderboard", "qrels_name") if key in known}
                    for view in [{"view": "VIEW_FINAL"}] * ("view" in known) + [{}]:
                        path = f"/{method.containing_service.full_name}/{method.name}"
                        replies.append(http.post(path, json=named | view))
            task.close()
        assert replies[1].json()["submission"]["summary"] == task.public_summary(0)
        seen.append([(each.status_code, each.headers.raw, each.content) for each in replies])
    for first, second in zip(*seen, strict=True):
        assert first == second


def test_curl_and_fetch_as_the_docs_have_them(server):
    page = (ROOT / "docs/server.md").read_text().replace("http://127.0.0.1:8080", server.url).replace("=dev", "=small")
    program("curl")
    lines = re.findall(r"^curl .*", page, re.MULTILINE)
    raw, form, listed = (
        json.loads(subprocess.check_output(f"{line} -sS --noproxy '*'", shell=True, cwd=ROOT)) for line in lines
    )
    assert {"AP": raw["scores"]["summary"]["AP"]} == form["scores"]["summary"] == peer_ap()
    assert "small" in [each["name"] for each in listed["qrels"]]
    script = re.search(r"```js\n(.*?)```", page, re.DOTALL)[1]
    assert subprocess.check_output([program("node"), "--input-type=module"], input=script, text=True) == "{ RR: 0.5 }\n"
