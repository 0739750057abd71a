"""Read a run or qrels to the end, noting each bad line and each veto instead of stopping at it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from evalkit.checking.problems import Problems
from evalkit.core.errors import InputError, LimitError
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs import load
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles
from evalkit.inputs.rows.table_qrels import grades_of
from evalkit.inputs.rows.table_run import TableRun
from evalkit.inputs.table import CellError, InputTable, Rows, on_all_keys


class _SoundRows(InputTable):
    """Those rows of another table that can be read. The others are among its `faults`."""

    def __init__(
        self, table: InputTable, roles: Roles, number: str | None, read: Callable[[Rows, str], object], most_rows: float
    ) -> None:
        super().__init__(table.name, table.names)
        self._table, self._roles, self._number, self._read = table, roles, number, read
        self._most_rows = most_rows
        table.faults = self.faults = self._faults = list[tuple[int, str]]()
        self.notices = table.notices

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        roles = self._roles
        wanted = dict.fromkeys(filter(None, [*columns, *roles.query, *roles.doc, self._number, roles.rank]))
        return (partial(self._sound, piece) for piece in self._table.pieces(list(wanted)))

    def _sound(self, piece: Callable[[], Rows]) -> Rows:
        rows = piece()
        if max(len(self._faults), rows.row_numbers.max(initial=0)) > self._most_rows:
            raise InputError(f"{self.name}: has far more rows than it may, so it was not read to its end")
        if rows.lines is None:
            rows = rows.take(np.arange(len(rows)))  # Rows that have no lines get their numbers.
        for column in self._roles.query:
            rows = self._passing(rows, column, lambda rows, name: rows.stretches(name, what="the query id"))
        for column in self._roles.doc:
            rows = self._passing(rows, column, lambda rows, name: rows.ids(name, what="the document id"))
        if self._number:
            rows = self._passing(rows, self._number, self._read)
        if self._roles.rank and np.isnan(rows.ranks(self._roles.rank)).any():
            self._passing(rows, self._roles.rank, lambda rows, name: rows.numbers(name, what="the rank"))
        return rows

    def _passing(self, rows: Rows, column: str, read: Callable[[Rows, str], object]) -> Rows:
        """The rows on which `read` succeeds. Each round drops all that fail in one way."""
        while True:
            if "numbers" not in vars(rows):
                # Each column is first tried and then used.
                vars(rows).update(
                    {name: cache(getattr(rows, name)) for name in ("ids", "stretches", "numbers", "ranks")}
                )
            try:
                read(rows, column)
            except CellError as error:
                lines = rows.row_numbers
                self._faults += [(int(lines[row]), error.cause_of(row)) for row in error.rows]
                rows = rows.take(np.delete(np.arange(len(rows)), error.rows))
            else:
                return rows


class _Wrapper:
    """Lists have no line of their own for each document, so a fault in one stops the reading."""

    def __init__(self, read: Callable[[Roles, Rows, str], object], most_rows: float = math.inf) -> None:
        self._read, self._most_rows = read, most_rows
        self.table: _SoundRows | None = None

    def __call__(self, table: InputTable, roles: Roles, number: str | None) -> InputTable:
        read = partial(self._read, roles)
        self.table = None if roles.is_listed else _SoundRows(table, roles, number, read, self._most_rows)
        return self.table or table

    def report(self, problems: Problems) -> bool:
        """Whether there was anything to report."""
        faults = sorted(set(self.table.faults or ())) if self.table else []
        problems.add_each(
            "error", "malformed", self.table.name if self.table else "", faults, lambda at: (at[:1], at[1])
        )
        return bool(faults)


def read_run(
    source: Any, reading: Reading, problems: Problems, most_rows: float = math.inf
) -> tuple[Run | None, Mapping[str, int]]:
    """The rows that can be read, if any, with their ranks; and the first line of each tag."""

    def read(roles: Roles, rows: Rows, column: str) -> object:
        return rows.numbers(column, allow_infinite=True, what="the rank" if column == roles.rank else "the score")

    opened, wrapper = load.open_source(source, "run", reading), _Wrapper(read, most_rows)
    run: Any = TableRun(opened, reading, wrapper) if isinstance(opened, InputTable) else None
    run = run or load.open_rows(opened, **reading.options("run"))
    if is_table := isinstance(run, TableRun):
        run.vetoes = []
    run.keep_details(["first_page", "last_page", "text"])
    try:
        rows, failure = run.load(), None
    except LimitError:
        raise
    except InputError as error:
        rows, failure = None, error
    has_faults = wrapper.table is not None and wrapper.table.faults
    # What stopped the reading comes first, so that it is listed however many lines are bad.
    if failure and not (has_faults and str(failure).endswith("is empty")):
        add_refusal(problems, "malformed", run.name, failure)
    wrapper.report(problems)
    for veto in run.vetoes if is_table else ():
        add_refusal(problems, veto.kind, run.name, veto)
    return rows, next(iter(run.tags.values()), {}) if is_table else {}


def read_qrels(source: Any, reading: Reading, grouped: bool, problems: Problems) -> Qrels | None:
    opened = source if is_dataset(source) else load.open_source(source, "qrels", reading, grouped)
    if not isinstance(opened, InputTable):
        return load.open_qrels(source, grouped=grouped, **reading.options("qrels"))
    wrapper = _Wrapper(lambda _, rows, column: grades_of(rows, column, reading.grade_words()))
    qrels = on_all_keys(opened, lambda table: load.qrels_of_table(table, reading, grouped, wrapper))
    return None if wrapper.report(problems) and not len(qrels) else qrels


def add_refusal(problems: Problems, kind: str, name: str, error: InputError) -> None:
    """Its file and lines go into their own columns."""
    message = str(error).removeprefix(f"{name}, ")
    place = re.match(r"(?:lines?|row) (\d+)(?: and (\d+))?: ", message)
    lines = [int(line) for line in place.groups() if line] if place else []
    problems.add("error", kind, name, message[place.end() if place else 0 :], lines)
