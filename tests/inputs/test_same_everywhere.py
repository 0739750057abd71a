"""The same rows give the same value or the same refusal in every container and function, at any size, in any order."""

import json
import random
import tempfile
from pathlib import Path

import pandas
import polars
import pyarrow
import pytest

import evalkit
from evalkit import InputError
from evalkit.inputs import lines, text_fields
from tests.inputs.support import file, parquet_bytes

DEPTH, QUERIES = 5, 3
REFUSALS = ("as distances do", "retrieved twice", "the score is", "the run comes first")


def made_up(seed):
    """A run as `{query: [(doc, score), ...]}`, qrels, and by hand arithmetic its RR or the cause of its refusal."""
    chance, kind = random.Random(seed), ("falling", "mixed", "whole", "rising", "repeat", "gap", "swapped")[seed % 7]
    run, qrels, reciprocals = {}, {}, []
    for query in (f"q{number}" for number in range(QUERIES)):
        docs = [f"d{number}" for number in chance.sample(range(30), DEPTH)]
        scores = sorted(chance.sample(range(20, 900), DEPTH), reverse=True)
        scores = scores if kind == "whole" else [score + 0.5 for score in scores]
        place = chance.randrange(DEPTH)
        reciprocals.append(1 / (place + 1))
        qrels[query] = {docs[place]: chance.choice([1, 2]), "unretrieved": 0}
        run[query] = list(zip(docs, scores[::-1] if kind == "rising" else scores, strict=True))
        if kind == "mixed":
            run[query] = [run[query][at] for at in (1, 0, 3, 2, 4)]
    odd = chance.choice(list(run))
    if kind in ("repeat", "gap"):
        run[odd].append((run[odd][0][0], 1.5) if kind == "repeat" else ("last", None))
    if kind == "swapped":
        run, qrels = {query: list(docs.items()) for query, docs in qrels.items()}, {q: dict(run[q]) for q in run}
    causes = dict(zip(("rising", "repeat", "gap", "swapped"), REFUSALS, strict=True))
    return run, qrels, causes.get(kind, pytest.approx(sum(reciprocals) / QUERIES))


def rows(run):
    return [(query, doc, score) for query, pairs in run.items() for doc, score in pairs]


def columns(run):
    return dict(zip(("qid", "docno", "score"), map(list, zip(*rows(run), strict=True)), strict=True))


def listed(run):
    return [
        {"qid": q, "docs": [doc for doc, _ in pairs], "scores": [it for _, it in pairs]} for q, pairs in run.items()
    ]


def hits(run):
    return {query: [{"id": doc, "score": score} for doc, score in pairs] for query, pairs in run.items()}


def as_dicts(run):
    """A dict cannot hold a document twice."""
    return {query: dict(pairs) if len(dict(pairs)) == len(pairs) else pairs for query, pairs in run.items()}


def text(run, line, header=""):
    return file(header + "".join(line.format(query, doc, "NA" if it is None else it) for query, doc, it in rows(run)))


CONTAINERS = {
    "dicts": as_dicts,
    "pairs": lambda run: run,
    "tuples of pairs": lambda run: {query: tuple(pairs) for query, pairs in run.items()},
    "hits": hits,
    "records": lambda run: [dict(zip(("qid", "docno", "score"), row, strict=True)) for row in rows(run)],
    "columns": columns,
    "pandas": lambda run: pandas.DataFrame(columns(run)),
    "pandas lists": lambda run: pandas.DataFrame(listed(run)),
    "Polars": lambda run: polars.DataFrame(columns(run)),
    "Arrow": lambda run: pyarrow.table(columns(run)),
    "Arrow lists": lambda run: pyarrow.Table.from_pylist(listed(run)),
    "CSV": lambda run: text(run, "{},{},{}\n", "qid,docno,score\n"),
    "BEIR": lambda run: text(run, "{}\t{}\t{}\n", "query-id\tcorpus-id\tscore\n"),
    "JSON": lambda run: file(json.dumps(as_dicts(run))),
    "JSON hits": lambda run: file(json.dumps(hits(run))),
    "JSON Lines": lambda run: file("\n".join(map(json.dumps, listed(run)))),
    "Parquet": lambda run: file(parquet_bytes(columns(run))),
}
# These say that they are a run, or leave open what their numbers are, so the vetoes on both do not apply alike.
UNNAMED = {
    "TREC": lambda run: text(run, "{} Q0 {} 0 {} mine\n"),
    "three columns": lambda run: text(run, "{}\t{}\t{}\n"),
    "tuples": rows,
}


