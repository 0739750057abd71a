"""Each gradient against finite differences, and each method's defining step on an example worked by hand."""

from itertools import permutations
from math import exp, log, log2, sqrt

import numpy as np
import pytest

from evalkit import FeatureRows, InputError, LimitError, Ranker, make_ranker, score
from evalkit.learning import histogram_boosting
from evalkit.learning.gradient import GradientRanker, backpropagate, initial_state
from evalkit.learning.pairs import Pairs
from evalkit.learning.rankers import auto, mcrank, prank, rankboost
from evalkit.learning.registry import all_rankers
from evalkit.learning.stability.risk import with_pairs
from evalkit.learning.target import as_weighted_sum, target_measure
from evalkit.learning.trees import make_tree
from tests.ltr.support import listed_pairs, one_query, planted
from tests.support import peer

GRADIENT_METHODS = [name for name, kind in all_rankers().items() if issubclass(kind, GradientRanker)]


def loss_of(model, grades, scores):
    return make_ranker(model).loss(one_query(grades))(np.array(scores, float))


def value_of(measure, grades, scores):
    (value,) = score({"q": dict(enumerate(scores))}, {"q": dict(enumerate(grades))}, measure).summary.values()
    return value


@pytest.mark.parametrize("hidden", [0, 3])
@pytest.mark.parametrize("model", [*GRADIENT_METHODS, "lambdarank(measure=AP,swaps=999)", "softrank(measure=nDCG)"])
def test_gradient_matches_finite_differences(model, hidden):
    rows, random = with_pairs(planted(5, noise=1)), np.random.default_rng(1)
    loss = make_ranker(model).loss(rows)
    state = {name: random.normal(0, 0.3, value.shape) for name, value in initial_state(6, hidden, random, 1).items()}
    gradient = backpropagate(state, rows.features, loss)[1]
    assert np.abs(gradient["weights"]).max() > 0.01
    for name, value in state.items():
        for index, step in enumerate(1e-6 * np.eye(value.size)):
            up, down = (
                backpropagate(state | {name: value + each.reshape(value.shape)}, rows.features, loss)[0]
                for each in (step, -step)
            )
            assert gradient[name].flat[index] == pytest.approx((up - down) / 2e-6, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("model", GRADIENT_METHODS)
def test_a_batch_is_the_sum_of_its_queries_even_at_huge_scores(model):
    rows = with_pairs(planted(6, noise=1))
    ranker, scores = make_ranker(model), rows.features[:, 3] * np.geomspace(0.1, 2000, len(rows))
    parts = [
        ranker.loss(rows.span(q, q + 1))(scores[rows.offsets[q] : rows.offsets[q + 1]])
        for q in range(len(rows.queries))
    ]
    value, gradient = ranker.loss(rows)(scores)
    assert value == pytest.approx(sum(part[0] for part in parts))
    assert gradient == pytest.approx(np.concatenate([part[1] for part in parts]), abs=1e-8)


@pytest.mark.parametrize("model", GRADIENT_METHODS)
def test_learns_from_lists_far_longer_than_the_cutoff(model):
    weights = make_ranker(model, rounds=10).fit(planted(sizes=[120] * 8)).state["weights"][:5]
    assert weights @ [1, -1, 0.5, 0, 0] / 1.5 / np.linalg.norm(weights) > 0.8


def test_ranknet():
    value, gradient = loss_of("ranknet", [1, 0], [0, log(3)])
    assert (value, *gradient) == pytest.approx([log(4), -0.75, 0.75])


def test_listnet():
    value, gradient = loss_of("listnet", [log(3), 0], [0, 0])
    assert (value, *gradient) == pytest.approx([log(2), -0.25, 0.25])


def test_listmle():
    # The best is drawn with chance 3/7, then the second with 2/4; the last two may come in any order.
    assert loss_of("listmle", [0, 2, 1, 0], np.log([1, 3, 2, 1]))[0] == pytest.approx(-log(3 / 7 * 2 / 4))


def test_rankcosine():
    assert loss_of("rankcosine", [1, 0], [3, 4])[0] == pytest.approx((1 - 3 / 5) / 2)


def test_lambdarank():
    change = 1 - 1 / log2(3)
    assert loss_of("lambdarank", [1, 0], [0, log(3)])[1] == pytest.approx([-0.75 * change, 0.75 * change])


@pytest.mark.parametrize("measure", ["nDCG@3", "nDCG(dcg='exp-log2')", "P@2", "AP", "RR(rel=2)", "ERR@4", "MeanNDCG"])
def test_lambdarank_weighs_pairs_by_the_measure_itself(measure):
    grades, scores = [0, 2, 1, 0, 1], [0.9, 0.1, 0.5, -0.3, 0.2]
    expected = 0
    for _, i, j in listed_pairs(one_query(grades)):
        swapped = list(scores)
        swapped[i], swapped[j] = scores[j], scores[i]
        change = abs(value_of(measure, grades, swapped) - value_of(measure, grades, scores))
        expected += change * log(1 + exp(scores[j] - scores[i]))
    assert loss_of(f"lambdarank(measure={measure})", grades, scores)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "is_sum"), [("nDCG@5", True), ("R@3", True), ("RBP", True), ("AP", False), ("RR", False)]
)
def test_which_measures_are_weighted_sums(name, is_sum):
    assert (as_weighted_sum(target_measure(name, None), planted()) is not None) == is_sum


