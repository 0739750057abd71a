"""TREC's topics and documents. The samples are invented, in the layouts that NIST publishes."""

import gzip

import pytest

import evalkit
from evalkit import InputError
from evalkit.comparing.topics import topics_to_show
from evalkit.inputs import lines
from evalkit.inputs.id_lists import read_id_list
from evalkit.retrieval.collections.queries import read_queries
from tests.retrieval.support import plain_bm25

TIPSTER = """<top>
<head> Tipster Topic Description
<num> Number:  051
<dom> Domain: Food
<title> Topic:  plum
jam

<desc> Description:
R&D on tea: is it < 3?

<narr> Narrative:
Not coffee.
<con> Concept(s):
1. fruit
<fac> Factor(s):
<nat> Nationality: any
</fac>
</top>
"""
TOPICS = {
    "Tipster": TIPSTER,
    "from Windows, compressed": gzip.compress(TIPSTER.replace("\n", "\r\n").encode("utf-16")),
    "below a note": "Topics of 1992\n\n" + TIPSTER,
    "Robust": "<top>\n<num> Number: 51\n\n<title>\nplum jam\n\n<desc>\ntea\n</top>\n",
    "Core": "<top>\n<num> Number: 51 </num>\n<title>\nplum jam\n</title>\n<desc> Description:\ntea\n</desc>\n</top>",
    "no title": "<top>\n<num> Number: 51\n<desc> Description:\nplum jam\n</top>",
    "Microblog": "<top>\n<num> Number: MB051 </num>\n<query> plum jam </query>\n<querytime> Tue </querytime>\n</top>",
    "FIRE": "<topics><top lang='en'><num>51</num><title>plum jam</title></top></topics>",
    "CLEF": "<top><num> 51 </num><EN-title> plum jam </EN-title><EN-desc> tea </EN-desc></top>",
    "Web": '<?xml version="1.0"?>\n<!DOCTYPE web [\n<!ELEMENT topic (query)>\n]>\n<web><!-- <topic number="9"> -->\n'
    '<topic number="51" type="faceted">\n<query>plum jam</query><description>tea</description>\n'
    '<subtopic number="1" type="inf">a</subtopic><subtopic number="2" type="nav">b</subtopic></topic></web>',
    "COVID": "<topics><topic number='51'><query>plum &#106;am</query><question>tea</question></topic></topics>",
    "Clinical Trials": '<topics task="trials">\n<topic number="51">\nplum\njam\n</topic>\n</topics>',
    "Clinical Decisions": '<topics><topic number="51" type="test"><note>tea</note>'
    "<description><![CDATA[plum jam]]></description></topic></topics>",
    "Precision Medicine": '<topics><topic number="51"><disease>plum</disease><gene>jam</gene></topic></topics>',
    "Misinformation": "<t><topic><number>51</number><question>tea</question><query>plum jam</query></topic></t>",
    "Genomics": "<TOPICS><TOPIC><ID>51</ID><TITLE>plum jam</TITLE><NEED>tea</NEED></TOPIC></TOPICS>",
    "Web 2010": "51:plum jam\n\n",
    "Web 2009": "wt09-51:plum jam\n",
    "Million Query 2009": "51:4:plum jam\n",
}
DOCUMENTS = """<DOC>
<DOCNO> a </DOCNO>
<BYLINE>w9</BYLINE>
<BODY><HEADLINE><P>w1</P></HEADLINE>
<TEXT type="story">
<!-- w9 -->
<P>w2&amp;w2</P><P>w3&hyph;&#119;4 < w5</P>
</TEXT><TEXT>w6</TEXT></BODY>
</DOC>
<DOC><DOCNO>b</DOCNO><TEXT>w2</TEXT></DOC><doc id="c"><TEXT>w1</TEXT></doc>
<DOC>
<DOCNO>d</DOCNO>
<DOCHDR>
http://w9/
</DOCHDR>
<html><head><title>w1</title><script>w9</script></head><body><a href="w9">w2</a><br>w7</body></html>
</DOC>
<DOC>
<DOCNO>e</DOCNO>
w2 w8
</DOC>
"""
WORDS = {"a": "w1 w2 w2 w3 w4 w5 w6", "b": "w2", "c": "w1", "d": "w1 w2 w7", "e": "w2 w8"}


