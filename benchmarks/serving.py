"""A server process on loopback, and calls that do not go through `Client`. The tests use these too."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc
import httpx
import psutil
from google.protobuf.message_factory import GetMessageClass

from evalkit import Client
from evalkit_server.offline import tokens_in


class Server:
    """`evalkit serve` on a free port, from construction until `stop` or the end of a `with`.

    `site` is a folder with a sitecustomize.py for it to run. Unless `options` say so, no caller counts as idle, since
    on a busy machine any may be.
    """

    def __init__(self, data, *options, port=0, workers=1, site=None):
        self._folder = tempfile.TemporaryDirectory()
        self._log, self._whole_log = Path(self._folder.name, "log"), None
        arguments = ["serve", "--port", port, "--data", data, "--workers", workers, "--max-idle-seconds", 600, *options]
        env = {"PYTHONPATH": os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])} if site else {}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "evalkit", *map(str, arguments)],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | env,
            )
        self.greeting = ""
        while not (line := self.process.stdout.readline()).startswith("Listening on "):
            if not line:
                raise RuntimeError(f"the server ended with status {self.process.wait()}: {self.log_text()}")
            self.greeting += line
        self.address = line.split()[2]
        self.url = self.greeting.partition("Pages and JSON at ")[2].strip()
        self.port = int(self.address.rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def client(self, token="", **options):
        return Client(self.address, token=token, **options)

    def stub(self, token=""):
        return Stub(self.address, token)

    def http(self, token="", **options):
        """For a server with --http-port: a program's client, which sends the token with each request."""
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, **options)

    def browser(self, token=""):
        """As `http`, but it posts as the server's own pages do, follows redirects, and signs in with the token."""
        client = self.http(follow_redirects=True)
        client.headers["origin"] = self.url
        if token:
            assert client.post("/sign-in", data={"token": token}, follow_redirects=False).status_code == 303
        return client

    def processes(self):
        main = psutil.Process(self.process.pid)
        return [main, *main.children(recursive=True)]

    def megabytes(self):
        return sum(process.memory_info().rss for process in self.processes()) / 2**20

    def log_text(self):
        return self._log.read_text() if self._whole_log is None else self._whole_log

    def log(self):
        return [json.loads(line) for line in self.log_text().splitlines()]

    def complaints(self):
        return [line for line in self.log() if line["level"] not in ("debug", "info")]

    def kill(self):
        """kill -9 of every process at once."""
        processes = self.processes()
        for process in reversed(processes):
            process.kill()
        self.stop()

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
            self.process.stdout.close()
            self._whole_log = self.log_text()
            self._folder.cleanup()


def admin_token(data):
    """Made in the store, as a board needs one."""
    with tokens_in(str(data), create=True) as tokens:
        return tokens.create_token("admin", None)[0]["secret"]


class Stub:
    """One connection. `stub(request)` makes the call that takes such a request; a list or an iterator is a stream."""

    def __init__(self, address, token=""):
        self.channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        self._metadata = [("authorization", f"Bearer {token}")] if token else None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()

    def __call__(self, request, **options):
        is_stream = isinstance(request, list)
        method = self.method(type(request[0] if is_stream else request))
        reply = method(iter(request) if is_stream else request, metadata=self._metadata, **options)
        return reply if hasattr(reply, "DESCRIPTOR") else list(reply)

    def method(self, request_type, *, streaming=None):
        """gRPC's callable. It takes messages, or bytes as they are."""
        descriptor = request_type.DESCRIPTOR
        (service,) = descriptor.file.services_by_name.values()
        method = service.methods_by_name[descriptor.name.removesuffix("Request")]
        sides = method.client_streaming if streaming is None else streaming, method.server_streaming
        return getattr(self.channel, "_".join("stream" if many else "unary" for many in sides))(
            f"/{service.full_name}/{method.name}",
            lambda request: request if isinstance(request, bytes) else request.SerializeToString(),
            GetMessageClass(method.output_type).FromString,
            _registered_method=True,
        )
