"""Cossock and Zhang, Subset ranking using regression, 2006."""

import numpy as np

from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.linear import LinearRanker, weighted_sum
from evalkit.learning.pair_svm import DEFAULT_LAMBDA, LAMBDAS
from evalkit.learning.ranker import State
from evalkit.learning.target import Judge


class Regression(LinearRanker):
    """Ridge regression on the grades.

    Settings:
        lambda: The penalty on large weights. By default it is chosen as for the pairwise SVMs.
    """

    name = "regression"
    lambda_: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.lambda_ is None or self.lambda_ >= 0, "lambda must be 0 or more")

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        mean, width = train.features.mean(axis=0, dtype=np.float64), len(train.names)
        gram, moments = np.zeros((width, width)), np.zeros(width)
        for start in range(0, len(train), 4096):
            block = train.features[start : start + 4096] - mean
            gram += block.T @ block / len(train)
            moments += train.grades[start : start + 4096] @ block / len(train)
        # With a unit diagonal, a feature of tiny range is not mistaken for rounding.
        lambdas = [self.lambda_] if self.lambda_ is not None else [DEFAULT_LAMBDA] if valid is None else LAMBDAS
        path = {}
        for each in lambdas:
            matrix = gram + each * np.eye(width)
            size = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
            path[each] = np.linalg.solve(matrix / np.outer(size, size) + 1e-13 * np.eye(width), moments / size) / size
        lambda_ = lambdas[0]
        if valid is not None:
            judge = Judge(self.target, valid)
            lambda_ = max(path, key=lambda each: judge.merit(weighted_sum(valid.features, path[each])))
        self.details["chosen"] = {"lambda": lambda_}
        return {"weights": path[lambda_], "bias": float(train.grades.mean() - mean @ path[lambda_])}
