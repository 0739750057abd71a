"""Rosters as people save them, and the tokens and results that come back."""

import csv
import io
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import evalkit
from evalkit import InputError
from evalkit.inputs.files import InputFile
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.sheets import read_roster
from tests.server.support import PRIVATE, refused

NAMES = ["Team Müller", "北京 IR", "O'Brien & Sons", "=1+1", "A/B #2"]


def teams_of(content, column=""):
    roster = read_roster(InputFile(content if isinstance(content, bytes) else content.encode(), "r.csv"), column)
    return roster.spelled({}).details()


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.mark.parametrize(
    "content",
    [
        "Team A\nTeam B\n",
        "Team A\r\n\r\nTeam B",
        "Team\nTeam A\nTeam B\n",
        "Name\nTeam A\nTeam B\n",
        "\ufeffTeam Name,Email\r\nTeam A,a@x\r\nteam a,b@x\r\n Team\u00a0 B\u200b ,c@x\r\n,\r\n",
        "sep=;\nName;Group;\nLee, J;Team A;\nRoy;Team B;\n",
        "Autumn class,,\n\nStudent,Email,Team\nLee,a@x,Team A\nRoy,b@x,Team B\n",
        "team\temail\nTeam A\ta@x\nTeam B\tb@x\n".encode("utf-16"),
        '{"team": "Team A"}\n{"team": "Team B"}\n',
    ],
)
def test_a_roster_as_people_save_it(content):
    assert list(teams_of(content)) == ["Team A", "Team B"]


def test_members_are_joined_and_secrets_are_not_kept():
    found = teams_of("team,token,email,class\n007,ek_1,a@x,2\n007,ek_1,b@x,2\n'=x,ek_2,,3\n")
    assert found == {"007": {"email": "a@x; b@x", "class": "2"}, "=x": {"email": "", "class": "3"}}
    assert list(teams_of("Name,Login\nLee,l1\nLee,l2\n", "login")) == ["l1", "l2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("team,email\nants,a@x\n,b@x\n", "line 3: team is empty"),
        ("name,email\nLee,a@x\nLee,b@x\n", "no column of teams among name, email"),
        ("Autumn class\nTeam\nants\n", "line 2: Team looks like a header"),
        ("team,email\nants,a@x\nteam,email\nbees,b@x\n", "line 3: team looks like a header"),
        (f"team\nants\n{'x' * 101}\n", "line 3: the team name"),
        ("team,email,email\nants,a,b\n", "more than one column is called email"),
        ("team\nMüller\n".encode("cp1252"), "line 2: .*encoding"),
        ("team,email\n", "has no rows"),
        ("", "empty"),
        (b"PK\x03\x04", "save the sheet as CSV"),
        ("team\n" + "a\n" * 10_001, "limit of 10,000 rows"),
    ],
    ids=range(11),
)
def test_a_roster_that_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        teams_of(content)


@pytest.mark.server
def test_a_repeated_import_neither_loses_nor_doubles_a_token(task, write, tmp_path):
    task.create()
    names = [f"{name} {task.name}" for name in NAMES]
    with pytest.raises(InputError, match="line 7"):
        task.admin.import_roster(task.name, [*names, "x" * 101])
    assert not [each for each in task.admin.tokens() if each["team"] in names]

    with ThreadPoolExecutor(4) as pool:
        sheets = list(pool.map(lambda _: task.admin.import_roster(task.name, names), range(4)))
    assert len({sheet.csv for sheet in sheets}) == 1
    assert sum(each["new"] for sheet in sheets for each in sheet) == 5
    assert sorted(each["team"] for each in task.admin.tokens() if each["team"] in names) == sorted(names)
    assert sheets[0].csv.startswith("\ufeffteam,token\n")
    assert [row["team"] for row in rows_of(sheets[0].csv)] == [*names[:3], f"'{names[3]}", names[4]]

    # The sheet of tokens is a roster too, here with a team that has a token from elsewhere.
    printed = task.admin.import_roster(task.name, write("more.csv", sheets[0].csv + "ANTS,\n"), out=tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8") == sheets[0].csv + "ants,\n"
    assert os.name != "posix" or stat.S_IMODE((tmp_path / "t.csv").stat().st_mode) == 0o600
    assert "ek_" not in printed.render("json") + printed.render("csv")
    assert "cannot be shown again: ants" in printed.notices[2]
    with pytest.raises(InputError, match="exists"):
        task.admin.import_roster(task.name, ["never made"], out=tmp_path / "t.csv")
    assert [each["team"] for each in task.admin.teams(task.name)] == sorted([*names, "ants"])

    for each in sheets[0]:
        with task.server.client(each["secret"]) as client:
            assert client.submit(task.run(0), task.name).submission["team"] == each["team"]
        assert each["secret"] not in task.server.log_text()
    assert {row["metadata"]["team"] for row in task.reader.leaderboard(task.name).rows} == set(names)
    files = [each["file"] for each in task.admin.export(task.name, tmp_path / "runs")]
    assert [evalkit.load_run(file).to_dict() for file in files] == [task.run(0)] * 5
    assert {os.path.dirname(file) for file in files} == {str(tmp_path / "runs")}


@pytest.mark.server
def test_a_lost_sheet_is_replaced(task):
    task.create()
    request = pb.ImportRosterRequest(leaderboard=task.name, sheet={"content": task.name.encode()})
    with task.server.stub(task.server.tokens["admin"]) as stub:
        (lost,), (kept,) = stub(request).tokens, stub(request).tokens
        assert (kept.token_id, kept.secret, kept.created) == (lost.token_id, "", False)
        request.token_key = "guessable"
        with refused("INVALID_ARGUMENT", "32 to 200"):
            stub(request)
    first, again = (task.admin.import_roster(task.name, [task.name], replace_tokens=True)[0] for _ in range(2))
    assert (first["secret"], first["new"], again["new"]) == (again["secret"], True, False)
    with task.server.client(lost.secret) as client, refused("UNAUTHENTICATED"):
        client.boards()


@pytest.mark.server
def test_results_list_those_who_never_submitted(task, write):
    task.create()
    assert {"ants", "bees"} <= {each["team"] for each in task.admin.results(task.name)}
    task.admin.import_roster(task.name, write("r.csv", "team,email,rank\nants,a@x,=1\nants,b@x,\nidle,c@x,\n"))
    for seed in range(3):
        task.ants.submit(task.run(seed), task.name, name=f"r{seed}")
    task.bees.withdraw(task.name, task.organiser.submit(task.run(0), task.name, team="BEES").submission["id"])
    best = max(range(3), key=lambda seed: task.public_summary(seed)["nDCG@10"])
    assert best != 2
    rows = rows_of(task.admin.results(task.name).csv)
    assert [[row[name] for name in ("rank", "team", "status", "run", "submissions", "email")] for row in rows] == [
        ["1", "ants", "ranked", f"r{best}", "3", "a@x; b@x"],
        ["", "bees", "withdrawn", "", "1", ""],
        ["", "idle", "never submitted", "", "0", "c@x"],
    ]
    assert [row["AP"] for row in rows] == [str(task.public_summary(best)["AP"]), "", ""]
    assert (rows[0]["view"], rows[0]["roster rank"]) == ("public", "'=1")
    final = task.admin.results(task.name, view="final")
    expected = evalkit.score(task.run(2), task.qrels, ["nDCG@10", "AP"], queries=PRIVATE).summary
    assert (final[0]["run"], final[0]["summary"]) == ("r2", expected)
    assert "not revealed" in final.notices[0]
