"""A comparison's tables: plain for programs, detailed for a terminal, and compact for a paper."""

import math
from collections import defaultdict
from collections.abc import Sequence
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

from evalkit.core.cell_text import interval_cell, interval_heading, number_cell, p_cell
from evalkit.core.errors import joined
from evalkit.core.result_table import Cell, Styled, Table

if TYPE_CHECKING:
    from evalkit.comparing.comparison import Comparison

Rows = Sequence[dict[str, Any]]

PER_QUERY_COLUMNS = (
    "measure",
    "baseline",
    "run",
    "outcome",
    "query",
    "baseline_value",
    "run_value",
    "difference",
    "text",
)
_MARKS = {"higher": "†", "lower": "‡", "equivalent": "*", "non-inferior": "*"}
_NEUTRAL = {"wins": "higher", "ties": "same", "losses": "lower"}
_LONGEST_TEXT = 70


def detailed(comparison: "Comparison", rows: Rows) -> Table:
    names = ["measure", *(["group", "queries"] if "group" in rows[0] else [])]
    names += ["baseline", "run"] if comparison.method["all_pairs"] else ["run"]
    value = "value" if comparison.method.get("percentiles") else "mean"
    means = [f"baseline {value}", f"run {value}"] if comparison.method["all_pairs"] else ["baseline", value]
    judging = [f"judging {interval_heading(comparison.method['confidence_level'])}"] * bool(comparison.sample)
    headings = [*judging, interval_heading(comparison.method["interval_level"])]
    keys = list(_NEUTRAL.values() if comparison.unknown_direction else _NEUTRAL)
    counts = "/".join(keys) if comparison.unknown_direction else "win/tie/loss"
    return Table(
        [*names, *means, "difference", *headings, "effect", counts, "p", "adjusted p", "detectable"],
        [
            [
                *(row[name] for name in (*names, "baseline_mean", "run_mean")),
                number_cell(row["difference"], "+z.4f"),
                *(interval_cell(row[key], "+z.4f") for key in ("judging_ci", "ci") if key in row),
                number_cell(row["effect_size"], "+z.2f"),
                None if row["p"] is None else Styled(None, "/".join(str(row[name]) for name in keys)),
                p_cell(row["p"]),
                p_cell(row["p_adjusted"], " *" if row["significant"] else "  "),
                None if row["significant"] else row["detectable_difference"],
            ]
            for row in counted_rows(comparison, rows)
        ],
    )


def counted_rows(comparison: "Comparison", rows: Rows) -> Rows:
    """Unless every measure's direction is known, a table counts higher and lower queries, not wins and losses."""
    if not comparison.unknown_direction:
        return rows

    def renamed(row: dict[str, Any]) -> dict[str, Any]:
        if row["measure"] in comparison.lower_is_better:
            row = row | {"wins": row["losses"], "losses": row["wins"]}
        return {_NEUTRAL.get(key, key): value for key, value in row.items()}

    return list(map(renamed, rows))


def by_group(rows: Rows) -> dict[tuple[str, int], list[dict[str, Any]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["group"], row["queries"]].append(row)
    return groups


def paper(comparison: "Comparison", rows: Rows) -> Table:
    """A row per run and a column per measure, with the best in bold and marks of significance."""
    runs, all_pairs = list(comparison.summary), comparison.method["all_pairs"]
    is_lettered = len(runs) <= len(ascii_lowercase)
    keys = {run: ascii_lowercase[index] if is_lettered else str(index + 1) for index, run in enumerate(runs)}
    means: dict[str, dict[str, float | None]] = defaultdict(dict)
    marks: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows:
        label, baseline, run = row["measure"], row["baseline"], row["run"]
        means[label] |= {baseline: row["baseline_mean"], run: row["run_mean"]}
        if row["verdict"] in _MARKS:
            is_worse = row["verdict"] == ("higher" if label in comparison.lower_is_better else "lower")
            marked, other = (baseline, run) if is_worse and all_pairs else (run, baseline)
            marks[label, marked].append(keys[other] if all_pairs else _MARKS[row["verdict"]])
    best = {
        label: (min if label in comparison.lower_is_better else max)(
            (mean for mean in values.values() if mean is not None), default=math.nan
        )
        for label, values in means.items()
        if label not in comparison.unknown_direction
    }

    def cell(label: str, run: str) -> Cell:
        mean = means[label][run]
        is_best = mean is not None and label in best and math.isclose(mean, best[label], rel_tol=1e-12)
        return Styled(mean, bold=is_best, marks=("" if is_lettered else ",").join(marks[label, run]))

    return Table(
        [*["#"] * all_pairs, "run", *means],
        [[*[keys[run]] * all_pairs, run, *(cell(label, run) for label in means)] for run in runs],
    )


def legend(comparison: "Comparison") -> str:
    method = comparison.method
    claim = {"equivalence": "equivalent to", "non-inferiority": "not inferior to"}.get(method["alternative"])
    unknown = comparison.unknown_direction
    known = [label for label in next(iter(comparison.summary.values())) if label not in unknown]
    if method["all_pairs"]:
        relation = f"significantly {'better' if known else 'higher'} than"
        relation += f" (on {joined(unknown)}, higher than)" if known and unknown else ""
        marks = f"superscripts name the runs that a run is {claim or relation}"
    elif claim:
        marks = f"* marks a run that is {claim} the baseline"
    else:
        marks = "† and ‡ mark a run that is significantly higher and lower than the baseline"
    best = f"The best{f' on {joined(known)}' if unknown else ''} is in bold; " if known else ""
    text = best + marks
    return f"{text[0].upper()}{text[1:]}, at the {100 * (1 - method['confidence_level']):.10g}% level."


def extremes(comparison: "Comparison") -> list[Table | str]:
    """The biggest wins and losses of each measure and pair."""
    parts = defaultdict(list)
    for row in comparison.per_query or []:
        parts[row["measure"], row["baseline"], row["run"]].append(row)
    sections: list[Table | str] = []
    for (label, baseline, run), rows in parts.items():
        has_text = any(row["text"] for row in rows)
        cells = [
            [
                *(row[name] for name in ("outcome", "query", "baseline_value", "run_value")),
                number_cell(row["difference"], "+z.4f"),
                *[_shortened(row["text"] or "")] * has_text,
            ]
            for row in rows
        ]
        table = Table(["outcome", "query", baseline, run, "difference", *["text"] * has_text], cells)
        changes = "changes" if label in comparison.unknown_direction else "wins and losses"
        sections += [f"Biggest {changes} of {run} against {baseline} on {label}:", table]
    return sections


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."
