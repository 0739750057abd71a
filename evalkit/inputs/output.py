"""Output files: written whole or not at all, never over an input, and over another file only on request."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from evalkit.core.errors import InputError
from evalkit.core.options import hint

PathLike: TypeAlias = str | os.PathLike[str]
_ACCESS_LIST = "system.posix_acl_access"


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
def open_output(
    path: PathLike, *, force: bool = False, inputs: Iterable[object] = (), is_private: bool = False
) -> Iterator[BinaryIO]:
    """A binary file that appears at `path` once it is complete, compressed as its suffix says. `-` is stdout.

    A file that is replaced keeps its permissions. A new one that `is_private` is its owner's alone.
    """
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
        # Whoever opens a file keeps it open when its mode changes, so a replacement is private from the start.
        partial.touch(0o600 if is_private or target.exists() else 0o666, exist_ok=False)
        with xopen(partial, "wb", threads=0) as file:
            yield file
        if target.exists():
            _copy_access(target, partial)
        partial.replace(target)
    except OSError as error:
        if error.filename not in (partial, str(partial)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    """Give `new` the owner, group, access list and mode of `old`, or where that is not allowed, less access."""
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode) & 0o777
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    if new.stat().st_gid != status.st_gid:
        # Another group gets only what both the old group and everybody else had.
        shared = mode >> 3 & mode & 0o7
        mode = mode & 0o700 | shared << 3 | shared
    elif sys.platform == "linux":
        # The folder may have handed down a list that the old file did not have.
        with suppress(OSError):
            os.removexattr(new, _ACCESS_LIST)
        with suppress(OSError):
            access_list = os.getxattr(old, _ACCESS_LIST)
            # With a list, the group's bits are the most that anyone on it may do, and not what the group may.
            kept, mode = mode, mode & 0o700
            os.setxattr(new, _ACCESS_LIST, access_list)
            mode = kept
    # Some file systems have no modes.
    with suppress(OSError):
        new.chmod(mode)
