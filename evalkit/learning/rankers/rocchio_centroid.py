"""Rocchio's classifier as a ranker."""

from typing import ClassVar

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.classifier_ranker import ClassifierRanker
from evalkit.learning.ranker import State


class RocchioCentroid(ClassifierRanker):
    """How much nearer a document is to the relevant documents' centroid than to the others'.

    The score is the difference between the two squared distances.
    """

    name = "rocchio-centroid"
    aliases: ClassVar[tuple[str, ...]] = ("rocchio",)

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        return {"centroids": self.classifier("rocchio", train).centroids}

    def score(self, state: State, features: Array) -> Floats:
        # Squared, or a document far beyond the relevant centroid would score no higher than one at it.
        others, relevant = (np.square(features - centroid).sum(axis=1) for centroid in state["centroids"])
        margins: Floats = others - relevant
        return margins
