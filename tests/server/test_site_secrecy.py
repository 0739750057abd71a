"""What pages must not do: depend on the private judgments, or take a user's text for markup."""

import re

import pytest

from benchmarks.serving import Server, admin_token
from evalkit_server.web.app import _page_handlers
from tests.server.site_support import PUBLIC, TOPICS, Page, Site, run_file

pytestmark = pytest.mark.server
MARKUP = """<x-y onclick="a()">'{{7*7}}&amp;</textarea></title></script><!--"""


def every_address(site):
    """From the routes, so that a new page is covered too."""
    paths = [path for path, method in (each.route for each in _page_handlers(())) if method == "GET"]
    paths = [re.sub(r"{(?!board).*?}", "1", path).format(board=site.name) for path in paths]
    views = [
        "?runs=all",
        "?view=final",
        "?view=final&runs=best",
        "?since=0",
        "/results?view=final",
        "/submissions?receipt=1",
    ]
    return paths + [site.home + view for view in views]


def everything_seen(data, clock, private):
    """Each reply to a team, a reader and the public until the reveal, and then the revealed board."""
    admin, seen = admin_token(data), []
    with Server(data, "--http-port", 0, site=clock) as server:
        with server.client(admin) as client:
            roles = {"ants": ("submit", "ants"), "bees": ("submit", "bees"), "reader": ("score",)}
            server.tokens = {who: client.admin.create_token(*role)[0]["secret"] for who, role in roles.items()}
        server.tokens["admin"] = admin
        site = Site(server, "task")
        readers = [*roles, "anyone"]
        for who in readers:
            site.browsers[who].event_hooks["response"] = [
                lambda reply: seen.append((reply.url.raw_path, reply.status_code, reply.headers.raw, reply.read()))
            ]

        def read_all():
            # The organiser goes first, to fill any cache with what only they may see.
            for who in ["admin", *readers]:
                for address in every_address(site):
                    site.browsers[who].get(address, follow_redirects=False)

        def qrels(grade):
            return "qrels.txt", "".join(f"{topic} 0 good-task {grade}\n" for topic in PUBLIC) + private

        files = {"qrels": qrels(1), "topics": ("topics.txt", "\n".join(TOPICS))}
        assert site.create(files, measures="RR nDCG@3 Judged@5 NumRelRet", public_viewing="on").status == 200
        for who, name, ranks in [("ants", "a", (1, 2)), ("ants", "b", (2, 1)), ("bees", "c", (3, 5))]:
            site.submit(who, name, *ranks, check="")
            assert site.submit(who, name, *ranks).status == 200
        site.post("bees", "submissions", {"run": ("bad.txt", "t3 Q0 good-task 1 1 x\nt3 Q0 good-task 2 1 x")})
        site.post("ants", "final", final=1)
        site.post("ants", "withdraw/2")
        site.post("ants", "/score", {"run": run_file("a", 1, 1)}, qrels_name="task")
        read_all()
        site.post("admin", "close")
        assert site.post("admin", "rescore", {"qrels": qrels(2)}).status == 200
        read_all()
        before = list(seen)
        site.post("admin", "reveal")
        revealed = site.standings("anyone")
        site.close()
    assert server.complaints() == []
    return before, revealed


def test_the_private_judgments_change_no_byte_of_any_page(tmp_path):
    """Two servers whose clocks stand still, so that nothing need be left out of the comparison."""
    (tmp_path / "sitecustomize.py").write_text("import time\ntime.time = lambda: 1.9e9\n")
    all_judged = "".join(f"{topic} 0 good-task 1\n" for topic in TOPICS[2:])
    few_judged = "t3 0 d1 3\nt3 0 d2 0\nt3 0 secret 1\nt4 0 d1 2\n"
    one, revealed = everything_seen(tmp_path / "one", tmp_path, all_judged)
    other, other_revealed = everything_seen(tmp_path / "other", tmp_path, few_judged)
    assert sum(status == 200 for _, status, *_ in one) > 50
    for reply, other_reply in zip(one, other, strict=True):
        assert reply == other_reply
    assert [[row[2] for row in rows] for rows in (revealed, other_revealed)] == [["0.5000", "0.2000"], ["1.0000"] * 2]


def test_names_titles_rules_and_file_names_stay_text(guarded):
    site = Site(guarded)
    topic, team = "<x-y>", f"{site.name} {MARKUP}"
    qrels = "".join(f"{each} 0 {site.relevant} 1\n" for each in [topic, *TOPICS])
    run = f"{topic} Q0 <x-y> 1 1 x\n" + run_file("", 1, 2, site.relevant)[1]
    # A browser sends a quote in a file's name as %22.
    file = MARKUP.replace('"', "")
    files = {"qrels": (file, qrels), "texts": (file, f"{topic}\t{MARKUP}\nt1\ttent\n")}
    texts = {"title": MARKUP, "description": f"{MARKUP}\n{MARKUP}"}
    pages = [site.create(files, measures=MARKUP, zone=MARKUP, **texts), site.create(files, **texts)]
    pages += [site.post("admin", "roster", {"sheet": (file, team.replace('"', "'"))}, team_column=MARKUP)]
    pages += [site.post("admin", "roster", {"sheet": (file, '"team"\n"' + team.replace('"', '""') + '"')})]
    site.browsers["team"] = guarded.browser(pages[-1].rows("tokens")[0][1])
    pages += [site.post("team", "submissions", {"run": (file, each)}) for each in (f"{run}<x-z> Q0 a 1 1 x", run)]
    pages += [site.post("team", "submissions", {"run": (file, run)}, name=MARKUP, run_columns=MARKUP)]
    pages += [site.post("team", "/score", {"run": (file, run), "qrels": (file, qrels)})]
    pages += [site.post("ants", "submissions", {"run": (file, run)}), site.post("admin", "close")]
    pages += [site.post("admin", "extend", team=team, deadline="2099-01-01T00:00", zone="Z")]
    pages += [site.get("team", "/sign-in?next=/" + MARKUP), site.get("team", "/boards/<x-y>")]
    replies = [site.browsers[who].get(address) for who in ("admin", "team") for address in every_address(site)]
    pages += [Page(reply) for reply in replies if "text/html" in reply.headers["content-type"]]
    for page in pages:
        assert page.status < 500
        assert page.tags[-1][0] == "footer"
        for name, attributes in page.tags:
            assert not name.startswith("x-")
            assert not any(key.startswith("on") or key == "style" for key in attributes)
            assert name != "script" or "src" in attributes or attributes["type"] == "application/json"
    assert f"{file} has 1 error" in pages[4].text
    assert f"{file} on {file}" in pages[7].text
    assert f"The deadline of {team} is extended" in pages[10].text
    assert site.get("team", "rules").text.count(MARKUP) == 5
    assert f"{team}/" in site.standings("team")[1][1]
    site.close()
