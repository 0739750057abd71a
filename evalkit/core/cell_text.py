"""How intervals, p-values and JSON rows stand in a table."""

import math
from collections.abc import Sequence
from typing import Any

from evalkit.core.result_table import Cell, Styled, Table


def flat_table(rows: Sequence[dict[str, Any]], columns: Sequence[str] = ()) -> Table:
    """JSON keys as columns, with an interval such as `ci` as `ci_low` and `ci_high`."""

    def flat(row: dict[str, Any]) -> dict[str, Any]:
        parts = (
            zip((f"{key}_low", f"{key}_high"), value, strict=True) if key.split("_")[-1] == "ci" else [(key, value)]
            for key, value in row.items()
        )
        return dict(item for part in parts for item in part)

    names = list(columns or flat(rows[0]))
    return Table(names, [[row[name] for name in names] for row in map(flat, rows)])


def grade_cell(grade: float) -> int | float | None:
    """As people type it: 2 for 2.0, and nothing for NaN."""
    return None if math.isnan(grade) else int(grade) if grade.is_integer() else grade


def number_cell(value: float | None, spec: str) -> Cell:
    return None if value is None or math.isnan(value) else Styled(value, format(value, spec))


def interval_cell(ci: Sequence[float | None], spec: str = "z.4f") -> Cell:
    """An end that is None is open."""
    low, high = ci
    ends = (-math.inf if low is None else low, math.inf if high is None else high)
    if (low is None and high is None) or any(map(math.isnan, ends)):
        return None
    texts = (format(end, spec) if math.isfinite(end) else format(end, "+") for end in ends)
    return Styled(None, f"[{', '.join(texts)}]")


def interval_heading(confidence_level: float) -> str:
    return f"{100 * confidence_level:.10g}% CI"


def p_cell(p: float | None, mark: str = "") -> Cell:
    return None if p is None or math.isnan(p) else Styled(p, ("<0.0001" if p < 0.00005 else f"{p:.4f}") + mark)


def size_text(value: float) -> str:
    """How large a difference is, for a sentence. A small one does not read as 0."""
    return f"{abs(value):.4f}" if abs(value) >= 1e-3 else f"{abs(value):.2g}"
