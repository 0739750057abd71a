from functools import partial

import numpy as np
import pytest

import evalkit
from evalkit.inputs.load import load_qrels, load_run
from evalkit.retrieval import common_terms, top
from tests.retrieval.support import EXAMPLE, generated, plain_bm25
from tests.support import peer, shared_data


@pytest.mark.parametrize(
    ("collection", "measure", "published"),
    [("vaswani", "AP", 0.2870), ("cranfield", "AP", 0.3062), ("beir/scifact/test", "nDCG@10", 0.6791)],
)
def test_bm25_gives_the_figures_of_bm25s(ir_datasets_home, collection, measure, published):
    scores = evalkit.score(evalkit.search(collection), collection, [measure])
    assert scores.summary[measure] == pytest.approx(published, abs=0.00005)


def test_a_beir_folder_gives_the_same_figure(cli, tmp_path):
    folder = shared_data("beir-scifact")
    assert cli("search", folder, "--out", tmp_path / "run").status == 0
    scores = evalkit.score(tmp_path / "run", folder / "qrels/test.tsv", ["nDCG@10"])
    assert scores.summary["nDCG@10"] == pytest.approx(0.6791, abs=0.00005)
    assert scores.counts.run == 300


@pytest.mark.peers
def test_scores_are_those_of_bm25s():
    bm25s = peer("bm25s")
    documents, queries = generated(500, 20)
    theirs = bm25s.BM25(k1=1.2, b=0.75)
    theirs.index([text.split() for text in documents.values()], show_progress=False)
    for query, scores in evalkit.search(documents, queries=queries).to_dict().items():
        ours = [scores.get(doc, 0) for doc in documents]
        np.testing.assert_allclose(ours, theirs.get_scores(queries[query].split()), rtol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"k1": 0, "b": 0}, {"k1": 2.0, "b": 1}])
def test_bm25_follows_its_formula(settings):
    documents, queries = generated(80, 15)
    run = evalkit.search(documents, queries=queries, **settings).to_dict()
    for query, text in queries.items():
        assert run.get(query, {}) == pytest.approx(plain_bm25(documents, text, **settings), rel=1e-12)


def test_a_count_past_255_is_kept():
    documents = {"a": "w1 " * 70_000, "b": "w1 w2"}
    assert evalkit.search(documents, queries={"q": "w1"}).to_dict()["q"] == pytest.approx(plain_bm25(documents, "w1"))


def test_tfidf_is_the_cosine_of_scikit_learn():
    from sklearn.feature_extraction.text import TfidfVectorizer

    documents, queries = generated(80, 15)
    vectorizer = TfidfVectorizer(sublinear_tf=True).fit(documents.values())
    cosines = (vectorizer.transform(queries.values()) @ vectorizer.transform(documents.values()).T).toarray()
    run = evalkit.search(documents, "tfidf", queries=queries).to_dict()
    np.testing.assert_allclose([[run.get(query, {}).get(doc, 0) for doc in documents] for query in queries], cosines)


@pytest.mark.parametrize("ranker", ["bm25", "tfidf", "rocchio-prf", "ql", "rm3"])
@pytest.mark.parametrize("least_frequency", [0, 500])
def test_pruning_and_blocks_change_no_document_score_or_tie(monkeypatch, ranker, least_frequency):
    # With little smoothing, a short document with no term of the query would beat a long one with some.
    search = partial(evalkit.search, **{"mu": 3} if ranker == "ql" else {})
    documents, queries = generated(5000, 30, vocabulary=300)
    queries |= {"long": " ".join(f"w{word}" for word in range(300)), "lopsided": "w0 " * 900 + "w1 w250", "none": "x"}
    index = evalkit.build_index(documents)
    with monkeypatch.context() as patch:
        # With no table of common terms, every posting is added up.
        patch.setattr(common_terms, "_MOST_BYTES", 0)
        everything = search(index, ranker, queries=queries, depth=len(index)).to_dict()
    terms = np.arange(1, len(index.terms))
    monkeypatch.setattr(
        common_terms, "_worth_a_row", lambda lists, _: terms[lists.frequencies(terms) > least_frequency]
    )
    monkeypatch.setattr(top, "_POSTINGS_AT_ONCE", 2000)
    for depth in (1, 100, 2000):
        run = search(index, ranker, queries=queries, depth=depth).to_dict()
        assert {query: list(docs.items()) for query, docs in run.items()} == {
            query: list(docs.items())[:depth] for query, docs in everything.items()
        }


def test_a_tie_at_the_cut_goes_to_the_higher_id():
    run = evalkit.search({"b": "cat", "c": "cat", "a": "cat"}, queries={"q": "cats"}, depth=2)
    assert run.docs.tolist() == ["c", "b"]


def test_a_query_that_retrieves_nothing_is_named():
    run = evalkit.search({"a": "cat"}, queries={"q": "cat", "lost": "the unicorn", "empty": ""})
    assert list(run.to_dict()) == ["q"]
    assert run.notices == ["2 queries retrieve no document, and will score 0: lost, empty"]


