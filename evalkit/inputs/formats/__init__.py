"""The formats of runs and qrels. A format is a module here, found by its file's name.

To be written, it has the `SUFFIXES` that select it, `BARRED` patterns for the query and document ids that it cannot
hold, whether it `HOLDS_GROUPS`, and `write(file, blocks)`. To be read, it has `read(file, kind, chosen)`, which gives a
table, or None for a file that is not of this format. A file that none reads is CSV.
"""

import os
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType

from evalkit.core.discovery import module_names
from evalkit.core.errors import InputError, require_choice
from evalkit.inputs.files import InputFile
from evalkit.inputs.table import InputTable

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
# These are tried first, since the others import Arrow, which takes longer than scoring a small run.
_QUICK = ("trec", "letor", "json")


def format_names() -> list[str]:
    """Those that can be written."""
    return [name for name in module_names(__name__) if name != "letor"]


def find_format(name: str | None, path: str) -> tuple[str, ModuleType]:
    """The named format, or else the one that the path's suffix stands for, or else TREC."""
    stem, suffix = os.path.splitext(path.lower())
    if suffix in (".xlsx", ".xls", ".zip"):
        raise InputError(f"{path}: cannot write {suffix} files; a spreadsheet opens .csv, and .gz compresses")
    suffix = os.path.splitext(stem)[1] if suffix in _COMPRESSED else suffix
    suffixes = ((each, getattr(_module(each), "SUFFIXES", ())) for each in format_names())
    name = name or next((each for each, own in suffixes if suffix in own), "trec")
    require_choice("file format", name, format_names())
    return name, _module(name)


def read_format(file: InputFile, kind: str, chosen: Mapping[str, str]) -> InputTable:
    """The table that a file of a `run`, of `qrels` or of `either` holds, given the columns that the user has chosen."""
    names = [*_QUICK, *(name for name in module_names(__name__) if name not in (*_QUICK, "csv")), "csv"]
    readers = filter(None, (getattr(_module(name), "read", None) for name in names))
    tables = (read(file, kind, chosen) for read in readers)
    table: InputTable = next(each for each in tables if each is not None)
    table.is_vouched = file.is_vouched
    return table


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
