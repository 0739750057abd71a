"""The teams of a board: its roster, their extensions, and what each may still submit."""

import json
import time
from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from evalkit.core.errors import InputError, LimitError, counted, shown
from evalkit.remote.errors import ServerError
from evalkit.remote.listings import time_text
from evalkit_server.names import team_key
from evalkit_server.store.boards import Board, change_board, read_board
from evalkit_server.store.database import Database
from evalkit_server.store.schema import board_teams, submissions, tokens

# Seconds since 1970 skip leap seconds, so a day of the daily quota begins at 00:00 UTC.
_DAY = 86_400
_USE = sa.select(
    sa.func.count(),
    sa.func.count().filter(submissions.c.created >= sa.bindparam("midnight")),
    sa.func.max(submissions.c.created),
).where(submissions.c.board == sa.bindparam("board"))
_EXTENSION = sa.select(board_teams.c.extension).where(
    board_teams.c.board == sa.bindparam("board"), board_teams.c.team == sa.bindparam("team")
)
_ONE = _USE.add_columns(_EXTENSION.scalar_subquery()).where(submissions.c.team == sa.bindparam("team"))


class Team(NamedTuple):
    """`used` counts its submissions, and `used_today` those since `midnight`."""

    board: Board
    name: str
    midnight: float
    used: int = 0
    used_today: int = 0
    last_submitted: float | None = None
    extension: float | None = None
    details: Mapping[str, str] = {}

    @property
    def deadline(self) -> float | None:
        return self.board.deadline_with(self.extension)

    @property
    def is_open(self) -> bool:
        return self.board.is_open_with(self.extension)

    @property
    def remaining(self) -> int:
        return max(self.board.quota - self.used, 0)

    @property
    def remaining_today(self) -> int | None:
        quota = self.board.daily_quota
        return min(max(quota - self.used_today, 0), self.remaining) if quota else None

    def require_open(self) -> None:
        if not self.is_open:
            cause = f"the board {self.board.name} is {self.board.state}: its deadline has passed"
            raise ServerError("FAILED_PRECONDITION", cause)

    def require_room(self) -> None:
        self.require_open()
        board, tomorrow = self.board, self.midnight + _DAY
        if not self.remaining:
            raise LimitError(f"{self.name} has used its quota of {counted(board.quota, 'submission')} on {board.name}")
        if self.remaining_today == 0:
            cause = f"{self.name} has used its daily quota of {counted(board.daily_quota, 'submission')}"
            is_last_day = self.deadline is not None and self.deadline <= tomorrow
            renewal = "the deadline comes before" if is_last_day else "submit again from"
            raise LimitError(f"{cause} on {board.name}; {renewal} the next day's start, {time_text(tomorrow)}")


def read_team(connection: sa.Connection, board: Board, name: str) -> Team:
    asked = {"board": board.name, "team": name, "midnight": (midnight := _midnight())}
    return Team(board, name, midnight, *connection.execute(_ONE, asked).one())


class TeamStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, board: Board, name: str) -> Team:
        with self._database.reading() as connection:
            return read_team(connection, board, name)

    def listed(self, board: Board) -> list[Team]:
        """By name. With no roster, every team that has a token stands in for one."""
        midnight, by_team = _midnight(), _USE.add_columns(submissions.c.team).group_by(submissions.c.team)
        with self._database.reading() as connection:
            counts = connection.execute(by_team, {"board": board.name, "midnight": midnight})
            teams = {name: Team(board, name, midnight, used, today, last) for used, today, last, name in counts}
            rows = connection.execute(board_teams.select().where(board_teams.c.board == board.name)).all()
            names = [row.team for row in rows if row.details or row.extension]
            if not any(row.details for row in rows):
                names += connection.scalars(
                    sa.select(tokens.c.team).where(tokens.c.role == "submit", ~tokens.c.revoked)
                )
        teams = {name: Team(board, name, midnight) for name in names} | teams
        for row in (row for row in rows if row.team in teams):
            teams[row.team] = teams[row.team]._replace(extension=row.extension, details=json.loads(row.details or "{}"))
        return [teams[name] for name in sorted(teams)]

    def spellings(self, board: str) -> dict[str, str]:
        """The name of each team that ever had a token or has submitted to this board, by its `team_key`."""
        return {team_key(name): name for name in self._names(board)}

    def find(self, board: str, name: str) -> str | None:
        """The one of those that an organiser means. An older store may have two that differ only in letter case."""
        alike = [each for each in self._names(board) if team_key(each) == team_key(name)]
        return name if name in alike else alike[-1] if alike else None

    def enrol(self, board: str, roster: Mapping[str, Mapping[str, str]]) -> None:
        """Columns that an earlier sheet had and this one lacks are kept."""
        with self._database.writing() as connection:
            state = read_board(connection, board)
            stored = sa.select(board_teams.c.team, board_teams.c.details).where(board_teams.c.board == board)
            earlier = {team: json.loads(details or "{}") for team, details in connection.execute(stored)}
            for team, details in roster.items():
                _put(connection, board, team, details=json.dumps({**earlier.get(team, {}), **details}))
            change_board(connection, state)

    def extend(self, board: str, name: str, extension: float | None) -> Team:
        with self._database.writing() as connection:
            state = read_board(connection, board)
            state.require_unrevealed()
            if (team := self.find(board, name)) is None:
                raise ServerError("NOT_FOUND", f"the server has no team named {shown(name)}")
            if extension is not None:
                if state.deadline is None:
                    raise ServerError("FAILED_PRECONDITION", f"the board {board} has no deadline to extend")
                if extension <= max(state.deadline, time.time()):
                    rule = f"still to come, and after the board's deadline, {time_text(state.deadline)}"
                    raise InputError(f"the end of an extension must be {rule}")
            _put(connection, board, team, extension=extension)
            change_board(connection, state)
            return read_team(connection, read_board(connection, board), team)

    def _names(self, board: str) -> list[str]:
        submitted = sa.select(submissions.c.team).where(submissions.c.board == board).distinct()
        with self._database.reading() as connection:
            names = [*connection.scalars(submitted), *connection.scalars(sa.select(tokens.c.team).distinct())]
        return list(filter(None, names))


def _midnight() -> float:
    return time.time() // _DAY * _DAY


def _put(connection: sa.Connection, board: str, team: str, **values: object) -> None:
    own = board_teams.c.board == board, board_teams.c.team == team
    if not connection.execute(board_teams.update().where(*own).values(values)).rowcount:
        connection.execute(board_teams.insert().values(board=board, team=team, **values))