def test_softrank():
    # Each of two rivals wins with chance 1/2, so the ranks 1, 2 and 3 have chances 1/4, 1/2 and 1/4.
    assert loss_of("softrank", [1, 0, 0], [0, 0, 0])[0] == pytest.approx(-(1 / 4 + 1 / 2 / log2(3) + 1 / 4 / 2))
    assert loss_of("softrank(measure=P@1,sigma=1)", [1, 0], [sqrt(2), 0])[0] == pytest.approx(-0.8413447)
    grades, scores = [0, 2, 1, 0], [4, 1, 3, 2]
    assert loss_of("softrank(sigma=0.001)", grades, scores)[0] == pytest.approx(-value_of("nDCG@10", grades, scores))


def test_svm_map():
    # Swapping the two loses 1/2 of AP and 2 x 0.1 of score.
    value, gradient = loss_of("svm-map", [1, 0], [0.1, 0])
    assert (value, *gradient) == pytest.approx([0.3, -2, 2])


@pytest.mark.parametrize("seed", range(4))
def test_svm_map_finds_the_most_violating_ranking(seed):
    grades, scores = [1, 0, 1, 0, 0], np.random.default_rng(seed).normal(0, 0.4, 5)
    pairs = listed_pairs(one_query(grades))
    violations = [
        1
        - value_of("AP", grades, order)
        - sum(2 * (scores[i] - scores[j]) for _, i, j in pairs if order[i] < order[j]) / 6
        for order in permutations(range(5))
    ]
    assert loss_of("svm-map", grades, scores)[0] == pytest.approx(max(violations))


def test_prank():
    # The first row scores 0, which reaches both thresholds, but has the lowest grade: both rise, and it is taken away
    # twice. The second scores 2 with grade 1, so only the upper threshold is wrong. The third is right.
    weights, thresholds = np.zeros(2), [0, 0]
    moves = prank.update(weights, thresholds, np.array([[1.0, 0], [-1, 1], [0, -3]]), np.array([0, 1, 2]))
    assert (moves.tolist(), weights.tolist(), thresholds) == ([-2, -1, 0], [-1, -1], [1, 2])


def test_regression():
    # Variance 2/3 and covariance 2/3, so the slope is (2/3) / (2/3 + 1/3).
    model = make_ranker("regression", lambda_=1 / 3, scale="none").fit([[0], [1], [2]], [0, 1, 2], [1, 1, 1])
    assert model.predict([[1], [4]]) == pytest.approx([1, 3])


def test_mcrank_scores_the_expected_grade():
    assert mcrank.expected_grade(np.log([[5, 3, 2]]), np.array([0, 1, 4])) == pytest.approx([1.1])
    assert mcrank.expected_grade(np.log([[3]]), np.array([0, 2])) == pytest.approx([1.5])


@pytest.mark.parametrize("top", [1, 2])
def test_mcrank_stores_scikit_learns_trees(top):
    from sklearn.ensemble import HistGradientBoostingClassifier

    rows, test = planted(noise=1), planted(150, seed=1)
    grades = np.minimum(rows.grades, top)
    model = make_ranker("mcrank", rounds=8, feature_share=1).fit(rows.replace(values=grades))
    other = HistGradientBoostingClassifier(max_iter=8, learning_rate=0.05, max_leaf_nodes=15).fit(rows.features, grades)
    for features in (test.features, test.features[:20]):
        assert model.predict(features) == pytest.approx(other.predict_proba(features) @ other.classes_)


def test_lambdamart_stores_lightgbms_trees_with_the_measures_gains():
    lightgbm, test = peer("lightgbm"), planted(150, seed=1)
    model = make_ranker("lambdamart", rounds=8)
    rows = model.prepare(planted(noise=1), None)[0]
    parameters = model.parameters(rows)
    other = lightgbm.train(parameters, lightgbm.Dataset(rows.features, rows.grades, group=rows.sizes), 8)
    assert model.fit_prepared(rows, None).predict(test) == pytest.approx(other.predict(test.features), abs=1e-12)
    assert parameters["label_gain"] == pytest.approx([0, 1 / 2, 1])
    for settings, gains in [({"convention": "letor"}, [0, 1 / 3, 1]), ({"measure": "AP(rel=2)"}, [0, 0, 1])]:
        assert make_ranker("lambdamart", **settings).parameters(rows)["label_gain"] == pytest.approx(gains)


def test_rankboost():
    # Above 2.5 stands one of two relevant documents and no other: it orders 2 of the 4 pairs, so r = 1/2.
    model = make_ranker("rankboost", rounds=1).fit([[3], [2], [2], [2]], [1, 1, 0, 0], [1] * 4)
    assert model.predict([[2.6], [2.4]]) == pytest.approx([log(1.5 / 0.5) / 2, 0])


