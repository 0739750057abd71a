"""The organiser's sheets: a roster as people save it, and CSV to hand back."""

from collections.abc import Sequence
from typing import NamedTuple

from evalkit.core.errors import InputError, LimitError, samples, shown
from evalkit.core.options import hint
from evalkit.core.result_table import Cell, Table
from evalkit.inputs.column_names import among, find_column, key, named_column, usual_names
from evalkit.inputs.file_types import container_of
from evalkit.inputs.files import InputFile
from evalkit.inputs.table_reader import InputTable, open_table
from evalkit_server.names import checked_team, team_key

_MOST_ROWS, _MOST_COLUMNS = 10_000, 100
# Names have spaces, so those separate nothing.
_SEPARATORS = "\t;,"


class Roster(NamedTuple):
    """`rows` has each row's team, and its cells of the other `columns`."""

    columns: list[str]
    rows: list[tuple[str, list[str]]]

    def spelled(self, known: dict[str, str]) -> "Roster":
        """With one spelling of each team: that of `known`, by its `team_key`, or else its first."""
        known = dict(known)
        return self._replace(rows=[(known.setdefault(team_key(team), team), cells) for team, cells in self.rows])

    def details(self) -> dict[str, dict[str, str]]:
        """By team, in the sheet's order."""
        members: dict[str, list[list[str]]] = {}
        for team, cells in self.rows:
            members.setdefault(team, []).append(cells)
        return {
            team: dict(zip(self.columns, map(_joined, zip(*rows, strict=True)), strict=True))
            for team, rows in members.items()
        }


def read_roster(file: InputFile, team_column: str) -> Roster:
    table = _open(file, team_column)
    names = list(filter(None, table.names))
    team = _team_column(table, names, team_column)
    if len(names) > _MOST_COLUMNS:
        raise LimitError(f"{file.name}: has more than a roster's limit of {_MOST_COLUMNS} columns")
    # A sheet of tokens is a roster too, and its secrets must not be stored.
    others = [named_column(names, name, file.name) for name in names if name != team and key(name) != "token"]
    rows = table.read([team, *others])
    if len(rows) > _MOST_ROWS:
        raise LimitError(f"{file.name}: has more than a roster's limit of {_MOST_ROWS:,} rows")
    found = []
    for row, cells in enumerate(
        zip(*(rows.text(name, allow_empty=True).to_pylist() for name in rows.names), strict=True)
    ):
        name, *details = cells
        if not name:
            raise rows.error(row, f"{shown(team)} is empty; write the team in every row, or delete this one")
        if name == team if table.has_header else among([name], "roster_team"):
            raise rows.error(row, f"{shown(name)} looks like a header; keep one, in the first line")
        try:
            found.append((checked_team(name), details))
        except InputError as error:
            raise rows.error(row, str(error)) from None
    return Roster(others, found)


def csv_of(columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
    """Excel takes UTF-8 for what it is only after a byte-order mark."""
    text = Table(columns, rows).render("csv") + "\n"
    return text if text.isascii() else "\ufeff" + text


def _open(file: InputFile, team_column: str) -> InputTable:
    if container_of(file) != "text":
        return open_table(file)
    from evalkit.inputs.formats.csv import CsvTable

    expected = [*usual_names("roster_team", "member"), *filter(None, [team_column])]
    table = CsvTable(file, expected, True, _SEPARATORS)
    names = list(filter(None, table.names))
    is_list = len(names) == 1 and not team_column and not among(names, "roster_team", "member")
    return CsvTable(file, [], False, _SEPARATORS) if is_list else table


def _team_column(table: InputTable, names: list[str], chosen: str) -> str:
    if chosen:
        return named_column(names, chosen, table.name)
    if len(names) == 1 or not table.has_header:
        return names[0]
    if found := find_column(names, "roster_team", table.name, hint("team_column")):
        return found
    fix = f"call one team, or name it with {hint('team_column')}"
    raise InputError(f"{table.name}: no column of teams among {samples(names, 20)}; {fix}")


def _joined(cells: Sequence[str]) -> str:
    return "; ".join(dict.fromkeys(filter(None, cells)))
