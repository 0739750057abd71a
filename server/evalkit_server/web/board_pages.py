"""What the pages of one board share."""

import time
from base64 import b64encode
from typing import Any
from urllib.parse import quote

from starlette.responses import Response

from evalkit.remote.wire.fields import seconds_of
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.access import require_role
from evalkit_server.web.visit import Visit

FORM_SCRIPTS = ("times.js", "forms.js")


def board_path(visit: Visit, page: str = "") -> str:
    return f"/boards/{quote(visit.path['board'], safe='')}" + f"/{page}" * bool(page)


async def board_of(visit: Visit, role: str = "anyone", *, brief: bool = False) -> pb.GetLeaderboardResponse:
    """For a page that is of use only to this role."""
    require_role(visit.caller, role)
    reply: pb.GetLeaderboardResponse = await visit.call(pb.GetLeaderboardRequest(name=visit.path["board"], brief=brief))
    return reply


def board_page(visit: Visit, template: str, about: pb.GetLeaderboardResponse, tab: str, **context: Any) -> Response:
    """A page that extends board.html."""
    board, team = about.leaderboard, about.team if about.HasField("team") and visit.caller.role == "submit" else None
    is_extended = board.state == pb.STATE_CLOSED and seconds_of(board.extended_until) > time.time()
    shared: dict[str, Any] = {"scripts": FORM_SCRIPTS, "board": board, "about": about, "team": team, "tab": tab}
    shared |= {"home": board_path(visit), "is_extended": is_extended}
    return visit.render(template, title=f"{tab}: {board.title}", **shared | context)


async def listed(visit: Visit, request: Any, field: str) -> list[Any]:
    """The items of all the pages of a list."""
    request.page_size, items = 1000, []
    while True:
        reply = await visit.call(request)
        items += getattr(reply, field)
        if not reply.next_page_token:
            return items
        request.page_token = reply.next_page_token


def question(visit: Visit, title: str, button: str, back: str, *consequences: str, **context: Any) -> Response:
    """Asks before a step that cannot be undone. The answer is posted to the same address."""
    texts: dict[str, Any] = {"button": button, "back": back, "consequences": consequences}
    return visit.render("question.html", title=title, scripts=FORM_SCRIPTS, **texts, **context)


def download(name: str, text: str, media_type: str) -> Response:
    return Response(
        text, headers={"content-disposition": f'attachment; filename="{quote(name)}"'}, media_type=media_type
    )


def data_link(csv: str) -> str:
    """A link that holds a sheet, for what the server does not keep."""
    return f"data:text/csv;base64,{b64encode(csv.encode()).decode()}"
