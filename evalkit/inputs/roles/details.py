"""The columns beside a ranking: where a result lies in its document, its text, and how the query's call went."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from evalkit.core.errors import InputError, shown
from evalkit.core.options import hint
from evalkit.inputs import nested
from evalkit.inputs.column_names import among, key, named_column
from evalkit.inputs.table import InputTable

# Each role, with the entries of `ROLES` that hold its usual names.
OF_ROWS = {
    "start": ("start",),
    "end": ("end",),
    "first_page": ("first_page", "page"),
    "last_page": ("last_page", "page"),
    "text": ("chunk_text",),
    "title": ("title",),
}
OF_CALLS = ("latency", "error")
TEXT_LISTS = {"run": "retrieved_texts", "qrels": "relevant_texts"}
_NEVER_NUMBERS = ("start", "end", "first_page", "last_page", "page", "latency", "error")


class Details(NamedTuple):
    """`rows` has a path for each role of `OF_ROWS` that is there. A query has failed if any of its `errors` is set."""

    rows: Mapping[str, str] = {}
    latency: str | None = None
    errors: tuple[str, ...] = ()

    @property
    def of_calls(self) -> list[str]:
        return [*filter(None, [self.latency]), *self.errors]


def explained(names: Iterable[str], chosen: Mapping[str, str]) -> list[str]:
    """The columns that have one of these roles, and so hold neither scores nor grades."""
    named = {key(path.rpartition(".")[2]) for path in chosen.values()}
    return [name for name in names if key(name) in named or among([name], *_NEVER_NUMBERS)]


def holds_texts(path: str, kind: str) -> bool:
    """Whether a column that stands in the place of the ids is called as texts are."""
    return bool(among([path.rpartition(".")[2]], TEXT_LISTS[kind], "chunk_text"))


def find_details(
    table: InputTable,
    kind: str,
    chosen: Mapping[str, str],
    places: Sequence[str],
    taken: Iterable[str],
    is_listed: bool,
) -> Details:
    """`places` are the paths of the records that describe each document, and `taken` the columns that have a role."""
    free = [name for name in table.names if name and name not in {*taken}] if table.has_header else []
    lists = list(filter(table.holds_lists, free))
    plain = [name for name in free if name not in lists]
    paths = [f"{place}.{name}" for place in places for name in table.keys_at(place)]
    paths += lists if is_listed else plain

    def find(role: str, usual: Sequence[str], paths: Sequence[str]) -> str | None:
        if role in chosen:
            return None if chosen[role] == "none" else _chosen(table, chosen[role], paths)
        by_name = {path.rpartition(".")[2]: path for path in reversed(paths)}
        found = (by_name[name] for each in usual for name in _in_order(by_name, each))
        return None if table.is_vouched else next((it for it in found if it in plain or _is_plain(table, it)), None)

    rows = {role: find(role, usual, paths) for role, usual in OF_ROWS.items()}
    if is_listed and "text" not in chosen:
        rows["text"] = find("text", [TEXT_LISTS[kind]], lists) or rows["text"]
    for one, other in ("start", "end"), ("end", "start"):
        if rows[one] and not rows[other]:
            if one in chosen:
                fix = hint(f"{kind}_columns", f"{other}=COLUMN")
                raise InputError(f"{table.name}: {shown(chosen[one])} is the {one}; name the {other} with {fix}")
            rows[one] = None
    first, last = rows["first_page"], rows["last_page"]
    rows["first_page"], rows["last_page"] = first or last, last or first
    details = Details({role: path for role, path in rows.items() if path})
    if kind == "qrels":
        return details
    error = chosen.get("error") and find("error", [], free)
    errors = [error] if "error" in chosen else among(free, "error") * (not table.is_vouched)
    latency = find("latency", ["latency"], plain if "latency" not in chosen else free)
    return details._replace(latency=latency, errors=tuple(filter(None, errors)))


def _in_order(names: Iterable[str], role: str) -> list[str]:
    return [name for tier in range(4) for name in among(names, role, tiers=slice(tier, tier + 1))]


def _chosen(table: InputTable, wanted: str, paths: Sequence[str]) -> str:
    """By its number, its whole path, or the end of its path."""
    if wanted.isdecimal() and wanted not in table.names and 0 < int(wanted[:9]) <= len(table.names):
        return table.names[int(wanted) - 1]
    if ends := [path for path in paths if key(wanted) in (key(path), key(path.rpartition(".")[2]))]:
        return ends[0]
    starts = dict.fromkeys(["", table.unnamed, *(path.rpartition(".")[0] + "." for path in paths if "." in path)])
    found = next((start + wanted for start in starts if table.has(start + wanted)), None)
    return found or named_column(list(dict.fromkeys([*table.names, *paths])), wanted, table.name)


def _is_plain(table: InputTable, path: str) -> bool:
    found = next(table.at(path), None)
    return found is not None and bool(found.levels) and not nested.is_nested(nested.first_filled(found.values))
