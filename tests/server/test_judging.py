"""A team judges a pool on a shared server."""

import json
import uuid
from contextlib import closing

import pytest

import evalkit
from evalkit.v1 import judging_pb2 as pb
from tests.server.judging_support import (
    DOCS,
    Desk,
    grades_in,
    read_rows,
    write_collection,
    write_pool,
    write_rows,
    write_sample,
)
from tests.server.support import refused

pytestmark = pytest.mark.filterwarnings("ignore::evalkit.InputWarning")


class Team:
    def __init__(self, server, client, folder):
        self.server, self.judging, self.folder = server, client.judging, folder
        self.name, self.texts = f"pool-{uuid.uuid4().hex[:8]}", write_collection(folder)

    def create(self, pool=None, **options):
        pool = pool or write_pool(self.folder / "pool.csv")
        return self.judging.create_pool(self.name, pool, self.texts[1], queries=self.texts[3], **options)

    def judge(self, who, *grades):
        turn, given = self.judging.next(self.name, assessor=who), {}
        for grade in grades:
            given[turn["query_id"], turn["doc_id"]] = grade
            turn = self.judging.label(self.name, turn["ticket"], grade, assessor=who)
        return given

    def export(self, name, **options):
        self.notices = self.judging.export(self.name, self.folder / name, **options).notices
        return self.folder / name


@pytest.fixture
def team(guarded, tmp_path):
    with guarded.client(guarded.tokens["admin"]) as client:
        yield Team(guarded, client, tmp_path)


def test_labels_come_back_as_qrels_and_by_assessor(team):
    team.create(overlap=1, overlap_assessors=3)
    first = team.judge("a", 0, 1, 3, 0, 2)
    team.judge("b", 0, 2, 1, 3)
    team.judge("c", 0, 2, 0)
    # All agree; two against one; the median of three; the lower of two; one alone.
    expected = dict(zip(first, [0, 2, 1, 0, 2], strict=True))
    assert grades_in(team.export("people.qrels")) == expected
    assert team.notices[0] == "1 of the 6 pairs is unjudged"
    assert team.notices[1].startswith("assessors disagree on 3 of 4 pairs that several judged")
    labels = team.export("labels.csv", by_assessor=True)
    assert grades_in(evalkit.vote(labels)) == expected
    assert [row["assessor"] for row in read_rows(labels)] == [*"abc" * 3, *"aba"]
    assert evalkit.agreement(labels).to_dict()["assessors"] == ["a", "b", "c"]
    assert [each["labelled"] for each in team.judging.assessors(team.name)] == [5, 4, 3]


def test_odd_ids_survive_both_exports(team):
    docs = ["=1+1", "007", "a,b", 'say "é"', "1e5"]
    team.texts = write_collection(team.folder, dict.fromkeys(docs, "text"))
    team.create({"q1": docs})
    given = team.judge("a", 0, 1, 2, 3, 1)
    assert {doc for _, doc in given} == set(docs)
    assert (
        grades_in(team.export("people.csv")) == grades_in(evalkit.vote(team.export("l.csv", by_assessor=True))) == given
    )


def test_the_order_of_a_pool_does_not_show(team):
    team.create({"q2": list(DOCS)[:3], "q1": list(DOCS)[:3]})
    order = list(team.judge("a", *[0] * 6))
    team.name += "-reversed"
    team.create({"q2": list(DOCS)[2::-1], "q1": list(DOCS)[2::-1]})
    assert list(team.judge("a", *[0] * 6)) == order
    assert [query for query, _ in order] == ["q2"] * 3 + ["q1"] * 3


def test_a_sample_is_judged_in_its_order_and_comes_back_as_its_sheet(team):
    runs = write_sample(sheet := team.folder / "sample.csv", {50: 3, 52: 1})
    rows = read_rows(sheet)
    team.create(sheet, overlap=1)
    assert list(team.judge("a", 2, 0, 1)) == [(rows[at]["query"], rows[at]["doc"]) for at in (51, 53, 54)]
    grades = [*(row["grade"] for row in rows[:50]), *"32101", *[""] * 5]
    expected = [row | {"grade": grade} for row, grade in zip(rows, grades, strict=True)]
    assert read_rows(team.export("judged.csv")) == expected
    for name in ("judged.csv", team.export("judged.qrels").name):
        assert "the sample is the first 55" in " ".join(evalkit.score(runs["up"], team.folder / name, "P@10").notices)
    team.judge("b", 2, 1)
    labels = team.export("labels.csv", by_assessor=True)
    assert [row["assessor"] for row in read_rows(labels)[50:]] == ["(sheet)", "a", "b", "(sheet)", "a", "b", "a"]
    assert {"a", "b"} <= set(evalkit.agreement(labels).to_dict()["assessors"])
    with pytest.raises(evalkit.InputError):
        evalkit.score(runs["up"], labels, "P@10")
    with pytest.raises(evalkit.InputError, match="are of a sample"):
        evalkit.vote(labels)


