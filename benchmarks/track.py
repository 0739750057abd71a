"""Time a leaderboard beside a shell loop over trec_eval, and fusion beside ranx, and check that the values agree.

python -m benchmarks.track [leaderboard] [fuse] [borda] [fuse-files] [tune] [coverage]
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import evalkit
from benchmarks.score import MEASURES, TREC_MEASURES
from benchmarks.timing import EVALKIT, WORKLOADS, race, report
from evalkit.boards.entries import Entry
from evalkit.boards.standings import rank_entries
from evalkit.inputs.load import load_run
from evalkit.stats.ranks import shared_ranks

SHARED = Path(__file__).resolve().parents[2] / "shared"
DEPTH, JUDGMENTS, CANDIDATES = 1000, 1300, 3000
RANX_NAMES = {"rrf": "rrf", "combsum": "sum", "combmnz": "mnz", "wsum": "wsum", "borda": "bordafuse"}
WEIGHTS = [0.2, 0.3, 0.5]


def track(runs, queries):
    """Runs of differing skill that retrieve many of the same documents, with no tied scores; and their qrels."""
    folder = WORKLOADS / f"track-{runs}-{queries}"
    paths, qrels = [folder / "runs" / f"run{number}.txt" for number in range(runs)], folder / "qrels.txt"
    if qrels.exists():
        return paths, qrels
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    docs = np.array([random.choice(10**7, CANDIDATES, replace=False) for _ in range(queries)])
    grades = random.choice(3, docs.shape, p=[0.97, 0.02, 0.01])
    appeal = random.normal(size=docs.shape) + grades
    for path in paths:
        scores = appeal + random.uniform(0, 1) * grades + random.normal(size=docs.shape)
        top = np.argsort(-scores)[:, :DEPTH]
        falling = 10 + np.take_along_axis(scores, top, 1) - np.arange(DEPTH) * 2e-6
        rankings = zip(np.take_along_axis(docs, top, 1).tolist(), falling.tolist(), strict=True)
        with path.open("w") as file:
            for query, ranking in enumerate(rankings, 301):
                rows = enumerate(zip(*ranking, strict=True), 1)
                file.writelines(f"{query} Q0 FT9-{doc:07} {rank} {s:.6f} {path.stem}\n" for rank, (doc, s) in rows)
    judged = np.sort(np.argsort(-appeal)[:, :JUDGMENTS])
    with qrels.open("w") as file:
        for row, columns in enumerate(judged):
            file.writelines(f"{row + 301} 0 FT9-{docs[row, at]:07} {grades[row, at]}\n" for at in columns)
    return paths, qrels


def leaderboard(scratch):
    paths, qrels = track(50, 100)
    command = [EVALKIT, "leaderboard", paths[0].parent, qrels, "--format=json", *(f"-m{name}" for name in MEASURES)]
    loop = f'for run; do trec_eval {" ".join(f"-m{name}" for name in TREC_MEASURES)} "$0" "$run"; done'
    timings = race(
        {
            "evalkit": command,
            "evalkit, with the page": [*command, "--out", scratch, "--force"],
            "a shell loop over trec_eval": ["sh", "-c", loop, qrels, *paths],
        },
        patience=20,
    )
    ours = {row["run"]: row["summary"] for row in json.loads(timings["evalkit"].output)["rows"]}
    printed = [line.split() for line in timings["a shell loop over trec_eval"].output.splitlines()]
    for label, name in zip(MEASURES, TREC_MEASURES, strict=True):
        theirs = [float(value) for measure, _, value in printed if measure == name.replace(".", "_")]
        np.testing.assert_allclose([ours[path.stem][label] for path in paths], theirs, atol=5.1e-5, rtol=0)
    report("Leaderboard of 50 runs of 100 x 1,000, with 130,000 judgments", timings)


def ranx_fusion(runs, method):
    import ranx

    norm = None if method in ("rrf", "borda") else "min-max"
    return ranx.fuse(runs, norm, RANX_NAMES[method], {"weights": WEIGHTS} if method == "wsum" else {})


def ranx_runs(paths):
    import ranx

    return [ranx.Run.from_file(str(path), kind="trec") for path in paths]


def warm_ranx(method):
    import ranx

    ranx_fusion([ranx.Run({"q": {"FT9-0000001": 1.0, "FT9-0000002": 2.0}}) for _ in WEIGHTS], method)


def check_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for query, scores in ours.items():
        assert scores.keys() == theirs[query].keys()
        np.testing.assert_allclose(list(scores.values()), [theirs[query][doc] for doc in scores], atol=1e-12, rtol=0)


def keep_latest(results, name, call):
    """A race holds on to every round's result, which would make each call a first one in the memory that it needs."""
    results.pop(name, None)
    results[name] = call()


