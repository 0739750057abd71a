from pathlib import Path

import pytest

import evalkit
from evalkit.retrieval import index_file
from tests.retrieval.support import EXAMPLE, by_name, plain_bm25

# Users have such files, so this one is never written again. A new format gets a file of its own.
VERSION_1 = Path(__file__).with_name("version-1.index")
DOCUMENTS = {
    "a": {"title": "Cats", "text": "The cat naps near the CAFÉ", "views": 3},
    "é": {"title": "Dogs", "text": "A dog walked past cats, ﬁsh and 東京都", "views": None},
    "c": {"title": "", "text": "fish " * 300, "views": 7},
}
TERMS = {"a": "cat cat nap near café", "é": "dog dog walk past cat fish 東京 京都", "c": "fish " * 300}


@pytest.mark.parametrize(
    ("query", "terms"), [("the Cats", "cat"), ("walking fish", "walk fish"), ("Cafe\u0301 京都", "café 京都")]
)
def test_an_index_of_version_1_is_searched(query, terms):
    run = evalkit.search(VERSION_1, queries={"q": query})
    assert run.to_dict() == {"q": pytest.approx(plain_bm25(TERMS, terms))}


def test_an_index_of_version_1_keeps_its_fields_positions_and_numbers():
    stored, fresh = (by_name(evalkit.features(each, queries={"q": "café cat"})) for each in (VERSION_1, DOCUMENTS))
    assert stored == fresh
    assert [stored["q", doc]["views"] for doc in "aé"] == [3, 5]
    assert stored["q", "a"]["window"] == 5
    assert stored["q", "a"]["bm25_title"] > stored["q", "é"]["bm25_title"] == 0


@pytest.mark.parametrize(
    ("query", "terms"), [("바다에서", "바다에서"), ("바다 산", "바다"), ("東京에서 여행 그리고", "東京 에서 여행")]
)
def test_an_index_of_version_1_keeps_korean_words_whole_even_if_saved_again(tmp_path, query, terms):
    # It holds "바다에서 놀았다 산 東京에서", "바다 여행 그리고 trains" and "기차 여행 여행", with the stop word 그리고.
    stored = VERSION_1.with_name("version-1-korean.index")
    indexed = {"a": "바다에서 놀았다 東京 에서", "b": "바다 여행 train", "c": "기차 여행 여행"}
    evalkit.load_index(stored).save(tmp_path / "again")
    for index in stored, tmp_path / "again":
        assert evalkit.search(index, queries={"q": query}).to_dict() == {"q": pytest.approx(plain_bm25(indexed, terms))}


def test_a_new_index_keeps_korean_in_pairs(tmp_path):
    evalkit.build_index({"a": "바다에서", "b": "기차"}).save(tmp_path / "index")
    assert evalkit.search(tmp_path / "index", queries={"q": "바다가"}).docs.tolist() == ["a"]


def test_an_index_with_many_stop_words_is_recognised(tmp_path):
    evalkit.build_index({"a": "cat w7"}, stopwords=[f"w{n}" for n in range(20_000)]).save(tmp_path / "index")
    assert evalkit.load_index(tmp_path / "index").terms.tolist() == ["", "cat"]


def test_a_saved_index_gives_the_same_files(cli, tmp_path):
    saved = tmp_path / "saved.index"
    assert cli("index", EXAMPLE, "--language", "french", "--out", saved).status == 0
    for command in (["features"], ["search", "--ranker", "rocchio-prf"]):
        direct = cli(*command, EXAMPLE, "--language", "french", "--out", "-")
        assert direct.out
        assert cli(*command, saved, "--queries", EXAMPLE, "--out", "-").out == direct.out
    assert not evalkit.load_index(saved).postings.docs.flags.owndata


def test_an_index_that_cannot_serve_is_refused(cli, tmp_path, monkeypatch):
    saved = tmp_path / "saved.index"
    evalkit.build_index(EXAMPLE).save(saved)
    search = "search", saved, "--queries", EXAMPLE, "--out", "-"
    assert "built with" in cli(*search, "--language", "german").err
    assert "--queries" in cli("search", saved, "--out", "-").err
    assert "not compressed" in cli("index", EXAMPLE, "--out", tmp_path / "saved.gz").err
    with monkeypatch.context() as patch:
        patch.setattr(index_file, "VERSION", 99)
        evalkit.build_index(EXAMPLE).save(tmp_path / "later.index")
    assert "format version 99, not 2" in cli("search", tmp_path / "later.index", *search[2:]).err
    with monkeypatch.context() as patch:
        patch.setattr(index_file, "_stemmer_version", lambda: "99")
        assert "stems may differ" in cli(*search).err
    cut = tmp_path / "cut.index"
    cut.write_bytes(saved.read_bytes()[:-500])
    assert "damaged or cut short" in cli("search", cut, *search[2:]).err
