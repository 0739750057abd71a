"""Single rankings that wait at the same moment are scored as one batch, whichever calls they come from."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from evalkit.remote.wire.runs import side_by_side
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.together import FEWEST_TOGETHER, OfOne, score_together
from evalkit.v1.data_pb2 import Ranking
from evalkit_server.calls import Call
from evalkit_server.evaluators import Prepared

# A batch of this size takes the event loop a few milliseconds. Its size is its bytes, and the judgments that it may
# need: each ranking gets a copy of its query's, so a short request can ask for many.
_FULL = 256 << 10
# gRPC hands over one new call every few turns of the event loop. This many turns with none mean that none is waiting.
_QUIET_TURNS = 4


class _Waiting(NamedTuple):
    rankings: Sequence[Ranking]
    results: "asyncio.Future[list[OfOne | None]]"


class Batches:
    """There is no timer: a batch is scored as soon as it is full, or calls stop coming."""

    def __init__(self) -> None:
        self._waiting = defaultdict[Evaluator, list[_Waiting]](list)
        self._size = self._quiet_turns_left = 0

    async def score(self, prepared: Prepared, rankings: Sequence[Ranking], call: Call) -> list[OfOne | None]:
        """A result for each ranking, or None for one that its call must score alone."""
        if not (prepared.can_batch and rankings):
            return [None] * len(rankings)
        kind = Batches, call.received.bit_length(), len(rankings).bit_length()
        size = call.received + len(rankings) * prepared.most_judged
        if size > _FULL or not prepared.is_quick(kind):
            return await call.run(lambda: _score_apart(prepared, rankings, kind, call))
        loop = asyncio.get_running_loop()
        if self._size + size > _FULL:
            self._score_waiting()
        if not self._quiet_turns_left:
            loop.call_soon(self._turn, loop)
        self._waiting[prepared.evaluator].append(waiting := _Waiting(rankings, loop.create_future()))
        self._size += size
        self._quiet_turns_left = _QUIET_TURNS
        return await waiting.results

    def _turn(self, loop: asyncio.AbstractEventLoop) -> None:
        self._quiet_turns_left -= 1
        if self._quiet_turns_left:
            loop.call_soon(self._turn, loop)
        else:
            self._score_waiting()

    def _score_waiting(self) -> None:
        self._size = 0
        while self._waiting:
            _answer(*self._waiting.popitem())


def _answer(evaluator: Evaluator, batch: list[_Waiting]) -> None:
    rankings = list(chain.from_iterable(each.rankings for each in batch))
    results: list[OfOne | None] = [None] * len(rankings)
    # After a fault, each call is scored alone, so the one that causes it is the one that reports it.
    with suppress(Exception):
        if len(rankings) >= FEWEST_TOGETHER:
            results = _score(evaluator, rankings)
    in_order = iter(results)
    for each in batch:
        own = list(islice(in_order, len(each.rankings)))
        if not each.results.cancelled():
            each.results.set_result(own)


def _score_apart(prepared: Prepared, rankings: Sequence[Ranking], kind: Hashable, call: Call) -> list[OfOne | None]:
    # The thread's own time, as the clock's would also count its waits for the interpreter on a busy server.
    start, step = time.thread_time(), max(_FULL // prepared.most_judged, 1)
    results: list[OfOne | None] = []
    for first in range(0, len(rankings), step):
        call.checkpoint()
        results += _score(prepared.evaluator, rankings[first : first + step])
    if any(results):
        prepared.seconds[kind] = time.thread_time() - start
    return results


def _score(evaluator: Evaluator, rankings: Sequence[Ranking]) -> list[OfOne | None]:
    results: list[OfOne | None] = [None] * len(rankings)
    for places, run in side_by_side(rankings):
        for place, result in zip(places, score_together(evaluator, run), strict=True):
            results[place] = result
    return results
