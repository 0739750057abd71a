"""Bounded caches that threads share."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from cachetools import TLRUCache, cached

V = TypeVar("V")

# How long a worker trusts what it read from the store. A call that takes something away waits this long before it
# replies, so that by then no worker of any replica still allows it.
FRESH_SECONDS = 0.5


class Cache(Generic[V]):
    """The `size` most recently used values, each for at most `seconds` from when its making began."""

    def __init__(self, size: int, seconds: float = float("inf")) -> None:
        # A TTLCache would count from the end of a slow read, and so could outlast FRESH_SECONDS.
        self._entries: TLRUCache[Hashable, tuple[float, V]] = TLRUCache(size, lambda _, entry, __: entry[0] + seconds)
        self._lock = threading.Lock()
        shared = cached(self._entries, lambda key, _: key, lock=self._lock, condition=threading.Condition(self._lock))
        self._entry: Callable[..., tuple[float, V]] = shared(lambda _, make: (time.monotonic(), make()))

    def peek(self, key: Hashable) -> V | None:
        # Every call does this three times, and the cache's own `get` takes about twice as long.
        try:
            with self._lock:
                return self._entries[key][1]
        except KeyError:
            return None

    def get(self, key: Hashable, make: Callable[[], V]) -> V:
        """Threads that want the same missing value wait for one of them to make it."""
        return self._entry(key, make)[1]


@dataclass
class _Slot(Generic[V]):
    lock: threading.Lock = field(default_factory=threading.Lock)
    held: tuple[float, V] | None = None


class Newest(Generic[V]):
    """The newest value of each of `size` things that keep changing. One thread at a time makes a thing's next."""

    def __init__(self, size: int) -> None:
        self._slots = Cache[_Slot[V]](size)

    def get(self, key: Hashable, least: float, make: Callable[[V | None], tuple[float, V]]) -> V:
        """A value of version `least` or later. From the last value, `make` gives the current version and its value.

        Changes that come while one is being made cost one more making between them, however many they are.
        """
        slot = self._slots.get(key, _Slot)
        if (held := slot.held) is None or held[0] < least:
            with slot.lock:
                if (held := slot.held) is None or held[0] < least:
                    held = slot.held = make(held[1] if held else None)
        return held[1]
