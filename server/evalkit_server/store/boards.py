"""Boards and their course: open, closed at the deadline, revealed."""

import json
import secrets
import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from evalkit.remote.errors import ServerError
from evalkit.remote.listings import time_text
from evalkit_server.names import checked_name
from evalkit_server.store.database import Database
from evalkit_server.store.schema import board_teams, boards, submissions

_TEXTS = ("description", "topic_texts")


class Board(NamedTuple):
    """`last_extension` is the end of the latest that a team has, which may be before the deadline."""

    name: str
    uid: str
    deadline: float | None
    quota: int
    final_runs: int
    revealed: bool
    qrels_version: int
    public_viewing: bool = False
    daily_quota: int = 0
    changed: float = 0
    last_extension: float | None = None

    @classmethod
    def new(cls, name: str, deadline: float | None, quota: int, final_runs: int) -> "Board":
        return cls(checked_name("board", name), secrets.token_hex(8), deadline, quota, final_runs, False, 0)

    @property
    def state(self) -> str:
        if self.revealed:
            return "revealed"
        return "open" if self.deadline is None or time.time() < self.deadline else "closed"

    @property
    def version(self) -> str:
        return f"{round(self.changed * 1e6):x}-{self.state}"

    @property
    def takes_runs(self) -> bool:
        """From any team."""
        return self.is_open_with(self.last_extension)

    def deadline_with(self, extension: float | None) -> float | None:
        """An extension never cuts a team's time short, however the deadline moves afterwards."""
        return None if self.deadline is None else max(self.deadline, extension or self.deadline)

    def is_open_with(self, extension: float | None) -> bool:
        return self._replace(deadline=self.deadline_with(extension)).state == "open"

    def require_unrevealed(self) -> None:
        if self.revealed:
            raise ServerError("FAILED_PRECONDITION", f"the board {self.name} is revealed and cannot change")


_STORED = Board._fields[:-1]
_BOARDS = sa.select(
    *(boards.c[name] for name in _STORED),
    sa.select(sa.func.max(board_teams.c.extension)).where(board_teams.c.board == boards.c.name).scalar_subquery(),
)
# Every reader of a board asks this, so it is built once.
_NAMED = _BOARDS.where(boards.c.name == sa.bindparam("name"))
_PUBLIC = _NAMED.where(boards.c.public_viewing)


def read_board(connection: sa.Connection, name: str) -> Board:
    row = connection.execute(_NAMED, {"name": checked_name("board", name)}).first()
    if row is None:
        raise ServerError("NOT_FOUND", f"the server has no board named {name}")
    return Board(*row)


def change_board(connection: sa.Connection, board: Board, **changes: Any) -> Board:
    """Every transaction that changes a board or its submissions calls this, with the board as it has read it."""
    # Another replica's clock may be ahead.
    changes["changed"] = max(time.time(), board.changed + 1e-5)
    texts = {name: json.dumps(changes.pop(name)) for name in _TEXTS if name in changes}
    connection.execute(boards.update().where(boards.c.name == board.name).values(**changes, **texts))
    return board._replace(**changes)


class BoardStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, board: Board, rules: bytes, **texts: Any) -> Board:
        with self._database.writing() as connection:
            if connection.execute(_BOARDS.where(boards.c.name == board.name)).first():
                raise ServerError("ALREADY_EXISTS", f"there is a board named {board.name}")
            connection.execute(boards.insert().values(**dict(zip(_STORED, board, strict=False)), rules=rules))
            return change_board(connection, board, **texts)

    def get(self, name: str) -> Board:
        with self._database.reading() as connection:
            return read_board(connection, name)

    def find_public(self, name: str) -> Board | None:
        if not name.isprintable():
            return None
        with self._database.reading() as connection:
            row = connection.execute(_PUBLIC, {"name": name}).first()
        return Board(*row) if row else None

    def rules(self, board: Board) -> bytes:
        with self._database.reading() as connection:
            rules: bytes | None = connection.scalar(sa.select(boards.c.rules).where(boards.c.uid == board.uid))
        if rules is None:
            raise ServerError("NOT_FOUND", f"the board {board.name} has been deleted")
        return rules

    def description(self, board: Board) -> tuple[str, bool]:
        """And whether the topics have texts."""
        both = sa.select(boards.c.description, boards.c.topic_texts.is_not(None)).where(boards.c.uid == board.uid)
        with self._database.reading() as connection:
            text, has_texts = connection.execute(both).first() or (None, False)
        return json.loads(text or '""'), has_texts

    def topic_texts(self, board: Board) -> dict[str, str]:
        with self._database.reading() as connection:
            texts = connection.scalar(sa.select(boards.c.topic_texts).where(boards.c.uid == board.uid))
        return dict(json.loads(texts or "{}"))

    def page(self, after: str = "", size: int | None = None, *, only_public: bool = False) -> list[Board]:
        wanted = boards.c.name > after, *[boards.c.public_viewing] * only_public
        with self._database.reading() as connection:
            rows = connection.execute(_BOARDS.where(*wanted).order_by(boards.c.name).limit(size))
            return [Board(*row) for row in rows]

    def update(self, name: str, **changes: Any) -> Board:
        with self._database.writing() as connection:
            board = read_board(connection, name)
            if changes.keys() - {*_TEXTS, "public_viewing"}:
                board.require_unrevealed()
            return change_board(connection, board, **changes)

    def close(self, name: str) -> None:
        with self._database.writing() as connection:
            board, now = read_board(connection, name), time.time()
            board.require_unrevealed()
            running = board_teams.c.board == name, board_teams.c.extension > now
            connection.execute(board_teams.update().where(*running).values(extension=now))
            change_board(connection, board, deadline=now if board.deadline is None else min(board.deadline, now))

    def reveal(self, name: str) -> Board:
        with self._database.writing() as connection:
            board = read_board(connection, name)
            if board.state == "open":
                raise ServerError("FAILED_PRECONDITION", f"the board {name} is still open; close it first")
            if board.takes_runs:
                cause = f"a team's extension on {name} runs until {time_text(board.last_extension or 0)}"
                raise ServerError("FAILED_PRECONDITION", f"{cause}; wait for it, or close the board to end it")
            if not board.qrels_version:
                raise ServerError("FAILED_PRECONDITION", f"the board {name} has no qrels yet")
            return change_board(connection, board, revealed=True)

    def delete(self, name: str) -> None:
        with self._database.writing() as connection:
            read_board(connection, name)
            if connection.scalar(sa.select(submissions.c.id).where(submissions.c.board == name).limit(1)):
                raise ServerError("FAILED_PRECONDITION", f"the board {name} has submissions, which are never deleted")
            connection.execute(boards.delete().where(boards.c.name == name))
