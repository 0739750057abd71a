"""What every kind of table gives: named Arrow columns whose rows know where they came from."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Bools, Floats, Ints
from evalkit.core.arrow_buffers import is_empty, text_offsets, to_numpy
from evalkit.core.errors import InputError, LimitError, shown
from evalkit.core.ids import Ids, id_text
from evalkit.core.integer_ids import integer_ids
from evalkit.core.parallel import map_ahead
from evalkit.inputs import nested
from evalkit.inputs.column_names import named_column
from evalkit.inputs.numbers import Mark, NumeralError, find_mark, has_decimal_commas, to_numbers
from evalkit.inputs.python_values import pack_numbers, to_column

R = TypeVar("R")


class CellError(InputError):
    """Names the first bad cell of a column, and knows the others: `cause_of(row)` for each of `rows`."""

    def __init__(self, message: str, rows: Sequence[int] = (), cause_of: Callable[[int], str] = str) -> None:
        super().__init__(message)
        self.rows, self.cause_of = rows, cause_of

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


class Rows:
    """`columns` maps names to chunked Arrow arrays, or to Python's own values, which become Arrow's only if need be.

    `lines` has each row's line in a text file. Other tables count rows, from `first_row`. `decimal` is the file's
    usual decimal mark, if that is not the point. `table` is set where the rows are only a block of it.
    """

    table: "InputTable | None" = None
    allows_empty_ids = False

    def __init__(
        self, name: str, columns: Mapping[str, Any], lines: Ints | None = None, *, first_row: int = 1, decimal: str = ""
    ) -> None:
        self.name, self.columns, self.lines, self.first_row, self.decimal = name, columns, lines, first_row, decimal

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def row_numbers(self) -> Ints:
        return np.arange(self.first_row, self.first_row + len(self)) if self.lines is None else self.lines

    def place(self, row: int) -> str:
        return f"row {self.first_row + row}" if self.lines is None else f"line {self.lines[row]}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.name}, {self.place(row)}: {cause}")

    def take(self, rows: Ints) -> "Rows":
        """These rows, in rising order. Where there are no lines, the rows' numbers stand for them."""
        is_start = not len(rows) or rows[-1] == len(rows) - 1
        columns = {
            name: cells[: len(rows)] if is_start else nested.taken(cells, rows) for name, cells in self.columns.items()
        }
        taken = Rows(self.name, columns, self.row_numbers[rows], decimal=self.decimal)
        taken.table = self.table
        return taken

    def column(self, name: str) -> Any:
        """The column in the type that it is stored in."""
        return _unpacked(self.stored(name))

    def text(self, name: str, *, allow_empty: bool = False, what: str = "") -> Any:
        """The column as Arrow strings without nulls. `what` is how messages call it."""
        import pyarrow

        column = self.column(name)
        if getattr(column.type, "extension_name", "") == "arrow.uuid":
            column = pyarrow.chunked_array([[each and str(each) for each in column.to_pylist()]], pyarrow.string())
        if column.type not in (pyarrow.string(), pyarrow.large_string()):
            try:
                column = column.cast(pyarrow.large_string())
            except pyarrow.ArrowException:
                raise InputError(f"{self.name}: column {shown(name)} holds {column.type}, not text") from None
        if column.null_count:
            # From a Python string, Arrow would import pandas.
            column = column.fill_null(Ids.from_strings([""]).to_arrow().cast(column.type)[0])
        if not allow_empty:
            self._refuse(is_empty(column), lambda _: f"{what or shown(name)} is empty")
        return column

    def ids(self, name: str, *, what: str = "") -> Ids:
        """A column of text or whole numbers, none of them missing."""
        if isinstance(cells := self._cells(name), list):
            return self._python_ids(cells, what or shown(name))
        if isinstance(cells, Ids):
            return cells
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu":
            return integer_ids(cells)
        import pyarrow

        column = self.column(name)
        if pyarrow.types.is_integer(column.type) and not column.null_count:
            return integer_ids(to_numpy(column))
        if pyarrow.types.is_floating(column.type) and not column.null_count and len(column):
            cause = "holds floats, which lose digits; ids must be text or whole numbers"
            raise InputError(f"{self.name}: column {shown(name)} {cause}")
        text = self.text(name, what=what)
        chunks = [chunk for chunk in text.chunks if len(chunk)]
        try:
            parts = [Ids.from_packed(chunk.buffers()[2], text_offsets(chunk)) for chunk in chunks]
        except InputError as error:
            has_nul = np.array([b"\0" in cell for cell in text.cast(pyarrow.large_binary()).to_pylist()])
            self._refuse(has_nul, lambda _: f"{what or shown(name)} holds a NUL character")
            raise type(error)(f"{self.name}, column {shown(name)}: {error}") from None
        return parts[0] if len(parts) == 1 else Ids.concatenate(parts)

    def optional_ids(self, name: str) -> Ids:
        """As `ids`, but a cell may be empty."""
        try:
            return self.ids(name)
        except CellError:
            return Ids.from_arrow(self.text(name, allow_empty=True))

    def may_hold(self, character: str) -> bool:
        """False only if it is quick to tell that no cell has this ASCII character."""
        return True

    def labels(self, name: str) -> tuple[Ids, Ints]:
        """As `stretches`, of any cells, even empty ones."""
        with suppress(InputError):
            return self.stretches(name)
        return stretches_of(Ids.from_arrow(self.text(name, allow_empty=True)))

    def stretches(self, name: str, *, what: str = "") -> tuple[Ids, Ints]:
        """The id of each stretch of rows that have the same one, and the stretches' offsets."""
        if isinstance(self._cells(name), list):
            return stretches_of(self.ids(name, what=what))
        import pyarrow

        column = self.stored(name)
        is_packed = pyarrow.types.is_dictionary(column.type) and column.num_chunks == 1
        if (is_packed or pyarrow.types.is_integer(column.type)) and not column.null_count:
            codes = to_numpy(pyarrow.chunked_array([column.chunk(0).indices]) if is_packed else column)
            offsets = segments.offsets_at(segments.changes(codes, np.array([0, len(codes)])))
            if not is_packed:
                return integer_ids(codes[offsets[:-1]]), offsets
            # What is wrong with an id is left to `ids`, which knows its row.
            with suppress(InputError):
                words = Rows(self.name, {name: pyarrow.chunked_array([column.chunk(0).dictionary])}).ids(name)
                return words.take(codes[offsets[:-1]]), offsets
        return stretches_of(self.ids(name, what=what))

    def numbers(
        self, name: str, *, allow_missing: bool = False, allow_infinite: bool = False, what: str = ""
    ) -> Floats:
        """The column as float64, not to be changed in place. True is 1, false is 0 and a missing value is NaN."""
        what = what or shown(name)

        def cause_of(row: int, cause: str) -> str:
            cell = self.column(name)[row].as_py()
            return f"{what} is empty" if cell in (None, "") else f"{what} {cause}: {shown(str(cell))}"

        try:
            values = pack_numbers([cells]) if isinstance(cells := self._cells(name), list) else None
            if isinstance(cells, np.ndarray) and cells.dtype == np.float64:
                values = cells
            if values is None:
                whole_mark = None if self.table is None else partial(self.table.mark, name, self.decimal)
                values = to_numbers(self.column(name), self._usual_mark, whole_mark)
        except NumeralError as error:
            self._refuse(error.is_wrong, partial(cause_of, cause=str(error)))
            return np.empty(0)
        if not np.isfinite(values).all():
            self._refuse(np.isnan(values) & (not allow_missing), partial(cause_of, cause="is not a number"))
            self._refuse(np.isinf(values) & (not allow_infinite), partial(cause_of, cause="is not finite"))
        return values

    @cached_property
    def _usual_mark(self) -> str:
        """Beside a whole column of decimal commas, 1.234 may well be a thousand and more."""
        is_whole = self.table is None and not self.decimal
        return "," if is_whole and any(map(has_decimal_commas, map(self.stored, self.columns))) else self.decimal

    def ranks(self, name: str) -> Array:
        """Ranks that stand beside scores only bear witness, so a cell that is no number is NaN."""
        if not isinstance(cells := self._cells(name), list | np.ndarray) and not cells.null_count:
            import pyarrow

            with suppress(pyarrow.ArrowException):
                return to_numpy(cells if pyarrow.types.is_signed_integer(cells.type) else cells.cast("int32"))
        try:
            return self.numbers(name, allow_missing=True, allow_infinite=True)
        except CellError as error:
            ranks = np.full(len(self), np.nan)
            if len(others := np.delete(np.arange(len(self)), error.rows)):
                ranks[others] = self.take(others).ranks(name)
            return ranks

    def _cells(self, name: str) -> Any:
        return self.columns[name if name in self.columns else named_column(self.names, name, self.name)]

    def stored(self, name: str) -> Any:
        """The column as Arrow's, even if that is a dictionary."""
        cells = self._cells(name)
        return to_column(cells.to_arrow() if isinstance(cells, Ids) else cells, name, self.name)

    def _python_ids(self, cells: list[Any], what: str) -> Ids:
        def cause_of(row: int) -> str:
            try:
                if nested.is_missing(cells[row]) or not (text := id_text(cells[row])):
                    return f"{what} is empty"
            except InputError as error:
                return str(error)
            return f"{what} holds a NUL character" * ("\0" in text)

        try:
            if (ids := Ids.from_strings(cells)).lengths.all() or self.allows_empty_ids:
                return ids
            failure = InputError(f"{what} is empty")
        except InputError as error:
            failure = error
        self._refuse(np.array([bool(cause_of(row)) for row in range(len(cells))]), cause_of)
        raise type(failure)(f"{self.name}: {failure}")

    def _refuse(self, is_wrong: Bools, cause_of: Callable[[int], str]) -> None:
        if is_wrong.any():
            rows = is_wrong.nonzero()[0].tolist()
            raise CellError(str(self.error(rows[0], cause_of(rows[0]))), rows, cause_of)


