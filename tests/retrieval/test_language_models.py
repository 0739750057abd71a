"""Query likelihood and RM3, against their formulas in plain Python."""

import math
from collections import Counter

import pytest

import evalkit
from evalkit.retrieval import feedback
from tests.retrieval.support import generated, plain_bm25


def plain_ql(documents, weights, mu):
    words = {doc: text.split() for doc, text in documents.items()}
    everything = Counter(word for each in words.values() for word in each)
    shares = {term: everything[term] / everything.total() for term in weights if everything[term]}
    return {
        doc: sum(weights[term] * math.log((each.count(term) + mu * p) / (len(each) + mu)) for term, p in shares.items())
        for doc, each in words.items()
        if shares.keys() & each
    }


def plain_rm3(documents, query, base="bm25", feedback_docs=10, feedback_terms=10, original_weight=0.5, max_df=0.1):
    def scores(weights):
        if base == "ql":
            return plain_ql(documents, weights, 1000)
        total = Counter()
        for term, weight in weights.items():
            total.update({doc: weight * score for doc, score in plain_bm25(documents, term).items()})
        return total

    frequencies = Counter(word for text in documents.values() for word in set(text.split()))
    asked = Counter(word for word in query.split() if frequencies[word])
    first, model = scores(asked), Counter()
    for doc in sorted(first, key=lambda doc: (round(first[doc], 11), doc), reverse=True)[:feedback_docs]:
        words = documents[doc].split()
        for word in words:
            if frequencies[word] / len(documents) <= max_df:
                model[word] += (math.exp(first[doc]) if base == "ql" else first[doc]) / len(words)
    kept = sorted(model, key=lambda word: (-float(f"{model[word]:.11g}"), word))[:feedback_terms]
    mixed = Counter({word: (original_weight if kept else 1) * count / asked.total() for word, count in asked.items()})
    mixed.update({word: (1 - original_weight) * model[word] / sum(model[each] for each in kept) for word in kept})
    return scores(+mixed)


def test_query_likelihood_by_hand():
    run = evalkit.search({"a": "cat cat dog", "b": "dog", "c": "fish"}, "ql", queries={"q": "cat dog unicorn"}, mu=5)
    # Each of the two known words is 2 in 5 of the collection, so smoothing adds 2 to its count.
    assert run.to_dict()["q"] == pytest.approx({"a": math.log(4 / 8 * 3 / 8), "b": math.log(2 / 6 * 3 / 6)})


@pytest.mark.parametrize("mu", [0.5, 1000])
def test_query_likelihood_follows_its_formula(mu):
    documents, queries = generated(80, 15)
    documents["long"] = "w3 " * 300
    run = evalkit.search(documents, "ql", queries=queries, mu=mu).to_dict()
    for query, text in queries.items():
        assert run.get(query, {}) == pytest.approx(plain_ql(documents, Counter(text.split()), mu), rel=1e-11)


def test_rm3_by_hand():
    documents = {"a": "cat dog dog fish", "b": "dog", "c": "fish", "d": "bird bird"}
    run = evalkit.search(documents, "rm3", queries={"q": "cat"}, base="ql", mu=8, feedback_terms=2, max_df=1)
    # Of a's words, dog (1/2) and cat (1/4, before fish in the alphabet) are kept: the query is 2/3 cat and 1/3 dog.
    expected = {"a": (2 * math.log(2 / 12) + math.log(5 / 12)) / 3, "b": (2 * math.log(1 / 9) + math.log(4 / 9)) / 3}
    assert run.to_dict()["q"] == pytest.approx(expected)


@pytest.mark.parametrize("base", ["bm25", "ql"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"feedback_docs": 3, "feedback_terms": 4, "max_df": 1}, {"original_weight": 0}, {"feedback_terms": 0}],
)
def test_rm3_follows_its_formula(monkeypatch, base, settings):
    monkeypatch.setattr(feedback, "_DOCUMENTS_AT_ONCE", 25)
    documents, queries = generated(80, 12, length=30)
    queries = {"lost": "unicorn", **queries, "empty": ""}
    run = evalkit.search(documents, "rm3", queries=queries, base=base, **settings).to_dict()
    for query, text in queries.items():
        assert run.get(query, {}) == pytest.approx(plain_rm3(documents, text, base, **settings), rel=1e-10)


def test_rm3_learns_from_judged_documents_with_equal_weights():
    documents = {"a": "cat dog", "b": "cat fish fish fish", "x": "cat bird", "d": "dog", "f": "fish", "n": "bird"}
    options = {"queries": {"q": "cat"}, "feedback": {"q": {"a": 1, "b": 2, "x": 0}}, "max_df": 1}
    run = evalkit.search(documents, "rm3", **options).to_dict()
    # Half of the mean of (1/2, 0) for dog and (0, 3/4) for fish.
    expected = {"d": plain_bm25(documents, "dog")["d"] / 8, "f": plain_bm25(documents, "fish")["f"] * 3 / 16}
    assert run == {"q": pytest.approx(expected)}
