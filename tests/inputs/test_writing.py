import csv
import gzip
import json

import numpy as np
import pandas
import pytest
import pytrec_eval
from hypothesis import assume, given
from hypothesis import strategies as st

import evalkit
from evalkit import InputError
from evalkit.inputs.formats import format_names
from tests.inputs.support import EXPECTED, QRELS, QRELS_ROWS, RUN, RUN_ROWS, qrels_text, run_text


@pytest.mark.parametrize("format", format_names())
@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_every_format_and_compression_scores_the_same(tmp_path, format, suffix):
    evalkit.write_run(RUN, run := tmp_path / f"run{suffix}", format=format)
    evalkit.write_qrels(QRELS, qrels := tmp_path / f"qrels{suffix}", format=format)
    assert evalkit.score(run, qrels, "RR").per_query == EXPECTED


def test_other_tools_read_what_is_written(tmp_path):
    for suffix in ("txt", "json", "csv", "parquet", "jsonl"):
        evalkit.write_run(RUN, tmp_path / f"run.{suffix}")
        evalkit.write_qrels(QRELS, tmp_path / f"qrels.{suffix}")
    assert pytrec_eval.parse_run((tmp_path / "run.txt").read_text().splitlines()) == RUN
    assert pytrec_eval.parse_qrel((tmp_path / "qrels.txt").read_text().splitlines()) == QRELS
    assert json.loads((tmp_path / "run.json").read_text()) == RUN
    assert [tuple(json.loads(line).values()) for line in (tmp_path / "run.jsonl").read_text().splitlines()] == RUN_ROWS
    assert list(pandas.read_parquet(tmp_path / "qrels.parquet").itertuples(index=False)) == QRELS_ROWS
    assert (tmp_path / "qrels.csv").read_text() == qrels_text("{q},{d},{g}", "query_id,doc_id,relevance\n")


IDS = st.text("ab1 \t\n\r\"',;|#=-+@({[\\é\xa0\ufeff", min_size=1, max_size=4) | st.sampled_from(
    ["q", "item", "0", "Q0"]
)
SCORES = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize("format", format_names())
@given(run=st.dictionaries(IDS, st.dictionaries(IDS, SCORES, min_size=1, max_size=3), min_size=1, max_size=3))
def test_a_run_reads_back_exactly_or_is_refused(tmp_path, format, run):
    # With no header, the line `item 0 1` is also what pandas writes above an array. The next test has that case.
    assume(format != "msmarco" or "0" not in run.get("item", ()))
    try:
        evalkit.write_run(run, path := tmp_path / "run", format=format, force=True)
    except InputError as error:
        refusal = str(error)
    else:
        back = evalkit.load_run(path).to_dict()
        order = {q: sorted(docs, key=lambda d: (docs[d], d.encode()), reverse=True) for q, docs in run.items()}
        assert {query: list(docs) for query, docs in back.items()} == order
        assert format == "msmarco" or back == run
        return
    assert "cannot hold" in refusal
    assert format not in ("json", "jsonl", "parquet")


def test_a_first_line_that_could_be_a_header_is_not_dropped(tmp_path):
    evalkit.write_run({"item": ["0"], "other": ["a"]}, tmp_path / "run", format="msmarco")
    with pytest.raises(InputError, match="no query column among item, 0, 1"):
        evalkit.load_run(tmp_path / "run")


def test_an_order_survives_tied_or_missing_scores(tmp_path):
    evalkit.write_run((np.array([[1, 3, 2]]), np.ones((1, 3))), tmp_path / "tied")
    evalkit.write_run({"0": ["1", "3", "2"]}, tmp_path / "listed")
    expected = "0 Q0 1 1 3 evalkit\n0 Q0 3 2 2 evalkit\n0 Q0 2 3 1 evalkit\n"
    assert (tmp_path / "tied").read_text() == (tmp_path / "listed").read_text() == expected


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    evalkit.write_qrels({"=1+1": {"-dQw4": 1, "+cmd|x": 1}}, path := tmp_path / "qrels.csv")
    assert [row[:2] for row in csv.reader(path.read_text().splitlines()[1:])] == [
        ["'=1+1", "-dQw4"],
        ["'=1+1", "'+cmd|x"],
    ]
    assert evalkit.load_qrels(path).to_dict() == {"=1+1": {"-dQw4": 1, "+cmd|x": 1}}


