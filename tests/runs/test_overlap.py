import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from tests.runs.support import RUNS, in_order


def by_definition(first, second, p):
    """The weighted agreement at each depth, with each of the three assumptions about what is unseen."""
    short, long = sorted([first, second], key=len)
    s, l = len(short), len(long)  # noqa: E741 - the paper's letters
    values = dict.fromkeys(["rbo", "rbo_min", "rbo_max"], 0.0)
    rate = len(set(short) & set(long[:s])) / s
    for depth in range(1, 300):
        seen, within = len(set(short[:depth]) & set(long[:depth])), min(depth, l)
        weight = (1 - p) * p ** (depth - 1)
        values["rbo"] += weight * (seen + rate * max(within - s, 0)) / within
        values["rbo_min"] += weight * seen / depth
        values["rbo_max"] += weight * min((seen + max(depth - s, 0) + max(depth - l, 0)) / depth, 1)
    return values


@given(RUNS, RUNS, st.sampled_from([0.3, 0.9]))
def test_agrees_with_the_definition(first, second, p):
    result = evalkit.overlap(first, second, p, rank_by="score")
    assert result.per_query.keys() == first.keys() & second.keys()
    assert bool(result.notices) == (first.keys() != second.keys())
    for query, values in result.per_query.items():
        assert values == pytest.approx(by_definition(in_order(first[query]), in_order(second[query]), p), abs=1e-10)


def test_known_values():
    # The example in the README of the rankmeasures library.
    assert evalkit.overlap({"q": [1, 2, 3, 4, 5]}, {"q": [2, 3, 4, 1, 5]}).summary["rbo"] == pytest.approx(0.828)
    assert evalkit.overlap({"q": ["a"]}, {"q": ["b"]}).summary["rbo"] == 0
    # Webber, Moffat and Zobel: at p = 0.9 the first 10 ranks have 86% of the weight.
    same = evalkit.overlap({"q": list(range(50))}, {"q": list(range(10))}, depth=10).summary
    assert same == pytest.approx({"rbo": 1, "rbo_min": 0.86, "rbo_max": 1}, abs=0.005)


def test_command(cli, write):
    first, second = write("a.txt", "q Q0 x 1 2 a\nq Q0 y 2 1 a\n"), write("b.txt", "q Q0 x 1 1 b\nq Q0 y 2 1 b\n")
    arguments = ["overlap", first, second, "--p", 0.5, "--per-query", "--format", "json"]
    assert cli(*arguments).json["per_query"]["q"]["rbo"] == pytest.approx(0.5)
    assert cli(*arguments, "--ties", "file").json["summary"]["rbo"] == pytest.approx(1)
    assert cli("overlap", first, second, "--p", 1).status == 2


def test_rounding_keeps_the_estimate_within_its_bounds():
    run = {f"q{size}": [f"d{rank}" for rank in range(size)] for size in range(1, 40)}
    assert all(row["rbo_min"] <= row["rbo"] <= row["rbo_max"] for row in evalkit.overlap(run, run).per_query.values())
