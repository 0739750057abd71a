"""The organiser's page of tokens."""

from typing import Any

from starlette.responses import Response

from evalkit.core.errors import require_choice
from evalkit.remote.errors import ServerError
from evalkit.v1 import tokens_pb2 as pb
from evalkit_server.web.board_pages import FORM_SCRIPTS, listed, question
from evalkit_server.web.forms import Form, handled
from evalkit_server.web.visit import Visit, get, post

_ROLES = {"submit": "Team", "score": "Reader", "judge": "Assessor", "admin": "Organiser"}


@get("/tokens")
async def tokens_page(visit: Visit, **context: Any) -> Response:
    tokens = await listed(visit, pb.ListTokensRequest(), "tokens")
    tokens.sort(key=lambda token: (token.revoked, token.team.casefold(), token.create_time.seconds))
    return visit.render("tokens.html", title="Tokens", scripts=FORM_SCRIPTS, tokens=tokens, roles=_ROLES, **context)


@post("/tokens")
async def create_token(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        require_choice("role", role := form.text("role"), _ROLES)
        made = await visit.call(
            pb.CreateTokenRequest(role=pb.Role.Value(f"ROLE_{role.upper()}"), team=form.text("team"))
        )
        return visit.render("new_token.html", title="Save the token", scripts=FORM_SCRIPTS, made=made, is_first=False)

    return await handled(visit, "admin", act, tokens_page)


@get("/tokens/{id}/revoke")
async def revoke_page(visit: Visit, **context: Any) -> Response:
    tokens = await listed(visit, pb.ListTokensRequest(), "tokens")
    if not (token := next((each for each in tokens if each.id == visit.path["id"]), None)):
        raise ServerError("NOT_FOUND", "there is no such token")
    effect = "It stops working for good, and every browser that signed in with it is signed out. Submissions stay."
    own = ["You are signed in with this token. Make another first, or you will be locked out."]
    title = f"Revoke the token of {token.team}?" if token.team else f"Revoke the token {token.id}?"
    return question(visit, title, "Revoke", "/tokens", effect, *own * (token.id == visit.caller.id), **context)


@post("/tokens/{id}/revoke")
async def revoke(visit: Visit) -> Response:
    async def act(_: Form) -> Response:
        await visit.call(pb.RevokeTokenRequest(id=visit.path["id"]))
        return visit.done("/tokens", "The token is revoked.")

    return await handled(visit, "admin", act, revoke_page)
