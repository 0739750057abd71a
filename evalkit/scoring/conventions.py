"""Named bundles of the settings, measures and rules with which a community scores."""

from collections.abc import Mapping
from typing import Any, NamedTuple

DEFAULT_MEASURES = ("nDCG@10", "AP", "RR", "P@10", "R@100", "R@1000", "Judged@10")
ANSWER_MEASURES = ("SpanRecall@5", "SpanPrecision@5", "SpanIoU@5", "nDCG@10", "RR", "R@10")


class Convention(NamedTuple):
    """A server's boards keep only a convention's name, so nothing that decides a named measure's value may change."""

    settings: Mapping[str, Any] = {}
    # Used when none is named.
    measures: tuple[str, ...] = ()
    # Replace the defaults of the measures that they name, or under "*" of all that have such a parameter.
    parameters: Mapping[str, Mapping[str, Any]] = {}
    # The lowest grade that the community counts as relevant.
    threshold: float = 1
    # The grade that takes a document out of its query's ranking.
    excluded: float | None = None
    # The grade of a document that is judged more than once: the "highest" or the "mean". Otherwise they must agree.
    conflicts: str | None = None
    # Where the published grades start above 0, a lower one shows that they have been shifted already.
    lowest: float | None = None
    # What the reference says beyond the fields above.
    note: str = ""

    def rules(self) -> dict[str, Any]:
        """A convention may have these rules for the grades.

        Keys:
            rel: the lowest relevant grade, for every binary measure that does not name its own.
            gains: each grade's gain in nDCG and the other measures that take `gains`. ERR and its like read the grades
                as they stand, with a notice.
            excluded: a document with this grade is removed from the query's ranking, before any cutoff or depth.
            conflicts: a document that is judged several times has the highest or the mean of its grades, with a notice.
        """
        rules = {**self.parameters.get("*", {}), "excluded": self.excluded, "conflicts": self.conflicts}
        return {name: value for name, value in rules.items() if value is not None}


def _relevant_from(rel: int, measures: tuple[str, ...], note: str, **parameters: Any) -> Convention:
    """For judgments whose lower grades mean that the document is no answer."""
    return Convention({}, measures, {"*": {"rel": rel, **parameters}}, rel, note=note)


_DL_PASSAGES = ("nDCG@10", "AP(rel=2)", "RR(rel=2)", "P(rel=2)@10", "R(rel=2)@100", "R(rel=2)@1000", "Judged@10")
_LETOR = ("NDCG@1", "NDCG@3", "NDCG@5", "NDCG@10", "MeanNDCG", "P@1", "P@3", "P@5", "P@10", "MAP")
_VERSION_9: dict[str, dict[str, Any]] = {
    "iprec_at_recall": {"rounding": "up"},
    "11pt_avg": {"rounding": "up"},
    "all_trec": {"without": ("rbp", "rbp_resid", "unj")},
}

CONVENTIONS = {
    "default": Convention(),
    "trec_eval9": Convention(
        {"precision": "float32", "queries": "shared"},
        parameters=_VERSION_9,
        note="Most published numbers were made this way. It also has version 9's rounding for interpolated precision, "
        "and its `all_trec`.",
    ),
    "trec-dl": Convention(
        {"precision": "float32"},
        _DL_PASSAGES,
        threshold=2,
        note="Passages are officially relevant from grade 2, but both thresholds are in use. So a measure "
        "that you name keeps its own threshold, with a notice if the official one differs. The same holds for CAsT.",
    ),
    "msmarco": Convention({}, ("RR@10", "R@100", "R@1000")),
    "beir": Convention(
        {"precision": "float32", "drop_self": True},
        ("nDCG@10", "R@100", "AP@100", "P@10", "RR@10"),
        note="BEIR's own script averages over the queries that the run has. This one averages over all judged "
        "queries, so that leaving one out never pays. The two agree on a complete run.",
    ),
    "letor": Convention(
        {"ties": "file"},
        _LETOR,
        {name: {"dcg": "letor"} for name in ("DCG", "IDCG", "nDCG")},
        note="nDCG has the gain and the discount of LETOR's script.",
    ),
    "antique": _relevant_from(
        3,
        ("nDCG@10", "nDCG@3", "AP(rel=3)", "RR(rel=3)", "P(rel=3)@3", "P(rel=3)@10"),
        "Grades 1 and 2 are not relevant. The qrels must have the published grades, 1 to 4, so a 0 is refused.",
        gains={1: 0, 2: 1, 3: 2, 4: 3},
    )._replace(lowest=1),
    "bright": Convention({}, ("nDCG@10", "R@100", "RR"), excluded=-100),
    "codec": _relevant_from(
        2,
        ("AP(rel=2)", "nDCG@10", "R(rel=2)@1000"),
        'Grade 1, "not valuable", is not relevant.',
        gains={1: 0, 2: 1, 3: 2},
    ),
    "codesearchnet": Convention(
        {},
        ("nDCG(dcg='exp-log2',judged_only=True)", "nDCG(dcg='exp-log2')"),
        conflicts="mean",
        note="CodeSearchNet's script scores each programming language apart, and skips a query with no positive "
        "grade. The qrels in ir_datasets join the languages, and every judged query counts.",
    ),
    "lotte": Convention({}, ("Success@5",)),
    "trec-ct": _relevant_from(
        2, ("nDCG@10", "P(rel=2)@10", "Rprec(rel=2)", "RR(rel=2)"), "A trial that excludes the patient is not relevant."
    ),
    "trec-diversity": Convention(
        {},
        ("ERR_IA@20", "alpha_nDCG@20", "alpha_nDCG@10", "NRBP", "P_IA@10", "AP_IA"),
        note="The second column of TREC qrels is the subtopic. A measure that reads no subtopics sees each document's "
        "highest grade.",
    ),
    "trec-genomics": Convention(
        {},
        ("AP",),
        conflicts="highest",
        note="A document has the grade of its best passage. The track's passage and aspect measures are not computed.",
    ),
}
