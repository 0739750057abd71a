import json
import os
import subprocess

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

import evalkit
from evalkit import InputError
from tests.compare.support import QRELS, QUERIES, RANKS, RR, RUNS, run_of, run_text, write_files
from tests.support import peer, program, shared_data


def test_default_is_t_with_holm_per_measure(cli, write):
    result = cli("compare", *write_files(write), "-m", "RR", "-m", "P@1", "--format", "json").json
    good, near = result["comparisons"][:2]
    theirs = stats.ttest_rel(RR["good"], RR["base"])
    assert (good["measure"], good["baseline"], good["run"]) == ("RR", "base", "good")
    assert (good["baseline_mean"], good["run_mean"]) == approx((RR["base"].mean(), RR["good"].mean()))
    assert good["difference"] == approx(RR["good"].mean() - RR["base"].mean())
    assert good["ci"] == approx(theirs.confidence_interval())
    assert (good["p"], good["p_adjusted"]) == approx((theirs.pvalue, 2 * theirs.pvalue))
    assert (good["wins"], good["ties"], good["losses"], good["verdict"]) == (10, 1, 1, "higher")
    effect = near["detectable_difference"] / np.std(RR["near"] - RR["base"], ddof=1)
    assert peer("statsmodels.stats.power").TTestPower().power(effect, 12, 0.025) == approx(0.8)


def test_the_text_names_the_test_and_ends_with_conclusions(cli, write):
    text = cli("compare", *write_files(write), "-m", "RR").out
    assert "two-sided paired t-test with Holm's correction over 2 comparisons" in text
    assert "good scores significantly higher than base on RR." in text
    assert "smallest difference that 12 queries could reliably detect" in text.splitlines()[-1]


def test_real_runs_agree_with_scipy_on_pytrec_evals_values():
    folder, pytrec_eval = shared_data("trec-dl-2019"), peer("pytrec_eval")
    from evalkit.inputs.load import load_run

    paths = [folder / "runs" / name for name in ("ICT-BERT2.gz", "ICT-CKNRM_B50.gz")]
    with open(folder / "qrels.txt") as lines:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(lines), {"map"})
    scored = [evaluator.evaluate(load_run(path).to_dict()) for path in paths]
    theirs = stats.ttest_rel(*([each[query]["map"] for query in scored[0]] for each in scored))
    ours = evalkit.compare(paths, folder / "qrels.txt", "AP", convention="trec_eval9")
    assert ours.comparisons[0]["p"] == approx(theirs.pvalue, rel=1e-9)


@pytest.mark.parametrize("convention", ["default", "trec_eval9"])
def test_leaving_out_hard_queries_does_not_pay(convention):
    easy = {query: RUNS["base"][query] for query, rank in zip(QUERIES, RANKS["base"], strict=True) if rank <= 2}
    result = evalkit.compare({"base": RUNS["base"], "easy": easy}, QRELS, "RR", convention=convention)
    assert (result.queries, result.summary["easy"]["RR"]) == (12, approx(3 / 12))
    assert result.notices[0].startswith("easy: 7 judged queries have no results")


def test_ready_scores_are_paired_by_id():
    backwards = dict(reversed(QRELS.items()))
    scores = {"base": evalkit.score(RUNS["base"], QRELS, "RR"), "good": evalkit.score(RUNS["good"], backwards, "RR")}
    assert evalkit.compare(scores).comparisons[0]["p"] == approx(stats.ttest_rel(RR["good"], RR["base"]).pvalue)
    part = run_of(RANKS["good"][:5])
    for other, message in [
        (evalkit.score(part, QRELS, "RR", queries="shared"), "without the queries that it lacks"),
        (evalkit.score(part, QRELS, "RR", queries=QUERIES[:5]), "different queries"),
        (evalkit.score(part, QRELS, "AP"), "different measures"),
    ]:
        with pytest.raises(InputError, match=message):
            evalkit.compare(scores | {"good": other})


def test_a_run_against_itself(cli, write):
    base, *_, qrels = write_files(write)
    rows = cli("compare", base, base, qrels, "--format", "json").json["comparisons"]
    assert {(row["run"], row["p"], row["p_adjusted"], row["verdict"]) for row in rows} == {
        ("base (2)", 1, 1, "identical")
    }


def test_qrels_first_and_folders(cli, write):
    *runs, qrels = write_files(write)
    expected = cli("compare", *runs, qrels).out
    assert cli("compare", qrels, *runs).out == cli("compare", runs[0], runs[0].parent, qrels).out == expected


