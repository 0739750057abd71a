"""The result of scoring a batch of arrays, which adds up over batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from evalkit.core.arrays import Bools, Floats
from evalkit.core.errors import InputError, samples
from evalkit.core.notices import warn_of
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.measures import Measure, parse_measures


@dataclass(repr=False, eq=False)
class BatchScores(Result):
    """The values of one batch, or of several that were added with `+` or `sum`. `BatchScores()` is the sum of none.

    Attributes:
        summary: `{label: value}` over all queries, however they were cut into batches.
        count: the number of queries.
        values: `{label: array}` with a value for each row, and NaN where it is all padding. A sum does not keep them.
    """

    count: int = 0
    # Names and plain numbers, so that processes can send each other their sums.
    _names: dict[str, str] = field(default_factory=dict)
    _totals: dict[str, float] = field(default_factory=dict)
    _top_label: float = 0
    _values: dict[str, Floats] | None = None

    @classmethod
    def of_rows(cls, measures: Sequence[Measure], values: Floats, is_query: Bools, top_label: float) -> "BatchScores":
        """`values` has a row for each measure."""
        values[:, ~is_query] = np.nan
        by_label = {each.label: own for each, own in zip(measures, values, strict=True)}
        totals = {each.label: float(each.terms(by_label[each.label][is_query]).sum()) for each in measures}
        return cls(int(is_query.sum()), {each.label: str(each) for each in measures}, totals, top_label, by_label)

    def __add__(self, other: "BatchScores | Literal[0]") -> "BatchScores":
        other = BatchScores() if isinstance(other, int) and other == 0 else other
        if not isinstance(other, BatchScores):
            return NotImplemented
        if self._names and other._names and self._names != other._names:
            raise InputError(f"batches of different measures do not add up: {list(self._names)}, {list(other._names)}")
        names = self._names or other._names
        totals = {label: self._totals.get(label, 0.0) + other._totals.get(label, 0.0) for label in names}
        return BatchScores(self.count + other.count, names, totals, max(self._top_label, other._top_label))

    __radd__ = __add__

    @property
    def values(self) -> dict[str, Floats]:
        if self._values is None:
            raise AttributeError("a sum of batches keeps only totals; take the values from each batch")
        return self._values

    @property
    def summary(self) -> dict[str, float]:
        if not self.count:
            raise InputError("no query was scored, so there is no summary")
        # One small batch may well have nothing relevant, so this waits until a summary is wanted.
        warn_of(self.notices)
        return {label: each.summary_of(self._totals[label], self.count) for label, each in self._measures().items()}

    @property
    def notices(self) -> list[str]:  # type: ignore[override]
        """They say so if no label is high enough to be relevant."""
        if self.count and self._top_label == 0:
            return ["no label is positive, so nothing is relevant"]
        unmet = [label for label, each in self._measures().items() if (each.threshold or 0) > self._top_label]
        cause = f"nothing is relevant, since the highest label is {self._top_label:g}; lower the measure's rel"
        return [f"{samples(unmet)}: {cause}"] if unmet and self.count else []

    def to_dict(self) -> dict[str, Any]:
        return {"summary": self.summary, "notices": self.notices, "count": self.count, "measures": dict(self._names)}

    def to_table(self) -> Table:
        return Table(["measure", "value"], list(self.summary.items()) if self.count else [])

    def _measures(self) -> dict[str, Measure]:
        return {label: parse_measures(name)[0] for label, name in self._names.items()}
