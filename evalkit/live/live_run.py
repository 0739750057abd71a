"""A run as a live system gave it, and how it is written.

It is JSON Lines, with a line for each query in the queries' order. `evalkit_run` is the version of the format.

```json
{"query_id": "q1", "latency_ms": 12.3, "results": [{"doc_id": "a", "score": 2.5}], "evalkit_run": 1}
{"query_id": "q2", "latency_ms": 3.1, "error": "HTTP 503 after 4 tries", "evalkit_run": 1}
```

Each list is scored in its own order. A chunk also has its `start` and `end`, or its `text` if it has no id. A suffix
such as `.txt` gives that format instead, unless the run has failures, offsets or texts.
"""

import json
import os
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, overload

import numpy as np

from evalkit.core.errors import InputError, counted
from evalkit.inputs.formats import find_format
from evalkit.inputs.output import open_output
from evalkit.runs.write import write_run


class LiveRun(Sequence[dict[str, Any]]):
    """What `run` returns, and `score` and `compare` take: a record for each query, as in its JSON Lines.

    Attributes:
        errors: `{query: cause}` for the queries that failed.
        notices: what may not be as was meant.
    """

    def __init__(self, lines: list[str], errors: dict[str, str], notices: list[str]) -> None:
        # As text, deep rankings take a tenth of the memory.
        self.lines, self.errors, self.notices = lines, errors, notices

    def __len__(self) -> int:
        return len(self.lines)

    @overload
    def __getitem__(self, place: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, place: slice) -> list[dict[str, Any]]: ...
    def __getitem__(self, place: int | slice) -> Any:
        return list(map(json.loads, self.lines[place])) if isinstance(place, slice) else json.loads(self.lines[place])

    def __repr__(self) -> str:
        return f"<LiveRun: {counted(len(self), 'query', 'queries')}, {len(self.errors):,} failed>"


def is_stream(path: str) -> bool:
    return path == "-" or path.startswith("/dev/std") or (os.path.exists(path) and not os.path.isfile(path))


def holds_all(path: str) -> bool:
    """Only JSON Lines has a place for failures, latency, texts and offsets."""
    return is_stream(path) or find_format(None, path)[0] == "jsonl"


def write_live_run(run: LiveRun, path: str, inputs: Iterable[object]) -> None:
    """Another format than JSON Lines is refused if it would score otherwise."""
    if holds_all(path):
        with open_output(path, force=True, inputs=inputs) as file:
            for line in run.lines:
                file.write(line.encode() + b"\n")
        return
    if run.errors:
        raise InputError(f"it has no place for {counted(len(run.errors), 'failed query', 'failed queries')}")
    rankings = {record["query_id"]: record["results"] for record in run}
    if any("start" in each or "doc_id" not in each for results in rankings.values() for each in results):
        raise InputError("it has no place for offsets or texts")
    if any(len({each["doc_id"] for each in results}) < len(results) for results in rankings.values()):
        raise InputError("it has no place for a document that a query finds twice")
    rows = ((query, each["doc_id"], each.get("score")) for query, results in rankings.items() for each in results)
    if all(map(_falls, rankings.values())):
        write_run(list(rows), path, force=True, inputs=inputs, rank_by="score")
    else:
        write_run(
            {query: [it["doc_id"] for it in results] for query, results in rankings.items()},
            path,
            force=True,
            inputs=inputs,
        )
    empty = sum(not results for results in rankings.values())
    lost = "latency" + f" or for {counted(empty, 'query', 'queries')} that found nothing" * bool(empty)
    run.notices.append(f"{path} has no place for {lost}; a .jsonl file keeps all")


def _falls(results: list[dict[str, Any]]) -> bool:
    """Whether the scores alone give the order back, even to trec_eval, which rounds them to 32 bits."""
    with np.errstate(over="ignore"):
        scores = np.array([each.get("score", np.nan) for each in results], np.float32)
    return not np.isnan(scores).any() and all(a > b for a, b in pairwise(scores))
