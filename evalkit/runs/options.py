"""The options of what orders or writes runs without scoring them."""

import os
from collections.abc import Iterable
from typing import Annotated, Literal, TypeAlias, TypedDict

from evalkit.core.options import Option
from evalkit.inputs.options import ReadingOptions, RunReading
from evalkit.scoring.settings import Depth, Duplicates, Parent, Precision

FusionMethod: TypeAlias = Literal["rrf", "borda", "combsum", "combmnz", "wsum"]
Norm: TypeAlias = Literal["min-max", "max", "sum", "zmuv", "rank", "none"]
PoolMethod: TypeAlias = Literal["depth", "rbp", "sample"]
Ties: TypeAlias = Annotated[
    Literal["id", "file"] | None,
    Option("order equal scores by descending document id, or as in the file", default="id"),
]


class OrderOptions(TypedDict, total=False):
    """They give a run the order that scoring would."""

    ties: Ties
    precision: Precision
    duplicates: Duplicates
    parent: Parent
    queries: Annotated[str | os.PathLike[str] | Iterable[object] | None, Option("use only the queries listed", "FILE")]


class RankingOptions(OrderOptions, RunReading, total=False):
    pass


class JudgedRankingOptions(OrderOptions, ReadingOptions, total=False):
    pass


class WritingOptions(TypedDict, total=False):
    tag: Annotated[
        str | None, Option("a TREC run's last column (default: evalkit, but convert keeps the input's)", "WORD")
    ]
    depth: Depth
    ties: Ties
    duplicates: Duplicates


class WriteRunOptions(WritingOptions, RunReading, total=False):
    pass


class ConvertOptions(WritingOptions, ReadingOptions, total=False):
    pass
