"""TREC's run and qrels files: columns set apart by any white space. Only NumPy is imported, for a quick start."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import counted, shown
from evalkit.core.ids import Ids
from evalkit.core.qrels import Qrels
from evalkit.core.stream import RunStream
from evalkit.inputs.cells import CellError
from evalkit.inputs.decimals import parse_decimals
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats import _writing
from evalkit.inputs.roles import Roles
from evalkit.inputs.tabular import table_qrels, table_run
from evalkit.inputs.text_fields import Block, Fields, read_blocks


class Layout(NamedTuple):
    """A line has `width` columns, or with `ignores_extra` at least that many."""

    description: str
    width: int
    ignores_extra: bool = False


RUN = Layout("a TREC run (query Q0 document rank score tag)", 6)
QRELS = Layout("a TREC qrels file (query 0 document grade)", 4)
PREFERENCES = Layout("a preferences file (query group subgroup document grade)", 5)


def read_run(file: InputFile, layout: Layout = RUN) -> RunStream:
    """As trec_eval reads it: nothing is recognised, and the scores decide whatever the ranks say."""
    return table_run(TrecTable(file, layout), Roles(query="1", doc="3", value="5"), "score")


def read_qrels(file: InputFile, layout: Layout = QRELS, grouped: bool = False) -> Qrels:
    roles = Roles("1", "4", "5", group="2", subgroup="3") if layout.width == 5 else Roles("1", "3", "4", group="2")
    return table_qrels(TrecTable(file, layout), roles, grouped)


class TrecTable:
    """A `CellTable` whose columns are called "1", "2" and so on."""

    has_header = False

    def __init__(self, file: InputFile, layout: Layout, sample: Sequence[Sequence[str]] = ()) -> None:
        self.file, self.layout, self.sample = file, layout, sample
        self.name, self.names = file.name, [str(number + 1) for number in range(layout.width)]
        self.notices: list[str] = []
        self.faults: list[tuple[int, str]] | None = None

    def holds_lists(self, column: str) -> bool:
        return False

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], "TrecRows"]]:
        return (partial(self._split, block) for block in read_blocks(self.file))

    def _split(self, block: Block) -> "TrecRows":
        width = self.layout.width
        if self.faults is not None:
            self.faults += _blank_unreadable_lines(block)
        fields = Fields(block, width)
        if (counts := fields.counts) is not None:
            is_wrong = counts < width if self.layout.ignores_extra else counts != width
            if not is_wrong.any():
                self._note(f"columns after the first {width} are ignored")
            elif self.faults is None:
                raise fields.width_error(int(is_wrong.argmax()), self.layout.description)
            else:
                wrong = zip(fields.lines[is_wrong].tolist(), counts[is_wrong].tolist(), strict=True)
                self.faults += [(line, f"has {counted(count, 'column')}, not {width}") for line, count in wrong]
                fields.keep((~is_wrong).nonzero()[0])
        if len(fields.commented_rows):
            self._note("lines that start with # are comments, although some look like rows")
        return TrecRows(self.name, fields)

    def _note(self, text: str) -> None:
        if (notice := f"{self.name}: {text}") not in self.notices:
            self.notices.append(notice)


class TrecRows:
    def __init__(self, name: str, fields: Fields, rows: Ints | None = None) -> None:
        self.name, self._fields = name, fields
        self._rows = slice(None) if rows is None else rows
        self.lines = self.row_numbers = fields.lines[self._rows]

    def __len__(self) -> int:
        return len(self.lines)

    def ids(self, name: str, *, what: str = "") -> Ids:
        return self._fields.column(int(name) - 1, self._rows)

    def labels(self, name: str, rows: Ints) -> Ids:
        return self.take(rows).ids(name)

    def stretches(self, name: str, *, what: str = "") -> tuple[Ids, Ints]:
        ids = self.ids(name)
        offsets = segments.offsets_at(ids.changes())
        return ids.take(offsets[:-1]), offsets

    def numbers(self, name: str, *, allow_infinite: bool = False, what: str = "") -> Floats:
        texts = self.ids(name)
        values = parse_decimals(texts)
        if (is_bad := np.isnan(values) if allow_infinite else ~np.isfinite(values)).any():
            rows = is_bad.nonzero()[0].tolist()

            def cause_of(row: int) -> str:
                return f"{what} is not {'a number' if np.isnan(values[row]) else 'finite'}: {shown(texts[row])}"

            raise CellError(f"{self.name}, line {self.lines[rows[0]]}: {cause_of(rows[0])}", rows, cause_of)
        return values

    def take(self, rows: Ints) -> "TrecRows":
        return TrecRows(self.name, self._fields, rows if isinstance(self._rows, slice) else self._rows[rows])


def _blank_unreadable_lines(block: Block) -> list[tuple[int, str]]:
    """Turn the lines that are not UTF-8 text into blank ones, and say which they were."""
    text = block.text
    is_control = (text < ord("\t")) | ((text > ord("\r")) & (text < ord(" ")))
    if not (is_odd := is_control | (text > 127)).any():
        return []
    newlines, faults = (text == ord("\n")).nonzero()[0], []
    for number in np.unique(newlines.searchsorted(is_odd.nonzero()[0]) - 1).tolist():
        span = slice(newlines[number] + 1, newlines[number + 1])
        line = text[span].tobytes()
        if (has_control := is_control[span].any()) or line.decode(errors="ignore").encode() != line:
            faults.append((block.first_line + number, "has a control character" if has_control else "is not UTF-8"))
            text[span] = ord(" ")
    return faults


SUFFIXES = (".txt", ".trec", ".run", ".qrels")
# White space parts the columns, and a line that starts in these ways is a comment, JSON or CSV.
BARRED = r'[\s\x00-\x1f]|^[#{\["\ufeff]|[,;|]$', r"[\s\x00-\x1f]"
HOLDS_GROUPS = True


def write(file: BinaryIO, blocks: Sequence[_writing.Block]) -> None:
    _writing.write_text(
        file, (piece for block in blocks for piece in block.pieces()), lambda block: _writing.lines(columns(block), " ")
    )


def columns(block: _writing.Block) -> list[Any]:
    if block.tag is not None:
        return [block.query_column(), "Q0", block.docs.to_arrow(), block.ranks, block.values, block.tag]
    groups = [ids.to_arrow() for ids in (block.groups, block.subgroups) if ids is not None] or ["0"]
    return [block.query_column(), *groups, block.docs.to_arrow(), block.values]
