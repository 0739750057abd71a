"""Boards and teams as the protocol has them."""

from typing import Any

from evalkit.remote.wire.fields import timestamp
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.store.boards import Board
from evalkit_server.store.teams import Team


def board_message(board: Board, title: str) -> pb.Leaderboard:
    extended = board.deadline_with(board.last_extension)
    return pb.Leaderboard(
        name=board.name,
        state=pb.State.Value(f"STATE_{board.state.upper()}"),
        deadline=_time(board.deadline),
        quota=board.quota,
        final_runs=board.final_runs,
        qrels_version=board.qrels_version,
        title=title,
        public_viewing=board.public_viewing,
        daily_quota=board.daily_quota,
        extended_until=_time(None if extended == board.deadline else extended),
        update_time=timestamp(board.changed),
        version=board.version,
    )


def team_message(team: Team) -> pb.Team:
    return pb.Team(
        name=team.name,
        deadline=_time(team.deadline),
        extended=team.deadline != team.board.deadline,
        open=team.is_open,
        submissions=team.used,
        remaining=team.remaining,
        remaining_today=team.remaining_today,
        last_submit_time=_time(team.last_submitted),
    )


def _time(seconds: float | None) -> Any:
    return None if seconds is None else timestamp(seconds)
