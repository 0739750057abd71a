"""What every paired test reads: the per-query differences of some pairs of systems, and draws under the null."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.stats.hypotheses import oriented
from evalkit.stats.means import Averager
from evalkit.stats.prediction_powered import Predictions, powered_mean
from evalkit.stats.resampling import blocks, bootstrap_means, sign_flip_sums
from evalkit.stats.tails import sign_p_value

if TYPE_CHECKING:
    from evalkit.stats.estimates import Estimates


def rounding_noise(values: Floats) -> float:
    """What to overlook in differences of these values: 0.3 - 0.2 and 0.2 - 0.1 are not the same float."""
    return 1e-12 * (float(max(values.max(), -values.min())) or 1.0)


class Draws(NamedTuple):
    """Each system's mean under the null, as system by draw. `unit` is what a margin of 1 adds to each draw."""

    means: Floats
    unit: Floats | None
    exact: bool

    def p_value(self, hits: Floats) -> Floats:
        # The observed data are one more draw, unless they are already among them.
        return np.asarray((hits + (not self.exact)) / (self.means.shape[1] + (not self.exact)))


class Pairs:
    """Pairs of rows of a system-by-query matrix. A difference is run minus baseline."""

    def __init__(
        self,
        scores: Floats,
        indices: Ints,
        averager: Averager,
        *,
        tie_threshold: float,
        has_margin: bool,
        n_resamples: int,
        seed: int,
    ) -> None:
        self.scores = scores
        self.baseline, self.run = indices.T
        self.averager = averager
        self.n_resamples = n_resamples
        self.seed = seed
        self._has_margin = has_margin
        self.queries = scores.shape[1]
        self.noise = rounding_noise(scores)
        self.tie_threshold = tie_threshold + self.noise
        self.wins, self.losses = self.count_signs()
        self.mean, self.standard_error, self.standard_deviation = self._moments()
        self.df = averager.df

    def __len__(self) -> int:
        return len(self.run)

    def differences(self, shift: float = 0.0) -> Iterator[tuple[slice, Floats]]:
        """Pair-by-query differences less `shift`, a block of pairs at a time."""
        for block in blocks(len(self), self.queries):
            differences = self.scores[self.run[block]]
            differences -= self.scores[self.baseline[block]]
            yield block, differences - shift if shift else differences

    def count_signs(self, shift: float = 0.0) -> tuple[Ints, Ints]:
        wins, losses = np.empty((2, len(self)), dtype=np.int64)
        for block, differences in self.differences(shift):
            wins[block] = np.count_nonzero(differences > self.tie_threshold, axis=1)
            losses[block] = np.count_nonzero(differences < -self.tie_threshold, axis=1)
        return wins, losses

    def _moments(self) -> Floats:
        moments = np.empty((3, len(self)))
        for block, differences in self.differences():
            moments[0, block] = mean = self.averager.mean(differences)
            moments[1, block] = error = self.averager.standard_error(differences, mean)
            moments[2, block] = (
                self.averager.standard_deviation(differences, mean)
                if self.averager.weighted
                else error * self.queries**0.5
            )
        moments[0, np.abs(moments[0]) <= self.noise] = 0.0
        moments[1:, moments[2] <= self.noise] = 0.0
        return moments

    def unless_constant(self, p: Floats, alternative: str, shift: float) -> Floats:
        """`p`, or the sign test's where every query has the same difference: two queries must not prove anything."""
        excess = self.mean - shift
        wins, losses = self.queries * (excess > self.noise), self.queries * (excess < -self.noise)
        return np.where(self.standard_error > 0, p, sign_p_value(wins, losses, alternative))

    def use_predictions(self, predictions: Predictions) -> None:
        """Sharpen each mean difference and its standard error with a model's values on more queries."""
        for block in blocks(len(self), self.queries + len(predictions.unlabelled)):
            run, baseline = self.run[block], self.baseline[block]
            human, *model = (values[:, run] - values[:, baseline] for values in (self.scores.T, *predictions))
            self.mean[block], self.standard_error[block], self.df, _ = powered_mean(human, Predictions(*model))
        self.standard_error[self.standard_error <= self.noise] = 0.0

    def use_estimates(self, estimates: "Estimates") -> None:
        """Test what the sampling design says of each mean difference, with the error of judging and of the queries."""
        for block in blocks(len(self), sum(map(len, estimates[:4]))):
            differences = estimates.differences(self.baseline[block], self.run[block])
            self.mean[block] = differences.corrected.mean(axis=0)
            self.standard_error[block] = differences.standard_error(with_queries=True)
        self.standard_error[self.standard_error <= self.noise] = 0.0

    @cached_property
    def flipped(self) -> Draws:
        """Draws in which each query's differences keep or change their sign."""
        terms = self.scores - self.scores[0]
        terms[np.abs(terms) <= self.noise] = 0.0
        # A margin is taken off each difference before its sign changes, so it needs draws of its own.
        terms = np.vstack([terms, np.ones(self.queries)]) if self._has_margin else terms
        terms *= self.averager.shares
        sums, exact = sign_flip_sums(terms, self.n_resamples, self.seed)
        return Draws(sums, sums[-1] if self._has_margin else None, exact)

    @cached_property
    def resampled(self) -> Draws:
        """Bootstrap draws, shifted to a mean of 0."""
        centred = self.scores - self.averager.mean(self.scores)[:, None]
        weights = self.averager.shares if self.averager.weighted else None
        means = bootstrap_means(centred.T, self.n_resamples, self.seed, weights)
        return Draws(np.ascontiguousarray(means.T), None, False)

    def null_differences(self, draws: Draws, pairs: slice | Ints, shift: float = 0.0) -> Floats:
        """Pair-by-draw mean differences under the null hypothesis that the true difference is `shift`."""
        null: Floats = draws.means[self.run[pairs]]
        null -= draws.means[self.baseline[pairs]]
        return null - shift * draws.unit if shift and draws.unit is not None else null

    def resampled_p_values(self, draws: Draws, alternative: str, shift: float) -> Floats:
        """How often a draw is at least as extreme as each pair's observed mean difference."""
        observed = oriented(self.mean - shift, alternative) - self.noise
        hits = np.empty(len(self))
        for block in blocks(len(self), draws.means.shape[1]):
            extreme = oriented(self.null_differences(draws, block, shift), alternative) >= observed[block, None]
            hits[block] = [np.count_nonzero(row) for row in extreme]
        return draws.p_value(hits)
