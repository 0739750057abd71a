"""Every method on MQ2008's five folds beside LETOR's published rows: `python -m benchmarks.mq2008 FOLDER [MODEL...]`.

FOLDER holds S1..S5 or Fold1..Fold5. Each model is set on the validation parts by MAP, unless it names a measure.
"""

import sys
import time

from evalkit import select
from evalkit.core.result_table import Table
from evalkit.learning.registry import all_rankers

MEASURES = ("NDCG@1", "NDCG@5", "MeanNDCG", "MAP")
# What `evalkit train auto` does with `--convention letor`, and with no option.
DEFAULT_AUTO = ("auto(measure=MeanNDCG)", "auto(measure=nDCG@10,convention=default)")
# LETOR 4.0's means over the five test folds.
PUBLISHED = {
    "ranksvm": (0.3627, 0.4695, 0.4832, 0.4696),
    "rankboost": (0.3856, 0.4666, 0.4850, 0.4775),
    "adarank": (0.3754, 0.4794, 0.4915, 0.4764),
    "adarank(measure=MeanNDCG)": (0.3826, 0.4821, 0.4950, 0.4824),
    "listnet": (0.3754, 0.4747, None, None),
}


def figures(folder, model):
    """The model's means of `MEASURES`, and its p-value against the best single feature."""
    result = select(model, folds=folder, measures=["MAP", *MEASURES[:3]], convention="letor")
    p = result.board.rows[1]["p_vs_leader"] if model != "best-feature" else None
    return [*(result.fold_means[model][label] for label in MEASURES), p]


def main(folder, *models):
    learned = [name for name, kind in all_rankers().items() if kind.learns]
    rows = []
    for model in models or dict.fromkeys([*learned, *PUBLISHED, *DEFAULT_AUTO]):
        began = time.process_time()
        rows.append([model, *figures(folder, model), f"{(time.process_time() - began) / 5:.2f}"])
    table = []
    for row in sorted(rows, key=lambda row: -row[1 + MEASURES.index("MAP")]):
        table.append(row)
        table += [[f"{row[0]}, published", *PUBLISHED[row[0]], None, None]] if row[0] in PUBLISHED else []
    print(Table(["model", *MEASURES, "p against best-feature", "CPU s a fold"], table).render("markdown"))
    print(f"{time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main(*sys.argv[1:])
