"""The pages of a shared task, as forms and links alone."""

import csv
import io
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.server.site_support import TOPICS, Site, qrels_file, run_file

pytestmark = pytest.mark.server
LATER = {"deadline": "2099-01-01T23:59", "zone": "-12:00"}


@pytest.fixture
def site(guarded):
    opened = Site(guarded)
    yield opened
    opened.close()


def test_a_new_board_has_what_the_form_said(site):
    files = {"texts": ("topics.tsv", "".join(f"{topic}\tcafé {topic}\n" for topic in TOPICS).encode("cp1252"))}
    fields = {
        "measures": "RR, RBP(p=0.5, rel=1) P.1,2",
        "title": "Ranking",
        "description": "One.\r\n\r\nTwo.",
    }
    limits = {"quota": 4, "daily_quota": 3, "final_runs": 2, "max_depth": 7}
    refused = site.create(files, **fields)
    assert refused.status == 400
    assert refused.value("title") == "Ranking"
    assert ("details", {"id": "reading", "open": None}) in refused.tags
    assert "The board is open" in site.create(files, encoding="cp1252", depth=3, **fields, **limits, **LATER).text
    with site.server.client(site.server.tokens["admin"]) as client:
        rules = client.rules(site.name)
    assert limits.items() <= rules.items()
    assert (rules["deadline"], rules["description"]) == ("2099-01-02T11:59:00Z", "One.\n\nTwo.")
    assert (len(rules["measures"]), rules["public_queries"], rules["public_viewing"]) == (4, ["t1", "t2"], False)
    assert site.get("ants", "topics").source.splitlines()[:2] == ["query_id\ttext", "t1\tcafé t1"]
    site.submit("ants", "deep.txt", 4)
    assert site.standings() == [["1", "ants/deep", "0.0000"]]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"quota": "0"}, "The quota must be a whole number from 1"),
        ({"max_depth": "9" * 12}, "The max depth must be a whole number from 1"),
        ({"deadline": "2099-01-01T00:00"}, "needs a date, a time and a zone"),
        ({"deadline": "2001-01-01T00:00", "zone": "Z"}, "The deadline has passed already"),
        ({"measures": "nDGC@10"}, "nDGC@10"),
        ({"depth": "ten"}, "depth= cannot be"),
        ({"no_public": "on"}, "not both"),
    ],
)
def test_a_refused_form_says_why_and_makes_nothing(site, fields, cause):
    page = site.create(**fields)
    assert (page.status, cause in page.text, site.get("admin").status) == (400, True, 404)


def test_a_board_is_public_only_when_the_organiser_says_so(site):
    site.create()
    site.submit("ants", "a.txt", 2)
    assert site.standings() == [["1", "ants/a", "0.5000"]]
    for is_public in (False, True, False):
        site.post("admin", "texts", **{"public_viewing": "on"} if is_public else {})
        for path in ("", "rules", "topics"):
            assert ("Paste the token" not in site.get("anyone", path).text) == is_public
        assert (site.name in site.get("anyone", "/").text) == is_public


def test_every_problem_has_its_line_and_costs_nothing(site):
    site.create(quota=1)
    lines = run_file("", 1, 1, site.relevant)[1].splitlines()[:25]
    lines[2], lines[8] = "t1 Q0 d3 3 high x", "t2 Q0 d2 4 6 x"
    page = site.post("ants", "submissions", {"run": ("bad.txt", "\n".join([*lines, "t9 Q0 d1 1 1 x"]))})
    assert (page.status, "bad.txt has 4 errors" in page.text) == (400, True)
    assert [row[0] for row in page.rows("problems")] == ["3", "7, 9", "26", "\N{EN DASH}"]
    assert "a.txt is valid" in site.submit("ants", "a.txt", 2, check="").text
    assert "Submissions left1 of 1" in site.get("ants").text
    assert "Rank among all runs1 of 1 RR0.5000" in site.submit("ants", "a.txt", 2).text
    assert site.submit("ants", "b.txt", 1).status == 429


def test_a_hint_can_be_followed_in_the_form(site):
    site.create()
    rows = "".join(f"{topic},{site.relevant if at == 2 else at},{at / 7}\n" for topic in TOPICS for at in range(1, 5))
    files = {"run": ("distances.csv", f"query_id,doc_id,score\n{rows}")}
    refused = site.post("ants", "submissions", files)
    assert 'rank_by="distance"' in refused.text
    assert ("details", {"id": "reading", "open": None}) in refused.tags
    site.post("ants", "submissions", files, rank_by="distance")
    assert site.standings() == [["1", "ants/distances", "0.5000"]]


