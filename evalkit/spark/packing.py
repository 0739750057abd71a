"""On executors: pack each query's rows into a few and back, so that Spark shuffles and sorts few rows."""

from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute

from evalkit.core import segments
from evalkit.core.arrays import Array, Bytes, Ints
from evalkit.core.arrow_buffers import text_offsets
from evalkit.core.ids import Ids
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run

PACKED = pyarrow.schema(
    {"query": pyarrow.string(), "is_run": pyarrow.bool_(), "position": pyarrow.int64()}
    | dict.fromkeys(("docs", "values", "ranks", "groups", "subgroups", "strata"), pyarrow.binary())
    # Of the block of the input that the row comes from: whether the query starts here within it, whether any query
    # stands in several places there, and a hash of its tags.
    | {"is_first": pyarrow.bool_(), "is_scattered": pyarrow.bool_(), "tags": pyarrow.int64()}
    # Rows with no documents: a refusal, counts of judgments, and the receipt for a query that was scored in place.
    | {"error": pyarrow.string(), "ungraded": pyarrow.int64(), "by_model": pyarrow.int64(), "receipt": pyarrow.binary()}
)
MIXED_TAGS = 0
_PACKED_BYTES = 1 << 11


def pack(rows: Run | Qrels) -> dict[str, Any]:
    """A long ranking takes several rows, so that a batch of packed rows has a bounded size. An empty one takes one."""
    ends = np.cumsum(rows.docs.lengths + 9)
    within = np.setdiff1d(ends.searchsorted(np.arange(0, ends.max(initial=0), _PACKED_BYTES)), rows.offsets)
    places = rows.offsets.searchsorted(within)
    cuts, is_first = np.insert(rows.offsets, places, within), np.insert(np.ones(len(rows.queries), bool), places, False)
    packed = {"query": rows.queries.take(is_first.cumsum() - 1).to_arrow(), "is_first": is_first}
    packed["values"] = _cut(np.ascontiguousarray(rows.values), 8 * cuts)
    if isinstance(rows, Run) and rows.ranks is not None:
        packed["ranks"] = _cut(rows.ranks.astype(np.float64), 8 * cuts)
    for name in ("docs", "groups", "subgroups", "strata"):
        if (ids := getattr(rows, name, None)) is not None:
            packed[name] = terminated(ids.to_arrow().view(pyarrow.large_binary()), cuts, b"\0")
    return packed


def terminated(cells: Any, cuts: Ints, end: bytes) -> Any:
    """The cells from each cut to the next as one, with `end` after each. It is null where there are none."""
    nothing, separator = pyarrow.array([b"", end], cells.type)
    lists = pyarrow.LargeListArray.from_arrays(cuts, cells, mask=pyarrow.array(segments.sizes_of(cuts) == 0))
    return pyarrow.compute.binary_join_element_wise(pyarrow.compute.binary_join(lists, separator), nothing, separator)


def has_several_tags(packed: Any) -> bool:
    tags = packed["tags"].drop_null().unique().to_pylist()
    return len(tags) > 1 or MIXED_TAGS in tags


def unpack_run(packed: Any, name: str) -> Run:
    """With an empty ranking for each query that only the qrels have."""
    rows = packed.filter(packed["is_run"])
    _, offsets, docs, values = _unpack(rows)
    sizes = np.zeros(len(packed), np.int64)
    sizes[packed["is_run"].to_numpy()] = segments.sizes_of(offsets)
    ranks = _bytes(rows["ranks"])[0].view(np.float64)
    queries, offsets = Ids.from_arrow(packed["query"]), segments.offsets_of(sizes)
    return Run.from_groups(queries, offsets, docs, values, name=name, ranks=ranks if len(ranks) else None)


def unpack_qrels(packed: Any, name: str) -> Qrels:
    packed = packed.filter(pyarrow.compute.invert(packed["is_run"]))
    queries, offsets, docs, values = _unpack(packed)
    labels = [Ids.from_terminated(_bytes(cells)[0]) for cells in packed.select(["groups", "subgroups"]).columns]
    strata = Ids.from_terminated(_bytes(packed["strata"])[0]) or None
    if not len(labels[0]):
        return Qrels.from_groups(queries, offsets, docs, values, name=name, strata=strata)
    per_row = queries.take(segments.segment_of(offsets))
    return Qrels.from_grouped_rows(per_row, docs, values, *filter(len, labels), name=name, strata=strata)


def _unpack(packed: Any) -> tuple[Ids, Ints, Ids, Array]:
    values, offsets = _bytes(packed["values"])
    docs = Ids.from_terminated(_bytes(packed["docs"])[0])
    return Ids.from_arrow(packed["query"]), offsets // 8, docs, values.view(np.float64)


def _cut(data: Array, offsets: Ints) -> Any:
    buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(data)]
    return pyarrow.Array.from_buffers(pyarrow.large_binary(), len(offsets) - 1, buffers)


def _bytes(column: Any) -> tuple[Bytes, Ints]:
    cells = column.cast(pyarrow.large_binary()).combine_chunks()
    if not len(cells):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    offsets = text_offsets(cells)
    return np.frombuffer(cells.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]
