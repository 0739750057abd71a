"""`evalkit judge` with no model."""

import json
from contextlib import closing, contextmanager

import httpx
import pytest

import evalkit
from benchmarks.judging_page import Alone
from evalkit_server.alone import sitting
from evalkit_server.store.database import Database
from evalkit_server.store.pools import PoolStore
from evalkit_server.store.turns import desk_of
from tests.server.judging_support import (
    QUERIES,
    Desk,
    grades_in,
    read_rows,
    write_collection,
    write_pool,
    write_rows,
    write_sample,
)
from tests.server.support import eventually


@contextmanager
def desk_at(alone):
    with httpx.Client(base_url=alone.url, timeout=120, trust_env=False, follow_redirects=True) as http:
        yield Desk(http)


@pytest.fixture
def sit(cli, tmp_path, monkeypatch):
    """The command, with grades given straight to its store in the place of a page. `sit.given` has them."""

    def serve_pages(data, on_ready, **_):
        on_ready("http://127.0.0.1:1")
        with closing(Database(data)) as database:
            for grade in run.grades:
                with desk_of(database, PoolStore(database).page()[-1].name, "admin") as desk:
                    turn = desk.next()
                    desk.answer(turn.ticket, grade)
                    run.given[turn.query_id, turn.doc_id] = grade

    def run(*arguments, grades=()):
        run.grades = grades
        return cli("judge", "pool.csv", *texts, *arguments)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sitting, "serve_pages", serve_pages)
    texts, run.given, run.out = write_collection(tmp_path), {}, tmp_path / "pool.judged.csv"
    write_pool(tmp_path / "pool.csv")
    return run


def test_the_same_command_resumes_whatever_the_page_is_called(sit):
    assert sit().out == "0 of 6 pairs judged. The labels go to pool.judged.csv.\n"
    assert not sit.out.exists()
    sit(grades=[1, 0])
    sit.out.unlink()
    done = sit("--title", "Otters", "--format", "json", grades=[3])
    assert json.loads(done.out) == {"file": "pool.judged.csv", "pairs": 6, "judged": 3, "notices": []}
    assert (grades_in(sit.out), len(sit.given)) == (sit.given, 3)


def test_each_file_has_labels_of_its_own(sit, tmp_path):
    sit("--out", "a.qrels", grades=[1])
    sit("--out", "b.qrels", grades=[2])
    assert [list(grades_in(tmp_path / name).values()) for name in ("a.qrels", "b.qrels")] == [[1], [2]]


def test_a_pool_that_grows_keeps_its_labels_and_one_that_shrinks_asks(sit, tmp_path):
    sit(grades=[1] * 6)
    write_pool(tmp_path / "pool.csv", 4)
    assert "kept 6 earlier labels" in sit(grades=[2]).err
    sit(grades=[3])
    assert (grades_in(sit.out), len(sit.given)) == (sit.given, 8)
    write_pool(tmp_path / "pool.csv", 1)
    assert "has 6 labels of pairs that pool.csv does not have" in sit().err
    assert grades_in(sit.out) == sit.given
    assert sit("--force").out.startswith("2 of 2")
    write_pool(tmp_path / "pool.csv", 4)
    sit()
    assert grades_in(sit.out) == sit.given


def test_labels_do_not_pass_to_other_queries_or_another_scale(sit, tmp_path):
    sit(grades=[3])
    assert "on the scale 0, 1, 2 and 3" in sit("--scale", "0-1").err
    write_collection(tmp_path, queries=dict.fromkeys(QUERIES, "something else"))
    assert sit().status == 2
    assert sit("--force").out.startswith("0 of 6")


def test_a_models_grades_never_pass_for_a_persons(sit, tmp_path):
    rows = [("query", "doc", "grade", "judged_by"), ("q1", "d0", 3, "model=tiny"), ("q1", "d1", 2, "")]
    write_rows(tmp_path / "pool.csv", rows)
    assert "set aside 1 model-labelled grade" in sit().err
    assert grades_in(sit.out) == {("q1", "d1"): 2}
    sit(grades=[0])
    assert grades_in(sit.out) == {("q1", "d0"): 0, ("q1", "d1"): 2}


def test_no_file_is_replaced_unless_it_is_as_it_was_written(sit, tmp_path):
    sit.out.write_text("mine")
    assert "pool.judged.csv exists" in sit().err
    assert not list(tmp_path.glob("*.judging"))
    sit("--force", grades=[1])
    sit.out.write_text(edited := sit.out.read_text() + "q9,d9,1\n")
    assert "was changed since" in sit().err
    assert sit.out.read_text() == edited
    for name in ("pool.csv", "docs.csv"):
        assert "is also an input" in sit("--out", name, "--force").err


def test_what_could_not_be_written_is_refused_before_any_judging(sit, tmp_path):
    write_collection(tmp_path, {"two words": "text"})
    write_rows(tmp_path / "pool.csv", [("query", "doc"), ("q1", "two words")])
    for arguments, cause in [
        (["--out", "people.qrels"], "cannot hold the document id"),
        (["--out", "-"], "no file that the labels can be kept in"),
        (["--port", "70000"], "a port is"),
        (["--guidelines", "none.txt"], "none.txt"),
    ]:
        done = sit(*arguments)
        assert (done.status, cause in done.err) == (2, True), done.err
    assert not list(tmp_path.glob("*.judging"))


@pytest.mark.server
def test_a_kill_loses_no_label_of_a_sample_and_a_second_command_is_refused(tmp_path, cli):
    runs, out = write_sample(sheet := tmp_path / "sample.csv", {51: 3}), tmp_path / "sample.judged.csv"
    command, rows = [sheet, *write_collection(tmp_path)], read_rows(sheet)
    with Alone(*command) as alone, desk_at(alone) as desk:
        assert "being judged already" in cli("judge", *command).err
        desk.grade(2, 0)
        eventually(lambda: read_rows(out)[52]["grade"] == "0")
        desk.grade(1)
        alone.kill()
    with Alone(*command) as again, desk_at(again) as desk:
        assert (again.url, desk.pair) == (alone.url, (rows[54]["query"], rows[54]["doc"]))
        assert again.stop() == (f"54 of 60 pairs judged. The labels go to {out}.\n", "")
    grades = [*(row["grade"] for row in rows[:50]), *"2301", *[""] * 6]
    assert read_rows(out) == [row | {"grade": grade} for row, grade in zip(rows, grades, strict=True)]
    with pytest.warns(evalkit.InputWarning) as caught:
        evalkit.score(runs["up"], out, "P@10")
    assert any("the sample is the first 54" in str(each.message) for each in caught)
