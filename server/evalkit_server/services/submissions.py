"""LeaderboardService: the teams' calls."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from evalkit.core.errors import InputError, LimitError
from evalkit.core.run import Run
from evalkit.remote.errors import ServerError
from evalkit.remote.wire.fields import timestamp
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.access import acting_team, visible_team
from evalkit_server.calls import Call, rpc
from evalkit_server.names import checked_name, checked_text
from evalkit_server.pages import number_in, page_of
from evalkit_server.run_checks import checked_run, every_problem
from evalkit_server.services.viewing import ViewingCalls
from evalkit_server.store.boards import Board
from evalkit_server.store.submissions import Submission, final_ids
from evalkit_server.stored import freeze_run, thaw_parts
from evalkit_server.tasks import Task
from evalkit_server.uploads import Upload, later_requests
from evalkit_server.views import Standings


class SubmissionCalls(ViewingCalls):
    @rpc("submit", changes=True)
    async def submit(self, request: pb.SubmitRequest, call: Call) -> pb.SubmitResponse:
        return pb.SubmitResponse(**await self._submit(request, call))

    @rpc("submit", changes=True)
    async def submit_stream(self, request: pb.SubmitStreamRequest, call: Call) -> pb.SubmitStreamResponse:
        return pb.SubmitStreamResponse(**await self._submit(request, call))

    @rpc("submit")
    async def list_submissions(self, request: pb.ListSubmissionsRequest, call: Call) -> pb.ListSubmissionsResponse:
        def job() -> pb.ListSubmissionsResponse:
            seen, team = self._public(request.leaderboard, call), visible_team(call.caller)
            entries = _of_team(seen, team)

            def after(token: str, size: int) -> list[Submission]:
                last = number_in(token)
                return [entry for entry in entries if entry.id > last][:size]

            page, token = page_of(request, after, lambda entry: entry.id)
            return pb.ListSubmissionsResponse(submissions=_messages(seen, team, page), next_page_token=token, team=team)

        return await call.run(job)

    @rpc("submit", changes=True)
    async def withdraw(self, request: pb.WithdrawRequest, call: Call) -> pb.WithdrawResponse:
        team = visible_team(call.caller)
        await call.run(lambda: self._tasks.submissions.withdraw(request.leaderboard, team, request.submission_id))
        call.subject.update(board=request.leaderboard, submission=request.submission_id)
        return pb.WithdrawResponse()

    @rpc("submit", changes=True)
    async def choose_final_runs(self, request: pb.ChooseFinalRunsRequest, call: Call) -> pb.ChooseFinalRunsResponse:
        team, ids = await self._acting_team(request, call), set(request.submission_ids)
        await call.run(lambda: self._tasks.submissions.choose(request.leaderboard, team, ids))
        call.subject.update(board=request.leaderboard, submissions=sorted(ids))
        return pb.ChooseFinalRunsResponse()

    @rpc("submit")
    async def export_run(self, request: pb.ExportRunRequest, call: Call) -> Iterator[pb.ExportRunResponse]:
        def job() -> list[bytes]:
            board = self._tasks.boards.get(request.leaderboard)
            entry = self._tasks.submissions.get(board.name, visible_team(call.caller), request.submission_id)
            return self._tasks.submissions.parts(entry.id)

        return (pb.ExportRunResponse(run=part) for part in thaw_parts(await call.run(job)))

    async def _submit(self, request: Any, call: Call) -> dict[str, Any]:
        name = checked_name("run", request.name or "run")
        request_id = checked_text("request id", request.request_id or str(uuid.uuid4()))
        team = await self._acting_team(request, call)
        call.subject["board"] = request.leaderboard

        def job() -> dict[str, Any]:
            board = self._tasks.boards.get(request.leaderboard)
            run, reply = _checked(upload, self._tasks.of(board), request)
            if run is not None and not request.validate_only:
                reply |= self._store(board, run, Submission(board.name, team, request_id, name, "", {}), call)
            own = self._tasks.teams.get(board, team)
            if request.validate_only and not own.is_open:
                reply["notices"].append(f"the board {board.name} is {board.state}, and takes no submissions")
            return reply | {"remaining": own.remaining, "remaining_today": own.remaining_today}

        with ExitStack() as cleanup:
            upload, is_whole = Upload(request.run, call, cleanup), not call.is_stream or request.last
            async for later in later_requests(call, "run", "last"):
                if is_whole:
                    raise InputError("a message came after the last")
                upload.add(later.run)
                is_whole = later.last
            if not is_whole:
                raise InputError("the stream ended with no message marked last, so nothing was submitted")
            return await call.run(job)

    async def _acting_team(self, request: Any, call: Call) -> str:
        """As the store spells it, and only if the board exists."""
        team = acting_team(call.caller, request.team)

        def job() -> str:
            board = self._tasks.boards.get(request.leaderboard)
            return team if team == call.caller.team else self._tasks.teams.find(board.name, team) or team

        return await call.run(job)

    def _store(self, board: Board, run: Run, new: Submission, call: Call) -> dict[str, Any]:
        submissions, (digest, parts) = self._tasks.submissions, freeze_run(run)
        new = new._replace(digest=digest, qrels_version=board.qrels_version)
        if (entry := submissions.admit(board, new)) is None:
            new = new._replace(summary=self._tasks.of(board).public_summary(run))
            call.checkpoint()
            entry = submissions.add(board, new, parts)
        call.subject["submission"] = entry.id
        seen = self._public(board.name, call)
        (message,) = _messages(seen, new.team, [seen.submissions[entry.id]])
        return {"submission": message, "ranked_runs": len(seen.ranks)}

    def _public(self, board: str, call: Call) -> Standings:
        return self._views.standings(self._tasks.boards.get(board), pb.VIEW_PUBLIC, call.caller, call.checkpoint)


def _messages(seen: Standings, team: str | None, entries: list[Submission]) -> list[pb.Submission]:
    finals = final_ids(seen.board, _of_team(seen, team))
    return [
        pb.Submission(
            id=entry.id,
            team=entry.team,
            name=entry.name,
            create_time=timestamp(entry.created),
            summary=entry.summary,
            withdrawn=entry.withdrawn,
            final=entry.id in finals,
            rank=seen.ranks.get(entry.id),
        )
        for entry in entries
    ]


def _of_team(seen: Standings, team: str | None) -> list[Submission]:
    return [entry for entry in seen.submissions.values() if team in (None, entry.team)]


def _checked(upload: Upload, task: Task, request: Any) -> tuple[Run | None, dict[str, Any]]:
    """The run if it is valid, and what the reply says of it. A valid submission is read only once."""
    run, notices, refusal = None, list[str](), None
    try:
        run, notices = checked_run(upload.open(), task.rules, task.settings)
    except InputError as error:
        if not request.list_problems or isinstance(error, LimitError | ServerError):
            raise
        refusal = error
    if not (request.list_problems and (refusal or request.validate_only)):
        return run, {"notices": notices}
    found = every_problem(upload, task.rules, task.settings, refusal)
    problems = [
        pb.Problem(severity=at.severity, kind=at.kind, lines=at.lines, message=at.message) for at in found.in_order()
    ]
    return run, {
        "notices": notices,
        "problems": problems,
        "errors": found.total("error"),
        "warnings": found.total("warning"),
    }
