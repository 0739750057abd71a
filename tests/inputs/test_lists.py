"""Tables with a row to each query."""

import json

import numpy as np
import pandas
import polars
import pyarrow
import pytest

import evalkit
from evalkit import InputError
from tests.inputs.support import EXPECTED, QRELS, RUN, file, parquet_bytes

DOCS = [list(docs) for docs in RUN.values()]
MIXED = [[docs[1], docs[0], docs[2]] for docs in DOCS]
SCORES = [[RUN[query][doc] for doc in docs] for query, docs in zip(RUN, MIXED, strict=True)]
PAIRS = [list(zip(*each, strict=True)) for each in zip(MIXED, SCORES, strict=True)]
RELEVANT = [["b"], ["d"]]
RUNS = {
    "ids": {"doc_ids": DOCS, "latency": [0.5, 0.7]},
    "ids under a single name": {"item_id": DOCS, "latency": [0.5, 0.7]},
    "scores": {"docs": MIXED, "scores": SCORES},
    "distances": {"docs": MIXED, "distances": [[10 - score for score in each] for each in SCORES]},
    "ranks": {"docs": MIXED, "ranks": [[2, 1, 3]] * 2},
    "records": {"hits": [[{"id": d, "score": s, "meta": {"n": 1}} for d, s in each] for each in PAIRS]},
    "records with stars": {"results": [[{"id": d, "rating": n} for n, d in enumerate(each)] for each in DOCS]},
    "ALS": {"recommendations": [[{"movieId": d, "rating": s} for d, s in each] for each in PAIRS]},
    "dicts": {"results": [dict(each) for each in PAIRS]},
    "beside the answer": {"doc_id": ["b", "d"], "retrieved_ids": DOCS},
}


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def json_lines(columns):
    return file("\n".join(map(json.dumps, records(columns))))


FORMS = {
    "JSON Lines": json_lines,
    "JSON": lambda columns: file(json.dumps(records(columns))),
    "Parquet": lambda columns: file(parquet_bytes(columns)),
    "pandas": pandas.DataFrame,
    "Polars": lambda columns: polars.from_arrow(pyarrow.table(columns)),
    "records": records,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("layout", RUNS)
def test_runs(layout, form):
    assert evalkit.score(FORMS[form]({"user_id": list(RUN)} | RUNS[layout]), QRELS, "RR").per_query == EXPECTED


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "names", [("retrieved", "relevant"), ("doc_ids", "ground_truth"), ("retrieved_context_ids", "relevant_doc_ids")]
)
def test_a_log_serves_as_both_run_and_qrels(names, form):
    log = {"question": list(RUN), names[0]: MIXED, "scores": SCORES, names[1]: RELEVANT}
    log |= {"prediction": ["Paris", "1969"], "score": [0.5, 0.9], "rating": [5, 1]}
    assert evalkit.score(FORMS[form](log), FORMS[form](log), "RR").per_query == EXPECTED


@pytest.mark.parametrize("form", FORMS)
def test_graded_qrels(form):
    qrels = {"qid": list(QRELS), "docs": [["a", "b"], ["d", "7"]], "labels": [[0, 2], [1, 1]]}
    assert evalkit.load_qrels(FORMS[form](qrels)).to_dict() == QRELS


@pytest.mark.parametrize("form", FORMS)
def test_empty_and_missing_lists_are_empty_rankings(form):
    run = {"qid": ["1", "2", "3"], "docs": [[], None, [7, 8]], "scores": [[], None, [0.5, 0.25]]}
    assert evalkit.load_run(FORMS[form](run)).to_dict() == {"1": {}, "2": {}, "3": {"7": 0.5, "8": 0.25}}


@pytest.mark.parametrize(
    "lists",
    [
        pyarrow.array([[(7, 0.25), (8, 0.5)]], pyarrow.map_(pyarrow.int64(), pyarrow.float64())),
        pyarrow.array([[8, 7]], pyarrow.list_(pyarrow.int32(), 2)),
        [[(7, 0.25), (8, 0.5)]],
        pandas.Series([np.array([8, 7])]),
        [[8, "7"]],
    ],
    ids=["map", "fixed size", "pairs", "NumPy", "mixed"],
)
def test_other_kinds_of_lists(lists):
    assert evalkit.score({"user": [1], "items": lists}, {1: {7}}, "RR").summary == {"RR": 0.5}


def test_chosen_columns():
    log = json_lines({"search": list(RUN), "shown": MIXED, "bm25": SCORES})
    assert evalkit.score(log, QRELS, "RR", run_columns="query=search,doc=shown,score=bm25").per_query == EXPECTED
    log = json_lines({"qid": list(RUN), "hits": [[{"url": d, "bm25": s} for d, s in each] for each in PAIRS]})
    assert evalkit.score(log, QRELS, "RR", run_columns="doc=url,score=bm25").per_query == EXPECTED


@pytest.mark.parametrize(
    ("kind", "columns", "message"),
    [
        ("run", {"docs": DOCS, "scores": [[3, 2, 1], [1]]}, "line 2: scores does not have one number for each"),
        ("run", {"docs": DOCS, "scores": [[3, 2, 1], [2, None, 1]]}, "line 2: the score is empty"),
        ("run", {"docs": [["a"], ["b", None]]}, "line 2: the document id is empty"),
        ("qrels", {"docs": DOCS, "grade": [2, 0]}, "grade does not hold a list"),
        ("qrels", {"positives": DOCS, "scores": SCORES}, "no grade column"),
        ("run", {"relevant_ids": RELEVANT}, "no doc column"),
        ("qrels", {"retrieved_ids": DOCS}, "no doc column"),
        ("qrels", {"doc_ids": DOCS, "scores": SCORES}, "no grade column"),
        ("qrels", {"doc_ids": DOCS, "clicked": RELEVANT}, "no grade column"),
    ],
)
def test_refusals(kind, columns, message):
    with pytest.raises(InputError, match=message):
        getattr(evalkit, f"load_{kind}")(json_lines({"qid": list(RUN)} | columns))


def test_sets_are_qrels_and_no_ranking():
    frame = pandas.DataFrame({"user": ["q1", "q2"], "items": [{"b"}, {"d", "7"}]})
    assert evalkit.score(RUN, frame, "RR").per_query == EXPECTED
    with pytest.raises(InputError, match="sets, which have no order"):
        evalkit.load_run(frame)
