"""A paper's table of systems by collections, and a leaderboard's tests on each collection."""

import csv
import io
import os
import subprocess

import numpy as np
import pytest
from scipy.stats import ttest_rel

import evalkit
from tests.support import peer, program

# The rank of each query's one relevant document. "new" gains on news alone, and "bad" loses there.
RANKS = {
    "news": {
        "bad": [4, 8, 5, 9, 8, 8, 9, 7],
        "base": [2, 3, 2, 4, 3, 2, 4, 3],
        "new": [1, 2, 1, 1, 1, 1, 2, 1],
    },
    "forum": {
        "bad": [1, 2, 4, 1, 2, 3],
        "base": [1, 4, 1, 1, 9, 1],
        "new": [9, 1, 8, 1, 1, 7],
    },
}
MEASURES = {"RR": lambda ranks: 1 / np.array(ranks), "nDCG": lambda ranks: 1 / np.log2(np.array(ranks) + 1)}
QRELS = {name: {f"q{at}": {"hit": 1} for at in range(len(each["base"]))} for name, each in RANKS.items()}


def run_of(ranks):
    return {f"q{at}": [*(f"miss{n}" for n in range(rank - 1)), "hit"] for at, rank in enumerate(ranks)}


def table(ranks=RANKS, measures=tuple(MEASURES), qrels=QRELS, **options):
    systems = dict.fromkeys(name for each in ranks.values() for name in each)
    runs = {name: {part: run_of(each[name]) for part, each in ranks.items() if name in each} for name in systems}
    return evalkit.compare(runs, measures=list(measures), collections=qrels, **options)


def cells(result, key, measure="RR"):
    return {(cell["collection"], cell["run"]): cell[key] for cell in result.cells if cell["measure"] == measure}


@pytest.fixture
def board(write):
    for part, systems in RANKS.items():
        write(f"{part}.qrels", "".join(f"{query} 0 hit 1\n" for query in QRELS[part]))
        for name, ranks in systems.items():
            rows = ((query, doc, at) for query, docs in run_of(ranks).items() for at, doc in enumerate(docs, 1))
            write(f"{part}/{name}.run", "".join(f"{query} Q0 {doc} {at} {-at} s\n" for query, doc, at in rows))
    runs = "".join(f'{name} = "{{collection}}/{name}.run"\n' for name in RANKS["news"])
    collections = 'news = "news.qrels"\nforum = "forum.qrels"'
    return write("board.toml", f'measures = ["RR", "nDCG"]\n[collections]\n{collections}\n[runs]\n{runs}')


@pytest.mark.parametrize(
    "correction",
    ["bonferroni", pytest.param("holm", marks=pytest.mark.peers), pytest.param("bh", marks=pytest.mark.peers)],
)
@pytest.mark.parametrize(
    ("correct_over", "shared", "stated"),
    [
        (None, ["measure"], "over 4 comparisons for each measure, all collections together"),
        ("column", ["measure", "collection"], "over 2 comparisons in each column"),
        ("table", [], "over 8 comparisons in the whole table"),
    ],
)
def test_p_values_are_corrected_over_the_family_that_the_caption_states(correction, correct_over, shared, stated):
    result = table(baseline="base", correct_over=correct_over, correction=correction)
    assert stated in result.caption
    assert len(result.comparisons) == 8
    for row in result.comparisons:
        family = [other for other in result.comparisons if all(other[key] == row[key] for key in shared)]
        p = [
            ttest_rel(*(MEASURES[each["measure"]](RANKS[each["collection"]][run]) for run in (each["run"], "base")))[1]
            for each in family
        ]
        if correction == "bonferroni":
            adjusted = np.minimum(np.array(p) * len(p), 1)
        else:
            adjusted = peer("statsmodels.stats.multitest").multipletests(p, method=correction.replace("bh", "fdr_bh"))[
                1
            ]
        at = family.index(row)
        assert [row["p"], row["p_adjusted"]] == pytest.approx([p[at], adjusted[at]], rel=1e-9)


