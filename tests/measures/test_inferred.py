"""Measures on a stratified sample, against NIST's sample_eval.pl and hand arithmetic."""

import csv
from math import log2

import pytest

import evalkit
from tests.support import shared_data

# Stratum 1 is judged whole. Of stratum 2, half is drawn, so its one relevant document stands for two.
QRELS = "q 0 a 1 2\nq 0 b 1 0\nq 0 c 2 1\nq 0 d 2 -1\nq 0 e 2 0\nq 0 f 2 -1\n"
RUN = {"q": ["d", "a", "unpooled", "c", "f"]}
EXPECTED = {
    # Nothing of d's stratum is judged above either hit, so d counts as a third.
    "infAP": ((1 + 1 / 3) / 2 + 2 * (1 + 1 + 1 / 3) / 4) / 3,
    "infAP@2": (1 + 1 / 3) / 2 / 3,
    # Of the three retrieved from stratum 2, c alone is judged.
    "infNDCG": (2 / log2(3) + 3 * 1 / log2(5)) / (2 + 1 / log2(3) + 1 / log2(4)),
    "infP@2": (1 / 3 + 1) / 2,
    "iP10": (1 + 3) / 10,
    "inum_rel_ret": 1 + 3,
    "inum_rel": 3,
    "infNumRel(rel=2)": 1,
}
NIST = {"infAP": "infAP@100", "infNDCG": "infNDCG@100", "iP10": "iP10", "inum_rel": "inum_rel"}


def summary(qrels, **options):
    return evalkit.score(RUN, qrels, list(EXPECTED), **options).summary


def test_by_hand(write):
    assert summary(write("qrels.txt", QRELS)) == pytest.approx(EXPECTED, rel=1e-4)


@pytest.mark.parametrize("format", ["trec", "csv", "tsv", "jsonl", "parquet"])
def test_strata_survive_conversion(write, tmp_path, format):
    evalkit.convert(write("qrels.txt", QRELS), tmp_path / "out", to=format, kind="qrels")
    assert summary(tmp_path / "out") == pytest.approx(EXPECTED, rel=1e-4)


def test_a_format_with_no_place_for_strata_is_refused(cli, write, tmp_path):
    arguments = ["convert", write("qrels.txt", QRELS), "--out", tmp_path / "out.json", "--kind", "qrels"]
    refused = cli(*arguments)
    assert refused.status == 2
    assert cli(*arguments, *refused.err.split()[-2:]).status == 0


def test_strata_in_memory_and_by_another_name(write):
    frame = evalkit.load_qrels(write("qrels.txt", QRELS)).to_pandas()
    assert summary(frame) == pytest.approx(EXPECTED, rel=1e-4)
    renamed = frame.rename(columns={"stratum": "tier"})
    assert summary(renamed, qrels_columns="stratum=tier") == pytest.approx(EXPECTED, rel=1e-4)
    # As one stratum, 4 of 6 are judged and 2 of those are relevant. trec_eval's infAP then counts d as a half.
    plain = summary(frame, qrels_columns="stratum=none")
    assert plain["infAP"] == pytest.approx(((1 + 1 / 2) / 2 + (1 + 2 * 1) / 4) / 2, rel=1e-4)
    assert plain["infNumRel(rel=2)"] == 6 / 4


def test_an_empty_stratum_stops_only_the_measures_that_read_it(write):
    qrels = write("qrels.csv", "query_id,doc_id,stratum,relevance\nq,a,1,1\nq,c,,1\n")
    assert evalkit.score(RUN, qrels, "RR").summary == {"RR": 0.5}
    with pytest.raises(evalkit.InputError, match="stratum of some rows empty"):
        summary(qrels)


def test_scores_on_other_strata_cannot_be_compared(write):
    files = write("one.txt", QRELS), write("other.txt", QRELS.replace("b 1", "b 2"))
    for measure, count in (("infAP", 2), ("AP", 1)):
        assert len({evalkit.score(RUN, file, measure).qrels_fingerprint for file in files}) == count


@pytest.mark.parametrize("run", ["p_bm25", "NLE_P_v1", "watpfd"])
def test_dl_2021_against_sample_eval(cli, run):
    folder = shared_data("trec-dl-2021")
    with open(folder / "sampled/sample-eval.tsv") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["run"] == run]
    measures = [word for name in NIST.values() for word in ("-m", name)]
    files = folder / f"runs/{run}.gz", folder / "sampled/qrels.txt.gz"
    found = cli("score", *files, *measures, "--per-query", "--format", "json").json
    values = found["per_query"] | {"all": found["summary"]}
    assert len(rows) == 54 * 4
    assert [f"{values[row['query']][NIST[row['measure']]]:.4f}" for row in rows] == [row["value"] for row in rows]
    assert "distorts" not in found["notices"][0]
