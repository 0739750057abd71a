import gzip
import json
import subprocess
import sys

import pytest

import evalkit
from evalkit import InputError, LimitError
from evalkit.inputs import files, formats, lines
from evalkit.inputs import text_fields as fields
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats import _json_members as json_members
from evalkit.inputs.id_lists import read_id_list, read_id_pairs
from evalkit.inputs.objects import dicts
from tests.inputs.support import EXPECTED, QRELS, RUN, RUN_ROWS, file, parquet_bytes, qrels_text, run_text

TREC = run_text("{q} Q0 {d} {r} {s} mine")
LISTS = {"qid": list(RUN), "doc_ids": [list(docs) for docs in RUN.values()]}


def scramble(pair):
    """Neither the best document first, nor the worst."""
    return pair[0] not in ("b", "NA")


RUNS = {
    "TREC": TREC,
    "TREC from PowerShell": TREC.replace("\n", "\r\n").encode("utf-16"),
    "TREC in UTF-16 with no mark": TREC.encode("utf-16-le"),
    "TREC with CR": TREC.replace("\n", "\r"),
    "TREC with decimal commas": TREC.replace(".", ","),
    "TREC under a header": "My run\nqid Q0 docno rank score tag\n" + TREC,
    "TREC under long comments": "# a b c d e f\n" * 1000 + TREC,
    "TREC with no tag": run_text("{q} Q0 {d} {r} {s}"),
    "TREC with commas": run_text("{q},Q0,{d},{r},{s},mine"),
    "TREC with commas and spaces": run_text("{q}, Q0, {d}, {r}, {s}, mine"),
    "TREC with no ranks": run_text("{q} Q0 {d} - {s} mine"),
    "MS MARCO": run_text("{q}\t{d}\t{r}"),
    "MS MARCO from 0, with spaces": run_text("{q} {d} {r0}"),
    "three columns with scores": run_text("{q}\t{d}\t{s}"),
    "two columns": run_text("{q}\t{d}"),
    "ColBERT": run_text("{q}\t{d}\t{r}\t{s}"),
    "ir_measures": run_text("{q},{d},{s}", "query_id,doc_id,score\n"),
    "PyTerrier": run_text("{r},{q},{r},{d},{r0},{s},some text", ",qid,docid,docno,rank,score,query\n"),
    "ranks under a header": run_text("{r};{d};{q}", "Rank;Doc ID;Topic\n"),
    "distances under a header": run_text("{q},{d},{dist}", "query,doc,distance\n"),
    "JSON": json.dumps(RUN, indent=1),
    "JSON lists": json.dumps({query: list(docs) for query, docs in RUN.items()}),
    "JSON pairs": json.dumps({query: list(docs.items()) for query, docs in RUN.items()}),
    "JSON hits": json.dumps(
        {q: [{"_id": d, "_score": s} for d, s in sorted(RUN[q].items(), key=scramble)] for q in RUN}
    ),
    "JSON with quoted scores": json.dumps({q: {d: str(s) for d, s in RUN[q].items()} for q in RUN}),
    "JSON, a query to a line": "\n".join(json.dumps({query: docs}) for query, docs in RUN.items()),
    "JSON records": json.dumps([{"q_id": q, "doc_id": d, "score": s} for q, d, _, s in RUN_ROWS]),
    "JSON columns": json.dumps(dict(zip(["qid", "docno", "rank", "score"], zip(*RUN_ROWS, strict=True), strict=True))),
    "JSON Lines": run_text('{{"meta": {{}}, "query_id": "{q}", "doc_id": "{d}", "score": {s}}}'),
    "JSON Lines with lists": "\n".join(json.dumps({"docs": list(RUN[q]), "qid": q, "text": "?"}) for q in RUN),
    "JSON Lines with objects": "\n".join(json.dumps({"qid": q, "results": RUN[q]}) for q in RUN),
    "Parquet with lists": parquet_bytes(LISTS | {"scores": [list(docs.values()) for docs in RUN.values()]}),
}
QRELS_FILES = {
    "MS MARCO": qrels_text("{q}\t0\t{d}\t{g}"),
    "BEIR": qrels_text("{q}\t{d}\t{g}", "query-id\tcorpus-id\tscore\n"),
    "three columns": qrels_text("{q} {d} {g}"),
    "ir_measures": qrels_text("{q},{d},{g},0", "query_id,doc_id,relevance,iteration\n"),
    "PyTerrier": qrels_text("{q},{d},{g}", "qid,docno,label\n"),
    "pairs": "user,item\nq1,b\nq2,d\n",
    "JSON": json.dumps(QRELS),
    "JSON sets": '{"q1": ["b"], "q2": ["d"]}',
    "LETOR": qrels_text("{g} qid:{q} 1:0.5 2:1 #docid = {d}"),
}


