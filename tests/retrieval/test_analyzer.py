import re

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit.retrieval import analyzer, postings
from evalkit.retrieval.analyzer import Analyzer, Vocabulary
from evalkit.retrieval.collections import documents as collection_documents
from tests.retrieval.support import generated


def analysed(texts, *settings):
    vocabulary = Vocabulary(Analyzer.create(*settings))
    terms, offsets = vocabulary.tokens(pyarrow.array(texts, pyarrow.large_string()))
    names = vocabulary.terms().tolist()
    return [[names[term] for term in terms[offsets[i] : offsets[i + 1]]] for i in range(len(texts))]


@pytest.mark.parametrize(
    ("language", "text", "terms"),
    [
        ("english", "The RUNNERS were running, it's", ["", "runner", "were", "run", "", ""]),
        ("de", "HÄUSER Straße STRASSE", ["haus", "strass", "strass"]),
        ("none", "caf\u00e9 cafe\u0301 \ufb01ne \uff21\uff22", ["caf\u00e9", "caf\u00e9", "fine", "ab"]),
        ("none", "up\u2014down\u00a0left co\u00adoperate Acme\u2122", ["up", "down", "left", "cooperate", "acme"]),
        ("none", "हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("none", "信息检索、猫 abc系统", ["信息", "息检", "检索", "猫", "abc", "系统"]),
        ("zh", "天气好 the runs", ["天气", "气好", "the", "runs"]),
        ("ja", "東京タワー", ["東京", "京タ", "タワ", "ワー"]),
        ("ko", "바다에서 산 \u1107\u1161\u1103\u1161", ["바다", "다에", "에서", "산", "바다"]),
        ("none", "İSTANBUL ISTANBUL", ["istanbul", "istanbul"]),
        ("none", "x" * 256 + " nul\0byte", ["", "nul", "byte"]),
    ],
)
def test_terms(language, text, terms):
    assert analysed([text], language) == [terms]


def test_turkish_keeps_its_two_letters_i_apart():
    (terms,) = analysed(["KIR k\u0131r KİR kir"], "turkish")
    assert terms[0] == terms[1] != terms[2] == terms[3]


@given(st.lists(st.text("abI_1 .-\n\u00e9\u00c9\u0436\u2014", max_size=20), min_size=1, max_size=6))
def test_words_are_those_of_a_regular_expression(texts):
    assert analysed(texts, "none", (), 1) == [re.findall(r"\w+", text.lower()) for text in texts]


def test_stop_words_from_a_file_replace_the_default(write):
    documents = {"a": "the cat", "b": "Dogs bark"}
    index = evalkit.build_index(documents, stopwords=write("stop.txt", "CAT\nbark\n"))
    assert index.terms.tolist()[1:] == ["the", "dog"]


def test_comments_in_a_stop_list_are_no_stop_words(write):
    stopwords = write("stop.txt", " | Eine Liste\r\nder   | the Garten\r\n# Wagen\r\ndie das|rote\r\n")
    index = evalkit.build_index({"a": "die Liste der Garten das rote Wagen"}, language="none", stopwords=stopwords)
    assert index.terms.tolist()[1:] == ["liste", "garten", "rote", "wagen"]


def test_a_stop_list_in_another_encoding_is_refused_until_that_is_named(cli, write):
    stopwords = write("stop.txt", "der\nfür\n".encode("cp1252"))
    files = write("docs", "a\tfür\nb\tTee\n"), "--queries", write("queries", "q\tfür Tee\n"), "--stopwords", stopwords
    assert re.search("stop.txt, line 2: .*--encoding cp1252", cli("search", *files, "--out", "-").err)
    assert cli("search", *files, "--encoding", "cp1252", "--out", "-").out.split()[2::6] == ["b"]


def test_the_index_does_not_depend_on_the_batches(monkeypatch):
    documents, queries = generated(300, 10)
    whole = evalkit.search(documents, queries=queries).to_dict()
    monkeypatch.setattr(collection_documents, "_BATCH_BYTES", 700)
    monkeypatch.setattr(analyzer, "_GROUP_BYTES", 900)
    monkeypatch.setattr(analyzer, "_READ_BYTES", 30)
    monkeypatch.setattr(postings, "_BATCH_WORDS", 100)
    assert evalkit.search(documents, queries=queries).to_dict() == whole
