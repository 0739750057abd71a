"""Which columns of a table hold a run or qrels: by the user's choice, by another tool's paths, by name or by place."""

from collections.abc import Mapping

from evalkit.core.errors import InputError
from evalkit.inputs.column_names import SAMPLE_DESIGN, find_column, key, named_column
from evalkit.inputs.roles.by_name import NamedColumns, are_columns, header_names
from evalkit.inputs.roles.by_place import MARKS, label_places, roles_by_place
from evalkit.inputs.roles.details import OF_CALLS, OF_ROWS, Details, find_details
from evalkit.inputs.roles.found import Roles
from evalkit.inputs.table import InputTable

__all__ = ["MARKS", "Roles", "SampleError", "are_columns", "find_roles", "header_names"]

_LABELS = ("judged_by", "stratum")


class SampleError(InputError):
    """Refuses a sample sheet wherever whole qrels are needed. What can estimate from it takes its `table`."""

    table: InputTable


def find_roles(table: InputTable, kind: str, chosen: Mapping[str, str], grouped: bool = False) -> Roles:
    """Of a `run` or of `qrels`. Subtopics or judgment groups are kept only if `grouped`."""
    if not table.is_vouched and key(SAMPLE_DESIGN) in map(key, table.names):
        uses = "only score, compare and leaderboard can estimate from it, given as their qrels and with no server"
        error = SampleError(f"{table.name}: is a sample of a pool, which is not complete; {uses}")
        error.table = table
        raise error
    more = {role: column for role, column in chosen.items() if role in (*OF_ROWS, *OF_CALLS)}
    main = {role: column for role, column in chosen.items() if role not in (*more, *_LABELS)}
    if table.has_header:
        roles = NamedColumns(table, kind, main, more).roles()
    else:
        roles = roles_by_place(
            table, kind, main, grouped, find_details(table, kind, more, (), (), False) if more else Details()
        )
    if kind == "qrels":
        roles = roles._replace(judged_by=_label(table, roles, "judged_by", chosen))
        if "stratum" in chosen or not table.is_vouched:
            roles = roles._replace(stratum=_label(table, roles, "stratum", chosen))
    return roles if grouped or roles.is_listed else roles._replace(group=None, subgroup=None)


def _label(table: InputTable, roles: Roles, role: str, chosen: Mapping[str, str]) -> str | None:
    """The column that says of each judgment who gave it, or from which stratum it was drawn."""
    if chosen.get(role) == "none" or (roles.is_listed and role not in chosen):
        return None
    if roles.is_listed:
        raise InputError(f"{table.name}: only a table with a row to each judgment can have a {role} column")
    if role in chosen:
        return named_column(table.names, chosen[role], table.name)
    if not table.has_header:
        return label_places(table, roles)[role]
    found = find_column(table.names, role, table.name)
    return None if role == "stratum" and found in roles.paths else found
