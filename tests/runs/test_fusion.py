import json
import subprocess
import sys
from importlib.util import find_spec
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit import InputError
from evalkit.core.ids import Ids
from evalkit.inputs.load import load_run
from tests.runs.support import RUNS, in_order
from tests.support import ROOT, missing, shared_data

TRACK = ROOT / "examples" / "track"
A, B = {"q": {"a": 4, "b": 2, "c": 1}}, {"q": {"b": 30, "d": 10}}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"b": 1 / 62 + 1 / 61, "a": 1 / 61, "d": 1 / 62, "c": 1 / 63}),
        ({"k": 0, "weights": [3, 1]}, {"a": 3, "b": 2.5, "c": 1, "d": 0.5}),
        ({"method": "borda"}, {"b": 3 + 4, "a": 4 + 1.5, "d": 1 + 3, "c": 2 + 1.5}),
        ({"method": "combsum"}, {"b": 4 / 3, "a": 1, "d": 0, "c": 0}),
        ({"method": "CombMNZ", "norm": "max"}, {"b": 3, "a": 1, "d": 1 / 3, "c": 1 / 4}),
        ({"method": "combsum", "norm": "sum"}, {"b": 1.25, "a": 0.75, "d": 0, "c": 0}),
        ({"method": "combsum", "norm": "rank"}, {"b": 5 / 3, "a": 1, "d": 1 / 2, "c": 1 / 3}),
        ({"method": "combsum", "norm": "zmuv"}, {"a": 5 / 14**0.5, "b": 1 - 14**-0.5, "d": -1, "c": -4 / 14**0.5}),
        ({"method": "wsum", "norm": "none", "weights": {"run2": 0.1, "run1": 2}}, {"a": 8, "b": 7, "c": 2, "d": 1}),
        ({"k": 0, "depth": 1}, {"b": 1.5}),
        ({"k": 0, "input_depth": 1}, {"b": 1, "a": 1}),
    ],
)
def test_hand_arithmetic(options, expected):
    fused = evalkit.fuse([A, B], **options).to_dict()["q"]
    assert fused == pytest.approx(expected)
    assert list(fused) == list(expected)


@given(st.lists(RUNS, min_size=2, max_size=4))
def test_rrf_reads_ranks_in_the_order_of_scoring(runs):
    expected = {}
    for run in runs:
        for query, scores in run.items():
            for rank, doc in enumerate(in_order(scores), 1):
                expected.setdefault(query, {}).setdefault(doc, []).append(1 / (60 + rank))
    fused = evalkit.fuse(runs).to_dict()
    assert fused.keys() == expected.keys()
    for query, terms in expected.items():
        assert fused[query] == pytest.approx({doc: sum(each) for doc, each in terms.items()})
        assert list(fused[query]) == in_order(fused[query])


def test_equal_ranks_tie_whichever_runs_gave_them():
    docs = list("abcdefg")
    runs = [{"q": docs[shift:] + docs[:shift]} for shift in range(7)]
    assert list(evalkit.fuse(runs).to_dict()["q"]) == docs[::-1]
    assert len({str(evalkit.fuse(order).to_dict()) for order in permutations(runs[:4])}) == 1


def test_documents_with_one_hash_stay_apart(monkeypatch):
    runs = [load_run(A), load_run(B)]
    monkeypatch.setattr(Ids, "hashes", lambda ids: np.zeros(len(ids), np.uint64))
    assert evalkit.fuse(runs, k=0).to_dict() == {"q": {"b": 1.5, "a": 1, "d": 0.5, "c": 1 / 3}}


def test_blocks_give_the_same_run(monkeypatch):
    whole = evalkit.fuse(TRACK / "runs", "borda").to_dict()
    monkeypatch.setattr("evalkit.runs.ranked_runs.BLOCK_ROWS", 70)
    assert evalkit.fuse(TRACK / "runs", "borda").to_dict() == whole


def test_a_query_that_one_run_lacks_is_fused_from_the_others():
    fused = evalkit.fuse([A | {"r": {"x": 2, "y": 1}, "empty": {}}, B], "combsum")
    assert fused.to_dict()["r"] == {"x": 1, "y": 0}
    assert "run2 has no results for 2 queries: r, empty" in fused.notices


