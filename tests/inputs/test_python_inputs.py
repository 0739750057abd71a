import ir_measures
import numpy as np
import pandas
import polars
import pyarrow
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit import InputError
from evalkit.core.integer_ids import integer_ids
from evalkit.inputs.objects import matrices
from tests.inputs.support import EXPECTED, QRELS, QRELS_ROWS, RUN, RUN_ROWS

FRAME = pandas.DataFrame(RUN_ROWS, columns=["qid", "docno", "rank", "score"])
RUNS = {
    "pandas": lambda: FRAME.sample(frac=1, random_state=0),
    "pandas with an index": lambda: FRAME.set_index(["qid", "docno"]),
    "pandas categories": lambda: FRAME.astype({"qid": "category", "docno": "category"}),
    "pandas ranks": lambda: FRAME.drop(columns="score"),
    "Polars": lambda: polars.from_pandas(FRAME),
    "Polars lists": lambda: polars.from_pandas(FRAME).group_by("qid").agg("docno", "score"),
    "Arrow": lambda: pyarrow.table(FRAME),
    "Arrow in chunks": lambda: pyarrow.concat_tables([pyarrow.table(FRAME[:2]), pyarrow.table(FRAME[2:])]),
    "Arrow stream": lambda: pyarrow.table(FRAME).to_reader(),
    "columns": lambda: FRAME.to_dict("list"),
    "records": lambda: FRAME.to_dict("records"),
    "named tuples": lambda: (ir_measures.ScoredDoc(q, d, s) for q, d, _, s in RUN_ROWS),
    "tuples": lambda: [(q, d, s) for q, d, _, s in RUN_ROWS],
    "tuples with ranks": lambda: [(q, d, r) for q, d, r, _ in RUN_ROWS],
    "lists": lambda: {query: list(docs) for query, docs in RUN.items()},
    "matrix of strings": lambda: evalkit.top_k([list(docs) for docs in RUN.values()], queries=list(RUN)),
}
ALL_QRELS = {
    "pandas": lambda: pandas.DataFrame(QRELS_ROWS, columns=["q_id", "doc_id", "score"]),
    "named tuples": lambda: (ir_measures.Qrel(*row) for row in QRELS_ROWS),
    "tuples": lambda: QRELS_ROWS,
    "sets": lambda: {"q1": {"b"}, "q2": {"d"}},
}


@pytest.mark.parametrize("form", RUNS)
def test_runs(form):
    assert evalkit.score(RUNS[form](), QRELS, "RR").per_query == EXPECTED


@pytest.mark.parametrize("form", ALL_QRELS)
def test_qrels(form):
    assert evalkit.score(RUN, ALL_QRELS[form](), "RR").per_query == EXPECTED


SUBTOPICS = [("q", "a", 1, "1"), ("q", "a", 0, "2"), ("q", "b", 1, "2")]


@pytest.mark.parametrize(
    "qrels",
    [
        [ir_measures.Qrel(*row) for row in SUBTOPICS],
        pandas.DataFrame(SUBTOPICS, columns=["qid", "docno", "label", "subtopic"]),
        {"q": {1: {"a": 1}, 2: {"a": 0, "b": 1}}},
    ],
)
def test_subtopics(qrels):
    assert evalkit.score({"q": ["a", "b"]}, qrels, ["StRecall@1", "StRecall@2"]).summary == {
        "StRecall@1": 0.5,
        "StRecall@2": 1,
    }


def test_whole_numbers_are_ids():
    run = pandas.DataFrame({"user_id": [5, 5, 60], "item_id": [10, 9, -3], "score": [1, 1, 1]})
    assert evalkit.score(run, {"5": {"10": 1}, 60: {-3}}, "RR").per_query == {"5": {"RR": 0.5}, "60": {"RR": 1}}


def test_dicts_of_distances():
    run = {"q": {"near": 0.1, "far": 0.9}}
    assert [
        evalkit.score(run, {"q": {"near"}}, "RR", rank_by=by).summary["RR"] for by in (None, "distance", "file")
    ] == [0.5, 1, 1]


IDS = np.array([[3, 9, 5], [7, -1, -1], [-1, -1, -1]])
RELEVANT = {0: {3}, 1: {-1, 8}, 2: {1}}


@pytest.mark.parametrize(
    "run",
    [
        (IDS, np.array([[3, 2, 1], [1, -3e38, -3e38], [np.nan] * 3], np.float32)),
        (IDS, np.ones((3, 3))),
        (np.array([[0.1, 0.2, 0.3]] * 3), IDS),
        (IDS.tolist(), np.ones((3, 3)).tolist()),
        IDS,
        IDS.astype(np.uint32),
    ],
    ids=["scores", "tied scores", "FAISS distances", "lists", "ids alone", "unsigned"],
)
@pytest.mark.parametrize("block_cells", [3, 1000])
def test_the_order_of_a_matrix_is_the_ranking(run, block_cells, monkeypatch):
    monkeypatch.setattr(matrices, "_BLOCK_CELLS", block_cells)
    values = evalkit.score(run, RELEVANT, ["RR", "NumRet"]).values
    assert (values["RR"].tolist(), values["NumRet"].tolist()) == ([1, 0, 0], [3, 1, 0])


def test_a_matrix_keeps_its_scores_for_a_threshold():
    run = np.array([[1, 2]]), np.array([[0.9, 0.2]])
    assert list(evalkit.score(run, {0: {1: 1, 2: 0}}, "Accuracy(threshold=0.5)").summary.values()) == [1]


def test_sparse_qrels():
    liked = scipy.sparse.coo_array(([1, 1], ([0, 1], [9, 7])))
    assert evalkit.score(IDS, liked, "RR").per_query == {"0": {"RR": 0.5}, "1": {"RR": 1}}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: evalkit.top_k(IDS, np.ones((3, 2))), "shape"),
        (lambda: evalkit.top_k(IDS * 1.0), "whole numbers or strings"),
        (lambda: evalkit.top_k(IDS, queries=["a", "b"]), "2 query ids for a matrix of 3 rows"),
        (lambda: evalkit.top_k(IDS, queries=["a", "b", "a"]), "same query id"),
        (lambda: evalkit.top_k(IDS, docs=["a"]), "holds 9"),
        (lambda: evalkit.top_k([[1, 2], [3]]), "pad them with -1"),
        (lambda: np.array([[4, 4]]), "retrieved twice"),
        (lambda: FRAME.assign(score=np.nan), "row 1: the score"),
        (lambda: FRAME.assign(docno=1.5), "floats"),
        (lambda: iter([]), "no rows"),
        (lambda: (np.array([[0, 1, 2]]), np.array([[3, 9, 5]])), "either could be the ids"),
        (lambda: 7, "not int"),
        (lambda: ["a", "b"], "tuples of one length"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(InputError, match=message):
        evalkit.score(make(), RELEVANT)


@given(st.lists(st.integers(0, 2**64 - 1) | st.sampled_from([0, 9, 10, 9999, 10_000, 10**9 - 1, 10**9])))
def test_integer_ids_are_decimal_text(numbers):
    assert integer_ids(np.array(numbers, np.uint64)).tolist() == list(map(str, numbers))
