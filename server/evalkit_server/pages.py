"""Lists, a page at a time."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from evalkit.core.errors import InputError

T = TypeVar("T")


def page_size(request: Any) -> int:
    return min(int(request.page_size) or 100, 1000)


def page_of(request: Any, after: Callable[[str, int], Sequence[T]], key: Callable[[T], object]) -> tuple[list[T], str]:
    """A page and the next one's token. `after(key, count)` gives the items that follow a key, in order."""
    if len(request.page_token) > 200 or not request.page_token.isprintable():
        raise bad_token()
    size = page_size(request)
    items = after(request.page_token, size + 1)
    return list(items[:size]), str(key(items[size - 1])) if len(items) > size else ""


def number_in(token: str) -> int:
    if token and not (token.isascii() and token.isdecimal() and len(token) < 19):
        raise bad_token()
    return int(token or 0)


def bad_token() -> InputError:
    return InputError("the page token is not one that this list gave")
