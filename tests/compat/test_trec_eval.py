import gzip
import io
import subprocess

import pytest

from tests.measures import support
from tests.support import program, shared_data

GOLDEN_ROWS = range(1, 16)
RUN = "1 Q0 a 1 3 first\n1 Q0 x 2 2 first\n1 Q0 b 3 1 last\n"
QRELS = "1 0 a 1\n1 0 b 12\n2 0 a 1\n"


def values(outcome):
    assert outcome.status == 0, outcome.err
    return [tuple(line.split()) for line in outcome.out.splitlines()]


@pytest.fixture
def files(write):
    return write("qrels", QRELS), write("run", RUN)


@pytest.fixture
def assert_as_version_9(cli):
    def check(*arguments):
        command = [program("trec_eval"), *map(str, arguments)]
        # It prints 0 / 0 where a ranking has no judged document.
        expected = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        ours = cli("trec-eval", "--convention=trec_eval9", *arguments).out.splitlines()
        lines = zip(ours, expected.splitlines(), strict=True)
        assert [pair for pair in lines if pair[0] != pair[1] and not ("-J" in arguments and "nan" in pair[1])] == []

    return check


@pytest.mark.parametrize("row", GOLDEN_ROWS)
def test_the_outputs_of_version_10(cli, monkeypatch, row):
    folder = shared_data("trec-eval-10")
    rows = (folder / "commands.tsv").read_text().splitlines()
    assert len(rows) == len(GOLDEN_ROWS) + 1
    arguments, expected = rows[row].split("\t")
    monkeypatch.chdir(folder)
    assert cli("trec-eval", *arguments.split()).out.encode() == (folder / expected).read_bytes()


@pytest.mark.peers
def test_version_9_on_every_run_of_dl_2021(assert_as_version_9, write):
    folder = shared_data("trec-dl-2021")
    qrels, runs = folder / "qrels.txt", sorted(folder.glob("runs*/*.gz"))
    assert len(runs) == 66
    for run in runs:
        assert_as_version_9("-q", "-m", "all_trec", qrels, write("run", gzip.decompress(run.read_bytes())))


@pytest.mark.peers
@pytest.mark.parametrize("options", ["", "-c", "-c -l2", "-l0", "-l3 -M4", "-J", "-J -M7 -l2", "-n"])
@pytest.mark.parametrize(
    "measures",
    [
        "-m all_trec -m yaap",
        "-N500 -mutility.3,-2,-1,0.25 -mset_F.0.3 -m11pt_avg.0.2,0.5,0.8 -mrelstring.33 -mRprec_mult.0,0.01,7 "
        "-mndcg.0=1,1=5,2=3,3=7 -mG.1=2,2=5,3=0 -mRndcg.1=0,3=2 -mndcg_rel.0=-1,2=6 -mP.3,1 -mP.9 -mmap.5",
    ],
    ids=["all", "parameters"],
)
def test_version_9_with_options(assert_as_version_9, write, options, measures):
    run, qrels = support.collection(21, queries=120, ties=True)
    for query in range(1, 121):
        qrels[str(query)] |= {"d0": 1} if "-l0" in options or "Rndcg" in measures else {}
        qrels[str(query)] |= {"d1": 3} if "Rndcg" in measures else {}
    del run["5"], qrels["6"]
    paths = write("qrels", support.text(support.qrels_rows(qrels))), write("run", support.text(support.run_rows(run)))
    assert_as_version_9("-q", *options.split(), *measures.split(), *paths)


@pytest.mark.peers
@pytest.mark.parametrize("options", ["", "-c", "-M5", "-J", "-l2"])
@pytest.mark.parametrize(
    ("format", "measures", "rows"),
    [
        ("qrels_jg", "qrels_jg", support.grouped_rows(22, 80, grades=(-1, 0, 0, 1, 2))),
        ("qrels_prefs", "all_prefs", support.grouped_rows(23, 80, grades=(0, 0, 0, 0, 1, 2))),
        ("prefs", "all_prefs", support.preference_rows(24, 80)),
    ],
    ids=["qrels_jg", "qrels_prefs", "prefs"],
)
def test_version_9_with_groups(assert_as_version_9, write, options, format, measures, rows):
    run = support.collection(25, queries=79, ties=True)[0]
    paths = write("qrels", support.text(rows)), write("run", support.text(support.run_rows(run)))
    assert_as_version_9("-q", *options.split(), "-R", format, "-m", measures, *paths)


def test_missing_queries_are_left_out_with_a_notice(cli, files):
    outcome = cli("trec-eval", "-m", "recip_rank", *files)
    assert values(outcome) == [("recip_rank", "all", "1.0000")]
    assert "1 judged query has no results and is left out: 2" in outcome.err
    assert values(cli("trec-eval", "-c", "-m", "recip_rank", *files)) == [("recip_rank", "all", "0.5000")]


def test_long_options_and_standard_input(cli, files, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(RUN.encode())))
    options = "--query_eval_wanted --measure=runid --measure relstring --Max 9 --Results_format trec_results"
    assert values(cli("trec-eval", *options.split(), files[0], "-")) == [
        ("relstring", "1", "'1->'"),
        ("runid", "all", "last"),
    ]


def test_what_trec_eval_does_silently_gets_a_notice(cli, write):
    files = write("qrels", "5% 0 a 1.9\n"), write("run", "5% Q0 a 1 1 t more\n")
    outcome = cli("trec-eval", "-qn", "-mP.1", "-mP.2", "-mmap.3", "-mdcg", *files)
    assert values(outcome) == [("map", "5%", "1.0000"), ("P_1", "5%", "1.0000"), ("dcg", "5%", "1.0000")]
    for notice in ("-m P.2 is ignored", "map takes no parameters", "cut to whole numbers", "after the first 6"):
        assert notice in outcome.err


def test_duplicates(cli, write):
    files = write("qrels", QRELS), write("run", RUN + "1 Q0 a 4 0 last\n")
    assert "lines 1 and 4" in cli("trec-eval", *files).err
    assert values(cli("trec-eval", "--duplicates=best", "-mnum_ret", *files)) == [("num_ret", "all", "3")]


def test_a_collection_brings_no_convention_of_its_own(cli, write, ir_datasets_home):
    outcome = cli("trec-eval", "-mnum_ret", "beir/scifact/test", write("run", "1 Q0 1 1 2 t\n1 Q0 31715818 2 1 t\n"))
    assert values(outcome) == [("num_ret", "all", "2")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-m nDCG@10", "evalkit score takes more"),
        ("-m P_10", "did you mean P.10?"),
        ("-m MAP", "did you mean map?"),
        ("-m P.0", "numbers from 1"),
        ("-m P.five", "cutoffs are numbers"),
        ("-m P.", "cutoffs are numbers"),
        ("-m ndcg.10", "ndcg_cut takes cutoffs"),
        ("-m relstring.x", "number of ranks"),
        ("-m prefs", "needs -R prefs or -R qrels_prefs"),
        ("-R qrels_jg", "needs -R qrels,"),
        ("-R prefs -m prefs", "has 4 columns"),
        ("-M0", "from 1"),
        ("-l x", "whole number"),
        ("-Z absent", "absent"),
    ],
)
def test_refusals(cli, files, options, cause):
    outcome = cli("trec-eval", *options.split(), *files)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
