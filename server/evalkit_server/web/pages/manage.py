"""The organiser's page of a board: its settings, and the steps from open to revealed."""

from functools import partial
from typing import Any

from starlette.responses import Response

from evalkit.core.errors import InputError
from evalkit.remote.topics import read_texts
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.web.board_pages import board_of, board_page, board_path, question
from evalkit_server.web.forms import QRELS_READING, Form, handled
from evalkit_server.web.visit import Visit, get, post


@get("/boards/{board}/manage")
async def manage_page(visit: Visit, **context: Any) -> Response:
    return board_page(visit, "manage.html", await board_of(visit, "admin"), "Manage", reading=QRELS_READING, **context)


@post("/boards/{board}/deadline")
async def move_deadline(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        if (deadline := form.deadline()) is None:
            raise InputError("give a date and a time")
        return await _update(visit, "The deadline is saved.", [], deadline=deadline)

    return await handled(visit, "admin", act, manage_page, "deadline-outcome")


@post("/boards/{board}/quotas")
async def set_quotas(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        quotas = {"quota": form.count("quota"), "daily_quota": form.count("daily_quota") or 0}
        return await _update(visit, "The quotas are saved.", [], **quotas)

    return await handled(visit, "admin", act, manage_page, "quotas-outcome")


@post("/boards/{board}/texts")
async def set_texts(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        notices: list[str] = []
        texts = await form.parsed("texts", partial(read_texts, notices=notices))
        changes = {"description": form.text("description"), "public_viewing": "public_viewing" in form.typed}
        return await _update(visit, "What readers see is saved.", notices, topic_texts=texts, **changes)

    return await handled(visit, "admin", act, manage_page, "texts-outcome")


@post("/boards/{board}/rescore")
async def rescore(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        reply = await visit.call(pb.RescoreLeaderboardRequest(name=visit.path["board"], qrels=await form.qrels()))
        message = f"Every submission is scored on version {reply.leaderboard.qrels_version} of the qrels."
        return visit.done(board_path(visit, "manage"), message, reply.notices)

    return await handled(visit, "admin", act, manage_page, "rescore-outcome")


@get("/boards/{board}/close")
async def close_page(visit: Visit, **context: Any) -> Response:
    effect = "From now on no team can submit, withdraw or choose its final runs, and every extension ends."
    return await _ask(visit, "Close", effect, "Until the reveal, a later deadline opens the board again.", **context)


@post("/boards/{board}/close")
async def close(visit: Visit) -> Response:
    return await handled(visit, "admin", lambda _: _update(visit, "The board is closed.", [], close=True), close_page)


@get("/boards/{board}/reveal")
async def reveal_page(visit: Visit, **context: Any) -> Response:
    effect = "Everyone who can read the board will see the final ranks, and the values on each private query."
    lasting = "This cannot be undone. The board never opens again, and its private queries are no longer secret."
    return await _ask(visit, "Reveal", effect, lasting, **context)


@post("/boards/{board}/reveal")
async def reveal(visit: Visit) -> Response:
    async def act(_: Form) -> Response:
        await visit.call(pb.RevealLeaderboardRequest(name=visit.path["board"]))
        return visit.done(board_path(visit), "The final ranks are revealed.")

    return await handled(visit, "admin", act, reveal_page)


@get("/boards/{board}/delete")
async def delete_page(visit: Visit, **context: Any) -> Response:
    return await _ask(visit, "Delete", "Its rules, qrels and roster are deleted for good. Tokens stay.", **context)


@post("/boards/{board}/delete")
async def delete(visit: Visit) -> Response:
    async def act(_: Form) -> Response:
        await visit.call(pb.DeleteLeaderboardRequest(name=visit.path["board"]))
        return visit.done("/", f"The board {visit.path['board']} is deleted.")

    return await handled(visit, "admin", act, delete_page)


async def _update(visit: Visit, message: str, notices: list[str], **changes: Any) -> Response:
    reply = await visit.call(pb.UpdateLeaderboardRequest(name=visit.path["board"], **changes))
    return visit.done(board_path(visit, "manage"), message, [*notices, *reply.notices])


async def _ask(visit: Visit, verb: str, *consequences: str, **context: Any) -> Response:
    title, back = (await board_of(visit, "admin", brief=True)).leaderboard.title, board_path(visit, "manage")
    return question(visit, f"{verb} {title}?", f"{verb} the board", back, *consequences, **context)
