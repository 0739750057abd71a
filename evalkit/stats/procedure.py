"""The choices that make up a family of paired tests, checked before any long work."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from evalkit.core.errors import InputError, counted, require_choice
from evalkit.core.options import among, declared, defaults, hint, refuse_unused
from evalkit.stats.corrections import CORRECTION_TITLES
from evalkit.stats.hypotheses import SIDES, significance_level
from evalkit.stats.options import ProcedureOptions
from evalkit.stats.paired import PairedTest, load_test
from evalkit.stats.resampling import DEFAULT_RESAMPLES, MOST_RESAMPLES, check_resamples

_DEFAULTS = defaults(ProcedureOptions)
_MOST_DEFAULT_RESAMPLES = 200_000


@dataclass(frozen=True)
class Procedure:
    """How pairs of systems are tested: the values of `ProcedureOptions`.

    `lower_is_better` turns a test of non-inferiority round.
    """

    test: str = _DEFAULTS["test"]
    correction: str = _DEFAULTS["correction"]
    alternative: str = _DEFAULTS["alternative"]
    margin: float = _DEFAULTS["margin"]
    confidence_level: float = _DEFAULTS["confidence_level"]
    n_resamples: int | None = None
    seed: int = _DEFAULTS["seed"]
    tie_threshold: float = _DEFAULTS["tie_threshold"]
    lower_is_better: bool = False
    max_resamples: int = MOST_RESAMPLES

    @classmethod
    def chosen(cls, options: Mapping[str, Any]) -> Self:
        """From those of a user's options that are about testing."""
        procedure = cls(**among(ProcedureOptions, options))
        if procedure.method.simultaneous:
            refuse_unused(options, ["correction"], f"is not for the {procedure.method.title}, which corrects itself")
        return procedure

    def __post_init__(self) -> None:
        for name in ("test", "correction", "alternative"):
            require_choice(name, getattr(self, name), declared(ProcedureOptions)[name].choices)
        significance_level(self.confidence_level)
        if self.n_resamples is not None:
            check_resamples(self.n_resamples, most=self.max_resamples)
        for name, value in (("margin", self.margin), ("tie threshold", self.tie_threshold)):
            if not 0 <= value < math.inf:
                raise InputError(f"a {name} is a number from 0; got {value:g}")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"a seed is a whole number from 0; got {self.seed}")
        if problem := self._conflict():
            raise InputError(problem)

    def _conflict(self) -> str | None:
        method = self.method
        if self.alternative not in SIDES and not self.margin:
            return f"testing {self.alternative} needs {hint('margin')}, the largest difference that does not matter"
        if self.margin and self.alternative == "two-sided":
            return f"a margin needs {hint('alternative')} with equivalence, non-inferiority, greater or less"
        if self.margin and not method.takes_margin:
            return f"the {method.title} takes no margin; use the t-test"
        if method.simultaneous and self.alternative != "two-sided":
            return f"the {method.title} is two-sided only"
        if method.simultaneous and self.correction not in ("holm", "none"):
            return f"the {method.title} corrects for all pairs itself; leave out {hint('correction')}"
        if self.correction == "maxt" and method.draws is None:
            return f"max-T corrects tests of the mean, not the {method.title}; use holm"
        if self.correction == "maxt" and self.alternative == "equivalence":
            return "max-T cannot correct a test of equivalence; use holm"
        if self.test == "mcnemar" and self.tie_threshold:
            return f"the {method.title} takes no tie threshold"
        return None

    def check_design(
        self, *, weighted: bool = False, prediction_powered: bool = False, estimated: bool = False
    ) -> None:
        if weighted and not self.method.takes_weights:
            raise InputError(f"the {self.method.title} cannot weight queries; use t or randomization")
        if (prediction_powered or estimated) and (weighted or self.test != "t" or self.correction == "maxt"):
            kind = "comparisons on a sample of judgments" if estimated else "prediction-powered comparisons"
            raise InputError(f"{kind} use the t-test, without weights or max-T")

    @property
    def method(self) -> PairedTest:
        return load_test(self.test)

    @property
    def alpha(self) -> float:
        return significance_level(self.confidence_level)

    @property
    def nulls(self) -> list[tuple[str, float]]:
        """The tests that must all reject, each as its side and the difference under its null."""
        return {
            "two-sided": [("two-sided", 0.0)],
            "greater": [("greater", self.margin)],
            "less": [("less", -self.margin)],
            "non-inferiority": [("less", self.margin) if self.lower_is_better else ("greater", -self.margin)],
            "equivalence": [("greater", -self.margin), ("less", self.margin)],
        }[self.alternative]

    @property
    def interval_level(self) -> float:
        """Two one-sided tests at 5% go with the 90% interval."""
        return 1 - self.alpha * len(self.nulls)

    def strictest_alpha(self, comparisons: int) -> float:
        """The level that a lone real difference must reach, among this many comparisons."""
        return self.alpha / (1 if self.correction == "none" and not self.method.simultaneous else comparisons)

    def resamples_for(self, comparisons: int) -> int:
        """Enough draws, by default, that the smallest possible p-value survives the correction."""
        if self.n_resamples is not None:
            return self.n_resamples
        multiplies = self.correction != "maxt" and not self.method.simultaneous
        needed = 2.5 / self.strictest_alpha(comparisons if multiplies else 1)
        rounded = math.ceil(needed / DEFAULT_RESAMPLES) * DEFAULT_RESAMPLES
        return min(rounded, _MOST_DEFAULT_RESAMPLES, self.max_resamples)

    def describe(self, comparisons: int) -> str:
        """As in "two-sided paired t-test with Holm's correction over 3 comparisons"."""
        title = self.method.title
        test = {
            "two-sided": f"two-sided {title}",
            "greater": f"one-sided {title} (greater)",
            "less": f"one-sided {title} (less)",
        }.get(self.alternative, f"{title} of {self.alternative}")
        test += f" at a margin of {self.margin:g}" if self.margin else ""
        if self.method.simultaneous:
            return f"{test}, which corrects for all pairs"
        return f"{test} with {CORRECTION_TITLES[self.correction]} over {counted(comparisons, 'comparison')}"
