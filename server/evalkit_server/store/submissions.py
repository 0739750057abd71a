"""Submissions and their runs. A withdrawn one stays, and so goes on counting against the quota."""

import json
import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from evalkit.core.errors import InputError, LimitError, counted
from evalkit.remote.errors import ServerError
from evalkit_server.store.boards import Board, change_board, read_board
from evalkit_server.store.database import Database
from evalkit_server.store.schema import run_parts, submissions
from evalkit_server.store.teams import read_team

_LARGEST_ID = 2**31 - 1


class Submission(NamedTuple):
    board: str
    team: str
    request_id: str
    name: str
    digest: str
    summary: dict[str, float]
    qrels_version: int = 0
    id: int = 0
    created: float = 0
    withdrawn: bool = False
    chosen: bool = False


_SUBMISSIONS = sa.select(*(submissions.c[name] for name in Submission._fields)).order_by(submissions.c.id)


class SubmissionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def admit(self, board: Board, entry: Submission) -> Submission | None:
        """The entry that this request made before, if any. Raises as `add` would, to save the work of scoring."""
        with self._database.reading() as connection:
            try:
                return _admit(connection, _same(connection, board), entry)
            except LimitError:
                # With no lock held, the last place may just have gone to this very request.
                return _admit(connection, _same(connection, board), entry)

    def add(self, board: Board, entry: Submission, parts: Sequence[bytes]) -> Submission:
        with self._database.writing() as connection:
            board = _same(connection, board)
            if earlier := _admit(connection, board, entry):
                return earlier
            entry = entry._replace(created=time.time())
            values = entry._asdict() | {"summary": json.dumps(entry.summary), **_stamp(connection, board)}
            del values["id"]
            id = connection.execute(submissions.insert().values(values).returning(submissions.c.id)).scalar_one()
            rows = [{"submission": id, "number": number, "data": data} for number, data in enumerate(parts)]
            connection.execute(run_parts.insert(), rows)
        return entry._replace(id=id)

    def standing_counts(self, boards: Collection[str]) -> dict[str, tuple[int, int]]:
        """Of runs and of teams, for each board that has any."""
        counts = sa.select(submissions.c.board, sa.func.count(), sa.func.count(submissions.c.team.distinct()))
        counts = counts.where(submissions.c.board.in_(boards), ~submissions.c.withdrawn).group_by(submissions.c.board)
        with self._database.reading() as connection:
            return {board: (runs, teams) for board, runs, teams in connection.execute(counts)}

    def listed(self, board: str, team: str | None = None, *, since: float = -1) -> list[Submission]:
        """`since` is a `changed` that the board once had, and leaves out those that are as they were then."""
        with self._database.reading() as connection:
            return _read(connection, *_of(board, team), submissions.c.changed > since)

    def get(self, board: str, team: str | None, id: int) -> Submission:
        with self._database.reading() as connection:
            return _one(connection, board, team, id)

    def parts(self, id: int) -> list[bytes]:
        parts = sa.select(run_parts.c.data).where(run_parts.c.submission == id).order_by(run_parts.c.number)
        with self._database.reading() as connection:
            return list(connection.scalars(parts))

    def set_summary(self, entry: Submission) -> None:
        not_newer = submissions.c.id == entry.id, submissions.c.qrels_version <= entry.qrels_version
        values = {"summary": json.dumps(entry.summary), "qrels_version": entry.qrels_version}
        with self._database.writing() as connection:
            stamp = _stamp(connection, read_board(connection, entry.board))
            connection.execute(submissions.update().where(*not_newer).values(values | stamp))

    def withdraw(self, board: str, team: str | None, id: int) -> Submission:
        """With no team this is the organiser, who may withdraw any run at any time."""
        with self._database.writing() as connection:
            state = read_board(connection, board)
            entry = _one(connection, board, team, id)
            if team is not None and not entry.withdrawn:
                read_team(connection, state, team).require_open()
            stamp = _stamp(connection, state)
            connection.execute(submissions.update().where(submissions.c.id == id).values(withdrawn=True, **stamp))
        return entry._replace(withdrawn=True)

    def choose(self, board: str, team: str, ids: Collection[int]) -> None:
        with self._database.writing() as connection:
            state = read_board(connection, board)
            read_team(connection, state, team).require_open()
            if len(ids) > state.final_runs:
                raise InputError(f"a team has at most {counted(state.final_runs, 'final run')} on {board}")
            for id in ids:
                if _one(connection, board, team, id).withdrawn:
                    raise ServerError("FAILED_PRECONDITION", f"submission {id} is withdrawn")
            stamp = _stamp(connection, state)
            connection.execute(submissions.update().where(*_of(board, team)).values(chosen=False, **stamp))
            connection.execute(submissions.update().where(submissions.c.id.in_(ids)).values(chosen=True))


def final_ids(board: Board, entries: Sequence[Submission]) -> set[int]:
    """Of each team's standing runs, those it chose, or else its latest."""
    by_team: dict[str, list[Submission]] = {}
    for entry in entries:
        if not entry.withdrawn:
            by_team.setdefault(entry.team, []).append(entry)
    finals = (([entry for entry in own if entry.chosen] or own)[-board.final_runs :] for own in by_team.values())
    return {entry.id for own in finals for entry in own}


def _stamp(connection: sa.Connection, board: Board) -> dict[str, float]:
    """Give the board a new version. The rows that change with it get this value."""
    return {"changed": change_board(connection, board).changed}


def _of(board: str, team: str | None) -> list[Any]:
    return [submissions.c.board == board, *([] if team is None else [submissions.c.team == team])]


def _read(connection: sa.Connection, *conditions: Any) -> list[Submission]:
    rows = connection.execute(_SUBMISSIONS.where(*conditions))
    return [Submission(*row)._replace(summary=json.loads(row.summary)) for row in rows]


def _one(connection: sa.Connection, board: str, team: str | None, id: int) -> Submission:
    if 0 < id <= _LARGEST_ID and (found := _read(connection, *_of(board, team), submissions.c.id == id)):
        return found[0]
    raise ServerError("NOT_FOUND", f"{team or 'the server'} has no submission {id} on {board}")


def _same(connection: sa.Connection, checked_for: Board) -> Board:
    board = read_board(connection, checked_for.name)
    if board.uid != checked_for.uid:
        raise ServerError("ABORTED", f"the board {board.name} was replaced; submit again")
    return board


def _admit(connection: sa.Connection, board: Board, entry: Submission) -> Submission | None:
    for earlier in _read(connection, *_of(board.name, entry.team), submissions.c.request_id == entry.request_id):
        if (earlier.digest, earlier.name) != (entry.digest, entry.name):
            raise ServerError("ALREADY_EXISTS", f"this request id made submission {earlier.id}, which is another run")
        return earlier
    read_team(connection, board, entry.team).require_room()
    return None
