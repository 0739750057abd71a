"""Arrow's batches, as Spark hands them to a task, in sizes that suit NumPy."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow

# Rows are read in blocks that stay in the processor's cache. Scoring costs more for each call, and takes more at once.
READ_BYTES, SCORED_BYTES = 1 << 21, 1 << 23


def joined(batches: Iterable[Any], size: int) -> Iterator[Any]:
    """Tables of about `size` bytes. Spark's batches are often too small to hide the cost of a NumPy call."""
    held, total = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        if (total := total + batch.get_total_buffer_size()) >= size:
            yield pyarrow.Table.from_batches(held)
            held, total = [], 0
    if held:
        yield pyarrow.Table.from_batches(held)


def sliced(tables: Iterable[Any], size: int) -> Iterator[Any]:
    """Parts of about `size` bytes at most. A table of lists may be far larger than its number of rows suggests."""
    for table in filter(len, tables):
        step = max(len(table) * size // max(table.nbytes, 1), 1)
        yield from (table.slice(first, step) for first in range(0, len(table), step))


def whole_queries(batches: Iterable[Any]) -> Iterator[Any]:
    """Tables of about `SCORED_BYTES`, cut between two queries. The rows come sorted by query."""
    held: list[Any] = []
    size = 0
    for batch in sliced(batches, READ_BYTES):
        last = batch["query"][-1]
        if size > SCORED_BYTES - READ_BYTES and last != held[-1]["query"][-1]:
            cut = batch["query"].index(last).as_py()
            yield pyarrow.Table.from_batches([*held, batch[:cut]])
            held, size, batch = [], 0, batch[cut:]
        held.append(batch)
        size += batch.nbytes
    if held:
        yield pyarrow.Table.from_batches(held)


def record_batch(schema: Any, columns: dict[str, Any]) -> Any:
    """Columns that are not given are null."""
    count = len(columns["query"])
    arrays = [columns[field.name] if field.name in columns else pyarrow.nulls(count, field.type) for field in schema]
    return pyarrow.record_batch(arrays, schema=schema)
