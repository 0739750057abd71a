"""A shared task from start to finish, and what it must keep to itself on the way."""

import itertools
import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import grpc
import pytest

import evalkit
from benchmarks.serving import Server, admin_token
from evalkit import InputError, LimitError
from evalkit.measures import definitions
from evalkit.measures.registry import REQUIRED
from evalkit.remote.wire.runs import packed_part
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit.v1 import qrels_pb2, scoring_pb2, tokens_pb2
from tests.scoring.made_up_collections import CASES
from tests.server.support import PRIVATE, PUBLIC, TOPICS, Task, eventually, refused

pytestmark = pytest.mark.server


def packed(run):
    return packed_part(evalkit.load_run(run))


def test_from_start_to_finish_by_the_commands(task, cli, write, tmp_path):
    def call(who, *arguments):
        token = write(f"{who}.token", task.server.tokens[who] + "\n")
        done = cli(*arguments, "--server", task.server.address, "--token-file", token, "--format", "json")
        assert done.status == 0, done.err
        return done.json

    name, measures = task.name, ["nDCG@10", "AP"]
    lists = ["--topics", write("topics", "\n".join(TOPICS)), "--public", write("public", "\n".join(PUBLIC))]
    call("admin", "admin", "board", "create", name, "-mnDCG@10", "-mAP", *lists, "--max-depth", 12)
    ids = {}
    for seed, team in enumerate(["ants", "ants", "bees", "bees"]):
        evalkit.write_run(task.run(seed), path := tmp_path / f"my run {seed}.txt")
        receipt = call(team, "submit", path, name)
        assert (receipt["submission"]["summary"], receipt["remaining"]) == ({}, 9 - seed % 2)
        ids[seed] = receipt["submission"]["id"]
    assert [each["final"] for each in call("ants", "submit", name, "--final", ids[0])["submissions"]] == [True, False]
    call("bees", "submit", name, "--withdraw", ids[3])
    assert call("reader", "leaderboard", name)["rows"] == []

    call("admin", "admin", "board", "close", name)
    files = call("admin", "admin", "board", "export", name, "--out", tmp_path / "pool")["files"]
    assert [evalkit.load_run(each["file"]).to_dict() for each in files] == [task.run(seed) for seed in range(3)]
    for version in (1, 2):
        evalkit.write_qrels(qrels := task.judgments(version), path := tmp_path / f"qrels{version}.txt")
        assert (
            call("admin", "admin", "board", "rescore", name, "--qrels", path)["boards"][0]["qrels_version"] == version
        )
        rows = call("reader", "leaderboard", name)["rows"]
        expected = {f"my-run-{seed}": task.public_summary(seed, qrels) for seed in range(3)}
        assert {row["run"].partition("/")[2]: row["summary"] for row in rows} == expected

    call("admin", "admin", "board", "reveal", name)
    remote = call("reader", "leaderboard", name, "--full", "--out", tmp_path / "site")
    finals = {"ants/my-run-0": task.run(0), "bees/my-run-2": task.run(2)}
    local = json.loads(json.dumps(evalkit.leaderboard(finals, qrels, measures, queries=PRIVATE).to_dict(full=True)))
    for key in ("values", "queries", "p_adjusted", "curves", "conclusion"):
        assert remote[key] == local[key]
    for key in ("run", "rank", "summary", "ci"):
        assert [row[key] for row in remote["rows"]] == [row[key] for row in local["rows"]]
    assert "ants/my-run-0" in (tmp_path / "site" / "index.html").read_text(encoding="utf-8")


