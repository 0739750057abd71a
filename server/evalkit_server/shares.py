"""Each caller's fair share of a worker: places for calls, threads, and time to send. Nothing here knows a protocol.

The [limits](commands.md#evalkit-serve) hold for gRPC and HTTP together, and counts of calls and evaluators are for each
worker. Past a limit, a call gets `RESOURCE_EXHAUSTED` at once. A row of a comparison counts as 250 values. A call ends
once it has fallen `--max-idle-seconds` behind the least rate, and it cannot get ahead.

No token can take all the places for calls or streams: it gets another only while it has fewer under way than are free.
So one token can hold 32 of 64 streams, and three busy ones come to 16 each. A team's tokens have one share between
them, and so have the callers that a proxy lets in with no token. Readers of a public board have one for each address. A
server that has no tokens yet has no shares.

A stream or an upload goes to a temporary file until it ends, so a stalled one holds no thread. Calls over 4 MiB and
long resampling tests share four threads in each worker, and smaller calls have sixteen others. One token's calls use at
most half of either kind. A call that is cancelled or past its deadline stops at its next block of rows or resamples.
A client may send keepalive pings as often as once a second.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv6Address, IPv6Network
from typing import TypeVar
from urllib.parse import unquote
from weakref import WeakValueDictionary

from evalkit.core.errors import LimitError
from evalkit_server.limits import Limits, option_of
from evalkit_server.store.tokens import Token

R = TypeVar("R")


class Busy(LimitError):
    """A limit that the same call may well be within a moment later."""


def holder_of(caller: Token, peer: str = "") -> str | None:
    """Whose share a call uses. A team's tokens have one between them, as they have one quota, and so have guests.

    Anonymous callers have one for each address. None on a server with no tokens, where there is nobody else
    to leave room for.
    """
    if caller.role == "anyone":
        return f"client {client_of(peer)}"
    if not caller.id and caller.role == "admin":
        return None
    return f"team {caller.team}" if caller.team else f"token {caller.id}"


def client_of(peer: str) -> str:
    """A peer without its port. Whoever has one IPv6 address has its whole /64."""
    host = unquote(peer).partition(":")[2].rpartition(":")[0].strip("[]")
    try:
        address = IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))


class Places:
    """The places under one limit. A holder gets another only while it has fewer than are free.

    So one holder can fill half, and n who keep asking come to 1 / (n + 1) each, which leaves room for the next.
    """

    def __init__(self, limits: Limits, name: str) -> None:
        self._limits, self._name = limits, name
        self._free: int = getattr(limits, name)
        self._held = Counter[str | None]()

    def take(self, holder: str | None) -> None:
        if not self._free:
            raise Busy(self._limits.describe(self._name))
        if holder and self._held[holder] >= self._free:
            cause = f"this token or its team has {self._held[holder]:,} under way, which is its share"
            raise Busy(f"{cause} of {self._limits.stated(self._name)}")
        self._free -= 1
        self._held[holder] += 1

    def give_back(self, holder: str | None) -> None:
        self._free += 1
        self._held[holder] -= 1
        if not self._held[holder]:
            del self._held[holder]


class Lane:
    """Threads for jobs. A holder's jobs take at most half, and wait for each other rather than ahead of others'."""

    def __init__(self, name: str, threads: int, begin: Callable[[], None] | None = None) -> None:
        self._threads, self._share = ThreadPoolExecutor(threads, name, begin), threads // 2
        self._turns = WeakValueDictionary[str | None, asyncio.Semaphore]()

    async def run(self, holder: str | None, job: Callable[[], R]) -> R:
        async with self._turns.setdefault(holder, asyncio.Semaphore(self._share)):
            return await asyncio.get_running_loop().run_in_executor(self._threads, job)


class Pace:
    """How long the server will still wait for one caller.

    Waiting uses up `seconds`, and bytes earn them back at the least rate. They cannot be saved up beyond the idle
    limit, so a fast start buys no slow hour.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits, self.seconds = limits, limits.max_idle_seconds

    def moved(self, size: int, waited: float) -> None:
        earned = size / self._limits.min_bytes_per_second
        self.seconds = min(self.seconds - waited + earned, self._limits.max_idle_seconds)
        if self.seconds < 0:
            raise self.too_slow()

    def too_slow(self) -> LimitError:
        limits = self._limits
        rate = f"{limits.min_bytes_per_second:,} bytes a second ({option_of('min_bytes_per_second')})"
        idle = f"{limits.max_idle_seconds:g} seconds ({option_of('max_idle_seconds')})"
        return LimitError(f"the call is too slow: it fell behind the server's least rate of {rate} by {idle}")
