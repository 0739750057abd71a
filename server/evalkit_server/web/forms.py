"""A posted form's fields, as the values of a request. Whether they are allowed is for the services to say."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from typing import Any, TypeVar

from google.protobuf.timestamp_pb2 import Timestamp
from starlette.datastructures import FormData, UploadFile
from starlette.responses import Response

from evalkit.core.errors import InputError, shown
from evalkit.core.options import Option, declared
from evalkit.inputs.files import InputFile
from evalkit.inputs.options import QrelsReading, RunReading
from evalkit.remote.wire.fields import filled, timestamp
from evalkit.remote.wire.files import reading_options
from evalkit.scoring.settings import SettingOptions
from evalkit.v1 import data_pb2, options_pb2
from evalkit_server.failures import failure_of
from evalkit_server.web.statuses import STATUSES
from evalkit_server.web.visit import Visit

T = TypeVar("T")

_SWITCH = {"yes": True, "no": False}
RUN_READING, QRELS_READING = declared(RunReading), declared(QrelsReading)
SETTINGS = {
    name: option._replace(choices=tuple(_SWITCH)) if option.kinds == (bool,) else option
    for name, option in declared(SettingOptions).items()
    if name != "queries"
} | {"parent": Option("rank documents by their best passage: with # here, d7#2 is of d7")}


class Form:
    """`typed` holds the fields that are no files, to fill the form again after a refusal."""

    def __init__(self, visit: Visit, data: FormData) -> None:
        self._visit, self.data = visit, data
        self.typed = {name: value for name, value in self.data.items() if isinstance(value, str)}

    def text(self, name: str) -> str:
        return self.typed.get(name, "").replace("\r\n", "\n").strip()

    def count(self, name: str) -> int | None:
        """The protocol would take 0 for the default."""
        if not (text := self.text(name)):
            return None
        if not (number := whole_number(text)) or number >= 2**31:
            raise InputError(f"the {name.replace('_', ' ')} must be a whole number from 1, not {shown(text)}")
        return number

    def deadline(self) -> Timestamp | None:
        if not (text := self.text("deadline")):
            return None
        try:
            if (moment := datetime.fromisoformat(text + self.text("zone"))).utcoffset() is not None:
                return timestamp(moment.timestamp())
        except ValueError:
            pass
        raise InputError(f"the deadline {shown(text)} needs a date, a time and a zone")

    def measures(self) -> list[str]:
        """Spaces set them apart, except within a measure's brackets."""
        return [name.rstrip(",") for name in re.findall(r"(?:\([^()]*\)|\S)+", self.text("measures")) if name != ","]

    def settings(self) -> options_pb2.Settings:
        options = self._options(SETTINGS)
        return filled(options_pb2.Settings(parent_separator=options.pop("parent", None)), options)

    def reading(self, options: Mapping[str, Option]) -> data_pb2.Reading:
        return filled(data_pb2.Reading(), self._options(options))

    def upload(self, name: str) -> UploadFile | None:
        file = self.data.get(name)
        return file if isinstance(file, UploadFile) and file.filename else None

    def required(self, name: str) -> UploadFile:
        if (file := self.upload(name)) is None:
            raise InputError("choose a file")
        return file

    async def file(self, name: str, options: Mapping[str, Option] = QRELS_READING) -> data_pb2.File:
        return data_pb2.File(content=await self._visit.read(self.required(name)), reading=self.reading(options))

    async def qrels(self) -> data_pb2.Qrels | None:
        upload = self.upload("qrels")
        return data_pb2.Qrels(name=upload.filename, file=await self.file("qrels")) if upload else None

    async def parsed(self, name: str, read: Callable[[InputFile], T]) -> T | None:
        """A file that a client would read itself, such as a list of topics."""
        if (upload := self.upload(name)) is None:
            return None
        sent = await self.file(name)
        file = InputFile(sent.content, str(upload.filename), self._visit.dispatcher.limits.max_decompressed_bytes)
        if encoding := reading_options(sent, "qrels").get("encoding"):
            file.assume_encoding(encoding)
        return await asyncio.to_thread(read, file)

    def _options(self, options: Mapping[str, Option]) -> dict[str, Any]:
        kinds: dict[Any, Callable[[str], Any]] = {(bool,): _SWITCH.__getitem__, (int,): int, (float,): float}
        values = {}
        for name, option in options.items():
            try:
                if text := self.text(name):
                    values[name] = kinds.get(option.kinds, str)(text)
            except (KeyError, ValueError):
                raise InputError(f"{name}= cannot be {shown(text)}") from None
        return values


async def handled(
    visit: Visit,
    role: str,
    act: Callable[[Form], Awaitable[Response]],
    page: Callable[..., Awaitable[Response]],
    at: str = "outcome",
) -> Response:
    """Act on the form. A refusal shows its page again, with what was typed and the cause in the outcome `at`."""
    form = Form(visit, await visit.form(role))
    try:
        return await act(form)
    except InputError as error:
        code, message, _ = failure_of(error)
        if code == "UNAUTHENTICATED":
            raise
        return await page(visit, status=STATUSES[code], problem=message, problem_at=at, form=form.typed)


def whole_number(text: str) -> int:
    """0 if it is none."""
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else 0