def written(run):
    with tempfile.TemporaryDirectory() as folder:
        evalkit.write_run(run, path := Path(folder, "run.json"))
        return file(path.read_bytes())


def first_error(run, qrels):
    result = evalkit.check(run, qrels, "RR")
    if not result.ok:
        raise InputError(result.problems[0].message)
    return result.ties["RR"]["score"]


FUNCTIONS = {
    "score": lambda run, qrels: evalkit.score(run, qrels, "RR").summary["RR"],
    "load_run": lambda run, qrels: evalkit.Evaluator(qrels, "RR").score(evalkit.load_run(run)).summary["RR"],
    "write_run": lambda run, qrels: evalkit.score(written(run), qrels, "RR").summary["RR"],
    "compare": lambda run, qrels: evalkit.compare({"a": run, "b": run}, qrels, "RR").comparisons[0]["baseline_mean"],
    "check": first_error,
}
# These never see both sides as they were given.
ONE_SIDED = {
    "score_queries": lambda run, qrels: evalkit.Evaluator(qrels, "RR").score_queries(run).summary["RR"],
    "fuse": lambda run, qrels: evalkit.score(evalkit.fuse([run, run]), qrels, "RR").summary["RR"],
}


def outcome(function, run, qrels):
    try:
        return function(run, qrels)
    except InputError as error:
        return next((cause for cause in REFUSALS if cause in str(error)), str(error))


def shuffled(by_query, seed, copies=1):
    members = [(f"{query}-{copy}", docs) for copy in range(copies) for query, docs in by_query.items()]
    return dict(random.Random(seed).sample(members, len(members)))


def ways(expected):
    is_swapped = expected == "the run comes first"
    return CONTAINERS | ({} if is_swapped else UNNAMED), FUNCTIONS | ({} if is_swapped else ONE_SIDED)


@pytest.mark.parametrize("seed", range(14))
def test_every_container_and_function(seed):
    run, qrels, expected = made_up(seed)
    run, qrels, (containers, functions) = shuffled(run, seed), shuffled(qrels, -seed), ways(expected)
    got = {
        (container, name): outcome(function, make(run), qrels)
        for container, make in containers.items()
        for name, function in functions.items()
    }
    assert got == dict.fromkeys(got, expected)


@pytest.mark.parametrize("seed", range(7))
@pytest.mark.slow
def test_a_thousand_times_the_size_in_many_blocks(seed, monkeypatch):
    for module in (lines, text_fields):
        monkeypatch.setattr(module, "BLOCK_BYTES", 60_000)
    for name in (
        "inputs.objects.dicts.BLOCK_ROWS",
        "scoring.match_dicts.BLOCK_ROWS",
        "inputs.objects.frames.BATCH_ROWS",
    ):
        monkeypatch.setattr(f"evalkit.{name}", 4_001)
    run, qrels, expected = made_up(seed)
    run, qrels, (containers, functions) = shuffled(run, seed, 1000), shuffled(qrels, -seed, 1000), ways(expected)
    # Each container meets `score`, and one other function in turn.
    others = [name for name in functions if name != "score"]
    got = {
        (container, name): outcome(functions[name], make(run), qrels)
        for at, (container, make) in enumerate(containers.items())
        for name in ("score", others[(at + seed) % len(others)])
    }
    assert got == dict.fromkeys(got, expected)