class InputTable(ABC):
    """A table whose column `names` are known, and whose rows can be read any number of times.

    `sample` holds the first rows of a table with no header. If `faults` is a list, malformed lines go there, unrefused.
    """

    format = "table"
    # Whether the keys of nested records are sought in every row. If not, each block is held to those of the first.
    is_thorough = False
    # Set for what must go on being read as it was: qrels that a server has stored, and the input of a stand-in.
    # Nothing is then refused on suspicion, and no span, text, stratum or failure is recognised by its name alone.
    is_vouched = False
    # Whether the format lists each ranking best first, whatever its scores do.
    is_in_order = False
    # Columns that only bear witness, and so need not be valid text.
    witnesses: Sequence[str] = ()
    # Whether a row's number means anything to a user.
    has_places = True
    has_header = True
    separator = ""
    # The start of a path that a user may leave out, since the input has no name for it.
    unnamed = ""
    sample: Sequence[Sequence[str]] = ()
    faults: list[tuple[int, str]] | None = None

    def __init__(self, name: str, names: Sequence[str]) -> None:
        self.name, self.names = name, list(names)
        self.notices: list[str] = []
        self._marks: dict[str, Mark] = {}
        self._finding_mark = threading.Lock()
        self._first_cells: dict[str, Any] = {}

    @abstractmethod
    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        """The rows of these exactly named columns, in blocks. Calling a piece parses it, on any thread."""

    def scored_pieces(self, query: str, doc: str, score: str) -> Iterator[Callable[[], Rows]] | None:
        """For a reader of just these three paths, if the table has a quicker way to them than through its cells."""
        return None

    def piece(self, parse: Callable[..., Rows], *arguments: Any) -> Callable[[], Rows]:
        """One of `pieces`, whose rows can ask the table what only a whole column shows."""

        def block() -> Rows:
            rows = parse(*arguments)
            rows.table = self
            return rows

        return block

    def mark(self, column: str, decimal: str) -> Mark:
        """The column's decimal mark, for which it is read once more."""
        with self._finding_mark:
            if column not in self._marks:
                from copy import copy

                again = copy(self)
                again.faults = None if self.faults is None else []
                pieces = again.pieces([named_column(self.names, column, self.name)])
                self._marks[column] = find_mark((piece().column(column) for piece in pieces), decimal)
            return self._marks[column]

    def holds_lists(self, column: str) -> bool:
        """Whether its cells are lists or objects."""
        return False

    def look_further(self) -> "InputTable | None":
        """Where the keys were taken from the first rows and may have misled, the table with those of all rows."""
        if self.is_thorough or not self._first_cells:
            return None
        self.is_thorough = True
        return self

    def at(self, path: str) -> Iterator[nested.Found]:
        """What stands at a dotted path, in each block that has anything there."""
        column, keys = nested.split_path(self.names, path)

        def blocks() -> Iterator[Any]:
            if column in self._first_cells:
                yield self._first_cells[column]
            for number, piece in enumerate(self.pieces([column])):
                if number or column not in self._first_cells:
                    cells = piece().columns[column]
                    self._first_cells.setdefault(column, cells)
                    yield cells

        for cells in blocks():
            try:
                found = nested.follow(cells, keys)
            except nested.ShapeError as error:
                raise InputError(f"{self.name}, {shown(path)}: {error}") from None
            if nested.first_filled(found.values) is not None:
                yield found

    def keys_at(self, path: str) -> list[str]:
        """Of the records at a path."""
        blocks = islice(self.at(path), None if self.is_thorough else 1)
        return list(dict.fromkeys(key for found in blocks for key in nested.keys_among(found.values)))

    def has(self, path: str) -> bool:
        """Whether a column or a dotted path is there. Lists that are all empty may have any key."""
        column, keys = nested.split_path(self.names, path)
        if column not in self.names or (keys and not self.holds_lists(column)):
            return False
        for depth, key in enumerate(keys):
            blocks = islice(self.at(".".join([column, *keys[:depth]])), None if self.is_thorough else 1)
            answers = [nested.has_key(found.values, key) for found in blocks]
            if not any(answers) and (answers or depth < len(keys) - 1):
                return False
        return True

    def read(self, columns: Sequence[str] | None = None) -> Rows:
        """These columns, or all that have a name. A table with no rows is refused."""
        wanted = filter(None, self.names) if columns is None else columns
        names = list(dict.fromkeys(named_column(self.names, name, self.name) for name in wanted))
        return self.join(list(map_ahead(lambda piece: piece(), self.pieces(names))))

    def join(self, parts: Sequence[Rows]) -> Rows:
        """The rows of all pieces as one table."""
        if not (parts := [part for part in parts if len(part)]):
            raise InputError(f"{self.name}: the table has no rows")
        lines = [part.lines for part in parts if part.lines is not None]
        joined = {name: _joined([part.column(name) for part in parts], name, self.name) for name in parts[0].names}
        return Rows(self.name, joined, np.concatenate(lines) if lines else None, decimal=parts[0].decimal)


