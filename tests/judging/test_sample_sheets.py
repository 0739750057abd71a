import shlex
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError
from evalkit.inputs.files import InputFile
from evalkit.judging.label_files import write_labels
from evalkit.judging.pairs import read_pairs
from tests.judging.sampled import Track

TRACK = Track()
RUN = TRACK.runs["r1"]


@pytest.fixture(scope="module")
def sheet():
    return TRACK.sheet(120)


def estimate(sheet, **options):
    scores = evalkit.score(RUN, sheet, "nDCG@10", **options)
    return scores.summary["nDCG@10"], *scores.judging_ci["nDCG@10"]


def test_a_sheet_has_the_budgets_rows_and_repeats_with_its_seed(sheet):
    assert list(sheet) == ["query", "doc", "grade", "evalkit_sample"]
    assert len(sheet.drop_duplicates(["query", "doc"])) == 120
    assert sheet.equals(TRACK.sheet(120))
    assert not sheet.equals(TRACK.sheet(120, seed=1))


def test_documents_are_drawn_as_often_as_the_design_says():
    track, draws = Track(3), 300
    samples = [evalkit.pool(track.runs, method="sample", budget=20, seed=seed) for seed in range(draws)]
    chances, counts = samples[0].design.latest, Counter(pair for each in samples for pair in each.design.drawn.tolist())
    found = np.array([counts[pair] for pair in range(len(chances))])
    assert np.all(np.abs(found - draws * chances) <= 4 * np.sqrt(draws * chances * (1 - chances)) + 1e-6)


def test_labels_go_where_runs_differ():
    runs = [{"q": ["same", "a"]}, {"q": ["same", "b"]}]
    design = evalkit.pool(runs, method="sample", budget=1).design
    chances = dict(zip(design.pool.docs.tolist(), design.latest, strict=True))
    assert 0 < chances["same"] < chances["a"] == chances["b"]


@pytest.mark.parametrize(
    "save",
    [
        lambda sheet, path: sheet.sort_values(["query", "doc"]).to_csv(path, index=False),
        lambda sheet, path: sheet.to_csv(path, index=False, sep=";", encoding="utf-8-sig", lineterminator="\r\n"),
        lambda sheet, path: sheet.rename(columns=str.upper).assign(notes="seen").iloc[:, ::-1].to_csv(path),
        lambda sheet, path: path.write_text(
            "My sample\n\n" + sheet.astype({"grade": float}).to_csv(index=False) + ",,,\n"
        ),
    ],
    ids=["sorted", "semicolons", "rearranged", "titled"],
)
def test_a_sheet_as_people_save_it_gives_the_same(sheet, save, tmp_path):
    save(sheet, tmp_path / "sample.csv")
    assert estimate(tmp_path / "sample.csv") == estimate(sheet)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda sheet: sheet[sheet.grade > 0], "missing of the 120"),
        (lambda sheet: pd.concat([sheet, sheet[:1]]), "give each pair one grade"),
        (lambda sheet: sheet.assign(doc=sorted(sheet.doc)), "sort whole rows only"),
        (lambda sheet: sheet.assign(evalkit_sample=sheet.evalkit_sample.str[:-1]), "was changed"),
        (lambda sheet: sheet.assign(evalkit_sample="v2" + sheet.evalkit_sample.str[2:]), "version 2"),
        (lambda sheet: sheet.assign(grade=sheet.grade.where(sheet.grade > 0)), "what people skip may differ"),
        (lambda sheet: sheet.assign(grade=sheet.grade.where(sheet.index < 40)), "needs 50 or more"),
        (lambda sheet: sheet.assign(grade=(sheet.index < 9) * 1), "9 grades high enough"),
    ],
)
def test_a_sheet_that_would_mislead_is_refused(sheet, spoil, cause):
    with pytest.raises(InputError, match=cause):
        estimate(spoil(sheet))


