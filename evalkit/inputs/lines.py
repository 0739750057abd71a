"""A text file in blocks of whole lines."""

from collections.abc import Callable, Iterator

import numpy as np

from evalkit.core.errors import InputError, LimitError
from evalkit.core.options import hint
from evalkit.inputs.files import InputFile

BLOCK_BYTES = 1 << 21
# A row may hold a whole document.
MAX_ROW_BYTES = 1 << 26


def not_utf8() -> str:
    return (
        f'not UTF-8; save it as UTF-8 ("CSV UTF-8" in Excel), or name its encoding, as in {hint("encoding", "cp1252")}'
    )


def line_blocks(
    file: InputFile, *, skip: int = 0, size: int = 0, whole_rows: Callable[[bytes], int] = len
) -> Iterator[tuple[bytes, int]]:
    """Blocks that end with a newline, each with the number of its first line, after `skip` lines.

    `whole_rows` says how many bytes of such a block are whole rows, where a row can take several lines.
    """
    line, rest = 1, b""
    with file.open() as stream:
        while True:
            # Reading as much again as is waiting keeps a long row's cost linear.
            fresh = stream.read(max(size or BLOCK_BYTES, len(rest)))
            if fresh.endswith(b"\r") and stream.peek(1).startswith(b"\n"):
                fresh += stream.read(1)
            if b"\r" in fresh and _has_lone_return(fresh):
                fresh = fresh.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            text, is_last = rest + fresh, not stream.peek(1)
            while line <= skip and (end := text.find(b"\n")) >= 0:
                text, line = text[end + 1 :], line + 1
            if is_last:
                if text and line > skip:
                    yield text if text.endswith(b"\n") else text + b"\n", line
                return
            block = text[: text.rfind(b"\n") + 1]
            block = block[: whole_rows(block)] if block else block
            rest = text[len(block) :]
            if len(rest) > MAX_ROW_BYTES:
                cause = f"is longer than the limit of {MAX_ROW_BYTES:,} bytes, or opens a quote that is never closed"
                raise LimitError(f"{file.name}: line {line + count_lines(block)} {cause}")
            if block:
                yield block, line
                line += count_lines(block)


def count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def decoded(block: bytes, name: str, first_line: int) -> str:
    try:
        return block.decode()
    except UnicodeDecodeError as error:
        line = first_line + block.count(b"\n", 0, error.start)
        raise InputError(f"{name}, line {line}: {not_utf8()}") from None


def _has_lone_return(text: bytes) -> bool:
    codes = np.frombuffer(text, np.uint8)
    return text.endswith(b"\r") or bool(((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any())
