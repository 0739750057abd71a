"""The page as a reader moves through it, in Chromium and in Firefox."""

import re

import numpy as np
import pytest
from scipy.stats import ttest_rel

import evalkit
from evalkit.boards.entries import Entry
from evalkit.boards.standings import rank_entries
from tests.leaderboard.test_kinds_of_measure import POOLED, RUNS
from tests.report.support import PHONE, browser, firefox, open_in_each, open_in_firefox, open_page, printed  # noqa: F401
from tests.support import ROOT

# ruff: noqa: F811
pytestmark = pytest.mark.browser
TRACK = ROOT / "examples" / "track"
# What the controls say, and what is drawn.
SEEN = """((all) => [
  ...all("select, input").map((each) => each.type === "checkbox" ? each.checked : each.value),
  ...all("#runs tr:not([hidden]), #verdict, #tally, #queries, svg").map((each) => each.innerHTML),
])((selector) => [...document.querySelectorAll(selector)])"""
QUERIES = [f"q{number}" for number in range(53)]
SWING = np.resize([0.1, -0.1], 53)
# "even" and "steady" nearly tie on AP, and "even" loses 43 of 53 queries on RR.
VALUES = {
    "even": {"AP": 0.5 + SWING, "RR": np.repeat([0.6, 0.3], [10, 43]), "Unjudged@10": 0.2 + SWING, "ms": 9 + SWING},
    "steady": {"AP": [0.5] * 53, "RR": [0.5] * 53, "Unjudged@10": [0.5] * 53, "ms": [5] * 53},
}


@pytest.fixture(scope="module")
def track(tmp_path_factory):
    board = evalkit.leaderboard(TRACK / "runs", TRACK / "qrels.txt", ["nDCG@10", "AP"], query_ids=True)
    return board.save(tmp_path_factory.mktemp("track"))


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """60 runs and 14 measures. The value in a cell gives its row and column."""
    noise = np.resize([0.01, -0.01, 0.0], 54)
    entries = [
        Entry.from_values(
            f"semantic_reranker_{run}",
            [*QUERIES, "last"],
            {f"P@{k}": (1000 + 100 * run + k) / 10_000 + np.roll(noise, run) for k in range(1, 15)},
        )
        for run in range(60)
    ]
    return rank_entries(entries).save(tmp_path_factory.mktemp("wide"))


def texts(page, selector):
    return page.evaluate(
        "(selector) => [...document.querySelectorAll(selector)].map((each) => each.textContent)", selector
    )


def test_back_a_reload_and_a_link_show_the_same_view(open_in_each, track):
    page = open_in_each(track)
    first = page.evaluate(SEEN)
    page.fill("#filter", "bm25, dense")
    page.click("#runs [data-key=AP]")
    page.select_option("#run-a", "bm25-rm3")
    page.select_option("#measure", "AP")
    page.select_option("#curve", "R@k")
    page.click("#queries [data-key=B]")
    page.fill("#find", "q1")
    chosen, link = page.evaluate(SEEN), page.evaluate("location.href")
    assert texts(page, "#runs tr:not([hidden]) .run span") == ["dense", "bm25-rm3", "bm25"]
    assert re.search(r"bm25-rm3 .* bm25 on AP\.", page.text_content("#finding"))

    page.goto("about:blank")
    page.go_back()
    assert page.evaluate(SEEN) == chosen
    page.reload()
    assert page.evaluate(SEEN) == chosen
    for _ in range(7):
        page.go_back()
    assert page.evaluate(SEEN) == first
    page = open_in_each(link)
    assert page.evaluate(SEEN) == chosen
    assert abs(page.evaluate("document.getElementById('pair').getBoundingClientRect().top")) < 2


def test_the_verdict_follows_the_measure_and_its_direction(open_in_each, tmp_path):
    board = rank_entries([Entry.from_values(run, QUERIES, values) for run, values in VALUES.items()])
    page = open_in_each(board.save(tmp_path))
    assert page.text_content("#finding") == "No significant difference between even and steady on AP."
    p = ttest_rel(VALUES["even"]["AP"], VALUES["steady"]["AP"]).pvalue
    assert page.text_content("#figures") == f"0.5019 against 0.5000 (+0.0019), adjusted p = {p:.3g}."
    for label, word in {"Unjudged@10": "better", "ms": "higher", "RR": "worse"}.items():
        page.select_option("#measure", label)
        assert page.text_content("#finding") == f"even is significantly {word} than steady on {label}."
        assert texts(page, "#rivals td.text") == [f"A is {word}"]
        page.press("#matrix", "ArrowRight")
        assert page.text_content("#matrix-readout") == page.text_content("#verdict")
    assert page.text_content("#tally") == "A is higher on 10 queries, B on 43, and they tie on 0."


def test_a_pair_that_is_unequally_judged_says_so_as_compare_does(open_page, tmp_path):
    page = open_page(evalkit.leaderboard(RUNS, POOLED, ["P@2", "RR"]).save(tmp_path))
    assert page.text_content("#caveat") == ""
    assert not page.is_visible("#settle")
    page.select_option("#run-b", "novel")
    assert page.text_content("#caveat").endswith("novel would gain 0.5000 on P@2.")
    compared = evalkit.compare({name: RUNS[name] for name in ("pooled", "novel")}, POOLED, "P@2")
    assert page.text_content("#caveat") in compared.render()
    assert "--depth 2 --unjudged" in page.text_content("#settle")


