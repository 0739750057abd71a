"""Matrices of scores, groups and weights, as people save them."""

import numpy as np
import pytest

from evalkit import InputError
from evalkit.comparing.score_matrix import read_score_matrix
from evalkit.inputs.groups_and_weights import read_groups, read_weights
from tests.support import peer, shared_data

VALUES = [[0.1, 0.2], [0.5, 0.25], [1.0, 0.0]]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n0.1,0.2\n0.5,0.25\n1,0\n",
        "Topic,a,b\n401,0.1,0.2\n402,0.5,0.25\n403,1,0\n",
        "Nr,a,b\n401,0.1,0.2\n402,0.5,0.25\n403,1,0\nMean,0.53,0.15\n",
        "Nr,a,b\n401.0,0.1,0.2\n402.0,0.5,0.25\n403.0,1,0\n",
        "Nr,a,b\n4-1,0.1,0.2\n4-2,0.5,0.25\n4-3,1,0\n",
        ",a,b\n0,0.1,0.2\n1,0.5,0.25\n2,1,0\n",
        ",qid,a,b\n0,x,0.1,0.2\n1,y,0.5,0.25\n2,z,1,0\n",
        "qid,query,a,b\n1,tents,0.1,0.2\n2,stoves,0.5,0.25\n3,maps,1,0\n",
        "AP by run\n\nAnfrage;a;b\nx;0,1;0,2\n;;\ny;0,5;0,25\nz;1;0\n",
        "a\tb\tquery_id\n0.1\t0.2\t7\n0.5\t0.25\t8\n1\t0\t9\n0.53\t0.15\tall\n",
    ],
)
def test_matrix_layouts(write, text):
    matrix = read_score_matrix(write("scores.csv", text))
    assert (matrix.systems, matrix.values.tolist()) == (["a", "b"], VALUES)


def test_matrices_in_memory(write):
    frame = peer("pandas").DataFrame(VALUES, columns=["a", "b"], index=["x", "y", "z"])
    shuffled = {"a": frame["a"].to_dict(), "b": frame["b"][::-1]}
    saved = write("scores.csv", peer("pandas").DataFrame(VALUES).to_csv())
    for source in (
        VALUES,
        np.array(VALUES),
        frame,
        frame.rename_axis("qid"),
        frame.to_dict("list"),
        shuffled,
        saved,
    ):
        assert read_score_matrix(source).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("qid,a,b\n1,0.1,\n2,0.5,0.2\n", "line 2: b is empty"),
        ("a,b,c\nn/a,0.1,0.1\n0.3,0.5,0.2\n0.3,0.5,0.2\n", "line 2"),
        ("qid,a,b\n1,0.1,0.3\n1,0.5,0.2\n", "line 3: query 1 comes twice"),
        ("qid,a,b,c\n1,NaN,0.1,0.3\n2,NaN,0.5,0.2\n", "line 2: a is not a number"),
        ("System,q1,q2\na,0.1,0.3\nb,0.5,0.2\n", "has a row per system"),
        ("qid,a,a\n1,0.1,0.3\n2,0.5,0.2\n", "more than one column"),
        ("qid,a\n1,0.1\n2,0.5\n", "at least 2 systems"),
        ("Nr,a\n1,0.1\n2,0.5\n3,0.2\n", "at least 2 systems"),
        ("x,a,b\n1,5,7\n2,6,3\n", "could be query ids or a system"),
        ("x,a,b\n1,5,7\noops,6,3\n4,2,2\n", "could be query ids or a system"),
        ("Nr,Lauf,Wert\n7,a,0.1\n7,b,0.2\n8,a,0.3\n8,b,0.4\n", "line 3: query 7 comes twice"),
        ("a,b,Nr\n0.1,0.2,401\n0.5,0.3,402\n", "Nr could be query ids or a system"),
        ("0.9,1.2\n0.1,0.2\n0.5,0.25\n", "first row must name"),
        ("q1,0.9,1\nq2,0.1,0.2\nq3,0.5,0.25\n", "first row must name"),
        ("qid,system,value\n1,a,0.1\n1,b,0.2\n", "one row per query and a column per system"),
    ],
)
def test_matrix_refusals(write, text, message):
    with pytest.raises(InputError, match=message):
        read_score_matrix(write("scores.csv", text))


@pytest.mark.parametrize(
    ("refused", "hint", "mended", "systems"),
    [
        ("x,a,b\n1,5,7\n2,6,3\n", "call it query_id", "query_id,a,b\n1,5,7\n2,6,3\n", "ab"),
        ("x,a,b\n1,5,7\n2,6,3\n", "add a column of ids", "x,a,b,query_id\n1,5,7,1\n2,6,3,2\n", "xab"),
        (",1,2,3\nx,.1,.5,1\ny,.2,.3,0\n", "a row per query", ",x,y\n1,.1,.2\n2,.5,.3\n3,1,0\n", "xy"),
        (",1,2,3\nx,.1,.5,1\ny,.2,.3,0\n", "queries query_id", "query_id,1,2,3\nx,.1,.5,1\ny,.2,.3,0\n", "123"),
        ("q1,.9,1\nq2,.1,.2\n", "as in query_id,", "query_id,a,b\nq1,.9,1\nq2,.1,.2\n", "ab"),
    ],
)
def test_the_hints_for_a_matrix_work(write, refused, hint, mended, systems):
    with pytest.raises(InputError, match=hint):
        read_score_matrix(write("scores.csv", refused))
    assert read_score_matrix(write("mended.csv", mended)).systems == list(systems)