def everything_a_team_can_get(task, is_alone=False):
    """Every reply and error, with the team's token and with none, as text; and the page."""
    board, good, texts = task.name, task.run(0), []
    unjudged = {topic: {"nothing": 1.0} for topic in TOPICS}
    runs = [good, unjudged, {"topic00": good["topic00"]}, good | {"other": {"a": 1}}, {"other": {"a": 1}}]
    flawed = "".join(f"{topic} Q0 {doc} 1 0.5 x\n" for topic in TOPICS[1:] for doc in task.docs[:9] * 2) + "bad\n"
    requests = [
        *[pb.ListLeaderboardsRequest()] * is_alone,
        *(
            pb.SubmitRequest(leaderboard=board, run=run, validate_only=check, list_problems=listing)
            for run in [*map(packed, runs), {"file": {"content": flawed.encode()}}]
            for check in (1, 0)
            for listing in (1, 0)
        ),
        *(pb.GetLeaderboardRequest(name=board, brief=brief) for brief in (1, 0)),
        pb.GetTopicsRequest(name=board),
        pb.ListTeamsRequest(leaderboard=board),
        *(pb.GetResultsRequest(leaderboard=board, view=view) for view in range(3)),
        pb.ImportRosterRequest(leaderboard=board, sheet={"content": b"ants"}),
        pb.ExtendDeadlineRequest(leaderboard=board, team="ants"),
        pb.ListSubmissionsRequest(leaderboard=board),
        *(
            kind(name=board, view=view, best_per_team=best)
            for kind in (pb.ReadLeaderboardRequest, pb.ExportLeaderboardRequest)
            for view in range(4)
            for best in (1, 0)
        ),
        *(
            kind(run=packed(good), qrels_name=board)
            for kind in (scoring_pb2.ScoreRequest, scoring_pb2.ScoreQueriesRequest)
        ),
        scoring_pb2.CompareRequest(runs=[packed(good), packed(unjudged)], qrels_name=board),
        qrels_pb2.ListQrelsRequest(),
        qrels_pb2.RegisterQrelsRequest(
            name="guess", qrels={"queries": [{"query_id": "topic00", "doc_ids": task.docs}]}
        ),
        pb.RescoreLeaderboardRequest(name=board),
        pb.RevealLeaderboardRequest(name=board),
    ]
    task.admin.update_board(board, public_viewing=True)
    with task.server.stub(task.server.tokens["ants"]) as team, task.server.stub() as stranger:
        for stub, request in itertools.product([team, stranger], requests):
            try:
                reply = stub(request)
                texts.append(b"".join(each.json for each in reply).decode() if isinstance(reply, list) else str(reply))
            except grpc.RpcError as error:
                texts.append(f"{error.code()} {error.details()} {error.trailing_metadata()}")
    task.admin.update_board(board, public_viewing=False)
    return "\n".join(texts), task.ants.leaderboard(board).to_html()


def test_nothing_but_rounded_public_means_gets_out(task):
    measures = ["nDCG@10", "AP", "Judged@10", "NumRelRet", "NumRel"]
    task.create(measures)
    replies, page = everything_a_team_can_get(task)
    assert str(task.public_summary(0)["AP"]) in replies
    assert str(task.public_summary(0)["AP"]) in page

    whole = evalkit.score(task.run(0), task.qrels, measures[:2])
    private, public = (evalkit.score(task.run(0), task.qrels, measures[:2], queries=part) for part in (PRIVATE, PUBLIC))
    numbers = [*whole.summary.values(), *private.summary.values(), *whole.values["AP"], *whole.values["nDCG@10"]]
    hidden = {f"{number:.4f}" for number in numbers if len(str(number)) > 8} | {
        str(v)[:7] for v in public.summary.values()
    }
    assert len(hidden) > 20
    for text in (replies, page, task.server.log_text()):
        assert [each for each in ["secret-", whole.qrels_fingerprint, *hidden] if each in text] == []
    assert not re.search(r"_queries \{|key: .(Judged|Num)|\"(Judged@10|NumRel\w*|ci)\":|query_count.: \d", replies)
    assert not re.search(r"topic\d\d|Judged@10|NumRel", page)
    assert [token for token in task.server.tokens.values() if token in task.server.log_text()] == []


def test_what_a_team_gets_does_not_depend_on_the_private_judgments(tmp_path):
    """Two boards that differ in those alone, down to which are judged and whether they look like scores, say the same.

    Each has a server of its own, so that even the submissions' ids agree.
    """
    seen = []
    for private in (PRIVATE, PRIVATE[:2]):
        data = tmp_path / str(len(private))
        admin = admin_token(data)
        with Server(data) as server:
            with server.client(admin) as client:
                team = client.admin.create_token("submit", "ants")[0]["secret"]
            server.tokens = {"admin": admin} | dict.fromkeys(["ants", "bees", "reader"], team)
            task = Task(server)
            fractions = {doc: (number + 1) / 37.3 for number, doc in enumerate(task.docs)}
            qrels = {topic: task.qrels[topic] for topic in PUBLIC}
            qrels |= {topic: fractions if private is PRIVATE else task.qrels[topic] for topic in private}
            task.create(qrels=qrels, topics=TOPICS, daily_quota=9, topic_texts={PRIVATE[-1]: "a text"})
            like_grades = {topic: {doc: at % 2 for at, doc in enumerate(task.docs)} for topic in TOPICS}
            receipt = task.ants.submit(like_grades, task.name)
            texts = [str([receipt.submission["summary"], *receipt.notices]), *everything_a_team_can_get(task, True)]
            seen.append(re.sub(r'_time \{[^}]*\}|version: "\w+-', "", "\n".join(texts).replace(task.name, "")))
            task.close()
    assert seen[0] == seen[1]