PETS = {"a": "cat dog", "b": "cat fish", "c": "dog", "d": "fish", "e": "cat cat bird", "f": "bird"}


def test_rocchio_moves_the_query_as_its_formula_says():
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(sublinear_tf=True).fit(PETS.values())
    vectors = dict(zip(PETS, vectorizer.transform(PETS.values()).toarray(), strict=True))
    query = vectorizer.transform(["cat"]).toarray()[0]
    moved = np.maximum(query + 0.75 * (vectors["a"] + vectors["f"]) / 2 - 0.15 * vectors["b"], 0)
    feedback = {"q": {"a": 1, "f": 2, "b": 0}}
    run = evalkit.search(PETS, "rocchio-prf", queries={"q": "cat"}, base="tfidf", feedback=feedback)
    assert run.to_dict() == {"q": pytest.approx({doc: moved @ vectors[doc] for doc in "ce"})}


def test_pseudo_feedback_adds_only_the_heaviest_terms():
    def found(**settings):
        documents = {"top": "cat dog dog fish", "dog": "dog", "fish": "fish"}
        return evalkit.search(documents, "rocchio-prf", queries={"q": "cat"}, **settings).docs.tolist()

    assert [found(feedback_terms=count) for count in (0, 1, 2)] == [["top"], ["top", "dog"], ["top", "dog", "fish"]]


@pytest.mark.parametrize("ranker", ["rocchio-prf", "bm25"])
def test_feedback_leaves_the_seen_documents_out_of_run_and_qrels(cli, write, tmp_path, ranker):
    seen = write("seen.txt", "q1 0 d1 2\nq1 0 d3 0\nq2 0 d4 2\nq2 0 d5 1\n")
    outcome = cli("search", EXAMPLE, "--ranker", ranker, "--feedback", seen, "--out", tmp_path / "f.run")
    assert "f.run.residual.qrels" in outcome.err
    run, residual = load_run(tmp_path / "f.run").to_dict(), load_qrels(tmp_path / "f.run.residual.qrels").to_dict()
    assert not {"d1", "d3"} & run["q1"].keys()
    assert residual["q1"] == {"d2": 1}
    assert "q2" not in residual
    assert residual["q3"] == {"d7": 2, "d8": 1, "d9": 0}


def test_feedback_from_all_the_qrels_uses_the_first_ten_documents(ir_datasets_home):
    index = evalkit.build_index("vaswani")
    first = evalkit.search(index, queries="vaswani", depth=10).to_dict()
    moved, plain = (evalkit.search(index, name, queries="vaswani", feedback="vaswani") for name in ("rocchio", "bm25"))
    for rows in (moved.to_dict(), moved.residual_qrels.to_dict()):
        assert not any(docs.keys() & first[query].keys() for query, docs in rows.items())
    assert moved.residual_qrels.to_dict() == plain.residual_qrels.to_dict()
    better, worse = (evalkit.score(run, moved.residual_qrels, ["AP"]).summary["AP"] for run in (moved, plain))
    assert better > worse


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--ranker", "bm52"], "unknown ranker bm52"),
        (["--ranker", "tfidf", "--k1", "2"], "tfidf has no setting k1"),
        (["--ranker", "ql", "--mu", "0"], "needs mu from"),
        (["--ranker", "rm3", "--mu", "5"], "rm3 has no setting mu unless its base is ql"),
        (["--ranker", "rm3", "--base", "tfidf"], "the base of rm3 is bm25 or ql"),
        (["--ranker", "rm3", "--alpha", "1"], "rm3 has no setting alpha"),
        (["--ranker", "rm3", "--original-weight", "1.1"], "from 0 to 1"),
        (["--ranker", "rocchio", "--base", "tfidf", "--b", "1"], "has no setting b unless its base is bm25"),
        (["--b", "1.5"], "b from 0 to 1"),
        (["--k1", "nan"], "k1 of 0 or more"),
        (["--depth", "0"], "the depth is a whole number from 1"),
        (["--language", "klingon"], "unknown language klingon"),
        (["--field", "body"], "no column is called body"),
        (["--ranker", "rocchio-prf", "--beta", "-1"], "must be 0 or more"),
        (["--ranker", "weighted-sum"], "needs weights"),
        (["--ranker", "weighted-sum", "--weights", "cos=1"], "no feature is called cos"),
        (["--ranker", "weighted-sum", "--weights", "cosine=0,5"], "needs one number"),
        (["--ranker", "weighted-sum", "--weights", "cosine=1", "--threshold", "2"], "no document scores above"),
    ],
)
def test_bad_settings_are_refused_and_nothing_is_written(cli, tmp_path, arguments, message):
    outcome = cli("search", EXAMPLE, *arguments, "--out", tmp_path / "run")
    assert outcome.status == 2
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_run_never_replaces_a_file_of_the_collection(cli, write):
    write("c/corpus.tsv", "d1\tcat\n")
    queries = write("c/queries.tsv", "q1\tcat\n")
    assert "also an input" in cli("search", queries.parent, "--out", queries, "--force").err
