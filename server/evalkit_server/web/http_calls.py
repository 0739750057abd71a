"""Calls over HTTP: bodies and forms under the limits of a stream, and files as the parts of one."""

import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Iterable
from contextlib import ExitStack, aclosing
from typing import Any

from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import FormParser, MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from evalkit.core.errors import InputError, LimitError
from evalkit.core.scratch import writing_scratch
from evalkit.remote.addresses import join_address
from evalkit.remote.errors import ServerError
from evalkit.v1.data_pb2 import File, Reading
from evalkit_server.calls import Call, Dispatcher, Method, Writer
from evalkit_server.config import Config
from evalkit_server.limits import MIB
from evalkit_server.store.tokens import Token
from evalkit_server.web.guard import cookie_name

_SMALL_FORM_BYTES = 64 << 10
_MOST_FIELDS, _FIELD_BYTES = 300, 256 << 10


class HttpCall(Call):
    """The files of a form that it reads are closed with `cleanup`."""

    deadline: float | None = None

    def __init__(self, dispatcher: Dispatcher, config: Config, request: Request, cleanup: ExitStack) -> None:
        super().__init__(dispatcher, request.headers)
        self._config, self._request, self._cleanup = config, request, cleanup

    @property
    def peer(self) -> str:
        host, port = self._request.client or ("", 0)
        # The proxy in front adds the last address. Any before it are the caller's own claims.
        if self._config.proxy_provides and (passed := self._request.headers.getlist("x-forwarded-for")):
            host, port = passed[-1].rpartition(",")[2].strip()[:64], 0
        return f"http:{join_address(host, port)}"

    def identify(self) -> Awaitable[Token]:
        sign_in = self._request.cookies.get(cookie_name(self._config), "")
        return self._dispatcher.access.identify(self.headers.get("authorization", ""), sign_in)

    def time_remaining(self) -> float | None:
        return self.deadline and self.deadline - time.monotonic()

    @property
    def is_gzipped(self) -> bool:
        return self.headers.get("content-encoding", "").lower() == "gzip"

    async def answer(self, method: Method, requests: AsyncGenerator[Any, None], write: Writer | None) -> Any:
        """The `requests` are first asked for once the caller is known to have the role."""
        async with aclosing(requests) as self._requests:
            return await self._dispatcher.answer(method, self, write)

    async def receive(self) -> Any:
        return await anext(self._requests, None)

    async def body(self, limit: str, *, allow_gzip: bool = False) -> AsyncGenerator[bytes, None]:
        """The request's body as it arrives, up to the limit of that name. The last piece is empty."""
        if self.headers.get("content-encoding", "identity") != "identity" and not (allow_gzip and self.is_gzipped):
            raise ServerError("UNIMPLEMENTED", "the content-encoding must be identity" + " or gzip" * allow_gzip)
        self.limits.require(limit, int(self.headers.get("content-length", 0)))
        try:
            async with aclosing(self._request.stream()) as pieces:
                while piece := await self.in_time(anext(pieces)):
                    self.received += len(piece)
                    self.limits.require(limit, self.received)
                    yield piece
        except ClientDisconnect:
            raise ServerError("CANCELLED", "the caller has gone") from None
        yield b""

    async def form(self) -> FormData:
        """Files go to disk as they arrive."""
        kind, headers = media_type(self._request), self._request.headers
        if kind not in ("multipart/form-data", "application/x-www-form-urlencoded"):
            raise InputError("the request is not a form")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _SMALL_FORM_BYTES:
            if self.caller.role == "anyone":
                raise LimitError(f"without a token, a form may have {_SMALL_FORM_BYTES:,} bytes and must say how many")
            self.is_stream = True
            self.take_place()
        try:
            if kind != "multipart/form-data":
                return await FormParser(headers, self.body("max_message_bytes")).parse()
            most = {"max_files": self.limits.max_runs + 4, "max_fields": _MOST_FIELDS, "max_part_size": _FIELD_BYTES}
            parser = _WholeForm(headers, self.body("max_stream_bytes"), **most)
            with writing_scratch():
                form = await parser.parse()
        except MultiPartException as error:
            raise InputError(f"the form cannot be read: {error.message}") from None
        for _, value in form.multi_items():
            if not isinstance(value, str):
                self._cleanup.callback(value.file.close)
        if not parser.has_ended:
            raise InputError("the form breaks off before its end")
        return form

    async def pieces_of(self, file: UploadFile) -> AsyncIterator[bytes]:
        await file.seek(0)
        while piece := await file.read(MIB):
            self.checkpoint()
            yield piece


class _WholeForm(MultiPartParser):
    """Starlette takes a form that lacks its last boundary, and with it part of a run for all of it."""

    has_ended = False

    def on_end(self) -> None:
        self.has_ended = True


async def with_run(
    first: Any, files: Iterable[tuple[str, AsyncIterator[bytes]]], reading: Reading | None = None
) -> AsyncGenerator[Any, None]:
    """The messages of a stream whose runs are these named files. `first` has all else."""
    kind, is_one = type(first), "run" in first.DESCRIPTOR.fields_by_name
    for number, (name, pieces) in enumerate(files):
        message = kind()
        if not number:
            message.CopyFrom(first)
        run = message.run if is_one else message.runs.add()
        run.name = name = run.name or name
        run.file.SetInParent()
        run.file.MergeFrom(File(reading=reading))
        yield message
        async for piece in pieces:
            part = {"name": name, "file": {"content": piece}}
            yield kind(run=part) if is_one else kind(runs=[part])
    if "last" in first.DESCRIPTOR.fields_by_name:
        yield kind(last=True)


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()
