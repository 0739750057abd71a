"""Threads for work that spends its time in NumPy or Arrow."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Past this many threads the interpreter lock, not the cores, sets the pace.
_MOST_THREADS = 8
_this_thread = threading.local()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on all cores, in order, reading only a few items ahead so that memory stays bounded.

    The threads see the caller's context variables, by which the server cancels long work.
    """
    remaining = iter(items)
    first = list(islice(remaining, 2))
    remaining = chain(first, remaining)
    threads = 1 if getattr(_this_thread, "cores_are_full", False) else min(cores(), _MOST_THREADS)
    # Where the items alone keep the cores busy, threads within each would only get in each other's way.
    fills_cores = isinstance(items, Sized) and len(items) >= 2 * threads
    if len(first) < 2 or threads == 1:
        yield from map(function, remaining)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    def step(turn: threading.Event, next_turn: threading.Event) -> list[R]:
        _this_thread.cores_are_full = fills_cores
        # The thread that works on an item also fetches it, while its bytes are still in that core's cache.
        turn.wait()
        try:
            fetched = list(islice(remaining, 1))
        finally:
            next_turn.set()
        return list(map(function, fetched))

    pool, turn = ThreadPoolExecutor(threads), threading.Event()
    pending: deque[Future[list[R]]] = deque()
    turn.set()
    try:
        while True:
            while len(pending) < 2 * threads:
                pending.append(pool.submit(copy_context().run, step, turn, turn := threading.Event()))
            if not (results := pending.popleft().result()):
                return
            yield results[0]
    finally:
        pool.shutdown(cancel_futures=True)
