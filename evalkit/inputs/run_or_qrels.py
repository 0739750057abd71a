"""Whether a file is a run or qrels, where its columns leave no doubt."""

import os
from typing import Any

from evalkit.core.errors import InputError
from evalkit.inputs.column_names import STRONG, among, key
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.exports import OWN_RUN, find_export
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats import read_format
from evalkit.inputs.load import qrels_in
from evalkit.inputs.options import Reading
from evalkit.inputs.roles.by_place import mark_of, width_of
from evalkit.inputs.rows.table_run import reads_as_ranks
from evalkit.inputs.table import InputTable


def kind_of(source: Any, reading: Reading) -> str | None:
    """`run` or `qrels` if the source is a file or a collection that can only be one of them."""
    if is_dataset(source):
        return "qrels"
    if not isinstance(source, InputFile):
        return None
    source.assume_encoding(reading.encoding)
    table = read_format(source, "either", reading.columns("run") | reading.columns("qrels"))
    if (kind := _certain_kind(table)) or table.has_header:
        return kind
    return "run" if reads_as_ranks(table) else "qrels" if len(table.names) == 4 and len(table.sample) > 1 else None


def in_order(run: Any, qrels: Any, **options: Any) -> tuple[Any, Any, list[str]]:
    """The run, the qrels and a notice, put right if they are certainly in trec_eval's order, qrels first."""
    if isinstance(run, str) and isinstance(qrels, str) and run == qrels == "-":
        raise InputError("only one of the run and the qrels can come from standard input")
    first, second = (
        InputFile(source) if isinstance(source, str | os.PathLike) and not is_dataset(source) else source
        for source in (run, qrels_in(qrels))
    )
    reading = Reading.split(options)[0]
    is_chosen = reading.run_columns or reading.qrels_columns
    if is_chosen or kind_of(second, reading) != "run" or kind_of(first, reading) != "qrels":
        return first, second, []
    name = getattr(first, "name", first if isinstance(first, str) else "the collection")
    return second, first, [f"the run comes first; took {second.name} as the run and {name} as the qrels"]


def _certain_kind(table: InputTable) -> str | None:
    """`run` or `qrels` if the columns alone leave no doubt."""
    if not table.has_header:
        width, mark = width_of(table), mark_of(table)
        return (
            "run" if width == 6 or (width == 5 and mark not in ("", "0")) else "qrels" if width == 4 and mark else None
        )
    if OWN_RUN in table.names:
        return "run"
    if kinds := [kind for kind in ("run", "qrels") if find_export(table, kind, {})]:
        return kinds[0] if len(kinds) == 1 else None
    has_grade, has_rank = (bool(among(table.names, role, tiers=STRONG)) for role in ("grade", "rank"))
    keys = set(map(key, table.names))
    if has_grade and not has_rank and "score" not in keys:
        return "qrels"
    return "run" if has_rank and not has_grade else "qrels" if keys == {"queryid", "corpusid", "score"} else None
