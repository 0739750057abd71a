"""Lists of texts or of spans that a table holds as JSON in its cells, as Chroma's questions do."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

from evalkit.core.errors import InputError, LimitError, shown
from evalkit.inputs.column_names import among
from evalkit.inputs.roles.details import TEXT_LISTS
from evalkit.inputs.table import InputTable, Rows

# Python prints a list of texts with single quotes, which is no JSON. The roles refuse such a column if they need it.
_LIST = re.compile(r"""\[\s*["{]""")


def with_json_lists(table: InputTable) -> InputTable:
    """A column that is called as such lists are, and has a cell that starts as one, must have one in every cell."""
    named = among(table.names, *TEXT_LISTS.values()) if table.has_header and not table.is_vouched else []
    lists = [name for name in named if not table.holds_lists(name) and _has_json(table, name)]
    return _JsonCells(table, lists) if lists else table


def _has_json(table: InputTable, column: str) -> bool:
    # The column may turn out not to be needed, so its faults are left to whatever reads it.
    lenient = copy(table)
    lenient.faults, lenient.witnesses = [], [column]
    cells = (cell for piece in lenient.pieces([column]) for cell in piece().column(column).to_pylist())
    return any(isinstance(cell, str) and _LIST.match(cell) for cell in cells)


class _JsonCells(InputTable):
    def __init__(self, table: InputTable, lists: Sequence[str]) -> None:
        super().__init__(table.name, table.names)
        self.format, self.notices, self._table, self._lists = table.format, table.notices, table, lists

    def holds_lists(self, column: str) -> bool:
        return column in self._lists or self._table.holds_lists(column)

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        self._table.faults, self._table.witnesses = self.faults, self.witnesses
        return (self.piece(self._parsed, piece) for piece in self._table.pieces(columns))

    def _parsed(self, piece: Callable[[], Rows]) -> Rows:
        rows = piece()
        lists = {
            name: [_list_in(cell, rows, row, name) for row, cell in enumerate(rows.column(name).to_pylist())]
            for name in self._lists
            if name in rows.columns
        }
        return Rows(self.name, {**rows.columns, **lists}, rows.lines, first_row=rows.first_row, decimal=rows.decimal)


def _list_in(cell: str | None, rows: Rows, row: int, column: str) -> list[Any]:
    from evalkit.inputs.json_text import parse_json

    try:
        if isinstance(items := parse_json(cell or "[]", rows.name), list):
            return items
    except LimitError:
        raise
    except InputError:
        pass
    cause = f"{shown(column)} holds lists as text, but {shown(str(cell))} is not a list in JSON"
    raise rows.error(row, f"{cause}; save the table as JSON Lines or Parquet")
