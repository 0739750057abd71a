"""A ready matrix of per-query values, with a row per query and a column per system.

It has a header, and its first system is the baseline.

- A column of query ids is optional, and is known by its name, such as `query_id` or `topic`.
- With no such name, the first column after any saved row index is taken for the ids, with a notice, if it has words
  that all differ, or whole numbers where some system has not. Any other column of whole numbers that could be the ids
  is refused. Calling a column `query_id` settles it.
- A summary row, such as `all`, `mean` or `std`, is left out with a notice, and so is a column with no numbers. A
  missing value is refused.
- A table with a row per system is refused. It shows by a first column with a name such as `system` or `run`, or by
  having more columns than rows, where only the columns are named like queries (`q1`, `301`).
"""

import os
import re
from collections import Counter
from collections.abc import Mapping
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, samples, shown
from evalkit.core.ids import id_text
from evalkit.inputs.column_names import key, usual_names
from evalkit.inputs.files import InputFile
from evalkit.inputs.groups_and_weights import holds_amounts, query_column
from evalkit.inputs.numbers import is_number
from evalkit.inputs.table_reader import Rows, open_table

_SUMMARY_ROWS = {"all", "mean", "amean", "gmean", "average", "avg", "total", "overall", "sum", "count", "median"}
_SUMMARY_ROWS |= {"std", "sd", "stdev", "stddev", "stderr", "var", "variance", "min", "max", "minimum", "maximum"}
# What pandas calls an index that it saved, and read back.
_INDEX_NAMES = ("", "Unnamed: 0")
_SYSTEM_NAMES = set(map(key, usual_names("tag", "loose_tag"))) - {"name"}
_QUERY_LIKE = re.compile(r"(q|qid|query|t|topic)?[-_ ]?\d+", re.IGNORECASE)
_TRANSPOSED = (
    "has a row per system; give a row per query and a column per system, or call the column of queries query_id"
)


class ScoreMatrix(NamedTuple):
    """Where the input has no query ids, `queries` counts the rows from 1."""

    systems: list[str]
    queries: list[str]
    values: Floats
    notices: list[str]


def read_score_matrix(source: Any) -> ScoreMatrix:
    """From a table or data frame, `{system: values}`, `{system: {query: value}}` or a query-by-system array."""
    if isinstance(source, Mapping):
        matrix = _from_mapping(source)
    elif isinstance(source, np.ndarray) or (isinstance(source, list | tuple) and not _has_records(source)):
        values = _numbers(source, "scores", dimensions=2)
        matrix = ScoreMatrix(_numbered("run", values.shape[1]), _numbered("", len(values)), values, [])
    else:
        matrix = _from_table(source)
    if len(matrix.systems) < 2:
        name = source if isinstance(source, str | os.PathLike) else "scores"
        raise InputError(f"{name}: needs a column for each of at least 2 systems; found {samples(matrix.systems) or 0}")
    return matrix


def _has_records(rows: Any) -> bool:
    return bool(rows) and isinstance(rows[0], Mapping)


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def _numbers(values: Any, name: str, dimensions: int) -> Floats:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name}: expected a number for every query and system") from None
    if numbers.ndim != dimensions:
        raise InputError(f"{name}: expected one value per query for each system; got the shape {numbers.shape}")
    if not np.isfinite(numbers).all():
        raise InputError(f"{name}, row {np.argwhere(~np.isfinite(numbers))[0][0] + 1}: a value is missing or infinite")
    return numbers


def _from_mapping(columns: Mapping[Any, Any]) -> ScoreMatrix:
    keyed = [hasattr(values, "items") for values in columns.values()]
    if not any(keyed):
        return _from_table(columns, may_have_ids=False)
    if not all(keyed):
        raise InputError("scores: give every system's values by query id, or none")
    by_query = {
        str(name): {id_text(query): value for query, value in values.items()} for name, values in columns.items()
    }
    queries = list(dict.fromkeys(query for values in by_query.values() for query in values))
    for (name, values), given in zip(by_query.items(), columns.values(), strict=True):
        if len(values) < len(given):
            raise InputError(f"scores: {shown(name)} has two values for one query")
        if missing := [query for query in queries if query not in values]:
            raise InputError(f"scores: {shown(name)} has no value for query {samples(missing)}")
    arrays = [
        _numbers([values[query] for query in queries], f"scores of {name}", 1) for name, values in by_query.items()
    ]
    return _without_summaries(ScoreMatrix(list(by_query), queries, np.column_stack(arrays), []), "scores")


