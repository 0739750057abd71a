"""Read a run or qrels to the end, noting each bad line instead of stopping at it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from evalkit.checking.problems import Problems
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, LimitError
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.cells import CellError, Cells, CellTable
from evalkit.inputs.guards.direction import DirectionError
from evalkit.inputs.guards.systems import OneSystem, SystemsError
from evalkit.inputs.load import OpenRun, Tabular, open_qrels, open_run, open_source
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles
from evalkit.inputs.tabular import ordering_column, table_qrels, table_run


class _ReadOnce:
    """`Cells` that keep each column that they read, since it is first tried and then used."""

    def __init__(self, cells: Cells) -> None:
        self._cells, self.lines, self.row_numbers, self.labels = cells, cells.lines, cells.row_numbers, cells.labels
        self.ids, self.stretches, self.numbers = cache(cells.ids), cache(cells.stretches), cache(cells.numbers)

    def __len__(self) -> int:
        return len(self._cells)

    def take(self, rows: Ints) -> "_ReadOnce":
        return _ReadOnce(self._cells.take(rows))


class SoundRows:
    """A `CellTable` of another's rows that can be read. It keeps their ranks and tags aside."""

    def __init__(self, table: CellTable, roles: Roles, value: str | None, what: str) -> None:
        self._table, self._roles, self._value, self._what = table, roles, value, what
        self.name, self.names, self.has_header = table.name, table.names, table.has_header
        self.sample, self.notices, self.holds_lists = table.sample, table.notices, table.holds_lists
        self.faults: list[tuple[int, str]] | None = []
        table.faults = self._faults = self.faults
        self._tag = next(iter(roles.tags), None)
        # By each block's first line, since a block may be read twice.
        self._ranks: dict[int, tuple[Ints, Floats]] = {}
        self.tags: list[tuple[int, str]] = []

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Cells]]:
        roles = self._roles
        tried = roles.query, roles.doc, self._value, roles.rank, *roles.tags
        wanted = [name for name in dict.fromkeys([*columns, *tried]) if name]
        return (partial(self._sound, piece) for piece in self._table.pieces(wanted))

    def ranks_at(self, lines: Ints) -> Floats | None:
        if not self._ranks:
            return None
        known, ranks = (np.concatenate(parts) for parts in zip(*map(self._ranks.get, sorted(self._ranks)), strict=True))
        return ranks if np.array_equal(known, lines) else ranks[known.searchsorted(lines)]

    def report(self, problems: Problems) -> None:
        problems.add_each("error", "malformed", self.name, sorted(set(self._faults)), lambda at: (at[:1], at[1]))

    def _sound(self, cells_of: Callable[[], Cells]) -> Cells:
        cells = cells_of()
        if cells.lines is None:
            cells = cells.take(np.arange(len(cells)))  # Rows that have no lines get their numbers.
        cells = _ReadOnce(cells)
        roles = self._roles
        cells = self._passing(cells, lambda rows: rows.stretches(roles.query, what="the query id"))
        cells = self._passing(cells, lambda rows: rows.ids(roles.doc, what="the document id"))
        if value := self._value:
            is_score = self._what != "the grade"
            cells = self._passing(cells, lambda rows: rows.numbers(value, allow_infinite=is_score, what=self._what))
        if len(cells) and (rank := roles.rank):
            ranks = np.full(len(cells), np.nan)
            ranked = self._passing(cells, lambda rows: rows.numbers(rank, what="the rank"))
            ranks[slice(None) if ranked is cells else cells.row_numbers.searchsorted(ranked.row_numbers)] = (
                ranked.numbers(rank, what="the rank")
            )
            self._ranks[int(cells.row_numbers[0])] = cells.row_numbers, ranks
        if len(cells) and self._tag:
            tags = cells.labels(self._tag, np.arange(len(cells)))
            firsts = tags.changes().nonzero()[0][:100]
            self.tags += zip(cells.row_numbers[firsts].tolist(), tags.take(firsts), strict=True)
        return cells

    def _passing(self, cells: Cells, read: Callable[[Cells], object]) -> Cells:
        """The rows on which `read` succeeds. Each round drops all that fail in one way."""
        while True:
            try:
                read(cells)
            except CellError as error:
                lines = cells.row_numbers
                self._faults += [(int(lines[row]), error.cause_of(row)) for row in error.rows]
                cells = cells.take(np.delete(np.arange(len(cells)), error.rows))
            else:
                return cells


def read_run(source: Any, reading: Reading, problems: Problems) -> tuple[Run | None, SoundRows | None]:
    """The rows that can be read, if any, and the table that they came from, if they came from one."""
    opened = open_source(source, "run", reading)
    if not isinstance(opened, Tabular):
        again = opened if isinstance(source, Iterator) else source
        name = getattr(opened, "name", "run")
        return _loaded(
            lambda rank_by: open_run(again, **reading._replace(rank_by=rank_by).options()), reading, name, problems
        ), None
    column, meaning = ordering_column(opened.table.name, opened.roles, reading.rank_by)
    table = SoundRows(*opened, column, "the rank" if meaning == "rank" else "the score")
    run = _loaded(partial(table_run, table, opened.roles), reading, table.name, problems, table)
    table.report(problems)
    return run, table


def read_qrels(source: Any, reading: Reading, grouped: bool, problems: Problems) -> Qrels | None:
    opened = open_source(source, "qrels", reading, grouped)
    if not isinstance(opened, Tabular):
        return open_qrels(opened, grouped=grouped)
    table = SoundRows(*opened, opened.roles.value, "the grade")
    qrels = table_qrels(table, opened.roles, grouped)
    table.report(problems)
    return qrels if len(qrels) or not table.faults else None


def _loaded(
    open_with: Callable[[str | None], OpenRun],
    reading: Reading,
    name: str,
    problems: Problems,
    table: SoundRows | None = None,
) -> Run | None:
    try:
        try:
            run = _merged(open_with(reading.rank_by), problems)
        except DirectionError as error:
            problems.add("error", "direction", name, str(error))
            run = _merged(open_with(error.likely), problems)
    except LimitError:
        raise
    except InputError as error:
        if not (table and table.faults and str(error).endswith("is empty")):
            _add_refusal(problems, "malformed", name, error)
        return None
    return run


def _merged(run: OpenRun, problems: Problems) -> Run:
    """All the rows, even if they are those of several systems."""
    if not isinstance(run, OneSystem):
        return run.load()
    rows = run.unverified.load()
    try:
        run.verify()
    except SystemsError as error:
        _add_refusal(problems, "systems", run.name, error)
    return rows


def _add_refusal(problems: Problems, kind: str, name: str, error: InputError) -> None:
    """Its file and lines go into their own columns."""
    message = str(error).removeprefix(f"{name}, ")
    place = re.match(r"(?:lines?|row) (\d+)(?: and (\d+))?: ", message)
    lines = [int(line) for line in place.groups() if line] if place else []
    problems.add("error", kind, name, message[place.end() if place else 0 :], lines)