def fuse(_, methods=("rrf", "combsum", "combmnz", "wsum")):
    paths = track(3, 200)[0]
    ours, theirs = [load_run(path) for path in paths], ranx_runs(paths)
    # The very first call also pays for imports and for the memory that the process grows by.
    for method, rounds in [(methods[0], 1)] * (len(methods) > 1) + [(method, 5) for method in methods]:
        warm_ranx(method)
        with_evalkit = partial(evalkit.fuse, ours, method, weights=WEIGHTS if method == "wsum" else None)
        calls, latest = {"evalkit": with_evalkit, "ranx": partial(ranx_fusion, theirs, method)}, {}
        timings = race({name: partial(keep_latest, latest, name, call) for name, call in calls.items()}, rounds, 2)
        check_same(latest["evalkit"].to_dict(), latest["ranx"].to_dict())
        report(f"Fusion of 3 loaded runs of 200 x 1,000: {method}{', first call' * (rounds == 1)}", timings)


def fuse_files(scratch):
    paths, ours, theirs = track(3, 200)[0], scratch / "ours.txt", scratch / "theirs.txt"
    warm_ranx("rrf")
    timings = race(
        {
            "evalkit, whole process": [EVALKIT, "fuse", *paths, "--out", ours, "--force"],
            "ranx, imported and compiled": lambda: ranx_fusion(ranx_runs(paths), "rrf").save(str(theirs), kind="trec"),
        },
        patience=5,
    )
    check_same(load_run(ours).to_dict(), load_run(theirs).to_dict())
    report("Fusion of 3 runs of 200 x 1,000 from files to a file: rrf", timings)


def tune(_):
    import ranx

    paths, qrels = track(3, 20)
    ours, theirs, judgments = list(map(load_run, paths)), ranx_runs(paths), ranx.Qrels.from_file(str(qrels), "trec")
    warm_ranx("wsum")
    ranx.evaluate(judgments, theirs[0], "map")
    search = partial(ranx.optimize_fusion, judgments, theirs, metric="map", show_progress=False)
    timings = race(
        {"evalkit": partial(evalkit.fuse, ours, "wsum", tune=qrels, measure="AP"), "ranx": search}, patience=2
    )
    found = [list(timings["evalkit"].output.tuning.weights.values()), timings["ranx"].output["weights"]]
    values = [evalkit.score(evalkit.fuse(ours, "wsum", weights=each), qrels, "AP").summary["AP"] for each in found]
    assert values[0] >= values[1] - 1e-9
    report("Tuning the weights of 3 runs of 20 x 1,000", timings)


def coverage(_):
    """Takes each real matrix as the population of queries, and draws as many again from it."""
    random, covered, kept = np.random.default_rng(0), [], []
    for path in sorted((SHARED / "data" / "urbano-sigir2019").glob("*.csv")):
        population = np.loadtxt(path, delimiter=",", skiprows=1)
        truth, queries = shared_ranks(population.mean(axis=0)), list(map(str, range(len(population))))
        for _ in range(50):
            sample = random.choice(population, len(population)).T
            rows = rank_entries([Entry.from_values(str(at), queries, {"x": run}) for at, run in enumerate(sample)]).rows
            covered += [row["rank_ci"][0] <= truth[int(row["run"])] <= row["rank_ci"][1] for row in rows]
            kept.append(any(row["tied_with_leader"] and truth[int(row["run"])] == 1 for row in rows))
    print(f"In {len(kept):,} boards, 95% rank intervals held the true rank in {np.mean(covered):.1%} of rows,")
    print(f"and the top group held the best run in {np.mean(kept):.1%} of boards.")


ROWS = {
    "leaderboard": leaderboard,
    "fuse": fuse,
    "borda": partial(fuse, methods=["borda"]),
    "fuse-files": fuse_files,
    "tune": tune,
    "coverage": coverage,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or ROWS:
        with tempfile.TemporaryDirectory() as folder:
            ROWS[name](Path(folder))
