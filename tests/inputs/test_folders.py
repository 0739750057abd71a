"""Folders of Parquet parts."""

import pyarrow
import pyarrow.parquet
import pytest

import evalkit
from evalkit import InputError
from evalkit.inputs.checksums import checksum
from evalkit.inputs.files import InputFile
from evalkit.inputs.run_names import name_runs
from tests.inputs.support import EXPECTED, QRELS, QRELS_ROWS, RUN, RUN_ROWS, parquet_bytes

COLUMNS = ["qid", "docno", "rank", "score"]


def table(rows, names=COLUMNS):
    return pyarrow.table(dict(zip(names, zip(*rows, strict=True), strict=True)))


@pytest.fixture
def folder(write):
    def make(name, parts, others=(), rows=RUN_ROWS, names=COLUMNS):
        for other in others:
            write(f"{name}/{other}", "")
        paths = [write(f"{name}/{part}", parquet_bytes(table(rows[at::2], names))) for at, part in enumerate(parts)]
        return paths[0].parent

    return make


@pytest.mark.parametrize(
    ("name", "parts", "others"),
    [
        ("spark", ["part-00000-1a-c000.snappy.parquet", "part-00001-1a-c000.snappy.parquet"], ["_SUCCESS", ".a.crc"]),
        ("dask", ["part.0.parquet", "part.1.parquet"], []),
        ("duckdb", ["data_0.parquet", "data_1.parquet"], []),
        ("run.parquet", ["x", "y"], []),
    ],
)
def test_parts_are_one_run(folder, name, parts, others):
    assert evalkit.score(folder(name, parts, others), QRELS, "RR").per_query == EXPECTED


def test_commands_take_them_as_runs_and_as_qrels(folder, cli):
    parts = ["part-0.parquet", "part-1.parquet"]
    qrels = folder("qrels", parts, rows=QRELS_ROWS, names=["qid", "docno", "label"])
    first, second = folder("runs/a", parts), folder("runs/b.parquet", parts)
    assert cli("score", first, qrels, "-mRR", "--per-query", "--format=json").json["per_query"] == EXPECTED
    assert cli("check", first, qrels, "--format=json").json["rows"] == len(RUN_ROWS)
    for runs in ([first, second], first.parent):
        assert list(name_runs(runs)) == ["a", "b"]
    assert checksum(InputFile(first)) == checksum(InputFile(second)) != checksum(InputFile(qrels))


def test_a_partition_is_a_column_of_text(tmp_path):
    rows = [(f"00/{query}", *rest) for query, *rest in RUN_ROWS] + [("007", "a", 1, 1.0)]
    pyarrow.parquet.write_to_dataset(table(rows), tmp_path, partition_cols=["qid"])
    assert evalkit.load_run(tmp_path).to_dict() == {f"00/{query}": RUN[query] for query in RUN} | {"007": {"a": 1}}


def test_rows_keep_the_order_of_the_parts(write):
    paths = [write(f"r/part.{n}.parquet", parquet_bytes({"qid": ["1"], "docno": [f"d{n}"]})) for n in range(12)]
    assert evalkit.score(paths[0].parent, {"1": {"d10"}}, "RR").summary == {"RR": 1 / 11}


def test_partitions_by_system_are_not_merged(tmp_path):
    rows = [("q1", "a", 1, 2.0, "A"), ("q1", "b", 1, 1.0, "B")]
    pyarrow.parquet.write_to_dataset(table(rows, [*COLUMNS, "system"]), tmp_path, partition_cols=["system"])
    with pytest.raises(InputError, match="several systems"):
        evalkit.score(tmp_path, QRELS)


@pytest.mark.parametrize(
    ("parts", "others", "message"),
    [
        (["bm25.parquet", "dense.parquet"], [], "is a folder, not a file"),
        (["part-0.parquet", "part-1.parquet"], ["_temporary/0"], "has not finished"),
        (["part-0.parquet", "part-1.parquet"], ["_delta_log/0.json"], "Delta table"),
        (["part-0.parquet", "part-1.parquet"], ["part-2.parquet"], "part-2.parquet: damaged"),
    ],
)
def test_refusals(folder, parts, others, message):
    with pytest.raises(InputError, match=message):
        evalkit.score(folder("runs", parts, others), QRELS)


def test_parts_of_different_tables(folder, write):
    write("r/part-9.parquet", parquet_bytes({"qid": ["1"], "docno": ["a"], "score": [1]}))
    with pytest.raises(InputError, match=r"part-9\.parquet: .* only one has the column rank"):
        evalkit.load_run(folder("r", ["part-0.parquet"]))