def test_a_blank_end_is_a_smaller_sample_and_a_skipped_row_allows_for_any_grade(sheet):
    scores = evalkit.score(RUN, sheet.assign(grade=sheet.grade.where(sheet.index < 90)), "P@10")
    assert scores.sample["labels"] == 90
    assert any("the last 30 rows are blank" in notice for notice in scores.notices)

    skipped = sheet.index % 20 == 3
    scores = evalkit.score(RUN, sheet.assign(grade=sheet.grade.mask(skipped)), "P@10")
    low, high = scores.judging_ci["P@10"]
    assert any("6 rows were skipped" in notice for notice in scores.notices)
    for grade in 0, 3:
        filled = sheet.assign(grade=sheet.grade.mask(skipped, grade))
        assert low < evalkit.score(RUN, filled, "P@10").summary["P@10"] < high


def test_a_sample_is_never_taken_for_whole_qrels(sheet, cli, write, tmp_path):
    path, runs = write("sample.csv", sheet.to_csv(index=False)), TRACK.write_runs(write)
    for call in evalkit.Evaluator, evalkit.load_qrels:
        with pytest.raises(InputError, match="is a sample of a pool"):
            call(path)
    for arguments in ("convert", path, tmp_path / "out.qrels"), ("pool", *runs, "--unjudged", path):
        assert "is a sample of a pool" in cli(*arguments).err


@pytest.mark.parametrize("measure", ["AP", "RR@10", "R@10", "Judged@10", "nDCG(judged_only=True)@10"])
def test_other_measures_are_refused(sheet, measure):
    with pytest.raises(InputError, match="only P@k, DCG, nDCG, RBP"):
        evalkit.score(RUN, sheet, measure)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"test": "wilcoxon"}, "use the t-test"),
        ({"fail_if_worse": 0.01}, "non-inferiority"),
        ({"require": "P@10>=0.1"}, "on an estimate"),
        ({"weights": dict.fromkeys(TRACK.grades, 1)}, "sample of judgments"),
        ({"groups": dict.fromkeys(TRACK.grades, "a")}, "sample of judgments"),
        ({"human_qrels": TRACK.grades}, "a sample needs none"),
    ],
)
def test_what_would_pass_over_the_error_of_judging_is_refused(sheet, options, cause):
    with pytest.raises(InputError, match=cause):
        evalkit.compare(TRACK.runs, sheet, "P@10", **options)


def test_estimates_are_not_taken_for_plain_scores(sheet):
    saved = {name: evalkit.score(run, sheet, "P@10").to_dict(per_query=True) for name, run in TRACK.runs.items()}
    with pytest.raises(InputError, match="estimates from a sample"):
        evalkit.compare(saved)
    with pytest.raises(InputError, match="goes with a sample"):
        evalkit.score(RUN, TRACK.grades, model_qrels=TRACK.grades)
    scores = [evalkit.score(RUN, sheet, "P@10", model_qrels=model) for model in (None, TRACK.grades)]
    with pytest.raises(InputError, match="qrels"):
        evalkit.compare(dict(zip("ab", scores, strict=True)))


def test_a_run_outside_the_pool_is_refused_with_a_way_that_works(cli, write, tmp_path):
    first, second, third = TRACK.write_runs(write)
    sample, more = tmp_path / "sample.csv", tmp_path / "more.csv"
    assert cli("pool", first, second, "--method", "sample", "--budget", 100, "--out", sample).status == 0
    TRACK.fill(sample)
    refused = cli("score", third, sample, "-m", "P@10")
    assert (refused.status, "outside the pool" in refused.err) == (2, True)

    way = shlex.split(refused.err.partition("pool this run with ")[2])[:-1]
    assert cli("pool", third, *way, 1000, "--out", more).status == 0
    kept = pd.read_csv(more)[["query", "doc", "grade"]][:100]
    assert kept.to_numpy().tolist() == pd.read_csv(sample)[["query", "doc", "grade"]].to_numpy().tolist()
    assert "last round have no grade" in cli("score", third, more, "-m", "P@10").err
    TRACK.fill(more)
    scores = cli("score", third, more, "-m", "P@10", "--format", "json").json
    assert scores["judging_ci"]["P@10"] == pytest.approx([TRACK.truth("r2", "P_10")] * 2)


