"""Several ranked runs in memory, from which any queries' ballots can be drawn."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead
from evalkit.core.run import BLOCK_ROWS, Run
from evalkit.inputs.vetoes import among_runs
from evalkit.runs.ballots import Ballots
from evalkit.runs.ranked_reader import RankedReader
from evalkit.runs.row_store import RowStore

R = TypeVar("R")

# Each of a few runs keeps the cores busy by itself, and reading them at once would only take more memory.
_FEW_RUNS = 3


class _Stored(NamedTuple):
    """A block of a run, whose rankings start at these rows of the store, and have these lines in the input."""

    queries: Ids
    starts: Ints
    sizes: Ints
    lines: Ints
    keeps_order: bool
    fault: InputError | None


class RankedRuns:
    """Named runs, each down to `depth`, over the union of their queries in order of appearance.

    `options` are those of `RankedReader`. `fault_in` may find a reason to refuse a ranked block. It does not raise it,
    because a block of a run that is not grouped by query may hold only part of a ranking, and is then read again.
    """

    def __init__(
        self,
        runs: Mapping[str, Any],
        depth: int | None,
        options: Mapping[str, Any],
        fault_in: Callable[[Run], InputError | None] = lambda _: None,
    ) -> None:
        reader, self._store = RankedReader(depth, options), RowStore()

        def keep(block: Run) -> _Stored:
            starts = self._store.add(block) + block.offsets[:-1]
            lines = np.zeros_like(starts) if block.lines is None else np.append(block.lines, 0)[block.offsets[:-1]]
            return _Stored(block.queries.compact(), starts, block.sizes, lines, block.keeps_order, fault_in(block))

        def read(name: str) -> tuple[list[_Stored], list[str]]:
            parts, notices = reader.map_blocks(keep, runs[name])
            if not any(part.sizes.any() for part in parts):
                cause = "is empty" if options.get("queries") is None else "has none of the listed queries"
                raise InputError(f"{name}: the run {cause}")
            for part in parts:
                if part.fault:
                    raise part.fault
            return parts, notices

        with among_runs(len(runs)):
            by_run, notices = zip(*(map if len(runs) <= _FEW_RUNS else map_ahead)(read, runs), strict=True)
        self.names, self.notices = list(runs), [notice for some in notices for notice in some]
        self._keeps_order = [parts[0].keeps_order for parts in by_run]
        self._store.close()
        listed = Ids.concatenate([part.queries for parts in by_run for part in parts])
        # Blocks do not come in the file's order, which must not show in a pool or change a sample's draw.
        lines = [np.concatenate([part.lines for part in parts]) for parts in by_run]
        order = np.lexsort((np.concatenate(lines), np.arange(len(lines)).repeat(list(map(len, lines)))))
        numbers, first = listed.take(order).factorize()
        self.queries, numbers = listed.take(order[first]), numbers[segments.inverse(order)]
        self.sizes, self._starts = np.zeros((2, len(first), len(runs)), np.int64)
        for run, parts in enumerate(by_run):
            for part in parts:
                own, numbers = numbers[: len(part.sizes)], numbers[len(part.sizes) :]
                self.sizes[own, run], self._starts[own, run] = part.sizes, part.starts

    def run(self, number: int) -> Run:
        """One of the runs, over the queries of them all."""
        sizes = self.sizes[:, number]
        rows = segments.ranges(self._starts[:, number], sizes)
        run = Run(self.queries, segments.offsets_of(sizes), self._store.docs(rows), self._store.scores(rows))
        return run.replace(keeps_order=self._keeps_order[number])

    def lowest_score(self, number: int) -> float:
        sizes = self.sizes[:, number]
        return float(self._store.scores((self._starts[:, number] + sizes - 1)[sizes > 0]).min())

    def map_blocks(self, function: Callable[[Ballots, Ints], R], queries: Ints | None = None) -> list[R]:
        """Apply `function`, on all cores, to the ballots of a few of the `queries` at a time, and their numbers."""
        chosen = np.arange(len(self.queries)) if queries is None else queries

        def work(span: tuple[int, int]) -> R:
            block = chosen[slice(*span)]
            return function(self._ballots(block), block)

        return list(map_ahead(work, segments.batches(segments.offsets_of(self.sizes[chosen].sum(axis=1)), BLOCK_ROWS)))

    def _ballots(self, queries: Ints) -> Ballots:
        rows = segments.ranges(self._starts[queries].ravel(), self.sizes[queries].ravel())
        return Ballots(
            self.queries.take(queries), self.sizes[queries], self._store.docs(rows), self._store.scores(rows)
        )

    def missing_queries(self) -> Iterable[str]:
        """A notice for each run that lacks queries. Refuses a run that shares none with any other."""
        is_shared = np.count_nonzero(self.sizes, axis=1) > 1
        for name, sizes in zip(self.names, self.sizes.T, strict=True):
            missing = (sizes == 0).nonzero()[0]
            lacks = samples(self.queries.take(missing[:4]))
            if len(self.names) > 1 and not sizes[is_shared].any():
                has = samples(self.queries.take(sizes.nonzero()[0][:4])) or "none"
                raise InputError(f"{shown(name)} shares no query with another run: it has {has}, the others {lacks}")
            if len(missing):
                yield f"{shown(name)} has no results for {counted(len(missing), 'query', 'queries')}: {lacks}"
