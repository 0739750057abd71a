"""The choices, other than the measures, that decide a score."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from evalkit.core.errors import InputError, require_choice, require_count
from evalkit.core.ids import id_text
from evalkit.scoring.conventions import CONVENTIONS

if TYPE_CHECKING:
    from evalkit.scoring.parents import ParentTable, Separator

CHOICES = {
    "convention": tuple(CONVENTIONS),
    "ties": ("id", "file", "best", "worst", "average"),
    "duplicates": ("error", "best"),
    "precision": ("float64", "float32"),
}


class Settings(NamedTuple):
    """Holds no path: files that options name have been read. `queries` is "judged", "shared" or the ids."""

    convention: str = "default"
    ties: str = "id"
    queries: str | tuple[str, ...] = "judged"
    duplicates: str = "error"
    precision: str = "float64"
    depth: int | None = None
    judged_only: bool = False
    drop_self: bool = False
    parent: "Separator | ParentTable | None" = None

    def to_dict(self) -> dict[str, Any]:
        queries = self.queries if isinstance(self.queries, str) else "listed"
        return self._asdict() | {"queries": queries, "parent": None if self.parent is None else str(self.parent)}


def resolve_settings(**options: Any) -> Settings:
    """The convention's settings, with the options that are not None laid over them."""
    if unknown := options.keys() - Settings._fields:
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(Settings._fields)}")
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & CHOICES.keys():
        require_choice(f"value for {name}:", given[name], CHOICES[name])
    for name in given.keys() & {"judged_only", "drop_self"}:
        if given[name] not in (True, False):
            raise InputError(f"{name} is True or False")
    if "depth" in given:
        require_count("the depth", given["depth"])
        given["depth"] = int(given["depth"])
    if "queries" in given:
        given["queries"] = _query_set(given["queries"])
    if "parent" in given:
        from evalkit.scoring.parents import parent_rule

        given["parent"] = parent_rule(given["parent"])
    return Settings(**{**CONVENTIONS[given.get("convention", "default")].settings, **given})


def option_files(options: Mapping[str, Any]) -> list[Any]:
    """The values of the options that may name a file, which is then neither a run nor a place for output."""
    return [options.get("queries"), options.get("parent")]


def _query_set(queries: str | os.PathLike[str] | Iterable[object]) -> str | tuple[str, ...]:
    if isinstance(queries, str) and queries in ("judged", "shared"):
        return queries
    if isinstance(queries, str | os.PathLike):
        from evalkit.inputs.id_lists import read_id_list

        if queries != "-" and not os.path.exists(queries):
            raise InputError(f"the queries are judged, shared or a file of ids, and there is no file {queries}")
        queries = read_id_list(queries)
    if not isinstance(queries, Iterable):
        raise InputError("the queries are judged, shared, a file or a list of ids")
    return tuple(dict.fromkeys(map(id_text, queries)))
