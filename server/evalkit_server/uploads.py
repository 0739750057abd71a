"""Runs as they arrive. A stream is set aside until it ends, so a slow sender holds neither a thread nor much memory."""

import os
import tempfile
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Any, TypeVar

from evalkit.core.errors import InputError, LimitError
from evalkit.core.run import Run
from evalkit.core.scratch import writing_scratch
from evalkit.core.stream import Piece, RunStream, WholeQueries
from evalkit.inputs.files import InputFile
from evalkit.inputs.load import RunDicts, open_rows
from evalkit.inputs.options import Reading
from evalkit.inputs.vetoes import Claim
from evalkit.inputs.vetted_run import VettedRun
from evalkit.remote.spool import Place, Spool
from evalkit.remote.wire.calls import calls_of
from evalkit.remote.wire.files import reading_options
from evalkit.remote.wire.origins import origin_of
from evalkit.remote.wire.rows import one_form
from evalkit.remote.wire.runs import FORMS, as_dicts, ordering_of, run_of
from evalkit.v1 import data_pb2 as pb
from evalkit_server.calls import Call

R = TypeVar("R")

FEW_BYTES = 64 << 10
_MEMORY_BYTES = 4 << 20
_MOST_NOTICES = 100


async def later_requests(call: Call, *allowed: str) -> AsyncIterator[Any]:
    """The rest of a stream."""
    while call.is_stream and (request := await call.receive()) is not None:
        require_only(request, *allowed)
        yield request


def require_only(later: Any, *allowed: str) -> None:
    """An option that came late would otherwise be dropped without a word."""
    if late := [field.name for field, _ in later.ListFields() if field.name not in allowed]:
        raise InputError(f"only the first message of a stream may set {late[0]}")


class Upload:
    """One run's parts. Whatever it keeps on disk goes when `cleanup` closes. `failure` is a limit that it passed."""

    def __init__(self, first: pb.Run, call: Call, cleanup: ExitStack) -> None:
        self._first, self._call, self._cleanup = first, call, cleanup
        self.name = first.name[:1000] or "run"
        self.notices: list[str] = []
        self.form: str | None = None
        self.failure: LimitError | None = None
        self._ordering: str | None = None
        self._are_whole, self._keeps_order = True, False
        self._later: list[Place] = []
        self._spool: Spool | None = None
        self._file: IO[bytes] | None = None
        self._note(first)

    def add(self, part: pb.Run) -> None:
        if self._note(part) == "file":
            with writing_scratch():
                if self._file is None:
                    self._file = tempfile.NamedTemporaryFile(prefix="evalkit-", delete=False)  # noqa: SIM115
                    self._cleanup.callback(_remove, self._file)
                    self._file.write(self._first.file.content)
                self._file.write(part.file.content)
                self._file.flush()
        elif part.rankings or part.HasField("packed"):
            self._spool = self._spool or self._cleanup.enter_context(Spool(_MEMORY_BYTES))
            self._later.append(self._spool.add(part.SerializeToString()))

    def open(self, is_stated: bool = False, size: int | None = None) -> RunDicts | RunStream:
        """For `Evaluator`. Call it on the job's thread, unless the run is small and no file.

        `is_stated` says that the request's settings vouch for the scores. `size` is the run's, if the call has others.
        """
        first = self._first
        if self.form == "file":
            file, reading = self.source()
            return _Watched(self, self._call, open_rows(file, **reading.options("run")))
        origin = origin_of(first.origin)._replace(calls=calls_of(first.calls) if first.HasField("calls") else None)
        size = self._call.received if size is None else size
        is_few = self.form == "rankings" and size <= FEW_BYTES and not self._later
        is_bare = is_few and len(first.ListFields()) == 1 + first.whole_queries + (origin.format == "dict")
        if is_bare and not self.notices and (rankings := as_dicts(first, self._ordering == "scores")):
            return RunDicts(rankings, format=origin.format)
        stream = (WholeQueries if self._are_whole or not self._later else RunStream)(
            self.name, self._pieces, self.notices
        )
        has_scores = self._ordering in ("scores", None)
        claim = Claim(
            is_stated=is_stated or not has_scores or (first.direction_checked and first.has_run_columns),
            is_directed=first.direction_checked,
            is_run=first.has_run_columns,
        )
        origin = origin._replace(direction=origin.direction or ("score" if has_scores else "file"))
        return _Watched(self, self._call, VettedRun(stream, claim, origin))

    def source(self) -> tuple[InputFile | Run | RunStream, Reading]:
        """For a reader that goes on past bad lines, and so needs the file itself if there is one."""
        if self.form != "file":
            return open_rows(self.open()), Reading()
        self._call.checkpoint()
        source = self._file.name if self._file else self._first.file.content
        file = InputFile(source, self.name, self._call.limits.max_decompressed_bytes)
        return file, Reading(**reading_options(self._first.file, "run")).checked()

    def _rows(self, part: pb.Run, number: int) -> Run:
        run = run_of(part, self.name, self._ordering, number)
        if not (run.docs.lengths.all() and run.queries.lengths.all()):
            raise InputError(f"{self.name}: an id is empty")
        return run

    def _part(self, place: Place) -> pb.Run:
        assert self._spool
        return pb.Run.FromString(self._spool.read(place))

    def _note(self, part: pb.Run) -> str | None:
        form = one_form(part, FORMS, self.name)
        if form and self.form not in (None, form):
            raise InputError(f"{self.name}: every part must have the form of the first, {self.form}")
        if form == "file" and part.file.reading.ByteSize() and part.file.reading != self._first.file.reading:
            raise InputError(f"{self.name}: only the first part may set how the file is read")
        if form and self.form and part.keeps_order != self._keeps_order:
            raise InputError(f"{self.name}: the parts differ in keeps_order")
        if form:
            self.form, self._keeps_order = form, part.keeps_order
            self._are_whole &= part.whole_queries
        self._ordering = self._ordering or ordering_of(part)
        self.notices += part.notices[: _MOST_NOTICES - len(self.notices)]
        return form

    def _pieces(self) -> Iterator[Piece]:
        def later(number: int, place: Place) -> Run:
            self._call.checkpoint()
            return self._rows(self._part(place), number)

        if self._first.rankings or self._first.HasField("packed"):
            yield partial(self._rows, self._first, 0)
        yield from (partial(later, number, place) for number, place in enumerate(self._later, 1))


class _Watched(RunStream):
    """Stops between blocks once the caller has gone."""

    def __init__(self, upload: Upload, call: Call, run: Run | RunStream) -> None:
        super().__init__(run.name, list, run.notices)
        self._upload, self._call, self._run = upload, call, run

    def keep_details(self, names: Collection[str]) -> None:
        self._run.keep_details(names)

    def load(self) -> Run:
        return self._run.load()

    def map_blocks(self, function: Callable[[Run], R]) -> list[R]:
        def watched(block: Run) -> R:
            self._call.checkpoint()
            return function(block)

        try:
            results = self._run.map_blocks(watched)
        except LimitError as error:
            self._upload.failure = LimitError(str(error))
            raise
        self.notices, self.origin = self._run.notices, self._run.origin
        return results


def _remove(file: IO[bytes]) -> None:
    # After a failed write, closing tries it again.
    with suppress(OSError):
        file.close()
    # Windows refuses while an abandoned job still reads it.
    with suppress(PermissionError):
        os.unlink(file.name)
