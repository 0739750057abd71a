"""Joining qrels, and the mark by which a model's labels stay known wherever they go."""

import json
import subprocess

import pytest
import pytrec_eval

import evalkit
from evalkit.inputs import text_fields
from evalkit.inputs.options import Reading
from evalkit.remote.wire.qrels import qrels_message, qrels_source
from tests.support import program

MARK = "model=org/tiny:1b/prompt=0a1b2c3d/scale=0..3"
MERGED = f"1 0 a 3\n1 0 b 0\n1 {MARK} c 2\n2 0 a 1\n2 {MARK} b 0\n3 {MARK} a 1\n"
RUN = {"1": ["a", "c", "x", "b"], "2": ["b", "a"], "3": ["a"]}
OTHER = {"1": ["a", "b"], "2": ["a"], "3": ["x"]}
SAID = "the qrels are model-labelled: 3 of the 6 labels in merged.qrels are by org/tiny:1b (prompt 0a1b2c3d)"


@pytest.fixture(autouse=True)
def _files(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("people.csv", "query,doc,grade\n1,a,3\n1,b,0\n1,c,\n2,a,1\n")
    write("model.qrels", "".join(f"{it[0]} {MARK} {it[1]} {it[2]}\n" for it in ["1a2", "1b0", "1c2", "2b0", "3a1"]))
    write("merged.qrels", MERGED)


def test_the_first_wins_and_the_rest_fill_holes(cli, tmp_path):
    done = cli("merge", "people.csv", "model.qrels", "--out", "m.qrels", "--format", "json")
    assert (tmp_path / "m.qrels").read_text() == MERGED
    parts = [list(part.values()) for part in done.json["parts"]]
    assert parts == [["people.csv", 3, 3, 0, 0, 0], ["model.qrels", 5, 3, 1, 1, 3]]
    piped = cli("merge", "people.csv", "model.qrels")
    assert piped.out == MERGED
    assert "6 labels for 3 queries, of which 3 model-labelled." in piped.err
    assert "a model overrules 2 labels of people.csv" in cli("merge", "model.qrels", "people.csv").err
    assert "also an input" in cli("merge", "people.csv", "model.qrels", "--out", "people.csv", "--force").err


def test_different_scales_are_refused_until_they_are_brought_to_one(cli, write):
    write("binary.qrels", "1 0 a 1\n1 0 b 0\n1 0 junk -2\n")
    done = cli("merge", "binary.qrels", "model.qrels")
    assert (done.status, done.out) == (2, "")
    assert "from 0 to 1 in binary.qrels and 0 to 3 in model.qrels" in done.err
    assert "took the grades for one scale" in cli("merge", "binary.qrels", "model.qrels", "--same-scale").err
    cli("convert", "model.qrels", "two.qrels", "--grades", "0=0,1=0,2=1,3=1")
    assert "1 model=org/tiny:1b/prompt=0a1b2c3d/scale=0..1 c 1\n" in cli("merge", "binary.qrels", "two.qrels").out


def test_a_sample_is_never_made_to_look_complete(cli, write):
    evalkit.pool([RUN, OTHER], method="sample", budget=5, out="sample.csv")
    for sample in (
        "sample.csv",
        write("nist.qrels", "1 0 a 3\n1 0 b 0\n1 0 c -1\n"),
        write("strata.qrels", "1 0 a 1 3\n1 0 b 2 0\n"),
    ):
        done = cli("merge", sample, "model.qrels")
        assert (done.status, "is a sample" in done.err) == (2, True)


@pytest.mark.parametrize("name", ["m.csv", "m.tsv", "m.jsonl", "m.parquet", "m.txt.gz"])
def test_the_mark_survives_conversion(cli, name):
    assert cli("convert", "merged.qrels", name).status == 0
    assert cli("convert", name).out == MERGED


def test_the_mark_survives_frames_messages_and_blocks(monkeypatch, write):
    qrels = evalkit.load_qrels("merged.qrels")
    for copy in evalkit.load_qrels(qrels.to_pandas()), qrels_source(qrels_message(qrels, Reading()), 1 << 20)[0]:
        assert copy.judged_by.tolist() == ["", "", MARK, "", MARK, MARK]
    monkeypatch.setattr(text_fields, "BLOCK_BYTES", 64)
    late = write("late.qrels", "".join(f"1 0 d{n} 1\n" for n in range(99)) + "1 model=m z 0\n")
    assert evalkit.load_qrels(late).by_model.nonzero()[0].tolist() == [99]


def test_a_format_with_no_place_for_the_mark_needs_it_dropped(cli):
    assert "--qrels-columns judged_by=none" in cli("convert", "merged.qrels", "--to", "json").err
    done = cli("convert", "merged.qrels", "--to", "json", "--qrels-columns", "judged_by=none")
    assert done.json == {"1": {"a": 3, "b": 0, "c": 2}, "2": {"a": 1, "b": 0}, "3": {"a": 1}}


def test_results_say_what_the_model_judged():
    # Of the rankings' 4, 2 and 1 documents, the model judged 1 each and people 2, 1 and 0.
    share = "a model judged 58.3% of the top 10; 33.3% has other labels, and 8.3% none"
    assert evalkit.score(RUN, "merged.qrels", "AP").notices == [SAID, share]
    assert evalkit.score(RUN, "merged.qrels", "ModelJudged@1", queries=["2", "1"]).summary == {"ModelJudged@1": 0.5}
    runs = {"one": RUN, "two": OTHER}
    assert {SAID, f"one: {share}"} <= set(evalkit.compare(runs, "merged.qrels", "AP").notices)
    saved = evalkit.score(OTHER, "merged.qrels", ["AP", "ModelJudged@10"])
    for two in OTHER, saved:
        with pytest.warns(evalkit.InputWarning):
            board = evalkit.leaderboard(runs | {"two": two}, "merged.qrels", "AP")
        column = dict(board.to_pandas()[["run", "ModelJudged@10"]].values)
        assert column == pytest.approx({"one": 1.75 / 3, "two": 0})
        assert [each for each in board.notices if "model" in each] == [SAID]
    assert "model-labelled: all labels" in evalkit.score(RUN, "model.qrels", "AP").notices[0]


def test_a_models_labels_do_not_pass_for_peoples(cli, write):
    run = write("run.json", json.dumps(RUN))
    assert "takes only people's" in cli("score", run, "model.qrels", "--human-qrels", "merged.qrels").err
    assert "the model's own labels" in cli("score", run, "merged.qrels", "--human-qrels", "people.csv").err
    voted = cli("vote", "people.csv", "model.qrels").out
    assert sorted(voted.splitlines()) == sorted(MERGED.replace("0 a 3", f"{MARK} a 2").splitlines())
    assert "model-labelled" in cli("agreement", "people.csv", "model.qrels").err


def test_a_mark_is_no_subtopic(write):
    plain = write("plain.qrels", MERGED.replace(MARK, "0"))
    assert (
        evalkit.score(RUN, "merged.qrels", "alpha_nDCG@4").summary == evalkit.score(RUN, plain, "alpha_nDCG@4").summary
    )


def test_pytrec_eval_reads_marked_qrels():
    assert pytrec_eval.parse_qrel(MERGED.splitlines()) == evalkit.load_qrels("merged.qrels").to_dict()


@pytest.mark.peers
def test_trec_eval_reads_marked_qrels():
    evalkit.write_run(RUN, "run.txt")
    command = [program("trec_eval"), "-m", "map", "merged.qrels", "run.txt"]
    assert subprocess.check_output(command, text=True).split() == ["map", "all", "0.8333"]


@pytest.mark.parametrize("format", ["markdown", "latex"])
def test_a_table_for_a_paper_says_that_it_is_model_labelled(format, write):
    qrels = write("model.qrels", "q1 model=m a 1\nq2 model=m b 1\n")
    runs = {"old": {"q1": ["a"], "q2": ["a", "b"]}, "new": {"q1": ["a"], "q2": ["b"]}}
    for call, given in (evalkit.score, runs["old"]), (evalkit.compare, runs), (evalkit.leaderboard, runs):
        assert call(given, qrels, "RR").render(format).count("The qrels are model-labelled: all labels") == 1
