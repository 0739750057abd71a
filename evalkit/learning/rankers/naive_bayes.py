"""Naive Bayes as a ranker."""

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.classifier_ranker import ClassifierRanker
from evalkit.learning.ranker import State


class NaiveBayes(ClassifierRanker):
    """Gaussian naive Bayes' log odds of relevance, which unlike its probabilities do not round to 0 and 1."""

    name = "naive-bayes"

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        varying, model = self.classifier("naive-bayes", train)
        constants = np.log(model.class_prior_) - np.log(model.var_).sum(axis=1) / 2
        columns, bias = varying.get_support(indices=True), float(constants[1] - constants[0])
        return {"columns": columns, "means": model.theta_, "variances": model.var_, "bias": bias}

    def score(self, state: State, features: Array) -> Floats:
        features = features.take(state["columns"], axis=1)
        others, relevant = (
            (np.square(features - mean) / variance).sum(axis=1)
            for mean, variance in zip(state["means"], state["variances"], strict=True)
        )
        odds: Floats = (others - relevant) / 2 + state["bias"]
        return odds
