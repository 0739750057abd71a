"""LeaderboardService: the organiser's calls and reading. The teams' calls are in `submissions`."""

import hashlib
import time
from collections.abc import Iterator

from evalkit.core.errors import InputError
from evalkit.core.results import to_json
from evalkit.remote.errors import ServerError
from evalkit.remote.wire.fields import given, seconds_of, timestamp
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.calls import Call, rpc
from evalkit_server.limits import MIB
from evalkit_server.pages import number_in, page_of, page_size
from evalkit_server.services.submissions import SubmissionCalls
from evalkit_server.store.boards import Board
from evalkit_server.views import standings

DEFAULT_QUOTA = 10
_MOST_QUOTA = 1_000_000


class LeaderboardService(SubmissionCalls):
    @rpc("admin")
    async def get_topics(self, request: object, call: Call) -> None:
        raise ServerError("UNIMPLEMENTED", "this server does not answer this call yet")

    import_roster = list_teams = extend_deadline = get_results = get_topics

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
        qrels = request.qrels if request.HasField("qrels") else None
        board, notices = await call.run(lambda: self._tasks.create(new, request.rules, qrels))
        call.subject["board"] = board.name
        return pb.CreateLeaderboardResponse(leaderboard=_message(board), notices=notices)

    @rpc("score")
    async def get_leaderboard(self, request: pb.GetLeaderboardRequest, call: Call) -> pb.GetLeaderboardResponse:
        def job() -> pb.GetLeaderboardResponse:
            board = self._tasks.boards.get(request.name)
            task = self._tasks.of(board)
            reply = pb.GetLeaderboardResponse(leaderboard=_message(board), rules=task.rules)
            reply.rules.measures[:] = [measure.label for measure in task.measures]
            if not board.revealed and call.caller.role != "admin":
                reply.rules.ClearField("public_queries")
                reply.rules.ClearField("private_queries")
            return reply

        return await call.run(job)

    @rpc("score")
    async def list_leaderboards(self, request: pb.ListLeaderboardsRequest, call: Call) -> pb.ListLeaderboardsResponse:
        boards, token = await call.run(lambda: page_of(request, self._tasks.boards.page, lambda board: board.name))
        return pb.ListLeaderboardsResponse(leaderboards=map(_message, boards), next_page_token=token)

    @rpc("admin", changes=True)
    async def update_leaderboard(
        self, request: pb.UpdateLeaderboardRequest, call: Call
    ) -> pb.UpdateLeaderboardResponse:
        def job() -> Board:
            changes: dict[str, float] = {"quota": _count("quota", request.quota)} if request.HasField("quota") else {}
            if request.HasField("deadline"):
                changes["deadline"] = seconds_of(request.deadline)
            elif request.close and self._tasks.boards.get(request.name).state == "open":
                changes["deadline"] = time.time()
            return self._tasks.update(request.name, **changes)

        return pb.UpdateLeaderboardResponse(leaderboard=_changed(await call.run(job), call))

    @rpc("admin", changes=True)
    async def rescore_leaderboard(
        self, request: pb.RescoreLeaderboardRequest, call: Call
    ) -> pb.RescoreLeaderboardResponse:
        def job() -> pb.RescoreLeaderboardResponse:
            tasks, has_qrels = self._tasks, request.HasField("qrels")
            notices = tasks.add_qrels(request.name, request.qrels) if has_qrels else []
            board = tasks.boards.get(request.name)
            tasks.up_to_date(board, tasks.submissions.listed(board.name), call.checkpoint, force=not has_qrels)
            return pb.RescoreLeaderboardResponse(leaderboard=_changed(board, call), notices=notices)

        return await call.run(job, large=True)

    @rpc("admin", changes=True)
    async def reveal_leaderboard(
        self, request: pb.RevealLeaderboardRequest, call: Call
    ) -> pb.RevealLeaderboardResponse:
        board = await call.run(lambda: self._tasks.reveal(request.name))
        return pb.RevealLeaderboardResponse(leaderboard=_changed(board, call))

    @rpc("admin", changes=True)
    async def delete_leaderboard(
        self, request: pb.DeleteLeaderboardRequest, call: Call
    ) -> pb.DeleteLeaderboardResponse:
        await call.run(lambda: self._tasks.boards.delete(request.name))
        call.subject["board"] = request.name
        return pb.DeleteLeaderboardResponse()

    @rpc("score")
    async def read_leaderboard(self, request: pb.ReadLeaderboardRequest, call: Call) -> pb.ReadLeaderboardResponse:
        def job() -> pb.ReadLeaderboardResponse:
            seen = standings(self._tasks, request.name, request.view, call.caller, call.checkpoint)
            rows = seen.rows()
            state = repr((seen.is_final, seen.board.qrels_version, [row.submission_id for row in rows]))
            edition = hashlib.sha256(state.encode()).hexdigest()[:12]
            place, _, earlier = request.page_token.partition(".")
            start = number_in(place)
            if request.page_token and earlier != edition:
                raise ServerError("ABORTED", "the rows have changed since the last page; start again from the first")
            stop, view = start + page_size(request), pb.VIEW_FINAL if seen.is_final else pb.VIEW_PUBLIC
            token = f"{stop}.{edition}" if stop < len(rows) else ""
            return pb.ReadLeaderboardResponse(view=view, rows=rows[start:stop], next_page_token=token)

        return await call.run(job)

    @rpc("score")
    async def export_leaderboard(
        self, request: pb.ExportLeaderboardRequest, call: Call
    ) -> Iterator[pb.ExportLeaderboardResponse]:
        testing = call.limits.capped(given(request.testing))

        def job() -> bytes:
            seen = standings(self._tasks, request.name, request.view, call.caller, call.checkpoint)
            return to_json(seen.leaderboard(testing).to_dict(full=True)).encode()

        document = await call.run(job, large="test" in testing or "n_resamples" in testing)
        return (pb.ExportLeaderboardResponse(json=document[at : at + MIB]) for at in range(0, len(document), MIB))


def _count(what: str, number: int) -> int:
    if not 1 <= number <= _MOST_QUOTA:
        raise InputError(f"the {what} is a whole number from 1 to {_MOST_QUOTA:,}")
    return number


def _changed(board: Board, call: Call) -> pb.Leaderboard:
    call.subject["board"] = board.name
    return _message(board)


def _message(board: Board) -> pb.Leaderboard:
    return pb.Leaderboard(
        name=board.name,
        state=pb.State.Value(f"STATE_{board.state.upper()}"),
        deadline=None if board.deadline is None else timestamp(board.deadline),
        quota=board.quota,
        final_runs=board.final_runs,
        qrels_version=board.qrels_version,
    )
