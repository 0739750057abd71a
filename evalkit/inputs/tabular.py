"""Runs and qrels from the columns of any table, a block at a time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError
from evalkit.core.parallel import map_ahead
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.core.stream import Piece, RunStream
from evalkit.inputs.cells import Cells, CellTable
from evalkit.inputs.guards.direction import (
    FEWEST_RISES_IN_TABLES,
    RankedScores,
    RankTrend,
    UnrankedValues,
    as_ordered_by,
)
from evalkit.inputs.guards.systems import OneSystem, TagWatch
from evalkit.inputs.roles import Roles

_FIRST_LOOK = 256


def table_run(table: CellTable, roles: Roles, rank_by: str | None) -> RunStream:
    """With no `rank_by`, the stream refuses at its end if the numbers run the wrong way."""
    column, meaning = ordering_column(table.name, roles, rank_by)
    trend = RankTrend() if rank_by is None and roles.rank and meaning in ("score", "distance") else None
    columns = [name for name in (roles.query, roles.doc, column, roles.rank if trend else None, *roles.tags) if name]
    tags = TagWatch(table, roles)

    def parse(cells_of: Callable[[], Cells]) -> Run:
        cells = cells_of()
        run = cells_run(table.name, cells, roles, column, meaning)
        tags.observe(cells, run.offsets)
        # The first rows nearly always settle it, and no other rank has to be read.
        if trend and not trend.has_fall:
            trend.observe(cells.take(np.arange(min(len(cells), _FIRST_LOOK))), roles, column or "", meaning)
        if trend and not trend.has_fall and len(cells) > _FIRST_LOOK and _scores_differ(run):
            trend.observe(cells, roles, column or "", meaning)
        return run

    def pieces() -> Iterator[Piece]:
        return (partial(parse, piece) for piece in table.pieces(list(dict.fromkeys(columns))))

    run = RunStream(table.name, pieces, table.notices)
    if trend:
        run = RankedScores(table.name, pieces, table.notices, trend, meaning)
    elif rank_by is None and meaning == "unnamed":
        run = UnrankedValues(table.name, pieces, table.notices, meaning, 1, _is_whole(table, column))
    elif rank_by is None and meaning in ("score", "distance"):
        run = UnrankedValues(table.name, pieces, table.notices, meaning, FEWEST_RISES_IN_TABLES)
    return OneSystem(run, tags.verify) if roles.tags else run


def ordering_column(name: str, roles: Roles, rank_by: str | None) -> tuple[str | None, str]:
    """The column that orders the documents, and whether it holds a `score`, `distance` or `rank` or is `unnamed`."""
    if rank_by == "file" or not (rank_by or roles.value or roles.rank):
        return None, "file"
    if rank_by == "rank" or not (rank_by or roles.value):
        column, meaning = roles.rank or roles.value, "rank"
    else:
        column, meaning = roles.value, rank_by or roles.meaning
    if column is None:
        raise InputError(f"{name}: has no {meaning} column to rank by; name it with --run-columns")
    return column, meaning


def cells_run(name: str, cells: Cells, roles: Roles, column: str | None, meaning: str) -> Run:
    if column is None:
        values = cells.row_numbers.astype(np.float64)
    else:
        values = cells.numbers(column, allow_infinite=True, what="the rank" if meaning == "rank" else "the score")
    queries, offsets = cells.stretches(roles.query, what="the query id")
    docs = cells.ids(roles.doc, what="the document id")
    return as_ordered_by(Run.from_groups(queries, offsets, docs, values, lines=cells.lines, name=name), meaning)


def table_qrels(table: CellTable, roles: Roles, grouped: bool = False) -> Qrels:
    """Subtopics or judgment groups are read only if `grouped`."""
    roles = roles if grouped else roles._replace(group=None, subgroup=None)
    columns = [name for name in (roles.query, roles.doc, roles.value, roles.group, roles.subgroup) if name]

    def parse(cells_of: Callable[[], Cells]) -> Qrels:
        part = cells_qrels(table.name, cells_of(), roles).compact()
        part.docs.hashes()  # The check and the index need them, and here the ids are in this core's cache.
        return part

    if not (parts := list(map_ahead(parse, table.pieces(list(dict.fromkeys(columns)))))):
        raise InputError(f"{table.name}: the qrels are empty")
    return Qrels.concatenate(parts).replace(notices=table.notices)


def cells_qrels(name: str, cells: Cells, roles: Roles) -> Qrels:
    grades = np.ones(len(cells)) if roles.value is None else cells.numbers(roles.value, what="the grade")
    docs = cells.ids(roles.doc, what="the document id")
    if roles.group:
        labels = (cells.ids(column, what="the group") for column in (roles.group, roles.subgroup) if column)
        queries = cells.ids(roles.query, what="the query id")
        return Qrels.from_grouped_rows(queries, docs, grades, *labels, lines=cells.lines, name=name)
    queries, offsets = cells.stretches(roles.query, what="the query id")
    return Qrels.from_groups(queries, offsets, docs, grades, lines=cells.lines, name=name)


def _scores_differ(run: Run) -> bool:
    return bool(segments.steps(run.scores, run.offsets, np.not_equal).any())


def _is_whole(table: CellTable, column: str | None) -> bool:
    """Whether the first numbers are spelled as ranks would be."""
    place = table.names.index(column or "")
    return all(row[place].isdecimal() for row in table.sample if len(row) == len(table.names))
