"""The rankers' settings as keywords, for editors and type checkers. Each ranker declares and checks its own."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, Never, TypedDict, TypeVar

from evalkit.stats.options import MethodOptions

# What may stand in place of one value: in `select`, several to try.
Several = TypeVar("Several")


class _Settings(TypedDict, Generic[Several], total=False):
    alpha: float | Several
    c: float | Several
    feature_share: float | Several
    grade_weights: str | Several | None
    hidden: int | Several
    k: int | Several | None
    lambda_: float | Several | None
    leaf_rows: int | Several
    learning_rate: float | Several
    leaves: int | Several
    measure: str | Several | None
    metric: str | Several
    most_rows: int | Several
    patience: int | Several
    rel: float | Several
    rounds: int | Several
    scale: str | Several
    sigma: float | Several
    swaps: int | Several
    threshold: float | Several | None
    tolerance: float | Several
    trees: int | Several
    weights: str | Mapping[str, float] | Several | None


class UnseededSettings(_Settings[Never], total=False):
    convention: str | None


class RankerSettings(UnseededSettings, total=False):
    seed: int


class SelectOptions(MethodOptions, _Settings[Sequence[Any]], total=False):
    pass
