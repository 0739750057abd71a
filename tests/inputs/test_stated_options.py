"""An option that says what the numbers mean applies to the right column and the right runs, or is refused."""

import numpy as np
import pytest

import evalkit
from evalkit import InputError
from evalkit.inputs.files import InputFile
from tests.inputs.support import file

A = {"q": {"a": 1}}
DOCS = "abcdefghij"
FALLING = {"q": {doc: 9.5 - place for place, doc in enumerate(DOCS)}}
RISING = {"q": {doc: 0.05 + place / 10 for place, doc in enumerate(DOCS)}}
TOGETHER = {
    "compare": lambda runs, **options: evalkit.compare(runs, A | {"r": {"a": 1}}, "RR", **options),
    "fuse": evalkit.fuse,
    "overlap": lambda runs, **options: evalkit.overlap(*runs.values(), **options),
    "interleave": evalkit.interleave,
}


def rr(run, qrels=A, **options):
    return evalkit.score(run, qrels, "RR", **options).summary["RR"]


def response(*hits):
    return {"hits": {"hits": [{"_id": doc, "_score": score, "_source": {"ltr": ltr}} for doc, score, ltr in hits]}}


@pytest.mark.parametrize("function", TOGETHER)
def test_distance_for_all_runs_does_not_reverse_one_of_scores(function):
    with pytest.raises(InputError, match="fall as scores do"):
        TOGETHER[function]({"bm25": FALLING, "dense": RISING}, rank_by="distance")


def test_nor_does_it_reverse_a_matrix():
    ids, rising = np.array([[0, 1, 2]]), np.array([[0.1, 0.2, 0.3]])
    with pytest.raises(InputError, match="fall as scores do"):
        evalkit.fuse({"products": (ids, 1 - rising), "l2": (ids, rising)}, rank_by="distance")


def test_the_remedy_is_to_convert_the_distances(tmp_path):
    evalkit.convert(RISING, dense := tmp_path / "dense.txt", kind="run", rank_by="distance")
    assert rr(evalkit.fuse({"bm25": FALLING, "dense": dense})) == 1
    assert rr(evalkit.fuse({"one": RISING, "two": RISING}, rank_by="distance")) == 1


def test_one_run_may_list_its_distances_worst_first():
    assert rr(FALLING, rank_by="distance") == 1 / 10


def test_distance_means_the_column_of_distances():
    table = {"qid": ["q"] * 3, "docno": list("abc"), "score": [0.5, 0.9, 0.1], "distance": [0.1, 0.5, 0.9]}
    assert [rr(table), rr(table, rank_by="distance")] == [1 / 2, 1]


def test_a_distance_named_as_the_score_needs_its_direction():
    table = {"qid": ["q"] * 3, "docno": list("acb"), "distance": [0.1, 0.9, 0.5]}
    with pytest.raises(InputError, match="called a distance"):
        rr(table, run_columns="score=distance")
    assert [rr(table, run_columns="score=distance", rank_by=each) for each in ("distance", "score")] == [1, 1 / 3]


def test_scores_do_not_serve_as_ranks():
    with pytest.raises(InputError, match="fractions"):
        rr({"q": response(("a", 2.5, 0), ("b", 1.5, 0))}, rank_by="rank")
    assert rr({"q": {"b": 2, "a": 1}}, rank_by="rank") == 1


def test_a_named_score_overrules_the_order_of_a_response():
    run = {"q": response(("a", 3, 0.1), ("b", 2, 0.9), ("c", 1, 0.5))}
    assert [rr(run), rr(run, run_columns="score=hits.hits._source.ltr")] == [1, 1 / 3]


def test_grades_need_a_column():
    with pytest.raises(InputError, match="has no grades"):
        rr(FALLING, {"q": ["a"]}, grades="Exact=2")


def test_each_of_several_responses_may_name_its_query():
    hits = response(("b", 2, 0), ("a", 1, 0))
    assert rr([{"took": 1, "responses": [hits | {"query_id": "q"}]}]) == 1 / 2
    with pytest.raises(InputError, match="does not say which query"):
        rr([hits])


def test_a_score_beside_a_deep_id_is_read():
    hits = [{"doc": {"id": doc, "score": score}} for doc, score in (("a", 0.5), ("b", 0.9), ("c", 0.1))]
    assert rr([{"query_id": "q", "hits": hits}], run_columns="doc=hits.doc.id") == 1 / 2


def test_a_path_starts_within_each_query():
    found = {"q": {"question": "?", "contexts": [{"docid": doc, "score": 1, "has_answer": doc == "a"} for doc in "ba"]}}
    assert rr(found, found, qrels_columns="doc=contexts.docid,grade=contexts.has_answer") == 1 / 2


def test_an_unknown_key_of_numbers_may_be_the_grade():
    truth = [{"query_id": "q", "ground_truth": [{"id": "b", "human": 1}, {"id": "a", "human": 0}]}]
    with pytest.raises(InputError, match="no grade column"):
        rr(FALLING, truth)
    assert rr(FALLING, truth, qrels_columns="grade=ground_truth.human") == 1 / 2


def test_a_batch_of_lists_is_not_a_list_of_pairs():
    with pytest.raises(InputError, match="lists within lists"):
        rr([{"query": "q", "ids": [["b", "a"]], "distances": [[0.1, 0.3]]}])


@pytest.mark.parametrize(
    ("content", "as_released"),
    [
        (b'{"query_id":"q","ground_truth":[{"id":"a","human":1},{"id":"b","human":0}]}', {"a": 1, "b": 1}),
        (b'{"query_id":"q","doc_ids":[["a",1],["b",0]],"labels":[1,0]}', {"a": 1, "b": 0}),
    ],
)
def test_qrels_that_a_server_has_stored_still_open(content, as_released):
    stored = InputFile(content, "qrels")
    stored.is_vouched = True
    assert evalkit.load_qrels(stored).to_dict() == {"q": as_released}


def test_a_page_is_seen_in_any_spelling_and_within_metadata():
    hits = [{"doc_id": "a", "metadata": {"page_number": page}} for page in (9, 3)]
    log = [{"query_id": "q", "retrieved": hits, "relevant": [{"doc_id": "a", "page": 3}]}]
    ours, theirs = "doc=retrieved.doc_id+retrieved.metadata.page_number", "doc=relevant.doc_id+relevant.page"
    with pytest.raises(InputError) as refusal:
        rr(log, log, duplicates="best")
    assert ours in str(refusal.value)
    assert theirs in str(refusal.value)
    assert rr(log, log, run_columns=ours, qrels_columns=theirs) == 1 / 2


def test_a_later_part_of_an_id_may_be_empty():
    run = {"qid": ["q", "q"], "file": ["a.pdf", "b.html"], "page": [3, None], "score": [0.9, 0.5]}
    qrels = file("qid,file,page,grade\nq,b.html,,1\nq,a.pdf,4,1\n")
    assert rr(run, qrels, run_columns="doc=file+page", qrels_columns="doc=file+page") == 1 / 2


@pytest.mark.parametrize(
    ("run", "qrels"),
    [
        ("Query Text,Doc ID,Doc Position\nq,b,1\nq,a,2\n", "q 0 a 1\n"),
        ("q b\nq a\n", '{"queries": [{"query_text": "q", "ratings": {"a": 1, "b": 0}}]}'),
        ("q b\nq a\n", '1    qid:q #    a; "mug"\n0    qid:q #    b; "mug"\n'),
    ],
)
def test_quepid_has_more_forms(run, qrels):
    assert rr(file(run), file(qrels)) == 1 / 2
