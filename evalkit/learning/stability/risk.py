"""Query-level risk, and its bound from stability (Lan, Liu, Qin, Ma and Li, 2008)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, require_choice
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.hinge import Hinge
from evalkit.learning.pairs import Pairs
from evalkit.learning.softmax import cross_entropy


def _squared_error(rows: FeatureRows, scores: Floats) -> Floats:
    means: Floats = np.add.reduceat((scores - rows.grades) ** 2, rows.offsets[:-1]) / rows.sizes
    return means


def _hinge(rows: FeatureRows, scores: Floats) -> Floats:
    pairs = Pairs(rows.offsets, rows.grades)
    return Hinge(pairs, scores, 0.0).by_query(scores) / pairs.counts


# Each gives every query's mean loss.
LOSSES: dict[str, Callable[[FeatureRows, Floats], Floats]] = {
    "pointwise": _squared_error,
    "pairwise": _hinge,
    "listwise": lambda rows, scores: cross_entropy(rows.grades, rows.offsets)(scores)[0],
}


def query_risk(scores: Any, grades: Any, queries: Any, loss: str = "pairwise") -> float:
    """The mean, over the queries that have a pair, of the mean loss within each. The arrays have one entry a row.

    The `pointwise` loss is the squared error, the `pairwise` one the hinge, and the `listwise` one ListNet's.

    >>> query_risk([0.5, 0, 0, 0], [1, 0, 1, 0], ["a", "a", "b", "b"])
    0.75
    """
    require_choice("loss", loss, LOSSES)
    rows = with_pairs(FeatureRows.from_arrays(np.reshape(scores, (-1, 1)), grades, queries, name="scores"))
    return float(LOSSES[loss](rows, rows.features[:, 0].astype(np.float64)).mean())


def with_pairs(rows: FeatureRows) -> FeatureRows:
    if not (has_pairs := rows.has_pairs()).any():
        raise InputError(f"{rows.name}: no query has two documents of different grades")
    return rows if has_pairs.all() else rows.select(has_pairs.nonzero()[0])


def risk_bound(empirical: float, kappa: float, lambda_: float, r: int, delta: float, factor: float) -> dict[str, Any]:
    """What the expected risk stays below with probability 1 - delta, for tau = factor x 4 kappa^2 / (lambda r).

    It is `void` if there is no tau, and `vacuous` if it is no less than B, which no loss exceeds anyway.
    """
    radius = 1 / math.sqrt(lambda_)
    largest_loss, tau = 1 + 2 * radius * kappa, factor * 4 * kappa**2 / (lambda_ * r)
    value = empirical + 2 * tau + (4 * r * tau + largest_loss) * math.sqrt(math.log(1 / delta) / (2 * r))
    if not math.isfinite(factor):
        return {"status": "void", "value": None, "tau": None, "B": largest_loss, "C": radius}
    status = "vacuous" if value >= largest_loss else "holds"
    return {"status": status, "value": value, "tau": tau, "B": largest_loss, "C": radius}
