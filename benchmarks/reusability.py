"""Time leaving each team out of TREC DL 2021's pool, beside a loop over pytrec_eval: python -m benchmarks.reusability

The runs do not say whose they are, so those whose names start with the same three letters count as a team.
"""

import gzip
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "trec-dl-2021"
TEAMS = {path.stem: path.stem[:3].lower() for path in sorted(FOLDER.glob("runs/*.gz"))}


def with_pytrec_eval():
    import pytrec_eval

    runs, finders = {}, defaultdict(set)
    for name, team in TEAMS.items():
        with gzip.open(FOLDER / "runs" / f"{name}.gz", "rt") as file:
            runs[name] = pytrec_eval.parse_run(file)
        for query, docs in runs[name].items():
            for _, doc in sorted(zip(single(docs.values()), docs, strict=True), reverse=True)[:10]:
                finders[query, doc].add(team)
    qrels = pytrec_eval.parse_qrel((FOLDER / "qrels.txt").read_text().splitlines())
    without = {}
    for team in {None, *TEAMS.values()}:
        left = {
            q: {doc: grade for doc, grade in docs.items() if finders[q, doc] != {team}} for q, docs in qrels.items()
        }
        evaluate = pytrec_eval.RelevanceEvaluator(left, {"ndcg_cut.10"}).evaluate
        # A run's rank needs every run's score on these qrels.
        means = {name: sum(v["ndcg_cut_10"] for v in evaluate(run).values()) / len(qrels) for name, run in runs.items()}
        without |= {name: mean for name, mean in means.items() if TEAMS[name] == team}
    print(json.dumps(without))


def single(scores):
    """trec_eval ranks by scores of single precision."""
    from array import array

    return array("f", scores)


def main():
    from benchmarks.timing import EVALKIT, race, report

    with tempfile.TemporaryDirectory() as scratch:
        (teams := Path(scratch, "teams.csv")).write_text("".join(f"{run},{team}\n" for run, team in TEAMS.items()))
        options = ["--teams", teams, "-m", "nDCG@10", "--precision", "float32", "--format", "json"]
        ours = [EVALKIT, "reusability", FOLDER / "runs", FOLDER / "qrels.txt", *options]
        timings = race({"evalkit": ours, "pytrec_eval": [sys.executable, "-P", __file__, "peer"]}, patience=10)
    expected = json.loads(timings["pytrec_eval"].output)
    rows = json.loads(timings["evalkit"].output)["rows"]
    assert len(rows) == len(expected)
    assert all(abs(row["score_without"] - expected[row["run"]]) < 1e-12 for row in rows)
    report(f"Reusability: {len(TEAMS)} runs of {len(set(TEAMS.values()))} teams", timings)


if __name__ == "__main__":
    with_pytrec_eval() if sys.argv[1:] == ["peer"] else main()
