"""From per-query values to the rows of a comparison: one for each measure and pair of runs."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, TypeAlias

import numpy as np

from evalkit.comparing.more_labels import labels_needed
from evalkit.comparing.paired_values import PairedValues
from evalkit.comparing.unjudged import Gap, unequal_coverage
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import LimitError
from evalkit.core.options import hint, refuse_unused
from evalkit.core.results import finite_or_none
from evalkit.scoring.estimated_scores import intervals_of
from evalkit.scoring.several_runs import require_means
from evalkit.scoring.strata import Strata, means_of
from evalkit.stats.families import as_one_family
from evalkit.stats.pairwise import PairedTests, paired_tests
from evalkit.stats.percentile_tests import percentile_procedure, percentile_tests
from evalkit.stats.power import DEFAULT_POWER, detectable_errors
from evalkit.stats.prediction_powered import powered_mean
from evalkit.stats.procedure import Procedure

Row: TypeAlias = dict[str, Any]

MOST_COMPARISONS = 2_000_000
_ALL = slice(None)


class Contrasts:
    """Tests `pairs` of runs on each measure. `notices` and `n_resamples` are known once `overall` has been called."""

    def __init__(self, paired: PairedValues, pairs: Ints, procedure: Procedure, strata: Strata) -> None:
        self.paired, self.pairs, self.procedure, self.strata = paired, pairs, procedure, strata
        self.notices: list[str] = []
        self.n_resamples: int | None = None

    def means(self, label: str, members: Ints | slice = _ALL) -> Floats:
        """Each run's summary, which for a few measures is a percentile."""
        values = self.paired.values[label][members]
        if label in self.paired.percentiles:
            return np.percentile(values, self.paired.percentiles[label], axis=0)
        if label in self.paired.predictions:
            return powered_mean(values, self.paired.predictions[label]).value
        return means_of(values, self.strata.weights_of(members))

    def summary(self) -> dict[str, dict[str, float]]:
        """`{run: {measure: mean}}`."""
        means = {label: self.means(label).tolist() for label in self.paired.values}
        return {run: {label: means[label][at] for label in means} for at, run in enumerate(self.paired.runs)}

    def gaps(self, rows: Sequence[Row]) -> list[Gap]:
        """Of those rows whose runs the qrels cover unequally."""
        found = (unequal_coverage(self.paired.coverage, row["measure"], row["baseline"], row["run"]) for row in rows)
        return list(filter(None, found))

    def overall(self, label: str) -> list[Row]:
        return rows_of_family([(self, label)])[0]

    def _overall_rows(self, label: str, tests: PairedTests, family: int) -> list[Row]:
        self.notices += tests.notices
        self.n_resamples = tests.n_resamples or self.n_resamples
        rows = self._rows(label, self.means(label), tests, family)
        if estimates := self.paired.estimates(label):
            for row, pair in zip(rows, self.pairs, strict=True):
                difference, scores = estimates.differences(pair[:1], pair[1:]), self.paired.estimated
                row["judging_ci"] = intervals_of(None, difference, self.procedure.confidence_level, False)[0]
                # Each query's estimate leans toward the mean, which would overstate these.
                row |= dict.fromkeys(("effect_size", "wins", "ties", "losses"))
                row |= labels_needed(row, difference, [scores[at] for at in pair], self.procedure, family)
        return rows

    def by_group(self, label: str) -> list[Row]:
        """All groups of a measure are one family, or else looking at enough of them would always find something."""
        groups = self.strata.groups
        testable = [name for name, members in groups.items() if self._can_test(members)]
        family = len(testable) * len(self.pairs)
        procedure = percentile_procedure(self.procedure) if label in self.paired.percentiles else self.procedure
        procedure = replace(procedure, n_resamples=procedure.resamples_for(max(family, 1)))
        family_tests = as_one_family([self._test(label, groups[name], procedure) for name in testable])
        tests = dict(zip(testable, family_tests, strict=True))
        self.notices += [
            f"in a group: {text}" for each in tests.values() for text in each.notices if text not in self.notices
        ]
        rows = []
        for name, members in groups.items():
            means = self.means(label, members)
            found = self._rows(label, means, tests[name], family) if name in tests else self._untested(label, means)
            rows += [{"group": name, "queries": len(members), **row} for row in found]
        return rows

    def method(self, all_pairs: bool) -> dict[str, Any]:
        """How the tests were made, for a comparison's JSON."""
        paired, procedure = self.paired, self.procedure
        return {
            "description": procedure.describe(len(self.pairs)),
            "test": procedure.test,
            "correction": procedure.test if procedure.method.simultaneous else procedure.correction,
            "alternative": procedure.alternative,
            "margin": procedure.margin,
            "confidence_level": procedure.confidence_level,
            "interval": "prediction-powered" if paired.predictions else procedure.method.interval_title,
            "interval_level": procedure.interval_level,
            "n_resamples": self.n_resamples,
            "seed": procedure.seed,
            "tie_threshold": procedure.tie_threshold,
            "all_pairs": bool(all_pairs),
            "weighted": self.strata.weights is not None,
            "human_queries": len(paired.queries) if paired.predictions else None,
            "percentiles": paired.percentiles,
        }

    def _can_test(self, members: Ints) -> bool:
        weights = self.strata.weights_of(members)
        return len(members) > 1 and (weights is None or weights.max() < (1 - 1e-6) * weights.sum())

    def _test(self, label: str, members: Ints | slice, procedure: Procedure) -> PairedTests:
        if label in self.paired.percentiles:
            procedure = replace(procedure, lower_is_better=label in self.paired.lower_is_better)
            values = self.paired.values[label][members]
            return percentile_tests(values, self.pairs, self.paired.percentiles[label], procedure)
        return paired_tests(
            self.paired.values[label][members],
            self.pairs,
            weights=self.strata.weights_of(members),
            predictions=self.paired.predictions.get(label),
            estimates=self.paired.estimates(label),
            **asdict(procedure) | {"lower_is_better": label in self.paired.lower_is_better},
        )

    def _names_and_means(self, label: str, means: Floats) -> dict[str, list[Any]]:
        baseline, run = self.pairs.T
        return {
            "measure": [label] * len(self.pairs),
            "baseline": [self.paired.runs[index] for index in baseline.tolist()],
            "run": [self.paired.runs[index] for index in run.tolist()],
            "baseline_mean": _numbers(means[baseline]),
            "run_mean": _numbers(means[run]),
        }

    def _rows(self, label: str, means: Floats, tests: PairedTests, family: int) -> list[Row]:
        columns = self._names_and_means(label, means) | {
            "difference": tests.difference.tolist(),
            "ci": list(map(list, zip(_numbers(tests.low), _numbers(tests.high), strict=True))),
            "effect_size": _numbers(tests.effect_size),
            "wins": (tests.losses if label in self.paired.lower_is_better else tests.wins).tolist(),
            "ties": tests.ties.tolist(),
            "losses": (tests.wins if label in self.paired.lower_is_better else tests.losses).tolist(),
            "p": tests.p.tolist(),
            "p_adjusted": tests.p_adjusted.tolist(),
            "significant": tests.significant.tolist(),
            "verdict": _verdicts(tests, saw_all=not self.paired.predictions),
            "detectable_difference": _numbers(_detectable(tests, family)),
        }
        return _transposed(columns)

    def _untested(self, label: str, means: Floats) -> list[Row]:
        unknown = ("effect_size", "wins", "ties", "losses", "p", "p_adjusted")
        differences = _numbers(means[self.pairs[:, 1]] - means[self.pairs[:, 0]])
        return [
            row
            | {"difference": difference, "ci": [None, None], **dict.fromkeys(unknown)}
            | {"significant": False, "verdict": "untested", "detectable_difference": None}
            for row, difference in zip(_transposed(self._names_and_means(label, means)), differences, strict=True)
        ]


