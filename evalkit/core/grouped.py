"""Rows of (query, document, number), grouped by query: what a run and qrels have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Bools, Floats, Ints
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.core.origin import MADE


class Grouped:
    """Query i of the distinct `queries` has rows `offsets[i]:offsets[i + 1]`, in the order of the input.

    `name`, `lines` and `origin` say where the rows came from, for messages. Nothing is changed in place.
    Where a row is only a part of its document, `details` has columns for its `start` and `end`, its `first_page` and
    `last_page`, or its `text`. A run's may also have a `title`.
    """

    value_name = "value"
    details: Mapping[str, Array] = {}

    def __init__(
        self, queries: Ids, offsets: Ints, docs: Ids, values: Floats, *, lines: Ints | None = None, name: str = ""
    ) -> None:
        self.queries, self.offsets, self.docs, self.values = queries, offsets, docs, values
        self.lines = lines
        self.name = name or type(self).__name__.lower()
        self.notices: list[str] = []
        self.origin = MADE

    @classmethod
    def from_rows(
        cls, queries: Ids, docs: Ids, values: Floats, *, lines: Ints | None = None, name: str = "", **fields: object
    ) -> Self:
        """From three columns of equal length, in any order."""
        offsets = segments.offsets_at(queries.changes())
        return cls.from_groups(queries.take(offsets[:-1]), offsets, docs, values, lines=lines, name=name, **fields)

    @classmethod
    def from_groups(
        cls,
        queries: Ids,
        offsets: Ints,
        docs: Ids,
        values: Floats,
        *,
        lines: Ints | None = None,
        name: str = "",
        **fields: object,
    ) -> Self:
        """Like the constructor, but checks the values and joins the groups of a query that comes more than once."""
        grouped = cls(queries, offsets, docs, values.astype(np.float64, copy=False), lines=lines, name=name)
        vars(grouped).update(fields)
        if len(values) and np.isnan(values.min()):
            raise grouped.refusal(int(np.isnan(values).argmax()), f"the {cls.value_name} is not a number")
        return grouped._join_repeated_queries()

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        lines = [part.lines for part in parts if part.lines is not None]
        whole = parts[0].replace(
            queries=Ids.concatenate([part.queries for part in parts]),
            offsets=segments.offsets_of(np.concatenate([part.sizes for part in parts])),
            docs=Ids.concatenate([part.docs for part in parts]),
            values=np.concatenate([part.values for part in parts]),
            lines=np.concatenate(lines) if len(lines) == len(parts) else None,
            details=_joined_details([part.details for part in parts if len(part)]),
        )
        return whole._join_repeated_queries()

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}: {len(self.queries):,} queries, {len(self):,} rows>"

    @property
    def sizes(self) -> Ints:
        """How many rows each query has."""
        return segments.sizes_of(self.offsets)

    def replace(self, **fields: object) -> Self:
        """A copy with these attributes changed. It shares all the others."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **fields)
        return changed

    def take(self, rows: Ints | slice, offsets: Ints, queries: Ids | None = None) -> Self:
        """These rows, grouped by `offsets`. Every way of selecting or reordering rows goes through here."""
        return self.replace(
            queries=self.queries if queries is None else queries,
            offsets=offsets,
            docs=self.docs.take(rows),
            values=self.values[rows],
            lines=None if self.lines is None else self.lines[rows],
            details=self.details and {name: column[rows] for name, column in self.details.items()},
        )

    def keep(self, wanted: Bools) -> Self:
        """The wanted rows. A query that loses all its rows stays."""
        rows = wanted.nonzero()[0]
        return self.take(rows, rows.searchsorted(self.offsets))

    def select(self, queries: Ints) -> Self:
        """The queries with these numbers, in this order, with all their rows."""
        rows, offsets = segments.select(self.offsets, queries)
        return self.take(rows, offsets, self.queries.take(queries))

    def span(self, first: int, stop: int) -> Self:
        """Queries `first` up to `stop`, sharing memory."""
        offsets = self.offsets[first : stop + 1]
        return self.take(slice(offsets[0], offsets[-1]), offsets - offsets[0], self.queries.take(slice(first, stop)))

    def compact(self) -> Self:
        """The same, letting go of the text that it was read from."""
        return self.replace(queries=self.queries.compact(), docs=self.docs.compact())

    def repeats(self) -> tuple[Ints, Ints] | None:
        """The rows whose query, document and span came before, and the row where each came first."""
        keys = np.arange(len(self.queries), dtype=np.uint64).repeat(self.sizes)
        keys += self.hashes()
        # Rankings of one length, as most runs have, are sorted in half the time one by one.
        is_even = len(self) and (self.sizes == self.offsets[1]).all()
        (keys.reshape(len(self.queries), -1) if is_even else keys).sort()
        if not (keys[1:] == keys[:-1]).any():
            return None
        order = self.docs.order(self.offsets)
        is_first = self.docs.take(order).changes()
        for column in self._bounds():
            is_first[self.offsets[:-1][self.sizes > 0]] = True
            alike = segments.offsets_at(is_first)
            if (sorting := segments.order_descending(column[order], alike)) is not None:
                order = order[sorting]
            is_first = segments.changes(column[order], alike)
        is_first[self.offsets[:-1][self.sizes > 0]] = True
        groups = segments.offsets_at(is_first)
        first = order[groups[:-1]].repeat(segments.sizes_of(groups))
        return None if is_first.all() else (order[~is_first], first[~is_first])

    def refuse_repeats(self) -> None:
        """Raise an `InputError` if a query lists a document twice."""
        if (repeats := self.repeats()) is not None:
            raise self.refusal(int(repeats[0][0]), "listed twice", int(repeats[1][0]))

    def hashes(self) -> Array:
        """Of each row's document and span."""
        hashes = self.docs.hashes()
        for column in self._bounds():
            hashes = (hashes + column.view(np.uint64).byteswap()) * np.uint64(0x9E3779B97F4A7C15)
        return hashes

    @property
    def span_names(self) -> tuple[str, ...]:
        """The `details` that let a document have several rows, if any."""
        if "start" in self.details:
            return "start", "end"
        return ("first_page", "last_page") if "last_page" in self.details else ()

    def _bounds(self) -> list[Floats]:
        return [np.nan_to_num(self.details[name], nan=-1) + 0.0 for name in self.span_names]

    def row_queries(self) -> Ids:
        """Each row's query id."""
        return self.queries.take(segments.segment_of(self.offsets))

    def query_of(self, row: int) -> str:
        """The query id of one row."""
        return self.queries[int(self.offsets.searchsorted(row, "right")) - 1]

    def refusal(self, row: int, cause: str, earlier_row: int | None = None) -> InputError:
        """An error that names the file, lines, document and query of a row."""
        place = self.name
        if self.lines is not None and earlier_row is None:
            place += f", line {self.lines[row]}"
        elif self.lines is not None:
            place += f", lines {self.lines[earlier_row]} and {self.lines[row]}"
        return InputError(f"{place}: document {shown(self.docs[row])}, query {shown(self.query_of(row))}: {cause}")

    def to_dict(self) -> dict[str, dict[str, float]]:
        if self.span_names and self.replace(details={}).repeats() is not None:
            raise InputError(f"{self.name}: a dict cannot hold several spans of one document; use to_pandas()")
        docs, values, offsets = self.docs.tolist(), self.values.tolist(), self.offsets.tolist()
        return {
            query: dict(zip(docs[start:stop], values[start:stop], strict=True))
            for query, start, stop in zip(self.queries.tolist(), offsets, offsets[1:], strict=False)
        }

    def to_pandas(self) -> Any:
        """A row for each document: `query_id`, `doc_id`, its `score`, `rank` or `relevance`, and any span or text."""
        import pandas

        ids = {"query_id": self.row_queries(), "doc_id": self.docs}
        return pandas.DataFrame({name: each.to_arrow().to_pandas() for name, each in ids.items()} | self._columns())

    def _columns(self) -> dict[str, Any]:
        return {name: whole_if_possible(column) for name, column in self.details.items()}

    def _join_repeated_queries(self) -> Self:
        if not may_repeat([self.queries]):
            return self
        order, groups = self.queries.grouping()
        queries = self.queries.take(order[groups[:-1]])
        if (order[1:] > order[:-1]).all():
            return self.take(slice(None), self.offsets[groups], queries)  # They were neighbours: no row moves.
        rows, offsets = segments.select(self.offsets, order)
        return self.take(rows, offsets[groups], queries)


def whole_if_possible(column: Array) -> Array:
    is_whole = column.dtype == np.float64 and (np.abs(column) < 2**53).all() and not (column % 1).any()
    return column.astype(np.int64) if is_whole else column


def _joined_details(parts: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    shared = [name for name in (parts[0] if parts else ()) if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in shared}


def may_repeat(columns: Sequence[Ids]) -> bool:
    """False if no id stands twice in these columns; true if one almost certainly does."""
    hashes = np.concatenate([ids.hashes() for ids in columns])
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())
