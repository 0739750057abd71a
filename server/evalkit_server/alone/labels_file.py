"""The file that one person's labels are copied to, and the folder beside it that holds their store."""

import os
import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np

from evalkit.core.errors import InputError
from evalkit.core.options import hint
from evalkit.inputs.output import check_output
from evalkit.inputs.output_folder import file_digest
from evalkit.judging.label_files import write_labels
from evalkit.judging.pairs import Pairs

_WRITING = "writing"


class LabelsFile:
    """Replaces the file without being asked only while it is as it was last written. One process has it at a time."""

    def __init__(self, path: str, force: bool) -> None:
        self.path, self.folder, self._force = path, Path(f"{path}.judging"), force
        if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise InputError(f"{path} is no file that the labels can be kept in; name one with {hint('out')}")
        self._notes: sqlite3.Connection | None = None
        if self.folder.exists():
            self._open()
        self._require_own()

    def prepare(self, pairs: Pairs) -> None:
        """Refuse now what could not be written later, as an id that the format cannot hold."""
        check_output(self.path, force=True, inputs=pairs.inputs)
        is_new = not self.folder.exists()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        trial = self.folder / f"trial-{Path(self.path).name}"
        try:
            write_labels(replace(pairs, grades=np.zeros(len(pairs))), trial, force=True)
        except InputError as error:
            if is_new:
                self.folder.rmdir()
            raise InputError(str(error).replace(str(trial), self.path)) from None
        trial.unlink()
        if self._notes is None:
            self._open()

    def write(self, pairs: Pairs) -> list[str]:
        assert pairs.grades is not None
        self._require_own()
        notices, before = [], self.note("digest")
        if pairs.design or not np.isnan(pairs.grades).all():
            # Whatever a kill leaves between the two notes is ours.
            self.set_note("digest", _WRITING)
            try:
                notices = write_labels(pairs, self.path, force=True)
            except BaseException:
                self.set_note("digest", before)
                raise
            self.set_note("digest", self._digest())
            self._force = False
        elif self._is_own():
            # Qrels cannot be empty.
            Path(self.path).unlink(missing_ok=True)
        return notices

    def require_force(self, cause: str) -> None:
        if not self._force and os.path.exists(self.path):
            raise InputError(f"{cause}; move it away, or replace it with {hint('force', True)}")

    def note(self, name: str) -> str:
        found = self._notes and self._notes.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return str(found[0]) if found else ""

    def set_note(self, name: str, value: str) -> None:
        assert self._notes
        try:
            self._notes.execute("REPLACE INTO notes VALUES (?, ?)", [name, value])
        except sqlite3.Error as error:
            raise InputError(f"cannot write in {self.folder}: {error}") from None

    def close(self) -> None:
        if self._notes:
            self._notes.close()

    def _open(self) -> None:
        """The notes are a database of their own for its lock, which any system frees when the process dies."""
        try:
            self._notes = sqlite3.connect(
                self.folder / "notes-1.sqlite", 0, isolation_level=None, check_same_thread=False
            )
            self._notes.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT)"
            )
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise InputError(f"{self.path} is being judged already; use that page, or stop its command") from None
            raise InputError(f"cannot use {self.folder}: {error}") from None

    def _require_own(self) -> None:
        if not self._is_own():
            was_ours = bool(self.note("digest"))
            self.require_force(
                f"{self.path} " + ("was changed since the labels were written to it" if was_ours else "exists")
            )

    def _is_own(self) -> bool:
        return not os.path.exists(self.path) or self.note("digest") in (_WRITING, self._digest())

    def _digest(self) -> str:
        return file_digest(Path(self.path))
