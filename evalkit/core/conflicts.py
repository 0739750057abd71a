"""One grade for a document that qrels judge in several ways."""

import numpy as np

from evalkit.core.errors import counted
from evalkit.core.qrels import Qrels


def settle_conflicts(qrels: Qrels, rule: str) -> Qrels:
    """Give all rows of a query and document their "highest" or "mean" grade, so that they count as one."""
    # A grade that is not finite is left for the check of the qrels, which names its line.
    if not len(qrels) or not np.isfinite(qrels.grades).all() or (repeats := qrels.repeats()) is None:
        return qrels
    later, first = repeats
    if not len(disputed := np.unique(first[qrels.grades[later] != qrels.grades[first]])):
        return qrels
    document = np.arange(len(qrels))
    document[later] = first
    grades = qrels.grades.copy()
    if rule == "mean":
        grades[disputed] = np.bincount(document, grades)[disputed] / np.bincount(document)[disputed]
    else:
        np.maximum.at(grades, first, grades[later])
    count = counted(len(disputed), "document has", "documents have")
    return qrels.replace(values=grades[document], notices=[*qrels.notices, f"{count} several grades; took the {rule}"])
