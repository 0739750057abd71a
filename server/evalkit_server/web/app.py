"""The routes, and how a failure is shown on each kind."""

import importlib
import logging
import pkgutil
from collections.abc import Iterator, Sequence

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from evalkit.remote.errors import ServerError
from evalkit_server.calls import Dispatcher
from evalkit_server.config import Config
from evalkit_server.failures import Refusal, failure_of
from evalkit_server.logs import log
from evalkit_server.standard import Health
from evalkit_server.web import api, pages
from evalkit_server.web.attempts import Attempts
from evalkit_server.web.board_pages import board_path
from evalkit_server.web.guard import require_own_site, with_headers
from evalkit_server.web.rendering import static_file
from evalkit_server.web.statuses import error_json
from evalkit_server.web.visit import Handler, Visit


def application(dispatcher: Dispatcher, health: Health, config: Config) -> ASGIApp:
    async def answer(request: Request, handler: Handler, is_page: bool) -> Response:
        visit = Visit(request, dispatcher, config)
        try:
            require_own_site(request, config)
            if is_page:
                visit.caller = await visit.identify()
            return await handler(visit)
        except Exception as error:
            code, message, is_ours = failure_of(error)
            if is_ours:
                log("page failed", logging.ERROR, error, cause=message)
            refusal = error if isinstance(error, Refusal) else Refusal(code, message)
            is_shown = is_page and "application/json" not in request.headers.get("accept", "")
            return visit.error_page(refusal) if is_shown else error_json(refusal)
        finally:
            visit.cleanup.close()

    def route(path: str, method: str, handler: Handler, is_page: bool) -> Route:
        async def endpoint(request: Request) -> Response:
            return await answer(request, handler, is_page)

        return Route(path, endpoint, methods=[method])

    async def is_healthy(_: Request) -> Response:
        return PlainTextResponse("serving\n") if health.is_serving else PlainTextResponse("not serving\n", 503)

    async def not_found(request: Request, _: Exception) -> Response:
        return await answer(request, _no_page, True)

    async def wrong_method(request: Request, error: Exception) -> Response:
        # The answer to a form stays in the address bar, from where a bookmark or a restored tab asks for it again.
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            return await answer(request, _page_above, True)
        allowed = vars(error)["headers"]["Allow"]
        response = error_json(Refusal("UNIMPLEMENTED", f"this address takes {allowed}, not {request.method}"), 405)
        response.headers["allow"] = allowed
        return response

    routes = [route(path, "POST", handler, False) for path, handler in api.handlers(dispatcher)]
    for handler in _page_handlers(config.pages):
        path, method = vars(handler)["route"]
        routes.append(route(path, method, handler, True))
    routes += [Route("/static/{name}", static_file), Route("/healthz", is_healthy)]
    app = Starlette(routes=routes, exception_handlers={404: not_found, 405: wrong_method})
    # Its redirects would name this server's own address, not that of a proxy in front.
    app.router.redirect_slashes = False
    app.state.attempts = Attempts()
    return with_headers(app)


async def _no_page(visit: Visit) -> Response:
    raise ServerError("NOT_FOUND", "there is no page at this address")


async def _page_above(visit: Visit) -> Response:
    return visit.redirect(board_path(visit) if "board" in visit.path else "/")


def _page_handlers(only: Sequence[str]) -> Iterator[Handler]:
    for name in only or [each.name for each in pkgutil.iter_modules(pages.__path__) if not each.name.startswith("_")]:
        module = importlib.import_module(f"{pages.__name__}.{name}")
        for value in vars(module).values():
            if getattr(value, "__module__", None) == module.__name__ and hasattr(value, "route"):
                yield value
