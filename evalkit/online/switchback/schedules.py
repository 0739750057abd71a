"""A switchback's schedule: which arm has all the traffic in each period."""

from collections.abc import Sequence
from datetime import date, timedelta, tzinfo

import numpy as np

from evalkit.core.errors import InputError, LimitError
from evalkit.core.result_table import ColumnRows
from evalkit.inputs.dates import DAY, SECOND
from evalkit.online.clock import parse_duration
from evalkit.online.listing import Listing
from evalkit.online.times import TimeReader
from evalkit.online.traffic_split import parse_split

MOST_PERIODS = 100_000


def parse_period(period: str | timedelta) -> int:
    if (length := parse_duration(period, "period")) < SECOND:
        raise InputError("a period lasts at least a second")
    return length


def schedule(
    arms: Sequence[str],
    *,
    start: str | date,
    period: str | timedelta,
    periods: int,
    timezone: str | tzinfo | None = None,
    date_order: str | None = None,
    seed: int = 0,
) -> Listing:
    """Draw a switchback schedule, in blocks that each give every arm one period, in random order.

    Args:
        arms: Their names.
        start: When the first period begins.
        period: How long each lasts, such as `30min`, `2h` or `1d`.
        periods: How many there are in all: a multiple of the number of arms.
        timezone: The zone of `start` and of the result. UTC by default.
        date_order: `dmy`, `mdy` or `ymd`, where `start` leaves it open.
        seed: Of the order. Give each experiment its own.

    Returns:
        `period`, `block`, `start`, `end` and `arm` of each period.
    """
    weights, reader, length = parse_split(arms), TimeReader(timezone, date_order), parse_period(period)
    names = list(weights)
    if len(set(weights.values())) > 1:
        raise InputError("a switchback gives every arm the same time; name the arms without weights")
    if periods > MOST_PERIODS or periods * length > 3_660 * DAY:
        raise LimitError(f"a schedule has at most {MOST_PERIODS:,} periods and lasts at most ten years")
    if periods < 2 * len(names) or periods % len(names):
        raise InputError(f"the number of periods is a multiple of the {len(names)} arms, from {2 * len(names)}")
    blocks = np.tile(np.arange(len(names)), (periods // len(names), 1))
    order = np.random.default_rng(seed).permuted(blocks, axis=1).ravel().tolist()
    edges = reader.clock.labels(reader.clock.edges(reader.read_one(start, "start"), length, periods))
    numbers = np.arange(1, len(blocks) + 1).repeat(len(names)).tolist()
    rows = ColumnRows(range(1, periods + 1), numbers, edges[:-1], edges[1:], [names[arm] for arm in order])
    notices = ["with fewer than 8 periods an arm, only a very large effect can be found"] * (len(blocks) < 8)
    return Listing("periods", ("period", "block", "start", "end", "arm"), rows, notices)
