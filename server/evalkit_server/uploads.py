"""Runs as they arrive. A stream is set aside until it ends, so a slow sender holds neither a thread nor much memory."""

import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Any, TypeVar

from evalkit.core.errors import InputError, LimitError
from evalkit.core.grouped import may_repeat
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead
from evalkit.core.run import BLOCK_ROWS, Run
from evalkit.core.stream import Piece, RunStream
from evalkit.inputs.files import InputFile
from evalkit.inputs.guards.both_sides import refuse_same_columns
from evalkit.inputs.load import open_run
from evalkit.inputs.objects.dicts import RunDicts
from evalkit.inputs.options import Reading
from evalkit.remote.spool import Place, Spool
from evalkit.remote.wire.files import has_run_columns, reading_options
from evalkit.remote.wire.rows import one_form
from evalkit.remote.wire.runs import FORMS, as_dicts, listed_scores, ordering_of, run_of
from evalkit.v1 import data_pb2 as pb
from evalkit_server.calls import Call

R = TypeVar("R")

FEW_BYTES = 64 << 10
_MEMORY_BYTES = 4 << 20
_MOST_NOTICES = 100


async def later_requests(call: Call, *allowed: str) -> AsyncIterator[Any]:
    """The rest of a stream. An option that came late would otherwise be dropped without a word."""
    while call.is_stream and (data := await call.read()) is not None:
        request = call.parse(data)
        if late := [field.name for field, _ in request.ListFields() if field.name not in allowed]:
            raise InputError(f"only the first message of a stream may set {late[0]}")
        yield request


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
            if self._file is None:
                self._file = tempfile.NamedTemporaryFile(prefix="evalkit-", delete=False)  # noqa: SIM115
                self._cleanup.callback(_remove, self._file)
                self._file.write(self._first.file.content)
            self._file.write(part.file.content)
        elif part.rankings or part.HasField("packed"):
            self._spool = self._spool or self._cleanup.enter_context(Spool(_MEMORY_BYTES))
            self._later.append(self._spool.add(part.SerializeToString()))

    def open(self) -> RunDicts | RunStream:
        """For `Evaluator`. Call it on the job's thread, unless the run is small and no file."""
        if self.form == "file":
            self._call.checkpoint()
            if self._file:
                self._file.flush()
            source = self._file.name if self._file else self._first.file.content
            file = InputFile(source, self.name, self._call.limits.max_decompressed_bytes)
            opened = open_run(file, **reading_options(self._first.file))
            is_run = partial(has_run_columns, file, Reading(**reading_options(self._first.file)))
            return _Watched(self, self._call, opened.load() if isinstance(opened, RunDicts) else opened, is_run)
        is_few = self.form == "rankings" and self._call.received <= FEW_BYTES and not self._later
        is_bare = is_few and len(self._first.ListFields()) == 1 + self._first.whole_queries
        if is_bare and not self.notices and (rankings := as_dicts(self._first, self._ordering == "scores")):
            return RunDicts(rankings)
        are_whole = self._are_whole or not self._later
        stream = (_WholeParts if are_whole else RunStream)(self.name, self._pieces, self.notices)
        return _Watched(self, self._call, stream, lambda: self._first.has_run_columns)

    def unchecked_scores(self) -> Iterator[Iterable[float]]:
        if self._ordering == "scores" and not self._first.direction_checked:
            yield from listed_scores(self._first)
            for place in self._later:
                yield from listed_scores(self._part(place))

    def refuse_same_columns(self, qrels: pb.Qrels) -> None:
        """One file as both the run and the qrels, as in local scoring."""
        if self.form == "file" and not self._file and qrels.file.content == self._first.file.content != b"":
            file = InputFile(qrels.file.content, self.name, self._call.limits.max_decompressed_bytes)
            columns = reading_options(qrels.file).get("qrels_columns")
            refuse_same_columns(file, Reading(**reading_options(self._first.file) | {"qrels_columns": columns}))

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
            return run_of(self._part(place), self.name, self._ordering, number)

        if self._first.rankings or self._first.HasField("packed"):
            yield partial(run_of, self._first, self.name, self._ordering)
        yield from (partial(later, number, place) for number, place in enumerate(self._later, 1))


class _WholeParts(RunStream):
    """Parts that each hold their queries whole, and so are scored as they are and in their order."""

    def map_blocks(self, function: Callable[[Run], R]) -> list[R]:
        def work(piece: Piece) -> tuple[Ids, list[R]]:
            run = piece()
            blocks = run.blocks() if len(run) > 2 * BLOCK_ROWS else [run] * bool(len(run.queries))
            return run.queries, [function(block) for block in blocks]

        done = list(map_ahead(work, self._pieces()))
        if len(done) > 1 and may_repeat([queries for queries, _ in done]):
            return super().map_blocks(function)
        return [result for _, results in done for result in results] or super().map_blocks(function)


class _Watched(RunStream):
    """Stops between blocks once the caller has gone."""

    def __init__(self, upload: Upload, call: Call, run: Run | RunStream, is_run: Callable[[], bool]) -> None:
        super().__init__(run.name, list, run.notices)
        self._upload, self._call, self._run, self._is_run = upload, call, run, is_run

    def has_run_columns(self) -> bool:
        return self._is_run()

    def unchecked_scores(self) -> Iterable[Iterable[float]]:
        return self._upload.unchecked_scores()

    def load(self) -> Run:
        return self._run.load()

    def map_blocks(self, function: Callable[[Run], R]) -> list[R]:
        def watched(block: Run) -> R:
            self._call.checkpoint()
            return function(block)

        try:
            return self._run.map_blocks(watched)
        except LimitError as error:
            self._upload.failure = LimitError(str(error))
            raise


def _remove(file: IO[bytes]) -> None:
    file.close()
    # Windows refuses while an abandoned job still reads it.
    with suppress(PermissionError):
        os.unlink(file.name)
