"""How well a sample of judgments estimates what full judging gives, on the passage runs of TREC DL 2021.

    python -m benchmarks.estimates FOLDER [--seeds N] [--only SECTION]

FOLDER holds `runs/`, `qrels.txt` and `model-labels/`. Each trial draws a sheet, fills it in from NIST's judgments and
makes a leaderboard or a comparison, as a user would. The true values are pytrec_eval's, on the whole depth-10 pool.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pytrec_eval
from scipy import stats

import evalkit
from evalkit.core.result_table import Styled, Table

DEPTH, BUDGET = 10, 800
PEER_NAMES = {"nDCG@10": ("ndcg_cut_10", 1), "P@10": ("P_10", 1), "P(rel=3)@10": ("P_10", 3)}


class Track:
    """`runs` are `{name: {query: [document, ...]}}`, and `grades` those of people."""

    def __init__(self, runs, grades):
        self.runs, self.grades = runs, grades
        self.loaded = {name: evalkit.load_run(run) for name, run in runs.items()}
        self.pool = {query: {} for query in next(iter(runs.values()))}
        for run in runs.values():
            for query, docs in run.items():
                self.pool[query] |= {doc: grades[query].get(doc, 0) for doc in docs[:DEPTH]}

    def of(self, names):
        return Track({name: self.runs[name] for name in names}, self.grades)

    def truth(self, measure):
        """Query by run."""
        name, level = PEER_NAMES[measure]
        peer = pytrec_eval.RelevanceEvaluator(self.pool, {name}, relevance_level=level)
        scored = (
            peer.evaluate({query: {doc: -float(at) for at, doc in enumerate(docs)} for query, docs in run.items()})
            for run in self.runs.values()
        )
        return np.array([[each[query][name] for query in self.pool] for each in scored]).T

    def sheet(self, budget, model, seed, extend=None, names=None):
        runs = {name: self.loaded[name] for name in names or self.loaded}
        drawn = evalkit.pool(runs, method="sample", budget=budget, model_qrels=model, seed=seed, extend=extend)
        sheet = drawn.to_pandas()
        sheet["grade"] = [self.pool[query][doc] for query, doc in zip(sheet["query"], sheet["doc"], strict=True)]
        return sheet


def read_track(folder):
    runs = {}
    for path in sorted((folder / "runs").iterdir()):
        ranked = evalkit.load_run(path).to_dict()
        runs[path.stem] = {
            query: sorted(docs, key=lambda doc: (docs[doc], doc), reverse=True) for query, docs in ranked.items()
        }
    grades = evalkit.load_qrels(folder / "qrels.txt").to_dict()
    return Track(runs, {query: {doc: int(grade) for doc, grade in docs.items()} for query, docs in grades.items()})


def models_of(track, folder):
    """Two real models, one that guesses, and one that gives the top grade to all that three weak runs retrieve."""
    real = {name: evalkit.load_qrels(folder / f"model-labels/{name}.txt.gz") for name in ("llama-3.2-binary", "gpt-4")}
    random, favouring = np.random.default_rng(0), real["gpt-4"].to_dict()
    useless = {query: {doc: int(random.integers(4)) for doc in docs} for query, docs in track.pool.items()}
    for place in track.truth("nDCG@10").mean(axis=0).argsort()[[5, 15, 25]]:
        for query, docs in list(track.runs.values())[place].items():
            favouring[query] |= dict.fromkeys(docs[:DEPTH], 3)
    made = {"useless": evalkit.load_qrels(useless), "favouring": evalkit.load_qrels(favouring)}
    return {"none": None, "Llama 3.2": real["llama-3.2-binary"], "GPT-4": real["gpt-4"], **made}


def board_trials(track, model, seeds, budget=BUDGET, measure="nDCG@10", second_round=0):
    """Kendall's tau, the mean error, the coverage, that of the worst covered run, and the mean width."""
    truth, taus, errors, ends = track.truth(measure).mean(axis=0), [], [], []
    for seed in range(seeds):
        sheet = track.sheet(budget - second_round, model, seed)
        sheet = track.sheet(second_round, model, seed, sheet) if second_round else sheet
        board = evalkit.leaderboard(track.loaded, sheet, measure, model_qrels=model, details=False, n_resamples=100)
        rows = sorted(board.rows, key=lambda row: list(track.runs).index(row["run"]))
        values = np.array([row["summary"][measure] for row in rows])
        taus.append(stats.kendalltau(values, truth).statistic)
        errors.append(np.abs(values - truth).mean())
        ends.append([row["judging_ci"] for row in rows])
    low, high = np.moveaxis(np.array(ends, float), -1, 0)
    held = (low <= truth + 1e-9) & (truth - 1e-9 <= high)
    shares = (percent(share) for share in (held.mean(), held.mean(axis=0).min()))
    return [three(np.mean(taus)), three(np.mean(errors)), *shares, three((high - low).mean())]


