"""The column that was found for each role."""

from collections.abc import Mapping
from typing import NamedTuple

from evalkit.core.origin import Origin
from evalkit.inputs import nested
from evalkit.inputs.column_names import (
    among,
)
from evalkit.inputs.roles.details import Details
from evalkit.inputs.table import InputTable
from evalkit.inputs.vetoes import Claim


class Roles(NamedTuple):
    """Columns or dotted paths. An id may be made of several.

    Attributes:
        value: the grades, or what `claim` says a run's numbers are.
        tags: the columns that may name a run's system.
        distance: a column of distances beside the scores.
        may_be_ratings: four columns with no names might also be `user item rating time`.
        is_listed: whether a row lists its documents. If those are records, they stand at `records` and have `keys`.
        spans_at: where a row has one document and lists its spans, the path of their starts.
        judged_by: the column that may mark a row as a model's label.
        stratum: the column that names the part of a pool that a sampled row was drawn from.
    """

    query: tuple[str, ...]
    doc: tuple[str, ...]
    value: str | None = None
    rank: str | None = None
    group: str | None = None
    subgroup: str | None = None
    tags: tuple[str, ...] = ()
    claim: Claim = Claim()
    is_listed: bool = False
    records: str | None = None
    keys: frozenset[str] = frozenset()
    format: str | None = None
    distance: str | None = None
    may_be_ratings: bool = False
    details: Details = Details()
    spans_at: str | None = None
    judged_by: str | None = None
    stratum: str | None = None

    @property
    def has_only_texts(self) -> bool:
        return self.doc == (self.details.rows.get("text"),)

    def ranked_by(self, rank_by: str | None) -> "Roles":
        return self._replace(value=self.distance) if rank_by == "distance" and self.distance else self

    @property
    def paths(self) -> list[str]:
        named = *self.query, *self.doc, self.value, self.rank, self.group, self.subgroup, *self.tags, self.spans_at
        details = *self.details.rows.values(), *self.details.of_calls
        return list(dict.fromkeys(filter(None, [*named, *details, self.judged_by, self.stratum])))

    def origin(self, table: InputTable, kind: str, chosen: Mapping[str, str]) -> Origin:
        number = "grade" if kind == "qrels" else "score"
        named = {"query": "+".join(self.query), "doc": "+".join(self.doc), number: self.value, "rank": self.rank}
        named |= {
            "subtopic": self.group,
            "stratum": self.stratum,
            "tag": "+".join(self.tags),
            "latency": self.details.latency,
        }
        named |= {role: path for role, path in self.details.rows.items() if role in chosen or self._is_reported(role)}
        read = {nested.split_path(table.names, path)[0] for path in (*self.query, *self.doc, self.value or "")}
        unread = [name for name in table.names if name not in read and table.has_header]
        holders = [self.records] if self.records else list(filter(table.holds_lists, unread))
        unread += [path for holder in holders for path in _part_paths(table, holder) if path not in self.doc]
        return Origin(
            self.format or table.format,
            {role: column for role, column in named.items() if column},
            unread=tuple(unread),
            chosen=tuple(role for role, column in chosen.items() if column != "none"),
        )

    def _is_reported(self, role: str) -> bool:
        """A text beside an id, a title and a lone page describe a document, and as a rule change no score."""
        paths = self.details.rows
        is_range = role.endswith("page") and paths["first_page"] != paths["last_page"]
        return role in ("start", "end") or is_range or (role == "text" and self.has_only_texts)


def _part_paths(table: InputTable, records: str, depth: int = 2) -> list[str]:
    """Where these records name a page or a chunk, by themselves or in an object such as their `metadata`."""
    found = next(table.at(records), None)
    if found is None or not isinstance(first := nested.first_filled(found.values), Mapping):
        return []
    inner = [name for name, value in first.items() if isinstance(value, Mapping) and depth > 1]
    paths = [f"{records}.{name}" for name in among(nested.keys_among(found.values), "part")]
    return paths + [path for name in inner for path in _part_paths(table, f"{records}.{name}", depth - 1)]
