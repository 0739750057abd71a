"""From the start of `evalkit judge` with no model until Ctrl-C."""

import asyncio
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Unpack

from evalkit.core.errors import InputError, counted
from evalkit.core.escaping import printable
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, hint
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.inputs.output import PathLike
from evalkit.judging.assessor_options import PageOptions
from evalkit.judging.judge_options import TextOptions
from evalkit.judging.pairs import read_pairs
from evalkit.remote.errors import ServerError
from evalkit.remote.wire import pools as wire
from evalkit.remote.wire.fields import sendable
from evalkit.v1 import judging_pb2 as pb
from evalkit_server.alone.labels_file import LabelsFile
from evalkit_server.alone.work import Work
from evalkit_server.calls import Call
from evalkit_server.ports import listen
from evalkit_server.services.judging import JudgingService, check_pool
from evalkit_server.store.database import Database
from evalkit_server.store.turns import Desk
from evalkit_server.supervisor import serve_pages

# The next pair waits this long for the file of labels. The store has the label by then in any case.
_WAIT_SECONDS = 0.03


@dataclass(repr=False)
class Sitting(Result):
    """How many of the pool's `pairs` are `judged` in `file`."""

    file: str
    pairs: int
    judged: int
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def to_table(self) -> Table:
        return Table(["file", "pairs", "judged"], [[self.file, self.pairs, self.judged]])

    def sections(self) -> list[str]:
        return [f"{self.judged:,} of {counted(self.pairs, 'pair')} judged. The labels go to {self.file}."]


@warns
def judge_in_browser(
    pool: Any,
    collection: Any = None,
    *,
    out: PathLike | None = None,
    force: bool = False,
    port: int | None = None,
    on_ready: Callable[[str, Sitting], object] = lambda url, _: print(f"Judge at {url}"),
    **options: Unpack[PageOptions],
) -> Sitting:
    """Serve the judging page on loopback until Ctrl-C. The same call resumes.

    Args:
        out: where the labels are kept up to date; by default POOL.judged.csv. Their store is the folder OUT.judging.
        force: replace a file that this did not write.
        on_ready: gets the page's address and the state of the work.
    """
    rules = wire.rules_message(given := checked(PageOptions, options))
    if not 0 <= (port or 0) < 1 << 16:
        raise InputError("a port is a number from 0 to 65535")
    with closing(LabelsFile(_beside(pool) if out is None else os.fspath(out), force)) as file:
        pairs = read_pairs(pool, collection, **among(TextOptions, given))
        rules.title = rules.title or printable(sendable(os.path.basename(pairs.name)))[:200]
        request = wire.pool_request("", pairs, order := wire.judging_order(pairs), rules)
        check_pool(request)
        file.prepare(pairs)
        with closing(Database(file.folder)) as database:
            database.migrate()
            work = Work(database, file, pairs, order, request)
            notices = [*pairs.notices, *wire.scale_notices(pairs, rules), *work.notices, *work.save()]

            def ready(url: str) -> None:
                file.set_note("port", url.rpartition(":")[2])
                on_ready(url, Sitting(file.path, len(pairs), work.judged, notices))

            where = {"http_port": _last_port(file) if port is None else port, "pages": ["judge", "_judge_alone"]}
            serve_pages(str(file.folder), ready, services=[_Service(database, work)], **where)
            work.save()
            return Sitting(file.path, len(pairs), work.judged, notices)


class _Service(JudgingService):
    """Copies the labels to their file after each answer."""

    def __init__(self, database: Database, work: Work) -> None:
        super().__init__(database)
        self._work = work
        self._saving: asyncio.Task[None] | None = None
        self._is_stale, self._seconds, self._problem = False, 0.0, ""

    async def turn(self, pool: str, named: str, call: Call, act: Callable[[Desk], None] | None) -> pb.Turn:
        if pool != self._work.pool or named:
            raise ServerError("NOT_FOUND", "this page is of another pool; open the address that the command printed")
        turn = await super().turn(pool, named, call, act)
        self._is_stale |= bool(act)
        if not self._saving or self._saving.done():
            self._saving = asyncio.create_task(self._save())
        await asyncio.wait([self._saving], timeout=_WAIT_SECONDS * (self._seconds < _WAIT_SECONDS))
        return turn

    async def _save(self) -> None:
        while self._is_stale:
            self._is_stale, start = False, time.monotonic()
            try:
                await asyncio.to_thread(self._work.save)
            except (InputError, OSError) as error:
                if self._problem != (problem := printable(str(error))):
                    print(f"note: the labels are stored, but their file is behind: {problem}", file=sys.stderr)
                    self._problem = problem
            self._seconds = time.monotonic() - start
            # A large file must leave the processor to the page most of the time.
            await asyncio.sleep(4 * self._seconds * (self._seconds > _WAIT_SECONDS))


def _beside(pool: Any) -> str:
    if not (isinstance(pool, str | os.PathLike) and os.path.isfile(pool)):
        cause = f"{pool} is no file" if isinstance(pool, str | os.PathLike) else "the pool is no file"
        raise InputError(f"{cause}; check its name, or else name a file for the labels with {hint('out')}")
    return re.sub(r"(?<=[^/\\])(\.[A-Za-z]+)?(\.(gz|bz2|xz|zst))?$", "", os.fspath(pool), count=1) + ".judged.csv"


def _last_port(file: LabelsFile) -> int:
    """So that a tab that is still open works again."""
    try:
        listen("127.0.0.1", port := int(file.note("port") or 0)).close()
    except InputError:
        return 0
    return port
