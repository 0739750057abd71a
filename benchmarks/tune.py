"""A grid of 100 BM25 settings beside a loop over bm25s and pytrec_eval, from texts in memory to each setting's AP.

python -m benchmarks.tune [cranfield] [vaswani] [beir/scifact/test] [generated] [--rounds N]
"""

import argparse
import warnings
from functools import partial
from itertools import product
from unicodedata import normalize

import numpy as np

import evalkit
from benchmarks.search import DEPTH, read, workload
from benchmarks.timing import race, report
from evalkit.core.parallel import cores

GRID = {"k1": [step * 3 / 10 for step in range(1, 11)], "b": [step / 10 for step in range(1, 11)]}
COLLECTIONS = ("cranfield", "vaswani", "beir/scifact/test", "generated")


def load(name):
    """Documents, judged queries and qrels, as dicts."""
    if name == "generated":
        folder, random = workload(25_000), np.random.default_rng(0)
        documents, queries = read(folder / "corpus.jsonl"), dict(list(read(folder / "queries.jsonl").items())[:200])
        first = evalkit.search(documents, queries=queries, depth=100).to_dict()
        qrels = {query: {doc: int(random.random() < 0.2) for doc in docs} for query, docs in first.items()}
    else:
        import ir_datasets

        dataset, qrels = ir_datasets.load(name), {}
        # bm25s does not normalise, and would tell "Ca²" from "Ca2".
        documents = {doc.doc_id: normalize("NFKC", doc.default_text()) for doc in dataset.docs_iter()}
        queries = {query.query_id: normalize("NFKC", query.default_text()) for query in dataset.queries_iter()}
        for judgment in dataset.qrels_iter():
            qrels.setdefault(judgment.query_id, {})[judgment.doc_id] = judgment.relevance
    return documents, {query: queries[query] for query in qrels}, qrels


def ours(documents, queries, qrels):
    return [trial.value for trial in evalkit.tune(documents, qrels, "AP", queries=queries, grid=GRID).trials]


def peer(documents, queries, qrels, backend):
    """It tokenises once and reads the qrels once. bm25s puts k1 and b into its index, so it indexes for each."""
    import bm25s
    import pytrec_eval
    import Stemmer

    tokenize = partial(bm25s.tokenize, stemmer=Stemmer.Stemmer("english"), show_progress=False)
    corpus, asked = tokenize(list(documents.values())), tokenize(list(queries.values()), return_ids=False)
    ids, evaluator, means = np.array(list(documents), object), pytrec_eval.RelevanceEvaluator(qrels, {"map"}), []
    threads = cores() if backend == "numba" else 0
    for k1, b in product(*GRID.values()):
        index = bm25s.BM25(k1=k1, b=b, backend=backend)
        index.index(corpus, show_progress=False)
        found, scores = index.retrieve(asked, k=min(DEPTH, len(ids)), n_threads=threads, show_progress=False)
        run = {
            query: dict(zip(ids[docs[values > 0]].tolist(), values[values > 0].tolist(), strict=True))
            for query, docs, values in zip(queries, found, scores, strict=True)
        }
        means.append(sum(each["map"] for each in evaluator.evaluate(run).values()) / len(qrels))
    return means


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=COLLECTIONS)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    warnings.simplefilter("ignore", evalkit.InputWarning)
    backends = {"bm25s and pytrec_eval": "numpy", "the same with Numba": "numba"}
    # Imports and Numba's compilation are not timed.
    small = {"a": "cat dog", "b": "cat"}, {"q": "cat", "r": "dog"}, {"q": {"a": 1}, "r": {"a": 1}}
    contenders = {"evalkit": ours} | {name: partial(peer, backend=backend) for name, backend in backends.items()}
    for contender in contenders.values():
        contender(*small)
    for name in args.collections:
        data = load(name)
        timings = race({label: partial(contender, *data) for label, contender in contenders.items()}, args.rounds)
        report(f"{name}: {len(data[0]):,} documents, {len(data[1]):,} queries", timings)
        gap = max(np.abs(np.subtract(timings["evalkit"].output, timings[each].output)).max() for each in backends)
        print(f"  the 100 values of AP differ by at most {gap:.1e}")
        # bm25s scores in float32, and cuts ties at the depth in another order.
        assert gap < 5e-4


if __name__ == "__main__":
    main()
