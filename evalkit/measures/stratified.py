"""The estimates of NIST's sample_eval.pl, from qrels that were drawn at a different rate in each stratum of a pool.

Each judged document stands for the unjudged ones of its stratum. Qrels that name no strata are one.
It is TREC's version of October 2011. TRECVID's does not round the ideal ranking, and scales up some values of infAP.
"""

from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.measures.hits import total
from evalkit.measures.judgments import Judgments
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.running_totals import running

# The script reads this many documents of a ranking, unless it is edited.
RESULT_SIZE = 1000
# With nothing judged, a third of a stratum counts as relevant.
_PRIOR_RELEVANT, _PRIOR_JUDGED = 1e-5, 3e-5


class Sampling(NamedTuple):
    """`stratum` is per judgment. The rest is per stratum, each of which belongs to one query."""

    stratum: Ints
    query: Ints
    pooled: Ints
    judged: Floats


def sampling_of(judgments: Judgments) -> Sampling:
    def find() -> Sampling:
        codes = np.zeros(len(judgments.grades), np.int64) if judgments.strata is None else judgments.strata
        width = int(codes.max(initial=0)) + 1
        keys, stratum, pooled = np.unique(judgments.query * width + codes, return_inverse=True, return_counts=True)
        return Sampling(stratum, keys // width, pooled, total(stratum, judgments.grades >= 0, len(keys)))

    return judgments.remember("sampling", find)


def relevant_in_pool(judgments: Judgments, rel: float) -> Floats:
    sampling = sampling_of(judgments)
    found = total(sampling.stratum, judgments.grades >= rel, len(sampling.query))
    return total(sampling.query, share(found * sampling.pooled, sampling.judged), judgments.query_count)


def relevant_added(ranking: JudgedRanking, rel: float) -> Floats:
    """Per row, by how much it changes the estimated number of relevant documents down to it."""
    stratum = sampling_of(ranking.judgments).stratum[ranking.judgment]
    order = stratum.argsort(kind="stable")
    offsets = segments.offsets_at(np.diff(stratum[order], prepend=-1) != 0)
    place = segments.positions(offsets)

    def so_far(flags: Bools) -> Floats:
        return running(np.add, flags[order].astype(float), offsets)

    rate = (so_far(ranking.relevant(rel)) + _PRIOR_RELEVANT) / (so_far(ranking.relevant(0)) + _PRIOR_JUDGED)
    estimate = (place + 1) * rate
    added: Floats = (estimate - np.where(place > 0, np.roll(estimate, 1), 0))[segments.inverse(order)]
    return added


def average_precision(ranking: JudgedRanking, k: int, rel: float) -> Floats:
    sampling, added = sampling_of(ranking.judgments), relevant_added(ranking, rel)
    above = running(np.add, added, ranking.offsets) - added
    weight = share(sampling.pooled, sampling.judged)[sampling.stratum[ranking.judgment]]
    precisions = ranking.sum(ranking.relevant(rel) * weight * (1 + above) / ranking.rank, k)
    return share(precisions, relevant_in_pool(ranking.judgments, rel))


def dcg(ranking: JudgedRanking, k: int) -> Floats:
    """Within a stratum, the judged documents of the first k stand for all of the first k."""
    sampling = sampling_of(ranking.judgments)
    stratum, count, is_within = sampling.stratum[ranking.judgment], len(sampling.query), ranking.rank <= k
    weight = share(total(stratum, is_within, count), total(stratum, ranking.relevant(0, k), count))
    return ranking.sum(weight[stratum] * ranking.grade.clip(min=0) / np.log2(ranking.rank + 1), k)


def ideal_dcg(judgments: Judgments, k: int) -> Floats:
    """Each grade takes its estimated number of ranks, rounded. One that starts after k still takes one."""
    query, grade, estimate = _grade_counts(judgments)
    count = np.floor(estimate + 0.5)
    start = running(np.add, count, query.searchsorted(np.arange(judgments.query_count + 1))) - count
    offsets = segments.offsets_of(np.minimum(count, np.maximum(k - start, 1)).astype(np.int64))
    which = segments.segment_of(offsets)
    rank = start[which] + segments.positions(offsets) + 1
    return total(query[which], grade[which] / np.log2(rank + 1), judgments.query_count)


def _grade_counts(judgments: Judgments) -> tuple[Ints, Floats, Floats]:
    """Each query's positive grades, the highest first, and the estimated number of documents with each."""
    sampling, rows = sampling_of(judgments), (judgments.grades > 0).nonzero()[0]
    negated, level = np.unique(-judgments.grades[rows], return_inverse=True)
    width = max(len(negated), 1)
    cells, found = np.unique(sampling.stratum[rows] * width + level, return_counts=True)
    stratum, level = np.divmod(cells, width)
    keys, which = np.unique(sampling.query[stratum] * width + level, return_inverse=True)
    counts = total(which, found * sampling.pooled[stratum] / sampling.judged[stratum], len(keys))
    return keys // width, -negated[keys % width], counts
