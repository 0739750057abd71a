"""One run's scores as a sample of judgments estimates them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.cell_text import interval_cell, interval_heading
from evalkit.core.result_table import Table
from evalkit.measures import Measure
from evalkit.scoring.scores import Scores
from evalkit.stats.estimates import Estimates

Ends = list[float | None]

NOT_FOR_SAMPLES = "does not go with a sample of judgments, whose estimates are of plain means"


class EstimatedScores(Scores):
    """`Scores` whose values are estimates of what full judging of the pool would give.

    Attributes:
        judging_ci: `{label: [low, high]}` for that value, on these queries.
        ci: where it was asked for, the interval that also allows for another choice of queries.
        sample: the numbers of `labels` and of documents in the `pool`, its `depth`, and whether `model_labels` helped.
    """

    sample: dict[str, Any]
    # For each document of the pool: its chance to have a label, and by measure the discount of its rank, or 0.
    chances: Floats
    discounts: dict[str, Floats]

    def __init__(self, plain: Scores, estimates: dict[str, Estimates], sample: dict[str, Any]) -> None:
        values = {label: each.values[:, 0] for label, each in estimates.items()}
        known = plain.settings, plain.counts, plain.notices, plain.qrels_fingerprint, plain.inputs
        super().__init__(plain.queries, plain.measures, values, *known)
        self.estimates, self.sample, self.confidence_level, self.shows_ci = estimates, sample, 0.95, False

    @property
    def judging_ci(self) -> dict[str, Ends]:
        return self._intervals(with_queries=False)

    @property
    def ci(self) -> dict[str, Ends] | None:
        return self._intervals(with_queries=True) if self.shows_ci else None

    def to_dict(self, per_query: bool | None = None) -> dict[str, Any]:
        intervals = {"judging_ci": self.judging_ci} | ({"ci": self.ci} if self.shows_ci else {})
        own = {**intervals, "confidence_level": self.confidence_level, "sample": self.sample}
        return {"summary": self.summary} | own | super().to_dict(per_query)

    def to_table(self, per_query: bool | None = None) -> Table:
        if self._wants_queries(per_query):
            return super().to_table(True)
        kinds = self._kinds()
        rows = [
            [label, value, *(end for ci in kinds.values() for end in ci[label])]
            for label, value in self.summary.items()
        ]
        return Table(["measure", "value", *(f"{kind}ci_{end}" for kind in kinds for end in ("low", "high"))], rows)

    def sections(self) -> Sequence[Table | str]:
        kinds, heading = self._kinds(), interval_heading(self.confidence_level)
        rows = [
            [label, value, *(interval_cell(ci[label]) for ci in kinds.values())]
            for label, value in self.summary.items()
        ]
        summary = Table(["measure", "value", *(kind.replace("_", " ") + heading for kind in kinds)], rows)
        return [*([super().to_table(True)] if self.shows_queries else []), summary, about_sample(self.sample)]

    def _kinds(self) -> dict[str, dict[str, Ends]]:
        return {"judging_": self.judging_ci} | ({"": ci} if (ci := self.ci) else {})

    def _intervals(self, *, with_queries: bool) -> dict[str, Ends]:
        return {
            each.label: intervals_of(each, self.estimates[each.label], self.confidence_level, with_queries)[0]
            for each in self.measures
        }


def intervals_of(measure: Measure | None, estimates: Estimates, level: float, with_queries: bool) -> list[Ends]:
    """Of each column, within the bounds of the measure if there is one."""
    ends = np.column_stack(estimates.interval(level, with_queries=with_queries))
    ends = ends if measure is None else ends.clip(*measure.bounds)
    return [[None, None] if np.isnan(each).any() else each for each in ends.tolist()]


def about_sample(sample: Mapping[str, Any]) -> str:
    helped = ", helped by a model's labels" * sample["model_labels"]
    return (
        f"Estimated from {sample['labels']:,} labels of a pool of {sample['pool']:,} documents{helped}. "
        "The judging interval is for the value that full judging of the pool would give."
    )
