"""The members of a JSON object of any size, decoded one at a time so that memory stays small."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from evalkit.core.errors import InputError, LimitError
from evalkit.inputs.files import InputFile
from evalkit.inputs.json_text import json_refusal
from evalkit.inputs.lines import not_utf8

_BLOCK_CHARACTERS = 1 << 20
# So few that the objects made of them stay in the processor's cache.
_SPAN_CHARACTERS = 1 << 14
MAX_QUERY_CHARACTERS = 1 << 29
_SPACE = re.compile(r"\s*")


def _object(pairs: list[tuple[str, Any]]) -> Any:
    """An object in which a key stands twice stays pairs, so that a document that is retrieved twice is seen."""
    members = dict(pairs)
    return members if len(members) == len(pairs) else pairs


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def read_members(file: InputFile) -> Iterator[tuple[str, Any] | None]:
    """The keys and values of the outermost objects, and None after each object."""
    with file.open() as stream:
        yield from _Members(io.TextIOWrapper(stream, "utf-8"), file.name)


def _objects_of_numbers(text: str) -> dict[str, Any] | None:
    """The members of valid JSON whose values are objects, if it holds no text but their keys and none stands twice.

    jiter takes a third of the time of `_DECODER`, which is left whatever else there is, and says what is wrong.
    """
    import jiter

    try:
        members: dict[str, Any] = jiter.from_json(data := text.encode(), cache_mode="none")
    except ValueError:
        return None
    if set(map(type, members.values())) != {dict}:
        return None
    # A key that was dropped leaves its quotes behind. jiter's own check would double its time.
    quotes = np.count_nonzero(np.frombuffer(data, np.uint8) == ord('"'))
    escaped = data.replace(b"\\\\", b"").count(b'\\"') if b"\\" in data else 0
    return members if quotes - escaped == 2 * (len(members) + sum(map(len, members.values()))) else None


class _Members:
    def __init__(self, stream: io.TextIOBase, name: str) -> None:
        self._stream, self._name = stream, name
        self._text, self._place, self._line = "", 0, 1
        self._may_be_plain = True

    def __iter__(self) -> Iterator[tuple[str, Any] | None]:
        while self._peek():
            self._take("{")
            end = self._take("}") if self._peek() == "}" else ","
            while end == ",":
                yield from self._plain_members() or [self._member()]
                end = self._take(",}")
            yield None

    def _plain_members(self) -> Iterable[tuple[str, Any]]:
        """Those up to a brace some way on. If the text is valid in braces of its own, a member did end there."""
        if not self._may_be_plain:
            return ()
        stop = self._text.find("}", self._place + _SPAN_CHARACTERS) + 1
        if not stop and len(self._text) - self._place < _BLOCK_CHARACTERS and self._read_more():
            return self._plain_members()
        is_member = stop and self._text.startswith(",", stop)
        if not (is_member and (members := _objects_of_numbers(f"{{{self._text[self._place : stop]}}}"))):
            self._may_be_plain = False  # Until the next block.
            return ()
        self._place = stop
        return members.items()

    def _member(self) -> tuple[str, Any]:
        if self._peek() != '"':
            self._take('"')
        key = self._value()
        self._take(":")
        return key, self._value()

    def _peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while (place := _SPACE.match(self._text, self._place).end()) == len(self._text):  # type: ignore[union-attr]
            self._place = place
            if not self._read_more():
                return ""
        self._place = place
        return self._text[place]

    def _take(self, allowed: str) -> str:
        if not (character := self._peek()) or character not in allowed:
            line = self._line + self._text.count("\n", 0, self._place)
            found = repr(character) if character else "the end of the file"
            expected = " or ".join(map(repr, allowed))
            raise InputError(f"{self._name}, line {line}: not valid JSON: expected {expected}, found {found}")
        self._place += 1
        return character

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._place)
            except json.JSONDecodeError as error:
                may_be_cut = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not may_be_cut or not self._read_more():
                    raise json_refusal(error, self._name, self._line + error.lineno - 1) from None
            except (ValueError, RecursionError) as error:
                raise json_refusal(error, self._name, None) from None
            else:
                # A number may go on in the next block.
                if not (isinstance(value, int | float) and end > len(self._text) - 16 and self._read_more()):
                    self._place = end
                    return value

    def _read_more(self) -> bool:
        waiting = len(self._text) - self._place
        if waiting > MAX_QUERY_CHARACTERS:
            raise LimitError(
                f"{self._name}: one query takes more than the limit of {MAX_QUERY_CHARACTERS:,} characters"
            )
        try:
            fresh = self._stream.read(max(_BLOCK_CHARACTERS, waiting))
        except UnicodeDecodeError:
            raise InputError(f"{self._name}: {not_utf8()}") from None
        if fresh:
            self._line += self._text.count("\n", 0, self._place)
            self._text, self._place = self._text[self._place :] + fresh, 0
            self._may_be_plain = True
        return bool(fresh)
