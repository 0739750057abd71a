"""A sample of a pool, as the sheet that people fill in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalkit.core.arrays import Floats
from evalkit.core.cell_text import grade_cell
from evalkit.core.errors import counted
from evalkit.core.result_table import ColumnRows, Table
from evalkit.core.results import Result
from evalkit.inputs.column_names import SAMPLE_DESIGN
from evalkit.inputs.sample_sheet import Design


@dataclass(repr=False, eq=False)
class Sample(Result):
    """The documents to judge, in random order. Fill in the `grade` of `to_pandas()`, or of the written sheet."""

    design: Design
    grades: Floats
    settings: dict[str, Any]
    notices: list[str]
    # The columns that people added to the earlier rounds.
    added: dict[str, list[str]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(self.design.drawn)

    @property
    def documents(self) -> dict[str, list[str]]:
        """`{query: [document]}`."""
        documents: dict[str, list[str]] = {}
        for query, doc in zip(*self._pairs(), strict=True):
            documents.setdefault(query, []).append(doc)
        return documents

    @property
    def overview(self) -> str:
        design = self.design
        new, queries = self.size - design.settled, counted(len(design.pool.queries), "query", "queries")
        kept = f", after the {design.settled:,} of the earlier sample" * bool(design.settled)
        pool = f"a pool of {len(design.pool):,} for {queries}"
        return f"{counted(new, 'document')} to judge{kept}, drawn from {pool}. Fill in the grades from the top."

    def to_dict(self) -> dict[str, Any]:
        rows = self.to_table().records()
        return {"sample": rows, "size": self.size, "settings": self.settings, "notices": self.notices}

    def to_table(self) -> Table:
        grades = list(map(grade_cell, self.grades.tolist()))
        columns = ColumnRows(*self._pairs(), grades, self.design.cells(), *self.added.values())
        return Table(["query", "doc", "grade", SAMPLE_DESIGN, *self.added], columns)

    def sections(self) -> Sequence[Table | str]:
        return [Table(["query", "doc"], ColumnRows(*self._pairs())), self.overview]

    def pieces(self, format: str) -> Iterator[str]:
        yield self.render(format)

    def _pairs(self) -> tuple[list[str], list[str]]:
        pool, drawn = self.design.pool, self.design.drawn
        return pool.row_queries().take(drawn).tolist(), pool.docs.take(drawn).tolist()
