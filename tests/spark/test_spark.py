"""Scoring on a Spark with two executor processes must equal local scoring."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from unittest import mock

import numpy as np
import psutil
import pyarrow
import pyarrow.parquet
import pytest

import evalkit
from evalkit import InputError
from evalkit.measures import definitions, measure
from tests.inputs import test_same_everywhere as everywhere
from tests.measures.support import built_in, names_of
from tests.scoring.made_up_collections import CASES, assert_values
from tests.support import peer, program, shared_data

pytestmark = [pytest.mark.java, pytest.mark.xdist_group("spark")]
MEASURES = ["AP", "nDCG@10", "RR", "P@5", "Bpref", "NumRet", "NumRel", "gm_map"]
# On a busy machine Spark would otherwise give up on a process that is only slow.
PATIENCE = {
    "spark.network.timeout": "1h",
    "spark.worker.timeout": "3600",
    "spark.python.authenticate.socketTimeout": "1h",
    "spark.executor.heartbeat.maxFailures": "1000",
    "spark.task.maxFailures": "8",
    "spark.stage.maxConsecutiveAttempts": "20",
}
# The jobs are too short to repay the optimising compiler, and an executor that was killed is not worth calling again.
HASTE = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.shuffle.io.maxRetries": "0",
    "spark.locality.wait": "0",
    "spark.sql.shuffle.partitions": "4",
}


@pytest.fixture(scope="module")
def configured():
    program("java")
    peer("pyspark")
    options = " ".join(f"--conf {name}={value}" for name, value in (PATIENCE | HASTE).items())
    with mock.patch.dict(os.environ, PYSPARK_SUBMIT_ARGS=f"{options} pyspark-shell"):
        yield


@pytest.fixture(scope="module")
def spark(configured):
    from evalkit.spark.session import session

    with session("local-cluster[2,1,1024]") as running:
        yield running


@pytest.fixture(scope="module")
def tables():
    """Shuffled rows with ties, duplicates, queries on one side only, and one query with most of the rows."""
    random = np.random.default_rng(0)
    queries = random.permutation(np.concatenate([random.integers(5, 200, 8000), np.full(300_000, 7)]))
    docs = random.integers(0, np.where(queries == 7, 10**6, 60))
    run = {
        "qid": queries,
        "docno": [f"d{doc // 3}#{doc % 3}é" for doc in docs],
        "score": random.integers(0, 40, len(docs)) / 8,
    }
    judged = [(str(query), f"d{doc}") for query in range(190) for doc in random.choice(20, 8, replace=False)]
    qrels = {
        "query_id": [query for query, _ in judged * 2],
        "doc_id": [doc for _, doc in judged] + [f"{doc}#1é" for _, doc in judged],
        "relevance": random.integers(-1, 4, 2 * len(judged)),
    }
    return pyarrow.table(run), pyarrow.table(qrels)


@pytest.fixture(scope="module")
def paths(tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    for table, name in zip(tables, ("run", "qrels"), strict=True):
        pyarrow.parquet.write_table(table, folder / f"{name}.parquet")
    return str(folder / "run.parquet"), str(folder / "qrels.parquet")


def on_spark(*arguments, **options):
    from evalkit.spark import score

    return score(*arguments, **options)


def assert_equal(remote, local):
    assert remote.summary == pytest.approx(local.summary, rel=1e-12)
    assert remote.collect().per_query == local.per_query
    assert remote.counts == local.counts
    assert remote.collect().qrels_fingerprint == local.qrels_fingerprint
    # The samples of ids after the colon come in another order.
    assert [text.split(":")[0] for text in remote.notices] == [text.split(":")[0] for text in local.notices]


@pytest.mark.parametrize(
    "options",
    [
        {"convention": "trec_eval9", "depth": 20},
        {"convention": "letor", "parent": "#"},
        {"convention": "beir", "queries": ["1", "7", "8", "199", "none"], "judged_only": True},
    ],
    ids=lambda options: options["convention"],
)
def test_options(spark, paths, options):
    remote = on_spark(*map(spark.read.parquet, paths), MEASURES, duplicates="best", **options)
    assert_equal(remote, evalkit.score(*paths, MEASURES, duplicates="best", **options))


@pytest.mark.parametrize(
    ("partitions", "jobs"),
    [(["aabbccd", "deeffgg"], 1), (["abbcd", "ebbfg"], 2), (["abbcd", "efgbb"], 2), (["abcbd", "efgfh"], 1)],
    ids=["grouped", "within two", "within one and at the end of another", "scattered"],
)
def test_a_query_is_scored_where_it_is_read_only_if_it_is_whole(spark, partitions, jobs):
    from evalkit.spark import driver

    rows = [(query, f"d{place}", float(place % 3)) for place, query in enumerate("".join(partitions))]
    qrels = [(query, doc, place % 2) for place, (query, doc, _) in enumerate(rows) if query != "c"] + [("z", "d", 1)]
    frames = [
        spark.createDataFrame(spark.sparkContext.parallelize(each, 2), ["qid", "docno", value])
        for each, value in ((rows, "score"), (qrels, "relevance"))
    ]
    with mock.patch.object(driver, "Job", wraps=driver.Job) as job:
        remote = on_spark(*frames, MEASURES, ties="file")
    assert_equal(remote, evalkit.score(*(frame.toArrow() for frame in frames), MEASURES, ties="file"))
    assert job.call_count == jobs


def test_every_measure_on_scattered_subtopic_qrels(spark, tables):
    run, qrels = tables[0].filter(np.asarray(tables[0]["qid"]) != 7), tables[1]
    qrels = pyarrow.concat_tables(
        qrels.append_column("subtopic", [[subtopic] * len(qrels)]).set_column(2, "relevance", [grades])
        for subtopic, grades in enumerate(np.random.default_rng(1).integers(0, 3, (2, len(qrels))))
    )
    names = [names_of(definition)[0] for definition in built_in()]
    frames = spark.createDataFrame(run).repartition(3), spark.createDataFrame(qrels).repartition(2)
    remote, local = on_spark(*frames, names, duplicates="best"), evalkit.score(run, qrels, names, duplicates="best")
    assert remote.summary == pytest.approx(local.summary, rel=1e-9)


@pytest.mark.usefixtures("spark")
def test_a_models_labels_are_counted(write):
    run, qrels = write("run.txt", "q Q0 a 1 2 r\nq Q0 b 2 1 r\n"), write("qrels.txt", "q 0 a 0\nq model=m b 1\n")
    scores = evalkit.spark.score(str(run), str(qrels), "RR")
    assert scores.summary == {"RR": 0.5}
    assert scores.notices == [f"the qrels are model-labelled: a model gave 1 of the labels in {qrels}"]


@pytest.mark.usefixtures("spark", "ir_datasets_home")
def test_trec_text_and_an_ir_datasets_id():
    arguments = str(shared_data("trec-dl-2019/runs/ICT-BERT2.gz")), "msmarco-passage/trec-dl-2019"
    assert_equal(on_spark(*arguments), evalkit.score(*arguments))


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("1 Q0 a 1 2 s\n1 Q0 b 2 nan s\n", r"line \[1 Q0 b 2 nan s\]: the score is not a number"),
        ("1 Q0 a 1 2 s\n9 Q0 b 1 2 s\n9 Q0 b 2 1 s\n", "document b, query 9: retrieved twice"),
        ("1 Q0 a 1 2 s\n1 Q0 b 2 3 s\n", "as distances do"),
        (b"1 Q0 caf\xe8 1 2 s\n", "not UTF-8"),
        ("1 Q0 x\u00a0y 1 2 s\n1 Q0 x\u00a0y 2 1 s\n", "retrieved twice"),
        ("1 Q0 a 1 2 s\n1 Q0 a 1 2 t\n", "several systems, such as s and t"),
        ("2 Q0 a 1 2 s\n", "no query id is in both"),
        ("1 Q0 a 1 2 s\n", "no grade reaches rel=2"),
    ],
)
@pytest.mark.usefixtures("spark")
def test_refusals(write, run, cause):
    with pytest.raises(InputError, match=cause):
        on_spark(write("run.txt", run), write("qrels.txt", "1 0 a 1\n"), "AP(rel=2)")


@pytest.mark.usefixtures("spark")
def test_an_executor_is_killed_in_the_middle_of_the_job(paths, tmp_path, monkeypatch):
    marker = tmp_path / "killed"
    monkeypatch.setattr("evalkit.measures.registry._DEFINITIONS", dict(definitions()))
    monkeypatch.setattr("evalkit.measures.registry._SPELLINGS", dict(evalkit.measures.registry.spellings()))

    @measure("Length", bounds=(0, np.inf))
    def length(ranking):
        """The ranking's length. The first call takes its executor down, and the shuffled data with it."""
        # Only one task can make the folder, however many get here at once.
        with suppress(FileExistsError):
            marker.mkdir()
            executor = next(each for each in psutil.Process().parents() if each.name() == "java")
            (marker / "command").write_text(" ".join(executor.cmdline()))
            executor.kill()
            os._exit(1)
        return ranking.retrieved

    remote = on_spark(*paths, [*MEASURES, "Length"], duplicates="best")
    assert "ExecutorBackend" in (marker / "command").read_text()
    assert_equal(remote, evalkit.score(*paths, [*MEASURES, "Length"], duplicates="best"))


