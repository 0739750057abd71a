"""JSON Lines has one record to a line. A JSON list of records is read in the same way.

The keys are the names of the columns. This format holds any id, and is written with the same columns as CSV.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow
import pyarrow.json

from evalkit.core.errors import InputError, LimitError
from evalkit.core.parallel import map_ahead
from evalkit.inputs import nested
from evalkit.inputs.file_types import container_of
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats._writing import Block, joined, write_text
from evalkit.inputs.json_text import parse_json, read_json
from evalkit.inputs.lines import count_lines, decoded, line_blocks
from evalkit.inputs.objects.frames import open_frame
from evalkit.inputs.table import InputTable, Rows

MAX_KEYS = 100_000
_HEAD_BYTES = 1 << 18
_MOST_DEPTH, _MOST_FIELDS = 8, 64
_TYPES = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}


def read(file: InputFile, kind: str, chosen: Mapping[str, str]) -> InputTable | None:
    """A run is read once only, so its keys come from the first lines, and each later line is held to them."""
    return open_json(file, is_thorough=False) if container_of(file) == "json" else None


def open_json(file: InputFile, is_thorough: bool = True) -> InputTable:
    with file.open() as stream:
        first_line = stream.read(_HEAD_BYTES).lstrip().partition(b"\n")[0].strip()
    if first_line.startswith(b"{") and first_line != b"{":
        lines = JsonLinesTable(file)
        if not lines.is_one_object_of_columns:
            return (is_thorough and lines.look_further()) or lines
    document = read_json(file)
    if isinstance(document, dict) and all(isinstance(cells, list | dict) for cells in document.values()):
        # pandas writes each column as {index: value}.
        document = {name: list(it.values()) if isinstance(it, dict) else it for name, it in document.items()}
    elif isinstance(document, dict):
        document = [document]
    table = open_frame(document, file.name)
    table.format = "json"
    return table


class JsonLinesTable(InputTable):
    """The columns are the keys of the first records, until `look_further` has added those of all the others."""

    format = "jsonl"

    def __init__(self, file: InputFile) -> None:
        super().__init__(file.name, [])
        self.file = file
        faults: list[tuple[int, str]] = []
        first, _ = self._records(*next(line_blocks(file, size=_HEAD_BYTES)), faults=faults)
        if not first:
            raise InputError(f"{file.name}, line {faults[0][0]}: {faults[0][1]}")
        self._examples: dict[str, list[Any]] = {}
        self._learn(first)
        self.is_one_object_of_columns = len(first) == 1 and all(isinstance(it, list | dict) for it in first[0].values())

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        # Once thorough, Arrow is told to ignore keys that it was not given, which it would do within records too.
        is_plain = all(_is_plain(_arrow_type(self._examples[name]), not self.is_thorough) for name in columns)
        schema = self._schema(columns if self.is_thorough else self.names) if is_plain else None
        for block, line in line_blocks(self.file):
            yield self.piece(self._parse, columns, schema, block, line)

    def holds_lists(self, column: str) -> bool:
        return any(isinstance(value, list | dict) for value in self._examples[column])

    def look_further(self) -> InputTable | None:
        if self.is_thorough:
            return None
        schema, self.is_thorough = self._schema(self.names), True

        def irregular(numbered: tuple[bytes, int]) -> list[dict[str, Any]]:
            is_regular = schema is not None and _read_regular(numbered[0], schema, "error") is not None
            return [] if is_regular else self._records(*numbered, faults=[])[0]

        for records in map_ahead(irregular, line_blocks(self.file)):
            self._learn(records)
        return self

    def _learn(self, records: list[dict[str, Any]]) -> None:
        for name in dict.fromkeys(chain.from_iterable(records)):
            if not any(self._examples.setdefault(name, [])):
                self._examples[name] = [it for record in records if (it := record.get(name)) is not None]
        self.names = list(self._examples)
        if len(self.names) > MAX_KEYS:
            raise LimitError(f"{self.name}: has more than the limit of {MAX_KEYS:,} different keys")

    def _schema(self, columns: Sequence[str]) -> Any:
        """Left to itself, Arrow would take an id that looks like a date for one."""
        types = [_arrow_type(self._examples[name]) for name in columns]
        return None if any(kind is None for kind in types) else pyarrow.schema(zip(columns, types, strict=True))

    def _parse(self, columns: Sequence[str], schema: Any, block: bytes, first_line: int) -> Rows:
        if not block.isascii():
            decoded(block, self.name, first_line)
        others = "ignore" if self.is_thorough else "error"
        if schema is not None and (table := _read_regular(block, schema, others)) is not None:
            lines = np.arange(first_line, first_line + len(table))
            return Rows(self.name, {name: table[name] for name in columns}, lines)
        records, numbers = self._records(block, first_line, self.faults)
        if not self.is_thorough and not self._examples.keys() >= set(chain.from_iterable(records)):
            raise InputError(f"{self.name}: the lines differ in their keys")
        cells = {name: [record.get(name) for record in records] for name in columns}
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


def _arrow_type(values: list[Any], depth: int = 0) -> Any:
    """One type for all the values, or else None."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list} and depth < _MOST_DEPTH:
        item_type = _arrow_type([item for value in values for item in value or ()], depth + 1)
        return None if item_type is None else pyarrow.list_(item_type)
    if kinds == {dict} and depth < _MOST_DEPTH and len(keys := nested.keys_among(values)) <= _MOST_FIELDS:
        types = [_arrow_type([value.get(key) for value in values if value], depth + 1) for key in keys]
        return None if any(kind is None for kind in types) else pyarrow.struct(zip(keys, types, strict=True))
    return _TYPES.get(float if kinds == {int, float} else next(iter(kinds), str))


def _is_plain(kind: Any, with_records: bool) -> bool:
    """Objects and pairs are left to Python, which keeps the order of the one and the ids of the other."""
    if kind is None:
        return False
    item = kind.value_type if pyarrow.types.is_list(kind) else kind
    are_records = with_records and item is not kind and pyarrow.types.is_struct(item) and len(item) > 0
    return not any(map(pyarrow.types.is_nested, [field.type for field in item] if are_records else [item]))


def _read_regular(block: bytes, schema: Any, other_keys: str) -> Any:
    """None unless each line is a record of these types. Arrow cannot mix types, nor say which line is wrong."""
    text = np.frombuffer(block, np.uint8)
    if text[0] != ord("{") or ((text[:-1] == ord("\n")) & (text[1:] != ord("{"))).any():
        return None
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    parsing = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=other_keys)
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
