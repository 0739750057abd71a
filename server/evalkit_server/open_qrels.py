"""The qrels that Score may name, and the rule that keeps them apart from the hidden qrels of boards."""

from collections.abc import Mapping
from typing import NamedTuple

from evalkit.core.qrels import Qrels
from evalkit.inputs.files import MAX_INPUT_BYTES
from evalkit.inputs.options import Reading
from evalkit.remote.errors import ServerError
from evalkit.remote.wire.qrels import qrels_message
from evalkit.v1 import data_pb2
from evalkit_server.caches import FRESH_SECONDS, Cache
from evalkit_server.names import checked_name
from evalkit_server.neighbours import given_away
from evalkit_server.store.database import Database
from evalkit_server.store.qrels import Guard, QrelsEntry, QrelsStore, no_such_qrels
from evalkit_server.stored import StoredQrels


class Held(NamedTuple):
    entry: QrelsEntry
    data: bytes


class OpenQrels:
    """The operator's live in this server alone, so that two servers on one store cannot change each other's."""

    def __init__(self, database: Database, from_operator: Mapping[str, Held]) -> None:
        self._store, self.from_operator = QrelsStore(database), from_operator
        self._entries = Cache[QrelsEntry](10_000, FRESH_SECONDS)

    def recall(self, name: str) -> QrelsEntry | None:
        """The entry, if it is known without asking the store."""
        return self.from_operator[name].entry if name in self.from_operator else self._entries.peek(name)

    def find(self, name: str) -> QrelsEntry:
        def look_up() -> QrelsEntry:
            if (entry := self._store.find(name)) is None:
                raise no_such_qrels(name)
            return entry

        return self.recall(name) or self._entries.get(name, look_up)

    def load(self, entry: QrelsEntry) -> StoredQrels:
        held = self.from_operator.get(entry.name)
        return StoredQrels(held.data if held else self._store.data(entry), entry.name)

    def page(self, after: str, size: int) -> list[QrelsEntry]:
        entries = {entry.name: entry for entry in self._store.entries()}
        entries |= {name: held.entry for name, held in self.from_operator.items()}
        return [entries[name] for name in sorted(entries) if name > after][:size]

    def register(self, name: str, message: data_pb2.Qrels, max_bytes: int) -> QrelsEntry:
        if name in self.from_operator:
            raise ServerError("ALREADY_EXISTS", f"the operator has named qrels {name}")
        held, guard = _opened(name, message, max_bytes)
        self._store.register(*held, guard)
        return held.entry

    def delete(self, name: str) -> None:
        if name in self.from_operator:
            raise ServerError("FAILED_PRECONDITION", f"{name} is named on the server's command line; remove it there")
        self._store.delete(name)

    def guard_of_hidden(self, board: str, hidden: Qrels) -> Guard:
        """Checks a board's qrels against the operator's now, and gives the check against the registered ones."""

        def guard(name: str, data: bytes) -> None:
            _require_apart(name, StoredQrels(data, name).rows(), board, hidden)

        for name, held in self.from_operator.items():
            guard(name, held.data)
        return guard


def load_operator_qrels(sources: Mapping[str, str], database: Database) -> dict[str, Held]:
    """The only place where the server opens a path or a data set."""
    store, loaded = QrelsStore(database), {}
    for name, source in sources.items():
        loaded[name], guard = _opened(name, qrels_message(source, Reading()), MAX_INPUT_BYTES)
        if (registered := store.find(name)) and registered.digest != loaded[name].entry.digest:
            raise ServerError("ALREADY_EXISTS", f"other qrels are registered as {name}; choose another name")
        store.check_hidden(guard)
    return loaded


def _opened(name: str, message: data_pb2.Qrels, max_bytes: int) -> tuple[Held, Guard]:
    """The qrels as they are kept, and their check against each board's."""
    stored, rows = StoredQrels.checked(checked_name("qrels", name), message, max_bytes)
    held = Held(QrelsEntry(name, stored.digest, len(rows.queries), len(rows)), stored.data)
    return held, lambda board, data: _require_apart(name, rows, board, StoredQrels(data, board).rows())


def _require_apart(name: str, opened: Qrels, board: str, hidden: Qrels) -> None:
    if count := len(given_away(opened, hidden)):
        cause = f"the open qrels {name} would give away {count:,} of the hidden queries of the board {board}"
        raise ServerError("FAILED_PRECONDITION", f"{cause}; judgments cannot be both open and hidden")
