"""What stands around a response's results: where their list is, and whether the response says that it failed."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, joined, samples, shown
from evalkit.core.options import hint
from evalkit.inputs.column_names import among, find_column
from evalkit.inputs.exports import EXPORTS
from evalkit.inputs.nested import split_path
from evalkit.live.objects import Unordered, plain

ABSENT: Any = object()
_SOLR = ("responseHeader.partialResults",)
_VESPA = ("root.errors", *(f"root.coverage.degraded.{it}" for it in ("timeout", "adaptive-timeout", "non-ideal-state")))
_FAULTS = (*(path for export in EXPORTS for path in export.errors), *_SOLR, *_VESPA)
_EXPORTED = [each.paths()["doc"] for each in EXPORTS if each.kind == "run" and "query" not in each.paths()]


class Listed(NamedTuple):
    """The results, the `path` to them, the object that holds them, and the key of their ids if a tool fixes that."""

    items: list[Any]
    path: str = ""
    holder: Mapping[str, Any] = {}
    doc: str | None = None


class Fault(NamedTuple):
    """Where a response says that it failed, and what it says there."""

    path: str
    value: Any


def value_at(record: Any, path: str) -> Any:
    """Or `ABSENT`. A key may hold dots."""
    if not isinstance(record := plain(record), dict):
        return ABSENT
    if path in record or "." not in path:
        return record.get(path, ABSENT)
    first, rest = split_path([name for name in record if isinstance(name, str)], path)
    return value_at(record[first], ".".join(rest)) if rest else ABSENT


def fault_in(response: dict[Any, Any], chosen: str | None) -> Fault | None:
    """A response has failed if it has an `error`, or says that it is partial.

    Elasticsearch says so with `timed_out` or failed shards, Solr with `partialResults`, and Vespa with its errors,
    timeouts and missing nodes. Elasticsearch's `filter_path` can make a partial response look whole and an empty one
    unreadable, so trim responses with `"_source": false` instead.
    """
    # In `{document: score}` a key is an id, whatever it says.
    names = [name for name, value in response.items() if isinstance(name, str) and not isinstance(value, float)]
    usual = [*among(names, "error"), *(path for path in _FAULTS if path.partition(".")[0] in names)]
    for path in [] if chosen == "none" else [*filter(None, [chosen]), *usual]:
        if (value := value_at(response, path)) is not ABSENT and value:
            return Fault(path, value)
    for name in [] if chosen else among(names, "status"):
        if str(response[name]).lower() in ("false", "error", "failed"):
            return Fault(name, response[name])
    return None


def find_list(response: Any, path: str | None, is_json: bool) -> Listed:
    """By the `path` that the user gave for the ids or texts, by another tool's paths, or by the usual names."""
    if isinstance(response, list):
        return _opened(Listed(response), path or "")
    if not isinstance(response, dict):
        kind = "a set, which has no order" if isinstance(response, set | frozenset) else type(response).__name__
        raise InputError(f"expected a list of results, not {'None' if response is None else kind}")
    along = _along(response, path) if path else None
    if along and along.items:
        return along
    for exported in (each for each in _EXPORTED if each.partition(".")[0] in response):
        place, _, doc = exported.rpartition(".")
        if isinstance(items := value_at(response, place), list) and all(
            value_at(it, doc) is not ABSENT for it in items[:1]
        ):
            return along or Listed(items, place, doc=doc)
    if not is_json and not along and all(isinstance(plain(score), Real) for score in response.values()):
        return Listed(Unordered(map(list, response.items())))
    # A path that ends in nothing may as well be meant within the records of a list that has a usual name.
    usual = _by_name(response, is_sure=not along)
    if found := usual if usual and usual.items and not (along and along.holder) else along or usual:
        return found
    if value_at(response, "root.fields.totalCount") is not ABSENT:
        return Listed([])  # Vespa leaves out a list that is empty.
    names = [str(name) for name in response]
    lists = [name for name, value in response.items() if isinstance(value, list)]
    fix = (
        f"give the path to the ids, as in {hint('run_columns', 'doc=' + (f'{lists[0]}.id' if lists else 'KEY.KEY.id'))}"
    )
    raise InputError(f"no results {f'at {shown(path)} ' if path else ''}among {samples(names, 20) or 'no keys'}; {fix}")


def _along(response: dict[Any, Any], path: str) -> Listed | None:
    """The first list on a path, or the `{document: score}` at its end. With no holder, it was null."""
    holder, keys = response, path.split(".")
    for depth, name in enumerate(keys, 1):
        value, place = plain(holder[name]) if name in holder else ABSENT, ".".join(keys[:depth])
        if isinstance(value, list):
            return _opened(Listed(value, place, holder), ".".join(keys[depth:]))
        if not isinstance(value, dict):
            return Listed([], place) if value is None and depth >= len(keys) - 1 else None
        holder = value
    return Listed(Unordered(map(list, holder.items())), path, response)


def _opened(listed: Listed, rest: str) -> Listed:
    """Groups that each list their results are read one after another."""
    name, dot, rest = rest.partition(".")
    groups = [value_at(item, name) for item in listed.items] if dot else []
    if groups and all(isinstance(group, list) for group in groups):
        return _opened(Listed([it for group in groups for it in group], f"{listed.path}.{name}".lstrip(".")), rest)
    return listed


def _by_name(holder: dict[Any, Any], is_sure: bool, above: str = "") -> Listed | None:
    members = {name: plain(value) for name, value in holder.items() if isinstance(name, str)}
    lists = [name for name, value in members.items() if isinstance(value, list)]
    # Go writes an empty list as null.
    nulls = among([name for name, value in members.items() if value is None], "retrieved")
    ids = find_column(lists, "doc", "the response", hint("run_columns", "doc=KEY")) if is_sure else None
    named = [
        among(lists, "retrieved"),
        [ids] if ids else [],
        among(lists, "retrieved_texts"),
        among(lists, "result_list", "wrapper"),
    ]
    if found := next(filter(None, named), None):
        if len(found) > 1 and is_sure:
            fix = joined([hint("run_columns", f"doc={above}{name}") for name in found], "or")
            raise InputError(f"{joined(map(shown, found))} could each be the results; use {fix}")
        return Listed(members[found[0]], above + found[0], members)
    for name in (*among(members, "retrieved"), *among(members, "wrapper")):
        if isinstance(members[name], dict) and (inner := _by_name(members[name], is_sure, f"{above}{name}.")):
            return inner
    return Listed([], above + nulls[0]) if nulls else None
