"""Whole qrels are scored on, and a sample sheet is estimated from."""

from collections.abc import Iterator
from typing import Any

from evalkit.core.options import hint, refuse_unused
from evalkit.inputs.roles import SampleError
from evalkit.measures import MeasureNames
from evalkit.scoring.evaluator import Evaluator


def evaluator_of(qrels: Any, measures: MeasureNames | None, model_qrels: Any = None, **options: Any) -> Evaluator:
    """An `Evaluator`, which estimates if the qrels are a sample sheet."""
    measures = list(measures) if isinstance(measures, Iterator) else measures
    try:
        evaluator = Evaluator(qrels, measures, **options)
    except SampleError as sample:
        table = sample.table
    else:
        drawn = f"pool with {hint('method', 'sample')}"
        refuse_unused({"model_qrels": model_qrels}, ["model_qrels"], f"goes with a sample of people's labels; {drawn}")
        return evaluator
    from evalkit.scoring.sample_evaluator import SampleEvaluator

    return SampleEvaluator(table, measures, model_qrels, **options)
