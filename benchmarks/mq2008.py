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


def main(folder, *models):
    learned = [name for name, kind in all_rankers().items() if kind.learns]
    rows, start = [], time.perf_counter()
    for model in models or dict.fromkeys([*learned, *PUBLISHED, *DEFAULT_AUTO]):
        began = time.process_time()
        result = select(model, folds=folder, measures=["MAP", *MEASURES[:3]], convention="letor")
        means, seconds = result.fold_means[model], time.process_time() - began
        p = result.board.rows[1]["p_vs_leader"] if model != "best-feature" else None
        rows.append((means["MAP"], model, [means[label] for label in MEASURES], p, seconds / len(result.folds[model])))
    table = []
    for _, model, values, p, seconds in sorted(rows, reverse=True):
        table.append([model, *values, p, f"{seconds:.2f}"])
        table += [[f"{model}, published", *PUBLISHED[model], None, None]] if model in PUBLISHED else []
    print(Table(["model", *MEASURES, "p against best-feature", "CPU s a fold"], table).render("markdown"))
    print(f"{time.perf_counter() - start:.0f} s in all, {time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main(*sys.argv[1:])
