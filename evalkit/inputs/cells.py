"""What runs and qrels need of a table, whether it is TREC text or one that `delimited` opens."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, Self

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError
from evalkit.core.ids import Ids

_SAMPLE_ROWS = 100


class CellError(InputError):
    """Names the first bad cell of a column, and knows the others: `cause_of(row)` for each of `rows`."""

    def __init__(self, message: str, rows: Sequence[int] = (), cause_of: Callable[[int], str] = str) -> None:
        super().__init__(message)
        self.rows, self.cause_of = rows, cause_of

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


class Cells(Protocol):
    """A block of rows. `what` is how a message calls a column. `labels` are any cells as text, even empty ones."""

    def __len__(self) -> int: ...
    @property
    def lines(self) -> Ints | None: ...
    @property
    def row_numbers(self) -> Ints: ...
    def ids(self, name: str, *, what: str = "") -> Ids: ...
    def labels(self, name: str, rows: Ints) -> Ids: ...
    def stretches(self, name: str, *, what: str = "") -> tuple[Ids, Ints]: ...
    def numbers(self, name: str, *, allow_infinite: bool = False, what: str = "") -> Floats: ...
    def take(self, rows: Ints) -> Self: ...


class CellTable(Protocol):
    """`sample` holds the first rows of a text file. If `faults` is a list, malformed lines go there, unrefused."""

    name: str
    names: list[str]
    has_header: bool
    sample: Sequence[Sequence[str]]
    notices: list[str]
    faults: list[tuple[int, str]] | None

    def holds_lists(self, column: str) -> bool: ...
    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Cells]]: ...


def first_cells(table: CellTable, columns: Sequence[str]) -> list[list[str]]:
    """The start of each column as text. It is empty if it cannot be read, and the reader will say why."""
    if table.sample:
        places = list(map(table.names.index, columns))
        return [[row[place].strip() for row in table.sample if len(row) > max(places)] for place in places]
    try:
        cells = next(iter(table.pieces(columns)))()
        return [cells.labels(name, np.arange(min(len(cells), _SAMPLE_ROWS))).tolist() for name in columns]
    except (InputError, StopIteration):
        return [[] for _ in columns]
