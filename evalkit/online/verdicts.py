"""What an experiment's comparisons allow one to say, in sentences."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from evalkit.core.cell_text import interval_heading
from evalkit.core.errors import counted, joined
from evalkit.online.experiment_text import has_lifts, interval_words, outcome, places

Row: TypeAlias = dict[str, Any]

NO_VERDICT = "A check failed, so there is no verdict: any difference may come from that fault. Do not act on it."
# Past these, a sentence for each would bury the answer.
_MOST_FINDINGS, _MOST_PAIRS = 12, 3


class Finding(NamedTuple):
    """`kind` is an `outcome`, or `remark`."""

    kind: str
    text: str


def findings(rows: Sequence[Row], design: str, method: dict[str, Any], passed: bool) -> list[Finding]:
    """The verdict's sentences.

    Significant differences come first, and among those the losses, so that a hurried reader misses none. Up to
    {_MOST_FINDINGS} get a sentence each, and the rest are counted. Stated sizes count only the units that were
    compared. If a comparison lacks the values of some units, the table gains the column `compared`. There is no
    relative lift over a control at or below 0.
    """
    if not passed:
        return [Finding("withheld", NO_VERDICT), *_untested(rows)]
    pairs: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        pairs.setdefault((row["arm"], row["control"]), []).append(row)
    order = {metric: place for place, metric in enumerate(dict.fromkeys(row["metric"] for row in rows))}
    clear = sorted(
        (row for row in rows if row["significant"]),
        key=lambda row: (outcome(row) != "worse", order[row["metric"]], -abs(row["difference"])),
    )
    found = [Finding(outcome(row), _difference(row, design, method)) for row in clear[:_MOST_FINDINGS]]
    if rest := [outcome(row) for row in clear[_MOST_FINDINGS:]]:
        kinds = joined(f"{rest.count(kind):,} {kind}" for kind in dict.fromkeys(rest))
        found.append(Finding("remark", f"The table has {counted(len(rest), 'more significant difference')}: {kinds}."))
    unclear = {pair: some for pair, each in pairs.items() if (some := [r for r in each if outcome(r) == "unclear"])}
    if len(unclear) <= _MOST_PAIRS:
        found += [Finding("unclear", _no_difference(each, method["alternative"])) for each in unclear.values()]
    else:
        every = [row for each in unclear.values() for row in each]
        found.append(Finding("unclear", _no_differences(every, len(rows), method["alternative"])))
    found += _untested(rows)
    is_contested = len({(row["metric"], row["verdict"]) for row in clear}) < len(clear)
    if is_contested and len(controls := {control for _, control in pairs}) == 1:
        found.append(Finding("remark", f"Each was tested against {controls.pop()}, and not against the others."))
    return found


def _difference(row: Row, design: str, method: dict[str, Any]) -> str:
    arm, control, metric, side = row["arm"], row["control"], row["metric"], row["verdict"]
    digits = f"z,.{places(row)}f"
    values = f"{row['value']:{digits}} against {row['control_value']:{digits}}"
    plain = f"{arm} is significantly {side} than {control} on {metric}"
    if outcome(row) == "mixed":
        return f"By the test's ranks or signs, {plain}, but its mean is not: {values}."
    amount, ci, spec = row["difference"], row["ci"], "+" + digits
    if has_lifts(design) and math.isfinite(row["relative_lift"]):
        amount, ci = row["relative_lift"], row["relative_ci"]
        spec = f"+,.{max(1, -1 - math.floor(math.log10(abs(amount))))}%"
    size = format(amount, spec)
    if ends := interval_words(ci, method["alternative"], spec):
        size += f" ({interval_heading(method['confidence_level'])} {ends})"
    if row["winner"] is None:
        return f"{plain}: {values}, or {size}."
    relation = "beats" if row["winner"] == arm else "loses to"
    return f"{arm} {relation} {control} on {metric}, where it is significantly {side}: {values}, or {size}."


def _no_difference(rows: Sequence[Row], alternative: str) -> str:
    """About one pair."""
    metrics = joined((row["metric"] for row in rows), "or")
    text = f"{rows[0]['arm']} is not significantly {_relation(alternative)} {rows[0]['control']} on {metrics}"
    if sizes := [
        f"{row['detectable_difference']:.{places(row)}f}" + f" in {row['metric']}" * (len(rows) > 1)
        for row in rows
        if math.isfinite(row["detectable_difference"])
    ]:
        text += f": the smallest difference that this sample could reliably detect is about {joined(sizes)}"
    if opposed := _opposed(rows, alternative):
        amounts = joined(f"{row['metric']} ({row['difference']:+,.{places(row)}f})" for row in opposed)
        text += f"; in this sample it is in fact {_untested_side(alternative)} on {amounts}"
    return text + "."


def _no_differences(rows: Sequence[Row], total: int, alternative: str) -> str:
    some = f"In {len(rows):,} of {counted(total, 'comparison')}"
    text = f"{some}, the arm is not significantly {_relation(alternative)} its control"
    if opposed := _opposed(rows, alternative):
        text += f"; in {len(opposed):,} of them it is in fact {_untested_side(alternative)} in this sample"
    return text + "."


def _untested(rows: Sequence[Row]) -> list[Finding]:
    groups: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        if row["no_p_reason"]:
            pair = f"{row['arm']} against {row['control']}"
            groups.setdefault((pair, row["no_p_reason"]), []).append(row["metric"])
    if len(groups) <= _MOST_FINDINGS:
        texts = [f"{pair} has no p-value on {joined(on, 'or')}, because {why}." for (pair, why), on in groups.items()]
    else:
        reasons = [why for (_, why), on in groups.items() for _ in on]
        texts = [
            f"{counted(reasons.count(why), 'comparison has', 'comparisons have')} no p-value, because {why}."
            for why in dict.fromkeys(reasons)
        ]
    return [Finding("untested", text) for text in texts]


def _opposed(rows: Sequence[Row], alternative: str) -> list[Row]:
    """Those on the side that was not tested. Unmentioned, a clear loss would read as a mere lack of users."""
    side = {"greater": 1, "less": -1}.get(alternative, 0)
    return [row for row in rows if side * row["difference"] < 0]


def _relation(alternative: str) -> str:
    return {"greater": "higher than", "less": "lower than"}.get(alternative, "different from")


def _untested_side(alternative: str) -> str:
    return "lower" if alternative == "greater" else "higher"
