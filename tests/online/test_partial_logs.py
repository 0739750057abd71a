"""Logs that do not fit the schedule or the lists as closely as they seem to."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError

RUNS = {name: {f"q{query}": [f"{name}{n}" for n in range(6)] for query in range(40)} for name in ("old", "new")}


def _schedule(period="6h", **options):
    return evalkit.schedule(["a", "b"], start="2025-03-03", period=period, periods=20, **options)


def _every(step, count, **options):
    return pd.DataFrame({"timestamp": pd.date_range("2025-03-03", periods=count, freq=step, **options), "y": 1.0})


@pytest.mark.parametrize(("rows", "periods"), [(slice(None), 10), (slice(20, None), 9), (slice(20, -20), 8)])
def test_a_period_that_the_export_cuts_gives_no_total(rows, periods):
    log = _every("10min", 720)[rows]
    total, mean = evalkit.switchback(log, schedule=_schedule(), metrics=["count()", "y"]).metrics
    assert (total["control_value"], total["value"], total["units"], mean["units"]) == (36, 36, periods, 10)


def test_times_without_a_zone_beside_a_schedule_with_one():
    log, options = _every("10min", 720), {"schedule": _schedule(timezone="Asia/Tokyo"), "metrics": "count()"}
    with pytest.raises(InputError, match=r"the log's times name no zone.*\+09:00"):
        evalkit.switchback(log, **options)
    assert evalkit.switchback(log, timezone="Asia/Tokyo", **options).notices == []
    with pytest.raises(InputError, match="the schedule's times name no zone"):
        evalkit.switchback(
            _every("10min", 720, tz="Asia/Tokyo"),
            schedule={"start": ["2025-03-03"], "end": ["2025-03-04"], "arm": ["a"]},
            metrics="y",
        )


def test_dates_cannot_tell_hours_apart():
    with pytest.raises(InputError, match="at least 1 day apart"):
        evalkit.switchback(_every("1D", 5), schedule=_schedule(), metrics="y")


def test_a_log_of_all_that_was_shown_is_not_all_clicks():
    lists = evalkit.interleave(RUNS, depth=5)
    log = lists.to_pandas()[["list", "doc"]].assign(opened=lambda log: log.doc == "new0")
    with pytest.raises(InputError, match="all that was shown"):
        evalkit.credit(log, lists)
    assert evalkit.credit(log, lists, click="opened").wins == 40


@pytest.mark.parametrize("first_rank", [0, 1])
def test_clicks_on_lists_drawn_with_another_seed(first_rank):
    shown = evalkit.interleave(RUNS)
    log = shown.to_pandas().query("doc in ('new0', 'new1')")[["list", "doc", "rank"]]
    log["rank"] += first_rank - 1
    assert evalkit.credit(log, shown).wins == 40
    with pytest.raises(InputError, match="same seed"):
        evalkit.credit(log, evalkit.interleave(RUNS, seed=1))


def test_people_and_documents_in_two_spellings():
    ids, both = ["1", "1.0", "2", "2.0"], ["a", "b"] * 2
    with pytest.raises(InputError, match=r"row 2: participant has both '1\.0' and '1'"):
        evalkit.study({"participant": ids, "system": both, "rating": np.arange(4)})
    with pytest.raises(InputError, match="doc has both"):
        evalkit.vote({"query": ["q"] * 4, "doc": ids, "assessor": both, "grade": [1] * 4})