def texts(source, field=None):
    queries = read_queries(source, field)
    return dict(zip(queries.ids.tolist(), queries.texts.to_pylist(), strict=True))


@pytest.mark.parametrize("layout", TOPICS)
def test_topics_give_texts_and_ids(write, layout):
    topics = write("topics", TOPICS[layout])
    assert texts(topics) == {"51": "plum jam"}
    assert evalkit.score({"51": ["a"]}, {"51": ["a"], "52": ["a"]}, "RR", queries=topics).summary == {"RR": 1}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<queries><query><qid>0001</qid><content>plum</content></query></queries>", {"0001": "plum"}),
        ("<top><num> Number: OHSU1<title> Topical: jam</top>", {"OHSU1": "Topical: jam"}),
        ("1:3:10 to Yuma\n2:re: tea,\tjam\n", {"1": "3:10 to Yuma", "2": "re: tea,\tjam"}),
        ('<?xml version="1.0" encoding="ISO-8859-1"?><topic number="1">th\xe9</topic>'.encode("latin-1"), {"1": "thé"}),
        ("<dbpedia:Jam>\tplum\n", {"<dbpedia:Jam>": "plum"}),
        ("1:2\tplum\n", {"1:2": "plum"}),
    ],
)
def test_what_only_looks_like_a_label_or_a_prefix_stays(write, content, expected):
    assert texts(write("topics", content)) == expected


@pytest.mark.parametrize("ids", [["q1:a", "q1:b"], ["1:1", "2:1"], ["a:b", "c:d"], ["q1:a", "q2"]])
def test_ids_with_colons_are_no_topics(write, ids):
    run = {query: ["a"] for query in ids}
    assert evalkit.score(run, run, "RR", queries=write("ids", "\n".join(ids))).summary == {"RR": 1}


@pytest.mark.parametrize(
    "content",
    [
        "<top>\n<num> Number: 1\n</top><top><num>02</num></top>",
        '<topics><topic number="1"></topic><topic type="x" number="02"/></topics>',
    ],
)
def test_topics_with_no_texts_still_list_ids(write, content):
    assert read_id_list(write("topics", content)) == ["1", "2"]


def test_fields_of_topics_can_be_chosen_and_joined(write):
    topics = write("topics", TIPSTER)
    assert texts(topics, "description") == {"51": "R&D on tea: is it < 3?"}
    assert texts(topics, "title+narrative+concepts") == {"51": "plum jam Not coffee. 1. fruit"}
    medicine = write("medicine", TOPICS["Precision Medicine"])
    assert "joins the fields disease, gene; choose with query_field=" in read_queries(medicine).notices[0]
    assert texts(medicine, "gene") == {"51": "jam"}


def test_titles_in_two_languages_need_a_choice(write):
    topics = write("topics", "<top>\n<num> Number: CH1\n<E-title> tea\n<C-title> 茶\n</top>")
    with pytest.raises(InputError, match='query_field="e-title"'):
        texts(topics)
    assert texts(topics, "e-title") == {"1": "tea"}


def test_topics_serve_wherever_queries_are_named(cli, write):
    topics, qrels = write("c/topics.xml", TIPSTER), write("c/qrels.txt", "51 0 b 1\n")
    write("c/docs.trec", "<DOC><DOCNO>b</DOCNO><TEXT>plums</TEXT></DOC>")
    run, other = write("run", cli("search", topics.parent, "--out", "-").out), write("other", "51 Q0 a 1 1.5 x\n")
    assert run.read_text().startswith("51 Q0 b 1 ")
    assert cli("check", run, "--topics", topics).status == 0
    assert topics_to_show(topics, qrels, []) == {"51": "plum jam"}
    assert cli("check", other, "--topics", write("more", "51:plum\n52:tea\n")).status == 1


