"""Taylor, Guiver, Robertson and Minka, SoftRank: optimizing non-smooth rank metrics, 2008."""

from collections.abc import Iterator

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.errors import LimitError, shown
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.gradient import GradientRanker, Loss
from evalkit.learning.ranker import State
from evalkit.learning.target import as_weighted_sum, check_fits, gains_of
from evalkit.measures import Measure, parse_measure

MAX_DOCUMENTS = 2000
_CHUNK_VALUES = 1 << 23


class SoftRank(GradientRanker):
    """The expected value of the measure when every score has normal noise.

    That needs a measure that is a sum of gain times discount: DCG, nDCG, P, R or RBP. For another it trains on nDCG@10
    with that measure's gains, and says so. A query may have up to {MAX_DOCUMENTS:,} documents.

    Settings:
        sigma: The standard deviation of the noise.
    """

    name = "softrank"
    sigma: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(1e-9 <= self.sigma <= 1e9, "sigma must be from 1e-9 to 1e9")
        self.smoothed = self.target

    def starting_spread(self) -> float:
        # If noise drowned the scores, no document of a long list could reach the cutoff, and the gradient would be 0.
        return 2 * self.sigma

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        check_fits(self.target, train)
        if train.sizes.max() > MAX_DOCUMENTS:
            query = shown(train.queries[train.sizes.argmax()])
            raise LimitError(f"query {query} has more than softrank's limit of {MAX_DOCUMENTS:,} documents")
        self.smoothed = self.target
        if as_weighted_sum(self.target, train) is None:
            grades = np.unique(train.grades)
            ndcg = parse_measure("nDCG@10")
            gains = dict(zip(grades.tolist(), gains_of(self.target, grades).tolist(), strict=True))
            self.smoothed = Measure(ndcg.definition, ndcg.parameters | {"gains": gains})
            self.notices.append(f"softrank cannot smooth {self.target.label}, and trains on nDCG@10 with its gains")
        return super().steps(train, held_out)

    def loss(self, rows: FeatureRows) -> Loss:
        from scipy.special import ndtr

        gains, discounts = as_weighted_sum(self.smoothed, rows) or (np.zeros(len(rows)), np.ones(1))
        gains = gains * (-1 if self.smoothed.definition.lower_is_better else 1)
        discounts = discounts[: max(len(np.trim_zeros(discounts, "b")), 1)]
        # Only documents with a gain need their rank's distribution. Those of the longest queries come first.
        query = segments.segment_of(rows.offsets)
        gainful = gains.nonzero()[0]
        gainful = gainful[np.argsort(-rows.sizes[query[gainful]], kind="stable")]
        chunks = []
        while len(gainful):
            count = max(_CHUNK_VALUES // (rows.sizes[query[gainful[0]]] * len(discounts)), 1)
            chunks.append(gainful[:count])
            gainful = gainful[count:]
        spread = self.sigma * np.sqrt(2)

        def evaluate(scores: Floats) -> tuple[float, Floats]:
            total, gradient = 0.0, np.zeros(len(scores))
            for own in chunks:
                sizes = rows.sizes[query[own]]
                # Each document meets the others of its query in turn: first every document's first rival, and so on.
                active = (-sizes).searchsorted(-np.arange(1, sizes[0]))
                turns = segments.offsets_of(active)
                documents = own[segments.positions(turns)]
                rivals = rows.offsets[query[documents]] + segments.segment_of(turns)
                rivals += rivals >= documents
                lead = (scores[rivals] - scores[documents]) / spread
                expected, by_chance = _expected_discounts(ndtr(lead), turns, discounts)
                slopes = gains[documents] * by_chance * np.exp(-(lead**2) / 2) / (spread * np.sqrt(2 * np.pi))
                total -= float(gains[own] @ expected)
                gradient += np.bincount(documents, slopes, len(scores)) - np.bincount(rivals, slopes, len(scores))
            return total, gradient

        return evaluate


def _expected_discounts(chances: Floats, turns: Ints, discounts: Floats) -> tuple[Floats, Floats]:
    """Each document's expected discount, and its derivative by each chance of being beaten by a rival."""
    spans = list(zip(turns[:-1].tolist(), turns[1:].tolist(), strict=True))
    ranks = np.zeros((len(discounts), turns[1]))
    ranks[0] = 1
    before = []
    for start, stop in spans:
        held = ranks[:, : stop - start]
        before.append(held.copy())
        beaten = held * chances[start:stop]
        held -= beaten
        held[1:] += beaten[:-1]
    # Backwards: what it is worth to stand at each rank with the later rivals still to meet.
    worth, by_chance = np.zeros((len(discounts) + 1, turns[1])), np.empty(len(chances))
    worth[:-1] = discounts[:, None]
    for start, stop in reversed(spans):
        change = worth[1:, : stop - start] - worth[:-1, : stop - start]
        by_chance[start:stop] = np.einsum("ij,ij->j", before.pop(), change)
        worth[:-1, : stop - start] += change * chances[start:stop]
    return worth[0], by_chance
