"""A notice that a number may not be what was meant is also a Python warning, since scripts do not print results."""

import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

from evalkit.core.context import holding

P = ParamSpec("P")
R = TypeVar("R")

_are_reported: ContextVar[bool] = ContextVar("are_reported", default=False)
# That a collection has a convention is no cause for doubt. Notices also come as plain text, from a server.
_INFORMS = re.compile(r" selects the \S+ convention")


class InputWarning(UserWarning):
    """The input was read, but the result may not be what was meant."""


def notices_reported() -> AbstractContextManager[None]:
    """Nothing warns within a call that will warn of all its notices, or that hands them on as the command does."""
    return holding(_are_reported, True)


def warn_of(notices: Iterable[str], stacklevel: int = 2) -> None:
    if not _are_reported.get():
        for notice in notices:
            if not _INFORMS.search(notice):
                warnings.warn(notice, InputWarning, stacklevel + 1)


def warns(function: Callable[P, R]) -> Callable[P, R]:
    """For a public function whose result has `notices`. Only the outermost of such calls warns."""

    @wraps(function)
    def warning(*args: P.args, **keywords: P.kwargs) -> R:
        with notices_reported():
            result = function(*args, **keywords)
        warn_of(getattr(result, "notices", ()))
        return result

    return warning
