"""What the qrels alone say about each query."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Bools, Floats, Ints
from evalkit.measures.hits import total

if TYPE_CHECKING:
    from evalkit.measures.groups import Groups

T = TypeVar("T")

_MOST_REMEMBERED = 256
# In sampled qrels, the grade of a document that was pooled but not drawn for judging.
NOT_DRAWN = -1


class Memory:
    _remembered: dict[Hashable, Any]

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once what is needed again, such as the ideal DCG. An array that is kept is made read-only."""
        value: T | None = self._remembered.get(key)
        if value is None:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered = {}
            value = self._remembered[key] = compute()
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        return value


class Judgments(Memory):
    """Query i has the `grades` at `offsets[i]:offsets[i + 1]`, retrieved or not, in any order.

    `groups` has the grades per subtopic or judgment group, where a measure needs them. `is_sample` says that the
    grade -1 stands for "not drawn", which is decided for the qrels as a whole. `by_model` says which grades a model
    gave, if it gave any.
    """

    by_model: Bools | None = None
    # Per row, a number for the part of the pool that it was drawn from, if the qrels say.
    strata: Ints | None = None
    _source: "tuple[Judgments, Ints] | None" = None

    def __init__(self, offsets: Ints, grades: Floats, groups: "Groups | None" = None, is_sample: bool = False) -> None:
        self.offsets, self.grades, self.groups, self.is_sample = offsets, grades, groups, is_sample
        self.query_count = len(offsets) - 1
        self._remembered = {}

    @cached_property
    def query(self) -> Ints:
        return segments.segment_of(self.offsets)

    @cached_property
    def sizes(self) -> Ints:
        return segments.sizes_of(self.offsets)

    @property
    def is_judged(self) -> Bools:
        """Per row, whether it is a judgment. All are, even with a negative grade, but a sample's undrawn ones."""
        return self.grades != NOT_DRAWN if self.is_sample else np.ones(len(self.grades), bool)

    def sum(self, values: Array) -> Floats:
        """Per query, the sum of one value for each entry of `grades`."""
        if values.dtype == bool:
            return segments.sizes_of(values.nonzero()[0].searchsorted(self.offsets)).astype(np.float64)
        return total(self.query, values, self.query_count)

    def relevant(self, rel: float) -> Floats:
        """Each query's number of documents with a grade of at least `rel`."""
        return self.per_query(("relevant", rel), lambda judgments: judgments.sum(judgments.grades >= rel))

    def per_query(self, key: Hashable, compute: Callable[["Judgments"], Floats]) -> Floats:
        """Remember a value for each query. A selection takes its own from those of all the queries."""
        if self._source is None:
            return self.remember(key, lambda: compute(self))
        whole, queries = self._source
        return self.remember(key, lambda: whole.per_query(key, compute)[queries])

    def keep(self, wanted: Bools) -> "Judgments":
        """Only these rows, of the same queries. Any groups are left out."""
        offsets = segments.offsets_of(wanted.astype(np.int64))[self.offsets]
        kept = Judgments(offsets, self.grades[wanted], is_sample=self.is_sample)
        kept.by_model = None if self.by_model is None else self.by_model[wanted]
        kept.strata = None if self.strata is None else self.strata[wanted]
        return kept

    def select(self, queries: Ints) -> "Judgments":
        rows, offsets = segments.select(self.offsets, queries)
        groups = self.groups and self.groups.select(queries, offsets[:-1] - self.offsets[queries])
        chosen = Judgments(offsets, self.grades[rows], groups, self.is_sample)
        chosen._source = self, queries
        if self.strata is not None:
            chosen.strata = self.strata[rows]
        if self.by_model is not None:
            chosen.by_model = self.by_model[rows]
        return chosen
