import json
import threading

import numpy as np
import pytest

import evalkit
from evalkit.learning.folds import deal_queries
from evalkit.learning.tuning import search_trials
from evalkit.retrieval import sweep
from tests.retrieval.support import EXAMPLE, generated
from tests.support import ROOT

TRACK = ROOT / "examples" / "track"
GRID = {"k1": [0, 0.5, 3], "b": [0, 0.6, 1]}


@pytest.fixture(scope="module")
def collection():
    documents, queries = generated(150, 16, vocabulary=25, length=25)
    index, random = evalkit.build_index(documents), np.random.default_rng(1)
    queries |= {"twin": " ".join(reversed(queries["q0"].split())), "lost": "unicorn"}
    qrels = {query: {doc: int(random.random() < 0.2) for doc in documents} for query in reversed(queries)}
    return index, queries | {"new": "w3 w4 w9 w9"}, qrels | {"unasked": {"d1": 1}}


def tuned_search(collection, qrels=None, **options):
    index, queries, own = collection
    return evalkit.tune(index, qrels or own, "AP", queries=queries, **{"grid": GRID, "depth": 30} | options)


def random_runs(count=6, queries=12):
    random = np.random.default_rng(2)
    runs = {
        f"r{run}": {f"q{query}": {f"d{doc}": random.random() for doc in range(8)} for query in range(queries)}
        for run in range(count)
    }
    return runs, {f"q{query}": {"d0": 1, "d1": 2, "d2": 0} for query in range(queries)}


def rankings(run):
    return {query: list(docs.items()) for query, docs in run.to_dict().items()}


@pytest.mark.parametrize(
    ("ranker", "grid"),
    [("bm25", GRID), ("ql", {"mu": [1, 10, 100, 1000]}), ("rm3", {"feedback-docs": [1, 5], "base": ["bm25", "ql"]})],
)
def test_each_query_has_the_search_that_is_best_on_the_other_folds(collection, ranker, grid):
    index, queries, qrels = collection
    tuned = tuned_search(collection, ranker=ranker, grid=grid)
    runs = {
        each.name: evalkit.search(index, ranker, queries=queries, depth=30, **each.settings) for each in tuned.trials
    }
    scores = {name: evalkit.score(run, qrels, "AP") for name, run in runs.items()}
    assert [each.value for each in tuned.trials] == pytest.approx([each.summary["AP"] for each in scores.values()])
    expected = {}
    for held_out in [*(fold.queries for fold in tuned.folds), ["new"]]:
        others = [query for query in qrels if query not in held_out]
        best = max(runs, key=lambda name: round(sum(scores[name].per_query[query]["AP"] for query in others), 9))
        expected |= {query: rankings(runs[best])[query] for query in held_out}
    assert rankings(tuned.run) == expected
    assert expected.keys() == queries.keys() - {"lost"}
    assert tuned.best.name == best
    assert len({fold.chosen.name for fold in tuned.folds}) > 1 or ranker != "bm25"


@pytest.mark.parametrize(
    "options",
    [{}, {"depth": 1000}, {"ties": "average"}, {"convention": "beir"}, {"precision": "float32"}, {"judged_only": True}],
)
@pytest.mark.parametrize(("ranker", "grid"), [("bm25", GRID), ("ql", {"mu": [1, 10, 1e3, 1e9]})])
def test_a_sweep_gives_what_a_search_for_each_setting_does(collection, monkeypatch, ranker, grid, options):
    index, queries, qrels = collection
    # A query with a document's id loses that document under BEIR's rules.
    own = next(iter(evalkit.search(index, queries={"q": "w20 w21"}).docs))
    sparse = {query: dict(list(docs.items())[::2]) for query, docs in qrels.items()}
    collection = index, queries | {own: "w20 w21"}, sparse | {own: qrels["q1"]}
    monkeypatch.setattr(sweep, "_POSTINGS_AT_ONCE", 500)
    results = []
    for is_swept in (True, False):
        monkeypatch.setattr(search_trials, "repays", lambda *_, answer=is_swept: answer)
        results.append(tuned_search(collection, ranker=ranker, grid=grid, **options))
    assert results[0].trials == results[1].trials
    assert rankings(results[0].run) == rankings(results[1].run)