def test_marks_have_a_direction_and_the_mean_weighs_collections_equally():
    result = table(baseline="base")
    assert {key: mark for key, mark in cells(result, "marks").items() if mark} == {
        ("news", "new"): "†",
        ("news", "bad"): "‡",
    }
    assert list(result.summary) == ["bad", "base", "new"]
    for name, summary in result.summary.items():
        assert summary["RR"] == pytest.approx(np.mean([MEASURES["RR"](each[name]).mean() for each in RANKS.values()]))
    letters = cells(table(all_pairs=True), "marks")
    assert [letters["news", name] for name in result.summary] == ["", "a", "ab"]


def test_the_best_is_judged_at_the_digits_shown():
    # On forum, RR is 0.597, 0.727 and 0.563.
    for digits, best in ((1, ["base"]), (0, ["bad", "base", "new"])):
        found = cells(table(digits=digits), "best")
        assert [name for name in RANKS["forum"] if found["forum", name]] == best


def test_the_lowest_is_best_where_lower_is_better():
    result = table(measures=["Unjudged@10"], baseline="base")
    assert [key for key, best in cells(result, "best", "Unjudged@10").items() if best][:1] == [("news", "new")]
    assert cells(result, "marks", "Unjudged@10")["news", "new"] == "‡"
    assert "On Unjudged@10, lower is better." in result.caption


def test_a_system_that_lacks_a_collection_has_no_mean():
    result = table({"news": RANKS["news"], "forum": {"base": RANKS["forum"]["base"]}}, ["RR"], baseline="base")
    assert cells(result, "value")["forum", "new"] is None
    assert [name for name, means in result.summary.items() if means["RR"] is not None] == ["base"]
    assert all(text in result.caption for text in ("over 2 comparisons", "A dash", "Nothing is tested on forum"))
    assert result.render().splitlines()[3].split() == ["new", "*0.8750†", "-", "-"]


def test_a_collection_that_lacks_the_baseline_is_not_tested_against_another():
    result = table(
        {"news": RANKS["news"], "forum": {name: RANKS["forum"][name] for name in ("bad", "new")}}, baseline="base"
    )
    assert {row["collection"] for row in result.comparisons} == {"news"}


def test_the_caption_owns_up_to_a_models_labels(cli, board):
    (qrels := board.parent / "forum.qrels").write_text(qrels.read_text().replace(" 0 ", " model=m "))
    assert "The qrels of forum are model-labelled" in cli("compare", board, "--format", "latex").out


def test_too_few_draws_for_the_family_are_noticed():
    options = {"test": "bootstrap", "n_resamples": 100, "baseline": "base"}
    assert not any("no adjusted p" in text for text in table(**options, correct_over="column").notices)
    assert any("no adjusted p" in text for text in table(**options, correct_over="table").notices)


def test_the_command_gives_what_python_does(cli, board):
    def printed(format):
        return cli("compare", board, "--baseline", "base", "--digits", 3, "--format", format)

    expected = table(baseline="base", digits=3)
    assert printed("json").json["cells"] == expected.cells
    assert evalkit.compare(board, baseline="base", digits=3).comparisons == expected.comparisons
    assert "**0.875**<sup>†</sup>" in printed("markdown").out
    rows = list(csv.DictReader(io.StringIO(printed("csv").out)))
    assert len(rows) == 3 * 3 * 2
    assert [rows[2][key] for key in ("collection", "run", "value", "verdict")] == ["news", "new", "0.875", "higher"]


