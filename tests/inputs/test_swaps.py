"""A run and qrels given the wrong way round, where only their numbers can show it."""

import json

import pytest

import evalkit
from evalkit import InputError
from tests.inputs.support import file


def by_query(*numbers):
    return {f"q{query}": {f"d{doc}": it for doc, it in enumerate(each)} for query, each in enumerate(numbers)}


def beir(rows):
    return file("query-id\tcorpus-id\tscore\n" + "".join(f"{q}\t{d}\t{rows[q][d]}\n" for q in rows for d in rows[q]))


RUNS = {
    "counting down from 100": by_query(*[range(100, 0, -1)] * 2),
    "counting down from 5": by_query(*[range(5, 0, -1)] * 2),
    "impacts with ties": by_query(*[[3000 - 7 * (rank // 2) for rank in range(40)]] * 2),
    "in no order": by_query([12, 30, 7, 19], [8, 41, 15, 2]),
    "a few fractions": by_query([0.9, 0.5, 0.4, 0.1], [0.5]),
}
QRELS = {
    "binary": by_query([1, 0, 1], [1, 0]),
    "one judgment each": by_query([1], [1]),
    "graded with no ties": by_query([2, 0], [3, 1, 0]),
    "pairs": by_query([1, 0], [1, 0]),
}


@pytest.mark.parametrize("form", [dict, lambda rows: file(json.dumps(rows)), beir], ids=["dicts", "JSON", "BEIR"])
@pytest.mark.parametrize("qrels", QRELS)
@pytest.mark.parametrize("run", RUNS)
def test_the_wrong_way_round_is_refused(run, qrels, form):
    with pytest.raises(InputError, match="the run comes first"):
        evalkit.score(form(QRELS[qrels]), form(RUNS[run]), "nDCG")
    assert evalkit.score(form(RUNS[run]), form(QRELS[qrels]), "NumQ").summary == {"NumQ": 2}


PLAYS = by_query(*[[3, 250, 17, 1, 99, 42, 8, 5, 61, 2, 33, 12, 7]] * 2)


@pytest.mark.parametrize(
    ("run", "qrels", "top_grade"),
    [
        (by_query([1, 1, 1, 1], [1, 1, 1, 1]), by_query([3, 2, 1, 0], [3, 2, 1, 0]), 0),
        (by_query([1]), by_query([3, 2, 1]), 3),
        (by_query([2, 2, 1], [1, 1]), by_query([5, 4, 4, 1], [3, 4, 5]), 4),
        (by_query([1, 0]), by_query([100, 1]), 100),
        (by_query([3, 2, 1], [3, 2, 1]), PLAYS, 3),
        (by_query([3, 2, 1], [2, 1]), PLAYS, 3),
        (by_query([19, 5, 1], [8, 2]), PLAYS, 3),
        (by_query([0, -1], [0, -1]), PLAYS, 3),
        (by_query([0.5, 0.5], [0.5]), PLAYS, 126.5),
        ({"q0": ["d0"], "q1": ["d0"]}, PLAYS, 3),
    ],
)
def test_odd_but_right_numbers_are_scored(run, qrels, top_grade):
    assert evalkit.score(run, qrels, "DCG@1").summary == {"DCG@1": top_grade}


@pytest.mark.parametrize(
    "run",
    ["q0 Q0 d1 1 2 llm\nq0 Q0 d0 2 2 llm\n", "qid,docno,rank,score\nq0,d1,1,2\nq0,d0,2,2\n"],
    ids=["TREC", "ranked"],
)
def test_the_columns_of_a_run_outweigh_its_numbers(run, write):
    assert evalkit.Evaluator(PLAYS, "DCG@1").score(write("run", run)).per_query["q0"] == {"DCG@1": 250}
