"""Single fields. An option travels in the field that has its name, so a new plain one needs only a line of .proto."""

from collections.abc import Mapping
from typing import Any, TypeVar

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from evalkit.core.errors import InputError, shown

M = TypeVar("M", bound=Message)


def filled(message: M, options: Mapping[str, Any]) -> M:
    """`message`, with each option that is not None in the field of its name."""
    for name, value in options.items():
        if value is not None:
            try:
                setattr(message, name, value.item() if hasattr(value, "item") else value)
            except (TypeError, ValueError):
                raise InputError(f"{name} cannot be {shown(repr(value))}") from None
    return message


def given(message: Message) -> dict[str, Any]:
    """The fields that are set, as keywords."""
    return {field.name: value for field, value in message.ListFields()}


def sendable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which a string field may not."""
    return text.encode(errors="backslashreplace").decode()


def enum_word(enum: Any, number: int) -> str:
    """ROLE_ADMIN's number gives "admin"."""
    return str(enum.Name(number)).partition("_")[2].lower() if number in enum.values() else str(number)


def timestamp(seconds: float) -> Timestamp:
    moment = Timestamp()
    moment.FromMicroseconds(round(seconds * 1e6))
    return moment


def seconds_of(moment: Timestamp) -> float:
    try:
        moment.ToDatetime()
    except (ValueError, OverflowError):
        raise InputError("a time must be within the years 1 to 9999") from None
    return moment.seconds + moment.nanos / 1e9