def test_the_final_view_waits_for_the_reveal(task):
    task.create()
    task.ants.submit(task.run(0), task.name)
    assert task.organiser.leaderboard(task.name).rows[0]["summary"] == task.public_summary(0)
    assert task.organiser.leaderboard(task.name, view="final").queries == PRIVATE
    with refused("FAILED_PRECONDITION", "still open"):
        task.admin.reveal(task.name)
    task.admin.close_board(task.name)
    with refused("PERMISSION_DENIED"):
        task.ants.leaderboard(task.name, view="final")
    assert "private_queries" not in task.ants.rules(task.name)
    task.admin.reveal(task.name)
    assert task.ants.leaderboard(task.name).queries == task.ants.rules(task.name)["private_queries"] == PRIVATE
    with refused("FAILED_PRECONDITION", "revealed"):
        task.admin.update_board(task.name, deadline="2999-01-01T00:00Z")
    with refused("NOT_FOUND"):
        task.ants.score(task.run(0), task.name)


def test_qrels_cannot_be_both_open_and_hidden(task):
    regraded_part = {"topic07": {doc: 1 for doc, grade in reversed(task.qrels["topic07"].items()) if grade}}
    task.admin.register_qrels(task.name, regraded_part)
    with refused("FAILED_PRECONDITION", "both open and hidden"):
        task.create()
    with refused("NOT_FOUND"):
        task.reader.rules(task.name)
    task.create(qrels=None, topics=TOPICS)
    with refused("FAILED_PRECONDITION", "both open and hidden"):
        task.admin.rescore(task.name, task.qrels)
    task.admin.delete_qrels(task.name)
    task.admin.rescore(task.name, task.qrels)
    with refused("FAILED_PRECONDITION", "both open and hidden"):
        task.admin.register_qrels(task.name, regraded_part)
    task.admin.close_board(task.name)
    task.admin.reveal(task.name)
    assert task.admin.register_qrels(task.name, task.qrels)[0]["queries"] == 12
    task.admin.delete_qrels(task.name)


def test_even_the_reveal_names_no_judged_document(task):
    task.create(qrels={topic: {f"secret-{task.name}": 1} for topic in TOPICS})
    task.ants.submit(task.run(0), task.name)
    task.admin.close_board(task.name)
    task.admin.reveal(task.name)
    text = "".join(everything_a_team_can_get(task))
    assert "none of the retrieved documents is judged" in text
    assert "secret-" not in text


def test_no_board_while_everyone_is_an_admin(client):
    with refused("FAILED_PRECONDITION", "admin token create"):
        client.admin.create_board("task", {"q": {"a": 1}})


def test_two_tracks_on_one_collection_keep_its_private_queries(task):
    """The topics are its own, or its default split would be that of another test's board."""
    qrels = {f"{task.name}-{number}": {"a": 1} for number in range(60)}
    first, second, third = (f"{task.name}-{track}" for track in "abc")
    for name in (first, second):
        task.admin.create_board(name, qrels)
    public, private = (task.organiser.rules(first)[f"{part}_queries"] for part in ("public", "private"))
    assert task.organiser.rules(second)["public_queries"] == public
    with refused("FAILED_PRECONDITION", f"1 query would be public on {third} and private on {first}"):
        task.admin.create_board(third, qrels, public=[*public, private[0]])
    task.admin.create_board(third, topics=list(qrels), public=public[2:])
    with refused("FAILED_PRECONDITION", f"2 queries would be public on {first} and private on {third}"):
        task.admin.rescore(third, qrels)
    task.admin.rescore(third, {query: {"other": 1} for query in qrels})

    task.admin.close_board(first)
    with refused("FAILED_PRECONDITION", f"{second}, which is still open"):
        task.admin.reveal(first)
    task.admin.close_board(second)
    task.admin.reveal(first)
    (notice,) = task.admin.create_board(task.name, qrels, public=public).notices
    assert f"revealed board {first} shows everyone results on 40 private queries" in notice


