"""A pool as a sheet: safe in a spreadsheet, and qrels again once some grades are filled in."""

import csv
import io
import json
import subprocess

import pytest

import evalkit
from evalkit.judging.pairs import read_pairs
from tests.support import program

TEXTS = {
    "007": "=1+1",
    "1e5": 'two\r\nlines, "quoted";=2+2\ttabbed',
    "1234567890123456789": "- a list",
    "3-4": "naïve 茶 \x1b[0m",
    "MARCH1": "@home",
    "1.10": "'+x",
    "TRUE": "long " * 9000,
    "=cmd": "plain",
    "a;b": "12",
    "42": "#1",
}
pytestmark = pytest.mark.filterwarnings("ignore::evalkit.InputWarning")


@pytest.fixture
def make(cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("coll/corpus.jsonl", "".join(json.dumps({"id": doc, "text": text}) + "\n" for doc, text in TEXTS.items()))
    write("coll/queries.tsv", "01\t+tea -milk\n")
    write("run.json", json.dumps({"01": list(TEXTS)}))

    def sheet(*options):
        done = cli("pool", "run.json", "--collection", "coll", "--out", "sheet.csv", *options)
        assert done.status == 0, done.err
        return rows_of(tmp_path / "sheet.csv")

    return sheet


def rows_of(path):
    return list(csv.reader(io.StringIO(path.read_text(encoding="utf-8-sig"), newline="")))


def saved(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def test_no_cell_is_a_formula_or_too_long(make):
    header, *rows = make()
    assert header == ["query", "doc", "grade", "query_text", "text"]
    assert [cell for row in rows for cell in row if cell[:1] in tuple("=+-@") or ";=" in cell or "\n" in cell] == []
    assert max(len(row[4]) for row in rows) < 32_767
    assert ["01\t", "42", "", "'+tea -milk", "#1"] in rows
    pairs = read_pairs("sheet.csv")
    texts = dict(zip(pairs.docs, pairs.text("text"), strict=True))
    assert texts.keys() == TEXTS.keys()
    assert [texts[doc] for doc in ("007", "1.10", "1e5")] == ["=1+1", "'+x", 'two lines, "quoted"; =2+2 tabbed']


@pytest.mark.parametrize(
    ("separator", "encoding"), [(",", "utf-8-sig"), (";", "utf-8"), ("\t", "utf-16"), (";", "cp1252")]
)
def test_a_half_filled_sheet_is_qrels(make, write, separator, encoding):
    header, *rows = make()
    for row, grade in zip(rows, ["0", "", "2", " "], strict=False):
        row[2] = grade
    write("filled.csv", saved([header, *rows], delimiter=separator).encode(encoding, "replace"))
    qrels = evalkit.load_qrels("filled.csv")
    assert qrels.to_dict() == {"01": {"007": 0, "1234567890123456789": 2}}
    assert qrels.notices == ["filled.csv: 8 rows have no grade and are unjudged"]


def test_a_sample_keeps_its_rows_and_design(make, write):
    header, *rows = make("--method", "sample", "--budget", "6")
    bare = evalkit.pool(["run.json"], method="sample", budget=6).to_pandas()
    assert header == ["query", "doc", "grade", "query_text", "text", "evalkit_sample"]
    assert [row[5] for row in rows] == bare["evalkit_sample"].tolist()
    write("sorted.csv", saved([header, *([*row[:2], len(row[4]), *row[3:]] for row in reversed(rows))]))
    pairs = read_pairs("sorted.csv")
    assert (pairs.docs, pairs.grades.tolist()) == (bare["doc"].tolist()[::-1], [len(row[4]) for row in rows[::-1]])


def test_the_listed_queries_serve_where_a_collection_has_none(make, cli):
    assert "--queries" in cli("pool", "run.json", "--collection", "coll/corpus.jsonl").err
    done = cli(
        "pool", "run.json", "--collection", "coll/corpus.jsonl", "--queries", "coll/queries.tsv", "--format", "json"
    )
    assert done.json["sheet"][0] == {
        "query": "01",
        "doc": "007",
        "grade": None,
        "query_text": "+tea -milk",
        "text": "=1+1",
    }
    assert (
        "also an input" in cli("pool", "run.json", "--collection", "coll", "--out", "coll/queries.tsv", "--force").err
    )


@pytest.mark.peers
def test_libreoffice_changes_no_id_and_runs_no_cell(make, tmp_path):
    before = make()
    # Commas, semicolons and tabs all part cells; UTF-8; dates and the like are detected, and formulas are run.
    reading = "--infilter=CSV:44/59/9,34,76,1,,1033,false,true,false,false,false,0,true"
    writing = ["--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76", "--outdir", "saved"]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run([program("soffice"), profile, "--headless", reading, *writing, "sheet.csv"], check=True, timeout=120)
    assert rows_of(tmp_path / "saved/sheet.csv") == before
    assert sorted(read_pairs("saved/sheet.csv").docs) == sorted(TEXTS)
