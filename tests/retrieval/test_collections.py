import gzip
import json
from types import SimpleNamespace

import pytest

import evalkit
from evalkit import InputError
from evalkit.inputs import lines
from evalkit.inputs.id_lists import read_id_list
from tests.retrieval.support import plain_bm25

TEXTS = {"007": "w1 w2 w2", "7": "w2 w3", "x": "w1"}
RECORDS = [{"id": doc, "contents": text} for doc, text in TEXTS.items()]
QUERIES = {"01": "w1 w2"}
EXPECTED = {"01": pytest.approx(plain_bm25(TEXTS, "w1 w2"))}

DOCUMENT_FILES = {
    "beir.jsonl": '{"_id": "007", "title": "w1", "text": "w2 w2", "metadata": {"a": [1]}}\n'
    '{"_id": 7, "text": "w2 w3", "metadata": {"a": "b"}}\n{"_id": "x", "title": "w1", "text": null}\n',
    "pyserini.jsonl.gz": gzip.compress("\n".join(map(json.dumps, RECORDS)).encode()),
    "marco.tsv": '007\tw1 "w2, w2\n7\tw2, w3\nx\tw1\n',
    "tabs.tsv": "# a note\n007\tw1, w2\tw2\r\n\r\n7\tw2, w3\r\nx\t\t\tw1,\r\n",
    "three.tsv": "007\tw1\tw2 w2\n7\tw2\tw3\nx\tw1\t\n",
    "excel.csv": '\ufeffExport;;\r\n\r\nDoc ID;Body;URL\r\n007;"w1\nw2; w2";w3\r\n;;\r\n7;w2 w3;w1\r\nx;w1;w2\r\n',
    "unusual.csv": "id,Title,story\n007,w1,w2 w2\n7,w2,w3\nx,w1,\n",
    "document.csv": "id,document\n007,w1 w2 w2\n7,w2 w3\nx,w1\n",
    "pandas.csv": ",docno,text\n0,007,w1 w2 w2\n1,7,w2 w3\n2,x,w1\n",
}
QUERY_FILES = {
    "plain.tsv": "01\tw1 w2\n",
    "tabs.tsv": "01\tw1\tw2\n",
    "uneven.tsv": "2\tw9\n01\tw1\tw2\n",
    "trailing.tsv": "01\tw1 w2\t\n",
    "reversed.tsv": "w1 w2\t01\n",
    "header.csv": "Query ID,Query\n01,w1 w2\n",
    "terrier.tsv": "query\tqid\nw1 w2\t01\n",
    "beir.jsonl": '{"_id": "01", "text": "w1 w2", "metadata": {}}\n',
    "topics.csv": "num,title,description\n01,w1 w2,w3\n",
}


@pytest.mark.parametrize("name", DOCUMENT_FILES)
def test_documents_as_people_save_them(write, name):
    assert evalkit.search(write(name, DOCUMENT_FILES[name]), queries=QUERIES).to_dict() == EXPECTED


@pytest.mark.parametrize("name", QUERY_FILES)
def test_queries_as_people_save_them(write, name):
    assert evalkit.search(TEXTS, queries=write(name, QUERY_FILES[name])).to_dict() == EXPECTED


def test_reading_options_reach_every_file(cli, write):
    folder = write("c/docs.csv", "id,text\n\u00e9,caf\u00e9\nb,tea\n".encode("cp1252")).parent
    write("c/queries.tsv", "q\tCAF\u00c9\n")
    write("c/qrels.csv", "a,b,c\nq,\u00e9,3\n".encode("cp1252"))
    outcome = cli("features", folder, "--encoding", "cp1252", "--qrels-columns", "query=a,doc=b,grade=c", "--out", "-")
    assert outcome.out.splitlines()[1].startswith("3 qid:q ")


def test_documents_in_memory():
    import pandas

    for source in (RECORDS, pandas.DataFrame(RECORDS), {record["id"]: record for record in RECORDS}):
        assert evalkit.search(source, queries=QUERIES).to_dict() == EXPECTED


def test_a_title_that_only_late_documents_have_is_indexed(write):
    records = [json.dumps({"id": number, "text": "filler " * 50}) for number in range(1000)]
    path = write("docs.jsonl", "\n".join([*records, '{"id": "late", "title": "unicorn", "text": ""}']))
    assert evalkit.search(path, queries={"q": "unicorn"}).docs.tolist() == ["late"]


def test_fields_and_the_query_field_can_be_chosen(write):
    documents, queries = write("d.csv", DOCUMENT_FILES["excel.csv"]), write("q.csv", QUERY_FILES["topics.csv"])
    assert "indexed Body, not URL" in evalkit.search(documents, queries=queries).notices[0]
    run = evalkit.search(documents, queries=queries, fields=["url"], query_field="Description")
    assert run.docs.tolist() == ["007"]


