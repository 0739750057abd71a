"""JSON by query is what ranx and BEIR save: `{query: {document: number}}`, or `{query: [document, ...]}`.

Several such objects may follow each other. An object is read as a record instead if it has a plain value, names columns
or is another tool's export. This format holds any id.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, BinaryIO

from evalkit.inputs.file_types import container_of
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats._writing import Block, joined, joined_within, spelled, write_text
from evalkit.inputs.objects.dicts import ByQuery, as_record, may_name_columns
from evalkit.inputs.roles import are_columns
from evalkit.inputs.table import InputTable

# As many of the first object's members are looked at before reading starts. The reading bears them out.
_FIRST_MEMBERS = 4


def read(file: InputFile, kind: str, chosen: Mapping[str, str], is_thorough: bool = False) -> InputTable | None:
    if container_of(file) != "json" or not file.head().lstrip().startswith(b"{"):
        return None
    from evalkit.inputs.formats._json_members import read_members

    first: dict[str, Any] = {}
    with closing(read_members(file)) as members:  # type: ignore[type-var]
        for name, value in iter(members.__next__, None):
            first[name] = value
            if len(first) == _FIRST_MEMBERS and not (is_thorough or may_name_columns(first, chosen)):
                break
        else:
            if (record := as_record(first, file.name, kind, chosen)) is not None:
                return record if next(members, None) is None else None
    if are_columns(first, chosen) or not all(isinstance(value, list | dict) for value in first.values()):
        return None
    return _ByQueryFile(file, kind, chosen, is_thorough)


class _ByQueryFile(ByQuery):
    def __init__(self, file: InputFile, kind: str, chosen: Mapping[str, str], is_thorough: bool) -> None:
        super().__init__(file.name, self._read_members, "json")
        self._file, self._kind, self._chosen, self.is_thorough = file, kind, chosen, is_thorough

    def look_further(self) -> InputTable | None:
        if self.is_thorough:
            return None
        return read(self._file, self._kind, self._chosen, is_thorough=True) or _as_records(self._file)

    def _read_members(self) -> Iterator[tuple[str, Any]]:
        from evalkit.inputs.formats._json_members import read_members

        return filter(None, read_members(self._file))


def _as_records(file: InputFile) -> InputTable:
    from evalkit.inputs.formats.jsonl import open_json

    return open_json(file)


SUFFIXES = (".json",)
BARRED = None, None
HOLDS_GROUPS = False


def write(file: BinaryIO, blocks: Sequence[Block]) -> None:
    import pyarrow.compute

    from evalkit.inputs.formats.jsonl import escaped, require_finite

    def members(block: Block) -> Any:
        pairs = joined(['"', spelled(block.docs, escaped), '": ', block.values])
        docs = joined_within(pairs, block.offsets, ", ")
        text = joined([',\n"', spelled(block.queries, escaped), '": {', docs, "}"])
        if block is not blocks[0]:
            return text
        return pyarrow.concat_arrays([pyarrow.compute.utf8_slice_codeunits(text[:1], 1), text[1:]])

    require_finite(blocks)
    file.write(b"{")
    write_text(file, blocks, members)
    file.write(b"\n}\n")
