"""The numbers over all queries: what makes up a difference, and how far a better order could take a run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.explaining.parts import NOISE, NoParts, changes_of, cutoff_of, is_relevant
from evalkit.explaining.trace import Trace

_RERANK_DEPTHS = (10, 20, 100, 1000)


class Account:
    """`columns` have a value for each query, and `summary` is the part of the JSON that is about them all."""

    def __init__(self, traces: Mapping[str, Trace], show: int, rerank_depth: int | None) -> None:
        *_, last = runs = list(traces.values())
        self.measure, self.values = last.measure, np.array([trace.values for trace in runs])
        self.trace, self.reach = last, last.reach(show)
        self.columns: dict[str, Floats] = dict(zip(["baseline_value", "value"][-len(runs) :], self.values, strict=True))
        self.summary: dict[str, Any] = {"runs": [{"run": name} | self._of_run(trace) for name, trace in traces.items()]}
        self.parts: Floats | None = None
        self.withheld: str | None = None
        try:
            self.parts = np.array([trace.parts(self.measure) for trace in runs])
        except NoParts as cause:
            self.withheld = cause.args[0]
        if len(runs) == 2:
            self._add_difference(runs)
        elif last.can_rerank:
            self._add_reranking(last, rerank_depth)
        for name, trace in zip(["baseline_unjudged", "unjudged"][-len(runs) :], runs, strict=True):
            if (unjudged := trace.unjudged(self.reach)) is not None:
                self.columns[name] = unjudged / np.maximum(trace.ranking.length(self.reach), 1)

    @property
    def losses(self) -> Floats:
        """For each query, how much worse it is than in the baseline, or than it could be."""
        sign = -1 if self.measure.definition.lower_is_better else 1
        if len(self.values) == 2:
            return sign * -self.columns["difference"]
        best: Floats = self.columns.get("ideal", np.zeros(1))
        return sign * (best - self.columns["value"])

    def worst(self, count: int) -> Ints:
        """Of two runs, only queries that lost."""
        order = np.argsort(-self.losses, kind="stable")[:count]
        return order[self.losses[order] > NOISE] if len(self.values) == 2 else order

    def most_telling(self, count: int) -> Ints:
        """The queries that changed most, either way; or those of one run that are worst."""
        return np.argsort(-np.abs(self.losses), kind="stable")[:count] if len(self.values) == 2 else self.worst(count)

    def _of_run(self, trace: Trace) -> dict[str, Any]:
        ranks, unjudged = trace.ranks[is_relevant(self.measure, trace.judgments.grades)], trace.unjudged(self.reach)
        lower, absent = int(np.count_nonzero(ranks > self.reach)), int(np.count_nonzero(ranks == 0))
        ranked = max(int(trace.ranking.length(self.reach).sum()), 1)
        return {
            "value": self.measure.summarise(trace.values),
            "unjudged": None if unjudged is None else float(unjudged.sum()) / ranked,
            "relevant": {"top": len(ranks) - lower - absent, "lower": lower, "not_retrieved": absent},
        }

    def _add_difference(self, runs: list[Trace]) -> None:
        self.columns["difference"] = difference = self.values[1] - self.values[0]
        before, after = (run["value"] for run in self.summary["runs"])
        counts = {"higher": difference > NOISE, "lower": difference < -NOISE, "equal": np.abs(difference) <= NOISE}
        self.summary |= {"difference": after - before, **{name: int(each.sum()) for name, each in counts.items()}}
        if self.parts is None:
            return
        kinds, changes = changes_of(np.array([trace.ranks for trace in runs]), self.parts, cutoff_of(self.measure))
        self.columns |= {kind: runs[0].judgments.sum(changes * rows) for kind, rows in kinds.items()}
        self.summary["changes"] = {
            kind: {"documents": int(rows.sum()), "part": self.measure.summarise(self.columns[kind])}
            for kind, rows in kinds.items()
        }

    def _add_reranking(self, trace: Trace, rerank_depth: int | None) -> None:
        deepest = rerank_depth or max(int(trace.ranking.retrieved.max()), 1)
        depths = sorted({depth for depth in (self.reach, *_RERANK_DEPTHS) if self.reach <= depth < deepest} | {deepest})
        reranked = [trace.reranked(depth) for depth in depths]
        # LETOR's nDCG asks for a number of documents that the relevant ones alone may lack.
        self.columns |= {"reranked": reranked[-1], "ideal": np.maximum(trace.ideal(), reranked[-1])}
        value, best, ideal = (self.measure.summarise(self.columns[name]) for name in ("value", "reranked", "ideal"))
        self.summary["reranking"] = {
            "depths": [
                {"depth": depth, "value": self.measure.summarise(values)}
                for depth, values in zip(depths, reranked, strict=True)
            ],
            "ideal": ideal,
            "lost_to_order": best - value,
            "lost_to_retrieval": ideal - best,
        }
