"""Test a leaderboard's runs on each collection alone, since a mean over collections can hide a gain on one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from math import comb
from typing import Any, NamedTuple

import numpy as np

from evalkit.boards.pair_tests import PairTests, as_squares
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import counted, shown
from evalkit.stats.families import as_one_family, describe_family
from evalkit.stats.pairwise import all_pairs, paired_tests
from evalkit.stats.procedure import Procedure

MOST_TESTS = 500_000
MARKS = {1: "†", -1: "‡", 0: ""}
_MOST_IN_WORDS = 3


class CollectionTests(NamedTuple):
    tests: dict[str, PairTests]
    description: str


def on_each_collection(values: Floats, collections: Mapping[str, int], procedure: Procedure) -> CollectionTests | None:
    """Every pair on every collection is one family. None if there is nothing to test, or too much."""
    parts = zip(collections, np.split(values.T, np.cumsum(list(collections.values()))), strict=False)
    testable = {name: matrix for name, matrix in parts if len(matrix) > 1}
    sizes = [comb(len(values), 2)] * len(testable)
    if not 0 < sum(sizes) <= MOST_TESTS:
        return None
    options = asdict(replace(procedure, n_resamples=procedure.resamples_for(sum(sizes))))
    family = as_one_family([paired_tests(matrix, all_pairs(len(values)), **options) for matrix in testable.values()])
    tests = dict(zip(testable, map(as_squares, family), strict=True))
    return CollectionTests(tests, describe_family(procedure, sizes, "collection"))


def against_leader(found: CollectionTests, row: int) -> dict[str, dict[str, Any]]:
    return {
        name: {"p_adjusted": float(each.p_adjusted[row, 0]), "lean": int(each.leans[row, 0])}
        for name, each in found.tests.items()
    }


def hidden_gains(found: CollectionTests, runs: Sequence[str], outcomes: Ints, sign: int) -> list[dict[str, Any]]:
    """The gains that are significant on a collection and not in the mean, those between the best runs first."""
    gains = [
        (min(run, other), max(run, other), name, run, other)
        for name, each in found.tests.items()
        for run, other in np.argwhere((sign * each.leans > 0) & (outcomes <= 0)).tolist()
    ]
    return [
        {"collection": name, "run": runs[run], "over": runs[other]}
        | {"p_adjusted": float(found.tests[name].p_adjusted[run, other])}
        for *_, name, run, other in sorted(gains, key=lambda gain: gain[:2])
    ]


def about_gains(gains: Sequence[Mapping[str, Any]], word: str) -> str:
    """What follows the conclusion, with a space before it; or nothing."""
    findings = [
        f"on {shown(gain['collection'])}, {shown(gain['run'])} is significantly {word} than {shown(gain['over'])}"
        for gain in gains[:_MOST_IN_WORDS]
    ]
    if more := len(gains) - len(findings):
        findings.append(f"and {counted(more, 'more such gain')} on single collections")
    return f" The mean hides that {'; '.join(findings)}." if gains else ""
