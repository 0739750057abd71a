import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import InputError
from evalkit.core.escaping import escape
from evalkit.core.result_table import ColumnRows, Styled, Table
from evalkit.core.results import to_json
from evalkit.inputs.output import open_output

HOSTILE = Table(["run", "score"], [["<script>", 0.5], ["=1+1", -1.0], ["a_b&c|d", Styled(0.25, bold=True, marks="a")]])


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("csv", ["'=1+1,-1.0", "a_b&c|d,0.25"]),
        ("html", ["&lt;script&gt;", "a_b&amp;c|d", "<b>0.2500</b><sup>a</sup>"]),
        ("markdown", [r"\<script\>", r"a_b\&c\|d", "**0.2500**"]),
        ("latex", [r"\textless{}script\textgreater{}", r"a\_b\&c\textbar{}d", r"\textbf{0.2500}"]),
    ],
)
def test_text_stays_text(format, expected):
    rendered = HOSTILE.render(format)
    assert [text for text in expected if text not in rendered] == []


def test_a_single_greek_letter_is_mathematics_in_latex_and_a_word_is_not():
    assert escape("μ=1 λόγος", "latex") == r"\ensuremath{{}\mu}=1 λόγος"


def test_latex_joins_no_characters_into_others():
    assert r"a-{}-{}-b!\textasciigrave{}" in Table(["run"], [["a---b!`"]]).render("latex")


def test_control_characters_do_not_reach_a_terminal():
    assert Table(["id"], [["\x1b[2J\n"]]).render() == "id\n\\x1b[2J\\n"


def test_an_output_is_written_whole_or_not_at_all(write):
    path = write("out.txt", "before")

    def fail_halfway():
        with open_output(path, force=True) as file:
            file.write(b"half")
            raise KeyError

    with pytest.raises(KeyError):
        fail_halfway()
    assert [file.read_text() for file in path.parent.iterdir()] == ["before"]
    with open_output(path, force=True) as file:
        file.write(b"after")
    assert path.read_text() == "after"


def test_an_output_replaces_no_input_and_another_file_only_by_force(write):
    path = write("out.txt", "before")
    with pytest.raises(InputError, match="force=True"), open_output(path):
        pass
    with pytest.raises(InputError, match="also an input"), open_output(path, force=True, inputs=[str(path)]):
        pass


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("table", "id     n        x\na      1   0.5000\n =b_  10        -\nc\\t    1  -2.0000"),
        ("csv", "id,n,x\na,1,0.5\n' =b_,10,\nc\t,1,-2.0"),
    ],
)
def test_rows_kept_as_columns_print_like_any_others(format, expected):
    rows = ColumnRows(["a", " =b_", "c\t"], [1, 10, 1], [0.5, float("nan"), -2.0])
    assert [Table(["id", "n", "x"], each).render(format) for each in (rows, list(rows))] == [expected] * 2
    assert (len(rows), rows[0], rows[2:]) == (3, ("a", 1, 0.5), [("c\t", 1, -2.0)])


def test_long_json_is_strict_too():
    assert json.loads(to_json({"x": [0.25] * 200_000 + [float("inf")]}))["x"][-2:] == [0.25, None]
    assert to_json([float("nan")]) == "[\n  null\n]"


TEXTS = st.text("a1,\t\"\r\n'=- %é", max_size=4)


@given(st.lists(st.tuples(TEXTS, st.none() | st.floats(allow_infinity=False)), max_size=8), st.sampled_from([1, 3]))
def test_the_csv_and_json_modules_read_back_what_is_written(rows, copies):
    table = Table(["a%s", "b"], rows := rows * copies)
    numbers = [None if number != number else number for _, number in rows]
    assert json.loads(table.to_json()) == [{"a%s": row[0], "b": b} for row, b in zip(rows, numbers, strict=True)]
    for format, delimiter in (("csv", ","), ("tsv", "\t")):
        _, *found = csv.reader(io.StringIO(table.render(format), newline=""), delimiter=delimiter)
        assert [float(number) if number else None for _, number in found] == numbers
        for (text, _), (written, _) in zip(rows, found, strict=True):
            assert written in (text, f"'{text}")
            assert not written.lstrip(" ").startswith(("=", "\t", "\r"))


@pytest.mark.parametrize(
    ("text", "written"), [("-17", "-17"), ("-1+1", "'-1+1"), ("-1\n", '"\'-1\n"'), ("'=x", "''=x"), ("", '""')]
)
def test_only_what_could_be_a_formula_gets_an_apostrophe(text, written):
    assert Table(["id"], [[text]]).render("csv") == f"id\n{written}"


def test_equal_numbers_of_different_types_keep_their_own_text():
    assert Table(["x"], [[1], [1.0], [True]] * 2).render("csv").split() == ["x", *["1", "1.0", "True"] * 2]


def test_wide_and_combining_characters_keep_the_columns_aligned():
    table = Table(["名前", "n"], [["東京都", 1], ["e\u0301te\u0301", 22], ["abcdefg", 3]])
    assert table.render().splitlines() == ["名前      n", "東京都    1", "e\u0301te\u0301      22", "abcdefg   3"]


def test_highlighted_pieces_stay_text():
    table = Table(["text"], [[Styled("<a> b\x1b", pieces=(("<a> ", False), ("b\x1b", True)))]])
    assert table.render().splitlines()[1] == r"<a> *b\x1b*"
    assert r"<td>&lt;a&gt; <mark>b\x1b</mark></td>" in table.render("html")
