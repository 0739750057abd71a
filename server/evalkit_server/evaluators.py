"""Evaluators for requests, kept so that qrels are indexed once."""

import hashlib
import time
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from math import inf
from typing import Any, TypeVar

from evalkit.core.errors import InputError
from evalkit.measures import parse_measures
from evalkit.remote.wire.qrels import qrels_source
from evalkit.remote.wire.results import SingleReplies, heading_of
from evalkit.remote.wire.settings import options_of
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.several_runs import common_evaluator
from evalkit.scoring.together import can_score_together
from evalkit_server.caches import Cache
from evalkit_server.calls import Call
from evalkit_server.limits import Limits
from evalkit_server.open_qrels import OpenQrels
from evalkit_server.store.qrels import QrelsEntry

R = TypeVar("R")

# A job this short is done on the event loop, as a thread would add much to its time and spare the others little.
_QUICK_SECONDS = 0.005


class Prepared:
    """`seconds` is the time of the last job of each kind. Jobs of one kind take about as long."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.heading = evaluator, heading_of(evaluator)
        self.values = len(evaluator.qrels.queries) * len(evaluator.measures)
        self.most_judged = int(evaluator.qrels.sizes.max())
        self.can_batch = can_score_together(evaluator)
        self.seconds: dict[Hashable, float] = {}

    @cached_property
    def single(self) -> SingleReplies:
        return SingleReplies(self.evaluator, self.heading)

    def is_quick(self, kind: Hashable) -> bool:
        return self.seconds.get(kind, inf) < _QUICK_SECONDS

    async def run(self, call: Call, kind: Hashable, job: Callable[[], R]) -> R:
        """On a thread, unless the last job of its kind was quick. One that gives up, with None, is not timed."""

        def timed() -> R:
            start = time.perf_counter()
            if (result := job()) is not None:
                self.seconds[kind] = time.perf_counter() - start
            return result

        return timed() if self.is_quick(kind) else await call.run(timed)


class Evaluators:
    """A request here is any message with `measures`, `settings` and `qrels` or `qrels_name`."""

    def __init__(self, qrels: OpenQrels, limits: Limits) -> None:
        self._qrels, self._limits = qrels, limits
        self._cache = Cache[Prepared](limits.max_evaluators)

    def recall(self, request: Any) -> Prepared | None:
        """Without blocking."""
        entry = self._qrels.recall(request.qrels_name) if request.qrels_name else None
        return entry and self._cache.peek(self._key(request, entry, False))

    def get(self, request: Any, *, comparing: bool = False) -> Prepared:
        if not request.qrels_name and not request.HasField("qrels"):
            raise InputError("give qrels, or as qrels_name the name of qrels on the server")
        entry = self._qrels.find(request.qrels_name) if request.qrels_name else None

        def make() -> Prepared:
            source, measures, options = self.arguments(request, entry)
            evaluator = (common_evaluator if comparing else Evaluator)(source, measures, **options)
            # The id has chosen its convention. Left in place, it would lead a comparison to load the data set.
            evaluator.qrels = evaluator.qrels.replace(dataset_id=None)
            prepared = Prepared(evaluator)
            self._limits.require("max_values", prepared.values)
            return prepared

        return self._cache.get(self._key(request, entry, comparing), make)

    def arguments(self, request: Any, entry: QrelsEntry | None = None) -> tuple[Any, list[str] | None, dict[str, Any]]:
        """The qrels, measures and options of `Evaluator`."""
        measures, options = checked_measures(request.measures, self._limits), options_of(request.settings)
        if request.qrels_name:
            source, reading = self._qrels.load(entry or self._qrels.find(request.qrels_name)).source()
        else:
            source, reading = qrels_source(request.qrels, self._limits.max_decompressed_bytes)
        return source, measures, options | reading

    def _key(self, request: Any, entry: QrelsEntry | None, comparing: bool) -> Hashable:
        self._limits.require("max_measures", len(request.measures))
        settings = _digest(request.settings) if request.HasField("settings") else None
        return entry or _digest(request.qrels), settings, comparing, *request.measures


def checked_measures(names: Sequence[str], limits: Limits) -> list[str] | None:
    """One name can stand for many measures."""
    limits.require("max_measures", len(names))
    labels: set[str] = set()
    for name in names:
        labels.update(measure.label for measure in parse_measures(name))
        limits.require("max_measures", len(labels))
    return list(names) or None


def _digest(message: Any) -> bytes:
    return hashlib.sha256(message.SerializeToString()).digest()
