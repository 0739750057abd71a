"""Random draws of sums over queries, for all systems at once and in bounded memory.

A draw is linear in the values, so the draw for a pair of systems is the difference of their two draws: one matrix
product serves every pair.
"""

from collections.abc import Callable, Iterator
from contextvars import ContextVar

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, LimitError

DEFAULT_RESAMPLES = 10_000
MOST_RESAMPLES = 10_000_000
MOST_DRAWN_VALUES = 200_000_000
# Every pattern of signs is tried for this many queries, however few resamples were asked for.
ALWAYS_EXACT = 16
# Small enough for the processor's cache.
_BLOCK_CELLS = 2**17
_QUERIES_PER_PRODUCT = 1024

# Called before each block of work, so that a server can stop a cancelled call by raising from it.
checkpoint: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)


def blocks(count: int, width: int, cells: int = _BLOCK_CELLS) -> Iterator[slice]:
    """Slices over `count` rows of `width` cells, a block at a time."""
    step = max(cells // max(width, 1), 1)
    for start in range(0, count, step):
        checkpoint.get()()
        yield slice(start, min(start + step, count))


def check_resamples(n_resamples: int, systems: int = 1, most: int = MOST_RESAMPLES) -> None:
    if not isinstance(n_resamples, int | np.integer) or n_resamples < 1:
        raise InputError(f"the number of resamples is a whole number from 1; got {n_resamples}")
    limit = min(most, MOST_RESAMPLES, MOST_DRAWN_VALUES // systems)
    if n_resamples > limit:
        raise LimitError(f"{n_resamples:,} resamples are past the limit, which here is {limit:,}")


def sign_flip_sums(terms: Floats, n_resamples: int, seed: int) -> tuple[Floats, bool]:
    """Sums of a system-by-query matrix under random signs, as system by draw; and whether they are all there are."""
    moving = terms.any(axis=0)
    if np.count_nonzero(moving) <= max(ALWAYS_EXACT, int(n_resamples).bit_length() - 1):
        sums = np.zeros((len(terms), 1))
        for column in terms[:, moving].T[:, :, None]:
            sums = np.hstack([sums + column, sums - column])
        return sums, True
    random = np.random.default_rng(seed)
    kept = np.zeros((n_resamples, len(terms)))
    for queries in blocks(terms.shape[1], 1, _QUERIES_PER_PRODUCT):
        part = np.ascontiguousarray(terms[:, queries].T)
        for draws in blocks(n_resamples, len(part)):
            size = (draws.stop - draws.start) * len(part)
            words = random.bit_generator.random_raw(-(-size // 64)).astype("<u8", copy=False)
            bits = np.unpackbits(words.view(np.uint8), count=size).reshape(-1, len(part))
            kept[draws] += bits.astype(np.float64) @ part
    kept *= 2
    kept -= terms.sum(axis=1)
    return np.ascontiguousarray(kept.T), False


def bootstrap_means(values: Floats, n_resamples: int, seed: int = 0, weights: Floats | None = None) -> Floats:
    """Means of a query-by-system matrix over queries drawn with replacement, as draw by system.

    All systems see the same draws. `weights` must be above 0.
    """
    count, systems = values.shape
    check_resamples(n_resamples, systems)
    random = np.random.default_rng(seed)
    shares = np.ones(count) if weights is None else weights
    terms = np.column_stack([values * shares[:, None], shares])
    means = np.empty((n_resamples, systems))
    # With many queries a block still holds enough draws to be worth one pass over the matrix.
    for draws in blocks(n_resamples, count, min(max(_BLOCK_CELLS, 32 * count), 2**22)):
        times = np.empty((draws.stop - draws.start, count))
        for rows in blocks(len(times), count, _BLOCK_CELLS // 4):
            picks = random.integers(count, size=times[rows].shape)
            picks += np.arange(len(picks))[:, None] * count
            times[rows] = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        sums = times @ terms
        means[draws] = sums[:, :-1] / sums[:, -1:]
    return means
