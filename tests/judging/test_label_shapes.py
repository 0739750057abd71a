"""Labels whose shape leaves open which item or assessor each belongs to."""

import pandas
import pytest

import evalkit
from evalkit import InputError, InputWarning

LABELS = [0, 1, 2, 2]


def kappa(source, **options):
    return evalkit.agreement(source, **options).coefficients["cohen_kappa"]["value"]


def test_series_are_not_paired_by_place():
    series = pandas.Series(LABELS, index=list("abcd"))
    for source in [series, series[::-1]], {"ann": series, "bo": series[::-1]}:
        with pytest.raises(InputError, match="differ in their index"):
            kappa(source)
    assert kappa(pandas.concat({"ann": series, "bo": series[::-1]}, axis=1)) == 1


def test_series_by_query_and_document_are_qrels():
    index = pandas.MultiIndex.from_product([["q"], list("abcd")], names=["query_id", "doc_id"])
    series = pandas.Series(LABELS, index=index, name="relevance")
    assert kappa([series, series[::-1]]) == 1


def test_tuples_may_be_rows():
    with pytest.raises(InputError, match="give each assessor a list"):
        kappa(list(zip(LABELS, LABELS, strict=True)))


def test_a_column_that_never_changes_is_not_taken_for_an_assessor():
    table = {"round": [1] * 4, "ann": LABELS, "bo": LABELS}
    with pytest.raises(InputError, match="round has only one value"):
        kappa(table)
    assert kappa(table, assessor_columns="ann,bo") == 1


def test_a_missing_label_warns():
    with pytest.warns(InputWarning) as caught:
        kappa([LABELS, [0, 1, 2, None]])
    assert any("not judged" in str(each.message) for each in caught)
