"""`{query: its documents}`, in Python or in JSON, as a table with a row to each query."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError, shown
from evalkit.core.run import BLOCK_ROWS
from evalkit.inputs import nested
from evalkit.inputs.column_names import key
from evalkit.inputs.exports import TOP_KEYS, find_export
from evalkit.inputs.objects.packed_dicts import PackedDicts, columns_of, pack
from evalkit.inputs.roles import header_names
from evalkit.inputs.rows.flattening import ListedRows
from evalkit.inputs.table import InputTable, Rows

QUERY, DOCS = "query_id", "documents"
_NUMBERS = f"{DOCS}.{nested.EACH}"
# So few that their objects are still in the processor's cache, and their memory serves again for the next.
_PACKED_ROWS = 500
_GROUPS = (*nested.LISTS, Mapping)


class ByQuery(InputTable):
    """`members()` starts at the beginning each time."""

    has_places = False
    unnamed = f"{DOCS}."

    def __init__(self, name: str, members: Callable[[], Iterable[tuple[Any, Any]]], format: str = "dict") -> None:
        super().__init__(name, [QUERY, DOCS])
        self._members, self.format = members, format

    def holds_lists(self, column: str) -> bool:
        return column == DOCS

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        return self._pieces(self._batches(self._members(), BLOCK_ROWS))

    def scored_pieces(self, query: str, doc: str, score: str) -> Iterator[Callable[[], Rows]] | None:
        return self._packed_pieces() if (query, doc, score) == (QUERY, DOCS, _NUMBERS) else None

    def _pieces(self, batches: Iterable[tuple[list[Any], list[Any]]]) -> Iterator[Callable[[], Rows]]:
        return (self.piece(Rows, self.name, {QUERY: queries, DOCS: groups}) for queries, groups in batches)

    def _packed_pieces(self) -> Iterator[Callable[[], Rows]]:
        """From the first batch that cannot be packed on, these are the usual pieces."""
        members, parts, rows = iter(self._members()), [], 0
        for queries, groups in self._batches(members, _PACKED_ROWS):
            if (part := pack(queries, groups)) is None:
                members = chain(zip(queries, groups, strict=True), members)
                break
            parts.append(part)
            if (rows := rows + len(part.scores) + len(queries)) >= BLOCK_ROWS:
                yield self.piece(self._listed, parts)
                parts, rows = [], 0
        if parts:
            yield self.piece(self._listed, parts)
        yield from self._pieces(self._batches(members, BLOCK_ROWS))

    def _listed(self, parts: list[PackedDicts]) -> Rows:
        queries, offsets, docs, scores = columns_of(parts)
        lists = Rows(self.name, {QUERY: queries})
        lists.allows_empty_ids = self.is_vouched
        return ListedRows({DOCS: docs, _NUMBERS: scores}, lists, offsets, self.has_places)

    def _batches(self, members: Iterable[tuple[Any, Any]], size: int) -> Iterator[tuple[list[Any], list[Any]]]:
        queries, groups, rows = [], [], 0
        for query, docs in members:
            if not isinstance(docs, _GROUPS):
                raise self._refusal(query, docs)
            queries.append(query)
            groups.append(docs)
            if (rows := rows + len(docs) + 1) >= size:
                yield queries, groups
                queries, groups, rows = [], [], 0
        if queries:
            yield queries, groups

    def _refusal(self, query: Any, docs: Any) -> InputError:
        cause = f"expected {{document: number}} or a list of documents, not {type(docs).__name__}"
        if hasattr(docs, "items"):
            cause = "a Series is ambiguous; pass .to_dict() or .tolist()"
        return InputError(f"{self.name}, query {shown(str(query))}: {cause}")


class Dicts(ByQuery):
    """In memory, where a step of Python for each of millions of short queries would be most of the work."""

    def __init__(self, name: str, by_query: Mapping[Any, Any], format: str = "dict") -> None:
        super().__init__(name, by_query.items, format)
        self._queries, self._groups = list(by_query), list(by_query.values())
        kinds = set(map(type, self._groups))
        self._are_groups = all(issubclass(kind, _GROUPS) for kind in kinds)
        if name == "qrels" and len({issubclass(kind, Mapping) for kind in kinds}) > 1:
            self._groups = list(map(_graded, self._groups))

    def scored_pieces(self, query: str, doc: str, score: str) -> None:
        """There is nothing to let go."""

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        if not self._are_groups or not self._groups:
            return super().pieces(columns)
        offsets = segments.offsets_of(np.fromiter(map(len, self._groups), np.int64, len(self._groups)) + 1)
        spans = segments.batches(offsets, BLOCK_ROWS)
        return self._pieces((self._queries[first:stop], self._groups[first:stop]) for first, stop in spans)


def _graded(docs: Any) -> Any:
    """Where only some queries have grades, the documents of the others have grade 1."""
    is_plain = isinstance(docs, nested.LISTS) and not nested.is_nested(next(iter(docs), None))
    return dict.fromkeys(docs, 1) if is_plain else docs


def may_name_columns(members: Mapping[Any, Any], chosen: Mapping[str, str]) -> bool:
    """Whether any key is one that a record or an export has."""
    known = {key(name.partition(".")[0]) for name in (*header_names(chosen), *TOP_KEYS)}
    return any(isinstance(name, str) and key(name) in known for name in members)


def as_record(members: Mapping[Any, Any], name: str, kind: str, chosen: Mapping[str, str]) -> InputTable | None:
    """The object as a table of one row, if it is another tool's export or the user's path to the query starts in it."""
    start, dot, _ = chosen.get("query", "").partition(".")
    if not (dot and start in members) and not any(each in members for each in TOP_KEYS):
        return None
    from evalkit.inputs.objects.frames import open_frame

    table = open_frame([members], name)
    return table if (dot and start in members) or find_export(table, kind, chosen) else None