def test_direction_is_judged_on_whole_queries_and_a_column_may_have_a_dot(spark):
    qrels = spark.createDataFrame([("1", "b", 1), ("2", "b", 1)], ["qid", "docno", "relevance"])

    def with_a_row_to_a_partition(scores):
        rows = spark.sparkContext.parallelize([("1", "a", scores[0], 1), ("1", "b", scores[1], 2)], 2)
        run = spark.createDataFrame(rows, ["u.x", "docno", "score", "rank"])
        return on_spark(run, qrels, "RR", run_columns={"query": "u.x"})

    assert with_a_row_to_a_partition([2.0, 1.0]).summary == {"RR": 0.25}
    with pytest.raises(InputError, match="as distances do"):
        with_a_row_to_a_partition([1.0, 2.0])


def test_tasks_share_out_the_row_groups_of_a_folder(spark, tables, tmp_path, monkeypatch):
    run, options = tables[0], {"duplicates": "best", "ties": "file"}
    for number, part in enumerate([run[:100_000], run[:0], run[100_000:100_010], run[100_010:]]):
        pyarrow.parquet.write_table(part, tmp_path / f"part {number}.parquet", row_group_size=30_000)
    monkeypatch.setattr("evalkit.spark.row_groups._TASK_BYTES", 700_000)
    qrels = spark.createDataFrame(tables[1])
    assert_equal(on_spark(tmp_path, qrels, MEASURES, **options), evalkit.score(*tables, MEASURES, **options))
    pyarrow.parquet.write_table(run[:1].drop_columns("score"), tmp_path / "part 4.parquet")
    with pytest.raises(InputError, match=r"part 4\.parquet: lacks the column score"):
        on_spark(tmp_path, qrels, MEASURES, **options)