def test_a_beir_folder_gives_the_queries_of_one_split(write):
    folder = write("b/corpus.jsonl", DOCUMENT_FILES["beir.jsonl"]).parent
    write("b/queries.jsonl", '{"_id": "1", "text": "w1"}\n{"_id": "2", "text": "w2"}\n')
    write("b/qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\tx\t1\n")
    write("b/qrels/dev.tsv", "query-id\tcorpus-id\tscore\n2\t7\t1\n2\tgone\t1\n")
    assert evalkit.search(folder).queries.tolist() == ["1"]
    dev = evalkit.search(folder, split="dev")
    assert dev.queries.tolist() == ["2"]
    assert "1 relevant judgment is of documents that" in dev.notices[0]
    with pytest.raises(InputError, match="split= from dev, test"):
        evalkit.search(folder, split="train")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tcat\nb\tdog\na\tcow\n", "line 3: document a is also on line 1"),
        ('{"id": "a", "text": "cat"}\n{"text": "dog"}\n', "line 2: id is empty"),
        ('{"id": "a", "text": "cat"}\n{"id": "b", "text": \n', "line 2"),
        ('{"id": "a", "text": ["cat"]}\n', "column text holds list"),
        ("title,text\nCats,cat\n", "no document id column"),
        ("a\tcat\nb dog\n", "line 2: needs an id and a text"),
        ("id,views\na,3\n", "needs an id and a text"),
        ("id,text\n", "there are no documents"),
        ("id,text\na,the\n", "no word to index"),
    ],
)
def test_bad_documents_get_file_and_cause(write, content, message):
    with pytest.raises(InputError, match=f"docs.*{message}"):
        evalkit.search(write("docs", content), queries={"q": "cat"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\tcat\n1\tdog\n", "line 2: query 1 is also on line 1"),
        ("1 black cat\n2 white dog\n", "an id and a text"),
        ("black cat\nwhite dog\n", "an id and a text"),
        ("query\nblack cat\n", "an id and a text"),
    ],
)
def test_bad_queries_get_file_and_cause(write, content, message):
    with pytest.raises(InputError, match=f"topics.*{message}"):
        evalkit.search({"a": "cat"}, queries=write("topics", content))


def test_a_folder_with_two_corpora_is_refused(write):
    write("c/corpus.tsv", "a\tcat\n")
    with pytest.raises(InputError, match=r"both corpus\.tsv and docs\.csv"):
        evalkit.load_collection(write("c/docs.csv", "id,text\n").parent)


def test_a_dataset_with_no_queries_names_its_parts(ir_datasets_home):
    with pytest.raises(InputError, match=r"has no queries.*msmarco-passage/dev"):
        evalkit.search("msmarco-passage")


@pytest.mark.parametrize("header", ["movieId,story", "MOVIEID,STORY", "article_id,document", "url,story", "name,text"])
def test_an_id_of_another_name_in_the_first_column(write, header):
    file = write("documents.csv", f"{header}\nx,w1\n007,w1 w2 w2\n7,w2 w3\n")
    assert evalkit.search(file, queries=QUERIES).to_dict() == EXPECTED


def test_a_header_in_unusual_words_is_no_document(write):
    rows = "m1,w1 w2\nm2,w2\n"
    with pytest.raises(InputError, match="line 1: movie may be a document or a header; give the file a header of id"):
        evalkit.search(write("documents.csv", f"movie,plot\n{rows}"), queries=QUERIES)
    assert len(evalkit.build_index(write("documents.csv", f"id,text\n{rows}"))) == 2
    assert len(evalkit.build_index(write("documents.csv", f"id,text\nmovie,plot\n{rows}"))) == 3


def test_unnamed_columns_of_queries_can_be_chosen(write):
    with pytest.raises(InputError, match='choose the text with query_field="2"'):
        evalkit.search(TEXTS, queries=(commas := write("q.csv", "01,w1 w2,w3\n")))
    tabs = write("q.tsv", "01\tw1 w2\tw3\n")
    assert "joins the fields 2, 3" in evalkit.search(TEXTS, queries=tabs).notices[0]
    for queries in commas, tabs:
        assert evalkit.search(TEXTS, queries=queries, query_field="2").to_dict() == EXPECTED


