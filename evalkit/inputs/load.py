"""From whatever a user holds to a run or qrels. Each kind of input is imported when one comes."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, Unpack

from evalkit.core.errors import InputError
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.core.stream import RunStream
from evalkit.inputs.cells import CellTable, first_cells
from evalkit.inputs.datasets import is_dataset, read_dataset_qrels
from evalkit.inputs.files import InputFile, as_input_file
from evalkit.inputs.formats import find_reader
from evalkit.inputs.guards.direction import as_ordered_by
from evalkit.inputs.layouts import table_of
from evalkit.inputs.objects.dicts import RunDicts, are_records, qrels_from_dicts
from evalkit.inputs.options import QrelsReading, Reading, RunReading
from evalkit.inputs.roles import (
    Roles,
    certain_kind,
    has_role_names,
    may_name_documents,
    named_roles,
    names_lists,
    positional_roles,
)
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.inputs.tabular import table_qrels, table_run

OpenRun: TypeAlias = Run | RunStream | RunDicts
# Polars warns if a lazy frame is asked for its columns.
_OF_FRAMES = ("__arrow_c_stream__", "collect_schema", "columns")


class Tabular(NamedTuple):
    """A run or qrels with a row to each document."""

    table: CellTable
    roles: Roles


def open_run(source: Any, **options: Any) -> OpenRun:
    """The run, read no further than scoring needs. `options` are those of `Reading`."""
    if isinstance(source, OpenRun):
        return source
    reading = Reading(**options).checked() if options else Reading()
    opened = open_source(source, "run", reading)
    if isinstance(opened, Tabular):
        return table_run(*opened, reading.rank_by)
    if isinstance(opened, Mapping):
        if reading.rank_by == "file":
            return RunDicts(
                {query: list(docs) if isinstance(docs, Mapping) else docs for query, docs in opened.items()}
            )
        if reading.rank_by is None or reading.rank_by == "score":
            return RunDicts(opened)
        run = RunDicts(opened).load()
        return as_ordered_by(run, reading.rank_by) if run.scored else run
    assert isinstance(opened, Run | RunStream)
    return opened


def load_run(source: RunSource, **options: Unpack[RunReading]) -> Run:
    """Read a whole run from any input that `score` takes, with any of its reading options."""
    return open_run(source, **options).load()


def load_qrels(source: QrelsSource, *, grouped: bool = False, **options: Unpack[QrelsReading]) -> Qrels:
    """Read and check qrels from any input that `score` takes, with any of its reading options.

    With `grouped`, subtopics or judgment groups are kept, and each may grade a document in its own way.
    """
    return open_qrels(source, grouped=grouped, **options).checked(grouped)


def open_qrels(source: Any, *, grouped: bool = False, **options: Any) -> Qrels:
    """The rows as they stand, repeats and conflicts included."""
    opened = open_source(source, "qrels", Reading(**options).checked(), grouped)
    if isinstance(opened, Tabular):
        return table_qrels(*opened, grouped)
    if isinstance(opened, Mapping):
        return qrels_from_dicts(opened)
    assert isinstance(opened, Qrels)
    return opened


def open_source(
    source: Any, kind: str, reading: Reading, grouped: bool = False
) -> Tabular | Mapping[Any, Any] | Run | RunStream | Qrels:
    """A `run` or `qrels` in the nearest form that the engine knows, with nothing checked yet."""
    chosen = reading.columns(kind)
    source = qrels_in(source) if kind == "qrels" else source
    if isinstance(source, Run | Qrels):
        if isinstance(source, Run) != (kind == "run"):
            raise InputError(f"{source.name}: is not {'a run' if kind == 'run' else 'qrels'}")
        return source
    if hasattr(source, "to_frame") and hasattr(source, "index") and source.ndim == 1:
        # A pandas Series, as grouping a data frame gives.
        source = source.to_dict() if source.index.nlevels == 1 and source.index.is_unique else source.to_frame()
    if isinstance(source, Mapping) and not has_role_names(source, chosen):
        if not _lists_records(source):
            return source
        from evalkit.inputs.listed import read_listings

        return read_listings(kind, source.items, kind, reading)
    if kind == "qrels" and is_dataset(source):
        return read_dataset_qrels(source, grouped)
    if isinstance(source, str | os.PathLike | InputFile):
        file = as_input_file(source)
        file.assume_encoding(reading.encoding)
        reader = find_reader(file, chosen)
        table = reader.read(file, kind, reading) if reader else table_of(file, kind, chosen)
        if isinstance(table, Run | RunStream | Qrels):
            return table
    else:
        from evalkit.inputs.objects import matrices

        if (from_matrix := matrices.recognised(source, kind)) is not None:
            return from_matrix
        table = table_in_memory(source, kind)
    return _open_table(table, kind, reading, grouped)


def qrels_in(source: Any) -> Any:
    """The qrels file of a collection's folder. Anything else is returned as it is."""
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(source)) or InputFile(source).parts:
        return source
    from pathlib import Path

    from evalkit.inputs.collection_folder import find_qrels

    if (file := find_qrels(Path(source))) is None:
        raise InputError(f"{source}: the qrels come last, and this folder has no qrels.txt or qrels/test.tsv")
    return file


