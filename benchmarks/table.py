"""Time a paper's table beside a script over pytrec_eval and SciPy: python -m benchmarks.table"""

import json
import sys
import tempfile
import tomllib
from pathlib import Path

MEASURES = {"AP": "map", "nDCG@10": "ndcg_cut_10"}


def with_pytrec_eval(board):
    import pytrec_eval
    from scipy.stats import ttest_rel

    plan, found = tomllib.loads(Path(board).read_text()), {}
    for collection, qrels in plan["collections"].items():
        with open(qrels) as file:
            evaluate = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(file), set(MEASURES.values())).evaluate
        values = {}
        for name, run in plan["runs"].items():
            with open(run["path"][collection]) as file:
                values[name] = evaluate(pytrec_eval.parse_run(file))
        baseline = values.pop("run0")
        for name, own in values.items():
            for label, key in MEASURES.items():
                sides = ([each[query][key] for query in baseline] for each in (own, baseline))
                found[f"{collection} {name} {label}"] = ttest_rel(*sides).pvalue
    print(json.dumps(found))


def main():
    import numpy as np

    from benchmarks.timing import EVALKIT, race, report
    from benchmarks.track import track

    tracks = {f"c{queries}": track(5, queries) for queries in (50, 100, 300)}
    lines = ["[collections]", *(f"{name} = '{qrels}'" for name, (_, qrels) in tracks.items()), "[runs]"]
    lines += [f"run{at}.path.{name} = '{runs[at]}'" for at in range(5) for name, (runs, _) in tracks.items()]
    with tempfile.TemporaryDirectory() as scratch:
        (board := Path(scratch, "board.toml")).write_text("\n".join(lines))
        ours = [EVALKIT, "compare", board, "--precision=float32", "--format=json", *(f"-m{name}" for name in MEASURES)]
        timings = race({"evalkit": ours, "pytrec_eval": [sys.executable, "-P", __file__, board]}, patience=10)
    rows = json.loads(timings["evalkit"].output)["comparisons"]
    expected = json.loads(timings["pytrec_eval"].output)
    assert len(rows) == len(expected)
    keys = (f"{row['collection']} {row['run']} {row['measure']}" for row in rows)
    np.testing.assert_allclose([row["p"] for row in rows], [expected[key] for key in keys], rtol=1e-6)
    report("A table of 5 systems on 3 collections of 50, 100 and 300 queries x 1,000", timings)


if __name__ == "__main__":
    with_pytrec_eval(sys.argv[1]) if sys.argv[1:] else main()
