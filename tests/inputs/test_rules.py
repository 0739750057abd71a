"""The rules of docs/inputs.md that see every row, and what results say of how their input was read."""

import json
import warnings

import numpy as np
import pandas
import pytest

import evalkit
from evalkit import InputError, InputWarning
from evalkit.inputs import lines, text_fields
from evalkit.inputs.formats import jsonl
from evalkit.inputs.objects import dicts
from tests.inputs.support import file, parquet_bytes

A = {"q": {"a": 1}}


def rr(run, qrels=A, **options):
    return evalkit.score(run, qrels, "RR", **options).summary["RR"]


def json_lines(records):
    return file("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture
def small_blocks(monkeypatch):
    for module, name in (text_fields, "BLOCK_BYTES"), (lines, "BLOCK_BYTES"), (jsonl, "_HEAD_BYTES"):
        monkeypatch.setattr(module, name, 200)
    monkeypatch.setattr(dicts, "BLOCK_ROWS", 5)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("odd", [0, 17, 39])
def test_one_untidy_query_is_refused_wherever_it_stands(odd):
    run = "".join(f"{q}\td{n}\t{min(n, 4) if q == odd else n}\n" for q in range(40) for n in range(1, 6))
    with pytest.raises(InputError, match=f"in query {odd}, line {5 * odd + 5} do not count up"):
        rr(file(run), {q: {"d1"} for q in range(40)})


@pytest.mark.usefixtures("small_blocks")
def test_first_rows_that_look_like_ranks_do_not_decide():
    run = "".join(f"{q}\ta\t1\n" for q in range(99)) + "q\tb\t0.5\nq\ta\t0.75\nq\tc\t0.25\n"
    scores = evalkit.score(file(run), A, "RR")
    assert (scores.summary, scores.inputs["run"].direction) == ({"RR": 1}, "score")


@pytest.mark.parametrize("row", range(298, 304))
def test_another_systems_row_is_seen_wherever_it_stands(row):
    run = "".join(
        f"q Q0 d{n} 1 5.5 other\n" if n == row else f"q Q0 d{n} {n + 1} {900 - n}.5 mine\n" for n in range(800)
    )
    with pytest.raises(InputError, match=f"lines 1 and {row + 1}: query q has the rankings of several systems"):
        rr(file(run))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("form", [json_lines, list, pandas.DataFrame])
def test_keys_that_come_late(form):
    early = [{"qid": f"q{n}", "docno": "x"} for n in range(30)]
    qrels = evalkit.load_qrels(form([*early, {"qid": "q", "docno": "a", "relevance": 2}]))
    assert (qrels.to_dict(), "30 rows have no grade" in qrels.notices[0]) == ({"q": {"a": 2}}, True)
    with pytest.raises(InputError, match=r"(line|row) 1: the score is (empty|not a number)"):
        rr(form([*early, {"qid": "q", "docno": "a", "score": 2.5}]))
    tagged = [row | {"score": 1.5} for row in early] + [{"qid": "q0", "docno": "a", "score": 2.5, "system": "B"}]
    with pytest.raises(InputError, match="several systems"):
        rr(form(tagged))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "form", [dict, lambda it: file(json.dumps(it)), lambda it: json_lines({"qid": q, "docs": it[q]} for q in it)]
)
def test_keys_that_come_late_in_lists(form):
    early = {f"q{n}": [{"id": "x"}] for n in range(30)}
    assert evalkit.load_qrels(form(early | {"q": [{"id": "a", "label": 0}]})).to_dict() == {"q": {"a": 0}}
    with pytest.raises(InputError, match=r"numbers for some queries|expected|an id must be"):
        evalkit.load_run(form({f"q{n}": ["x"] for n in range(30)} | {"q": {"b": 1.5, "a": 2.5}}))


@pytest.mark.parametrize(
    "run",
    [
        "q Q0 a 0 2.5\nq Q0 b 0 1.5\n",
        "q Q0 b 2 1.5\nq Q0 a 1 2.5\n",
        "q\ta\t1.0\nq\tb\t2.0\n",
        "q\ta\t70\nq\tb\t70\nq\tb2\t3\n".replace("q\tb\t", "q\tA\t"),
        "q a 1 2.5 mine\nq b 2 1.5 mine\n",
        "qid,docno,rank\nq,b,2.5\nq,c,2.5\nq,a,1\n",
        "qid,docno,position,clicked,title\nq,b,2,1,B\nq,a,1,0,A\n",
        "qid,user_id,query,docno,score\nq,7,shoes,a,2.5\nq,8,shoes,b,1.5\n",
    ],
)
def test_runs_that_have_one_reading(run):
    assert rr(file(run)) == 1


