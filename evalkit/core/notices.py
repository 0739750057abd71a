"""Where a notice goes, besides the result.

It is also a Python warning, since scripts do not print results. A page is passed on to people who may not see the
data, so it shows a notice only if that was made `Shareable`.
"""

import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, Self, TypeVar

from evalkit.core.context import holding
from evalkit.core.errors import counted

P = ParamSpec("P")
R = TypeVar("R")

MODEL_LABELLED = "the qrels are model-labelled"

_are_reported: ContextVar[bool] = ContextVar("are_reported", default=False)
# A collection's convention and a model's labels are no sign of a slip. Notices also come as plain text, from a server.
_INFORMS = re.compile(r" selects the \S+ convention|model-labelled|a model judged [\d.]+% of")


class InputWarning(UserWarning):
    """The input was read, but the result may not be what was meant."""


class Shareable(str):
    """A message whose `in_page` form, by default all of it, quotes no id or value from rows of data.

    Counts, line numbers and the names of columns, runs, arms and measures are fine. Any change to the text gives a
    plain string again, which no page shows.
    """

    in_page: str

    def __new__(cls, text: str, in_page: str | None = None) -> Self:
        message = super().__new__(cls, text)
        message.in_page = str(text if in_page is None else in_page)
        return message


def quoting(text: str, quoted: str, separator: str = ": ") -> Shareable:
    """`text` and then something from the data, which a page leaves out."""
    return Shareable(f"{text}{separator}{quoted}", text)


def prefixed(prefix: str, notice: str) -> str:
    """As shareable as the notice was. `prefix` quotes no data."""
    return Shareable(prefix + notice, prefix + notice.in_page) if isinstance(notice, Shareable) else prefix + notice


def for_page(notices: Iterable[str]) -> list[str]:
    """What a page may say of these. The others are counted, so that its reader knows to ask."""
    distinct = list(dict.fromkeys(notices))
    texts = [notice.in_page for notice in distinct if isinstance(notice, Shareable)]
    if withheld := len(distinct) - len(texts):
        what = counted(withheld, "notice that may quote the data is", "notices that may quote the data are")
        texts.append(f"{what} left out of this page; the command that made it prints every notice")
    return list(dict.fromkeys(texts))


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
