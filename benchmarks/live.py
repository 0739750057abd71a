"""What `evalkit.run` adds to each query at one connection, against a bare socket and a loop over httpx.

python -m benchmarks.live [QUERIES]
"""

import json
import multiprocessing
import socket
import sys
import tempfile
from pathlib import Path

import httpx

import evalkit
from benchmarks.timing import race

BODY = {"query": {"match": {"text": "{query}"}}}


def response(depth: int) -> bytes:
    hits = [{"_id": f"d{n}", "_score": 9 - n / 1000, "_source": {"title": "A title"}} for n in range(depth)]
    body = json.dumps({"timed_out": False, "_shards": {"failed": 0}, "hits": {"hits": hits}}).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


def serve(listener: socket.socket, reply: bytes) -> None:
    """A service that takes next to no time. A request is whole when its body's braces close."""
    while True:
        with listener.accept()[0] as connection:
            while data := connection.recv(1 << 16):
                if data.endswith(b"}"):
                    connection.sendall(reply)


def start(reply: bytes) -> str:
    """The address of such a service, which ends with this process."""
    listener = socket.create_server(("127.0.0.1", 0))
    multiprocessing.Process(target=serve, args=(listener, reply), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def measure(depth: int, count: int, out: Path) -> None:
    queries, reply = {f"q{n}": f"some words {n}" for n in range(count)}, response(depth)
    url = f"{start(reply)}/_search"
    address = "127.0.0.1", httpx.URL(url).port

    def bare() -> None:
        with socket.create_connection(address) as connection, connection.makefile("rb") as stream:
            for _ in queries:
                connection.sendall(b"POST / HTTP/1.1\r\n\r\n{}")
                stream.read(len(reply))

    def by_hand() -> list[list[str]]:
        with httpx.Client() as client:
            answers = (client.post(url, json={"query": {"match": {"text": it}}}).json() for it in queries.values())
            return [[hit["_id"] for hit in answer["hits"]["hits"]] for answer in answers]

    timings = race(
        {
            "evalkit.run": lambda: evalkit.run(url, queries, body=BODY, out=out, force=True),
            "a loop over httpx": by_hand,
            "a bare socket": bare,
        }
    )
    live = timings["evalkit.run"].output
    assert [[each["doc_id"] for each in line["results"]] for line in live] == timings["a loop over httpx"].output
    print(f"{count:,} queries with {depth} hits each, in ms a query")
    for name, timing in timings.items():
        print(f"  {name:<24}{timing.seconds / count * 1000:8.3f}")
    print(f"  {'the recorded latency':<24}{sum(line['latency_ms'] for line in live) / count:8.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for depth in (10, 100):
            measure(depth, int(sys.argv[1]) if sys.argv[1:] else 2000, Path(folder, "run.jsonl"))
