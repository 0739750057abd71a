"""The stability of the two SVMs: `python -m benchmarks.stability [MQ2008_FOLDER]`.

With no folder, on generated data with several numbers of training queries and spreads of their sizes.
"""

import sys

import numpy as np

from benchmarks.ranking_data import generate
from evalkit import FeatureRows, stability
from evalkit.core.result_table import Table
from evalkit.learning.folds import named_folds

LAMBDA = 0.001
SEEDS = 2
COLUMNS = ["r", "sigma/mu", "mean ranksvm", "mean irsvm", "max ranksvm", "max irsvm", "noise floor"]


def figures(study):
    changes = [model[key] for key in ("mean_change", "max_change") for model in study.models.values()]
    floor = max(model["noise_floor"] for model in study.models.values())
    return [study.queries["train"], study.pairs["deviation"] / study.pairs["mean"], *changes, floor]


def shown(row):
    return [round(row[0]), f"{row[1]:.1f}", *row[2:]]


def generated():
    def rows(queries, spread, seed):
        sizes = np.random.default_rng(seed).lognormal(np.log(15), spread, queries).round().clip(4, 500)
        return generate(sizes.astype(int), 10, shares=(0.7, 0.3), curved=0, seed=seed)

    table, test = [], rows(100, 0, 1000)
    for queries in (50, 200, 800):
        for spread in (0, 0.5, 1):
            studies = (
                stability(train=rows(queries, spread, seed), test_set=test, lambda_=LAMBDA, trials=15)
                for seed in range(SEEDS)
            )
            table.append(shown(np.mean([figures(study) for study in studies], axis=0).tolist()))
    print(Table(COLUMNS, table).render("markdown"))


def mq2008(folder):
    folds, table = list(named_folds(folder, None, 0)), []
    for number, (train, _, test) in enumerate(folds, 1):
        table.append(
            [f"fold {number}", f"{LAMBDA}", *shown(figures(stability(train=train, test_set=test, lambda_=LAMBDA)))]
        )
    everything = FeatureRows.concatenate(folds[0])
    for lambda_ in (None, LAMBDA):
        study = stability(dataset=everything, protocol="paper", lambda_=lambda_)
        lambdas = ", ".join(f"{model['settings']['lambda']:g}" for model in study.models.values())
        table.append(["paper's protocol", lambdas, *shown(figures(study))])
    print(Table(["data", "lambda", *COLUMNS], table).render("markdown"))
    print(study)


if __name__ == "__main__":
    mq2008(sys.argv[1]) if sys.argv[1:] else generated()
