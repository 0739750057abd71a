"""On the driver: from a DataFrame or a path to packed rows, looking at no more than the schema and a few rows."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow

from evalkit.core.errors import InputError, shown
from evalkit.core.options import HINTS_ARE_FLAGS
from evalkit.inputs.datasets import is_dataset, read_dataset_qrels
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats import trec
from evalkit.inputs.nested import split_path
from evalkit.inputs.options import Reading
from evalkit.inputs.parquet_parts import NOT_PLAIN
from evalkit.inputs.roles import Roles, find_roles
from evalkit.inputs.roles.details import Details
from evalkit.inputs.rows.call_log import tells_of_error
from evalkit.inputs.rows.table_qrels import settle_match
from evalkit.inputs.rows.table_run import claim_of
from evalkit.inputs.table import InputTable, Rows
from evalkit.spark.batches import READ_BYTES, joined
from evalkit.spark.packing import PACKED
from evalkit.spark.row_groups import RowGroups
from evalkit.spark.row_reader import RowReader

_DATA_LINE = r"^\s*[^\s#]"
_FIRST_ROWS, _LATER_ROWS = 100, 10_000


class Source:
    """The run or the qrels on the cluster, and the `reader` that its roles call for."""

    def __init__(self, spark: Any, source: Any, kind: str, reading: Reading, grouped: bool = False) -> None:
        name, self._frame, self._is_path = kind, source, False
        if kind == "qrels" and dataset_of(source):
            name, self._frame = source, _dataset_frame(spark, source, grouped)
        elif isinstance(source, str | os.PathLike):
            name, self._frame, self._is_path = os.fspath(source), _read(spark, os.fspath(source)), True
        elif not hasattr(source, "mapInArrow"):
            raise InputError(f"the {kind} must be a Spark DataFrame or a path, not {type(source).__name__}")
        chosen = reading.columns(kind)
        table = _trec_table(self._frame, name, kind) if self._frame.columns == ["value"] else _Frame(name, self._frame)
        if isinstance(table, _Frame):
            table.format = "parquet" if self._is_path else "frame" if self._frame is source else "ir_datasets"
        roles = find_roles(table, kind, chosen, grouped).ranked_by(reading.rank_by)
        roles = self._without_details(table, roles, kind, reading)
        claim = claim_of(name, roles, reading.rank_by) if kind == "run" else None
        if claim and not roles.is_listed and (claim.meaning == "file" or claim.is_in_order):
            raise InputError(f"{name}: rows on Spark have no order to rank by, so a score or a rank is needed")
        layout = table.layout if isinstance(table, trec.TrecTable) else None
        origin = roles.origin(table, kind, chosen)
        self.reader = RowReader(name, table.names, roles, reading, origin, claim, layout, HINTS_ARE_FLAGS.get())

    def _without_details(self, table: InputTable, roles: Roles, kind: str, reading: Reading) -> Roles:
        """Spark scores whole documents of calls that all went well."""
        name = table.name
        match = settle_match(name, roles, reading)[0] if kind == "qrels" else "text" if roles.has_only_texts else "id"
        if match != "id":
            raise InputError(f"{name}: Spark matches by id and not by {match}; evalkit.score does both")
        for column in roles.details.errors:
            start, keys = split_path(table.names, column)
            cells = self._frame.selectExpr(".".join(map(_quoted, [start, *keys]))).dropna().distinct()
            if any(tells_of_error(cell) for (cell,) in cells.toLocalIterator()):
                cause = f"{shown(column)} tells of failed queries, which Spark does not count"
                raise InputError(f"{name}: {cause}; run them again, or remove their rows")
        return roles._replace(details=Details())

    def packed(self, reader: RowReader, then: Callable[[Iterator[Any]], Iterator[Any]] = iter) -> Any:
        """A DataFrame of packed rows. The task that packs them passes them through `then`."""
        from pyspark import TaskContext

        rows = self._frame
        tables: Callable[[Iterable[Any]], Iterator[Any]]
        if reader.layout is None and self._is_path and (groups := RowGroups.of(rows.inputFiles(), reader.columns)):
            rows, tables = rows.sparkSession.range(groups.task_count, numPartitions=groups.task_count), groups.tables
        else:
            rows, tables = _through_jvm(rows if reader.layout else _selected(rows, reader.columns))
        return map_batches(
            rows, lambda batches: then(reader.packed(tables(batches), TaskContext.get().partitionId())), PACKED
        )


def map_batches(frame: Any, function: Callable[[Iterator[Any]], Iterator[Any]], schema: Any) -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema

    return frame.mapInArrow(function, from_arrow_schema(schema))


def _through_jvm(frame: Any) -> tuple[Any, Callable[[Iterable[Any]], Iterator[Any]]]:
    """The frame with its text as bytes, which the JVM writes faster, and what gives a task its tables back."""
    texts = [name for name, kind in frame.dtypes if kind == "string"]

    def tables(batches: Iterable[Any]) -> Iterator[Any]:
        for table in joined(batches, READ_BYTES):
            fields = [each.with_type(pyarrow.string()) if each.name in texts else each for each in table.schema]
            # The reader checks the UTF-8, and can quote the row.
            yield table.combine_chunks().cast(pyarrow.schema(fields), safe=False)

    return frame.withColumns({name: frame[name].cast("binary") for name in texts}), tables


class _Frame(InputTable):
    """What finding the roles needs to see comes to the driver. The first rows nearly always settle it."""

    def __init__(self, name: str, frame: Any) -> None:
        super().__init__(name, frame.columns)
        self._frame = frame

    def holds_lists(self, column: str) -> bool:
        return bool(dict(self._frame.dtypes)[column].startswith(("array<", "map<", "struct<")))

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        frame = _selected(self._frame, columns)
        first = frame.limit(_FIRST_ROWS).toArrow()
        yield self.piece(Rows, self.name, dict(zip(columns, first.columns, strict=True)))
        later = frame.offset(_FIRST_ROWS).toLocalIterator() if len(first) == _FIRST_ROWS else iter(())
        while rows := [row.asDict(recursive=True) for row in islice(later, _LATER_ROWS)]:
            table = pyarrow.Table.from_pylist(rows, first.schema)
            yield self.piece(Rows, self.name, dict(zip(columns, table.columns, strict=True)))


def _selected(frame: Any, columns: Sequence[str]) -> Any:
    return frame.select([frame[_quoted(column)].alias(f"c{at}") for at, column in enumerate(columns)])


def _trec_table(frame: Any, name: str, kind: str) -> InputTable:
    lines = [row.value for row in frame.where(frame.value.rlike(_DATA_LINE)).head(_FIRST_ROWS)]
    if (table := trec.read(InputFile("\n".join(lines).encode(), name), kind, {})) is None:
        layout = trec.RUN if kind == "run" else trec.QRELS
        raise InputError(f"{name}: on Spark a path is Parquet or {layout.description}; see evalkit convert")
    return table


def dataset_of(source: Any) -> str | None:
    """The ir_datasets id that `source` is, if any. Spark's paths may be URLs or globs, and need not exist here."""
    if not isinstance(source, str) or not is_dataset(source):
        return None
    import ir_datasets

    return source if source in ir_datasets.registry else None


def _quoted(column: str) -> str:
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


def _dataset_frame(spark: Any, dataset: str, grouped: bool) -> Any:
    qrels = read_dataset_qrels(dataset, grouped)
    queries = qrels.row_queries()
    ids = {"query_id": queries, "doc_id": qrels.docs, "subtopic_id": qrels.groups}
    columns = {name: each.to_arrow().cast(pyarrow.string()) for name, each in ids.items() if each is not None}
    return spark.createDataFrame(pyarrow.table(columns | {"relevance": qrels.grades}))
