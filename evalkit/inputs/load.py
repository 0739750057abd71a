"""From whatever a user holds to a run or qrels: bytes, a table, roles, vetoes."""

import io
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, TypeAlias, Unpack

from evalkit.core.errors import InputError
from evalkit.core.notices import warns
from evalkit.core.options import hint
from evalkit.core.origin import Origin
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.core.stream import RunStream
from evalkit.inputs.datasets import is_dataset, read_dataset_qrels
from evalkit.inputs.exports import TOP_KEYS
from evalkit.inputs.files import InputFile, as_input_file
from evalkit.inputs.formats import read_format
from evalkit.inputs.json_cells import with_json_lists
from evalkit.inputs.objects.dicts import DOCS, QUERY, Dicts, as_record
from evalkit.inputs.options import QrelsReading, Reading, RunReading
from evalkit.inputs.roles import are_columns, find_roles
from evalkit.inputs.roles.details import OF_ROWS
from evalkit.inputs.rows import table_qrels
from evalkit.inputs.rows.table_run import TableRun, Wrap, reads_as_ranks
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.inputs.table import InputTable, on_all_keys
from evalkit.inputs.vetoes import Veto, veto_timestamps

# Polars warns if a lazy frame is asked for its columns.
_OF_FRAMES = ("__arrow_c_stream__", "collect_schema", "columns")
_NO_READING = Reading()


class RunDicts:
    """`{query: {doc: score}}` or `{query: [doc, ...]}`, left as it is: scoring looks up only the judged documents."""

    name = "run"
    is_vouched = False

    def __init__(self, rankings: Mapping[Any, Any], reading: Reading = _NO_READING, format: str = "dict") -> None:
        self.rankings, self.reading, self.format = rankings, reading, format

    @cached_property
    def stream(self) -> TableRun:
        """The same as any other table, for whatever needs every row."""
        table = Dicts(self.name, self.rankings, self.format)
        table.is_vouched = self.is_vouched
        return TableRun(table, self.reading)

    def origin(self, has_scores: bool, may_be_qrels: bool = False) -> Origin:
        """What `stream` would have, if these are plain dicts or plain lists."""
        columns = {"query": QUERY, "doc": DOCS} | ({"score": f"{DOCS}.*"} if has_scores else {})
        return Origin(self.format, columns, "score" if has_scores else "file", may_be_qrels=may_be_qrels)

    def load(self) -> Run:
        return self.stream.load()


OpenRun: TypeAlias = Run | RunStream | RunDicts


@warns
def load_run(source: RunSource, **options: Unpack[RunReading]) -> Run:
    """Read a whole run from any input that `score` takes, with any of its reading options."""
    run = open_rows(source, **options)
    run.keep_details(OF_ROWS)
    return run.load()


@warns
def load_qrels(source: QrelsSource, *, grouped: bool = False, **options: Unpack[QrelsReading]) -> Qrels:
    """Read and check qrels from any input that `score` takes, with any of its reading options.

    With `grouped`, subtopics or judgment groups are kept, and each may grade a document in its own way.
    """
    return open_qrels(source, grouped=grouped, **options).checked(grouped)


def open_run(source: Any, **options: Any) -> OpenRun:
    """The run, read no further than scoring needs. `options` are those of `Reading`."""
    reading = Reading(**options).checked() if options else _NO_READING
    opened = source.rankings if isinstance(source, RunDicts) else open_source(source, "run", reading)
    if isinstance(opened, InputTable):
        return TableRun(opened, reading)
    if isinstance(opened, Mapping):
        dicts = RunDicts(opened, reading, source.format if isinstance(source, RunDicts) else "dict")
        return dicts if reading.rank_by in (None, "score") and not reading.run_columns else dicts.stream
    if isinstance(opened, Qrels):
        raise InputError(f"{opened.name}: is not a run")
    if reading.rank_by and isinstance(opened, RunStream) and (ranked := opened.ranked_by(reading.rank_by)):
        opened, reading = ranked, reading._replace(rank_by=None)
    # A run's own scores are highest first, however it was read.
    is_met = reading.rank_by in ("score", opened.origin.direction)
    calls = opened.origin.calls
    failed = reading.failed if calls is not None and calls.failed.any() else None
    _refuse_unread_options(opened, reading._replace(rank_by=None if is_met else reading.rank_by, failed=failed), "run")
    return opened


def open_rows(source: Any, **options: Any) -> Run | RunStream:
    """As `open_run`, for what needs every row."""
    run = open_run(source, **options)
    return run.stream if isinstance(run, RunDicts) else run


