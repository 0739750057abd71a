"""Scoring options as a message, and back. The client reads the files that they name."""

from collections.abc import Mapping
from typing import Any

from evalkit.core.errors import InputError, require_choice
from evalkit.core.ids import Ids
from evalkit.remote.wire.fields import filled, given, sendable
from evalkit.scoring.parents import ParentTable, Separator
from evalkit.scoring.settings import Settings, resolve_settings
from evalkit.v1 import options_pb2 as pb


def resolved_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, checked, and with no path left in them."""
    named = {name: value for name, value in options.items() if name != "strict"}
    settings = resolve_settings(**named)
    chosen = {name: getattr(settings, name) for name, value in named.items() if value is not None}
    return chosen | ({"strict": bool(options["strict"])} if "strict" in options else {})


def settings_message(options: Mapping[str, Any]) -> pb.Settings:
    """From `resolved_options`."""
    message, plain = pb.Settings(), dict(options)
    if isinstance(plain.get("queries"), tuple):
        message.listed_queries.SetInParent()
        message.listed_queries.query_ids.extend(plain.pop("queries"))
    parent = plain.pop("parent", None)
    if isinstance(parent, ParentTable):
        message.parent_table.name = sendable(parent.name)
        message.parent_table.passage_ids.extend(parent.passages.tolist())
        message.parent_table.doc_ids.extend(parent.docs.tolist())
    elif parent is not None:
        message.parent_separator = parent.text
    return filled(message, plain)


def options_of(message: pb.Settings) -> dict[str, Any]:
    """Keywords of `Evaluator`. It would take text for a path in `queries` and `parent`, so it gets none there."""
    options = given(message)
    if "queries" in options:
        require_choice("value for queries:", options["queries"], ("judged", "shared"))
    if "rank_by" in options:
        require_choice("value for settings.rank_by:", options["rank_by"], ("score",))
    if "listed_queries" in options:
        options["queries"] = tuple(options.pop("listed_queries").query_ids)
    if "parent_separator" in options:
        if len(message.parent_separator) > 100:
            raise InputError("the separator between a document and its passage is longer than 100 characters")
        options["parent"] = Separator(options.pop("parent_separator"))
    if "parent_table" in options:
        table = options.pop("parent_table")
        name = table.name or "the table of parents"
        if len(table.passage_ids) != len(table.doc_ids):
            raise InputError(f"{name}: passage_ids and doc_ids differ in length")
        options["parent"] = ParentTable(
            Ids.from_strings(table.passage_ids[:]), Ids.from_strings(table.doc_ids[:]), name
        )
    return options


def applied_message(settings: Settings) -> pb.Settings:
    """Without the lists, which the caller sent and has."""
    return settings_message(
        {name: value for name, value in settings._asdict().items() if not isinstance(value, tuple | ParentTable)}
    )
