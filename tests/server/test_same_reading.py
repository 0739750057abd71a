"""What local scoring makes of a table's layout and of the look of its numbers holds through a server, in each form."""

import json
import uuid

import pyarrow
import pyarrow.parquet
import pytest

import evalkit
from evalkit.v1 import qrels_pb2
from evalkit.v1 import scoring_pb2 as pb
from tests.server.support import refused
from tests.server.test_same_as_local import FORMS, as_if_stored, assert_same, outcome

pytestmark = pytest.mark.server

FRACTIONS = {query: {f"d{doc}": (doc + 1) / 37.3 for doc in range(15)} for query in "ab"}
WHOLES = {query: {f"d{doc}": int(doc < 3) for doc in range(6)} for query in "ab"}


@pytest.fixture
def table(tmp_path):
    def write_table(name, **columns):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(pyarrow.table(columns), path)
        return path

    return write_table


def test_folders_of_parts(client, table, tmp_path):
    """The column that could name subtopics is empty, which matters to no ordinary measure."""
    for query, grades in (("a", [0, 1]), ("b", [2, 0])):
        table(f"run/qid={query}/part-0.parquet", docno=["x", "y"], score=[2.0, 1.0])
        nothing = pyarrow.array([None, None], pyarrow.string())
        table(f"qrels/qid={query}/part-0.parquet", iteration=nothing, docno=["x", "y"], rel=grades)
    run, qrels = tmp_path / "run", str(tmp_path / "qrels")
    local = assert_same(client, run, qrels, FORMS[:3], measures="RR")
    assert json.loads(local[0])["summary"] == {"RR": 0.75}
    client.admin.register_qrels("parts", qrels)
    assert outcome(client.score, run, "parts", "RR") == as_if_stored(local)
    with pytest.raises(evalkit.InputError, match="cannot be sent as one file"):
        client.score(run, qrels, form="file")


def test_lists_of_uuids_as_both_sides(client, table):
    def lists(*numbers):
        ids = pyarrow.array([uuid.UUID(int=number).bytes for number in numbers], pyarrow.uuid())
        return pyarrow.ListArray.from_arrays([0, len(ids)], ids)

    log = table("log.parquet", qid=["a"], retrieved_ids=lists(1, 2), relevant_ids=lists(2))
    assert json.loads(assert_same(client, log, log, measures="RR")[0])["summary"] == {"RR": 0.5}


def test_one_file_as_both_sides_needs_two_columns_in_any_language(stub):
    content = b"qid,docno,score,stars\na,x,2,0\na,y,1,1\n"
    request = pb.ScoreRequest(run={"file": {"content": content}}, qrels={"file": {"content": content}}, measures=["RR"])
    with refused("INVALID_ARGUMENT", "score and stars could each be the grade"):
        stub(request)
    noted = {"file": {"content": content.replace(b"stars", b"title")}}
    with refused("INVALID_ARGUMENT", "both the run and the qrels"):
        stub(pb.ScoreRequest(run=noted, qrels=noted))
    request.qrels.file.reading.qrels_columns = "grade=stars"
    assert stub(request).scores.summary["RR"] == 0.5


def test_a_run_s_columns_outweigh_numbers_that_look_like_grades(client, write, tmp_path):
    evalkit.write_run(WHOLES, certain := tmp_path / "certain.txt")
    assert "nDCG@5" in assert_same(client, certain, FRACTIONS, measures="nDCG@5")[1]
    doubtful = write("doubtful.json", json.dumps(WHOLES))
    for runs, text in (([certain, certain], "nDCG@5"), ([certain, doubtful], "the run comes first, but")):
        local = outcome(evalkit.compare, runs, FRACTIONS, "nDCG@5")
        assert text in local[1]
        for form in FORMS:
            assert outcome(client.compare, runs, FRACTIONS, "nDCG@5", form=form) == local


@pytest.mark.parametrize("depth", [15, 6000])
def test_scores_that_rise_are_refused_at_any_size(client, stub, depth):
    run = {query: {f"d{doc}": doc + 0.5 for doc in range(depth)} for query in "ac"}
    assert "as distances do" in assert_same(client, run, WHOLES, FORMS[:3])[1]
    assert "as distances do" not in assert_same(client, run, WHOLES, FORMS[:3], rank_by="score")[0]
    first = pb.ScoreStreamRequest(qrels={"queries": [{"query_id": "a", "doc_ids": ["d1"]}]})
    rankings = [{"query_id": "a", "doc_ids": list(run["a"]), "scores": list(run["a"].values())}]
    with refused("INVALID_ARGUMENT", "as distances do"):
        stub([first, pb.ScoreStreamRequest(run={"rankings": rankings})])
    first.settings.rank_by = "score"
    assert stub([first, pb.ScoreStreamRequest(run={"rankings": rankings})]).scores.counts.scored == 1


def test_one_query_is_vetoed_and_noticed_each_time(stub):
    def ask(*scores):
        ranking = {"query_id": "a", "doc_ids": [f"d{doc}" for doc in range(len(scores))], "scores": scores}
        return stub(pb.ScoreQueriesRequest(run={"rankings": [ranking]}, qrels_name="one", measures=["RR"])).scores

    stub(qrels_pb2.RegisterQrelsRequest(name="one", qrels={"queries": [{"query_id": "a", "doc_ids": ["d1"]}]}))
    for _ in range(3):
        assert [len(ask(*scores).notices) for scores in ((0.1, 0.2), (0.2, 0.1))] == [1, 0]
        with refused("INVALID_ARGUMENT", "as distances do"):
            ask(*range(9))


def test_the_vetoes_on_a_pair_hold_for_rows_that_the_client_read(client, write, stub):
    run = write("run.csv", "qid,docno,page,score\nq,a,99,0.9\n")
    assert "both have the column page" in assert_same(client, run, [{"qid": "q", "docno": "a", "page": 3, "rel": 1}])[1]
    log = [{"qid": "q", "docno": doc, "score": score, "title": "x"} for doc, score in (("a", 2.5), ("b", 1.5))]
    assert "both the run and the qrels" in assert_same(client, log, log, FORMS[:3])[1]
    qrels = {"queries": [{"query_id": "q", "doc_ids": ["a"], "grades": [1.7e9]}]}
    with refused("INVALID_ARGUMENT", "the size of a timestamp"):
        stub(pb.ScoreRequest(run={"rankings": [{"query_id": "q", "doc_ids": ["a"]}]}, qrels=qrels))


def test_ranks_vouch_for_rows_that_are_listed_worst_first(client):
    rows = [{"qid": "a", "docno": f"d{doc}", "rank": 15 - doc, "score": doc + 0.5} for doc in range(15)]
    assert "distances" not in "".join(assert_same(client, rows, WHOLES, FORMS[:3])[:2])