def test_no_querys_judgments_reach_its_own_ranking(collection):
    runs, judged = random_runs()
    forms = [
        (lambda qrels: tuned_search(collection, qrels), collection[2], [["q0", "twin"], ["q3"], ["q7"], ["q12"]]),
        (lambda qrels: evalkit.tune(runs, qrels, "AP"), judged, [[query] for query in judged]),
    ]
    for tuned_on, qrels, changes in forms:
        before, moved = rankings(tuned_on(qrels).run), 0
        for changed in changes:
            # Only the document that the query now ranks second is relevant.
            after = rankings(tuned_on(qrels | {query: {before[query][1][0]: 1} for query in changed}).run)
            assert all(after[query] == before[query] for query in changed)
            moved += after != before
        assert moved


def test_a_tie_on_the_other_folds_goes_to_the_first_whatever_the_held_out_query_says():
    same = {"q2": ["a", "b"], "q3": ["b", "a"]}
    runs = {"first": {"q1": ["x", "y"]} | same, "second": {"q1": ["y", "x"]} | same}
    for relevant in "xy":
        qrels = {"q1": {relevant: 1}, "q2": {"a": 1}, "q3": {"a": 1}}
        for order in (["first", "second"], ["second", "first"]):
            tuned = evalkit.tune({name: runs[name] for name in order}, qrels, "RR", folds=3)
            assert list(tuned.run.to_dict()["q1"]) == runs[order[0]]["q1"]


def test_sums_that_differ_only_by_rounding_are_a_tie():
    def run(*relevant):
        return {f"q{at}": [*(f"r{n}" for n in range(count)), "x"] for at, count in enumerate(relevant)}

    qrels = {f"q{at}": {f"r{n}": 1 for n in range(10)} for at in range(3)}
    tuned = evalkit.tune({"first": run(3, 0, 0), "second": run(1, 2, 0)}, qrels, "P@10", folds=3)
    assert 0.1 + 0.2 > 0.3
    assert tuned.best.name == next(fold for fold in tuned.folds if fold.queries == ["q2"]).chosen.name == "first"


def test_the_folds_are_those_of_fusion_and_of_learning_in_any_order_of_the_qrels():
    runs, qrels = random_runs(2, 13)
    rows = evalkit.FeatureRows.from_arrays(np.arange(13.0)[:, None], np.zeros(13), list(qrels))
    parts = [sorted(rows.queries.take(part)) for part in deal_queries(rows, [1] * 4, seed=7)]
    for order in (qrels, dict(reversed(qrels.items()))):
        assert [sorted(fold.queries) for fold in evalkit.tune(runs, order, folds=4, seed=7).folds] == parts
        weights = evalkit.fuse(runs, "wsum", tune=order, measure="AP", folds=4, seed=7).tuning.fold_weights
        without = [{query: qrels[query] for query in qrels if query not in part} for part in parts]
        assert weights == [evalkit.fuse(runs, "wsum", tune=each, measure="AP").tuning.weights for each in without]


def test_the_folds_of_a_collection_are_those_of_baselines(collection, monkeypatch):
    index, queries, qrels = collection
    predict, tested = evalkit.Ranker.predict, []
    monkeypatch.setattr(
        evalkit.Ranker, "predict", lambda self, rows: tested.append({*rows.queries}) or predict(self, rows)
    )
    evalkit.baselines(index, ["regression"], queries=queries, qrels=qrels, seed=3)
    folds = [set(fold.queries) for fold in tuned_search(collection, seed=3).folds]
    assert all(part <= fold for part, fold in zip(tested, folds[-1:] + folds[:-1], strict=True))
    assert any({"q0", "twin"} <= fold for fold in folds)


@pytest.mark.parametrize(
    ("sources", "qrels", "options"),
    [
        ([EXAMPLE, "--set", "k1=0:2:0.5", "--set", "b=0,1"], EXAMPLE / "qrels.txt", []),
        ([EXAMPLE, "--ranker", "ql"], EXAMPLE / "qrels.txt", ["--convention", "beir"]),
        ([EXAMPLE, "--ranker", "rm3", "--set", "max-df=0.1,1"], EXAMPLE / "qrels.txt", ["--depth", 2]),
        ([TRACK / "runs/bm25*", TRACK / "qrels.txt"], TRACK / "qrels.txt", ["--depth", 5, "--judged-only"]),
    ],
)
def test_the_written_run_has_the_printed_score(cli, tmp_path, sources, qrels, options):
    report = cli("tune", *sources, *options, "-m", "AP", "--out", tmp_path / "cv.run", "--format", "json").json
    scored = cli("score", tmp_path / "cv.run", qrels, *options, "-m", "AP", "--format", "json").json
    assert report["held_out"] == scored["summary"]["AP"]
    assert report["optimistic"] == max(trial["value"] for trial in report["trials"])
    printed = cli("tune", *sources, *options, "-m", "AP").out.split()
    at = printed.index("optimistic")
    assert printed[at + 1 : at + 4] == ["AP", f"{report['held_out']:.4f}", f"{report['optimistic']:.4f}"]


