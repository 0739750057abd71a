"""What holds for every measure in the registry. A new one is tested here with no edit."""

import pickle
import random
from functools import cache

import numpy as np
import pytest

from evalkit import Evaluator
from evalkit.inputs.files import InputFile
from evalkit.measures import parse_measure, parse_measures
from tests.measures import support

RUN, QRELS = support.collection(1, ties=True)
del RUN["7"]
ROWS = {
    "plain": [
        (query, "model=m" if doc < "d2" else 0, doc, grade) for query, _, doc, grade in support.qrels_rows(QRELS)
    ],
    "subtopics": support.grouped_rows(2),
    "groups": support.grouped_rows(3),
    "preferences": support.preference_rows(4),
}

every_measure = pytest.mark.parametrize("definition", support.built_in(), ids=lambda definition: definition.name)


def file(rows):
    return InputFile(support.text(rows).encode())


def names_of_kind(kind):
    return [name for each in support.built_in() if each.qrels == kind for name in support.names_of(each)]


@cache
def together(kind):
    evaluator = Evaluator(file(ROWS[kind]), names_of_kind(kind))
    return evaluator, evaluator.score(RUN)


@cache
def shuffled(kind):
    rows, run = (random.Random(5).sample(each, len(each)) for each in (ROWS[kind], support.run_rows(RUN)))
    return Evaluator(file(rows), names_of_kind(kind)).score(file(run))


@cache
def one_at_a_time(kind):
    evaluator = together(kind)[0]
    return {query: evaluator.score_query(query, RUN[query]) for query in list(RUN)[:8]}


@cache
def among_fewer(kind):
    return Evaluator(file(ROWS[kind]), names_of_kind(kind), queries=["19", "4", "11", "7"]).score(RUN)


@every_measure
def test_values_lie_within_the_bounds(definition):
    scores = together(definition.qrels)[1]
    low, high = definition.bounds
    for name in support.names_of(definition):
        values = scores.values[name]
        assert values.dtype == np.float64
        assert np.isfinite(values).all()
        assert low - 1e-12 <= values.min() <= values.max() <= high + 1e-12, name
    assert scores.values[support.names_of(definition)[0]].any()


@every_measure
def test_line_order_does_not_matter(definition):
    expected, found = together(definition.qrels)[1].per_query, shuffled(definition.qrels).per_query
    for name in support.names_of(definition):
        assert {q: found[q][name] for q in found} == pytest.approx({q: expected[q][name] for q in expected}, abs=1e-14)


@every_measure
def test_queries_are_independent(definition):
    expected = together(definition.qrels)[1].per_query
    for name in support.names_of(definition):
        for query, values in among_fewer(definition.qrels).per_query.items():
            assert values[name] == expected[query][name]
        for query, values in one_at_a_time(definition.qrels).items():
            assert values[name] == expected[query][name]


@every_measure
def test_neighbours_in_the_list_do_not_matter(definition):
    evaluator, scores = together(definition.qrels)
    for name in support.names_of(definition):
        assert Evaluator(evaluator.qrels, name).score(RUN).values[name].tolist() == scores.values[name].tolist()


@every_measure
def test_a_missing_query_scores_zero(definition):
    values = together(definition.qrels)[1].per_query["7"]
    if definition.name not in ("NumQ", "NumRel", "infNumRel", "prefs_num_prefs_poss"):
        assert {values[name] for name in support.names_of(definition)} == {0}
    else:
        assert values[support.names_of(definition)[0]] > 0


@every_measure
def test_a_cutoff_ignores_what_follows_it(definition):
    names = [name for name in support.names_of(definition) if "k=3" in name]
    evaluator, scores = together(definition.qrels)
    for name in names if definition.name != "MeanNDCG" else ():  # Its n counts the retrieved documents.
        cut = Evaluator(evaluator.qrels, name, depth=3).score(RUN)
        assert cut.values[name].tolist() == scores.values[name].tolist()


@every_measure
def test_names_round_trip(definition):
    for name in support.names_of(definition):
        measure = parse_measure(name)
        assert measure.definition is definition
        assert parse_measures(str(measure)) == [measure]
        assert str(parse_measure(str(measure))) == str(measure)
        assert pickle.loads(pickle.dumps(measure)) == measure


@pytest.mark.parametrize("kind", ROWS)
def test_no_judged_query_gives_no_values(kind):
    scores = together(kind)[0].score_queries({"unknown": {"d1": 1.0}})
    assert {len(values) for values in scores.values.values()} == {0}


@pytest.mark.parametrize("kind", ROWS)
def test_no_judged_document_finds_nothing(kind):
    evaluator = together(kind)[0]
    values = evaluator.score_query("1", ["unjudged", "too"])
    assert all(np.isfinite(value) for value in values.values())
    rising = [each for each in evaluator.measures if each.definition.rises_with_grade and each.bounds[0] == 0]
    assert all(values[each.label] == pytest.approx(0, abs=2e-5) for each in rising)


@pytest.mark.parametrize("kind", ROWS)
def test_a_used_evaluator_can_be_pickled(kind):
    evaluator, scores = together(kind)
    assert pickle.loads(pickle.dumps(evaluator)).score(RUN).summary == scores.summary
