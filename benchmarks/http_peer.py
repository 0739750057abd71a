"""The endpoint that one would write in an afternoon: FastAPI around a prebuilt pytrec_eval evaluator, on uvicorn.

python -m benchmarks.http_peer QRELS prints its port, and serves until it is terminated.
"""

import socket
import sys

from benchmarks.server_peer import MEASURES


def main():
    import pytrec_eval
    import uvicorn
    from fastapi import FastAPI

    with open(sys.argv[1]) as qrels:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), set(MEASURES))
    app = FastAPI()

    @app.post("/score")
    async def score(run: dict[str, dict[str, float]]) -> dict[str, float]:
        rows = evaluator.evaluate(run).values()
        return {label: sum(row[name] for row in rows) / len(rows) for name, label in MEASURES.items()}

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, http="httptools", log_level="warning", timeout_keep_alive=600)).run([listener])


if __name__ == "__main__":
    main()
