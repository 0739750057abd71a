"""A run may say how long each query took, and whether it failed.

The end of the latency column's name gives its unit, as in `latency_ms` or `latency_s`. A name with no unit means
milliseconds, but if its values look like seconds you must confirm that with `--run-columns latency=COLUMN`.

A query has failed unless its error cell is empty or says something like `0`, `false` or `ok`. Elasticsearch's failed
shards count too. If the column means something else, use `--run-columns error=none`.
"""

from typing import Any, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats
from evalkit.core.calls import Calls
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.ids import Ids
from evalkit.core.notices import quoting
from evalkit.core.options import hint
from evalkit.inputs import nested
from evalkit.inputs.column_names import key
from evalkit.inputs.roles import Roles
from evalkit.inputs.rows.flattening import ListedRows
from evalkit.inputs.rows.id_columns import query_ids
from evalkit.inputs.table import Rows
from evalkit.inputs.vetoes import Veto

_NO_ERROR = {"", "0", "00", "false", "no", "none", "null", "nan", "na", "ok", "-"}
# By the end of the column's name. Elasticsearch's `took` is in milliseconds.
_MILLISECONDS = {"ms": 1, "millis": 1, "milliseconds": 1, "took": 1, "qtime": 1, "us": 1e-3, "ns": 1e-6}
_MILLISECONDS |= {"s": 1e3, "sec": 1e3, "secs": 1e3, "seconds": 1e3}


class _Block(NamedTuple):
    """An entry for each stretch of a query's rows."""

    queries: Ids
    lowest: Floats
    highest: Floats
    failed: Bools
    first_error: str
    objection: str


class CallLog:
    """Blocks may come in any order, from any thread, and more than once."""

    def __init__(self, name: str, roles: Roles, is_latency_chosen: bool) -> None:
        self._name, self._roles, self._is_chosen = name, roles, is_latency_chosen
        self._blocks: dict[int, _Block] = {}

    def note(self, place: int, rows: Rows) -> Rows:
        """The rows without those of failed calls."""
        details, (queries, offsets) = self._roles.details, query_ids(rows, self._roles.query)
        calls, starts = rows, offsets[:-1]
        if isinstance(rows, ListedRows):
            calls, starts = rows.lists, np.arange(len(queries))
        if not len(queries):
            return rows
        latency, objection = np.full(len(calls), np.nan), ""
        try:
            if details.latency:
                latency = calls.numbers(details.latency, allow_missing=True, what="the latency")
        except InputError as error:
            objection = str(error)
        is_failed, first_error = np.zeros(len(calls), bool), ""
        for column in details.errors:
            for row, cause in _errors(calls, column):
                is_failed[row] = True
                first_error = first_error or f"{calls.place(row)}: {column.rpartition('.')[2]} is {shown(cause)}"
        lowest, highest = np.fmin.reduceat(latency, starts), np.fmax.reduceat(latency, starts)
        failed = np.logical_or.reduceat(is_failed, starts)
        self._blocks[place] = _Block(queries.compact(), lowest, highest, failed, first_error, objection)
        if not first_error:
            return rows
        return rows.take((~(is_failed if calls is rows else is_failed[segments.segment_of(offsets)])).nonzero()[0])

    def settle(self, rule: str | None) -> tuple[Calls, Veto | None, list[str]]:
        """The calls, and the refusal or the notice that their failures get under the option `failed`."""
        blocks = [self._blocks[place] for place in sorted(self._blocks)]
        queries = Ids.concatenate([block.queries for block in blocks])
        order, groups = queries.grouping()
        queries = queries.take(order[groups[:-1]])

        def per_query(field: str, reduce: np.ufunc) -> Any:
            return reduce.reduceat(np.concatenate([getattr(each, field) for each in blocks])[order], groups[:-1])

        failed, latency = per_query("failed", np.logical_or), per_query("highest", np.fmax)
        # A failed query may have a row for each try, or -1 for no time.
        latency[failed & ~(np.isfinite(latency) & (latency >= 0))] = np.nan
        calls, lowest = Calls(queries, latency, failed, rule == "skip"), per_query("lowest", np.fmin)
        objection = next(filter(None, (block.objection for block in blocks)), "")
        if len(odd := (~failed & ((latency > lowest) | (lowest < 0))).nonzero()[0]):
            cause = "a negative latency" if lowest[odd[0]] < 0 else "more than one latency"
            objection = f"{self._name}: query {shown(queries[odd[0]])} has {cause}"
        calls = calls._replace(objection=objection) if objection else self._in_milliseconds(calls)
        if not (count := int(failed.sum())):
            return calls, None, []
        which = f"{counted(count, 'query', 'queries')} failed"
        if rule in ("zero", "skip"):
            fates = {"zero": ("scores 0", "score 0"), "skip": ("is left out", "are left out")}[rule]
            return calls, None, [quoting(f"{which} and {fates[count > 1]}", samples(queries.take(failed)))]
        first = next(filter(None, (block.first_error for block in blocks)))
        fix = f"run {'them' if count > 1 else 'it'} again, or count a failure as 0 with {hint('failed', 'zero')}"
        fix += f", or leave it out with {hint('failed', 'skip')}"
        fix += f"; {hint('run_columns', 'error=none')} says that this column marks no failure"
        return calls, Veto(f"{self._name}, {first}; {which}: {samples(queries.take(failed))}; {fix}", "failed"), []

    def _in_milliseconds(self, calls: Calls) -> Calls:
        if not (column := self._roles.details.latency):
            return calls
        name = key(column.rpartition(".")[2])
        if unit := max((each for each in _MILLISECONDS if name.endswith(each)), key=len, default=None):
            return calls._replace(latency=calls.latency * _MILLISECONDS[unit])
        known = calls.latency[~np.isnan(calls.latency) & ~calls.failed]
        text = f"{self._name}: {shown(column)} names no unit"
        if self._is_chosen or not len(known):
            return calls
        if np.median(known) < 10 and (known % 1).any():
            fix = f"call it latency_s, or for milliseconds use {hint('run_columns', f'latency={column}')}"
            return calls._replace(objection=f"{text}, and could hold seconds; {fix}")
        return calls._replace(caution=f"{text} and is taken as milliseconds; latency_s would be seconds")


def _errors(rows: Rows, column: str) -> list[tuple[int, str]]:
    """The rows whose cell tells of an error, and what it says."""
    cells = rows.columns[column]
    if not isinstance(cells, list):
        if cells.null_count == len(cells):
            return []
        cells = cells.to_pylist()
    filled = ((row, cell) for row, cell in enumerate(cells) if not nested.is_missing(cell) and tells_of_error(cell))
    return [(row, str(cell)) for row, cell in filled]


def tells_of_error(cell: Any) -> bool:
    if isinstance(cell, str):
        return (key(cell.strip()) if cell.strip() else "") not in _NO_ERROR
    return bool(len(cell)) if nested.is_nested(cell) else bool(cell)
