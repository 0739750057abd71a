"""The engine against NIST's published numbers, pytrec_eval and plain Python."""

import csv
import gzip
from collections import defaultdict
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit.core.ids import Ids
from evalkit.inputs.files import InputFile
from evalkit.inputs.load import load_qrels, load_run
from evalkit.scoring.order import ranked
from tests.scoring.support import PLAIN_MEASURES, collections, plain_values, qrels_lines, ranked_docs, run_lines
from tests.support import peer, shared_data

PEER_MEASURES = ["map", "bpref", "recip_rank", "Rprec", "ndcg", "num_ret", "num_rel", "num_rel_ret"]
PEER_MEASURES += ["P.1,3,10,1000", "recall.2,100", "ndcg_cut.1,3,10,100", "map_cut.3,100", "success.1,5"]


def published(track):
    values = defaultdict(dict)
    with shared_data(f"{track}/nist-published.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            values[row["run"], row["summary"]][row["measure"]] = row["value"]
    return values


def as_file(lines):
    return InputFile("".join(lines).encode())


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for query, values in theirs.items():
        assert ours[query] == pytest.approx(values, abs=1e-9, rel=0), query


def test_nist_2021():
    qrels = load_qrels(shared_data("trec-dl-2021/qrels.txt"))
    by_summary = {
        "passages-eval": qrels,
        "trec_eval": qrels.replace(values=np.where(qrels.grades == 1, 0, qrels.grades)),
    }
    checked = 0
    for (run, summary), expected in published("trec-dl-2021").items():
        path = shared_data(f"trec-dl-2021/runs/{run}.gz")
        scores = evalkit.score(path, by_summary[summary], list(expected), convention="trec_eval9")
        assert {label: f"{value:.4f}" for label, value in scores.summary.items()} == expected, run
        checked += len(expected)
    assert checked == 1008


def test_nist_2019(cli):
    checked = 0
    for (run, summary), expected in published("trec-dl-2019").items():
        level = "(rel=2)" if summary == "passages-eval" else ""
        names = [name if name.startswith("ndcg") else name + level for name in expected]
        files = shared_data(f"trec-dl-2019/runs/{run}.gz"), shared_data("trec-dl-2019/qrels.txt")
        result = cli("score", *files, "--convention=trec_eval9", "--format=json", *(f"-m{name}" for name in names))
        assert [f"{value:.4f}" for value in result.json["summary"].values()] == list(expected.values()), run
        checked += len(expected)
    assert checked == 78


@pytest.mark.parametrize("folder", ["trec-dl-2019/runs", "trec-dl-2021/runs", "trec-dl-2021/runs-unfiltered"])
def test_official_runs_agree_with_pytrec_eval(folder):
    pytrec_eval = peer("pytrec_eval")
    qrels = shared_data(folder).parent / "qrels.txt"
    theirs = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels.read_text().splitlines()), PEER_MEASURES)
    ours = evalkit.Evaluator(qrels, PEER_MEASURES, convention="trec_eval9")
    for path in sorted(shared_data(folder).iterdir()):
        run = pytrec_eval.parse_run(gzip.decompress(path.read_bytes()).decode().splitlines())
        expected = theirs.evaluate(run)
        assert_same(ours.score(path).per_query, expected)
        assert_same(ours.score(run).per_query, expected)


@given(collections(), st.sampled_from([40, 300, 1 << 20]), st.booleans(), st.randoms(use_true_random=True))
def test_generated_files_agree_with_pytrec_eval(collection, block_bytes, shuffle, random):
    run, qrels = collection
    # pytrec_eval can crash on a query with only negative grades.
    qrels = {query: docs for query, docs in qrels.items() if max(docs.values()) >= 0}
    expected = peer("pytrec_eval").RelevanceEvaluator(qrels, PEER_MEASURES).evaluate(run)
    lines = run_lines(run), qrels_lines(qrels)
    for each in lines if shuffle else ():
        random.shuffle(each)
    with (
        mock.patch("evalkit.inputs.text_fields.BLOCK_BYTES", block_bytes),
        mock.patch("evalkit.core.stream.BLOCK_ROWS", 9),
    ):
        scores = evalkit.score(*map(as_file, lines), PEER_MEASURES, convention="trec_eval9")
    assert_same(scores.per_query, expected)
    assert_same(evalkit.score(run, qrels, PEER_MEASURES, convention="trec_eval9").per_query, expected)


@given(collections(shortest=0), st.sampled_from(["id", "file"]))
def test_every_way_in_agrees_with_plain_python(collection, ties):
    run, qrels = collection
    rankings = {query: ranked_docs(run.get(query, {}), ties) for query in qrels}
    expected = {query: plain_values(rankings[query], grades) for query, grades in qrels.items()}
    evaluator = evalkit.Evaluator(qrels, PLAIN_MEASURES, ties=ties)
    with mock.patch("evalkit.core.run.BLOCK_ROWS", 9), mock.patch("evalkit.scoring.match_dicts.BLOCK_ROWS", 9):
        for form in (run, load_run(run), rankings, load_run(rankings)):
            assert_same(evaluator.score(form).per_query, expected)
    assert_same({query: evaluator.score_query(query, run.get(query, {})) for query in qrels}, expected)


@given(collections(shortest=0), st.sampled_from(["id", "file"]), st.sampled_from([None, 1, 3]))
def test_the_full_order_is_the_one_that_scoring_uses(collection, ties, depth):
    run, qrels = collection
    lists = {query: list(docs) for query, docs in ranked(run, ties, depth).to_dict().items()}
    assert lists == {query: ranked_docs(docs, ties)[:depth] for query, docs in run.items()}
    scores = evalkit.score(run, qrels, PLAIN_MEASURES, ties=ties, depth=depth)
    assert_same(evalkit.score(lists, qrels, PLAIN_MEASURES).per_query, scores.per_query)


@given(collections())
def test_colliding_hashes_change_nothing(collection):
    run, qrels = collection
    expected = {query: plain_values(ranked_docs(run.get(query, {})), grades) for query, grades in qrels.items()}
    with mock.patch.object(Ids, "hashes", lambda ids: (ids.lengths % 2).astype(np.uint64) << 63):
        scores = evalkit.score(as_file(run_lines(run)), as_file(qrels_lines(qrels)), PLAIN_MEASURES)
    assert_same(scores.per_query, expected)


@pytest.mark.usefixtures("ir_datasets_home")
def test_an_ir_datasets_id_gives_the_official_measures(cli):
    run = shared_data("trec-dl-2019/runs/ICT-CKNRM_B.gz")
    nist = published("trec-dl-2019")
    result = cli("score", run, "msmarco-passage/trec-dl-2019", "--format=json").json
    assert f"{result['summary']['AP(rel=2)']:.4f}" == nist["ICT-CKNRM_B", "passages-eval"]["map"]
    assert f"{result['summary']['nDCG@10']:.4f}" == nist["ICT-CKNRM_B", "passages-eval"]["ndcg_cut_10"]
    assert result["settings"]["convention"] == "trec-dl"
    assert "selects the trec-dl convention" in result["notices"][0]

    named = evalkit.score(run, peer("ir_datasets").load("msmarco-passage/trec-dl-2019"), "AP")
    assert f"{named.summary['AP']:.4f}" == nist["ICT-CKNRM_B", "trec_eval"]["map"]
    assert any("official threshold" in notice and "rel=2" in notice for notice in named.notices)
