"""A table with nested cells, such as each query's list of documents, as a flat one with a row to each document."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Ints
from evalkit.core.arrow_buffers import to_numpy
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.inputs import nested
from evalkit.inputs.roles import Roles
from evalkit.inputs.table import InputTable, Rows


def flat(table: InputTable, roles: Roles, *, needs_order: bool = False, needs_all: bool = False) -> InputTable:
    """Its columns are the roles' paths. `needs_order` refuses sets, and `needs_all` lists with unread numbers."""
    if roles.is_listed:
        return _ListedTable(table, roles, needs_order, needs_all)
    return table if set(roles.paths) <= set(table.names) else _PathTable(table, roles.paths)


class _PathTable(InputTable):
    def __init__(self, table: InputTable, paths: list[str]) -> None:
        super().__init__(table.name, paths)
        self.format, self.notices, self._table = table.format, table.notices, table
        self._paths = {path: nested.split_path(table.names, path) for path in paths}

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        self._table.faults = self.faults
        stored = dict.fromkeys(self._paths[path][0] for path in columns)
        return (self.piece(self._fields, piece, columns) for piece in self._table.pieces(list(stored)))

    def _fields(self, piece: Callable[[], Rows], paths: Sequence[str]) -> Rows:
        rows = piece()
        found = {path: self._found(rows, path) for path in paths}
        if listed := [path for path, each in found.items() if each.levels]:
            raise InputError(f"{self.name}: {shown(listed[0])} holds a list, and the documents' column does not")
        return Rows(
            self.name, {path: each.values for path, each in found.items()}, rows.lines, first_row=rows.first_row
        )

    def _found(self, rows: Rows, path: str) -> nested.Found:
        column, keys = self._paths[path]
        try:
            return nested.leaves(rows.columns[column], keys)
        except nested.ShapeError as error:
            raise InputError(f"{self.name}, {shown(path)}: {error}") from None


class ListedRows(Rows):
    """`lists` has a row to each list, with its query, and `offsets` say which of these rows each has."""

    def __init__(self, cells: dict[str, Any], lists: Rows, offsets: Ints, has_places: bool) -> None:
        super().__init__(lists.name, cells)
        self.allows_empty_ids = lists.allows_empty_ids
        self.lists, self.offsets, self._has_places = lists, offsets, has_places

    def stretches(self, name: str, *, what: str = "") -> tuple[Ids, Ints]:
        """Each list is a stretch, even an empty one."""
        return self.lists.ids(name, what=what), self.offsets

    def take(self, rows: Ints) -> "ListedRows":
        cells = {name: nested.taken(values, rows) for name, values in self.columns.items()}
        taken = ListedRows(cells, self.lists, rows.searchsorted(self.offsets), self._has_places)
        taken.table = self.table
        return taken

    def place(self, row: int) -> str:
        at = int(self.offsets.searchsorted(row, "right")) - 1
        if self._has_places:
            return self.lists.place(at)
        query, doc = (_cell(next(iter(rows.columns.values())), it) for rows, it in ((self.lists, at), (self, row)))
        return f"document {doc}, query {query}"


