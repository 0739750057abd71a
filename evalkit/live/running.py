"""Ask a function or a service each query, and keep its rankings as a run."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, Unpack

from evalkit.core.errors import InputError, counted, shown
from evalkit.core.notices import warns
from evalkit.core.options import checked, hint, refuse_unused
from evalkit.inputs.exports import OWN_RUN
from evalkit.inputs.output import PathLike, check_output
from evalkit.live.calls import Failure, Pace, UnfinishedError, call_all
from evalkit.live.envelopes import fault_in
from evalkit.live.journal import Journal, JournalFile, digest
from evalkit.live.live_run import LiveRun, holds_all, is_stream, write_live_run
from evalkit.live.objects import plain
from evalkit.live.options import LiveOptions
from evalkit.live.queries import QueryTable
from evalkit.live.responses import ResponseReader, UpsideDownError
from evalkit.live.secrets import Secrets


@warns
def run(
    system: Callable[..., Any] | str | Any,
    queries: Any,
    *,
    out: PathLike | None = None,
    force: bool = False,
    **options: Unpack[LiveOptions],
) -> LiveRun:
    """Ask a function or a service each query, and return its rankings with each query's latency or failure.

    A query that fails is recorded, and scoring refuses the run until it is asked again or `failed=` says how it counts.
    If the system seems dead, the calls stop with an `UnfinishedError`.

    Args:
        system: a plain or async function of a query's text, a LangChain or LlamaIndex retriever, or a URL, in which
            or in whose `body` stands `{query}`.
        queries: a file, a data frame, `{id: text}`, a list of texts, a collection's folder or an ir_datasets id.
        out: where to write the run, best as `.jsonl`. The same call then resumes it, and asks failed queries again.
        force: start again, and replace `out`.

    >>> live = run(lambda text: text.split(), {"q1": "b a"})
    >>> live[0]["results"]
    [{'doc_id': 'b'}, {'doc_id': 'a'}]
    """
    given = checked(LiveOptions, options)
    if force and out is None:
        raise InputError(f"{hint('force', True)} needs {hint('out')}")
    path = None if out is None else os.fspath(out)
    table = QueryTable(queries, given)
    asker = _Asker(system, table.columns, given)
    rows = table.read(asker.system.used)
    for row in rows:
        asker.system.check(row)
    inputs = [*table.inputs, given.get("body")]
    if path is not None:
        check_output(path, force=True, inputs=inputs)
        if not holds_all(path):
            refuse_unused(given, ["keep"], "needs an output that ends in .jsonl")
    digests = {"request": digest([asker.system.identity, asker.reader.identity]), "queries": digest(rows)}
    with asker.system.resources, _journal(path, digests, force) as journal:
        notices = list(table.notices)
        if kept := len(journal.lines) - len(journal.errors):
            notices.append(f"resumed with {counted(kept, 'answer')} from before; {hint('force', True)} starts again")
        try:
            asker.ask_all(_pending(rows, journal), journal)
        except UnfinishedError as stop:
            done = f"{len(journal.lines) - len(journal.errors):,} of {counted(len(rows), 'query', 'queries')}"
            fix = f"; {how_to_resume(force)}" * isinstance(journal, JournalFile)
            raise UnfinishedError(f"stopped with answers to {done}: {stop}{fix}") from None
        ids = [row["query_id"] for row in rows]
        errors = {query: journal.errors[query] for query in ids if query in journal.errors}
        live = LiveRun([journal.lines[query] for query in ids], errors, notices + asker.notices(errors, journal))
        if path is not None:
            _write(live, path, inputs, force)
        journal.finish()
    return live


def how_to_resume(force: bool) -> str:
    return "run it again" + f" without {hint('force', True)}" * force + " to ask the failed and remaining queries"


class _Asker:
    """Turns each query into its line of the run."""

    def __init__(self, system: Any, columns: Sequence[str], options: Mapping[str, Any]) -> None:
        self._secrets, is_service = Secrets(), isinstance(system, str)
        self._pace, self._batch_size = Pace.of(options, is_service=is_service), options.get("batch_size", 1)
        self.reader = ResponseReader(options, is_json=is_service)
        if is_service:
            from evalkit.live.service import Service as System
        else:
            from evalkit.live.function import Function as System  # type: ignore[assignment]
        self.system = System(system, columns, options, self._pace.timeout, self._secrets)
        self._misfit: str | None = None

    def ask_all(self, queries: list[dict[str, Any]], journal: Journal) -> None:
        batches = [queries[first : first + self._batch_size] for first in range(0, len(queries), self._batch_size)]
        try:
            with closing(call_all(self._attempt, batches, self._pace, "calls")) as outcomes:
                for batch, outcome in outcomes:
                    lines = [_failed(query, outcome) for query in batch] if isinstance(outcome, Failure) else outcome
                    for record, line in lines:
                        journal.add(record, line)
        except UpsideDownError:
            journal.discard()
            raise
        except UnfinishedError:
            self._refuse_misfit(journal)
            raise
        self._refuse_misfit(journal)

    def notices(self, errors: dict[str, str], journal: Journal) -> list[str]:
        notices = []
        if errors:
            query, cause = next(iter(errors.items()))
            notices.append(f"{len(errors):,} of {len(journal.lines):,} queries failed, first {shown(query)}: {cause}")
        elif not journal.has_results:
            notices.append("no query found anything")
        if self.reader.paths.get("doc") == "" and "text" not in self.reader.kept:
            notices.append(
                f"the results have no ids, so their texts are kept; {hint('run_columns', 'doc=KEY')} names ids"
            )
        if self.reader.paths and "title" in self.reader.kept - self.reader.paths.keys():
            notices.append(f"no result has a title; name it with {hint('run_columns', 'title=KEY')}")
        return notices

    def _refuse_misfit(self, journal: Journal) -> None:
        """If no response could be read, the fault is in how they are read."""
        if self._misfit and not journal.has_results:
            raise InputError(self._misfit) from None

    def _attempt(self, batch: list[dict[str, Any]]) -> list[tuple[dict[str, Any], str]]:
        responses, seconds = self.system.ask(batch)
        lines = []
        for query, response in zip(batch, responses, strict=True):
            try:
                results = self._results(query["query_id"], response)
                record = _record(query, seconds, results=results)
                if self._secrets.are_in(line := _line(record)):
                    raise Failure("results that repeat a credential of the request")
                lines.append((record, line))
            except Failure as failure:
                if len(batch) == 1:
                    raise
                failure.seconds = seconds
                lines.append(_failed(query, failure))
        return lines

    def _results(self, query: str, response: Any) -> list[dict[str, Any]]:
        try:
            response = plain(response)
            if isinstance(response, dict) and (fault := fault_in(response, self.reader.chosen.get("error"))):
                detail = self._secrets.excerpt(f"{fault.path} is {json.dumps(fault.value, default=str)}")
                raise Failure("a failed or partial response", detail, may_pass=True)
            return self.reader.results(response)
        except (Failure, UpsideDownError):
            raise
        except InputError as error:
            cause = self._secrets.hidden(str(error))
            self._misfit = self._misfit or f"the response to query {shown(query)}: {cause}"
            raise Failure("a response that cannot be read", cause) from None
        except Exception as error:  # A function's objects run their own code as they are read.
            cause = self._secrets.excerpt(f"{type(error).__name__}: {error}")
            raise Failure("a response that cannot be read", cause) from None


def _record(query: dict[str, Any], seconds: float, **outcome: Any) -> dict[str, Any]:
    return {"query_id": query["query_id"], "latency_ms": round(seconds * 1000, 3), **outcome, OWN_RUN: 1}


def _failed(query: dict[str, Any], failure: Failure) -> tuple[dict[str, Any], str]:
    record = _record(query, failure.seconds, error=str(failure))
    return record, _line(record)


def _line(record: dict[str, Any]) -> str:
    """Half of a surrogate pair, as a snippet that was cut in JavaScript may end with, is no UTF-8."""
    return json.dumps(record, ensure_ascii=False).encode(errors="replace").decode()


def _pending(rows: list[dict[str, Any]], journal: Journal) -> list[dict[str, Any]]:
    """New queries first, and then those that failed longest ago, so that some that always fail hold up no others."""
    by_id = {row["query_id"]: row for row in rows}
    return [row for query, row in by_id.items() if query not in journal.lines] + [by_id[it] for it in journal.errors]


def _journal(path: str | None, digests: dict[str, str], force: bool) -> Journal:
    if path is None or is_stream(path):
        return Journal()
    # Another format shares its progress with the JSON Lines that a refusal suggests in its place.
    return JournalFile(f"{path}{'' if holds_all(path) else '.jsonl'}.progress", path, digests, force)


def _write(live: LiveRun, path: str, inputs: list[Any], force: bool) -> None:
    try:
        write_live_run(live, path, inputs)
    except InputError as error:
        if holds_all(path):
            raise
        fix = f"the answers are saved, so run it again with {hint('out', f'{path}.jsonl')}"
        fix += f" and without {hint('force', True)}" * force
        first = [f" ({shown(query)}: {cause})" for query, cause in live.errors.items()][:1]
        raise (UnfinishedError if first else InputError)(
            f"{path} is not written: {error}{''.join(first)}; {fix}"
        ) from None
