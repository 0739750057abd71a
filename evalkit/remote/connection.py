"""A channel to a server: TLS, the token, deadlines, retries, and statuses as exceptions."""

import hmac
import os
import random
import re
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

import grpc
from google.protobuf.message_factory import GetMessageClass

from evalkit.core.errors import InputError, shown
from evalkit.core.options import HINTS_ARE_FLAGS, hint
from evalkit.remote.addresses import DEFAULT_PORT, is_loopback
from evalkit.remote.errors import ANSWERED, HINTS_HEADER, RETRY_AFTER, ServerError, error_of

TOKEN_VARIABLE = "EVALKIT_TOKEN"
_ADDRESS = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?", re.ASCII)
# gRPC has one status for all of these, and tells them apart only in its words.
_TLS_ADVICE = {
    "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted; give the one that vouches for it as --ca-file",
    "Hostname Verification": "its certificate is for another host name",
    "WRONG_VERSION_NUMBER": "tried with TLS, which it does not seem to use",
}
# A server with TLS accepts a plain connection, and hangs up on its first bytes.
_HUNG_UP = re.compile(r"failed to connect.*(socket closed|reset by peer|end of TCP stream|broken pipe)", re.I | re.S)
# A stream that has lasted this long has all its retries again.
_SETTLED_SECONDS = 60
# Once a stream is under way it gets this many times the retries, which outlasts a server's restart.
_STREAM_PATIENCE = 6


class _Method(NamedTuple):
    invoke: Callable[..., Any]
    is_idempotent: bool
    streams_out: bool


