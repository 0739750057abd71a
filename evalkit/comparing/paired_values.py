"""The per-query values that a comparison stands on, paired by query id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evalkit.comparing.baseline import Baseline
from evalkit.comparing.options import DirectionOptions
from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, joined, samples, shown
from evalkit.core.fingerprint import require_same_qrels
from evalkit.core.options import declared, hint
from evalkit.measures import Measure, MeasureNames, parse_measure
from evalkit.scoring.coverage import NO_COVERAGE, Coverage
from evalkit.scoring.estimated_scores import EstimatedScores
from evalkit.scoring.scores import Scores
from evalkit.scoring.several_runs import merge_notices, require_means
from evalkit.stats.estimates import Estimates
from evalkit.stats.prediction_powered import Predictions


@dataclass
class PairedValues:
    """`values` holds a query-by-run matrix for each measure; with `predictions`, of the queries that people judged."""

    runs: list[str]
    queries: Sequence[str]
    values: dict[str, Floats]
    lower_is_better: list[str]
    notices: list[str]
    settings: dict[str, Any] | None = None
    predictions: dict[str, Predictions] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)
    # Those that evalkit knows, by label.
    measures: Mapping[str, Measure] = field(default_factory=dict)
    # The measures of which nobody has said whether lower or higher is better.
    unknown_direction: list[str] = field(default_factory=list)
    coverage: Mapping[str, Coverage] = field(default_factory=dict)
    # What the user gave for the runs that were scored here, and for the qrels.
    sources: Mapping[str, Any] = field(default_factory=dict)
    qrels: Any = None
    # Each run's scores, if a sample of judgments estimates them.
    estimated: Sequence[EstimatedScores] = ()

    def estimates(self, label: str) -> Estimates | None:
        return Estimates.side_by_side([each.estimates[label] for each in self.estimated]) if self.estimated else None

    @property
    def percentiles(self) -> dict[str, float]:
        """The measures whose summary is a percentile of the values, not their mean."""
        return {label: each.percentile for label, each in self.measures.items() if each.percentile is not None}

    def bounds(self, label: str) -> tuple[float, float]:
        """A ready matrix has none, as it may be in percent."""
        return (-np.inf, np.inf) if self.settings is None else self.measures[label].bounds

    def directed(self, options: Mapping[str, Any]) -> "PairedValues":
        """With the direction that the user gave to the measures that have none."""
        stated = [name for name in declared(DirectionOptions) if options.get(name)]
        if not stated:
            return self
        if len(stated) > 1:
            raise InputError(f"choose one of {joined(hint(name, True) for name in stated)}")
        is_lower = stated == ["lower_is_better"]
        contrary = [label for label in self.values if (label in self.lower_is_better) != is_lower]
        if contrary and not self.unknown_direction:
            raise InputError(
                f"{hint(stated[0], True)} is for measures whose direction is not known, "
                f"and on {contrary[0]} {'higher' if is_lower else 'lower'} is better"
            )
        lower = [*self.lower_is_better, *self.unknown_direction * is_lower]
        return replace(self, lower_is_better=lower, unknown_direction=[])


def from_scores(scores: Mapping[str, Scores]) -> PairedValues:
    first_name, first = next(iter(scores.items()))
    orders = [_order(name, each, first_name, first) for name, each in scores.items()]
    require_same_qrels({name: each.qrels_fingerprint for name, each in scores.items()})
    require_testable(first.measures)
    values = {
        label: np.column_stack([each.values[label][order] for each, order in zip(scores.values(), orders, strict=True)])
        for label in first.values
    }
    notices = merge_notices({name: _notices_of(each) for name, each in scores.items()})
    settings = first.settings.to_dict()
    if differing := [name for name, each in scores.items() if each.settings.to_dict() != settings]:
        notices.append(f"{samples(differing)}: scored with other settings than {shown(first_name)}")
    lower = [measure.label for measure in first.measures if measure.definition.lower_is_better]
    measures = {measure.label: measure for measure in first.measures}
    paired = PairedValues(list(scores), first.queries, values, lower, notices, settings, measures=measures)
    paired.unknown_direction = [measure.label for measure in first.measures if not measure.definition.has_direction]
    paired.coverage = {name: each.coverage for name, each in scores.items()}
    paired.estimated = [each for each in scores.values() if isinstance(each, EstimatedScores)]
    return paired


def _notices_of(scores: Scores) -> list[str]:
    is_untold = scores.judged_shares is None and not scores.sample and NO_COVERAGE not in scores.notices
    return [*scores.notices, NO_COVERAGE] if is_untold else scores.notices


def from_matrix(source: Any, measures: MeasureNames | None, baseline: Baseline) -> PairedValues:
    """`measures` only names what the matrix holds."""
    from evalkit.comparing.score_matrix import read_score_matrix

    names = ["score"] if measures is None else [measures] if isinstance(measures, str | Measure) else list(measures)
    if len(names) != 1:
        raise InputError("a matrix of scores holds one measure; name just that one")
    label = names[0].label if isinstance(names[0], Measure) else str(names[0])
    try:
        known = [] if measures is None else [parse_measure(names[0])]
    except InputError:
        known = []
    require_testable(known)
    matrix = read_score_matrix(source)
    lower = [label for measure in known if measure.definition.lower_is_better]
    columns = baseline.first({name: column for column, name in enumerate(matrix.systems)})
    values = matrix.values if list(columns) == matrix.systems else matrix.values[:, list(columns.values())]
    paired = PairedValues(list(columns), matrix.queries, {label: values}, lower, matrix.notices)
    paired.measures = {label: known[0]} if known else {}
    paired.unknown_direction = [] if any(measure.definition.has_direction for measure in known) else [label]
    return paired


def require_testable(measures: Sequence[Measure]) -> None:
    require_means([measure for measure in measures if measure.percentile is None], "tested")


def require_two(names: Sequence[str], advice: str = "") -> None:
    if len(names) < 2:
        raise InputError(
            f"a comparison needs at least 2 runs, the baseline first; got {samples(names) or 'none'}{advice}"
        )


def _order(name: str, scores: Scores, first_name: str, first: Scores) -> slice | list[int]:
    """Where the first run's queries are among this one's."""
    if not isinstance(scores, Scores):
        raise InputError(f"{shown(name)} is not a result of evalkit.score; to compare runs, give the qrels too")
    # Such results keep the plain per-query values, whose means are not the ones that they show.
    if getattr(scores, "unweighted_summary", None):
        raise InputError(f"{shown(name)} was scored with weights; score it without, and give weights= to compare")
    if getattr(scores, "prediction_powered", None):
        raise InputError(f"{shown(name)} is prediction-powered; give the runs, the qrels and human_qrels= to compare")
    if {each.label: each for each in scores.measures} != {each.label: each for each in first.measures}:
        raise InputError(f"{shown(name)} and {shown(first_name)} were scored with different measures")
    if scores.settings.queries == "shared" and scores.counts.missing:
        raise InputError(f"{shown(name)} was scored without the queries that it lacks; score it with queries='judged'")
    if scores.queries == first.queries:
        return slice(None)
    places = {query: place for place, query in enumerate(scores.queries)}
    if unpaired := places.keys() ^ set(first.queries):
        raise InputError(
            f"{shown(name)} and {shown(first_name)} were scored on different queries: {samples(sorted(unpaired))}"
        )
    return [places[query] for query in first.queries]
