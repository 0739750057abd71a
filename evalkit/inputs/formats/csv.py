"""CSV has commas, semicolons, tabs, bars or spaces between its columns. The header is optional.

Only the cells that are read need to be valid text. Workbooks are not read, so save the sheet as CSV.

A run is written with the columns `query_id`, `doc_id`, `rank` and `score`. Qrels are written with `query_id`, `doc_id`,
`relevance` and any `subtopic_id`. An id that a spreadsheet would run as a formula gets a leading apostrophe. evalkit
removes it on reading, but other programs do not.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow
import pyarrow.csv

from evalkit.core.arrays import Ints
from evalkit.core.arrow_buffers import is_empty
from evalkit.core.errors import InputError, LimitError, counted, shown
from evalkit.inputs.column_names import key
from evalkit.inputs.file_types import first_lines
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats._csv_quotes import Quotes
from evalkit.inputs.formats._writing import Block, write_separated
from evalkit.inputs.header import find_dialect
from evalkit.inputs.lines import count_lines, line_blocks, not_utf8
from evalkit.inputs.numbers import is_number
from evalkit.inputs.roles import header_names
from evalkit.inputs.table import InputTable, Rows

MAX_COLUMNS = 100_000
_HEAD_BYTES = 1 << 18


def read(file: InputFile, kind: str, chosen: Mapping[str, str]) -> "CsvTable":
    """With no header, white space separates if it leaves a run's or qrels' number in its place on every first line."""
    names = header_names(chosen)
    table = CsvTable(file, names, None)
    rows = [line.decode(errors="replace").split() for line in first_lines(file, len(table.sample))]
    is_spaced = all(len(row) > 2 and row[0][-1] not in ",;|" and is_number(row[min(len(row) - 1, 4)]) for row in rows)
    if not table.has_header and table.separator not in "\t " and len(table.names) < 3 and is_spaced:
        return CsvTable(file, names, False, separators=" ")
    # Quepid writes a query that has no rating as a row of one cell.
    table.skips_lone_cells = kind == "qrels" and list(map(key, table.names)) == ["query", "docid", "rating"]
    return table


class CsvTable(InputTable):
    """Arrow parses each block, so that blocks are parsed side by side and know their lines."""

    skips_lone_cells = False

    def __init__(self, file: InputFile, expect: Sequence[str], header: bool | None, separators: str = "") -> None:
        head = b""
        for block, _ in line_blocks(file, size=_HEAD_BYTES):
            head += block
            if head.count(b"\n") > 3:
                break
        if b"\0" in head[:1024].partition(b"\n")[0]:
            raise InputError(f"{file.name}: not a text file")
        if max(map(head.partition(b"\n")[0].count, b"\t;|,")) > 10 * MAX_COLUMNS:
            raise LimitError(f"{file.name}: line 1 has more than the limit of {MAX_COLUMNS:,} columns")
        if (dialect := find_dialect(file.name, head.decode(errors="replace"), expect, header, separators)) is None:
            raise InputError(f"{file.name}: the file is empty")
        if len(dialect.names) > MAX_COLUMNS:
            raise LimitError(f"{file.name}: has more than the limit of {MAX_COLUMNS:,} columns")
        super().__init__(file.name, dialect.names)
        self.file, self.dialect, self.has_header, self.sample = file, dialect, dialect.has_header, dialect.sample
        self.separator, self._decimal = dialect.separator, "," if dialect.separator == ";" else ""
        self.format = {"\t": "tsv", " ": "text"}.get(self.separator, "csv")

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        for block, line in line_blocks(self.file, skip=self.dialect.skip, whole_rows=self._whole_rows):
            yield self.piece(self._parse, columns, block, line)

    def _quotes(self, block: bytes) -> Quotes | None:
        return Quotes(block, self.separator) if self.dialect.quoted and b'"' in block else None

    def _whole_rows(self, block: bytes) -> int:
        if (quotes := self._quotes(block)) is None or quotes.unclosed() is None:
            return len(block)
        return int(quotes.row_ends().max(initial=-1)) + 1

    def _parse(self, columns: Sequence[str], block: bytes, first_line: int) -> Rows:
        separator = self.separator.encode()
        # Only the cells that are read need to be UTF-8, and not the titles and notes beside them.
        stored = block
        block = block if block.isascii() else block.decode(errors="replace").encode()
        is_utf8 = block == stored
        if separator == b" ":
            block = _single_spaced(block)
        elif self.dialect.is_padded and b' "' in block:
            block = re.sub(re.escape(separator) + rb' +"(?!")', separator + b'"', block)
        lines = self._row_lines(block, first_line)
        table, skipped = self._split(columns, block, lines)
        cells = [_tidied(column, block, self.has_header) for column in table.columns]
        kept = np.delete(np.arange(len(lines)), skipped) if skipped else slice(None)
        if (is_blank := is_empty(cells[0])).any():
            # Columns that were not asked for count too: a row with anything in it is not to be passed over.
            texts, places = block.split(b"\n"), lines[kept] - first_line
            is_blank[is_blank] = [self._is_blank(texts[place]) for place in places[is_blank].tolist()]
            kept = np.arange(len(lines))[kept][~is_blank]
            cells = [column.filter(~is_blank) for column in cells]
        rows = Rows(self.name, dict(zip(columns, cells, strict=True)), lines[kept], decimal=self._decimal)
        if not is_utf8:
            _refuse_replaced(rows, [name for name in columns if name not in self.witnesses])
        return rows

    def _row_lines(self, block: bytes, first_line: int) -> Ints:
        """The line that each row starts on."""
        if (quotes := self._quotes(block)) is None:
            return np.arange(first_line, first_line + count_lines(block))
        for place, cause in (quotes.overrun(), "closes before its cell ends"), (quotes.unclosed(), "is never closed"):
            if place is not None:
                line = first_line + block.count(b"\n", 0, place)
                raise InputError(f'{self.name}, line {line}: a quote {cause}; within quotes, write " as ""')
        newlines = (np.frombuffer(block, np.uint8) == ord("\n")).nonzero()[0]
        return np.concatenate([[first_line], newlines.searchsorted(quotes.row_ends()[:-1]) + first_line + 1])

    def _is_blank(self, line: bytes) -> bool:
        bare = line.strip().replace(b'""', b"")
        return not bare.strip(f"{self.separator} \t\r".encode())

    def _split(self, columns: Sequence[str], block: bytes, lines: Ints) -> tuple[Any, list[int]]:
        """The columns, and the rows of another width that were passed over as blank or as comments."""
        skipped: list[int] = []
        wrong: list[Any] = []

        def on_other_width(row: Any) -> str:
            if (
                self._is_blank(row.text.encode())
                or row.text.startswith("#")
                or (self.skips_lone_cells and row.actual_columns == 1)
            ):
                skipped.append(row.number - 1)
                return "skip"
            if self.faults is not None:
                self.faults.append(
                    (int(lines[row.number - 1]), f"has {counted(row.actual_columns, 'column')}, not {len(names)}")
                )
                skipped.append(row.number - 1)
                return "skip"
            wrong.append(row)
            return "error"

        names = [str(number) for number in range(len(self.names))]
        wanted = [str(self.names.index(name)) for name in columns]
        reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1)
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            quote_char=self.dialect.quoted and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_other_width,
        )
        types = dict.fromkeys(wanted, pyarrow.string())
        converting = pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types, include_columns=wanted)
        try:
            return pyarrow.csv.read_csv(pyarrow.BufferReader(block), reading, parsing, converting), skipped
        except pyarrow.ArrowException as error:
            if not wrong:
                raise InputError(f"{self.name}, from line {lines[0]}: {error}") from None
        line, count = lines[wrong[0].number - 1], wrong[0].actual_columns
        rule = f"{'the header has' if self.has_header else 'the others have'} {len(names)}"
        hint = f"; put quotes around a cell that holds {self.separator!r}" * (count > len(names))
        raise InputError(f"{self.name}: line {line} has {counted(count, 'column')} where {rule}{hint}")


def _refuse_replaced(rows: Rows, columns: Sequence[str]) -> None:
    """No guess at the encoding is safe: under a wrong one, such ids would match nothing and count as not relevant."""
    import pyarrow.compute as pc

    for name, cells in zip(columns, map(rows.column, columns), strict=True):
        if (row := pc.index(pc.match_substring(cells, "\ufffd"), True).as_py()) >= 0:
            raise rows.error(row, f"{not_utf8()} (column {shown(name)} has {shown(cells[row].as_py())})")


def _single_spaced(block: bytes) -> bytes:
    text = np.frombuffer(block, np.uint8)
    is_blank = text <= ord(" ")
    if b"\t" in block or is_blank[0] or (is_blank[1:] & is_blank[:-1]).any():
        return b"\n".join(b" ".join(line.split()) for line in block.split(b"\n"))
    return block


def _tidied(column: Any, block: bytes, is_for_spreadsheets: bool) -> Any:
    """Without spaces around cells, nor the apostrophe that keeps a spreadsheet from running one."""
    if b" " in block or b"'" in block or not block.isascii():
        import pyarrow.compute as pc

        column = pc.utf8_trim(column, " \t\u00a0\ufeff")
        if is_for_spreadsheets and b"'" in block and pc.any(pc.starts_with(column, "'")).as_py():
            column = pc.replace_substring_regex(column, r"^'('*[=+\-@])", r"\1")
    return column


SUFFIXES = (".csv",)
# Spaces around a cell are not part of it.
BARRED = (r"^[ \t\xa0\ufeff]|[ \t\xa0\ufeff]\Z|\r",) * 2
HOLDS_GROUPS = True


def write(file: BinaryIO, blocks: Sequence[Block]) -> None:
    write_separated(file, blocks, ",")
