"""Cut text into lines and fields at runs of white space, a block at a time, without copying it.

A CSV reader takes one separator; TREC files mix tabs and any number of spaces.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bytes, Ints
from evalkit.core.errors import InputError, LimitError, counted
from evalkit.core.ids import MAX_ID_BYTES, Ids, spare_bytes
from evalkit.core.options import hint
from evalkit.inputs.decimals import LEAD_BYTES
from evalkit.inputs.files import InputFile

# Threads hand over the interpreter lock at every NumPy call, so fewer and larger calls beat a better fit to the cache.
BLOCK_BYTES = 1 << 22
MAX_LINE_BYTES = MAX_ID_BYTES
_NEWLINE = ord("\n")
_ALL = slice(None)
_FEW_LINES = 64


class Block(NamedTuple):
    """Whole lines: `data[LEAD_BYTES - 1 : stop]` starts and ends with a newline."""

    name: str
    data: Bytes
    stop: int
    first_line: int
    line_count: int
    is_last: bool

    @property
    def text(self) -> Bytes:
        return self.data[LEAD_BYTES - 1 : self.stop]

    def line_at(self, place: int) -> int:
        """The line that holds `text[place]`."""
        return self.first_line - 1 + int(np.count_nonzero(self.text[:place] == _NEWLINE))


def read_blocks(file: InputFile) -> Iterator[Block]:
    with file.open() as stream:
        line, is_last = 1, False
        while not is_last:
            data = np.empty(LEAD_BYTES + BLOCK_BYTES + MAX_LINE_BYTES + 2 + spare_bytes(MAX_ID_BYTES), np.uint8)
            data[:LEAD_BYTES] = _NEWLINE
            stop = LEAD_BYTES + stream.readinto(data[LEAD_BYTES : LEAD_BYTES + BLOCK_BYTES].data)
            # A line that is longer than this is refused once the block is split.
            rest = stream.readline(MAX_LINE_BYTES + 1)
            data[stop : stop + len(rest)] = np.frombuffer(rest, np.uint8)
            stop += len(rest)
            is_last = not stream.peek(1)
            if data[stop - 1] != _NEWLINE:
                data[stop] = _NEWLINE
                stop += 1
            line_count = int(np.count_nonzero(data[LEAD_BYTES:stop] == _NEWLINE))
            yield Block(file.name, data, stop, line, line_count, is_last)
            line += line_count


class Fields:
    """The lines of a block that hold data. Blank lines and those that start with # are passed over.

    `counts` is each line's number of fields, or None if all have the expected `width`.
    """

    def __init__(self, block: Block, width: int) -> None:
        self.block, self.width = block, width
        _check_characters(block)
        self._starts, self._ends, self._shift = _cut(block)
        self.counts: Ints | None = None
        self.commented_rows: Ints = self._ends[:0]
        self._first_fields: Ints | None = None
        self._unlike: Ints | None = None
        self.lines: Ints = np.arange(block.first_line, block.first_line + block.line_count)
        if not self._is_regular():
            self._find_lines()

    def column(self, index: int, rows: Ints | slice = _ALL) -> Ids:
        """Field `index` of these lines, which each must have."""
        starts = self._of_field(self._starts, index, rows) + self._shift
        return Ids(self.block.data, starts, self._of_field(self._ends, index, rows) - starts)

    def may_change(self, index: int) -> Ints | None:
        """A few lines that include all where field `index` differs from the line before, or None if any may."""
        return self._unlike if self._first_fields is None and index in (0, self.width - 1) else None

    def every_field(self) -> tuple[Ints, Ints, Ints]:
        """For a block with no comments: each line's offset among its fields, and each field's start and end."""
        assert self._first_fields is not None
        return np.append(self._first_fields, len(self._ends)), self._starts + self._shift, self._ends

    def keep(self, rows: Ints) -> None:
        """Go on with these lines only."""
        if self._first_fields is None:
            self._first_fields = np.arange(0, len(self._ends), self.width)
        self._first_fields, self.lines = self._first_fields[rows], self.lines[rows]
        self.counts = None if self.counts is None else self.counts[rows]

    def width_error(self, row: int, kind: str) -> InputError:
        assert self.counts is not None
        line, count, block = self.lines[row], int(self.counts[row]), self.block
        if count < self.width and block.is_last and row == len(self.lines) - 1 and line > 1:
            return InputError(f"{block.name}: line {line} is incomplete, with {count} of {self.width} columns")
        rule = "the others have" if (self.counts == self.width).any() or block.first_line > 1 else f"{kind} has"
        hint = "; an id cannot hold a space" if count > self.width and rule == "the others have" else ""
        return InputError(f"{block.name}: line {line} has {counted(count, 'column')} where {rule} {self.width}{hint}")

    def _of_field(self, places: Ints, index: int, rows: Ints | slice) -> Ints:
        if self._first_fields is None:
            return places[index :: self.width][rows]
        return places[index:][self._first_fields[rows]]

    def _is_regular(self) -> bool:
        """Whether every line starts at its first byte and has `width` fields, which saves seeking the newlines."""
        if len(self._ends) != self.width * self.block.line_count or not self.block.line_count:
            return False
        self._unlike = self._unlike_lines()
        starts, data = self._starts[:: self.width], self.block.data
        newlines = starts[_ALL if self._unlike is None else self._unlike] + (self._shift - 1)
        return bool(
            (data.take(newlines) == _NEWLINE).all()
            and (data[1:].take(newlines) != ord("#")).all()
            # Longer stretches are left to `_find_lines`, which measures each line.
            and np.diff(starts[::_FEW_LINES], append=self.block.stop).max() <= MAX_LINE_BYTES
        )

    def _unlike_lines(self) -> Ints | None:
        """The lines on both sides of each seam that differs from the one before, or None if most may.

        A seam is a line's last field, the newline and the next line's first field. In a run it seldom changes, so one
        comparison settles the tag, the line's end and the query.
        """

        def changes(count: int) -> Ints:
            starts = self._starts[self.width - 1 : -1 : self.width][:count] + self._shift
            seams = Ids(self.block.data, starts, self._ends[self.width :: self.width][:count] - starts)
            return seams.changes().nonzero()[0] if seams.longest() <= MAX_ID_BYTES else np.arange(count)

        if len(self.lines) < _FEW_LINES or len(changes(_FEW_LINES)) > _FEW_LINES // 8:
            return None
        is_unlike = np.zeros(len(self.lines), bool)
        found = changes(len(self.lines) - 1)
        is_unlike[found] = is_unlike[found + 1] = is_unlike[-1] = True
        return is_unlike.nonzero()[0]

    def _find_lines(self) -> None:
        newlines = (self.block.text == _NEWLINE).nonzero()[0] + LEAD_BYTES
        if (is_long := segments.sizes_of(newlines) > MAX_LINE_BYTES + 1).any():
            line = self.lines[is_long.argmax()]
            raise LimitError(f"{self.block.name}: line {line} is longer than the limit of {MAX_LINE_BYTES:,} bytes")
        offsets = self._ends.searchsorted(newlines)
        self._first_fields, self.counts = offsets[:-1], segments.sizes_of(offsets)
        self.keep(self.counts.nonzero()[0])
        first_fields = self.column(0)
        is_comment = self.block.data.take(first_fields.starts) == ord("#")
        self.commented_rows = self.lines[is_comment & (self.counts == self.width) & (first_fields.lengths > 1)]
        self.keep((~is_comment).nonzero()[0])
        if (self.counts == self.width).all():
            self.counts = None


def _cut(block: Block) -> tuple[Ints, Ints, int]:
    """The places in `data` of the fields' starts and ends, and what must be added to the starts."""
    is_blank = block.data[: block.stop] <= ord(" ")
    # Padded columns and CRLF show in the first bytes, which spares a pass over the rest.
    if any((part[1:] & part[:-1]).any() for part in (is_blank[LEAD_BYTES - 1 : 1024], is_blank[LEAD_BYTES:])):
        is_edge = np.empty(block.stop, bool)
        is_edge[0] = False
        np.not_equal(is_blank[1:], is_blank[:-1], out=is_edge[1:])
        edges = is_edge.nonzero()[0]
        return edges[::2], edges[1::2], 0
    # Each blank ends one field and starts the next, so there are half as many places to keep and to read.
    is_blank[: LEAD_BYTES - 1] = False
    blanks = is_blank.nonzero()[0]
    return blanks[:-1], blanks[1:], 1


def _check_characters(block: Block) -> None:
    """Refuse what is not UTF-8 text, and blank the byte-order marks that joining files leaves at lines' starts."""
    text = block.text
    if text.min() < ord("\t") or (text - np.uint8(ord("\r") + 1)).min() < ord(" ") - ord("\r") - 1:
        place = int(((text < ord("\t")) | ((text > ord("\r")) & (text < ord(" ")))).argmax())
        raise InputError(f"{block.name}, line {block.line_at(place)}: not text (control character {text[place]:#04x})")
    if text.max() > 127:
        content = text.tobytes()
        try:
            content.decode()
        except UnicodeDecodeError as error:
            raise InputError(
                f"{block.name}, line {block.line_at(error.start)}: not UTF-8; save it so, or use {hint('encoding')}"
            ) from None
        text[:] = np.frombuffer(content.replace(b"\n\xef\xbb\xbf", b"\n   "), np.uint8)
