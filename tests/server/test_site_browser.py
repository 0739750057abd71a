"""A shared task in Chromium."""

import csv
import re
from urllib.parse import urlsplit

import pytest

from benchmarks.serving import Server
from tests.report.support import PHONE, browser  # noqa: F401
from tests.server.site_support import PUBLIC, Site, qrels_file, run_file

pytestmark = pytest.mark.browser
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.querySelector("h1").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture
def visitor(browser):  # noqa: F811
    """Opens an address in a browser of its own. The test fails on a script's error, or on what the policy stops."""
    faults, pages = [], []

    def open_at(url, token=None, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request",
            lambda request: urlsplit(request.url).netloc in ("", urlsplit(url).netloc) or faults.append(request.url),
        )
        page.goto(url)
        if token:
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            page.wait_for_url(url)
        return page

    yield open_at
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def site(guarded):
    opened = Site(guarded)
    opened.url = guarded.url + opened.home
    yield opened
    opened.close()


def upload(file):
    return {"name": file[0], "mimeType": "text/plain", "buffer": file[1].encode()}


def click(page, name):
    page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("link", name=name, exact=True)).click()


def see(page, text):
    page.get_by_text(text).first.wait_for()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def downloaded(page, name):
    with page.expect_download() as download:
        click(page, name)
    return list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))


def standings(page):
    rows = page.locator("#runs tbody tr:visible").all()
    return [(row.locator(".run span").text_content(), row.locator(".score").text_content()) for row in rows]


