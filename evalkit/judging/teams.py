"""Which team each run comes from."""

import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.inputs.column_names import find_column, require_column, usual_names
from evalkit.inputs.groups_and_weights import one_spelling
from evalkit.inputs.run_names import without_suffixes
from evalkit.inputs.table_reader import open_table


def teams_of(runs: Collection[str], source: Any, encoding: str | None, notices: list[str]) -> list[str]:
    """From `{run: team}`, `{team: [run, ...]}` or a table. A run goes by its name or by its file's."""
    where = os.fspath(source) if isinstance(source, str | os.PathLike) else "teams"
    rows = list(_from_mapping(source) if isinstance(source, Mapping) else _from_table(source, encoding, where))
    teams: dict[str, str] = {}
    unknown = []
    for (place, given, _), team in zip(rows, one_spelling([team for *_, team in rows]), strict=True):
        names = (given, without_suffixes(given), without_suffixes(os.path.basename(given)))
        if (run := next((name for name in names if name in runs), None)) is None:
            unknown.append(given)
        elif not team:
            raise InputError(f"{place}: {shown(run)} has no team")
        elif teams.setdefault(run, team) != team:
            raise InputError(f"{place}: {shown(run)} is in both {shown(teams[run])} and {shown(team)}")
    if missing := [run for run in runs if run not in teams]:
        listed = f"; it lists {samples(unknown)} instead" * bool(unknown)
        raise InputError(
            f"{where}: {counted(len(missing), 'run has', 'runs have')} no team: {samples(missing)}{listed}; "
            "give a row of run and team for each, with the run named as its file is"
        )
    if unknown:
        notices.append(
            f"{where}: {counted(len(unknown), 'listed run was', 'listed runs were')} not given, so what they added "
            f"to the pool is not known: {samples(unknown)}"
        )
    return [teams[run] for run in runs]


def _from_mapping(source: Mapping[Any, Any]) -> Iterator[tuple[str, str, str]]:
    for name, value in source.items():
        if isinstance(value, Collection) and not isinstance(value, str):
            yield from (("teams", str(run), str(name)) for run in value)
        else:
            yield "teams", str(name), "" if value is None or value != value else str(value)


def _from_table(source: Any, encoding: str | None, where: str) -> Iterator[tuple[str, str, str]]:
    expect = usual_names("tag", "loose_tag", "run_team")
    table = open_table(source, expect=expect, header=None, name=where, encoding=encoding)
    columns = list(filter(None, table.names))
    if table.has_header and len(columns) > 1 and (len(columns) > 2 or find_column(columns, "run_team", where)):
        team = require_column(columns, "run_team", where)
        others = [name for name in columns if name != team]
        columns = [others[0] if len(others) == 1 else require_column(others, "tag", where), team]
    if len(columns) != 2:
        raise InputError(f"{where}: expected two columns, a run and its team, or a header that names run and team")
    rows = table.read(columns)
    cells = zip(*(rows.text(column, allow_empty=True).to_pylist() for column in columns), strict=True)
    for row, (run, team) in enumerate(cells):
        yield str(rows.error(row, "")).removesuffix(": "), run.strip(), team.strip()
