"""JSON by query, as ranx and BEIR save it: `{query: {document: number}}`, or `{query: [document, ...]}`.

Several such objects may follow each other, as in JSON Lines.
"""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from evalkit.core.errors import InputError, shown
from evalkit.core.qrels import Qrels
from evalkit.core.stream import RunStream
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats._writing import Block, joined, joined_within, spelled, write_text
from evalkit.inputs.layouts import is_json_by_query
from evalkit.inputs.options import Reading

KINDS = ("run", "qrels")
claims = is_json_by_query


def read(file: InputFile, kind: str, reading: Reading) -> RunStream | Qrels:
    from evalkit.inputs.listed import read_listings

    return read_listings(file.name, lambda: _listings(file), kind, reading)


def _listings(file: InputFile) -> Iterator[tuple[str, Any]]:
    from evalkit.inputs.formats._json_members import read_members

    for query, docs in read_members(file):
        if not isinstance(docs, tuple | list):
            raise InputError(f"{file.name}, query {shown(query)}: expected an object or a list of documents")
        is_records = isinstance(docs, list) and any(isinstance(doc, tuple) for doc in docs[:1])
        yield query, [dict(doc) if isinstance(doc, tuple) else doc for doc in docs] if is_records else docs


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