def test_digits_serve_one_collection_too(cli, board):
    files = [board.parent / name for name in ("news/base.run", "news/new.run", "news.qrels")]
    assert r"\textbf{0.88}" in cli("compare", *files, "-m", "RR", "--digits", 2, "--format", "latex").out
    assert " 0.88 " in cli("compare", *files, "-m", "RR", "--digits", 2).out
    assert "is not rounded" in cli("compare", *files, "--digits", 2, "--format", "csv").err
    assert "is for the table of a board" in cli("compare", *files, "--correct-over", "table").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            (each, f"{each.split()[0]} is for one collection")
            for each in ("--fail-if-worse 0", "--require RR>0", "--per-query", "--top 2", "--groups g", "--weights w")
        ),
        ("--human-qrels h", "is for one collection"),
        ("--model-qrels m", "is for one collection"),
        ("--alternative non-inferiority --margin 0.1", "sets a gate"),
        ("--queries ids.txt", "give each its own queries"),
        ("--baseline other", "names no run"),
        ("--baseline base --all-pairs", "--baseline has no part"),
        ("--correct-over table --correction none", "--correct-over has no part"),
        ("--scores s.csv", "has its own qrels"),
        ("qrels.txt", "give it alone"),
        ("--digits 13", "from 0 to 12"),
        ("-m gm_map", "news: gm_map is not a mean"),
    ],
)
def test_refusals(cli, board, arguments, message):
    refused = cli("compare", board, *arguments.split())
    assert (refused.status, refused.out, message in refused.err) == (2, "", True), refused.err


def test_a_run_that_is_absent_or_broken_is_not_taken_for_missing(cli, board):
    (run := board.parent / "forum/new.run").write_text("q0 Q0 hit 1 high s\n")
    assert "forum: " in cli("compare", board).err
    run.unlink()
    assert "a table of the collections that it has" in cli("compare", board).err
    board.write_text(board.read_text().replace('"{collection}/new.run"', '{ path = { news = "news/new.run" } }'))
    assert cli("compare", board).status == 0


NAMES = ["[1] <script>", "=1+1", r"*a_b&c|d 50% #1 {x} \y ~^$"]


def with_odd_names(**options):
    ranks = {
        part: dict(zip(NAMES, each.values(), strict=True)) for part, each in zip(NAMES[1:], RANKS.values(), strict=True)
    }
    return table(ranks, qrels=dict(zip(ranks, QRELS.values(), strict=True)), **options)


def test_names_stay_text():
    result = with_odd_names()
    assert "<script>" not in result.render("html") + result.render("markdown").replace(r"\<script\>", "")
    assert {len(line.replace(r"\|", "").split("|")) for line in result.render("markdown").splitlines()[:5]} == {9}
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(result.render("csv"))) for cell in row)


@pytest.mark.peers
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles_and_reads_as_meant(tmp_path, packages):
    parts = [
        with_odd_names(digits=3),
        with_odd_names(all_pairs=True, measures=["RR"]),
        table(measures=["RR", "AP", "nDCG", "P@1"]),
    ]
    body = "\n".join(part.render("latex") for part in parts)
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{{packages}}}\\begin{{document}}\n{body}\n\\end{{document}}\n"
    )
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    own_cache = os.environ | dict.fromkeys(("TEXMFVAR", "VARTEXFONTS"), str(tmp_path / "cache"))
    done = subprocess.run(command, cwd=tmp_path, env=own_cache, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    # The last table is wider than the page.
    assert ("Overfull \\hbox" in done.stdout) == ("graphicx" not in packages)
    text = subprocess.check_output([program("pdftotext"), "-layout", "paper.pdf", "-"], cwd=tmp_path, text=True)
    assert all(each in text for each in ("[1] <script>", "50% #1 {x}", "0.875"))


def test_a_leaderboard_shows_a_gain_that_is_significant_on_one_collection(cli, board):
    found = cli("leaderboard", board, "--correction", "bonferroni", "--format", "json").json
    p = 6 * ttest_rel(*(MEASURES["RR"](RANKS["news"][name]) for name in ("new", "base"))).pvalue
    assert [(row["run"], row["tied_with_leader"]) for row in found["rows"][:2]] == [("new", True), ("base", True)]
    assert found["rows"][1]["vs_leader"]["news"] == {"p_adjusted": pytest.approx(p), "lean": -1}
    assert found["rows"][1]["vs_leader"]["forum"]["lean"] == 0
    assert found["hidden_gains"][0] == {
        "collection": "news",
        "run": "new",
        "over": "base",
        "p_adjusted": pytest.approx(p),
    }
    sentence = "on news, new is significantly better than base"
    text = cli("leaderboard", board, "--out", board.parent / "site").out
    assert sentence in text
    assert "0.3750 ‡" in text
    assert sentence in (board.parent / "site/index.html").read_text()
