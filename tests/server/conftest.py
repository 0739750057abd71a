import os
import subprocess
import uuid

import pytest

from benchmarks.serving import Server
from tests.server.support import COMPARE, EXAMPLES, WORKERS, Task
from tests.support import missing, program


@pytest.fixture(autouse=True)
def _no_settings_of_the_user(monkeypatch):
    for name in ("EVALKIT_TOKEN", "EVALKIT_SERVER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """With no tokens, and the open qrels `small` and `forty`."""
    named = ["--qrels", f"small={EXAMPLES / 'qrels.txt'}", "--qrels", f"forty={COMPARE / 'qrels.txt'}"]
    with Server(tmp_path_factory.mktemp("data"), "--http-port", 0, *named) as running:
        yield running
    assert running.complaints() == []


@pytest.fixture
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture
def stub(server):
    with server.stub() as connected:
        yield connected


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """Two workers, a log of every call, and tokens."""
    with Server(tmp_path_factory.mktemp("data"), "--http-port", 0, "--log-level", "debug", workers=WORKERS) as running:
        with running.client() as first:
            running.tokens = {"admin": first.admin.create_token("admin")[0]["secret"]}
        with running.client(running.tokens["admin"]) as client:
            for name, role in (("reader", "score"), ("ants", "submit"), ("bees", "submit"), ("judge-a", "judge")):
                running.tokens[name] = client.admin.create_token(role, None if role == "score" else name)[0]["secret"]
        yield running
    assert running.complaints() == []


@pytest.fixture
def task(guarded):
    started = Task(guarded)
    yield started
    started.close()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.server)])
def location(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "sqlite":
        yield str(tmp_path / "data")
        return
    import psycopg

    url = os.environ.get("EVALKIT_TEST_POSTGRES") or missing("needs a PostgreSQL URL in EVALKIT_TEST_POSTGRES")
    schema = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def certificate(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *options.split(), "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    return cert, key
