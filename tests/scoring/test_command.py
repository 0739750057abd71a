import gzip
import os
import subprocess
import sys
from unittest import mock

import pytest

RUN = "1 Q0 b 1 2 s\n1 Q0 a 2 1 s\n=2 Q0 c 1 1 s\n"
QRELS = "1 0 a 1\n=2 0 c 1\n"
PROGRAM = [sys.executable, "-m", "evalkit"]


@pytest.fixture
def files(write):
    return write("run.txt", RUN), write("qrels.txt", QRELS)


def test_json(cli, files):
    result = cli("score", *files, "-m", "mrr", "-m", "P.1,2", "--format", "json", "--per-query").json
    assert result["summary"] == {"mrr": 0.75, "P_1": 0.5, "P_2": 0.5}
    assert result["per_query"]["1"] == {"mrr": 0.5, "P_1": 0, "P_2": 0.5}
    assert result["queries"] == {"scored": 2, "judged": 2, "run": 2, "missing": 0, "unjudged": 0}
    assert result["settings"].items() >= {"ties": "id", "precision": "float64", "queries": "judged"}.items()
    assert result["notices"] == []
    assert "per_query" not in cli("score", *files, "--format", "json").json


@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("csv", "'=2,1.0,1"),
        ("tsv", "all\t0.75\t3"),
        ("markdown", "| 1     | 0.5000 |      2 |"),
        ("table", "all    0.7500"),
    ],
)
def test_tables(cli, files, format, line):
    assert line in cli("score", *files, "-mRR", "-mNumRet", "--per-query", "--format", format).out


def test_trec_evals_order_is_put_right(cli, files):
    result = cli("score", *files[::-1], "-mRR", "--format=json").json
    assert result["summary"] == {"RR": 0.75}
    assert "as the run" in result["notices"][0]


def test_a_list_of_queries(cli, files, write):
    assert (
        cli("score", *files, "-mRR", "--format=json", "--queries", write("q.txt", "1\n")).json["summary"]["RR"] == 0.5
    )


@pytest.mark.parametrize("piped", [0, 1])
def test_either_file_can_be_gzipped_on_standard_input(files, piped):
    shuffled = "1 Q0 b 1 2 s\n=2 Q0 c 1 1 s\n1 Q0 a 2 1 s\n"
    arguments = [*files]
    arguments[piped] = "-"
    content = gzip.compress((shuffled, QRELS)[piped].encode())
    done = subprocess.run([*PROGRAM, "score", *arguments, "-mRR"], input=content, capture_output=True, check=True)
    assert b"0.7500" in done.stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("# nothing\n\n", "empty"),
        (RUN + "1 Q0 x 3 abc s\n", "line 4: the score is not a number: abc"),
        (RUN + "1 Q0 x\x00 3 0 s\n", "line 4"),
        (RUN + "1 Q0 " + "x" * 70_000 + " 3 0 s\n", "line 4 is longer than the limit"),
        # Together these two lines have the right number of fields.
        (RUN + "1 Q0 x 3 0\n1 Q0 y 4 0 s s\n" + RUN, "line 4 has 5 columns"),
        (gzip.compress(RUN.encode())[:-12], "damaged or cut short"),
    ],
    ids=["empty", "comments", "score", "control", "long", "widths", "gzip"],
)
@pytest.mark.parametrize("block_bytes", [30, 1 << 20])
def test_bad_runs_name_file_line_and_cause(cli, files, write, content, cause, block_bytes):
    with mock.patch("evalkit.inputs.text_fields.BLOCK_BYTES", block_bytes):
        result = cli("score", write("bad.txt", content), files[1])
    assert result.status == 2
    assert "bad.txt" in result.err
    assert cause in result.err


def test_a_duplicate_far_from_its_first_line(cli, files, write):
    lines = [f"{query} Q0 d{doc} 1 1 s\n" for query in range(1, 9) for doc in range(20)]
    with mock.patch("evalkit.inputs.text_fields.BLOCK_BYTES", 700):
        result = cli("score", write("twice.txt", "".join([*lines, lines[45]])), files[1])
    assert "lines 46 and 161: document d5, query 3" in result.err


def test_missing_files(cli, files):
    assert "nowhere.txt: No such file" in cli("score", "nowhere.txt", files[1]).err
    assert "did you mean vaswani" in cli("score", files[0], "vaswni").err


def test_a_closed_pipe_is_quiet(files):
    with subprocess.Popen([*PROGRAM, "score", *files], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_output_is_utf8_whatever_the_locale(write):
    files = write("run.txt", "问 Q0 a 1 1 s\n"), write("qrels.txt", "问 0 a 1\n")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "问" in subprocess.check_output([*PROGRAM, "score", *files, "--per-query"], env=environment).decode()


def test_an_interrupt_is_quiet(cli, files):
    with mock.patch("evalkit.cli.score.run", side_effect=KeyboardInterrupt):
        assert cli("score", *files) == (130, "", "")


def test_a_plain_run_imports_nothing_heavy(files):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], "score", *files], capture_output=True, text=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"pyarrow", "scipy", "pandas", "xopen", "ir_datasets", "grpc", "importlib.metadata"}


@pytest.mark.parametrize("place", ["qrels.txt", "qrels/test.tsv"])
def test_a_collections_folder_serves_as_qrels(cli, files, write, tmp_path, place):
    write(f"collection/{place}", QRELS)
    assert cli("score", files[0], tmp_path / "collection", "-mRR", "--format=json").json["summary"] == {"RR": 0.75}
    board = cli("leaderboard", files[0], tmp_path / "collection", "-mRR", "--format=json").json
    assert board["rows"][0]["summary"]["RR"] == 0.75
