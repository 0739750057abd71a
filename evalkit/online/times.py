"""The times of a log's rows, which may also be only the numbers of days or periods.

Times may be in ISO 8601, or written like `14/03/2025`, `3/14/25 3:30 PM`, `14 Mar 2025`, `20250314`, `202503141530` or
`14/Mar/2025:15:30:00 +0000`. They may also be Unix time from seconds to nanoseconds, a spreadsheet's serial numbers, or
the numbers of days. They run from 1971 to 2199.

One reading must fit every row. `04.03.2025` has the day first. `01/02/2025` is refused unless another row or the option
`date_order` settles the order.

A time zone is an offset, an IANA name or an unambiguous abbreviation. Times with no zone are in the option `timezone`,
which is UTC by default and is also the zone in which days begin. That option is needed if some times have a zone and
others do not. It is also needed for times with no zone beside a schedule that is not in UTC. A local time that came
twice or never is refused.
"""

import re
from collections.abc import Sequence
from datetime import UTC, date, tzinfo
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pyarrow

from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, require_choice, shown
from evalkit.core.ids import Ids
from evalkit.core.notices import Shareable
from evalkit.core.options import hint
from evalkit.inputs.date_spellings import DATE_ORDERS, parse_zone
from evalkit.inputs.dates import DAY, as_numbers, read_instants
from evalkit.inputs.table_reader import Rows
from evalkit.online.clock import Clock

_UTC = re.compile(r"(?i)(?:Z|(?:Etc/)?(?:UTC?|GMT))?\s*(?:[+-]00?:?(?:00)?(?![:0-9]).*)?")


class Times(NamedTuple):
    """`zones` are those that the rows name."""

    instants: Ints
    clock: Clock
    notices: list[str]
    zones: Sequence[str] = ()


class TimeReader:
    """`timezone` is that of times that name none, and the one in which days begin. By default it is UTC."""

    def __init__(self, timezone: str | tzinfo | None = None, date_order: str | None = None) -> None:
        if date_order is not None:
            require_choice("date order", date_order, DATE_ORDERS)
        self._zone = parse_zone(timezone) if isinstance(timezone, str) else timezone
        self._date_order = date_order
        self.clock = Clock(self._zone or UTC)

    def in_order(self, date_order: str) -> "TimeReader":
        return TimeReader(self._zone, date_order)

    def read_one(self, moment: str | date, what: str) -> int:
        text = Ids.from_strings([str(moment)]).to_arrow()  # pyarrow.array would import pandas.
        try:
            times = self.read(Rows(what, {what: pyarrow.chunked_array([text])}), what)
        except InputError as error:
            raise InputError(str(error).partition("row 1: ")[2] or str(error)) from None
        if times.clock.numbered:
            raise InputError(f"{what} is a date or a time, such as 2025-03-01T08:00, not {shown(str(moment))}")
        return int(times.instants[0])

    def read(self, rows: Rows, name: str) -> Times:
        """The column must have no empty cell."""
        numbers = as_numbers(rows, name)
        if numbers is not None and numbers.min() >= 0 and numbers.max() < 10_000 and not (numbers % 1).any():
            return Times(numbers.astype(np.int64) * DAY, Clock(numbered=True), [])
        found = read_instants(rows, name, self._zone, self._date_order)
        notices: list[str] = [Shareable(f"read {shown(name)} as {found.scale}")] if found.scale else []
        return Times(found.values, self.clock, notices, found.zones)

    def require_comparable(self, **sources: Times) -> None:
        """Beside times in a zone other than UTC, those that name none are as likely to be in that one."""
        for (source, times), (other, zoned) in permutations(sources.items(), 2):
            elsewhere = [zone for zone in zoned.zones if not _UTC.fullmatch(zone)]
            if self._zone is None and not times.zones and elsewhere:
                cause = f"the {source}'s times name no zone, and the {other}'s are in {shown(elsewhere[0])}"
                raise InputError(f"{cause}; give the {source}'s with {hint('timezone')}")