def test_the_same_file_spends_one_submission_until_it_is_withdrawn(site):
    site.create()
    with ThreadPoolExecutor(4) as threads:
        assert {page.status for page in threads.map(lambda _: site.submit("ants", "a.txt", 2), range(4))} == {200}
    again = site.submit("ants", "a.txt", 2)
    assert "stored already" in again.text
    assert "Submissions left9 of 10" in again.text
    assert "stored already" not in site.get("ants", "submissions").text
    withdraw = next(tag["href"] for _, tag in again.tags if "/withdraw/" in tag.get("href", ""))
    assert site.get("bees", withdraw).status == site.post("bees", withdraw).status == 404
    assert "Withdraw a?" in site.get("ants", withdraw).text
    assert len(site.standings()) == 1
    site.post("ants", withdraw)
    assert site.standings() == []
    site.submit("ants", "a.txt", 2)
    assert "Submissions left7 of 10" in site.submit("ants", "a.txt", 4).text


def test_standings_follow_each_change(site):
    site.create(final_runs=2)
    assert "No run is ranked yet" in site.get("ants").text
    for who, name, public, private in [
        ("ants", "a", 4, 1),
        ("ants", "b", 2, 5),
        ("bees", "c", 1, 2),
        ("ants", "d", 5, 4),
    ]:
        listed = site.submit(who, name, public, private)
    assert site.standings() == [["1", "bees/c", "1.0000"], ["2", "ants/b", "0.5000"]]
    assert [row[1] for row in site.standings("reader", "?runs=all")] == ["bees/c", "ants/b", "ants/a", "ants/d"]
    page = site.get("ants")
    assert "Your best run has rank 2 of 2" in page.text
    since = "?since=" + next(tag["data-version"] for _, tag in page.tags if "data-version" in tag)
    assert site.get("ants", since).status == 204
    assert "is not final" not in listed.text
    ids = [tag["value"] for _, tag in listed.tags if tag.get("name") == "final"]
    assert site.post("ants", "final", final=ids).status == 400
    assert "public queries, b, is not final" in site.post("ants", "final", final=[ids[0], ids[2]]).text
    assert site.get("ants", since).status == 200
    assert [row[2] for row in site.standings("admin", "?view=final")] == ["1.0000", "0.5000", "0.2500"]
    site.post(
        "admin",
        "rescore",
        {"qrels": ("new.txt", qrels_file(site.relevant)[1].replace(f"t1 0 {site.relevant}", "t1 0 z"))},
    )
    assert site.standings() == [["1", "bees/c", "0.5000"], ["2", "ants/b", "0.2500"]]


def test_only_an_organiser_gets_the_organiser_s_pages(site):
    site.create(public_viewing="on")
    site.submit("ants", "a", 1)
    assert site.standings("admin", "?view=final")
    pages = ["?view=final", "manage", "teams", "results", "close", "reveal", "delete", "/new-board", "/tokens"]
    forms = ["deadline", "quotas", "texts", "rescore", "close", "reveal", "delete", "roster", "extend", "/new-board"]
    for who in ("ants", "reader"):
        assert {site.get(who, path).status for path in pages} == {403}
        assert {site.post(who, path, **LATER).status for path in [*forms, "/tokens", "/open-qrels"]} == {403}
    assert all("Paste the token" in site.get("anyone", path).text for path in ["submissions", *pages[1:]])
    assert site.get("anyone", "?view=final").status == 403
    assert "Paste the token" in site.post("anyone", "/set-up").text
    assert "ek_" not in site.post("ants", "/set-up").text


