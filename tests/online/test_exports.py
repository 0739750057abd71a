"""Logs as they come from a rollout, a second export or a hand-written plan."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evalkit
from evalkit.core.errors import InputError

START = pd.Timestamp("2025-03-01")


def events(rows=3000, users=1000):
    random = np.random.default_rng(0)
    user = random.integers(users, size=rows)
    when = START + pd.to_timedelta(np.sort(random.integers(14 * 86400, size=rows)), unit="s")
    return pd.DataFrame({"user": user, "arm": np.where(user % 2, "B", "A"), "x": random.poisson(2, rows), "ts": when})


def analyse(log, metrics="x", **options):
    unit = {"unit": "user"} if "user" in log else {"one_row_per_unit": True}
    return evalkit.abtest(log, arm="arm", metrics=metrics, **unit, **options)


def failures(result):
    return {check.name: check.text for check in result.checks if check.status == "failed"}


@pytest.mark.parametrize(("early_share", "words"), [(0, "both ran, 2025-03-05"), (0.2, "changed over time")])
def test_a_late_or_growing_arm_does_not_take_a_trend_for_an_effect(early_share, words):
    log = events(users=10**9)
    log["x"] += log.ts.dt.day
    log = log[(log.arm == "A") | (log.ts >= "2025-03-05") | (np.arange(len(log)) % 10 < 10 * early_share)]
    assert stats.ttest_ind(log.x[log.arm == "A"], log.x[log.arm == "B"]).pvalue < 1e-6
    result = analyse(log, split=dict(log.arm.value_counts()))
    assert words in failures(result)["same_time"]
    assert np.isnan(result.metrics[0]["p"])
    assert analyse(log[log.ts >= "2025-03-05"]).metrics[0]["p"] > 0.05


def test_ambiguous_dates_do_not_hide_that_one_arm_followed_the_other():
    log = pd.DataFrame({"arm": [*"AB"] * 50, "x": range(100), "date": ["01/03/2025", "02/03/2025"] * 50})
    with pytest.raises(InputError, match="01/03/2025 is ambiguous"):
        analyse(log)
    result = analyse(log.assign(date=sorted(log.date)))
    assert result.passed
    assert not result.notices


@pytest.mark.parametrize("rows", [6, 200, 70_000])
@pytest.mark.parametrize("columns", [["user", "arm", "x", "ts"], ["arm", "x"]])
def test_an_export_that_was_added_twice_fails(rows, columns):
    log = events(rows)[columns]
    assert "repeated_rows" not in failures(analyse(log, "sum(x)"))
    text = failures(analyse(pd.concat([log, log], ignore_index=True), "sum(x)"))["repeated_rows"]
    assert text.startswith(
        f"{rows:,} rows repeat earlier ones in every column, such as row {rows + 1}, which is row 1 "
    )


def test_exports_that_overlap_or_were_sorted_fail():
    log = events(20_000)
    overlapping = pd.concat([log[:9000], log[8000:]], ignore_index=True)
    assert "1,000 rows repeat" in failures(analyse(overlapping))["repeated_rows"]
    assert "1,000 rows repeat" in failures(analyse(overlapping.sample(frac=1, random_state=0)))["repeated_rows"]
    doubled = log.loc[log.index.repeat(2)].reset_index(drop=True)
    assert "20,000 rows repeat" in failures(analyse(doubled, "count()"))["repeated_rows"]
    overlapping["arm"] = np.where(overlapping.ts.dt.day % 3, "A", "B")
    assert "repeated_rows" in failures(evalkit.switchback(overlapping, arm="arm", metrics="x", period="1d"))


@pytest.mark.parametrize("rows", [4_100, 9_000, 60_000])
def test_a_repeated_stretch_is_found_wherever_it_lies(rows):
    log, size = events(rows).drop(columns="ts").assign(x=np.arange(rows)), rows // 95
    for start in np.random.default_rng(0).integers(rows - size, size=8):
        text = failures(analyse(pd.concat([log, log[start : start + size]], ignore_index=True)))["repeated_rows"]
        assert text.startswith(f"{size} rows repeat")


def test_rows_that_are_alike_for_a_reason_pass():
    log = events().drop(columns="ts")
    assert analyse(pd.concat([log.assign(week=1), log.assign(week=2)], ignore_index=True), "sum(x)").passed
    results = events().loc[np.arange(3000).repeat(10)].assign(x=np.random.default_rng(0).poisson(0.2, 30_000))
    assert analyse(results, "sum(x)").passed
    assert analyse(events(users=100).assign(ts=lambda log: log.ts.dt.floor("D")), "sum(x)").passed
    assert analyse(events(150_000).drop(columns="user").assign(x=0)).passed
    twice = analyse(pd.concat([log, log], ignore_index=True))
    assert twice.passed
    assert twice.metrics[0]["p"] == pytest.approx(analyse(log).metrics[0]["p"])
    assert analyse({"user": [*range(10)] * 2, "arm": [*"AB"] * 10, "x": [0] * 20}, "sum(x)").passed
    assert analyse({"arm": [*"AB"] * 500, "x": [0, 1, 1, 0, 0] * 200}).passed


def test_an_arm_saved_as_a_float_is_the_same_arm():
    result = analyse({"arm": ["0", "0.0", "0", "1", "1.0", "1"], "x": [1, 2, 3, 4, 5, 9]})
    assert [(row["arm"], row["difference"]) for row in result.metrics] == [("1", 4)]
    assert "read 0.0, 1.0 as 0, 1" in result.notices[0].replace(" and ", ", ")


def test_a_web_servers_times():
    log = events()
    written = log.assign(ts=log.ts.dt.strftime("[%d/%b/%Y:%H:%M:%S +0000]"))
    assert analyse(written, time="ts").over_time == analyse(log, time="ts").over_time


@pytest.mark.parametrize(
    ("name", "cells", "time"),
    [
        ("time", ["9:10", "10:10", "11:10", "12:10"], None),
        ("Hour", [9, 10, 11, 12], None),
        ("time", ["9:10 AM", "10:10 AM", "11:10 AM", "12:10 PM"], "time"),
    ],
)
def test_a_date_and_a_time_in_two_columns(name, cells, time):
    log = {"date": ["2025-03-01"] * 4, name: cells, "arm": [*"ABBA"], "x": [1, 4, 8, 3]}
    result = evalkit.switchback(log, arm="arm", metrics="x", period="1h", time=time)
    assert [point["start"][11:13] for point in result.over_time] == ["09", "10", "11", "12"]
    assert result.metrics[0]["difference"] == 4


def test_dates_alone_do_not_fall_into_the_day_before():
    days = pd.date_range(START, periods=7)
    edges = days + pd.Timedelta("6h")
    plan = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "arm": [*"ABBABA"]})
    with pytest.raises(InputError, match="dates alone are too coarse"):
        evalkit.switchback({"date": list(days[:-1].strftime("%F")), "x": range(6)}, schedule=plan, metrics="x")


@pytest.mark.parametrize("ends", [(2, 4, 6, 8), (3, 5, 7, 9)])
def test_a_schedule_of_dates_loses_no_day(ends):
    starts, ends = ([f"2025-03-0{day}" for day in days] for days in ((1, 3, 5, 7), ends))
    log = pd.DataFrame({"date": pd.date_range(START, periods=8), "x": [1, 2, 3, 4, 5, 6, 7, 9]})
    result = evalkit.switchback(log, schedule={"start": starts, "end": ends, "arm": [*"ABBA"]}, metrics="sum(x)")
    assert [point["value"] for point in result.over_time] == [3, 7, 11, 16]


def test_heavy_users_do_not_fake_a_preference():
    clicks = {
        "user_id": [f"u{row // 30}" for row in range(180)],
        "impression": range(180),
        "team": [*"A" * 60, *"B" * 120],
    }
    assert evalkit.credit(clicks).p == pytest.approx(stats.binomtest(4, 6).pvalue)
    assert evalkit.credit(clicks, unit="impression").wins == 120
    clicks["user_id"][:3] = ["", None, "undefined"]
    assert evalkit.credit(clicks).losses == 2 + 3


def test_agreement_names_only_options_that_it_has():
    with pytest.raises(InputError, match=r"assessor is empty, in 1 row in all, such as this NA$"):
        evalkit.agreement({"assessor": ["NA", "JS"], "item": [1, 1], "label": [0, 1]})
    with pytest.raises(InputError, match=r"no item column among HITId.*item="):
        evalkit.agreement({"HITId": [1, 1], "WorkerId": [1, 2], "label": [0, 1]})