def test_queries_may_be_called_what_columns_are():
    run = {"user": {"a": 1.5}, "product": {"b": 2.5}}
    for form in (dict, lambda it: file(json.dumps(it))):
        assert rr(form(run), form({"user": {"a": 1}, "product": {"b": 1}})) == 1


@pytest.mark.parametrize(
    "qrels",
    [
        file("q,a,5.0,1700000100\n"),
        [("q", "a", 5, 874724710)],
        {"q": {"a": 1700000100}},
        {"qid": ["q"], "doc": ["a"], "rating": [1.7e12]},
    ],
)
def test_a_grade_is_no_timestamp(qrels):
    with pytest.raises(InputError, match="the size of a timestamp"):
        evalkit.load_qrels(qrels)


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: dict(enumerate(rows)),
        lambda rows: dict(enumerate(np.array(rows))),
        lambda rows: file(json.dumps(dict(enumerate(rows)))),
        lambda rows: pandas.DataFrame({"qid": [0, 1], "ids": list(np.array(rows))}),
        lambda rows: file(parquet_bytes({"qid": [0, 1], "ids": rows})),
    ],
)
def test_minus_one_in_a_list_is_padding(form):
    scores = evalkit.score(form([[1, 5, -1], [2, -1, -1]]), form([[1, -1, -1], [2, 3, -1]]), ["SetP", "SetR"])
    assert scores.summary == {"SetP": (1 / 2 + 1) / 2, "SetR": (1 + 1 / 2) / 2}


def test_two_matrices_of_whole_numbers():
    ids = np.array([[4, 9, 5]])
    assert rr((ids, np.array([[7, 7, 2]])), {0: {9}}) == 1 / 2
    with pytest.raises(InputError, match="either could be the ids"):
        rr((np.array([[3], [0]]), np.array([[0], [1]])), {0: {0}})


def test_an_option_is_obeyed_or_refused():
    near = {"q": {"a": 0.1, "b": 0.5}}
    assert rr(evalkit.load_run(near, rank_by="distance"), rank_by="distance") == 1
    with pytest.raises(InputError, match="is read already, so rank_by= cannot apply; give it to load_run"):
        rr(evalkit.load_run(near), rank_by="distance")
    matrices = np.array([[0, 1, 2]]), np.array([[0.5, 0.9, 0.1]])
    assert [rr(matrices, {0: {0, 2}}, rank_by=by) for by in (None, "score", "distance")] == [1, 1 / 2, 1]
    assert rr(evalkit.top_k(*matrices), {0: {1}}, rank_by="distance") == 1 / 3
    for options in ({"run_columns": "doc=url"}, {"qrels_columns": "grade=stars"}):
        with pytest.raises(InputError, match=r"no column is called (url|stars)"):
            rr(near, **options)
    with pytest.raises(InputError, match="has no columns"):
        rr(matrices, {0: {0}}, run_columns="doc=2")
    with pytest.raises(InputError, match="give it to load_qrels"):
        rr(near, evalkit.load_qrels(A), grades="1=2")


def test_ids_of_several_columns():
    run = pandas.DataFrame(
        {"user": 7, "day": [1, 1, 2], "file": list("aab"), "page": [1, 2, 1], "score": [0.9, 0.5, 0.5]}
    )
    expected = {"7#1": {"a#1": 0.9, "a#2": 0.5}, "7#2": {"b#1": 0.5}}
    for form in (run, file(run.to_csv(index=False))):
        assert evalkit.load_run(form, run_columns="query=user+day,doc=file+page").to_dict() == expected
    hits = {"q": [{"file": "a", "page": 1}, {"file": "a", "page": 2}]}
    assert rr(hits, {"q": {"a#2"}}, run_columns="doc=file+page") == 1 / 2


WORDS = {"q": {"a": "exact", "b": "Irrelevant", "c": " Partial", "d": None, "e": "3", "f": 4}}


@pytest.mark.parametrize(
    "qrels",
    [
        WORDS,
        file(json.dumps(WORDS)),
        file("qid,docno,label\n" + "".join(f"q,{doc},{word or ''}\n" for doc, word in WORDS["q"].items())),
        pandas.DataFrame({"qid": "q", "docno": list(WORDS["q"]), "label": list(WORDS["q"].values())}),
    ],
)
def test_grades_as_words(qrels):
    read = evalkit.load_qrels(qrels, grades="Exact=2,Partial=1,Irrelevant=0,4=3")
    assert read.to_dict() == {"q": {"a": 2, "b": 0, "c": 1, "e": 3, "f": 3}}
    assert "1 row has no grade and is unjudged" in read.notices[0]
    with pytest.raises(InputError, match=r"the grade is not a number: .?.?Partial.*grades="):
        evalkit.load_qrels(qrels, grades="Exact=2,Irrelevant=0")