@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize(("marker", "cause"), [("_temporary", "has not finished"), ("_delta_log", "is a Delta table")])
def test_a_folder_whose_files_are_not_its_table_is_refused(write, tmp_path, marker, cause):
    (tmp_path / "run" / marker).mkdir(parents=True)
    evalkit.write_run({"q": {"a": 1}}, tmp_path / "run" / "part-0.parquet")
    for path in (tmp_path / "run", (tmp_path / "run").as_uri(), tmp_path / "ru*"):
        with pytest.raises(InputError, match=cause):
            on_spark(path, write("qrels.txt", "q 0 a 1\n"), "RR")


@pytest.mark.usefixtures("spark")
def test_a_type_that_spark_cannot_read_is_named(write, tmp_path):
    run = pyarrow.table({"qid": ["q"], "docno": pyarrow.array([bytes(16)], pyarrow.uuid()), "score": [1.0]})
    pyarrow.parquet.write_table(run, tmp_path / "run.parquet")
    with pytest.raises(InputError, match=r"UUID.*evalkit convert"):
        on_spark(tmp_path / "run.parquet", write("qrels.txt", "q 0 a 1\n"), "RR")


def test_a_column_may_stand_in_the_names_of_folders(spark, write, tmp_path):
    run = pyarrow.table({"qid": ["a", "a", "b"], "docno": ["x", "y", "x"], "score": [2, 1, 1]})
    pyarrow.parquet.write_to_dataset(run, tmp_path / "run", ["qid"])
    assert on_spark(tmp_path / "run", write("qrels.txt", "a 0 y 1\nb 0 x 1\n"), "RR").summary == {"RR": 0.75}


RANKINGS = {1: list(range(1000)), 2: [5, 7, 6], 3: [], 4: None, 5: [1], 6: [9]}
RELEVANT = {"user": [1, 2, 3, 4, 5, 7], "items": [[3, 999], [6], [1], [1], [], [1]]}


