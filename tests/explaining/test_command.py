"""What `explain` prints, and what it refuses."""

import csv
import io
import re
import subprocess
import sys

import numpy as np
import pytest
from wcwidth import wcswidth

import evalkit
from tests.support import ROOT

FILES = {
    "old.txt": "q1 Q0 a 1 3 s\nq1 Q0 b 2 2 s\nq2 Q0 a 1 1 s\n",
    "new.txt": "q1 Q0 c 1 3 s\nq1 Q0 a 2 2 s\nq2 Q0 a 1 1 s\n",
    "qrels.txt": "q1 0 a 1\nq1 0 b 0\nq1 0 d 2\nq2 0 a 1\n",
    "docs.csv": "id,title,text\na,東京,東京の天気は晴れです。"
    + "晴れ" * 40
    + "\nb,,\x1b[2J\u202ebones\x07 & <b>\nc,,plain bone\nd,Lost,x\n",
    "topics.tsv": "q1\t東京 bone\x1b[1m\nq2\tother\n",
}
PAIR = ("explain", "old.txt", "new.txt", "qrels.txt", "-m", "RR")
TEXTS = ("--collection", "docs.csv", "--topics", "topics.tsv")


@pytest.fixture(autouse=True)
def files(write, tmp_path, monkeypatch):
    for name, text in FILES.items():
        write(name, text)
    monkeypatch.chdir(tmp_path)


def test_without_texts_it_shows_ids(cli):
    assert cli(*PAIR, "--query", "q1").out == (
        "Query q1\n\nRR is 1.0000 in old and 0.5000 in new (-0.5000).\n\n"
        "rank  old  grade  move       part  new  grade     move      part\n"
        "   1  a    1      to 2     1.0000  c    unjudged  new          -\n"
        "   2  b    0      dropped       -  a    1         down 1  0.5000\n\n"
        "relevant document  grade  rank in old  rank in new  change        part\n"
        "a                  1                1            2  reordered  -0.5000\n"
        "all                                                            -0.5000\n\n"
        "The top 10 of new lack 1 of 2 relevant documents.\n\n"
        "missed  grade  rank in old  rank in new\n"
        "d       2                -            -\n"
    )


@pytest.mark.parametrize("width", [60, 101])
def test_panes_keep_their_places_beside_wide_characters(cli, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = cli(*PAIR, *TEXTS, "--query", "q1").out.splitlines()
    panes = lines[4 : next(at for at, line in enumerate(lines) if line.startswith("relevant document"))]
    assert max(map(wcswidth, panes)) <= width
    beside_wide = next(line for line in panes if "plain *bone*" in line)
    assert "東京" in beside_wide
    assert wcswidth(beside_wide.partition("plain")[0]) == panes[0].index("new")


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "json"])
def test_no_text_steers_the_terminal(cli, format):
    done = cli(*PAIR, *TEXTS, "--format", format)
    assert (done.status, "bones" in done.out) == (0, True)
    assert done.out.replace("\n", "").isprintable()


def test_a_terminal_gets_bold_words_and_a_notebook_marked_ones():
    why = evalkit.explain(["old.txt", "new.txt"], "qrels.txt", "RR", collection="docs.csv", topics="topics.tsv")
    assert "plain <mark>bone</mark>" in why._repr_html_()
    assert "&amp; &lt;b&gt;" in why._repr_html_()
    why.uses_bold = True
    assert "plain \x1b[1mbone\x1b[0m" in why.render()
    assert set(re.findall("\x1b...", why.render())) == {"\x1b[1m", "\x1b[0m"}


def test_csv_has_a_row_for_each_query(cli):
    rows = list(csv.DictReader(io.StringIO(cli(*PAIR, "--format", "csv").out)))
    assert [(row["query"], row["reordered"], row["unjudged"]) for row in rows] == [
        ("q1", "-0.5", "0.5"),
        ("q2", "0.0", "0.0"),
    ]


def test_the_qrels_may_come_first_and_a_folder_lends_its_texts(cli):
    assert cli("explain", "qrels.txt", "old.txt", "new.txt", "-m", "RR").out == cli(*PAIR).out
    folder = ROOT / "examples/collection"
    (query,) = evalkit.explain(evalkit.search(folder), folder, top=1).queries
    assert query["text"]
    assert any(is_marked for _, is_marked in query["rankings"][0][0]["snippet"])


