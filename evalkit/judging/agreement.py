"""How well assessors agree: people with each other, or a model's judgments with people's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Unpack

import numpy as np

from evalkit.core.arrays import Ints
from evalkit.core.cell_text import flat_table, interval_cell, interval_heading
from evalkit.core.errors import InputError, counted, require_choice
from evalkit.core.notices import warns
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.judging.label_options import LabelOptions
from evalkit.judging.labels import Labels, read_labels
from evalkit.stats.agreement import LEVELS, Coefficient, LabelCounts, cohen_kappa
from evalkit.stats.hypotheses import significance_level

MOST_ASSESSORS_IN_PAIRS = 30
_MOST_LABELS_IN_TABLE = 20
# With fewer queries, an interval over them says little; items are then taken as independent.
_FEWEST_QUERIES = 5
_TITLES = {
    "cohen_kappa": "Cohen's kappa",
    "cohen_kappa_linear": "Cohen's kappa, linear weights",
    "cohen_kappa_quadratic": "Cohen's kappa, quadratic weights",
    "fleiss_kappa": "Fleiss's kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
}


@dataclass(repr=False)
class Agreement(Result):
    """Agreement on the items that at least two assessors labelled.

    Attributes:
        coefficients: By name, each with its `value`, `ci` and `standard_error`: `fleiss_kappa`, `krippendorff_alpha`,
            and for two assessors `cohen_kappa` and its weighted forms.
        observed_agreement: The share of pairs of labels of one item that are equal.
        pairs: Cohen's kappa for each pair of assessors with items in common.
        confusion: For two assessors, the `labels` and the `counts`, with a row for each label of the first.
        level: The level of measurement that alpha takes the labels to have.
        sampling_unit: `query` or `item`: what the intervals take as independent.
    """

    assessors: list[str]
    items: int
    observed_agreement: float
    coefficients: dict[str, dict[str, Any]]
    pairs: list[dict[str, Any]]
    confusion: dict[str, Any] | None
    level: str
    sampling_unit: str
    confidence_level: float
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def to_table(self) -> Table:
        return flat_table([{"coefficient": name} | each for name, each in self.coefficients.items()])

    def sections(self) -> Sequence[Table | str]:
        heading = interval_heading(self.confidence_level)
        titles = _TITLES | {"krippendorff_alpha": f"Krippendorff's alpha, {self.level}"}
        rows = [[titles[name], each["value"], interval_cell(each["ci"])] for name, each in self.coefficients.items()]
        sections: list[Table | str] = [
            Table(["coefficient", "value", heading], rows),
            f"{len(self.assessors):,} assessors agree exactly {self.observed_agreement:.1%} of the time, on "
            f"{counted(self.items, 'item')}. The intervals are by {self.sampling_unit}.",
        ]
        if self.confusion:
            labels = [label if isinstance(label, str) else f"{label:g}" for label in self.confusion["labels"]]
            counts = [[label, *row] for label, row in zip(labels, self.confusion["counts"], strict=True)]
            sections.append(Table([" \\ ".join(self.assessors), *labels], counts))
        elif len(self.assessors) > 2 and self.pairs:
            names = ("first", "second", "items", "observed_agreement", "cohen_kappa")
            cells = [[*(pair[name] for name in names), interval_cell(pair["ci"])] for pair in self.pairs]
            sections.append(Table(["assessor", "with", "items", "agreement", "Cohen's kappa", heading], cells))
        return sections


@warns
def agreement(
    judgments: Any,
    *,
    level: str | None = None,
    relevant_from: float | None = None,
    confidence_level: float = 0.95,
    **options: Unpack[LabelOptions],
) -> Agreement:
    """Measure agreement beyond chance. An item that an assessor did not judge is missing, never taken as grade 0.

    Args:
        judgments: A list or dict with qrels or a list of labels for each assessor; or one table, with a row for each
            label or a column for each assessor. None is a missing label.
        level: For Krippendorff's alpha: `nominal`, `ordinal`, `interval` or `ratio`. By default ordinal for numbers.
        relevant_from: First make the grades binary: 1 from this grade up.
        confidence_level: Of the intervals.
        **options: Which columns of a table hold what, and how to read qrels.
    """
    significance_level(confidence_level)
    if level is not None:
        require_choice("level", level, LEVELS)
    labels = read_labels(judgments, options)
    if labels.words and (level not in (None, "nominal") or relevant_from is not None):
        raise InputError("the labels are words, which have no order; use numbers for any level but nominal")
    if relevant_from is not None:
        codes = (labels.values >= relevant_from).astype(np.int64)[labels.codes]
        labels = labels._replace(codes=codes, values=np.array([0.0, 1.0]))
    if labels.values[0] < 0 and level == "ratio":
        raise InputError("the ratio level needs labels from 0")
    level = level or ("nominal" if labels.words or len(labels.values) < 3 else "ordinal")
    labels, clusters = _shared(labels)

    def described(coefficient: Coefficient) -> dict[str, Any]:
        ci = list(coefficient.interval(confidence_level))
        return {"value": coefficient.value, "ci": ci, "standard_error": coefficient.standard_error}

    counts, size = LabelCounts(labels.items, labels.codes, labels.values, clusters), int(labels.items.max()) + 1
    coefficients, pairs, confusion = {}, [], None
    if len(labels.names) > MOST_ASSESSORS_IN_PAIRS:
        labels.notices.append(f"pairs of assessors are listed only for up to {MOST_ASSESSORS_IN_PAIRS} assessors")
    else:
        grid = np.full((len(labels.names), size), -1, np.int64)
        grid[labels.assessors, labels.items] = labels.codes
        for (name, first), (other_name, second) in combinations(zip(labels.names, grid, strict=True), 2):
            if not (both := (first >= 0) & (second >= 0)).any():
                continue
            first, second, queries = first[both], second[both], None if clusters is None else clusters[both]
            kappa = described(cohen_kappa(first, second, labels.values, "none", queries))
            pair = {"first": name, "second": other_name, "items": len(first)}
            pairs.append(pair | {"observed_agreement": float(np.mean(first == second))})
            pairs[-1] |= {"cohen_kappa": kappa["value"], "ci": kappa["ci"]}
            if len(labels.names) == 2:
                coefficients["cohen_kappa"], confusion = kappa, _confusion(first, second, labels)
                for weighting in ("linear", "quadratic") if level != "nominal" else ():
                    weighted = cohen_kappa(first, second, labels.values, weighting, queries)
                    coefficients[f"cohen_kappa_{weighting}"] = described(weighted)
    coefficients["fleiss_kappa"] = described(counts.fleiss_kappa())
    coefficients["krippendorff_alpha"] = described(counts.krippendorff_alpha(level))
    if math.isnan(coefficients["fleiss_kappa"]["value"]):
        labels.notices.append("every label is the same, so agreement beyond chance is undefined")
    unit, observed = "item" if clusters is None else "query", counts.observed_agreement()
    return Agreement(
        labels.names, size, observed, coefficients, pairs, confusion, level, unit, confidence_level, labels.notices
    )


def _shared(labels: Labels) -> tuple[Labels, Ints | None]:
    """The labels of items that have several, and each such item's query where there are enough queries."""
    is_shared = np.bincount(labels.items) > 1
    if not is_shared.any():
        raise InputError("no item was judged by two assessors; do their ids match?")
    if alone := int(np.count_nonzero(~is_shared)):
        labels.notices.append(f"left out {counted(alone, 'item')} that only one assessor judged")
    rows = is_shared[labels.items]
    items, clusters = (is_shared.cumsum() - 1)[labels.items[rows]], None
    if labels.clusters is not None and np.count_nonzero(np.bincount(labels.clusters[rows])) >= _FEWEST_QUERIES:
        clusters = np.empty(np.count_nonzero(is_shared), np.int64)
        clusters[items] = labels.clusters[rows]
    return labels._replace(items=items, assessors=labels.assessors[rows], codes=labels.codes[rows]), clusters


def _confusion(first: Ints, second: Ints, labels: Labels) -> dict[str, Any] | None:
    if (size := len(labels.values)) > _MOST_LABELS_IN_TABLE:
        return None
    counts = np.bincount(first * size + second, minlength=size * size).reshape(size, size)
    return {"labels": labels.words or labels.values.tolist(), "counts": counts.tolist()}
