"""Inputs that have a second, wrong reading which would score without complaint."""

import json
import warnings
from collections import OrderedDict, namedtuple

import numpy as np
import pandas
import polars
import pyarrow
import pytest

import evalkit
from evalkit import InputError
from tests.inputs.support import file, parquet_bytes

RUN, QRELS = {"1": ["a", "b"], "2": ["c"]}, {"1": {"b"}, "2": {"c"}}
ROWS = {"qid": [1, 1, 2], "docno": ["a", "b", "c"]}


def rr(run, qrels=QRELS, **options):
    return evalkit.score(run, qrels, "RR", **options).summary["RR"]


@pytest.mark.parametrize("ids", [{1: 0, 0: 1}, {0: "a", 1: "b"}, {"a", "b"}, "ab"])
@pytest.mark.parametrize("keyword", ["docs", "queries"])
def test_top_k_takes_ids_in_order_only(keyword, ids):
    with pytest.raises(InputError, match=f"{keyword} (is a dict|must be a list)"):
        evalkit.top_k([[0, 1], [1, 0]], **{keyword: ids})


def test_whole_scores_before_the_ids():
    with pytest.raises(InputError, match="either could be the ids"):
        rr((np.array([[9, 4, 2]]), np.array([[4, 9, 5]])), {0: {4}})


@pytest.mark.parametrize(("scores", "count"), [([0.1, 0.9, 0.5], 1), ([0.1, 0.5, 0.5], 0), ([0.9, 0.5, 0.1], 0)])
def test_an_unsorted_matrix_gets_a_notice(scores, count):
    run = np.array([[1, 2, 3, -1]]), np.array([[*scores, 0.3]])
    assert sum("not sorted" in each for each in evalkit.score(run, {0: {2}}, "RR").notices) == count


def test_rows_of_a_matrix_keep_their_padding():
    run, truth = np.array([[5, 6, -1, -1]]), np.array([[6, -1]])
    scores = evalkit.score(dict(enumerate(run)), dict(enumerate(truth)), ["SetP", "R@4"])
    assert scores.summary == {"SetP": 0.5, "R@4": 1}
    with pytest.raises(InputError, match=r"dict\(enumerate\(matrix\)\)"):
        rr(run, truth)


@pytest.mark.parametrize("lists", [[[1, 2, 3], [2, 5, 4]], [["3f", "a9"], ["b", "07"]], [[1], [2, 3]]])
@pytest.mark.parametrize("load", [evalkit.load_run, evalkit.load_qrels])
def test_bare_lists_are_neither_rows_nor_rankings(load, lists):
    with pytest.raises(InputError, match="each query's documents or the rows"):
        load(lists)


@pytest.mark.parametrize(
    "rows",
    [[[1, 7, 0.5], [1, 8, 0.25]], [["1", "7", "0.5"], ["1", "8", "0.25"]], [["1", "Q0", "8", "1", "3", "x"]]],
)
def test_lists_whose_columns_differ_are_rows(rows):
    assert rr(rows, {1: {8}}) == 1 / len(rows)


def test_distances_in_pairs_are_refused_as_in_json():
    pairs, evaluator = [(doc, at / 10) for at, doc in enumerate("bacdefghi")], evalkit.Evaluator({"1": {"b"}}, "RR")
    for score in (lambda: evaluator.score({"1": pairs}), lambda: evaluator.score_query("1", pairs)):
        with pytest.raises(InputError, match="as distances do"):
            score()
    assert [rr({"1": pairs}, {"1": {"b"}}, rank_by=by) for by in ("distance", "score")] == [1, 1 / 9]
    assert evaluator.score_query("1", pairs[::-1]) == {"RR": 1 / 9}
    assert evaluator.score_query("1", [{"id": "a"}, {"id": "b"}]) == {"RR": 1 / 2}


@pytest.mark.parametrize(
    ("rises", "falls", "outcome"), [(7, 0, "notice"), (8, 0, "refusal"), (19, 1, "refusal"), (18, 1, "")]
)
def test_where_rising_scores_begin_to_be_refused(rises, falls, outcome):
    run = {"1": {f"d{at}": at + 0.5 for at in range(rises + 1)} | {f"x{at}": -at for at in range(falls)}}
    assert not evalkit.score(run, {"1": {"d0"}}, rank_by="score").notices
    if outcome == "refusal":
        with pytest.raises(InputError, match="as distances do"):
            rr(run, {"1": {"d0"}})
    else:
        assert ["as distances do" in it for it in evalkit.score(run, {"1": {"d0"}}).notices] == [True] * bool(outcome)


def test_similarities_called_distances():
    hits = [{"qid": 1, "hits": [{"id": doc, "distance": 0.9 - at / 10} for at, doc in enumerate("abcdefghi")]}]
    with pytest.raises(InputError, match="the distances fall"):
        rr(hits)
    result = evalkit.check(hits, {1: {"a"}}, "RR")
    assert (result.counts, result.ties["RR"]["score"]) == ({"direction": 1}, 1)


def first_problem(run, qrels):
    raise InputError(evalkit.check(run, qrels).problems[0].message)


