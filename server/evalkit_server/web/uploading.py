"""A run that is posted as a file, in the body or in a form, as the messages of a stream.

Parameters in the address and the form's other entries are the fields of the first message. A field of its settings or
options, or of `Reading`, goes by its own name; any other has a path, as in strata.groups_table.
"""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from starlette.datastructures import UploadFile
from starlette.requests import Request

from evalkit.core.errors import InputError, shown
from evalkit.inputs.files import InputFile
from evalkit.inputs.options import Reading
from evalkit.inputs.run_names import name_on_board
from evalkit.remote.wire.fields import given
from evalkit.v1 import data_pb2, options_pb2
from evalkit_server.calls import Method
from evalkit_server.web.http_calls import HttpCall, media_type, with_run
from evalkit_server.web.proto_json import Field, fields_of, from_document

_RUNS = ("run", "runs")
_FILES = (data_pb2.Qrels.DESCRIPTOR, options_pb2.Table.DESCRIPTOR)


def takes_upload(method: Method) -> bool:
    fields = fields_of(method.request_type.DESCRIPTOR)
    return method.streams_in and not method.streams_out and any(name in fields for name in _RUNS)


async def uploaded(kind: Any, request: Request, call: HttpCall) -> AsyncGenerator[Any, None]:
    entries: list[tuple[str, str | UploadFile]] = [*request.query_params.multi_items()]
    runs: list[tuple[str, AsyncIterator[bytes]]] = []
    if media_type(request) == "multipart/form-data":
        for key, value in (await call.form()).multi_items():
            if key in _RUNS and not isinstance(value, str):
                runs.append((value.filename or "run", call.pieces_of(value)))
            else:
                entries.append((key, value))
    else:
        # A compressed file is recognised by its content.
        runs.append(("run", call.body("max_stream_bytes", allow_gzip=True)))
    if not runs or any(key in _RUNS for key, _ in entries):
        raise InputError("send the run as a file, as with curl -F run=@run.txt or --data-binary @run.txt")
    if len(runs) > 1 and "run" in fields_of(kind.DESCRIPTOR):
        raise InputError(f"this call takes one run, and the form has {len(runs)}")
    # Their parts would be joined into one run.
    if len(dict(runs)) < len(runs):
        raise InputError("two runs have the same file name; give each its own, as in -F 'run=@a/run.txt;filename=a'")

    readings = fields_of(data_pb2.Reading.DESCRIPTOR)
    reading = _message(data_pb2.Reading, [entry for entry in entries if entry[0] in readings])
    first = _message(kind, [entry for entry in entries if entry[0] not in readings and isinstance(entry[1], str)])
    if "leaderboard" in fields_of(kind.DESCRIPTOR):
        first.name = first.name or name_on_board(InputFile(b"", runs[0][0]))
    files = [(key, value) for key, value in entries if not isinstance(value, str)]
    call.limits.require("max_message_bytes", sum(file.size or 0 for _, file in files))
    qrels = [await _attach(first, key, file, reading) for key, file in files]
    if not any(qrels) and (unused := given(reading).keys() - Reading(**given(reading)).options("run")):
        raise InputError(f"{min(unused)} is for a file of qrels, and none was sent")
    async with aclosing(with_run(first, runs, reading)) as messages:
        async for message in messages:
            yield message


def _message(kind: Any, entries: Iterable[tuple[str, str | UploadFile]]) -> Any:
    document: dict[str, Any] = {}
    for key, text in entries:
        *parents, field = _path(kind.DESCRIPTOR, key)
        if field.message or not isinstance(text, str):
            raise InputError(
                f"{key} takes a file, as with curl -F {key}=@FILE" if field.message else f"{key} is no file"
            )
        inner, value = document, _truth(key, text) if field.kind == FieldDescriptor.TYPE_BOOL else text
        for parent in parents:
            inner = inner.setdefault(parent.name, {})
        if field.is_list:
            inner.setdefault(field.name, []).append(value)
        elif inner.setdefault(field.name, value) != value:
            raise InputError(f"{key} is given twice")
    return from_document(kind, document)


async def _attach(message: Any, key: str, file: UploadFile, reading: data_pb2.Reading) -> bool:
    """Put qrels or a table into the message, and say whether they were qrels."""
    *parents, field = _path(message.DESCRIPTOR, key)
    if field.message not in _FILES:
        raise InputError(f"{key} is no file")
    for parent in parents:
        message = getattr(message, parent.name)
    if message.HasField(field.slot):
        raise InputError(f"give one {key}, and nothing else in its place")
    inner, content = getattr(message, field.name), await file.read()
    inner.name = file.filename or key
    if is_qrels := isinstance(inner, data_pb2.Qrels):
        inner.file.CopyFrom(data_pb2.File(content=content, reading=reading))
    else:
        inner.content = content
    return is_qrels


def _path(descriptor: Any, key: str) -> list[Field]:
    own = {name: field for name, field in fields_of(descriptor).items() if name not in (*_RUNS, "last")}
    groups = [field for field in own.values() if field.message and field.message not in _FILES and not field.is_list]
    first, *rest = key.split(".")
    if first not in own and (group := next((each for each in groups if first in fields_of(each.message)), None)):
        first, rest = group.name, [first, *rest]
    path = [own.get(first)]
    for name in rest:
        last = path[-1]
        path.append(fields_of(last.message).get(name) if last and last.message and not last.is_list else None)
    if not path[-1]:
        names = ", ".join(dict.fromkeys(field.name for field in own.values()))
        raise InputError(f"this call has no field {shown(key)}; its fields are {names}")
    return [field for field in path if field]


def _truth(key: str, text: str) -> bool:
    if text not in ("true", "false"):
        raise InputError(f"{key} is true or false, not {shown(text)}")
    return text == "true"
