import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from benchmarks.ranking_data import generate
from evalkit import FeatureRows, InputError, make_ranker, select
from evalkit.learning import pair_svm_solver
from evalkit.learning.hinge import Hinge
from evalkit.learning.pairs import Pairs
from tests.ltr.support import listed_pairs, mq2008, planted
from tests.support import shared_data

row = st.tuples(st.integers(0, 3), st.integers(-1, 7), st.sampled_from([-2, -1, -0.3, 0, 0.1, 0.75, 1, 2]))


@given(st.lists(row, max_size=40), st.sampled_from([0, 0.5, 3]), st.sampled_from([None, {(1, 0): 2.5, (5, 1): 0}]))
def test_running_sums_match_listed_pairs(table, width, grade_weights):
    queries, grades, scores = np.array([*table, (0, 1, 0), (0, 0, 0)]).T
    rows = FeatureRows.from_arrays(scores[:, None], grades, queries.astype(int))
    pairs, scores, listed = Pairs(rows.offsets, rows.grades, grade_weights), rows.features[:, 0], listed_pairs(rows)
    _, upper, lower = np.array(listed).T
    assert sorted(pair for chunk in pairs.chunks() for pair in zip(*chunk, strict=True)) == [
        each[1:] for each in listed
    ]
    assert sorted(zip(*pairs.at(np.arange(len(listed))), strict=True)) == [each[1:] for each in listed]

    weights = np.array([(grade_weights or {}).get((rows.grades[i], rows.grades[j]), 1) for _, i, j in listed])
    shortfall = 1 - scores[upper] + scores[lower]
    total, by_row = Hinge(pairs, scores, width).slopes(pairs.weights)
    if width:
        slopes = weights * np.clip(shortfall / width + 0.5, 0, 1)
        assert total == pytest.approx(slopes.sum())
        assert by_row == pytest.approx(
            np.bincount(upper, slopes, len(rows)) - np.bincount(lower, slopes, len(rows)), abs=1e-9
        )
    else:
        assert total - by_row @ scores == pytest.approx(weights @ np.maximum(shortfall, 0), abs=1e-9)


def against_linear_svc(name, rows, lambda_, weight_of_2_over_0=1, **settings):
    query, upper, lower = np.array(listed_pairs(rows)).T
    differences, counts = rows.features[upper] - rows.features[lower], np.bincount(query)
    weights = np.full(len(query), 1 / len(query)) if name == "ranksvm" else 1 / counts[query] / np.count_nonzero(counts)
    weights[(rows.grades[upper] == 2) & (rows.grades[lower] == 0)] *= weight_of_2_over_0
    signs = np.resize([1, -1], len(query))
    peer = LinearSVC(C=1 / (2 * lambda_), loss="hinge", fit_intercept=False, tol=1e-6, max_iter=10**6, random_state=0)
    peer.fit(differences * signs[:, None], signs, sample_weight=weights)
    model = make_ranker(name, lambda_=lambda_, scale="none", **settings).fit(rows)
    ours, theirs = (
        weights @ np.maximum(0, 1 - differences @ w) + lambda_ * w @ w for w in (model.state["weights"], peer.coef_[0])
    )
    assert ours == pytest.approx(theirs, rel=1e-5)
    assert model.details["objective"] == pytest.approx(ours, rel=1e-10)
    assert ours - model.details["gap"] <= theirs + 1e-14
    assert (model.details["pairs"], model.details["queries"]) == (len(query), np.count_nonzero(counts))
    return model


@pytest.mark.parametrize("name", ["ranksvm", "irsvm"])
@pytest.mark.parametrize("lambda_", [0.1, pytest.param(0.001, marks=pytest.mark.slow)])
def test_objective_on_mq2008(name, lambda_):
    against_linear_svc(name, FeatureRows.concatenate([mq2008(1), mq2008(2), mq2008(3)]), lambda_)


@pytest.mark.parametrize("name", ["ranksvm", "irsvm"])
def test_grade_weights_and_a_tight_gap(name):
    model = against_linear_svc(name, planted(noise=1), 0.01, 3, grade_weights="2>0:3", tolerance=1e-11)
    assert model.details["gap"] < 1e-11


@pytest.mark.parametrize(("name", "weight"), [("ranksvm", 0.25), ("irsvm", 0.0)])
def test_a_large_query_outvotes_a_small_one_only_in_ranking_svm(name, weight):
    # Three pairs differ by +1 and one by -1. While |w| < 1 the objectives are 1 - w/2 + w^2 and 1 + w^2.
    features, grades, queries = [[1], [0], [0], [0], [0], [1], [9]], [1, 0, 0, 0, 1, 0, 1], list("aaaabbc")
    model = make_ranker(name, lambda_=1, scale="none").fit(features, grades, queries)
    assert model.state["weights"] == pytest.approx([weight], abs=1e-9)


def test_unscaled_features_of_very_different_sizes():
    rows = planted(noise=1)
    model = make_ranker("ranksvm", scale="none").fit(
        rows.replace(features=rows.features * np.geomspace(1, 1e7, 6) + 1e6)
    )
    assert model.details["gap"] <= 1e-5 * model.details["objective"]


@pytest.mark.parametrize("text", ["0>2:1", "2>0", "2>0:-1", "7>0:2"])
def test_bad_grade_weights(text):
    with pytest.raises(InputError, match="grade_weights"):
        make_ranker("irsvm", grade_weights=text).fit(planted())


@pytest.mark.slow
def test_ranking_svm_reaches_the_published_map():
    result = select("ranksvm", folds=shared_data("letor4-mq2008"), measures="MAP", convention="letor")
    assert result.fold_means["ranksvm"]["MAP"] >= 0.465


@pytest.mark.slow
def test_the_gap_closes_with_as_many_features_as_rows():
    details = make_ranker("ranksvm").fit(generate([20] * 50, 1000)).details
    assert details["gap"] <= 1e-5 * details["objective"]


@pytest.mark.parametrize("near", [1, 16])
def test_finishing_on_the_near_pairs_reaches_the_same_minimum(near, monkeypatch):
    # A zone of one width is so small that pairs from outside it cross the margin, which must be noticed.
    finish, outcomes = pair_svm_solver._Newton.finish_on_near_pairs, []
    monkeypatch.setattr(pair_svm_solver, "_NEAR", near)
    monkeypatch.setattr(
        pair_svm_solver._Newton, "finish_on_near_pairs", lambda *given: outcomes.append(finish(*given)) or outcomes[-1]
    )
    model = against_linear_svc("irsvm", planted(150, noise=1), 0.01, tolerance=1e-12)
    assert model.details["gap"] < 1e-12
    assert near == 1 or outcomes[-1] is not None
