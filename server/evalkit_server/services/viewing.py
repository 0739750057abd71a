"""LeaderboardService: reading, which a public board allows with no token."""

import hashlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from evalkit.remote.errors import ServerError
from evalkit.remote.wire.fields import given
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.access import has_role, require_role
from evalkit_server.calls import Call, rpc
from evalkit_server.limits import MIB
from evalkit_server.pages import number_in, page_of, page_size
from evalkit_server.services.messages import board_message, team_message
from evalkit_server.store.boards import Board
from evalkit_server.tasks import Tasks
from evalkit_server.views import Standings, Views


class ViewingCalls:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks, self._views = tasks, Views(tasks)

    @rpc("anyone")
    async def get_leaderboard(self, request: pb.GetLeaderboardRequest, call: Call) -> pb.GetLeaderboardResponse:
        def job() -> pb.GetLeaderboardResponse:
            board = self._views.board(request.name, call.caller)
            reply = pb.GetLeaderboardResponse(leaderboard=self._message(board))
            if request.brief:
                return reply
            task = self._tasks.of(board)
            reply.rules.CopyFrom(task.rules)
            reply.rules.measures[:] = [measure.label for measure in task.measures]
            if not board.revealed and call.caller.role != "admin":
                reply.rules.ClearField("public_queries")
                reply.rules.ClearField("private_queries")
            reply.description, reply.has_topic_texts = self._tasks.boards.description(board)
            if call.caller.team and has_role(call.caller, "score"):
                reply.team.CopyFrom(team_message(self._tasks.teams.get(board, call.caller.team)))
            return reply

        return await call.run(job)

    @rpc("anyone")
    async def list_leaderboards(self, request: pb.ListLeaderboardsRequest, call: Call) -> pb.ListLeaderboardsResponse:
        def job() -> pb.ListLeaderboardsResponse:
            after = partial(self._tasks.boards.page, only_public=not has_role(call.caller, "score"))
            boards, token = page_of(request, after, lambda board: board.name)
            if not boards and not after("", 1):
                require_role(call.caller, "score")
            counts = self._tasks.submissions.standing_counts([board.name for board in boards])
            reply = pb.ListLeaderboardsResponse(leaderboards=map(self._message, boards), next_page_token=token)
            for each in reply.leaderboards:
                each.standing_runs, each.standing_teams = counts.get(each.name, (0, 0))
            return reply

        return await call.run(job)

    @rpc("anyone")
    async def get_topics(self, request: pb.GetTopicsRequest, call: Call) -> pb.GetTopicsResponse:
        def job() -> pb.GetTopicsResponse:
            board = self._views.board(request.name, call.caller)
            topics, texts = self._tasks.of(board).rules.topics, self._tasks.boards.topic_texts(board)
            return pb.GetTopicsResponse(topics=[pb.Topic(id=topic, text=texts.get(topic)) for topic in topics])

        return await call.run(job)

    @rpc("anyone")
    async def read_leaderboard(self, request: pb.ReadLeaderboardRequest, call: Call) -> pb.ReadLeaderboardResponse:
        def job() -> pb.ReadLeaderboardResponse:
            seen = self._standings(request, call)
            state = repr((seen.is_final, seen.board.qrels_version, [id for id, _ in seen.ranked]))
            edition = hashlib.sha256(state.encode()).hexdigest()[:12]
            place, _, earlier = request.page_token.partition(".")
            start = number_in(place)
            if request.page_token and earlier != edition:
                raise ServerError("ABORTED", "the rows have changed since the last page; start again from the first")
            stop, total = start + page_size(request), len(seen.ranks)
            return pb.ReadLeaderboardResponse(
                view=seen.view,
                rows=seen.rows(start, stop),
                next_page_token=f"{stop}.{edition}" if stop < total else "",
                leaderboard=self._message(seen.board),
                total_rows=total,
            )

        return await call.run(job)

    @rpc("anyone")
    async def export_leaderboard(
        self, request: pb.ExportLeaderboardRequest, call: Call
    ) -> Iterator[pb.ExportLeaderboardResponse]:
        # Each choice of test is computed anew, which is more work than a stranger may ask for.
        if given(request.testing):
            require_role(call.caller, "score")
        testing = call.limits.capped(given(request.testing))
        is_large = "test" in testing or "n_resamples" in testing
        document = await call.run(lambda: self._standings(request, call).document(testing), large=is_large)
        return (pb.ExportLeaderboardResponse(json=document[at : at + MIB]) for at in range(0, len(document), MIB))

    def _standings(self, request: Any, call: Call) -> Standings:
        board = self._views.board(request.name, call.caller)
        seen = self._views.standings(board, request.view, call.caller, call.checkpoint)
        return seen.best_per_team if request.best_per_team else seen

    def _message(self, board: Board) -> pb.Leaderboard:
        return board_message(board, self._tasks.title(board))
