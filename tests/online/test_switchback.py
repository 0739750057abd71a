import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evalkit
from evalkit import InputError
from tests.support import ROOT

TRAFFIC = ROOT / "examples/online/traffic.csv"


def log_of(order, hours=24, rows=4):
    times = pd.date_range("2025-03-03", periods=len(order) * rows, freq=pd.Timedelta(hours=hours) / rows)
    values = np.random.default_rng(0).normal(np.arange(len(times)) / 20)
    return pd.DataFrame({"time": times, "arm": np.repeat(list(order), rows), "y": values})


def analyse(log, **options):
    return evalkit.switchback(log, arm="arm", metrics="y", **options).metrics[0]


def test_a_schedule_is_balanced_repeatable_and_follows_the_calendar():
    options = {"start": "2025-03-28", "period": "1d", "periods": 30, "timezone": "Europe/Berlin"}
    plan = evalkit.schedule(["a", "b", "c"], **options).to_pandas()
    assert (plan.groupby("block").arm.nunique() == 3).all()
    assert plan.start[[2, 3]].tolist() == ["2025-03-30T00:00:00+01:00", "2025-03-31T00:00:00+02:00"]
    assert plan.equals(evalkit.schedule(["a", "b", "c"], **options).to_pandas())
    assert not plan.equals(evalkit.schedule(["a", "b", "c"], **options, seed=1).to_pandas())


def test_a_drawn_schedule_is_analysed_in_pairs_after_the_washout(cli, tmp_path):
    plan = tmp_path / "plan.csv"
    cli(
        "schedule",
        "--arms",
        "control",
        "new",
        "--start",
        "2025-03-03",
        "--period",
        "2h",
        "--periods",
        48,
        "--out",
        plan,
    )
    frame = pd.read_csv(TRAFFIC)
    sums = frame[frame.index % 8 > 0].groupby(["variant", lambda row: row // 8])[["clicks", "impressions"]].sum()
    rates = sums.clicks / sums.impressions
    expected = stats.ttest_rel(rates["new"], rates["control"])
    for layout in (("--schedule", plan), ("--arm", "variant", "--period", "2h")):
        options = ("--metric", "clicks/impressions", "--washout", "15min", "--format", "json")
        result = cli("switchback", TRAFFIC, *layout, *options).json
        row = result["metrics"][0]
        assert (row["p"], *row["ci"]) == pytest.approx((expected.pvalue, *expected.confidence_interval()))
        assert "48 rows in the washout" in result["notices"][0]


@pytest.mark.parametrize("order", ["AABABBBAABAB", "ABABABABABAB"])
def test_other_orders_get_welchs_test_on_periods(order):
    log = log_of(order)
    means = log.groupby(["arm", log.index // 4]).y.mean()
    expected = stats.ttest_ind(means["B"], means["A"], equal_var=False).pvalue
    assert analyse(log, period="1d")["p"] == pytest.approx(expected)
    numbered = log.drop(columns="time").assign(slot=log.index // 4).sample(frac=1, random_state=0)
    assert analyse(numbered, period="slot")["p"] == pytest.approx(expected)


def test_periods_found_from_the_switches_are_never_paired():
    assert analyse(log_of("ABBAABABBABAAB"))["test"] == "welch"


@pytest.mark.parametrize(
    ("log", "period"),
    [(log_of("AB"), "1d"), (log_of("AB"), "6h"), (log_of("AAAABBBB"), None), (log_of("AB" * 9, hours=12), "12h")],
)
def test_a_design_confounded_with_time_gets_a_difference_and_no_p(log, period):
    row = analyse(log, period=period)
    assert row["difference"] == pytest.approx(log.groupby("arm").y.mean().diff()["B"])
    assert np.isnan([row["p"], *row["ci"]]).all()
    assert "confounded with time" in row["no_p_reason"]


def test_short_periods_do_not_multiply_three_long_ones():
    assert analyse(log_of("ABA", rows=24), period="1h")["no_p_reason"] == "an arm has fewer than two periods"


def test_rows_that_contradict_the_periods_are_refused():
    log = log_of("ABBA")
    log.loc[4, "arm"] = "A"
    with pytest.raises(InputError, match=r"row 5: the arm is A.*washout="):
        analyse(log, period="1d")
    assert analyse(log, period="1d", washout="1h")["units"] == 2
    with pytest.raises(InputError, match="evalkit abtest"):
        analyse(log.assign(time=log.time.dt.date))
