"""What a team may still do: extensions and the daily quota, by a clock that the tests set."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from evalkit import InputError, LimitError
from evalkit_server.store import boards, submissions, teams
from evalkit_server.store.boards import Board, BoardStore
from evalkit_server.store.database import Database
from evalkit_server.store.qrels import QrelsStore
from evalkit_server.store.submissions import Submission, SubmissionStore
from evalkit_server.store.teams import TeamStore
from evalkit_server.store.tokens import TokenStore
from tests.server.support import PUBLIC, refused

DAY = 86_400
# 2030-01-01T00:00Z
MIDNIGHT = 1_893_456_000


@pytest.fixture
def store(location, monkeypatch):
    """A board that closes at noon on its third day, with a quota of 5 and a daily one of 2."""
    state = SimpleNamespace(now=MIDNIGHT + 60.0)
    for module in (boards, submissions, teams):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: state.now))
    with closing(Database(location)) as database:
        database.migrate()
        state.boards, state.runs, state.teams = BoardStore(database), SubmissionStore(database), TeamStore(database)
        board = state.boards.create(Board.new("task", MIDNIGHT + 2.5 * DAY, 5, 1)._replace(daily_quota=2), b"rules")
        QrelsStore(database).add_version("task", "digest", b"qrels", lambda *_: None)
        for team in ("ants", "bees"):
            TokenStore(database).create("submit", team)

        def add(id, team="ants", runs=state.runs):
            return runs.add(board, Submission("task", team, str(id), "run", "digest", {}), [b"run"]).id

        state.add = add
        yield state


def test_a_day_ends_at_midnight_utc(store):
    first = store.add(1)
    store.runs.withdraw("task", "ants", store.add(2))
    store.now = MIDNIGHT + DAY - 0.001
    with pytest.raises(LimitError, match=r"daily quota of 2 .* submit again from .* 2030-01-02T00:00:00Z"):
        store.add(3)
    assert (store.add(1), store.add(1, "bees")) == (first, first + 2)
    store.now = MIDNIGHT + DAY
    store.add(3), store.add(4)
    store.now += DAY
    team = store.teams.get(store.boards.get("task"), "ants")
    assert (team.remaining, team.remaining_today) == (1, 1)
    store.add(5)
    with pytest.raises(LimitError, match="its quota of 5"):
        store.add(6)
    store.add(2, "bees"), store.add(3, "bees")
    with pytest.raises(LimitError, match="the deadline comes before"):
        store.add(4, "bees")


def test_the_daily_quota_holds_across_replicas(store, location):
    def attempt(number):
        with closing(Database(location)) as replica:
            try:
                return store.add(number, runs=SubmissionStore(replica))
            except LimitError:
                return None

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(attempt, range(8))) - {None}) == 2


def test_an_extension_is_one_team_s_and_holds_up_the_reveal(store):
    ids = {team: store.add(0, team) for team in ("ants", "bees")}
    assert store.teams.extend("task", "ANTS", MIDNIGHT + 4 * DAY).name == "ants"
    store.now = MIDNIGHT + 3 * DAY
    actions = [
        lambda team: store.add(1, team),
        lambda team: store.runs.choose("task", team, [ids[team]]),
        lambda team: store.runs.withdraw("task", team, ids[team]),
    ]
    for action in actions:
        action("ants")
        with refused("FAILED_PRECONDITION", "deadline has passed"):
            action("bees")
    with refused("FAILED_PRECONDITION", "runs until 2030-01-05T00:00:00Z"):
        store.boards.reveal("task")
    store.boards.close("task")
    assert store.boards.get("task").deadline == MIDNIGHT + 2.5 * DAY
    with refused("FAILED_PRECONDITION"):
        store.add(2)
    store.boards.reveal("task")
    with refused("FAILED_PRECONDITION", "revealed"):
        store.teams.extend("task", "ants", MIDNIGHT + 9 * DAY)


def test_an_extension_never_shortens_and_can_be_taken_back(store):
    with pytest.raises(InputError, match="after the board's deadline"):
        store.teams.extend("task", "ants", MIDNIGHT + DAY)
    with refused("NOT_FOUND", "no team named ant"):
        store.teams.extend("task", "ant", MIDNIGHT + 4 * DAY)
    store.teams.extend("task", "ants", MIDNIGHT + 4 * DAY)
    assert (
        store.teams.get(store.boards.update("task", deadline=MIDNIGHT + 5 * DAY), "ants").deadline == MIDNIGHT + 5 * DAY
    )
    store.boards.update("task", deadline=MIDNIGHT)
    store.add(0)
    assert not store.teams.extend("task", "ants", None).is_open
    store.boards.reveal("task")


def test_every_change_gives_a_new_version_even_if_the_clock_goes_back(store):
    versions = [store.boards.get("task").version]
    for change in (
        lambda: store.add(0),
        lambda: store.runs.choose("task", "ants", [1]),
        lambda: store.runs.withdraw("task", None, 1),
        lambda: store.teams.extend("task", "ants", MIDNIGHT + 3 * DAY),
        lambda: store.boards.update("task", description="Be fair."),
        lambda: setattr(store, "now", MIDNIGHT + 9 * DAY),
        lambda: store.boards.reveal("task"),
    ):
        store.now -= 1
        change()
        versions.append(store.boards.get("task").version)
    assert len(set(versions)) == 8


@pytest.mark.server
def test_an_extension_counts_as_open_for_a_board_with_the_same_judgments(task):
    other, later = f"{task.name}-b", "2999-01-01T00:00Z"
    task.create()
    task.admin.create_board(other, task.qrels, public=PUBLIC)
    with refused("FAILED_PRECONDITION", "no deadline to extend"):
        task.admin.extend(other, "ants", later)
    for name in (task.name, other):
        task.admin.close_board(name)
    task.admin.extend(other, "ants", later)
    assert (
        task.ants.rules(other)["team"]["deadline"] == task.bees.rules(other)["extended_until"] == "2999-01-01T00:00:00Z"
    )
    assert task.ants.submit(task.run(0), other, check=True).notices == []
    with refused("FAILED_PRECONDITION", f"{other}, which is still open"):
        task.admin.reveal(task.name)
    assert task.admin.close_board(other).notices == ["extensions that were still running have ended too"]
    task.admin.reveal(task.name)
    with refused("FAILED_PRECONDITION", "cannot open again"):
        task.admin.extend(other, "ants", later)
    with refused("FAILED_PRECONDITION"):
        task.ants.submit(task.run(0), other)
