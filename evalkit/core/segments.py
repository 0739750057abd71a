"""Flat arrays cut into segments, one per query as a rule: segment i is `offsets[i]:offsets[i + 1]`."""

from itertools import pairwise

import numpy as np

from evalkit.core.arrays import Array, Bools, Floats, Ints, Keys


def offsets_of(sizes: Ints) -> Ints:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=offsets[1:])
    return offsets


def offsets_at(is_first: Bools) -> Ints:
    """The offsets of the segments that start where `is_first` is true."""
    return np.concatenate([is_first.nonzero()[0], [len(is_first)]])


def sizes_of(offsets: Ints) -> Ints:
    return offsets[1:] - offsets[:-1]


def segment_of(offsets: Ints) -> Ints:
    """Each element's segment."""
    return np.arange(len(offsets) - 1).repeat(sizes_of(offsets))


def positions(offsets: Ints) -> Ints:
    """Each element's place in its segment, from 0."""
    return np.arange(offsets[-1]) - offsets[:-1].repeat(sizes_of(offsets))


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """`arange(start, start + size)` of each pair, end to end."""
    offsets = offsets_of(sizes)
    elements: Ints = (starts - offsets[:-1]).repeat(sizes)
    elements += np.arange(offsets[-1])
    return elements


def select(offsets: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The elements of the chosen segments, and the offsets that they have once gathered."""
    if len(chosen) == 1:  # A service asks for one query at a time.
        start, stop = offsets[chosen[0] : chosen[0] + 2].tolist()
        return np.arange(start, stop), np.array([0, stop - start])
    starts = offsets[chosen]
    sizes = offsets[chosen + 1] - starts
    return ranges(starts, sizes), offsets_of(sizes)


def batches(offsets: Ints, size: int) -> list[tuple[int, int]]:
    """Consecutive (first, stop) spans of whole segments, each with about `size` elements."""
    if offsets[-1] <= size:
        return [(0, len(offsets) - 1)]
    cuts = offsets.searchsorted(np.arange(size, offsets[-1], size)).tolist()
    edges = sorted({0, *cuts, len(offsets) - 1})
    return list(pairwise(edges))


def changes(values: Array, offsets: Ints) -> Bools:
    """Where a run of equal values starts. A segment's start is always one."""
    is_first = np.empty(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:-1])
    is_first[offsets] = True
    return is_first[:-1]


def distinct(values: Ints) -> Ints:
    """In order. `np.unique` hashes from NumPy 2.3 on, which on many distinct integers is far slower than sorting."""
    ordered = np.sort(values)
    return ordered[changes(ordered, np.zeros(1, np.int64))]


def steps(values: Array, offsets: Ints, compare: np.ufunc) -> Bools:
    """Where `compare(value, the one before it)` holds within a segment."""
    holds = np.empty(len(values) + 1, bool)
    compare(values[1:], values[:-1], out=holds[1:-1])
    holds[offsets] = False
    return holds[:-1]


def descending_keys(values: Floats) -> Keys:
    """Integers that rise as the values fall."""
    bits = (0.0 - values).astype(np.float64, copy=False).view(np.int64)  # Subtraction makes both zeros one.
    keys: Keys = (bits ^ ((bits >> 63) | np.int64(-(2**63)))).view(np.uint64)
    return keys


def order_descending(values: Floats, offsets: Ints) -> Ints | None:
    """The stable order of each segment from its highest value down, or None if that is how they stand."""
    return None if _in_order(values, offsets, np.greater) else order_by_keys(descending_keys(values), offsets)


def sorted_descending(values: Floats, offsets: Ints) -> Floats:
    if _in_order(values, offsets, np.greater):
        return values
    top = np.abs(values).max()
    if (2 * top + 1) * len(offsets) < 2**53 and (np.floor(values) == values).all():
        # Whole numbers, such as grades, can be set apart by segment with no rounding, and then need no order.
        bases = (np.arange(len(offsets) - 1) * (2 * top + 1)).repeat(sizes_of(offsets))
        keys: Floats = bases - values
        keys.sort()
        np.subtract(bases, keys, out=keys)
        return keys
    return values[order_descending(values, offsets)]


def search_descending(values: Floats, offsets: Ints, segment: Ints, wanted: Floats) -> Ints:
    """The first place of each wanted value in its segment, which falls and holds it."""
    if len(offsets) == 2:
        return (-values).searchsorted(-wanted)
    places, last = offsets[segment], offsets[segment + 1] - 1
    for power in reversed(range(int(sizes_of(offsets).max()).bit_length())):
        places += (values[np.minimum(places + ((1 << power) - 1), last)] > wanted) << power
    return places


def order_by_keys(keys: Keys, offsets: Ints) -> Ints | None:
    """The stable order of each segment from its lowest key up, or None if that is how they stand.

    Segment, key and place are packed into one integer, because NumPy sorts plain integers over ten times as fast as
    `lexsort` does pairs. Keys that differ only in the bits that did not fit are put in order by a further round.
    """
    if _in_order(keys, offsets, np.less):
        return None
    sizes = sizes_of(offsets)
    starts, sizes = offsets[:-1][sizes > 0], sizes[sizes > 0]
    place_bits, segment_bits = int(sizes.max()).bit_length(), (len(sizes) - 1).bit_length()
    packed = keys - np.minimum.reduceat(keys, starts).repeat(sizes)
    lost_bits = max(int(packed.max()).bit_length() + place_bits + segment_bits - 64, 0)
    packed >>= lost_bits
    packed <<= place_bits
    bases = (np.arange(len(sizes), dtype=np.uint64) << (64 - segment_bits)) - starts.view(np.uint64)
    packed += bases.repeat(sizes)
    packed += np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    order: Ints = (packed & ((1 << place_bits) - 1)).view(np.int64) + starts.repeat(sizes)
    if lost_bits and not _in_order(nearly_sorted := keys[order], offsets, np.less):
        alike = offsets_at(changes(packed >> place_bits, offsets))
        rows, alike = select(alike, (sizes_of(alike) > 1).nonzero()[0])
        order[rows] = order[rows[order_by_keys(nearly_sorted[rows], alike)]]
    return order


def _in_order(values: Array, offsets: Ints, is_misplaced: np.ufunc) -> bool:
    return not np.count_nonzero(steps(values, offsets, is_misplaced))


def inverse(order: Ints) -> Ints:
    """Where each element stands in `order`."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
