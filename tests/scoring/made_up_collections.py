"""Collections of the real registry with made-up rows, a run for each, and its values by hand."""

from math import log2
from typing import NamedTuple

from tests.support import peer


class Case(NamedTuple):
    """A row is a document of the query q, its grade, and its subtopic where the collection has those."""

    dataset: str
    convention: str
    rows: list
    ranking: str
    named: dict
    official: dict

    @property
    def run(self):
        return {"q": {doc: -float(rank) for rank, doc in enumerate(self.ranking)}}

    def run_text(self):
        return "".join(f"q Q0 {doc} {rank} {-rank} tag\n" for rank, doc in enumerate(self.ranking, 1))

    def qrels_text(self):
        return "".join(f"q {rest[0] if rest else 0} {doc} {grade}\n" for doc, grade, *rest in self.rows)

    def install(self, monkeypatch):
        dataset = peer("ir_datasets").load(self.dataset)
        kind = dataset.qrels_cls()
        blank = dict.fromkeys(kind._fields, "0") | {"query_id": "q"}
        fields = ("doc_id", "relevance", "subtopic_id")
        rows = [kind(**blank | dict(zip(fields, row, strict=False))) for row in self.rows]
        monkeypatch.setitem(vars(dataset), "qrels_iter", lambda: iter(rows))
        return dataset


CASES = [
    Case(
        "antique/test",
        "antique",
        [("a", 1), ("b", 2), ("c", 3), ("d", 4)],
        "ab",
        {"RR": 0, "AP": 0, "nDCG@1": 0, "NumRet": 2, "RR(rel=2)": 1 / 2},
        {"RR(rel=3)": 0, "nDCG@10": (1 / log2(3)) / (3 + 2 / log2(3) + 1 / 2)},
    ),
    Case(
        "clinicaltrials/2021/trec-ct-2021",
        "trec-ct",
        [("a", 1), ("b", 2), ("c", 0)],
        "acb",
        {"RR": 1 / 3, "P@2": 0},
        {"P(rel=2)@10": 1 / 10, "Rprec(rel=2)": 0, "nDCG@10": (1 + 2 / 2) / (2 + 1 / log2(3))},
    ),
    Case(
        "codec",
        "codec",
        [("a", 1), ("b", 2), ("c", 3)],
        "ab",
        {"RR": 1 / 2},
        {"AP(rel=2)": 1 / 4, "nDCG@10": (1 / log2(3)) / (2 + 1 / log2(3))},
    ),
    Case(
        "bright/aops",
        "bright",
        [("a", -100), ("b", -100), ("c", 1)],
        "axbc",
        {"RR": 1 / 2, "NumRet": 2},
        {"nDCG@10": 1 / log2(3)},
    ),
    Case(
        "clueweb09/catb/trec-web-2012/diversity",
        "trec-diversity",
        [("a", 0, "1"), ("a", 1, "2"), ("b", 1, "1"), ("b", 0, "2")],
        "ax",
        {"AP": 1 / 2},
        {"AP_IA": 1 / 2, "P_IA@10": 1 / 20, "alpha_nDCG@20": 1 / (1 + 1 / log2(3))},
    ),
    Case(
        "codesearchnet/challenge",
        "codesearchnet",
        [("a", "0"), ("b", "3"), ("a", "3"), ("a", "0"), ("b", "1")],
        "xab",
        {"DCG@2": 1 / log2(3)},
        {
            "nDCG(dcg='exp-log2',judged_only=True)": (1 + 3 / log2(3)) / (3 + 1 / log2(3)),
            "nDCG(dcg='exp-log2')": (1 / log2(3) + 3 / 2) / (3 + 1 / log2(3)),
        },
    ),
    Case(
        "highwire/trec-genomics-2006",
        "trec-genomics",
        [("a", 0), ("a", 2), ("b", 0), ("c", 1), ("a", 1), ("c", 0)],
        "bac",
        {"DCG@2": 2 / log2(3)},
        {"AP": (1 / 2 + 2 / 3) / 2},
    ),
    Case("lotte/science/test/search", "lotte", [("f", 1)], "abcdef", {"RR": 1 / 6}, {"Success@5": 0}),
    Case("neumarco/fa/dev/small", "msmarco", [("k", 1)], "abcdefghijk", {"RR": 1 / 11}, {"RR@10": 0}),
    Case("msmarco-document/trec-dl-hard", "trec-dl", [("a", 1), ("b", 2)], "ab", {"RR": 1}, {"RR(rel=2)": 1 / 2}),
]


def assert_values(case, score):
    """`score` takes measures, or None for the official ones, and gives the summary."""
    for measures, expected in ((list(case.named), case.named), (None, case.official)):
        summary = score(measures)
        assert all(abs(summary[label] - value) < 1e-12 for label, value in expected.items()), (summary, expected)
