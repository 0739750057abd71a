"""Messages from and to protobuf's JSON.

`json_format` takes two microseconds for each value of a list, which is ten times the cost of scoring it. So messages
are walked here by their descriptors, and values that already have their field's type go in as they are. Every other
spelling, such as "Infinity", an enum's name or base64, is left to `json_format`.
"""

import codecs
import json
import re
from functools import cache
from typing import Any, NamedTuple

import jiter
from google.protobuf import descriptor_pb2, json_format

from evalkit.core.errors import InputError, shown
from evalkit.remote.wire.runs import put_packed
from evalkit.v1.data_pb2 import Ranking, Run

_Kind = descriptor_pb2.FieldDescriptorProto
_FEW_ROWS = 200
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, sort_keys=True, separators=(",", ":"))
_BASE64 = re.compile(r"[A-Za-z0-9+/_\r\n-]*+[=\r\n]*")


class Field(NamedTuple):
    """`slot` is the field's oneof, or else its name. `message` describes its type, if that is one of our messages."""

    name: str
    slot: str
    kind: int
    is_list: bool
    message: Any


@cache
def fields_of(descriptor: Any) -> dict[str, Field]:
    """By both spellings, as in qrels_name and qrelsName."""
    declared, fields = descriptor_pb2.DescriptorProto(), {}
    descriptor.CopyToProto(declared)
    for each, label in zip(descriptor.fields, (each.label for each in declared.field), strict=True):
        inner = each.message_type
        is_ours = inner and inner.file.package == descriptor.file.package and not inner.GetOptions().map_entry
        slot, is_list = (each.containing_oneof or each).name, label == _Kind.LABEL_REPEATED
        fields[each.name] = fields[each.json_name] = Field(
            each.name, slot, each.type, is_list, inner if is_ours else None
        )
    return fields


def from_json(kind: Any, data: bytes) -> Any:
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        document = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError as error:
        raise InputError(f"the request's JSON cannot be read: {str(error)[:300]}") from None
    return from_document(kind, document)


def from_document(kind: Any, document: Any) -> Any:
    message = kind()
    _fill(message, document, "request")
    return message


def to_json(message: Any) -> bytes:
    """With its zeros and empty lists, which a client without the schema would miss. Equal messages give equal bytes."""
    document = json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
    return f"{_ENCODER.encode(document)}\n".encode()


def _fill(message: Any, document: Any, path: str) -> None:
    if type(document) is not dict:
        raise InputError(f"{path} must be an object, in braces")
    if type(message) is Run and _put_columns(message, document):
        document = document | {"rankings": None}
    fields, filled = fields_of(message.DESCRIPTOR), dict[str, str]()
    for key, value in document.items():
        if (field := fields.get(key)) is None:
            names = ", ".join(each.json_name for each in message.DESCRIPTOR.fields) or "none"
            raise InputError(f"{path} has no field {shown(key)}; its fields are {names}")
        if value is None:
            continue
        name, slot, kind, is_list, is_message = field
        if filled.setdefault(slot, key) != key:
            raise InputError(f"{path}: set only one of {filled[slot]} and {key}")
        if is_message and is_list:
            if type(value) is not list:
                raise InputError(f"{path}.{key} must be a list, in brackets")
            add = getattr(message, name).add
            for place, item in enumerate(value):
                _fill(add(), item, f"{path}.{key}[{place}]")
        elif is_message:
            getattr(message, name).SetInParent()
            _fill(getattr(message, name), value, f"{path}.{key}")
        elif wanted := _misread(kind, value if type(value) is list else [value]):
            raise InputError(f"{path}.{key} takes {wanted}")
        elif not _put_plain(message, field, value):
            try:
                json_format.ParseDict({key: value}, message)
            except (json_format.ParseError, OverflowError) as error:
                cause = str(error.__cause__ or error).rstrip(".").replace(f" at {message.DESCRIPTOR.name}.", " at ")
                raise InputError(f"{path}.{key} cannot be read: {cause[:300]}") from None


def _put_columns(run: Run, document: dict[str, Any]) -> bool:
    """Pack a long run's rankings, as `Client` does, which spares each id two more conversions.

    Anything unusual is left to `_fill`, and so is every error. One query has a quicker way in ScoreQueries.
    """
    rankings = document.get("rankings")
    if type(rankings) is not list or len(rankings) < 2 or document.keys() - {"rankings", "name", "label"}:
        return False
    first, fields = rankings[0], fields_of(Ranking.DESCRIPTOR)
    try:
        columns = {fields[key].name: [each[key] for each in rankings] for key in first}
        queries, docs, scores = columns["query_id"], columns["doc_ids"], columns.get("scores")
        sizes = list(map(len, docs))
        is_regular = (
            sum(sizes) > _FEW_ROWS
            and set(map(len, rankings)) == {len(columns)}
            and set(map(type, queries)) == {str}
            and set(map(type, docs + (scores or []))) == {list}
            and not (scores and (list(map(len, scores)) != sizes or any(map(_has_bool, scores))))
        )
        return is_regular and put_packed(queries, docs, scores, run)
    except (KeyError, TypeError):
        return False


def _misread(kind: int, values: list[Any]) -> str:
    """What the field takes, if protobuf would make something else of these: 1 of true or 1.5, or junk of plain text."""
    if kind == _Kind.TYPE_DOUBLE and _has_bool(values):
        return "numbers, not true or false"
    if kind == _Kind.TYPE_ENUM and not set(map(type, values)) <= {str, int}:
        return "a value's name or its whole number"
    if kind == _Kind.TYPE_BYTES and not all(type(each) is str and _BASE64.fullmatch(each) for each in values):
        return "base64; a run's file can also be posted as it is, to /upload/score or /upload/submit"
    return ""


def _has_bool(values: list[Any]) -> bool:
    return bool in set(map(type, values))


def _put_plain(message: Any, field: Field, value: Any) -> bool:
    if field.kind not in (_Kind.TYPE_STRING, _Kind.TYPE_DOUBLE) or field.is_list != (type(value) is list):
        return False
    try:
        if field.is_list:
            getattr(message, field.name).extend(value)
        else:
            setattr(message, field.name, value)
    except (TypeError, OverflowError):
        return False
    return True
