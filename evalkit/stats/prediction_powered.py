"""Prediction-powered inference: a model's values on all queries, corrected by people's on a random few.

People judge n of the queries, and only the model judges the other N. The estimate is people's mean, plus λ times the
model's mean on the N less its mean on the n. λ, the `reliance`, is the slope of people's values on the model's, times N
/ (n + N), and is kept from 0 to 1, as in PPI++. The interval is Student's with n - 2 degrees of freedom.

In a comparison each difference is estimated on its own, so it need not equal the difference of the two means. Wins and
losses cover the queries that people judged. The test is the t-test, without groups or weights.
"""

from typing import NamedTuple

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError

FEWEST_LABELLED = 5


class Predictions(NamedTuple):
    """A model's query-by-system values: on the queries that people judged too, in their order, and on the rest."""

    labelled: Floats
    unlabelled: Floats


class Estimate(NamedTuple):
    """`reliance` is the weight given to the model, from 0 (people's values alone) to 1."""

    value: Floats
    standard_error: Floats
    df: float
    reliance: Floats


def powered_mean(human: Floats, predictions: Predictions) -> Estimate:
    """Estimate each column's mean under people's judgments, however biased the model is.

    The estimate is people's mean plus `reliance` times the model's shift from the labelled to the other queries.
    `reliance` is chosen for the least variance (PPI++), so a useless model costs next to nothing.
    """
    labelled, unlabelled = predictions
    few, many = len(human), len(unlabelled)
    if few < FEWEST_LABELLED:
        raise InputError(f"a prediction-powered interval needs people's judgments on {FEWEST_LABELLED} queries or more")
    human_spread, model_spread = human - human.mean(axis=0), labelled - labelled.mean(axis=0)
    if many < 2:
        return Estimate(human.mean(axis=0), human.std(axis=0, ddof=1) / few**0.5, few - 1, np.zeros(human.shape[1]))
    squares = np.square(model_spread).sum(axis=0)
    varies = squares > 1e-20 * np.square(labelled).sum(axis=0)
    slope = np.divide((human_spread * model_spread).sum(axis=0), squares, out=np.zeros_like(squares), where=varies)
    reliance = np.clip(slope * many / (few + many), 0, 1)
    value = human.mean(axis=0) + reliance * (unlabelled.mean(axis=0) - labelled.mean(axis=0))
    # Fitting the reliance to the same few queries costs a degree of freedom, and adds variance of its own.
    residual = np.square(human_spread - reliance * model_spread).sum(axis=0) / (few - 3)
    variance = residual / few + reliance**2 * unlabelled.var(axis=0, ddof=1) / many
    return Estimate(value, np.sqrt(variance), few - 2, reliance)
