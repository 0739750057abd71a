"""Whether a log holds some of its rows twice, as when one export is added to another that it overlaps.

Single rows may be alike by chance. A long stretch of varied rows does not come again in the same order, nor do many
rows of one unit at one precise time.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from evalkit.core.arrays import Array, Ints, Keys
from evalkit.core.arrow_buffers import from_numpy
from evalkit.core.categories import as_flags
from evalkit.core.errors import InputError
from evalkit.core.ids import hash_words
from evalkit.core.notices import Shareable
from evalkit.core.parallel import map_ahead
from evalkit.inputs.table_reader import InputTable
from evalkit.online.experiment import Check
from evalkit.online.log import Log
from evalkit.online.numbering import row_blocks
from evalkit.online.times import Times

_STRETCH_SHARE, _SCATTERED_SHARE = 0.01, 0.03
_FEWEST_ROWS, _FEWEST_CHANGES = 12, 40
_WINDOW, _SHIFTS = 32, 3


def check_repeats(
    sheet: InputTable,
    log: Log,
    arms: Array | None,
    units: Array | None,
    times: Times | None,
    amounts: Sequence[str],
    doubling_matters: bool,
) -> list[Check]:
    """`arms` and `units` are the rows' codes, if they have any.

    The check fails if rows are copies of other rows in every column, as when two exports overlap. It finds three
    patterns. One is a repeated stretch of at least {_STRETCH_SHARE:.0%} of the log and {_FEWEST_CHANGES} rows. Another
    is a log with every row beside its copy. The third is {_SCATTERED_SHARE:.0%} of the rows repeated in any order,
    where events have a unit and times of their own. A log that is doubled as a whole passes if that changes no result.
    Switchbacks get this check too.
    """
    if len(log) < _FEWEST_ROWS:
        return []
    values = [*([times.instants] if times else []), *map(log.amounts, amounts)]
    measured = [each.view(f"u{each.itemsize}") for each in values]
    columns = [*(each for each in (arms, units) if each is not None), *measured]
    if pairs := _repeated(columns, measured or columns):
        needed = len(pairs[0])
    else:
        needed = math.ceil(max(_FEWEST_CHANGES / 2, _SCATTERED_SHARE * len(log)))
        pairs = _repeated_instants(columns, times.instants, needed) if times and units is not None else None
    if pairs is None or (2 * len(pairs[0]) == len(log) and not doubling_matters):
        return []
    firsts, seconds = _alike(sheet, log, *pairs, needed)
    if len(firsts) < needed:
        return []
    text = (
        f"{len(firsts):,} rows repeat earlier ones in every column, such as {log.place(int(seconds[0]))}, which is "
        f"{log.place(int(firsts[0]))} again. They count twice: were they exported twice?"
    )
    return [Check("repeated_rows", "failed", Shareable(text))]


def _repeated_instants(columns: Sequence[Array], instants: Ints, needed: int) -> tuple[Ints, Ints] | None:
    """Rows and their one copy each, in any order."""

    def hashed(rows: slice) -> Keys:
        return hash_words(np.stack([column[rows].astype(np.uint64) for column in columns], axis=1))

    if len(instants) - (moments := _count_distinct(instants)) < needed:
        return None
    hashes = np.concatenate(list(map_ahead(hashed, row_blocks(len(instants)))))
    # Where times are coarse, or one event has several rows, like rows come about by themselves.
    if _count_distinct(hashes) >= 1.05 * moments or np.mean(np.unique(instants, return_counts=True)[1] <= 2) <= 0.95:
        return None
    firsts, seconds = _twins(hashes, most=2)
    return (firsts, seconds) if len(firsts) >= needed else None


def _count_distinct(values: Array) -> int:
    ordered = np.sort(values)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _twins(hashes: Keys, most: int) -> tuple[Ints, Ints]:
    """The first two places of each hash that stands at least twice, and at `most` so often."""
    order = hashes.argsort(kind="stable")
    _, firsts, sizes = np.unique(hashes[order], return_index=True, return_counts=True)
    firsts = firsts[(sizes > 1) & (sizes <= most)]
    return order[firsts], order[firsts + 1]


def _repeated(columns: Sequence[Array], measured: Sequence[Array]) -> tuple[Ints, Ints] | None:
    """Rows, and the later ones that repeat them."""
    count = len(columns[0])
    # Sorting a doubled log puts each row beside its copy.
    is_paired = count % 2 == 0 and all(
        np.array_equal(column[:end:2], column[1:end:2]) for end in (2 * _WINDOW, count) for column in columns
    )
    if is_paired and _changes(measured, slice(None)) >= _FEWEST_CHANGES and _has_lone_pairs(columns):
        return np.arange(0, count, 2), np.arange(1, count, 2)
    for shift in _likely_shifts(columns):
        differs = np.logical_or.reduce([column[shift:] != column[:-shift] for column in columns])
        breaks = np.concatenate([[-1], differs.nonzero()[0], [len(differs)]])
        longest = np.diff(breaks).argmax()
        start, end = breaks[longest] + 1, breaks[longest + 1]
        # Chance has one try at matching two whole halves, and very many at matching some stretch.
        needed = 3 if end - start == shift == count / 2 else _FEWEST_CHANGES
        if end - start >= _STRETCH_SHARE * count and _changes(measured, slice(start, end)) >= needed:
            return np.arange(start, end), np.arange(start, end) + shift
    return None


def _changes(columns: Sequence[Array], rows: slice) -> int:
    return max(int(np.count_nonzero(np.diff(column[rows]))) for column in columns)


def _has_lone_pairs(columns: Sequence[Array]) -> bool:
    """Not so where each user has four or ten like rows."""
    return not all(np.array_equal(column[:-2:4], column[2::4]) for column in columns)


def _likely_shifts(columns: Sequence[Array]) -> list[int]:
    """Distances between like windows of rows.

    Windows start at every `step`th row, and at `step` rows on end within every stretch that is long enough to count.
    So if such a stretch has a copy, one of its windows has its copy among the former.
    """
    count = len(columns[0])
    width, shortest = min(_WINDOW, count // 2), max(int(_STRETCH_SHARE * count), _FEWEST_CHANGES)
    last, step = count - width, max(min(math.isqrt(count) // 10, (shortest - width) // 2), 1)
    probes = np.arange(0, last + 1, shortest - width - step + 1)
    starts = np.union1d(np.arange(0, last + 1, step), np.minimum(probes[:, None] + np.arange(step), last))
    windows = (sliding_window_view(column, width)[starts].astype(np.uint64) for column in columns)
    hashes = hash_words(np.stack([hash_words(each) for each in windows], axis=1))
    # A window that is all over the log is a pattern, such as rows of zeros.
    firsts, seconds = _twins(hashes, most=3)
    shifts, votes = np.unique(starts[seconds] - starts[firsts], return_counts=True)
    return list(map(int, shifts[np.argsort(-votes, kind="stable")[:_SHIFTS]]))


def _alike(sheet: InputTable, log: Log, firsts: Ints, seconds: Ints, needed: int) -> tuple[Ints, Ints]:
    """The pairs that no other column, such as a week or an event's id, tells apart. It stops below `needed`."""
    for name in filter(None, sheet.names):
        # A column that cannot be read tells nothing.
        with suppress(InputError):
            cells = sheet.read([name]).text(name, allow_empty=True).combine_chunks()
            same = as_flags(pc.equal(*(cells.take(from_numpy(log.source_rows(each))) for each in (firsts, seconds))))
            firsts, seconds = firsts[same], seconds[same]
        if len(firsts) < needed:
            break
    return firsts, seconds
