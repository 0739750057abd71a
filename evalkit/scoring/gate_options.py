"""The option that gates one run's scores."""

from collections.abc import Iterable
from typing import Annotated, TypedDict

from evalkit.core.options import Option
from evalkit.scoring.settings import SampleOptions, ScoreOptions


class RequireOptions(TypedDict, total=False):
    require: Annotated[
        str | Iterable[str] | None,
        Option("exit with status 1 unless this holds, as in 'nDCG@10>=0.7'; repeat for more", "CONDITION"),
    ]


class GatedScoreOptions(RequireOptions, ScoreOptions, total=False):
    pass


class LocalScoreOptions(GatedScoreOptions, SampleOptions, total=False):
    pass
