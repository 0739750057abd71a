"""Open qrels, and each version of a board's hidden ones."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import sqlalchemy as sa

from evalkit.core.errors import shown
from evalkit.remote.errors import ServerError
from evalkit_server.names import checked_name
from evalkit_server.store.boards import change_board, read_board
from evalkit_server.store.database import Database
from evalkit_server.store.schema import board_qrels, boards, open_qrels

# Gets the name and data of qrels on the other side of the line between open and hidden, and raises to refuse.
Guard: TypeAlias = Callable[[str, bytes], None]


class QrelsEntry(NamedTuple):
    name: str
    digest: str
    queries: int
    judgments: int


_ENTRIES = sa.select(*(open_qrels.c[name] for name in QrelsEntry._fields))


class QrelsStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def register(self, entry: QrelsEntry, data: bytes, guard: Guard) -> None:
        """Registering the same again changes nothing. A name never changes its meaning silently."""
        named = open_qrels.c.name == checked_name("qrels", entry.name)
        with self._database.writing() as connection:
            if digest := connection.scalar(sa.select(open_qrels.c.digest).where(named)):
                if digest != entry.digest:
                    raise ServerError("ALREADY_EXISTS", f"other qrels are named {entry.name}; delete them first")
                return
            for board, hidden in _hidden(connection):
                guard(board, hidden)
            connection.execute(open_qrels.insert().values(**entry._asdict(), data=data))

    def check_hidden(self, guard: Guard) -> None:
        with self._database.reading() as connection:
            for board, hidden in _hidden(connection):
                guard(board, hidden)

    def find(self, name: str) -> QrelsEntry | None:
        if not name.isprintable():
            return None
        with self._database.reading() as connection:
            row = connection.execute(_ENTRIES.where(open_qrels.c.name == name)).first()
        return QrelsEntry(*row) if row else None

    def data(self, entry: QrelsEntry) -> bytes:
        same = open_qrels.c.name == entry.name, open_qrels.c.digest == entry.digest
        with self._database.reading() as connection:
            data: bytes | None = connection.scalar(sa.select(open_qrels.c.data).where(*same))
        if data is None:
            raise no_such_qrels(entry.name)
        return data

    def entries(self) -> list[QrelsEntry]:
        with self._database.reading() as connection:
            return [QrelsEntry(*row) for row in connection.execute(_ENTRIES)]

    def delete(self, name: str) -> None:
        delete = open_qrels.delete().where(open_qrels.c.name == checked_name("qrels", name))
        with self._database.writing() as connection:
            if not connection.execute(delete).rowcount:
                raise no_such_qrels(name)

    def add_version(self, board: str, digest: str, data: bytes, guard: Guard) -> None:
        """Make these a board's current qrels, unless they are already."""
        with self._database.writing() as connection:
            state = read_board(connection, board)
            current = state.qrels_version
            latest = board_qrels.c.board == board, board_qrels.c.version == current
            if connection.scalar(sa.select(board_qrels.c.digest).where(*latest)) == digest:
                return
            for entry in self.entries():
                guard(entry.name, self.data(entry))
            connection.execute(board_qrels.insert().values(board=board, version=current + 1, digest=digest, data=data))
            change_board(connection, state, qrels_version=current + 1)

    def version(self, board: str, version: int) -> bytes:
        with self._database.reading() as connection:
            return _version(connection, board, version)


def no_such_qrels(name: str) -> ServerError:
    return ServerError("NOT_FOUND", f"the server has no open qrels named {shown(name)}")


def _version(connection: sa.Connection, board: str, version: int) -> bytes:
    one = sa.select(board_qrels.c.data).where(board_qrels.c.board == board, board_qrels.c.version == version)
    return bytes(connection.execute(one).scalar_one())


def _hidden(connection: sa.Connection) -> Iterator[tuple[str, bytes]]:
    versions = sa.select(board_qrels.c.board, board_qrels.c.version).join(boards).where(~boards.c.revealed)
    for board, version in connection.execute(versions).all():
        yield board, _version(connection, board, version)
