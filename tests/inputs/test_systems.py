"""Several systems in one file are refused, and tags that differ for other reasons are not."""

import json

import pandas
import pytest

import evalkit
from evalkit import InputError
from evalkit.compat import pytrec_eval
from evalkit.inputs import text_fields as fields
from tests.inputs.support import file, parquet_bytes

QRELS = {"1": {"b": 1}, "2": {"b": 1}}
# Merged by score, b comes second in both queries.
ROWS = [(q, doc, rank, score, "A") for q in "12" for doc, rank, score in [("a", 1, 9.5), ("c", 2, 3.5)]]
ROWS += [(q, doc, rank, score, "B") for q in "12" for doc, rank, score in [("b", 1, 5.5), ("d", 2, 1.5)]]
COLUMNS = ["qid", "docno", "rank", "score", "system"]


def text(line, header="", rows=ROWS):
    return header + "".join(line.format(*row) + "\n" for row in rows)


TREC = "{0} Q0 {1} {2} {3} {4}"
JOINED = {
    "TREC": text(TREC),
    "TREC by query": text(TREC, rows=sorted(ROWS)),
    "TREC by score": text(TREC, rows=sorted(ROWS, key=lambda row: (row[0], -row[3]))),
    "TREC with no ranks": text("{0} Q0 {1} - {3} {4}"),
    "TREC with commas": text("{0},Q0,{1},{2},{3},{4}"),
    **{name: text("{0},{1},{3},{4}", f"qid,docno,score,{name}\n") for name in ("System", "name", "run", "model")},
    "beside a constant tag": text("{0},{1},{3},x,{4}", "qid,docno,score,tag,system\n"),
    "ranks alone": text("{0},{1},{2},{4}", "qid,docno,rank,run_id\n"),
    "JSON Lines": "\n".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) for row in ROWS),
    "Parquet": parquet_bytes(dict(zip(COLUMNS, zip(*ROWS, strict=True), strict=True))),
}


@pytest.mark.parametrize("block_bytes", [30, 1000])
@pytest.mark.parametrize("layout", JOINED)
def test_joined_runs_are_refused(layout, block_bytes, monkeypatch):
    monkeypatch.setattr(fields, "BLOCK_BYTES", block_bytes)
    for read in (evalkit.load_run, lambda run: evalkit.score(run, QRELS, duplicates="best")):
        with pytest.raises(InputError, match=r"query 1 has the rankings of several systems, such as A and B.*tag=none"):
            read(file(JOINED[layout]))


def test_the_option_merges_them_or_names_the_column():
    assert evalkit.score(file(JOINED["TREC"]), QRELS, "RR", run_columns="tag=none").summary == {"RR": 0.5}
    frame = pandas.DataFrame(ROWS, columns=[*COLUMNS[:4], "arm"])
    assert evalkit.score(frame, QRELS, "RR").summary == {"RR": 0.5}
    with pytest.raises(InputError, match="several systems"):
        evalkit.score(frame, QRELS, run_columns="tag=arm")


def test_the_cause_is_named_before_the_duplicates_that_it_brings():
    with pytest.raises(InputError, match="lines 1 and 2: query 1 has the rankings of several systems"):
        evalkit.score(file("1 Q0 b 1 2 A\n1 Q0 b 1 3 B\n"), QRELS)


def test_one_stray_row_deep_in_a_long_run():
    rows = [(query, f"d{rank}", rank, -rank, "A") for query in "123" for rank in range(1, 400)]
    rows.insert(2 * 399, ("2", "b", 1, 5, "B"))
    with pytest.raises(InputError, match="lines 400 and 799: query 2"):
        evalkit.score(file(text(TREC, rows=rows)), QRELS)


@pytest.mark.parametrize(
    "run",
    [
        "1 Q0 a 1 2 fold1\n1 Q0 b 2 1 fold1\n2 Q0 a 1 2 fold2\n2 Q0 b 2 1 fold2\n",
        "1 Q0 a 1 2 dense\n1 Q0 b 2 1 bm25\n2 Q0 a 1 2 bm25\n2 Q0 b 2 1 dense\n",
        "query,item,score,name\n1,a,2,Anvil\n1,b,1,Bell\n2,a,2,Anvil\n2,b,1,Bell\n",
        "query,item,score,system\n1,a,2,\n1,b,1,\n2,a,2,\n2,b,1,\n",
    ],
    ids=["folds", "the source of each document", "names of products", "no names"],
)
def test_one_ranking_to_a_query_is_scored(run):
    assert evalkit.score(file(run), QRELS, "RR").summary == {"RR": 0.5}


@pytest.mark.parametrize(
    "run",
    [
        '{"qid": "1", "docs": ["a"], "system": "A"}\n{"qid": "1", "docs": ["b"], "system": "B"}\n',
        '{"1": {"a": 2.5}, "2": {"a": 1.5}}\n{"1": {"b": 0.5}}\n',
        '{"1": ["a"], "1": ["b"]}',
    ],
)
def test_a_second_list_of_a_query_is_refused(run):
    with pytest.raises(InputError, match="query 1 has more than one list"):
        evalkit.score(file(run), QRELS)


def test_check_lists_it_and_goes_on():
    result = evalkit.check(file(JOINED["TREC"] + "1 Q0 x\n"), QRELS, "RR")
    assert (result.ok, result.counts["systems"], result.counts["malformed"], result.rows) == (False, 1, 1, 8)


def test_the_stand_ins_merge_them_as_the_originals_do(cli, write):
    qrels, run = write("qrels", "1 0 b 1\n2 0 b 1\n"), write("run", JOINED["TREC"])
    assert cli("trec-eval", "-m", "recip_rank", qrels, run).out.split() == ["recip_rank", "all", "0.5000"]
    parsed = pytrec_eval.parse_run(JOINED["TREC"].splitlines())
    assert pytrec_eval.RelevanceEvaluator(QRELS, {"recip_rank"}).evaluate(parsed)["1"] == {"recip_rank": 0.5}
