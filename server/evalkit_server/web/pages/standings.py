"""What every reader of a board gets: the live standings, the rules and the topics."""

import gzip
from functools import lru_cache

from starlette.responses import Response

from evalkit.remote.listings import Topics
from evalkit.report.leaderboard import SCRIPTS
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.web.board_pages import board_of, board_page, download
from evalkit_server.web.drawings import drawing_of
from evalkit_server.web.visit import Visit, get

_VIEWS = {"public": pb.VIEW_PUBLIC, "final": pb.VIEW_FINAL}


@get("/boards/{board}")
async def standings_page(visit: Visit) -> Response:
    about = await board_of(visit, brief=not visit.caller.team)
    if visit.query.get("since") == about.leaderboard.version:
        return Response(status_code=204)
    usual = "final" if about.leaderboard.state == pb.STATE_REVEALED else "public"
    view = visit.query["view"] if visit.query.get("view") in _VIEWS else usual
    # Picking among a team's final runs by the private queries would flatter it.
    is_by_team = visit.query.get("runs", "all" if view == "final" else "best") == "best"
    drawing = await drawing_of(visit, about, _VIEWS[view], is_by_team)
    own = [(row, rank) for row, (rank, team) in enumerate(drawing.places) if team == visit.caller.team]
    shown = {"drawing": drawing, "view": view, "is_by_team": is_by_team, "own": own}
    scripts = ["times.js", *(f"{name}.js" for name in SCRIPTS if drawing.places), "live.js"]
    page = board_page(visit, "standings.html", about, "Standings", scripts=scripts, **shown)
    # Only this page is long. Others hold tokens, which the size of a compressed reply could betray.
    if "gzip" in visit.request.headers.get("accept-encoding", ""):
        page.body = _compressed(page.body)
        page.headers.update({"content-encoding": "gzip", "content-length": str(len(page.body))})
    return page


@get("/boards/{board}/rules")
async def rules_page(visit: Visit) -> Response:
    return board_page(visit, "rules.html", await board_of(visit), "Rules")


@get("/boards/{board}/topics")
async def topics_file(visit: Visit) -> Response:
    name = visit.path["board"]
    topics = (await visit.call(pb.GetTopicsRequest(name=name))).topics
    listing = Topics([topic.id for topic in topics], {topic.id: topic.text for topic in topics})
    format, suffix = ("tsv", "tsv") if listing.texts else ("table", "txt")
    return download(f"{name}-topics.{suffix}", listing.render(format).rstrip("\n") + "\n", "text/plain")


@lru_cache(4)
def _compressed(page: bytes) -> bytes:
    """Readers with no token all get the same page."""
    return gzip.compress(page, 1, mtime=0)
