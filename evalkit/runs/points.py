"""How fusion turns ranks and scores into points, and points into one score per document.

- `rrf`, reciprocal rank fusion, adds 1 / (k + rank) over the runs.
- `borda` gives a run's first document n points, its second n - 1 and so on, where all runs together retrieved n.
  Those that the run leaves out share the remaining points, so a run that lacks the query gives all the same.
- `combsum` adds the normalised scores. A run that did not retrieve a document adds 0.
- `combmnz` multiplies that sum by the number of runs that retrieved the document.
- `wsum` is `combsum` with weights, which must be given or tuned.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.measures import share
from evalkit.runs.ballots import Ballots


def _above_lowest(ballots: Ballots) -> Floats:
    return ballots.scores - ballots.over_ranking(np.minimum, ballots.scores)


def _as_share_of(reduction: np.ufunc, ballots: Ballots, values: Floats) -> Floats:
    return share(values, ballots.over_ranking(reduction, values))


def _min_max(ballots: Ballots) -> Floats:
    """(score - lowest) / (highest - lowest), or 0 if all scores are equal."""
    return _as_share_of(np.maximum, ballots, _above_lowest(ballots))


def _of_highest(ballots: Ballots) -> Floats:
    """score / highest. It is refused where the highest is not positive, unless all are 0."""
    return _as_share_of(np.maximum, ballots, ballots.scores)


def _of_sum(ballots: Ballots) -> Floats:
    """(score - lowest) / the sum of those differences, or 0 if all scores are equal."""
    return _as_share_of(np.add, ballots, _above_lowest(ballots))


def _standardised(ballots: Ballots) -> Floats:
    """(score - mean) / standard deviation, or 0 if all are equal. A missing document thus gets the mean."""
    # From min-max scores, so that equal scores give exactly 0 and large ones do not overflow when squared.
    scaled, lengths = _min_max(ballots), ballots.sizes.repeat(ballots.sizes)
    centred = scaled - ballots.over_ranking(np.add, scaled) / lengths
    return share(centred, np.sqrt(ballots.over_ranking(np.add, centred**2) / lengths))


def _by_rank(ballots: Ballots) -> Floats:
    """1 - (rank - 1) / the ranking's length. It needs no scores."""
    return 1 - (ballots.ranks - 1) / ballots.sizes.repeat(ballots.sizes)


def _unchanged(ballots: Ballots) -> Floats:
    """The score as it is."""
    return ballots.scores


NORMS: dict[str, Callable[[Ballots], Floats]] = {
    "min-max": _min_max,
    "max": _of_highest,
    "sum": _of_sum,
    "zmuv": _standardised,
    "rank": _by_rank,
    "none": _unchanged,
}
RANK_METHODS = ("rrf", "borda")


class Method(NamedTuple):
    """`norm` is that of a method that adds scores, and `k` is the constant of reciprocal rank fusion."""

    name: str
    norm: str | None
    k: float

    def scorer(self, ballots: Ballots) -> Callable[[Floats], Floats]:
        """A function from weights, one per run or a row of them per query, to each candidate's score."""
        shape, candidates = (len(ballots.candidates.queries), ballots.run_count), ballots.candidates.sizes
        unranked = None
        if self.norm is not None:
            points = NORMS[self.norm](ballots)
        elif self.name == "rrf":
            points = 1 / (self.k + ballots.ranks)
        else:
            unranked = (candidates[:, None] - ballots.sizes.reshape(shape) + 1) / 2
            points = (candidates[:, None] + 1 - unranked).ravel().repeat(ballots.sizes) - ballots.ranks

        def scores(weights: Floats) -> Floats:
            total = ballots.total(points * np.broadcast_to(weights, shape).ravel().repeat(ballots.sizes))
            if unranked is not None:
                total += (unranked * weights).sum(axis=1).repeat(candidates)
            return total * ballots.votes if self.name == "combmnz" else total

        return scores
