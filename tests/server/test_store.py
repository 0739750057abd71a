"""The store, on SQLite and on PostgreSQL."""

import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from evalkit import InputError, LimitError
from evalkit.v1 import data_pb2
from evalkit_server import offline
from evalkit_server.store import schema
from evalkit_server.store.boards import Board, BoardStore
from evalkit_server.store.database import FILE_NAME, Database
from evalkit_server.store.qrels import QrelsEntry, QrelsStore
from evalkit_server.store.submissions import Submission, SubmissionStore, final_ids
from evalkit_server.store.tokens import TokenStore, digest_of
from evalkit_server.stored import freeze, thaw
from tests.server.support import refused


@pytest.fixture
def database(location):
    with closing(Database(location)) as opened:
        opened.migrate()
        yield opened


@pytest.fixture
def board(database):
    return BoardStore(database).create(Board.new("task", None, 3, 1), b"rules")


def entry(request_id, team="ants", digest="digest"):
    return Submission("task", team, request_id, "run", digest, {"AP": 0.25})


def allow(*_):
    pass


def test_migrations_give_the_schema_even_when_replicas_start_together(location):
    def start(_):
        with closing(Database(location)) as database:
            database.migrate()
            with database.reading() as connection:
                return compare_metadata(MigrationContext.configure(connection), schema.metadata)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(start, range(4))) == [[]] * 4


def test_a_store_from_a_later_version_is_refused(database):
    with database.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="later evalkit"):
        database.migrate()
    with refused("FAILED_PRECONDITION", "later evalkit"):
        thaw(data_pb2.Run, b"\x02" + freeze(data_pb2.Run())[1:])


def test_commits_wait_for_the_disk(database):
    query, expected = ("PRAGMA synchronous", 2) if database.is_sqlite else ("SHOW synchronous_commit", "on")
    with database.reading() as connection:
        assert connection.scalar(sa.text(query)) == expected


def test_tokens_are_kept_hashed_and_can_be_revoked(database):
    store = TokenStore(database)
    token, secret = store.create("submit", "ants")
    with database.reading() as connection:
        assert secret.rpartition("_")[2] not in str(connection.execute(schema.tokens.select()).all())
    assert store.find(digest_of(secret)) == token
    assert store.find(digest_of(secret + "0")) is None
    with refused("ALREADY_EXISTS", "ants"):
        store.create("submit", "Ants")
    with pytest.raises(InputError, match="needs a team"):
        store.create("submit")
    store.revoke(token.id)
    assert store.find(digest_of(secret)) is None
    assert store.any_made()


def test_a_name_keeps_its_qrels(database):
    store, first = QrelsStore(database), QrelsEntry("dev", "a", 1, 2)
    store.register(first, b"\0\xff", allow)
    store.register(first, b"\0\xff", allow)
    with refused("ALREADY_EXISTS"):
        store.register(first._replace(digest="b"), b"other", allow)
    assert (store.entries(), store.data(first), store.find("de\0v")) == ([first], b"\0\xff", None)
    store.delete("dev")
    with refused("NOT_FOUND"):
        store.data(first)


def test_versions_of_qrels_count_up_and_stay(database, board):
    store = QrelsStore(database)
    for digest in "aab":
        store.add_version("task", digest, digest.encode(), allow)
    assert BoardStore(database).get("task").qrels_version == 2
    assert [store.version("task", version) for version in (1, 2)] == [b"a", b"b"]


def test_the_quota_holds_across_connections(location, database, board):
    def attempt(number):
        with closing(Database(location)) as own:
            try:
                return SubmissionStore(own).add(board, entry(str(number)), [b"part"]).id
            except LimitError:
                return None

    with ThreadPoolExecutor(12) as pool:
        ids = set(pool.map(attempt, range(24))) - {None}
    store = SubmissionStore(database)
    assert len(ids) == len(store.listed("task", "ants")) == 3
    store.withdraw("task", "ants", min(ids))
    assert attempt(99) is None
    assert store.add(board, entry("0", team="bees"), [b"part"]).team == "bees"


def test_a_request_id_makes_one_entry(database, board):
    store = SubmissionStore(database)
    with ThreadPoolExecutor(8) as pool:
        (id,) = set(pool.map(lambda _: store.add(board, entry("once"), [b"a", b"b"]).id, range(8)))
    assert store.parts(id) == [b"a", b"b"]
    with refused("ALREADY_EXISTS"):
        store.add(board, entry("once", digest="other"), [b"c"])
    BoardStore(database).update("task", deadline=time.time())
    assert store.add(board, entry("once"), [b"a", b"b"]).id == id
    with refused("FAILED_PRECONDITION", "closed"):
        store.add(board, entry("late"), [b"a"])


def test_a_failed_write_leaves_nothing(database, board):
    store = SubmissionStore(database)
    with pytest.raises(sa.exc.IntegrityError):
        store.add(board, entry("half"), [b"a", None])
    assert store.listed("task") == []


def test_final_runs_are_the_chosen_or_else_the_latest(database, board):
    store = SubmissionStore(database)
    first, second, third = (store.add(board, entry(str(number)), [b""]).id for number in range(3))
    other = store.add(board, entry("0", team="bees"), [b""]).id
    assert final_ids(board, store.listed("task")) == {third, other}
    store.choose("task", "ants", [first])
    assert final_ids(board, store.listed("task")) == {first, other}
    with pytest.raises(InputError, match="at most 1 final run"):
        store.choose("task", "ants", [first, second])
    for id in (other, 2**63):
        with refused("NOT_FOUND"):
            store.choose("task", "ants", [id])
    store.withdraw("task", "ants", first)
    assert final_ids(board, store.listed("task")) == {third, other}


def test_an_older_rescoring_does_not_replace_a_newer(database, board):
    store = SubmissionStore(database)
    stored = store.add(board, entry("a"), [b""])
    for version in (2, 1):
        store.set_summary(stored._replace(summary={"AP": version / 10}, qrels_version=version))
    assert store.get("task", None, stored.id).summary == {"AP": 0.2}


def test_a_backup_is_a_private_store_with_all_that_was_written(tmp_path):
    with closing(Database(tmp_path / "live")) as live:
        live.migrate()
        token, _ = TokenStore(live).create("admin")
        offline.back_up(str(tmp_path / "live"), str(tmp_path / "copy"))
    assert os.listdir(tmp_path / "copy") == [FILE_NAME]
    with closing(Database(tmp_path / "copy")) as copy:
        assert TokenStore(copy).page() == [token]
    for folder in ("live", "copy") if os.name == "posix" else ():
        assert stat.S_IMODE((tmp_path / folder / FILE_NAME).stat().st_mode) == 0o600
    with pytest.raises(InputError, match="exists"):
        offline.back_up(str(tmp_path / "live"), str(tmp_path / "copy"))


def test_a_damaged_store_and_a_wrong_url_are_named(write, tmp_path):
    write(FILE_NAME, "not a database, but long enough to be taken for one " * 9)
    with pytest.raises(InputError, match="not a database"), closing(Database(tmp_path)) as database:
        database.migrate()
    with pytest.raises(InputError, match="postgresql://"):
        Database("mysql://127.0.0.1/evalkit")
    assert "hunter2" not in Database("postgres://user:hunter2@127.0.0.1/evalkit?password=hunter2").description
