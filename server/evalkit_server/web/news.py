"""What the next page says about a change. It travels in a cookie, since a link could put any words in an address."""

from collections.abc import Iterable
from urllib.parse import quote, unquote, urlsplit

from starlette.requests import Request
from starlette.responses import Response

from evalkit.core.errors import counted

_COOKIE = "evalkit-news"
# Browsers drop a cookie of more than 4,096 bytes.
_MOST_BYTES = 3_600


def leave_news(response: Response, address: str, message: str, notices: Iterable[str]) -> None:
    path, waiting = urlsplit(address).path, list(notices)
    parts = [_quoted(path), _quoted(message)]
    while waiting and len("|".join([*parts, _quoted(waiting[0])])) < _MOST_BYTES:
        parts.append(_quoted(waiting.pop(0)))
    if waiting:
        parts.append(_quoted(f"{counted(len(waiting), 'more notice is', 'more notices are')} left out"))
    response.set_cookie(_COOKIE, "|".join(parts), 60, path=path, httponly=True, samesite="strict")


def news_for(request: Request) -> list[str]:
    """The message and its notices, if they are meant for this page."""
    path, *news = map(unquote, request.cookies.get(_COOKIE, "").split("|"))
    return news if path == request.url.path and request.method == "GET" else []


def forget_news(request: Request, response: Response) -> None:
    response.delete_cookie(_COOKIE, request.url.path)


def _quoted(text: str) -> str:
    return quote(text, safe="", errors="replace")
