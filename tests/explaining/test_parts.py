"""Documents' parts, and what they add up to."""

import math
from functools import cache
from itertools import permutations

import pytest

import evalkit
from evalkit.explaining import parts
from evalkit.inputs.files import InputFile
from tests.measures import support

OLD, QRELS = support.collection(1, queries=8, ties=True)
NEW = support.collection(2, queries=8, ties=True)[0]
del NEW["7"]
ROWS = {
    "plain": support.qrels_rows(QRELS),
    "subtopics": support.grouped_rows(2, 8),
    "groups": support.grouped_rows(3, 8),
    "preferences": support.preference_rows(4, 8),
}
KINDS = ("lost", "gained", "reordered")


@cache
def qrels_of(kind):
    return evalkit.load_qrels(InputFile(support.text(ROWS[kind]).encode()), grouped=kind != "plain")


@cache
def runs():
    return {"old": evalkit.load_run(OLD), "new": evalkit.load_run(NEW)}


def check_sums(why):
    for query in why.queries:
        for side, key in enumerate(("baseline_value", "value")):
            assert sum(each["parts"][side] for each in query["rankings"][side]) == pytest.approx(query[key], abs=1e-12)
        assert sum(each["part"] for each in query["changes"]) == pytest.approx(query["difference"], abs=1e-11)
        for kind in KINDS:
            own = sum(each["part"] for each in query["changes"] if each["change"] == kind)
            assert own == pytest.approx(query[kind], abs=1e-12)
    assert sum(each["part"] for each in why.changes.values()) == pytest.approx(why.difference, abs=1e-11)


@pytest.mark.parametrize("definition", support.built_in(), ids=lambda definition: definition.name)
def test_every_measure_has_parts_that_add_up_or_says_that_it_has_none(definition):
    names = support.names_of(definition)
    for name in names if definition.adds_up else names[:1]:
        evaluator = evalkit.Evaluator(qrels_of(definition.qrels), name)
        why = evalkit.explain(runs(), evaluator, query=list(QRELS), show=40)
        for run, key, source in zip(why.runs, ("baseline_value", "value"), runs().values(), strict=True):
            scores = evaluator.score(source)
            assert run["value"] == scores.summary[name]
            assert {each["query"]: each[key] for each in why.queries} == {
                q: v[name] for q, v in scores.per_query.items()
            }
        if definition.adds_up:
            check_sums(why)
            assert min(part for query in why.queries for each in query["changes"] for part in each["parts"]) > -1e-12
        else:
            assert why.changes is None
            assert all(not query["changes"] and not query["rankings"][0][0]["parts"] for query in why.queries)
            assert f"{name} is not a sum over relevant documents" in why.render()


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("P@4", [1 / 4, 0, 0, 1 / 4, 0]),
        ("R", [1 / 4, 0, 0, 1 / 4, 1 / 4]),
        ("AP", [1 / 4, 0, 0, 2 / 4 / 4, 3 / 5 / 4]),
        ("RR(rel=2)", [0, 0, 0, 1 / 4, 0]),
        ("DCG", [1, 0, 0, 3 / math.log2(5), 2 / math.log2(6)]),
        ("DCG(gains={0:-1})@3", [1, 0, -1 / 2, 0, 0]),
        ("nDCG@1", [1 / 3, 0, 0, 0, 0]),
        ("nDCG(dcg='letor')@9", [0] * 5),
        ("RBP(p=0.5)", [1 / 2, 0, 0, 1 / 16, 1 / 32]),
        ("ERR(max_rel=3)", [1 / 8, 0, 0, 7 / 8 * 7 / 8 / 4, 7 / 8 * 1 / 8 * 3 / 8 / 5]),
        ("Precision(judged_only=True)", [1 / 4, 0, 1 / 4, 1 / 4]),
    ],
)
def test_parts_are_the_terms_of_the_formula(measure, expected):
    why = evalkit.explain({"q": list("axbcd")}, {"q": {"a": 1, "b": 0, "c": 3, "d": 2, "e": 1}}, measure)
    assert [each["parts"][0] for each in why.queries[0]["rankings"][0]] == pytest.approx(expected)