def with_numbers(form):
    """The numbers fall along each list, but for a first document that they put last."""
    return [docs and [form(doc, -at if at else -2000) for at, doc in enumerate(docs)] for docs in RANKINGS.values()]


@pytest.mark.parametrize(
    ("columns", "ranks"),
    [
        ({"items": list(RANKINGS.values())}, (4, 3)),
        ({"recommendations": with_numbers(lambda doc, score: {"movieId": doc, "rating": float(score)})}, (3, 2)),
        ({"hits": with_numbers(lambda doc, score: {"id": str(doc), "distance": -score})}, (3, 2)),
        ({"items": list(RANKINGS.values()), "scores": with_numbers(lambda _, score: score)}, (3, 2)),
    ],
    ids=["ids", "ALS", "distances", "scores beside"],
)
def test_a_row_per_query_with_a_list(spark, columns, ranks):
    run, qrels = pyarrow.table({"user": list(RANKINGS), **columns}), pyarrow.table(RELEVANT)
    remote = on_spark(spark.createDataFrame(run), spark.createDataFrame(qrels), ["RR", "AP", "NumRet"])
    assert remote.summary["RR"] == pytest.approx((1 / ranks[0] + 1 / ranks[1]) / 5)
    assert_equal(remote, evalkit.score(run, qrels, ["RR", "AP", "NumRet"]))


@pytest.mark.parametrize("partitions", [1, 2])
@pytest.mark.parametrize(
    ("rows", "names", "cause"),
    [
        ([(1, ["a"]), (1, ["b"])], "user items", "query 1 has more than one list"),
        ([(1, "a", 2, "x"), (1, "b", 1, "y")], "qid docno score system", "several systems, such as x and y"),
    ],
    ids=["lists", "tags"],
)
def test_two_rankings_of_a_query_are_refused(spark, write, rows, names, cause, partitions):
    run = spark.createDataFrame(spark.sparkContext.parallelize(rows, partitions), names.split())
    with pytest.raises(InputError, match=cause):
        on_spark(run, write("qrels.txt", "1 0 a 1\n"), "RR")


def test_what_only_local_scoring_reads_is_refused(spark, write):
    names, qrels = ["qid", "docno", "score", "latency_ms", "error"], write("qrels.txt", "1 0 a 1\n2 0 b 1\n")
    run = spark.createDataFrame([(1, "a", 0.5, 10, ""), (2, "a", 0.5, 20, "")], names)
    assert on_spark(run, qrels, "RR").summary == {"RR": 0.5}
    with pytest.raises(InputError, match="Spark reads no latency"):
        on_spark(run, qrels, "Latency")
    with pytest.raises(InputError, match="Spark matches by id and not by span"):
        on_spark(run, spark.createDataFrame([(1, "a", 0, 9)], ["qid", "docno", "start", "end"]), "RR")
    with pytest.raises(InputError, match="tells of failed queries"):
        on_spark(run.union(spark.createDataFrame([(3, "a", 0.5, 5, "timeout")], names)), qrels, "RR")


def test_one_data_frame_as_both_sides_needs_two_columns(spark):
    rows = spark.createDataFrame([(1, "a", 2, 0), (1, "b", 1, 1)], ["user", "item", "score", "clicked"])
    with pytest.raises(InputError, match="score and clicked could each be the grade"):
        on_spark(rows, rows, "RR")
    titled = rows.withColumnRenamed("clicked", "title")
    with pytest.raises(InputError, match="both the run and the qrels"):
        on_spark(titled, titled, "RR")
    both = spark.createDataFrame([(1, ["a", "b"], ["b"])], ["user", "prediction", "label"])
    assert on_spark(both, both, "RR", run_columns="doc=prediction", qrels_columns="doc=label").summary == {"RR": 0.5}


@pytest.mark.usefixtures("spark")
def test_tags_may_differ_where_ranks_do(write):
    run = write("run.txt", "# a remark\n# another one\n1 Q0 b 1 2 x\n 1 Q0 a 2 1 y\n")
    assert on_spark(run, write("qrels.txt", "1 0 a 1\n"), "RR").summary == {"RR": 0.5}


