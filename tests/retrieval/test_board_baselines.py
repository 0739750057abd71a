"""The runs that a board file describes are those that `search` and `tune` give."""

import shutil

import pytest

import evalkit
from tests.support import ROOT

BOARD = """
measures = ["RR", "AP"]
[collections]
whole = "folder"
parts = { qrels = "folder/qrels.txt", collection = "folder/corpus.jsonl", topics = "folder/queries.tsv" }
[runs]
Plain.search = { k1 = 0.1, b = 0.2 }
"QL, tuned".tune = { ranker = "ql", mu = [1, 5000] }
Feedback = { path = { parts = "own.run" }, search = { ranker = "rm3", feedback-terms = 2 }, kind = "expanded" }
"""


@pytest.fixture
def board(write, tmp_path):
    shutil.copytree(ROOT / "examples/collection", tmp_path / "folder")
    return write("board.toml", BOARD)


def test_two_commands_give_the_table(cli, board, tmp_path):
    assert "evalkit baselines, given the board file, writes it" in cli("compare", board).err
    rows = cli("baselines", board, "--folds", 2, "--depth", 7, "--format", "json").json["runs"]
    folder = tmp_path / "folder"
    tuned = evalkit.tune(folder, None, "RR", ranker="ql", grid={"mu": [1, 5000]}, folds=2, depth=7)
    expected = {
        "Plain": evalkit.search(folder, k1=0.1, b=0.2, depth=7),
        "QL, tuned": tuned.run,
        "Feedback": evalkit.search(folder, "rm3", feedback_terms=2, depth=7),
    }
    assert [row["file"] for row in rows[-2:]] == [
        str(tmp_path / name) for name in ("runs/parts/QL-tuned.run", "own.run")
    ]
    assert len(rows) == 5
    for row in rows:
        assert evalkit.load_run(row["file"]).to_dict() == expected[row["run"]].to_dict()
    table = cli("compare", board, "--format", "json").json
    assert table["summary"]["QL, tuned"]["RR"] == pytest.approx(tuned.held_out)
    assert table["metadata"] == {"Feedback": {"kind": "expanded"}}
    assert "--force" in cli("baselines", board).err
    assert cli("baselines", board, "--force").status == 0


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("k1 = 0.1", "k = 0.1", "", "runs.Plain: bm25 has no setting k"),
        ("k1 = 0.1", "k1 = [0.1, 0.2]", "", "is a number"),
        ("mu = [1, 5000]", "k1 = [1, 2]", "", "ql has no setting k1"),
        ('"rm3"', '"rm4"', "", "unknown ranker"),
        ("Plain.search", "Plain.tune = {}\nPlain.search", "", "either search or tune"),
        ('"own.run"', '"runs/parts/Plain.run"', "", "would hold two runs"),
        ('"own.run"', '"folder/qrels.txt"', "--force", "is also an input"),
        ("[runs]", '[runs]\nMine = "runs/{collection}/Plain.run"', "--force", "would hold two runs"),
        (', collection = "folder/corpus.jsonl"', "", "", "parts: has only qrels"),
        ("", "", "--out runs", "--out does not go with a board file"),
        ("", "", "--ranker ql", "--ranker does not go"),
        ("", "", "--k1 2", "--k1 does not go"),
    ],
)
def test_refusals_come_before_any_run_is_written(cli, board, old, new, options, message):
    board.write_text(BOARD.replace(old, new))
    refused = cli("baselines", board, *options.split())
    assert (refused.status, message in refused.err) == (2, True), refused.err
    assert not (board.parent / "runs").exists()
