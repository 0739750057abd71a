"""Counts."""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.measures.ranking import JudgedRanking
from evalkit.measures.registry import measure


@measure("NumQ", aliases=("num_q",), aggregate="sum")
def query_count(ranking: JudgedRanking) -> Floats:
    """The number of queries scored.

    ir_measures counts only the queries that the run has. Here missing ones count too, unless the queries are shared.
    """
    return np.ones(ranking.query_count)


@measure("NumRel", aliases=("num_rel",), aggregate="sum", bounds=(0, np.inf))
def relevant_count(ranking: JudgedRanking, rel: float = 1) -> Floats:
    """The number of relevant documents, retrieved or not.

    As for NumQ, queries that the run lacks count too, which they do not in ir_measures.
    """
    return ranking.judgments.relevant(rel).copy()


@measure("NumRet", aliases=("num_ret",), aggregate="sum", bounds=(0, np.inf))
def retrieved_count(ranking: JudgedRanking, k: int | None = None, rel: float | None = None) -> Floats:
    """The number of documents retrieved. With `rel`, only the relevant ones count, as in ir_measures."""
    return ranking.length(k).astype(np.float64) if rel is None else relevant_retrieved_count(ranking, k, rel)


@measure(
    "NumRelRet", aliases=("num_rel_ret",), aggregate="sum", rises_with_grade=True, bounds=(0, np.inf), adds_up=True
)
def relevant_retrieved_count(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """The number of relevant documents retrieved."""
    return ranking.hits(rel).count(k)


@measure(
    "NumNonRelJudgedRet",
    aliases=("num_nonrel_judged_ret",),
    aggregate="sum",
    lower_is_better=True,
    reveals_judged=True,
    bounds=(0, np.inf),
)
def non_relevant_retrieved_count(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """The number of documents retrieved that are judged and not relevant. A negative grade is no judgment."""
    return ranking.hits(0).count(k) - ranking.hits(rel).count(k)


@measure("hits", rises_with_grade=True, bounds=(0, np.inf), adds_up=True)
def mean_relevant_retrieved(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """The number of relevant documents within the first k ranks, averaged over queries as in ranx."""
    return ranking.hits(rel).count(k)
