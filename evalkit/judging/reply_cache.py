"""A model's answers so far, so that none is paid for twice.

The file is JSON Lines that only grows, by one whole line to a write, so that several commands can share it and a kill
loses nothing. The first line has the version. A later one is an answer under the digest of its model, prompt and texts;
or says what the digest of a prompt stands for; or is the digest of an output, which its judge may write again.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from evalkit.core.errors import InputError
from evalkit.core.options import hint

USUAL_NAME = "evalkit-judge.cache"
_HEADER = b'{"evalkit_judge_cache": 1}\n'


class Answer(NamedTuple):
    """The number that a model gave, or else the start of its `reply`."""

    number: float | None
    reply: str = ""


class ReplyCache:
    """With no path, it remembers only as long as it lives. It writes nothing before it is entered."""

    def __init__(self, path: str | None) -> None:
        self.path = path
        self.answers: dict[str, Answer] = {}
        self._notes: set[bytes] = set()
        self._descriptor: int | None = None
        self._start = _HEADER
        if path is not None and os.path.exists(path):
            self._load(path)

    def __enter__(self) -> Self:
        if self.path is not None:
            Path(self.path).parent.mkdir(parents=True, exist_ok=True)
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
            self._descriptor = os.open(self.path, flags, 0o666)
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def add(self, key: str, answer: Answer) -> None:
        self.answers[key] = answer
        self._append(_line({"key": key, "number": answer.number} | ({"reply": answer.reply} if answer.reply else {})))

    def note(self, record: dict[str, Any]) -> None:
        if not self.has_note(record):
            self._append(_line(record))

    def has_note(self, record: dict[str, Any]) -> bool:
        return _line(record) in self._notes

    def _append(self, line: bytes) -> None:
        data, self._start = self._start + line, b""
        while data and self._descriptor is not None:
            data = data[os.write(self._descriptor, data) :]

    def _load(self, path: str) -> None:
        """A line that was cut short or damaged is passed over, and so its pair is asked again."""
        with open(path, "rb") as file:
            if not _HEADER.startswith(line := file.readline(len(_HEADER))):
                raise InputError(f"{path} is not a cache that this evalkit wrote; name another with {hint('cache')}")
            if line != _HEADER:
                self._start = _HEADER[len(line) :]
                return
            for line in file:
                with suppress(ValueError, TypeError, KeyError, RecursionError):
                    if "key" not in (record := json.loads(line)):
                        self._notes.add(line)
                    else:
                        number = None if record["number"] is None else float(record["number"])
                        self.answers[record["key"]] = Answer(number, str(record.get("reply", "")))
            self._start = b"" if line.endswith(b"\n") else b"\n"


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"