def test_equal_scores_normalise_to_zero():
    flat = {"q": dict.fromkeys("abc", 0.1)}
    for norm in ("min-max", "sum", "zmuv"):
        assert set(evalkit.fuse([flat, flat], "combsum", norm=norm).scores) == {0}


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        ([A], {}, "at least 2 runs"),
        ([A, {"other": {"a": 1}}], {}, "shares no query"),
        ([A, B], {"norm": "max"}, "reads only ranks"),
        ([A, B], {"method": "combsum", "k": 10}, "constant of rrf"),
        ([A, B], {"method": "wsum"}, "weights= or tune="),
        ([A, B], {"weights": [1]}, "one for each run: run1, run2"),
        ([A, B], {"weights": [1, float("nan")]}, "finite"),
        ([A, B], {"depth": 0}, "whole number"),
        ([A, B], {"measure": "AP"}, "tune="),
        ([A, {"q": ["a", "b"]}], {"method": "combsum"}, "ranks but no scores"),
        ([A, {"q": {"a": float("inf")}}], {"method": "combsum"}, "too large"),
        ([A, {"q": {"a": -1, "b": -2}}], {"method": "combsum", "norm": "max"}, "not positive"),
        ([A, B], {"tune": {"q": {"a": 1}}}, "at least 2 queries"),
    ],
)
def test_refusals(runs, options, message):
    with pytest.raises(InputError, match=message):
        evalkit.fuse(runs, **options)


def test_command(cli, write, tmp_path):
    first = write("a.txt", "q Q0 x 1 2 a\nq Q0 y 2 2 a\n")
    second = write("b.txt", "q Q0 y 1 9 b\nq Q0 y 2 1 b\n")
    assert "b.txt, lines 1 and 2" in cli("fuse", first, second).err
    arguments = ["fuse", first, second, "--duplicates", "best", "--k", 0]
    lines = [line.split() for line in cli(*arguments, "--tag", "mine").out.splitlines()]
    assert [(doc, rank, float(score), tag) for _, _, doc, rank, score, tag in lines] == [
        ("y", "1", 2, "mine"),
        ("x", "2", 0.5, "mine"),
    ]
    assert "also an input" in cli(*arguments, "--out", first, "--force").err
    assert "also an input" in cli("fuse", tmp_path, "--out", first, "--force").err
    assert cli(*arguments, "--ties", "file", "--out", tmp_path / "f.json").status == 0
    assert load_run(tmp_path / "f.json").to_dict() == {"q": {"y": 1.5, "x": 1}}


def test_no_query_is_fused_with_weights_that_it_chose():
    # Each query's own best weights are the other's worst.
    runs = [{query: {"a": 1, "b": 0} for query in "12"}, {query: {"a": 0, "b": 1, "c": 0.5} for query in "12"}]
    runs[0]["1"]["c"] = runs[0]["2"]["c"] = 0.6
    fused = evalkit.fuse(runs, "wsum", tune={"1": {"a": 1}, "2": {"b": 1}}, measure="P@1")
    assert [next(iter(docs)) for docs in fused.to_dict().values()] == ["b", "a"]
    assert fused.tuning.held_out == 0


@pytest.mark.parametrize("noise_runs", [1, 5])
def test_tuning_finds_the_good_run_and_applies_it_to_unjudged_queries(noise_runs):
    random = np.random.default_rng(0)
    good = {f"q{query}": {f"d{doc}": -doc for doc in range(20)} for query in range(21)}
    noise = [{query: {doc: random.random() for doc in good[query]} for query in good} for _ in range(noise_runs)]
    qrels = {f"q{query}": {"d0": 1, "d1": 1} for query in reversed(range(20))}
    fused = evalkit.fuse([*noise, good], "wsum", tune=qrels, measure="AP")
    tuning = fused.tuning
    assert list(tuning.weights.values()) == [0] * noise_runs + [1]
    assert tuning.held_out == evalkit.score(fused, qrels, "AP").summary["AP"] == 1
    assert tuning.equal_weights == pytest.approx(
        evalkit.score(evalkit.fuse([*noise, good], "combsum"), qrels, "AP").summary["AP"]
    )
    assert list(fused.to_dict()["q20"]) == list(good["q20"])


def test_the_report_on_tuning_is_the_written_runs_score(cli, tmp_path):
    out, qrels = tmp_path / "fused.txt", TRACK / "qrels.txt"
    report = cli(
        "fuse", TRACK / "runs", "--tune", qrels, "-m", "AP", "--depth", 5, "--out", out, "--format", "json"
    ).json
    assert report["held_out"] == pytest.approx(evalkit.score(out, qrels, "AP").summary["AP"])
    assert report["runs"]["dense"] == pytest.approx(
        evalkit.score(TRACK / "runs/dense.txt", qrels, "AP@5").summary["AP@5"]
    )


