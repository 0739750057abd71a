"""A user study's ratings, cut up by system once for all the pairs that are compared."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Ratings:
    """Those of one system: a value for each participant and task, in the order of the participants' numbers."""

    values: Floats
    people: Ints
    tasks: Ints

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def raters(self) -> Ints:
        return self.people[self._offsets[:-1]]

    @cached_property
    def means(self) -> Floats:
        """Of each of the `raters`."""
        return np.bincount(segments.segment_of(self._offsets), self.values) / segments.sizes_of(self._offsets)

    def by(self, people: Ints) -> "Ratings":
        rows = np.isin(self.people, people, kind="table").nonzero()[0]
        return Ratings(self.values[rows], self.people[rows], self.tasks[rows])

    def has_tasks_of(self, other: "Ratings") -> bool:
        """Whether each task weighs the same in both systems' means, so that hard tasks favour neither."""
        ours, theirs = self._task_weights, other._task_weights
        return len(ours) == len(theirs) and bool(np.abs(ours - theirs).max() < 1e-9)

    @cached_property
    def _offsets(self) -> Ints:
        return segments.offsets_at(segments.changes(self.people, np.zeros(1, np.int64)))

    @cached_property
    def _task_weights(self) -> Array:
        sizes = segments.sizes_of(self._offsets)
        return np.bincount(self.tasks, (1 / sizes).repeat(sizes)) / len(sizes)


def by_system(values: Floats, people: Ints, tasks: Ints, systems: Array, count: int) -> list[Ratings]:
    """Empty cells are left out, and a participant's ratings of one system on one task are averaged."""
    rows = (~np.isnan(values)).nonzero()[0]
    keys = (systems.astype(np.int64) * (people.max() + 1) + people) * (tasks.max() + 1) + tasks
    _, first, cells, sizes = np.unique(keys[rows], return_index=True, return_inverse=True, return_counts=True)
    means, first = np.bincount(cells, values[rows]) / sizes, rows[first]
    offsets = segments.offsets_of(np.bincount(systems[first], minlength=count))
    return [Ratings(means[a:b], people[first[a:b]], tasks[first[a:b]]) for a, b in pairwise(offsets)]
