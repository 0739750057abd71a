"""An experiment's numbers and methods, as people read them."""

import math
from collections.abc import Sequence
from typing import Any

from evalkit.core.cell_text import interval_cell, interval_heading, number_cell, p_cell
from evalkit.core.errors import joined
from evalkit.core.result_table import Cell, Table
from evalkit.online.methods import METHODS


def sides_text(alternative: str) -> str:
    return "Two-sided" if alternative == "two-sided" else f"One-sided ({alternative})"


def tests_text(rows: Sequence[dict[str, Any]], alternative: str) -> str:
    tests = dict.fromkeys(row["test"] for row in rows)
    titles = [METHODS[test].title for test in tests if test != "welch" or "delta" not in tests]
    return f"{sides_text(alternative)} {joined(titles)}"


def outcome(row: dict[str, Any]) -> str:
    """How a comparison came out for its arm. Only a stated direction makes `higher` or `lower` `better` or `worse`."""
    if row["no_p_reason"]:
        return "untested"
    if not row["significant"]:
        return "withheld" if row["significant"] is None else "unclear"
    if row["winner"] is not None:
        return "better" if row["winner"] == row["arm"] else "worse"
    side: str = row["verdict"]
    return side if row["difference"] * (1 if side == "higher" else -1) > 0 else "mixed"


def is_partial(row: dict[str, Any], sizes: dict[str, int]) -> bool:
    """Whether a comparison lacks some of the units that the checks give for its arms."""
    return (row["units"], row["control_units"]) != (sizes[row["arm"]], sizes[row["control"]])


def has_lifts(design: str) -> bool:
    """A percentage of a rating means little."""
    return design in ("abtest", "switchback")


def open_ended(ci: Sequence[float], alternative: str) -> tuple[float, float]:
    """A one-sided interval of rates ends at the greatest possible difference, which would read as a finding."""
    low, high = ci
    if math.isnan(low) or math.isnan(high):
        return math.nan, math.nan
    return -math.inf if alternative == "less" else low, math.inf if alternative == "greater" else high


def interval_words(ci: Sequence[float], alternative: str, spec: str) -> str:
    """Empty if it has no end."""
    low, high = open_ended(ci, alternative)
    if math.isfinite(low):
        return f"{low:{spec}} to {high:{spec}}" if math.isfinite(high) else f"{low:{spec}} or above"
    return f"{high:{spec}} or below" if math.isfinite(high) else ""


def effects_table(
    metrics: Sequence[dict[str, Any]], arms: Sequence[dict[str, Any]], design: str, method: dict[str, Any]
) -> Table:
    heading = interval_heading(method["confidence_level"])
    names = ["metric", "arm"] if has_lifts(design) else ["rating", "system"]
    columns = [*names, "control", "value", "difference", heading, "lift", f"lift {heading}", "p", "adjusted p"]
    has_pairs = len({row["control"] for row in metrics}) > 1
    sizes = {arm["arm"]: arm["units"] for arm in arms}
    has_gaps = any(is_partial(row, sizes) for row in metrics)
    has_winners = any(row["winner"] is not None for row in metrics)

    def cells(row: dict[str, Any]) -> list[Cell]:
        spec, alternative = f"z,.{places(row)}f", method["alternative"]
        return [
            row["metric"],
            f"{row['arm']} vs {row['control']}" if has_pairs else row["arm"],
            number_cell(row["control_value"], spec),
            number_cell(row["value"], spec),
            number_cell(row["difference"], "+" + spec),
            interval_cell(open_ended(row["ci"], alternative), "+" + spec.replace(",", "")),
            number_cell(row["relative_lift"], "+z.2%"),
            interval_cell(open_ended(row["relative_ci"], alternative), "+z.2%"),
            p_cell(row["p"]),
            p_cell(row["p_adjusted"], " *" if row["significant"] else "  "),
            *[f"{row['units']:,} vs {row['control_units']:,}"] * has_gaps,
            *[row["winner"]] * has_winners,
        ]

    return Table([*columns, *["compared"] * has_gaps, *["winner"] * has_winners], list(map(cells, metrics)))


def places(row: dict[str, Any]) -> int:
    """Four decimals, more for a rare event and fewer for a large amount."""
    size = row["standard_error"] if row["standard_error"] > 0 else abs(row["difference"]) / 10
    if not 0 < size < math.inf:
        return 4
    return 2 if size >= 0.1 and abs(row["control_value"]) > 1 else min(max(4, -math.floor(math.log10(size))), 15)
