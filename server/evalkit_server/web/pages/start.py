"""The list of boards, and a new server's first step."""

from starlette.responses import Response

from evalkit.v1 import leaderboards_pb2 as pb
from evalkit.v1 import tokens_pb2
from evalkit_server.web.board_pages import FORM_SCRIPTS, listed
from evalkit_server.web.pages.sign_in import sign_in_with
from evalkit_server.web.visit import Visit, get, post


@get("/")
async def boards_page(visit: Visit) -> Response:
    if visit.caller.role == "judge":
        return visit.redirect("/judge")
    if visit.has_role("admin") and not visit.caller.id:
        return visit.render("welcome.html", title="Welcome to evalkit", scripts=FORM_SCRIPTS)
    boards = await listed(visit, pb.ListLeaderboardsRequest(), "leaderboards")
    boards.sort(key=lambda board: board.state)
    return visit.render("boards.html", title="Boards", scripts=["times.js"], boards=boards)


@post("/set-up")
async def set_up(visit: Visit) -> Response:
    if visit.caller.id:
        return visit.redirect("/")
    made = await visit.call(tokens_pb2.CreateTokenRequest(role=tokens_pb2.ROLE_ADMIN))
    response = visit.render("new_token.html", title="Save your token", scripts=FORM_SCRIPTS, made=made, is_first=True)
    await sign_in_with(visit, made.secret, response)
    return response
