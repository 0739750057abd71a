"""Running sums, products and maxima that start afresh in each query."""

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints


def running(operation: np.ufunc, values: Floats, offsets: Ints) -> Floats:
    """`operation.accumulate` within each segment.

    Differences of one global sum would let a query's last digits depend on the queries before it. Instead, segments
    of about one length are padded into the rows of a matrix.
    """
    result = np.array(values, np.float64)
    sizes = segments.sizes_of(offsets)
    shortest, longest = 2, sizes.max(initial=0)
    while shortest <= longest:
        chosen = ((sizes >= shortest) & (sizes < 2 * shortest)).nonzero()[0]
        if len(chosen):
            rows = segments.select(offsets, chosen)[0]
            is_used = np.arange(sizes[chosen].max()) < sizes[chosen, None]
            matrix = np.zeros(is_used.shape)
            matrix[is_used] = result[rows]
            result[rows] = operation.accumulate(matrix, axis=1)[is_used]
        shortest *= 2
    return result


def running_back(operation: np.ufunc, values: Floats, offsets: Ints) -> Floats:
    """From each segment's end to its start."""
    return running(operation, values[::-1], len(values) - offsets[::-1])[::-1]


def product_before(values: Floats, offsets: Ints) -> Floats:
    """The product of the earlier values in each element's segment."""
    earlier = np.ones(len(values) + 1)
    earlier[1:] = values
    earlier[offsets] = 1
    return running(np.multiply, earlier[:-1], offsets)


def reached(totals: Floats, offsets: Ints, segment: Ints, count: Ints) -> Floats:
    """Running `totals` after `count` elements of each `segment`: 0 for none, and no further than its end."""
    start = offsets[segment]
    count = np.minimum(count, offsets[segment + 1] - start)
    return np.where(count > 0, np.append(0.0, totals)[start + count], 0.0)
