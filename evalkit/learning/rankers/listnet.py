"""Cao, Qin, Liu, Tsai and Li, Learning to rank: from pairwise approach to listwise approach, 2007."""

from evalkit.core.arrays import Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.gradient import GradientRanker, Loss
from evalkit.learning.softmax import cross_entropy


class ListNet(GradientRanker):
    """The cross entropy between the top-one probabilities of the grades and of the scores."""

    name = "listnet"

    def loss(self, rows: FeatureRows) -> Loss:
        by_query = cross_entropy(rows.grades, rows.offsets)

        def evaluate(scores: Floats) -> tuple[float, Floats]:
            losses, gradient = by_query(scores)
            return float(losses.sum()), gradient

        return evaluate
