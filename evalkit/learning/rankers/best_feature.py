"""The baseline that every learned ranker should beat."""

import numpy as np

from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.linear import LinearRanker
from evalkit.learning.ranker import State
from evalkit.learning.target import Judge, values_by_feature


class BestFeature(LinearRanker):
    """The one feature, rising or falling, that does best on the training queries."""

    name = "best-feature"
    family = "listwise"
    scale: str = "none"

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        judge = Judge(self.target, train)
        merits = [judge.sign * self.target.summarise(values) for values in values_by_feature(judge, train)]
        is_negated, feature = divmod(int(np.argmax(merits)), len(train.names))
        weights = np.zeros(len(train.names))
        weights[feature] = -1 if is_negated else 1
        self.details["feature"] = "-" * is_negated + train.names[feature]
        return {"weights": weights}
