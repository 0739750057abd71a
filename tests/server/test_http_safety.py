"""Other sites, sign-ins, and callers that stall or leave."""

import json
import re
import socket
import ssl
import time
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPResponse

import pytest

from benchmarks.serving import Server, admin_token
from evalkit import LimitError, ServerError
from evalkit.v1.scoring_pb2 import ScoreStreamRequest
from evalkit_server.shares import client_of
from evalkit_server.store.database import Database
from evalkit_server.store.tokens import SIGN_IN_SECONDS, TokenStore, digest_of
from evalkit_server.web.attempts import Attempts
from tests.server.support import EXAMPLES, SCORE, eventually, failure, metric, refused, request

LIST = "/evalkit.v1.QrelsService/ListQrels"
SMALL = f"small={EXAMPLES / 'qrels.txt'}"
UPLOAD, RUN_FILE = "/upload/score?qrels_name=small", (EXAMPLES / "run.txt").read_bytes()
OTHER = "http://other.invalid"


def connect(server):
    return socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])), timeout=60)


@contextmanager
def begun(server, path, length, *headers, body=b""):
    """A POST whose body is still to come."""
    with connect(server) as connection:
        lines = [f"POST {path} HTTP/1.1", "host: localhost", f"content-length: {length}", *headers, "", ""]
        connection.sendall("\r\n".join(lines).encode() + body)
        yield connection


def answer(connection):
    with closing(HTTPResponse(connection)) as response:
        response.begin()
        return response.status, json.loads(response.read())


def status_with(server, cookie):
    with server.http() as http:
        return http.post(LIST, json={}, headers={"cookie": cookie, "sec-fetch-site": "same-origin"}).status_code


def cookie_of(server, token):
    with server.http() as http:
        return http.post("/sign-in", data={"token": token}).headers["set-cookie"]


@pytest.mark.server
@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.invalid"},
        {
            "host": "localhost.other.invalid",
            "origin": "http://localhost.other.invalid",
            "sec-fetch-site": "same-origin",
        },
        {"host": "other.invalid@localhost"},
        {"host": "["},
        {"origin": OTHER},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"cookie": "evalkit=a"},
        {"x-forwarded-for": "192.0.2.1"},
    ],
)
def test_another_site_cannot_use_a_server_with_no_tokens(server, headers):
    with server.http() as http:
        assert http.post(LIST, json={}, headers={"origin": server.url}).status_code == 200
        for path in (LIST, UPLOAD):
            assert failure(http.post(path, json={}, headers=headers)).startswith("403 permission_denied")
        assert http.post("/sign-out", headers=headers).status_code == 403
        # A link from another site does open a page.
        is_refused = bool({"host", "x-forwarded-for"} & headers.keys())
        assert http.get("/sign-in", headers=headers).status_code == (403 if is_refused else 200)


@pytest.mark.server
def test_every_response_has_the_guarding_headers(server):
    with server.http() as http:
        preflight = http.options(LIST, headers={"origin": OTHER, "access-control-request-method": "POST"})
        for response in (preflight, http.get("/sign-in"), http.get("/nothing"), http.post(LIST, json={})):
            policy = response.headers["content-security-policy"]
            assert "default-src 'none'" in policy
            assert "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy
            assert response.headers["x-content-type-options"] == "nosniff"
            assert not any(name.startswith("access-control") for name in response.headers)


@pytest.mark.server
def test_a_sign_in_ends_on_every_worker_with_its_token_or_at_sign_out(task):
    server, (token,) = task.server, task.admin.create_token("score")
    first, second = (cookie_of(server, f" {token['secret']}\n") for _ in range(2))
    assert {"httponly", "samesite=lax"} <= set(first.lower().split("; "))
    assert token["secret"][-64:] not in first
    first, second = (cookie.partition(";")[0] for cookie in (first, second))
    assert {status_with(server, first) for _ in range(6)} == {200}
    with server.http(first.partition("=")[2]) as http:
        assert http.post(LIST, json={}).status_code == 401
    with server.http() as http:
        http.post("/sign-out", headers={"cookie": first, "origin": server.url})
    assert {(status_with(server, first), status_with(server, second)) for _ in range(6)} == {(401, 200)}
    task.admin.revoke_token(token["id"])
    assert {status_with(server, second) for _ in range(6)} == {401}
    assert not any(secret[-30:] in server.log_text() for secret in (token["secret"], first, second))


