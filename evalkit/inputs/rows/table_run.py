"""A run from the columns of any table, a block at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import numpy as np

from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.core.options import hint
from evalkit.core.run import Run
from evalkit.core.stream import Piece, RunStream, WholeQueries
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles, find_roles
from evalkit.inputs.rows import flattening
from evalkit.inputs.rows.call_log import CallLog
from evalkit.inputs.rows.details import read_details
from evalkit.inputs.rows.id_columns import doc_ids, query_ids
from evalkit.inputs.system_vetoes import count_tags, judge_tags, second_list
from evalkit.inputs.table import InputTable, Rows, on_all_keys
from evalkit.inputs.vetoes import (
    ARE_SEVERAL,
    MANY_STEPS,
    Claim,
    RunCounts,
    Veto,
    count_run,
    counts_up,
    direction_hints,
    judge_run,
    total,
)
from evalkit.inputs.vetted_run import VettedRun

_MOST_TAGS = 100
# From a table with a row to each document, its roles and its column of numbers, to one that is read in its place.
Wrap: TypeAlias = Callable[[InputTable, Roles, str | None], InputTable]


def claim_of(name: str, roles: Roles, rank_by: str | None) -> Claim:
    """With the column that orders the documents."""
    is_shared = rank_by == "distance" and ARE_SEVERAL.get()
    is_stated, is_in_order = bool(rank_by and not is_shared), roles.claim.is_in_order and not rank_by
    claim = roles.claim._replace(is_stated=is_stated, is_shared=is_shared, is_in_order=is_in_order)
    if rank_by == "file" or not (roles.value or roles.rank or (rank_by and not roles.is_listed)):
        return claim._replace(meaning="file")
    if rank_by == "rank" or not (rank_by or roles.value):
        has_ranks = bool(roles.rank) or claim.meaning == "unnamed"
        claim = claim._replace(meaning="rank", column=roles.rank or roles.value, has_ranks=has_ranks)
        claim = claim._replace(is_stated=claim.is_stated and has_ranks)
    elif claim.meaning == "either" and not rank_by:
        fix = direction_hints()
        raise InputError(f"{name}: {shown(roles.value or '')} is named as the score, but called a distance; {fix}")
    else:
        claim = claim._replace(meaning=rank_by or claim.meaning, column=roles.value)
    if claim.column is None:
        raise InputError(f"{name}: has no {claim.meaning} column to rank by; name it with {hint('run_columns')}")
    return claim


def witness_of(roles: Roles, claim: Claim) -> str | None:
    """The ranks that stand beside the numbers, if the vetoes need them."""
    return None if claim.is_stated or claim.is_in_order or claim.meaning in ("rank", "file") else roles.rank


def columns_of(roles: Roles, claim: Claim, witness: str | None = None) -> list[str]:
    number = claim.column if claim.meaning != "file" else None
    named = *roles.query, *roles.doc, number, witness or witness_of(roles, claim), *roles.tags
    return list(dict.fromkeys(filter(None, named)))


def rows_run(rows: Rows, roles: Roles, claim: Claim, witness: str | None, details: Mapping[str, str] = {}) -> Run:
    """With its numbers as they stand. If there are none, they count the rows."""
    docs = doc_ids(rows, roles.doc, roles.has_only_texts)
    if claim.meaning != "file" and claim.column:
        values = rows.numbers(
            claim.column, allow_infinite=True, what=f"the {claim.meaning.replace('unnamed', 'score')}"
        )
    else:
        values = rows.row_numbers.astype(np.float64)
    ranks = rows.ranks(witness) if witness else None
    queries, offsets = query_ids(rows, roles.query)
    fields = {"ranks": ranks, "keeps_order": claim.is_in_order, "details": read_details(rows, details)}
    return Run.from_groups(queries, offsets, docs, values, lines=rows.lines, name=rows.name, **fields)


def tagged_run(rows: Rows, roles: Roles, column: str) -> Run:
    """As `count_tags` takes it."""
    tags, offsets = rows.labels(column)
    ranks = np.nan_to_num(rows.ranks(roles.rank).astype(np.float64)) if roles.rank else np.zeros(len(rows))
    per_row = tags.take(np.arange(len(tags)).repeat(np.diff(offsets)))
    return Run.from_groups(*query_ids(rows, roles.query), per_row, ranks, lines=rows.lines)


def flat(table: InputTable, roles: Roles, claim: Claim) -> InputTable:
    """With a row to each document."""
    return flattening.flat(table, roles, needs_order=True, needs_all=not claim.column and not claim.is_stated)


class TableRun(VettedRun):
    """`tags` holds, for each column of them, the first line of each of the first few."""

    def __init__(self, table: InputTable, reading: Reading, wrap: Wrap | None = None) -> None:
        self._reading, self._wrap = reading, wrap
        self._kept: set[str] = set()
        on_all_keys(table, self._open)

    def _open(self, table: InputTable) -> None:
        chosen = self._reading.columns("run")
        self.roles = roles = self._roles_of(table, chosen).ranked_by(self._reading.rank_by)
        claim = claim_of(table.name, roles, self._reading.rank_by)
        self.source, self.table = table, flat(table, roles, claim)
        table.witnesses = roles.tags
        if self._wrap:
            self.table = self._wrap(self.table, roles, claim.column)
        self.tags: dict[str, dict[str, int]] = {column: {} for column in roles.tags}
        self._queries: dict[int, Ids] = {}
        self._log = CallLog(table.name, roles, "latency" in chosen) if roles.details.of_calls else None
        origin = roles.origin(table, "run", chosen)._replace(
            options=self._reading.options("run") if any(self._reading) else {}
        )
        super().__init__(
            (WholeQueries if roles.is_listed else RunStream)(table.name, self._pieces, table.notices), claim, origin
        )
        if claim.meaning == "unnamed":
            with suppress(InputError):  # Reading will say why.
                first = next(filter(len, (piece() for piece in self._pieces())), None)
                self.direction = "rank" if first and counts_up(first.values, first.offsets) else "score"

    def _roles_of(self, table: InputTable, chosen: dict[str, str]) -> Roles:
        return find_roles(table, "run", chosen)

    def keep_details(self, names: Collection[str]) -> None:
        self._kept |= set(names)

    def recover(self) -> bool:
        if table := self.source.look_further():
            self._open(table)
            return True
        if self.claim.is_in_order and self.claim.meaning != "file":
            self.claim, self.direction = self.claim._replace(meaning="file"), "file"
            return True
        # Several systems, or columns in other places, also bring documents that come twice.
        try:
            self._veto_systems()
            if self.claim.needs_counted_ranks and not self.claim.is_stated:
                counts = total(self.rows.map_blocks(partial(count_run, claim=self.claim)))
                if veto := judge_run(self.name, counts, self.claim).veto:
                    self.refuse(veto)
        except InputError as error:
            if isinstance(error, Veto):
                raise
        return False

    def finish(self) -> None:
        self._veto_systems()
        if self._log:
            calls, veto, notices = self._log.settle(self._reading.failed)
            self.origin = self.origin._replace(calls=calls)
            self.notices += [notice for notice in notices if notice not in self.notices]
            if veto:
                self.refuse(veto)

    def _veto_systems(self) -> None:
        if veto := second_list(self.name, [self._queries[number] for number in sorted(self._queries)]):
            self.refuse(veto)
        roles = self.roles
        for column in (column for column, seen in self.tags.items() if len(seen) > 1):
            columns = list(dict.fromkeys(filter(None, (*roles.query, roles.rank, column))))

            def pieces(columns: list[str] = columns, column: str = column) -> Iterator[Piece]:
                return (
                    partial(lambda rows: tagged_run(rows(), roles, column), it) for it in self.table.pieces(columns)
                )

            counts = total(RunStream(self.name, pieces).map_blocks(count_tags))
            if veto := judge_tags(self.name, column, counts, "tag" in self.origin.chosen):
                self.refuse(veto)

    def _pieces(self) -> Iterator[Piece]:
        roles, claim = self.roles, self.claim
        is_checking = self.vetoes is not None and claim.meaning in ("score", "distance")
        witness = roles.rank if is_checking else witness_of(roles, claim)
        wanted = self._kept | self.origin.columns.keys()
        details = {role: path for role, path in roles.details.rows.items() if role in wanted}
        if details.get("first_page") == details.get("last_page"):
            details.pop("last_page", None)  # A lone page makes no row a part of its document.
        columns = list(dict.fromkeys([*columns_of(roles, claim, witness), *details.values(), *roles.details.of_calls]))

        def parse(place: int, piece: Callable[[], Rows]) -> Run:
            rows = self._log.note(place, piece()) if self._log else piece()
            for column, seen in self.tags.items():
                tags, offsets = rows.labels(column)
                for tag, row in zip(tags.take(slice(_MOST_TAGS)), offsets.tolist(), strict=False):
                    if tag in seen or len(seen) < _MOST_TAGS:
                        seen[tag] = min(seen.get(tag, 1 << 62), int(rows.row_numbers[row]))
            if roles.is_listed:
                self._queries[place] = query_ids(rows, roles.query)[0]
            return rows_run(rows, roles, claim, witness, details)

        return (partial(parse, *numbered) for numbered in enumerate(self.table.pieces(columns)))


def reads_as_ranks(table: InputTable) -> bool:
    """Qrels with no header are refused if their third column counts up in every query, as a run's ranks do, over at
    least {MANY_STEPS} steps.

    This tells whether a table is such a run: `query document rank`, with or without scores.
    """
    if (
        table.has_header
        or len(table.names) not in (3, 4)
        or not table.sample
        or table.sample[0][2:3] not in (["0"], ["1"])
    ):
        return False
    roles, claim = Roles(("1",), ("2",), "3"), Claim("unnamed", "3")

    def pieces() -> Iterator[Piece]:
        return (partial(lambda rows: rows_run(rows(), roles, claim, None), it) for it in table.pieces(["1", "2", "3"]))

    def count(run: Run) -> RunCounts:
        if run.repeats() is not None:
            raise InputError("a document comes twice")
        return count_run(run, claim)

    with suppress(InputError, StopIteration):
        if counts_up((first := next(pieces())()).values, first.offsets):
            counts = total(RunStream(table.name, pieces).map_blocks(count))
            return not counts.not_counting_up and counts.steps >= MANY_STEPS
    return False