@pytest.mark.parametrize(
    ("form", "reading", "scoring"),
    [
        (lambda docs: sorted(docs, key=docs.get, reverse=True), {}, {}),
        (lambda docs: {doc: -score for doc, score in docs.items()}, {"rank_by": "distance"}, {}),
        (lambda docs: {doc: round(score) / 3 for doc, score in docs.items()}, {}, {"ties": "file"}),
        (lambda docs: {doc: round(score) / 3 for doc, score in docs.items()}, {}, {"ties": "average"}),
        (lambda docs: {f"{doc}#{n}": score - n for doc, score in docs.items() for n in (0, 1)}, {}, {"parent": "#"}),
    ],
)
def test_runs_of_any_kind_keep_their_values_in_the_written_run(tmp_path, form, reading, scoring):
    runs, qrels = random_runs()
    runs = {name: {query: form(docs) for query, docs in run.items()} for name, run in runs.items()}
    del runs["r1"]["q4"]
    tuned = evalkit.tune(runs, qrels, "nDCG", out=tmp_path / "cv.run", **reading, **scoring)
    written = evalkit.score(tmp_path / "cv.run", qrels, "nDCG", **scoring)
    assert written.summary["nDCG"] == tuned.held_out
    for fold in tuned.folds:
        chosen = evalkit.score(runs[fold.chosen.name], qrels, "nDCG", **reading, **scoring)
        assert all(written.per_query[query] == chosen.per_query[query] for query in fold.queries)


def test_runs_of_spans_keep_their_spans(write, tmp_path):
    header = "query_id,doc_id,start,end"
    qrels = write("qrels.csv", f"{header}\nq1,d,0,10\nq2,d,0,10\nq3,d,20,30\n")
    runs = [
        write(f"{start}.csv", f"{header},score\n" + "".join(f"q{n},d,{start},{start + 10},0.5\n" for n in (1, 2, 3)))
        for start in (0, 20)
    ]
    tuned = evalkit.tune(runs, qrels, "SpanRecall@1", out=tmp_path / "cv.jsonl")
    assert (
        tuned.held_out == evalkit.score(tmp_path / "cv.jsonl", qrels, "SpanRecall@1").summary["SpanRecall@1"] == 2 / 3
    )


def test_a_collection_is_tuned_for_a_measure_of_subtopics(write):
    qrels = write("qrels.txt", "q1 1 d1 1\nq1 2 d2 1\nq1 2 d1 1\nq2 1 d4 1\nq2 2 d5 1\n")
    tuned = evalkit.tune(EXAMPLE, qrels, "alpha_nDCG@5", grid=GRID)
    assert [tuned.held_out] == list(evalkit.score(tuned.run, qrels, "alpha_nDCG@5").summary.values())
    best = evalkit.search(EXAMPLE, **tuned.best.settings)
    assert [tuned.optimistic] == list(evalkit.score(best, qrels, "alpha_nDCG@5").summary.values())


def test_a_function_is_called_once_for_each_combination_in_this_thread():
    (runs, qrels), calls = random_runs(), []

    def system(number, scale):
        calls.append((number, scale, threading.current_thread()))
        return runs[f"r{number * 2 + (scale is abs)}"]

    tuned = evalkit.tune(system, qrels, "AP", grid={"number": np.arange(3), "scale": [None, abs]})
    assert calls == [(number, scale, threading.current_thread()) for number in range(3) for scale in (None, abs)]
    assert rankings(tuned.run) == rankings(evalkit.tune(runs, qrels, "AP").run)
    assert json.loads(tuned.render("json"))["trials"][1]["settings"] == {"number": 0, "scale": "abs"}


def test_queries_that_are_not_tuned_on_get_the_best_of_all():
    runs, qrels = random_runs()
    tuned = evalkit.tune(runs, qrels, "AP", queries=["q0", "q1", "q2"])
    assert (tuned.queries, len(tuned.folds)) == (3, 3)
    assert tuned.run.to_dict()["q9"] == runs[tuned.best.name]["q9"]


