"""The page of `explain`, and the same view on a leaderboard, in Chromium and in Firefox."""

import pytest

import evalkit
from tests.report.support import PHONE, browser, firefox, open_in_each, open_in_firefox, open_page  # noqa: F401
from tests.support import shared_data

# ruff: noqa: F811
pytestmark = pytest.mark.browser
HOSTILE = '😀 </script><img src=x onerror="alert(1)"> bones & <b>'
QRELS = {"q1": {"a": 1, "b": 0, "d": 2}, "q2": {"a": 1}, "<i>q3": {"b": 1}}
RUNS = {
    "old": {"q1": ["a", "b"], "q2": ["b", "a"], "<i>q3": ["b"]},
    "<b>new": {"q1": ["c", "b", "a"], "q2": ["a"], "<i>q3": ["a", "b"]},
}
TEXTS = {
    "collection": {
        "a": {"title": "<u>A", "text": HOSTILE},
        "b": {"text": "w" * 400},
        "c": {"text": "Bone"},
        "d": {"text": "d"},
    },
    "topics": {"q1": "bone <script>", "q2": "second"},
}


def texts(page, selector):
    return page.evaluate(
        "(selector) => [...document.querySelectorAll(selector)].map((each) => each.textContent)", selector
    )


@pytest.fixture(scope="module")
def why(tmp_path_factory):
    path = tmp_path_factory.mktemp("why") / "why.html"
    evalkit.explain(RUNS, QRELS, "RR", out=path, **TEXTS)
    return path


def test_it_opens_on_the_largest_loss_and_texts_stay_text(open_in_each, why):
    page = open_in_each(why)
    assert texts(page, "#rankings-title") == ["Query q1 bone <script>"]
    assert page.text_content("#query-values").startswith("RR is 1.0000 in old and 0.3333 in <b>new: −0.6667")  # noqa: RUF001
    assert texts(page, ".side:last-child .facts > *") == [
        *("1", "unjudged", "new", "c"),
        *("2", "grade 0", "same rank", "b"),
        *("3", "grade 1", "▼ down 2", "adds 0.3333", "a"),
    ]
    assert texts(page, ".side:first-child li:first-child :is(.title, .snippet)") == ["<u>A", HOSTILE]
    assert texts(page, "#lists mark") == ["script", "bones", "Bone", "script", "bones"]
    assert texts(page, "#missed .facts > *") == ["grade 2", "not in old", "not in <b>new", "d"]
    assert texts(page, "main :is(img, u, i), h1 b") == []


def test_the_view_is_in_the_address(open_in_each, why):
    page = open_in_each(why)
    assert texts(page, "#queries tbody th") == ["q1 bone <script>", "<i>q3", "q2 second"]
    page.click("#queries .difference button")
    assert texts(page, "#queries tbody th") == ["q2 second", "<i>q3", "q1 bone <script>"]
    page.click("#queries tbody tr:nth-child(2) button")
    page.reload()
    assert texts(page, "#query-name, #query-place, [aria-current=true] th") == ["<i>q3", "Query <i>q3", "2 of 3"]
    page.go_back()
    assert page.text_content("#query-name") == "Query q2"
    page.fill("#find", "BONE")
    assert texts(page, "#queries tbody th, #query-name") == ["q1 bone <script>", "Query q1"]
    page.fill("#find", "absent")
    assert texts(page, "#queries tbody th") == []


def test_the_keyboard_reaches_every_query(open_page, why):
    page = open_page(f"{why.as_uri()}#list&query=gone")
    assert "“gone”" in page.text_content("#stale-link")
    page.press("#queries tbody tr:nth-child(2) button", "Enter")
    assert page.evaluate("document.activeElement.id") == "rankings"
    seen = []
    for key in "jjkkk":
        page.keyboard.press(key)
        seen.append(page.text_content("#query-name").removeprefix("Query "))
    assert seen == ["q2", "q2", "<i>q3", "q1", "q1"]
    page.press("#next-query", "Enter")
    page.press("#find", "j")
    assert page.text_content("#query-name") == "Query <i>q3"