def stretches_of(ids: Ids) -> tuple[Ids, Ints]:
    offsets = segments.offsets_at(ids.changes())
    return ids.take(offsets[:-1]), offsets


def on_all_keys(table: InputTable, read: Callable[[InputTable], R]) -> R:
    """`read` with the keys of the first rows and, only if that fails, with those of all rows."""
    try:
        return read(table)
    except InputError as error:
        if isinstance(error, LimitError) or (further := table.look_further()) is None:
            raise
    return on_all_keys(further, read)


def _unpacked(column: Any) -> Any:
    import pyarrow

    if not pyarrow.types.is_dictionary(column.type):
        return column
    kind = column.type.value_type
    kind = pyarrow.large_string() if pyarrow.types.is_string_view(kind) or kind == pyarrow.string() else kind
    return pyarrow.chunked_array([chunk.dictionary.cast(kind).take(chunk.indices) for chunk in column.chunks], kind)


def _joined(parts: Sequence[Any], name: str, source: str) -> Any:
    """Blocks of JSON may differ in type; text holds them all without loss."""
    import pyarrow

    kinds = {part.type for part in parts if part.null_count < len(part)} or {parts[0].type}
    try:
        if len(kinds) > 1 and any(map(pyarrow.types.is_nested, kinds)):
            tables = [pyarrow.table([part], [name]) for part in parts]
            return pyarrow.concat_tables(tables, promote_options="permissive")[0]
        if all(map(pyarrow.types.is_signed_integer, kinds)):
            kinds = {max(kinds, key=lambda kind: kind.bit_width)}
        kind = kinds.pop() if len(kinds) == 1 else pyarrow.string()
        chunks = [chunk if chunk.type == kind else chunk.cast(kind) for part in parts for chunk in part.chunks]
    except pyarrow.ArrowException:
        raise InputError(f"{source}: column {shown(name)} holds values of different kinds") from None
    return pyarrow.chunked_array(chunks, kind)
