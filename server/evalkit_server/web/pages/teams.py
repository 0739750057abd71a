"""The organiser's page of a board's teams: the roster and its tokens, extensions, and the results as a sheet."""

import secrets
from typing import Any

from starlette.responses import Response

from evalkit.core.options import declared
from evalkit.inputs.options import TextReading
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.web.board_pages import board_of, board_page, board_path, data_link, download
from evalkit_server.web.forms import Form, handled
from evalkit_server.web.visit import Visit, get, post

_READING = declared(TextReading)


@get("/boards/{board}/teams")
async def teams_page(visit: Visit, **context: Any) -> Response:
    about, results = (
        await board_of(visit, "admin"),
        await visit.call(pb.GetResultsRequest(leaderboard=visit.path["board"])),
    )
    # Sent again with a reload or a second click, the key gets the same secrets in place of none.
    shown = {"results": results.results, "token_key": secrets.token_urlsafe(32)}
    return board_page(visit, "teams.html", about, "Teams", **shown, **context)


@post("/boards/{board}/roster")
async def import_roster(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        request = pb.ImportRosterRequest(
            leaderboard=visit.path["board"],
            sheet=await form.file("sheet", _READING),
            sheet_name=form.required("sheet").filename,
            team_column=form.text("team_column"),
            token_key=form.text("token_key"),
            replace_tokens="replace_tokens" in form.typed,
        )
        about, roster = await board_of(visit, brief=True), await visit.call(request)
        return board_page(visit, "roster.html", about, "Teams", roster=roster, sheet=data_link(roster.csv))

    return await handled(visit, "admin", act, teams_page, "roster-outcome")


@post("/boards/{board}/extend")
async def extend(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        team, deadline = form.text("team"), None if "take_back" in form.typed else form.deadline()
        await visit.call(pb.ExtendDeadlineRequest(leaderboard=visit.path["board"], team=team, deadline=deadline))
        message = f"The deadline of {team} is extended." if deadline else f"{team} has the board's deadline."
        return visit.done(board_path(visit, "teams"), message)

    return await handled(visit, "admin", act, teams_page, "extend-outcome")


@get("/boards/{board}/results")
async def results_file(visit: Visit) -> Response:
    view = "final" if visit.query.get("view") == "final" else "public"
    name = visit.path["board"]
    results = await visit.call(pb.GetResultsRequest(leaderboard=name, view=pb.View.Value(f"VIEW_{view.upper()}")))
    return download(f"{name}-{view}-results.csv", results.csv, "text/csv")
