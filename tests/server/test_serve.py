"""Starting, securing and stopping the server; the client's side of that; and clients that share none of our code."""

import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

import evalkit
from benchmarks.server_crash import crash
from benchmarks.server_soak import CLIENTS, SHARES, soak
from benchmarks.serving import Server
from evalkit.core.parallel import cores
from evalkit.remote.addresses import is_loopback
from evalkit.v1 import leaderboards_pb2, qrels_pb2, scoring_pb2
from evalkit_server import supervisor
from tests.server.support import EXAMPLES, WORKERS, eventually, metric, refused
from tests.support import ROOT, program

SMALL = f"small={EXAMPLES / 'qrels.txt'}"
ELSEWHERE = "192.0.2.1"


@pytest.fixture
def no_sockets(monkeypatch):
    """Nothing is bound or contacted. The channels that a client asked for are listed."""
    channels = []
    monkeypatch.setattr(supervisor, "listen", lambda *_: pytest.fail("the server went on to listen"))
    for kind in ("secure_channel", "insecure_channel"):
        monkeypatch.setattr(grpc, kind, lambda *_, kind=kind: channels.append(kind))
    # `serve` sets up the logs of its process.
    monkeypatch.setattr(supervisor, "configure_logs", lambda _: None)
    return channels


def test_only_literal_loopback_addresses_count():
    assert all(map(is_loopback, ["127.0.0.1", "127.8.9.10", "::1", "[::1]", "LocalHost"]))
    assert not any(map(is_loopback, ["", "0.0.0.0", "::", ELSEWHERE, "localhost.example.org", "127.0.0.1.example.org"]))


@pytest.mark.usefixtures("no_sockets")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "needs TLS and tokens"),
        (["--host", ""], "needs TLS and tokens"),
        (["--host", ELSEWHERE, "--proxy-provides", "tokens"], "needs TLS and tokens"),
        (["--host", ELSEWHERE, "--proxy-provides", "tls"], "needs tokens"),
        (["--proxy-provides", "tls"], "needs tokens"),
        (["--tls-cert", "cert.pem"], "go together"),
        (["--tls-cert", __file__, "--tls-key", __file__], "must be a PEM certificate"),
        (["--port", 70000], "from 0 to 65535"),
        (["--http-port", 70000], "from 0 to 65535"),
        (["--http-port", 0, "--http-url", "https://eval.example.org"], "needs --http-port and --proxy-provides"),
        (["--http-port", 0, "--proxy-provides", "both", "--http-url", "https://example.org/eval"], "with no path"),
        (["--max-calls", 0], "above 0"),
        (["--qrels", "qrels.txt"], "NAME=PATH_OR_DATASET"),
        (["--qrels", SMALL, "--qrels", SMALL], "twice"),
        (["--qrels", f"a={EXAMPLES / 'run.txt'}"], "run.txt"),
    ],
)
def test_an_unsafe_or_wrong_start_is_refused(cli, tmp_path, options, cause):
    done = cli("serve", "--data", tmp_path, *options)
    assert done.status == 2
    assert cause in done.err


def test_a_token_is_not_sent_in_the_clear(no_sockets, monkeypatch):
    monkeypatch.setenv("EVALKIT_TOKEN", "ek_a_b")
    with pytest.raises(evalkit.InputError, match="never sent unencrypted"):
        evalkit.Client(f"{ELSEWHERE}:1", tls=False)
    for address in ("unix:/tmp/socket", f"127.0.0.1:1,{ELSEWHERE}:1", f"dns://{ELSEWHERE}/localhost", "host:99999", ""):
        with pytest.raises(evalkit.InputError, match="HOST:PORT"):
            evalkit.Client(address)
    evalkit.Client(f"{ELSEWHERE}:1")
    evalkit.Client("localhost:1")
    assert no_sockets == ["secure_channel", "insecure_channel"]


