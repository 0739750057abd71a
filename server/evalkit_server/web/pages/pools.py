"""The pools to judge, and how far each has come."""

from starlette.responses import Response

from evalkit_server.web.pages.judge import listed_pools
from evalkit_server.web.visit import Visit, get


@get("/judge")
async def pools(visit: Visit) -> Response:
    return visit.render("pools.html", title="Judging", pools=await listed_pools(visit))
