"""What rankers learn from: a grade and a vector of features for each candidate document of each query."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Bools, Floats, Ints
from evalkit.core.errors import InputError, LimitError, counted, samples, shown
from evalkit.core.grouped import Grouped
from evalkit.core.ids import Ids
from evalkit.core.integer_ids import integer_ids
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run

MAX_FEATURES = 4096
MAX_VALUES = 1 << 31
# Sparse rows may become a dense matrix of this many values, or of more if one in `MAX_GROWTH` is given.
FREE_VALUES, MAX_GROWTH = 1 << 27, 100
_LARGEST = 1e100


class FeatureRows(Grouped):
    """Rows grouped by query, with a matrix `features` whose columns are called `names`.

    Features without names go by their numbers, "1" and on. `sparse` says that the file left out zeros, and
    `input_rows` gives each row's place in the input. Without `has_query_ids` the queries are merely counted off.
    `files` are those that the rows were read from.
    """

    value_name = "grade"
    names: tuple[str, ...]
    input_rows: Ints
    sparse = False
    has_query_ids = True
    files: tuple[object, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        features: Any,
        grades: Any = None,
        queries: Any = None,
        *,
        docs: Any = None,
        names: Sequence[str] | None = None,
        lines: Ints | None = None,
        name: str = "features",
    ) -> Self:
        """From a matrix or data frame, and each row's grade and query id. A query's rows need not be adjacent.

        With no `grades` all are 0, with no `queries` the rows are one query's, and with no `docs` a document's id is
        its place in its query, from 1.
        """
        if names is None and all(isinstance(column, str) for column in getattr(features, "columns", [None])):
            names = list(features.columns)
        matrix = _numbers(features, f"{name}: the features", 2)
        count, width = matrix.shape
        if not count or not width:
            raise InputError(f"{name}: there are no {'features' if count else 'rows'}")
        values = np.zeros(count) if grades is None else _numbers(grades, f"{name}: the grades", 1).astype(np.float64)
        query_ids = _ids(np.ones(count, int) if queries is None else queries)
        doc_ids = query_ids if docs is None else _ids(docs)
        for what, column in (("grade", values), ("query id", query_ids), ("document id", doc_ids)):
            if len(column) != count:
                hint = "; for group sizes, give numpy.repeat(range(len(sizes)), sizes)" * (what == "query id")
                raise InputError(f"{name}: {counted(count, 'row')} of features but {counted(len(column), what)}{hint}")
        names = numbered(width) if names is None else tuple(names)
        if len(names) != width or len(set(names)) != width:
            raise InputError(f"{name}: {counted(width, 'feature')} need as many distinct names: {samples(names)}")

        offsets = segments.offsets_at(query_ids.changes())
        rows = cls(query_ids.take(offsets[:-1]), offsets, doc_ids, values, lines=lines, name=name)
        rows = rows.replace(features=matrix, names=names, input_rows=np.arange(count))._join_repeated_queries()
        return (rows.with_places_as_docs() if docs is None else rows)._checked()

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The queries of all parts, which must not share one."""
        if len(parts) == 1:
            return parts[0]
        names = tuple(dict.fromkeys(name for part in parts for name in part.names))
        known, sparse = parts[0].names, any(part.sparse for part in parts)
        for part in parts[1:]:
            if set(part.names) != set(known) and not (sparse and are_numbers(names)):
                raise InputError(f"{part.name} and {parts[0].name} have different features")
        _check_size(" + ".join(part.name for part in parts), [part.matrix for part in parts], len(names))
        whole = parts[0].replace(
            queries=Ids.concatenate([part.queries for part in parts]),
            offsets=segments.offsets_of(np.concatenate([part.sizes for part in parts])),
            docs=Ids.concatenate([part.docs for part in parts]),
            values=np.concatenate([part.values for part in parts]),
            features=np.concatenate([part.with_columns(names).features for part in parts]),
            input_rows=np.arange(sum(map(len, parts))),
            names=names,
            sparse=sparse,
            lines=None,
            files=tuple(file for part in parts for file in part.files),
            name=" + ".join(part.name for part in parts),
        )
        if not all(part.has_query_ids for part in parts):
            return whole.replace(queries=Ids.from_strings(range(1, len(whole.queries) + 1)), has_query_ids=False)
        if len(set(whole.queries.tolist())) < len(whole.queries):
            raise InputError(f"{whole.name}: a query stands in more than one of these")
        return whole

    @property
    def grades(self) -> Floats:
        """Each row's grade."""
        return self.values

    @property
    def matrix(self) -> Any:
        """The features as they are held: sparse rows are a SciPy CSR array until `features` is first used."""
        return vars(self)["features"]

    @property
    def features(self) -> Array:
        """The features as a NumPy array."""
        if not isinstance(self.matrix, np.ndarray):
            self.check_size()
            vars(self)["features"] = self.matrix.toarray()
        features: Array = self.matrix
        return features

    def check_size(self) -> None:
        """Refuse rows that are too many or too wide to learn from, which takes a dense matrix."""
        _check_size(self.name, [self.matrix], len(self.names))

    def take(self, rows: Ints | slice, offsets: Ints, queries: Ids | None = None) -> Self:
        taken = super().take(rows, offsets, queries)
        # On narrow rows, `take` is several times as fast as indexing.
        is_gather = (
            isinstance(rows, np.ndarray) and isinstance(self.matrix, np.ndarray) and self.matrix.flags.c_contiguous
        )
        features = self.matrix.take(rows, axis=0) if is_gather else self.matrix[rows]
        return taken.replace(features=features, input_rows=self.input_rows[rows])

    def has_pairs(self) -> Bools:
        """For each query, whether two of its documents differ in grade."""
        differ = np.zeros(len(self.queries), bool)
        differ[segments.segment_of(self.offsets)[segments.steps(self.grades, self.offsets, np.not_equal)]] = True
        return differ

    def with_columns(self, names: Sequence[str]) -> Self:
        """These features in this order; one that the rows lack is 0."""
        if tuple(names) == self.names:
            return self
        places = {name: place for place, name in enumerate(self.names)}
        columns, is_absent = [places.get(name, 0) for name in names], np.array([name not in places for name in names])
        if isinstance(self.matrix, np.ndarray):
            features = self.matrix.take(columns, axis=1)
            features[:, is_absent] = 0
        else:
            features = self.matrix[:, columns]
            features.data[is_absent[features.indices]] = 0
        return self.replace(features=features, names=tuple(names))

    def with_places_as_docs(self) -> Self:
        """The same rows, with each one's place in its query as its document id, counted from 1."""
        places = integer_ids(np.arange(1, self.sizes.max() + 1))
        return self.replace(docs=places.take(segments.positions(self.offsets)))

    def to_qrels(self) -> Qrels:
        """The rows' grades as qrels."""
        return Qrels(self.queries, self.offsets, self.docs, self.grades, lines=self.lines, name=self.name)

    def to_run(self, scores: Floats, name: str = "run") -> Run:
        """A run of one score for each row. Its rows stay in this order."""
        self.refuse_repeats()
        return Run.from_groups(self.queries, self.offsets, self.docs, scores, name=name)

    def _checked(self) -> Self:
        if not (is_finite := np.isfinite(self.grades)).all():
            raise self.refusal(int(is_finite.argmin()), "the grade is not a finite number")
        # One quick pass: the sum of squares is finite only if every value is, and none is too large to learn from.
        flat = self.matrix.ravel("K") if isinstance(self.matrix, np.ndarray) else self.matrix.data
        with np.errstate(over="ignore", invalid="ignore"):
            is_suspect = not float(flat @ flat) < _LARGEST**2
        if is_suspect and not (np.abs(flat) < np.float64(_LARGEST)).all():
            is_unusable = (abs(self.matrix) >= np.float64(_LARGEST)) + (self.matrix != self.matrix)
            row, column = (int(places[0]) for places in is_unusable.nonzero())
            cause = f"feature {shown(self.names[column])} is {self.matrix[row, column]:g}"
            raise self.refusal(row, f"{cause}; values are finite and below {_LARGEST:g} in size")
        return self


def numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, count + 1)))


def are_numbers(names: Sequence[str]) -> bool:
    return all(name.isdecimal() for name in names)


def _check_size(name: str, matrices: list[Any], width: int) -> None:
    # The size of a sparse matrix counts the values that it holds.
    rows, given = sum(each.shape[0] for each in matrices), sum(each.size for each in matrices)
    if width > MAX_FEATURES:
        raise LimitError(f"{name}: {width:,} distinct features, past the limit of {MAX_FEATURES:,} for learning")
    what = f"{name}: {rows:,} rows of {width:,} features"
    if rows * width > MAX_VALUES:
        raise LimitError(f"{what}, past the limit of {MAX_VALUES:,} values")
    if rows * width > max(FREE_VALUES, MAX_GROWTH * given):
        raise LimitError(f"{what}, past the limit of {FREE_VALUES:,} values where under 1 in {MAX_GROWTH} is given")


def _numbers(values: Any, what: str, dimensions: int) -> Any:
    try:
        array = _compressed(values) if hasattr(values, "tocsr") else np.asarray(values)
        array = array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers ({error})") from None
    if dimensions == 1 and array.shape[1:] == (1,):
        return array[:, 0]
    if array.ndim != dimensions:
        raise InputError(f"{what} must have {counted(dimensions, 'dimension')}, not {array.ndim}")
    return array


def _compressed(matrix: Any) -> Any:
    from scipy.sparse import csr_array

    return csr_array(matrix)


def _ids(values: Any) -> Ids:
    if isinstance(values, Ids):
        return values
    if getattr(values, "shape", ())[1:] == (1,):
        values = np.asarray(values)[:, 0]
    kind = getattr(getattr(values, "dtype", None), "kind", "O")
    if kind == "f":
        # A column of a float matrix. Past the mantissa, distinct ids may already have become one.
        floats = np.asarray(values)
        is_exact = (floats == np.rint(floats)) & (np.abs(floats) < 2.0 ** (np.finfo(floats.dtype).nmant + 1))
        if not is_exact.all():
            row = int(is_exact.argmin())
            raise InputError(f"row {row + 1}: an id must be a string or an exact whole number, not {floats.flat[row]}")
        values, kind = floats.astype(np.int64), "i"
    if kind in "iu":
        return integer_ids(np.asarray(values))
    return Ids.from_strings(list(values))
