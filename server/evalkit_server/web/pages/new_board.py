"""The form that creates a board."""

from functools import partial
from typing import Any

from starlette.responses import Response

from evalkit.core.errors import InputError
from evalkit.inputs.id_lists import load_ids
from evalkit.remote.topics import read_texts
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.access import require_role
from evalkit_server.web.board_pages import FORM_SCRIPTS
from evalkit_server.web.forms import QRELS_READING, SETTINGS, Form, handled
from evalkit_server.web.visit import Visit, get, post


@get("/new-board")
async def new_board_page(visit: Visit, **context: Any) -> Response:
    require_role(visit.caller, "admin")
    if not visit.caller.id:
        return visit.redirect("/")
    options: dict[str, Any] = {"reading": QRELS_READING, "settings": SETTINGS}
    return visit.render("new_board.html", title="New board", scripts=FORM_SCRIPTS, **options, **context)


@post("/new-board")
async def create_board(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        rules = pb.Rules(title=form.text("title"), max_depth=form.count("max_depth"), measures=form.measures())
        rules.settings.CopyFrom(form.settings())
        rules.topics.extend(await _ids(form, "topics"))
        if "no_public" in form.typed and form.upload("public"):
            raise InputError("give a file of public queries or have none, not both")
        if "no_public" in form.typed or form.upload("public"):
            rules.public_queries.SetInParent()
            rules.public_queries.query_ids.extend(await _ids(form, "public"))
        notices: list[str] = []
        request = pb.CreateLeaderboardRequest(
            name=form.text("name"),
            rules=rules,
            qrels=await form.qrels(),
            topic_texts=await form.parsed("texts", partial(read_texts, notices=notices)),
            description=form.text("description"),
            public_viewing="public_viewing" in form.typed,
            deadline=form.deadline(),
            quota=form.count("quota"),
            daily_quota=form.count("daily_quota"),
            final_runs=form.count("final_runs"),
        )
        reply = await visit.call(request)
        message = "The board is open. Next, import a roster to give each team its token."
        return visit.done(f"/boards/{reply.leaderboard.name}/teams", message, [*notices, *reply.notices])

    return await handled(visit, "admin", act, new_board_page)


async def _ids(form: Form, name: str) -> list[str]:
    ids = await form.parsed(name, partial(load_ids, role="query"))
    if ids is not None and not len(ids):
        raise InputError(f"{form.required(name).filename}: has no ids")
    return [] if ids is None else ids.tolist()
