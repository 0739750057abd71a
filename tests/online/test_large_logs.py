"""A log that is read in many pieces gives what pandas and SciPy work out from the whole."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

import evalkit
from evalkit.core import categories
from evalkit.core.arrow_buffers import to_numpy
from evalkit.inputs import lines
from evalkit.inputs.formats import parquet
from evalkit.inputs.objects import frames
from evalkit.online import numbering

BY_USER = {"arm": "arm", "unit": "user"}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(frames, "BATCH_ROWS", 100)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 100)
    monkeypatch.setattr(numbering, "_ROWS_IN_CACHE", 64)
    monkeypatch.setattr(categories, "_BLOCK", 64)


@pytest.mark.parametrize("form", ["frame", "categories", "parquet"])
@pytest.mark.parametrize("users", [600, 150])
@pytest.mark.parametrize("extreme", [127, 128, -129, 2**31, 2**62])
def test_whole_numbers_keep_their_size(tmp_path, form, users, extreme):
    user = np.arange(600) % users
    log = pd.DataFrame({"user": user, "arm": np.where(user < users // 3, "b", "a")})
    log["x"] = np.random.default_rng(0).integers(100, 128, 600)
    log.loc[[250, 400, 401, 402, 550], "x"] = extreme
    totals = log.astype({"x": float}).groupby(["arm", "user"]).x.sum()
    if form == "categories":
        log["arm"] = pd.Categorical(log.arm, ["unused", "b", "", "a"])
    if form == "parquet":
        log.to_parquet(log := tmp_path / "log.parquet")
    (row,) = evalkit.abtest(log, metrics="sum(x)", control="a", **BY_USER).metrics
    assert row["difference"] == pytest.approx(totals["b"].mean() - totals["a"].mean())
    if row["test"] == "welch":
        assert row["p"] == pytest.approx(stats.ttest_ind(totals["b"], totals["a"], equal_var=False).pvalue)


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int64])
def test_a_ratio_of_narrow_numbers_is_that_of_floats(kind):
    clicks, views = np.random.default_rng(0).integers(60, 128, (2, 600)).astype(kind)
    log = pd.DataFrame({"user": range(600), "arm": ["a", "b"] * 300, "clicks": clicks, "views": views})
    narrow, floats = (
        evalkit.abtest(each, metrics="clicks/views", **BY_USER).metrics
        for each in (log, log.astype({"clicks": float, "views": float}))
    )
    assert narrow == floats


@pytest.mark.parametrize("kind", ["str", "category"])
def test_an_empty_arm_in_a_late_piece_is_found(kind):
    log = pd.DataFrame({"user": range(600), "arm": ["a", "b"] * 299 + [None, "NULL"], "x": range(600)})
    log = log.astype({"arm": kind})
    with pytest.raises(evalkit.InputError, match=r"row 599: .* is empty, in 2 rows"):
        evalkit.abtest(log, metrics="x", **BY_USER)
    assert [arm["units"] for arm in evalkit.abtest(log, metrics="x", missing="skip", **BY_USER).arms] == [299, 299]


@pytest.mark.parametrize("last", ["", "é", "a" * 17, "a" * 5000], ids=len)
def test_blocks_of_ids_may_differ_in_width(last):
    ids = [f"u{number % 50}" for number in range(200)] + [last, "u1", last]
    codes = numbering.number_ids(pa.chunked_array([ids])).codes
    assert pd.factorize(codes)[0].tolist() == pd.factorize(np.array(ids))[0].tolist()


@pytest.mark.parametrize("cuts", [[(1, 3), (3, 6)], [(1, 3), (4, 6)], [(3, 6), (0, 3)], []])
def test_slices_of_one_array(cuts):
    whole = pa.array(range(8))
    column = pa.chunked_array([whole[start:end] for start, end in cuts], whole.type)
    assert to_numpy(column).tolist() == column.to_pylist()


@pytest.mark.parametrize(
    ("cell", "value"), [("007", 7), ("-3", -3), ("2,5", 2.5), ("9" * 20, 1e20), ("", 0), (None, 0), ("0x10", None)]
)
def test_digits_in_one_piece_and_other_text_in_the_next(cell, value):
    log = {"user": list(range(300)), "arm": ["a", "b"] * 150, "x": ["1"] * 299 + [cell]}
    if value is None:
        with pytest.raises(evalkit.InputError, match=r"row 300: .* is not a number"):
            evalkit.abtest(log, metrics="x", **BY_USER)
    else:
        (row,) = evalkit.abtest(log, metrics="x", missing="zero", **BY_USER).metrics
        assert row["difference"] == pytest.approx((value - 1) / 150)


@pytest.mark.parametrize("spell", [int, "u{}".format, lambda n: "é" * (n % 90) + str(n), "{}\0".format])
def test_equal_ids_get_one_number(spell):
    ids = [spell(number) for number in np.random.default_rng(0).zipf(1.2, 5000).tolist()]
    expected = {each: number for number, each in enumerate(dict.fromkeys(ids))}
    assert pd.factorize(numbering.number_ids(pa.chunked_array([ids])).codes)[0].tolist() == list(map(expected.get, ids))


@pytest.mark.parametrize("spell", [int, "u{}".format, "{}\0".format])
def test_one_repeat_after_many_distinct_ids(spell):
    ids = list(map(spell, range(500)))
    assert numbering.number_ids(pa.chunked_array([ids])) == (None, 500)
    codes, size = numbering.number_ids(pa.chunked_array([ids, ids[7:8]]))
    assert (size, codes[-1]) == (500, codes[7])


def _events(users):
    rows = [f"{user},{'ab'[len(user) % 2]},{row % 7}" for row, user in enumerate(users)]
    return "user,arm,x\n" + "\n".join(rows)


def test_users_numbered_as_the_file_is_read(write, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 500)
    users = [f"u{number}" for number in np.random.default_rng(0).zipf(1.3, 2000)]
    path = write("log.csv", _events(users))
    totals = pd.read_csv(path).groupby(["arm", "user"]).x.sum()
    (row,) = evalkit.abtest(path, metrics="sum(x)", **BY_USER).metrics
    assert (row["control_units"], row["units"]) == (len(totals["a"]), len(totals["b"]))
    assert row["difference"] == pytest.approx(totals["b"].mean() - totals["a"].mean())


@pytest.mark.parametrize(("user", "message"), [("", "user is empty"), ("1.23457E+15", "a spreadsheet has rounded")])
def test_a_bad_id_far_down_the_file_is_found_on_its_line(write, monkeypatch, user, message):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 500)
    text = _events(["u1", "u22"] * 750 + [user, "u1"]).replace("\n", "\n\n", 3)
    with pytest.raises(evalkit.InputError, match=f"line 1505: {message}"):
        evalkit.abtest(write("log.csv", text), metrics="x", **BY_USER)
