"""A made-up track whose every grade is known, and sheets that are filled in from it."""

import csv

import numpy as np
import pytrec_eval

import evalkit


class Track:
    """Runs of rising noise over `queries` x 40 documents. With `one_answer`, a query has one relevant document."""

    def __init__(self, queries=20, noises=(0.5, 1, 3), *, one_answer=False, seed=1):
        random = np.random.default_rng(seed)
        worth = random.normal(size=(queries, 40)) + random.normal(size=(queries, 1)) / 2
        grades = worth == worth.max(axis=1, keepdims=True) if one_answer else np.digitize(worth, [0.3, 1, 1.8])
        self.grades = {f"q{q}": {f"d{d}": int(g) for d, g in enumerate(row)} for q, row in enumerate(grades)}
        self.runs = {
            f"r{number}": {
                f"q{q}": {f"d{d}": float(score) for d, score in enumerate(row)}
                for q, row in enumerate(worth + noise * random.normal(size=worth.shape))
            }
            for number, noise in enumerate(noises)
        }

    def top(self, name):
        return {query: sorted(docs, key=docs.get, reverse=True)[:10] for query, docs in self.runs[name].items()}

    def pool(self, names=None):
        tops = [self.top(name) for name in names or self.runs]
        return {query: {doc: docs[doc] for top in tops for doc in top[query]} for query, docs in self.grades.items()}

    def truth(self, name, measure, names=None):
        values = pytrec_eval.RelevanceEvaluator(self.pool(names), {measure}).evaluate(self.runs[name])
        return np.mean([each[measure] for each in values.values()])

    def favouring(self, name):
        """A model that is right, but for giving the top grade to all that one run retrieves."""
        return {query: self.pool()[query] | dict.fromkeys(docs, 3) for query, docs in self.top(name).items()}

    def sheet(self, budget, names=None, **options):
        runs = {name: self.runs[name] for name in names or self.runs}
        sheet = evalkit.pool(runs, method="sample", budget=budget, **options).to_pandas()
        return sheet.assign(grade=[self.grades[q][d] for q, d in zip(sheet["query"], sheet["doc"], strict=True)])

    def write_runs(self, write):
        def lines(name, run):
            return (f"{q} Q0 {d} 0 {score} {name}\n" for q, docs in run.items() for d, score in docs.items())

        return [write(f"runs/{name}.txt", "".join(lines(name, run))) for name, run in self.runs.items()]

    def fill(self, path):
        with open(path, newline="") as file:
            rows = list(csv.DictReader(file))
        with open(path, "w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(row | {"grade": self.grades[row["query"]][row["doc"]]} for row in rows)
