"""How fusion turns ranks and scores into points, and points into one score per document."""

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


def _standardised(ballots: Ballots) -> Floats:
    # From min-max scores, so that equal scores give exactly 0 and large ones do not overflow when squared.
    scaled, lengths = NORMS["min-max"](ballots), ballots.sizes.repeat(ballots.sizes)
    centred = scaled - ballots.over_ranking(np.add, scaled) / lengths
    return share(centred, np.sqrt(ballots.over_ranking(np.add, centred**2) / lengths))


NORMS: dict[str, Callable[[Ballots], Floats]] = {
    "min-max": lambda ballots: _as_share_of(np.maximum, ballots, _above_lowest(ballots)),
    "max": lambda ballots: _as_share_of(np.maximum, ballots, ballots.scores),
    "sum": lambda ballots: _as_share_of(np.add, ballots, _above_lowest(ballots)),
    "zmuv": _standardised,
    "rank": lambda ballots: 1 - (ballots.ranks - 1) / ballots.sizes.repeat(ballots.sizes),
    "none": lambda ballots: ballots.scores,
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
            # Of n candidates the first gets n points, and those that a run leaves out share what it has left.
            unranked = (candidates[:, None] - ballots.sizes.reshape(shape) + 1) / 2
            points = (candidates[:, None] + 1 - unranked).ravel().repeat(ballots.sizes) - ballots.ranks

        def scores(weights: Floats) -> Floats:
            total = ballots.total(points * np.broadcast_to(weights, shape).ravel().repeat(ballots.sizes))
            if unranked is not None:
                total += (unranked * weights).sum(axis=1).repeat(candidates)
            return total * ballots.votes if self.name == "combmnz" else total

        return scores