class _ListedTable(_PathTable):
    def __init__(self, table: InputTable, roles: Roles, needs_order: bool, needs_all: bool) -> None:
        super().__init__(table, roles.paths)
        self._roles, self._needs_order, self._needs_all = roles, needs_order, needs_all
        # The path that has a value for each row of the flat table.
        self._anchor = roles.spans_at or roles.doc[0]

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        paths = list(dict.fromkeys([self._anchor, *self._roles.doc, *columns]))
        stored = dict.fromkeys(self._paths[path][0] for path in (*self._roles.query, *paths))
        quick = self._table.scored_pieces(*columns) if self._are_only_scores(columns) else None
        return (self.piece(self._unnested, piece, paths) for piece in quick or self._table.pieces(list(stored)))

    def _are_only_scores(self, columns: Sequence[str]) -> bool:
        """Whether these are a run's query, document and number, and have no other role."""
        roles = self._roles
        has_more = roles.rank or roles.tags or roles.details.rows or roles.details.of_calls
        is_plain = self._needs_order and not has_more and len(columns) == 3
        return is_plain and list(columns) == [*roles.query, *roles.doc, roles.value]

    def _unnested(self, piece: Callable[[], Rows], paths: list[str]) -> Rows:
        rows, roles = piece(), self._roles
        if isinstance(rows, ListedRows):
            return rows
        queries = {path: self._leaves(rows, path) for path in roles.query}
        of_calls = [path for path in roles.details.of_calls if path in paths]
        columns = {path: self._leaves(rows, path) for path in paths if path not in (*queries, *of_calls)}
        query, docs = queries[roles.query[0]], columns[self._anchor]
        self._check_form(rows, docs)

        # The query and its documents part ways below some list, whose items are what they have in common.
        shared = self._shared_depth(roles.query[0], query, docs)
        count = int(query.levels[shared - 1].offsets[-1]) if shared else len(rows)
        cells = {path: self._aligned(rows, path, found, docs, shared) for path, found in columns.items()}
        offsets = docs.offsets_below(shared, count)
        if len(query.levels) > shared:
            chosen, offsets = segments.select(offsets, segments.segment_of(query.offsets_below(shared, count)))
            cells = {path: nested.taken(values, chosen) for path, values in cells.items()}
        if docs.levels[-1].form != "object" and (wanted := _without_padding(cells[roles.doc[0]])) is not None:
            chosen = wanted.nonzero()[0]
            cells, offsets = (
                {path: nested.taken(values, chosen) for path, values in cells.items()},
                chosen.searchsorted(offsets),
            )

        lists = {path: found.values for path, found in queries.items()}
        lists |= {path: self._of_lists(rows, path, query) for path in of_calls}
        owners = segments.segment_of(query.offsets_below(0, len(rows))) if query.levels else slice(None)
        lines = None if rows.lines is None else rows.lines[owners]
        listed = Rows(self.name, lists, lines, first_row=rows.first_row)
        listed.allows_empty_ids = self._table.is_vouched
        return ListedRows(cells, listed, offsets, self._table.has_places and not query.levels)

    def _of_lists(self, rows: Rows, path: str, query: nested.Found) -> Any:
        column, keys = self._paths[path]
        values = nested.whole_values(rows.columns[column], keys)
        if len(values) == len(rows) and query.levels:
            return nested.taken(values, segments.segment_of(query.offsets_below(0, len(rows))))
        if len(values) != len(query.values):
            raise InputError(f"{self.name}: {shown(path)} does not have one value for each query")
        return values

    def _leaves(self, rows: Rows, path: str) -> nested.Found:
        found = self._found(rows, path)
        if found.levels or path in self._roles.query or nested.first_filled(found.values) is not None:
            return found
        return nested.Found(
            [], (nested.Level(self._paths[path][1], np.zeros(len(rows) + 1, np.int64)),)
        )  # Every list is missing.

    def _check_form(self, rows: Rows, docs: nested.Found) -> None:
        """The roles were found from the first rows that have documents, and each block has to bear them out."""
        roles, doc = self._roles, shown(self._roles.doc[0])
        if not docs.levels:
            raise InputError(f"{self.name}: {doc} does not hold a list in each row")
        if self._needs_order and docs.levels[-1].form == "set":
            raise InputError(f"{self.name}: {doc} holds sets, which have no order; the run comes first")
        if self._needs_all and docs.levels[-1].form in ("object", "pairs") and len(docs.values):
            raise InputError(f"{self.name}: {doc} has numbers for some queries, and none for others")
        if roles.records and not self._table.is_thorough:
            column, keys = nested.split_path(self._table.names, roles.records)
            if not roles.keys.issuperset(nested.keys_among(nested.follow(rows.columns[column], keys).values)):
                raise InputError(f"{self.name}: the records of {shown(roles.records)} differ in their keys")

    def _shared_depth(self, path: str, found: nested.Found, docs: nested.Found) -> int:
        if self._paths[path][0] != self._paths[self._anchor][0]:
            return 0
        differ = (mine.keys != theirs.keys for mine, theirs in zip(found.levels, docs.levels, strict=False))
        return next((depth for depth, it in enumerate(differ) if it), min(len(found.levels), len(docs.levels)))

    def _aligned(self, rows: Rows, path: str, found: nested.Found, docs: nested.Found, above: int) -> Any:
        """A value for each document: from a list beside theirs, or from the key that several of them stand under."""
        depth = len(found.levels)
        is_above = self._shared_depth(path, found, docs) == depth > above
        if depth < len(docs.levels) and (is_above or (self._roles.spans_at and path in self._roles.doc)):
            return nested.taken(found.values, segments.segment_of(docs.offsets_below(depth, len(found.values))))
        if not len(docs.values) and not len(found.values):
            return found.values
        if depth != len(docs.levels):
            raise InputError(
                f"{self.name}: {shown(path)} does not hold a list in each row, as the documents' column does"
            )
        mine, theirs = (each.offsets_below(0, len(rows)) for each in (found, docs))
        if found is not docs and (differs := mine != theirs).any():
            what = "text" if path == self._roles.details.rows.get("text") else "number"
            raise rows.error(int(differs.argmax()) - 1, f"{shown(path)} does not have one {what} for each document")
        return found.values


def _without_padding(docs: Any) -> Bools | None:
    """As in the top-k matrix whose row a list may be, the whole number -1 is padding."""
    if isinstance(docs, list):
        return np.array([not isinstance(doc, int | np.integer) or doc != -1 for doc in docs]) if -1 in docs else None
    if not isinstance(docs, np.ndarray):
        if not str(docs.type).startswith("int") or docs.null_count:
            return None
        docs = to_numpy(docs)
    return docs != -1 if docs.min(initial=0) < 0 else None


def _cell(cells: Any, row: int) -> str:
    return shown(str(cells[row]))
