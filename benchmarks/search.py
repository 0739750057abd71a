"""Indexing and top-1,000 BM25 search beside bm25s, on generated documents with Zipfian terms.

python -m benchmarks.search [index] [search] [process] [--documents N]
"""

import argparse
import json
import sys
from functools import partial

import numpy as np

from benchmarks.timing import EVALKIT, WORKLOADS, race, report
from evalkit.core.parallel import cores

VOCABULARY, QUERIES, DEPTH = 300_000, 1_000, 1_000
ROWS = ("index", "search", "process")

PEER_SCRIPT = """
import json, sys
import bm25s, Stemmer
folder, out, backend, threads = sys.argv[1:]
docs, queries = ([json.loads(line) for line in open(f"{folder}/{name}.jsonl")] for name in ("corpus", "queries"))
def tokenize(rows):
    return bm25s.tokenize([row["text"] for row in rows], stemmer=Stemmer.Stemmer("english"), show_progress=False)
index = bm25s.BM25(k1=1.2, b=0.75, backend=backend)
index.index(tokenize(docs), show_progress=False)
found, scores = index.retrieve(tokenize(queries), k=1000, n_threads=int(threads), show_progress=False)
with open(out, "w") as run:
    for query, numbers, values in zip(queries, found.tolist(), scores.tolist()):
        for rank, (number, value) in enumerate(zip(numbers, values), 1):
            run.write(f"{query['_id']} Q0 {docs[number]['_id']} {rank} {value} bm25s\\n")
"""


def generated_texts(random, words, lengths, skip=0):
    """Texts of these lengths. The word of rank r has probability 1/r, leaving out the `skip` commonest."""
    shares = np.cumsum(1 / np.arange(skip + 1, len(words) + 1))
    drawn = words[skip + shares.searchsorted(random.random(lengths.sum()) * shares[-1])].tolist()
    ends = lengths.cumsum().tolist()
    return [" ".join(drawn[start:end]) for start, end in zip([0, *ends], ends, strict=False)]


def workload(documents):
    folder = WORKLOADS / f"zipf-{documents}"
    if not (folder / "corpus.jsonl").exists():
        folder.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
        words = np.array(["".join(random.choice(letters, size)) for size in random.integers(3, 11, VOCABULARY)], object)
        for name, lengths, skip in [
            ("queries", random.integers(2, 9, QUERIES), 0),
            ("rarer", random.integers(2, 9, QUERIES), 100),
            ("corpus", random.lognormal(np.log(53), 0.5, documents).astype(int) + 1, 0),
        ]:
            texts = generated_texts(random, words, lengths, skip)
            lines = (json.dumps({"_id": str(number), "text": text}) + "\n" for number, text in enumerate(texts))
            (folder / f"{name}.jsonl").write_text("".join(lines))
    return folder


def read(path):
    return {row["_id"]: row["text"] for row in map(json.loads, path.read_text().splitlines())}


def tokenize(texts):
    import bm25s
    import Stemmer

    return bm25s.tokenize(list(texts.values()), stemmer=Stemmer.Stemmer("english"), show_progress=False)


def peer_index(texts, backend):
    import bm25s

    index = bm25s.BM25(k1=1.2, b=0.75, backend=backend)
    index.index(tokenize(texts), show_progress=False)
    return index


def peer_search(index, queries, threads):
    return index.retrieve(tokenize(queries), k=DEPTH, n_threads=threads, show_progress=False).scores


def in_memory(folder, rows):
    import evalkit

    documents = read(folder / "corpus.jsonl")
    # Numba compiles on first use, which is not timed.
    few = dict(list(documents.items())[:DEPTH])
    peer_search(peer_index(few, "numba"), read(folder / "queries.jsonl"), cores())
    builders = {
        "evalkit": partial(evalkit.build_index, documents),
        "bm25s": partial(peer_index, documents, "numpy"),
        "bm25s, Numba": partial(peer_index, documents, "numba"),
    }
    built = race(builders, rounds=3 if "index" in rows else 1)
    report(f"Index {len(documents):,} documents", built)
    ours, plain, compiled = (timing.output for timing in built.values())
    for name, title in [("queries", "Zipfian terms"), ("rarer", "without the 100 commonest terms")] * (
        "search" in rows
    ):
        queries = read(folder / f"{name}.jsonl")
        searchers = {
            "evalkit": partial(evalkit.search, ours, queries=queries, depth=DEPTH),
            f"bm25s, {cores()} threads": partial(peer_search, plain, queries, cores()),
            f"bm25s, Numba, {cores()} threads": partial(peer_search, compiled, queries, cores()),
        }
        timings = race(searchers, patience=3)
        run, *peers = (timing.output for timing in timings.values())
        for scores in peers:
            np.testing.assert_allclose(run.scores, scores[scores > 0], rtol=1e-5)
        report(f"Top {DEPTH:,} of {QUERIES:,} queries, {title}", timings)


def whole_process(folder):
    outs = [folder / "evalkit.run", folder / "bm25s.run"]
    contenders = {
        "evalkit search": [EVALKIT, "search", folder, "--out", outs[0], "--force"],
        "bm25s script": [sys.executable, "-c", PEER_SCRIPT, folder, outs[1], "numpy", cores()],
    }
    timings = race(contenders, rounds=3)
    ours, theirs = (np.loadtxt(out, usecols=4) for out in outs)
    np.testing.assert_allclose(ours, theirs[theirs > 0], rtol=1e-5)
    report("From JSONL to a run file, whole process", timings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--documents", type=int, default=500_000)
    args = parser.parse_args()
    rows, folder = args.rows or ROWS, workload(args.documents)
    if "index" in rows or "search" in rows:
        in_memory(folder, rows)
    if "process" in rows:
        whole_process(folder)


if __name__ == "__main__":
    main()
