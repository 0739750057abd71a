"""gRPC's standard services, health and reflection, which need no token.

`grpc.health.v1.Health` reports `SERVING` for as long as the database answers. `GET /healthz` then gives 200, and
otherwise 503. Each worker checks every second, and logs `database lost` and `database back`. None of these troubles
needs a restart:

| Trouble | Callers get | Health |
|---|---|---|
| PostgreSQL is stopped or out of reach | `UNAVAILABLE`, within about 7 seconds and then at once | `NOT_SERVING` |
| One connection to PostgreSQL hangs | `UNAVAILABLE` after 120 seconds, for that call | `SERVING` |
| The database's disk is full | `RESOURCE_EXHAUSTED`, for calls that write | `SERVING` |
| The database is read-only | `UNAVAILABLE`, for calls that write | `SERVING` |
| `TMPDIR` is full | `RESOURCE_EXHAUSTED`, for long streams | `SERVING` |

A `connect_timeout` in the database's URL replaces the 4 seconds that the server waits for a new connection.
"""

import asyncio
from collections.abc import Sequence
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, text_format
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

_Reply = health_pb2.HealthCheckResponse


class Health:
    """One state for all the `services`. gRPC's own servicer lets a watcher that does not read hold up every change."""

    def __init__(self, services: Sequence[str]) -> None:
        self.services = services
        self._is_serving, self._changed = False, asyncio.Event()

    def report(self, is_serving: bool) -> None:
        if is_serving != self._is_serving:
            self._changed.set()
            self._is_serving, self._changed = is_serving, asyncio.Event()

    @property
    def is_serving(self) -> bool:
        return self._is_serving

    async def check(self, request: Any, context: Any) -> None:
        if (reply := self._reply(request.service)).status == _Reply.SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, "the server has no such service")
        await context.write(reply)

    async def watch(self, request: Any, context: Any) -> None:
        while True:
            changed = self._changed
            await context.write(self._reply(request.service))
            await changed.wait()

    def _reply(self, service: str) -> Any:
        if service and service not in self.services:
            return _Reply(status=_Reply.SERVICE_UNKNOWN)
        return _Reply(status=_Reply.SERVING if self._is_serving else _Reply.NOT_SERVING)


def standard_handlers(status: Health) -> list[Any]:
    versions = [reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"], _reflection_v1()]
    names = [*status.services, health.SERVICE_NAME, *(service.full_name for service in versions)]
    mirror = reflection.aio.ReflectionServicer(names)
    reflect = _handler(versions[0].methods_by_name["ServerReflectionInfo"], mirror.ServerReflectionInfo)
    checks = health_pb2.DESCRIPTOR.services_by_name["Health"].methods_by_name
    services = {service.full_name: {"ServerReflectionInfo": reflect} for service in versions}
    services[health.SERVICE_NAME] = {
        name: _handler(checks[name], answer) for name, answer in (("Check", status.check), ("Watch", status.watch))
    }
    return [grpc.method_handlers_generic_handler(name, handlers) for name, handlers in services.items()]


def _reflection_v1() -> Any:
    """grpcio has only v1alpha. Its messages are those of v1 on the wire, so only the description is needed."""
    alpha = descriptor_pb2.FileDescriptorProto.FromString(reflection_pb2.DESCRIPTOR.serialized_pb)
    alpha.ClearField("options")
    file = text_format.Parse(text_format.MessageToString(alpha).replace("v1alpha", "v1"), type(alpha)())
    pool: Any = descriptor_pool.Default()
    return pool.AddSerializedFile(file.SerializeToString()).services_by_name["ServerReflection"]


def _handler(method: Any, answer: Any) -> Any:
    """With the generated handlers, a damaged request would be reported as a fault in the server."""

    async def handle(requests: Any, context: Any) -> None:
        try:
            if method.client_streaming:
                async for reply in answer(requests, context):
                    await context.write(reply)
            elif (request := await context.read()) is grpc.aio.EOF:
                await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the call has no request")
            else:
                await answer(request, context)
        except DecodeError:
            cause = f"the request is not a valid {method.input_type.full_name}"
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, cause)

    request_type, reply_type = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
    return grpc.stream_stream_rpc_method_handler(handle, request_type.FromString, reply_type.SerializeToString)
