"""Tell sampled qrels, whose grade -1 means "not drawn", from those whose negative grades mean a bad document."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import samples
from evalkit.core.notices import Shareable
from evalkit.core.options import hint
from evalkit.core.qrels import Qrels
from evalkit.measures import Measure
from evalkit.measures.judgments import NOT_DRAWN
from evalkit.scoring.collection_conventions import family_of

SAMPLED = "the qrels are a sample"
# Fewer are slips, such as TREC-COVID's 2 in 69,318.
_LEAST_SHARE = 0.01
_INFERRED = ("infAP", "infNDCG", "infP", "infNumRel", "infNumRelRet")
_SUITED = (*_INFERRED, "Bpref", "GMBpref")


class SampleCounts(NamedTuple):
    """Rows by their grade. Those of the parts of qrels add up."""

    rows: int = 0
    zero: int = 0
    not_drawn: int = 0
    negative: int = 0

    def show_sample(self, dataset_id: str | None) -> bool:
        """A sample says "not relevant" with 0 and has no other negative grade. No known collection is one."""
        is_marked = self.zero > 0 and self.negative == self.not_drawn >= _LEAST_SHARE * self.rows
        return is_marked and not (dataset_id and family_of(dataset_id))


def count_sample(grades: Floats) -> SampleCounts:
    return SampleCounts(
        len(grades), *(int(np.count_nonzero(each)) for each in (grades == 0, grades == NOT_DRAWN, grades < 0))
    )


def is_sample(qrels: Qrels) -> bool:
    has_mark = bool(qrels.grades.min(initial=0) == NOT_DRAWN)
    return has_mark and count_sample(qrels.grades).show_sample(qrels.dataset_id)


def drawn(qrels: Qrels) -> Qrels:
    """Without the rows that a sample did not draw."""
    return qrels.keep(qrels.grades != NOT_DRAWN) if is_sample(qrels) else qrels


def sample_notice(measures: Sequence[Measure], *, judged_only: bool = False, has_strata: bool = False) -> str:
    """It quotes nothing from the qrels, so a board that hides them may show it."""
    misled = [each.label for each in measures if not (judged_only or _suits(each))]
    effect = f" and not relevant, which distorts {samples(misled, 6)}" if misled else ""
    advice = (
        "infAP, infNDCG and infP@10 weigh its strata to estimate AP, nDCG and P@10"
        if has_strata
        else "infAP, Bpref and nDCG(judged_only=True) suit a sample for ordering runs, and infAP estimates AP if all "
        "documents were drawn at one rate"
    )
    return Shareable(
        f"{SAMPLED}: documents with the grade -1 were not drawn, so they count as unjudged{effect}; "
        f"{advice}; {if_bad()}"
    )


def reads_strata(measures: Sequence[Measure]) -> bool:
    return any(each.definition.name in _INFERRED for each in measures)


def if_bad() -> str:
    # A value that starts with a minus would be taken for a flag.
    return f"if -1 means a bad document, use {hint('grades', '0=0,-1=0')}"


def _suits(measure: Measure) -> bool:
    definition = measure.definition
    return measure.judged_only or definition.reveals_judged or definition.name in (*_SUITED, "NumQ", "NumRet")
