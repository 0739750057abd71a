"""A conclusion says so when pooled qrels cover two runs unequally."""

import math
import random
import re
import shlex

import pytest

import evalkit
from tests.compare.support import run_text
from tests.measures import support
from tests.measures.test_invariants import names_of_kind

QUERIES = [f"q{number}" for number in range(20)]
POOLED = {query: {"a": 1, "b": 0, "c": 0} for query in QUERIES}


def run_of(*docs):
    return {query: {doc: -rank for rank, doc in enumerate(docs)} for query in QUERIES}


RUNS = {"old": run_of("a", "b", "c"), "new": run_of("x", "a", "y")}


def test_the_conclusion_says_how_much_is_at_stake():
    result = evalkit.compare(RUNS, POOLED, ["RR", "nDCG@2"])
    # With x relevant, the first two ranks are ideal.
    assert [gap["rise"] for gap in result.unjudged] == pytest.approx([0.5, 1 - 1 / math.log2(3)])
    assert result.conclusions[0] == (
        "new scores significantly lower than old on RR and nDCG@2. But unjudged documents could change this: the qrels "
        "lack 67% of new's top 3 and 50% of new's top 2, against 0% and 0% of old's. If those documents were all fully "
        "relevant, new would gain 0.5000 on RR and 0.3691 on nDCG@2."
    )
    call = result.conclusions[1].rpartition(": ")[2]
    assert eval(call, {"evalkit": evalkit, "runs": RUNS, "qrels": POOLED}).documents["q0"] == ["x", "y"]


def test_results_of_score_and_many_runs_get_it_too():
    scored = {name: evalkit.score(run, POOLED, "RR") for name, run in RUNS.items()}
    assert "67% of new's top 3" in evalkit.compare(scored).conclusions[0]
    many = {f"old{number}": RUNS["old"] for number in range(4)} | {"new": RUNS["new"]}
    assert (
        "unjudged documents could change 4 comparisons"
        in evalkit.compare(many, POOLED, "RR", all_pairs=True).conclusions[0]
    )


@pytest.mark.parametrize(
    ("runs", "qrels", "measure", "options"),
    [
        (RUNS, {query: {"a": 1} for query in QUERIES}, "RR", {}),
        (RUNS, {query: {"a": 1} for query in QUERIES} | {"q0": POOLED["q0"]}, "RR", {}),
        ([run_of("a", "z", "w"), RUNS["new"]], POOLED, "P@3", {}),
        ([RUNS["old"], run_of("a", "x", "y")], POOLED, "RR", {}),
        ([RUNS["old"], run_of("b", "a", "y")], POOLED, "P@2", {}),
        (RUNS, POOLED, "Bpref", {}),
        (RUNS, POOLED, "RR", {"judged_only": True}),
    ],
    ids=["sparse", "nearly sparse", "equal", "nothing to gain", "below the cutoff", "passed over", "removed"],
)
def test_it_does_not_nag(runs, qrels, measure, options):
    result = evalkit.compare(runs, qrels, measure, **options)
    assert (result.unjudged, len(result.conclusions), "unjudged" in result.conclusions[0]) == (None, 1, False)


