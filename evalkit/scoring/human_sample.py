"""People's judgments of a random few queries, beside a model's judgments of all."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from evalkit.core.arrays import Bools, Floats
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.options import hint
from evalkit.core.qrels import Qrels
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.load import load_qrels
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import are_columns
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.measure_choice import needs_groups
from evalkit.scoring.sampled_qrels import drawn, if_bad, is_sample
from evalkit.scoring.scores import Scores
from evalkit.stats.prediction_powered import FEWEST_LABELLED, Predictions

_FEW_LABELLED = 30


def reading_of_sample(human_qrels: Any, reading: Reading) -> Reading:
    """The model's qrels obey the choice of columns. People's do too, if they have columns."""
    if isinstance(human_qrels, Qrels):
        return reading._replace(qrels_columns=None, grades=None)
    is_by_query = isinstance(human_qrels, Mapping) and not are_columns(human_qrels, reading.columns("qrels"))
    return reading._replace(qrels_columns=None) if is_by_query or is_dataset(human_qrels) else reading


class HumanSample:
    """Scores runs on people's qrels as `model` does on a model's, over those of its `queries` that people judged.

    The estimate takes people's values for the truth, so no label that they left to the model may matter to them.
    """

    def __init__(self, human_qrels: Any, model: Evaluator, queries: Sequence[str]) -> None:
        reading = reading_of_sample(human_qrels, model.reading)
        qrels = load_qrels(human_qrels, grouped=model.qrels.by_group is not None, **reading.options("qrels"))
        for each in (model.qrels, qrels):
            if each.match != "id":
                cause = f"marks answers by {each.match}, which does not show what else was judged"
                raise InputError(f"{each.name}: {cause}; {hint('human_qrels')} needs judgments of documents")
        if qrels.by_model is not None:
            raise InputError(f"{qrels.name}: has a model's labels, and {hint('human_qrels')} takes only people's")
        if model.has_merged_labels:
            cause = "has people's labels among the model's, which would hide the model's errors"
            raise InputError(f"{model.qrels.name}: {cause}; with {hint('human_qrels')}, give the model's own labels")
        places = {query: place for place, query in enumerate(queries)}
        judged = qrels.queries.tolist()
        shared = [query for query in judged if query in places]
        if len(shared) < FEWEST_LABELLED:
            raise InputError(
                f"{qrels.name}: judges {len(shared)} of the scored queries; "
                f"a prediction-powered interval needs at least {FEWEST_LABELLED}"
            )
        self._options: dict[str, Any] = reading.options("run") | model.settings._asdict() | {"queries": shared}
        self.evaluator = Evaluator(qrels, model.measures, **self._options)
        self._gaps = _gaps(self.evaluator.qrels, model.qrels, shared)
        self.labelled = np.array([places[query] for query in self.evaluator.queries])
        self.notices = []
        if outside := [query for query in judged if query not in places]:
            count = counted(len(outside), "query is", "queries are")
            self.notices.append(f"{qrels.name}: {count} not among the scored queries: {samples(outside)}")
        if len(shared) == len(queries):
            self.notices.append("people judged every query, so the model's judgments add nothing")
        elif len(shared) < _FEW_LABELLED:
            self.notices.append(f"people judged only {len(shared)} queries; under {_FEW_LABELLED}, intervals are rough")

    def require_coverage(self, run: Any, human: Scores, name: str = "") -> None:
        """Refuse unless the run's `human` scores stay the same, however people would judge what only the model did.

        Trying labels serves every measure, whether it reads the top ranks, an ideal ranking or all relevant documents.
        """
        if not len(self._gaps):
            return
        labels, is_open = list(human.values), np.zeros((len(human.values), len(human.queries)), bool)
        if needs_groups(human.measures):
            # A label that is tried would need a subtopic, so here every gap counts.
            is_open[:] = np.isin(human.queries, self._gaps.queries.tolist())
        else:
            for evaluator in self._completions:
                tried = evaluator.measure(evaluator.judge(run)).values
                is_open |= ~np.isclose([tried[each] for each in labels], list(human.values.values()), 1e-12, 1e-12)
        if is_open.any():
            measures = samples(compress(labels, map(np.any, is_open)))
            queries = list(compress(human.queries, map(np.any, is_open.T)))
            raise self._refusal(measures + f" of {shown(name)}" * bool(name), queries)

    @cached_property
    def _completions(self) -> list[Evaluator]:
        """People's qrels with the gaps all relevant, none, and every other one, lest two effects cancel out."""
        own, gaps = self.evaluator.qrels, self._gaps
        own = own.keep(~_is_in(own, gaps))
        queries = Ids.concatenate([each.row_queries() for each in (own, gaps)])
        docs, top, turns = Ids.concatenate([own.docs, gaps.docs]), own.grades.max(), np.arange(len(gaps)) % 2
        filled = (np.concatenate([own.grades, top * each]) for each in (np.ones(len(gaps)), np.zeros(len(gaps)), turns))
        return [
            Evaluator(Qrels.from_rows(queries, docs, grades), self.evaluator.measures, strict=False, **self._options)
            for grades in filled
        ]

    def _refusal(self, what: str, queries: list[str]) -> InputError:
        qrels = self.evaluator.qrels
        return InputError(
            f"{qrels.name}: people did not judge {counted(len(self._gaps), 'document')} that the model judged for "
            f"their queries, and that can change {what} on {len(queries):,} of {len(self.labelled):,}: "
            f"{samples(queries)}; people must judge whole queries, not a sample of pairs: every document down to the "
            "measure's cutoff, and for one that divides by an ideal or by all relevant documents, such as nDCG, AP or "
            "recall, all that the model judged; list those that are not relevant with the grade 0"
            + f"; {if_bad()}"
            * is_sample(qrels)
        )

    def split(self, model_values: Floats) -> Predictions:
        return Predictions(model_values[self.labelled], np.delete(model_values, self.labelled, axis=0))


def _gaps(human: Qrels, model: Qrels, queries: list[str]) -> Qrels:
    """The model's judgments of these queries that people did not make."""
    model = drawn(model)
    model = model.select(IdIndex(model.queries).find(Ids.from_strings(queries)))
    gaps = model.keep(~_is_in(model, drawn(human)))
    return gaps.select(gaps.sizes.nonzero()[0])


def _is_in(qrels: Qrels, other: Qrels) -> Bools:
    """Per row, whether `other` has that query and document."""
    found, numbers = np.zeros(len(qrels), bool), IdIndex(other.queries).find(qrels.queries)
    found[IdIndex(other.docs, other.offsets).match(qrels.docs, numbers, qrels.sizes)[0]] = True
    return found
