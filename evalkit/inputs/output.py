"""Output files: written whole or not at all, never over an input, and over another file only on request."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from evalkit.core.errors import InputError
from evalkit.core.options import hint

PathLike: TypeAlias = str | os.PathLike[str]


def check_output(path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
    """Refuse `path` now, before long work, if writing it would be refused. Inputs that are not paths are ignored."""
    if path == "-" or not os.path.lexists(path):
        return
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder; name a file to write")
    named = [os.fspath(source) for source in inputs if isinstance(source, str | os.PathLike)]
    for source in (file for name in named for file in (name, *group_files(name))):
        if os.path.exists(source) and os.path.exists(path) and os.path.samefile(source, path):
            raise InputError(f"{path} is also an input; write to another file")
    if not force and os.path.isfile(path):
        raise InputError(f"{path} exists; replace it with {hint('force', True)}")


def group_files(name: str) -> list[str]:
    """Where LightGBM's file of group sizes may lie beside a file of rows. It is read without being named."""
    stem = re.sub(r"\.(gz|bz2|xz|zst)$", "", name)
    return [each + suffix for each in (name, stem) for suffix in (".query", ".group")]


def table_format(path: PathLike, default: str = "csv") -> str:
    """The format in which a result's rows are written to `path`. Its suffix may stand before that of a compression."""
    for suffix in reversed(Path(os.fspath(path).lower()).suffixes[-2:]):
        if suffix in (".csv", ".tsv", ".json"):
            return suffix[1:]
        if suffix in (".parquet", ".jsonl", ".xlsx"):
            raise InputError(f"{path}: these rows can be written as .csv, .tsv or .json")
    return default


@contextmanager
def open_output(path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> Iterator[BinaryIO]:
    """A binary file that appears at `path` once it is complete, compressed as its suffix says. `-` is stdout."""
    from xopen import xopen

    if path == "-":
        yield sys.stdout.buffer
        return
    check_output(path, force=force, inputs=inputs)
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe is written to, not replaced.
        with open(path, "wb") as device:
            yield device
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        with xopen(partial, "wb", threads=0) as file:
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
