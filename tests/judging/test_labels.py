"""The same labels in every shape that `agreement` and `vote` take."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evalkit
from evalkit import InputError

# Ann and Bo share five items and agree on four. Ann gave 0, 1 and 2 to 2, 2 and 1 of them, and Bo to 1, 3 and 1.
ANN, BO = [0, 0, 1, 1, 2, None, 2], [0, 1, 1, 1, 2, 0, None]
CHANCE = (2 * 1 + 2 * 3 + 1 * 1) / 25
KAPPA = (4 / 5 - CHANCE) / (1 - CHANCE)
DOCS = list("abcdefg")
WIDE = {"query_id": ["q"] * 7, "doc_id": DOCS, "ann": ANN, "bo": BO}
LONG = {"query_id": ["q"] * 14, "doc_id": DOCS * 2, "assessor": ["ann"] * 7 + ["bo"] * 7, "label": ANN + BO}


def kappa(judgments, **options):
    return evalkit.agreement(judgments, **options).coefficients["cohen_kappa"]["value"]


def as_csv(table, none="None"):
    rows = [table, *zip(*table.values(), strict=True)]
    return "".join(",".join(none if cell is None else str(cell) for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize("table", [WIDE, LONG, WIDE | {"title": DOCS, "query": DOCS}], ids=["wide", "long", "texts"])
@pytest.mark.parametrize("form", ["dict", "records", "pandas", "polars", "None", "", "NA", "index"])
def test_every_container_of_a_table(write, table, form):
    forms = {
        "dict": lambda: table,
        "records": lambda: [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)],
        "pandas": lambda: pd.DataFrame(table),
        "polars": lambda: pl.DataFrame(table),
        "index": lambda: write("labels.csv", pd.DataFrame(table).to_csv()),
    }
    source = forms[form]() if form in forms else write("labels.csv", as_csv(table, form))
    result = evalkit.agreement(source)
    assert (result.assessors, result.items) == (["ann", "bo"], 5)
    assert result.coefficients["cohen_kappa"]["value"] == pytest.approx(KAPPA)
    assert evalkit.vote(source).to_dict() == {"q": dict(zip(DOCS, [0, 0, 1, 1, 2, 0, 2], strict=True))}


@pytest.mark.parametrize("labels", [[ANN, BO], {"ann": ANN, "bo": BO}, [np.array(ANN, float), pd.Series(BO)]])
def test_a_list_of_labels_for_each_assessor(labels):
    assert kappa(labels) == pytest.approx(KAPPA)
    with pytest.raises(InputError, match="call them query_id and doc_id"):
        evalkit.vote(labels)


def test_lists_of_rows_are_qrels():
    rows = [[("q", doc, it) for doc, it in zip(DOCS, each, strict=True) if it is not None] for each in (ANN, BO)]
    assert kappa(rows) == kappa(dict(zip("xy", rows, strict=True))) == pytest.approx(KAPPA)


def test_dicts_with_no_item_could_be_items_or_assessors():
    records = [{"ann": first, "bo": second} for first, second in zip(ANN, BO, strict=True)]
    with pytest.raises(InputError, match=r"one item's labels or one assessor's.*assessor_columns="):
        kappa(records)
    assert kappa(records, assessor_columns=["ann", "bo"]) == pytest.approx(KAPPA)


def test_lists_of_unequal_length_are_refused():
    with pytest.raises(InputError, match="differ in length"):
        kappa([ANN, BO[1:]])


@pytest.mark.parametrize(
    "other", [{"seconds": [31, 12, 2, 45, 8, 19, 1]}, {"note": ["hard"] + [""] * 6}, {"label": ANN}]
)
def test_another_column_is_no_assessor(cli, write, other):
    path = write("labels.csv", as_csv(WIDE | other))
    assert "--assessor-columns" in cli("agreement", path).err
    result = cli("agreement", path, "--assessor-columns", "ann,bo", "--format", "json").json
    assert result["coefficients"]["cohen_kappa"]["value"] == pytest.approx(KAPPA)


@pytest.mark.parametrize("who", [["ann"] * 7 + ["bo"] * 7, [0] * 7 + [1] * 7])
def test_a_row_per_label_under_unusual_names_is_not_taken_for_two_assessors(who):
    table = {"doc_id": DOCS * 2, "who": who, "said": ANN + BO}
    with pytest.raises(InputError):
        kappa(table)
    assert kappa(table, assessor="who", label="said") == pytest.approx(KAPPA)


def test_words_get_their_numbers_and_none_may_be_one():
    words = {"query_id": ["q"] * 3, "doc_id": DOCS[:3], "ann": ["High", "None", ""], "bo": ["high", "None", "Some"]}
    assert evalkit.agreement(words).items == 1
    with pytest.raises(InputError, match="with grades="):
        evalkit.vote(words)
    with pytest.raises(InputError, match="row 3: Some has no number"):
        evalkit.vote(words, grades="High=2")
    assert evalkit.vote(words, grades="High=2,Some=1,None=0").to_dict() == {"q": {"a": 2, "b": 0, "c": 1}}


def test_qrels_take_the_reading_options(write):
    tables = [{"t": ["é"] * 5, "u": DOCS[:5], "stars": each[:5]} for each in (ANN, BO)]
    files = [write(f"{number}.csv", as_csv(table).encode("cp1252")) for number, table in enumerate(tables)]
    assert kappa(files, qrels_columns="query=t,doc=u,grade=stars", encoding="cp1252") == pytest.approx(KAPPA)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (WIDE, {"qrels_columns": "doc=doc_id"}),
        (WIDE, {"assessor_columns": "ann,bo", "label": "ann"}),
        (WIDE, {"assessor_columns": "ann,ann"}),
        (WIDE, {"assessor_columns": "ann"}),
        ([{"q": {"d": 1}}] * 2, {"assessor_columns": "ann,bo"}),
    ],
)
def test_an_option_with_no_use_is_refused(source, options):
    with pytest.raises(InputError, match=r"_columns=|label="):
        evalkit.agreement(source, **options)
