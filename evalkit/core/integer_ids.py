"""Whole numbers as ids, which are their decimal text."""

from functools import cache

import numpy as np

from evalkit.core.arrays import Array
from evalkit.core.ids import Ids, spare_bytes


def integer_ids(numbers: Array) -> Ids:
    """Digits are looked up four at a time, several times as fast as NumPy or Arrow print numbers."""
    if numbers.min(initial=0) < 0:
        return Ids.from_strings(numbers.tolist())
    longest = len(str(numbers.max(initial=0)))
    count = -(-longest // 4)
    data = np.empty(4 * count * len(numbers) + spare_bytes(longest), np.uint8)
    quads = data[: 4 * count * len(numbers)].view(np.uint32).reshape(-1, count)
    unsigned: Array = numbers.astype(np.uint32 if longest < 10 else np.uint64)
    rest = unsigned
    for place in range(count - 1, 0, -1):
        higher = rest // 10_000
        quads[:, place] = _four_digits().take((rest - higher * 10_000).astype(np.intp))
        rest = higher
    quads[:, 0] = _four_digits().take(rest.astype(np.intp))
    digits = np.ones(len(numbers), np.uint8)
    for power in range(1, longest):
        digits += (unsigned >= 10**power).view(np.uint8)
    lengths = digits.astype(np.int64)
    return Ids(data, np.arange(4 * count, 4 * count * len(numbers) + 1, 4 * count) - lengths, lengths)


@cache
def _four_digits() -> Array:
    digits = np.arange(10_000)[:, None] // np.array([1000, 100, 10, 1]) % 10 + ord("0")
    return np.ascontiguousarray(digits, np.uint8).view(np.uint32).ravel()