COLUMNS = ["tau", "mean error", "coverage", "worst run's", "mean width"]


def by_model(track, models, seeds):
    return Table(["model", *COLUMNS], [[name, *board_trials(track, model, seeds)] for name, model in models.items()])


def other_designs(track, models, seeds):
    few = track.of(list(track.runs)[::13])
    designs = {
        "200 labels": (track, {"budget": 200}),
        "400 labels": (track, {"budget": 400}),
        "1,600 labels": (track, {"budget": 1600}),
        "400 and then 400 labels": (track, {"second_round": 400}),
        "P@10": (track, {"measure": "P@10"}),
        "P(rel=3)@10": (track, {"measure": "P(rel=3)@10"}),
        "5 runs, 300 labels": (few, {"budget": 300}),
    }
    rows = [
        [design, name, *board_trials(own, models[name], seeds // 2, **options)]
        for design, (own, options) in designs.items()
        for name in ("none", "GPT-4")
    ]
    return Table(["design", "model", *COLUMNS], rows)


def two_runs(track, models, seeds):
    """A random pair for each seed. The other way judges the same pool for random queries, with a t interval."""
    random, model, rows = np.random.default_rng(0), models["GPT-4"], []
    pairs = [list(random.choice(list(track.runs), 2, replace=False)) for _ in range(seeds)]
    for pool, budget in ("the two runs", 100), ("the two runs", 200), ("the two runs", 400), ("all runs", BUDGET):
        savings, held, widths = [], [], []
        for seed, names in enumerate(pairs):
            own = track if pool == "all runs" else track.of(names)
            columns = [list(own.runs).index(name) for name in names]
            differences = np.diff(own.truth("nDCG@10")[:, columns])[:, 0]
            if not differences.any():
                continue
            sheet, runs = own.sheet(budget, model, seed), {name: own.loaded[name] for name in names}
            low, high = evalkit.compare(runs, sheet, "nDCG@10", model_qrels=model).comparisons[0]["judging_ci"]
            held.append(low - 1e-9 <= differences.mean() <= high + 1e-9)
            widths.append(high - low)
            labels = queries_for(differences, high - low) * np.mean([len(docs) for docs in own.pool.values()])
            savings.append(labels / len(sheet))
        saved = Styled(None, f"{np.median(savings):.1f}x")
        rows.append([pool, budget, percent(np.mean(held)), three(np.mean(widths)), saved])
    return Table(["pool of", "labels", "coverage", "mean width", "labels saved (median)"], rows)


def more_labels(track, models, seeds):
    """Random pairs that 100 labels leave open get as many more as the comparison names."""
    random, model, trials = np.random.default_rng(0), models["GPT-4"], []
    for seed in range(seeds):
        own = track.of(random.choice(list(track.runs), 2, replace=False))
        sheet = own.sheet(100, model, seed)
        row = evalkit.compare(own.loaded, sheet, "nDCG@10", model_qrels=model).comparisons[0]
        if row["labels_for_test"]:
            sheet = own.sheet(row["labels_for_test"], model, seed, sheet)
            again = evalkit.compare(own.loaded, sheet, "nDCG@10", model_qrels=model).comparisons[0]
            trials.append((row["chance_for_test"], again["significant"]))
    halves = np.array_split(np.array(sorted(trials)), 2)
    rows = [[len(half), *map(percent, half.mean(axis=0))] for half in halves]
    return Table(["pairs", "stated chance", "settled"], rows)


def queries_for(differences, width):
    """How many whole queries, drawn without replacement, give an interval of this width for the mean over all."""
    counts = np.linspace(len(differences), 2, 500)
    errors = differences.std(ddof=1) * np.sqrt(1 / counts - 1 / len(differences))
    return np.interp(width, 2 * stats.t.ppf(0.975, counts - 1) * errors, counts)


def three(value):
    return Styled(value, f"{value:.3f}")


def percent(share):
    return Styled(share, f"{share:.1%}")


SECTIONS = {"models": by_model, "designs": other_designs, "pairs": two_runs, "advice": more_labels}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--only", choices=SECTIONS)
    args = parser.parse_args()
    warnings.simplefilter("ignore", evalkit.InputWarning)
    track = read_track(args.folder)
    models = models_of(track, args.folder)
    for name in [args.only] if args.only else SECTIONS:
        print(SECTIONS[name](track, models, args.seeds).render("markdown"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
