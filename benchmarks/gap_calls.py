"""The functions of `benchmarks.gaps` that no command times, or that take inputs in memory.

Each row's function makes its inputs, untimed, and returns evalkit's call and the one to set beside it.
"""

import hashlib
import json
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytrec_eval

import evalkit
from benchmarks.gap_inputs import named, read_run
from benchmarks.score import MEASURES, TREC_MEASURES
from benchmarks.serving import Server


class Call(NamedTuple):
    name: str
    shape: str
    beside: str
    prepare: Callable


CALLS = []


def row(name, shape, beside):
    return lambda prepare: CALLS.append(Call(name, shape, beside, prepare))


def read_spaced(path):
    return pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(delimiter=" "))


def dicts(run, qrels, queries=None):
    run, qrels = evalkit.load_run(run), evalkit.load_qrels(qrels)
    run, qrels = (rows.span(0, queries or len(rows.queries)).to_dict() for rows in (run, qrels))
    return run, {query: {doc: int(grade) for doc, grade in grades.items()} for query, grades in qrels.items()}


def with_pytrec_eval(run, qrels):
    return lambda: pytrec_eval.RelevanceEvaluator(qrels, TREC_MEASURES).evaluate(run)


@row("score", "dicts, 100,000 queries of 3", "pytrec_eval")
def _(inputs, out, client):
    run, qrels = dicts(inputs.tiny, inputs.tiny_qrels, inputs.count(100_000))
    return lambda: evalkit.score(run, qrels, MEASURES).per_query, with_pytrec_eval(run, qrels)


@row("Evaluator.score", "dicts, 500,000 rows, all tied", "pytrec_eval")
def _(inputs, out, client):
    run, qrels = dicts(inputs.tied, inputs.tied_qrels, inputs.count(500, 10))
    return lambda: evalkit.Evaluator(qrels, MEASURES).score(run).summary, with_pytrec_eval(run, qrels)


@row("Evaluator.score_query", "2,000 calls, queries of 3", "pytrec_eval")
def _(inputs, out, client):
    run, qrels = dicts(inputs.tiny, inputs.tiny_qrels, inputs.count(2000))
    ours, theirs = evalkit.Evaluator(qrels, MEASURES), pytrec_eval.RelevanceEvaluator(qrels, TREC_MEASURES)
    return (
        lambda: [ours.score_query(query, ranking) for query, ranking in run.items()],
        lambda: [theirs.evaluate({query: ranking}) for query, ranking in run.items()],
    )


@row("measure", "a user's own, 500,000 queries of 3", "read")
def _(inputs, out, client):
    name = f"Found{out.name}"
    evalkit.measure(name)(lambda ranking, k=None: ranking.hits(1).count(k))
    return lambda: evalkit.score(inputs.tiny, inputs.tiny_qrels, name).summary, lambda: read_run(inputs.tiny)


@row("top_k", "1M queries of 3", "Arrow, integers to text")
def _(inputs, out, client):
    ids = np.random.default_rng(0).permutation(3 * inputs.count(1_000_000)).reshape(-1, 3)
    return lambda: evalkit.top_k(ids).load(), lambda: pa.array(ids.ravel()).cast(pa.string())


@row("score_batch", "1M queries of 3", "NumPy's argsort")
def _(inputs, out, client):
    random = np.random.default_rng(0)
    scores = random.random((inputs.count(1_000_000), 3))
    labels = random.integers(3, size=scores.shape)
    return lambda: evalkit.score_batch(scores, labels, "nDCG@10").summary, scores.argsort


@row("Run.to_pandas", "1M URLs as ids", "read")
def _(inputs, out, client):
    return evalkit.load_run(inputs.urls).to_pandas, lambda: read_run(inputs.urls)


@row("load_run", "1M URLs as ids", "read")
def _(inputs, out, client):
    return lambda: evalkit.load_run(inputs.urls), lambda: read_run(inputs.urls)


@row("load_qrels", "500,000 queries of 1", "read")
def _(inputs, out, client):
    return lambda: evalkit.load_qrels(inputs.tiny_qrels), lambda: read_spaced(inputs.tiny_qrels)


@row("write_run", "2M rows, all tied", "Arrow's CSV writer")
def _(inputs, out, client):
    run, table = evalkit.load_run(inputs.tied), read_run(inputs.tied)
    return lambda: evalkit.write_run(run, out, force=True), lambda: pyarrow.csv.write_csv(table, out)


@row("write_qrels", "500,000 queries of 1", "Arrow's CSV writer")
def _(inputs, out, client):
    qrels, table = evalkit.load_qrels(inputs.tiny_qrels), read_spaced(inputs.tiny_qrels)
    return lambda: evalkit.write_qrels(qrels, out, force=True), lambda: pyarrow.csv.write_csv(table, out)


@row("read_letor", "1,000 rows of 1,000 features", "scikit-learn")
def _(inputs, out, client):
    from sklearn.datasets import load_svmlight_file

    path = inputs.letor_wide
    return lambda: evalkit.read_letor(path), lambda: load_svmlight_file(path, query_id=True)


@row("write_letor", "1,000 rows of 1,000 features", "scikit-learn")
def _(inputs, out, client):
    from sklearn.datasets import dump_svmlight_file

    rows = evalkit.read_letor(inputs.letor_wide)
    queries = np.arange(len(rows.queries)).repeat(rows.sizes)
    return (
        lambda: evalkit.write_letor(rows, out, force=True),
        lambda: dump_svmlight_file(rows.features, rows.grades, str(out), query_id=queries),
    )