def look_again(page):
    """As when the reader comes back to the tab, which spares the test the wait for the next poll."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def submit(page, *run):
    page.evaluate(DROP, list(run_file(*run)))
    see(page, f"{run[0]} is valid")
    page.get_by_role("button", name="Submit", exact=True).dblclick()
    see(page, f"{run[0].removesuffix('.txt')} is stored as submission")


def test_a_whole_task_across_a_restart(visitor, tmp_path):
    with Server(tmp_path, "--http-port", 0) as server:
        url, home = server.url, f"{server.url}/boards/course"
        organiser = visitor(url, timezone_id="Europe/Berlin")
        click(organiser, "Make the organiser's token")
        assert organiser.locator("#secret").text_content().startswith("ek_")
        click(organiser, "Create a board")
        # Summer time holds on that day, whichever holds today.
        fields = {"Name": "course", "Title": "A course", "Measures": "RRR", "Deadline": "2037-07-01T12:00"}
        for label, text in fields.items():
            organiser.get_by_label(label, exact=True).fill(text)
        organiser.get_by_label("Anyone may read").check()
        organiser.get_by_text("Which queries count").click()
        organiser.set_input_files("#qrels", upload(qrels_file()))
        organiser.set_input_files("#public", upload(("public.txt", "\n".join(PUBLIC))))
        click(organiser, "Create the board")
        see(organiser, re.compile("Measure.*RRR"))
        organiser.get_by_label("Measures").fill("RR")
        click(organiser, "Create the board")
        see(organiser, "1 Jul 2037, 12:00 CEST")
        assert organiser.locator("#facts time").get_attribute("datetime") == "2037-07-01T10:00:00+00:00"
        organiser.evaluate(DROP, ["roster.csv", "team,email\notters,o@example.org\nherons,h@example.org\nnewts,\n"])
        click(organiser, "Import and make tokens")
        tokens = {row["team"]: row["token"] for row in downloaded(organiser, "Download the sheet")}

        public = visitor(home)
        see(public, "No run is ranked yet")
        otters = visitor(f"{home}/submissions", tokens["otters"])
        herons = visitor(f"{home}/submissions", tokens["herons"], **PHONE)
        otters.evaluate(DROP, ["bad.txt", run_file("", 1, 1)[1].replace("t2 Q0 d3 3 7", "t2 Q0 d3 3 seven")])
        see(otters, "bad.txt has 1 error")
        assert otters.locator("#problems td").first.text_content() == "8"
        submit(otters, "steady.txt", 2, 1)
        submit(otters, "tuned.txt", 1, 5)
        otters.reload()
        see(otters, "8 of 10")
        look_again(public)
        see(public, "otters/tuned is the only run")
        server.kill()

    look_again(public)
    see(public, "The server does not answer")
    with Server(tmp_path, "--http-port", urlsplit(url).port) as server:
        submit(herons, "first.txt", 4, 4)
        assert herons.locator("#receipt dd").all_text_contents() == ["3 of 3", "0.2500"]
        click(otters, "Make final steady")
        see(otters, "final run is saved")
        look_again(public)
        see(public, "herons/first")
        assert standings(public) == [("otters/tuned", "1.0000"), ("herons/first", "0.2500")]

        organiser.goto(f"{home}/manage")
        organiser.get_by_label("Submissions a day").fill("3")
        click(organiser, "Save the quotas")
        see(organiser, "The quotas are saved")
        click(organiser, "Close now…")
        click(organiser, "Close the board")
        see(organiser, "The board is closed")
        click(organiser, "Teams")
        organiser.get_by_label("Team", exact=True).select_option("herons")
        organiser.get_by_label("New deadline").fill("2037-07-02T12:00")
        click(organiser, "Extend")
        see(organiser, "The deadline of herons is extended")
        otters.reload()
        see(otters, "takes no more runs")
        submit(herons, "second.txt", 5, 2)
        submit(herons, "slip.txt", 5, 5)
        see(herons, "used today's submissions")
        click(herons, "Withdraw slip")
        click(herons, "Withdraw")
        see(herons, "is withdrawn")

        click(organiser, "Manage")
        click(organiser, "Close now…")
        click(organiser, "Close the board")
        see(organiser, "The board is closed")
        organiser.set_input_files("#qrels", upload(("qrels.txt", qrels_file()[1] + "t6 0 d5 0\n")))
        click(organiser, "Rescore every run")
        see(organiser, "version 2 of the qrels")
        click(organiser, "Reveal…")
        see(organiser, "This cannot be undone")
        otters.goto(home)
        assert standings(otters)[0] == ("otters/tuned", "1.0000")
        click(organiser, "Reveal the board")
        see(organiser, "The final ranks are revealed")

        look_again(public)
        click(public, "Show it")
        public.locator("#matrix svg").wait_for()
        assert standings(public) == [("otters/steady", "1.0000"), ("herons/second", "0.5000")]
        herons.goto(home)
        see(herons, "Your best run has rank 2 of 2")
        click(organiser, "Manage")
        results = [
            (row["rank"], row["team"], row["status"], row["email"]) for row in downloaded(organiser, "Final results")
        ]
        ranked = [("1", "otters", "ranked", "o@example.org"), ("2", "herons", "ranked", "h@example.org")]
        assert results == [*ranked, ("", "newts", "never submitted", "")]
    assert server.complaints() == []


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator(selector).and_(page.locator(":focus")).count():
            return
    pytest.fail(f"no Tab reaches {selector}")


def follow(page, selector):
    tab_to(page, selector)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@pytest.mark.parametrize("has_scripts", [False, True])
def test_reading_and_submitting_by_keyboard(visitor, site, has_scripts):
    site.create()
    site.submit("bees", "other", 1)
    page = visitor(site.url, java_script_enabled=has_scripts)
    page.locator("#token:focus").wait_for()
    page.keyboard.type(site.server.tokens["ants"])
    with page.expect_navigation():
        page.keyboard.press("Enter")
    follow(page, "a:text-is('Rules')")
    page.get_by_text("all 6 topics").wait_for()
    follow(page, "a:text-is('Submissions')")
    page.set_input_files("#run", upload(("bad.txt", "t1 Q0 d1 1 high x")))
    if not has_scripts:
        follow(page, "button:text-is('Submit')")
        page.locator("#outcome :focus").wait_for()
    assert page.locator("#problems td").first.text_content() == "1"
    for name, rank in [("first", 2), ("second", 4)]:
        # Listening any later could miss the dialog.
        with page.expect_file_chooser() as chooser:
            tab_to(page, "#run")
            page.keyboard.press("Space")
        chooser.value.set_files(upload(run_file(name, rank, 1, site.relevant)))
        follow(page, "button:text-is('Submit')")
    assert page.locator("#receipt dd").all_text_contents() == ["3 of 3", "0.2500"]
    page.reload()
    follow(page, "button:has-text('Make final')")
    assert page.locator("tr:has(.tag.final) th").text_content().startswith("first")
    follow(page, "a:has-text('Withdraw second')")
    follow(page, "button:text-is('Withdraw')")
    follow(page, "a:text-is('Standings')")
    follow(page, "a:text-is('All runs')")
    assert standings(page) == [("bees/other", "1.0000"), ("ants/first", "0.5000")]
    assert "8 of 10" in page.locator("#facts").text_content()
    site.post("admin", "close")
    site.post("admin", "reveal")
    page.goto(site.url)
    assert [page.locator(id).is_visible() for id in ("#runs", "#intervals", "#pair")] == [True, *[has_scripts] * 2]


def test_a_change_leaves_the_reader_s_filter_order_focus_and_place(visitor, site):
    site.create(quota=30)
    for number in range(14):
        site.submit("ants", f"kept{number}", 2)
    site.submit("bees", "hidden", 1)
    page = visitor(f"{site.url}?runs=all", site.server.tokens["bees"], viewport={"width": 900, "height": 300})
    page.clock.install()
    page.reload()
    click(page, "Run")
    page.get_by_placeholder("Filter runs").fill("kept")
    box = page.locator("#standings .scroll")
    box.evaluate("box => box.scrollTop = 90")
    place = page.evaluate("scrollY")
    site.submit("bees", "kept-too", 1)
    page.clock.fast_forward(10_000)
    see(page, "15 of 16 runs")
    assert standings(page)[-1] == ("bees/kept-too", "1.0000")
    assert page.locator("#runs .own").count() == 2
    assert page.locator("#filter:focus").input_value() == "kept"
    assert (box.evaluate("box => box.scrollTop"), page.evaluate("scrollY")) == (90, place)