@pytest.mark.parametrize(
    ("run", "name", "options", "message"),
    [
        ({"red shoes": {"a": 1}}, "out.txt", {}, "trec cannot hold the query id red shoes"),
        ({"q": {"a": -np.inf}}, "out.json", {}, "infinite"),
        ({"q": ["a", "a"]}, "out.txt", {}, "retrieved twice"),
        ({"q": {}}, "out.txt", {}, "no row"),
        (RUN, "out.txt", {"tag": "my run"}, "one word"),
        (RUN, "out.csv", {"tag": "mine"}, "is the last column of TREC text"),
        (RUN, "out.xlsx", {}, "cannot write .xlsx"),
    ],
)
def test_a_refusal_leaves_no_file(tmp_path, run, name, options, message):
    with pytest.raises(InputError, match=message):
        evalkit.write_run(run, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_convert_sorts_cuts_and_keeps_the_tag(cli, write, tmp_path):
    run = write("run.txt", "1 Q0 a 0 1.5 mine\n1 Q0 b 0 1.5 mine\n1 Q0 c 0 0.1 mine\n1 Q0 d 0 7 mine\n")
    assert cli("convert", run, out := tmp_path / "out.gz", "--depth", 3).status == 0
    assert gzip.decompress(out.read_bytes()) == b"1 Q0 d 1 7 mine\n1 Q0 b 2 1.5 mine\n1 Q0 a 3 1.5 mine\n"
    assert "--force" in cli("convert", run, "--out", out).err
    assert "also an input" in cli("convert", run, run, "--force").err


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("qid,docno,rank,score,text,latency_ms\n1,a,1,0.5,tides,12\n", "text, latency_ms"),
        ('{"qid": 1, "hits": [{"id": "a", "score": 0.5, "text": "tides"}]}\n', "hits.text"),
        ("qid,docno,relevance,text\n1,a,1,tides\n", "text"),
        ("qid,docno,rank,score,start,end,remark\n1,a,1,0.5,0,9,fine\n", None),
    ],
)
def test_convert_names_the_texts_and_times_that_it_leaves_out(write, tmp_path, recwarn, text, left_out):
    notices = evalkit.convert(write("in", text), tmp_path / "out.jsonl")
    assert [str(each.message) for each in recwarn if each.category is evalkit.InputWarning] == notices
    assert [notice.partition("; left out ")[2] for notice in notices] == ([left_out] if left_out else [])


def test_convert_asks_what_it_cannot_tell(cli, write):
    path = write("in.json", json.dumps(QRELS))
    assert "--kind" in cli("convert", path).err
    assert cli("convert", path, "--kind", "qrels").out == qrels_text("{q} 0 {d} {g}")
    assert cli("convert", write("run.json", json.dumps(RUN)), "--to", "msmarco").out == run_text("{q}\t{d}\t{r}")


def test_convert_takes_a_column_that_counts_up_for_ranks(cli, write):
    assert cli("convert", write("in", "1\ta\t1\n1\tb\t2\n")).out == "1 Q0 a 1 2 evalkit\n1 Q0 b 2 1 evalkit\n"
    assert "--kind" in cli("convert", write("pairs", "1\ta\n1\tb\n")).err


def test_convert_keeps_subtopics(cli, write, tmp_path):
    path = write("qrels", text := "1 1 a 1\n1 2 a 0\n1 2 b 1\n")
    assert cli("convert", path, table := tmp_path / "qrels.csv").status == 0
    assert sorted(cli("convert", table).out.splitlines()) == text.splitlines()
    assert "several subtopics" in cli("convert", path, "--to", "json").err