def test_a_measure_of_harm_is_made_low():
    runs = {"high": {"q1": ["b"], "q2": ["b"]}, "low": {"q1": ["a"], "q2": ["a"]}}
    tuned = evalkit.tune(runs, {"q1": {"a": 1}, "q2": {"a": 1}}, "Unjudged@1")
    assert (tuned.best.name, tuned.held_out) == ("low", 0)


def test_a_winner_at_the_edge_and_a_grid_with_no_effect_are_pointed_out():
    qrels = {"q1": {"d0": 1}, "q2": {"d0": 1}}

    def system(rank, unused=0):
        return {query: [*(f"x{n}" for n in range(rank)), "d0"] for query in qrels}

    assert "the best rank, 2, is the lowest tried" in evalkit.tune(system, qrels, grid={"rank": [3, 2, 4]}).notices[0]
    (notice,) = evalkit.tune(system, qrels, grid={"rank": 1, "unused": [2, 3, 4]}).notices
    assert "the same nDCG@10 on every query" in notice


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([EXAMPLE], "to search a collection, --ranker bm25"),
        ([EXAMPLE, "--set", "k1=1"], "at least 2 combinations"),
        ([EXAMPLE, "--set", "k2=1,2"], "bm25 has no setting k2; it has k1, b"),
        ([EXAMPLE, "--set", "mu=1,2"], "bm25 has no setting mu"),
        ([EXAMPLE, "--set", "b=0.5,2"], "b from 0 to 1"),
        ([EXAMPLE, "--set", "k1=0,9;1,2"], "takes numbers"),
        ([EXAMPLE, "--set", "k1=0:1:0"], "takes numbers"),
        ([EXAMPLE, "--set", "k1=0:1:1e-9"], "past the limit"),
        ([EXAMPLE, "--set", "k1=0:1:0.001", "--set", "b=0:1:0.01"], "past the limit"),
        ([EXAMPLE, "--set", "k1=1", "--set", "k1=2"], "given twice"),
        ([EXAMPLE, "--ranker", "rm3", "--set", "feedback-docs=1.5,2"], "takes whole numbers"),
        ([EXAMPLE, "--ranker", "tfidf"], "no usual settings"),
        ([EXAMPLE, "--ranker", "bm25", "--folds", 1], "from 2"),
        ([EXAMPLE, "--ranker", "bm25", "-m", "GMAP"], "one measure"),
        ([EXAMPLE, "--ranker", "bm25", "-m", "P.5,10"], "one measure"),
        ([EXAMPLE, "--ranker", "bm25", "--rank-by", "rank"], "--rank-by is for runs"),
        ([EXAMPLE, "--ranker", "bm25", "--tag", "my run"], "one word"),
        ([EXAMPLE / "corpus.jsonl", "--queries", EXAMPLE / "queries.tsv", "--ranker", "bm25"], "no qrels"),
        ([EXAMPLE, "--ranker", "bm25", "--links", EXAMPLE / "links.tsv"], "bm25 has none"),
        ([TRACK / "qrels.txt", TRACK / "runs"], "the qrels come last"),
        ([TRACK / "runs/bm25.txt", TRACK / "qrels.txt"], "at least 2 runs"),
        ([TRACK / "runs", TRACK / "qrels.txt", "--language", "de"], "--language is for a collection"),
        ([TRACK / "runs", TRACK / "qrels.txt", "--queries", "shared"], "leaving out hard ones would pay"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(cli, tmp_path, arguments, message):
    outcome = cli("tune", *arguments, "--out", tmp_path / "cv.run")
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert not list(tmp_path.iterdir())


def test_the_qrels_may_come_first(cli):
    runs, qrels = [TRACK / "runs/bm25.txt", TRACK / "runs/dense.txt"], TRACK / "qrels.txt"
    first = cli("tune", qrels, *runs)
    assert (first.status, first.out) == (0, cli("tune", *runs, qrels).out)


def test_the_run_never_replaces_one_that_competes(cli, write):
    first, _ = (write(f"runs/{name}.txt", (TRACK / f"runs/{name}.txt").read_text()) for name in ("bm25", "dense"))
    assert "also an input" in cli("tune", first.parent, TRACK / "qrels.txt", "--out", first, "--force").err
