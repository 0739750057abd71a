"""One run's scores with intervals, groups or weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.cell_text import interval_cell, interval_heading
from evalkit.core.errors import samples
from evalkit.core.options import defaults
from evalkit.core.result_table import Cell, Table
from evalkit.core.results import finite_or_none
from evalkit.inputs.files import in_encoding
from evalkit.inputs.run_or_qrels import in_order
from evalkit.measures import MeasureNames
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.human_sample import HumanSample
from evalkit.scoring.score_interval import score_interval
from evalkit.scoring.scores import Scores
from evalkit.scoring.settings import IntervalOptions
from evalkit.scoring.several_runs import require_means
from evalkit.scoring.strata import means_of, stratify
from evalkit.stats.hypotheses import significance_level
from evalkit.stats.intervals import t_interval
from evalkit.stats.prediction_powered import powered_mean

Intervals = dict[str, list[float | None]]


class DetailedScores(Scores):
    """`Scores`, with these attributes where they were asked for and None otherwise.

    Attributes:
        ci: `{label: [low, high]}`.
        groups: `{group: {"queries": count, "summary": {...}, "ci": {...}}}`.
        unweighted_summary: the plain means, where `summary` is weighted.
        prediction_powered: `human_queries`, and by label `model_summary`, `human_summary`, `human_ci` and `reliance`.
    """

    def __init__(self, plain: Scores, confidence_level: float) -> None:
        super().__init__(plain.queries, plain.measures, plain.values, plain.settings, plain.counts, [*plain.notices])
        significance_level(confidence_level)
        self.qrels_fingerprint, self.inputs = plain.qrels_fingerprint, plain.inputs
        self.ranking, self._coverage = plain.ranking, plain._coverage
        self.shows_queries, self.confidence_level = plain.shows_queries, confidence_level
        self.ci: Intervals | None = None
        self.groups: dict[str, dict[str, Any]] | None = None
        self.unweighted_summary: dict[str, float] | None = None
        self.prediction_powered: dict[str, Any] | None = None

    def to_dict(self, per_query: bool | None = None) -> dict[str, Any]:
        names = ["ci", *["confidence_level"] * bool(self.ci), "groups", "unweighted_summary", "prediction_powered"]
        extras = {name: value for name in names if (value := getattr(self, name)) is not None}
        return {"summary": self.summary} | extras | super().to_dict(per_query)

    def to_table(self, per_query: bool | None = None) -> Table:
        """A row per measure and group; or with `per_query`, a row per query."""
        return super().to_table(True) if self._wants_queries(per_query) else self._summary_table(for_people=False)

    def sections(self) -> Sequence[Table | str]:
        sections: list[Table | str] = [super().to_table(True)] if self.shows_queries else []
        sections.append(self._summary_table(for_people=True))
        if self.prediction_powered:
            sections.append(
                f"Prediction-powered estimates from a model's judgments of {self.counts.scored:,} queries "
                f"and people's of {self.prediction_powered['human_queries']:,}."
            )
        return sections + ["Queries are weighted."] * bool(self.unweighted_summary)

    def _summary_table(self, *, for_people: bool) -> Table:
        def ends(ci: Intervals | None, label: str) -> Sequence[Cell]:
            return [] if not ci else [interval_cell(ci[label])] if for_people else ci[label]

        def headings(prefix: str) -> list[str]:
            if for_people:
                return [prefix.replace("_", " ") + interval_heading(self.confidence_level)] * bool(self.ci)
            return [f"{prefix}ci_low", f"{prefix}ci_high"] * bool(self.ci)

        whole = {"queries": self.counts.scored, "summary": self.summary, "ci": self.ci}
        powered = self.prediction_powered
        rows = [
            [
                label,
                *([name, part["queries"]] if self.groups else []),
                part["summary"][label],
                *ends(part.get("ci"), label),
                *([powered["model_summary"][label], powered["human_summary"][label]] if powered else []),
                *(ends(powered["human_ci"], label) if powered else []),
            ]
            for label in self.summary
            for name, part in [("all", whole), *(self.groups or {}).items()]
        ]
        columns = ["measure", *(["group", "queries"] if self.groups else []), "value", *headings("")]
        return Table(columns + (["model", "human", *headings("human_")] if powered else []), rows)


def detail(
    scores: Scores,
    *,
    ci: bool = False,
    confidence_level: float = defaults(IntervalOptions)["confidence_level"],
    groups: Any = None,
    weights: Any = None,
    encoding: str | None = None,
) -> DetailedScores:
    """Add to ready scores what the keywords of `evalkit.score` ask for."""
    detailed = DetailedScores(scores, confidence_level)
    require_means(scores.measures if weights is not None else [], "weighted")
    strata = stratify(scores.queries, in_encoding(groups, encoding), in_encoding(weights, encoding))
    detailed.notices += strata.notices

    def part(members: Ints | slice) -> dict[str, Any]:
        shares = strata.weights_of(members)
        chosen = [(measure, scores.values[measure.label][members]) for measure in scores.measures]
        summary = {
            measure.label: measure.summarise(values) if shares is None else float(means_of(values, shares))
            for measure, values in chosen
        }
        if not ci:
            return {"summary": summary}
        intervals = {each.label: score_interval(each, values, confidence_level, shares) for each, values in chosen}
        return {
            "summary": summary,
            "ci": {label: finite_or_none(map(float, interval)) for label, interval in intervals.items()},
        }

    whole = part(slice(None))
    detailed.summary, detailed.ci = whole["summary"], whole.get("ci")
    if weights is not None:
        detailed.unweighted_summary = scores.summary
    if groups is not None:
        detailed.groups = {name: {"queries": len(members), **part(members)} for name, members in strata.groups.items()}
    if ci and (others := [measure.label for measure in scores.measures if not measure.is_mean]):
        detailed.notices.append(f"{samples(others)}: not a mean over queries, so there is no interval")
    return detailed


def powered_scores(
    run: Any,
    qrels: Any,
    measures: MeasureNames | None,
    human_qrels: Any,
    confidence_level: float,
    options: dict[str, Any],
) -> DetailedScores:
    run, qrels, notices = in_order(run, qrels, **options)
    evaluator = Evaluator(qrels, measures, **options)
    require_means(evaluator.measures, "prediction-powered")
    model = evaluator.score(run)
    sample = HumanSample(human_qrels, evaluator, model.queries)
    human = detail(sample.evaluator.score(run), ci=True, confidence_level=confidence_level)
    sample.require_coverage(run, human)
    detailed = DetailedScores(model, confidence_level)
    detailed.notices = [*notices, *model.notices, *sample.notices]

    def matrix(scores: Scores) -> Floats:
        return np.column_stack(list(scores.values.values()))

    estimate = powered_mean(matrix(human), sample.split(matrix(model)))
    bounds = np.transpose([measure.bounds for measure in model.measures])
    ends = np.clip(t_interval(estimate.value, estimate.standard_error, estimate.df, confidence_level), *bounds).T
    detailed.summary = dict(zip(model.values, np.clip(estimate.value, *bounds).tolist(), strict=True))
    detailed.ci = dict(zip(model.values, ends.tolist(), strict=True))
    # Where the model is no help, people's own interval holds; it keeps a width when their values are all 0 or all 1.
    detailed.ci |= {
        label: ci for (label, ci), used in zip((human.ci or {}).items(), estimate.reliance, strict=True) if not used
    }
    detailed.prediction_powered = {
        "human_queries": human.counts.scored,
        "model_summary": model.summary,
        "human_summary": human.summary,
        "human_ci": human.ci,
        "reliance": dict(zip(model.values, estimate.reliance.tolist(), strict=True)),
    }
    return detailed
