"""A table of values and its text forms. A user's text stays text in each of them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from evalkit.core.errors import require_choice
from evalkit.core.escaping import are_plain_cells, escape, marked_up, spreadsheet_cell

Value: TypeAlias = str | int | float | None


class Styled(NamedTuple):
    """A cell that people see as `text`, in bold or with superscript marks. CSV and data frames get `value`.

    In place of a text it may have `pieces`, each with whether it is highlighted.
    """

    value: Value
    text: str | None = None
    bold: bool = False
    marks: str = ""
    pieces: tuple[tuple[str, bool], ...] = ()


Cell: TypeAlias = Value | Styled


class ColumnRows(Sequence[tuple[Any, ...]]):
    """Rows that are kept as columns, so that millions of them need no tuple each."""

    def __init__(self, *columns: Sequence[Cell]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(self.columns[0])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return zip(*self.columns, strict=True)

    def __getitem__(self, index: Any) -> Any:
        cells = tuple(column[index] for column in self.columns)
        return list(zip(*cells, strict=True)) if isinstance(index, slice) else cells

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


class Table:
    """Named columns over rows of cells. Numbers show four places to people and are unrounded in CSV and TSV."""

    def __init__(self, columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        self.columns = columns
        self.rows = rows

    def by_column(self) -> Sequence[Sequence[Cell]]:
        if isinstance(self.rows, ColumnRows):
            return self.rows.columns
        return [list(map(itemgetter(index), self.rows)) for index in range(len(self.columns))]

    def values(self) -> list[list[Value]]:
        return [[_value(cell) for cell in row] for row in self.rows]

    def records(self) -> list[dict[str, Value]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.values()]

    def render(self, format: str = "table") -> str:
        require_choice("format", format, _RENDERERS)
        return _RENDERERS[format](self)

    def to_json(self) -> str:
        """A list with an object on a line for each row."""
        names = (name.replace("%", "%%") for name in _json_texts(self.columns))
        template = "{" + ", ".join(f"{name}: %s" for name in names) + "}"
        rows = zip(*(_converted(cells, _json_texts) for cells in self.by_column()), strict=True)
        return "[\n" + _joined(map(template.__mod__, rows), ",\n") + "\n]"

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.values(), columns=list(self.columns))

    def to_arrow(self) -> Any:
        import pyarrow

        columns = [list(map(_value, cells)) for cells in self.by_column()]
        return pyarrow.table(columns, names=list(self.columns))

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")


_BOLD = {"table": "{}", "markdown": "**{}**", "latex": r"\textbf{{{}}}", "html": "<b>{}</b>"}
_HIGHLIGHTED = _BOLD | {"table": "*{}*", "html": "<mark>{}</mark>"}
_MARKS = {"table": " {}", "markdown": "<sup>{}</sup>", "latex": r"\textsuperscript{{{}}}", "html": "<sup>{}</sup>"}


def _value(cell: Cell) -> Value:
    value = cell.value if isinstance(cell, Styled) else cell
    return None if isinstance(value, float) and math.isnan(value) else value


def _shown(cell: Cell, format: str) -> str:
    if isinstance(cell, Styled):
        if cell.pieces:
            return "".join((_HIGHLIGHTED[format] if on else "{}").format(escape(it, format)) for it, on in cell.pieces)
        text = _shown(cell.value if cell.text is None else cell.text, format)
        text = _BOLD[format].format(text) if cell.bold else text
        marks = cell.marks if format == "table" else cell.marks.strip()
        return text + _MARKS[format].format(escape(marks, format)) if marks else text
    if isinstance(cell, float):
        return "-" if math.isnan(cell) else f"{cell:z.4f}"
    return "-" if cell is None else escape(str(cell), format)


def _converted(cells: Sequence[Any], convert: Callable[[Sequence[Any]], Sequence[str]]) -> Iterable[str]:
    """A table may have millions of rows, so a column is converted as a whole, and a value that repeats only once."""
    sample = cells[:: len(cells) // 4096 + 1]
    if len(set(sample)) > 0.95 * len(sample) or _kinds(cells) not in ({str}, {int}, {float}):
        return convert(cells)
    distinct = list(set(cells))
    return map(dict(zip(distinct, convert(distinct), strict=True)).__getitem__, cells)


def _kinds(cells: Sequence[Cell]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _all_text(cells: Sequence[Any], separator: str) -> str | None:
    try:
        return separator.join(cells)
    except TypeError:
        return None


def _joined(lines: Iterable[str], separator: str = "\n") -> str:
    """Unlike `str.join`, this does not hold all the lines at once."""
    rest = iter(lines)
    return separator.join(map(separator.join, iter(lambda: list(islice(rest, 4096)), [])))


def _shown_texts(cells: Sequence[Any], format: str) -> Sequence[str]:
    if not (whole := _all_text(cells, " ")) or not whole.isprintable():
        return [_shown(cell, format) for cell in cells]
    return cells if format == "table" else marked_up("\n".join(cells), format).split("\n")


def same_width(texts: Sequence[str], *, right: bool = False) -> list[str]:
    """Printable texts, padded to one width in a terminal, where a Chinese character takes two places."""
    pad = str.rjust if right else str.ljust
    if all(map(str.isascii, texts)):
        return list(map(pad, texts, repeat(max(map(len, texts)))))
    from wcwidth import wcswidth

    widths = list(map(wcswidth, texts))
    widest = max(widths)
    return [pad(text, len(text) + widest - width) for text, width in zip(texts, widths, strict=True)]


def _aligned(table: Table, format: str) -> tuple[Iterator[tuple[str, ...]], list[bool]]:
    """The header and the rows, padded; and which columns are numbers."""
    header, numeric = [], []

    def padded(name: str, cells: Sequence[Cell]) -> list[str]:
        texts = _shown_texts(cells, format)
        numeric.append(not any(isinstance(cell.value if isinstance(cell, Styled) else cell, str) for cell in cells))
        heading, *below = same_width([name, *texts], right=numeric[-1])
        header.append(heading)
        return below

    named = zip(_shown_texts(table.columns, format), table.by_column(), strict=True)
    columns = [_converted(cells, partial(padded, name)) for name, cells in named]
    return chain([tuple(header)], zip(*columns, strict=True)), numeric


def _text(table: Table) -> str:
    return _joined(map(str.rstrip, map("  ".join, _aligned(table, "table")[0])))


def _markdown(table: Table) -> str:
    rows, numeric = _aligned(table, "markdown")
    header = next(rows)
    rule = ["-" * max(len(name) - 1, 1) + (":" if right else "-") for name, right in zip(header, numeric, strict=True)]
    return "| " + _joined(map(" | ".join, chain([header, rule], rows)), " |\n| ") + " |"


def _latex(table: Table) -> str:
    rows, numeric = _aligned(table, "latex")
    lines = map(r"{} \\".format, map(" & ".join, rows))
    alignment = "".join("r" if right else "l" for right in numeric)
    top = [r"% needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    return _joined(chain(top, [next(lines), r"\midrule"], lines, [r"\bottomrule", r"\end{tabular}"]))


def _html(table: Table) -> str:
    texts = partial(_shown_texts, format="html")
    rows = zip(*(_converted(cells, texts) for cells in table.by_column()), strict=True)
    body = _joined(map("<tr><td>{}</td></tr>".format, map("</td><td>".join, rows)), "")
    header = "</th><th>".join(texts(table.columns))
    return f"<table><thead><tr><th>{header}</th></tr></thead><tbody>{body}</tbody></table>"


def _json_texts(cells: Sequence[Any]) -> list[str]:
    import json

    values = cells if _all_text(cells, "") is not None else list(map(_value, cells))
    return json.dumps(values, allow_nan=False, separators=("\n", ":"))[1:-1].splitlines()


def _field(cell: Cell, delimiter: str) -> str:
    if not isinstance(value := _value(cell), str):
        return "" if value is None else str(value)
    return spreadsheet_cell(value, delimiter)


def _fields(cells: Sequence[Any], delimiter: str) -> Sequence[str]:
    is_plain = (whole := _all_text(cells, "\0")) is not None and are_plain_cells(whole, delimiter)
    return cells if is_plain else [_field(cell, delimiter) for cell in cells]


def _delimited(table: Table, delimiter: str) -> str:
    fields = partial(_fields, delimiter=delimiter)
    rows = zip(*(_converted(cells, fields) for cells in table.by_column()), strict=True)
    lines = map(delimiter.join, chain([fields(table.columns)], rows))
    # A blank line would not be read as a row.
    return _joined(lines if len(table.columns) > 1 else (line or '""' for line in lines))


_RENDERERS: dict[str, Callable[[Table], str]] = {
    "table": _text,
    "csv": lambda table: _delimited(table, ","),
    "tsv": lambda table: _delimited(table, "\t"),
    "markdown": _markdown,
    "latex": _latex,
    "html": _html,
}
