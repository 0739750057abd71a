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

BLOCK_BYTES = 1 << 21
MAX_LINE_BYTES = MAX_ID_BYTES
_NEWLINE = ord("\n")
_ALL = slice(None)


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
        # Fields start and end in turn. These places count from `data[LEAD_BYTES]`.
        self._edges = np.diff(block.text <= ord(" ")).nonzero()[0]
        self.counts: Ints | None = None
        self.commented_rows: Ints = self._edges[:0]
        self._first_edges: Ints | None = None
        self.lines: Ints = np.arange(block.first_line, block.first_line + block.line_count)
        if not self._is_regular():
            self._find_lines()

    def column(self, index: int, rows: Ints | slice = _ALL) -> Ids:
        """Field `index` of these lines, which each must have."""
        if self._first_edges is None:
            starts, ends = (self._edges[2 * index + side :: 2 * self.width][rows] for side in (0, 1))
        else:
            starts, ends = (self._edges[2 * index + side :].take(self._first_edges[rows]) for side in (0, 1))
        return Ids(self.block.data, starts + LEAD_BYTES, ends - starts)

    def every_field(self) -> tuple[Ints, Ints, Ints]:
        """For lines of any length and a block with no comments: each line's offset, and each field's start and end.

        Starts and ends count from `data[LEAD_BYTES]`.
        """
        assert self._first_edges is not None
        return np.append(self._first_edges, len(self._edges)) >> 1, self._edges[::2], self._edges[1::2]

    def keep(self, rows: Ints) -> None:
        """Go on with these lines only."""
        if self._first_edges is None:
            self._first_edges = np.arange(0, len(self._edges), 2 * self.width)
        self._first_edges, self.lines = self._first_edges[rows], self.lines[rows]
        self.counts = None if self.counts is None else self.counts[rows]

    def width_error(self, row: int, kind: str) -> InputError:
        assert self.counts is not None
        line, count, block = self.lines[row], int(self.counts[row]), self.block
        if count < self.width and block.is_last and row == len(self.lines) - 1 and line > 1:
            return InputError(f"{block.name}: line {line} is incomplete, with {count} of {self.width} columns")
        rule = "the others have" if (self.counts == self.width).any() or block.first_line > 1 else f"{kind} has"
        hint = "; an id cannot hold a space" if count > self.width and rule == "the others have" else ""
        return InputError(f"{block.name}: line {line} has {counted(count, 'column')} where {rule} {self.width}{hint}")

    def _is_regular(self) -> bool:
        """Whether every line starts at its first byte and has `width` fields, which saves seeking the newlines."""
        if len(self._edges) != 2 * self.width * self.block.line_count or not self.block.line_count:
            return False
        starts, text = np.ascontiguousarray(self._edges[:: 2 * self.width]), self.block.text
        return bool(
            (text.take(starts) == _NEWLINE).all()
            and (text[1:].take(starts) != ord("#")).all()
            and max(segments.sizes_of(starts).max(initial=0), len(text) - starts[-1]) <= MAX_LINE_BYTES
        )

    def _find_lines(self) -> None:
        text = self.block.text
        newlines = (text == _NEWLINE).nonzero()[0]
        if (is_long := segments.sizes_of(newlines) > MAX_LINE_BYTES + 1).any():
            line = self.lines[is_long.argmax()]
            raise LimitError(f"{self.block.name}: line {line} is longer than the limit of {MAX_LINE_BYTES:,} bytes")
        first_edges = self._edges.searchsorted(newlines)
        counts = segments.sizes_of(first_edges) >> 1
        self._first_edges, self.counts = first_edges[:-1], counts
        self.keep(counts.nonzero()[0])
        first_fields = self.column(0)
        is_comment = self.block.data.take(first_fields.starts) == ord("#")
        self.commented_rows = self.lines[is_comment & (self.counts == self.width) & (first_fields.lengths > 1)]
        self.keep((~is_comment).nonzero()[0])
        if (self.counts == self.width).all():
            self.counts = None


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
