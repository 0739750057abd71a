"""A collection's documents, in batches: their ids, the text fields to index, and the numeric fields."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, samples, shown
from evalkit.core.grouped import may_repeat
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead
from evalkit.inputs.cell_kinds import are_numbers, first_cells
from evalkit.inputs.dates import holds_dates, read_days
from evalkit.inputs.roles import key, named_column, usual_names
from evalkit.inputs.table_reader import InputTable, Rows
from evalkit.retrieval.collections.sources import id_column, open_documents

_BATCH_BYTES = 1 << 24


class Documents:
    """Reads the source once, through `batches`. After that, `ids` and `numbers` describe all the documents."""

    def __init__(self, source: Any, fields: Sequence[str] | None = None) -> None:
        sheet = open_documents(source, fields)
        self.name = sheet.name
        self.notices: list[str] = []
        self._id = id_column(sheet, "document_id", "text", bool(fields)) if sheet.has_header else sheet.names[0]
        others = [name for name in sheet.names if name != self._id and name and not name.startswith("Unnamed: ")]
        chosen = [named_column(others, name, self.name) for name in fields or ()]
        parts = filter(len, map_ahead(lambda piece: piece(), sheet.pieces([self._id, *others])))
        if (first := next(parts, None)) is None:
            raise InputError(f"{self.name}: there are no documents")
        self._parts = chain([first], parts)
        self._numeric = [name for name in others if name not in chosen and _is_numeric(first, name)]
        texts = [name for name in others if name not in self._numeric and _is_text(first, name)]
        self._texts = list(dict.fromkeys(chosen)) or self._usual_fields(texts)
        self.fields = tuple(_field_name(sheet, name) for name in self._texts)
        self._kept: list[_Kept] = []

    def batches(self) -> Iterator[list[Any]]:
        """For each run of documents, one chunked Arrow array of strings to a field."""
        import pyarrow

        held: list[Any] = []
        for rows in self._parts:
            numeric = {name: rows.column(name) for name in self._numeric}
            self._kept.append(_Kept(rows.ids(self._id), rows.lines, numeric, rows.decimal))
            columns = [rows.text(name, allow_empty=True).cast(pyarrow.large_string()) for name in self._texts]
            table = pyarrow.Table.from_arrays(columns, names=self._texts)
            step = max(len(table) * _BATCH_BYTES // table.nbytes, 1)
            for start in range(0, len(table), step):
                held.append(table.slice(start, step))
                if 2 * sum(part.nbytes for part in held) > _BATCH_BYTES:
                    yield pyarrow.concat_tables(held).columns
                    held = []
        if held:
            yield pyarrow.concat_tables(held).columns

    def ids(self) -> Ids:
        ids = Ids.concatenate([part.ids for part in self._kept])
        require_distinct(ids, Rows(self.name, {}, self._lines()), "document")
        return ids

    def numbers(self) -> dict[str, Floats]:
        """A missing value is NaN. A field that stops being numeric is left out with a notice: a search needs none."""
        numbers = {}
        for name in sorted(self._numeric):
            column = _joined([part.numeric[name] for part in self._kept])
            rows = Rows(self.name, {name: column}, self._lines(), decimal=self._kept[0].decimal)
            try:
                is_date = holds_dates(rows, name)
                numbers[name] = read_days(rows, name) if is_date else rows.numbers(name, allow_missing=True)
            except InputError as error:
                self.notices.append(f"{error}; the field is left out")
        return {name: values for name, values in numbers.items() if not np.isnan(values).all()}

    def _lines(self) -> Ints | None:
        lines = [part.lines for part in self._kept if part.lines is not None]
        return np.concatenate(lines) if lines else None

    def _usual_fields(self, texts: list[str]) -> list[str]:
        """The title and the body; or every text, where none has a body's usual name."""
        if not texts:
            raise InputError(f"{self.name}: a document needs an id and a text; name the text's column with --field")
        if not _with_role(texts, "text"):
            return sorted(texts, key=lambda name: not _with_role([name], "title"))
        fields = [*_with_role(texts, "title"), *_with_role(texts, "text")]
        if unused := [name for name in texts if name not in fields]:
            indexed = " and ".join(map(shown, fields))
            self.notices.append(f"{self.name}: indexed {indexed}, not {samples(unused, 8)}; choose with --field")
        return fields


class _Kept(NamedTuple):
    ids: Ids
    lines: Ints | None
    numeric: Mapping[str, Any]
    decimal: str


def require_distinct(ids: Ids, rows: Rows, what: str) -> None:
    if may_repeat([ids]):
        codes, firsts = ids.factorize()
        if len(repeated := (firsts[codes] != np.arange(len(ids))).nonzero()[0]):
            row = int(repeated[0])
            raise rows.error(row, f"{what} {shown(ids[row])} is also on {rows.place(int(firsts[codes[row]]))}")


def _is_text(rows: Rows, name: str) -> bool:
    """A body that is nested counts, so that it is refused rather than passed over."""
    import pyarrow

    return not pyarrow.types.is_nested(rows.column(name).type) or bool(_with_role([name], "text"))


def _with_role(names: Iterable[str], role: str) -> list[str]:
    return [name for name in names if key(name) in map(key, usual_names(role))]


def _field_name(sheet: InputTable, column: str) -> str:
    return column if sheet.has_header else "text" if len(sheet.names) == 2 else f"column{column}"


def _is_numeric(rows: Rows, name: str) -> bool:
    """A column that starts empty counts; if it turns out to hold text, a notice says that it is left out."""
    cells = first_cells(rows, name)
    is_text = _with_role([name], "title") or _with_role([name], "text")
    return not is_text and (
        set(map(str.lower, cells)) <= {"true", "false"} or are_numbers(cells) or holds_dates(rows, name)
    )


def _joined(columns: Sequence[Any]) -> Any:
    import pyarrow

    kind = columns[0].type if len({column.type for column in columns}) == 1 else pyarrow.string()
    return pyarrow.chunked_array([chunk for column in columns for chunk in column.cast(kind).chunks], kind)
