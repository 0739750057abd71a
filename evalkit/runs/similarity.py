"""Rank-biased overlap (Webber, Moffat and Zobel, 2010): how alike two runs are, above all near the top."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError
from evalkit.core.notices import warns
from evalkit.core.options import checked
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.inputs.run_names import name_runs
from evalkit.inputs.source_types import RunSource
from evalkit.runs.ballots import Ballots
from evalkit.runs.options import RankingOptions
from evalkit.runs.ranked_reader import check_persistence
from evalkit.runs.ranked_runs import RankedRuns

_LABELS = ("rbo", "rbo_min", "rbo_max")


@dataclass(repr=False, eq=False)
class Overlap(Result):
    """`rbo` is the extrapolated value. `rbo_min` and `rbo_max` bound it, whatever lies past the rankings' ends.

    The JSON has their means as `summary`, with `runs`, `p`, `query_count` and, on request, `per_query`.
    """

    runs: list[str]
    p: float
    queries: list[str]
    values: Floats
    notices: list[str]
    shows_queries: bool = False

    @property
    def summary(self) -> dict[str, float]:
        return dict(zip(_LABELS, self.values.mean(axis=0).tolist(), strict=True))

    @property
    def per_query(self) -> dict[str, dict[str, float]]:
        rows = zip(self.queries, self.values.tolist(), strict=True)
        return {query: dict(zip(_LABELS, row, strict=True)) for query, row in rows}

    def to_dict(self) -> dict[str, Any]:
        return {
            "summary": self.summary,
            **({"per_query": self.per_query} if self.shows_queries else {}),
            "runs": self.runs,
            "p": self.p,
            "query_count": len(self.queries),
            "notices": self.notices,
        }

    def to_table(self) -> Table:
        rows = [*(self.per_query.items() if self.shows_queries else ()), ("all", self.summary)]
        return Table(["query", *_LABELS], [[query, *values.values()] for query, values in rows])


@warns
def overlap(
    run: RunSource, other: RunSource, p: float = 0.9, *, depth: int | None = None, **options: Unpack[RankingOptions]
) -> Overlap:
    """The rank-biased overlap of two runs on each query that both hold: 1 if they agree, and 0 if they share nothing.

    Args:
        p: the persistence. With 0.9, the first 10 ranks carry 86% of the weight.
        depth: how far down each ranking to read, by default to the end.

    >>> overlap({"q1": ["a", "b"]}, {"q1": ["b", "a"]}, p=0.5).summary["rbo"]
    0.5
    """
    given = checked(RankingOptions, options)
    check_persistence(p)
    if len(named := name_runs([run, other])) != 2:
        raise InputError(f"overlap is between 2 runs, not {len(named)}")
    ranked_runs = RankedRuns(named, depth, given)
    notices = [*ranked_runs.notices, *(f"{text}; left out" for text in ranked_runs.missing_queries())]
    shared = np.flatnonzero(ranked_runs.sizes.all(axis=1))
    values = np.vstack(ranked_runs.map_blocks(lambda ballots, _: _overlaps(ballots, p), shared))
    return Overlap(ranked_runs.names, p, ranked_runs.queries.take(shared).tolist(), values, notices)


def _overlaps(ballots: Ballots, p: float) -> Floats:
    """The paper's equations 32, 11 and 30, as sums over the shared documents rather than over depths."""
    sizes, is_shared = ballots.sizes.reshape(-1, 2), ballots.votes == 2
    short, long = sizes.min(axis=1), sizes.max(axis=1)
    query = segments.segment_of(ballots.candidates.offsets)[is_shared]
    # A document is in the overlap from the later of its two ranks on.
    entry = ballots.per_candidate(np.maximum, ballots.ranks)[is_shared]
    depths = np.arange(1, (short + long).max() + 1)
    so_far = np.concatenate([[0], np.cumsum((1 - p) * p ** (depths - 1.0) / depths)])

    def worth(after: Ints, to: Ints) -> Floats:
        """What one document adds by being in the overlap at these depths."""
        return np.asarray(so_far[to] - so_far[after])

    shared = np.bincount(query, minlength=len(sizes))
    early = np.bincount(query, entry <= short[query], len(sizes))
    seen = np.bincount(query, worth(entry - 1, long[query]), len(sizes))
    # What the shorter ranking would add if each of its missing documents matched.
    unseen = p**short - p**long - short * worth(short, long)
    estimate = seen + early / short * unseen + ((shared - early) / long + early / short) * p**long
    lowest = seen + shared * (-(1 - p) / p * np.log1p(-p) - so_far[long])
    union = short + long - shared
    highest = seen + unseen + 2 * p**long - p**union - union * worth(long, union)
    # Rounding must not put the estimate outside its bounds.
    return np.column_stack([estimate, np.minimum(lowest, estimate), np.maximum(highest, estimate)]).clip(0, 1)