@row("make_ranker, Ranker.fit, Ranker.predict", "regression, 300,000 queries of 3", "scikit-learn")
def _(inputs, out, client):
    from sklearn.linear_model import Ridge

    random, size = np.random.default_rng(0), 3 * inputs.count(300_000)
    features, grades, queries = random.normal(size=(size, 10)), random.integers(3, size=size), np.arange(size) // 3
    return (
        lambda: evalkit.make_ranker("regression").fit(features, grades, queries).predict(features, queries),
        lambda: Ridge().fit(features, grades).predict(features),
    )


@row("query_risk", "1 query of 1M", "NumPy's argsort")
def _(inputs, out, client):
    random, size = np.random.default_rng(0), inputs.count(1_000_000)
    scores, grades = random.normal(size=size), random.integers(5, size=size)
    return lambda: evalkit.query_risk(scores, grades, np.zeros(size, int)), scores.argsort


@row("load_model", "boosted trees", "json.loads")
def _(inputs, out, client):
    path = inputs.model
    return lambda: evalkit.load_model(path), lambda: json.loads(path.read_bytes())


@row("load_collection, build_index", "100,000 documents, URLs as ids", "bm25s")
def _(inputs, out, client):
    import bm25s

    from benchmarks.search import tokenize

    def with_bm25s():
        rows = map(json.loads, (inputs.collection / "corpus.jsonl").read_text().splitlines())
        bm25s.BM25().index(tokenize({row["id"]: row["text"] for row in rows}), show_progress=False)

    return lambda: evalkit.build_index(evalkit.load_collection(inputs.collection)), with_bm25s


@row("load_index", "100,000 documents, URLs as ids", "its bytes")
def _(inputs, out, client):
    path = inputs.index
    return lambda: evalkit.load_index(path), path.read_bytes


@row("abtest_counts", "1,000 arms", "SciPy, arm by arm")
def _(inputs, out, client):
    from scipy.stats import chi2_contingency

    counts = {f"arm{n}": (500 + n % 50, 10_000) for n in range(inputs.count(1000, 2))}
    tables = [[[500, 9500], [hits, units - hits]] for hits, units in counts.values()]
    return lambda: evalkit.abtest_counts(counts, control="arm0"), lambda: list(map(chi2_contingency, tables[1:]))


@row("Assigner.many", "300,000 users", "SHA-256 alone")
def _(inputs, out, client):
    users = named("user", np.arange(inputs.count(300_000))).to_pylist()
    return (
        lambda: evalkit.Assigner(["a", "b"], salt="salt").many(users),
        lambda: [hashlib.sha256(f"salt:{user}".encode()).digest() for user in users],
    )


@row("team_draft", "a list of 10 from two of 1M", "copying them")
def _(inputs, out, client):
    first = named("d", np.arange(inputs.count(1_000_000))).to_pylist()
    second = first[::-1]
    return lambda: evalkit.team_draft(first, second, key="request"), lambda: (list(first), list(second))


@row("evalkit serve", "start, with 500,000 queries, and stop", "importing gRPC and NumPy")
def _(inputs, out, client):
    def serve():
        Server(out.with_name(f"store{time.monotonic_ns()}"), "--qrels", f"tiny={inputs.tiny_qrels}").stop()

    return serve, [sys.executable, "-c", "import grpc, numpy"]


@row("Client.score", "dicts, 100,000 queries of 3", "pytrec_eval, local")
def _(inputs, out, client):
    run, qrels = dicts(inputs.tiny, inputs.tiny_qrels, inputs.count(100_000))
    return lambda: client.score(run, qrels, MEASURES).per_query, with_pytrec_eval(run, qrels)


@row("Client.score_queries", "dicts, 20,000 of 500,000 queries", "pytrec_eval, local")
def _(inputs, out, client):
    run, qrels = dicts(inputs.tiny, inputs.tiny_qrels, inputs.count(20_000))
    return lambda: client.score_queries(run, "tiny", MEASURES).per_query, with_pytrec_eval(run, qrels)


@row("Client.score_live", "20,000 queries of 3, one by one", "pytrec_eval, local")
def _(inputs, out, client):
    run, qrels = dicts(inputs.tiny, inputs.tiny_qrels, inputs.count(20_000))
    return lambda: list(client.score_live(run.items(), "tiny", MEASURES)), with_pytrec_eval(run, qrels)


@row("Client.score_query", "a dict of 300,000", "pytrec_eval, local")
def _(inputs, out, client):
    with open(inputs.one_qrels) as file:
        ((query, grades),) = pytrec_eval.parse_qrel(file).items()
    ranking = {str(doc): -float(doc) for doc in range(inputs.count(300_000))}
    return lambda: client.score_query(query, ranking, "one", MEASURES), with_pytrec_eval(
        {query: ranking}, {query: grades}
    )


@row("Client.compare", "300 runs of 200 x 100", "compare, local")
def _(inputs, out, client):
    runs, qrels = [inputs.entries], inputs.entry_qrels
    return lambda: client.compare(runs, "entry", "AP"), lambda: evalkit.compare(runs, qrels, "AP")
