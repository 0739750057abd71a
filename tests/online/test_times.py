from datetime import date, datetime

import pandas as pd
import pytest

from evalkit import InputError
from evalkit.inputs.dates import DAY, HOUR, holds_dates, read_days
from evalkit.inputs.table_reader import read_table
from evalkit.online.clock import parse_duration
from evalkit.online.times import TimeReader


def read(*cells, **options):
    instants = TimeReader(**options).read(read_table({"t": list(cells)}), "t").instants
    return [str(instant) for instant in instants.astype("datetime64[us]").astype("datetime64[s]")]


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-03-14T15:30:00Z", "2025-03-14 15:30", "2025-03-14T17:30:00.000+02:00", "2025-03-14 15:30:00 UTC"),
        *("2025/3/14 15:30", "14/03/2025 15:30", "3/14/25 3:30 PM", "14.03.2025 16:30:00 CET", "14-Mar-25 15:30"),
        *("March 14th, 2025 at 3:30 p.m.", "Fri, 14 Mar 2025 10:30:00 -0500", "2025-03-14 21:00 GMT+5:30"),
        *(
            "2025-03-14 11:30 America/New_York",
            "2025-03-14T16:30+01:00[Europe/Berlin]",
            "2025-03-14 15:30:00,123456789",
        ),
        *("202503141530", 20250314153000, "1741966200", 1741966200000, 1741966200 * 10**9, 45730 + 31 / 48),
        *(datetime(2025, 3, 14, 15, 30), pd.Timestamp("2025-03-15 00:30", tz="Asia/Tokyo")),
    ],
)
def test_spellings_of_one_instant(cell):
    assert read(cell) == ["2025-03-14T15:30:00"]


@pytest.mark.parametrize("cell", ["2025-03-04", "4 March 2025", "04.03.2025", "20250304", date(2025, 3, 4), "3/4/2025"])
def test_dates_begin_at_midnight_in_the_zone(cell):
    order = "mdy" if cell == "3/4/2025" else None
    assert read(cell, timezone="Europe/Berlin", date_order=order) == ["2025-03-03T23:00:00"]


def test_one_row_settles_the_order_for_all():
    assert read("01/02/2025 12:05 AM", "13/02/2025 12:05 PM") == ["2025-02-01T00:05:00", "2025-02-13T12:05:00"]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/01/2025", "01/02/2025"], {}, "row 2: t 01/02/2025 is ambiguous.*date_order="),
        (["13/02/2025", "02/13/2025"], {}, "row 2.*another order"),
        (["13/02/2025"], {"date_order": "mdy"}, "another order than date_order="),
        (["2025-03-14 10:00Z", "2025-03-14 11:00"], {}, "row 2.*timezone="),
        (["2025-10-26 02:30"], {"timezone": "Europe/Berlin"}, "twice or never"),
        (["2025-03-14 10:00 IST"], {}, "IST is unknown or ambiguous"),
        (["2025-02-30"], {}, "not a date"),
        (["2025-03-14 13:00 PM"], {}, "not a date"),
        (["2025-03-14", "1970-01-01"], {}, "row 2.*between 1971"),
        ([1741966200, 1741966200000], {}, "row 2.*between 1971"),
        (["10:30"], {}, "not a date"),
    ],
)
def test_refusals(cells, options, message):
    with pytest.raises(InputError, match=message):
        read(*cells, **options)


def test_durations():
    assert [parse_duration(text, "period") for text in ("1h30m", "2 days", "0")] == [1.5 * HOUR, 2 * DAY, 0]
    for wrong in ("10", "1 month", "-1h", ""):
        with pytest.raises(InputError):
            parse_duration(wrong, "period")


def test_hours_run_together_are_not_unix_times():
    assert read(2025031415, 2025031423) == ["2025-03-14T15:00:00", "2025-03-14T23:00:00"]
    assert read(2025031415, 2025031475) == ["2034-03-03T20:43:35", "2034-03-03T20:44:35"]


@pytest.mark.parametrize(
    "cell",
    [
        "3/14/25",
        "14/03/2025",
        "14 Mar 2025",
        "2025-03-14T23:30:00-05:00",
        "14/Mar/2025:15:30:00 +0000",
        date(2025, 3, 14),
    ],
)
def test_a_collection_reads_dates_as_a_log_does(cell):
    rows = read_table({"t": [cell, None, cell]})
    assert holds_dates(rows, "t")
    assert read_days(rows, "t")[::2].tolist() == [(date(2025, 3, 14) - date(1970, 1, 1)).days] * 2


@pytest.mark.parametrize("other", ["20250314", "[14/Mar/2025:00:00:00]", "3/14/25"])
def test_the_first_row_decides_nothing(other):
    assert read(other, "2025-03-14") == read("2025-03-14", other) == ["2025-03-14T00:00:00"] * 2


@pytest.mark.parametrize(
    "cells", [["20250314"], ["1.5", "2.25"], ["a 1 b 2"], ["", ""], ["x"] * 200 + ["3/14/25"] * 99]
)
def test_what_is_no_column_of_dates(cells):
    assert not holds_dates(read_table({"t": cells}), "t")
