"""Every unary call as a POST, by the Connect protocol."""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any

from google.protobuf import json_format
from starlette.responses import Response

from evalkit.core.errors import InputError
from evalkit_server.calls import Dispatcher, Method
from evalkit_server.web.visit import Handler, Visit


def handlers(dispatcher: Dispatcher) -> Iterator[tuple[str, Handler]]:
    for method in dispatcher.methods.values():
        if not (method.streams_in or method.streams_out):
            yield f"/{method.service}/{method.name}", partial(_unary, method)


async def _unary(method: Method, visit: Visit) -> Response:
    call = visit.new_call()

    async def requests() -> AsyncIterator[Any]:
        data = b"".join([piece async for piece in call.body("max_message_bytes")])
        try:
            yield json_format.Parse(data, method.request_type())
        except json_format.ParseError as error:
            raise InputError(str(error)) from None

    call.requests = requests()
    reply = await visit.dispatcher.answer(method, call)
    return Response(json_format.MessageToJson(reply, indent=None), media_type="application/json")
