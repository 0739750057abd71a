"""Where pooled qrels cover two runs unequally: finding it, saying it, and how to have the rest judged."""

import os
from collections.abc import Mapping, Sequence
from shlex import quote
from typing import Any, TypeAlias

from evalkit.core.cell_text import size_text
from evalkit.core.errors import counted, joined
from evalkit.core.options import HINTS_ARE_FLAGS, among, hint
from evalkit.inputs.run_names import is_path
from evalkit.runs.options import JudgedRankingOptions
from evalkit.scoring.coverage import Coverage

Gap: TypeAlias = dict[str, Any]

# One document in twenty. Shares that are closer count as equal.
_LEAST_GAP = 0.05 - 1e-12
_NOISE = 1e-12
_NAME_FILES = ("queries", "parent")


def unequal_coverage(coverage: Mapping[str, Coverage], label: str, baseline: str, run: str) -> Gap | None:
    """The gap between two runs on a measure, if the less judged one could gain by it. `coverage` is by run.

    It tells what is judged, so nothing of it may reach those from whom the qrels are hidden.
    """
    if any(label not in coverage.get(name, {}) for name in (baseline, run)):
        return None
    more, less = sorted((baseline, run), key=lambda name: coverage[name][label]["share"])
    worst, best = coverage[less][label], coverage[more][label]
    if worst["share"] - best["share"] < _LEAST_GAP or worst["rise"] <= _NOISE:
        return None
    pair = {"measure": label, "baseline": baseline, "run": run, "less_judged": less}
    return pair | dict(worst) | {"other_share": best["share"], "other_rise": best["rise"]}


def about_pair(gaps: Sequence[Gap]) -> str:
    """What follows the conclusion about one pair, with a space before it; or nothing."""
    findings = []
    for less in dict.fromkeys(gap["less_judged"] for gap in gaps):
        own = [gap for gap in gaps if gap["less_judged"] == less]
        first = own[0]
        other = first["run"] if less == first["baseline"] else first["baseline"]
        shares = {gap["depth"]: f"{gap['share']:.0%} of {less}'s top {gap['depth']:,}" for gap in own}
        others = {gap["depth"]: f"{gap['other_share']:.0%}" for gap in own}
        rises = (f"{size_text(gap['rise'])} on {gap['measure']}" for gap in own)
        findings.append(
            f"the qrels lack {joined(shares.values())}, against {joined(others.values())} of {other}'s. "
            f"If those documents were all fully relevant, {less} would gain {joined(rises)}"
        )
    return f" But unjudged documents could change this: {'; also, '.join(findings)}." if gaps else ""


def about_many(gaps: Sequence[Gap]) -> str:
    """What follows the conclusion about many pairs on one measure, with a space before it; or nothing."""
    if not gaps:
        return ""
    widest = max(gaps, key=lambda gap: gap["rise"])
    return (
        f" But unjudged documents could change {counted(len(gaps), 'comparison')} of runs that the qrels cover "
        f"unequally. Most is at stake for {widest['less_judged']}: they lack {widest['share']:.0%} of its top "
        f"{widest['depth']:,}, and if those documents were all fully relevant, it would gain "
        f"{size_text(widest['rise'])}."
    )


def how_to_judge(
    gaps: Sequence[Gap],
    named: Mapping[str, Any],
    qrels: Any,
    options: Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
) -> str:
    """The call that lists the documents, read and ranked as they were scored. Without `named`, it shows no path."""
    depth, more = max(gap["depth"] for gap in gaps) + extra_depth(settings), pool_words(options, settings)
    if HINTS_ARE_FLAGS.get():
        # Saved scores have no documents to pool. Their run is asked for only if it is the less judged.
        pairs = [gap[side] for gap in gaps for side in ("baseline", "run") if gap[side] in (*named, gap["less_judged"])]
        runs = [named.get(name) for name in pairs]
        words = [*dict.fromkeys(argument(run, "RUN") for run in runs), f"--depth {depth}"]
        call = " ".join(["evalkit pool", *words, "--unjudged", argument(qrels, "QRELS"), *more, "--out pool.tsv"])
    else:
        call = f"evalkit.pool({', '.join(['runs', f'depth={depth}', 'unjudged=qrels', *more])})"
    return f"To settle it, judge the documents that this lists, and add them to the qrels: {call}"


def extra_depth(settings: Mapping[str, Any] | None) -> int:
    """A pool keeps the document that scoring drops."""
    return int(bool(settings and settings["drop_self"]))


def pool_words(options: Mapping[str, Any], settings: Mapping[str, Any] | None) -> list[str]:
    """The options with which a pool reads and ranks as scoring did."""
    ranking = among(JudgedRankingOptions, options)
    for name, default in (("precision", "float64"), ("duplicates", "error"), ("ties", "id")):
        if settings and settings[name] != default:
            ranking[name] = settings[name]
    for name, only_scored in (("queries", ("judged", "shared")), ("ties", ("best", "worst", "average"))):
        if isinstance(ranking.get(name), str) and ranking[name] in only_scored:
            del ranking[name]
    elided = " ..." if HINTS_ARE_FLAGS.get() else "..."
    return [hint(name, os.fspath(value)) if is_path(value) else hint(name) + elided for name, value in ranking.items()]


def without_data(options: Mapping[str, Any]) -> dict[str, str]:
    """The options that a pool needs, fit for a page. A file or a value that is no text is left to fill in."""
    return {
        name: value if isinstance(value, str) and not (name in _NAME_FILES and os.path.exists(value)) else "..."
        for name, value in among(JudgedRankingOptions, options).items()
    }


def argument(source: Any, placeholder: str) -> str:
    return quote(os.fspath(source)) if is_path(source) and source != "-" else placeholder