@pytest.mark.usefixtures("configured")
def test_the_command(write):
    files = write("run.txt", "1 Q0 b 1 2 s\n1 Q0 a 2 1 s\n"), write("qrels.txt", "1 0 a 1\n2 0 a 1\n")
    command = [
        sys.executable,
        "-m",
        "evalkit",
        "score",
        *files,
        "-mRR",
        "--spark=local[1]",
        "--per-query",
        "--format=json",
    ]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert result["summary"] == {"RR": 0.25}
    assert result["per_query"] == {"1": {"RR": 0.5}, "2": {"RR": 0}}


@pytest.mark.parametrize("name", ["antique", "bright", "trec-diversity", "codesearchnet"])
def test_the_rules_of_a_collection_hold(spark, name, monkeypatch, write):
    (case := next(each for each in CASES if each.convention == name)).install(monkeypatch)
    run, qrels = write("run", case.run_text()), write("qrels", case.qrels_text())
    assert_values(
        case,
        lambda named: (on_spark(run, qrels, named, convention=name) if named else on_spark(run, case.dataset)).summary,
    )


@pytest.mark.parametrize("seed", range(7))
def test_the_vetoes_are_those_of_local_scoring(spark, seed):
    run, qrels, expected = everywhere.made_up(seed)
    judged = {query: list(docs.items()) for query, docs in qrels.items()}
    frames = [spark.createDataFrame(pyarrow.table(everywhere.columns(each))) for each in (run, judged)]
    assert everywhere.outcome(lambda *sides: on_spark(*sides, "RR").summary["RR"], *frames) == expected


@pytest.mark.parametrize(
    ("run", "qrels", "options"),
    [
        ({"qid": ["q"] * 3, "docno": list("abc"), "score": [0.1, 0.2, 0.3]}, {"label": [1, None, 1]}, {}),
        ({"qid": ["q"] * 3, "docno": list("abc"), "score": [3.5, 1.5, 2.5], "rank": [1, 2, 3]}, {"rel": [1, 0, 1]}, {}),
        (
            {"qid": ["q"] * 3, "docno": list("abc"), "score": [0.5] * 3, "name": list("xyz")},
            {"label": ["Exact", "Off", "exact"]},
            {"grades": "Exact=2,Off=0"},
        ),
        (
            {"qid": ["q"], "hits": [{"hits": [{"_id": doc, "_score": at + 0.5} for at, doc in enumerate("ba")]}]},
            {"label": [1, 0, 1]},
            {},
        ),
    ],
    ids=["a few rises and an empty grade", "ranks that disagree", "ties and words", "responses"],
)
def test_notices_and_readings_are_those_of_local_scoring(spark, run, qrels, options):
    tables = pyarrow.table(run), pyarrow.table({"qid": ["q"] * 3, "docno": list("aba")} | qrels)
    remote, local = (
        on_spark(*map(spark.createDataFrame, tables), "RR", **options),
        evalkit.score(*tables, "RR", **options),
    )
    assert (remote.summary, remote.notices) == (local.summary, local.notices)
    assert remote.to_dict()["inputs"] == local.to_dict()["inputs"]


@pytest.mark.parametrize(("undrawn", "judged"), [(40, 0.9), (1, 1.0)])
def test_all_the_qrels_decide_whether_they_are_a_sample(spark, write, undrawn, judged):
    """Alone, the batch with a stray -1 would look like a sample, and one with no 0 would not."""
    rows = [f"q{n} 0 a 1\nq{n} 0 b {-1 if n < undrawn else 0 if n == 199 else 1}\n" for n in range(200)]
    qrels = write("qrels.txt", "".join(rows))
    run = write("run.txt", "".join(f"q{n} Q0 a 1 2.5 r\nq{n} Q0 b 2 1.5 r\n" for n in range(200)))
    scores = evalkit.spark.score(str(run), str(qrels), ["AP", "Judged@10"])
    assert scores.summary["Judged@10"] == pytest.approx(judged)
    assert scores.notices == evalkit.score(run, qrels, ["AP", "Judged@10"]).notices
    assert len(scores.notices) == (judged < 1)


def test_strata_reach_the_executors(spark, write):
    from tests.measures.test_inferred import EXPECTED, QRELS, RUN

    run = write("run.txt", "".join(f"q Q0 {doc} {rank} {9.5 - rank} r\n" for rank, doc in enumerate(RUN["q"], 1)))
    scores = evalkit.spark.score(str(run), str(write("qrels.txt", QRELS)), list(EXPECTED))
    assert scores.summary == pytest.approx(EXPECTED, rel=1e-4)
