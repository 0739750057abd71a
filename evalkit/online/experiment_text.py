"""An experiment's table and sentences for people."""

import math
from collections.abc import Sequence
from typing import Any

from evalkit.core.cell_text import interval_cell, interval_heading, number_cell, p_cell
from evalkit.core.errors import counted, joined
from evalkit.core.result_table import Cell, Table

# Past this many arms, a sentence for each would bury the answer.
_MOST_ARMS_IN_WORDS = 6
_TEST_TITLES = {
    "welch": "Welch's t-test",
    "delta": "Welch's t-test by the delta method",
    "jackknife": "Welch's t-test by the jackknife",
    "guarded": "Welch's t-test with the larger arm's spread",
    "chi-square": "chi-square test",
    "fisher": "Fisher's exact test",
    "anytime": "anytime-valid t-test",
    "paired-t": "paired t-test",
    "task-adjusted": "t-test adjusted for tasks",
    "wilcoxon": "Wilcoxon signed-rank test",
    "sign": "sign test",
    "randomization": "paired randomisation test",
    "mann-whitney": "Mann-Whitney test",
}


def check_text(status: str, text: str) -> str:
    return {"ok": "", "warning": "Warning: ", "failed": "FAILED: "}[status] + text


def sides_text(alternative: str) -> str:
    return "Two-sided" if alternative == "two-sided" else f"One-sided ({alternative})"


def tests_text(rows: Sequence[dict[str, Any]], alternative: str) -> str:
    tests = dict.fromkeys(row["test"] for row in rows)
    titles = [_TEST_TITLES[test] for test in tests if test != "welch" or "delta" not in tests]
    return f"{sides_text(alternative)} {joined(titles)}"


def effects_table(metrics: Sequence[dict[str, Any]], design: str, confidence_level: float) -> Table:
    heading = interval_heading(confidence_level)
    names = ["metric", "arm"] if design in ("abtest", "switchback") else ["rating", "system"]
    columns = [*names, "control", "value", "difference", heading, "lift", f"lift {heading}", "p", "adjusted p"]
    has_pairs = len({row["control"] for row in metrics}) > 1

    def cells(row: dict[str, Any]) -> list[Cell]:
        spec = f"z,.{_places(row)}f"
        return [
            row["metric"],
            f"{row['arm']} vs {row['control']}" if has_pairs else row["arm"],
            number_cell(row["control_value"], spec),
            number_cell(row["value"], spec),
            number_cell(row["difference"], "+" + spec),
            interval_cell(row["ci"], "+" + spec.replace(",", "")),
            number_cell(row["relative_lift"], "+z.2%"),
            interval_cell(row["relative_ci"], "+z.2%"),
            p_cell(row["p"]),
            p_cell(row["p_adjusted"], " *" if row["significant"] else "  "),
        ]

    return Table(columns, list(map(cells, metrics)))


def conclusion(metrics: Sequence[dict[str, Any]], alternative: str, passed: bool) -> list[str]:
    pairs: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for row in metrics:
        pairs.setdefault((row["arm"], row["control"]), []).append(row)
    if len(pairs) <= _MOST_ARMS_IN_WORDS:
        sentences = [_about_pair(*pair, rows, alternative) for pair, rows in pairs.items()]
    else:
        found = sum(row["significant"] for row in metrics)
        sentences = [f"Significant: {found:,} of {counted(len(metrics), 'comparison')}."]
    if not passed:
        sentences.insert(0, "A check failed, so do not act on these results until its cause is known.")
    return sentences


def _about_pair(arm: str, control: str, rows: Sequence[dict[str, Any]], alternative: str) -> str:
    parts = []
    for word, is_higher in (("higher", True), ("lower", False)):
        if names := [row["metric"] for row in rows if row["significant"] and (row["difference"] > 0) == is_higher]:
            parts.append(f"{arm} is significantly {word} than {control} on {joined(names)}")
    if null := [row for row in rows if not row["significant"] and not row["no_p_reason"]]:
        relation = {"greater": "higher than", "less": "lower than"}.get(alternative, "different from")
        text = f"{arm} is not significantly {relation} {control} on {joined((row['metric'] for row in null), 'or')}"
        sizes = [
            f"{row['detectable_difference']:.{_places(row)}f}" + f" in {row['metric']}" * (len(null) > 1)
            for row in null
            if math.isfinite(row["detectable_difference"])
        ]
        reach = f": the smallest difference that this sample could reliably detect is about {joined(sizes or [''])}"
        parts.append(text + reach * bool(sizes))
        # Or else a clear loss would read as a mere lack of users.
        side = {"greater": 1, "less": -1}.get(alternative, 0)
        if names := [row["metric"] for row in null if side * row["difference"] < 0]:
            parts.append(f"in this sample it is in fact {'lower' if side > 0 else 'higher'} on {joined(names)}")
    for reason in dict.fromkeys(row["no_p_reason"] for row in rows if row["no_p_reason"]):
        names = [row["metric"] for row in rows if row["no_p_reason"] == reason]
        parts.append(f"{arm} against {control} has no p-value on {joined(names, 'or')}, because {reason}")
    return "; ".join(parts) + "."


def _places(row: dict[str, Any]) -> int:
    """Four decimals, more for a rare event and fewer for a large amount."""
    size = row["standard_error"] if row["standard_error"] > 0 else abs(row["difference"]) / 10
    if not 0 < size < math.inf:
        return 4
    return 2 if size >= 0.1 and abs(row["control_value"]) > 1 else min(max(4, -math.floor(math.log10(size))), 15)