def test_the_last_row_counts_as_much_as_the_first(write, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 500)
    years = "id,story,year\n" + "".join(f"d{n},w1,{1000 + n}\n" for n in range(300))
    assert list(evalkit.build_index(write("d.csv", years)).numbers) == ["year"]
    index = evalkit.build_index(write("d.csv", years + "last,w1,unknown\n"))
    assert (index.fields, index.numbers) == (("story", "year"), {})
    queries = "query,question\n" + "".join(f"q{n},w1 w2\n" for n in range(300)) + "w1 w2,w3\n"
    with pytest.raises(InputError, match="query looks like the text"):
        evalkit.search(TEXTS, queries=write("q.csv", queries))
    ids = write("ids", "".join(f"a,{n}\n" for n in range(300)) + "b\n")
    assert read_id_list(ids)[::300] == ["a,0", "b"]


def test_a_dataset_is_indexed_by_its_default_text():
    from ir_datasets.datasets.clinicaltrials import ClinicalTrialsDoc
    from ir_datasets.datasets.cord19 import Cord19FullTextDoc, Cord19FullTextSection
    from ir_datasets.datasets.nyt import NytDoc
    from ir_datasets.formats import TrecDoc

    def indexed(record, **options):
        dataset = SimpleNamespace(docs_iter=lambda: [record], docs_cls=lambda: type(record))
        index = evalkit.build_index(dataset, **options)
        return index.fields, index.terms.tolist()[1:], list(index.numbers)

    paper = Cord19FullTextDoc("a", "w1", "w9", "2020-03-01", "w2", (Cord19FullTextSection("w3", "w4"),))
    assert indexed(paper) == (("title", "body"), ["w1", "w2", "w3", "w4"], ["date"])
    assert indexed(paper, fields=["abstract"])[1] == ["w2"]
    assert indexed(NytDoc("a", "w1", "w2", "<w9>")) == (("headline", "body"), ["w1", "w2"], [])
    assert indexed(TrecDoc("a", "w1", "<w9>")) == (("text",), ["w1"], [])
    # These records have no default text.
    assert indexed(ClinicalTrialsDoc("a", "w1", "w2", "w3", "w4", "w5"))[1] == ["w1", "w2", "w3", "w4", "w5"]


@pytest.mark.parametrize(
    "text", ["Query Number,Question\n01,w1 w2\n2,w9\n", "query,question\n01,w1 w2\n2,w9\n", "w1 w2\t01\nw9\t2\n"]
)
def test_a_query_is_not_taken_for_its_id(write, text):
    assert evalkit.search(TEXTS, queries=write("queries.txt", text)).to_dict() == EXPECTED


@pytest.mark.parametrize("cells", ["w1 w2,w3", "w1,w3"])
def test_a_table_of_texts_with_no_ids_is_refused(write, cells):
    with pytest.raises(InputError, match="query looks like the text"):
        evalkit.search(TEXTS, queries=write("queries.csv", f"query,category\n{cells}\n"))
    with pytest.raises(InputError, match="document looks like the text"):
        evalkit.search(write("documents.csv", f"document,category\n{cells}\n"), queries=QUERIES)


def test_spaces_separate_an_id_from_its_text_only_with_quotes(write):
    quoted = write("r.txt", '"id" "text"\n"007" "w1 w2 w2"\n"7" "w2 w3"\n"x" "w1"\n')
    assert evalkit.search(quoted, queries=QUERIES).to_dict() == EXPECTED
    with pytest.raises(InputError, match="needs an id and a text"):
        evalkit.search(write("lines.txt", "w1 w2 w3\nw2 w1 w1\n"), queries=QUERIES)


@pytest.mark.parametrize("empty", [[], [{}], {}])
def test_a_table_with_no_columns_is_refused(empty):
    with pytest.raises(InputError, match="no document"):
        evalkit.search(empty, queries=QUERIES)


def test_a_usual_id_goes_before_a_first_column(write):
    assert evalkit.search(TEXTS, queries=write("q.csv", "user_id,query,text\nu,01,w1 w2\n")).to_dict() == EXPECTED


def test_the_keys_of_a_dict_are_its_ids():
    documents = {doc: {"doc_id": f"other-{doc}", "text": text} for doc, text in TEXTS.items()}
    assert evalkit.search(documents, queries={"01": {"qid": "9", "query": "w1 w2"}}).to_dict() == EXPECTED
    assert list(evalkit.search({"a": None, "b": "w1"}, queries=QUERIES).to_dict()["01"]) == ["b"]


@pytest.mark.parametrize("function", ["features", "baselines"])
def test_qrels_of_other_documents_are_refused(function):
    with pytest.raises(InputError, match=r"none of its relevant documents \(07\) is among"):
        getattr(evalkit, function)(TEXTS, queries=QUERIES, qrels={"01": {"07": 1, "x": 0}})