def test_a_phone_shows_one_ranking_at_a_time(open_page, why):
    page = open_page(why, color_scheme="dark", **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("#lists .card:visible .name").all_text_contents() == ["c", "b", "a"]
    page.tap("#sides button:first-child")
    page.reload()
    assert page.locator("#lists .card:visible .name").all_text_contents() == ["a", "b"]
    assert page.evaluate("getComputedStyle(document.querySelector('mark')).backgroundColor") == "rgb(90, 74, 20)"


def test_one_run_and_a_measure_without_parts(open_page, write):
    page = open_page(write("one.html", evalkit.explain(RUNS["old"], QRELS, "RR", query="q2").to_html()))
    assert "Reranked perfectly it would be 1.0000" in page.text_content("#query-values")
    assert texts(page, "#lists .name") == ["b", "a"]
    page = open_page(write("none.html", evalkit.explain(RUNS, QRELS, "Judged@2").to_html()))
    assert "not a sum over relevant documents" in page.text_content("#no-parts")
    assert not page.is_visible("#parts")


def test_a_board_shows_each_collections_rankings_and_knows_saved_scores(open_page, write, tmp_path):
    for name, (first, second) in {"x": "ab", "y": "ba"}.items():
        write(f"{name}.qrels", "q 0 a 1\nr 0 a 1\n")
        write(f"{name}.tsv", f"a\tfirst of {name}\nb\tsecond of {name}\n")
        write(f"one-{name}.txt", f"q Q0 {first} 1 2 s\nq Q0 {second} 2 1 s\n")
        run = write(f"two-{name}.txt", "q Q0 b 1 2 s\nr Q0 b 1 2 s\n")
    write("two-y.txt", saved(run, tmp_path / "y.qrels"))
    collections = '[collections]\nx = "x.qrels"\ny = "y.qrels"\n'
    plan = collections + '[runs]\none = "one-{collection}.txt"\ntwo = "two-{collection}.txt"'
    options = {"rankings": 2, "collection": tmp_path / "{collection}.tsv"}
    page = open_page(evalkit.leaderboard(write("board.toml", plan), None, "RR", **options).save(tmp_path / "site"))
    assert texts(page, "#query-name, #lists .snippet") == ["Query x #1", "first of x", "second of x", "second of x"]
    page.click("#next-query")
    assert texts(page, "#query-name, #lists .snippet") == ["Query y #1", "second of y", "first of y"]
    assert "only the saved scores of two" in page.text_content("#no-parts")


def saved(run, qrels):
    scores = evalkit.score(run, qrels, "RR")
    scores.shows_queries = True
    return scores.render("json")


def test_a_board_of_dl_2021_is_small_and_agrees_with_the_command(open_page, tmp_path):
    data = shared_data("trec-dl-2021")
    sources = {"collection": data / "passages.tsv.gz", "topics": data / "queries.tsv"}
    path = evalkit.leaderboard(data / "runs", data / "qrels.txt", rankings=10, **sources).save(tmp_path)
    assert path.stat().st_size < 10_000_000
    page = open_page(f"{path.as_uri()}#pair&a=p_tct0&b=p_bm25")
    for measure in "nDCG@10", "AP":
        page.select_option("#measure", measure)
        page.click("#queries tbody tr:nth-child(3)")
        name = page.text_content("#query-name").removeprefix("Query ")
        pair = [data / f"runs/{run}.gz" for run in ("p_bm25", "p_tct0")]
        (query,) = evalkit.explain(pair, data / "qrels.txt", measure, query=name).queries
        assert texts(page, "#lists .name") == [each["document"] for top in query["rankings"][::-1] for each in top]
        rows = zip(
            *(texts(page, f"#changes [data-item] {cell}") for cell in ("code", ".text", "td:last-child")), strict=True
        )
        assert [(doc, kind, float(part.replace("\u2212", "-"))) for doc, kind, part in rows] == [
            (each["document"], each["change"], round(each["part"], 4)) for each in query["changes"][:10]
        ]
        assert texts(page, "#changes tr:last-child td:last-child") == [f"{query['difference']:+.4f}"]
        graded = [each for top in query["rankings"] for each in top if each["grade"] is not None]
        assert len(texts(page, "#lists .snippet")) == len(graded)
    assert f"lack {query['missed_count']} of {query['relevant_count']}" in page.text_content("#missed-count")
    page.select_option("#measure", "R@1000")
    assert "too many for this page" in page.text_content("#no-parts")