def test_urbano_matrix_from_the_command(cli):
    path = shared_data("urbano-sigir2019/adhoc8_ap.csv")
    rows = cli("compare", "--scores", path, "--all-pairs", "--format", "json").json["comparisons"]
    assert [round(row["p"], 7) for row in rows if (row["baseline"], row["run"]) == ("run125", "run126")] == [0.0013194]


@pytest.mark.parametrize(
    "text",
    [
        "q1\tkeyword\nq2\tquestion\nq3\tkeyword\n",
        "q1 keyword\nq2 question\nq3 KEYWORD\n",
        "Kind;Query ID\nkeyword;q1\nquestion;q2\nkeyword;q3\n;q4\n",
        "id,query,kind\nq1,tent,keyword\nq2,why,question\nq3,map,keyword\n",
    ],
)
def test_group_layouts(write, text):
    assert read_groups(write("groups.txt", text)) == {"keyword": ["q1", "q3"], "question": ["q2"]}


def test_a_group_may_be_called_what_a_column_often_is(write):
    assert read_groups(write("groups.txt", "q1\tquestion\nq2\tother\n")) == {"question": ["q1"], "other": ["q2"]}


@pytest.mark.parametrize(
    ("read", "refused", "hint", "header", "expected"),
    [
        (read_weights, "q1,3,9\n", "such as query_id and weight", "query_id,words,weight\n", {"q1": 9}),
        (read_weights, "qid,words,hits\nq1,3,9\n", "call one weight", "qid,words,weight\n", {"q1": 9}),
        (read_groups, "qid,count,traffic\nq1,3,9\n", "call one group", "qid,group,traffic\n", {"3": ["q1"]}),
    ],
)
def test_the_hints_for_groups_and_weights_work(write, read, refused, hint, header, expected):
    with pytest.raises(InputError, match=hint):
        read(write("refused.csv", refused))
    assert read(write("mended.csv", header + "q1,3,9\n")) == expected


def test_several_groupings(write):
    groups = read_groups(write("groups.csv", "qid,kind,locale,traffic\n1,head,de,9\n2,tail,de,1\n"))
    assert groups == {"kind=head": ["1"], "kind=tail": ["2"], "locale=de": ["1", "2"]}


@pytest.mark.parametrize("text", ["1 2.5\n2 0\n", "qid;searches\n1;2,5\n2;0\n", "qid,kind,searches\n1,a,2.5\n2,b,0\n"])
def test_weight_layouts(write, text):
    assert read_weights(write("weights.txt", text)) == {"1": 2.5, "2": 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [("1,2\n2,-1\n", "line 2: the weight is negative"), ("1,2\n1,3\n", "second weight"), ("1\n2\n", "two columns")],
)
def test_weight_refusals(write, text, message):
    with pytest.raises(InputError, match=message):
        read_weights(write("weights.txt", text))


@pytest.mark.parametrize(
    "text",
    [
        "query,share\na,12.5%\nb,87.5%\n",
        "query;Anteil\na;12,5\u00a0%\nb;87,5\u00a0%\n",
        "query,words,share,kind\na,3,12.5%,tail\nb,1,87.5%,head\n",
        "query,frequency,Suchen\na,tail,0.125\nb,head,0.875\n",
    ],
)
def test_shares_of_traffic(write, text):
    assert read_weights(write("weights.csv", text)) == {"a": 0.125, "b": 0.875}


@pytest.mark.parametrize("name", ["traffic", "revenue"])
@pytest.mark.parametrize("cells", [("12K", "3M"), ("$12", "$3"), ("<10", "10-100"), ("12%", "0.5")])
def test_another_column_does_not_stand_in_for_unreadable_weights(write, name, cells):
    with pytest.raises(InputError, match=name):
        read_weights(write("weights.csv", f"query,words,{name}\na,2,{cells[0]}\nb,3,{cells[1]}\n"))


def test_a_column_is_a_weight_by_its_name_and_its_numbers(write):
    groups = read_groups(write("groups.csv", "qid,frequency,searches,share\n1,head,9,90%\n2,tail,1,10%\n"))
    assert groups == {"head": ["1"], "tail": ["2"]}


def test_a_column_for_each_group_is_refused(write):
    with pytest.raises(InputError, match="no two queries share a group"):
        read_groups(write("groups.csv", "head,tail\n" + "".join(f"q{n},q{n + 20}\n" for n in range(20))))


@pytest.mark.parametrize("index", [(0, 1, 2), (1, 2, 3)])
def test_ids_after_a_saved_index_are_no_system(write, index):
    lines = (f"{n},{301 + n},{a},{b}\n" for n, (a, b) in zip(index, VALUES, strict=True))
    matrix = read_score_matrix(write("scores.csv", ",Frage,old,new\n" + "".join(lines)))
    assert (matrix.systems, matrix.values.tolist()) == (["old", "new"], VALUES)


@pytest.mark.parametrize("header", [",301,302,303", "approach,q1,q2,q3", "approach,Topic 1,Topic 2,Topic 3"])
def test_a_column_for_each_query_is_refused(write, header):
    with pytest.raises(InputError, match="row per system"):
        read_score_matrix(write("scores.csv", header + "\nbm25,0.1,0.5,1\ndense,0.2,0.25,0\n"))