def test_a_difference_is_split_into_lost_gained_and_reordered():
    qrels = {"q": dict.fromkeys("abcd", 1), "same": {"a": 1}}
    why = evalkit.explain([{"q": list("abxc"), "same": ["a"]}, {"q": list("xcab"), "same": ["a"]}], qrels, "DCG@3")
    second = 1 / math.log2(3)
    assert [(each["document"], each["change"], each["ranks"]) for each in why.queries[0]["changes"]] == [
        ("b", "lost", [2, 4]),
        ("c", "gained", [4, 2]),
        ("a", "reordered", [1, 3]),
    ]
    assert [why.changes[kind]["part"] for kind in KINDS] == pytest.approx([-second / 2, second / 2, -1 / 4])
    assert [(each["document"], each["ranks"]) for each in why.queries[0]["missed"]] == [
        ("b", [2, 4]),
        ("d", [None] * 2),
    ]
    assert [run["unjudged"] for run in why.runs] == [1 / 4, 1 / 4]
    assert why.runs[1]["relevant"] == {"top": 3, "lower": 1, "not_retrieved": 1}


@pytest.mark.parametrize("measure", ["nDCG@3", "AP", "RR@2", "P@2"])
@pytest.mark.parametrize("options", [{}, {"depth": 4}, {"judged_only": True}])
def test_parts_add_up_to_the_mean_over_the_orders_of_ties(measure, options):
    why = evalkit.explain(runs(), QRELS, measure, ties="average", query=list(QRELS), **options)
    before, after = (
        evalkit.score(run, QRELS, measure, ties="average", **options).values[measure] for run in (OLD, NEW)
    )
    assert [sum(each["part"] for each in query["changes"]) for query in why.queries] == pytest.approx(after - before)


@pytest.mark.parametrize("measure", ["nDCG@3", "AP", "P(rel=2)@2", "RR", "ERR@4", "SetP", "nDCG(judged_only=True)@2"])
def test_a_perfect_reranking_is_the_best_of_all_orders(measure):
    ranking, grades = list("xbacyd"), {"a": 1, "b": 0, "c": 2, "d": 3, "e": 2}
    evaluator = evalkit.Evaluator({"q": grades}, measure)
    why = evalkit.explain({"q": ranking}, evaluator, rerank_depth=4)
    ranking = [doc for doc in ranking if doc in grades or "judged_only" not in measure]
    best = max(evaluator.score_query("q", [*order, *ranking[4:]])[measure] for order in permutations(ranking[:4]))
    ideal = evaluator.score_query("q", list("dcea"))[measure]
    assert why.reranking["depths"][-1] == {"depth": 4, "value": pytest.approx(best)}
    assert why.reranking["lost_to_order"] == pytest.approx(best - why.runs[0]["value"])
    assert why.reranking["lost_to_retrieval"] == pytest.approx(ideal - best)


@pytest.mark.parametrize(
    ("ranking", "verdict"),
    [("xa", "loses more to order"), ("xy", "loses more to retrieval"), ("ax", "which is ideal")],
)
def test_one_run_is_told_where_it_loses(ranking, verdict):
    assert verdict in evalkit.explain({"q": list(ranking)}, {"q": {"a": 1}}, "RR").render()


def test_a_measure_with_no_best_order_has_no_reranking():
    assert evalkit.explain(OLD, QRELS, "Judged@5").reranking is None
    with pytest.raises(evalkit.InputError, match="rerank_depth= has no use"):
        evalkit.explain(OLD, QRELS, "Judged@5", rerank_depth=5)


def test_losses_follow_the_direction_of_the_measure():
    pair = [{"up": ["x"], "down": ["a"]}, {"up": ["a"], "down": ["x"]}]
    for measure in "P@1", "Unjudged@1":
        why = evalkit.explain(pair, {"up": {"a": 1}, "down": {"a": 1}}, measure)
        assert [each["query"] for each in why.queries] == ["down"]


def test_parts_that_a_measure_wrongly_claims_are_withheld(monkeypatch):
    monkeypatch.setattr(evalkit.measures.definitions()["utility"], "adds_up", True)
    assert "do not add up" in evalkit.explain(runs(), QRELS, "utility(miss=-1)").parts_withheld


def test_too_much_work_is_withheld_and_a_cutoff_helps(monkeypatch):
    monkeypatch.setattr(parts, "MAX_WORK", 9_000)
    assert "give it a cutoff" in evalkit.explain(runs(), QRELS, "AP").parts_withheld
    assert evalkit.explain(runs(), QRELS, "AP@1").parts_withheld is None
