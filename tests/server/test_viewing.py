"""Reading a board: who may, what they get, and how often it is computed."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest

from evalkit import InputError
from evalkit.remote.errors import RunRefused
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server import views
from evalkit_server.limits import Limits
from evalkit_server.open_qrels import OpenQrels
from evalkit_server.store.boards import Board
from evalkit_server.store.database import Database
from evalkit_server.store.submissions import Submission
from evalkit_server.store.tokens import Token
from evalkit_server.tasks import Tasks
from tests.server.support import TOPICS, refused

READS = (pb.GetLeaderboardRequest, pb.GetTopicsRequest, pb.ReadLeaderboardRequest, pb.ExportLeaderboardRequest)


def test_a_board_is_computed_once_for_each_change_and_is_never_stale(location, monkeypatch):
    made, rank_entries, start = [], views.rank_entries, threading.Barrier(50)
    monkeypatch.setattr(views, "rank_entries", lambda *given, **more: made.append(1) or rank_entries(*given, **more))
    with closing(Database(location)) as one, closing(Database(location)) as other:
        one.migrate()
        reading, writing = (Tasks(each, OpenQrels(each, {}), Limits()) for each in (one, other))
        board, _ = writing.create(Board.new("b", None, 9, 1), pb.Rules(topics=TOPICS, measures=["AP"]), None)
        seen, reader = views.Views(reading), Token("id", "score", "")

        def read(_):
            start.wait()
            return seen.standings(seen.board("b", reader), 0, reader, lambda: None).document({})

        with ThreadPoolExecutor(50) as pool:
            for count in (1, 2, 3):
                writing.submissions.add(board, Submission("b", "ants", str(count), f"r{count}", "", {"AP": 0.5}), [b""])
                (document,) = set(pool.map(read, range(50)))
                assert (len(made), f"ants/r{count}".encode() in document) == (count, True)

        def now():
            return seen.standings(seen.board("b", reader), 0, reader, lambda: None)

        writing.submissions.set_summary(writing.submissions.get("b", None, 2)._replace(summary={"AP": 0.75}))
        assert now().ranks == {1: 2, 2: 1, 3: 2}
        writing.submissions.withdraw("b", "ants", 2)
        assert now().ranks == {1: 1, 3: 1}
        for id in (1, 3):
            writing.submissions.choose("b", "ants", [id])
            assert [each.id for each in now().submissions.values() if each.chosen] == [id]


@pytest.mark.server
def test_a_board_that_is_not_public_is_like_one_that_does_not_exist(task):
    def answers(name):
        found = []
        for kind in READS:
            with pytest.raises(grpc.RpcError) as caught:
                stranger(kind(name=name))
            found.append((caught.value.code().name, caught.value.details(), caught.value.trailing_metadata()))
        return found

    with task.server.stub() as stranger, task.server.client() as anyone:
        missing = answers(task.name)
        task.create(description="Be fair.\r\n\r\nNo <b>manual</b> runs.", topic_texts={"topic01": "cats", "x": "no"})
        task.admin.create_board(f"{task.name}-private", topics=TOPICS)
        assert answers(task.name) == answers("no such\0name") == missing
        assert {code for code, *_ in missing} == {"UNAUTHENTICATED"}

        task.ants.submit(task.run(0), task.name)
        task.admin.update_board(task.name, public_viewing=True)
        boards = stranger(pb.ListLeaderboardsRequest()).leaderboards
        assert all(board.public_viewing for board in boards)
        (listed,) = (board for board in boards if board.name.startswith(task.name))
        assert (listed.name, listed.standing_runs, listed.standing_teams) == (task.name, 1, 1)
        assert anyone.leaderboard(task.name).rows[0]["summary"] == task.public_summary(0)
        assert anyone.rules(task.name)["description"] == "Be fair.\n\nNo <b>manual</b> runs."
        assert anyone.topics(task.name).to_dict() == {"topics": TOPICS, "texts": {"topic01": "cats"}, "notices": []}
        with refused("PERMISSION_DENIED"):
            anyone.leaderboard(task.name, view="final")
        with refused("UNAUTHENTICATED"):
            anyone.submit(task.run(0), task.name, team="ants")
        task.admin.close_board(task.name)
        task.admin.reveal(task.name)
        assert "ci" in anyone.leaderboard(task.name).rows[0]
        with refused("UNAUTHENTICATED"):
            anyone.leaderboard(task.name, n_resamples=100_000)
        task.admin.update_board(task.name, public_viewing=False)
        assert answers(task.name) == missing


@pytest.mark.server
def test_ranks_and_each_team_s_best_run(task):
    """A run that has the relevant document in place n scores 1 / n."""
    task.create(["RR"], qrels={topic: {task.name: 1} for topic in TOPICS})
    receipts = [
        team.submit({topic: [*"xyz"[: place - 1], task.name] for topic in TOPICS}, task.name, name=name)
        for team, place, name in [(task.ants, 2, "b"), (task.ants, 2, "a"), (task.bees, 4, "c"), (task.ants, 1, "d")]
    ]
    assert [(each.submission["rank"], each.ranked_runs) for each in receipts] == [(1, 1), (1, 2), (3, 3), (1, 4)]
    task.ants.withdraw(task.name, receipts[3].submission["id"])
    assert [each["rank"] for each in task.ants.submissions(task.name)] == [1, 1, None]
    rows = task.reader.leaderboard(task.name, best_per_team=True).rows
    assert [(row["rank"], row["run"], row["summary"]["RR"]) for row in rows] == [
        (1, "ants/b", 0.5),
        (2, "bees/c", 0.25),
    ]


@pytest.mark.server
def test_every_problem_is_listed_with_its_line_at_no_cost(task, write):
    task.create(max_depth=2, quota=1)
    lines = [f"{topic} Q0 a 1 2.5 x" for topic in TOPICS[2:]]
    lines += ["topic02 Q0 b 2 high x", "topic03 Q0 a 2 1.5 x", "other Q0 a 1 1.5 x", "topic04 Q0 b 2 1.5"]
    lines += ["topic05 Q0 b 2 1.5 x", "topic05 Q0 c 3 0.5 x"]
    expected = [("missing-topic", []), ("missing-topic", []), ("duplicate", [2, 12]), ("malformed", [11])]
    expected += [("unknown-topic", [13]), ("malformed", [14]), ("too-deep", [16])]
    flawed, sound = "\n".join(lines), "".join(f"{topic} Q0 a 1 2.5 {topic}\n" for topic in TOPICS)
    with pytest.raises(RunRefused) as caught:
        task.ants.submit(write("run.txt", flawed), task.name)
    assert [(each.kind, list(each.lines)) for each in caught.value.check.problems] == expected

    def submit(text, **more):
        run = {"file": {"content": text.encode()}}
        return stub(pb.SubmitRequest(leaderboard=task.name, run=run, list_problems=True, **more))

    with task.server.stub(task.server.tokens["ants"]) as stub:
        reply = submit(flawed)
        assert [(each.kind, each.lines) for each in reply.problems] == expected
        assert (reply.errors, reply.remaining, reply.HasField("submission")) == (7, 1, False)
        for unreadable in ("", "{", "one,two,three\n"):
            assert (submit(unreadable).errors > 0, submit(unreadable).remaining) == (True, 1)
        many = submit(sound + "bad\n" * 1500)
        assert (many.errors, sum(each.kind == "malformed" for each in many.problems)) == (1500, 1000)
        assert "far more rows" in str(submit(sound + "bad\n" * 600_000).problems)
        assert [(each.severity, each.kind) for each in submit(sound, validate_only=True).problems] == [
            ("warning", "tags")
        ]
        assert submit(sound).submission.rank == 1


@pytest.mark.server
def test_texts_for_other_topics_are_refused(task):
    with pytest.raises(InputError, match="none of the texts is a topic's"):
        task.create(topic_texts={"elsewhere": "cats"})
    assert task.create(qrels=None, public=None, topic_texts={"1": "cats", "2": "dogs"}).notices == []
    assert task.ants.topics(task.name).render("tsv") == "query_id\ttext\n1\tcats\n2\tdogs"
