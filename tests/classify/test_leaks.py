"""Columns that give the class away are not learnt from, and a label has one meaning."""

import numpy as np
import pandas as pd
import pytest

import evalkit

# Each x has both classes equally often, so no honest model is right more than half the time.
USELESS = pd.DataFrame({"x": [1, 2] * 30, "label": ["neg"] * 30 + ["pos"] * 30})


@pytest.mark.parametrize(
    "extra",
    [{"label_id": [0] * 30 + [1] * 30}, {"mood": ["sad"] * 30 + ["glad"] * 30}, {"index": range(60)}],
    ids=lambda extra: next(iter(extra)),
)
def test_a_column_that_gives_the_class_away_is_left_out(extra):
    rows = USELESS.assign(**extra)
    assert evalkit.classify(rows, rows, "tree").accuracy == 0.5


def test_a_perfect_feature_is_kept_and_any_column_can_be_chosen():
    rows = USELESS.assign(heavy=[0] * 30 + [1] * 30)
    assert evalkit.classify(rows, rows, "tree").accuracy == 1
    rows = rows.rename(columns={"heavy": "label_id"})
    assert evalkit.classify(rows, rows, "tree", columns=["x", "label_id"]).accuracy == 1


def test_a_plus_sign_makes_no_new_class():
    points = [[0, 0], [5, 5]]
    assert evalkit.classify((points, [1, -1]), (points, ["+1", "-1"]), "knn").accuracy == 1


def test_a_frame_may_follow_training_on_an_array():
    train, test = ([[0, 0], [5, 5]], ["a", "b"]), pd.DataFrame({"x": [4, 1], "y": [4, 1]})
    assert evalkit.classify(train, test, "knn").predictions["knn"] == ["b", "a"]
    assert evalkit.classify(train, (test, ["b", "b"]), "knn").accuracy == 0.5


@pytest.mark.parametrize("name", ["sample_id", "PassengerId", "No.", "#"])
def test_an_id_of_any_name_is_not_learnt_from(name):
    rows = USELESS.assign(**{name: range(100, 220, 2)})
    result = evalkit.classify(rows, rows, "tree")
    assert result.accuracy == 0.5
    assert any("taken for an id" in notice for notice in result.notices)
    assert evalkit.classify(rows, rows, "tree", columns=[name]).accuracy == 1


@pytest.mark.parametrize(("name", "values"), [("acid", range(60)), ("shop_id", [0] * 30 + [1] * 30)])
def test_a_feature_that_is_only_named_like_an_id_is_kept(name, values):
    rows = USELESS.assign(**{name: values})
    assert evalkit.classify(rows, rows, "tree").accuracy == 1


def test_an_id_may_be_missing(write):
    rows = write("rows.csv", "user_id,text,label\n1,good one,a\n,bad one,b\n")
    assert evalkit.classify(rows, rows).accuracy == 1


def test_row_numbers_in_a_file_with_no_header_are_not_learnt_from(write):
    rows = write("rows.csv", USELESS.to_csv(header=False))
    assert evalkit.classify(rows, rows, "tree").accuracy == 0.5
    train = write("train.csv", USELESS.assign(x=[1] * 30 + [9] * 30).to_csv(header=False))
    assert evalkit.classify(train, write("new.csv", "60,9\n61,1\n"), "tree").predictions["tree"] == ["pos", "neg"]


def test_row_numbers_with_gaps_are_not_learnt_from(write):
    rows = write("rows.csv", USELESS.drop([2, 3, 40, 41]).to_csv(header=False))
    assert evalkit.classify(rows, rows, "tree").accuracy == 0.5


@pytest.mark.parametrize("missing", ["NA", "NULL", "nan"])
def test_a_missing_test_label_is_no_mistake(write, missing):
    train, test = write("train.csv", "x,label\n1,a\n9,b\n"), write("test.csv", f"x,label\n2,a\n8,b\n3,{missing}\n")
    assert evalkit.classify(train, test, "tree").accuracy == 1


def test_rows_that_cannot_be_learnt_from_are_explained(write):
    with pytest.raises(evalkit.InputError, match="row 3: a training row has no label"):
        evalkit.classify(([[1], [2], [3]], np.array([0, 1, np.nan])), [[1]])
    with pytest.raises(evalkit.InputError, match="have the same features"):
        evalkit.classify(([[1, 2], [1, 2]], ["a", "b"]), [[1, 2]], "naive-bayes")
    rows = write("rows.txt", "1 1:0.25 2:0.75\n0 1:0.75 2:0.25\n")
    with pytest.raises(evalkit.InputError, match="SVMlight rows"):
        evalkit.classify(rows, rows, label="1")
