"""The options of `compare`, here and on a server."""

import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypedDict

from evalkit.core.options import Option
from evalkit.scoring.gate_options import RequireOptions
from evalkit.scoring.settings import EvaluatorOptions, SampleOptions, StrataOptions
from evalkit.stats.options import ProcedureOptions


class ContrastOptions(TypedDict, total=False):
    all_pairs: Annotated[bool | None, Option("compare every pair of runs", default=False)]
    per_query: Annotated[bool | None, Option("list each pair's biggest wins and losses", default=False)]
    top: Annotated[int | None, Option("list this many wins and this many losses", "N", 5, least=1)]
    topics: Annotated[Any, Option("list them with the queries' texts from here (default: the collection's)", "FILE")]
    fail_if_worse: Annotated[
        float | str | Mapping[str, float] | Iterable[float | str] | None,
        Option(
            "fail if a named measure is worse than the baseline's by more than this; repeat for each measure's own",
            "[MEASURE=]MARGIN",
        ),
    ]


class DirectionOptions(TypedDict, total=False):
    lower_is_better: Annotated[bool | None, Option("for measures whose direction is not known", default=False)]
    higher_is_better: Annotated[bool | None, Option("for measures whose direction is not known", default=False)]


class BaselineOptions(TypedDict, total=False):
    baseline: Annotated[
        str | os.PathLike[str] | None, Option("the name or file of the baseline (default: the first run)", "NAME")
    ]


class CompareOptions(
    BaselineOptions,
    ContrastOptions,
    RequireOptions,
    DirectionOptions,
    ProcedureOptions,
    StrataOptions,
    EvaluatorOptions,
    total=False,
):
    pass


class LocalCompareOptions(CompareOptions, SampleOptions, total=False):
    pass
