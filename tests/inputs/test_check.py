import pandas
import pytest

import evalkit
from evalkit.checking import cross_check as cross
from tests.inputs.support import QRELS, RUN, file, run_text
from tests.support import ROOT, shared_data

EXAMPLES = ROOT / "examples" / "inputs"


def found(result):
    return [(problem.kind, *problem.lines) for problem in result.problems]


def test_every_problem_at_once(cli):
    outcome = cli(
        "check", EXAMPLES / "faulty-run.txt", EXAMPLES / "judgments.csv", "-m", "RR", "-m", "P@2", "--format=json"
    )
    assert outcome.status == 1
    assert {(each["kind"], *each["lines"]) for each in outcome.json["problems"]} == {
        ("duplicate", 1, 4),
        ("malformed", 6),
        ("malformed", 7),
        ("ties", 2, 3),
        ("rank-order", 5, 8),
        ("id-spelling", 5),
        ("unjudged-query", 9),
        ("missing-query", 8),
        ("unjudged",),
    }
    # The tie decides whether q1's second document is relevant; the other two queries score 0.
    assert outcome.json["ties"]["P@2"] == pytest.approx({"worst": 1 / 6, "score": 1 / 6, "best": 1 / 3})
    assert outcome.json["unjudged"]["10"] == 0.25


def test_a_sound_run_passes(cli, write):
    run, qrels = write("run", "1 Q0 a 1 2 s\n1 Q0 b 2 1 s\n"), write("qrels", "1 0 a 1\n1 0 b 0\n")
    outcome = cli("check", run, qrels, "--strict", "--cross-check")
    assert (outcome.status, outcome.out.splitlines()[-1]) == (
        0,
        "Passed: 0 errors and 0 warnings in 2 rows of 1 query.",
    )


def test_a_warning_fails_only_a_strict_check():
    assert [evalkit.check({"q": {"a": 1, "b": 1}}, strict=strict).ok for strict in (False, True)] == [True, False]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (b"1 Q0 a 1 3 s\n1 Q0 \xe9 2 2 s\n1 Q0 \x00 3 1 s\n1 Q0 b x 0 s\n1 Q0", [2, 3, 4, 5]),
        ("qid,docno,score\n1,a,3\n1,,2\n1,b,high\n1,c\n1,d,\n,e,0\n", [3, 4, 5, 6, 7]),
        ('{"qid": 1, "docno": "a", "score": 1}\n{"qid": 1\n{"qid": 1, "docno": "b"}\n[]\n', [2, 3, 4]),
        ("1 Q0 a 1 x s\n1 Q0 b 2 y s\n", [1, 2]),
    ],
)
def test_malformed_lines_in_each_layout(run, expected):
    assert found(evalkit.check(file(run))) == [("malformed", line) for line in expected]


def test_a_frame_has_row_numbers():
    frame = pandas.DataFrame({"qid": [1] * 4, "docno": ["a", "b", None, "a"], "score": [4, None, 2, 1]})
    assert found(evalkit.check(frame)) == [("duplicate", 1, 4), ("malformed", 2), ("malformed", 3)]


def test_problems_of_the_qrels():
    result = evalkit.check({"1": ["a"]}, file("1 0 a 1\n1 0 a 0\n1 0 b 1\n1 0 b 1\n1 0 c\n1 0 d inf\n"))
    assert found(result) == [("conflict", 1, 2), ("malformed", 5), ("malformed", 6), ("repeated-judgment", 3, 4)]


@pytest.mark.parametrize(
    ("run", "qrels", "kind"),
    [
        (file(run_text("{q} Q0 {d} {r} {dist} s")), None, "direction"),
        (file(run_text("{q} Q0 {d} {r} {s} {q}")), None, "tags"),
        ({"x": ["a"]}, QRELS, "no-shared-query"),
        ({"q1": ["x"]}, {"q1": {"a"}}, "no-judged-document"),
        (RUN, {"q1": {"a": 0}}, "unscorable"),
    ],
)
def test_one_problem(run, qrels, kind):
    assert evalkit.check(run, qrels).counts == {kind: 1}


def test_a_submission(cli, write):
    run = write("run", run_text("{q} Q0 {d} {r} {s} s"))
    rules = ["--topics", write("topics", "q1\tone\nq3\tthree\n"), "--docids", write("docs", "a\nb\nc\n7\nNA\nd\n")]
    outcome = cli("check", run, *rules, "--max-depth", 2, "--format=json")
    assert [(each["kind"], *each["lines"]) for each in outcome.json["problems"]] == [
        ("missing-topic",),
        ("too-deep", 3),
        ("unknown-topic", 4),
        ("unknown-document", 4),
        ("too-deep", 6),
    ]


def test_rules_from_a_collection(ir_datasets_home):
    result = evalkit.check({"1": ["1", "none"]}, topics="vaswani", docids="vaswani", limit=5)
    assert (result.counts, len(result.problems)) == ({"missing-topic": 92, "unknown-document": 1}, 6)


def test_cross_check_explains_float32():
    result = evalkit.check({"1": {"ant": 20.0000002, "bee": 20.0000001}}, {"1": {"ant"}}, "RR", cross_check=True)
    assert result.cross_check == {"RR": {"evalkit": 1, "pytrec_eval": 0.5, "largest_difference": 0.5}}
    assert result.ok
    assert "float32" in result.problems[0].message


def test_cross_check_fails_on_a_difference_that_nothing_explains(monkeypatch):
    monkeypatch.setitem(cross._NAMES, "RR", ("map", "map"))
    assert not evalkit.check(RUN, QRELS, "RR", cross_check=True).ok


@pytest.mark.parametrize("options", [{}, {"depth": 7, "judged_only": True}])
def test_cross_check_on_a_real_run(options):
    measures = ["nDCG", "nDCG@10", "AP(rel=2)", "AP@5", "RR@3", "P@5", "R@20", "Success@1", "Rprec", "Bpref", "infAP"]
    run, qrels = shared_data("trec-dl-2021/runs/TUW_DR_Base.gz"), shared_data("trec-dl-2021/qrels.txt")
    result = evalkit.check(run, qrels, measures, cross_check=True, convention="trec_eval9", **options)
    assert list(result.cross_check) == measures
    assert "cross-check" not in result.counts


def test_rank_by_says_that_the_inputs_are_not_swapped():
    run, qrels = {"1": {"a": 1, "b": 1}}, {"1": {"a": 30, "b": 20, "c": 10}}
    assert evalkit.check(run, qrels, "RR").counts["unscorable"] == 1
    assert evalkit.check(run, qrels, "RR", rank_by="score").ok
