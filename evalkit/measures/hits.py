"""Where the relevant documents landed: all that most binary measures need."""

from functools import cached_property

import numpy as np

from evalkit.core.arrays import Array, Floats, Ints


class Hits:
    """A row per relevant document retrieved, in order of `query` and then of `rank`. Methods give a value per query."""

    def __init__(self, query: Ints, rank: Ints, query_count: int) -> None:
        self.query, self.rank, self.query_count = query, rank, query_count
        self._number: Ints | None = None
        # All measures with one threshold share these.
        query.setflags(write=False)
        rank.setflags(write=False)

    @cached_property
    def offsets(self) -> Ints:
        return self.query.searchsorted(np.arange(self.query_count + 1))

    @property
    def number(self) -> Ints:
        """1 for a query's first relevant document, 2 for its second, and so on."""
        # Not a cached_property: in Python 3.11 its lock costs a single query more than the work does.
        if self._number is None:
            numbers = np.arange(1, len(self.query) + 1)
            self._number = numbers if self.query_count == 1 else numbers - self.offsets[self.query]
        return self._number

    def sum(self, values: Array, k: int | None = None) -> Floats:
        """The sum of one value per row, within the first `k` ranks."""
        return total(self.query, values if k is None else values * (self.rank <= k), self.query_count)

    def count(self, k: int | None = None) -> Floats:
        """How many relevant documents are within the first `k` ranks."""
        return total(self.query, None if k is None else self.rank <= k, self.query_count)

    def precision_sum(self, k: int | None = None) -> Floats:
        """The sum of the precision at each relevant document within the first `k` ranks."""
        return self.sum(self.number / self.rank, k)

    def reciprocal_rank(self, k: int | None = None) -> Floats:
        """1 over the rank of the first relevant document, or 0 if none is within the first `k` ranks."""
        return self.sum((self.number == 1) / self.rank, k)

    def success(self, k: int | None = None) -> Floats:
        """1 if a relevant document is within the first `k` ranks, and otherwise 0."""
        return self.sum(self.number == 1, k)


def total(query: Ints, values: Array | None, query_count: int) -> Floats:
    """Per query, the sum of its values, or its number of rows. Adds in row order, as trec_eval does."""
    return np.bincount(query, values, query_count).astype(np.float64, copy=False)
