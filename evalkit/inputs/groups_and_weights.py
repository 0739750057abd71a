"""Small tables that say something about each query: its group or its weight.

Each has a query id and a group or a weight. With two columns, the header is optional.

- A query may be in several groups, and those that are not listed form `(no group)`.
- Several columns, such as `kind` and `locale`, give groups such as `kind=head` and `locale=de`.
- Names that differ only in letter case are one group. A group called `all` is shown as `group=all`.
- Ten or more groups with one query each are refused, since those are more likely texts or ids.
- One table can serve for both. Its weights are its only column of numbers, or the one with a name such as `weight`,
  `traffic`, `searches`, `sessions` or `share`. A column of numbers that is so named gives no groups.
- Every scored query needs a weight, which may be 0 or a percentage.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any
from unicodedata import normalize

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, samples, shown
from evalkit.core.ids import id_text
from evalkit.inputs.column_names import find_column, key, require_column, usual_names
from evalkit.inputs.numbers import is_number
from evalkit.inputs.table_reader import InputTable, Rows, open_table

_AMOUNT = re.compile(r"[\W\d]*\d")
# So many groups of one query each are no accident of a small sample.
_MANY_GROUPS = 10


def read_groups(source: Any) -> dict[str, list[str]]:
    """`{group: [query, ...]}`, from that, from `{query: group}`, or from a table.

    A table with several columns of groups, such as `kind` and `locale`, gives groups such as `locale=de`.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    if _is_mapping(source):
        for name, value in source.items():
            if isinstance(value, Collection) and not isinstance(value, str):
                groups[str(name)] += map(id_text, value)
            elif value not in (None, "") and value == value:
                groups[str(value)].append(id_text(name))
        return dict(groups)
    sheet, query, others = _open(source, "group")
    not_groups = set(map(key, usual_names("query", "query_text", "id")))
    columns = others if len(others) == 1 else [name for name in others if key(name) not in not_groups]
    rows = sheet.read([query, *columns])
    columns = [name for name in columns if len(others) == 1 or not _holds_weights(rows, name)]
    if not columns:
        raise InputError(f"{sheet.name}: no column of groups among {samples(others)}; call one group")
    queries = rows.ids(query).tolist()
    for column in columns:
        for member, name in zip(queries, one_spelling(rows.text(column, allow_empty=True).to_pylist()), strict=True):
            if name:
                groups[f"{column}={name}" if len(columns) > 1 else name].append(member)
    if len(groups) >= _MANY_GROUPS and all(len(members) == 1 for members in groups.values()):
        raise InputError(
            f"{sheet.name}: no two queries share a group ({samples(groups)}); give rows of a query id and its group"
        )
    return dict(groups)


def _holds_weights(rows: Rows, column: str) -> bool:
    """The name is not enough: `frequency` may hold head and tail."""
    return key(column) in map(key, usual_names("weight")) and holds_amounts(rows, column)


def read_weights(source: Any) -> dict[str, float]:
    """`{query: weight}`, from that or from a table."""
    if _is_mapping(source):
        for query, weight in source.items():
            if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
                raise InputError(f"the weight of query {shown(str(query))} is not a number from 0: {weight!r}")
        weights = {id_text(query): float(weight) for query, weight in source.items()}
        if len(weights) < len(source):
            raise InputError("a query has two weights")
        return weights
    sheet, query, others = _open(source, "weight")
    rows = sheet.read([query, *others])
    numeric = [name for name in others if holds_amounts(rows, name)] or others
    column = numeric[0] if len(numeric) == 1 else require_column(numeric, "weight", sheet.name)
    weights = {}
    for row, (name, weight) in enumerate(zip(rows.ids(query).tolist(), _amounts(rows, column).tolist(), strict=True)):
        if weight < 0:
            raise rows.error(row, f"the weight is negative: {weight:g}")
        if name in weights:
            raise rows.error(row, f"query {shown(name)} has a second weight")
        weights[name] = weight
    return weights


def _amounts(rows: Rows, column: str) -> Floats:
    """A spreadsheet saves shares as it shows them, in percent."""
    import pyarrow.compute as pc

    cells = rows.text(column, allow_empty=True)
    if not pc.all(pc.ends_with(cells, "%")).as_py():
        return rows.numbers(column)
    bare = {column: pc.replace_substring_regex(cells, r"[\s\pZ]*%$", "")}
    return Rows(rows.name, bare, rows.lines, first_row=rows.first_row, decimal=rows.decimal).numbers(column) / 100


def holds_amounts(rows: Rows, column: str) -> bool:
    """Whether a column is meant for numbers: some cell is one, or all start like one, as 12K and $5 do.

    Such a column is read or refused. It is never passed over as remarks, and no other stands in for it.
    """
    with suppress(InputError):
        rows.numbers(column, allow_missing=True, allow_infinite=True)
        return True
    cells = set(rows.text(column, allow_empty=True).to_pylist()) - {""}
    return any(is_number(cell.rstrip("% ")) for cell in cells) or all(map(_AMOUNT.match, cells))


def one_spelling(names: list[str]) -> list[str]:
    """`Tail` and `tail` are one group, under the spelling that comes first."""
    first: dict[str, str] = {}
    usual = {
        name: first.setdefault(normalize("NFKC", name).casefold().rstrip("."), name) for name in dict.fromkeys(names)
    }
    return [usual[name] for name in names]


def _is_mapping(source: Any) -> bool:
    is_series = hasattr(source, "items") and getattr(source, "ndim", 0) == 1
    return is_series or isinstance(source, Mapping)


def _open(source: Any, role: str) -> tuple[InputTable, str, list[str]]:
    """The table, its column of query ids and its other columns."""
    sheet = open_table(source, expect=usual_names("query", "id", role), header=None, name=f"{role}s")
    names = list(filter(None, sheet.names))
    if len(names) < 2:
        raise InputError(f"{sheet.name}: expected two columns, a query id and its {role}")
    if len(names) > 2 and not sheet.has_header:
        raise InputError(f"{sheet.name}: name its {len(names)} columns in a header, such as query_id and {role}")
    query = query_column(names, sheet.name) or names[0]
    return sheet, query, [name for name in names if name != query]


def query_column(names: list[str], source: str) -> str | None:
    """Beside an `id`, a column called `query` holds the text."""
    query, plain = find_column(names, "query", source), find_column(names, "id", source)
    is_text = query is None or key(query) in map(key, usual_names("query_text"))
    return (plain or query) if is_text else query
