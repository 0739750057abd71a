"""A ranking that is scored among strangers gets, bit for bit, what it gets alone."""

import random
import warnings

import pytest

from evalkit import Evaluator, InputError
from evalkit.remote.wire.runs import side_by_side
from evalkit.scoring.together import can_score_together, score_together
from evalkit.v1.data_pb2 import Ranking
from tests.measures import support
from tests.measures.test_invariants import ROWS, file, names_of_kind

QRELS = {"q": {"a": 1, "b": 0}, "r": {"b": 1}}
GOOD = Ranking(query_id="q", doc_ids=["b", "a"], scores=[2, 1])


def together(evaluator, rankings):
    results = [None] * len(rankings)
    for places, run in side_by_side(rankings):
        for place, result in zip(places, score_together(evaluator, run), strict=True):
            results[place] = result
    return results


def traffic(count):
    """Queries repeat, in no order, and some are not judged. Scores tie, some only in float32."""
    draw = random.Random(count)
    for _ in range(count):
        docs = draw.sample(support.DOCS, draw.choice([1, 2, 5, 15, 30]))
        scores = [draw.choice([1, 2, 2 + 1e-9, 3.5]) for _ in docs] if draw.random() < 0.7 else []
        yield Ranking(query_id=str(draw.randrange(1, 28)), doc_ids=docs, scores=scores)


def assert_as_alone(evaluator, rankings):
    results = together(evaluator, rankings)
    assert sum(bool(each and each.values) for each in results) > len(rankings) // 4
    for ranking, result in zip(rankings, results, strict=True):
        if result:
            docs = dict(zip(ranking.doc_ids, ranking.scores, strict=True)) if ranking.scores else ranking.doc_ids[:]
            with warnings.catch_warnings(action="ignore"):
                alone = evaluator.score_queries({ranking.query_id: docs})
            assert [*map(float.hex, result.values)] == [float(v).hex() for each in alone.values.values() for v in each]
            assert evaluator.notices + result.notices == alone.notices


@pytest.mark.parametrize("count", [16, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", [kind for kind in ROWS if kind != "preferences"])
def test_every_measure(kind, count):
    assert_as_alone(Evaluator(file(ROWS[kind]), names_of_kind(kind)), list(traffic(count)))


@pytest.mark.parametrize(
    "settings",
    [
        *({"ties": ties} for ties in ("file", "best", "worst", "average")),
        *({"convention": name} for name in ("trec_eval9", "msmarco", "beir")),
        {"precision": "float32", "ties": "file"},
        {"depth": 3, "judged_only": True},
        {"queries": ["3", "4", *map(str, range(9, 24))]},
        {"parent": "1", "chunk_depth": 9, "duplicates": "best"},
        {"rank_by": "score", "drop_self": True},
    ],
    ids=str,
)
def test_every_setting(settings):
    measures = ["AP", "nDCG@10", "P@5", "RR", "R@20"]
    assert_as_alone(Evaluator(file(ROWS["plain"]), measures, **settings), list(traffic(40)))


@pytest.mark.parametrize(
    "odd",
    [
        {"doc_ids": ["a", "a"]},
        {"doc_ids": ["a", "a"], "scores": [2, 1]},
        {"doc_ids": ["a", ""], "scores": [2, 1]},
        {"doc_ids": ["a\0b"], "scores": [1]},
        {"doc_ids": ["a", "b"], "scores": [1]},
        {"doc_ids": ["a", "b"], "scores": [1, float("nan")]},
        {"doc_ids": ["a", "b"], "scores": [1, 2]},
        {"doc_ids": list("abcdefghij"), "scores": range(10)},
        {"doc_ids": []},
        {"doc_ids": ["a"], "scores": [1], "query_id": ""},
    ],
    ids=str,
)
@pytest.mark.parametrize("duplicates", ["error", "best"])
def test_a_ranking_that_needs_a_word_is_set_aside(odd, duplicates):
    rankings = [GOOD] * 20 + [Ranking(**{"query_id": "q"} | odd)] + [GOOD] * 20
    results = together(Evaluator(QRELS, ["RR"], duplicates=duplicates), rankings)
    assert results[20] is None
    assert all(each in (None, ([0.5], [])) for each in results)
    assert results.count(None) < 8


def test_many_falling_scores_do_not_excuse_rising_ones():
    rising = Ranking(query_id="q", doc_ids=list("abcdefghij"), scores=range(10))
    evaluator = Evaluator(QRELS, ["RR"])
    assert together(evaluator, [rising, *[GOOD] * 99]) == [None, *[([0.5], [])] * 99]
    with pytest.raises(InputError, match="as distances do"):
        evaluator.score_query("q", dict(zip(rising.doc_ids, rising.scores, strict=True)))


def test_what_is_never_scored_together():
    assert can_score_together(Evaluator(QRELS, ["RR"]))
    assert not can_score_together(Evaluator(QRELS, ["RR", "Latency"]))
    assert not can_score_together(Evaluator(file(ROWS["preferences"]), ["prefs_pair"]))
