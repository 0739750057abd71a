"""A comparison's tables: plain for programs, detailed for a terminal, and compact for a paper."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

from evalkit.core.cell_text import interval_cell, interval_heading, number_cell, p_cell
from evalkit.core.errors import InputError, joined
from evalkit.core.options import hint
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
_MOST_DIGITS = 12


def detailed(comparison: "Comparison", rows: Rows) -> Table:
    names = ["measure", *(["group", "queries"] if "group" in rows[0] else [])]
    names += ["baseline", "run"] if comparison.method["all_pairs"] else ["run"]
    value = "value" if comparison.method.get("percentiles") else "mean"
    means = [f"baseline {value}", f"run {value}"] if comparison.method["all_pairs"] else ["baseline", value]
    judging = [f"judging {interval_heading(comparison.method['confidence_level'])}"] * bool(comparison.sample)
    headings = [*judging, interval_heading(comparison.method["interval_level"])]
    spec = _spec(comparison)
    keys = list(_NEUTRAL.values() if comparison.unknown_direction else _NEUTRAL)
    counts = "/".join(keys) if comparison.unknown_direction else "win/tie/loss"
    return Table(
        [*names, *means, "difference", *headings, "effect", counts, "p", "adjusted p", "detectable"],
        [
            [
                *(row[name] for name in names),
                *(number_cell(row[name], spec) for name in ("baseline_mean", "run_mean")),
                number_cell(row["difference"], f"+{spec}"),
                *(interval_cell(row[key], f"+{spec}") for key in ("judging_ci", "ci") if key in row),
                number_cell(row["effect_size"], "+z.2f"),
                None if row[keys[1]] is None else Styled(None, "/".join(str(row[name]) for name in keys)),
                p_cell(row["p"]),
                p_cell(row["p_adjusted"], " *" if row["significant"] else "  "),
                None if row["significant"] else number_cell(row["detectable_difference"], spec),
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


def check_digits(digits: int | None) -> None:
    if digits is not None and not (type(digits) is int and 0 <= digits <= _MOST_DIGITS):
        raise InputError(f"{hint('digits')} is a whole number from 0 to {_MOST_DIGITS}")


def paper(comparison: "Comparison", rows: Rows) -> Table:
    """A row per run and a column per measure, with the best in bold and marks of significance."""
    columns = row_names(comparison)
    for label in dict.fromkeys(row["measure"] for row in rows):
        own = [row for row in rows if row["measure"] == label]
        means = {row[side]: row[f"{side}_mean"] for row in own for side in ("baseline", "run")}
        columns.append((label, paper_column(comparison, label, means, own)))
    return Table([name for name, _ in columns], list(zip(*(cells for _, cells in columns), strict=True)))


def row_names(comparison: "Comparison") -> list[tuple[str, Sequence[Cell]]]:
    """The first columns of a paper's table."""
    keys = _keys(comparison)
    return [*[("#", list(keys.values()))] * comparison.method["all_pairs"], ("run", list(keys))]


def paper_column(comparison: "Comparison", label: str, means: Mapping[str, float | None], rows: Rows) -> list[Styled]:
    """A cell for each run. Those that read the same as the best are bold too, as a reader could not tell why not."""
    keys, all_pairs = _keys(comparison), comparison.method["all_pairs"]
    is_cost = label in comparison.lower_is_better
    marks: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        if row["verdict"] in _MARKS:
            is_worse = row["verdict"] == ("higher" if is_cost else "lower")
            marked, other = (row["baseline"], row["run"]) if is_worse and all_pairs else (row["run"], row["baseline"])
            marks[marked].append(keys[other] if all_pairs else _MARKS[row["verdict"]])
    texts = {run: format(mean, _spec(comparison)) for run, mean in means.items() if mean is not None}
    best = (min if is_cost else max)(texts.values(), key=float, default="")
    bold = "" if label in comparison.unknown_direction else best
    separator = "" if len(keys) <= len(ascii_lowercase) else ","
    return [Styled(means.get(run), texts.get(run), texts.get(run) == bold, separator.join(marks[run])) for run in keys]


def _keys(comparison: "Comparison") -> dict[str, str]:
    is_lettered = len(comparison.summary) <= len(ascii_lowercase)
    return {run: ascii_lowercase[at] if is_lettered else str(at + 1) for at, run in enumerate(comparison.summary)}


def _spec(comparison: "Comparison") -> str:
    return f"z.{4 if comparison.digits is None else comparison.digits}f"


def legend(comparison: "Comparison", baseline: str = "the baseline") -> str:
    method = comparison.method
    claim = {"equivalence": "equivalent to", "non-inferiority": "not inferior to"}.get(method["alternative"])
    unknown = comparison.unknown_direction
    known = [label for label in next(iter(comparison.summary.values())) if label not in unknown]
    if method["all_pairs"]:
        relation = f"significantly {'better' if known else 'higher'} than"
        relation += f" (on {joined(unknown)}, higher than)" if known and unknown else ""
        marks = f"superscripts name the runs that a run is {claim or relation}"
    elif claim:
        marks = f"* marks a run that is {claim} {baseline}"
    else:
        sides = {
            "greater": "† marks a run that is significantly higher",
            "less": "‡ marks a run that is significantly lower",
        }
        marks = sides.get(method["alternative"], "† and ‡ mark a run that is significantly higher and lower")
        marks += f" than {baseline}"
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
                *(row[name] for name in ("outcome", "query")),
                *(number_cell(row[name], _spec(comparison)) for name in ("baseline_value", "run_value")),
                number_cell(row["difference"], f"+{_spec(comparison)}"),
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
