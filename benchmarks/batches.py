"""`score_batch` against scikit-learn and torchmetrics: python -m benchmarks.batches

Needs torch and torchmetrics, which no extra installs.
"""

from functools import partial

import numpy as np
import torch
from sklearn.metrics import ndcg_score
from torchmetrics.retrieval import RetrievalNormalizedDCG

from benchmarks.timing import race, report
from evalkit.scoring.training_loop import score_batch

SPARSE, EVEN = (0.9, 0.05, 0.03, 0.01, 0.01), (0.2,) * 5
# The title, queries, each grade's share, cutoff, the scores' type, and calls to a timing.
CASES = [
    ("10% relevant", 20_000, SPARSE, 10, torch.float32, 1),
    ("80% relevant", 20_000, EVEN, 10, torch.float32, 1),
    ("80% relevant, no cutoff", 20_000, EVEN, None, torch.float32, 1),
    ("10% relevant, bfloat16 scores that often tie", 20_000, SPARSE, 10, torch.bfloat16, 1),
    ("10% relevant", 32, SPARSE, 10, torch.float32, 100),
]


def with_evalkit(scores, labels, k):
    name = f"nDCG@{k}" if k else "nDCG"
    return score_batch(scores, labels, name).summary[name]


def with_sklearn(scores, labels, k, **options):
    return ndcg_score(labels.numpy(), scores.float().numpy(), k=k, **options)


def with_torchmetrics(scores, labels, k):
    metric = RetrievalNormalizedDCG(top_k=k)
    metric.update(scores, labels, torch.arange(len(scores))[:, None].expand_as(scores))
    return metric.compute().item()


def repeated(calls, function, *arguments):
    return [function(*arguments) for _ in range(calls)][-1]


def main() -> None:
    contenders = {
        "evalkit": with_evalkit,
        "scikit-learn": with_sklearn,
        "scikit-learn, ignore_ties": partial(with_sklearn, ignore_ties=True),
        "torchmetrics": with_torchmetrics,
    }
    random = np.random.default_rng(0)
    for title, queries, shares, k, kind, calls in CASES:
        labels = torch.from_numpy(random.choice(5, (queries, 100), p=shares))
        scores = (labels / 2 + torch.from_numpy(random.normal(size=labels.shape))).to(kind)
        timed = {name: partial(repeated, calls, each, scores, labels, k) for name, each in contenders.items()}
        timings = race(timed, patience=3)
        ours = timings["evalkit"].output
        assert abs(ours - timings["scikit-learn"].output) < 1e-9
        assert abs(ours - timings["torchmetrics"].output) < 1e-3
        per_call = {name: each._replace(seconds=each.seconds / calls) for name, each in timings.items()}
        report(f"nDCG of {queries:,} x 100, {title}", per_call)


if __name__ == "__main__":
    main()
