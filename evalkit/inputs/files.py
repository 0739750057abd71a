"""Input files as UTF-8 bytes, however they were compressed or encoded, and wherever they come from."""

import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import IO, Any, BinaryIO, cast

from evalkit.core.errors import InputError, LimitError
from evalkit.inputs.options import Reading

MAX_INPUT_BYTES = 1 << 38
# Runs shrink to a third or a tenth. Past `_FREE_EXPANSION_BYTES`, a file that shrank this much is taken for a bomb.
MAX_EXPANSION = 250
_FREE_EXPANSION_BYTES = 1 << 28
_HEAD_BYTES = 1 << 12
PARQUET_START = b"PAR1\x15"
_FOLDER = "is a folder, not a file; only a table may be one, of Parquet parts with names such as part-0.parquet"


class InputFile:
    """A path, `-` or bytes that can be read from the start any number of times."""

    # What a server has stored was accepted once, and doubts that were added since must not lock it out.
    is_vouched = False

    def __init__(
        self, source: str | os.PathLike[str] | bytes, name: str | None = None, max_bytes: int = MAX_INPUT_BYTES
    ) -> None:
        self._source = source if isinstance(source, bytes) else os.fspath(source)
        self.name = name or ("input" if isinstance(source, bytes) else "stdin" if source == "-" else str(self._source))
        self.max_bytes = max_bytes
        self._spool: IO[bytes] | None = None
        self._encoding: str | None = None
        self._is_utf8 = False
        self._head: bytes | None = None

    def __del__(self) -> None:
        if spool := getattr(self, "_spool", None):
            spool.close()

    @cached_property
    def parts(self) -> list["InputFile"]:
        """The files of a folder that is one Parquet table. Anything else has none."""
        if isinstance(self._source, bytes) or not os.path.isdir(self._source):
            return []
        from evalkit.inputs.parquet_parts import parquet_parts

        try:
            return [InputFile(path, max_bytes=self.max_bytes) for path in parquet_parts(self._source)]
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None

    @contextmanager
    def open_raw(self) -> Iterator[BinaryIO]:
        """The bytes as they are stored, seekable."""
        if isinstance(self._source, bytes):
            yield io.BufferedReader(io.BytesIO(self._source))
            return
        try:
            is_stream = self._source == "-" or not os.path.isfile(self._source)
            file = self._reopen_stream() if is_stream else open(self._source, "rb")  # noqa: SIM115
        except (OSError, ValueError) as error:
            cause = _FOLDER if os.path.isdir(self._source) else getattr(error, "strerror", error)
            raise InputError(f"{self.name}: {cause}") from None
        with file:
            yield file

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The content, decompressed and as UTF-8 with no byte-order mark."""
        with ExitStack() as stack:
            stream: Any = (stored := stack.enter_context(self.open_raw()))
            # Plain ASCII and Parquet need neither step, and their imports would add a fifth to a small run's time.
            start = stream.peek()
            is_plain = start.startswith(PARQUET_START) or (start.isascii() and b"\0" not in start[:4])
            if not is_plain or self._encoding:
                with _reading(self.name):
                    stream = _decoded(stream, self._encoding, stack)
            yield io.BufferedReader(_Guarded(stream, self.name, lambda size: self.check_size(size, stored.tell())))

    def head(self) -> bytes:
        """The first few thousand bytes of the content."""
        if self._head is None:
            with (self.parts or [self])[0].open() as stream:
                self._head = stream.read(_HEAD_BYTES)
        return self._head

    def check_size(self, size: int, stored_size: int) -> None:
        """Refuse `size` bytes of content that have come out of `stored_size` bytes, if they are too many."""
        if size > self.max_bytes:
            raise LimitError(f"{self.name}: holds more than the limit of {self.max_bytes:,} bytes")
        if size > max(_FREE_EXPANSION_BYTES, MAX_EXPANSION * stored_size):
            raise LimitError(f"{self.name}: expands past the limit of {MAX_EXPANSION} times; store it uncompressed")

    def assume_encoding(self, encoding: str | None) -> None:
        """Read the file in this encoding unless it is UTF-8, so that one option serves files of both kinds."""
        if not encoding or self._encoding or self._is_utf8 or self.head().startswith(PARQUET_START):
            return
        with self.open() as stream:
            text = io.TextIOWrapper(stream, "utf-8")
            try:
                while text.read(1 << 20):
                    pass
            except UnicodeDecodeError:
                self._encoding, self._head = encoding, None
            else:
                self._is_utf8 = True

    def _reopen_stream(self) -> BinaryIO:
        if self._spool is None:
            import shutil
            import tempfile

            with ExitStack() as stack:
                pipe = sys.stdin.buffer if self._source == "-" else stack.enter_context(open(self._source, "rb"))
                self._spool = tempfile.TemporaryFile()  # noqa: SIM115
                guarded = _Guarded(pipe, self.name, lambda size: self.check_size(size, size))
                shutil.copyfileobj(guarded, self._spool, 1 << 20)
                self._spool.flush()
        return io.BufferedReader(_Cursor(self._spool))


def as_input_file(source: InputFile | str | os.PathLike[str]) -> InputFile:
    return source if isinstance(source, InputFile) else InputFile(source)


def in_encoding(source: Any, encoding: str | None) -> Any:
    """A path as a file that is read in this encoding unless it is UTF-8. Anything else is returned as it is."""
    if encoding is None or not isinstance(source, str | os.PathLike):
        return source
    Reading(encoding=encoding).checked()
    (file := InputFile(source)).assume_encoding(encoding)
    return file


@contextmanager
def open_input(source: InputFile | str | os.PathLike[str]) -> Iterator[io.BufferedReader]:
    with as_input_file(source).open() as stream:
        yield stream


def _decoded(stored: BinaryIO, encoding: str | None, stack: ExitStack) -> Any:
    import codecs
    import json

    from xopen import xopen

    stream: Any = stack.enter_context(xopen(stored, "rb", threads=0))
    encoding = encoding or json.detect_encoding(stream.peek(4)[:4])
    if encoding == "utf-8-sig":
        stream.read(len(codecs.BOM_UTF8))
    return stream if encoding.startswith("utf-8") else _Recoded(stream, encoding)


class _Recoded:
    def __init__(self, stream: BinaryIO, encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, newline="")
        self._ready = io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        if count := self._ready.readinto(buffer):
            return count
        self._ready = io.BytesIO(self._text.read(1 << 20).encode())
        return self._ready.readinto(buffer)


class _Cursor(io.RawIOBase):
    """A reader's own place in a file that others may be reading too."""

    _turn = threading.Lock()

    def __init__(self, file: Any) -> None:
        self._file, self._place = file, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = 0) -> int:
        with self._turn:
            self._file.seek(self._place)
            self._place = int(self._file.seek(offset, whence))
        return self._place

    def readinto(self, buffer: Any) -> int:
        with self._turn:
            self._file.seek(self._place)
            self._place += (count := self._file.readinto(buffer))
        return int(count)


class _Guarded(io.RawIOBase):
    """Enforces the size limit, and names the file when it turns out to be damaged."""

    def __init__(self, stream: Any, name: str, check_size: Callable[[int], None]) -> None:
        self._stream, self._name, self._check_size = stream, name, check_size
        self._seen = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _reading(self._name):
            count = cast(int, self._stream.readinto(buffer))
        self._seen += count
        self._check_size(self._seen)
        return count


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except UnicodeError as error:
        raise InputError(f"{name}: not valid text in its encoding ({error})") from None
    except Exception as error:  # Each decompressor has exceptions of its own.
        raise InputError(f"{name}: damaged or cut short ({error})") from error
