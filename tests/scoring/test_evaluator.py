"""The Python interface and the options, against hand arithmetic."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evalkit
from evalkit import InputError
from evalkit.inputs.load import load_run

QRELS = {"1": {"a": 1, "b": 0}, "2": {"c": 2}, "3": {"d": 1}}
RUN = {"1": {"b": 2.0, "a": 1.0}, "2": {"c": 1.0}, "9": {"z": 1.0}}


def rr(run, qrels=QRELS, **options):
    return evalkit.score(run, qrels, "RR", **options).summary["RR"]


def test_default_measures():
    labels = ["nDCG@10", "AP", "RR", "P@10", "R@100", "R@1000", "Judged@10"]
    assert list(evalkit.score(RUN, QRELS).summary) == labels


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 1.5 / 3),
        ({"queries": "shared"}, 1.5 / 2),
        ({"convention": "trec_eval9"}, 1.5 / 2),
        ({"convention": "trec_eval9", "queries": "judged"}, 1.5 / 3),
        ({"queries": [1, "3", "77"]}, 0.5 / 2),
        ({"depth": 1}, 1 / 3),
    ],
)
def test_the_query_set_and_depth(options, expected):
    assert rr(RUN, **options) == expected


def test_float32_ties_scores_but_leaves_a_threshold_alone():
    run = {"1": {"a": 20.0000002, "b": 20.0000001}}
    assert (rr(run, queries="shared"), rr(run, convention="trec_eval9")) == (1, 0.5)
    # As a float32, 0.1 lies above the threshold.
    scores = evalkit.score({"1": {"a": 0.5, "b": 0.1}}, QRELS, "Accuracy(threshold=0.1)", convention="trec_eval9")
    assert scores.summary == {"Accuracy(threshold=0.1)": 1}


@pytest.mark.parametrize(("ties", "rank"), [("id", 4), ("file", 3), ("best", 2), ("worst", 5)])
def test_tie_rules(ties, rank):
    run = {"q": {"top": 9, "z": 1, "m": 1, "y": 1, "b": 1}}
    assert rr(run, {"q": {"m": 1, "y": 0}}, ties=ties) == 1 / rank


def test_depth_comes_before_judged_only():
    run, qrels = {"q": ["x", "a", "y", "b"]}, {"q": {"a": 1, "b": 1}}
    assert evalkit.score(run, qrels, "AP", depth=3, judged_only=True).summary == {"AP": 0.5}


def test_duplicates_keep_their_best_score():
    run = {"q": [("a", 1), ("b", 5), ("a", 9), ("b", 5)]}
    assert evalkit.score(run, {"q": {"a"}}, ["RR", "NumRet"], duplicates="best").summary == {"RR": 1, "NumRet": 2}


@pytest.mark.parametrize("parent", ["::", {"x::1": "x", "x::2": "x", "q::1": "q", "d::e::1": "d::e", "y": "y"}])
def test_passages_and_self_matches_are_settled_before_cutoffs(parent):
    run = {"q": {"x::1": 9, "q::1": 8, "x::2": 7, "d::e::1": 6, "y": 5}}
    scores = evalkit.score(run, {"q": {"d::e": 1}}, ["RR@2", "NumRet"], parent=parent, drop_self=True)
    assert scores.summary == {"RR@2": 0.5, "NumRet": 3}


def test_ids_and_numbers_of_any_usual_type():
    qrels = {np.int64(1): {np.int32(10): np.float32(1), "007": 1}}
    for run in ({1: {9: 5, 10: np.float16(5), 7: 1}}, {"1": {"9": 5, 10: 5.0, "7": 1}}, {"1": np.array([9, 10, 7])}):
        assert evalkit.score(run, qrels, "AP").per_query == {"1": {"AP": 0.25}}


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ({}, "empty"),
        ({"1": {"a": float("nan")}}, "document a, query 1: the score is not a number"),
        ({"1": {"a": 1, "b": "two"}}, "document b, query 1: the score is not a number"),
        ({"1": {"a": None}}, "the score is empty"),
        ({"1": {1.5: 1}}, "a string or a whole number"),
        ({"1": {"5": 1, 5: 2}}, "retrieved twice"),
        ({"1": ["a", "a"]}, "retrieved twice"),
        ({"1": {"a", "b"}}, "sets, which have no order"),
        ({"1": "a"}, "not str"),
        ({"x": {"a": 1}}, "no query id is in both"),
    ],
)
def test_bad_runs_are_refused(run, cause):
    with pytest.raises(InputError, match=cause):
        rr(run, {"1": {"a": 1, "5": 1}})


@pytest.mark.parametrize(
    ("qrels", "measure", "cause"),
    [
        ({}, "AP", "empty"),
        ({"1": {"a": 0, "b": -1}}, "nDCG", "no grade is positive"),
        ({"1": {"a": 1}}, "AP(rel=2)", "no grade reaches rel=2"),
        ({"1": {"a": 0.5}}, "AP", "no grade reaches rel=1"),
        ({"1": {"a": float("inf")}}, "AP", "not finite"),
    ],
)
def test_meaningless_qrels_are_refused(qrels, measure, cause):
    with pytest.raises(InputError, match=cause):
        evalkit.score(RUN, qrels, measure)


def test_default_measures_that_no_grade_reaches_are_left_out():
    scores = evalkit.score(RUN, {"1": {"a": 0.5}})
    assert list(scores.summary) == ["nDCG@10", "Judged@10"]
    assert any("AP" in notice and "left out" in notice for notice in scores.notices)


def test_one_query_alone():
    evaluator = evalkit.Evaluator(QRELS, ["RR", "Accuracy"])
    assert evaluator.score_query(1, ["b", "a"]) == {"RR": 0.5, "Accuracy": 0.5}
    assert evaluator.score_query("1", []) == evaluator.score_query("1", {}) == {"RR": 0, "Accuracy": 0}
    with pytest.raises(InputError, match="not among the judged"):
        evaluator.score_query("9", ["a"])
    assert evaluator.score_queries({"3": ["d"], "9": ["d"]}).per_query == {"3": {"RR": 1, "Accuracy": 1}}
    assert evaluator.score_queries({"9": ["d"]}).per_query == {}


def test_an_order_alone_has_no_threshold():
    with pytest.raises(InputError, match="needs scores"):
        evalkit.score({"1": ["a"]}, QRELS, "Accuracy(threshold=-1)")


def test_an_evaluator_can_be_pickled_and_shared_between_threads():
    evaluator = evalkit.Evaluator(QRELS, "RR")
    runs = [{"1": [*map(str, range(rank - 1)), "a"]} for rank in range(1, 200)]
    runs[::2] = map(load_run, runs[::2])
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(evaluator.score, runs))
    assert [scores.per_query["1"]["RR"] for scores in results] == [1 / rank for rank in range(1, 200)]
    assert pickle.loads(pickle.dumps(evaluator)).score(RUN).summary == {"RR": 0.5}
    assert pickle.loads(pickle.dumps(results[1])).per_query["1"] == {"RR": 0.5}


def test_the_result_prints_and_converts():
    scores = evalkit.score({"<b>": ["a"]}, {"<b>": {"a": 1}, "2": {"a": 1}}, "RR")
    assert "RR       0.5000" in repr(scores)
    assert "1 judged query has no results" in repr(scores)
    assert "&lt;b&gt;" in scores.to_table(per_query=True)._repr_html_()
    assert scores.to_pandas()["RR"].to_dict() == {"<b>": 1, "2": 0}
    assert scores.to_table().to_arrow().to_pylist() == [{"measure": "RR", "value": 0.5}]
