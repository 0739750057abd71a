import numpy as np
import pytest

import evalkit
from evalkit.learning.classifier_ranker import ClassifierRanker
from evalkit.learning.model_loading import load_model
from evalkit.learning.registry import make_ranker

NAMES = ["rocchio-centroid", "knn", "svm", "naive-bayes", "tree", "forest", "gbdt", "mlp"]


def rows(seed, count=600):
    random = np.random.default_rng(seed)
    features = random.normal(size=(count, 4)).astype(np.float32).astype(float)
    grades = np.digitize(features @ [2, -1, 0, 0] + random.normal(size=count), [3, 4.5])
    return features, grades, np.arange(count) // 30


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_ranks_well_and_without_ties(tmp_path, name):
    from sklearn.metrics import roc_auc_score

    model, (features, grades, _) = make_ranker(name).fit(*rows(0)), rows(1)
    model.save(tmp_path / "model")
    scores = load_model(tmp_path / "model").predict(features)
    np.testing.assert_array_equal(scores, model.predict(features))
    assert len(set(scores)) == len(scores)
    assert roc_auc_score(grades > 0, scores) > 0.9


@pytest.mark.parametrize("name", ["svm", "naive-bayes", "tree", "forest", "gbdt", "mlp"])
def test_the_plain_data_scores_as_scikit_learn_does(monkeypatch, name):
    from scipy.special import expit

    trained, classifier = [], ClassifierRanker.classifier

    def keeping(*arguments, **parameters):
        trained.append(classifier(*arguments, **parameters))
        return trained[0]

    monkeypatch.setattr(ClassifierRanker, "classifier", keeping)
    features = rows(1)[0]
    scores = make_ranker(name, scale="none").fit(*rows(0)).predict(features)
    expected = trained[0].decision_function(features) if name == "svm" else trained[0].predict_proba(features)[:, 1]
    np.testing.assert_allclose(scores if name in ("svm", "tree", "forest") else expit(scores), expected, atol=1e-4)


def test_knn_weighs_its_neighbours_by_their_order():
    model = make_ranker("knn(k=3)").fit([[0.0], [1], [3], [10]], [1, 0, 1, 0], [1] * 4)
    assert model.predict([[0.1], [9]]) == pytest.approx([(3 + 1) / 6, 2 / 6], abs=1e-4)


def test_knn_samples_the_commoner_class():
    features, grades, queries = rows(0)
    relevant = make_ranker("knn(most_rows=300)").fit(features, grades, queries).state["relevant"]
    assert (len(relevant), relevant.sum()) == (300, (grades > 0).sum())


def test_grades_that_are_all_relevant_need_a_threshold():
    features, grades, queries = rows(0)
    with pytest.raises(evalkit.InputError, match="rel=1, but the grades go from 1 to 3"):
        make_ranker("svm").fit(features, grades + 1, queries)
    shifted, plain = make_ranker("svm(rel=2)").fit(features, grades + 1, queries), make_ranker("svm").fit(*rows(0))
    np.testing.assert_allclose(shifted.predict(features), plain.predict(features), atol=1e-3)
