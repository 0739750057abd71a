import pytest

from evalkit import InputError
from evalkit.inputs.run_names import name_runs
from evalkit.scoring.several_runs import common_evaluator, merge_notices, score_runs
from tests.compare.support import QRELS, RR, RUNS


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/bm25.k1.2.txt.gz", "input.dense", "-"], ["bm25.k1.2", "input.dense", "stdin"]),
        (["old/out/run.txt", "new/out/run.txt", "b.txt"], ["old/out/run", "new/out/run", "b"]),
        (["a.txt", "a.csv"], ["a.txt", "a.csv"]),
        (["a.txt", "./a.txt", "a (2).txt"], ["a", "a (3)", "a (2)"]),
    ],
)
def test_names_are_short_and_unique(paths, names):
    assert list(name_runs(paths)) == names


def test_folders_and_patterns(write, tmp_path):
    *_, qrels = (write(f"[runs]/{name}", "") for name in ("run10.txt", "run2.txt", ".hidden", "sub/x.txt", "qrels.txt"))
    assert list(name_runs(qrels.parent, exclude=[qrels])) == ["run2", "run10"]
    assert list(name_runs([qrels.with_name("run10.txt"), tmp_path / "*" / "run*"])) == ["run10", "run2"]
    with pytest.raises(InputError, match="no file matches"):
        name_runs(tmp_path / "*.run")


def test_a_broken_run_keeps_its_cause_and_stops_no_other(write):
    scored = score_runs({"bad": write("bad.txt", ""), **RUNS}, common_evaluator(QRELS, "RR"))
    assert list(scored.failures) == ["bad"]
    assert "empty" in scored.failures["bad"]
    assert {name: each.values["RR"].tolist() for name, each in scored.scores.items()} == {
        name: each.tolist() for name, each in RR.items()
    }


def test_notices_name_their_runs_unless_all_share_them():
    assert merge_notices({"a": ["all", "some"], "b": ["all"], "c": ["some", "all"]}) == ["all", "a, c: some"]
