"""A paper's table of systems by collections and measures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evalkit.comparing import comparison_tables as tables
from evalkit.comparing.comparison import Comparison
from evalkit.comparing.grouped_latex import Column, latex_float
from evalkit.core.cell_text import flat_table
from evalkit.core.errors import counted, joined
from evalkit.core.result_table import Styled, Table, Value
from evalkit.core.results import Result

_TESTED = ("difference", "ci", "p", "p_adjusted", "significant", "verdict")


@dataclass(repr=False)
class CollectionsTable(Comparison):
    """A comparison on each of several collections. Each of its `comparisons` names its `collection`.

    Its JSON adds the `caption` and the `cells`, and its `method` has `baseline` and `correct_over`. A cell has a
    `collection` (null for the mean), `measure`, `run`, `value`, `text`, `best` and `marks`. CSV holds the cells, each
    with its test against the baseline.

    Attributes:
        summary: `{run: {measure: mean over the collections}}`, with None for a run that lacks one.
        collections: for each, its number of `queries`, its own `summary`, `measures`, `settings`, `model_labelled`.
        metadata: `{run: {column: value}}`, from the board file, as are `title` and `description`.
    """

    collections: dict[str, dict[str, Any]] = field(default_factory=dict)
    metadata: dict[str, dict[str, Value]] = field(default_factory=dict)
    title: str = ""
    description: str = ""

    @property
    def cells(self) -> list[dict[str, Any]]:
        """Each score: its `collection`, None for the mean, `measure`, `run`, `value`, `text`, `best` and `marks`."""
        return [
            {"collection": collection, "measure": label, "run": run}
            | {"value": cell.value, "text": cell.text, "best": cell.bold, "marks": cell.marks}
            for (collection, label), column in self._scores().items()
            for run, cell in zip(self.summary, column, strict=True)
        ]

    @property
    def caption(self) -> str:
        """All that a reader needs to understand the table."""
        method, labels = self.method, self._labels
        sizes = (f"{name} ({counted(each['queries'], 'query', 'queries')})" for name, each in self.collections.items())
        draws = f" ({method['n_resamples']:,} resamples, seed {method['seed']})" if method["n_resamples"] else ""
        sentences = [self.title, self.description, f"{joined(labels)} on {joined(sizes)}"]
        if by_model := [name for name, each in self.collections.items() if each["model_labelled"]]:
            sentences.append(f"The qrels of {joined(by_model)} are model-labelled, in whole or in part")
        if self.lower_is_better:
            sentences.append(f"On {joined(self.lower_is_better)}, lower is better")
        sentences.append(f"{tables.legend(self, method['baseline'])[:-1]}, by a {method['description']}{draws}")
        if 0 < len(method["percentiles"]) < len(labels):
            sentences.append(f"The test of {joined(method['percentiles'])} is a paired bootstrap")
        if len(self.collections) > 1:
            sentences.append("The mean counts each collection equally, and is not tested")
        if any(None in means.values() for means in self.summary.values()):
            sentences.append("A dash stands for a missing run; a system that lacks one has no mean")
        tested = {row["collection"] for row in self.comparisons}
        if untested := [name for name in self.collections if name not in tested]:
            sentences.append(f"Nothing is tested on {joined(untested, 'or')}")
        texts = (" ".join(sentence.split()) for sentence in sentences)
        return " ".join(text if text[-1] in ".?!" else f"{text}." for text in texts if text)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"cells": self.cells, "caption": self.caption}

    def to_table(self) -> Table:
        """A row for each of the `cells`, with its test against the baseline if there is one."""
        rows = [cell | {"collection": cell["collection"] or "(mean)"} for cell in self.cells]
        if self.method["all_pairs"]:
            return flat_table(rows)
        tests = {(row["collection"], row["measure"], row["run"]): row for row in self.comparisons}
        untested = dict.fromkeys(_TESTED) | {"ci": [None, None]}
        found = (tests.get((row["collection"], row["measure"], row["run"]), untested) for row in rows)
        return flat_table([row | {key: test[key] for key in _TESTED} for row, test in zip(rows, found, strict=True)])

    def sections(self) -> Sequence[Table | str]:
        columns = self._columns()
        names = [f"{column.group} {column.name}".strip() for column in columns]
        return [Table(names, list(zip(*(column.cells for column in columns), strict=True))), self.caption]

    def render(self, format: str = "table") -> str:
        if format == "latex":
            return latex_float(self._columns(), self.caption)
        return Result.render(_InTerminal(**vars(self)) if format == "table" else self, format)

    @property
    def _labels(self) -> list[str]:
        return list(next(iter(self.summary.values())))

    def _scores(self) -> dict[tuple[str | None, str], list[Styled]]:
        rows: dict[tuple[str | None, str], list[dict[str, Any]]] = defaultdict(list)
        for row in self.comparisons:
            rows[row["collection"], row["measure"]].append(row)
        summaries: dict[str | None, Any] = {name: each["summary"] for name, each in self.collections.items()}
        summaries |= {None: self.summary} if len(summaries) > 1 else {}
        return {
            (name, label): tables.paper_column(
                self, label, {run: means[label] for run, means in summary.items()}, rows[name, label]
            )
            for name, summary in summaries.items()
            for label in self._labels
        }

    def _columns(self) -> list[Column]:
        """With one measure, the caption names it, and the collections head the columns."""
        columns = [Column("", name, cells) for name, cells in tables.row_names(self)]
        for (collection, label), cells in self._scores().items():
            name = "Mean" if collection is None else collection
            columns.append(Column(name, label, cells, True) if len(self._labels) > 1 else Column("", name, cells, True))
        for key in dict.fromkeys(key for own in self.metadata.values() for key in own):
            values = [self.metadata.get(run, {}).get(key) for run in self.summary]
            columns.append(
                Column("", key, [Styled(each, f"{each}") if type(each) is float else each for each in values])
            )
        return columns


class _InTerminal(CollectionsTable):
    """With a heading of two lines, and with a star for the bold that it lacks."""

    def sections(self) -> Sequence[Table | str]:
        columns = [_with_stars(column) for column in self._columns()]
        header, body = [column.name for column in columns], list(zip(*(each.cells for each in columns), strict=True))
        if any(column.group for column in columns):
            header, body = [column.group for column in columns], [tuple(Styled(None, name) for name in header), *body]
        return [Table(header, body), self.caption.replace(" is in bold; ", " has a star; ", 1)]


def _with_stars(column: Column) -> Column:
    """Marks are padded to one width, so that the digits line up."""
    if not column.is_scores:
        return column
    cells = [cell for cell in column.cells if isinstance(cell, Styled)]
    width = max(len(cell.marks) for cell in cells)
    texts = (f"{'*' * cell.bold}{cell.text or '-'}{cell.marks:{width or ''}}" for cell in cells)
    starred = [Styled(cell.value, text) for cell, text in zip(cells, texts, strict=True)]
    return Column(column.group and column.group + " " * width, column.name + " " * width, starred)
