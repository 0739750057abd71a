"""LeaderboardService: the course of a board. Its other calls are in `viewing`, `submissions` and `teams`."""

import time
from typing import Any

from evalkit.core.errors import InputError
from evalkit.remote.errors import ServerError
from evalkit.remote.wire.fields import seconds_of
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.calls import Call, rpc
from evalkit_server.names import checked_prose
from evalkit_server.services.submissions import SubmissionCalls
from evalkit_server.services.teams import TeamCalls
from evalkit_server.store.boards import Board

DEFAULT_QUOTA = 10
_MOST_QUOTA = 1_000_000
_LONGEST_DESCRIPTION = 20_000


class LeaderboardService(SubmissionCalls, TeamCalls):
    @rpc("admin", changes=True)
    async def create_leaderboard(
        self, request: pb.CreateLeaderboardRequest, call: Call
    ) -> pb.CreateLeaderboardResponse:
        if not call.caller.id:
            cause = "a board could hide nothing while every caller is an admin; first make a token"
            raise ServerError("FAILED_PRECONDITION", f"{cause}, with: evalkit admin token create --role admin")
        deadline = seconds_of(request.deadline) if request.HasField("deadline") else None
        if deadline is not None and deadline <= time.time():
            raise InputError("the deadline has passed already")
        quota, final_runs = _count("quota", request.quota or DEFAULT_QUOTA), request.final_runs or 1
        new = Board.new(request.name, deadline, quota, _count("number of final runs", final_runs))
        new = new._replace(public_viewing=request.public_viewing, daily_quota=_daily(request.daily_quota))
        qrels, description = request.qrels if request.HasField("qrels") else None, _description(request.description)

        def job() -> pb.CreateLeaderboardResponse:
            if qrels is None and not request.rules.topics:
                request.rules.topics.extend(sorted(request.topic_texts))
            board, notices = self._tasks.create(new, request.rules, qrels, description, request.topic_texts)
            return pb.CreateLeaderboardResponse(leaderboard=self._changed(board, call), notices=notices)

        return await call.run(job)

    @rpc("admin", changes=True)
    async def update_leaderboard(
        self, request: pb.UpdateLeaderboardRequest, call: Call
    ) -> pb.UpdateLeaderboardResponse:
        readers: dict[str, Any] = {
            "deadline": seconds_of,
            "quota": lambda number: _count("quota", number),
            "daily_quota": _daily,
            "public_viewing": bool,
            "description": _description,
        }
        changes = {name: read(getattr(request, name)) for name, read in readers.items() if request.HasField(name)}  # type: ignore[arg-type]

        def job() -> pb.UpdateLeaderboardResponse:
            board, notices = self._tasks.update(request.name, request.close, request.topic_texts, **changes)
            return pb.UpdateLeaderboardResponse(leaderboard=self._changed(board, call), notices=notices)

        return await call.run(job)

    @rpc("admin", changes=True)
    async def rescore_leaderboard(
        self, request: pb.RescoreLeaderboardRequest, call: Call
    ) -> pb.RescoreLeaderboardResponse:
        def job() -> pb.RescoreLeaderboardResponse:
            tasks, has_qrels = self._tasks, request.HasField("qrels")
            notices = tasks.add_qrels(request.name, request.qrels) if has_qrels else []
            board = tasks.boards.get(request.name)
            if has_qrels:
                # Readers then wait for this one rescoring, and do not each begin their own.
                self._public(board.name, call)
            else:
                tasks.up_to_date(board, tasks.submissions.listed(board.name), call.checkpoint, force=True)
            board = tasks.boards.get(board.name)
            return pb.RescoreLeaderboardResponse(leaderboard=self._changed(board, call), notices=notices)

        return await call.run(job, large=True)

    @rpc("admin", changes=True)
    async def reveal_leaderboard(
        self, request: pb.RevealLeaderboardRequest, call: Call
    ) -> pb.RevealLeaderboardResponse:
        board = await call.run(lambda: self._changed(self._tasks.reveal(request.name), call))
        return pb.RevealLeaderboardResponse(leaderboard=board)

    @rpc("admin", changes=True)
    async def delete_leaderboard(
        self, request: pb.DeleteLeaderboardRequest, call: Call
    ) -> pb.DeleteLeaderboardResponse:
        await call.run(lambda: self._tasks.boards.delete(request.name))
        call.subject["board"] = request.name
        return pb.DeleteLeaderboardResponse()

    def _changed(self, board: Board, call: Call) -> pb.Leaderboard:
        call.subject["board"] = board.name
        return self._message(board)


def _count(what: str, number: int) -> int:
    if not 1 <= number <= _MOST_QUOTA:
        raise InputError(f"the {what} is a whole number from 1 to {_MOST_QUOTA:,}")
    return number


def _daily(quota: int) -> int:
    return quota and _count("daily quota", quota)


def _description(text: str) -> str:
    return checked_prose("description", text, _LONGEST_DESCRIPTION)
