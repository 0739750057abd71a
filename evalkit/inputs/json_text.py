"""JSON with errors that name the line. A key that stands twice is refused, where Python would drop a value."""

import json
import sys
from collections import Counter
from typing import Any

from evalkit.core.errors import InputError, LimitError, shown
from evalkit.inputs.files import InputFile
from evalkit.inputs.lines import decoded


class _RepeatedKeyError(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _RepeatedKeyError(Counter(name for name, _ in pairs).most_common(1)[0][0])
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def parse_json(text: str, name: str, line: int | None = None) -> Any:
    """`line` is the number of a line of JSON Lines."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise json_refusal(error, name, line or getattr(error, "lineno", None)) from None


def json_refusal(error: Exception, name: str, line: int | None) -> InputError:
    place = name if line is None else f"{name}, line {line}"
    if isinstance(error, json.JSONDecodeError):
        near = shown(error.doc[max(error.pos - 20, 0) : error.pos + 20])
        return InputError(f"{place}: not valid JSON: {error.msg.removesuffix(' at')}, near {near}")
    if isinstance(error, _RepeatedKeyError):
        return InputError(f"{place}: the key {shown(str(error))} stands twice in one object")
    if isinstance(error, RecursionError):
        return LimitError(f"{place}: JSON is nested deeper than the limit of about {sys.getrecursionlimit():,} levels")
    return LimitError(f"{place}: a whole number has more than the limit of {sys.get_int_max_str_digits():,} digits")


def read_json(file: InputFile) -> Any:
    with file.open() as stream:
        return parse_json(decoded(stream.read(), file.name, 1), file.name)
