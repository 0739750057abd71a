"""The script that keeps a view in the address, on a page of its own."""

import pytest

from evalkit.report import html
from tests.report.support import PHONE, browser, firefox, open_in_each, open_in_firefox, open_page, printed  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.browser
PAGE = """<!DOCTYPE html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<a href="#far">Far</a><p id="stale-link" hidden></p>
<section id="near"><select data-view="size"><option>small<option>a&amp;b=#é</select>
<input id="text" data-view="text"><input id="switch" type="checkbox" data-view="on"><p id="drawn"></p></section>
<section id="far" style="margin: 3000px 0">Far away</section>
<script type="module">%s
viewInAddress({size: ["small", "a&b=#é"], text: "", on: false}).watch(["size", "text", "on"], (state) => {
  document.getElementById("drawn").textContent = Object.values(state).join();
});</script>"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "page.html").write_text(PAGE % html.joined(["address.js"]), encoding="utf-8")
    return tmp_path / "page.html"


def test_each_choice_is_a_step_of_the_history(open_in_each, path):
    page = open_in_each(path)
    page.press("select", "ArrowDown")
    for key in "xy":
        page.press("#text", key)
    page.click("#switch")
    assert page.evaluate("location.hash") == "#near&size=a%26b%3D%23%C3%A9&text=xy&on=1"
    page.reload()
    for drawn in ["a&b=#é,xy,true", "a&b=#é,xy,false", "a&b=#é,,false"]:
        assert page.text_content("#drawn") == drawn
        page.go_back()
    assert (page.text_content("#drawn"), page.input_value("select")) == ("small,,false", "small")


def test_links_keep_the_view_and_say_what_is_gone(open_in_each, path, tmp_path):
    page = open_in_each(f"{path.as_uri()}#size=huge&text=x", **PHONE)
    assert page.evaluate("innerWidth") == 390
    assert "“huge”" in page.text_content("#stale-link")
    page.click("a")
    assert page.evaluate("[location.hash, document.activeElement.id]") == ["#far&text=x", "far"]
    page = open_in_each(page.url)
    assert page.evaluate("scrollY") > 2000
    assert "small,x,false" in printed(page, tmp_path / "page.pdf")