def test_all_pairs_and_the_paper_table():
    result = evalkit.compare(RUNS, QRELS, "RR", all_pairs=True)
    pairs = [(row["baseline"], row["run"]) for row in result.comparisons]
    assert pairs == [("base", "good"), ("base", "near"), ("good", "near")]
    assert r"\textbf{0.8542}\textsuperscript{ac}" in result.render("latex")
    assert "**0.8542**<sup>†</sup>" in evalkit.compare(RUNS, QRELS, "RR").render("markdown")


def test_a_sign_test_that_opposes_the_mean_claims_no_winner():
    result = evalkit.compare(scores={"a": [0.5] * 19 + [1], "b": [0.51] * 19 + [0]}, test="sign")
    assert (result.comparisons[0]["significant"], result.comparisons[0]["verdict"]) == (True, "mixed")


@pytest.mark.parametrize(
    ("alternative", "verdict"), [("equivalence", "equivalent"), ("non-inferiority", "non-inferior")]
)
def test_margins(alternative, verdict):
    runs = [RUNS["base"], RUNS["near"]]
    wide, narrow = (evalkit.compare(runs, QRELS, "RR", alternative=alternative, margin=each) for each in (0.3, 0.01))
    assert (wide.comparisons[0]["verdict"], narrow.comparisons[0]["verdict"]) == (verdict, "inconclusive")


def test_gate(cli, write):
    base, good, near, qrels = write_files(write)

    def status(*files, margin, measure="P@1"):
        gate = ("--fail-if-worse", margin, "--baseline", files[0])
        return cli("compare", *files, qrels, "-m", measure, *gate, "--all-pairs").status

    # P@1 is 9/12 for good and 1/12 for the others.
    assert [status(good, base, margin=margin) for margin in (0, 0.66, 8 / 12, 0.67)] == [1, 1, 0, 0]
    assert status(base, good, near, margin=0) == 0
    failed = cli("compare", good, base, qrels, "-m", "P@1", "--fail-if-worse", 0.1, "--format", "json")
    assert failed.json["gate"]["failures"][0]["run"] == "base"
    assert "Failed: base is worse than good on P@1 by 0.6667" in failed.err
    assert (status(base, good, margin=0, measure="unj_5"), status(good, base, margin=0, measure="unj_5")) == (0, 1)


def test_biggest_wins_and_losses():
    rows = evalkit.compare(
        [RUNS["base"], RUNS["good"]], QRELS, "RR", per_query=True, top=2, topics={"q8": "tents"}
    ).per_query
    listed = [(row["outcome"], row["query"], row["text"]) for row in rows]
    assert listed == [("win", "q8", "tents"), ("win", "q1", None), ("loss", "q9", None)]


def test_query_text_comes_from_the_collection(cli, ir_datasets_home):
    runs = shared_data("trec-dl-2019/runs")
    result = cli("compare", runs, "msmarco-passage/trec-dl-2019", "-m", "nDCG@10", "--per-query", "--format", "json")
    texts = dict(line.split("\t") for line in (runs.parent / "queries.tsv").read_text().splitlines())
    assert len(result.json["per_query"]) == 20
    assert all(row["text"] == texts[row["query"]].strip() for row in result.json["per_query"])


def test_query_text_comes_from_a_beir_folder(write):
    write("beir/queries.jsonl", '{"_id": "q8", "text": "tents"}\n')
    qrels = write(
        "beir/qrels/dev.tsv", "query-id\tcorpus-id\tscore\n" + "".join(f"{each}\thit\t1\n" for each in QUERIES)
    )
    assert evalkit.compare(RUNS, qrels, "RR", per_query=True).per_query[0]["text"] == "tents"


def test_the_number_of_comparisons_is_limited():
    with pytest.raises(evalkit.LimitError, match="comparisons"):
        evalkit.compare(scores=np.zeros((2, 3000)), all_pairs=True)


def test_groups_are_one_family():
    groups = {"head": QUERIES[:5], "tail": QUERIES[5:11]}
    head, tail, rest = evalkit.compare([RUNS["base"], RUNS["good"]], QRELS, "RR", groups=groups).groups
    p = [stats.ttest_rel(RR["good"][part], RR["base"][part]).pvalue for part in (slice(5), slice(5, 11))]
    assert [head["p"], tail["p"]] == approx(p)
    assert [head["p_adjusted"], tail["p_adjusted"]] == approx(
        peer("statsmodels.stats.multitest").multipletests(p, method="holm")[1]
    )
    assert (rest["group"], rest["difference"], rest["p"]) == ("(no group)", 0.75, None)


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown", "latex", "html"])
@pytest.mark.parametrize("test", ["t", "tukey"])
def test_everything_at_once_survives_json(format, test):
    weights = dict(zip(QUERIES, [0, 0, *range(1, 11)], strict=True))
    groups = {"weightless": QUERIES[:2], "one": QUERIES[2:3], "rest": QUERIES[3:]}
    result = evalkit.compare(
        RUNS, QRELS, "RR", groups=groups, weights=weights, per_query=True, test=test, fail_if_worse=0
    )
    assert result.summary["good"]["RR"] == approx(np.average(RR["good"], weights=list(weights.values())))
    assert evalkit.Comparison.from_dict(json.loads(result.render("json"))).render(format) == result.render(format)
    assert "nan" not in result.render(format).lower()