def test_commands_that_ignore_the_error_of_judging_refuse_a_sample(sheet, cli, write):
    path, runs = write("sample.csv", sheet.to_csv(index=False)), TRACK.write_runs(write)
    for words in ("power", *runs), ("correlate", *runs, path), ("tune", *runs), ("reusability", *runs):
        done = cli(*words, path)
        assert (done.status, "a sample of" in done.err) == (2, True), done.err


def test_a_models_grades_do_not_pass_for_peoples(sheet):
    assert estimate(sheet.assign(judged_by="")) == estimate(sheet)
    with pytest.raises(InputError, match="model-labelled, and a sample needs people's"):
        estimate(sheet.assign(judged_by=["ann"] * 119 + ["model=m"]))


def test_a_sample_that_lost_its_design_is_noticed(sheet):
    for lost in sheet.drop(columns="evalkit_sample"), sheet.rename(columns={"evalkit_sample": "x"}):
        assert "put back its column evalkit_sample" in evalkit.score(RUN, lost, "P@10").notices[-1]
    assert not evalkit.score(RUN, TRACK.sheet(10_000).drop(columns="evalkit_sample"), "P@10").notices


def test_slips_in_a_spreadsheet_are_named(sheet, write):
    whole = TRACK.sheet(10_000).drop(columns="evalkit_sample")
    for each in sheet, whole:
        typo = each.assign(grade=each.grade.mask(each.index == 5, 33))
        assert "may be a typo: 33" in evalkit.score(RUN, typo, "P@10").notices[0]
    rounded = whole.assign(doc=whole.doc.mask(whole.index == 5, "1.23457E+15"))
    with pytest.raises(InputError, match=r"line 7: the doc 1.23457E\+15 is a long id"):
        evalkit.score(RUN, write("sheet.csv", rounded.to_csv(index=False)))


def test_a_later_round_keeps_grades_as_written_and_added_columns(sheet):
    noted = sheet.assign(notes=sheet.doc + "?", text="words")
    more = evalkit.pool(TRACK.runs, method="sample", budget=9, extend=noted.sort_values("doc"), grades="1=0,2=1,3=1")
    frame = more.to_pandas()
    assert frame.grade[:120].tolist() == sheet.grade.tolist()
    assert frame.notes.tolist() == [*noted.notes, *[""] * 9]
    assert "the new sheet has none" in more.notices[-1]


def test_the_file_of_labels_keeps_added_columns(sheet, write, tmp_path):
    noted = sheet.assign(query_text="q", text="t", **{"notes, mine": 'a "b"', "shift": -2})
    write_labels(read_pairs(write("sample.csv", noted.to_csv(index=False))), tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")[list(noted)].equals(noted)


def test_the_way_to_more_labels_replaces_no_earlier_round(sheet, cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("more.csv", sheet.to_csv(index=False))
    told = cli("compare", *TRACK.write_runs(write)[:2], "more.csv", "-m", "P@2").out
    assert cli(*shlex.split(told.partition("differ: evalkit ")[2])).status == 0


def test_a_draw_says_what_it_cannot_do():
    assert "too small" in evalkit.pool(TRACK.runs, method="sample", budget=49).notices[0]
    with pytest.raises(InputError, match="p= is not for"):
        evalkit.pool(TRACK.runs, method="sample", budget=50, p=0.5)


def test_qrels_that_a_server_has_stored_open_with_any_id():
    file = InputFile(b"query,doc,grade\nq,1.2E+15,1\n", "stored")
    file.is_vouched = True
    assert evalkit.load_qrels(file).to_dict() == {"q": {"1.2E+15": 1}}


def test_listed_wins_and_losses_are_said_to_be_estimates(sheet):
    result = evalkit.compare(TRACK.runs, sheet, "P@10", per_query=True)
    assert result.per_query
    assert any("each query's values are estimates" in notice for notice in result.notices)
