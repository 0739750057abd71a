import csv
import re

import evalkit

QUERIES = {"q1": "otter diets", "q2": "tidal power"}
DOCS = {f"d{number}": f"Text {number}: otters eat urchins." for number in range(40)}


def write_collection(folder, docs=DOCS, queries=QUERIES):
    """The options that name it, as for `evalkit judge`."""
    for name, texts in (("docs.csv", docs), ("queries.csv", queries)):
        write_rows(folder / name, [("id", "text"), *texts.items()])
    return ["--collection", folder / "docs.csv", "--queries", folder / "queries.csv"]


def write_rows(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def read_rows(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_pool(path, count=3):
    return write_rows(path, [("query", "doc"), *((query, doc) for query in QUERIES for doc in list(DOCS)[:count])])


def write_sample(path, filled):
    """Sixty rows. The first fifty have grades, as an estimate needs, and so have those in `filled`."""
    runs = {name: dict.fromkeys(QUERIES, list(DOCS)[::step]) for name, step in (("down", 1), ("up", -1))}
    evalkit.pool(runs, 40, method="sample", budget=60, out=path)
    filled = {number: number % 4 for number in range(50)} | filled
    rows = [row | {"grade": filled.get(number, "")} for number, row in enumerate(read_rows(path))]
    write_rows(path, [list(rows[0]), *(row.values() for row in rows)])
    return runs


def grades_in(path):
    return {
        (query, doc): grade for query, docs in evalkit.load_qrels(path).to_dict().items() for doc, grade in docs.items()
    }


class Desk:
    """The judging page as a browser with no scripts uses it."""

    def __init__(self, http, path="/"):
        self.http = http
        self.action = re.search(r'id="desk" method="post" action="(.*?)"', http.get(path).text)[1]
        self.post(next="")

    def post(self, **fields):
        self.reply = self.http.post(self.action, data=fields)
        self.page = self.reply.text
        self.pair = tuple(re.findall(r'class="label">.*?<span>(.*?)</span>', self.page))

    def value(self, name):
        return re.search(rf'name="{name}" value="(\w+)"', self.page)[1]

    def grade(self, *grades):
        """Returns what each pair was given."""
        given = {}
        for grade in grades:
            given[self.pair] = grade
            self.post(ticket=self.value("ticket"), grade=grade)
            assert self.reply.status_code == 200
        return given