@pytest.mark.server
def test_a_sign_in_leads_only_to_the_servers_own_pages(guarded):
    with guarded.http() as http:
        for after in ("/boards/a?b=c", "//other.invalid", "/\\other.invalid", "/\t/other.invalid", OTHER):
            http.cookies.clear()
            response = http.post("/sign-in", data={"token": guarded.tokens["reader"], "next": after})
            assert response.headers["location"] == (after if "boards" in after else "/")


def test_sign_ins_are_kept_by_digest_and_grow_old(location, monkeypatch):
    with closing(Database(location)) as database:
        database.migrate()
        token, _ = TokenStore(database).create("score")
        replaced = TokenStore(database).sign_in(token)
        secret = TokenStore(database).sign_in(token, replacing=digest_of(replaced))
    with closing(Database(location)) as database:
        tokens = TokenStore(database)
        assert [tokens.find_signed_in(each) for each in (digest_of(secret), secret, digest_of(replaced))] == [
            token,
            None,
            None,
        ]
        later = time.time() + SIGN_IN_SECONDS + 1
        monkeypatch.setattr(time, "time", lambda: later)
        assert tokens.find_signed_in(digest_of(secret)) is None


def test_failures_lock_out_only_their_own_aim():
    attempts = Attempts()

    def attempt(client, secret):
        try:
            with attempts.trying(client, secret):
                if not secret.endswith("right"):
                    raise ServerError("UNAUTHENTICATED", "")
        except (ServerError, LimitError) as error:
            return "limited" if isinstance(error, LimitError) else "wrong"
        return "in"

    assert {attempt("class", "ek_aa_right") for _ in range(30)} == {"in"}
    assert [attempt("class", "ek_aa_guess") for _ in range(11)] == ["wrong"] * 10 + ["limited"]
    assert [attempt("class", secret) for secret in ("ek_aa_right", "ek_bb_guess", "junk")] == ["limited"] * 3
    assert [attempt("class", "ek_bb_right"), attempt("home", "ek_aa_right")] == ["in", "in"]


def test_a_client_is_an_address_or_an_ipv6_network():
    assert {client_of(peer) for peer in ("ipv4:192.0.2.1:5", "http:192.0.2.1:6", "http:[::ffff:192.0.2.1]:7")} == {
        "192.0.2.1"
    }
    assert client_of("ipv6:%5B2001:db8::1%5D:5") == client_of("http:[2001:db8::2]:6") == "2001:db8::/64"


@pytest.mark.server
def test_behind_a_proxy(tmp_path):
    token, public = admin_token(tmp_path), "https://eval.example.org"
    with Server(tmp_path, "--http-port", 0, "--proxy-provides", "tls", "--http-url", public) as server:

        def sign_in(secret, address, **headers):
            usual = {"host": "eval.example.org", "origin": public, "x-forwarded-for": f"192.0.2.99, {address}"}
            with server.http() as http:
                return http.post("/sign-in", data={"token": secret}, headers=usual | headers)

        assert [sign_in(token[:-1], "192.0.2.1").status_code for _ in range(11)] == [401] * 10 + [429]
        assert sign_in(token, "192.0.2.1").status_code == 429
        cookie = sign_in(token, "192.0.2.2").headers["set-cookie"]
        assert cookie.startswith("__Host-")
        assert "; secure" in cookie.lower()
        assert sign_in(token, "192.0.2.2", host="127.0.0.1:8080").status_code == 303
        assert sign_in(token, "192.0.2.2", origin="http://eval.example.org").status_code == 403
        assert "--http-url" in sign_in(token, "192.0.2.2", host="other.invalid").text
    assert token[-40:-1] not in server.log_text()


@pytest.mark.server
def test_tls_and_a_restart(tmp_path, certificate):
    (cert, key), data = certificate, tmp_path / "data"
    token, trusted, headers = admin_token(data), ssl.create_default_context(cafile=cert), {}
    for _ in range(2):
        with Server(data, "--http-port", 0, "--tls-cert", cert, "--tls-key", key) as server:
            assert server.url.startswith("https://")
            with server.http(verify=trusted) as http:
                if not headers:
                    cookie = http.post("/sign-in", data={"token": token}).headers["set-cookie"]
                    headers["cookie"] = cookie.partition(";")[0]
                assert http.post(LIST, json={}, headers=headers | {"origin": server.url}).status_code == 200
        assert server.complaints() == []
    assert "; secure" in cookie.lower()


