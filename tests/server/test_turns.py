"""Who is given which pair, on SQLite and on PostgreSQL."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from evalkit import InputError
from evalkit.v1 import judging_pb2 as pb
from evalkit_server.store import turns
from evalkit_server.store.database import Database
from evalkit_server.store.pools import PoolStore
from tests.server.support import refused

SCALE = [{"value": value} for value in range(4)]


class Room:
    """A pool of the documents "0", "1" and so on."""

    def __init__(self, database):
        self.database, self.store = database, PoolStore(database)

    def create(self, size, graded=(), **rules):
        self.store.create(pb.CreatePoolRequest(name="pool", pairs=size, rules={"scale": SCALE, **rules}))
        pairs = [pb.Pair(query_id="q", doc_id=str(n), grade=1 if n in graded else None) for n in range(size)]
        self.store.add("pool", "", 0, pairs)

    def act(self, who, action=None, *arguments):
        with turns.desk_of(self.database, "pool", who) as desk:
            if action:
                getattr(desk, action)(*arguments)
            return desk.next()

    def answer(self, who, turn, grade):
        return self.act(who, "answer", turn.ticket, grade)

    def finish(self, who):
        turn, seen = self.act(who), []
        while turn.ticket:
            seen.append(int(turn.doc_id))
            turn = self.answer(who, turn, 2)
        return seen

    def labels(self):
        return sorted(self.store.labels("pool", 0, 10**6))


@pytest.fixture
def room(location):
    with closing(Database(location)) as database:
        database.migrate()
        yield Room(database)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(minutes=0, time=lambda: clock.minutes * 60)
    monkeypatch.setattr(turns, "time", clock)
    return clock


def test_pairs_go_out_in_order_and_graded_ones_to_nobody(room):
    room.create(5, graded={0, 3})
    assert room.finish("a") == [1, 2, 4]
    assert room.finish("b") == []
    pool = room.store.get("pool")
    assert (pool.given, pool.wanted) == (3, 3)


def test_two_tabs_show_one_pair_and_the_second_answer_changes_nothing(room):
    room.create(3)
    first, second = room.act("a"), room.act("a")
    assert first == second
    assert room.answer("a", first, 3).doc_id == room.answer("a", second, 3).doc_id == "1"
    for other in (0, None):
        with refused("FAILED_PRECONDITION", "already given the grade 3"):
            room.answer("a", second, other)
    with refused("FAILED_PRECONDITION", "another's"):
        room.answer("b", room.act("a"), 1)
    with pytest.raises(InputError, match="0, 1, 2 or 3, not 4"):
        room.answer("a", room.act("a"), 4)
    assert room.labels() == [(0, "a", 3)]


def test_undo_goes_back_step_by_step_and_outdates_the_old_answer(room):
    room.create(4)
    first = room.act("a")
    third = room.answer("a", room.answer("a", first, 3), None)
    second = room.act("a", "undo", third.last.ticket)
    again = room.act("a", "undo", second.last.ticket)
    assert (second.doc_id, second.HasField("undone_grade"), again.doc_id, again.undone_grade) == ("1", False, "0", 3)
    assert (again.HasField("last"), room.labels()) == (False, [])
    for late in (("answer", first.ticket, 3), ("undo", first.ticket), ("undo", again.ticket)):
        with refused("FAILED_PRECONDITION"):
            room.act("a", *late)
    assert room.act("b").doc_id == "3"
    assert room.finish("a") == [0, 1, 2]


def test_a_skipped_pair_goes_to_others_and_comes_back_on_request(room):
    room.create(3)
    room.answer("a", room.answer("a", room.act("a"), None), None)
    assert room.finish("a") == [2]
    assert room.answer("b", room.act("b"), 1).doc_id == "1"
    room.answer("b", room.act("b"), None)
    assert room.act("a", "revisit_skipped").doc_id == "1"
    assert room.finish("a") == [1]
    assert [each[:3] for each in room.store.assessors("pool")] == [("a", 2, 0), ("b", 1, 1)]


def test_a_pair_held_too_long_goes_to_another_and_a_late_label_stays_its_own(room, clock):
    room.create(4, hold_minutes=10)
    away = room.act("a")
    clock.minutes = 9
    second = room.act("b")
    clock.minutes = 11
    taken = room.answer("b", second, 0)
    assert (second.doc_id, taken.doc_id) == ("1", "0")
    assert room.act("a").doc_id == "2"
    assert room.answer("a", away, 3).doc_id == "2"
    room.answer("b", taken, 1)
    assert room.labels() == [(0, "a", 3), (0, "b", 1), (1, "b", 0)]
    assert room.store.get("pool").given == 2


def test_a_ticket_of_a_deleted_pool_labels_nothing_in_its_namesake(room):
    room.create(2)
    stale = room.answer("a", room.act("a"), 1)
    with refused("FAILED_PRECONDITION", "has 1 label"):
        room.store.delete("pool", False)
    room.store.delete("pool", True)
    room.create(2)
    room.act("a")
    with refused("FAILED_PRECONDITION", "out of date"):
        room.answer("a", stale, 1)
    assert room.labels() == []


def test_an_overlap_is_spread_evenly_and_never_goes_to_one_assessor_twice(room):
    room.create(20, overlap=0.2, overlap_assessors=3)
    assert room.finish("a") == list(range(20))
    assert room.finish("b") == room.finish("c") == [0, 5, 10, 15]
    assert room.finish("d") == []
    assert room.store.get("pool")[3:5] == (28, 28)


def test_replicas_at_once_give_each_pair_as_often_as_it_is_wanted(room, location):
    room.create(24, overlap=0.5)

    def work(who):
        with closing(Database(location)) as database:
            return Room(database).finish(who)

    with ThreadPoolExecutor(4) as threads:
        seen = dict(zip("abcd", threads.map(work, "abcd"), strict=True))
    assert all(len(set(each)) == len(each) for each in seen.values())
    # One may have finished while the last shared pairs were held by nobody else yet.
    late = [position for who in "ef" for position in room.finish(who)]
    assert Counter(sum(seen.values(), late)) == {position: 2 - position % 2 for position in range(24)}


def test_whatever_assessors_do_the_counts_hold_and_the_pool_gets_done(room, clock):
    room.create(16, overlap=0.5, hold_minutes=5)
    rng, shown, labels = random.Random(3), {who: room.act(who) for who in "abc"}, {}
    for _ in range(120):
        who, action = rng.choice("abc"), rng.choice(["grade", "skip", "skip", "undo", "undo", "wait", "revisit"])
        turn = shown[who]
        if action in ("grade", "skip") and turn.ticket:
            grade = rng.randrange(4) if action == "grade" else None
            shown[who], labels[int(turn.doc_id), who] = room.answer(who, turn, grade), grade
        elif action == "undo" and turn.last.ticket:
            shown[who] = room.act(who, "undo", turn.last.ticket)
            del labels[int(shown[who].doc_id), who]
        elif action == "revisit":
            shown[who] = room.act(who, "revisit_skipped")
        clock.minutes += 3 * (action == "wait")
    kept = sorted((*key, grade) for key, grade in labels.items() if grade is not None)
    assert room.labels() == kept
    assert {each.name: each.labelled for each in room.store.assessors("pool")} == Counter(who for _, who, _ in kept)
    clock.minutes += 6
    for who in "abc":
        room.act(who, "revisit_skipped")
        room.finish(who)
    counts = Counter(position for position, _, _ in room.labels())
    assert all(counts[position] >= 2 - position % 2 for position in range(16))
    assert room.store.get("pool").given == 24


def test_an_upload_resumes_and_takes_no_pair_twice(room):
    def pairs(*docs):
        return [pb.Pair(query_id="q\0", doc_id=doc, texts={"text": "\0"}) for doc in docs]

    request = pb.CreatePoolRequest(name="pool", pairs=3, upload_id="one", rules={"scale": SCALE})
    room.store.create(request)
    room.store.add("pool", "one", 0, pairs("x"))
    with refused("FAILED_PRECONDITION", "only 1 of its 3"):
        room.act("a")
    with refused("ALREADY_EXISTS"):
        room.store.create(pb.CreatePoolRequest(name="pool", pairs=3, upload_id="two", rules={"scale": SCALE}))
    with refused("FAILED_PRECONDITION", "another upload"):
        room.store.add("pool", "two", 1, pairs("y"))
    for offset, docs, cause in [(2, "z", "cannot follow"), (1, "yzw", "cannot follow"), (1, "yx", "x twice")]:
        with pytest.raises(InputError, match=cause):
            room.store.add("pool", "one", offset, pairs(*docs))
    assert room.store.create(request).received == 1
    assert room.store.add("pool", "one", 0, pairs(*"xyz")).received == 3
    assert (room.act("a").doc_id, room.act("a").texts.text) == ("x", "\0")
