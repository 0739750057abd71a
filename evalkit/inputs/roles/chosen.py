"""`--run-columns` and `--qrels-columns` name the column of any role. The other roles are still recognised.

- `score=bm25` gives a column by its name, and `score=4` by its number, counted from 1.
- `doc=hits.meta.url` is a path into nested records. It goes through lists as if they were not there.
- `doc=ratings,grade=ratings.*` reads an object's keys as the documents and its values as their grades.
- `doc=file+page` joins several columns into one id, with `#` between them. Only the first must be filled.
- `grade=none` says that every listed document is relevant, and `tag=none` that no column names a system.
"""

from collections.abc import Mapping, Sequence

from evalkit.core.errors import InputError
from evalkit.inputs.column_names import (
    key,
    named_column,
)
from evalkit.inputs.table import InputTable


def chosen_columns(table: InputTable, wanted: str, records: str = "", keys: Sequence[str] = ()) -> tuple[str, ...]:
    """The columns that a user means by names, numbers or paths with `+` between them. `records` is where to look."""
    names, prefix = (keys, f"{records}.") if records else (table.names, "")

    def one(name: str) -> str | None:
        if name not in names and not records and name.isdecimal() and len(name) < 9 and 0 < int(name) <= len(names):
            name = names[int(name) - 1]
        for start in (prefix, table.unnamed) if name not in names and "." in name else ():
            if table.has(start + name):
                return start + name
        return prefix + named_column(names, name, table.name) if key(name) in map(key, names) else None

    is_one = "+" not in wanted or wanted in names
    columns = [one(part.strip()) for part in ([wanted] if is_one else wanted.split("+"))]
    return () if None in columns else tuple(filter(None, columns)) or ("",)


def require_distinct(found: Mapping[str, tuple[str, ...]], source: str) -> None:
    for role, columns in found.items():
        if len(columns) > 1 and role not in ("query", "doc", "tag"):
            raise InputError(f"{source}: the {role} is one column; only an id can be made of several")
    if len(set(found.values())) < len(found):
        raise InputError(f"{source}: one column is chosen for two roles")
