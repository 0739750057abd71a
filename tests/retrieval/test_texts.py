import gzip
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalkit
from evalkit.retrieval.collections.snippets import Marker, excerpt
from evalkit.retrieval.collections.texts import document_texts, query_texts

DOCUMENTS = {"d1": ("Bones", "Bone mass falls."), "d2": ("", "骨の量"), "3": ("Only a title", "")}


def written(folder, name):
    rows = [(doc, *texts) for doc, texts in DOCUMENTS.items()]
    text = {
        "corpus.jsonl": "".join(json.dumps({"_id": d, "title": t, "text": b}) + "\n" for d, t, b in rows),
        "docs.csv": "id,title,text\n" + "".join(",".join(row) + "\n" for row in rows),
        "docs.trec": "".join(f"<DOC><DOCNO>{d}</DOCNO><HL>{t}</HL><TEXT>{b}</TEXT></DOC>\n" for d, t, b in rows),
    }[name]
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("name", ["corpus.jsonl", "docs.csv", "docs.trec"])
def test_the_documents_asked_for_come_with_their_titles(tmp_path, name):
    path = written(tmp_path, name)
    assert document_texts(path, ["3", "absent", "d2", "d1", "3"]) == DOCUMENTS
    assert document_texts(path, ["d2"]) == {"d2": DOCUMENTS["d2"]}
    assert document_texts(path, ["absent"]) == document_texts(path, []) == {}


def test_texts_come_from_a_dict_and_from_chosen_fields():
    assert document_texts({1: "one", 2: "two"}, ["2"]) == {"2": ("", "two")}
    records = {"a": {"title": "T", "text": "body", "summary": "short"}}
    assert document_texts(records, ["a"], ["title", "summary"]) == {"a": ("T", "short")}


def test_an_index_and_a_document_with_two_texts_are_refused(tmp_path):
    (path := tmp_path / "docs.tsv").write_text("d1\tone text\nd2\tsame text\nd1\tanother text\nd2\tsame text\n")
    assert document_texts(path, ["d2"]) == {"d2": ("", "same text")}
    with pytest.raises(evalkit.InputError, match="d1 is there twice"):
        document_texts(path, ["d1"])
    with pytest.raises(evalkit.InputError, match="holds no texts"):
        document_texts(evalkit.build_index({"a": "some text"}), ["a"])


def test_the_store_of_ir_datasets_gives_what_its_records_hold(ir_datasets_home):
    import ir_datasets

    record = next(doc for doc in ir_datasets.load("cranfield").docs_iter() if doc.doc_id == "7")
    ((name, found),) = document_texts("cranfield", ["7", "absent"]).items()
    assert name == "7"
    assert f"{found.title} {found.text}".split() == record.default_text().split()
    topic = next(ir_datasets.load("disks45/nocr/trec-robust-2004").queries_iter())
    assert query_texts("disks45/nocr/trec-robust-2004")["301"] == (topic.title, topic.description, topic.narrative)


def test_topics_keep_their_description_and_narrative(tmp_path):
    (path := tmp_path / "topics.txt").write_text(
        "<top>\n<num> 051\n<title> airbus\n<desc> Description:\nAid to Airbus.\n<narr> Narrative:\nAny.\n</top>\n"
    )
    assert query_texts(evalkit.load_collection(None, queries=path)) == {"51": ("airbus", "Aid to Airbus.", "Any.")}
    asked = evalkit.load_collection(None, queries=path, query_field="description")
    assert query_texts(asked) == {"51": ("Aid to Airbus.", "", "Any.")}
    assert query_texts({"d1": "documents alone"}) == {}


@pytest.mark.slow
def test_memory_does_not_grow_with_the_corpus(tmp_path):
    def peak(count):
        with gzip.open(path := tmp_path / f"{count}.tsv.gz", "wt", compresslevel=1) as file:
            file.writelines(f"d{number}\t{'some words ' * 20}\n" for number in range(count))
        tracemalloc.start()
        assert set(document_texts(path, ["d5", f"d{count - 1}"])) == {"d5", f"d{count - 1}"}
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1_200_000) < 1.5 * peak(300_000)


def bracketed(pieces):
    return "".join(f"[{piece}]" if is_marked else piece for piece, is_marked in pieces)


@pytest.mark.parametrize(
    ("language", "query", "expected"),
    [
        (None, "the running of bones", "The [Bone] [runs], of a [bone]'s bonus <b>"),
        (None, "CAFÉ fine", "[cafe\u0301] [ﬁne] cafe"),
        (None, "a 7 to", "a 7 to"),
        (None, "東京都 骨", "[東京]と[京都]、[骨]、骨折"),
        (None, "iphone 価格", "新[iPhone]の[価格]は"),
        (None, "학교", "[학교]에서"),
        ("german", "Häuser", "das [Haus]"),
    ],
)
def test_words_are_marked_as_they_are_indexed(language, query, expected):
    text = expected.replace("[", "").replace("]", "")
    assert bracketed(Marker(language).marked(text, query)) == expected


def snippet(text, query, length):
    text = " ".join(text.split())
    return excerpt(text, Marker().marks(text, query), length)


def test_a_snippet_shows_the_most_different_words():
    text = "bone bone bone " + "filler " * 30 + "the bone\n mass falls " + "other " * 30
    assert bracketed(snippet(text, "bone mass", 40)) == "…the [bone] [mass] falls other other other…"
    assert bracketed(snippet(text, "absent", 21)) == "bone bone bone filler…"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("ab 東京\0\u200d.\n", max_size=60), st.text("ab 東京\0", max_size=6), st.integers(1, 30))
def test_pieces_hold_the_text_and_nothing_else(text, query, length):
    marker = Marker()
    assert "".join(piece for piece, _ in marker.marked(text, query)) == text
    shown = "".join(piece for piece, _ in snippet(text, query, length)).strip("…")
    assert shown in " ".join(text.split())
    assert len(shown) <= length
