"""Pairs as a sheet to grade in a spreadsheet, which runs no cell of it and respells no id."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Self

from evalkit.core.cell_text import grade_cell
from evalkit.core.errors import InputError, counted, shown
from evalkit.core.escaping import spreadsheet_cell
from evalkit.core.result_table import ColumnRows, Table
from evalkit.core.results import Result
from evalkit.inputs.column_names import SAMPLE_DESIGN
from evalkit.inputs.output import PathLike, check_output, open_output, table_format
from evalkit.judging.pairs import NEEDED_TEXTS, TEXT_COLUMNS, Pairs, read_pairs
from evalkit.retrieval.collections.collection import Collection, load_collection

# Excel holds 32,767 UTF-16 units in a cell, and spills the rest into the rows below.
_LONGEST_TEXT = 32_000
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What may be taken for a number, a date, a time or a truth value. Past 11 digits, Excel shows and saves an exponent.
_RESPELLED = re.compile(
    rf"(?!(?:0|[1-9]\d{{0,10}})\Z)(?:(?=.*\d)[\W\d]*(?:(?<=\d)\W*[^\W\d_]{{1,9}}|{_MONTH})?[\W\d]*|true|false)", re.I
)


@dataclass(repr=False, eq=False)
class Sheet(Result):
    """A pool or a sample with its texts, and a `grade` to fill in. `source` is what `pool` gives with no collection."""

    source: Any
    pairs: Pairs
    notices: list[str]

    @classmethod
    def of(cls, source: Any, collection: Collection, options: Mapping[str, Any]) -> Self:
        pairs = read_pairs(source, collection, **options)
        return cls(source, pairs, [*source.notices, *pairs.notices])

    @property
    def documents(self) -> dict[str, list[str]]:
        return dict(self.source.documents)

    @property
    def size(self) -> int:
        return len(self.pairs)

    @property
    def overview(self) -> str:
        return str(self.source.overview)

    def to_dict(self) -> dict[str, Any]:
        rows = self.to_table().records()
        return {"sheet": rows, "size": self.size, "settings": self.source.settings, "notices": self.notices}

    def to_table(self) -> Table:
        columns = _columns(self.pairs)
        return Table(list(columns), ColumnRows(*columns.values()))

    def sections(self) -> Sequence[Table | str]:
        texts = {
            name: [shown(" ".join(it[:200].split()), 50) for it in self.pairs.texts[name]] for name in NEEDED_TEXTS
        }
        return [
            Table(["query", "doc", *texts], ColumnRows(self.pairs.queries, self.pairs.docs, *texts.values())),
            self.overview,
        ]

    def render(self, format: str = "table") -> str:
        return "\n".join(sheet_lines(self.pairs, format)) if format in ("csv", "tsv") else super().render(format)


def open_collection(source: Any, options: Mapping[str, Any], out: PathLike | None) -> Collection:
    """Before the runs are read. Where it has no queries, the file that lists those to pool holds their texts."""
    found, listed = load_collection(source, encoding=options.get("encoding")), options.get("queries")
    if found.queries is None and isinstance(listed, str | os.PathLike | Mapping):
        found = replace(found, queries=listed)
    if out is not None:
        sheet_format(out)
        check_output(out, force=True, inputs=found.inputs)
    return found


def sheet_format(path: PathLike) -> str:
    if (format := table_format(path, default="tsv")) == "json":
        raise InputError(f"{path}: a sheet is filled in by hand, so write it as .csv or .tsv")
    return format


def write_sheet(pairs: Pairs, path: PathLike, *, force: bool = False) -> list[str]:
    """With its grades, texts and design, if it has them. Returns notices."""
    lines = sheet_lines(pairs, sheet_format(path))
    with open_output(path, force=force, inputs=pairs.inputs) as file:
        # Without this mark Excel reads any file in the system's old encoding.
        file.write("\ufeff".encode() * bool(pairs.texts))
        file.writelines(f"{line}\n".encode(errors="replace") for line in lines)
    cut = sum(len(text) > _LONGEST_TEXT // 2 and _cut(text) != text for it in pairs.texts.values() for text in it)
    return [f"{counted(cut, 'text is', 'texts are')} cut to the {_LONGEST_TEXT:,} characters of a cell"] * bool(cut)


def sheet_lines(pairs: Pairs, format: str) -> Iterator[str]:
    separator = "," if format == "csv" else "\t"
    # A query's text comes again in each of its rows.
    spell: dict[str, Any] = dict.fromkeys(TEXT_COLUMNS, lru_cache(1 << 10)(_text_cell))
    spell |= dict.fromkeys(("query", "doc"), lru_cache(1 << 10)(partial(_id_cell, separator=separator)))
    spell |= {"grade": lambda grade: "" if grade is None else str(grade), SAMPLE_DESIGN: str}
    spell |= dict.fromkeys(pairs.added, lambda cell: cell if re.fullmatch(r"-?[\d.]+", cell) else _text_cell(cell))
    columns = _columns(pairs)
    yield separator.join(_text_cell(name) if name in pairs.added else name for name in columns)
    yield from map(separator.join, zip(*(map(spell[name], cells) for name, cells in columns.items()), strict=True))


def _columns(pairs: Pairs) -> dict[str, list[Any]]:
    grades = [math.nan] * len(pairs) if pairs.grades is None else pairs.grades.tolist()
    return {
        "query": pairs.queries,
        "doc": pairs.docs,
        "grade": list(map(grade_cell, grades)),
        **{name: pairs.texts[name] for name in TEXT_COLUMNS if name in pairs.texts},
        **({SAMPLE_DESIGN: pairs.design} if pairs.design else {}),
        **pairs.added,
    }


def _id_cell(text: str, separator: str) -> str:
    """A tab at its end makes a cell text, is saved with it, and is no part of an id to our readers."""
    cell = spreadsheet_cell(text + "\t" * bool(_RESPELLED.fullmatch(text)), separator)
    return f'"{cell}"' if re.search("[,;\t]", cell) and cell[0] != '"' else cell


def _text_cell(text: str) -> str:
    """On one line and in quotes. Where semicolons part the cells whatever the quotes, none starts a formula."""
    line = " ".join(text.split())
    line = line if line.isprintable() else re.sub("[\0-\x1f\x7f]", " ", line).strip()
    line = _cut(re.sub(r';(?=[=+\-@"])', "; ", line) if ";" in line else line)
    return line and '"' + "'" * bool(re.match(r"'*[=+\-@]", line)) + line.replace('"', '""') + '"'


def _cut(text: str) -> str:
    if len(text) <= _LONGEST_TEXT // 2 or len(units := text.encode("utf-16-le", "replace")) <= 2 * _LONGEST_TEXT:
        return text
    return units[: 2 * _LONGEST_TEXT].decode("utf-16-le", "ignore") + " [...]"
