"""What a comparison shows, in plain sentences."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

from evalkit.comparing.more_labels import about_labels
from evalkit.comparing.unjudged import Gap, about_many, about_pair
from evalkit.core.cell_text import size_text
from evalkit.core.errors import counted, joined

Rows = Sequence[dict[str, Any]]

# Past this many pairs, a sentence for each would bury the answer.
_MOST_PAIRS_IN_WORDS = 6
_RELATIONS = {
    "higher": "significantly higher than",
    "lower": "significantly lower than",
    "mixed": "significantly different from",
    "equivalent": "equivalent to",
    "non-inferior": "not inferior to",
}


def conclude(rows: Rows, alternative: str, margin: float, sample: str, gaps: Sequence[Gap] = ()) -> list[str]:
    """`sample` is what the tests stand on, such as "50 queries". Each conclusion tells of its own `gaps`."""
    pairs = _split(rows, lambda row: (row["baseline"], row["run"]))
    if len(pairs) <= _MOST_PAIRS_IN_WORDS:
        return [
            _about_pair(some, alternative, margin, sample)
            + about_labels(some)
            + about_pair([gap for gap in gaps if (gap["baseline"], gap["run"]) == pair])
            for pair, some in pairs.items()
        ]
    return [
        _about_measure(some, alternative, sample) + about_many([gap for gap in gaps if gap["measure"] == label])
        for label, some in _split(rows, lambda row: row["measure"]).items()
    ]


def about_groups(rows: Rows) -> list[str]:
    shown = [row for row in rows if row["significant"]]
    if not shown or len(shown) > _MOST_PAIRS_IN_WORDS:
        tested = counted(sum(row["verdict"] != "untested" for row in rows), "comparison")
        return [f"Within groups, {len(shown) or 'none'} of the {tested} are significant."]
    findings = (
        f"{row['run']} is {_RELATIONS[row['verdict']]} {row['baseline']} on {row['measure']} in {row['group']}"
        for row in shown
    )
    return [f"Within groups, {'; '.join(findings)}."]


def _split(rows: Rows, key: Callable[[dict[str, Any]], Any]) -> dict[Any, list[dict[str, Any]]]:
    parts = defaultdict(list)
    for row in rows:
        parts[key(row)].append(row)
    return parts


def _about_pair(rows: Rows, alternative: str, margin: float, sample: str) -> str:
    run, baseline = rows[0]["run"], rows[0]["baseline"]
    by = f", by more than {margin:g}," if margin else ""
    claims = {
        "higher": f"{run} scores significantly higher than {baseline}{by} on ",
        "lower": f"{run} scores significantly lower than {baseline}{by} on ",
        "equivalent": f"{run} is equivalent to {baseline}, within {margin:g}, on ",
        "non-inferior": f"{run} is less than {margin:g} worse than {baseline}, if at all, on ",
        "mixed": f"one of {run} and {baseline} is higher on most queries, but the other has the higher mean, on ",
        "identical": f"{run} and {baseline} score the same on every query on ",
    }
    by_verdict = _split(rows, lambda row: row["verdict"])
    sentences = [
        claim + joined(row["measure"] for row in by_verdict[verdict])
        for verdict, claim in claims.items()
        if verdict in by_verdict
    ]
    if "inconclusive" in by_verdict:
        sentences.append(_about_null(by_verdict["inconclusive"], alternative, margin, sample))
        # Or else a clear loss would read as a mere lack of queries.
        if contrary := [row for row in by_verdict["inconclusive"] if _is_contrary(row, alternative, margin)]:
            gaps = (
                f"{size_text(row['difference'])} {'higher' if row['difference'] > 0 else 'lower'} on {row['measure']}"
                for row in contrary
            )
            sentences.append(f"on these queries it is in fact {joined(gaps)}")
    return "; ".join(sentences) + "."


def _is_contrary(row: dict[str, Any], alternative: str, margin: float) -> bool:
    """Whether the difference itself speaks against what a one-sided test or a test with a margin was to show."""
    difference: float = row["difference"]
    # The interval of non-inferiority is open on the better side.
    loss = difference if row["ci"][0] is None else -difference
    return {
        "two-sided": False,
        "greater": difference < 0,
        "less": difference > 0,
        "equivalence": abs(difference) > margin,
        "non-inferiority": loss > margin,
    }[alternative]


def _about_null(rows: Rows, alternative: str, margin: float, sample: str) -> str:
    run, baseline = rows[0]["run"], rows[0]["baseline"]
    by = f" by more than {margin:g}" if margin else ""
    finding = {
        "two-sided": f"{run} is not significantly different from {baseline}",
        "greater": f"{run} is not shown to score higher than {baseline}{by}",
        "less": f"{run} is not shown to score lower than {baseline}{by}",
        "equivalence": f"{run} is not shown to be within {margin:g} of {baseline}",
        "non-inferiority": f"{run} is not shown to be less than {margin:g} worse than {baseline}",
    }[alternative] + f" on {joined((row['measure'] for row in rows), 'or')}"
    sizes = [
        size_text(row["detectable_difference"]) + (f" in {row['measure']}" if len(rows) > 1 else "")
        for row in rows
        if row["detectable_difference"] is not None
    ]
    return f"{finding}: {_reach(sample, alternative)} {joined(sizes)}" if sizes else finding


def _reach(sample: str, alternative: str) -> str:
    is_margin = alternative in ("equivalence", "non-inferiority")
    return f"the smallest {'margin' if is_margin else 'difference'} that {sample} could reliably " + (
        "confirm is about" if is_margin else "detect is about"
    )


def _about_measure(rows: Rows, alternative: str, sample: str) -> str:
    shown = sum(row["significant"] for row in rows)
    text = f"On {rows[0]['measure']}, {shown:,} of {counted(len(rows), 'comparison')} {'is' if shown == 1 else 'are'}"
    text += " significant"
    if len({row["baseline"] for row in rows}) == 1 and alternative == "two-sided" and shown:
        higher, lower = (sum(row["verdict"] == verdict for row in rows) for verdict in ("higher", "lower"))
        text += f": {higher:,} higher than {rows[0]['baseline']} and {lower:,} lower"
    sizes = [row["detectable_difference"] for row in rows if not row["significant"] and row["detectable_difference"]]
    if sizes:
        text += f"; for a typical pair among the rest, {_reach(sample, alternative)} {size_text(median(sizes))}"
    return text + "."