def test_a_refused_run_costs_no_quota(task):
    task.create(max_depth=12, quota=1)
    good = task.run(0)
    for run, cause in [
        (good | {"topic03": {}}, "topic topic03 has no results"),
        (good | {"other": {"a": 1}}, "query other is not among the topics"),
        (good | {"topic03": dict.fromkeys(task.docs, 1)}, "30 documents, past the most allowed, 12"),
        ({topic: ["a", "a"] for topic in TOPICS}, "retrieved twice"),
    ]:
        with pytest.raises(InputError, match=cause):
            task.ants.submit(run, task.name)
    assert task.ants.submit(good, task.name, check=True).to_dict() == {
        "submission": None,
        "remaining": 1,
        "remaining_today": None,
        "ranked_runs": None,
        "notices": [],
    }
    first = task.ants.submit(good, task.name, request_id="a")
    assert task.ants.submit(good, task.name, request_id="a", form="packed").to_dict() == first.to_dict()
    task.ants.withdraw(task.name, first.submission["id"])
    with pytest.raises(LimitError, match="quota of 1"):
        task.ants.submit(task.run(1), task.name)


def test_a_stream_that_is_not_finished_submits_nothing(task):
    task.create()
    with task.server.stub(task.server.tokens["ants"]) as stub, refused("INVALID_ARGUMENT", "marked last"):
        stub([pb.SubmitStreamRequest(leaderboard=task.name, run=packed(task.run(0)))])
    assert len(task.ants.submissions(task.name)) == 0


def test_the_deadline_closes_the_board(task):
    task.create()
    id = task.ants.submit(task.run(0), task.name).submission["id"]
    task.admin.update_board(task.name, deadline=datetime.now(UTC) + timedelta(seconds=0.3))
    eventually(lambda: task.reader.rules(task.name)["state"] == "closed")
    for late in (
        lambda: task.ants.submit(task.run(1), task.name),
        lambda: task.ants.withdraw(task.name, id),
        lambda: task.ants.choose_final(task.name, [id]),
        lambda: task.admin.delete_board(task.name),
    ):
        with refused("FAILED_PRECONDITION"):
            late()


def test_teams_keep_to_their_own(task, tmp_path):
    task.create()
    id = task.ants.submit(task.run(0), task.name).submission["id"]
    assert len(task.bees.submissions(task.name)) == 0
    for call in (task.bees.withdraw, task.bees.admin.run, lambda board, id: task.bees.choose_final(board, [id])):
        with refused("NOT_FOUND"):
            call(task.name, id)
    with refused("PERMISSION_DENIED"):
        task.bees.submit(task.run(0), task.name, team="ants")
    with refused("PERMISSION_DENIED", "only the runs of ants"):
        task.ants.admin.export(task.name, tmp_path)


def test_every_call_needs_its_role(guarded):
    from google.protobuf.message_factory import GetMessageClass

    from evalkit_server.services.registry import SERVICES

    reading = r"Score.*|Compare.*|List(Measures|Qrels|Leaderboards)|(Get|Read|Export)Leaderboard|GetTopics"
    submitting = r"Submit.*|ListSubmissions|Withdraw|ChooseFinalRuns|ExportRun"
    for token, allowed in [
        ("", ""),
        ("ek_0_0", ""),
        (guarded.tokens["reader"], reading),
        (guarded.tokens["ants"], f"{reading}|{submitting}"),
        (guarded.tokens["judge-a"], "ListPools|NextPair|LabelPair|UndoLabel"),
    ]:
        with guarded.stub(token) as stub:
            for method in (method for service in SERVICES for method in service.methods):
                request, code = GetMessageClass(method.input_type)(), "OK"
                try:
                    stub([request] if method.client_streaming else request)
                except grpc.RpcError as error:
                    code = error.code().name
                if re.fullmatch(allowed, method.name):
                    assert code in ("OK", "INVALID_ARGUMENT"), method.name
                else:
                    assert code == ("PERMISSION_DENIED" if allowed else "UNAUTHENTICATED"), method.name


