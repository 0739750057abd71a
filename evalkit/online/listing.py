"""A result that is a plain list of rows for another program: a schedule, assignments, interleaved lists."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evalkit.core.result_table import Cell, Table
from evalkit.core.results import Result, to_json
from evalkit.inputs.output import PathLike, open_output, table_format


@dataclass(repr=False)
class Listing(Result):
    """Rows under named columns.

    Attributes:
        name: The key of the rows in JSON: `assignments`, `periods` or `lists`.
        columns: Their names.
        rows: A tuple of values for each row.
    """

    name: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notices: list[str] = field(default_factory=list)

    def records(self) -> list[dict[str, Cell]]:
        """A dict for each row."""
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def to_dict(self) -> dict[str, Any]:
        return {self.name: self.records(), "notices": self.notices}

    def to_table(self) -> Table:
        return Table(self.columns, self.rows)

    def render(self, format: str = "table") -> str:
        if format != "json":
            return super().render(format)
        return f'{{"{self.name}": {self.to_table().to_json()}, "notices": {to_json(self.notices)}}}'

    def save(self, path: PathLike, *, force: bool = False, inputs: Sequence[object] = ()) -> None:
        """Write CSV, or TSV or a JSON list where the name says so."""
        format = table_format(path)
        text = self.to_table().to_json() if format == "json" else self.render(format)
        with open_output(path, force=force, inputs=inputs) as file:
            file.writelines([text.encode(), b"\n"])
