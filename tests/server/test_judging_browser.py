"""The judging page in Chromium."""

import pytest

from benchmarks.judging_page import Alone
from tests.report.support import PHONE, browser  # noqa: F401
from tests.server.judging_support import grades_in, write_collection, write_pool, write_rows
from tests.server.support import eventually

pytestmark = pytest.mark.browser
MARKUP = '<img src=x onerror="alert(1)"></p><script>alert(2)</script> &amp; {{ 1 }}\notters\xa0می\u200cشود'


class Tab:
    def __init__(self, page):
        self.page = page
        page.wait_for_selector("[name=ticket]", state="attached")

    @property
    def pair(self):
        return tuple(self.page.locator(".label span").all_text_contents())

    def after(self, act):
        """Returns the pair that it was done to, once the page has changed."""
        pair, shown = self.pair, self.page.query_selector("#desk [data-focus]")
        act()
        shown.wait_for_element_state("hidden")
        return pair

    def press(self, key):
        return self.after(lambda: self.page.keyboard.press(key))


@pytest.fixture
def open_tab(browser):  # noqa: F811
    """The test fails on an error in a script, a dialog, or anything that the security policy stops."""
    faults, pages = [], []

    def open_at(url, token=None, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        if token:
            page.fill("[name=token]", token)
            page.keyboard.press("Enter")
        return Tab(page)

    yield open_at
    for page in pages:
        page.close()
    assert not faults


def test_keys_undo_skip_two_tabs_and_a_kill(open_tab, tmp_path):
    command, out = [write_pool(tmp_path / "pool.csv"), *write_collection(tmp_path)], tmp_path / "pool.judged.csv"
    with Alone(*command) as alone:
        tab = open_tab(alone.url)
        assert tab.page.locator("mark").all_text_contents() == ["otters"]
        first = tab.press("3")
        tab.press("u")
        assert (tab.pair, tab.page.locator(".undone kbd").text_content()) == (first, "3")
        eventually(lambda: not out.exists())
        given = {tab.press("1"): 1}
        skipped, stale = tab.press("s"), open_tab(alone.url)
        given[tab.press("2")] = 2
        stale.press("0")
        assert "already given the grade 2" in stale.page.inner_text("#problem")
        assert stale.pair == tab.pair
        given[tab.press("0")] = 0
        alone.kill()
    unsaved = tab.pair
    tab.page.keyboard.press("3")
    tab.page.wait_for_selector("#problem :text('did not answer')")
    with Alone(*command):
        assert (tab.pair, grades_in(out)) == (unsaved, given)
        given |= {tab.press("3"): 3, tab.press("1"): 1}
        assert (tab.page.inner_text("#progress"), tab.page.inner_text("#problem")) == ("5 of 6 · 1 skipped", "")
        tab.after(lambda: tab.page.click("[name=revisit]"))
        assert tab.press("2") == skipped
        assert tab.page.inner_text("#desk h2") == "Every pair is judged"
    assert grades_in(out) == given | {skipped: 2}


@pytest.fixture
def pool(guarded, tmp_path, request):
    """Uploads a sheet, and gives the page's address."""
    with guarded.client(guarded.tokens["admin"]) as client:

        def create(text="text", **options):
            header = "query", "doc", "query_text", "description", "title", "text"
            rows = [("<b>q</b>", f"<i>{number}</i>", text, text, text, text) for number in range(4)]
            client.judging.create_pool(create.name, write_rows(tmp_path / "sheet.csv", [header, *rows]), **options)
            return f"{guarded.url}/judge/{create.name}"

        create.name = request.node.name[:60]
        create.labelled = lambda: client.judging.assessors(create.name)[0]["labelled"]
        yield create


def test_texts_stay_text_and_a_phone_has_the_grades_in_reach(open_tab, pool, guarded):
    text = f"{MARKUP} {'w' * 300} {'and so on ' * 300}."
    tab = open_tab(pool(text, title=MARKUP[:40]), guarded.tokens["judge-a"], **PHONE)
    assert tab.page.locator("#desk :is(h2, h3, .prose)").all_text_contents() == [text] * 4
    assert (tab.pair[0], tab.page.locator("body :is(img, script, #desk i)").count()) == ("<b>q</b>", 0)
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 390
    box = tab.page.locator("[name=grade][value='2']").bounding_box()
    assert min(box["width"], box["height"]) >= 44
    tab.after(lambda: tab.page.touchscreen.tap(box["x"] + 9, box["y"] + 9))
    assert pool.labelled() == 1


def test_a_held_key_or_a_second_press_never_grades_a_pair_unseen(open_tab, pool, guarded):
    tab, waiting = open_tab(pool(), guarded.tokens["judge-a"]), []
    tab.page.route("**/judge/*", lambda route: waiting.append(route))
    tab.page.keyboard.press("2")
    tab.page.keyboard.down("1")
    eventually(lambda: tab.pair and waiting)
    tab.after(waiting[0].continue_)
    tab.page.keyboard.down("1")
    tab.page.keyboard.press("Control+3")
    assert (tab.page.locator(".pressed").count(), len(waiting), pool.labelled()) == (0, 1, 1)


def test_a_long_scale_is_typed(open_tab, pool, guarded):
    tab = open_tab(pool(scale="0-100"), guarded.tokens["judge-a"])
    for grade in ("75", "100"):
        tab.page.keyboard.type(grade)
        tab.press("Enter")
        assert f"Saved: {grade}" in tab.page.inner_text(".last")
    tab.press("s")
    assert pool.labelled() == 2
