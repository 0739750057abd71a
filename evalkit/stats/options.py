"""The options of tests on pairs of systems."""

from typing import Annotated, Literal, TypeAlias, TypedDict

from evalkit.core.options import ConfidenceLevel, Option, Seed
from evalkit.stats.paired import TESTS

Side: TypeAlias = Literal["two-sided", "greater", "less"]


class MethodOptions(TypedDict, total=False):
    test: Annotated[str | None, Option("the paired test", default="t", choices=TESTS)]
    correction: Annotated[
        Literal["holm", "bonferroni", "bh", "maxt", "none"] | None,
        Option("for making several comparisons of a measure", default="holm"),
    ]
    confidence_level: ConfidenceLevel
    n_resamples: Annotated[
        int | None, Option("random draws (default: 10,000, or more where the correction needs them)", "N", least=1)
    ]


class SignificanceOptions(MethodOptions, total=False):
    seed: Seed


class HypothesisOptions(SignificanceOptions, total=False):
    alternative: Annotated[
        Literal[Side, "equivalence", "non-inferiority"] | None,
        Option("what to show about run minus baseline", default="two-sided"),
    ]
    margin: Annotated[
        float | None,
        Option("the largest difference that does not matter; with greater or less, what it must pass", "SIZE", 0.0),
    ]
    tie_threshold: Annotated[
        float | None, Option("differences up to this are ties, in the counts and in the sign test", "SIZE", 0.0)
    ]


class ProcedureOptions(HypothesisOptions, total=False):
    max_resamples: Annotated[
        int | None, Option("more draws than this raise LimitError, and the default stays within it", least=1)
    ]