@pytest.fixture(params=["whole", "in small blocks"])
def blocks(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(fields, "BLOCK_BYTES", 30)
        monkeypatch.setattr(lines, "BLOCK_BYTES", 20)
        monkeypatch.setattr(json_members, "_BLOCK_CHARACTERS", 3)
        monkeypatch.setattr(dicts, "BLOCK_ROWS", 2)


@pytest.mark.parametrize("layout", RUNS)
def test_runs(layout, blocks):
    assert evalkit.score(file(RUNS[layout]), QRELS, "RR").per_query == EXPECTED


@pytest.mark.parametrize("layout", QRELS_FILES)
def test_qrels(layout, blocks):
    assert evalkit.score(RUN, file(QRELS_FILES[layout]), "RR").per_query == EXPECTED


def test_between_tabs_an_id_may_hold_spaces():
    assert evalkit.load_qrels(file("iphone 12\td1\t1\n")).to_dict() == {"iphone 12": {"d1": 1}}
    assert evalkit.load_qrels(file("1 0\td1\t1\n")).to_dict() == {"1": {"d1": 1}}


def test_between_spaces_an_id_may_hold_a_separator():
    assert evalkit.load_qrels(file("1 a|1 1\n1 b|2 0\n")).to_dict() == {"1": {"a|1": 1, "b|2": 0}}
    assert evalkit.load_run(file("1 a 0,9\n1 b 0,5\n")).to_dict() == {"1": {"a": 0.9, "b": 0.5}}


def test_interleaved_ranks(blocks):
    rows = sorted(run_text("{q}\t{d}\t{r}").splitlines(keepends=True), key=lambda line: line[-2])
    assert evalkit.score(file("".join(rows)), QRELS, "RR").per_query == EXPECTED


LONG = [(f"d{number}", number) for number in range(1, 13)]


def rising(line, header=""):
    return header + "".join(line.format(d=doc, up=rank / 20, down=1 - rank / 20) + "\n" for doc, rank in LONG)


PAIRS = [[doc, rank / 20] for doc, rank in LONG]


@pytest.mark.parametrize(
    ("run", "cause", "settled_by"),
    [
        ("1 Q0 d1 1 0.1 s\n1 Q0 d2 2 0.4 s\n", "scores rise with the rank", "distance"),
        ("1 Q0 d2 2 0.4 s\n1 Q0 d1 1 0.1 s\n", "scores rise with the rank", "rank"),
        (rising("1\t{d}\t{up}"), "scores rise from row to row", "distance"),
        ("1\td1\t2\n1\td2\t1\n", "could be a rank or a score", "score"),
        ("1\td1\t1\n1\td2\t3\n", "could be a rank or a score", "rank"),
        ("1\td2\t2\n1\td3\t3\n1\td1\t1\n", "could be a rank or a score", "rank"),
        ("1\td2\t2.0\n1\td1\t1e0\n1\td3\t3.0\n", "could be a rank or a score", "rank"),
        ("qid,docno,distance,rank\n1,d1,0.9,1\n1,d2,0.2,2\n", "distances fall with the rank", "score"),
        ("qid,docno,score\n" + "".join(f"1,{doc},{rank}\n" for doc, rank in LONG), "scores rise", "file"),
        (json.dumps({"1": dict(LONG)}), "scores rise", "rank"),
        (rising("1,{d},{up}", "qid,docno,score\n"), "scores rise", "distance"),
        (rising("1,{d},{down}", "qid,docno,distance\n"), "distances fall", "score"),
        (rising("1 Q0 {d} 0 {up} s"), "scores rise from row to row", "distance"),
        (json.dumps({"1": PAIRS}), "scores rise", "distance"),
        (
            json.dumps({"qid": 1, "docs": list(dict(PAIRS)), "scores": list(dict(PAIRS).values())}),
            "scores rise",
            "distance",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_could_be_upside_down_is_refused_until_an_option_settles_it(run, cause, settled_by):
    with pytest.raises(InputError, match=f"{cause}.*rank_by="):
        evalkit.score(file(run), {"1": {"d1": 1}}, "RR")
    assert evalkit.score(file(run), {"1": {"d1": 1}}, "RR", rank_by=settled_by).summary == {"RR": 1}


@pytest.mark.parametrize(
    "run",
    [
        "1\td1\t0.1\n1\td2\t0.4\n",
        "qid,docno,score\n1,d1,.1\n1,d2,.4\n1,d3,.5\n2,d1,.2\n2,d2,.3\n2,d3,.7\n",
        "qid,docno,distance\n1,d1,.9\n1,d2,.4\n1,d3,.3\n1,d4,.2\n1,d5,.1\n",
        '{"1": [["d1", 0.1], ["d2", 0.4], ["d3", 0.5]]}',
        '{"qid": 1, "docs": ["d1", "d2", "d3"], "scores": [0.1, 0.4, 0.5]}',
    ],
)
def test_a_few_steps_the_wrong_way_are_warned_of(run):
    with pytest.warns(evalkit.InputWarning, match="from row to row, as (distance|score)s do"):
        assert evalkit.score(file(run), {"1": {"d1": 1}}, "RR").summary["RR"] < 1


@pytest.mark.parametrize(
    "run",
    [
        "qid,docno,score\n1,d2,0.1\n1,d1,0.4\n",
        "qid,docno,score\n1,d2,0.2\n1,d3,0.3\n1,d1,0.4\n1,d4,0.1\n",
        '{"1": {"d3": 0.1, "d2": 0.4, "d1": 0.5}}',
        '{"1": [{"id": "d3", "rank": 3}, {"id": "d2", "rank": 2}, {"id": "d1", "rank": 1}]}',
    ],
)
def test_rows_in_no_order_are_no_distances(run):
    assert evalkit.score(file(run), {"1": {"d1": 1}}, "RR").summary == {"RR": 1}


def test_a_late_query_that_does_not_count_up_is_refused(monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 20)
    with pytest.raises(InputError, match="in query q3, line 7 do not count up"):
        evalkit.score(file(RUNS["MS MARCO"] + "q3\ta\t17\n"), QRELS)


def test_one_falling_score_shows_that_they_are_scores(blocks):
    run = "".join(f"1 Q0 {doc} {rank} {rank} s\n" for doc, rank in LONG) + "2 Q0 a 1 9 s\n2 Q0 b 2 8 s\n"
    assert evalkit.score(file(run), {"1": {"d12": 1}}, "RR").summary == {"RR": 1}


def test_columns_by_name_and_by_number(cli, write):
    run = write("run.csv", run_text("{s},{d},{q}", "bm25,url,search\n"))
    qrels = write("qrels", qrels_text("{q} {d} {g} 1 0.5"))
    assert "--qrels-columns" in cli("score", run, qrels).err
    options = ["-mRR", "--per-query", "--format=json", "--qrels-columns", "query=1,doc=2,grade=3"]
    assert "--run-columns query=" in cli("score", run, qrels, *options).err
    assert (
        cli("score", run, qrels, *options, "--run-columns=query=Search,doc=url,score=1").json["per_query"] == EXPECTED
    )


@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "mac_roman"])
def test_excels_csv_needs_no_encoding_for_what_is_not_read(encoding, blocks):
    header = "Résultats\r\nqid;requéte;docno;name;score\r\n"
    run = run_text('{q};"café; thé";{d};é{d};{s}\r', header).replace(".", ",")
    assert evalkit.score(file(run.encode(encoding)), QRELS, "RR").per_query == EXPECTED


def test_a_new_format_is_one_file(tmp_path, monkeypatch):
    (tmp_path / "arrows.py").write_text(
        "from evalkit.inputs.objects.dicts import ByQuery\n"
        "def read(file, kind, chosen):\n"
        "    rows = [line.split() for line in file.head().decode().splitlines()]\n"
        "    if all(row[1] == '->' for row in rows):\n"
        "        return ByQuery(file.name, lambda: [(row[0], row[2:]) for row in rows], 'arrows')\n"
    )
    monkeypatch.setattr(formats, "__path__", [str(tmp_path), *formats.__path__])
    qrels, run = file(QRELS_FILES["MS MARCO"]), file("q1 -> a b c\nq2 -> 007 NA d\n")
    scores = evalkit.score(run, qrels, "RR")
    assert (scores.per_query, scores.inputs["run"].format) == (EXPECTED, "arrows")


def test_an_encoding_serves_only_files_that_are_not_utf8():
    qrels = "qid;docno;label\n1;café;1\n".encode("cp1252")
    with pytest.raises(InputError, match=r"line 2: not UTF-8.*encoding="):
        evalkit.load_qrels(file(qrels))
    assert evalkit.score(file("1 Q0 café 1 1 s\n"), file(qrels), "RR", encoding="cp1252").summary == {"RR": 1}


@pytest.mark.parametrize("qrels", ["MS MARCO", "BEIR", "PyTerrier", "LETOR"])
def test_files_in_trec_evals_order(qrels):
    scores = evalkit.score(file(QRELS_FILES[qrels]), file(TREC), "RR")
    assert (scores.per_query, "the run comes first" in scores.notices[0]) == (EXPECTED, True)


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("run", qrels_text("{q} 0 {d} {g}"), "4 columns like TREC qrels"),
        ("qrels", TREC, "6 columns like a TREC run"),
        ("qrels", "".join(f"1\t{doc}\t{rank}\n" for doc, rank in LONG), "like a run's ranks"),
        ("qrels", RUNS["PyTerrier"], "has ranks and scores"),
        ("run", "qid,docno,bm25\n1,a,3\n", "no score column"),
        ("qrels", "qid,docno,stars\n1,a,3\n", "no grade column"),
        ("run", "1,a,0.5\nqid,docno,score\n1,b,0.4\n", "line 1 looks like data"),
        ("run", "1\ta\n1\tb\t2\n1\tc\t3\n", "line 1 has 2 columns"),
        ("run", "qid,docno,score\n1,a,1\n,b,2\n", "line 3: the query id is empty"),
        ("run", "qid,docno,score\n", "empty"),
        ("run", parquet_bytes({"qid": ["1"], "docs": [["abcd"]]}).replace(b"abcd", b"ab\xffd"), "damaged"),
        ("run", "1\ta\tn/a\n1\tb\t0.5\n", "line 1: the score is not a number"),
        ("run", "qid,docno,score\n1,a\0,1\n", "line 2: the document id holds a NUL"),
        ("run", '// mine\n{"1": {"a": 1}}', "cannot start with a comment"),
        ("run", '{"1": {"a": 1,\n"b": }}', "line 2: not valid JSON"),
        ("run", '{"1": {"a": 1}', "the end of the file"),
        ("run", '{"1": {"a": null}}', "document a, query 1: the score is empty"),
        ("qrels", '{"1": {"a": 1, "a": 0}}', "judged both 1 and 0"),
        ("run", parquet_bytes({"qid": [1.0], "docno": ["a"], "score": [1]}), "holds floats"),
        ("run", parquet_bytes({"qid": ["1", "1"], "docno": ["a", None], "score": [2, 1]}), "row 2: the document id"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(kind, content, message):
    with pytest.raises(InputError, match=message):
        getattr(evalkit, f"load_{kind}")(file(content))


@pytest.mark.parametrize(
    "content",
    [
        '{"1": ' + "[" * 100_000,
        '{"qid": 1, "docno": ' + "[" * 100_000,
        '{"1": {"a": ' + "9" * 10_000 + "}}",
        "1 Q0 " + "a" * 100_000 + " 1 1 s\n",
        "qid,docno,score\n1," + "a" * 100_000 + ",1\n",
        gzip.compress(b"1 Q0 a 1 1 s\n" * 1_000_000),
        parquet_bytes({"qid": ["1"] * 100_000, "docno": ["a" * 1000] * 100_000}),
    ],
    ids=["nesting", "nesting in a record", "digits", "line", "id", "gzip bomb", "Parquet bomb"],
)
def test_limits(content, monkeypatch):
    monkeypatch.setattr(files, "_FREE_EXPANSION_BYTES", 1 << 20)
    with pytest.raises(LimitError):
        evalkit.load_run(file(content))


def test_a_bomb_is_refused_from_its_start(monkeypatch):
    monkeypatch.setattr(files, "_FREE_EXPANSION_BYTES", 1 << 20)
    with file(gzip.compress(b"\n" * (1 << 22)) * 10_000).open() as stream, pytest.raises(LimitError, match="expands"):
        stream.read(1 << 29)


def test_a_callers_own_limit_holds_for_parquet():
    content = parquet_bytes({"qid": ["1"] * 1000, "docno": ["a" * 1000] * 1000})
    with pytest.raises(LimitError, match="100,000 bytes"):
        evalkit.load_run(InputFile(content, max_bytes=100_000))


@pytest.mark.parametrize(
    "content",
    [
        "1\n\n# note\n02\n",
        '1\twhat, why\n02\t"how\n',
        "1,what\n02,how\n",
        "text,Query ID\nwhat,1\nhow,02\n",
        '{"_id": "1", "text": "what"}\n{"_id": "02"}\n',
    ],
)
def test_lists_of_ids(content):
    assert read_id_list(file(content)) == ["1", "02"]


def test_a_hashtag_in_a_list_of_ids_is_no_comment():
    assert read_id_list(file("#my topics\n#trec\n1\n###\n")) == ["#trec", "1"]


@pytest.mark.parametrize("content", ["p1\td1\np2\td1\n", "p1 d1\np2 d1\n", "doc_id,chunk_id\nd1,p1\nd1,p2\n"])
def test_pairs_of_ids(content):
    assert [ids.tolist() for ids in read_id_pairs(file(content))] == [["p1", "p2"], ["d1", "d1"]]


@pytest.mark.parametrize(
    ("suffix", "unwanted"), [("txt", "pyarrow"), ("json", "pyarrow"), ("csv", "pandas"), ("parquet", "pyarrow.compute")]
)
def test_a_format_imports_no_more_than_it_needs(tmp_path, suffix, unwanted):
    evalkit.write_run(RUN, run := tmp_path / f"run.{suffix}")
    evalkit.write_qrels(QRELS, qrels := tmp_path / f"qrels.{suffix}")
    code = f"import sys, evalkit; evalkit.score(*sys.argv[1:]); sys.exit({unwanted!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, run, qrels], check=False).returncode == 0
