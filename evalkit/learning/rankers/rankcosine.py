"""Qin, Zhang, Tsai, Wang, Liu and Li, Query-level loss functions for information retrieval, 2008."""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.gradient import GradientRanker, Loss


class RankCosine(GradientRanker):
    """Half of one minus the cosine between a query's grades and its scores."""

    name = "rankcosine"

    def loss(self, rows: FeatureRows) -> Loss:
        starts, sizes = rows.offsets[:-1], rows.sizes
        wanted = rows.grades / np.sqrt(np.add.reduceat(rows.grades**2, starts)).repeat(sizes)

        def evaluate(scores: Floats) -> tuple[float, Floats]:
            lengths = np.sqrt(np.add.reduceat(scores**2, starts) + 1e-12).repeat(sizes)
            cosines = np.add.reduceat(wanted * scores / lengths, starts)
            return float((1 - cosines).sum() / 2), (cosines.repeat(sizes) * scores / lengths - wanted) / (2 * lengths)

        return evaluate
