"""People's judgments of a random few queries, beside a model's judgments of all."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, counted, samples
from evalkit.core.qrels import Qrels
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.load import load_qrels
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import are_columns
from evalkit.scoring.evaluator import Evaluator
from evalkit.stats.prediction_powered import FEWEST_LABELLED, Predictions

_FEW_LABELLED = 30


def reading_of_sample(human_qrels: Any, reading: Reading) -> Reading:
    """The model's qrels obey the choice of columns. People's do too, if they have columns."""
    if isinstance(human_qrels, Qrels):
        return reading._replace(qrels_columns=None, grades=None)
    is_by_query = isinstance(human_qrels, Mapping) and not are_columns(human_qrels, reading.columns("qrels"))
    return reading._replace(qrels_columns=None) if is_by_query or is_dataset(human_qrels) else reading


class HumanSample:
    """Scores runs on people's qrels as `model` does on a model's, over those of its `queries` that people judged."""

    def __init__(self, human_qrels: Any, model: Evaluator, queries: Sequence[str]) -> None:
        reading = reading_of_sample(human_qrels, model.reading)
        qrels = load_qrels(human_qrels, grouped=model.qrels.by_group is not None, **reading.options("qrels"))
        places = {query: place for place, query in enumerate(queries)}
        judged = qrels.queries.tolist()
        shared = [query for query in judged if query in places]
        if len(shared) < FEWEST_LABELLED:
            raise InputError(
                f"{qrels.name}: judges {len(shared)} of the scored queries; "
                f"a prediction-powered interval needs at least {FEWEST_LABELLED}"
            )
        options: dict[str, Any] = reading.options("run") | model.settings._asdict() | {"queries": shared}
        self.evaluator = Evaluator(qrels, model.measures, **options)
        self.labelled = np.array([places[query] for query in self.evaluator.queries])
        self.notices = []
        if outside := [query for query in judged if query not in places]:
            count = counted(len(outside), "query is", "queries are")
            self.notices.append(f"{qrels.name}: {count} not among the scored queries: {samples(outside)}")
        if len(shared) == len(queries):
            self.notices.append("people judged every query, so the model's judgments add nothing")
        elif len(shared) < _FEW_LABELLED:
            self.notices.append(f"people judged only {len(shared)} queries; under {_FEW_LABELLED}, intervals are rough")

    def split(self, model_values: Floats) -> Predictions:
        return Predictions(model_values[self.labelled], np.delete(model_values, self.labelled, axis=0))
