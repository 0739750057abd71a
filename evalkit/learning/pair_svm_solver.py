"""Minimise (a weighted sum of the pairs' hinge losses) + lambda |w|^2, to a certified gap.

Newton's method runs on the hinge with a rounded corner, which is narrowed step by step. At any w the pairs' slopes are
a feasible point of the true problem's dual. The duality gap there is at most |gradient|^2 / (4 lambda) plus
width / 16 times the weight of the pairs in the corner, and that is the certificate.

Once few pairs are near the corner, the rest of the steps are taken on those alone.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.parallel import map_ahead
from evalkit.learning.hinge import Hinge
from evalkit.learning.pairs import GradeWeights, Pairs

_BLOCK_VALUES = 1 << 20
# Steps without progress, after which rounding is taken to be in the way.
_PATIENCE = 100
_NARROWING = 4
_NARROWEST = 1e-13
# Up to this many features, the usual Newton step is cheap, and it loses fewer digits.
_WIDE = 256
# In widths of the corner, the zone outside which a pair is expected to stay on its side of the margin.
_NEAR = 16


class Solution(NamedTuple):
    """`objective` is at most `gap` above the minimum, so `weights` is within sqrt(gap / lambda) of the best."""

    weights: Floats
    objective: float
    gap: float
    steps: int


class _Block(NamedTuple):
    features: Array
    pairs: Pairs
    first_query: int


class _Point(NamedTuple):
    w: Floats
    width: float
    gradient: Floats
    # At most `corner_gap` below the objective.
    value: float
    corner_gap: float
    hinges: list[Hinge]


class PairProblem:
    """The queries of `rows`, which all have pairs, cut into blocks that are worked on side by side."""

    def __init__(self, rows: FeatureRows, grade_weights: GradeWeights | None = None) -> None:
        self.size, self.width = rows.features.shape
        self.blocks = []
        for first, stop in segments.batches(rows.offsets, min(_BLOCK_VALUES // self.width, 1 << 15)):
            part = rows.span(first, stop)
            self.blocks.append(_Block(part.features, Pairs(part.offsets, part.grades, grade_weights), first))
        self.pair_counts: Floats = np.concatenate([block.pairs.counts for block in self.blocks])

    def solve(self, pair_weights: Floats, lambda_: float, tolerance: float, start: Floats | None = None) -> Solution:
        """Each pair of query i weighs `pair_weights[i]`. Stops at a gap of `tolerance` times the objective."""
        solution = _Newton(self, pair_weights, lambda_).run(tolerance, start)
        if solution.gap > 1000 * tolerance * solution.objective and tolerance < 1e-6:
            # Rounding spoils the gradient in a narrow corner, so a wider one may certify more.
            looser = self.solve(pair_weights, lambda_, 1000 * tolerance, start)
            return min(solution, looser, key=lambda each: each.gap)
        return solution


class _Newton:
    def __init__(self, problem: PairProblem, pair_weights: Floats, lambda_: float) -> None:
        self.problem, self.lambda_ = problem, lambda_
        self.weighted = [
            (block, pair_weights[block.first_query + block.pairs.query] * block.pairs.weights)
            for block in problem.blocks
        ]
        self.sample = 40 * problem.width + 1000
        # Of pairs that are left out because they stay inside the margin, the sums of weight and of weight x difference.
        self.fixed: tuple[float, Floats] | None = None

    def run(self, tolerance: float, start: Floats | None, width: float = 0.25) -> Solution:
        point = best = self.at(np.zeros(self.problem.width), 4.0) if start is None else self.at(start, width)
        earlier, steps, best_step, lowest = None, 0, 0, np.inf
        while self.gap(best) > tolerance * best.value and steps < best_step + _PATIENCE and point.width > _NARROWEST:
            steps += 1
            direction = self.direction(point)
            decrement = -float(direction @ point.gradient)
            if decrement < point.corner_gap and point.corner_gap > tolerance * point.value / 2:
                if self.fixed is None and (solution := self.finish_on_near_pairs(point, tolerance)):
                    return solution._replace(steps=steps + solution.steps)
                # The minimum moves along a line as the corner narrows, until a pair enters or leaves it.
                w = point.w + direction
                guess = w if earlier is None else w + (w - earlier) / _NARROWING
                trial = self.at(guess, point.width / _NARROWING)
                if trial.value > point.value + point.corner_gap:
                    trial = self.at(point.w, trial.width)
                point, earlier, best_step, lowest = trial, w, steps, np.inf
            else:
                point = self.line_search(point, direction, decrement)
            # With about as many features as rows, the objective falls for hundreds of steps before the gap does.
            if (objective := point.value + point.corner_gap) < 0.999 * lowest and objective > 0:
                best_step, lowest = steps, objective
            best_step = steps if self.gap(point) < 0.9 * self.gap(best) else best_step
            best = min(best, point, key=self.gap)
        # A lower objective is nearer the minimum, so the best certificate holds for it too.
        ends = [best] if point is best else [best, point]
        solutions = (Solution(end.w, self.at(end.w, 0.0).value, self.gap(best), steps) for end in ends)
        return min(solutions, key=lambda each: each.objective)

    def finish_on_near_pairs(self, point: _Point, tolerance: float) -> Solution | None:
        """None while that would save little, or if a pair from outside the zone may have crossed the margin."""
        count = sum(hinge.corner_count() for hinge in point.hinges)
        if not 0 < _NEAR * count < self.problem.size / 8 or point.corner_gap < 100 * tolerance * point.value:
            return None
        whole = self.at(point.w, _NEAR * point.width)
        if sum(hinge.corner_count() for hinge in whole.hinges) > self.problem.size / 4:
            return None
        differences, shares = [], []
        for (block, weights), hinge in zip(self.weighted, whole.hinges, strict=True):
            upper, lower, own = hinge.corner_sample(weights, self.problem.size)
            differences.append(np.subtract(block.features[upper], block.features[lower], dtype=np.float64))
            shares.append(own)
        near = _Newton(_of_differences(np.concatenate(differences)), np.concatenate(shares), self.lambda_)
        part = near.at(point.w, whole.width)
        pull = part.gradient - whole.gradient
        near.fixed = whole.value - part.value + float(pull @ point.w), pull
        solution = near.run(tolerance, point.w, point.width)
        moved = max(np.ptp(block.features @ (solution.weights - point.w)) for block in self.problem.blocks)
        return solution if moved < whole.width / 2 else None

    def gap(self, point: _Point) -> float:
        rounding = 1e-15 * abs(point.value)
        return point.corner_gap + float(point.gradient @ point.gradient) / (4 * self.lambda_) + rounding

    def at(self, w: Floats, width: float) -> _Point:
        hinges, slopes, pulls, corners = zip(*map_ahead(partial(_evaluate, w, width), self.weighted), strict=True)
        slope, pull = self.fixed or (0.0, np.zeros(len(w)))
        pull = pull + np.sum(pulls, axis=0)
        value = slope + sum(slopes) - float(pull @ w) + self.lambda_ * float(w @ w)
        return _Point(w, width, 2 * self.lambda_ * w - pull, value, sum(corners) * width / 16, list(hinges))

    def direction(self, point: _Point) -> Floats:
        """Only pairs in the corner have curvature. While they are many, a sample of them gives it well enough."""

        samples = [
            (block.features, *hinge.corner_sample(weights, -(-self.sample * len(block.features) // self.problem.size)))
            for (block, weights), hinge in zip(self.weighted, point.hinges, strict=True)
        ]

        def scaled(sample: tuple[Array, Ints, Ints, Floats]) -> Array:
            features, upper, lower, shares = sample
            differences = np.subtract(features[upper], features[lower], dtype=np.float64)
            differences *= np.sqrt(shares / point.width)[:, None]
            return differences

        def solve(products: Array, right: Floats) -> Floats:
            products[np.diag_indices_from(products)] = products.diagonal() * (1 + 1e-13) + 2 * self.lambda_
            return np.linalg.solve(products, right).astype(np.float64, copy=False)

        if len(point.w) > max(_WIDE, sum(len(sample[1]) for sample in samples)):
            # Woodbury's identity: a system with a row for each pair, not for each feature.
            pairs = np.concatenate(list(map(scaled, samples)))
            step: Floats = solve(pairs @ pairs.T, pairs @ point.gradient) @ pairs - point.gradient
            return step / (2 * self.lambda_)
        parts = map_ahead(lambda sample: (pairs := scaled(sample)).T @ pairs, samples)
        return solve(sum(parts, np.zeros((len(point.w),) * 2)), -point.gradient)

    def line_search(self, point: _Point, direction: Floats, decrement: float) -> _Point:
        """Go to where the slope along `direction`, which starts at -`decrement` and only rises, is near 0."""
        low, high, below, above, step = 0.0, 1.0, -decrement, 0.0, 1.0
        for attempt in range(40):
            trial = self.at(point.w + step * direction, point.width)
            slope = float(trial.gradient @ direction)
            if abs(slope) <= 0.2 * decrement or (step == 1 and slope < 0):
                break
            low, below, high, above = (step, slope, high, above) if slope < 0 else (low, below, step, slope)
            secant = low + (high - low) * below / (below - above)
            step = secant if attempt % 2 == 0 else (low + high) / 2 if low else min(secant, high / 8)
        if step < 0.6:
            self.sample = min(2 * self.sample, max(self.sample, 2 * self.problem.size))
        return trial


def _of_differences(differences: Floats) -> PairProblem:
    """Each pair as a query of two rows: its difference, and 0."""
    features, places = np.zeros((2 * len(differences), differences.shape[1])), np.arange(2 * len(differences))
    features[::2] = differences
    return PairProblem(FeatureRows.from_arrays(features, 1 - places % 2, places // 2))


def _evaluate(w: Floats, width: float, weighted: tuple[_Block, Floats]) -> tuple[Hinge, float, Floats, float]:
    block, weights = weighted
    features = block.features.astype(np.float64, copy=False)
    hinge = Hinge(block.pairs, features @ w, width)
    slopes, by_row = hinge.slopes(weights)
    return hinge, slopes, by_row @ features, hinge.corner_weight(weights)
