"""Prometheus metrics. Each worker counts in its own row of shared memory, so a call takes no lock.

The metrics are `evalkit_calls_total`, the histogram `evalkit_call_seconds`, `evalkit_received_bytes_total` and
`evalkit_active_calls`. Each has the label `method`, which is a call's name in any protocol, and the first also has
`code`. An upload counts as its streaming call, such as `SubmitStream`. A page counts as the calls that it makes, with
`Form`, `SignIn` and `SignOut`.

A caller that leaves is never an error. Its call counts as `CANCELLED` or `DEADLINE_EXCEEDED`, or with the server's own
code if the reply was on its way already. gRPC itself turns away a message over `--max-message-bytes`, so the caller
gets `RESOURCE_EXHAUSTED` and the server sees `CANCELLED`.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from multiprocessing.sharedctypes import RawArray
from typing import Any

import numpy as np
from grpc import StatusCode

_CODES = {code.name: place for place, code in enumerate(StatusCode)}
_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, float("inf"))
# A method's cells: a count per code, a count per bucket, and these.
_SECONDS, _BYTES, _ACTIVE, _WIDTH = range(len(_CODES) + len(_BOUNDS), len(_CODES) + len(_BOUNDS) + 4)


class Metrics:
    def __init__(self, methods: Sequence[str], workers: int) -> None:
        self._methods, self._workers = list(methods), workers
        self._shared = RawArray("d", workers * len(methods) * _WIDTH)

    def of(self, worker: int, method: str) -> "MethodMetrics":
        return MethodMetrics(self._shared, (worker * len(self._methods) + self._methods.index(method)) * _WIDTH)

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

        calls = CounterMetricFamily("evalkit_calls", "Finished calls.", labels=["method", "code"])
        seconds = HistogramMetricFamily("evalkit_call_seconds", "Time of finished calls.", labels=["method"])
        received = CounterMetricFamily("evalkit_received_bytes", "Bytes of requests.", labels=["method"])
        active = GaugeMetricFamily("evalkit_active_calls", "Calls under way.", labels=["method"])
        totals = np.frombuffer(self._shared).reshape(self._workers, -1, _WIDTH).sum(axis=0)
        for method, cells in zip(self._methods, totals, strict=True):
            for code, place in _CODES.items():
                if cells[place] or code == "OK":
                    calls.add_metric([method, code], cells[place])
            buckets = zip([*map(str, _BOUNDS[:-1]), "+Inf"], cells[len(_CODES) : _SECONDS].cumsum(), strict=True)
            seconds.add_metric([method], list(buckets), cells[_SECONDS])
            received.add_metric([method], cells[_BYTES])
            active.add_metric([method], cells[_ACTIVE])
        yield from (calls, seconds, received, active)

    def expose(self, host: str, port: int) -> int:
        """Serve /metrics from a thread, and return its port."""
        from prometheus_client import CollectorRegistry, start_http_server

        registry = CollectorRegistry()
        registry.register(self)
        return start_http_server(port, host, registry)[0].server_port


class MethodMetrics:
    def __init__(self, shared: Any, start: int) -> None:
        self._cells = memoryview(shared).cast("B").cast("d")[start : start + _WIDTH]
        # The worker that had this row before may have died in the middle of calls.
        self._cells[_ACTIVE] = 0

    def begin(self) -> None:
        self._cells[_ACTIVE] += 1

    def end(self, code: str, seconds: float, received: int) -> None:
        cells = self._cells
        cells[_ACTIVE] -= 1
        cells[_CODES[code]] += 1
        cells[len(_CODES) + bisect_left(_BOUNDS, seconds)] += 1
        cells[_SECONDS] += seconds
        cells[_BYTES] += received
