"""`evalkit.score`. Start-up is most of a small run's time, so what the extras need is imported only for them."""

from collections.abc import Mapping
from typing import Any, Unpack

from evalkit.core.errors import InputError
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, defaults, hint, refuse_unused
from evalkit.inputs.run_or_qrels import in_order
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.measures import MeasureNames
from evalkit.scoring.gate_options import LocalScoreOptions
from evalkit.scoring.scores import Scores
from evalkit.scoring.settings import EvaluatorOptions, ScoreOptions, StrataOptions, score_options
from evalkit.scoring.whole_or_sample import evaluator_of


@warns
def score(
    run: RunSource,
    qrels: QrelsSource,
    measures: MeasureNames | None = None,
    **options: Unpack[LocalScoreOptions],
) -> Scores:
    """Score one run.

    Args:
        run: a path, a table or `{query: {document: score}}`.
        qrels: a path, a table, an ir_datasets id or collection, or `{query: {document: grade}}`.
        measures: names such as "nDCG@10". The default is the collection's official measures, or a general set.
        **options: `ci=True` adds each mean's interval, as `.ci`. `groups` is `{query: group}`, `{group: [query, ...]}`
            or a table, and adds each group's means, as `.groups`. `weights` is `{query: weight}` or a table.
            With `human_qrels`, the means and intervals estimate what people's judgments of all queries would give.
            If the qrels are a sample sheet, the values are estimates with a `.judging_ci`, which `model_qrels` narrow.
            `require`, such as "nDCG@10>=0.7" or a list of those, sets a gate, which decides `passed`.

    >>> score({"q1": {"a": 0.2, "b": 0.9}}, {"q1": {"a": 1}}, "RR").per_query
    {'q1': {'RR': 0.5}}
    """
    checked(LocalScoreOptions, options)
    required = options.pop("require", None)
    if required is None:
        return _score(run, qrels, measures, options)
    from evalkit.scoring.requirements import gated, read_requirements, with_required

    requirements = read_requirements(required)
    scores = _score(run, qrels, with_required(measures, requirements), options)
    if scores.sample:
        raise InputError(f"{hint('require')} would pass or fail on an estimate; look at its judging interval instead")
    return gated(scores, requirements)


def _plain(run: Any, qrels: Any, measures: MeasureNames | None, model_qrels: Any, options: dict[str, Any]) -> Scores:
    run, qrels, notices = in_order(run, qrels, **options)
    scores = evaluator_of(qrels, measures, model_qrels, **options).score(run)
    scores.notices[:0] = notices
    return scores


def _score(run: RunSource, qrels: QrelsSource, measures: MeasureNames | None, options: Mapping[str, Any]) -> Scores:
    given, model_qrels = score_options(among(ScoreOptions, options)), options.get("model_qrels")
    scoring = among(EvaluatorOptions, given)
    if not given.get("ci") and not among(StrataOptions, given):
        return _plain(run, qrels, measures, model_qrels, scoring)
    from evalkit.scoring.detailed_scores import detail, powered_scores
    from evalkit.scoring.estimated_scores import NOT_FOR_SAMPLES, EstimatedScores
    from evalkit.stats.hypotheses import significance_level

    details = {name: value for name, value in given.items() if name not in scoring}
    if "human_qrels" in details:
        refuse_unused(options, ["model_qrels"], f"does not go with {hint('human_qrels')}")
        level = (defaults(ScoreOptions) | details)["confidence_level"]
        return powered_scores(run, qrels, measures, details["human_qrels"], level, scoring)
    scores = _plain(run, qrels, measures, model_qrels, scoring)
    if not isinstance(scores, EstimatedScores):
        return detail(scores, encoding=given.get("encoding"), **details)
    refuse_unused(details, ["groups", "weights"], NOT_FOR_SAMPLES)
    scores.shows_ci, scores.confidence_level = True, (defaults(ScoreOptions) | details)["confidence_level"]
    significance_level(scores.confidence_level)
    return scores