@pytest.mark.parametrize(
    "table",
    [
        ROWS | {"position": [1, 2, 1], "score": [2, 0, 1]},
        ROWS | {"score": [2.5, 1.5, 1.5], "clicked": [0, 1, 1]},
        {"qid": [1, 2], "doc_ids": [["a", "b"], ["c"]], "answer_id": ["b", "c"]},
        {"qid": [1], "docs": [[{"id": "a", "score": 2.5}, {"id": "b", "score": 1.5}]]},
    ],
)
def test_one_column_is_not_both_run_and_qrels(table, tmp_path):
    frame, path = pandas.DataFrame(table), tmp_path / "log.jsonl"
    frame.to_json(path, orient="records", lines=True)
    cause = "score and clicked could each be the grade" if "clicked" in table else "both the run and the qrels"
    for run, qrels in ((frame, frame), (frame, frame.copy()), (path, str(path)), (path, frame)):
        for function in (evalkit.score, lambda run, qrels: evalkit.Evaluator(qrels).score(run), first_problem):
            with pytest.raises(InputError, match=cause):
                function(run, qrels)


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (ROWS | {"position": [1, 2, 1], "score": [0, 2, 1]}, {"rank_by": "rank"}, 0.75),
        (ROWS | {"score": [2.5, 1.5, 1.5], "clicked": [0, 1, 1]}, {"qrels_columns": "grade=clicked"}, 0.75),
        ({"qid": [1], "retrieved": [["a", "b"]], "gold": ["b"]}, {"qrels_columns": "doc=gold,grade=none"}, 0.5),
        ({"qid": [1], "docs": [[{"id": "a", "score": 2, "label": 0}, {"id": "b", "score": 1, "label": 1}]]}, {}, 0.5),
        (ROWS | {"score": [0, 2, 1]}, {}, 1),
    ],
)
def test_one_table_with_columns_for_each_side(table, options, expected):
    frame = pandas.DataFrame(table)
    assert rr(frame, frame, **options) == expected


def test_records_with_an_unknown_grade_are_not_all_relevant():
    docs = [{"id": "a", "clicked": 0, "title": "A"}, {"id": "b", "clicked": 1, "title": "B"}]
    for qrels in ({"1": docs}, [{"qid": "1", "docs": docs}], file(json.dumps({"1": docs}))):
        with pytest.raises(InputError, match="no grade column among clicked;"):
            rr(RUN, qrels)
        assert [rr(RUN, qrels, qrels_columns={"grade": it}) for it in ("clicked", "none")] == [0.5, 1]
    assert rr(RUN, [{"qid": "1", "positives": [{"id": "b", "source": "wiki"}]}]) == 0.5
    assert rr(RUN, [{"qid": "1", "docs": docs, "labels": [0, 1]}]) == 0.5


def test_interactions_need_no_grade():
    liked = {"userId": [1, 2], "movieId": ["b", "c"]}
    assert rr(RUN, liked | {"timestamp": [0, 5]}) == 0.75
    assert rr(RUN, liked | {"price": [0, 5]}, qrels_columns="grade=none") == 0.75
    assert rr(RUN, file("1 b 0\n2 c 5\n"), qrels_columns="grade=none") == 0.75


def test_series_and_lazy_frames():
    frame = pandas.DataFrame(ROWS | {"score": [2.5, 1.5, 1.5]})
    assert rr(frame.groupby("qid").docno.apply(list), pandas.Series(QRELS)) == 0.75
    assert rr(frame.set_index(["qid", "docno"]).score) == 0.75
    with warnings.catch_warnings(action="error"):
        assert rr(polars.from_pandas(frame).lazy()) == 0.75


@pytest.mark.parametrize("form", [pandas.DataFrame, lambda columns: file(parquet_bytes(columns))])
def test_check_reads_a_table_with_several_tags(form):
    table = ROWS | {"score": [2.5, 1.5, 1.5]}
    assert evalkit.check(form(table | {"system": ["fold1", "fold1", "fold2"]}), QRELS).counts == {"tags": 1}
    (problem,) = evalkit.check(form(table | {"system": ["A", "B", "A"]}), QRELS).problems
    assert (problem.kind, problem.lines) == ("systems", (1, 2))


def test_convert_knows_ratings_for_qrels(cli, write):
    assert cli("convert", write("judged.csv", "Query,Document,Rating\nq,a,2\n")).out == "q 0 a 2\n"
    with pytest.raises(InputError, match="no score column"):
        evalkit.convert(write("run.csv", "qid,docno,bm25\nq,a,2\n"), "-")


def test_named_pairs_and_ordered_records():
    hit = namedtuple("Hit", "docid score")
    assert rr({"1": [hit("a", 2), hit("b", 1)]}, {"1": [hit("a", 0), hit("b", 1)]}) == 0.5
    assert rr({"1": [OrderedDict(id="a"), OrderedDict(id="b")]}, {"1": {"b"}}) == 0.5


def test_an_empty_table_on_both_sides():
    empty = file(parquet_bytes(pyarrow.table({"qid": [1], "docs": [["a"]], "note": [1]}).slice(0, 0)))
    with pytest.raises(InputError, match="empty"):
        rr(empty, empty)
