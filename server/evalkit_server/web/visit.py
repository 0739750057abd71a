"""What a page's handler works with. It reaches the store only by calling the services, as its visitor."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import ExitStack
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from evalkit import __version__
from evalkit.core.errors import InputError
from evalkit_server.access import ANONYMOUS, has_role
from evalkit_server.calls import Dispatcher
from evalkit_server.config import Config
from evalkit_server.failures import Refusal
from evalkit_server.store.tokens import Token
from evalkit_server.web.http_calls import HttpCall, with_run
from evalkit_server.web.news import forget_news, leave_news, news_for
from evalkit_server.web.rendering import PAGE_POLICY, fragment, script_link, style_link
from evalkit_server.web.statuses import STATUSES

Handler = Callable[["Visit"], Awaitable[Response]]
H = TypeVar("H", bound=Handler)
_ERROR_TITLES = {
    "NOT_FOUND": "Not found",
    "PERMISSION_DENIED": "Not allowed",
    "RESOURCE_EXHAUSTED": "A limit is reached",
    "UNAVAILABLE": "Try again in a moment",
    "INTERNAL": "The server has failed",
}


def get(path: str) -> Callable[[H], H]:
    """Mark a handler in `pages/` with its path, as Starlette writes them. It must change nothing."""
    return _marker(path, "GET")


def post(path: str) -> Callable[[H], H]:
    """As `get`. A post from another site never reaches the handler."""
    return _marker(path, "POST")


class Visit:
    """One request. `path` has the parameters of its route, and `query` those after the question mark."""

    def __init__(self, request: Request, dispatcher: Dispatcher, config: Config) -> None:
        self.request, self.dispatcher, self.config = request, dispatcher, config
        self.path, self.query = request.path_params, request.query_params
        self.caller = ANONYMOUS
        self.cleanup = ExitStack()

    def new_call(self) -> HttpCall:
        return HttpCall(self.dispatcher, self.config, self.request, self.cleanup)

    async def identify(self) -> Token:
        return await self.new_call().identify()

    def has_role(self, role: str) -> bool:
        """For what a page offers. What is allowed is for the services to decide."""
        return has_role(self.caller, role)

    async def call(self, request: Any, file: UploadFile | str | None = None) -> Any:
        """The reply of the method that takes this request, or a list if they stream. Raises a `Refusal`.

        With a `file` from a form, the request is the first of a stream, and the file is its run.
        """
        call, method = self.new_call(), self.dispatcher.methods[type(request)]

        async def listed(replies: Iterable[Any]) -> list[Any]:
            return await call.run(lambda: list(replies))

        async def requests() -> AsyncGenerator[Any, None]:
            if file is None:
                call.count(size := request.ByteSize())
                call.limits.require("max_message_bytes", size)
                yield request
            elif isinstance(file, str) or not file.filename:
                raise InputError("choose a file")
            else:
                call.count(file.size or 0)
                async for message in with_run(request, [(file.filename, call.pieces_of(file))]):
                    yield message

        return await call.answer(method, requests(), listed if method.streams_out else None)

    async def form(self, role: str) -> FormData:
        """The posted form, which is read only if the visitor has the role. Its files last as long as the visit."""
        call = self.new_call()
        return await self.dispatcher.attend(call, "Form", role, call.form)

    async def read(self, file: UploadFile) -> bytes:
        """A file of a form that goes into one message, as qrels do."""
        self.dispatcher.limits.require("max_message_bytes", file.size or 0)
        await file.seek(0)
        return await file.read()

    def render(
        self, template: str, *, title: str, scripts: Iterable[str] = (), status: int = 200, **context: Any
    ) -> Response:
        """A page whose template extends base.html, with the named `scripts` joined into one module."""
        names = list(scripts)
        links = {"style": style_link(template), "script": names and script_link(names)}
        news = news_for(self.request)
        given = {"form": {}, "problem": "", "problem_at": "outcome", "news": news, "links": links} | context
        page = fragment(template, title=title, version=__version__, visit=self, **given)
        response = HTMLResponse(page, status, {"content-security-policy": PAGE_POLICY})
        if news:
            forget_news(self.request, response)
        return response

    def redirect(self, path: str) -> Response:
        return RedirectResponse(path, 303)

    def done(self, path: str, message: str, notices: Iterable[str] = ()) -> Response:
        """After a change: on to a page that says so once, and that can be reloaded without repeating the change."""
        # A script would follow a redirect itself, and so use up the message.
        response = Response(None, 204, {"location": path}) if self.is_in_background else self.redirect(path)
        leave_news(response, path, message, notices)
        return response

    @property
    def is_in_background(self) -> bool:
        """Whether forms.js sent the form, from a page that stays where it is."""
        return "x-in-background" in self.request.headers

    @property
    def sign_in_link(self) -> str:
        """It leads back to this page, unless that is the answer to a form."""
        path, query = self.request.scope["path"], str(self.query)
        if self.request.method != "GET" or path == "/sign-in":
            return "/sign-in"
        return "/sign-in?" + urlencode({"next": quote(path) + f"?{query}" * bool(query)})

    def error_page(self, refusal: Refusal) -> Response:
        if refusal.code == "UNAUTHENTICATED" and "authorization" not in self.request.headers:
            return self.redirect(self.sign_in_link)
        title = _ERROR_TITLES.get(refusal.code, "That could not be done")
        return self.render(
            "error.html", title=title, status=STATUSES[refusal.code], code=refusal.code, message=str(refusal)
        )


def _marker(path: str, method: str) -> Callable[[H], H]:
    def mark(handler: H) -> H:
        vars(handler)["route"] = path, method
        return handler

    return mark
