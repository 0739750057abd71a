"""A Python function as a system to run: plain or async, for one query or for a batch."""

import asyncio
import dis
import inspect
import os
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import nullcontext, suppress
from contextvars import copy_context
from functools import cache, partial, reduce
from importlib import import_module
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, counted, shown
from evalkit.core.options import declared, refuse_unused
from evalkit.live.calls import Failure
from evalkit.live.options import RequestOptions
from evalkit.live.secrets import Secrets, names_credential

# A function that exits, or whose task is cancelled, has failed like one that raises.
_ERRORS = (Exception, SystemExit, asyncio.CancelledError)
_STARTING = threading.Lock()


class Imported(NamedTuple):
    """Its name tells two retrievers of one class apart."""

    name: str
    function: Any


class Function:
    """It gets the query's text, and any column that a further parameter is named after. The rest is as in `Service`.

    Another job names the columns that are `given` in the place of the query's text, and `what` each answer is.
    """

    def __init__(
        self,
        function: Any,
        columns: Collection[str],
        options: Mapping[str, Any],
        timeout: float | None,
        secrets: Secrets,
        given: Sequence[str] = ("query",),
        what: str = "ranking",
    ) -> None:
        self._given, self._what = given, what
        refuse_unused(options, declared(RequestOptions), "is for a service, not for a function")
        self._timeout, self._secrets, self._is_batched = timeout, secrets, "batch_size" in options
        label, function = function if isinstance(function, Imported) else ("", function)
        # LangChain's and LlamaIndex's retrievers are not called themselves.
        methods = (
            getattr(function, name, None) for name in (["batch"] if self._is_batched else ["invoke", "retrieve"])
        )
        if (found := function if callable(function) else next(filter(callable, methods), None)) is None:
            raise InputError(f"the system to run is a function or a URL, not {type(function).__name__}")
        self._function: Callable[..., Any] = found
        self.used = [*given, *_keywords(found, columns, given)]
        self.identity, self.resources = [label, _identity(found)], nullcontext()

    def check(self, query: Mapping[str, Any]) -> None:
        """A function may take any value."""

    def ask(self, queries: Sequence[Mapping[str, Any]]) -> tuple[list[Any], float]:
        cells = {name: [each[name] for each in queries] if self._is_batched else queries[0][name] for name in self.used}
        call = partial(self._timed, [cells.pop(name) for name in self._given], cells)
        try:
            answer, seconds = call() if self._timeout is None else _result(_on_thread(call), self._timeout)
        except Failure:
            raise
        except _ERRORS as error:
            raise Failure(type(error).__name__, self._secrets.excerpt(_described(error)), may_pass=True) from None
        if not self._is_batched:
            return [answer], seconds
        answer = answer.tolist() if self._what != "ranking" and hasattr(answer, "tolist") else answer
        if isinstance(answer, Mapping | str) or hasattr(answer, "columns") or not isinstance(answer, Collection):
            raise Failure(f"a batch that is not a list of {self._what}s", type(answer).__name__)
        if len(answer) != len(queries):
            raise Failure(f"{counted(len(answer), self._what)} for {counted(len(queries), 'query', 'queries')}")
        return list(answer), seconds

    def _timed(self, texts: list[Any], keywords: dict[str, Any]) -> tuple[Any, float]:
        start = time.perf_counter()
        answer = self._function(*texts, **keywords)
        if inspect.isawaitable(answer) or inspect.isasyncgen(answer):
            before = time.perf_counter() - start
            with _STARTING:
                loop = _event_loop(os.getpid())
            answer, seconds = _result(asyncio.run_coroutine_threadsafe(_awaited(answer), loop), self._timeout)
            return answer, before + seconds
        # A generator does its work, and may fail, only as it is read.
        return list(answer) if isinstance(answer, Iterator) else answer, time.perf_counter() - start


def import_function(name: str) -> Imported:
    """`package.module:function` from the current folder or the installed packages, or `path/file.py:function`."""
    module, _, attributes = name.rpartition(":")
    if not module or not attributes:
        raise InputError(f"name a function as module:function, such as myapp.search:retrieve, not {shown(name)}")
    folder, module = os.path.split(module.removesuffix(".py"))
    sys.path.insert(0, os.path.abspath(folder))
    try:
        found = reduce(getattr, attributes.split("."), import_module(module))
    except _ERRORS as error:
        cause = Secrets().excerpt(f"{type(error).__name__}: {_described(error)}")
        raise InputError(f"cannot import {shown(name)}: {cause}") from None
    if isinstance(found, str):
        raise InputError(f"{shown(name)} is text, not a function")
    return Imported(name, found)


def _keywords(function: Callable[..., Any], columns: Collection[str], given: Sequence[str]) -> list[str]:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return []
    fixed = getattr(function, "keywords", ()) if isinstance(function, partial) else ()
    later = list(signature.parameters)[len(given) :]
    named = [name for name in later if name in columns and name not in (*given, *fixed)]
    try:
        signature.bind(*given, **dict.fromkeys(named))
    except TypeError as error:
        texts = " and ".join(f"a {name}'s text" for name in given)
        raise InputError(f"the function must take {texts}, and may take its columns by name: {error}") from None
    return named


def _identity(function: Any) -> list[Any]:
    """Its code, and the plain values that it was made with. What it reads, such as an index, cannot be known."""
    if isinstance(function, partial):
        return [_identity(function.func), _settings([*enumerate(function.args), *function.keywords.items()])]
    identity: list[Any] = [type(getattr(function, "__self__", function)).__name__, getattr(function, "__name__", "")]
    with suppress(TypeError, OSError):
        identity.append(inspect.getsource(function if inspect.isroutine(function) else type(function)))
    with suppress(TypeError, ValueError):
        enclosed = inspect.getclosurevars(function).nonlocals
        # What it assigns to, such as a counter, is no setting.
        assigned = {step.argval for step in dis.get_instructions(function) if step.opname == "STORE_DEREF"}
        identity.append(_settings(each for each in enclosed.items() if each[0] not in assigned))
    return identity


def _settings(values: Iterable[tuple[Any, Any]]) -> list[Any]:
    plain = ((str(name), value) for name, value in values if isinstance(value, str | int | float))
    return [each for each in plain if not names_credential(each[0])]


def _described(error: BaseException) -> str:
    """With the last place in the user's own code."""
    library = (os.path.dirname(__file__), os.path.dirname(os.__file__), "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not each.filename.startswith(library) and "-packages" not in each.filename]
    return f"{error}" + "".join(f" ({os.path.basename(each.filename)}, line {each.lineno})" for each in own[-1:])


@cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """The caller's loop may be running, as a notebook's is. One serves all runs, since clients stay bound to theirs."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


async def _awaited(answer: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    try:
        value = await answer if isinstance(answer, Awaitable) else [each async for each in answer]
    except SystemExit as error:  # It would end the loop.
        raise RuntimeError(f"exit with status {error.code}") from None
    return value, time.perf_counter() - start


def _on_thread(call: Callable[[], Any]) -> Future[Any]:
    """A plain function cannot be stopped, so one that overruns is left behind."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    return future


def _result(future: Future[Any], timeout: float | None) -> Any:
    try:
        if not wait([future], timeout).done:
            raise Failure(f"no answer within {timeout:g} s", may_pass=True)
        return future.result()
    finally:
        future.cancel()
