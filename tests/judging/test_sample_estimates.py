import shlex

import numpy as np
import pytest
from scipy import stats

import evalkit
from tests.judging.sampled import Track
from tests.support import shared_data

TRACK = Track()


def holds(interval, value):
    return interval[0] - 1e-9 <= value <= interval[1] + 1e-9


def test_a_sample_of_the_whole_pool_gives_the_exact_values():
    grades = np.array([[TRACK.grades[query][doc] for doc in docs] for query, docs in TRACK.top("r1").items()])
    expected = {
        "nDCG@10": TRACK.truth("r1", "ndcg_cut_10"),
        "nDCG@5": TRACK.truth("r1", "ndcg_cut_5"),
        "P@10": TRACK.truth("r1", "P_10"),
        "P(rel=2)@3": (grades[:, :3] >= 2).mean(),
        "DCG@10": (grades @ (1 / np.log2(np.arange(2, 12)))).mean(),
        "RBP(p=0.8)@10": ((grades > 0) @ (0.2 * 0.8 ** np.arange(10))).mean(),
    }
    scores = evalkit.score(TRACK.runs["r1"], TRACK.sheet(10_000), expected, model_qrels=TRACK.favouring("r1"))
    assert list(scores.summary.values()) == pytest.approx(list(expected.values()))
    assert pytest.approx(np.array([list(expected.values())] * 2)) == np.array(list(scores.judging_ci.values())).T


def test_with_every_label_a_comparison_is_the_plain_t_test():
    first, second = (
        [np.mean([TRACK.grades[q][d] > 0 for d in docs]) for q, docs in TRACK.top(name).items()]
        for name in ("r0", "r1")
    )
    peer = stats.ttest_rel(second, first)
    row = evalkit.compare(TRACK.runs, TRACK.sheet(10_000), "P@10").comparisons[0]
    assert (row["p"], *row["ci"]) == pytest.approx((peer.pvalue, *peer.confidence_interval()))


def test_the_commands_agree_and_their_intervals_nest(cli, write, tmp_path):
    runs, sheet = TRACK.write_runs(write), write("sample.csv", TRACK.sheet(150).to_csv(index=False))
    shared = (sheet, "-m", "nDCG@10", "--format", "json")
    board = cli("leaderboard", *runs, *shared, "--out", tmp_path / "site").json
    comparison = cli("compare", *runs, *shared).json
    for row in board["rows"]:
        scores = cli("score", tmp_path / f"runs/{row['run']}.txt", *shared, "--ci").json
        assert row["summary"] == scores["summary"] == pytest.approx(comparison["summary"][row["run"]])
        assert [*row["judging_ci"], *row["ci"]] == pytest.approx(
            scores["judging_ci"]["nDCG@10"] + scores["ci"]["nDCG@10"]
        )
        assert row["ci"][0] < row["judging_ci"][0] <= row["summary"]["nDCG@10"] <= row["judging_ci"][1] <= row["ci"][1]
    assert board["sample"] == comparison["sample"] == scores["sample"]
    assert "Estimated from 150 labels" in (tmp_path / "site/index.html").read_text()


def test_the_command_for_more_labels_works_and_halves_the_interval(cli, write, tmp_path, monkeypatch):
    track = Track(100, (0.8, 1, 3, 3))
    runs = track.write_runs(write)[:2]
    monkeypatch.chdir(tmp_path)
    write("sample.csv", track.sheet(100).to_csv(index=False))
    first = cli("compare", *runs, "sample.csv", "-m", "nDCG@10", "--format", "json").json
    wanted = first["comparisons"][0]["labels_for_test"]
    assert f"About {wanted} more labels" in first["conclusions"][0]

    assert cli(*shlex.split(first["conclusions"][-1].partition("evalkit ")[2])).status == 0
    track.fill("more.csv")
    second = cli("compare", *runs, "more.csv", "-m", "nDCG@10", "--format", "json").json
    assert second["sample"]["labels"] == 100 + wanted
    before, after = (each["comparisons"][0]["judging_ci"] for each in (first, second))
    assert np.ptp(after) < np.ptp(before) / 2
    assert holds(after, track.truth("r1", "ndcg_cut_10") - track.truth("r0", "ndcg_cut_10"))


@pytest.mark.slow
@pytest.mark.parametrize("case", ["no model", "a model that favours the run", "two rounds", "one answer to a query"])
def test_intervals_hold_the_value_of_full_judging(case):
    track = Track(100, one_answer=True) if case == "one answer to a query" else TRACK
    model = track.favouring("r2") if "favours" in case else None
    truths, held = [track.truth(name, "ndcg_cut_10") for name in ("r0", "r2")], []
    for seed in range(60):
        sheet = track.sheet(6 * len(track.grades), model_qrels=model, seed=seed)
        sheet = track.sheet(80, extend=sheet, seed=seed) if case == "two rounds" else sheet
        scores = {name: evalkit.score(track.runs[name], sheet, "nDCG@10", model_qrels=model) for name in ("r0", "r2")}
        difference = evalkit.compare(scores).comparisons[0]["judging_ci"]
        held.append([holds(scores["r2"].judging_ci["nDCG@10"], truths[1]), holds(difference, truths[1] - truths[0])])
    # At a true 95%, fewer than 52 of 60 has a chance below 0.3%.
    assert np.sum(held, axis=0).min() >= 52


@pytest.mark.slow
def test_800_labels_order_the_runs_of_trec_dl_2021():
    from benchmarks import estimates

    folder = shared_data("trec-dl-2021")
    model = evalkit.load_qrels(folder / "model-labels/gpt-4.txt.gz")
    tau, error, coverage, _, width = (
        cell.value for cell in estimates.board_trials(estimates.read_track(folder), model, 8)
    )
    assert (tau > 0.92, error < 0.03, coverage > 0.85, width < 0.15) == (True,) * 4


@pytest.mark.slow
def test_equal_systems_seldom_differ_significantly():
    tracks = [Track(30, (1, 1), seed=seed) for seed in range(100)]
    rows = [evalkit.compare(track.runs, track.sheet(100), "nDCG@10").comparisons[0] for track in tracks]
    # At a true 5%, more than 11 of 100 has a chance below 0.5%.
    assert sum(row["significant"] for row in rows) <= 11
