"""Many calls to something that may fail: at once, at a rate, with retries, and no longer than it seems alive.

The first retry waits {FIRST_WAIT} seconds, and each later one twice as long. A `Retry-After` header pauses all
requests. The calls stop early if it asks for more than {MAX_WAIT} seconds, if the address has never taken a connection,
or once `--max-failures` tries in a row have failed.
"""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

from evalkit.core.errors import InputError, LimitError, counted
from evalkit.core.options import among, defaults, hint
from evalkit.core.progress import progress
from evalkit.live.options import PaceOptions

T = TypeVar("T")
R = TypeVar("R")

MAX_CONCURRENCY = 512
# In seconds. A service that asks for a longer wait stops the calls.
MAX_WAIT = 120
FIRST_WAIT = 0.5


class Failure(Exception):
    """A try that failed. If it `may_pass` it is repeated, and no other starts for `wait` seconds.

    One that `is_general` would befall any call, so it stops them all once its retries are spent.
    `seconds` is the time of the longest try, and `status` that of an HTTP response.
    """

    status = 0

    def __init__(
        self, cause: str, detail: str = "", *, may_pass: bool = False, wait: float = 0, is_general: bool = False
    ) -> None:
        super().__init__(cause)
        self.cause, self.detail, self.tries, self.seconds = cause, detail, 1, 0.0
        self.may_pass, self.wait, self.is_general = may_pass, wait, is_general

    def __str__(self) -> str:
        return self.cause + f" after {self.tries} tries" * (self.tries > 1) + f": {self.detail}" * bool(self.detail)


class UnfinishedError(RuntimeError):
    """The calls to a function or a service could not be finished. The message says why, and how to go on."""


class Pace(NamedTuple):
    """The values of `PaceOptions`."""

    concurrency: int
    rate_limit: float | None
    timeout: float | None
    retries: int
    max_failures: int

    @classmethod
    def of(cls, options: Mapping[str, Any], *, is_service: bool) -> "Pace":
        usual = {"timeout": 30, "retries": 3} if is_service else {"retries": 0}
        pace = cls(**defaults(PaceOptions) | usual | among(PaceOptions, options))
        for name in ("rate_limit", "timeout"):
            require_positive(name, getattr(pace, name))
        if pace.concurrency > MAX_CONCURRENCY:
            raise LimitError(f"{hint('concurrency')} has a limit of {MAX_CONCURRENCY}")
        return pace


def require_positive(name: str, value: float | None) -> None:
    if value is not None and not 1e-6 <= value <= 1e6:
        raise InputError(f"{hint(name)} is a number above 0, up to a million")


def call_all(
    attempt: Callable[[T], R], items: Sequence[T], pace: Pace, description: str
) -> Generator[tuple[T, R | Failure]]:
    """Each item with what `attempt` gave for it, or with the last `Failure` that it raised, as they finish.

    One call at a time is made on the caller's own thread, to which a database connection or a model may be bound.
    `UnfinishedError` follows the last outcome if some items were never tried. Close the iterator to stop the calls.
    """
    calls = _Calls(attempt, items, pace)
    try:
        yield from progress(calls.in_turn() if pace.concurrency == 1 else calls.on_threads(), description, len(items))
    finally:
        calls.stopped.set()
    if calls.finished < len(items):
        raise UnfinishedError(calls.why_stopped)


class _Calls(Generic[T, R]):
    def __init__(self, attempt: Callable[[T], R], items: Sequence[T], pace: Pace) -> None:
        self._attempt, self._items, self._pace = attempt, items, pace
        self.stopped, self.why_stopped, self.finished = threading.Event(), "", 0
        self._lock = threading.Lock()
        self._started = self._failed_tries = 0
        self._next_start = -math.inf

    def in_turn(self) -> Iterator[tuple[T, R | Failure]]:
        while True:
            with self._lock:
                place, self._started = self._started, self._started + 1
            if place >= len(self._items) or not self._await_turn():
                return
            outcome = self._with_retries(self._items[place])
            self._count(outcome)
            yield self._items[place], outcome

    def on_threads(self) -> Iterator[tuple[T, R | Failure]]:
        outcomes: SimpleQueue[tuple[T, R | Failure] | BaseException | None] = SimpleQueue()

        def work() -> None:
            try:
                for outcome in self.in_turn():
                    outcomes.put(outcome)
                outcomes.put(None)
            except BaseException as error:
                outcomes.put(error)

        # An executor's threads would hold up Ctrl-C until each call had returned.
        for _ in range(count := min(self._pace.concurrency, len(self._items))):
            threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
        for _ in range(count):
            for outcome in iter(outcomes.get, None):
                if isinstance(outcome, BaseException):
                    raise outcome
                yield outcome

    def _with_retries(self, item: T) -> R | Failure:
        tries, longest = 0, 0.0
        while True:
            start = time.monotonic()
            try:
                return self._attempt(item)
            except Failure as failure:
                failure.tries = tries = tries + 1
                failure.seconds = longest = max(longest, time.monotonic() - start)
                if failure.wait > MAX_WAIT:
                    self._stop(f"the service asks for a wait of {failure.wait:,.0f} seconds ({failure})")
                elif failure.wait:
                    with self._lock:
                        self._next_start = max(self._next_start, time.monotonic() + failure.wait)
                if not failure.may_pass or tries > self._pace.retries:
                    return failure
                if self.stopped.wait(FIRST_WAIT * 2 ** min(tries - 1, 6)) or not self._await_turn():
                    return failure

    def _await_turn(self) -> bool:
        """False if the calls were stopped meanwhile."""
        while not self.stopped.is_set():
            with self._lock:
                if (wait := self._next_start - (now := time.monotonic())) <= 0:
                    self._next_start = now + 1 / (self._pace.rate_limit or math.inf)
                    return True
            self.stopped.wait(wait)
        return False

    def _count(self, outcome: R | Failure) -> None:
        with self._lock:
            self.finished += 1
            self._failed_tries = self._failed_tries + outcome.tries if isinstance(outcome, Failure) else 0
            if isinstance(outcome, Failure) and outcome.is_general:
                self._stop(str(outcome))
            elif self._failed_tries >= self._pace.max_failures:
                tries = counted(self._failed_tries, "try", "tries")
                self._stop(f"{tries} in a row failed (see {hint('max_failures')}), the last with {outcome}")

    def _stop(self, why: str) -> None:
        self.why_stopped = self.why_stopped or why
        self.stopped.set()
