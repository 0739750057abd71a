"""The top-k matrices that FAISS and recommenders return, and sparse matrices of what users liked."""

from collections.abc import Collection, Iterator, Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array
from evalkit.core.errors import InputError
from evalkit.core.ids import Ids
from evalkit.core.integer_ids import integer_ids
from evalkit.core.origin import Origin
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.core.stream import Piece, RunStream
from evalkit.inputs.vetoes import ARE_SEVERAL, mixed_directions
from evalkit.inputs.vetted_run import oriented

_BLOCK_CELLS = 1 << 17
_UNSORTED = "the scores are not sorted along the rows of the matrix; the order of the columns is taken as the ranking"


def top_k(
    ids: Any, scores: Any = None, *, queries: Collection[Any] | None = None, docs: Collection[Any] | None = None
) -> RunStream:
    """A run from matrices with a row per query. The order of the columns is the ranking, and -1 is padding.

    Args:
        ids: the retrieved documents, as whole numbers or as strings.
        scores: of the same shape. They never reorder a row, and are kept only if they fall along every row.
        queries: each row's query id. The default is the row's number, from 0.
        docs: the id of each document number, in order, such as the list that an index was built from.

    >>> top_k([[1, 0], [2, -1]], queries=["q1", "q2"], docs=["a", "b", "c"]).load().docs.tolist()
    ['b', 'a', 'c']
    """
    found = _matrix(ids, "ids")
    if found.dtype.kind not in "iuUOT":
        order = "" if scores is None else ", and come before the scores"
        raise InputError(f"the matrix of ids holds {found.dtype}; ids are whole numbers or strings{order}")
    names = integer_ids(np.arange(len(found))) if queries is None else _listed_ids(queries, "queries")
    if len(names) != len(found):
        raise InputError(f"there are {len(names):,} query ids for a matrix of {len(found):,} rows")
    if len(names.factorize()[1]) < len(names):
        raise InputError("two rows of the matrix have the same query id")
    catalogue = None if docs is None else _listed_ids(docs, "docs")
    is_found = _is_found(found, None if catalogue is None else len(catalogue))
    return Matrices(
        found, is_found, None if scores is None else _checked(_matrix(scores, "scores"), is_found), names, catalogue
    )


