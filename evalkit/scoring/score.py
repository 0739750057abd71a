"""`evalkit.score`. Start-up is most of a small run's time, so what the extras need is imported only for them."""

from typing import Any, Unpack

from evalkit.core.errors import InputError
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.measures import MeasureNames
from evalkit.scoring import evaluator
from evalkit.scoring.scores import Scores
from evalkit.scoring.settings import EvaluatorOptions


def score(
    run: RunSource,
    qrels: QrelsSource,
    measures: MeasureNames | None = None,
    *,
    ci: bool = False,
    confidence_level: float = 0.95,
    groups: Any = None,
    weights: Any = None,
    human_qrels: Any = None,
    **options: Unpack[EvaluatorOptions],
) -> Scores:
    """Score one run.

    Args:
        run: a path, a table or `{query: {document: score}}`.
        qrels: a path, a table, an ir_datasets id or collection, or `{query: {document: grade}}`.
        measures: names such as "nDCG@10". The default is the collection's official measures, or a general set.
        ci: add each mean's confidence interval, as `.ci`.
        confidence_level: of the intervals.
        groups: `{query: group}`, `{group: [query, ...]}` or a table; adds each group's means, as `.groups`.
        weights: `{query: weight}` or a table; the means and intervals are then weighted.
        human_qrels: people's judgments of a random few queries, where `qrels` are a model's. The means and intervals
            are then prediction-powered estimates of what people's judgments of all queries would give.
        **options: the scoring and reading options, and `strict` as for `Evaluator`.

    >>> score({"q1": {"a": 0.2, "b": 0.9}}, {"q1": {"a": 1}}, "RR").per_query
    {'q1': {'RR': 0.5}}
    """
    if human_qrels is not None:
        from evalkit.scoring.detailed import powered_scores

        if groups is not None or weights is not None:
            raise InputError("prediction-powered scores take no groups or weights; choose queries with --queries")
        return powered_scores(run, qrels, measures, human_qrels, confidence_level, dict(options))
    scores = evaluator.score(run, qrels, measures, **options)
    if not ci and groups is None and weights is None:
        return scores
    from evalkit.scoring.detailed import detail

    return detail(scores, ci=ci, confidence_level=confidence_level, groups=groups, weights=weights)
