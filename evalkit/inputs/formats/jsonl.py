"""Tables as JSON: one record to a line, or a list of records."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow
import pyarrow.json

from evalkit.core.errors import InputError, LimitError
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats._writing import Block, joined, write_text
from evalkit.inputs.json_text import parse_json, read_json
from evalkit.inputs.lines import count_lines, decoded, line_blocks
from evalkit.inputs.objects.frames import open_frame, to_column
from evalkit.inputs.table import InputTable, Rows

_HEAD_BYTES = 1 << 18
_TYPES = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}


def open_json(file: InputFile) -> InputTable:
    with file.open() as stream:
        first_line = stream.read(_HEAD_BYTES).lstrip().partition(b"\n")[0].strip()
    if first_line.startswith(b"{") and first_line != b"{":
        sheet = JsonLinesTable(file)
        if not sheet.is_one_object_of_columns:
            return sheet
    document = read_json(file)
    if isinstance(document, dict):
        # pandas writes each column as {index: value}.
        document = {
            name: list(cells.values()) if isinstance(cells, dict) else cells for name, cells in document.items()
        }
    return open_frame(document, file.name)


class JsonLinesTable(InputTable):
    """The columns are the keys of the first records."""

    def __init__(self, file: InputFile) -> None:
        super().__init__(file.name, [])
        self.file = file
        faults: list[tuple[int, str]] = []
        self._first, _ = self._records(*next(line_blocks(file, size=_HEAD_BYTES)), faults=faults)
        if not self._first:
            raise InputError(f"{file.name}, line {faults[0][0]}: {faults[0][1]}")
        self.names = list(dict.fromkeys(name for record in self._first for name in record))
        self.is_one_object_of_columns = len(self._first) == 1 and all(
            isinstance(value, list | dict) for value in self._first[0].values()
        )

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        # Left to itself, Arrow would take an id that looks like a date for one.
        types = [_arrow_type([record.get(name) for record in self._first]) for name in columns]
        schema = None if any(kind is None for kind in types) else pyarrow.schema(zip(columns, types, strict=True))
        for block, line in line_blocks(self.file):
            yield self.piece(self._parse, columns, schema, block, line)

    def holds_lists(self, column: str) -> bool:
        return any(isinstance(record.get(column), list | dict) for record in self._first)

    def _parse(self, columns: Sequence[str], schema: Any, block: bytes, first_line: int) -> Rows:
        if not block.isascii():
            decoded(block, self.name, first_line)
        if schema is not None and (table := _read_regular(block, schema)) is not None:
            lines = np.arange(first_line, first_line + len(table))
            return Rows(self.name, {name: table[name] for name in columns}, lines)
        records, numbers = self._records(block, first_line, self.faults)
        cells = {name: to_column([record.get(name) for record in records], name, self.name) for name in columns}
        return Rows(self.name, cells, np.array(numbers, np.int64))

    def _records(
        self, block: bytes, first_line: int, faults: list[tuple[int, str]] | None
    ) -> tuple[list[dict[str, Any]], list[int]]:
        records, numbers = [], []
        for number, line in enumerate(decoded(block, self.name, first_line).split("\n"), first_line):
            if not (line := line.lstrip("\ufeff").strip()):
                continue
            try:
                if not isinstance(record := parse_json(line, self.name, number), dict):
                    raise InputError(f"{self.name}, line {number}: expected a JSON object")
            except InputError as error:
                if faults is None or isinstance(error, LimitError):
                    raise
                faults.append((number, str(error).removeprefix(f"{self.name}, line {number}: ")))
                continue
            records.append(record)
            numbers.append(number)
        return records, numbers


def _arrow_type(values: list[Any]) -> Any:
    """Of plain values or of lists of them, or else None."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        items = [item for value in values for item in value or ()]
        item_type = None if list in map(type, items) else _arrow_type(items)
        return None if item_type is None else pyarrow.list_(item_type)
    return _TYPES.get(float if kinds == {int, float} else next(iter(kinds), str))


def _read_regular(block: bytes, schema: Any) -> Any:
    """None unless each line is a record of these types. Arrow cannot mix types, nor say which line is wrong."""
    text = np.frombuffer(block, np.uint8)
    if text[0] != ord("{") or ((text[:-1] == ord("\n")) & (text[1:] != ord("{"))).any():
        return None
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    parsing = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    try:
        table = pyarrow.json.read_json(pyarrow.BufferReader(block), reading, parsing)
    except (pyarrow.ArrowException, UnicodeError):
        return None
    return table if len(table) == count_lines(block) else None


SUFFIXES = (".jsonl", ".ndjson")
BARRED = None, None
HOLDS_GROUPS = True


def write(file: BinaryIO, blocks: Sequence[Block]) -> None:
    require_finite(blocks)
    write_text(file, blocks, _records)


def escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def require_finite(blocks: Sequence[Block]) -> None:
    if not all(np.isfinite(block.values).all() for block in blocks):
        raise InputError("JSON cannot hold an infinite score; write another format")


def _records(block: Block) -> Any:
    parts, before = [], "{"
    for name, column in block.columns(escaped).items():
        quote = "" if isinstance(column, np.ndarray) else '"'
        parts += [f'{before}"{name}": {quote}', column]
        before = quote + ", "
    return joined([*parts, before.removesuffix(", ") + "}\n"])
