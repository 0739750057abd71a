import csv
import gzip
import io
import json
import re

import numpy as np
import pandas
import polars
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import InputError, LimitError
from evalkit.inputs import lines
from evalkit.inputs.column_names import find_column, named_column, require_column
from evalkit.inputs.numbers import NumeralError, holds_numbers, is_number, to_numbers
from evalkit.inputs.table_reader import open_table, read_table
from tests.inputs.support import file, parquet_bytes

CLEAN = "user,arm,spend\nu1,a,0.5\nu2,b,12\n007,NA,-3\n"
COLUMNS = {"user": ["u1", "u2", "007"], "arm": ["a", "b", "NA"], "spend": [0.5, 12, -3]}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


FILES = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "stated separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Spend, by user\n\n" + CLEAN,
    "padded title": "Spend,,\nExported,today,\n,,\n" + CLEAN + ",,\n",
    "comments": "# a, b, c\n" + CLEAN + "# end\n",
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "CRLF and no last newline": CLEAN.replace("\n", "\r\n").strip(),
    "CR": CLEAN.replace("\n", "\r"),
    "spaces after separators": CLEAN.replace(",", ", ").replace(" a,", ' "a",'),
    "separator ends each row": CLEAN.replace("\n", ",\n"),
    "separator ends data rows": CLEAN.replace("\n", ",\n").replace("spend,", "spend"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "other case": CLEAN.replace("user,arm", "USER, Arm "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)),
    "JSON Lines with gaps": "\n\n".join(map(json.dumps, RECORDS)),
    "JSON list": json.dumps(RECORDS, indent=1),
    "Parquet": parquet_bytes(COLUMNS),
    "gzipped Parquet": gzip.compress(parquet_bytes(COLUMNS), mtime=0),
}
FRAMES = {
    "pandas": pandas.DataFrame(COLUMNS).astype({"arm": "category"}).set_index("user"),
    "Polars": polars.DataFrame(COLUMNS).cast({"arm": polars.Categorical}),
    "lazy Polars": polars.LazyFrame(COLUMNS),
    "Arrow": pyarrow.table(COLUMNS),
    "columns": COLUMNS,
    "records": RECORDS,
}


@pytest.mark.parametrize("form", [*FILES, *FRAMES])
@pytest.mark.parametrize("columns", [None, list(COLUMNS)])
def test_every_form_gives_the_same_table(form, columns):
    rows = read_table(file(FILES[form]) if form in FILES else FRAMES[form], columns)
    assert rows.ids("user").tolist() == COLUMNS["user"]
    assert rows.text("arm").to_pylist() == COLUMNS["arm"]
    assert rows.numbers("spend").tolist() == COLUMNS["spend"]


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["1e3", "+2", ".5", "\u22124"], [1000, 2, 0.5, -4]),
        (",", ["TRUE", "false", "Yes"], [1, 0, 1]),
        (",", ['"1,234.5"', '"2,000"'], [1234.5, 2000]),
        (",", ['"0,5"', '"1,234"'], [0.5, 1.234]),
        (";", ["1.234,5", "2.000"], [1234.5, 2000]),
        (";", ["1,234", "2"], [1.234, 2]),
        (";", ["1.5", "2"], [1.5, 2]),
        (";", ["1 234,5", "2"], [1234.5, 2]),
        (",", ['"1,234"', "2"], "line 2: x may be decimals or thousands"),
        (";", ["999", "1.234"], "line 3: x may be decimals or thousands"),
        (";", ["1.234", "2.345"], "line 2: x may be decimals or thousands"),
        (";", ["1.234e+03", "1.234"], [1234, 1.234]),
        ("\t", ["1,234", "7", "0,5"], [1.234, 7, 0.5]),
        ("\t", ["1,234", "7", "0.5"], [1234, 7, 0.5]),
        ("\t", ["1,234", "7", "1,234,567"], [1234, 7, 1234567]),
        ("\t", ["1.234", "7", "0,5"], "line 4: x has another decimal mark than the column's 1.234"),
        ("\t", ["1.234", "7", "1,234"], "line 4: x may be decimals or thousands"),
        ("\t", ["0,5", "1,234,567"], "has another decimal mark"),
        (";", ["0,5", "0,7", "0.5"], "line 4: x has another decimal mark"),
        (",", ["1", "12 ms"], "line 3: x is not a number: 12 ms"),
        (",", ["1", "1_0"], "line 3: x is not a number"),
        (",", ["1", "nan"], "line 3: x is not a number: nan"),
        (",", ["1", ""], "line 3: x is empty"),
        (",", ["1", "inf"], "line 3: x is not finite"),
    ],
)
@pytest.mark.parametrize("by_block", [False, True])
def test_numbers(monkeypatch, separator, cells, expected, by_block):
    sheet = open_table(
        file(f"id{separator}x\n" + "".join(f"a{separator}{cell}\n" for cell in cells)), expect=["id", "x"]
    )
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1)

    def numbers():
        parts = [piece() for piece in sheet.pieces(["id", "x"])] if by_block else [sheet.read()]
        return [value for rows in parts for value in rows.numbers("x")]

    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            numbers()
    else:
        assert numbers() == expected


