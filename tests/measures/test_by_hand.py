"""What no peer computes, or computes otherwise."""

from math import log2

import pytest

from evalkit import Evaluator, InputError, LimitError, score
from evalkit.inputs.load import load_qrels
from evalkit.measures import pairs

# Ranks 1 to 5 hold grades 2, none, 0, 1 and -1. Two more relevant documents are not retrieved.
RANKING = ["a", "x", "b", "c", "n"]
GRADES = {"a": 2, "b": 0, "c": 1, "n": -1, "y": 1, "z": 3}
IDEAL = [7, 10, 10 + 1 / log2(3), 10.5 + 1 / log2(3)]
MEAN_NDCG = (3 / IDEAL[0] + 3 / IDEAL[1] + 3 / IDEAL[2] + 4 * 3.5 / IDEAL[3]) / 7


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("AP_cap@2", 1 / 2),
        ("AP(capped=True)@10", (1 + 2 / 4) / 4),
        ("R_cap@3", 1 / 3),
        ("R(capped=True)@100", 2 / 4),
        ("MeanNDCG", MEAN_NDCG),
        ("MeanNDCG@2", (3 / 7 + 3 / 10) / 2),
        ("nDCG(dcg=letor)@7", 3.5 / IDEAL[3]),
        ("nDCG(dcg=letor)@8", 0),
        ("ideal_dcg", 3 + 2 / log2(3) + 1 / 2 + 1 / log2(5)),
        ("dcg.0=-1,1=4", 2 - 1 / 2 + 4 / log2(5)),
        ("ERR(max_rel=3)", 3 / 8 + (5 / 8) * (1 / 8) / 4),
        ("RBP(p=0.5)", 0.5 * (1 + 0.5**3)),
        ("RBP(p=0.5)@3", 0.5),
        ("RBP_residual(p=0.5)", 0.5 * (0.5 + 0.5**4) + 0.5**5),
        ("rbp.p=0.5", 0.5 * (2 / 3 + 0.5**3 / 3)),
        ("rbp.p=0.5,3=1.5", 0.5 * (2 / 2 + 0.5**3 / 2)),
        ("rbp.p=0.5,0=-1", 0.5 * (3 / 4 + 0.5**3 * 2 / 4)),
        ("unj_10", 2 / 10),
        ("Unjudged", 2 / 5),
        ("utility(miss=-3,rejection=0.5,documents=100)", 2 - 3 - 3 * 2 + 0.5 * 93),
        ("PairAccuracy@1", 1),
        ("PairAccuracy(rel=3)", 0),
    ],
)
def test_one_query(name, expected):
    assert Evaluator({"q": GRADES}, name).score_query("q", RANKING) == {name: pytest.approx(expected)}


def test_geometric_mean():
    scores = score({"1": ["a"], "2": ["x", "a"], "3": ["x"]}, {query: {"a": 1} for query in "123"}, "gm_map")
    assert scores.values["gm_map"].tolist() == [1, 0.5, 0]
    assert scores.summary["gm_map"] == pytest.approx((0.5 * 1e-5) ** (1 / 3))


def test_err_refuses_a_grade_above_its_scale():
    with pytest.raises(InputError, match=r"write ERR\(max_rel=5\)"):
        score({"q": ["a"]}, {"q": {"a": 1, "b": 5}}, "ERR@10")


SUBTOPICS = "q 1 a 1\nq 2 a 1\nq 2 b 1\nq 1 b 0\nq 3 c 0\n"


def test_diversity_at_any_cutoff(write):
    run = {"q": [f"x{rank}" for rank in range(1, 50)] + ["b", "a"]}
    names = ["alpha_nDCG@50", "alpha_nDCG@1000000000", "alpha_nDCG", "StRecall@50", "P_IA@100"]
    ideal, whole = 2 + 0.5 / log2(3), 1 / log2(51) + 1.5 / log2(52)
    expected = [1 / log2(51) / ideal, whole / ideal, whole / ideal, 1 / 2, 3 / 200]
    assert list(score(run, write("qrels", SUBTOPICS), names).summary.values()) == pytest.approx(expected)


def test_diversity_is_scaled_at_rank_one_too(write):
    summary = score({"q": ["a"]}, write("qrels", SUBTOPICS), ["ERR_IA@1", "alpha_DCG@1"]).summary
    assert summary == {"ERR_IA@1": 1, "alpha_DCG@1": 1}


def test_diversity_over_judged_documents(write):
    summary = score({"q": ["x", "c", "a"]}, write("qrels", SUBTOPICS), "AP_IA(judged_only=True)").summary
    assert list(summary.values()) == [(1 / 2 + 1 / 4) / 2]


def test_a_plain_measure_on_subtopic_qrels(write):
    qrels = write("qrels", SUBTOPICS)
    with pytest.raises(InputError, match="judged both 1 and 0"):
        score({"q": ["b"]}, qrels, "P@1")
    scores = score({"q": ["b"]}, qrels, ["P@1", "P_IA@1"])
    assert scores.summary == {"P@1": 1, "P_IA@1": 0.5}
    assert scores.notices == ["P@1: a document counts with the highest grade that any group gives it"]


def test_diversity_without_subtopics(write):
    with pytest.raises(InputError, match="needs each judgment's subtopic"):
        Evaluator({"q": {"a": 1}}, "alpha_nDCG@10")
    with pytest.raises(InputError, match="loaded without its groups"):
        Evaluator(load_qrels(write("plain", "q 1 a 1\nq 2 a 1\n")), "alpha_nDCG@10")
    assert "more than one subtopic" in score({"q": ["a"]}, write("qrels", "q 0 a 1\n"), "NRBP").notices[0]


def test_a_judgment_repeated_within_its_group_counts_once(write):
    assert score({"q": ["a"]}, write("qrels", SUBTOPICS + "q 2 b 1\n"), "AP_IA").summary == {"AP_IA": 0.75}


@pytest.mark.parametrize(
    ("lines", "name", "cause"),
    [
        (SUBTOPICS + "q 2 b 2\n", "AP_IA", "lines 3 and 6: document b, query q: judged both 1 and 2"),
        ("q g s a 2\nq g s b 1\nq g t b 2\nq g t a 1\n", "prefs_simp", "in a circle"),
        ("q g s a 2\nq g s b 1\nq g t b 0\nq g t a 1\n", "prefs_simp", "lines 2 and 3: .* both relevant and not"),
        ("q g s a 2\nq g s b 1\n", "map_avgjg", "holds preferences"),
    ],
)
def test_bad_groups(write, lines, name, cause):
    with pytest.raises(InputError, match=cause):
        score({"q": ["a"]}, write("qrels", lines), name)


def test_preferences_from_plain_grades():
    summary = score(
        {"q": RANKING}, {"q": {"a": 1, "b": 0, "c": 2, "y": 1}}, ["prefs_num_prefs_poss", "prefs_simp"]
    ).summary
    assert summary == {"prefs_num_prefs_poss": 5, "prefs_simp": 2 / 5}


def test_limits(monkeypatch):
    with pytest.raises(LimitError, match="10,000,000"):
        score({"q": RANKING}, {"q": GRADES}, "SDCG(max_rel=3)@20000000")
    monkeypatch.setattr(pairs, "MAX_QUERY_PAIRS", 5)
    with pytest.raises(LimitError, match="more preferences"):
        score({"q": RANKING}, {"q": GRADES}, "prefs_simp")
