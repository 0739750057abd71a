"""Calls over gRPC.

Every method is registered as if its requests streamed, which is the same on the wire; that way the token is checked
before a message is read, and the wait for a message can time out.
"""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

import grpc

from evalkit.core.errors import InputError
from evalkit.core.escaping import printable
from evalkit.remote.errors import ANSWERED, RETRY_AFTER
from evalkit_server.calls import Call, Dispatcher, Method, parse_message
from evalkit_server.config import FLUSH_SECONDS, SHARES_PORTS, Config
from evalkit_server.failures import Refusal
from evalkit_server.logs import caller_left
from evalkit_server.standard import Health, standard_handlers

R = TypeVar("R")

# A status travels in a header, where a character can take 12 bytes and clients allow 8 KiB.
_MESSAGE_BYTES = 2400
# grpcio's server takes one new call at a time, and each takes a round trip between its thread and the event loop.
# Several on one port share those trips, where the system spreads the connections over them.
_SERVERS = 16 if SHARES_PORTS else 1


class GrpcListener:
    def __init__(
        self, dispatcher: Dispatcher, health: Health, config: Config, address: str, tls: tuple[bytes, bytes] | None
    ) -> None:
        self._dispatcher, self._config = dispatcher, config
        handlers = standard_handlers(health)
        for service in health.services:
            methods = [each for each in dispatcher.methods.values() if each.service == service]
            by_name = {method.name: _handler(dispatcher, method) for method in methods}
            handlers.append(grpc.method_handlers_generic_handler(service, by_name))
        self._servers = [grpc.aio.server(handlers=handlers, options=_options(config)) for _ in range(_SERVERS)]
        try:
            for server in self._servers:
                if tls:
                    server.add_secure_port(address, grpc.ssl_server_credentials([tls]))
                else:
                    server.add_insecure_port(address)
        except RuntimeError:
            raise InputError(f"cannot listen on {address}") from None

    async def start(self) -> None:
        await asyncio.gather(*(server.start() for server in self._servers))

    async def stop(self) -> None:
        stopping = asyncio.create_task(self._stop(self._config.drain_seconds))
        while not (await asyncio.wait([stopping], timeout=0.05))[0]:
            self._dispatcher.live.wind_down()
            if not self._dispatcher.active:
                # What is left is the last replies on their way, and watchers of health, who never end their calls.
                await self._stop(FLUSH_SECONDS)

    async def _stop(self, grace: float) -> None:
        await asyncio.gather(*(server.stop(grace) for server in self._servers))


class GrpcCall(Call):
    def __init__(self, dispatcher: Dispatcher, context: Any, request_type: Any) -> None:
        super().__init__(dispatcher, dict(context.invocation_metadata() or ()))
        self._context, self._request_type = context, request_type
        self._has_headers = False

    @property
    def peer(self) -> str:
        return str(self._context.peer())

    def time_remaining(self) -> float | None:
        return self._context.time_remaining()  # type: ignore[no-any-return]

    async def receive(self) -> Any:
        data = await (self._context.read() if self.may_idle else self.in_time(self._context.read()))
        if data is grpc.aio.EOF:
            # A stream that was cut off ends like a whole one. Only sending something tells them apart.
            await self._send_headers()
            return None
        self.count(len(data))
        return parse_message(self._request_type, bytes(data))

    async def send(self, replies: Iterable[Any]) -> None:
        # Sent with a message that then stalls, they would go again with the status, which gRPC refuses.
        await self._send_headers()
        for reply in replies:
            await self.in_time(self._context.write(data := reply.SerializeToString()), len(data))

    async def in_time(self, transfer: Awaitable[R], sent: int = 0) -> R:
        try:
            return await super().in_time(transfer, sent)
        except grpc.aio.InternalError as error:
            # As grpcio itself ends a handler once it hears of it. There is nobody to send a status to.
            raise asyncio.CancelledError if caller_left(error) else error from None

    async def _send_headers(self) -> None:
        if not self._has_headers:
            self._has_headers = True
            await self.in_time(self._context.send_initial_metadata(()))


def _handler(dispatcher: Dispatcher, method: Method) -> Any:
    streams_out = method.streams_out

    async def handle(_: object, context: Any) -> bytes | None:
        call = GrpcCall(dispatcher, context, method.request_type)
        try:
            reply = await dispatcher.answer(method, call, call.send if streams_out else None)
            return None if streams_out else reply.SerializeToString()
        except Refusal as refusal:
            context.set_code(grpc.StatusCode[refusal.code])
            context.set_details(printable(str(refusal)).encode()[:_MESSAGE_BYTES].decode(errors="ignore"))
            context.set_trailing_metadata([(ANSWERED, "1"), *[(RETRY_AFTER, "100")] * refusal.is_busy])
            return None if streams_out else b""

    return (grpc.stream_stream_rpc_method_handler if streams_out else grpc.stream_unary_rpc_method_handler)(handle)


def _options(config: Config) -> list[tuple[str, int]]:
    limits = config.limits
    return [
        ("grpc.so_reuseport", int(SHARES_PORTS)),
        ("grpc.max_receive_message_length", limits.max_message_bytes),
        # Bounds the calls of a connection that have not sent their request yet.
        ("grpc.max_concurrent_streams", 2 * (limits.max_calls + limits.max_streams + limits.max_live_streams)),
        ("grpc.enable_channelz", 0),
        ("grpc.keepalive_time_ms", 60_000),
        # By default gRPC hangs up on a client that pings more often than every five minutes.
        ("grpc.http2.min_ping_interval_without_data_ms", 1000),
        ("grpc.keepalive_permit_without_calls", 1),
    ]
