import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx  # noqa: PT013
from scipy import stats

from evalkit.core.errors import InputError, LimitError
from evalkit.stats.paired import TESTS, load_test
from evalkit.stats.pairwise import all_pairs, paired_tests
from evalkit.stats.resampling import checkpoint
from tests.support import peer, shared_data

SIDES = ["two-sided", "greater", "less"]


def sample(queries, systems=2, seed=0):
    random = np.random.default_rng(seed)
    return (random.random((queries, 1)) + random.random((queries, systems)) + np.linspace(0, 0.1, systems)) / 2.1


@pytest.mark.parametrize(
    ("options", "published", "tolerance"),
    [
        ({"test": "t"}, 0.0013194, 5e-8),
        ({"test": "wilcoxon"}, 0.003445, 5e-7),
        ({"test": "sign", "tie_threshold": 0.01}, 0.009560, 5e-7),
        # Three standard errors of the difference between two estimates from a million draws.
        ({"test": "randomization", "n_resamples": 10**6}, 0.001188, 1.5e-4),
        ({"test": "bootstrap", "n_resamples": 10**6}, 0.000586, 1e-4),
    ],
)
def test_urbano_figures(options, published, tolerance):
    matrix = np.loadtxt(shared_data("urbano-sigir2019/adhoc8_ap.csv"), delimiter=",", skiprows=1)
    assert paired_tests(matrix[:, [124, 125]], **options).p[0] == approx(published, abs=tolerance)


@pytest.mark.parametrize("alternative", SIDES)
@pytest.mark.parametrize("queries", [2, 9, 300])
def test_t_agrees_with_scipy(alternative, queries):
    values = sample(queries, 4)
    ours = paired_tests(values, all_pairs(4), alternative=alternative, confidence_level=0.9)
    differences = values[:, ours.run] - values[:, ours.baseline]
    theirs = stats.ttest_rel(values[:, ours.run], values[:, ours.baseline], alternative=alternative)
    assert ours.p == approx(theirs.pvalue, rel=1e-9)
    assert np.array([ours.low, ours.high]) == approx(np.array(theirs.confidence_interval(0.9)), rel=1e-9)
    assert ours.effect_size == approx(differences.mean(axis=0) / differences.std(axis=0, ddof=1))


@pytest.mark.parametrize("alternative", SIDES)
@pytest.mark.parametrize(
    ("values", "method"),
    [
        (sample(30), "exact"),
        (sample(200), "asymptotic"),
        (sample(200).round(1), "asymptotic"),
        (sample(9).round(1), stats.PermutationMethod()),
    ],
    ids=["exact", "normal", "normal with ties", "exact with ties"],
)
def test_wilcoxon_agrees_with_scipy(values, method, alternative):
    theirs = stats.wilcoxon(values[:, 1] - values[:, 0], alternative=alternative, method=method, correction=True)
    assert paired_tests(values, test="wilcoxon", alternative=alternative).p[0] == approx(theirs.pvalue, rel=1e-9)


@pytest.mark.parametrize("alternative", SIDES)
def test_sign_agrees_with_scipy(alternative):
    values = sample(60).round(1)
    wins, losses = int((values[:, 1] > values[:, 0]).sum()), int((values[:, 1] < values[:, 0]).sum())
    ours = paired_tests(values, test="sign", alternative=alternative)
    assert (ours.wins[0], ours.ties[0], ours.losses[0]) == (wins, 60 - wins - losses, losses)
    assert ours.p[0] == approx(stats.binomtest(wins, wins + losses, alternative=alternative).pvalue)


@pytest.mark.parametrize(("alternative", "margin"), [*((side, 0) for side in SIDES), ("greater", 0.1), ("less", 0.1)])
def test_randomization_is_exact_for_few_queries(alternative, margin):
    values = sample(12).round(1)
    differences = (values[:, 1] - values[:, 0] - (margin if alternative == "greater" else -margin)).round(9)
    theirs = stats.permutation_test((differences,), np.mean, permutation_type="samples", alternative=alternative)
    ours = paired_tests(values, test="randomization", alternative=alternative, margin=margin, n_resamples=10)
    assert ours.n_resamples is None
    assert ours.p[0] == approx(theirs.pvalue, rel=1e-12)


@pytest.mark.parametrize("test", ["randomization", "bootstrap", "tukey"])
def test_resampling_approaches_t_over_several_blocks_of_queries(test):
    values = sample(2500, seed=3) - [0, 0.04]
    expected = stats.ttest_rel(*values.T).pvalue
    assert 0.02 < expected < 0.9
    assert paired_tests(values, test=test, n_resamples=2000).p[0] == approx(expected, abs=0.035)


