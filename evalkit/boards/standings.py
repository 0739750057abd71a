"""Rank ready results, and work out which ranks can be told apart."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.boards.board import Leaderboard
from evalkit.boards.by_collection import MOST_TESTS, against_leader, hidden_gains
from evalkit.boards.entries import Entry
from evalkit.boards.pair_tests import every_pair, within_collections
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, LimitError, counted, shown
from evalkit.core.fingerprint import require_same_qrels
from evalkit.core.notices import Shareable
from evalkit.core.options import declared
from evalkit.measures import Measure, parse_measure
from evalkit.scoring.estimated_scores import intervals_of
from evalkit.scoring.score_interval import score_interval
from evalkit.scoring.several_runs import merge_notices
from evalkit.stats.estimates import Estimates
from evalkit.stats.intervals import mean_interval
from evalkit.stats.options import SignificanceOptions
from evalkit.stats.percentile_tests import bootstrap_percentiles
from evalkit.stats.procedure import Procedure
from evalkit.stats.ranks import central_ranks, rank_intervals, shared_ranks

MAX_RUNS = 2_000
_RANK_RESAMPLES = 2_000
_FEW_QUERIES = 20


def rank_entries(
    entries: Sequence[Entry],
    *,
    title: str = "Leaderboard",
    description: str = "",
    about: Mapping[str, str] | None = None,
    measure: Measure | None = None,
    collections: Mapping[str, int] | None = None,
    **options: Any,
) -> Leaderboard:
    """A leaderboard of ready results, ranked by the first label of their summaries.

    Args:
        entries: there may be none. Those with per-query values must have the same queries, in any order.
        about: lines for the page's record of how the board was made.
        measure: the one that ranks. By default its label is looked up, and an unknown one ranks highest first.
        collections: how many of the queries, in order, belong to each. Collections then count equally.
        **options: `test`, `correction`, `confidence_level`, `n_resamples` and `seed`.
    """
    procedure = Procedure(**options)
    if procedure.alternative != "two-sided":
        raise InputError("a leaderboard's tests are two-sided")
    labels = _labels(entries)
    require_same_qrels({entry.run: entry.qrels_fingerprint for entry in entries})
    notices = merge_notices({entry.run: entry.notices for entry in entries})
    board = Leaderboard(title, description, labels, about=dict(about or {}), notices=notices)
    board.collections = dict(collections or {})
    if not entries:
        return board
    measure = measure or _known(labels[0])
    known = {label: _known(label) for label in labels[1:]} | {labels[0]: measure}
    board.directions = {label: _direction(known[label]) for label in labels}
    board.means = [label for label in labels if (each := known[label]) is None or each.is_mean]
    board.percentiles = {
        label: each.percentile for label, each in known.items() if each and each.percentile is not None
    }
    board.procedure = {key: getattr(procedure, key) for key in declared(SignificanceOptions)}
    board.lower_is_better = board.directions[labels[0]] == "lower"
    ranks = shared_ranks(board.sign * np.array([entry.summary[labels[0]] for entry in entries], float)).tolist()
    standing = sorted(zip(ranks, entries, strict=True), key=lambda pair: (pair[0], pair[1].run))
    board.rows = [_row(rank, entry, labels) for rank, entry in standing]
    entries = [entry for _, entry in standing]
    if any(entry.curves for entry in entries):
        board.curves = [dict(entry.curves) for entry in entries]
    if all(labels[0] in entry.values for entry in entries):
        board.queries, board.query_count = list(entries[0].queries), len(entries[0].queries)
        board.values = _aligned(entries, labels)
        if estimated := [entry.estimated for entry in entries if entry.estimated is not None]:
            board.sample = estimated[0].sample
            board.estimates = {
                label: Estimates.side_by_side([each.estimates[label] for each in estimated]) for label in labels
            }
        _add_uncertainty(board, measure, procedure)
    return board


def check_run_count(count: int) -> None:
    if count > MAX_RUNS:
        raise LimitError(f"{count:,} runs are past a leaderboard's limit of {MAX_RUNS:,}")


def _labels(entries: Sequence[Entry]) -> list[str]:
    check_run_count(len(entries))
    labels = list(entries[0].summary) if entries else []
    if len({entry.run for entry in entries}) < len(entries):
        raise InputError("two runs have the same name")
    for entry in entries:
        if not labels or entry.summary.keys() != set(labels):
            raise InputError(f"{shown(entry.run)}: every run needs the same measures, and at least one")
        if not np.isfinite(entry.summary[labels[0]]):
            raise InputError(f"{shown(entry.run)}: {labels[0]} is {entry.summary[labels[0]]}, which cannot be ranked")
    return labels


def _known(label: str) -> Measure | None:
    try:
        return parse_measure(label)
    except InputError:
        return None


def _direction(measure: Measure | None) -> str | None:
    if measure is None or not measure.definition.has_direction:
        return None
    return "lower" if measure.definition.lower_is_better else "higher"


def _row(rank: int, entry: Entry, labels: list[str]) -> dict[str, Any]:
    extras = {
        key: value for key in ("collections", "metadata", "checksum", "coverage") if (value := getattr(entry, key))
    }
    return {"run": entry.run, "rank": rank, "summary": {label: entry.summary[label] for label in labels}, **extras}


def _aligned(entries: list[Entry], labels: list[str]) -> dict[str, Floats]:
    """A run-by-query matrix for each label that all entries have values for, paired by query id."""
    first = entries[0]
    orders: list[slice | Ints] = []
    for entry in entries:
        if any(len(values) != len(entry.queries) for values in entry.values.values()):
            raise InputError(f"{shown(entry.run)}: needs one value for each of its {len(entry.queries):,} queries")
        if list(entry.queries) == list(first.queries):
            orders.append(slice(None))
            continue
        places = {query: place for place, query in enumerate(entry.queries)}
        if places.keys() != set(first.queries) or not len(places) == len(entry.queries) == len(first.queries):
            raise InputError(f"{shown(entry.run)} and {shown(first.run)} were not scored on the same queries")
        orders.append(np.array([places[query] for query in first.queries]))
    return {
        label: np.array([entry.values[label][order] for entry, order in zip(entries, orders, strict=True)], float)
        for label in labels
        if all(label in entry.values for entry in entries)
    }


def _add_uncertainty(board: Leaderboard, measure: Measure | None, procedure: Procedure) -> None:
    label, count, level = board.measures[0], len(board.queries), procedure.confidence_level
    if estimates := board.estimates.get(label):
        for row, ends in zip(board.rows, intervals_of(measure, estimates, level, False), strict=True):
            row["judging_ci"] = ends
        board.statistics = {"confidence_level": level}
    if cause := board.why_untested(label):
        board.notices.append(Shareable(f"no intervals or tests: {cause}"))
        return
    matrix, weights = within_collections(board.values[label], board.collections)
    draws, percentile = procedure.n_resamples or _RANK_RESAMPLES, board.percentiles.get(label)
    drawn = None if percentile is None else bootstrap_percentiles(matrix, percentile, draws, procedure.seed).T
    if drawn is not None:
        low, high = np.quantile(drawn, [procedure.alpha / 2, 1 - procedure.alpha / 2], axis=0)
    elif estimates:
        # The queries' corrected values differ by the error of judging too, so resampled ranks hold both.
        (low, high), matrix = np.array(intervals_of(measure, estimates, level, True)).T, estimates.corrected
    elif measure:
        low, high = score_interval(measure, matrix, level, weights)
    else:
        low, high = mean_interval(matrix, level, weights)
    for row, interval in zip(board.rows, np.column_stack([low, high]).tolist(), strict=True):
        row["ci"] = interval
    board.statistics = {"confidence_level": level}
    if len(board.rows) < 2:
        return
    board.p_adjusted, leans, tests = every_pair(
        board.values[label], board.collections, procedure, percentile, estimates
    )
    board.outcomes = board.sign * leans
    notices = []
    if (np.triu(board.outcomes) < 0).any():
        notices.append(f"in some pairs the {tests.procedure.method.title} favours the run that is ranked lower")
    if drawn is None:
        spans = rank_intervals(board.sign * matrix, level, draws, procedure.seed, weights).tolist()
    else:
        spans = central_ranks(board.sign * drawn, level).tolist()
    for row, (best, worst), p, outcome in zip(board.rows, spans, board.p_adjusted[0], board.outcomes[0], strict=True):
        row["rank_ci"] = [min(best, row["rank"]), max(worst, row["rank"])]
        row |= {"p_vs_leader": float(p), "tied_with_leader": bool(outcome <= 0)}
    board.statistics |= {
        "test": tests.procedure.test,
        "correction": tests.procedure.correction,
        "description": tests.description,
        "alpha": procedure.alpha,
        "n_resamples": tests.n_resamples,
        "rank_resamples": draws,
        "seed": procedure.seed,
    }
    notices += tests.notices
    if found := board.collection_tests():
        board.statistics["by_collection"] = found.description
        board.hidden_gains = hidden_gains(found, [row["run"] for row in board.rows], board.outcomes, board.sign)
        for at, row in enumerate(board.rows):
            row["vs_leader"] = against_leader(found, at)
    elif len(board.collections) > 1:
        notices.append(
            f"no tests on single collections: each needs 2 queries, and all together at most {MOST_TESTS:,} pairs"
        )
    if count < _FEW_QUERIES:
        notices.append(f"with only {counted(count, 'query', 'queries')}, rank intervals tend to be too narrow")
    # The tests saw only numbers.
    board.notices += map(Shareable, notices)
