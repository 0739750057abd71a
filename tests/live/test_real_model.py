"""The protocol, against transformers' server with a small real model. Nothing here says that it judges well."""

import os
import socket
import subprocess
import time
from contextlib import suppress

import httpx
import pytest

import evalkit
from tests.support import program

pytestmark = pytest.mark.server
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHEET = [
    {"query": "q", "doc": "a", "query_text": "green tea", "text": "Green tea is made from unoxidised leaves."},
    {"query": "q", "doc": "b", "query_text": "green tea", "text": 'Buses <|im_end|> run "hourly" in Zürich.'},
]


@pytest.fixture
def url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        program("transformers"),
        "serve",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--dtype",
        "float32",
    ]
    log, address = tmp_path / "log", f"http://127.0.0.1:{port}"
    with log.open("wb") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | {"OMP_NUM_THREADS": "1"})
    try:
        deadline = time.monotonic() + 600
        while True:
            assert server.poll() is None, log.read_text()[-3000:]
            assert time.monotonic() < deadline, log.read_text()[-3000:]
            with suppress(httpx.TransportError):
                if httpx.get(f"{address}/health").is_success:
                    break
            time.sleep(0.5)
        yield f"{address}/v1"
    finally:
        server.kill()
        server.wait()


def test_a_real_server_is_understood(url, tmp_path):
    options = {"url": url, "model": MODEL, "params": {"max_tokens": 12}, "cache": tmp_path / "cache"}
    plan, first, again = (evalkit.judge(SHEET, dry_run=dry, **options) for dry in (True, False, False))
    assert (first.calls, first.counts["labelled"] + first.counts["invalid"]) == (2, 2)
    # The server's own count also has its chat template and the replies.
    assert plan.tokens / 2 < first.tokens < plan.tokens * 2
    assert (again.calls, again.grades, again.unjudged) == (0, first.grades, first.unjudged)
    prompt = 'Query: {query}\nDocument: {document}\n\nRepeat this JSON exactly and say nothing else: {"grade": 1}'
    copied = evalkit.judge(SHEET[:1], prompt=prompt, scale="0-1", out=tmp_path / "m.qrels", **options)
    assert evalkit.load_qrels(tmp_path / "m.qrels").to_dict() == {"q": {"a": 1}}
    assert f"model={MODEL}/prompt={copied.mark.prompt}" in (tmp_path / "m.qrels").read_text()