@pytest.mark.server
def test_the_token_and_the_size_are_checked_before_the_body_is_read(guarded):
    form, reader = "content-type: multipart/form-data; boundary=b", f"authorization: Bearer {guarded.tokens['reader']}"
    for path, length, headers, status in [
        ("/upload/score", 1000, [], 401),
        ("/upload/score", 1000, [form], 401),
        ("/upload/submit", 1000, [form, reader], 403),
        ("/upload/score?qrels_name=none", 1000, [reader], 404),
        (SCORE, 1000, ["content-type: application/json"], 401),
        (SCORE, 2**26 + 1, ["content-type: application/json", reader], 429),
        ("/upload/score", 2**32 + 1, [form, reader], 429),
    ]:
        with begun(guarded, path, length, *headers) as connection:
            assert answer(connection)[0] == status, (path, headers)
    with begun(guarded, "/sign-in", 10**6, form, "accept: application/json") as connection:
        assert answer(connection)[0] == 429


@pytest.mark.server
def test_limits_and_metrics(tmp_path):
    options = ["--max-streams", 2, "--max-stream-bytes", 10_000, "--metrics-port", 0, "--qrels", SMALL]
    with Server(tmp_path, "--http-port", 0, *options) as server, server.http() as http:
        for how in ({"content": iter([RUN_FILE] * 100)}, {"files": {"run": RUN_FILE * 100}}):
            assert "--max-stream-bytes" in failure(http.post(UPLOAD, **how))
        with begun(server, UPLOAD, 1000, "connect-timeout-ms: 50") as late:
            assert answer(late)[1]["code"] == "deadline_exceeded"
        with begun(server, UPLOAD, 1000, body=RUN_FILE[:100]), begun(server, UPLOAD, 1000):
            eventually(lambda: metric(server, "evalkit_active_calls") == 2)
            busy = http.post(UPLOAD, content=RUN_FILE)
            assert (busy.status_code, busy.headers["retry-after"]) == (429, "1")
            with server.stub() as stub, refused("RESOURCE_EXHAUSTED", "--max-streams"):
                stub([request(ScoreStreamRequest)])
        eventually(lambda: metric(server, "evalkit_active_calls") == 0)
        assert http.post(UPLOAD, content=RUN_FILE).status_code == 200
        for code, count in (("OK", 1), ("CANCELLED", 2), ("DEADLINE_EXCEEDED", 1)):
            assert metric(server, f'evalkit_calls_total{{code="{code}",method="ScoreStream"}}') == count
        with connect(server) as connection:
            connection.sendall(b"GET / HTTP/1.1\r\nlong: " + b"a" * (65 << 10))
            assert connection.recv(12) == b"HTTP/1.1 400"
    assert [line["event"] for line in server.complaints()] == ["Invalid HTTP request received."]


@pytest.mark.server
def test_callers_that_stall_are_dropped(tmp_path):
    with (
        Server(tmp_path, "--http-port", 0, "--max-idle-seconds", 0.5, "--qrels", SMALL) as server,
        ExitStack() as stack,
    ):
        silent, in_headers = (stack.enter_context(connect(server)) for _ in range(2))
        in_headers.sendall(b"GET / HTTP/1.1\r\nho")
        with begun(server, UPLOAD, 1000, body=RUN_FILE[:100]) as in_body:
            assert "too slow" in answer(in_body)[1]["message"]
        assert silent.recv(1) == in_headers.recv(1) == b""
        with server.http() as http:
            style = re.search(r'/static/[^"]*css', http.get("/sign-in").text)[0]
        deaf, process = stack.enter_context(connect(server)), server.processes()[0]
        deaf.sendall(f"GET {style} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode() * 700)
        deaf.recv(1)
        eventually(lambda: all(each.raddr != deaf.getsockname() for each in process.net_connections()))
    assert server.complaints() == []


@pytest.mark.server
def test_a_stop_lets_uploads_finish_and_then_cuts_off_the_rest(tmp_path):
    options = ["--drain-seconds", 4, "--metrics-port", 0, "--qrels", SMALL]
    with Server(tmp_path, "--http-port", 0, *options) as server, server.http() as http:
        assert http.get("/healthz").status_code == 200
        with begun(server, UPLOAD, len(RUN_FILE)) as finishing, begun(server, UPLOAD, 1000):
            eventually(lambda: metric(server, "evalkit_active_calls") == 2)
            server.process.terminate()
            eventually(lambda: "draining" in server.log_text())
            finishing.sendall(RUN_FILE)
            assert answer(finishing)[0] == 200
            assert server.process.wait(60) == 0
    assert server.complaints() == []