def open_qrels(source: Any, *, grouped: bool = False, **options: Any) -> Qrels:
    """The rows as they stand, repeats and conflicts included."""
    reading = Reading(**options).checked() if options else _NO_READING
    opened = open_source(source, "qrels", reading, grouped)
    if isinstance(opened, Mapping):
        opened = Dicts("qrels", opened)
    if isinstance(opened, InputTable):
        return on_all_keys(opened, lambda table: qrels_of_table(table, reading, grouped))
    if not isinstance(opened, Qrels):
        raise InputError(f"{opened.name}: is not qrels")
    if opened is not source and reading.grades:
        grades = table_qrels.regraded(opened.grades, reading.grade_words())
        opened = opened.replace(values=grades, origin=opened.origin._replace(options={"grades": reading.grades}))
    _refuse_unread_options(opened, reading._replace(match=None) if reading.match == opened.match else reading, "qrels")
    if reading.match:
        opened = opened.replace(origin=opened.origin._replace(options={**opened.origin.options, "match": opened.match}))
    return opened


def qrels_of_table(table: InputTable, reading: Reading, grouped: bool, wrap: Wrap | None = None) -> Qrels:
    """`wrap` may put a table of its own in the place of the one with a row to each judgment."""
    chosen = reading.columns("qrels")
    roles = find_roles(table, "qrels", chosen, grouped)
    match, roles = table_qrels.settle_match(table.name, roles, reading, table.is_vouched)
    if not chosen and not table.is_vouched and reads_as_ranks(table):
        fix = hint("qrels_columns", f"grade={roles.value}")
        raise Veto(f"{table.name}: its third column counts up like a run's ranks; if it is qrels, use {fix}")
    rows = table_qrels.flat(table, roles, reading)
    qrels = table_qrels.table_qrels(wrap(rows, roles, roles.value) if wrap else rows, roles, reading.grade_words())
    qrels = qrels.replace(
        match=match,
        origin=roles.origin(table, "qrels", chosen)._replace(options=reading.options("qrels") if any(reading) else {}),
    )
    if not table.is_vouched:
        veto_timestamps(qrels, roles.may_be_ratings)
    return qrels


def open_source(
    source: Any, kind: str, reading: Reading, grouped: bool = False
) -> InputTable | Mapping[Any, Any] | Run | RunStream | Qrels:
    """A `run` or `qrels` as a table, as `{query: its documents}` or as ready rows, with nothing checked yet."""
    # What `judge` and `merge` return.
    source = source.as_qrels() if hasattr(type(source), "as_qrels") else source
    if isinstance(source, Run | RunStream | Qrels | InputTable):
        return source
    chosen = reading.columns(kind)
    source = qrels_in(source) if kind == "qrels" else source
    if hasattr(source, "to_frame") and hasattr(source, "index") and source.ndim == 1:
        # A pandas Series, as grouping a data frame gives.
        source = source.to_dict() if source.index.nlevels == 1 and source.index.is_unique else source.to_frame()
    if isinstance(source, Mapping) and not are_columns(source, chosen):
        may_be_record = "query" in chosen or any(each in source for each in TOP_KEYS)
        return (may_be_record and as_record(source, kind, kind, chosen)) or source
    if kind == "qrels" and is_dataset(source):
        return read_dataset_qrels(source, grouped).replace(origin=Origin("ir_datasets"))
    if isinstance(source, str | os.PathLike | InputFile):
        (file := as_input_file(source)).assume_encoding(reading.encoding)
        return with_json_lists(read_format(file, kind, chosen))
    from evalkit.inputs.objects import matrices

    from_matrix = matrices.recognised(source, kind)
    return _table_in_memory(source, kind) if from_matrix is None else from_matrix


def qrels_in(source: Any) -> Any:
    """The qrels file of a collection's folder. Anything else is returned as it is."""
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(source)) or InputFile(source).parts:
        return source
    from pathlib import Path

    from evalkit.inputs.collection_folder import find_qrels

    if (file := find_qrels(Path(source))) is None:
        raise InputError(f"{source}: the qrels come last, and this folder has no qrels.txt or qrels/test.tsv")
    return file


def _refuse_unread_options(rows: Run | RunStream | Qrels, reading: Reading, kind: str) -> None:
    """Rows that are ready have no columns left to choose from. What they were read with may be said again."""
    for name, value in reading.options(kind).items() if reading != _NO_READING else ():
        if name != "encoding" and rows.origin.options.get(name) != value:
            cause = "has no columns" if rows.origin.format in ("matrix", "ir_datasets") else "is read already"
            fix = f"; give it to load_{kind} instead" * (cause == "is read already")
            raise InputError(f"{rows.name}: {cause}, so {hint(name)} cannot apply{fix}")


def _table_in_memory(source: Any, kind: str) -> InputTable:
    is_frame = isinstance(source, Mapping) or any(hasattr(source, each) for each in _OF_FRAMES)
    if not is_frame and (isinstance(source, bytes | io.IOBase) or not isinstance(source, Iterable)):
        expected = "a run is" if kind == "run" else "qrels are an ir_datasets collection,"
        number = "score" if kind == "run" else "grade"
        forms = f"a path, {{query: {{document: {number}}}}}, a data frame or a list of rows"
        raise InputError(f"{expected} {forms}, not {type(source).__name__}")
    from evalkit.inputs.objects.frames import open_frame, open_tuples

    return with_json_lists(open_frame(source, kind) if is_frame else open_tuples(list(source), kind))
