"""A measure with its parameters set: a value that prints as it parses."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError
from evalkit.measures.ranking import JudgedRanking
from evalkit.measures.registry import Definition

# What a geometric mean takes in place of a lower value, as in trec_eval.
GEOMETRIC_FLOOR = 1e-5


class Measure:
    """Call it on a `JudgedRanking` for one value per query. `label` is the name as the user typed it."""

    def __init__(self, definition: Definition, parameters: Mapping[str, Any], label: str | None = None) -> None:
        self.definition, self.parameters = definition, dict(parameters)
        self.label = label or str(self)
        self._arguments = dict(parameters)
        self.judged_only: bool = self._arguments.pop("judged_only", False)
        self._is_capped = bool(parameters.get("capped"))
        self.is_time = definition.reads == "latency"
        # Where the summary is a percentile of the queries' values, which one.
        self.percentile: float | None = parameters.get("p") if self.is_time else None

    def __call__(self, ranking: JudgedRanking) -> Floats:
        """A query that retrieved nothing scores 0, except in a count or a time."""
        values = self.formula_values(ranking)
        if ranking.is_empty is not None and self.definition.aggregate != "sum" and not self.is_time:
            values = np.where(ranking.is_empty, 0.0, values)
        if not self.definition.is_built_in and not np.isfinite(values).all():
            raise InputError(
                f"measure {self.label} gave a value that is not finite; divide with evalkit.measures.share"
            )
        return values

    def of_one(self, ranking: JudgedRanking) -> float:
        """The value of a ranking's only query, which for a count is an int."""
        value: float = self(ranking).item()
        return self.summary_of(value, 1) if self.definition.aggregate == "sum" else value

    def formula_values(self, ranking: JudgedRanking) -> Floats:
        """What the formula gives, also for a query that retrieved nothing."""
        if self.definition.reads == "ranking":
            ranking = ranking if self.definition.averages_ties else ranking.in_one_order()
            ranking = ranking.judged_only if self.judged_only else ranking
            ranking = ranking.seen_by(self.definition.name, self._is_capped, self.threshold)
        if self.definition.is_built_in:
            return self.definition.formula(ranking, **self._arguments)
        # The other measures in the list read the same arrays.
        for array in (*ranking.placements, ranking.grade, ranking.retrieved, ranking.judgments.grades):
            array.setflags(write=False)
        values = np.array(self.definition.formula(ranking, **self._arguments), np.float64)
        if values.shape != (ranking.query_count,):
            expected = f"one value for each of {ranking.query_count:,} queries, as ranking.sum does"
            raise InputError(f"measure {self.label} must give {expected}, not an array of shape {values.shape}")
        return values

    def __str__(self) -> str:
        changed = {key: value for key, value in self.parameters.items() if value != self.definition.defaults[key]}
        cutoff = f"@{changed.pop(self.definition.at)}" if self.definition.at in changed else ""
        listed = ",".join(f"{key}={_written(value)}" for key, value in sorted(changed.items()))
        name = self.definition.name if cutoff else self.definition.uncut_name
        return name + (f"({listed})" if listed else "") + cutoff

    def __repr__(self) -> str:
        return f"<Measure {self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measure) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.definition.name)

    @property
    def is_mean(self) -> bool:
        """Whether the summary is the plain mean of the queries' values, as tests and intervals assume."""
        return self.definition.aggregate == "mean" and self.percentile is None

    @cached_property
    def threshold(self) -> float | None:
        """The lowest relevant grade, for a binary measure."""
        rel: float | None = self.parameters.get("rel", self.definition.defaults.get("rel"))
        return rel

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest value. A negative gain takes away the lowest."""
        low, high = self.definition.bounds
        return -math.inf if min(self._gains.values(), default=0) < 0 else low, high

    def rises_over(self, grades: Floats) -> bool:
        """Whether, with these parameters, a higher one of these grades is never worth less than a lower or none."""
        if not self.definition.rises_with_grade or self.parameters.get("min_rel", 0) < 0:
            return False
        levels = np.unique(grades).tolist() if self._gains else []
        gains = [0.0, *(self._gains.get(grade, grade) for grade in levels if grade > 0)]
        return gains == sorted(gains) and not any(self._gains.get(grade) for grade in levels if grade <= 0)

    def summarise(self, values: Floats) -> float:
        """Adds in query order, as trec_eval does: NumPy's pairwise sum can change a fourth decimal."""
        if not len(values):
            raise InputError("no judged query was scored, so there is no summary")
        if self.percentile is not None:
            return float(np.percentile(values, self.percentile))
        return self.summary_of(float(np.add.accumulate(self.terms(values))[-1]), len(values))

    def terms(self, values: Floats) -> Floats:
        """What the summary adds up."""
        return logarithms(values) if self.definition.aggregate == "geometric" else values

    def summary_of(self, total: float, count: int) -> float:
        """From the sum of `count` queries' terms."""
        if self.definition.aggregate == "sum":
            return int(total) if total.is_integer() else total
        return total / count if self.is_mean else math.exp(total / count)

    @property
    def _gains(self) -> Mapping[float, float]:
        gains = self.parameters.get("gains")
        return gains if isinstance(gains, dict) else {}

    def _identity(self) -> tuple[str, dict[str, Any]]:
        return self.definition.name, self.definition.defaults | self.parameters


def logarithms(values: Floats) -> Floats:
    """What a geometric mean averages."""
    return np.log(np.maximum(values, GEOMETRIC_FLOOR))


def _written(value: Any) -> str:
    return repr(value) if isinstance(value, str) else repr(value).replace(" ", "")
