"""A task small enough to score by hand, and pages as a browser with no scripts reads them."""

import html
import re
import uuid
from html.parser import HTMLParser

TOPICS = [f"t{number}" for number in range(1, 7)]
PUBLIC = TOPICS[:2]


def qrels_file(relevant="good"):
    return "qrels.txt", "".join(f"{topic} 0 {relevant} 1\n" for topic in TOPICS)


def run_file(name, public, private, relevant="good"):
    """The one relevant document has these ranks, so RR is 1 / `public` until the reveal and 1 / `private` after it."""
    lines = []
    for topic in TOPICS:
        found = public if topic in PUBLIC else private
        lines += [f"{topic} Q0 {relevant if at == found else f'd{at}'} {at} {10 - at} x\n" for at in range(1, 6)]
    return name, "".join(lines)


class Page(HTMLParser):
    """`tags` has each element's name and attributes, and `text` what a reader sees."""

    def __init__(self, response):
        super().__init__()
        self.status, self.source, self.tags, self._texts = response.status_code, response.text, [], []
        self.feed(self.source)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._texts.append(data)

    def rows(self, table):
        body = re.search(rf'<table id="{table}".*?<tbody>(.*?)</tbody>', self.source, re.DOTALL)
        rows = re.findall(r"<tr.*?</tr>", body[1], re.DOTALL) if body else []
        cells = (re.findall(r"<t[hd].*?</t[hd]>", row, re.DOTALL) for row in rows)
        return [[" ".join(html.unescape(re.sub("<.*?>", "", cell)).split()) for cell in row] for row in cells]

    def value(self, name):
        return next(attributes["value"] for tag, attributes in self.tags if attributes.get("name") == name)


class Site:
    """A board that no other test has, ranked by RR, and a signed-in browser for each of the server's tokens."""

    def __init__(self, server, name=None):
        self.server, self.name = server, name or f"board-{uuid.uuid4().hex[:8]}"
        self.home, self.relevant = f"/boards/{self.name}", f"good-{self.name}"
        self.browsers = {who: server.browser(token) for who, token in (server.tokens | {"anyone": ""}).items()}

    def close(self):
        # A public board would change what the shared server tells strangers in later tests.
        self.post("admin", "texts")
        for browser in self.browsers.values():
            browser.close()

    def get(self, who, path=""):
        return Page(self.browsers[who].get(self._address(path)))

    def post(self, who, path, files=None, **fields):
        # With no field at all, httpx would not call it a form.
        return Page(self.browsers[who].post(self._address(path), data=fields or {"sent": ""}, files=files))

    def create(self, files=None, **fields):
        files = {"qrels": qrels_file(self.relevant), "public": ("public.txt", "\n".join(PUBLIC))} | (files or {})
        given = {name: file for name, file in files.items() if file}
        return self.post("admin", "/new-board", given, **{"name": self.name, "measures": "RR"} | fields)

    def submit(self, who, file, public, private=1, **fields):
        return self.post(who, "submissions", {"run": run_file(file, public, private, self.relevant)}, **fields)

    def standings(self, who="ants", query=""):
        return [row[:3] for row in self.get(who, query).rows("runs")]

    def _address(self, path):
        return path if path.startswith("/") else self.home + "/" * path[:1].isalpha() + path