class Connection:
    """The arguments are those of `Client`."""

    def __init__(
        self,
        address: str,
        token: str | None,
        tls: bool | None,
        ca_file: str | os.PathLike[str] | None,
        timeout: float | None,
        retries: int,
    ) -> None:
        if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match[2] or DEFAULT_PORT) < 1 << 16:
            raise InputError(f"a server's address is HOST:PORT, not {shown(address)}")
        if timeout is not None and not 0 < timeout < 1e9:
            raise InputError("the timeout is a number of seconds above 0")
        self.address, is_local = f"{match[1]}:{match[2] or DEFAULT_PORT}", is_loopback(match[1])
        if ca_file and tls is False:
            raise InputError(f"{hint('ca_file')} is for TLS, which is turned off")
        self._timeout, self._retries = timeout, retries
        self._tls = bool(ca_file or not is_local) if tls is None else tls
        token = (os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise InputError("a token is one word of ASCII, such as ek_0123abcd_...")
        if token and not (self._tls or is_local):
            raise InputError(f"a token is never sent unencrypted to another machine; use TLS for {self.address}")
        self._token = token
        headers = {"authorization": token and f"Bearer {token}", HINTS_HEADER: "flags" * HINTS_ARE_FLAGS.get()}
        self._metadata = tuple((name, value) for name, value in headers.items() if value) or None
        options = [
            ("grpc.max_receive_message_length", -1),
            # A connection of its own, so that several clients spread over the server's workers.
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_retries", 0),
            ("grpc.enable_channelz", 0),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            # Through a proxy from the environment, a loopback call would leave the machine.
            ("grpc.enable_http_proxy", int(not is_local)),
        ]
        # Without a scheme, gRPC would take a host called "unix" for one.
        target = f"dns:///{self.address}"
        if self._tls:
            trusted = Path(ca_file).read_bytes() if ca_file else None
            if trusted is not None and b"CERTIFICATE-----" not in trusted:
                raise InputError(f"{ca_file}: holds no certificate in PEM form")
            credentials = grpc.ssl_channel_credentials(trusted)
            self._channel = grpc.secure_channel(target, credentials, options)
        else:
            self._channel = grpc.insecure_channel(target, options)
        self._methods: dict[str, _Method] = {}
        self._is_closed = self._has_answered = False

    def close(self) -> None:
        self._is_closed = True
        self._channel.close()

    def call(self, request: Any, stream: Callable[[], Iterator[Any]] | None = None, *, safe: bool = False) -> Any:
        """Make the call that takes this type of request, and return its reply or the list of them.

        `stream` gives the requests of a streaming call. It is retried if the contract or `safe` says that it can be.
        """
        method = self._methods.get(request.DESCRIPTOR.name) or self._bind(request.DESCRIPTOR)
        end = None if self._timeout is None else time.monotonic() + self._timeout
        attempt = 0
        while True:
            left = None if end is None else end - time.monotonic()
            faults: list[Exception] = []
            try:
                requests = _noting(faults, stream()) if stream else request
                reply = method.invoke(requests, timeout=left, metadata=self._metadata)
                reply = list(reply) if method.streams_out else reply
                self._has_answered = True
                return reply
            except grpc.RpcError as error:
                if faults:
                    raise faults[0] from None
                self._pause_or_raise(error, attempt, end, self._retries, safe or method.is_idempotent)
            attempt += 1

    def stream(self, first: Any, requests: Callable[[], Iterator[Any]]) -> Generator[Any, None, None]:
        """The replies of a two-way stream as they come. If it breaks off, `requests` is called for a new one."""
        method = self._methods.get(first.DESCRIPTOR.name) or self._bind(first.DESCRIPTOR)
        end = None if self._timeout is None else time.monotonic() + self._timeout
        attempt, retries = 0, self._retries
        while True:
            start = time.monotonic()
            replies = method.invoke(requests(), timeout=end and end - start, metadata=self._metadata)
            try:
                for number, reply in enumerate(replies):
                    # Every new stream gets its first reply, so that alone is no progress.
                    self._has_answered, attempt = True, 0 if number else attempt
                    retries = self._retries * _STREAM_PATIENCE
                    yield reply
                return
            except grpc.RpcError as error:
                attempt = 0 if time.monotonic() - start > _SETTLED_SECONDS else attempt
                self._pause_or_raise(error, attempt, end, retries, method.is_idempotent)
            finally:
                replies.cancel()
            attempt += 1

    def key_for(self, purpose: str) -> str:
        """A secret that only the holder of this token can work out."""
        # As HMAC's key, a token would first be hashed to the very digest that the server stores.
        return hmac.digest(purpose.encode(), self._token.encode(), "sha256").hex() if self._token else ""

    def listed(self, request: Any, field: str) -> list[Any]:
        """The items of all the pages of a list."""
        request.page_size, items = 1000, []
        while True:
            reply = self.call(request)
            items += getattr(reply, field)
            if not reply.next_page_token:
                return items
            request.page_token = reply.next_page_token

    def _bind(self, request_type: Any) -> _Method:
        (service,) = request_type.file.services_by_name.values()
        method = service.methods_by_name[request_type.name.removesuffix("Request")]
        kind = "_".join("stream" if many else "unary" for many in (method.client_streaming, method.server_streaming))
        invoke = getattr(self._channel, kind)(
            f"/{service.full_name}/{method.name}",
            GetMessageClass(request_type).SerializeToString,
            GetMessageClass(method.output_type).FromString,
            _registered_method=True,
        )
        bound = _Method(invoke, bool(method.GetOptions().idempotency_level), method.server_streaming)
        return self._methods.setdefault(request_type.name, bound)

    def _pause_or_raise(
        self, error: grpc.RpcError, attempt: int, end: float | None, retries: int, is_safe: bool
    ) -> None:
        is_busy, is_lost = RETRY_AFTER in _trailers(error), is_safe and self._code(error) == "UNAVAILABLE"
        pause = min(0.1 * 2 ** min(attempt, 5), 2) * random.uniform(0.8, 1.2)
        is_late = end is not None and time.monotonic() + pause >= end
        if not (is_busy or is_lost) or attempt >= retries or is_late:
            raise self._exception(error) from None
        time.sleep(pause)

    def _code(self, error: grpc.RpcError) -> str:
        """As a server begins to stop, gRPC cancels the calls that it has received and not yet handed over."""
        code = error.code().name
        return "UNAVAILABLE" if code == "CANCELLED" and not self._is_closed else code

    def _exception(self, error: grpc.RpcError) -> InputError:
        code, message = self._code(error), error.details() or ""
        if code == "UNAVAILABLE" and ANSWERED not in _trailers(error):
            return ServerError(code, f"no answer from a server at {self.address}{self._advice(message)}: {message}")
        if code == "DEADLINE_EXCEEDED":
            return ServerError(code, f"no answer from {self.address} in time")
        if code == "UNAUTHENTICATED" and not self._metadata:
            return ServerError(code, f"{self.address} needs a token: set {TOKEN_VARIABLE} or give --token-file")
        return error_of(code, message)

    def _advice(self, message: str) -> str:
        """About TLS, only where that can be the cause."""
        if self._tls:
            return next((f" ({text})" for sign, text in _TLS_ADVICE.items() if sign in message), "")
        if _HUNG_UP.search(message) and not self._has_answered:
            return f" (tried without TLS; if it uses TLS, give {hint('tls', True)} or {hint('ca_file')})"
        return ""


def _trailers(error: grpc.RpcError) -> dict[str, str]:
    return dict(cast(Any, error.trailing_metadata() or ()))


def _noting(faults: list[Exception], requests: Iterator[Any]) -> Iterator[Any]:
    """gRPC reads requests on a thread of its own, and would report a fault there as a call that was cut off."""
    try:
        yield from requests
    except Exception as error:
        faults.append(error)
        raise
