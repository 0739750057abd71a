"""The formats that runs and qrels are written in. A format is a module here, found by its file's name.

It has the `SUFFIXES` that select it, `BARRED` patterns for the query and document ids that it cannot hold, whether it
`HOLDS_GROUPS`, and `write(file, blocks)`.
"""

import os
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from evalkit.core.discovery import module_names
from evalkit.core.errors import InputError, require_choice

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def format_names() -> list[str]:
    return [name for name in module_names(__name__) if name != "letor"]


def find_format(name: str | None, path: str) -> tuple[str, ModuleType]:
    """The named format, or else the one that the path's suffix stands for, or else TREC."""
    stem, suffix = os.path.splitext(path.lower())
    if suffix in (".xlsx", ".xls", ".zip"):
        raise InputError(f"{path}: cannot write {suffix} files; a spreadsheet opens .csv, and .gz compresses")
    suffix = os.path.splitext(stem)[1] if suffix in _COMPRESSED else suffix
    name = name or next((each for each in format_names() if suffix in _module(each).SUFFIXES), "trec")
    require_choice("file format", name, format_names())
    return name, _module(name)


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def find_reader(file: Any, chosen: Mapping[str, str]) -> ModuleType | None:
    return next((reader for reader in map(_module, ("json", "letor")) if reader.claims(file, chosen)), None)
