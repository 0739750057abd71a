"""Pairs as a sheet to grade in a spreadsheet, which runs no cell of it and respells no id."""

import re
from collections.abc import Iterator
from functools import lru_cache

from evalkit.core.errors import InputError, counted
from evalkit.core.escaping import spreadsheet_cell
from evalkit.inputs.column_names import SAMPLE_DESIGN
from evalkit.inputs.output import PathLike, open_output, table_format
from evalkit.judging.pairs import TEXT_COLUMNS, Pairs

# Excel holds 32,767 UTF-16 units in a cell, and spills the rest into the rows below.
_LONGEST_TEXT = 32_000
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What may be taken for a number, a date, a time or a truth value. Past 11 digits, Excel shows and saves an exponent.
_RESPELLED = re.compile(
    rf"(?!(?:0|[1-9]\d{{0,10}})\Z)(?:(?=.*\d)[\W\d]*(?:(?<=\d)\W*[^\W\d_]{{1,9}}|{_MONTH})?[\W\d]*|true|false)", re.I
)
# It makes a cell text, is saved with it, and is no part of an id to our readers.
_NO_BREAK_SPACE = "\xa0"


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
    grades = [""] * len(pairs) if pairs.grades is None else [_grade(each) for each in pairs.grades.tolist()]
    # A query's text comes again in each of its rows.
    text_cell = lru_cache(1 << 10)(_text_cell)
    columns = {
        "query": (_id_cell(each, separator) for each in pairs.queries),
        "doc": (_id_cell(each, separator) for each in pairs.docs),
        "grade": iter(grades),
        **{name: map(text_cell, pairs.texts[name]) for name in TEXT_COLUMNS if name in pairs.texts},
        **({SAMPLE_DESIGN: iter(pairs.design)} if pairs.design else {}),
    }
    yield separator.join(columns)
    yield from map(separator.join, zip(*columns.values(), strict=True))


def _grade(grade: float) -> str:
    return "" if grade != grade else str(int(grade) if grade.is_integer() else grade)


def _id_cell(text: str, separator: str) -> str:
    cell = spreadsheet_cell(text + _NO_BREAK_SPACE * bool(_RESPELLED.fullmatch(text)), separator)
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