def test_rankboost_potentials_match_listed_pairs():
    rows = planted(5, noise=1)
    scores, (_, upper, lower) = rows.features[:, 0], np.array(listed_pairs(rows)).T
    weights = np.exp(scores[lower] - scores[upper])
    expected = (np.bincount(upper, weights, len(rows)) - np.bincount(lower, weights, len(rows))) / weights.sum()
    assert rankboost.potentials(Pairs(rows.offsets, rows.grades), scores) == pytest.approx(expected)


@pytest.mark.parametrize("count", [2, 5])
def test_adarank(count):
    # Feature 1 has RR 1 on the easy queries and 1/3 on the hard one; feature 2 has 1/2 and 1. The second round weighs
    # the queries by exp(-RR). With five easy ones feature 1 leads again, but changes nothing and is passed over.
    easy, hard = [[9, 2], [2, 3], [1, 1]], [[1, 9], [2, 2], [3, 1]]
    rows = FeatureRows.from_arrays(easy * count + hard, [1, 0, 0] * (count + 1), np.arange(3 * count + 3) // 3)
    first, second = (count + 1 / 3) / (count + 1), (count * exp(-1) / 2 + exp(-1 / 3)) / (count * exp(-1) + exp(-1 / 3))
    model = make_ranker("adarank", measure="RR", scale="none").fit(rows)
    assert model.state["weights"] == pytest.approx([log((1 + each) / (1 - each)) / 2 for each in (first, second)])
    assert model.details["chosen"] == {"rounds": 2}


def test_mart_and_extra_trees_fit_gains_less_the_querys_mean():
    # The gains are (1, 1/2) and (1/2, 0): feature 1 tells only the queries apart, and feature 2 is worth 1/4 each way.
    rows = FeatureRows.from_arrays([[1, 1], [1, 0], [0, 1], [0, 0]], [2, 1, 1, 0], [1, 1, 2, 2])
    for model in ("mart(rounds=1,learning_rate=1,feature_share=1)", "extra-trees(trees=3)"):
        assert make_ranker(model).fit(rows).predict(rows) == pytest.approx([0.25, -0.25] * 2)


@pytest.mark.parametrize("model", ["mart", "mcrank", "gbdt"])
def test_boosted_trees_that_were_misread_are_refused(model, monkeypatch):
    monkeypatch.setattr(histogram_boosting, "make_tree", lambda *columns: make_tree(*columns[:4], 2 * columns[4]))
    with pytest.raises(InputError, match="cannot be read"):
        make_ranker(model, rounds=2).fit(planted())


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_naive_bayes_ignores_a_feature_that_was_constant(scale):
    # The means are 2 and 4 and both variances 1, so the log odds are 2 x - 6.
    model = make_ranker("naive-bayes", scale=scale).fit([[0.1, 3], [0.1, 5], [0.1, 1], [0.1, 3]], [1, 1, 0, 0], [1] * 4)
    assert model.predict([[0.1, 4], [1e9, 4], [1e9, 1]]) == pytest.approx([2, 2, -4])
    with pytest.raises(InputError, match="have the same features"):
        model.fit(one_query([1, 0]))


def test_auto_on_a_large_set_trains_once_and_most_models_on_a_sample(monkeypatch):
    seen, fit = [], Ranker.fit_prepared

    def recorded(ranker, train, valid):
        seen.append((ranker.name, len(train.queries), valid and len(valid.queries)))
        return fit(ranker, train, valid)

    monkeypatch.setattr(Ranker, "fit_prepared", recorded)
    monkeypatch.setattr(auto, "MEMBERS", ("regression", "mart(rounds=2)"))
    monkeypatch.setattr(auto, "_SAMPLE_ROWS", 600)
    make_ranker("auto").fit(np.random.default_rng(0).random((2000, 2)), [1, 0] * 1000, np.arange(2000) // 2)
    assert seen == [("auto", 1000, None), ("regression", 300, 100), ("mart", 900, 100)]


def test_coordinate_ascent_follows_the_measure():
    # The covariance starts the weight positive for the sake of one outlier; two of three queries want it negative.
    rows = FeatureRows.from_arrays([[100, 0], [0, 1], [0, 0], [1, 0], [0, 0], [1, 0]], [1, 0] * 3, np.arange(6) // 2)
    model = make_ranker("coordinate-ascent", measure="P@1", scale="none").fit(rows)
    scores = model.predict(rows)
    assert (scores[::2] > scores[1::2]).all()


def test_best_feature_is_not_fooled_by_a_file_sorted_by_grade():
    rows = planted()
    order = np.lexsort((-rows.grades, np.arange(len(rows.queries)).repeat(rows.sizes)))
    assert make_ranker("best-feature").fit(rows.take(order, rows.offsets)).details["feature"] in ("1", "-2")


@pytest.mark.parametrize(
    ("model", "grades"),
    [
        ("ranknet", np.arange(15_000)),
        ("prank", np.arange(33)),
        ("mcrank", np.arange(33)),
        ("softrank", np.arange(2001)),
    ],
)
def test_stated_limits(model, grades):
    with pytest.raises(LimitError, match="limit"):
        make_ranker(model).fit(one_query(grades))
