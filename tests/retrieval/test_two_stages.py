"""A run as a feature, a model's weights, and the rest of the first stage below the reranked documents."""

import numpy as np
import pytest

import evalkit
from tests.retrieval.support import EXAMPLE, by_name

DOCUMENTS = {"a": "cat", "b": "cat dog", "c": "cat dog fish"}
QUERIES = {"q": "cat", "r": "fish"}


def column(rows, name):
    return {pair: features[name] for pair, features in by_name(rows).items()}


def test_a_document_that_the_run_lacks_gets_its_querys_lowest_score():
    dense = {"q": {"b": -2.0, "other": -7.0, "c": -1.0}, "unasked": {"a": -9.0}}
    rows = evalkit.features(DOCUMENTS, queries=QUERIES, runs={"dense": dense})
    assert column(rows, "dense") == {("q", "a"): -7, ("q", "b"): -2, ("q", "c"): -1, ("r", "c"): -9}
    assert column(rows, "dense_retrieved") == {("q", "a"): 0, ("q", "b"): 1, ("q", "c"): 1, ("r", "c"): 0}
    assert any("lacks 2 of the 4 candidates" in notice for notice in rows.notices)
    assert any("has no results for 1 query: r" in notice for notice in rows.notices)


def test_ranks_are_a_feature_of_another_name_and_the_order_of_the_runs_does_not_matter():
    runs = {"z": {"q": ["c", "b"], "r": ["c"]}, "m": {"q": {"a": 0.5}}}
    rows = evalkit.features(DOCUMENTS, queries=QUERIES, runs=runs)
    assert rows.names[-4:] == ("m", "m_retrieved", "z_rank", "z_retrieved")
    assert column(rows, "z_rank") == {("q", "a"): 3, ("q", "b"): 2, ("q", "c"): 1, ("r", "c"): 1}


@pytest.mark.parametrize(
    ("option", "lines", "message"),
    [
        ("FILE", "q1 Q0 d1 1 1 s", "takes NAME=FILE"),
        ("bm25=FILE", "q1 Q0 d1 1 1 s", "there is a feature bm25 already"),
        ("7=FILE", "q1 Q0 d1 1 1 s", "starts with a letter"),
        ("x=FILE", "q1 Q0 D1 1 1 s", "holds none of the candidates"),
        ("x=FILE", "q1 Q0 d1 1 2 s\nq1 Q0 d1 2 1 s", "lines 1 and 2"),
        ("x=FILE", "q1 Q0 d1 1 2 s\nq1 Q0 d2 2 -inf s", "line 2"),
    ],
)
def test_a_run_that_cannot_be_a_feature_is_refused(cli, write, tmp_path, option, lines, message):
    option = option.replace("FILE", str(write("x.run", lines + "\n")))
    outcome = cli("features", EXAMPLE, "--run", option, "--out", tmp_path / "rows")
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_a_model_never_takes_other_columns_in_silence(cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("search", EXAMPLE, "--ranker", "ql", "--out", "ql.run")
    for name in ("ql", "other"):
        assert cli("features", EXAMPLE, "--run", f"{name}=ql.run", "--out", f"{name}.letor").status == 0
    assert "also an input" in cli("features", EXAMPLE, "--run", "ql=ql.run", "--out", "ql.run", "--force").err
    cli("train", "regression", "--train", "ql.letor", "--out", "model.json")
    assert cli("rerank", "model.json", "ql.letor", "--out", "-").err == ""
    refused = cli("rerank", "model.json", "other.letor", "--out", "-")
    assert (refused.status, "lacks features that the model needs: ql, ql_retrieved" in refused.err) == (2, True)
    bare = write("bare.letor", (tmp_path / "other.letor").read_text().split("\n", 1)[1])
    assert "does not name its features" in cli("rerank", "model.json", bare, "--out", "-").err


ROWS = evalkit.FeatureRows.from_arrays([[1.0], [5.0], [2.0]], [0, 1, 0], ["q", "q", "r"], docs=["a", "c", "x"])


@pytest.mark.parametrize(
    "first",
    [
        {"a": 9, "b": 8, "c": 7, "d": 3, "e": 1},
        ["a", "b", "c", "d", "e"],
        # Added to the model's scores, these would all round to one.
        {"a": 1e-30, "b": 1e-31, "c": 1e-32, "d": 1e-33, "e": 1e-34},
    ],
)
def test_the_rest_of_the_first_stage_follows_in_its_order(tmp_path, first):
    model = evalkit.train("weighted-sum", ROWS).model
    alone = {"z": 2.0, "y": 1.0} if isinstance(first, dict) else ["z", "y"]
    run = evalkit.rerank(model, ROWS, first_stage={"s": alone, "q": first}, out=tmp_path / "run")
    for each in (run, tmp_path / "run"):
        scores = evalkit.load_run(each).to_dict()
        orders = {query: sorted(docs, key=lambda doc: (docs[doc], doc), reverse=True) for query, docs in scores.items()}
        assert orders == {"q": list("cabde"), "r": ["x"], "s": ["z", "y"]}
    assert len(run.notices) == 2


def test_rerank_and_baselines_keep_the_tail_alike():
    first, rows = evalkit.search(EXAMPLE), evalkit.features(EXAMPLE, depth=2)
    name = "weighted-sum(weights={length:1})"
    reranked = evalkit.rerank(evalkit.train(name, rows).model, rows, first_stage=first)
    assert len(reranked) == len(first) > len(rows)
    assert reranked.to_dict() == evalkit.baselines(EXAMPLE, [name], rerank_depth=2).runs[name].to_dict()


def test_a_first_stage_of_other_documents_is_refused():
    model = evalkit.train("weighted-sum", ROWS).model
    with pytest.raises(evalkit.InputError, match="holds none of the reranked documents"):
        evalkit.rerank(model, ROWS, first_stage={"q": ["1", "2"]})
    with pytest.raises(evalkit.InputError, match="rank_by= is for reading the run"):
        evalkit.rerank(model, ROWS, rank_by="distance")


def test_the_weights_that_are_shown_give_the_models_scores():
    rows = evalkit.read_letor(EXAMPLE.parent / "ltr" / "train.txt")
    standard = (rows.features - rows.features.mean(axis=0)) / rows.features.std(axis=0)
    trained = evalkit.train("regression", rows)
    weights = trained.to_dict()["weights"]
    assert np.ptp(trained.model.predict(rows) - standard @ [weights[name] for name in rows.names]) < 1e-9
    largest = max(weights, key=lambda name: abs(weights[name]))
    assert f"feature weight {largest} {weights[largest]:.4g}" in " ".join(trained.render().split())
    assert evalkit.train("listnet(rounds=1)", rows).model.linear_weights.keys() == weights.keys()
    assert "weights" not in evalkit.train("listnet(rounds=1,hidden=4)", rows).to_dict()
