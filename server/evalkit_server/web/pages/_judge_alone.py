"""The front page of `evalkit judge`, whose store's last pool is the one to judge."""

from starlette.responses import Response

from evalkit_server.web.pages.judge import listed_pools
from evalkit_server.web.visit import Visit, get


@get("/")
async def front(visit: Visit) -> Response:
    return visit.redirect(f"/judge/{(await listed_pools(visit))[-1].name}")
