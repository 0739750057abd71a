"""The judging page. Each answer is a form's post, whose reply is the page with the next pair."""

import asyncio
import threading
from functools import lru_cache
from typing import Any

from starlette.responses import Response

from evalkit.core.errors import InputError, shown
from evalkit.remote.errors import ServerError
from evalkit.v1 import judging_pb2 as pb
from evalkit_server.failures import Refusal
from evalkit_server.web.board_pages import listed
from evalkit_server.web.statuses import STATUSES
from evalkit_server.web.visit import Visit, get, post

# Marking all of a book would hold up the page.
_MARKED_CHARACTERS = 50_000
_marking = threading.Lock()


@get("/judge/{pool}")
async def start(visit: Visit) -> Response:
    """Taking a pair changes the store, so even the first comes by a post, which the script makes at once."""
    for pool in await listed_pools(visit):
        if pool.name == visit.path["pool"]:
            return _page(visit, pool, None)
    raise ServerError("NOT_FOUND", f"the server has no pool named {shown(visit.path['pool'])}")


@post("/judge/{pool}")
async def answer(visit: Visit) -> Response:
    form, pool = await visit.form("judge"), visit.path["pool"]
    fields = {name: value for name, value in form.items() if isinstance(value, str)}
    problem, status = "", 200
    try:
        turn = (await visit.call(_request(pool, fields))).turn
    except Refusal as refusal:
        if refusal.code not in ("FAILED_PRECONDITION", "INVALID_ARGUMENT"):
            raise
        # As from a second tab, which now catches up.
        problem, status = str(refusal), STATUSES[refusal.code]
        turn = (await visit.call(pb.NextPairRequest(pool=pool))).turn
    marked = await asyncio.to_thread(_marked, turn.texts, turn.pool.rules.language)
    return _page(visit, turn.pool, turn, problem=problem, status=status, marked=marked)


async def listed_pools(visit: Visit) -> list[pb.Pool]:
    return await listed(visit, pb.ListPoolsRequest(), "pools")


def _request(pool: str, fields: dict[str, str]) -> Any:
    if "undo" in fields:
        return pb.UndoLabelRequest(pool=pool, ticket=fields["undo"])
    if "skip" in fields:
        return pb.LabelPairRequest(pool=pool, ticket=fields.get("ticket"), skip=True)
    if "grade" not in fields:
        return pb.NextPairRequest(pool=pool, revisit_skipped="revisit" in fields)
    try:
        return pb.LabelPairRequest(pool=pool, ticket=fields.get("ticket"), grade=int(fields["grade"]))
    except ValueError:
        raise InputError(f"{shown(fields['grade'])} is not a grade") from None


def _page(visit: Visit, pool: pb.Pool, turn: pb.Turn | None, problem: str = "", **context: Any) -> Response:
    context |= {"pool": pool, "turn": turn, "problem": problem, "is_alone": bool(visit.config.pages)}
    return visit.render("judge.html", title=pool.rules.title or pool.name, scripts=["judge.js"], **context)


def _marked(texts: pb.PairTexts, language: str) -> dict[str, list[tuple[str, bool]]]:
    with _marking:
        mark = _marker(language).marked
        return {
            name: [*mark(text[:_MARKED_CHARACTERS], texts.query_text), (text[_MARKED_CHARACTERS:], False)]
            for name, text in (("title", texts.title), ("text", texts.text))
        }


@lru_cache(8)
def _marker(language: str) -> Any:
    from evalkit.retrieval.collections.snippets import Marker

    return Marker(language or None)