def check_size(comparisons: int) -> None:
    if comparisons > MOST_COMPARISONS:
        raise LimitError(f"{comparisons:,} comparisons are past the limit of {MOST_COMPARISONS:,}")


def fitted_procedure(procedure: Procedure, paired: PairedValues, given: dict[str, Any]) -> Procedure:
    """Percentiles have a test of their own. Beside means, the options choose the means' test."""
    if "weights" in given:
        require_means(list(paired.measures.values()), "weighted")
    if len(paired.percentiles) == len(paired.values):
        fitted = percentile_procedure(procedure)
        unused = [name for name in ("test", "correction") if getattr(fitted, name) != getattr(procedure, name)]
        refuse_unused(given, unused, "is for means here; percentiles are tested by a paired bootstrap")
        return fitted
    if not (procedure.method.resamples or procedure.correction == "maxt" or paired.percentiles):
        drawn = f"{hint('test', 'randomization')} or {hint('test', 'bootstrap')}"
        refuse_unused(given, ["n_resamples"], f"is not for the {procedure.method.title}; add {drawn}")
    return procedure


def rows_of_family(members: Sequence[tuple[Contrasts, str]]) -> list[list[Row]]:
    """As `overall` of each of these measures, with one correction over them all."""
    family, sets = sum(len(contrasts.pairs) for contrasts, _ in members), []
    for contrasts, label in members:
        procedure = contrasts.procedure
        draws = (percentile_procedure(procedure) if label in contrasts.paired.percentiles else procedure).resamples_for
        sets.append(contrasts._test(label, _ALL, replace(procedure, n_resamples=draws(family))))
    return [
        contrasts._overall_rows(label, tests, family)
        for (contrasts, label), tests in zip(members, as_one_family(sets), strict=True)
    ]


def _transposed(columns: dict[str, list[Any]]) -> list[Row]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _numbers(values: Floats) -> list[float | None]:
    return finite_or_none(values.tolist())


def _verdicts(tests: PairedTests, *, saw_all: bool) -> list[str]:
    claim = {"equivalence": "equivalent", "non-inferiority": "non-inferior"}.get(tests.procedure.alternative)
    opposed = (tests.direction * tests.difference < 0) & (claim is None)
    shown = np.where(opposed, "mixed", claim or np.where(tests.direction > 0, "higher", "lower"))
    is_same = (tests.standard_deviation == 0) & (tests.difference == 0) & saw_all
    verdicts: list[str] = np.where(tests.significant, shown, np.where(is_same, "identical", "inconclusive")).tolist()
    return verdicts


def _detectable(tests: PairedTests, family: int) -> Floats:
    """By the t-test's power. For equivalence and non-inferiority, the margin that equal systems would pass."""
    procedure = tests.procedure
    # Equivalence needs both of its tests to reject.
    power = 1 - (1 - DEFAULT_POWER) / len(procedure.nulls)
    errors = detectable_errors(tests.df, procedure.strictest_alpha(family), power, procedure.nulls[0][0])
    beyond = procedure.margin if procedure.alternative in ("greater", "less") else 0.0
    return np.where(tests.standard_error > 0, beyond + errors * tests.standard_error, np.nan)
