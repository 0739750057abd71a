"""Judgment groups.

Several assessors' qrels stand in one file, whose lines are `query group document grade`.
"""

from evalkit.core.arrays import Floats
from evalkit.measures.families import TREC_CUTOFFS, TREC_MULTIPLES
from evalkit.measures.families.average_precision import average_precision
from evalkit.measures.families.precision import precision
from evalkit.measures.families.recall_levels import Multiple, precision_at_multiple
from evalkit.measures.groups import by_group, groups_of
from evalkit.measures.ranking import JudgedRanking
from evalkit.measures.registry import measure, spelling


@measure("map_avgjg", qrels="groups", adds_up=True)
def mean_average_precision(ranking: JudgedRanking, k: int | None = None, rel: float = 1) -> Floats:
    """AP by each judgment group, averaged over the query's groups."""
    return groups_of(ranking).mean(average_precision(_per_group(ranking), k, rel))


@measure("P_avgjg", qrels="groups", adds_up=True)
def mean_precision(ranking: JudgedRanking, k: int, rel: float = 1) -> Floats:
    """Precision by each judgment group, averaged over the query's groups."""
    return groups_of(ranking).mean(precision(_per_group(ranking), k, rel))


@measure("Rprec_mult_avgjg", qrels="groups", at="multiple", adds_up=True)
def mean_precision_at_multiple(ranking: JudgedRanking, multiple: Multiple, rel: float = 1) -> Floats:
    """Rprec_mult by each judgment group, averaged over the query's groups."""
    return groups_of(ranking).mean(precision_at_multiple(_per_group(ranking), multiple, rel))


def _per_group(ranking: JudgedRanking) -> JudgedRanking:
    """With judged_only, each group sees only the documents that it judged itself."""
    return by_group(ranking).judged_only if ranking.is_judged_only else by_group(ranking)


spelling("P_avgjg", "P_avgjg", cutoffs=TREC_CUTOFFS)
spelling("Rprec_mult_avgjg", "Rprec_mult_avgjg", cutoffs=TREC_MULTIPLES)
