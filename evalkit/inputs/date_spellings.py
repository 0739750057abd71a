"""One date or time zone from its usual spellings."""

import re
from datetime import UTC, date, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from evalkit.core.errors import InputError, shown

DATE_ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3])
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*")
# Abbreviations that stand for several offsets, such as CST, IST and BST, are refused.
_ZONE_HOURS = {
    "Z": 0,
    "UT": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "EST": -5,
    "EDT": -4,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
}


def readings(text: str) -> dict[str, date]:
    """The date that `text` is under each order of day, month and year that makes it one."""
    bare = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\bof\b|\bat\b", "", _WEEKDAY.sub("", text.strip().lower()))
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", bare):
        bare = "-".join(compact.groups())
    parts = re.findall(r"[0-9]{1,4}|[^0-9\s,./-]+", bare)
    named = [part for part in parts if not part.isdecimal()]
    if len(parts) != 3 or len(named) > 1 or (named and named[0] not in _MONTH_NUMBERS):
        return {}
    found = {}
    for order in DATE_ORDERS:
        day, month, year = (parts[order.index(letter)] for letter in "dmy")
        if (named and month != named[0]) or len(year) not in (2, 4) or len(day) > 2:
            continue
        # A short year comes first in 24-03-05, but nobody who writes 5/3/24 or 5-Mar-24 means that.
        if order == "ymd" and len(year) == 2 and (named or "-" not in bare):
            continue
        full_year = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 69 else 1900)
        try:
            found[order] = date(full_year, _MONTH_NUMBERS.get(month) or int(month), int(day))
        except ValueError:
            continue
    if "." in bare and "dmy" in found and not named:
        return {"dmy": found["dmy"]} | {order: day for order, day in found.items() if day == found["dmy"]}
    # The year first in full, or a month's name, leaves no doubt whatever order the other rows have.
    return dict.fromkeys(DATE_ORDERS, *found.values()) if found and (named or len(parts[0]) == 4) else found


def parse_zone(text: str) -> tzinfo:
    """From an IANA name, an offset such as +05:30 or GMT-8, or an abbreviation with one meaning."""
    text = text.strip()
    if offset := re.fullmatch(
        r"(?i)(?:UTC|GMT)?\s*([+-])(\d\d?)(?::?([0-5]\d))?(?:\s*[(\[]?[a-z][a-z_/ ]*[)\]]?)?", text
    ):
        if int(offset[2]) <= 14:
            return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(offset[1] + "1"))
    elif text.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=hours)) if (hours := _ZONE_HOURS[text.upper()]) else UTC
    elif "/" in text:
        try:
            return ZoneInfo(text.strip("[]"))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            pass
    raise InputError(f"the time zone {shown(text)} is unknown or ambiguous; use a form such as Europe/Berlin or +01:00")
