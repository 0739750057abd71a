"""Scores and grades from text, bit for bit what `float` gives.

NumPy's own conversion takes 200 to 400 ns a number, several times all the rest of scoring, and importing Arrow's takes
longer than a small run. So plain decimals are converted here, eight digits at a time, and `float` gets the others.
"""

import numpy as np

from evalkit.core.arrays import Array, Bools, Floats, Ints, Keys
from evalkit.core.ids import Ids, gather

# A number is read backwards from its end, so the buffer has this many bytes before the first.
LEAD_BYTES = 24
_MOST_PLACES = 21
_POWERS_OF_TEN = np.array([float(10**power) for power in range(LEAD_BYTES)])
_POWERS_OF_FIVE = np.array([5**power for power in range(LEAD_BYTES)], np.int64)
# Column n keeps the last n bytes of the words.
_MASKS = ((np.arange(LEAD_BYTES, 0, -1) <= np.arange(LEAD_BYTES + 1)[:, None]) * np.uint8(255)).view("<u8").T.copy()
_EACH_BYTE = 0x0101010101010101
_FRACTION_BITS = 2**52 - 1


def parse_decimals(fields: Ids) -> Floats:
    """Each field's value, or NaN where it is not a number."""
    first = fields.data.take(fields.starts)
    if fields.longest() == 1:
        return np.where(first - np.uint8(ord("0")) < 10, first - float(ord("0")), np.nan)
    negative = first == ord("-")
    has_negative = bool(negative.any())
    digits, places, is_plain = _read_digits(fields, fields.lengths - negative if has_negative else fields.lengths)
    values: Floats = digits.view(np.int64) / _POWERS_OF_TEN.take(places)
    if digits.max(initial=0) > 2**53:
        is_plain &= _correct_rounding(values, digits, places)
    if has_negative:
        values.view(np.uint64)[...] |= negative.astype(np.uint64) << 63
    if not is_plain.all():
        values[~is_plain] = _parse_others(fields.take(~is_plain))
    return values


def parse_small_wholes(fields: Ids) -> Array | None:
    """Ranks, in a third of the time. None unless every field has one to four digits."""
    if fields.longest() > 4:
        return None
    windows: Array = np.ndarray(len(fields.data) - 3, "<u4", fields.data, strides=1)
    words = windows[fields.starts]
    words ^= 0x30303030
    words <<= 32 - 8 * fields.lengths.astype(np.uint32)
    if words.view(np.uint8).max(initial=0) > 9:
        return None
    _join_digits(words)
    return words.astype(np.int16)


def _read_digits(fields: Ids, lengths: Ints) -> tuple[Keys, Ints, Bools]:
    """The last `lengths` bytes as a whole number and its decimal places, and whether that is all they hold."""
    longest = int(lengths.max(initial=0))
    count = min(max(-(-longest // 8), 1), LEAD_BYTES // 8)
    text = gather(fields.data, fields.starts + fields.lengths - 8 * count, count)
    words = np.bitwise_xor(text.T, np.uint64(ord("0") * _EACH_BYTE), order="C")
    words &= _MASKS[-count:].take(lengths, axis=1, mode="clip")

    # Close the gap of the point by moving the digits before it one byte on.
    points = (words.view(np.uint8) == ord(".") ^ ord("0")).view(np.uint64)
    if (points == points[:, :1]).all():
        points = points[:, :1]  # Most files have a fixed number of places, and one column then speaks for all.
    point_count = np.bitwise_count(points).sum(axis=0, dtype=np.uint8)
    before = (points << 8) - np.minimum(points, 1)
    for word in range(count - 1, 0, -1):
        before[word - 1] |= -(before[word] & 1)
    moved = words << 8
    moved[1:] |= words[:-1] >> 56
    moved ^= words
    moved &= before
    words ^= moved
    places = (8 * count - (np.bitwise_count(before).sum(axis=0, dtype=np.uint8) >> 3)) * (point_count > 0)

    is_plain = lengths > np.where((point_count <= 1) & (places <= _MOST_PLACES), point_count, np.int64(longest))
    if longest > 8 * count:
        is_plain &= lengths <= 8 * count
    if words.view(np.uint8).max(initial=0) > 9:
        is_plain &= ~(words.view(np.uint8) > 9).view(np.uint64).any(axis=0)

    _join_digits(words)
    if count == 3:
        is_plain &= words[0] < 900  # More would overflow.
    digits = words[0]
    for word in words[1:]:
        digits *= 10**8
        digits += word
    return digits, places.astype(np.int64), is_plain


def _join_digits(words: Array) -> None:
    """In place, from a digit in each byte to each word's number: digits join into pairs, then fours, then eights."""
    for width in (1, 2, 4)[: words.itemsize // 4 + 1]:
        halves = words.view(f"<u{2 * width}")
        halves *= (10**width << 8 * width) + 1
        halves >>= 8 * width


def _correct_rounding(values: Floats, digits: Keys, places: Ints) -> Bools:
    """Mend the last bit of quotients whose dividend was rounded. False where that cannot be done.

    With value = m / 2**e, the error in units of the last bit is (digits * 2**(e - places) - m * 5**places) / 5**places.
    The numerator is small, so it comes out right although both of its terms overflow.
    """
    bits = values.view(np.int64)
    fraction = bits & _FRACTION_BITS
    shift = 1075 - (bits >> 52) - places
    fives = _POWERS_OF_FIVE.take(places)
    error = (digits << shift.view(np.uint64)).view(np.int64) - (fraction + 2**52) * fives
    is_rounded = digits > 2**53
    bits += np.rint(error / fives * is_rounded).clip(-2, 2).astype(np.int64)
    # Next to a power of two, the last bit changes its size.
    can_mend: Bools = (shift >= 0) & ((fraction + 2) & _FRACTION_BITS > 4)
    return can_mend | ~is_rounded


def _parse_others(fields: Ids) -> Floats:
    return np.fromiter(map(parse_one, fields.tolist()), np.float64, len(fields))


def parse_one(text: str) -> float:
    try:
        # Python alone takes underscores and other scripts' digits.
        return float(text) if text.isascii() and "_" not in text else np.nan
    except ValueError:
        return np.nan