@pytest.mark.parametrize(
    "run",
    [
        {"9": [], "0": [7, 5]},
        {"0": {"7": 2, "5": 1}},
        {"0": np.array([7, 5])},
        {"0": [("7", 2.0), ("5", 1.0)]},
        {"0": [{"id": "7", "text": "seven"}, {"id": "5", "text": "five"}]},
        {"query": ["0", "0"], "doc": ["7", "5"], "score": [2.0, 1.0]},
        [("0", "7", 2.5), ("0", "5", 1.0)],
        [{"query": "0", "doc": "7", "score": 2.0}, {"query": "0", "doc": "5", "score": 1.0}],
        [{"query_id": "0", "retrieved": ["7", "5"]}],
        np.array([[7, 5]]),
        (np.array([[2.0, 1.0]]), np.array([[7, 5]])),
    ],
)
def test_a_run_in_memory_is_told_from_two(run):
    for runs, count in (run, 1), ([run], 1), ([run, run], 2), ({"a": run, "b": run}, 2), (iter([run, run]), 2):
        assert [each["value"] for each in evalkit.explain(runs, {"0": {"5": 1}}, "RR").runs] == [0.5] * count


def test_it_says_why_no_words_are_marked(cli, write):
    write("other.tsv", "q7\tbone\n")
    for options in ("--collection", "docs.csv"), ("--topics", "other.tsv"), ("--language", "german"):
        assert "no words are marked (--topics gives the texts): q1" in cli(*PAIR, *options).err
    assert "marked" not in cli(*PAIR).err + cli(*PAIR, *TEXTS).err


@pytest.mark.slow
def test_a_run_may_come_through_a_pipe(cli):
    command = [sys.executable, "-m", "evalkit", *PAIR[:2], "-", *PAIR[3:], "--query", "q1"]
    done = subprocess.run(command, input=FILES["new.txt"], capture_output=True, text=True, check=True)
    assert "c      unjudged" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("old.txt new.txt old.txt qrels.txt", "one run or two"),
        ("old.txt qrels.txt --query q9", "query q9 is not in qrels.txt"),
        ("old.txt qrels.txt --query q1 --top 2", "--top is for when no --query"),
        ("old.txt new.txt qrels.txt --rerank-depth 5", "is for one run"),
        ("old.txt qrels.txt -m P.5,10", "one measure at a time"),
        ("old.txt qrels.txt -m AP -m RR", "takes one value"),
        ("old.txt qrels.txt --field title", "of a --collection"),
        ("old.txt qrels.txt --language klingon", "unknown language"),
        ("old.txt qrels.txt --show 0", "from 1"),
        ("old.txt qrels.txt --out why.json", "ends in .html"),
        ("old.txt qrels.txt --out taken.html", "--force"),
        ("old.txt qrels.txt --collection taken.html --out taken.html --force", "also an input"),
        ("old.txt new.txt qrels.txt --queries shared", "cannot be compared"),
        ("saved.json qrels.txt", "saved scores, which have no documents"),
    ],
)
def test_a_refusal_names_its_cause(cli, write, words, message):
    write("taken.html", "mine")
    write("saved.json", cli("score", "old.txt", "qrels.txt", "--per-query", "--format", "json").out)
    done = cli("explain", *words.split())
    assert (done.status, message in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("old.txt new.txt qrels.txt --rankings 5", "--out"),
        ("old.txt new.txt qrels.txt --out site --collection docs.csv", "add --rankings 10"),
        ("old.txt qrels.txt --out site --rankings 5", "use evalkit explain"),
        ("old.txt new.txt qrels.txt --out site --rankings 60000", "at most 200,000"),
        ("board --server 127.0.0.1:1 --out site --rankings 5", "does not give its rankings"),
    ],
)
def test_a_board_refuses_rankings_that_it_cannot_hold(cli, words, message):
    done = cli("leaderboard", *words.split())
    assert (done.status, message in done.err) == (2, True), done.err


def test_a_sample_of_judgments_is_refused(cli, write):
    run = {query: [f"d{number}" for number in range(40)] for query in ("q1", "q2")}
    sheet = evalkit.pool([run], 40, method="sample", budget=60).to_pandas()
    write("sample.csv", sheet.assign(grade=[0, 1] * 30).to_csv(index=False))
    for words in PAIR[:3], ("leaderboard", *PAIR[1:3], "--rankings", 2, "--out", "site"):
        done = cli(*words, "sample.csv")
        assert (done.status, "is a sample" in done.err) == (2, True), done.err


def test_a_board_holds_documents_only_on_request_and_each_text_once():
    runs, texts = ["old.txt", "new.txt"], {"collection": {"a": "a text of both queries", "c": "other"}}
    assert '"cards"' not in evalkit.leaderboard(runs, "qrels.txt").to_html()
    board = evalkit.leaderboard(runs, "qrels.txt", rankings=2, **texts)
    assert board.to_html().count("a text of both queries") == 1
    assert "both queries" not in str(board.to_dict(full=True))
