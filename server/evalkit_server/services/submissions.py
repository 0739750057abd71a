"""LeaderboardService: the teams' calls."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from evalkit.core.errors import InputError
from evalkit.remote.wire.fields import timestamp
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.access import acting_team, visible_team
from evalkit_server.calls import Call, rpc
from evalkit_server.names import checked_name, checked_text
from evalkit_server.pages import number_in, page_of
from evalkit_server.rules import checked_run
from evalkit_server.store.boards import Board
from evalkit_server.store.submissions import Submission, final_ids
from evalkit_server.stored import freeze_run, thaw_parts
from evalkit_server.tasks import Tasks
from evalkit_server.uploads import Upload, later_requests


class SubmissionCalls:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks, self._submissions = tasks, tasks.submissions

    @rpc("submit", changes=True)
    async def submit(self, request: pb.SubmitRequest, call: Call) -> pb.SubmitResponse:
        return pb.SubmitResponse(**await self._submit(request, call))

    @rpc("submit", changes=True)
    async def submit_stream(self, request: pb.SubmitStreamRequest, call: Call) -> pb.SubmitStreamResponse:
        return pb.SubmitStreamResponse(**await self._submit(request, call))

    @rpc("submit")
    async def list_submissions(self, request: pb.ListSubmissionsRequest, call: Call) -> pb.ListSubmissionsResponse:
        def job() -> pb.ListSubmissionsResponse:
            board, team = self._tasks.boards.get(request.leaderboard), visible_team(call.caller)
            entries = self._submissions.listed(board.name, team)

            def after(token: str, size: int) -> list[Submission]:
                last = number_in(token)
                return [entry for entry in entries if entry.id > last][:size]

            page, token = page_of(request, after, lambda entry: entry.id)
            finals, scored = final_ids(board, entries), self._tasks.up_to_date(board, page, call.checkpoint)
            return pb.ListSubmissionsResponse(
                submissions=[_message(at, finals) for at in scored], next_page_token=token, team=team
            )

        return await call.run(job)

    @rpc("submit", changes=True)
    async def withdraw(self, request: pb.WithdrawRequest, call: Call) -> pb.WithdrawResponse:
        team = visible_team(call.caller)
        await call.run(lambda: self._submissions.withdraw(request.leaderboard, team, request.submission_id))
        call.subject.update(board=request.leaderboard, submission=request.submission_id)
        return pb.WithdrawResponse()

    @rpc("submit", changes=True)
    async def choose_final_runs(self, request: pb.ChooseFinalRunsRequest, call: Call) -> pb.ChooseFinalRunsResponse:
        team, ids = acting_team(call.caller, request.team), set(request.submission_ids)
        await call.run(lambda: self._submissions.choose(request.leaderboard, team, ids))
        call.subject.update(board=request.leaderboard, submissions=sorted(ids))
        return pb.ChooseFinalRunsResponse()

    @rpc("submit")
    async def export_run(self, request: pb.ExportRunRequest, call: Call) -> Iterator[pb.ExportRunResponse]:
        def job() -> list[bytes]:
            board = self._tasks.boards.get(request.leaderboard)
            entry = self._submissions.get(board.name, visible_team(call.caller), request.submission_id)
            return self._submissions.parts(entry.id)

        return (pb.ExportRunResponse(run=part) for part in thaw_parts(await call.run(job)))

    async def _submit(self, request: Any, call: Call) -> dict[str, Any]:
        team, name = acting_team(call.caller, request.team), checked_name("run", request.name or "run")
        request_id = checked_text("request id", request.request_id or str(uuid.uuid4()))
        await call.run(lambda: self._tasks.boards.get(request.leaderboard))
        call.subject["board"] = request.leaderboard

        def job() -> dict[str, Any]:
            board = self._tasks.boards.get(request.leaderboard)
            task, message = self._tasks.of(board), None
            run, notices = checked_run(upload.open(), task.rules, task.settings)
            if request.validate_only and board.state != "open":
                notices.append(f"the board {board.name} is {board.state}, and takes no submissions")
            if not request.validate_only:
                digest, parts = freeze_run(run)
                new = Submission(board.name, team, request_id, name, digest, {}, board.qrels_version)
                if (entry := self._submissions.admit(board, new)) is None:
                    new = new._replace(summary=task.public_summary(run))
                    call.checkpoint()
                    entry = self._submissions.add(board, new, parts)
                call.subject["submission"] = entry.id
                message = self._own(board, entry, call)
            remaining = max(board.quota - self._submissions.used(board.name, team), 0)
            return {"submission": message, "remaining": remaining, "notices": notices}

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

    def _own(self, board: Board, entry: Submission, call: Call) -> pb.Submission:
        (entry,) = self._tasks.up_to_date(board, [entry], call.checkpoint)
        return _message(entry, final_ids(board, self._submissions.listed(board.name, entry.team)))


def _message(entry: Submission, finals: set[int]) -> pb.Submission:
    return pb.Submission(
        id=entry.id,
        team=entry.team,
        name=entry.name,
        create_time=timestamp(entry.created),
        summary=entry.summary,
        withdrawn=entry.withdrawn,
        final=entry.id in finals,
    )
