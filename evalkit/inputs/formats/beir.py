"""BEIR's qrels are TSV with the header `query-id corpus-id score`."""

from collections.abc import Sequence
from typing import Any, BinaryIO

from evalkit.inputs.formats import csv
from evalkit.inputs.formats._writing import Block, write_separated

SUFFIXES = ()
BARRED = csv.BARRED
HOLDS_GROUPS = False


def write(file: BinaryIO, blocks: Sequence[Block]) -> None:
    write_separated(file, blocks, "\t", _renamed)


def _renamed(columns: dict[str, Any]) -> dict[str, Any]:
    values = columns["score" if "score" in columns else "relevance"]
    return {"query-id": columns["query_id"], "corpus-id": columns["doc_id"], "score": values}
