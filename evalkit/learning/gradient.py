"""The one trainer and scorer of the gradient methods. A method supplies only its loss and that loss's gradient."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, TypeAlias

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.errors import LimitError, shown
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.iterative import IterativeRanker
from evalkit.learning.linear import named_weights, weighted_sum
from evalkit.learning.pairs import Pairs, sums_by
from evalkit.learning.ranker import State

# From the rows' scores to the sum of the queries' losses and its gradient by each score.
Loss: TypeAlias = Callable[[Floats], tuple[float, Floats]]

MAX_HIDDEN = 1024
MAX_QUERY_PAIRS = 10**8
_BATCH_ROWS = 4096
_FEWEST_BATCHES = 8


class GradientRanker(IterativeRanker):
    """Models that are trained by gradient descent.

    Adam works on batches of whole queries, and minimises their mean loss plus `lambda |weights|^2`. A round is one pass
    over the queries, and its model is the mean of its steps.

    Settings:
        hidden: The number of tanh units in one hidden layer. With 0, the model is linear.
        learning_rate: The size of Adam's first steps.
        lambda: The penalty on large weights.
    """

    family = "listwise"
    grid: ClassVar = {"lambda": (0.1, 0.01, 0.001)}
    hidden: int = 0
    learning_rate: float = 0.01
    lambda_: float = 0.001

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(0 <= self.hidden <= MAX_HIDDEN, f"hidden must be from 0 to {MAX_HIDDEN}")
        self.require(0 < self.learning_rate <= 100, "learning_rate must be above 0 and at most 100")
        self.require(0 <= self.lambda_ <= 1e12, "lambda must be from 0 to 1e12")

    @abstractmethod
    def loss(self, rows: FeatureRows) -> Loss:
        """The loss of a batch of queries, each of which has pairs. What the scores do not change is worked out here."""

    def starting_spread(self) -> float:
        """About the deviation of the scores before training."""
        return 0.01

    def score(self, state: State, features: Array) -> Floats:
        if "layer" in state:
            features = np.tanh(np.einsum("ij,kj->ik", features, state["layer"]) + state["layer_bias"])
        scores: Floats = weighted_sum(features, state["weights"]) + state["bias"]
        return scores

    @property
    def linear_weights(self) -> dict[str, float] | None:
        return None if self.hidden else named_weights(self)

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        random = np.random.default_rng(self.seed)
        spans = segments.batches(train.offsets, min(-(-len(train) // _FEWEST_BATCHES), _BATCH_ROWS))
        batches = [(rows.features, self.loss(rows)) for rows in (train.span(*span) for span in spans)]
        state = initial_state(len(train.names), self.hidden, random, self.starting_spread())
        means, squares = ({name: np.zeros_like(value) for name, value in state.items()} for _ in range(2))
        share, step = len(batches) / len(train.queries), 0
        while True:
            average = {name: np.zeros_like(value) for name, value in state.items()}
            for batch in random.permutation(len(batches)):
                step += 1
                # Falls with the square root of the steps once there have been a few hundred.
                rate = self.learning_rate / (1 + step / 200) ** 0.5 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                for name, slope in backpropagate(state, *batches[batch])[1].items():
                    slope = share * slope + (0 if "bias" in name else 2 * self.lambda_ * state[name])
                    means[name] += 0.1 * (slope - means[name])
                    squares[name] += 0.001 * (slope**2 - squares[name])
                    state[name] -= rate * means[name] / (np.sqrt(squares[name]) + 1e-9)
                    average[name] += state[name] / len(batches)
            yield average, _forward(average, held_out)[1]


def initial_state(width: int, hidden: int, random: np.random.Generator, spread: float) -> State:
    state = {"weights": random.normal(0, spread / (hidden or width) ** 0.5, hidden or width), "bias": np.zeros(1)}
    if hidden:
        state |= {"layer": random.normal(0, width**-0.5, (hidden, width)), "layer_bias": np.zeros(hidden)}
    return state


def backpropagate(state: State, features: Array, loss: Loss) -> tuple[float, State]:
    """The loss, and its gradient by each part of `state`."""
    inputs, scores = _forward(state, features)
    value, slopes = loss(scores)
    gradient = {"weights": slopes.astype(inputs.dtype) @ inputs, "bias": slopes.sum(keepdims=True)}
    if "layer" in state:
        inner = ((1 - inputs**2) * slopes[:, None] * state["weights"]).astype(features.dtype, copy=False)
        gradient |= {"layer": inner.T @ features, "layer_bias": inner.sum(axis=0)}
    return value, gradient


def listed_pairs(name: str, rows: FeatureRows) -> Pairs:
    """For a method that visits every pair."""
    pairs = Pairs(rows.offsets, rows.grades)
    if pairs.counts.max() > MAX_QUERY_PAIRS:
        query = shown(rows.queries[pairs.counts.argmax()])
        raise LimitError(f"query {query} has more than {name}'s limit of {MAX_QUERY_PAIRS:,} pairs; ranksvm has none")
    return pairs


def logistic_pairs(scores: Floats, upper: Ints, lower: Ints, weights: Floats) -> tuple[float, Floats]:
    """The sum of weight x ln(1 + exp(lower score - upper score)), and its gradient by each score."""
    excess = scores[lower] - scores[upper]
    losses = np.maximum(excess, 0) + np.log1p(np.exp(-np.abs(excess)))
    slopes = weights * np.exp(excess - losses)
    return float(weights @ losses), sums_by(lower, slopes, len(scores)) - sums_by(upper, slopes, len(scores))


def _forward(state: State, features: Array) -> tuple[Array, Floats]:
    if "layer" in state:
        features = np.tanh(features @ state["layer"].T.astype(features.dtype) + state["layer_bias"])
    return features, features @ state["weights"].astype(features.dtype) + state["bias"]