@pytest.mark.parametrize(("separator", "unclear"), [(";", "1.234"), ("\t", "1,234")])
def test_both_spellings_that_the_hint_gives_are_read(separator, unclear):
    def numbers(cell):
        return read_table(file(f"id{separator}x\na{separator}{cell}\n")).numbers("x").tolist()

    with pytest.raises(InputError) as refusal:
        numbers(unclear)
    assert list(map(numbers, re.findall(r"like ([\d.,]+)", str(refusal.value)))) == [[1.234], [1234]]


@pytest.mark.parametrize("container", ["stdin", "JSON Lines", "Parquet", "pandas", "Polars"])
def test_the_last_row_shows_the_decimal_mark_of_the_first_block(monkeypatch, container):
    cells = ["1,234"] * 20_000 + ["0,5"]
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1000)
    monkeypatch.setattr("evalkit.inputs.objects.frames.BATCH_ROWS", 1000)
    monkeypatch.setattr("evalkit.inputs.formats.parquet.BATCH_ROWS", 1000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\ta\n".join(["x", *cells, ""]).encode())))
    source = {
        "stdin": lambda: "-",
        "JSON Lines": lambda: file("".join(f'{{"x": "{cell}"}}\n' for cell in cells)),
        "Parquet": lambda: file(parquet_bytes({"x": cells})),
        "pandas": lambda: pandas.DataFrame({"x": cells}),
        "Polars": lambda: polars.DataFrame({"x": cells}),
    }[container]()
    values = [value for piece in open_table(source).pieces(["x"]) for value in piece().numbers("x")]
    assert values == [1.234] * 20_000 + [0.5]


@pytest.mark.parametrize(
    "cell",
    [
        "7",
        " -1.5E3",
        "1,5",
        "1.234,5",
        "1 234",
        "\u22124",
        ".5",
        "-Inf",
        "1_0",
        "0x1",
        "1,2,3",
        "\u0661",
        "e5",
        "-",
        "1 2",
    ],
)
def test_a_number_is_what_can_be_read_as_one(cell):
    column = pyarrow.chunked_array([[cell]])
    try:
        is_read = len(to_numbers(column)) == 1
    except NumeralError:
        is_read = False
    assert is_number(cell) == holds_numbers(column) == is_read


def test_a_column_of_decimal_commas_makes_them_the_usual_mark():
    rows = read_table(file("share\tsearches\tmean\n" + "1\t35\t2\n" * 200 + "0,5\t12.500\t1,234\n"))
    assert rows.numbers("mean")[-1] == 1.234
    with pytest.raises(InputError, match="line 202: searches may be decimals or thousands"):
        rows.numbers("searches")


@pytest.mark.parametrize(
    ("refused", "hint", "mended", "cell"),
    [("x,y", "put quotes around", '"x,y"', "x,y"), ('"x" y', 'write " as ""', '"""x"" y"', '"x" y')],
)
def test_the_hints_on_quotes_work(refused, hint, mended, cell):
    with pytest.raises(InputError, match=hint):
        read_table(file(f"a,b\n{refused},1\nz,2\n"), ["a", "b"])
    assert read_table(file(f"a,b\n{mended},1\nz,2\n")).text("a").to_pylist() == [cell, "z"]


def test_missing_numbers_on_request():
    values = read_table(file("id,x\na,\nb,N/A\nc,2\n"), ["x"]).numbers("x", allow_missing=True)
    np.testing.assert_array_equal(values, [np.nan, np.nan, 2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ('a,b\n"x\ny",1\n\nz,1,2\nw,1\n', "line 5 has 3 columns where the header has 2"),
        ('a,b\nx,1\n"y,2\nz,3\n', "line 3: a quote is never closed"),
        ('a,b\n"y,2\n"z",3\n', "line 2: a quote closes before"),
        (b"a,b\nx,1\n\xe9,2\n", "line 3: not UTF-8"),
        ("a,a\n1,2\n", "more than one column is called a"),
        ('{"a": 1}\n{"a": }\n', "line 2: not valid JSON"),
        ('{"a": 1, "a": 2}\n', "the key a stands twice"),
        (b"PK\x03\x04....", "save the sheet as CSV"),
        (parquet_bytes(COLUMNS)[:-9], "damaged or cut short"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(content, message):
    with pytest.raises(InputError, match=message):
        read_table(file(content))


def test_a_row_past_the_limit(monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 16)
    monkeypatch.setattr(lines, "MAX_ROW_BYTES", 100)
    with pytest.raises(LimitError, match="line 3"):
        read_table(file("a,b\n1,2\n1," + "x" * 1000 + "\n"))


def test_a_file_without_a_header_keeps_its_first_row_and_its_quotes():
    sheet = open_table(file('d1\t"Yes, he said\nd2\tsix feet 2"\n'), expect=["text"], header=None)
    assert not sheet.has_header
    assert sheet.read().text("2").to_pylist() == ['"Yes, he said', 'six feet 2"']


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("query,label\nquery,label\n", True),
        ("query,kind\ntent,head\n", True),
        ("Anfrage,Zahl\ntent,\nmap,3\n", True),
        ("0,1,label\n0,1,a\n", True),
        ("query,smoker,age\ntent,smoker,30\n", True),
        ("tent,head\nmap,tail\n", False),
        ("query,3\nmap,2\n", False),
        ("q1,label\nq2,head\n", False),
        ("tent,label\nmap,head\nstove,label\n", False),
        ("q1,n/a\nq2,0.5\n", False),
    ],
)
def test_an_optional_header(text, has_header):
    assert open_table(file(text), expect=["query", "label"], header=None).has_header == has_header


@pytest.mark.parametrize("above", ["q1,a\nq2,b\n", "7,a\n"])
def test_rows_above_a_header_of_two_names_are_no_titles(above):
    with pytest.raises(InputError, match="line 1 looks like data"):
        open_table(file(f"{above}query,label\n{above}"), expect=["query", "label"], header=None)


def test_a_very_long_text_does_not_hide_the_separator():
    text = "many words, " * 50_000 + "end"
    assert open_table(file(f"d1\t{text}\nd2\tshort\n"), header=None).read().text("2").to_pylist() == [text, "short"]


def test_json_ids_stay_text():
    rows = read_table(file('{"a": "2020-01-01", "b": 1}\n{"a": "2020-01-02", "b": "x"}\n'))
    assert (rows.ids("a").tolist(), rows.ids("b").tolist()) == (["2020-01-01", "2020-01-02"], ["1", "x"])


CELLS = st.text('ab,;"\n\t é', max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=12), st.sampled_from(",;\t"), st.integers(1, 40))
def test_what_the_csv_module_writes_is_read_back_across_blocks(records, separator, block_bytes):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("one", "two"), *records])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block_bytes)
        rows = read_table(file(text.getvalue()), ["one", "two"])
    assert list(zip(rows.text("one").to_pylist(), rows.text("two").to_pylist(), strict=True)) == records
    heights = [1 + "".join(record).count("\n") for record in records]
    assert rows.lines.tolist() == (2 + np.cumsum([0, *heights[:-1]])).tolist()


def test_columns_are_recognised():
    pyterrier = ["qid", "docid", "docno", "rank", "score", "query"]
    assert [find_column(pyterrier, role, "t") for role in ("query", "doc", "weight")] == ["qid", "docno", None]
    assert named_column(["Query ID"], "query_id", "t") == "Query ID"
    with pytest.raises(InputError, match="label and relevance could each be the grade column"):
        find_column(["label", "relevance"], "grade", "t")
    with pytest.raises(InputError, match="no doc column among a, b"):
        require_column(["a", "b"], "doc", "t")
