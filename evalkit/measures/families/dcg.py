"""Discounted cumulative gain.

A document gains by its grade, and less the lower it stands (Järvelin and Kekäläinen, 2002).
"""

from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError
from evalkit.measures.families import TREC_CUTOFFS
from evalkit.measures.hits import Hits
from evalkit.measures.judgments import Judgments
from evalkit.measures.parameters import read_pairs
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure, spelling
from evalkit.measures.running_totals import reached, running

Form: TypeAlias = Literal["log2", "exp-log2", "letor"]
Gains: TypeAlias = dict[float, float] | None

_TOP_EXPONENT = 900


def read_gains(suffix: str) -> dict[str, Any] | None:
    """From the `1=3,2=9` of trec_eval's `ndcg.1=3,2=9`."""
    return {"gains": gain_table(read_pairs(suffix))} if "=" in suffix else None


def gain_table(pairs: dict[str, float]) -> dict[int, float]:
    if not all(grade.isascii() and grade.isdecimal() for grade in pairs):
        raise InputError("write gains as grade=gain, with whole grades from 0")
    return {int(grade): gain for grade, gain in pairs.items()}


@measure("DCG", rises_with_grade=True, averages_ties=True, bounds=(0, np.inf), suffix=read_gains, adds_up=True)
def discounted_gain(ranking: JudgedRanking, k: int | None = None, dcg: Form = "log2", gains: Gains = None) -> Floats:
    """Discounted cumulative gain: the sum of gain / log2(rank + 1) over the first k ranks.

    The gain is the grade, or 2^grade - 1 with dcg='exp-log2'. `gains` replaces the grades that it lists, as in
    gains={1:0,2:1,3:4} or trec_eval's `dcg.1=0,2=1,3=4`. Negative grades and unjudged documents gain nothing.
    dcg='letor' gains 2^grade - 1 and divides by log2(rank) from rank 2.
    """
    return ranking.discounted(gain_of(ranking.grade, dcg, gains), letor_divisor if dcg == "letor" else log_divisor, k)


@measure("nDCG", rises_with_grade=True, averages_ties=True, suffix=read_gains, adds_up=True)
def normalised_gain(ranking: JudgedRanking, k: int | None = None, dcg: Form = "log2", gains: Gains = None) -> Floats:
    """DCG over the DCG of the ideal ranking of all judged documents, at the same cutoff.

    A short ranking does not shorten the ideal one. The parameters are those of DCG. With dcg='letor', as in LETOR's
    script, a query with fewer than k documents, judged or retrieved, scores 0.

    A negative gain in `gains` counts, as in trec_eval, where ir_measures makes it 0. In ir_measures, `gains` also leak
    into a plain nDCG that is listed later.
    """
    values = share(discounted_gain(ranking, k, dcg, gains), ideal_gain(ranking, k, dcg, gains))
    return values * (document_count(ranking) >= k) if dcg == "letor" and k else values


@measure("IDCG", aliases=("ideal_dcg",), bounds=(0, np.inf), suffix=read_gains)
def ideal_gain(ranking: JudgedRanking, k: int | None = None, dcg: Form = "log2", gains: Gains = None) -> Floats:
    """The DCG of the ideal ranking, by which nDCG divides."""

    def compute(judgments: Judgments) -> Floats:
        ideal = ideal_ranking(judgments, dcg, gains)
        return ideal.sum(ideal.discounted, k)

    return ranking.judgments.per_query(("ideal DCG", k, dcg, repr(gains)), compute)


class IdealRanking(Hits):
    """A row per document with a positive `gain`, from the highest down."""

    def __init__(self, judgments: Judgments, dcg: Form, gains: Gains) -> None:
        values = gain_of(judgments.grades, dcg, gains)
        rows = (values > 0).nonzero()[0]
        self.offsets = rows.searchsorted(judgments.offsets)
        super().__init__(segments.segment_of(self.offsets), segments.positions(self.offsets) + 1, judgments.query_count)
        self.gain = segments.sorted_descending(values[rows], self.offsets)
        self.discounted: Floats = self.gain / (letor_divisor if dcg == "letor" else log_divisor)(self.rank)

    @cached_property
    def _totals(self) -> Floats:
        return running(np.add, self.discounted, self.offsets)

    def gain_to(self, query: Ints, rank: Ints) -> Floats:
        """The DCG of each `query` down to its `rank`."""
        return reached(self._totals, self.offsets, query, rank)


def ideal_ranking(judgments: Judgments, dcg: Form = "log2", gains: Gains = None) -> IdealRanking:
    return judgments.remember(("ideal ranking", dcg, repr(gains)), lambda: IdealRanking(judgments, dcg, gains))


def gain_of(grades: Floats, dcg: Form = "log2", gains: Gains = None) -> Floats:
    values = np.maximum(grades, 0.0)
    for grade, gain in gains.items() if gains else ():
        values[grades == grade] = gain
    if dcg == "log2":
        return values
    if values.max(initial=0) > _TOP_EXPONENT:
        raise InputError(f"a grade of {values.max():g} is too high for exponential gain")
    return np.exp2(values) - 1


def log_divisor(rank: Ints) -> Floats:
    divisor: Floats = np.log2(rank + 1.0)
    return divisor


def letor_divisor(rank: Ints) -> Floats:
    return log_divisor(rank - (rank > 1))


def document_count(ranking: JudgedRanking) -> Ints:
    """Per query, how many documents are judged or retrieved. In a LETOR file, each is both."""
    unjudged = ranking.retrieved - ranking.hits(-np.inf).count()
    return ranking.judgments.sizes + np.rint(unjudged).astype(np.int64)


spelling("ndcg_cut", "nDCG", cutoffs=TREC_CUTOFFS)
spelling("ndcg_burges", "nDCG", dcg="exp-log2")
spelling("dcg_burges", "DCG", dcg="exp-log2")