def test_an_unnamed_column_of_ranks_is_reported_as_ranks(write):
    read = evalkit.score(write("run", "q\ta\t1\nq\tb\t2\n"), {"q": {"b": 1}}, "RR").inputs["run"].to_dict()
    assert (read["columns"], read["direction"]) == ({"query": "1", "doc": "2", "rank": "3"}, "rank")


def test_results_say_how_the_input_was_read(cli, write):
    files = write("run", "Topic;Doc ID;distance\nq;a;0,1\n"), write("qrels", "q 0 a 1\n")
    expected = {
        "run": {
            "format": "csv",
            "columns": {"query": "Topic", "doc": "Doc ID", "score": "distance"},
            "direction": "distance",
        },
        "qrels": {"format": "trec", "columns": {"query": "1", "doc": "3", "grade": "4"}},
    }
    assert [cli(command, *files, "--format=json").json["inputs"] for command in ("score", "check")] == [expected] * 2
    assert (
        "Read the run as csv with query=Topic,doc=Doc ID,score=distance, the lowest distance first."
        in cli("check", *files).out
    )


@pytest.mark.parametrize(
    ("run", "qrels", "options", "notice"),
    [
        ({"q": ["a"]}, A | {"r": {"a": 1}}, {}, "1 judged query has no results"),
        ({"q": ["b"]}, A, {}, "no retrieved document is judged"),
        ({"q": {"a": 0.5, "b": 0.5}}, A, {}, "can move RR from 0.5000 to 1.0000"),
        (
            file("q Q0 a 1 2.5 x\nq Q0 b 2 0.5 x\nq Q0 c 3 1.5 x\n"),
            A,
            {},
            "the ranks disagree with the scores in 1 place",
        ),
        ({"q": ["a", "b", "a"]}, A, {"duplicates": "best"}, "1 row repeats a document"),
        ({"q": ["a"]}, file("q 0 a 1\nq 0 a 1\n"), {}, "1 repeated judgment counts once"),
    ],
)
def test_a_doubt_is_one_warning_from_the_callers_line(run, qrels, options, notice):
    for score in (evalkit.score, lambda run, qrels, *it, **more: evalkit.Evaluator(qrels, *it, **more).score(run)):
        with pytest.warns(InputWarning, match=notice) as caught:
            scores = score(run, qrels, "RR", **options)
        assert [(str(each.message), each.filename) for each in caught] == [(scores.notices[0], __file__)]


def test_other_functions_warn_too():
    rising, qrels = {"q": {"a": 0.1, "b": 0.5}, "r": {"a": 1.5}}, A | {"r": {"a": 1}}
    for call in (
        lambda: evalkit.Evaluator(A, "RR").score_query("q", rising["q"]),
        lambda: evalkit.load_run(rising),
        lambda: evalkit.fuse([rising, rising]),
        lambda: evalkit.compare([rising, {"q": ["a"], "r": ["a"]}], qrels, "RR"),
    ):
        with pytest.warns(InputWarning) as caught:
            call()
        assert any("as distances do" in str(each.message) for each in caught)


@pytest.mark.usefixtures("ir_datasets_home")
def test_what_only_informs_is_no_warning(cli, write):
    qrels = evalkit.load_qrels("beir/scifact/test")
    with warnings.catch_warnings(action="error"):
        scores = evalkit.score({query: list(docs) for query, docs in qrels.to_dict().items()}, qrels)
        assert ["selects the beir convention" in notice for notice in scores.notices] == [True]
        assert (
            "note: no retrieved document"
            in cli("score", write("run", "q Q0 b 1 1 x\n"), write("qrels", "q 0 a 1\n")).err
        )


def test_ties_that_move_little_or_are_settled_get_no_notice():
    deep = {"q": {f"d{n}": -n for n in range(200)} | {"a": -199}}
    assert not evalkit.score(deep, A, "RR").notices
    assert not evalkit.score({"q": {"a": 0.5, "b": 0.5}}, A, "RR", ties="file").notices
    assert not evalkit.score((np.array([[0, 1]]), np.ones((1, 2))), {0: {0}}, "RR").notices
