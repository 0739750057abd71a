"""Whether a log holds some of its rows twice, as when one export is added to another that it overlaps.

Single rows may be alike by chance. A long stretch of varied rows does not come again in the same order, nor do many
rows of one unit at one precise time.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evalkit.core.arrays import Array, Ints, Keys
from evalkit.core.errors import InputError
from evalkit.core.ids import hash_words
from evalkit.core.parallel import map_ahead
from evalkit.inputs.table_reader import InputTable
from evalkit.online.experiment import Check
from evalkit.online.log import Log
from evalkit.online.numbering import row_blocks
from evalkit.online.times import Times

_WINDOW, _PROBES, _SHIFTS = 32, 33, 3
_FEWEST_ROWS, _FEWEST_CHANGES = 12, 40
_SAMPLE = 20_000


def check_repeats(
    sheet: InputTable,
    log: Log,
    arms: Array | None,
    units: Array | None,
    times: Times | None,
    amounts: Sequence[str],
    doubling_matters: bool,
) -> list[Check]:
    """`arms` and `units` are the rows' codes, if they have any. Doubling all rows changes no mean by unit."""
    if len(log) < _FEWEST_ROWS:
        return []
    values = [*([times.instants] if times else []), *map(log.amounts, amounts)]
    measured = [each.view(f"u{each.itemsize}") for each in values]
    columns = [*(each for each in (arms, units) if each is not None), *measured]
    if stretch := _repeated(columns, measured or columns):
        (firsts, seconds), looked_at, count = stretch, len(log), f"{len(stretch[0]):,}"
    elif times and units is not None and (scattered := _repeated_instants(columns, times.instants)):
        firsts, seconds, looked_at = scattered
        count = f"About {len(firsts) / looked_at:.0%} of the"
    else:
        return []
    if (2 * len(firsts) == looked_at and not doubling_matters) or not _are_alike(sheet, log, firsts, seconds):
        return []
    text = (
        f"{count} rows repeat earlier ones in every column, such as {log.place(int(seconds[0]))}, which is "
        f"{log.place(int(firsts[0]))} again. They count twice: were they exported twice?"
    )
    return [Check("repeated_rows", "failed", text)]


def _repeated_instants(columns: Sequence[Array], instants: Ints) -> tuple[Ints, Ints, int] | None:
    """Rows and their copies in any order, among those at a sample of the instants, and the size of that sample."""
    highest = (2**64 - 1) // (len(instants) // _SAMPLE + 1)

    def chosen(block: slice) -> Ints:
        return (hash_words(instants[block].astype(np.uint64)[:, None]) <= highest).nonzero()[0] + int(block.start)

    rows = np.concatenate(list(map_ahead(chosen, row_blocks(len(instants)))))
    if len(rows) > 4 * _SAMPLE or len(rows) < _FEWEST_CHANGES:
        return None
    hashes = hash_words(np.stack([column[rows].astype(np.uint64) for column in columns], axis=1))
    firsts, seconds = _twins(hashes, most=2)
    moments, sizes = np.unique(instants[rows], return_counts=True)
    # Where times are coarse, or one event has several rows, like rows come about by themselves.
    is_fine = np.mean(sizes <= 2) > 0.95 and len(np.unique(hashes)) < 1.05 * len(moments)
    is_material = len(firsts) >= max(_FEWEST_CHANGES / 2, 0.03 * len(rows))
    return (rows[firsts], rows[seconds], len(rows)) if is_fine and is_material else None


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
        if end - start >= count / 100 and _changes(measured, slice(start, end)) >= needed:
            return np.arange(start, end), np.arange(start, end) + shift
    return None


def _changes(columns: Sequence[Array], rows: slice) -> int:
    return max(int(np.count_nonzero(np.diff(column[rows]))) for column in columns)


def _has_lone_pairs(columns: Sequence[Array]) -> bool:
    """Not so where each user has four or ten like rows."""
    return not all(np.array_equal(column[:-2:4], column[2::4]) for column in columns)


def _likely_shifts(columns: Sequence[Array]) -> list[int]:
    """Distances between like windows of rows, of which only a few are looked at.

    They start at every `step`th row, and at `step` rows on end in a few places. If such a place has a copy, one of its
    windows has its copy among the former.
    """
    width = min(_WINDOW, len(columns[0]) // 2)
    last = len(columns[0]) - width
    step = math.isqrt(last) // 5 + 1
    probes = np.linspace(0, last + 1 - step, _PROBES).astype(np.int64)
    starts = np.union1d(np.arange(0, last + 1, step), probes[:, None] + np.arange(step))
    windows = [sliding_window_view(column, width)[starts].astype(np.uint64) for column in columns]
    hashes = hash_words(np.stack([hash_words(each) for each in windows], axis=1))
    # A window that is all over the log is a pattern, such as rows of zeros.
    firsts, seconds = _twins(hashes, most=3)
    shifts, votes = np.unique(starts[seconds] - starts[firsts], return_counts=True)
    return list(map(int, shifts[np.argsort(-votes, kind="stable")[:_SHIFTS]]))


def _are_alike(sheet: InputTable, log: Log, firsts: Ints, seconds: Ints) -> bool:
    """Whether no other column, such as a week or an event's id, tells some of these rows from their copies."""
    chosen = slice(None, None, len(firsts) // 500 + 1)
    for name in filter(None, sheet.names):
        # A column that cannot be read tells nothing.
        with suppress(InputError):
            rows = sheet.read([name])
            ours, theirs = (rows.labels(name, log.source_rows(each[chosen])) for each in (firsts, seconds))
            if not ours.equals(theirs).all():
                return False
    return True
