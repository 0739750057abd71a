"""Slips that people make, each of which would otherwise give a wrong number or a misleading message."""

import json

import pandas
import pytest

import evalkit
from evalkit import InputError

RUN = {"q1": {"a": 3.5, "b": 2.5, "c": 1.5}, "q2": {"d": 0.9, "e": 0.4}}
QRELS = {"q1": {"a": 0, "b": 1, "c": 1}, "q2": {"e": 1}}


def test_qrels_first_is_refused_in_dicts_and_json(write):
    files = write("qrels.json", json.dumps(QRELS)), write("run.json", json.dumps(RUN))
    for qrels, run in [(QRELS, RUN), ({"q1": {"b": 1}, "q2": {"e": 1}}, RUN), files]:
        with pytest.raises(InputError, match="the run comes first"):
            evalkit.score(qrels, run, "nDCG")


def test_fractional_grades_can_be_scored():
    assert evalkit.score(QRELS, RUN, "DCG@1", rank_by="score").summary == {"DCG@1": (1.5 + 0.4) / 2}
    by_hand = {"q1": {"a": 3, "b": 2}, "q2": {"d": 3, "e": 2}}
    assert evalkit.score(by_hand, RUN, "DCG@1").summary == {"DCG@1": (3.5 + 0.9) / 2}


@pytest.mark.parametrize("step", [1, 0.5])
def test_rank_and_score_in_each_others_columns(write, step):
    run = write("run", "".join(f"q Q0 d{rank} {50 - rank * step:g} {rank} tag\n" for rank in range(1, 13)))
    with pytest.raises(InputError, match='run_columns="score=4"'):
        evalkit.score(run, {"q": {"d2"}}, "RR")
    assert evalkit.score(run, {"q": {"d2"}}, "RR", run_columns="score=4").summary == {"RR": 0.5}


def test_constant_scores_get_a_notice(write):
    run = write("run", "q Q0 a 1 0 tag\nq Q0 b 2 0 tag\n")
    assert "can move RR from 0.5000 to 1.0000" in evalkit.score(run, {"q": {"a"}}, "RR").notices[0]
    by_rank = evalkit.score(run, {"q": {"a"}}, "RR", rank_by="rank")
    assert (by_rank.summary, by_rank.notices) == ({"RR": 1.0}, [])


@pytest.mark.parametrize("cell", ["b,c", "b; c", "b|c", "b c", "['b']"])
def test_lists_as_text_are_refused(write, cell):
    table = pandas.DataFrame({"qid": ["q2", "q1"], "relevant_docs": ["e", cell]})
    for qrels in (write("qrels.csv", table.to_csv(index=False)), table):
        with pytest.raises(InputError, match="lists as text"):
            evalkit.score(RUN, qrels, "RR")


def test_an_empty_ranking_gets_a_notice():
    scores = evalkit.score(RUN | {"q1": {}}, QRELS, "RR")
    assert (scores.summary, scores.notices) == ({"RR": 0.25}, ["1 query has an empty ranking and scores 0: q1"])


def test_no_scored_query_has_no_summary():
    scores = evalkit.Evaluator(QRELS, "RR").score_queries({"other": ["a"]})
    assert scores.per_query == {}
    with pytest.raises(InputError, match="no judged query"):
        scores.to_dict()


@pytest.mark.parametrize("separator", ["_chunk_", "-chunk", "::passage", ".", "/", ".part"])
def test_a_separator_may_be_a_word(separator):
    run = {"q": [f"a{separator}1", f"a{separator}2", f"b{separator}1"]}
    assert evalkit.score(run, {"q": {"b"}}, "RR", parent=separator).summary == {"RR": 0.5}


def test_a_parent_table_may_have_a_short_name(write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map").write_text("x\ta\ny\ta\nz\tb\n")
    assert evalkit.score({"q": ["x", "y", "z"]}, {"q": {"b"}}, "RR", parent="map").summary == {"RR": 0.5}
    with pytest.raises(InputError, match=r"m\.gz"):
        evalkit.score(RUN, QRELS, "RR", parent="m.gz")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        *[(name, "persistence or a cutoff") for name in ("RBP.95", "RBP_80", "RBP_residual.8", "Compat.98")],
        *[(name, "one measure at a time") for name in ("RR,AP", "RR AP", "nDCG@10, AP", "P(rel=2)@5 AP")],
        ("ndcg@5,10", "write ndcg.5,10"),
        ("nDCG-10", "nDCG@10"),
        ("mrr_cut.10", "mean MRR"),
        ("Prec@3", "mean Precision"),
    ],
)
def test_names_get_the_right_advice(name, advice):
    with pytest.raises(InputError, match=advice):
        evalkit.score(RUN, QRELS, name)


def test_a_threshold_suffix_takes_any_letter_case():
    assert evalkit.score(RUN, {"q1": {"a": 1, "b": 2}}, "P@2-l2").summary == {"P@2-l2": 0.5}


def test_dicts_may_list_records_as_json_does():
    hits = {0: [], 1: [{"corpus_id": 3, "score": 0.9}, {"corpus_id": 4, "score": 0.5}]}
    assert evalkit.score(hits, {1: [{"doc_id": 4, "relevance": 1}]}, "RR").summary == {"RR": 0.5}


def test_ids_with_spaces_under_a_plural_name(write):
    run = write("run.csv", "qid,documents\nq,red shoe\nq,blue shoe\n")
    assert evalkit.score(run, {"q": {"blue shoe"}}, "RR").summary == {"RR": 0.5}


def test_an_open_file_is_told_to_be_a_path(write):
    with open(write("run", "q1 Q0 a 1 2 tag\n")) as file, pytest.raises(InputError, match="a run is a path"):
        evalkit.score(file, QRELS, "RR")


def test_whole_grades_come_back_as_ints_for_other_tools(write):
    qrels = evalkit.load_qrels(write("qrels", "q 0 a 2\nq 0 b 0.5\n"))
    assert json.dumps(qrels.to_dict()) == '{"q": {"a": 2, "b": 0.5}}'
