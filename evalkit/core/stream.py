"""A run that is read piece by piece, so that scoring it takes little memory however long it is."""

from collections import deque
from collections.abc import Callable, Collection, Iterable
from itertools import chain, islice
from typing import TypeAlias, TypeVar

import numpy as np

from evalkit.core.errors import InputError
from evalkit.core.grouped import may_repeat
from evalkit.core.ids import Ids
from evalkit.core.origin import MADE
from evalkit.core.parallel import map_ahead
from evalkit.core.run import BLOCK_ROWS, Run

R = TypeVar("R")

_MOST_SHARES = 64

# Calling a piece does the work of parsing it, on another thread.
Piece: TypeAlias = Callable[[], Run]


class RunStream:
    """`pieces()` starts at the beginning each time, and may cut anywhere between two rows."""

    def __init__(self, name: str, pieces: Callable[[], Iterable[Piece]], notices: list[str] | None = None) -> None:
        self.name, self._pieces = name, pieces
        # A reader may add to these as it goes.
        self.notices = [] if notices is None else notices
        self.origin = MADE

    def ranked_by(self, rank_by: str) -> "RunStream | None":
        """The same rows in another order, if they still have the numbers that it needs."""
        return None

    def keep_details(self, names: Collection[str]) -> None:
        """Read these `details` too, if the input has them. Spans are always read."""

    def load(self) -> Run:
        return Run.concatenate(self._read_all()).replace(notices=self.notices, origin=self.origin)

    def map_blocks(self, function: Callable[[Run], R]) -> list[R]:
        """Apply `function`, on all cores, to parts that together hold each query once and whole."""
        return self._map_grouped(function) or self._map_scattered(function)

    def _read_all(self, arrange: Callable[[Run], Run] = lambda run: run) -> list[Run]:
        parts = list(map_ahead(lambda piece: arrange(piece()).compact(), self._pieces()))
        if not any(len(part.queries) for part in parts):
            raise InputError(f"{self.name}: the run is empty")
        return parts

    def _map_scattered(self, function: Callable[[Run], R]) -> list[R]:
        """Holds the whole run, but brings only a share of its queries together at a time."""
        # With its queries in order of their hashes, each piece has a share's rows in one stretch of memory.
        parts = self._read_all(lambda run: run.select(run.queries.hashes().argsort()))
        count = min(sum(map(len, parts)) // (4 * BLOCK_ROWS) + 1, _MOST_SHARES)
        bounds = np.arange(count, dtype=np.uint64) * np.uint64((2**64 - 1) // count)
        cuts = [[*part.queries.hashes().searchsorted(bounds).tolist(), len(part.queries)] for part in parts]

        def work(share: int) -> list[R]:
            chosen = [part.span(at[share], at[share + 1]) for part, at in zip(parts, cuts, strict=True)]
            return [function(block) for block in Run.concatenate(chosen).blocks() if len(block.queries)]

        return list(chain.from_iterable(map_ahead(work, range(count))))

    def _map_grouped(self, function: Callable[[Run], R]) -> list[R] | None:
        """None once a query turns out to have rows in two places."""
        pieces = iter(self._pieces())
        if len(ahead := deque(islice(pieces, 2))) == 1:
            # No query can go on in another piece.
            return [function(run)] if len((run := ahead[0]()).queries) else None
        pieces = chain((ahead.popleft() for _ in range(len(ahead))), pieces)
        results: list[R] = []
        done: list[Ids] = []

        def finish(run: Run) -> tuple[R, Ids]:
            return function(run), run.queries.compact()

        def work(piece: Piece) -> tuple[list[Run], list[tuple[R, Ids]]]:
            # The first and the last query may go on in the neighbouring pieces, so they wait.
            run = piece()
            count = len(run.queries)
            if count <= 2:
                return [run.compact()], []
            edges = [_copied(run.span(0, 1)), _copied(run.span(count - 1, count))]
            return edges, [finish(run.span(1, count - 1))]

        def record(finished: Iterable[tuple[R, Ids]]) -> None:
            for result, queries in finished:
                results.append(result)
                done.append(queries)

        waiting: list[Run] = []
        waiting_rows = 0
        for number, (edges, finished) in enumerate(map_ahead(work, pieces), 1):
            record(finished)
            waiting += edges
            waiting_rows += sum(map(len, edges))
            if finished and waiting_rows > BLOCK_ROWS:
                record(Run.concatenate(waiting[:-1]).map_blocks(finish))
                del waiting[:-1]
                waiting_rows = len(waiting[0])
            # Checking at every doubling finds a shuffled run early, at no more than twice the cost of one check.
            if number.bit_count() == 1 and done and may_repeat(done):
                return None
        if any(len(run.queries) for run in waiting):
            record(Run.concatenate(waiting).map_blocks(finish))
        return None if not done or may_repeat(done) else results


class WholeQueries(RunStream):
    """Pieces that each hold their queries whole, and so are scored as they are and in their order."""

    def map_blocks(self, function: Callable[[Run], R]) -> list[R]:
        def work(piece: Piece) -> tuple[Ids, list[R]]:
            run = piece()
            blocks = run.blocks() if len(run) > 2 * BLOCK_ROWS else [run] * bool(len(run.queries))
            return run.queries, [function(block) for block in blocks]

        done = list(map_ahead(work, self._pieces()))
        if len(done) > 1 and may_repeat([queries for queries, _ in done]):
            return super().map_blocks(function)
        return [result for _, results in done for result in results] or super().map_blocks(function)


def _copied(run: Run) -> Run:
    columns = {name: getattr(run, name) for name in ("values", "lines", "ranks")}
    run = run.replace(details={name: cells.copy() for name, cells in run.details.items()})
    return run.compact().replace(**{name: cells.copy() for name, cells in columns.items() if cells is not None})