def test_a_roster_that_is_sent_twice_gives_the_same_sheet(site):
    key = site.create().value("token_key")
    files = {"sheet": ("roster.csv", f"team,email\n{site.name} ü,a@example.org\nants,b@example.org\n")}
    pages = [site.post("admin", "roster", files, token_key=key) for _ in range(2)]
    (link,) = {tag["href"] for page in pages for _, tag in page.tags if "download" in tag}
    new, old = csv.DictReader(io.StringIO(b64decode(link.partition(",")[2]).decode("utf-8-sig")))
    assert pages[1].rows("tokens") == [[f"{site.name} ü", new["token"]], ["ants", "Keeps the token that it has"]]
    assert (new["email"], old["token"]) == ("a@example.org", "")
    with closing(site.server.browser(new["token"])) as team:
        assert f"{site.name} ü" in team.get("/").text
        listed = site.get("admin", "/tokens")
        row = next(row for row in listed.rows("tokens") if row[0] == f"{site.name} ü")
        assert "The token is revoked" in site.post("admin", f"/tokens/{row[2]}/revoke").text
        assert team.get(site.home).url.path == "/sign-in"


def test_an_extension_opens_a_closed_board_to_one_team(site):
    site.create()
    site.post("admin", "close")
    site.post("admin", "extend", team="bees", **LATER)
    assert "takes no more runs" in site.get("ants", "submissions").text
    assert site.submit("ants", "a", 1).status == 400
    assert "Your extended deadline 2 Jan 2099, 11:59 UTC" in site.submit("bees", "b", 1).text
    assert site.post("admin", "reveal").status == 400
    site.post("admin", "extend", team="bees", take_back="", **LATER)
    assert "The final ranks are revealed" in site.post("admin", "reveal").text


def test_a_board_can_wait_for_its_qrels_or_be_deleted(site):
    site.create({"qrels": None, "topics": ("topics.txt", "\n".join(TOPICS))})
    assert "This board has no qrels yet" in site.get("ants").text
    assert "is deleted" in site.post("admin", "delete").text
    site.create({"qrels": None, "topics": ("topics.txt", "\n".join(TOPICS))})
    assert "It has no score yet" in site.submit("admin", "a", 4, team="baselines").text
    assert site.post("admin", "delete").status == 400
    site.post("admin", "rescore", {"qrels": qrels_file(site.relevant)})
    assert site.standings() == [["1", "baselines/a", "0.2500"]]


def test_a_run_is_scored_against_open_qrels_or_its_own(site):
    site.post("admin", "/open-qrels", {"qrels": qrels_file(site.relevant)}, name=site.name)
    run = {"run": run_file("a.txt", 1, 4, site.relevant)}
    page = site.post("reader", "/score", run, qrels_name=site.name, measures="RR NumRet")
    assert [row[:2] for row in page.rows("summary")] == [["RR", "0.5000"], ["NumRet", "30"]]
    assert [row[1] for row in page.rows("by-query")] == ["1.0000"] * 2 + ["0.2500"] * 4
    page = site.post("reader", "/score", run | {"qrels": qrels_file("d5")}, qrels_name=site.name, measures="RR")
    assert "a.txt on qrels.txt" in page.text
    assert page.rows("summary")[0][:2] == ["RR", "0.2000"]
    assert (
        "line 2"
        in site.post("ants", "/score", {"run": ("a", "t1 Q0 a 1 1 x\nt1 Q0 b 2 ? x")}, qrels_name=site.name).text
    )
    assert "Choose a file" in site.post("ants", "/score", qrels_name=site.name).text


def test_only_styles_and_scripts_are_static_files(site):
    links = [tag.get("href") or tag["src"] for name, tag in site.get("ants", "/").tags if name in ("link", "script")]
    for link in links[1:]:
        assert "immutable" in site.browsers["anyone"].get(link).headers["cache-control"]
    names = ["base.html", "nothing.js", "times+nothing.js", "..%2Frendering.py", "site"]
    assert {site.get("anyone", f"/static/{name}").status for name in names} == {404}


def test_a_deadline_in_the_past_says_that_it_closes_the_board(site):
    site.create()
    assert "so the board is closed" not in site.post("admin", "deadline", **LATER).text
    assert "so the board is closed" in site.post("admin", "deadline", deadline="2020-01-01T00:00", zone="Z").text


def test_the_address_of_a_form_leads_back_to_a_page(site):
    site.create()
    browser = site.browsers["admin"]
    for path, page in ((f"{site.home}/roster", site.home), ("/set-up", "/"), ("/sign-out", "/")):
        reply = browser.get(path, headers={"accept": "text/html"})
        assert (reply.status_code, reply.url.path) == (200, page)
    reply = browser.get("/upload/score", headers={"accept": "*/*"})
    assert (reply.status_code, reply.headers["allow"], reply.json()["code"]) == (405, "POST", "unimplemented")
