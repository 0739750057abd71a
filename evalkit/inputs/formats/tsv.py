"""TSV is read and written as CSV is, with tabs between the columns."""

from collections.abc import Sequence
from typing import BinaryIO

from evalkit.inputs.formats import csv
from evalkit.inputs.formats._writing import Block, write_separated

SUFFIXES = (".tsv",)
BARRED = csv.BARRED
HOLDS_GROUPS = True


def write(file: BinaryIO, blocks: Sequence[Block]) -> None:
    write_separated(file, blocks, "\t")