def test_prediction_powered_difference_undoes_a_models_bias():
    random = np.random.default_rng(0)
    queries = [f"q{number}" for number in range(400)]
    ranks = random.integers(1, 6, (2, 400))
    runs = [run_of(each, queries) for each in ranks]
    # The model also likes a document that only the second run retrieves, at the top of every third ranking.
    for query in queries[::3]:
        runs[1][query] = {"liked" if doc == "miss1" else doc: score for doc, score in runs[1][query].items()}
    model = {query: {"hit": 1, "liked": 1} for query in queries}
    human = {query: {"hit": 1, "liked": 0} for query in queries[:60]}
    truth = np.diff((1 / ranks).mean(axis=1))[0]
    naive, powered, alone = (
        evalkit.compare(runs, qrels, "RR", **extra).comparisons[0]["ci"]
        for qrels, extra in ((model, {}), (model, {"human_qrels": human}), (human, {}))
    )
    assert powered[0] < truth < powered[1] < naive[0] + 0.05
    assert truth < naive[0]
    assert np.diff(powered) < 0.85 * np.diff(alone)


HOSTILE = ["<script>", "=1+1", "a_b&c|d", r"50% #1 {x} \y ~^$"]


def hostile():
    queries = [*HOSTILE, *QUERIES[4:]]
    runs = {name: run_of(ranks, queries) for name, ranks in zip(HOSTILE, [*RANKS.values(), RANKS["base"]], strict=True)}
    groups = {name: queries[index::2] for index, name in enumerate(HOSTILE[2:])}
    return evalkit.compare(runs, {query: {"hit": 1} for query in queries}, ["RR", "P_1"], groups=groups, per_query=True)


def test_names_stay_text():
    result = hostile()
    assert "<script>" not in result.render("html") + result.render("markdown").replace(r"\<script\>", "")
    assert ",'=1+1," in result.render("csv")
    assert ",=1+1" not in result.render("csv")


@pytest.mark.peers
def test_latex_compiles(tmp_path):
    parts = [
        hostile(),
        evalkit.compare(dict(zip(["QL (μ=10)", "k₁₂ ≥ Δ"], RUNS.values(), strict=False)), QRELS),
        evalkit.compare(RUNS, QRELS, all_pairs=True),
        evalkit.compare(dict(reversed(RUNS.items())), QRELS),
        evalkit.leaderboard(dict(zip(HOSTILE, [*RUNS.values(), {}], strict=False)), QRELS),
    ]
    body = "\n\n".join(part.render("latex") for part in parts)
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}\n", encoding="utf-8")
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    # TeX makes missing fonts in a cache, which another process could be writing to.
    own_cache = os.environ | dict.fromkeys(("TEXMFVAR", "VARTEXFONTS"), str(tmp_path / "cache"))
    done = subprocess.run(command, cwd=tmp_path, env=own_cache, input=b"", capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "gm_map"], "not a mean over queries"),
        (["-m", "NumRet"], "not a mean over queries"),
        (["--queries", "shared"], "leaving out hard ones would pay"),
        (["--fail-if-worse", "0.1"], "name them with --measure"),
        (["--fail-if-worse", "nan", "-m", "RR"], "absolute amount"),
        (["--scores", "x.csv"], "either runs and qrels"),
        (["--top", "0"], "from 1"),
    ],
)
def test_refusals(cli, write, arguments, message):
    outcome = cli("compare", *write_files(write), *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_broken_or_lone_run_is_refused(cli, write):
    base, *_, qrels = write_files(write)
    assert "broken.txt" in cli("compare", base, write("broken.txt", run_text(RUNS["good"]) + "q1 Q0\n"), qrels).err
    assert "at least 2 runs" in cli("compare", base, qrels).err
    with pytest.raises(InputError, match=r"^new: no query id"):
        evalkit.compare({"old": RUNS["base"], "new": {"other": {"hit": 1}}}, QRELS)
