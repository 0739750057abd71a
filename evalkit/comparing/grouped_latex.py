"""A LaTeX float whose columns stand in groups, and whose digits line up whatever marks follow them."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from evalkit.core.escaping import escape
from evalkit.core.result_table import Cell, Styled, Table


class Column(NamedTuple):
    """Neighbours with the same `group` share a heading above their own."""

    group: str
    name: str
    cells: Sequence[Cell]
    is_scores: bool = False


def latex_float(columns: Sequence[Column], caption: str) -> str:
    parts = [_split(column) for column in columns]
    cells = [each for part in parts for each in part]
    body = Table([""] * len(cells), list(zip(*cells, strict=True))).render("latex").partition("\\midrule\n")[2]
    headings = (_spanning(column.name, len(part)) for column, part in zip(columns, parts, strict=True))
    alignment = "".join(
        "r@{}l" if column.is_scores else "l" if any(isinstance(cell, str) for cell in column.cells) else "r"
        for column in columns
    )
    lines = [
        r"% needs \usepackage{booktabs}; with \usepackage{graphicx}, a wide table shrinks to fit",
        r"\begin{table}",
        rf"\caption{{{escape(caption, 'latex')}}}",
        r"\centering\smallskip\setlength{\tabcolsep}{4pt}\providecommand{\resizebox}[3]{#3}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *_group_lines([column.group for column, part in zip(columns, parts, strict=True) for _ in part]),
        " & ".join(headings) + r" \\",
        r"\midrule",
        body + "}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _split(column: Column) -> list[Sequence[Cell]]:
    """Marks get a column of their own."""
    if not column.is_scores:
        return [column.cells]
    cells = [cell for cell in column.cells if isinstance(cell, Styled)]
    numbers = [cell._replace(marks="") for cell in cells]
    return [numbers, [Styled("", marks=cell.marks) for cell in cells]]


def _spanning(text: str, width: int) -> str:
    return rf"\multicolumn{{{width}}}{{c}}{{{escape(text, 'latex')}}}" if width > 1 and text else escape(text, "latex")


def _group_lines(groups: list[str]) -> list[str]:
    if not any(groups):
        return []
    headings, rules, start = [], [], 1
    for group, members in groupby(groups):
        width = len(list(members))
        headings += [_spanning(group, width)] if group else [""] * width
        rules += [rf"\cmidrule(lr){{{start}-{start + width - 1}}}"] if group else []
        start += width
    return [" & ".join(headings) + r" \\", " ".join(rules)]
