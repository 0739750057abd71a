from math import log, sqrt

import numpy as np
import pytest

import evalkit
from evalkit import FeatureRows, make_ranker, query_risk
from evalkit.learning.stability.risk import risk_bound, with_pairs
from tests.ltr.support import TEST, TRAIN, VALID, listed_pairs, mq2008, planted
from tests.support import peer

ROWS, HELD_OUT = with_pairs(planted(25, noise=1)), with_pairs(planted(10, seed=1, noise=1))


@pytest.fixture(scope="module")
def study():
    return evalkit.stability(train=ROWS, test_set=HELD_OUT, lambda_=0.01, trials=3, delta=0.2)


def hinges(model, rows):
    (query, upper, lower), scores = np.array(listed_pairs(rows)).T, model.predict(rows)
    return query, np.maximum(0, 1 - scores[upper] + scores[lower])


@pytest.mark.parametrize("name", ["ranksvm", "irsvm"])
def test_changes_match_training_afresh_within_the_noise_floor(study, name):
    result, ranker = study.models[name], make_ranker(name, lambda_=0.01, scale="none", tolerance=1e-13)
    before = hinges(ranker.fit(ROWS), HELD_OUT)[1]
    for query, change in zip(study.left_out, result["changes"], strict=True):
        after = hinges(ranker.fit(ROWS.select((np.array(ROWS.queries.tolist()) != query).nonzero()[0])), HELD_OUT)[1]
        assert change == pytest.approx(np.abs(after - before).max(), abs=result["noise_floor"])
    assert 0 < result["noise_floor"] < min(result["changes"]) / 10


@pytest.mark.parametrize("name", ["ranksvm", "irsvm"])
def test_risks_measures_and_bound(study, name):
    result, model = study.models[name], make_ranker(name, lambda_=0.01, scale="none", tolerance=1e-11).fit(ROWS)
    for part, rows in {"test": HELD_OUT, "train": ROWS}.items():
        query, losses = hinges(model, rows)
        risk = (np.bincount(query, losses) / np.bincount(query)).mean()
        assert result["risk"]["pairwise"][part] == pytest.approx(risk)
    expected = evalkit.score(model.rerank(HELD_OUT), HELD_OUT.to_qrels(), ["nDCG(dcg='exp-log2')@3", "P@5"]).summary
    assert [result["measures"]["NDCG@3"], result["measures"]["P@5"]] == pytest.approx(list(expected.values()))

    counts, kappa = np.bincount(query), max(np.linalg.norm(x) for x in [*ROWS.features, *HELD_OUT.features])
    r, mu, sigma = len(counts), counts.mean(), counts.std()
    tau = 4 * kappa**2 / (0.01 * r)
    if name == "ranksvm":
        tau *= (1 + sigma / (mu * sqrt(0.2 / r))) / (1 - sigma / sqrt(r * 0.2) / mu)
    assert result["bound"]["value"] == pytest.approx(
        risk + 2 * tau + (4 * r * tau + 1 + 20 * kappa) * sqrt(log(5) / (2 * r))
    )
    assert "vacuous" in study.render()


def test_a_bound_that_holds_and_one_that_is_void():
    # tau = 4 / (4 x 20,000), B = 2, and the root is sqrt(1 / 40,000).
    bound = risk_bound(0.3, kappa=1, lambda_=4, r=20_000, delta=1 / np.e, factor=1)
    assert (bound["status"], bound["value"]) == ("holds", pytest.approx(0.3 + 0.0001 + 6 / 200))
    factor = make_ranker("ranksvm").stability_factor(np.array([1.0, 1, 1, 1000]), 0.05)
    assert risk_bound(0.3, 1, 4, 4, 0.05, factor)["status"] == "void"


def test_query_risk_by_hand():
    rows = [2, 0, 1, 0, 0, 5], [1, 0, 0, 1, 0, 1], list("aaabbc")
    assert query_risk(*rows, "pointwise") == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert query_risk(*rows, "pairwise") == pytest.approx((0 + 1) / 2)
    assert query_risk([0] * 6, *rows[1:], "listwise") == pytest.approx((log(3) + log(2)) / 2)


def test_the_papers_protocol():
    rows = FeatureRows.concatenate([mq2008(1), mq2008(2)])
    study = evalkit.stability("irsvm", dataset=rows, protocol="paper", trials=1, lambda_=0.1)
    spans = zip(rows.offsets, rows.offsets[1:], strict=False)
    counts = [(rows.grades[a:b] > 0).sum() * (rows.grades[a:b] == 0).sum() for a, b in spans]
    assert np.array(list(study.queries.values())) == pytest.approx(
        np.count_nonzero(counts) * np.array([2, 5, 5]) / 12, abs=1
    )
    binary = evalkit.stability("irsvm", train=mq2008(1), test_set=mq2008(2), protocol="paper", trials=1, lambda_=0.1)
    assert binary.pairs["test"] == sum(counts[len(mq2008(1).queries) :])


@pytest.mark.slow
def test_command_with_any_ranker_and_a_plot(cli, tmp_path):
    peer("matplotlib")
    parts = ["--train", TRAIN, "--valid", VALID, "--test-set", TEST, "--plot", tmp_path / "plot.svg"]
    result = cli("stability", "irsvm", "listnet", "regression", *parts, "--trials", 2, "--format", "json").json
    assert [(each["certified"], each["bound"] is None) for each in result["models"].values()] == [
        (True, False),
        (False, True),
        (False, True),
    ]
    assert all(len(each["changes"]) == 2 and min(each["changes"]) > 0 for each in result["models"].values())
    assert result["models"]["regression"]["noise_floor"] == 0
    assert "listnet" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    "options", [["--delta", "1"], ["--trials", "0"], ["--set", "hidden=3"], ["--set", "plot=3"], ["--plot", "plot.txt"]]
)
def test_refusals(cli, options):
    assert cli("stability", "--train", TRAIN, "--test-set", TEST, *options).status == 2