@pytest.mark.peers
def test_agrees_with_ranx_on_real_runs(monkeypatch):
    find_spec("ranx") or missing("needs the Python package ranx")
    paths = [shared_data(f"trec-dl-2021/runs/{name}.gz") for name in ("p_bm25", "NLE_P_v1", "TUW_DR_Base")]
    # ranx keeps tied documents in the order given.
    runs = [
        {query: {doc: scores[doc] for doc in in_order(scores)} for query, scores in load_run(path).to_dict().items()}
        for path in paths
    ]
    norms = ("min-max", "max", "sum", "zmuv", "rank", "none")
    cases = [
        ("rrf", None),
        ("borda", None),
        *((each, norm) for each in ("combsum", "combmnz", "wsum") for norm in norms),
    ]
    # Compiling ranx takes minutes. The benchmark checks it compiled.
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    done = subprocess.run(
        [sys.executable, "-c", _RANX], input=json.dumps([runs, cases]), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    for (method, norm), theirs in zip(cases, json.loads(done.stdout), strict=True):
        ours = evalkit.fuse(paths, method, norm=norm, weights=[0.2, 0.3, 0.5] if method == "wsum" else None).to_dict()
        assert ours.keys() == theirs.keys()
        for query, scores in ours.items():
            assert scores == pytest.approx(theirs[query], abs=1e-9), (method, norm)


_RANX = """
import json, sys, ranx
dicts, cases = json.load(sys.stdin)
runs = [ranx.Run() for _ in dicts]
for run, scores in zip(runs, dicts):
    run.run = scores
names = {"borda": "bordafuse", "combsum": "sum", "combmnz": "mnz"}
fused = [
    ranx.fuse(runs, norm if norm != "none" else None, names.get(method, method),
              {"weights": [0.2, 0.3, 0.5]} if method == "wsum" else {}).to_dict()
    for method, norm in cases
]
json.dump(fused, sys.stdout)
"""


def test_the_store_of_rows_grows(monkeypatch):
    monkeypatch.setattr("evalkit.runs.row_store._FIRST_BYTES", 8)
    runs = [{"q": [f"doc{number}", "shared"]} for number in range(6)]
    assert evalkit.fuse(runs, k=0).to_dict() == {"q": {"shared": 3.0} | {f"doc{number}": 1.0 for number in range(6)}}


def test_part_of_a_scattered_ranking_is_not_held_against_it(monkeypatch, write):
    """The first block has only q1's negative score, which alone could not be divided by."""
    monkeypatch.setattr("evalkit.inputs.text_fields.BLOCK_BYTES", 64)
    rows = [("q0", "a", 1), ("q1", "low", -1), *((f"q{number}", "a", 1) for number in range(2, 12)), ("q1", "high", 2)]
    run = write("run.txt", "".join(f"{query} Q0 {doc} 0 {score} tag\n" for query, doc, score in rows))
    fused = evalkit.fuse([run, run], "combsum", norm="max")
    assert fused.to_dict()["q1"] == {"high": 2.0, "low": -1.0}
    assert sum("negative scores" in notice for notice in fused.notices) == 2


def test_ranks_go_on_where_a_long_ranking_is_written_in_pieces(monkeypatch, tmp_path):
    monkeypatch.setattr("evalkit.inputs.formats._writing._PIECE_ROWS", 2)
    run = {"q1": ["a"], "q2": list("bcdef"), "q3": ["g", "h"], "q4": ["i"]}
    evalkit.fuse([run, run], out=tmp_path / "fused.txt")
    assert [line.split()[:4] for line in (tmp_path / "fused.txt").read_text().splitlines()] == [
        [query, "Q0", doc, str(rank)] for query, docs in run.items() for rank, doc in enumerate(docs, 1)
    ]


def chunks(*docs):
    return [
        {"query": query, "doc": doc, "start": 10 * rank, "end": 10 * rank + 10, "score": 1 / (rank + 1)}
        for query in "qr"
        for rank, doc in enumerate(docs)
    ]


@pytest.mark.parametrize("call", [evalkit.fuse, evalkit.pool, lambda runs: evalkit.overlap(*runs)])
def test_chunks_are_said_to_stand_for_their_documents(call):
    assert any("ranks chunks" in notice for notice in call([chunks("a", "a", "b"), chunks("b", "a")]).notices)


def test_chunks_are_fused_and_tuned_as_documents():
    runs = [chunks("a", "a", "b"), chunks("b", "c")]
    assert evalkit.fuse(runs, k=0).to_dict()["q"] == {"b": 1.5, "a": 1.0, "c": 0.5}
    answers = [{"query": query, "doc": "b", "start": 0, "end": 5, "grade": 1} for query in "qr"]
    with pytest.raises(InputError, match=r'ranks whole documents.*match="id"'):
        evalkit.fuse(runs, tune=answers)
    assert evalkit.fuse(runs, tune=answers, measure="RR", match="id").tuning.held_out == 1


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".jsonl"])
def test_queries_keep_the_order_of_the_file_however_it_is_cut(monkeypatch, tmp_path, suffix):
    run = {f"q{number}": {f"d{rank}": -rank - 0.5 for rank in range(5)} for number in range(60, 0, -1)}
    evalkit.write_run(run, path := tmp_path / f"run{suffix}")
    for module in ("text_fields", "lines"):
        monkeypatch.setattr(f"evalkit.inputs.{module}.BLOCK_BYTES", 1000)
    assert list(evalkit.fuse([path, run]).to_dict()) == list(evalkit.pool([path]).documents) == list(run)
