"""Corrections, intervals, power and prediction-powered means."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from evalkit.core.errors import LimitError
from evalkit.stats.corrections import adjust
from evalkit.stats.intervals import mean_interval, proportion_interval
from evalkit.stats.power import detectable_errors, queries_needed, t_power
from evalkit.stats.prediction_powered import Predictions, powered_mean
from tests.support import peer


@pytest.mark.parametrize(("ours", "theirs"), [("holm", "holm"), ("bonferroni", "bonferroni"), ("bh", "fdr_bh")])
def test_corrections_agree_with_statsmodels(ours, theirs):
    p = (np.random.default_rng(0).random(40) ** 4).round(3)
    assert adjust(p, ours) == approx(peer("statsmodels.stats.multitest").multipletests(p, method=theirs)[1])


def test_nan_is_no_part_of_a_family():
    assert adjust([0.02, np.nan, 0.01]) == approx([0.02, np.nan, 0.02], nan_ok=True)


def test_mean_interval_agrees_with_scipy():
    values = np.random.default_rng(0).random((17, 3))
    assert np.array(mean_interval(values, 0.99)) == approx(
        np.array(stats.ttest_1samp(values, 0).confidence_interval(0.99))
    )
    assert np.isnan(mean_interval([0.5])).all()


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("successes", [0, 7, 20])
def test_proportion_interval_agrees_with_scipy(successes, alternative):
    theirs = stats.binomtest(successes, 20, alternative=alternative).proportion_ci(method="wilson")
    assert proportion_interval(successes, 20, alternative=alternative) == approx(theirs)


@pytest.mark.parametrize(("ours", "theirs"), [("two-sided", "two-sided"), ("greater", "larger")])
@pytest.mark.parametrize("effect", [0.03, 0.3, 1.2])
def test_power_agrees_with_statsmodels(effect, ours, theirs):
    power = peer("statsmodels.stats.power").TTestPower().power
    count = queries_needed(effect, 0.01, 0.9, ours)
    assert power(effect, count - 1, 0.01, alternative=theirs) < 0.9 <= power(effect, count, 0.01, alternative=theirs)
    assert t_power(effect * 3, 8, 0.05, ours) == approx(power(effect, 9, 0.05, alternative=theirs))
    assert power(detectable_errors(49, 0.05, 0.8, ours) / 50**0.5, 50, 0.05, alternative=theirs) == approx(0.8)


def test_power_at_the_extremes():
    assert queries_needed(1000) == 2
    assert queries_needed(1e-4) == approx((1.959964 + 0.841621) ** 2 * 1e8, rel=1e-5)
    assert detectable_errors(1, 1e-6) > 1e5
    with pytest.raises(LimitError):
        queries_needed(1e-9)


def columns(*vectors):
    return [np.array(vector, float)[:, None] for vector in vectors]


def test_powered_mean_by_hand():
    # The slope is 8 / 10, and half of the queries are unlabelled: reliance 0.4. The model's mean moves from 2 to 4.
    human, *model = columns([1, 3, 2, 5, 4], [0, 1, 2, 3, 4], [2, 3, 4, 5, 6])
    estimate = powered_mean(human, Predictions(*model))
    assert (estimate.reliance[0], estimate.value[0], estimate.df) == approx((0.4, 3.8, 3))
    # Residual squares are 10 - 2 * 0.4 * 8 + 0.16 * 10 = 5.2.
    assert estimate.standard_error[0] ** 2 == approx(5.2 / 2 / 5 + 0.16 * 2.5 / 5)


@pytest.mark.parametrize("labelled", [[4, 3, 2, 1, 0], [0.1] * 5])
def test_a_contrary_or_constant_model_is_ignored(labelled):
    human, *model = columns([1, 3, 2, 5, 4], labelled, [9, 8, 7])
    assert powered_mean(human, Predictions(*model)).value[0] == 3