def test_a_revoked_token_fails_at_once_on_every_worker(task):
    (token,) = task.admin.create_token("score")
    clients = [task.server.client(token["secret"]) for _ in range(8)]
    for client in clients:
        client.boards()
    task.admin.revoke_token(token["id"])
    for client in clients:
        with client, refused("UNAUTHENTICATED", "revoked"):
            client.boards()
    assert [each["revoked"] for each in task.admin.tokens() if each["id"] == token["id"]] == [True]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"measures": ["Judged@10", "AP"]}, "cannot rank a board"),
        ({"queries": "shared"}, "choice of queries"),
        ({"public": TOPICS}, "there are none"),
        ({"private": TOPICS[3:]}, "both public and private: topic03"),
        ({"public": ["elsewhere"]}, "among the topics"),
        ({"qrels": None}, "needs its topics"),
        ({"qrels": {"topic00": {"a": 1}}, "topics": TOPICS}, "no listed query"),
        ({"deadline": "2999-01-01"}, "a time and a zone"),
        ({"deadline": "2001-01-01T00:00Z"}, "passed already"),
        ({"quota": 0}, "from 1"),
        ({"quota": -1}, "cannot be -1"),
    ],
)
def test_rules_that_make_no_sense(task, options, cause):
    with pytest.raises(InputError, match=cause):
        task.create(**options)


def test_with_no_split_a_third_is_public(task):
    task.create(public=None)
    rules = task.organiser.rules(task.name)
    assert (len(rules["public_queries"]), sorted(rules["public_queries"] + rules["private_queries"])) == (4, TOPICS)


def test_lists_come_in_pages(task):
    task.create()
    for seed in (0, 0, 1, 2, 3):
        task.ants.submit(task.run(seed), task.name)
    with task.server.stub(task.server.tokens["admin"]) as stub:
        for request, field in [
            (pb.ReadLeaderboardRequest(name=task.name), "rows"),
            (pb.ListSubmissionsRequest(leaderboard=task.name), "submissions"),
            (tokens_pb2.ListTokensRequest(), "tokens"),
            (scoring_pb2.ListMeasuresRequest(page_size=1000), "measures"),
        ]:
            whole, pages = list(getattr(stub(request), field)), []
            request.page_size = 3
            while not pages or request.page_token:
                reply = stub(request)
                pages.append(getattr(reply, field))
                request.page_token = reply.next_page_token
            assert (len(pages[0]), [item for page in pages for item in page]) == (3, whole)
        rows = stub(pb.ReadLeaderboardRequest(name=task.name)).rows
        values = [task.public_summary(seed)["nDCG@10"] for seed in (0, 0, 1, 2, 3)]
        assert [row.rank for row in rows] == sorted(1 + sum(other > value for other in values) for value in values)
        token = stub(pb.ReadLeaderboardRequest(name=task.name, page_size=2)).next_page_token
        task.bees.submit(task.run(4), task.name)
        with refused("ABORTED"):
            stub(pb.ReadLeaderboardRequest(name=task.name, page_token=token))


def test_two_replicas_serve_one_board(location, write):
    qrels, token = {topic: {"a": 1} for topic in TOPICS}, admin_token(location)

    def attempt(replica):
        try:
            with replica.client(token) as client:
                return client.submit(qrels, "task", team="ants", request_id=str(uuid.uuid4())).submission["id"]
        except LimitError:
            return None

    with Server(location) as first, Server(location) as second, ThreadPoolExecutor(12) as pool:
        with first.client(token) as client:
            client.admin.create_board("task", qrels, "AP", quota=5)
        ids = set(pool.map(attempt, [first, second] * 10)) - {None}
        with second.client(token) as client:
            assert {row["metadata"]["submission"] for row in client.leaderboard("task").rows} == ids
    assert len(ids) == 5
    with pytest.raises(RuntimeError, match="both open and hidden"):
        Server(location, "--qrels", f"open={write('qrels', 'topic01 0 a 1')}")


def test_a_run_of_equal_scores_is_noticed_and_does_not_hold_up_the_final_view(task):
    qrels = {topic: {doc: (number + 1) / 37.3 for number, doc in enumerate(task.docs)} for topic in TOPICS}
    flat = {topic: dict.fromkeys(docs, 1.0) for topic, docs in task.run(0).items()}
    task.create(["nDCG@10"], qrels=qrels)
    for check in (True, False):
        (notice,) = task.ants.submit(flat, task.name, check=check).notices
        assert notice == "tied scores are ordered by document id"
    (row,) = task.organiser.leaderboard(task.name, view="final").rows
    expected = evalkit.score(flat, qrels, "nDCG@10", queries=PRIVATE, rank_by="score").summary
    assert row["summary"]["nDCG@10"] == expected["nDCG@10"]


