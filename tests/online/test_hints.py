"""Each refusal that names an option goes away when that option is given."""

import numpy as np
import pytest

import evalkit
from evalkit import InputError, abtest, credit, switchback

AB = {"user": list(range(8)), "arm": [*"ABBAABBA"], "x": [1, 4, 8, 3, 2, 6, 7, 1]}
BY_USER, BY_ARM = {"arm": "arm", "unit": "user", "metrics": "x"}, {"arm": "arm", "metrics": "x"}
DAYS = [f"2025-03-0{day}" for day in range(1, 9)]
HOURS = [f"2025-03-01 0{hour}:30" for hour in range(8)]
SESSIONS = {"session": range(600), "user_id": np.arange(600) // 3, "arm": np.arange(600) // 3 % 2, "x": range(600)}
PLAN = {"start": [f"{day}T00:00+01:00" for day in DAYS[:4]], "end": [f"{day}T00:00+01:00" for day in DAYS[1:5]]}
PLAN["arm"] = [*"ABBA"]
LISTS = {"list": [1, 1, 2, 2], "doc": [*"abab"], "team": [*"ABBA"]}
LATE = {"time": [f"{day} {at}" for day in DAYS[:4] for at in ("00:01", "12:00")], "arm": [*"AAABBBBA"], "x": AB["x"]}


@pytest.mark.parametrize(
    ("function", "log", "options", "hinted", "fix"),
    [
        (abtest, AB, BY_ARM, "unit=", {"unit": "user"}),
        (abtest, AB, BY_ARM, "one_row_per_unit=True", {"one_row_per_unit": True}),
        (abtest, SESSIONS, BY_ARM | {"unit": "session"}, 'unit="user_id"', {"unit": "user_id"}),
        (abtest, AB | {"x": [None, *range(7)]}, BY_USER, 'missing="zero"', {"missing": "zero"}),
        (abtest, AB | {"x": [None, *range(7)]}, BY_USER, 'missing="skip"', {"missing": "skip"}),
        (abtest, AB | {"user": [None, *range(7)]}, BY_USER, 'missing="skip"', {"missing": "skip"}),
        (abtest, AB, BY_USER | {"planned_units": 100}, "anytime=True", {"anytime": True}),
        (abtest, AB, BY_USER | {"split": {"A": 1, "C": 1}}, "split=", {"split": ["A=1", "B=1"]}),
        (abtest, AB | {"t": ["01/02/2025"] * 8}, BY_USER | {"time": "t"}, 'date_order="mdy"', {"date_order": "mdy"}),
        (switchback, AB | {"time": [HOURS[0] + "Z", *HOURS[1:]]}, BY_ARM, "timezone=", {"timezone": "UTC"}),
        (switchback, AB | {"t": HOURS}, BY_ARM, "time=", {"time": "t"}),
        (switchback, AB | {"time": HOURS}, BY_ARM | {"metrics": "sum(x)"}, "period=", {"period": "1h"}),
        (switchback, AB | {"time": HOURS}, BY_ARM | {"start": DAYS[0]}, "period=", {"period": "1h"}),
        (switchback, LATE, BY_ARM | {"period": "1d"}, "washout=", {"washout": "5min"}),
        (switchback, LATE, {"schedule": PLAN, "metrics": "x", "washout": "5min"}, "timezone=", {"timezone": "+01:00"}),
        (credit, {"impression": [1, 2], "team": [*"AB"], "n_clicks": [1, 0]}, {}, "click=", {"click": "n_clicks"}),
        (credit, {"list": [1, 2], "doc": [*"az"]}, {"lists": LISTS}, 'missing="skip"', {"missing": "skip"}),
        (
            evalkit.study,
            {"user": [1, 1, 2, 2], "system": [*"ABAB"], "y": [1, 2, 3, 5]},
            {},
            "ratings=",
            {"ratings": "y"},
        ),
    ],
)
def test_a_hint_works_when_followed(function, log, options, hinted, fix):
    with pytest.raises(InputError, match=hinted):
        function(log, **options)
    function(log, **options | fix)
