"""Choose the weights of a fusion, so that no query is fused with weights that its own judgments chose.

The search tries equal weights, and every way to share out {_STEPS} equal parts among up to {_MOST_EXHAUSTIVE} runs.
With more runs it hands out the parts one at a time, each to the run that then helps most.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, counted, samples
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.options import hint
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.core.run import Run
from evalkit.inputs.options import Reading
from evalkit.runs.ballots import Ballots
from evalkit.runs.cross_validation import Choice, tuned_measure
from evalkit.runs.points import Method
from evalkit.runs.ranked_runs import RankedRuns
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.rescoring import Rescorer

# Weights are tenths that sum to 1. For 4 runs there are 286 ways to share them out, and for 5 already 1,001.
_STEPS = 10
_MOST_EXHAUSTIVE = 4


@dataclass(repr=False)
class Tuning(Result):
    """`weights` were chosen on all judged queries, and fuse the others. `held_out` is the fused run's own score.

    The JSON also has the `measure`, the number of `queries`, the `fold_weights`, and the scores with `equal_weights`
    and of the `runs` alone.
    """

    measure: str
    queries: int
    weights: dict[str, float]
    fold_weights: list[dict[str, float]]
    held_out: float
    equal_weights: float
    runs: dict[str, float]
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def to_table(self) -> Table:
        rows = [[name, score, self.weights[name]] for name, score in self.runs.items()]
        fusions = [["fused, equal weights", self.equal_weights, None], ["fused, tuned (held out)", self.held_out, None]]
        return Table(["run", self.measure, "weight"], [*rows, *fusions])  # type: ignore[list-item]

    def sections(self) -> Sequence[Table | str]:
        return [
            self.to_table(),
            f"Each of the {self.queries:,} judged queries is fused with weights chosen without it, in "
            f"{len(self.fold_weights)} folds. The weights shown were chosen on all of them, for any other query.",
        ]


class Tuner:
    def __init__(
        self,
        ranked_runs: RankedRuns,
        method: Method,
        qrels: Any,
        measure: str | None,
        depth: int | None,
        reading: Reading,
    ) -> None:
        self._runs, self._method = ranked_runs, method
        self._evaluator = evaluator = Evaluator(qrels, measure, depth=depth, **reading.options())
        if (match := evaluator.qrels.match) != "id":
            cause = f"{evaluator.qrels.name} marks its answers by {match}, and a fused run ranks whole documents"
            raise InputError(cause + f"; to tune for those, use {hint('match', 'id')}" * (match != "text"))
        self._measure, self._depth = tuned_measure(evaluator, measure is not None), depth
        # In the order of the qrels, which is how scores come.
        found = IdIndex(ranked_runs.queries).find(Ids.from_strings(evaluator.queries))
        self._judged = found[found >= 0]
        if len(self._judged) < 2:
            ids = f"the runs have {samples(ranked_runs.queries)} and the qrels {samples(evaluator.queries)}"
            raise InputError(f"tuning needs at least 2 queries that are in both the runs and the qrels: {ids}")

    def tune(self, folds: int, seed: int) -> tuple[Floats, Tuning]:
        """A row of weights for each of the runs' queries, and the report."""
        count, names = len(self._judged), self._runs.names
        choice = Choice(self._runs.queries.take(self._judged), self._measure, folds, seed)
        chosen, equal = self._search(choice)
        by_query = np.tile(chosen[-1], (len(self._runs.queries), 1))
        by_query[self._judged] = chosen[choice.fold]
        *fold_weights, weights = (dict(zip(names, row, strict=True)) for row in chosen.tolist())
        alone = {name: float(self._values(self._runs.run(at)).sum()) / count for at, name in enumerate(names)}
        if not (equal.any() or any(alone.values())):
            raise InputError(f"every run has {self._measure.label} 0 on {self._evaluator.qrels.name}; nothing to tune")
        lacking = len(self._evaluator.queries) - count
        notices = [f"{counted(lacking, 'judged query is', 'judged queries are')} in no run"] if lacking else []
        held_out, equally = self._measure.summarise(choice.held_out), self._measure.summarise(equal)
        return by_query, Tuning(self._measure.label, count, weights, fold_weights, held_out, equally, alone, notices)

    def _search(self, choice: Choice) -> tuple[Floats, Floats]:
        """Each split's best weights, and each query's value with equal weights."""
        runs, splits = len(self._runs.names), choice.splits
        best = np.full((splits, runs), 1 / runs)
        choice.offer(equal := self._trials(best[:1]))
        is_exhaustive = runs <= _MOST_EXHAUSTIVE
        # With more runs, each split hands out one step at a time to the run that then helps most.
        moves = _grid(runs) if is_exhaustive else np.eye(runs, dtype=np.int64)
        steps = np.zeros((splits, runs), np.int64)
        for _ in range(1 if is_exhaustive else _STEPS):
            tried, which = np.unique((steps[:, None] + moves).reshape(-1, runs), axis=0, return_inverse=True)
            weights = tried / tried.sum(axis=1, keepdims=True)
            winners, leads = choice.offer(self._trials(weights), which.reshape(splits, -1))
            steps, best[leads] = tried[winners], weights[winners[leads]]
        return best, equal[0]

    def _trials(self, weights: Floats) -> Floats:
        """The measure, as trial by judged query."""

        def block_values(ballots: Ballots, _: Ints) -> Floats:
            scores, rescorer = self._method.scorer(ballots), Rescorer(self._evaluator, ballots.candidates, self._depth)
            return np.array([rescorer.values(scores(row)) for row in weights])

        return np.hstack(self._runs.map_blocks(block_values, self._judged))

    def _values(self, run: Run) -> Floats:
        return self._evaluator.score_queries(run).values[self._measure.label]


def _grid(runs: int) -> Ints:
    """Every way to share out the steps, the most even first."""
    shares = (share for share in product(range(_STEPS + 1), repeat=runs) if sum(share) == _STEPS)
    return np.array(sorted(shares, key=lambda share: sum(part * part for part in share)))