def test_bootstrap_interval_is_near_scipys():
    values = sample(200)
    theirs = stats.bootstrap((values[:, 1] - values[:, 0],), np.mean, method="basic", rng=1).confidence_interval
    ours = paired_tests(values, test="bootstrap")
    assert (ours.low[0], ours.high[0]) == approx(theirs, abs=0.0015)


def test_tukey_agrees_with_every_shuffle():
    values = sample(5, 3) + np.array([0, 0.1, 0.3])
    shuffles = itertools.product(*(itertools.permutations(row) for row in values))
    ranges = np.ptp(np.mean(list(shuffles), axis=1), axis=1)
    ours = paired_tests(values, all_pairs(3), test="tukey", n_resamples=40_000)
    assert ours.p_adjusted == approx([np.mean(ranges >= abs(each) - 1e-12) for each in ours.difference], abs=0.008)
    assert ours.high - ours.difference == approx(np.quantile(ranges, 0.95), abs=0.01)


def test_max_t_agrees_with_the_step_down_over_every_sign():
    values = sample(9, 4, seed=2) + np.array([0, 0.05, 0.1, 0.2])
    differences = values[:, 1:] - values[:, :1]
    signs = np.array(list(itertools.product([1, -1], repeat=9)))
    t = np.abs(stats.ttest_1samp(signs[:, :, None] * differences, 0, axis=1).statistic)
    expected, remaining, highest = np.empty(3), list(np.argsort(-t[0])), 0
    while remaining:
        highest = max(highest, np.mean(t[:, remaining].max(axis=1) >= t[0, remaining[0]] - 1e-9))
        expected[remaining.pop(0)] = highest
    assert paired_tests(values, test="randomization", correction="maxt").p_adjusted == approx(expected)


def test_max_t_charges_nothing_for_copies_of_a_run():
    ours = paired_tests(sample(40)[:, [0, 1, 1, 1]], test="randomization", correction="maxt")
    assert ours.p_adjusted == approx(ours.p)


def test_mcnemar_agrees_with_statsmodels():
    values = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [30, 4, 13, 9], axis=0)
    ours = paired_tests(values, test="mcnemar")
    assert ours.p[0] == approx(peer("statsmodels.stats.contingency_tables").mcnemar([[30, 4], [13, 9]]).pvalue)
    # (14 - 5) / 58, plus and minus 1.96 * sqrt((19 / 58 - (9 / 58)^2) / 58)
    assert (ours.low[0], ours.high[0]) == approx((0.01339, 0.29696), abs=2e-5)


def test_margins_agree_with_statsmodels():
    values = sample(80)
    both, above, below = peer("statsmodels.stats.weightstats").ttost_paired(values[:, 1], values[:, 0], -0.08, 0.08)
    equivalence = paired_tests(values, alternative="equivalence", margin=0.08)
    assert equivalence.p[0] == approx(both)
    interval = stats.ttest_rel(values[:, 1], values[:, 0]).confidence_interval(0.9)
    assert (equivalence.low[0], equivalence.high[0]) == approx(interval)
    assert paired_tests(values, alternative="non-inferiority", margin=0.08).p[0] == approx(above[1])
    assert paired_tests(values, alternative="non-inferiority", margin=0.08, lower_is_better=True).p[0] == approx(
        below[1]
    )


def test_weighted_t_agrees_with_the_matrix_formulas():
    values, weights = sample(30), np.random.default_rng(1).lognormal(size=30)
    shares, differences = weights / weights.sum(), values[:, 1] - values[:, 0]
    residual = np.eye(30) - shares
    covariance = residual @ residual.T
    factors = shares**2 / np.diag(covariance)
    eigenvalues = np.linalg.eigvals(factors[:, None] * covariance).real
    df, error = eigenvalues.sum() ** 2 / (eigenvalues**2).sum(), np.sqrt(factors @ (residual @ differences) ** 2)
    ours = paired_tests(values, weights=weights)
    assert ours.difference[0] == approx(np.average(differences, weights=weights))
    assert ours.p[0] == approx(2 * stats.t.sf(abs(shares @ differences) / error, df))


