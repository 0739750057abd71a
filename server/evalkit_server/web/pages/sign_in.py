"""Signing in with a token. The cookie holds a secret of its own, which the store knows by its digest."""

import asyncio
import re
from typing import Any

from starlette.responses import Response

from evalkit_server.caches import FRESH_SECONDS
from evalkit_server.failures import Refusal
from evalkit_server.shares import client_of
from evalkit_server.store.tokens import SIGN_IN_SECONDS, digest_of
from evalkit_server.web.guard import cookie_name
from evalkit_server.web.statuses import STATUSES
from evalkit_server.web.visit import Visit, get, post


@get("/sign-in")
async def sign_in_page(visit: Visit) -> Response:
    return visit.render("sign_in.html", title="Sign in", next=_own_path(visit.query.get("next")), problem=None)


@post("/sign-in")
async def sign_in(visit: Visit) -> Response:
    form = await visit.form("anyone")
    after = _own_path(form.get("next"))
    response = visit.redirect(after)
    try:
        await sign_in_with(visit, str(form.get("token", "")), response)
    except Refusal as refusal:
        status = STATUSES[refusal.code]
        return visit.render("sign_in.html", title="Sign in", status=status, next=after, problem=str(refusal))
    return response


async def sign_in_with(visit: Visit, token_secret: str, response: Response) -> None:
    """Put the cookie on the response."""
    call, tokens = visit.new_call(), visit.dispatcher.access.tokens

    async def work() -> str:
        with visit.request.app.state.attempts.trying(client_of(call.peer), token_secret.strip()):
            token = await call.run(lambda: visit.dispatcher.access.token_of(token_secret))
        call.caller = token
        return await call.run(lambda: tokens.sign_in(token, replacing=_digest(visit)))

    secret = await visit.dispatcher.attend(call, "SignIn", "anyone", work, changes=True)
    response.set_cookie(cookie_name(visit.config), secret, SIGN_IN_SECONDS, **_cookie(visit))


@post("/sign-out")
async def sign_out(visit: Visit) -> Response:
    call, name = visit.new_call(), cookie_name(visit.config)

    async def work() -> None:
        if call.caller.id:
            await call.run(lambda: visit.dispatcher.access.tokens.sign_out(_digest(visit)))
            await asyncio.sleep(FRESH_SECONDS)

    await visit.dispatcher.attend(call, "SignOut", "anyone", work, changes=True)
    response = visit.redirect("/")
    response.delete_cookie(name, **_cookie(visit))
    return response


def _digest(visit: Visit) -> str:
    return digest_of(visit.request.cookies.get(cookie_name(visit.config), ""))


def _cookie(visit: Visit) -> dict[str, Any]:
    # Under "strict", a link to a board in an email would open it signed out.
    return {"httponly": True, "samesite": "lax", "secure": visit.config.is_encrypted}


def _own_path(text: object) -> str:
    """Where to go afterwards. A browser takes //host and /\\host for other sites."""
    return text if isinstance(text, str) and re.fullmatch(r"/(?![/\\])[^\x00-\x1f]*", text) else "/"
