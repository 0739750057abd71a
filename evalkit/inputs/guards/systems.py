"""Several systems in one file. Where their documents differ, nothing else would stop them being scored as one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, LimitError, shown
from evalkit.core.grouped import may_repeat
from evalkit.core.ids import Ids
from evalkit.core.run import Run
from evalkit.core.stream import RunStream
from evalkit.inputs.cells import Cells, CellTable
from evalkit.inputs.roles import Roles

R = TypeVar("R")

_FIRST_ROWS, _STRIDE = 256, 101


class SystemsError(InputError):
    """One query has the rankings of several systems."""


class OneSystem(RunStream):
    """A run that `verify` may refuse once it is read. That refusal goes before one for a document that comes twice."""

    def __init__(self, run: RunStream, verify: Callable[[], None]) -> None:
        self.name, self.notices, self.unverified, self.verify = run.name, run.notices, run, verify

    def load(self) -> Run:
        with self._verified():
            return self.unverified.load()

    def map_blocks(self, function: Callable[[Run], R]) -> list[R]:
        with self._verified():
            return self.unverified.map_blocks(function)

    @contextmanager
    def _verified(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not isinstance(error, LimitError):
                self.verify()
            raise
        self.verify()


class TagWatch:
    """Looks at a few tags of each block, which costs next to nothing, and reads them all only if they differ."""

    def __init__(self, table: CellTable, roles: Roles) -> None:
        self._table, self._roles = table, roles
        self._seen: dict[str, set[str]] = {column: set() for column in roles.tags}

    def observe(self, cells: Cells, offsets: Ints) -> None:
        """Looks at the first rows, at each query's first and last row, and at evenly spaced ones."""
        for column, seen in self._seen.items():
            if len(seen) < 2 and (count := len(cells)):
                spaced = np.arange(min(count, _FIRST_ROWS)), np.arange(0, count, _STRIDE)
                tags = cells.labels(column, np.concatenate([*spaced, offsets[:-1], offsets[1:] - 1]))
                seen.update(tags.take(tags.changes().nonzero()[0][:2]))

    def verify(self) -> None:
        for column, seen in self._seen.items():
            if len(seen) > 1:
                refuse_shared_queries(self._table, self._roles, column)


def refuse_shared_queries(table: CellTable, roles: Roles, column: str) -> None:
    """Tags may differ between queries, as those of folds do, and within one ranking whose ranks never repeat."""

    def tagged(cells_of: Callable[[], Cells]) -> Run:
        """With tags in the place of documents, and ranks in the place of scores."""
        cells = cells_of()
        try:
            ranks = cells.numbers(roles.rank) if roles.rank else np.zeros(len(cells))
        except InputError:
            ranks = np.zeros(len(cells))
        tags = cells.labels(column, np.arange(len(cells)))
        return Run.from_groups(*cells.stretches(roles.query), tags, ranks, lines=cells.lines)

    def first_clash(run: Run) -> tuple[list[int], str, list[str]] | None:
        order = segments.order_descending(-run.values, run.offsets)
        run = run if order is None else run.take(order, run.offsets)
        clashes = run.docs.changes() & segments.steps(run.values, run.offsets, np.equal)
        if not clashes.any():
            return None
        row = int(clashes.argmax())
        lines = [] if run.lines is None else sorted(run.lines[row - 1 : row + 1].tolist())
        return lines, run.query_of(row), [run.docs[row - 1], run.docs[row]]

    columns = list(dict.fromkeys(name for name in (roles.query, roles.rank, column) if name))
    stream = RunStream(table.name, lambda: (partial(tagged, piece) for piece in table.pieces(columns)))
    if clashes := list(filter(None, stream.map_blocks(first_clash))):
        lines, query, tags = min(clashes)
        place = f"{table.name}, lines {lines[0]} and {lines[1]}" if lines else table.name
        raise several_systems(place, query, tags, column)


def several_systems(place: str, query: str, tags: Sequence[str], column: str) -> SystemsError:
    cause = (
        f"query {shown(query)} has the rankings of several systems, such as {' and '.join(sorted(map(shown, tags)))}"
    )
    fix = f"give each a file of its own, or if column {shown(column)} names no system use --run-columns tag=none"
    return SystemsError(f"{place}: {cause}; {fix}")


def refuse_second_lists(name: str, queries: Sequence[Ids]) -> None:
    """Where each query lists its documents, a second list is another ranking."""
    if not queries or not may_repeat(queries):
        return
    order, offsets = (listed := Ids.concatenate(queries)).grouping()
    if len(repeated := offsets[:-1][segments.sizes_of(offsets) > 1]):
        query, fix = shown(listed[order[repeated[0]]]), "keep one, or give each system a file of its own"
        raise SystemsError(f"{name}: query {query} has more than one list of documents; {fix}")