@pytest.mark.parametrize("test", [name for name in TESTS if load_test(name).takes_weights])
def test_equal_weights_change_nothing_and_zero_leaves_a_query_out(test):
    values = sample(40)
    plain = paired_tests(values[:30], test=test, n_resamples=500)
    weighted = paired_tests(values, weights=[7] * 30 + [0] * 10, test=test, n_resamples=500)
    assert (weighted.p[0], weighted.low[0]) == approx((plain.p[0], plain.low[0]))


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("queries", [2, 70])
def test_identical_runs_give_p_of_one(test, queries):
    values = (sample(queries) > 0.5)[:, [0, 0, 0]]
    for alternative in SIDES[: 1 if load_test(test).simultaneous else 3]:
        ours = paired_tests(values, test=test, alternative=alternative, n_resamples=100)
        assert ours.p.tolist() == ours.p_adjusted.tolist() == [1, 1]
        assert ours.effect_size.tolist() == [0, 0]


@pytest.mark.parametrize("test", TESTS)
@given(values=arrays(float, st.tuples(st.integers(2, 24), st.just(2)), elements=st.integers(0, 10)))
def test_swapping_the_runs_only_changes_signs(test, values):
    values = values > 5 if test == "mcnemar" else values / 10
    there, back = (paired_tests(values, [pair], test=test, n_resamples=50) for pair in ((0, 1), (1, 0)))
    assert 0 <= there.p[0] <= 1
    assert there.p == approx(back.p)
    assert (there.low[0], there.direction[0], there.wins[0]) == approx(
        (-back.high[0], -back.direction[0], back.losses[0])
    )


@pytest.mark.parametrize("test", ["t", "bootstrap"])
def test_a_constant_difference_on_two_queries_proves_nothing(test):
    assert paired_tests([[0.1, 0.2], [0.2, 0.3]], test=test).p[0] == 0.5
    assert paired_tests([[0.1, 0.2], [0.2, 0.3]] * 5, test=test).p[0] == approx(2 / 2**10)


def test_rounding_error_is_a_tie():
    ours = paired_tests([[0.1 + 0.2, 0.3]] * 30)
    assert (ours.ties[0], ours.p[0], ours.difference[0]) == (30, 1, 0)


def test_default_resamples_outlast_the_correction():
    values = sample(40, 40) + np.arange(40) / 10
    assert paired_tests(values, all_pairs(40), test="randomization").significant.any()
    capped = paired_tests(values, all_pairs(40), test="randomization", max_resamples=1000)
    assert capped.n_resamples == 1000
    assert "no adjusted p can reach 0.05" in capped.notices[0]


def test_the_seed_decides_the_draws_and_other_runs_do_not():
    values = sample(60, 3)
    first, again, other = (paired_tests(values, test="randomization", seed=seed).p[0] for seed in (1, 1, 2))
    assert first == again == paired_tests(values[:, :2], test="randomization", seed=1).p[0] != other


def test_memory_does_not_grow_with_queries_times_draws():
    values = sample(100_000, 3)
    tracemalloc.start()
    paired_tests(values, all_pairs(3), test="randomization", n_resamples=1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25e6


def test_a_checkpoint_can_stop_the_work():
    def stop():
        raise TimeoutError

    token = checkpoint.set(stop)
    with pytest.raises(TimeoutError):
        paired_tests(sample(50), test="tukey")
    checkpoint.reset(token)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([[0.1, 0.2]], {}, "at least 2 queries"),
        ([[0.1, np.nan], [0, 0]], {}, "row 1, column 2"),
        ([0.1, 0.2], {}, "at least 2 systems"),
        (sample(5), {"test": "mcnemar"}, "0 or 1"),
        (sample(5), {"test": "z"}, "unknown test"),
        (sample(5), {"margin": 0.1}, "needs alternative="),
        (sample(5), {"alternative": "equivalence"}, "needs margin="),
        (sample(5), {"alternative": "greater", "margin": np.nan}, "number from 0"),
        (sample(5), {"test": "tukey", "alternative": "less"}, "two-sided only"),
        (sample(5), {"test": "sign", "correction": "maxt"}, "max-T"),
        (sample(5), {"test": "sign", "weights": np.ones(5)}, "cannot weight"),
        (sample(5), {"weights": [1, 0, 0, 0, 0]}, "at least 2 queries"),
        (sample(5), {"confidence_level": 95}, "such as 0.95"),
        (sample(5), {"n_resamples": 0}, "from 1"),
        (sample(5), {"seed": 0.5}, "whole number"),
        (sample(5), {"pairs": [(0, 2)]}, "column numbers"),
    ],
)
def test_refusals(values, options, message):
    with pytest.raises(InputError, match=message):
        paired_tests(values, **options)


def test_resamples_are_limited():
    for options in ({"n_resamples": 10**8}, {"n_resamples": 101, "max_resamples": 100}):
        with pytest.raises(LimitError):
            paired_tests(sample(5), **options)
