"""Calls for programs: each unary one by the Connect protocol, and each that takes runs in parts as an upload."""

import asyncio
import re
import time
import zlib
from collections.abc import AsyncGenerator, Iterator
from functools import partial
from typing import Any

from starlette.responses import Response

from evalkit.core.errors import InputError, shown
from evalkit.remote.errors import ServerError
from evalkit_server.calls import Dispatcher, Method, parse_message
from evalkit_server.failures import Refusal
from evalkit_server.limits import MIB
from evalkit_server.web.http_calls import HttpCall, media_type
from evalkit_server.web.proto_json import from_json, to_json
from evalkit_server.web.statuses import error_json
from evalkit_server.web.uploading import takes_upload, uploaded
from evalkit_server.web.visit import Handler, Visit

_JSON, _BINARY = "application/json", "application/proto"
# Past these, reading or writing JSON would keep the event loop from other calls for more than about 10 ms.
_QUICK_REQUEST_BYTES, _QUICK_REPLY_BYTES = 2 * MIB, 32 << 10


def handlers(dispatcher: Dispatcher) -> Iterator[tuple[str, Handler]]:
    for method in dispatcher.methods.values():
        if takes_upload(method):
            yield f"/upload/{method.name.removesuffix('Stream').lower()}", partial(_upload, method)
        elif not (method.streams_in or method.streams_out):
            yield f"/{method.service}/{method.name}", partial(_unary, method)
    yield "/evalkit.{service}/{method}", _unimplemented


async def _unary(method: Method, visit: Visit) -> Response:
    call, kind = visit.new_call(), media_type(visit.request)
    if kind not in (_JSON, _BINARY):
        cause = f"send the header content-type: {_JSON}, or post a run's file to /upload/score or /upload/submit"
        response = error_json(Refusal("INVALID_ARGUMENT", cause), 415)
        response.headers["accept-post"] = f"{_JSON}, {_BINARY}"
        return response

    async def requests() -> AsyncGenerator[Any, None]:
        if visit.query:
            raise InputError("this call takes its fields in the body, and none in the address")
        data = await _message(call)
        parse = partial(from_json if kind == _JSON else parse_message, method.request_type, data)
        yield await call.run(parse) if len(data) > _QUICK_REQUEST_BYTES else parse()

    return await _answer(method, call, requests(), kind)


async def _upload(method: Method, visit: Visit) -> Response:
    call = visit.new_call()
    return await _answer(method, call, uploaded(method.request_type, visit.request, call), _JSON)


async def _unimplemented(visit: Visit) -> Response:
    name = shown(f"evalkit.{visit.path['service']}/{visit.path['method']}")
    raise ServerError("UNIMPLEMENTED", f"there is no unary call {name}; calls that stream are served over gRPC")


async def _answer(method: Method, call: HttpCall, requests: AsyncGenerator[Any, None], kind: str) -> Response:
    async def written(reply: Any) -> bytes:
        if kind == _BINARY:
            return reply.SerializeToString()  # type: ignore[no-any-return]
        return await call.run(partial(to_json, reply)) if reply.ByteSize() > _QUICK_REPLY_BYTES else to_json(reply)

    if call.headers.get("connect-protocol-version", "1") != "1":
        raise InputError("connect-protocol-version must be 1")
    if (milliseconds := call.headers.get("connect-timeout-ms")) is not None:
        if not re.fullmatch(r"[0-9]{1,10}", milliseconds):
            raise InputError("connect-timeout-ms is a whole number of at most 10 digits")
        call.deadline = time.monotonic() + int(milliseconds) / 1000
    try:
        async with asyncio.timeout(call.time_remaining()):
            return Response(await call.answer(method, requests, written), media_type=kind)
    except TimeoutError:
        raise ServerError("DEADLINE_EXCEEDED", "the call took longer than its connect-timeout-ms") from None


async def _message(call: HttpCall) -> bytes:
    data = b"".join([piece async for piece in call.body("max_message_bytes", allow_gzip=True)])
    if not (data and call.is_gzipped):
        return data
    stream, most = zlib.decompressobj(16 + zlib.MAX_WBITS), call.limits.max_message_bytes
    try:
        data = await call.run(partial(stream.decompress, data, most + 1))
    except zlib.error:
        raise InputError("the request is not gzip, as its content-encoding says") from None
    call.limits.require("max_message_bytes", len(data))
    if not stream.eof or stream.unused_data:
        raise InputError("the request is not one whole stream of gzip")
    # Its size decides which threads take the job.
    call.received = len(data)
    return data
