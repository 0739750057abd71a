"""The k nearest neighbours as a ranker."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.errors import InputError, require_choice
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.classifier_ranker import ClassifierRanker, tie_break
from evalkit.learning.classifying.classifiers import METRICS
from evalkit.learning.ranker import State


class NearestNeighbours(ClassifierRanker):
    """The share of relevant documents among the k nearest training rows, the nearer counting more.

    The nearest row has weight k and the furthest has weight 1. Ties are broken as for the tree classifiers.

    Settings:
        k: The number of neighbours. By default it is the square root of the number of rows, up to 100.
        metric: The distance, which is one of {METRICS}.
        most_rows: Past this many rows it keeps a random sample, in which the rarer class has up to half the places.
    """

    name = "knn"
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {"k": (15, 50, 150)}
    k: int | None = None
    metric: str = "euclidean"
    most_rows: int = 30_000

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        require_choice("metric", self.metric, METRICS)
        if (self.k is not None and self.k < 1) or self.most_rows < 2:
            raise InputError("knn: k must be 1 or more, and most_rows 2 or more")
        relevant, shuffled = self.relevance(train), np.random.default_rng(self.seed).permutation(len(train))
        rarer, others = sorted((shuffled[relevant[shuffled]], shuffled[~relevant[shuffled]]), key=len)
        kept = np.sort(np.concatenate([rarer[: self.most_rows // 2], others])[: self.most_rows])
        # Relevant rows are rare, so a share needs more neighbours than a vote does.
        self.details["k"] = k = min(self.k or min(int(len(kept) ** 0.5), 100), len(kept))
        return {"k": k, "rows": train.features[kept], "relevant": relevant[kept], "direction": self.direction(train)}

    def score(self, state: State, features: Array) -> Floats:
        from sklearn.neighbors import NearestNeighbors

        search = NearestNeighbors(n_neighbors=state["k"], metric=self.metric, algorithm="brute").fit(state["rows"])
        # Equal rows are looked up once, so that rounding in the distances cannot tell them apart.
        distinct, places = np.unique(features, axis=0, return_inverse=True)
        relevant = state["relevant"][search.kneighbors(distinct, return_distance=False)]
        shares: Floats = np.average(relevant, axis=1, weights=np.arange(state["k"], 0, -1))
        return shares[places.ravel()] + tie_break(features, state["direction"])
