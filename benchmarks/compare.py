"""Time all pairs of randomisation tests beside ranx, and the comparison of large matrices.

python -m benchmarks.compare [--only ROW]...
"""

import argparse
import json

import numpy as np

import evalkit
from benchmarks.timing import EVALKIT, WORKLOADS, race, report
from benchmarks.workloads import Shape, files
from evalkit.inputs.load import load_qrels, load_run

RUNS, RESAMPLES = 20, 10_000
OPTIONS = {"all_pairs": True, "test": "randomization", "n_resamples": RESAMPLES}
NAMES = [f"run{number}" for number in range(RUNS)]


def matrix(queries: int):
    random = np.random.default_rng(0)
    difficulty = random.normal(size=(queries, 1))
    return 1 / (1 + np.exp(difficulty + random.normal(np.linspace(0, 0.3, RUNS), size=(queries, RUNS))))


def check_agreement(ours, theirs) -> None:
    """Two estimates of one p-value differ by at most five standard errors."""
    p = np.array([[row["p"], theirs(row["baseline"], row["run"])] for row in ours.comparisons])
    allowed = 5 * np.sqrt(2 * p.mean(axis=1) * (1 - p.mean(axis=1)) / RESAMPLES) + 3 / RESAMPLES
    assert (np.abs(p[:, 0] - p[:, 1]) <= allowed).all(), "the p-values disagree"


def tests() -> None:
    from ranx.statistical_tests import compute_statistical_significance

    values = matrix(250)
    columns = {name: {"score": np.ascontiguousarray(column)} for name, column in zip(NAMES, values.T, strict=True)}
    by_name = {name: dict(enumerate(column["score"].tolist())) for name, column in columns.items()}
    compute_statistical_significance(NAMES[:2], columns, "fisher", 10)
    evalkit.compare(scores=by_name, **OPTIONS)
    timings = race(
        {
            "evalkit.compare": lambda: evalkit.compare(scores=by_name, **OPTIONS),
            "ranx (warm)": lambda: compute_statistical_significance(NAMES, columns, "fisher", RESAMPLES),
        }
    )
    ours, theirs = (timing.output for timing in timings.values())
    check_agreement(ours, lambda *pair: theirs[frozenset(pair)]["score"]["p_value"])
    report("All pairs of 20 runs x 250 queries, 10,000 randomisations, from per-query values", timings)


def runs() -> None:
    import ranx

    run_path, qrels_path = files(Shape(250, 100, 50))
    run, qrels, random = load_run(run_path), load_qrels(qrels_path).to_dict(), np.random.default_rng(0)
    qrels = {query: {doc: int(grade) for doc, grade in grades.items()} for query, grades in qrels.items()}
    dicts = {name: run.replace(values=run.scores + random.normal(0, 3, len(run))).to_dict() for name in NAMES}
    their_qrels, their_runs = ranx.Qrels(qrels), [ranx.Run(each, name=name) for name, each in dicts.items()]
    ranx.compare(their_qrels, their_runs[:2], ["ndcg@10"], stat_test="fisher", n_permutations=10)
    evalkit.compare(dicts, qrels, "nDCG@10", **OPTIONS)
    timings = race(
        {
            "evalkit.compare": lambda: evalkit.compare(dicts, qrels, "nDCG@10", **OPTIONS),
            "ranx.compare (warm)": lambda: ranx.compare(
                their_qrels, their_runs, ["ndcg@10"], stat_test="fisher", n_permutations=RESAMPLES
            ),
        }
    )
    ours, theirs = (timing.output for timing in timings.values())
    assert all(abs(ours.summary[name]["nDCG@10"] - theirs.results[name]["ndcg@10"]) < 1e-9 for name in NAMES)
    check_agreement(ours, lambda *pair: theirs.comparisons[frozenset(pair)]["ndcg@10"]["p_value"])
    report("The same from runs of 250 x 100 in memory, scoring nDCG@10 included", timings)


def large() -> None:
    path = WORKLOADS / "scores-100000x20.csv"
    if not path.exists():
        WORKLOADS.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, matrix(100_000), "%.6f", ",", header=",".join(NAMES), comments="")
    command = [EVALKIT, "compare", "--scores", path, "--all-pairs", "--format", "json", "--test"]
    contenders = {test: [*command, test] for test in ("t", "sign", "wilcoxon", "randomization", "bootstrap")}
    contenders["randomization, 40,000 draws"] = [*command, "randomization", "--resamples", 4 * RESAMPLES]
    timings = race(contenders, rounds=3, patience=2)
    assert all(len(json.loads(timing.output)["comparisons"]) == 190 for timing in timings.values())
    report("All pairs of 20 runs x 100,000 queries, whole process", timings)


ROWS = {row.__name__: row for row in (tests, runs, large)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=ROWS, action="append")
    for name in parser.parse_args().only or ROWS:
        ROWS[name]()
