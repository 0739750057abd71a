"""What a metric's name asks for, and its totals by unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.errors import InputError, shown
from evalkit.inputs.column_names import key, named_column
from evalkit.inputs.table_reader import InputTable
from evalkit.online.log import Log
from evalkit.online.numbering import row_blocks
from evalkit.stats.samples import Sample

_CALL = re.compile(r"(?i)\s*(?:(sum|any|mean)\((.+)\)|count\(\*?\))\s*")


@dataclass(frozen=True)
class Metric:
    """`kind` is `mean` (per row), `ratio` (of two totals), or per unit `sum`, `any` or `count`."""

    label: str
    kind: str
    columns: tuple[str, ...]

    def terms(self, log: Log) -> tuple[Array | None, Array | None]:
        """What each row adds above and below the line. None stands for 1."""
        columns = [log.amounts(name) for name in self.columns]
        if self.kind in ("ratio", "any") and np.fmin.reduce(columns[-1]) < 0:
            place = "a denominator" if self.kind == "ratio" else "the column of any()"
            raise log.error(int((columns[-1] < 0).argmax()), f"{shown(self.columns[-1])} is negative, but is {place}")
        if log.missing == "skip" and columns and (is_empty := np.isnan(sum(columns, 0.0))).any():
            columns = [np.where(is_empty, 0.0, column) for column in columns]
            if self.kind != "ratio":
                return columns[0], 1.0 - is_empty
        return columns[0] if columns else None, columns[1] if self.kind == "ratio" else None

    def totals(self, log: Log, totals: "Totals") -> tuple[Array, Array]:
        """Each unit's sums above and below the line. Per unit, the one below only says whether it has a value."""
        above, below = self.terms(log)
        is_one = below is None and self.kind in ("sum", "any")
        return (sums := totals.of(above)), np.broadcast_to(1.0, len(sums)) if is_one else totals.of(below)

    def sample(self, above: Array, below: Array, units: Ints) -> Sample:
        """These units, from the totals of all."""
        totals = (above[units] > 0).astype(np.float64) if self.kind == "any" else above[units]
        is_weighted = self.kind == "ratio" or (self.kind == "mean" and _distinct(below).max() > 1)
        return Sample(totals, below[units] if is_weighted else None)

    def measured(self, below: Floats, units: Ints) -> Ints:
        """Those of the units that have a value. In a ratio, 0 of 0 is one."""
        return units if self.kind == "ratio" or _distinct(below).min() > 0 else units[below[units] > 0]


def _distinct(values: Floats) -> Floats:
    """One element stands for all of a broadcast constant."""
    return values if values.strides[0] else values[:1]


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def mentioned_columns(labels: Sequence[str]) -> list[str]:
    """Names that may be columns, which tell a header from the titles above it."""
    return [part for label in labels for part in (label, *re.split(r"[/()]", label)) if part]


def parse_metric(label: str, sheet: InputTable, unit: str | None = None) -> Metric:
    """A column of that very name comes first, whatever characters it has."""

    def column(name: str) -> str:
        return named_column(sheet.names, name.strip(), sheet.name)

    def is_column(name: str) -> bool:
        return key(name) in map(key, sheet.names)

    if label.casefold() in map(str.casefold, sheet.names):
        return Metric(label, "mean", (column(label),))
    if call := _CALL.fullmatch(label):
        return Metric(label, call[1].lower(), (column(call[2]),)) if call[1] else Metric(label, "count", ())
    cuts = [(label[: slash.start()], label[slash.end() :]) for slash in re.finditer("/", label)]
    if not cuts:
        return Metric(label, "mean", (column(label),))
    above, below = map(column, next((cut for cut in cuts if all(map(is_column, cut))), cuts[0]))
    return Metric(label, "sum", (above,)) if below == unit else Metric(label, "ratio", (above, below))


def parse_metrics(
    labels: Sequence[str], sheet: InputTable, keys: Sequence[str], unit: str | None = None
) -> list[Metric]:
    metrics = [parse_metric(label, sheet, unit) for label in labels]
    for metric in metrics:
        if clash := set(metric.columns) & set(keys):
            raise InputError(f"{shown(clash.pop())} places the rows, so it cannot be measured too")
    return metrics


class Totals:
    """Sums of rows' terms by unit. `codes` is None where each row is a unit."""

    def __init__(self, codes: Array | None, size: int) -> None:
        self._codes, self._size = codes, size
        self._known: dict[int, tuple[Array | None, Floats]] = {}

    def of(self, terms: Array | None) -> Array:
        if self._codes is None:
            return np.broadcast_to(1.0, self._size) if terms is None else terms
        # Metrics share columns. The terms are kept so that their id is not used again.
        if id(terms) not in self._known:
            sums = np.zeros(self._size)
            # Unlike bincount, this needs no copy of all the terms as floats.
            for rows in row_blocks(len(self._codes)):
                np.add.at(sums, self._codes[rows], 1.0 if terms is None else terms[rows].astype(np.float64, copy=False))
            self._known[id(terms)] = terms, sums
        return self._known[id(terms)][1]