def _from_table(source: Any, *, may_have_ids: bool = True) -> ScoreMatrix:
    sheet = open_table(source, expect=usual_names("query", "id"), name="scores")
    query, notices = query_column(sheet.names, sheet.name), []
    first, *others = sheet.names or [""]
    # Numbers may be the first query's values, or name the systems after a parameter.
    is_file = isinstance(source, str | os.PathLike | InputFile)
    if is_file and first and query is None and others and all(map(is_number, filter(None, others))):
        raise InputError(f"{sheet.name}: the first row must name the columns, as in query_id,baseline,new")
    if repeated := [name for name, count in Counter(sheet.names).items() if count > 1 and name]:
        raise InputError(f"{sheet.name}: more than one column is called {shown(repeated[0])}")
    rows = sheet.read([first, *filter(None, others)])
    if query is None and key(first) in _SYSTEM_NAMES and not holds_amounts(rows, first):
        raise InputError(f"{sheet.name}: {_TRANSPOSED}")
    if query is None and may_have_ids and (query := _unnamed_ids(rows)) is not None:
        if _is_transposed(rows, query):
            raise InputError(f"{sheet.name}: {_TRANSPOSED}")
        notices.append(f"{sheet.name}: took {'the first column' if query == first else shown(query)} as query ids")
    queries = _numbered("", len(rows)) if query is None else _distinct_ids(rows, query)
    systems = [name for name in rows.names if name not in (query, *_INDEX_NAMES)]
    if remarks := [name for name in systems if not holds_amounts(rows, name)]:
        notices.append(f"{sheet.name}: left out {samples(remarks)}, which holds no numbers")
        systems = [name for name in systems if name not in remarks]
    values = np.column_stack([rows.numbers(name) for name in systems] or [np.empty((len(rows), 0))])
    return _without_summaries(ScoreMatrix(systems, queries, values, notices), sheet.name)


def _without_summaries(matrix: ScoreMatrix, name: str) -> ScoreMatrix:
    is_query = [key(query) not in _SUMMARY_ROWS for query in matrix.queries]
    if all(is_query):
        return matrix
    summaries = [query for query, kept in zip(matrix.queries, is_query, strict=True) if not kept]
    notices = [*matrix.notices, f"{name}: left out the summary row {samples(summaries)}"]
    return ScoreMatrix(matrix.systems, list(compress(matrix.queries, is_query)), matrix.values[is_query], notices)


def _unnamed_ids(rows: Rows) -> str | None:
    """Where no column has a usual name: the first, or the one after an index that only counts the rows."""
    first, *others = rows.names
    if first in _INDEX_NAMES:
        index = rows.text(first, allow_empty=True).to_pylist()
        is_count = index in (list(map(str, range(len(rows)))), _numbered("", len(rows)))
        return others[0] if is_count and len(others) > 2 and _holds_ids(rows, others[0], others[1:]) else first
    return first if _holds_ids(rows, first, others) else None


def _is_transposed(rows: Rows, ids: str) -> bool:
    """Whether a few named rows stand against many numbered columns."""
    heads = [name for name in rows.names if name not in (ids, *_INDEX_NAMES) and key(name) not in _SUMMARY_ROWS]
    if len(heads) <= len(rows) or not all(map(_QUERY_LIKE.fullmatch, heads)):
        return False
    return not any(map(_QUERY_LIKE.fullmatch, rows.text(ids, allow_empty=True).to_pylist()))


def _holds_ids(rows: Rows, first: str, others: list[str]) -> bool:
    """Whether the first of these columns holds words that all differ, or whole numbers where the systems do not."""
    cells = {name: _query_cells(rows, name, first) for name in (first, *others)}
    numbers = {name: [cell for cell in cells[name] if is_number(cell.rstrip("% "))] for name in cells}
    whole = [name for name in cells if _are_counts(numbers[name])]
    distinct = [name for name in cells if len(set(cells[name])) == len(cells[name])]
    if not numbers[first] and first in distinct:
        return True
    are_all_whole = all(name in whole for name in cells if numbers[name])
    if first in whole and not are_all_whole:
        return True
    if unclear := [name for name in ([first] if are_all_whole else others) if name in whole and name in distinct]:
        fix = "call it query_id, or add a column of ids so called"
        raise InputError(f"{rows.name}: {shown(unclear[0])} could be query ids or a system; {fix}")
    return False


def _query_cells(rows: Rows, column: str, ids: str) -> list[str]:
    cells, queries = (rows.text(name, allow_empty=True).to_pylist() for name in (column, ids))
    return [cell for cell, query in zip(cells, queries, strict=True) if key(query) not in _SUMMARY_ROWS]


def _are_counts(numbers: list[str]) -> bool:
    """Whether these are whole numbers, and not just the 0 and 1 of success."""
    digits = [re.sub(r"[.,]0+$", "", number) for number in numbers]
    return all(map(str.isdecimal, digits)) and max(map(float, digits), default=0) > 1


def _distinct_ids(rows: Rows, column: str) -> list[str]:
    queries = rows.ids(column).tolist()
    seen: set[str] = set()
    for row, query in enumerate(queries):
        if query in seen:
            raise rows.error(row, f"query {shown(query)} comes twice; give one row per query and a column per system")
        seen.add(query)
    return queries
