"""The errors that a user can cause, and the wording that their messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from numbers import Integral
from types import ModuleType


class InputError(ValueError):
    """Input that cannot give a meaningful result. The message says where and why."""


class LimitError(InputError):
    """Input past one of the stated limits."""


@contextmanager
def about(place: str) -> Iterator[None]:
    """Start the message of any refusal with where it arose."""
    try:
        yield
    except InputError as error:
        raise (LimitError if isinstance(error, LimitError) else InputError)(f"{place}: {error}") from None


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """`counted(2, "query has", "queries have")` is "2 queries have"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def joined(words: Iterable[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    *first, last = words
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def shown(text: str, width: int = 80) -> str:
    """A user's text, made short and harmless enough for a message."""
    text = text if len(text) <= width else text[: width - 3] + "..."
    return text if text.isprintable() and text.strip() == text != "" else repr(text)


def samples(texts: Iterable[str], count: int = 3) -> str:
    """The first few of some ids, for a message."""
    first = list(islice(texts, count + 1))
    return ", ".join([*map(shown, first[:count]), *["..."] * (len(first) > count)])


def require_choice(what: str, value: object, choices: Iterable[str]) -> None:
    allowed = list(choices)
    if value not in allowed:
        raise InputError(f"unknown {what} {shown(str(value))}; choose from {', '.join(allowed)}")


def require_count(what: str, count: object, least: int = 1) -> None:
    """None, which leaves the default, passes."""
    if count is not None and not (isinstance(count, Integral) and least <= int(count) < 2**62):
        raise InputError(f"{what} is a whole number from {least}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"this needs {module}: in evalkit's folder, run pip install '.[{extra}]'") from error
    except OSError as error:
        # It is installed, but a shared library that it loads is not.
        cause = " ".join(str(error).split())
        needs_openmp = any(name in cause for name in ("libgomp", "libomp"))
        advice = "; install OpenMP, which is libgomp1 on Debian and libomp in Homebrew" * needs_openmp
        raise InputError(f"{module} cannot be loaded ({shown(cause, 200)}){advice}") from error
