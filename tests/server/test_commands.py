"""Every action of `admin` and `submit` obeys its format, and refuses the options that it has no use for."""

import csv
import io
import json
import sys

import pytest

import evalkit
from evalkit.core.results import FORMATS
from evalkit.v1 import leaderboards_pb2 as pb
from tests.server.support import PUBLIC, TOPICS, refused


@pytest.fixture
def call(task, cli, monkeypatch):
    monkeypatch.setenv("EVALKIT_SERVER", task.server.address)
    monkeypatch.setenv("EVALKIT_TOKEN", task.server.tokens["admin"])
    return cli


def assert_in_format(text, format):
    if format == "json":
        assert "notices" in json.loads(text)
    elif format in ("csv", "tsv"):
        header, *rows = csv.reader(io.StringIO(text), delimiter="," if format == "csv" else "\t")
        assert header
        assert all(len(row) == len(header) for row in rows)
    elif not text.startswith(("No ", "The run is valid")):
        assert ("| --" in text.replace(":", "") or "|--" in text.replace(":", "")) == (format == "markdown")
        assert ("\\begin{tabular}" in text) == (format == "latex")


@pytest.mark.server
@pytest.mark.parametrize("format", FORMATS)
def test_every_action_in_every_format(task, call, write, tmp_path, format):
    name, spare = task.name, f"{task.name}-spare"
    qrels, run = write("qrels.json", json.dumps(task.qrels)), write("run.json", json.dumps(task.run(0)))
    public, token = write("public", "\n".join(PUBLIC)), task.admin.create_token("score")[0]["id"]

    def check(*commands):
        for command in commands:
            done = call(*command.split(), "--format", format)
            assert done.status == 0, (command, done.err)
            assert_in_format(done.out, format)

    check(
        "admin token create --role score",
        "admin token list",
        f"admin token revoke {token}",
        f"admin token create --role admin --data {tmp_path}/store",
        f"admin token list --data {tmp_path}/store",
        f"admin qrels add {name} {write('open.txt', 'other 0 d 1')}",
        "admin qrels list",
        f"admin qrels delete {name}",
        f"admin board create {spare} --topics {public}",
        f"admin board delete {spare}",
        f"admin board create {name} --qrels {qrels} --public {public}",
        f"admin board update {name} --quota 3",
        f"admin board update {name} --daily-quota 2 --deadline 2998-01-01T00:00Z --description-file {public}",
        f"admin board update {name} --topic-texts {write('texts.csv', 'id,text' + chr(10) + 'topic01,cats')}",
        f"admin board roster {name} {write('roster.txt', 'ants')}",
        f"admin board roster {name} {tmp_path}/roster.txt --out {tmp_path}/tokens.csv",
        f"admin board extend {name} ants --deadline 2999-01-01T00:00Z",
        f"admin board extend {name} ants --cancel",
        f"admin board teams {name}",
        f"submit {name} --rules",
        "admin board list",
        f"admin board export {name} --out {tmp_path}/none",
        f"submit {name} --list",
        f"submit {name} --topics",
        f"submit {run} {name} --team ants --check",
        f"submit {run} {name} --team ants",
    )
    submission = task.ants.submissions(name)[0]["id"]
    check(
        f"submit {name} --final {submission} --team ants",
        f"admin board submissions {name}",
        f"admin board export {name} --out {tmp_path}/runs",
        f"admin board results {name} --out {tmp_path}/results.csv",
        f"submit {name} --withdraw {submission}",
        *(f"admin board {action} {name}" for action in ("close", "rescore", "reveal")),
    )


@pytest.mark.parametrize(
    ("answer", "options", "state"),
    [("", [], "closed"), ("no\n", [], "closed"), ("Yes\n", [], "revealed"), ("", ["--yes"], "revealed")],
)
def test_the_reveal_asks_a_person_at_a_terminal(task, call, monkeypatch, answer, options, state):
    task.create()
    task.admin.close_board(task.name)
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    done = call("admin", "board", "reveal", task.name, *options)
    assert ("cannot be undone" in done.err, done.status) == (not options, 2 * (state == "closed"))
    assert task.ants.rules(task.name)["state"] == state


def test_a_check_lists_every_problem(task, call, write):
    task.create()
    done = call(
        "submit", write("run.txt", "topic00 Q0 a 1 1.5 x\n"), task.name, "--team=ants", "--check", "--format=json"
    )
    assert (done.status, done.json["counts"]) == (2, {"missing-topic": 11})


def test_the_topics(task, call):
    task.create()
    assert call("submit", task.name, "--topics").out.split("\n") == [*TOPICS, ""]
    assert call("submit", task.name, "--topics", "--format", "json").json == {"topics": TOPICS, "notices": []}
    assert call("submit", task.name, "--topics", "--format", "csv").out.split() == ["query_id", *TOPICS]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("admin board create b --rank-by distance", "--rank-by"),
        ("admin board create b --run-columns score=3", "--run-columns"),
        ("admin board create b --encoding cp1252", "--encoding is for reading files"),
        ("admin board create b --qrels one --qrels two", "takes one value"),
        ("admin board create b --queries shared", "leave out the choice of queries"),
        ("admin board rescore b --encoding cp1252", "--encoding is for reading files"),
        ("admin board update b", "give --deadline or --quota"),
        ("admin board list --no-tls --ca-file ca.pem", "--ca-file is for TLS"),
        ("submit run b --check --request-id 1", "--request-id is for a submission"),
        ("submit b --list --team ants", "--team goes with"),
        ("submit b --topics --list", "no other action"),
        ("serve --metrics-host 127.0.0.1 --workers 0", "--metrics-host needs --metrics-port"),
    ],
)
def test_an_option_with_no_use_is_refused(call, command, cause):
    done = call(*command.split())
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_the_protocol_has_no_rank_by_for_a_board_either(task):
    asked = pb.CreateLeaderboardRequest(name=task.name, rules={"topics": TOPICS, "settings": {"rank_by": "score"}})
    with task.server.stub(task.server.tokens["admin"]) as stub, refused("INVALID_ARGUMENT", "not a rule of a board"):
        stub(asked)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 1 / 3),
        ({"ties": "file"}, 1 / 2),
        ({"ties": "average"}, 5 / 12),
        ({"depth": 2}, 0),
        ({"judged_only": True}, 1),
        ({"drop_self": True}, 1 / 2),
    ],
)
def test_a_boards_settings_are_obeyed(task, options, expected):
    """Each topic ranks itself first, then the relevant document in a tie with one whose id is greater."""
    task.create(["RR"], qrels={topic: {task.name: 1} for topic in TOPICS}, **options)
    run = {topic: {topic: 2.5, task.name: 1.5, "z": 1.5} for topic in TOPICS}
    assert task.ants.submit(run, task.name).submission["summary"] == {"RR": round(expected, 4)}
    (row,) = task.organiser.leaderboard(task.name, view="final").rows
    assert row["summary"]["RR"] == pytest.approx(expected)


def test_a_boards_rule_for_duplicates_is_obeyed(task, write):
    run = write("run.txt", "".join(f"{topic} Q0 {task.name} {n} 0.{9 - n} x\n" for topic in TOPICS for n in (1, 2)))
    task.create(["RR"], qrels={topic: {task.name: 1} for topic in TOPICS}, duplicates="best")
    assert task.ants.submit(run, task.name).submission["summary"] == {"RR": 1}
    task.admin.create_board(f"{task.name}-strict", topics=TOPICS)
    with pytest.raises(evalkit.InputError, match=r"twice|again|duplicate"):
        task.ants.submit(run, f"{task.name}-strict")