def test_a_sheets_grades_are_kept_and_its_texts_need_no_collection(team):
    rows = [("query", "doc", "grade", "query_text", "text"), ("q", "a", 4, "why", "A"), ("q", "b", "", "why", "B")]
    made = team.judging.create_pool(team.name, write_rows(team.folder / "sheet.csv", rows))
    assert "kept 1 grade" in made.notices[0]
    assert (made[0]["labels_wanted"], team.judging.next(team.name)["text"]) == (1, "B")
    team.judge(None, 2)
    assert grades_in(team.export("people.qrels")) == {("q", "a"): 4, ("q", "b"): 2}


def test_an_assessor_sees_no_other_label_and_acts_only_as_themself(team, guarded):
    def seen():
        with guarded.stub(guarded.tokens["judge-a"]) as stub:
            return stub(pb.NextPairRequest(pool=team.name)), stub(pb.ListPoolsRequest(page_size=1000))

    team.create(overlap=1)
    team.judge("b", 3)
    before = seen()
    team.judging.undo(team.name, team.judging.next(team.name, assessor="b")["last_ticket"], assessor="b")
    team.judge("b", 0)
    assert seen() == before
    assert [each.name for each in before[0].turn.pool.assessors] == ["judge-a"]
    with guarded.client(guarded.tokens["judge-a"]) as client, refused("PERMISSION_DENIED"):
        client.judging.next(team.name, assessor="b")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"overlap": 20}, "share from 0 to 1"),
        ({"overlap": float("nan")}, "share from 0 to 1"),
        ({"overlap_assessors": 3}, "need an overlap"),
        ({"hold_minutes": 0}, "above 0"),
        ({"hold_minutes": -1}, "above 0"),
        ({"language": "elvish"}, "language"),
        ({"scale": "1"}, "a scale has"),
        ({"title": "two\nlines"}, "one line"),
    ],
)
def test_bad_rules_are_refused(team, options, cause):
    with pytest.raises(evalkit.InputError, match=cause):
        team.create(**options)


def test_the_commands(team, guarded, cli, monkeypatch):
    def admin(*arguments):
        return cli("admin", "pool", *arguments, "--server", guarded.address, "--format", "json")

    monkeypatch.setenv("EVALKIT_TOKEN", guarded.tokens["admin"])
    create = "create", team.name, write_pool(team.folder / "pool.csv"), *team.texts, "--overlap"
    record = {"name": team.name, "pairs": 6, "labels_wanted": 9, "labels_given": 0, "overlap": 0.5}
    assert json.loads(admin(*create, 0.5).out)["pools"] == json.loads(admin(*create, 0.5).out)["pools"] == [record]
    assert "other pairs or rules" in admin(*create, 0.2).err
    assert record in json.loads(admin("list").out)["pools"]
    export = "export", team.name, "--out", team.folder / "people.qrels"
    assert "no labels yet" in admin(*export).err
    given = team.judge("a", 1, 2)
    assert json.loads(admin(*export).out)["files"][0]["judged"] == 2
    assert (admin(*export).status, grades_in(export[-1])) == (2, given)
    assert "delete it with --with-labels" in admin("delete", team.name).err
    assert json.loads(admin("delete", team.name, "--with-labels").out)["pools"] == [
        {"name": team.name, "deleted": True}
    ]
    assert "no pool named" in admin("assessors", team.name).err


def test_the_page_works_with_no_script_and_for_assessors_only(team, guarded):
    team.create(scale="0=No,1=Yes: it <answers>", guidelines=write_rows(team.folder / "guide.txt", [["Be <fair>"]]))
    with closing(guarded.browser(guarded.tokens["judge-a"])) as http:
        assert f'href="/judge/{team.name}"' in http.get("/judge").text
        desk = Desk(http, f"/judge/{team.name}")
        assert all(text in desk.page for text in ("<mark>otters</mark>", "it &lt;answers&gt;", "Be &lt;fair&gt;"))
        first = desk.value("ticket")
        given = desk.grade(1)
        second = desk.pair
        for fields, status in [({"grade": 1}, 200), ({"grade": 0}, 400), ({"grade": 7}, 400), ({"skip": ""}, 400)]:
            desk.post(ticket=first, **fields)
            assert (desk.reply.status_code, desk.pair) == (status, second)
        assert http.get("/judge/none").status_code == 404
    assert grades_in(team.export("people.qrels")) == given
    with closing(guarded.browser(guarded.tokens["ants"])) as http:
        replies = http.get("/judge"), http.get(desk.action), http.post(desk.action, data={})
        assert [reply.status_code for reply in replies] == [403] * 3


def test_any_client_judges_in_json(team, guarded):
    team.create()
    with guarded.http(guarded.tokens["judge-a"]) as http:
        turn = http.post("/evalkit.v1.JudgingService/NextPair", json={"pool": team.name}).json()["turn"]
        answer = {"pool": team.name, "ticket": turn["ticket"]}
        assert http.post("/evalkit.v1.JudgingService/LabelPair", json=answer).status_code == 400
        assert http.post("/evalkit.v1.JudgingService/LabelPair", json=answer | {"grade": 0}).status_code == 200
    assert list(grades_in(team.export("people.qrels")).values()) == [0]
