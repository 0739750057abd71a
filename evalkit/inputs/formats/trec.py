"""TREC's text has no header, and any spaces or tabs separate its columns.

    query Q0 document rank score tag        a run; the tag may be left out
    query 0 document grade                  qrels
    query 0 document stratum grade          NIST's sampled qrels
    query group subgroup document grade     preferences

The second column of qrels is the subtopic or judgment group, if a measure reads those. It may instead hold
`model=NAME`, which marks a model's label. NTCIR's files are read too: a run that starts with a `<SYSDESC>` line is
ranked in the order of its lines, and the levels `L0` to `L9` are grades.

This format cannot hold an id with a space in it, so writing one is refused.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.errors import counted, shown
from evalkit.core.ids import Ids
from evalkit.core.model_marks import filled, repeated
from evalkit.inputs.column_names import key
from evalkit.inputs.decimals import parse_decimals, parse_one, parse_small_wholes
from evalkit.inputs.file_types import container_of, first_lines
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats import _writing
from evalkit.inputs.roles import MARKS, header_names
from evalkit.inputs.table import CellError, InputTable, Rows, stretches_of
from evalkit.inputs.text_fields import MAX_LINE_BYTES, Block, Fields, read_blocks

# For a quick start, reading this format imports NumPy and not Arrow.
_FIRST_LINES = 20
_SEPARATORS = ",;|"
_DESCRIPTION = "<SYSDESC>"


class Layout(NamedTuple):
    """A line has `width` columns, or with `ignores_extra` at least that many."""

    description: str
    width: int
    ignores_extra: bool = False


RUN = Layout("a TREC run (query Q0 document rank score tag)", 6)
QRELS = Layout("a TREC qrels file (query 0 document grade)", 4)
PREFERENCES = Layout("a preferences file (query group subgroup document grade)", 5)


def read(file: InputFile, kind: str, chosen: Mapping[str, str]) -> "TrecTable | None":
    """Text is TREC's if no line names its columns and most of the first have TREC's numbers in their places."""
    if container_of(file) != "text":
        return None
    lines = [line.decode(errors="replace") for line in first_lines(file, _FIRST_LINES)]
    is_described = bool(lines) and lines[0].lstrip().upper().startswith(_DESCRIPTION)
    lines = lines[is_described:]
    rows = [cells for line in lines if (cells := _cells(line))]
    is_overlong = bool(lines) and len(lines[-1]) >= MAX_LINE_BYTES // 4 and "".join(lines[-1].split()[1:2]) in MARKS
    if len(rows) < len(lines) and not is_overlong:
        names = set(map(key, header_names(chosen)))
        has_header = any(len(names.intersection(map(key, re.split(r"[\s,;|]+", line)))) > 1 for line in lines)
        is_tabbed = len({line.rstrip().count("\t") for line in lines} | {0}) == 2 and "\t" in min(lines, key=len)
        if has_header or is_tabbed or not (2 * len(rows) >= len(lines) or any(row[1] == "Q0" for row in rows)):
            return None
    usual, counts = (RUN if kind == "run" else QRELS).width, Counter(map(len, rows))
    width = max(counts, key=lambda each: (counts[each], each == usual), default=usual)
    return TrecTable(file, {6: RUN, 4: QRELS}.get(width, Layout("most lines", width)), rows, is_described)


def _cells(line: str) -> list[str] | None:
    cells = re.findall(r"\S+", line, re.ASCII)
    if len(cells) < 4 or cells[0][-1] in _SEPARATORS or cells[1] in _SEPARATORS or "\r" in line.strip():
        return None
    # Between tabs, `red shoes` is one id.
    is_spaced_id = 1 < len(line.strip().split("\t")) < len(cells) and cells[1] not in MARKS
    number = cells[4 if len(cells) > 5 or (len(cells) == 5 and cells[1] == "Q0") else 3]
    is_plain = not math.isnan(parse_one(number)) or number.lower() == "nan"
    return cells if is_plain and not is_spaced_id and not cells[0][0] == cells[0][-1] == '"' else None


class TrecTable(InputTable):
    """Its columns are called "1", "2" and so on."""

    has_header = False

    def __init__(
        self, file: InputFile, layout: Layout, sample: Sequence[Sequence[str]] = (), is_described: bool = False
    ) -> None:
        super().__init__(file.name, [str(number + 1) for number in range(layout.width)])
        self.file, self.layout, self.sample = file, layout, sample
        # NTCIR scores the lines in their order.
        self.format, self.is_in_order = "ntcir" if is_described else "trec", is_described

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        return (self.piece(self._split, block) for block in read_blocks(self.file))

    def _split(self, block: Block) -> "TrecRows":
        width = self.layout.width
        if self.is_in_order and block.first_line == 1 and (found := re.search(rb"(?i)<SYSDESC>.*", block.text.data)):
            block.text[slice(*found.span())] = ord(" ")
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


class TrecRows(Rows):
    """Cells are spans of the block's text."""

    lines: Ints

    def __init__(self, name: str, fields: Fields, rows: Ints | None = None) -> None:
        self._fields, self._rows = fields, slice(None) if rows is None else rows
        super().__init__(name, {}, fields.lines[self._rows])

    def __len__(self) -> int:
        return len(self.lines)

    def ids(self, name: str, *, what: str = "") -> Ids:
        return self._fields.column(int(name) - 1, self._rows)

    def may_hold(self, character: str) -> bool:
        return bool((self._fields.block.text == ord(character)).any())

    def stretches(self, name: str, *, what: str = "") -> tuple[Ids, Ints]:
        if not isinstance(self._rows, slice) or (rows := self._fields.may_change(int(name) - 1)) is None:
            return stretches_of(self.ids(name))
        ids, offsets = stretches_of(self._fields.column(int(name) - 1, rows))
        return ids, np.append(rows, len(self))[offsets]

    def ranks(self, name: str) -> Array:
        ranks = parse_small_wholes(texts := self.ids(name))
        return parse_decimals(texts) if ranks is None else ranks

    def numbers(
        self, name: str, *, allow_missing: bool = False, allow_infinite: bool = False, what: str = ""
    ) -> Floats:
        """No cell can be missing here, and a number has no other spelling than C's."""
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

    def _cells(self, name: str) -> Any:
        import pyarrow

        return pyarrow.chunked_array([self.ids(name).to_arrow()])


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
    if block.judged_by is not None:
        groups = [filled(block.judged_by, repeated("0", len(block.values))).to_arrow()]
    strata = [] if block.strata is None else [block.strata.to_arrow()]
    return [block.query_column(), *groups, block.docs.to_arrow(), *strata, block.values]
