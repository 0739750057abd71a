"""Held-out grades must not reach a model, and rows must mean the same to it in training and afterwards."""

import gzip

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.core.errors import InputError
from evalkit.learning.folds import query_folds


def arrays(queries, first_id=0):
    """Query q has the same four rows whatever its id."""
    features = np.vstack([np.random.default_rng(query).random((4, 2)) for query in queries])
    return features, np.tile([2, 1, 0, 0], len(queries)), np.arange(len(queries)).repeat(4) + first_id


def saved(path, *given):
    evalkit.write_letor(evalkit.FeatureRows.from_arrays(*arrays(*given)), path)
    return path


def test_training_queries_under_new_ids_are_not_a_test_set():
    with pytest.raises(InputError, match="is not held out"):
        evalkit.select("ranksvm", train=arrays(range(6)), valid=arrays([7, 8], 50), test_set=arrays([3, 4], 90))


def test_training_queries_without_their_features_names_are_not_a_test_set():
    named = evalkit.FeatureRows.from_arrays(*arrays(range(6)), names=["a", "b"])
    for train, test in (named, arrays(range(6))), (arrays(range(6)), named):
        with pytest.raises(InputError, match="is not held out"):
            evalkit.select("ranksvm", train=train, valid=arrays([7, 8], 50), test_set=test)


def test_a_query_that_was_asked_again_gets_a_notice():
    result = evalkit.train("ranksvm", arrays(range(6)), arrays([7, 3, 8], 50))
    assert any("1 query has the same rows" in notice and "(51)" in notice for notice in result.notices)


def test_copies_of_a_query_stay_in_one_part():
    rows = evalkit.FeatureRows.from_arrays(*arrays([*range(9), *range(9)]))
    for fold in query_folds(rows, 3):
        assert [len(part.queries) for part in fold] == [6, 6, 6]
        assert [len({int(query) % 9 for query in part.queries}) for part in fold] == [3, 3, 3]


def test_the_message_has_the_number_of_folds_asked_for():
    with pytest.raises(InputError, match="4 queries cannot fill 100 parts"):
        evalkit.select("ranksvm", dataset=arrays(range(4)), folds=100)


def test_the_grades_are_not_a_feature():
    features, grades, queries = arrays(range(3))
    frame = pd.DataFrame(features, columns=["a", "b"]).assign(Label=grades)
    with pytest.raises(InputError, match="Label is the grades themselves"):
        evalkit.make_ranker("ranksvm").fit(frame, grades, queries)


def test_sparse_files_numbered_from_0_and_from_1_do_not_mix(write):
    from_0 = write("0.txt", "1 qid:1 0:1 2:.5\n0 qid:1 1:1\n")
    from_1 = write("1.txt", "1 qid:2 1:1 3:.5\n0 qid:2 2:1\n")
    for train, test in (from_0, from_1), (from_1, from_0):
        with pytest.raises(InputError, match="from 0 and the other from 1"):
            evalkit.train("ranksvm", train).model.rerank(test)


def test_query_ids_may_be_a_column_of_a_float_matrix():
    features, grades, queries = arrays(range(3), 7)
    assert evalkit.FeatureRows.from_arrays(features, grades, queries * 1.0).queries.tolist() == ["7", "8", "9"]
    for unfit in queries + 0.5, queries * np.nan, (queries + 2**24).astype(np.float32):
        with pytest.raises(InputError, match="whole number"):
            evalkit.FeatureRows.from_arrays(features, grades, unfit)


def test_select_takes_the_keywords_of_train():
    result = evalkit.select("ranksvm", dataset=arrays(range(10)), lambda_=[0.5, 0.25], measure="AP")
    assert result.measure == "AP"
    assert sorted(trial.ranker.settings["lambda"] for trial in result.trials) == [0.25, 0.5]
    with pytest.raises(InputError, match="has the setting lamda"):
        evalkit.select("ranksvm", dataset=arrays(range(10)), folds=3, lamda=1)


def test_models_that_differ_in_their_measure_are_told_apart():
    table = str(evalkit.select("best-feature", dataset=arrays(range(10)), grid={"measure": ["AP", "RR"]}))
    assert "best-feature(measure=AP)" in table
    assert "best-feature(measure=RR)" in table


def test_every_data_file_is_used_and_none_is_replaced(cli, tmp_path):
    first, second = saved(tmp_path / "a.txt", range(5)), saved(tmp_path / "b.txt", range(5, 10), 5)
    data = "--dataset", first, "--dataset", second
    assert "On 2 test queries" in cli("select", "ranksvm", *data).out
    assert "r = 6 training" in cli("stability", *data, "--trials", 1, "--lambda", 1).out
    assert "is also an input" in cli("select", "ranksvm", *data, "--out", second, "--force").err


def test_baselines_takes_names_in_any_case_as_search_does():
    parts = {"queries": {"q": "cat"}, "qrels": {"q": {"a": 1}}}
    assert evalkit.baselines({"a": "cat", "b": "dog"}, "BM25", **parts).scores["bm25"].summary["AP"] == 1


@pytest.mark.parametrize(
    "command",
    [
        "train regression --train rows.gz --out rows.query",
        "train regression --train rows.gz --train-group-sizes sizes --out sizes",
        "rerank model rows.gz --out rows.query",
        "rerank model rows.gz --group-sizes sizes --out sizes",
        "rerank model rows.gz --group-sizes sizes --out rows.gz",
        "select regression --dataset rows.gz --out rows.query",
        "select regression --dataset qrels.txt --folds 3 --out .",
        "convert rows.gz --out rows.query",
    ],
)
def test_no_output_replaces_a_file_that_was_read(cli, write, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write("rows.gz", gzip.compress("".join(f"{row % 2} 1:{row}\n" for row in range(10)).encode()))
    evalkit.train("regression", write("rows.query", "2\n" * 5).with_suffix(".gz"), out="model")
    write("sizes", "2\n" * 5)
    saved(tmp_path / "qrels.txt", range(6))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "is also an input" in cli(*command.split(), "--force").err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_test_is_the_paired_test_as_in_compare(cli, tmp_path):
    rows = saved(tmp_path / "rows.txt", range(9))
    assert "Wilcoxon" in cli("select", "regression", "--dataset", rows, "--folds", 3, "--test", "wilcoxon").out
    assert "as --test-set" in cli("select", "regression", "--train", rows, "--test", rows).err
    for test in (rows, str(rows)):
        with pytest.raises(InputError, match="as test_set"):
            evalkit.select("regression", dataset=rows, test=test)
