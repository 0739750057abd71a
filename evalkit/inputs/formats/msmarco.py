"""MS MARCO's files have tabs. A run is `query document rank`, with no scores, and qrels have TREC's four columns."""

from collections.abc import Sequence
from typing import Any, BinaryIO

from evalkit.inputs.formats import trec
from evalkit.inputs.formats._writing import Block, lines, write_text

SUFFIXES = ()
BARRED = trec.BARRED[0] + r"|\ufeff$", trec.BARRED[1] + r'|^["\ufeff]|\ufeff$'
HOLDS_GROUPS = True


def write(file: BinaryIO, blocks: Sequence[Block]) -> None:
    write_text(file, blocks, lambda block: lines(_columns(block), "\t"))


def _columns(block: Block) -> list[Any]:
    return trec.columns(block) if block.tag is None else [block.query_column(), block.docs.to_arrow(), block.ranks]