def test_a_run_that_a_measure_cannot_score_is_refused_at_no_cost(task):
    task.create(["AP", "Accuracy(threshold=0.5)"], qrels=None, topics=TOPICS)
    with pytest.raises(InputError, match="needs scores"):
        task.ants.submit({topic: list(docs) for topic, docs in task.run(0).items()}, task.name)
    assert task.ants.submit(task.run(0), task.name).remaining == 9


@pytest.mark.parametrize("topic", [PUBLIC[0], PRIVATE[0]])
def test_qrels_that_a_measure_cannot_use_are_refused_when_they_come(task, topic):
    too_high = task.qrels | {topic: {task.docs[0]: 5}}
    with pytest.raises(InputError, match="above the top grade"):
        task.create(["ERR@10"], qrels=too_high)
    task.create(["ERR@10"])
    with pytest.raises(InputError, match="above the top grade"):
        task.admin.rescore(task.name, too_high)


@pytest.mark.parametrize("options", [{}, {"convention": "trec-dl", "parent": "-doc1", "judged_only": True}])
def test_the_trial_of_a_run_suits_every_measure_and_says_nothing_of_its_own(task, options):
    built_in = {name: each for name, each in definitions().items() if each.is_built_in and each.reads == "ranking"}
    names = [name for name, each in built_in.items() if REQUIRED not in each.defaults.values()]
    task.create(["AP(rel=1)", *names], qrels=None, topics=TOPICS, **options)
    assert list(task.ants.submit(task.run(0), task.name, check=True).notices) == []


def test_a_boards_convention_settles_its_conflicts(task, write):
    qrels = write("qrels", "".join(f"{query} 0 a 0\n{query} 0 a 2\n{query} 0 b 0\n" for query in TOPICS))
    task.create(["RR"], qrels=qrels, convention="trec-genomics")
    receipt = task.ants.submit({query: ["b", "a"] for query in TOPICS}, task.name, name="mine")
    assert receipt.to_dict()["submission"]["summary"] == {"RR": 0.5}


def test_a_check_says_that_the_board_is_closed(task):
    task.create()
    task.admin.close_board(task.name)
    assert "takes no submissions" in task.ants.submit(task.run(0), task.name, check=True).notices[0]


def test_distances_are_refused_before_they_cost_a_submission(task):
    task.create()
    distances = {topic: {doc: number + 0.5 for number, doc in enumerate(task.docs)} for topic in TOPICS}
    for form in (None, "packed"):
        with pytest.raises(InputError, match="as distances do"):
            task.ants.submit(distances, task.name, form=form)
        assert task.ants.submissions(task.name).to_dict()["submissions"] == []
        assert not task.ants.submit(distances, task.name, check=True, form=form, rank_by="score").notices


def test_folders_of_parts_as_a_board_s_qrels_and_as_a_run(task, tmp_path):
    for folder in ("qrels", "dense"):
        (tmp_path / folder).mkdir()
    for number, topics in enumerate([PUBLIC, PRIVATE]):
        evalkit.write_qrels({at: task.qrels[at] for at in topics}, tmp_path / "qrels" / f"part-{number}.parquet")
        evalkit.write_run({at: task.run(0)[at] for at in topics}, tmp_path / "dense" / f"part-{number}.parquet")
    task.create(qrels=tmp_path / "qrels")
    entry = task.ants.submit(f"{tmp_path / 'dense'}/", task.name).submission
    assert (entry["name"], entry["summary"]) == ("dense", task.public_summary(0))


def test_the_rules_of_a_collection_hold_on_a_board(monkeypatch, tmp_path):
    with (
        Server(tmp_path) as server,
        server.client() as guest,
        server.client(guest.admin.create_token("admin")[0]["secret"]) as client,
    ):
        for case in CASES:
            case.install(monkeypatch)
            client.admin.create_board(case.convention, case.dataset)
            client.submit(case.run, case.convention, team="ants")
            summary = client.leaderboard(case.convention, view="final").rows[0]["summary"]
            assert {label: summary[label] for label in case.official} == pytest.approx(case.official)
