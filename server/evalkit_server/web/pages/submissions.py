"""A team's page: check and submit a run, withdraw one, choose the final ones. An organiser has it for every team."""

import hashlib
import time
from typing import Any

from starlette.datastructures import UploadFile
from starlette.responses import Response

from evalkit.core.errors import InputError, counted
from evalkit.inputs.files import InputFile
from evalkit.inputs.run_names import name_on_board
from evalkit.remote.errors import ServerError
from evalkit.remote.wire.fields import seconds_of
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.limits import MIB
from evalkit_server.web.board_pages import board_of, board_page, board_path, listed, question
from evalkit_server.web.forms import RUN_READING, Form, handled, whole_number
from evalkit_server.web.visit import Visit, get, post

_ORGANISER_ROWS = 100


@get("/boards/{board}/submissions")
async def submissions_page(visit: Visit, **context: Any) -> Response:
    about, entries = await board_of(visit, "submit"), await _submissions(visit)
    labels = [label for label in about.rules.measures if any(label in entry.summary for entry in entries)]
    before = whole_number(visit.query.get("before", ""))
    rows = [entry for entry in reversed(entries) if not before or entry.id < before]
    most = _ORGANISER_ROWS if visit.has_role("admin") else len(rows)
    shown = {
        "entries": rows[:most],
        "has_older": len(rows) > most,
        "labels": labels,
        "receipt": next((entry for entry in entries if str(entry.id) == visit.query.get("receipt")), None),
        "reading": RUN_READING,
        "checked": None,
    }
    if shown["receipt"]:
        top = pb.ReadLeaderboardRequest(name=visit.path["board"], view=pb.VIEW_PUBLIC, page_size=1)
        shown["ranked_runs"] = (await visit.call(top)).total_rows
    return board_page(visit, "submissions.html", about, "Submissions", **shown | context)


@post("/boards/{board}/submissions")
async def submit(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        file = form.required("run")
        request = pb.SubmitStreamRequest(leaderboard=visit.path["board"], team=form.text("team"), list_problems=True)
        request.name = form.text("name") or name_on_board(InputFile(b"", str(file.filename)))
        request.validate_only = "check" in form.typed
        request.run.file.reading.CopyFrom(form.reading(RUN_READING))
        begun, reply = time.time(), await _submit_once(visit, request, file)
        if not reply.HasField("submission"):
            outcome = {"checked": reply, "file_name": file.filename, "status": 400 if reply.errors else 200}
            return await submissions_page(visit, form=form.typed, **outcome)
        entry = reply.submission
        message = f"{entry.name} is stored as submission {entry.id}."
        if seconds_of(entry.create_time) < begun:
            message = f"This file was stored already, as submission {entry.id}. No other submission is spent."
        warnings = [_with_lines(problem) for problem in reply.problems]
        return visit.done(board_path(visit, f"submissions?receipt={entry.id}"), message, [*reply.notices, *warnings])

    return await handled(visit, "submit", act, submissions_page)


@post("/boards/{board}/final")
async def choose_final(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        if not (ids := [whole_number(str(each)) for each in form.data.getlist("final")]):
            raise InputError("choose a run first")
        await visit.call(pb.ChooseFinalRunsRequest(leaderboard=visit.path["board"], submission_ids=ids))
        return visit.done(
            board_path(visit, "submissions"), f"Your choice of {counted(len(ids), 'final run')} is saved."
        )

    return await handled(visit, "submit", act, submissions_page, "final-outcome")


@get("/boards/{board}/withdraw/{id}")
async def withdraw_page(visit: Visit, **context: Any) -> Response:
    entry = next((each for each in await _submissions(visit) if str(each.id) == visit.path["id"]), None)
    if entry is None:
        raise ServerError("NOT_FOUND", "there is no such submission")
    lost = f"Submission {entry.id} of {entry.team} leaves the board for good, and still counts against the quota."
    final = ["It is a final run now. Check afterwards which runs are final."] * entry.final
    back = board_path(visit, "submissions")
    return question(visit, f"Withdraw {entry.name}?", "Withdraw", back, lost, *final, **context)


@post("/boards/{board}/withdraw/{id}")
async def withdraw(visit: Visit) -> Response:
    async def act(_: Form) -> Response:
        id = whole_number(visit.path["id"])
        await visit.call(pb.WithdrawRequest(leaderboard=visit.path["board"], submission_id=id))
        return visit.done(board_path(visit, "submissions"), f"Submission {id} is withdrawn.")

    return await handled(visit, "submit", act, withdraw_page)


async def _submissions(visit: Visit) -> list[pb.Submission]:
    return await listed(visit, pb.ListSubmissionsRequest(leaderboard=visit.path["board"]), "submissions")


async def _submit_once(visit: Visit, request: pb.SubmitStreamRequest, file: UploadFile) -> Any:
    """The same file under the same name is one submission, however often and from whichever tab it is sent.

    Only once that is withdrawn does the file make a new one.
    """
    if request.validate_only:
        return await visit.call(request, file)
    digest = hashlib.sha256(request.SerializeToString(deterministic=True))
    await file.seek(0)
    while piece := await file.read(MIB):
        digest.update(piece)
    while True:
        request.request_id = digest.hexdigest()
        if not (reply := await visit.call(request, file)).submission.withdrawn:
            return reply
        digest.update(b"again")


def _with_lines(problem: pb.Problem) -> str:
    return f"Line {problem.lines[0]:,}: {problem.message}" if problem.lines else problem.message