def test_saved_scores_are_said_to_have_no_curves(open_page, tmp_path):
    saved = evalkit.score(RUNS["pooled"], POOLED, ["P@2", "Judged@10"])
    page = open_page(evalkit.leaderboard(RUNS | {"pooled": saved}, POOLED, "P@2").save(tmp_path))
    assert page.text_content("#no-curves").startswith("There are no curves for pooled,")
    page.select_option("#run-a", "novel")
    assert not page.is_visible("#no-curves")


def test_every_chart_reads_by_keyboard_until_a_filter_changes_it(open_in_each, track):
    page = open_in_each(track)
    prompts = texts(page, ".readout")
    for chart in ("interval-plot", "difference-plot", "recall-plot", "cutoff-plot"):
        page.press(f"#{chart}", "Home")
    page.press("#matrix", "ArrowRight")
    best, second = (
        evalkit.score(TRACK / f"runs/{run}.txt", TRACK / "qrels.txt", ["nDCG@10", "IPrec@0", "nDCG@1"])
        for run in ("reranker", "splade")
    )
    query = max(best.queries, key=lambda each: best.per_query[each]["nDCG@10"] - second.per_query[each]["nDCG@10"])
    readouts = texts(page, ".readout")
    assert readouts[0].startswith(f"reranker: {best.summary['nDCG@10']:.4f} (")
    assert readouts[1].startswith("reranker is significantly better than splade")
    assert readouts[2].startswith(f"{query}: A {best.per_query[query]['nDCG@10']:.4f}")
    for at, (place, label) in enumerate({"Recall 0": "IPrec@0", "k 1": "nDCG@1"}.items(), 3):
        assert readouts[at] == f"{place}: A {best.summary[label]:.4f}, B {second.summary[label]:.4f}"

    page.press("#matrix", "Enter")
    page.fill("#filter", "bm25")
    assert texts(page, ".readout") == prompts
    assert page.text_content("#finding") == "No significant difference between bm25 and bm25-rm3 on nDCG@10."
    assert len(texts(page, "#recall-plot polyline")) == len(texts(page, "#run-a option")) == 2
    page.fill("#filter", "no such run")
    assert not any(page.is_visible(part) for part in ("#verdict", "#matrix", "#interval-plot", "#recall-plot"))
    page.click("#pair .filtered button")
    assert page.text_content("#finding").startswith("reranker is significantly better than splade")


def test_a_phone_shows_what_has_the_focus_and_the_top_of_a_sorted_table(open_in_each, wide):
    page = open_in_each(wide, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    is_in_sight = """() => {
      const button = document.activeElement, {left, right, top} = button.getBoundingClientRect();
      return [left + 1, right - 1].every((x) => document.elementFromPoint(x, top + 5) === button) && button.textContent;
    }"""
    headings = texts(page, "#runs button")
    page.press("#standings .scroll", "Tab")
    for key, expected in (("Tab", headings[1:]), ("Shift+Tab", headings[-2::-1])):
        for heading in expected:
            page.press("#runs button:focus", key)
            assert page.evaluate(is_in_sight) == heading
    page.evaluate("document.querySelector('#standings .scroll').scrollTop = 900")
    page.press("#runs button:focus", "Enter")
    assert page.evaluate("document.querySelector('#standings .scroll').scrollTop") == 0

    assert (page.text_content("#more"), len(texts(page, "#queries tbody tr"))) == ("The first 10 of 54 queries.", 10)
    page.click("#all-queries")
    assert (page.text_content("#more"), len(texts(page, "#queries tbody tr"))) == ("54 queries.", 54)


def test_print_cuts_off_no_column_and_covers_no_section(open_in_each, wide, tmp_path):
    page = open_in_each(f"{wide.as_uri()}#all-queries=1")
    text = printed(page, tmp_path / "page.pdf")
    standings, _, rest = text.partition("The top group:")
    cells = {f"0.{1000 + 100 * run + k}" for run in range(60) for k in range(1, 15)}
    assert cells <= set(standings.split())
    queries, _, record = rest.partition("How this was made")
    assert sorted(map(int, re.findall(r"#(\d+) ", queries))) == list(range(1, 55))
    assert "#" not in record
    assert "Measures" in record


def test_a_pair_is_tested_on_each_collection(open_page, tmp_path):
    gains = np.concatenate([0.1 + SWING[:26] / 10, 4 * SWING[26:]])
    values = {"new": 0.5 + gains, "old": np.full(53, 0.5)}
    entries = [
        Entry.from_values(
            run,
            QUERIES,
            {"AP": each},
            collections={"news": {"AP": each[:26].mean()}, "forum": {"AP": each[26:].mean()}},
        )
        for run, each in values.items()
    ]
    page = open_page(rank_entries(entries, collections={"news": 26, "forum": 27}).save(tmp_path))
    rows = page.locator("#by-collection tbody tr").all_inner_texts()
    assert [row.split("\t") for row in rows] == [
        ["news", "+0.1000", "< 0.0001", "A is better"],
        ["forum", "+0.0148", f"{ttest_rel(values['new'][26:], values['old'][26:]).pvalue:.3g}", "Not significant"],
    ]
    assert page.locator("#runs .lean").all_inner_texts() == ["", "", "‡", ""]