def test_topics_in_latin_1_give_their_ids_and_need_the_encoding_for_their_texts(cli, write):
    topics, documents = write("topics", "1:tea\n2:thé\n".encode("latin-1")), write("docs", "a\tthé\n")
    assert cli("check", write("run", "1 Q0 a 1 1.5 x\n2 Q0 a 1 1.5 x\n"), "--topics", topics).status == 0
    search = "search", documents, "--queries", topics, "--out", "-"
    assert "line 2: not UTF-8" in cli(*search).err
    assert cli(*search, "--encoding", "cp1252").out.startswith("2 Q0 a")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<top><num>1<title>a</top>\n<top><num>2<title>b", "line 2: <top> is never closed"),
        ("\n<top><num>1<title>a\n<top><num>2<title>b</top>", "line 2: <top> is never closed"),
        ("<top><num>1<title>a</top>\n<num>2<title>b</top>", "line 2: </top> closes nothing"),
        ("<top><num>1<title>a\n<num>2<title>b</top>", "line 1: the topic has more than one <num>"),
        ("<top><title>a</top>", "line 1: the topic has no number"),
        ("<top><num>01<title>a</top>\n<top><num>1<title>b</top>", "line 2: query 1 is also on line 1"),
        ("1:plum\ntea\n", "line 2: expected id:text"),
    ],
)
def test_bad_topics_get_file_and_line(write, content, message):
    with pytest.raises(InputError, match=f"topics, {message}"):
        texts(write("topics", content))


@pytest.mark.parametrize("block_bytes", [30, 1 << 21])
@pytest.mark.parametrize("saved", [str.encode, lambda text: gzip.compress(f"<all>\n{text.lower()}</all>".encode())])
def test_documents_give_their_words(write, monkeypatch, saved, block_bytes):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
    query = "w1 w2 w4 w5 w6 w7 w8 w9"
    run = evalkit.search(write("docs", saved(DOCUMENTS)), queries={"q": query})
    assert run.to_dict() == {"q": pytest.approx(plain_bm25(WORDS, query))}
    assert run.notices[0].endswith("indexed title and text, not byline; choose with fields=")


def test_any_element_of_a_document_can_be_indexed(write):
    assert evalkit.build_index(write("docs", DOCUMENTS), fields=["BYLINE", "title"]).terms.tolist() == ["", "w9", "w1"]
    with pytest.raises(InputError, match="no document has <bylien>"):
        evalkit.build_index(write("docs", DOCUMENTS), fields=["bylien", "text"])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("<DOC><DOCNO>f</DOCNO>\n<TEXT>w1", "<DOC> is never closed"),
        ("<DOC><DOCNO>f</DOCNO>\n<DOC><DOCNO>g</DOCNO></DOC>", "<DOC> is never closed"),
        ("<DOCNO>f</DOCNO></DOC>", "</DOC> closes nothing"),
        ("<DOC><TEXT>w1</TEXT></DOC>", "a document needs one <DOCNO>"),
        ("<DOC><DOCNO>b</DOCNO></DOC>", "document b is also on line 10"),
        ("<DOC><DOCNO>f</DOCNO>thé</DOC>", "not UTF-8"),
    ],
)
def test_bad_documents_get_file_and_line(write, monkeypatch, more, message):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 30)
    with pytest.raises(InputError, match=f"docs, line 22: {message}"):
        evalkit.build_index(write("docs", (DOCUMENTS + more).encode("latin-1")))


def test_a_table_may_hold_markup(write):
    file = write("docs", 'id,text\na,"w1\n<DOC><DOCNO>b</DOCNO>w2</DOC>"\n')
    assert evalkit.build_index(file).ids.tolist() == ["a"]


def test_gzipped_files_can_be_joined(write):
    parts = [gzip.compress(f"<DOC><DOCNO>{doc}</DOCNO>w1</DOC>\n".encode()) for doc in "ab"]
    assert evalkit.build_index(write("docs", b"".join(parts))).ids.tolist() == ["a", "b"]


def test_documents_in_another_encoding(write):
    file = write("docs", "<DOC><DOCNO>a</DOCNO>thé</DOC>".encode("cp1252"))
    assert evalkit.build_index(file, encoding="cp1252").terms.tolist() == ["", "thé"]


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("disks45/nocr/trec-robust-2004", "disks45/04.testset.gz"),
        ("cord19/trec-covid", "cord19/trec-covid/queries.xml"),
        ("clueweb09/en/trec-web-2012", "clueweb09/trec-web-2012/queries.xml"),
    ],
)
def test_nists_topics_are_read_as_ir_datasets_reads_them(ir_datasets_home, name, file):
    import ir_datasets

    path, records = ir_datasets.util.home_path() / file, list(ir_datasets.load(name).queries_iter())
    assert texts(path) == {each.query_id: " ".join(each.default_text().split()) for each in records}
    described = texts(path, "question" if "covid" in name else "description")
    assert described == {each.query_id: " ".join(each.description.split()) for each in records}
