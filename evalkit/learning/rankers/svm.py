"""A linear SVM classifier as a ranker (Nallapati, Discriminative models for information retrieval, 2004)."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.classifier_ranker import ClassifierRanker
from evalkit.learning.linear import LinearRanker
from evalkit.learning.ranker import State


class PointwiseSVM(LinearRanker, ClassifierRanker):
    """A linear SVM's margin between relevant and not, with the two classes weighted alike.

    Settings:
        c: The cost of a row on the wrong side of the margin.
    """

    name = "svm"
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {"c": (0.001, 0.03, 1.0)}
    c: float = 1.0

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        model = self.classifier("svm", train, C=self.c, class_weight="balanced")
        return {"weights": model.coef_[0], "bias": float(model.intercept_[0])}
