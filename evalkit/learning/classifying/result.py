"""What classifiers got right and wrong."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evalkit.core.arrays import Bools
from evalkit.core.cell_text import p_cell
from evalkit.core.errors import counted
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.stats.intervals import proportion_interval
from evalkit.stats.pairwise import all_pairs, paired_tests

_MOST_SHOWN_CLASSES = 30


class Neighbour(NamedTuple):
    """A training row, or with no id a class's centroid."""

    id: str | None
    label: str
    distance: float


@dataclass(repr=False)
class Classification(Result):
    """Each model's predictions for the test rows, and their scores on the rows that have a label.

    Attributes:
        predictions: `{model: [label, ...]}`, in the order of the test rows. Labels are text.
        nearest: With `explain`, each model's neighbours of each row, nearest first. Each has an `id`, which is None for
            a centroid, a `label` and a `distance`.
        accuracy: The first model's, or None if no test row has a label.
        models: Each has its name as `model`, its `accuracy` with Wilson's interval `ci`, `macro_f1`, `classes` and
            `confusion`. `classes` gives each label's `precision`, `recall`, `f1` and `support`. A class that is never
            predicted has precision 0. Macro F1 is the mean over the classes that are true or predicted for some test
            row. `confusion` has `labels` and a `matrix` with a row for each true class.
        comparisons: McNemar's exact two-sided test of each pair of models, with Holm's correction. Each has `baseline`,
            `model`, `difference`, `wins`, `losses`, `p` and `p_adjusted`.

    The JSON has the first model's six keys, then `models`, `comparisons`, `settings` and `notices`. With `explain` or
    with no labels it also has `predictions`, which includes the rows' `ids`, and with `explain` it has `nearest`.
    """

    ids: list[str]
    labels: list[str | None]
    predictions: dict[str, list[str]]
    nearest: dict[str, list[list[Neighbour]]]
    confidence_level: float
    settings: dict[str, Any]
    notices: list[str]

    @property
    def accuracy(self) -> float | None:
        return float(self.models[0]["accuracy"]) if self.models else None

    @cached_property
    def models(self) -> list[dict[str, Any]]:
        return [self._scores(name) for name in self.predictions if self._truth]

    @cached_property
    def comparisons(self) -> list[dict[str, Any]]:
        names = list(self.predictions)
        if len(names) < 2 or len(self._truth) < 2:
            return []
        right = np.column_stack([self._is_right(name) for name in names])
        tests = paired_tests(right, all_pairs(len(names)), test="mcnemar", confidence_level=self.confidence_level)
        return [
            {
                "baseline": names[tests.baseline[pair]],
                "model": names[tests.run[pair]],
                "difference": float(tests.difference[pair]),
                "wins": int(tests.wins[pair]),
                "losses": int(tests.losses[pair]),
                "p": float(tests.p[pair]),
                "p_adjusted": float(tests.p_adjusted[pair]),
            }
            for pair in range(len(tests.p))
        ]

    def to_dict(self) -> dict[str, Any]:
        document = {"model": next(iter(self.predictions)), "accuracy": None, **next(iter(self.models), {})}
        document |= {"models": self.models, "comparisons": self.comparisons}
        if self._shows_rows:
            document["predictions"] = {"ids": self.ids, **self.predictions}
        if self.nearest:
            document["nearest"] = {
                name: [[each._asdict() for each in row] for row in rows] for name, rows in self.nearest.items()
            }
        settings = self.settings | {"test_rows": len(self.ids), "confidence_level": self.confidence_level}
        return document | {"settings": settings, "notices": self.notices}

    def to_table(self) -> Table:
        """A row for each model; or, where no test row has a label, the predictions."""
        if not self.models:
            return self.predictions_table()
        rows = [[each["model"], each["accuracy"], *each["ci"], each["macro_f1"]] for each in self.models]
        return Table(["model", "accuracy", "ci_low", "ci_high", "macro F1"], rows)

    def predictions_table(self) -> Table:
        columns: dict[str, list[Any]] = {"id": self.ids, **({"label": self.labels} if self._truth else {})}
        columns |= self.predictions
        for name, rows in self.nearest.items():
            columns[f"{name} distances"] = [", ".join(map(_described, row)) for row in rows]
        return Table(list(columns), list(zip(*columns.values(), strict=True)))

    def sections(self) -> list[Table | str]:
        sections: list[Table | str] = []
        if self.models:
            rows = counted(len(self._truth), "test row")
            sections += [f"Accuracy on {rows}, with a {100 * self.confidence_level:g}% interval:", self.to_table()]
        for model in self.models:
            sections += _class_sections(model)
        if self.comparisons:
            rows_of_tests = [
                [*list(each.values())[:5], p_cell(each["p"]), p_cell(each["p_adjusted"])] for each in self.comparisons
            ]
            columns = ["baseline", "model", "difference", "wins", "losses", "p", "adjusted p"]
            sections += ["McNemar's exact test, with Holm's correction:", Table(columns, rows_of_tests)]
        return sections + [self.predictions_table()] * self._shows_rows

    @cached_property
    def _truth(self) -> list[str]:
        return [label for label in self.labels if label is not None]

    @property
    def _shows_rows(self) -> bool:
        return bool(self.nearest) or not self._truth

    def _scored(self, name: str) -> list[str]:
        return [given for given, label in zip(self.predictions[name], self.labels, strict=True) if label is not None]

    def _is_right(self, name: str) -> Bools:
        return np.array([given == label for given, label in zip(self._scored(name), self._truth, strict=True)])

    def _scores(self, name: str) -> dict[str, Any]:
        scored = self._scored(name)
        numbers = {label: number for number, label in enumerate(sorted({*self._truth, *scored}))}
        matrix = np.zeros((len(numbers),) * 2, np.int64)
        np.add.at(matrix, tuple([numbers[label] for label in labels] for labels in (self._truth, scored)), 1)
        right, given, support = matrix.diagonal(), matrix.sum(axis=0), matrix.sum(axis=1)
        f1 = 2 * right / (given + support)
        columns = right / np.maximum(given, 1), right / np.maximum(support, 1), f1, support
        rows = zip(numbers, *(column.tolist() for column in columns), strict=True)
        return {
            "model": name,
            "accuracy": int(right.sum()) / len(scored),
            "ci": list(map(float, proportion_interval(right.sum(), len(scored), self.confidence_level))),
            "macro_f1": float(f1.mean()),
            "classes": {
                label: dict(zip(("precision", "recall", "f1", "support"), values, strict=True))
                for label, *values in rows
            },
            "confusion": {"labels": list(numbers), "matrix": matrix.tolist()},
        }


def _class_sections(model: dict[str, Any]) -> list[Table | str]:
    labels, matrix = model["confusion"].values()
    rows = [[label, *scores.values()] for label, scores in model["classes"].items()]
    sections: list[Table | str] = [
        f"{model['model']} by class:",
        Table(["class", "precision", "recall", "F1", "rows"], rows),
    ]
    if len(labels) > _MOST_SHOWN_CLASSES:
        return [*sections, "The confusion matrix is too wide to print; the JSON has it."]
    counts = [[label, *row] for label, row in zip(labels, matrix, strict=True)]
    return [*sections, Table(["true \\ predicted", *labels], counts)]


def _described(neighbour: Neighbour) -> str:
    source = neighbour.label if neighbour.id is None else f"{neighbour.id} ({neighbour.label})"
    return f"{source} {neighbour.distance:.2f}"