class Matrices(RunStream):
    """The order of the columns is the ranking, unless `ranked_by` says that the numbers are."""

    def __init__(self, ids: Array, is_found: Array, numbers: Array | None, queries: Ids, docs: Ids | None) -> None:
        self._ids, self._is_found, self._numbers, self._queries, self._docs = ids, is_found, numbers, queries, docs
        are_falling, notices = (False, []) if numbers is None else _falling(numbers, is_found)
        self._direction = "score" if are_falling else "file"
        super().__init__("run", self._blocks, notices)
        self.origin = Origin("matrix", direction=self._direction)

    def ranked_by(self, rank_by: str) -> RunStream:
        if rank_by != "file" and self._numbers is None:
            return self
        if rank_by == "distance" and self._direction == "score" and ARE_SEVERAL.get():
            raise mixed_directions(self.name)
        run = copy(self)
        run._direction, run._pieces, run.notices = rank_by, run._blocks, []
        run.origin = Origin("matrix", direction=rank_by)
        return run

    def _blocks(self) -> Iterator[Piece]:
        step = max(_BLOCK_CELLS // max(self._ids.shape[1], 1), 1)
        return (partial(self._block, slice(row, row + step)) for row in range(0, len(self._ids), step))

    def _block(self, rows: slice) -> Run:
        wanted = self._is_found[rows]
        cells = wanted.ravel() if not wanted.all() else slice(None)
        offsets, found = segments.offsets_of(np.count_nonzero(wanted, axis=1)), self._ids[rows].ravel()[cells]
        docs = _ids(found) if self._docs is None else self._docs.take(found)
        is_ordered = self._numbers is None or self._direction == "file"
        values = np.arange(1.0, len(found) + 1) if is_ordered else self._numbers[rows].ravel()[cells]  # type: ignore[index]
        run = Run(self._queries.take(rows), offsets, docs, values.astype(np.float64, copy=False))
        return oriented(run, self._direction).replace(keeps_order=True)


def recognised(source: Any, kind: str) -> RunStream | Qrels | None:
    """A run from `(ids, scores)`, FAISS's `(distances, ids)` or ids alone; qrels from a sparse matrix."""
    if kind == "qrels" and isinstance(source, np.ndarray) and source.dtype.kind != "O":
        raise InputError(
            "qrels: an array could hold ids or grades; for each query's relevant ids pass dict(enumerate(matrix)), "
            "with a row to each query, and for a grade in each document's column scipy.sparse.csr_array(matrix)"
        )
    if kind == "qrels":
        return _sparse_qrels(source.tocsr()) if hasattr(source, "tocsr") else None
    if _is_matrix(source):
        return top_k(source)
    if not isinstance(source, tuple | list) or len(source) != 2 or not all(map(_is_rows, source)):
        return None
    first, second = (_matrix(each, "ids and scores") for each in source)
    if first.dtype.kind in "iu" and second.dtype.kind in "iu" and not (_only_falls(second) and not _is_sorted(first)):
        raise InputError(
            "both matrices hold whole numbers, and either could be the ids; say which with top_k(ids, scores)"
        )
    return top_k(second, first) if first.dtype.kind == "f" else top_k(first, second)


def _only_falls(matrix: Array) -> bool:
    return bool((matrix[:, 1:] <= matrix[:, :-1]).all())


def _is_sorted(matrix: Array) -> bool:
    return _only_falls(matrix) or _only_falls(matrix[:, ::-1])


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 2 and not hasattr(value, "columns")


def _is_rows(value: Any) -> bool:
    return _is_matrix(value) or (isinstance(value, list) and bool(value) and isinstance(value[0], list | np.ndarray))


def _matrix(value: Any, what: str) -> Array:
    try:
        matrix = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except ValueError:
        raise InputError(f"the rows of {what} differ in length; pad them with -1") from None
    if matrix.ndim != 2:
        raise InputError(f"the {what} must be a matrix with a row per query, not of shape {matrix.shape}")
    return matrix


def _listed_ids(values: Any, what: str) -> Ids:
    if isinstance(values, Mapping):
        raise InputError(
            f"{what} is a dict, whose keys or values could be the ids; pass list({what}) for its keys, or "
            f"[{what}[number] for number in range(len({what}))] for its values"
        )
    if isinstance(values, str | set | frozenset):
        raise InputError(f"{what} must be a list of ids in order, not a {type(values).__name__}")
    return _ids(values)


def _ids(values: Any) -> Ids:
    is_whole = isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.ndim == 1
    return (
        integer_ids(values) if is_whole else Ids.from_strings(values.tolist() if hasattr(values, "tolist") else values)
    )


def _is_found(ids: Array, doc_count: int | None) -> Array:
    if ids.dtype.kind not in "iu":
        if doc_count is not None:
            raise InputError("with docs, the matrix of ids holds whole numbers")
        is_padding = (ids == "") | (ids == "-1")
        return np.asarray(~(is_padding | (ids == -1) | np.equal(ids, None) if ids.dtype == object else is_padding))  # type: ignore[call-overload]
    # In an unsigned matrix, -1 has become the largest number.
    is_found: Array = (
        ids != np.array(-1).astype(ids.dtype)
        if ids.dtype.kind == "i" or ids.itemsize >= 4
        else np.ones(ids.shape, bool)
    )
    if ids.min(initial=0) < -1:
        raise InputError(f"the matrix of ids holds {ids.min()}; the only negative id is -1, for padding")
    if doc_count is not None and (largest := ids.max(initial=0, where=is_found)) >= doc_count:
        raise InputError(f"the matrix of ids holds {largest}, but there are only {doc_count:,} docs")
    return is_found


def _checked(scores: Array, is_found: Array) -> Array:
    if scores.shape != is_found.shape or scores.dtype.kind not in "fiu":
        raise InputError(f"the scores must be numbers in the shape of the ids, {is_found.shape}, not {scores.shape}")
    if (is_bad := np.isnan(scores) & is_found).any():
        row, column = np.argwhere(is_bad)[0]
        raise InputError(f"run: the score in row {row}, column {column} is not a number")
    return scores


def _falling(scores: Array, is_found: Array) -> tuple[bool, list[str]]:
    """Whether the scores agree with the order of the columns, which distances do not; and any notice."""
    is_out_of_order = is_found[:, 1:] & ((scores[:, 1:] > scores[:, :-1]) | ~is_found[:, :-1])
    if not is_out_of_order.any():
        return True, []
    steps = is_found[:, 1:] & is_found[:, :-1]
    is_unsorted = (steps & is_out_of_order).any() and (steps & (scores[:, 1:] < scores[:, :-1])).any()
    return False, [_UNSORTED] if is_unsorted else []


def _sparse_qrels(matrix: Any) -> Qrels:
    """Row and column numbers are the ids, and each stored value is a grade."""
    offsets, queries = matrix.indptr.astype(np.int64), integer_ids(np.arange(matrix.shape[0]))
    return Qrels.from_groups(queries, offsets, integer_ids(matrix.indices), matrix.data, origin=Origin("matrix"))