@pytest.mark.parametrize("options", [[], ["--parent", "#"]])
def test_the_command_lists_what_settles_it(cli, write, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    part = "#1" * bool(options)
    write("old run.txt", run_text(run_of(f"a{part}", f"b{part}")))
    write("new.txt", run_text(run_of(f"x{part}", f"a{part}")))
    judged = "".join(f"{query} 0 a 1\n{query} 0 b 0\n" for query in QUERIES)
    write("qrels.txt", judged)
    command = ("compare", "old run.txt", "new.txt", "qrels.txt", "-m", "RR", *options, "--format", "json")
    assert cli(*shlex.split(cli(*command).json["conclusions"][-1].rpartition(": ")[2])[1:]).status == 0
    pooled = [line.split("\t")[:2] for line in (tmp_path / "pool.tsv").read_text().splitlines()[1:]]
    assert sorted(pooled) == [[query, "x"] for query in sorted(QUERIES)]
    write("qrels.txt", judged + "".join(f"{query} 0 {doc} 1\n" for query, doc in pooled))
    assert cli(*command).json["conclusions"] == ["new and old run score the same on every query on RR."]


@pytest.mark.parametrize("where", ["output", "page"])
def test_a_leaderboards_command_reads_the_runs_as_the_board_did(cli, write, tmp_path, monkeypatch, where):
    monkeypatch.chdir(tmp_path)
    for name, docs in {"old": "ab", "new": "xa"}.items():
        # The query's own document comes first, and the distances rise.
        write(
            f"{name}.txt", "".join(f"{q} Q0 {doc} {n} {n}.5 t\n" for q in QUERIES for n, doc in enumerate([q, *docs]))
        )
    write("qrels.txt", "".join(f"{query} 0 a 1\n{query} 0 b 0\n" for query in QUERIES))
    write("private.txt", "q1\nq2\nq3\n")
    options = ("-m", "P@1", "--rank-by", "distance", "--drop-self", "--queries", "private.txt")
    printed = cli("leaderboard", "old.txt", "new.txt", "qrels.txt", *options, "--out", "site").out
    page = (tmp_path / "site/index.html").read_text()
    assert "private.txt" not in page
    call = re.search(r"evalkit (pool .*? pool\.tsv)", page if where == "page" else printed)[1]
    files = {"RUN": "new.txt", "RUN...": "new.txt", "QRELS": "qrels.txt", "...": "private.txt"}
    assert cli(*(files.get(word, word) for word in call.split())).status == 0
    pooled = [line.split("\t")[:2] for line in (tmp_path / "pool.tsv").read_text().splitlines()[1:]]
    assert sorted(pooled) == [[query, doc] for query in ("q1", "q2", "q3") for doc in (query, "x")]


@pytest.mark.peers
def test_the_rise_is_what_pytrec_eval_gives_with_those_documents_relevant():
    import pytrec_eval

    draw, docs = random.Random(1), [f"d{number}" for number in range(30)]
    qrels = {query: {doc: draw.choice([0, 0, 1, 2]) for doc in draw.sample(docs, 15)} for query in QUERIES}
    ranked = {query: draw.sample(docs, draw.randint(1, 25)) for query in QUERIES}
    run = {query: {doc: -float(rank) for rank, doc in enumerate(each)} for query, each in ranked.items()}

    def mean(judgments, name):
        values = pytrec_eval.RelevanceEvaluator(judgments, {name}).evaluate(run)
        return sum(each[name] for each in values.values()) / len(values)

    for name, depth in {"ndcg_cut_5": 5, "recall_20": 20, "map": 10, "P_10": 10}.items():
        filled = {query: dict.fromkeys(ranked[query][:depth], 2) | qrels[query] for query in QUERIES}
        rise = evalkit.score(run, qrels, name).coverage[name]["rise"]
        assert rise == pytest.approx(mean(filled, name) - mean(qrels, name))


def test_the_rise_is_what_scoring_with_the_filled_qrels_gives():
    run, qrels = support.collection(1, ties=False)
    # In a sample, -1 would stand for no judgment.
    qrels = {query: {doc: -2 if grade < 0 else grade for doc, grade in docs.items()} for query, docs in qrels.items()}
    odd = ["nDCG(gains={0:1,1:2})@5", "nDCG(dcg='letor')@20", "AP(rel=2)"]
    names = [*odd, *names_of_kind("plain")]
    scores = evalkit.score(run, qrels, [name for name in dict.fromkeys(names) if "ModelJudged" not in name])
    top = max(grade for docs in qrels.values() for grade in docs.values())
    assert len(scores.coverage) > 20
    for name, unjudged in scores.coverage.items():
        firsts = {query: sorted(docs, key=docs.get, reverse=True)[: unjudged["depth"]] for query, docs in run.items()}
        filled = {query: dict.fromkeys(firsts.get(query, ()), top) | docs for query, docs in qrels.items()}
        expected = evalkit.score(run, filled, name).summary[name] - scores.summary[name]
        assert unjudged["rise"] == pytest.approx(expected, abs=1e-12), name