def kind_of(source: Any, reading: Reading) -> str | None:
    """`run` or `qrels` if the source is a file or a collection that can only be one of them."""
    if is_dataset(source):
        return "qrels"
    if not isinstance(source, InputFile):
        return "run" if isinstance(source, RunStream) and source.has_run_columns() else None
    source.assume_encoding(reading.encoding)
    chosen = reading.columns("run") | reading.columns("qrels")
    if reader := find_reader(source, chosen):
        return str(reader.KINDS[0]) if len(reader.KINDS) == 1 else None
    table = table_of(source, "run", chosen)
    return certain_kind(table.names, None if table.has_header else table.sample)


def in_order(run: Any, qrels: Any, **options: Any) -> tuple[Any, Any, list[str]]:
    """The run, the qrels and a notice, put right if they are certainly in trec_eval's order, qrels first."""
    if isinstance(run, str) and isinstance(qrels, str) and run == qrels == "-":
        raise InputError("only one of the run and the qrels can come from standard input")
    first, second = (
        InputFile(source) if isinstance(source, str | os.PathLike) and not is_dataset(source) else source
        for source in (run, qrels_in(qrels))
    )
    reading = Reading.split(options)[0]
    if run is qrels or (isinstance(first, InputFile) and isinstance(second, InputFile) and first.is_same(second)):
        from evalkit.inputs.guards.both_sides import refuse_same_columns

        refuse_same_columns(first, reading)
    is_chosen = reading.run_columns or reading.qrels_columns
    if is_chosen or kind_of(second, reading) != "run" or kind_of(first, reading) != "qrels":
        return first, second, []
    name = getattr(first, "name", first if isinstance(first, str) else "the collection")
    return second, first, [f"the run comes first; took {second.name} as the run and {name} as the qrels"]


def _lists_records(by_query: Mapping[Any, Any]) -> bool:
    """Whether each query has a list of records or pairs, such as a search engine's hits."""
    if not all(isinstance(docs, list) for docs in by_query.values()):
        return False
    return any(by_query.values()) and all(map(are_records, filter(None, by_query.values())))


def _open_table(table: CellTable, kind: str, reading: Reading, grouped: bool) -> Tabular | RunStream | Qrels:
    chosen = reading.columns(kind)
    if table.has_header:
        roles = named_roles(table.names, kind, chosen, table.name, holds_lists=table.holds_lists)
    else:
        roles = positional_roles(table.names, table.sample, kind, chosen, table.name, grouped)
    if (is_listed := table.holds_lists(roles.doc)) or names_lists(roles.doc):
        from evalkit.inputs.list_columns import read_list_table, refuse_lists_as_text

        if is_listed:
            return read_list_table(table, roles, kind, reading)
        refuse_lists_as_text(table, roles)
    if table.has_header and "tag" not in chosen:
        roles = roles._replace(tags=tuple(tag for tag in roles.tags if may_name_systems(table, roles.doc, tag)))
    return Tabular(table, roles)


def may_name_systems(table: CellTable, doc: str, column: str) -> bool:
    """A system's `name` stands beside many documents, where a product's stands beside about one."""
    if not may_name_documents(column):
        return not table.holds_lists(column)
    docs, names = first_cells(table, [doc, column])
    return 0 < 2 * len(set(names)) <= len(set(docs))


def table_in_memory(source: Any, kind: str) -> CellTable:
    is_frame = isinstance(source, Mapping) or any(hasattr(source, each) for each in _OF_FRAMES)
    if not is_frame and (isinstance(source, bytes | io.IOBase) or not isinstance(source, Iterable)):
        expected = "a run is" if kind == "run" else "qrels are an ir_datasets collection,"
        number = "score" if kind == "run" else "grade"
        forms = f"a path, {{query: {{document: {number}}}}}, a data frame or a list of rows"
        raise InputError(f"{expected} {forms}, not {type(source).__name__}")
    from evalkit.inputs.objects.frames import open_frame, open_tuples

    if is_frame:
        return open_frame(source, kind)
    _refuse_bare_lists(rows := list(source), kind)
    return open_tuples(rows, kind)


def _refuse_bare_lists(rows: list[Any], kind: str) -> None:
    """`[[1, 2, 3], [2, 5, 4]]` is how other tools take each query's documents, but it reads as two rows as well."""
    if not rows or not all(isinstance(row, list) for row in rows[:100]):
        return

    def form(column: Sequence[Any]) -> tuple[type, bool, bool]:
        digits = [str(cell).lstrip("-") for cell in column]
        return type(column[0]), all(map(str.isdecimal, digits)), all(it.replace(".", "").isdecimal() for it in digits)

    # Columns of different forms, such as text beside numbers, are a table's.
    if len(set(map(form, zip(*rows[:100], strict=False)))) < 2:
        raise InputError(
            f"{kind}: these lists could be each query's documents or the rows of a table; for documents pass "
            "dict(enumerate(lists)), and for rows such as (query, document, number) use tuples"
        )
