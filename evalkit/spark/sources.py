"""On the driver: from a DataFrame or a path to packed rows, looking at no more than the schema and a few rows."""

import os
import re
from typing import Any, NamedTuple

import pyarrow

from evalkit.core import segments
from evalkit.core.errors import InputError
from evalkit.inputs.datasets import is_dataset, read_dataset_qrels
from evalkit.inputs.formats import trec
from evalkit.inputs.listed import number_column
from evalkit.inputs.load import may_name_systems
from evalkit.inputs.objects.frames import FrameTable
from evalkit.inputs.options import Reading
from evalkit.inputs.parquet_parts import NOT_PLAIN
from evalkit.inputs.roles import Roles, may_name_documents, named_roles, positional_roles
from evalkit.inputs.tabular import ordering_column
from evalkit.spark.packing import PACKED
from evalkit.spark.row_groups import RowGroups
from evalkit.spark.row_reader import Side, joined

DATA_LINE = r"^\s*[^\s#]"
_SAMPLE_LINES, SAMPLE_ROWS = 20, 100


class Source(NamedTuple):
    """The run or the qrels: how they are read, their rows, and those packed."""

    side: Side
    frame: Any
    packed: Any


def open_source(spark: Any, source: Any, kind: str, reading: Reading, grouped: bool) -> Source:
    from pyspark.sql.pandas.types import from_arrow_schema

    name, frame, is_path = kind, source, False
    if kind == "qrels" and dataset_of(source):
        name, frame = source, _dataset_frame(spark, source, grouped)
    elif is_path := isinstance(source, str | os.PathLike):
        name, frame = os.fspath(source), _read(spark, os.fspath(source))
    elif not hasattr(source, "mapInArrow"):
        raise InputError(f"the {kind} must be a Spark DataFrame or a path, not {type(source).__name__}")

    side = _side(frame, name, kind, reading, grouped)
    rows, tables = frame, joined
    if side.layout is None and is_path and (groups := RowGroups.of(frame.inputFiles(), side.columns)):
        rows, tables = spark.range(groups.task_count, numPartitions=groups.task_count), groups.tables
    elif side.layout is None:
        rows = frame.select([frame[quoted(column)].alias(f"c{at}") for at, column in enumerate(side.columns)])
    return Source(side, frame, rows.mapInArrow(lambda batches: side.packed(tables(batches)), from_arrow_schema(PACKED)))


def _side(frame: Any, name: str, kind: str, reading: Reading, grouped: bool) -> Side:
    lists = {column for column, type in frame.dtypes if type.startswith(("array<", "map<"))}
    layout, chosen = None, reading.columns(kind)
    if frame.columns == ["value"]:
        layout, roles = _trec_roles(frame, name, kind, reading, grouped)
    else:
        roles = named_roles(frame.columns, kind, chosen, name, holds_lists=lists.__contains__)
    if roles.doc in lists:
        return _list_side(frame, name, kind, roles._replace(group=None, tags=()), reading)
    if kind == "qrels":
        roles = roles if grouped else roles._replace(group=None, subgroup=None)
        return Side(name, kind, roles, reading, roles.value, layout=layout)
    number, meaning = ordering_column(name, roles, reading.rank_by)
    if number is None:
        raise InputError(f"{name}: rows on Spark have no order to rank by, so a score or a rank is needed")
    if layout is None and "tag" not in chosen:
        first = FrameTable(name, frame.columns, lambda column: _first_rows(frame, column))
        tags = (tag for tag in roles.tags if tag not in lists)
        roles = roles._replace(
            tags=tuple(tag for tag in tags if not may_name_documents(tag) or may_name_systems(first, roles.doc, tag))
        )
    has_ranks = bool(roles.rank) and reading.rank_by is None and meaning != "rank"
    return Side(name, kind, roles, reading, number, meaning, has_ranks, layout=layout)


def _list_side(frame: Any, name: str, kind: str, roles: Roles, reading: Reading) -> Side:
    """What the lists' numbers mean goes by their type alone, so it is read off a row of empty lists."""
    from pyspark.sql.pandas.types import to_arrow_type

    side = Side(name, kind, roles, reading, number_column(name, roles, kind, reading)[0], has_lists=True)
    types = [to_arrow_type(frame.schema[column].dataType) for column in side.columns[1:]]
    cells = [["query"], *(pyarrow.array([[]], type) if pyarrow.types.is_nested(type) else [0] for type in types)]
    empty = side.lists(pyarrow.table(cells, side.columns))
    return side._replace(meaning="rank" if empty.numbers is None else empty.meaning)


def _first_rows(frame: Any, column: str) -> Any:
    return frame.select(frame[quoted(column)]).limit(SAMPLE_ROWS).toArrow().column(0)


def dataset_of(source: Any) -> str | None:
    """The ir_datasets id that `source` is, if any. Spark's paths may be URLs or globs, and need not exist here."""
    if not isinstance(source, str) or not is_dataset(source):
        return None
    import ir_datasets

    return source if source in ir_datasets.registry else None


def quoted(column: str) -> str:
    """Spark would take a dot in a name for a path into a struct."""
    return "`" + column.replace("`", "``") + "`"


def _read(spark: Any, path: str) -> Any:
    from pyspark.errors import AnalysisException

    try:
        text = spark.read.text(path)
        _refuse_partial_table(spark, path)
        is_parquet = any(file.lower().endswith((".parquet", ".pq")) for file in text.inputFiles()[:1])
        return spark.read.parquet(path) if is_parquet else text
    except AnalysisException as error:
        cause = str(error).splitlines()[0]
        advice = "; evalkit convert writes such ids as text" * ("(UUID)" in cause)
        raise InputError(f"{path}: {cause}{advice}") from None


def _refuse_partial_table(spark: Any, path: str) -> None:
    """Spark passes over what begins with an underscore, and would read the files beside it as the whole table."""
    # Under Spark Connect there is no JVM to ask, and only this machine's folders can be seen.
    jvm = getattr(spark, "_jvm", None)
    for name, cause in NOT_PLAIN.items():
        if jvm:
            marker = jvm.org.apache.hadoop.fs.Path(path, name)
            found = marker.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf()).globStatus(marker)
        else:
            found = os.path.exists(os.path.join(path, name))
        if found:
            raise InputError(f"{path}: {cause}")


def _trec_roles(frame: Any, name: str, kind: str, reading: Reading, grouped: bool) -> tuple[trec.Layout, Roles]:
    rows = [
        re.findall(r"\S+", row.value, re.ASCII) for row in frame.where(frame.value.rlike(DATA_LINE)).head(_SAMPLE_LINES)
    ]
    layouts = [trec.RUN] if kind == "run" else [trec.QRELS, trec.PREFERENCES][: 1 + grouped]
    layout = next((each for each in layouts if not rows or len(rows[0]) == each.width), None)
    if layout is None:
        raise InputError(f"{name}: on Spark a path is Parquet or {layouts[0].description}; see evalkit convert")
    names = [str(number + 1) for number in range(layout.width)]
    return layout, positional_roles(names, rows, kind, reading.columns(kind), name, grouped)


def _dataset_frame(spark: Any, dataset: str, grouped: bool) -> Any:
    qrels = read_dataset_qrels(dataset, grouped)
    queries = qrels.queries.take(segments.segment_of(qrels.offsets))
    ids = {"query_id": queries, "doc_id": qrels.docs, "subtopic_id": qrels.groups}
    columns = {name: each.to_arrow().cast(pyarrow.string()) for name, each in ids.items() if each is not None}
    return spark.createDataFrame(pyarrow.table(columns | {"relevance": qrels.grades}))