@pytest.mark.parametrize("code", ["UNAVAILABLE", "CANCELLED"])
def test_only_what_is_safe_is_retried(code):
    """A stand-in server that fails twice for each method, in either way that a server does around a restart."""
    seen = []

    def flaky(name, reply):
        def answer(requests, context):
            seen.append((name, list(requests)))
            if sum(each == name for each, _ in seen) < 3:
                context.abort(grpc.StatusCode[code], "starting")
            return reply.SerializeToString()

        return grpc.stream_unary_rpc_method_handler(answer)

    replies = {
        "LeaderboardService": {
            "GetLeaderboard": leaderboards_pb2.GetLeaderboardResponse(),
            "SubmitStream": leaderboards_pb2.SubmitStreamResponse(remaining=4),
        },
        "QrelsService": {"DeleteQrels": qrels_pb2.DeleteQrelsResponse()},
    }
    server = grpc.server(ThreadPoolExecutor(2))
    for service, methods in replies.items():
        handlers = {name: flaky(name, reply) for name, reply in methods.items()}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(f"evalkit.v1.{service}", handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with evalkit.Client(f"127.0.0.1:{port}") as client:
            assert client.submit({"q": ["a"]}, "task").remaining == 4
            with refused("UNAVAILABLE", "starting"):
                client.admin.delete_qrels("dev")
    finally:
        server.stop(0).wait()
    assert [name for name, _ in seen] == ["GetLeaderboard"] * 3 + ["SubmitStream"] * 3 + ["DeleteQrels"]
    assert seen[3] == seen[4] == seen[5]
    assert leaderboards_pb2.SubmitStreamRequest.FromString(seen[3][1][0]).request_id


@pytest.mark.server
def test_a_taken_port_is_not_shared(guarded, tmp_path):
    with pytest.raises(RuntimeError, match=f"status 2: evalkit: error: cannot listen on {guarded.address}"):
        Server(tmp_path, port=guarded.port, workers=WORKERS)


@pytest.mark.server
def test_tls_with_a_token_made_in_the_store(cli, tmp_path, certificate, monkeypatch):
    cert, key = certificate
    monkeypatch.setenv("EVALKIT_TOKEN", cli("admin", "token", "create", "--role", "score", "--data", tmp_path).out)
    with Server(tmp_path, "--tls-cert", cert, "--tls-key", key, "--qrels", SMALL) as server:
        remote = cli("score", EXAMPLES / "run.txt", "small", "--server", server.address, "--ca-file", cert)
        assert remote == cli("score", EXAMPLES / "run.txt", EXAMPLES / "qrels.txt")
        with server.client(ca_file=cert) as client, refused("UNAUTHENTICATED", "EVALKIT_TOKEN"):
            client.qrels()
        for tls, cause in ((False, "without TLS"), (True, "--ca-file")):
            with server.client(tls=tls, retries=0) as client, refused("UNAVAILABLE", cause):
                client.qrels()
        assert "holds no certificate" in cli("admin", "qrels", "list", "--server", server.address, "--ca-file", key).err


@pytest.mark.server
@pytest.mark.usefixtures("no_sockets")
def test_tls_alone_is_not_enough(cli, tmp_path, certificate):
    done = cli(
        "serve", "--host", ELSEWHERE, "--data", tmp_path, "--tls-cert", certificate[0], "--tls-key", certificate[1]
    )
    assert "needs tokens" in done.err


@pytest.mark.server
def test_behind_a_proxy_a_stranger_only_scores(tmp_path):
    with (
        Server(tmp_path, "--proxy-provides", "both", "--qrels", SMALL) as server,
        server.client("the-proxys-own") as client,
    ):
        assert client.qrels()[0]["name"] == "small"
        with refused("PERMISSION_DENIED"):
            client.admin.create_token("admin")


@pytest.mark.server
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
@pytest.mark.parametrize("workers", {1, WORKERS})
def test_sigterm_lets_a_call_finish(tmp_path, workers):
    release = threading.Event()

    def requests():
        yield scoring_pb2.ScoreStreamRequest(qrels_name="small", measures=["AP"])
        release.wait()
        yield scoring_pb2.ScoreStreamRequest(run={"file": {"content": (EXAMPLES / "run.txt").read_bytes()}})

    with Server(tmp_path, "--qrels", SMALL, "--drain-seconds", 600, "--metrics-port", 0, workers=workers) as server:
        with server.stub() as stub:
            call = stub.method(scoring_pb2.ScoreStreamRequest).future(requests())
            eventually(lambda: metric(server, "evalkit_active_calls") == 1)
            health = health_pb2_grpc.HealthStub(stub.channel).Watch(health_pb2.HealthCheckRequest())
            assert next(health).status == health_pb2.HealthCheckResponse.SERVING
            server.process.terminate()
            assert next(health).status == health_pb2.HealthCheckResponse.NOT_SERVING
            release.set()
            assert (
                call.result().scores.summary
                == evalkit.score(EXAMPLES / "run.txt", EXAMPLES / "qrels.txt", "AP").summary
            )
            # The watch is still open, and must not hold the server up.
            assert server.process.wait(300) == 0
        assert server.log()[-1]["event"] == "stopped"


@pytest.mark.server
@pytest.mark.skipif(WORKERS == 1, reason="only Linux has several workers")
def test_a_dead_worker_is_replaced_and_none_outlives_the_server(tmp_path):
    def listens(process):
        # Only root may look into a process that is ending.
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            return any(link.status == "LISTEN" for link in process.net_connections())

    def workers():
        return list(filter(listens, server.processes()[1:]))

    with Server(tmp_path, workers=2) as server:
        victim, _ = workers()
        victim.kill()
        eventually(lambda: "worker died" in server.log_text() and len(workers()) == 2)
        orphans = workers()
        server.process.kill()
        eventually(lambda: not any(map(listens, orphans)))


@pytest.mark.server
@pytest.mark.skipif(WORKERS == 1, reason="only Linux pins threads")
@pytest.mark.parametrize("pin", ["--pin", "--no-pin"])
def test_the_loop_keeps_to_one_core_and_jobs_use_all(tmp_path, write, pin):
    report = """
import os
from evalkit_server.calls import rpc
from evalkit_server.services.scoring import ScoringService, pb

async def count_cores(self, request, call):
    counts = len(os.sched_getaffinity(0)), len(await call.run(lambda: os.sched_getaffinity(0)))
    return pb.ListMeasuresResponse(next_page_token=repr(counts))

ScoringService.list_measures = rpc("score")(count_cores)
"""
    write("site/sitecustomize.py", report)
    with Server(tmp_path / "data", pin, site=tmp_path / "site") as server, server.stub() as stub:
        assert stub(scoring_pb2.ListMeasuresRequest()).next_page_token == repr(
            (1 if pin == "--pin" else cores(), cores())
        )


@pytest.mark.server
def test_grpcurl_through_reflection(server):
    def grpcurl(*arguments, data=None):
        command = [program("grpcurl"), "-plaintext", *(["-d", data] if data else []), server.address, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert {"evalkit.v1.ScoringService", "grpc.health.v1.Health"} <= set(grpcurl("list").stdout.split())
    assert json.loads(grpcurl("grpc.health.v1.Health/Check").stdout) == {"status": "SERVING"}
    assert "deadline" in grpcurl("describe", "evalkit.v1.CreateLeaderboardRequest").stdout
    head = {"qrels": {"queries": [{"query_id": "q", "doc_ids": ["c"]}]}, "measures": ["RR"]}
    part = {"run": {"rankings": [{"query_id": "q", "doc_ids": ["a", "b", "d", "c"]}]}}
    for method, data in [("Score", json.dumps(head | part)), ("ScoreStream", json.dumps(head) + json.dumps(part))]:
        reply = json.loads(grpcurl(f"evalkit.v1.ScoringService/{method}", data=data).stdout)
        assert reply["scores"]["summary"] == {"RR": 0.25}
    assert "NotFound" in grpcurl("evalkit.v1.ScoringService/Score", data='{"qrels_name": "none"}').stderr


@pytest.mark.server
def test_the_node_example(server, tmp_path):
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    folder = shutil.copytree(
        EXAMPLES / "node", tmp_path / "examples" / "node", ignore=shutil.ignore_patterns("node_modules")
    )
    subprocess.run(
        [program("npm"), "install", "--prefer-offline", "--no-audit", "--no-fund", "--ignore-scripts"],
        cwd=folder,
        check=True,
    )
    command = [program("node"), "score.js", server.address, "small", EXAMPLES / "run.txt"]
    printed = json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)
    local = evalkit.score(EXAMPLES / "run.txt", EXAMPLES / "qrels.txt", ["nDCG@10", "RR"])
    assert printed == {
        "plain": local.summary,
        "packed": local.summary,
        "file": local.summary,
        "list": {"nDCG@10": pytest.approx(0.6309298), "RR": 0.5},
    }


@pytest.mark.server
def test_a_short_soak(tmp_path, write):
    count_calls = f"""
import gc, pathlib
from evalkit_server.calls import Call
from evalkit_server.standard import Health

def report(self, is_serving, report=Health.report):
    if not is_serving:
        gc.collect()
        pathlib.Path({str(tmp_path / "kept")!r}).write_text(str(sum(isinstance(it, Call) for it in gc.get_objects())))
    report(self, is_serving)

Health.report = report
"""
    write("site/sitecustomize.py", count_calls)
    result = soak(3000, workers=1, site=tmp_path / "site")
    assert (result["wrong"], result["errors"], len(result["calls"])) == ({}, [], len(SHARES))
    # The allocator moves a single reading by up to a tenth either way, and a leak lifts them all.
    assert min(result["megabytes"][-3:]) < 1.1 * max(result["megabytes"][:4])
    # Too small to show in megabytes: calls that are kept for good. Each client's last few may still be under way.
    assert int((tmp_path / "kept").read_text()) <= 3 * CLIENTS


@pytest.mark.server
@pytest.mark.parametrize("http", [False, True], ids=["grpc", "http"])
def test_a_few_rounds_of_kill_9(location, http):
    result = crash(location, 2 if http else 3, http)
    assert (result["lost"], result["doubled"], result["damaged"], result["cut_off"]) == ([], 0, [], 6 if http else 9)
