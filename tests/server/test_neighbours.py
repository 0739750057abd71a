"""Changes to two boards on the same judgments, made at once through two replicas."""

import time
from contextlib import ExitStack, closing
from threading import Thread

import pytest
import sqlalchemy as sa

from evalkit import ServerError
from evalkit.v1 import data_pb2
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.limits import Limits
from evalkit_server.open_qrels import OpenQrels
from evalkit_server.store.boards import Board
from evalkit_server.store.database import Database
from evalkit_server.tasks import Tasks
from tests.server.support import TOPICS, refused

QRELS = data_pb2.Qrels(queries=[{"query_id": topic, "doc_ids": ["a"]} for topic in TOPICS])


def create(tasks, name, public=TOPICS[:4], qrels=QRELS, deadline=None):
    rules = pb.Rules(topics=TOPICS, measures=["AP"], public_queries=public and {"query_ids": public})
    return tasks.create(Board.new(name, deadline, 1, 1), rules, qrels)


@pytest.fixture
def replicas(location):
    with ExitStack() as stack:
        databases = [stack.enter_context(closing(Database(location))) for _ in range(2)]
        databases[0].migrate()
        yield [Tasks(database, OpenQrels(database, {}), Limits()) for database in databases]


def overtake(tasks, change):
    """Make `change` on another thread, just as `tasks` is about to ask for the write lock."""
    pending = [Thread(target=change)]

    @sa.event.listens_for(tasks.database.engine, "before_cursor_execute")
    def intervene(_connection, _cursor, statement, *_):
        if pending and ("BEGIN IMMEDIATE" in statement or "pg_advisory" in statement):
            (thread := pending.pop()).start()
            thread.join()


def test_two_creations_cannot_both_pass(replicas):
    one, other = replicas
    overtake(one, lambda: create(other, "b", TOPICS[4:8]))
    with refused("FAILED_PRECONDITION", "public on a and private on b"):
        create(one, "a")
    assert [board.name for board in one.boards.page()] == ["b"]


def test_two_creations_draw_one_third(replicas):
    one, other = replicas
    overtake(one, lambda: create(other, "b", qrels=None))
    board, _ = create(one, "a", public=None, qrels=None)
    assert one.of(board).rules.public_queries.query_ids == TOPICS[:4]


def test_two_additions_of_qrels_cannot_both_pass(replicas):
    one, other = replicas
    create(one, "a", qrels=None)
    create(one, "b", TOPICS[4:8], qrels=None)
    overtake(one, lambda: other.add_qrels("b", QRELS))
    with refused("FAILED_PRECONDITION", "public on a and private on b"):
        one.add_qrels("a", QRELS)
    assert [board.qrels_version for board in one.boards.page()] == [0, 1]


@pytest.mark.parametrize(("first", "states"), [("reveal", ["revealed", "closed"]), ("reopen", ["closed", "open"])])
def test_a_reveal_and_a_reopening_exclude_each_other(replicas, first, states):
    one, other = replicas
    for name in "ab":
        create(one, name, deadline=1)
    changes = {
        "reveal": lambda tasks: tasks.reveal("a"),
        "reopen": lambda tasks: tasks.update("b", deadline=time.time() + 10**6),
    }
    earlier, (later,) = changes.pop(first), changes.values()
    overtake(one, lambda: earlier(other))
    with pytest.raises(ServerError, match="away private queries of b"):
        later(one)
    assert [board.state for board in one.boards.page()] == states


@pytest.mark.parametrize("public", [None, TOPICS[4:8]])
def test_a_new_board_on_the_qrels_of_a_revealed_one(replicas, public):
    tasks, _ = replicas
    create(tasks, "old", deadline=1)
    tasks.reveal("old")
    notice = "the revealed board old shows everyone results on 8 private queries of this one"
    assert notice in create(tasks, "practice", public)[1]
    create(tasks, "later", public, qrels=None)
    assert notice in tasks.add_qrels("later", QRELS)


def test_a_revealed_board_is_not_rescored_on_what_an_open_one_hides(replicas):
    """Not even on its public queries alone."""
    tasks, _ = replicas
    create(
        tasks,
        "old",
        qrels=data_pb2.Qrels(queries=[{"query_id": each, "doc_ids": ["b"]} for each in TOPICS]),
        deadline=1,
    )
    tasks.reveal("old")
    create(tasks, "new", TOPICS[4:])
    with refused("FAILED_PRECONDITION", "private queries of new, which is still open"):
        tasks.add_qrels("old", QRELS)
