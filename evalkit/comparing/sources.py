"""From whatever a user gives a comparison to its per-query values."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from evalkit.comparing.baseline import Baseline
from evalkit.comparing.paired_values import PairedValues, from_matrix, from_scores, require_testable, require_two
from evalkit.comparing.topics import topics_to_show
from evalkit.core.errors import InputError, samples, shown
from evalkit.core.options import hint, refuse_unused
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.files import InputFile, in_encoding
from evalkit.inputs.run_names import name_runs
from evalkit.inputs.run_or_qrels import in_order
from evalkit.measures import MeasureNames
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.saved import SavedScores, is_saved
from evalkit.scoring.scores import Scores
from evalkit.scoring.settings import option_files
from evalkit.scoring.several_runs import common_evaluator, map_runs, require_means

_FIRST_RUN = Baseline()


def gather(
    runs: Any,
    qrels: Any,
    measures: MeasureNames | None,
    scores: Any,
    options: dict[str, Any],
    *,
    human_qrels: Any = None,
    with_texts: bool = False,
    topics: Any = None,
    baseline: Baseline = _FIRST_RUN,
    needs_two: bool = True,
) -> PairedValues:
    """The arguments are those of `compare`; `options` are those of `Evaluator`."""
    if (runs is None) == (scores is None) or (scores is not None and qrels is not None):
        raise InputError("give either runs and qrels, or a matrix of scores")
    if is_saved(qrels):
        # On the command line, the last of several saved scores stands where the qrels would.
        runs, qrels = [*(runs if isinstance(runs, list | tuple) else [runs]), qrels], None
    if qrels is not None:
        paired, collection = _from_runs(runs, qrels, measures, options, human_qrels, baseline, needs_two)
    else:
        # The encoding is also that of the matrix, the groups and the weights.
        unused = options | {"encoding": None, "human_qrels": human_qrels}
        refuse_unused(unused, unused, "does not apply to values that are already scored")
        matrix, collection = in_encoding(scores, options.get("encoding")), None
        paired = _from_results(runs, measures, baseline) if scores is None else from_matrix(matrix, measures, baseline)
    if with_texts:
        paired.texts = topics_to_show(topics, collection, paired.notices)
    return paired


def _from_runs(
    runs: Any,
    qrels: Any,
    measures: MeasureNames | None,
    options: dict[str, Any],
    human_qrels: Any,
    baseline: Baseline,
    needs_two: bool,
) -> tuple[PairedValues, Any]:
    runs, qrels, notices = runs_first(runs, qrels, options)
    others = [qrels, human_qrels, *option_files(options)]
    given = named = baseline.first(name_runs(runs, others, notices), runs, others)
    if needs_two:
        require_two(list(named), "; the qrels come after them")
    evaluator = common_evaluator(qrels, measures, estimates=True, **options)
    require_testable(evaluator.measures)
    require_means([] if human_qrels is None else evaluator.measures, "prediction-powered")
    if evaluator.sample and human_qrels is not None:
        raise InputError(f"{hint('human_qrels')} are whole queries, beside a model's qrels; a sample needs none")
    named = _rereadable(named)
    if human_qrels is not None and (saved := [name for name, run in named.items() if is_saved(run)]):
        raise InputError(f"{samples(saved)}: saved scores cannot be scored on {hint('human_qrels')}; give the run")
    paired = from_scores(_score(named, evaluator))
    paired.notices[:0] = notices
    paired.sources, paired.qrels = {name: run for name, run in given.items() if not is_saved(named[name])}, qrels
    if human_qrels is not None:
        paired = _with_human_sample(paired, named, evaluator, human_qrels)
    return paired, evaluator.qrels.dataset_id or qrels


def runs_first(runs: Any, qrels: Any, options: dict[str, Any]) -> tuple[Any, Any, list[str]]:
    """Put right the order of trec_eval, in which the qrels come first."""
    if is_saved(qrels):
        raise InputError("the last input holds saved scores, where the qrels belong; add the qrels after it")
    ends = (runs[0], qrels) if isinstance(runs, list | tuple) and runs else ()
    if not ends or not all(isinstance(end, str | os.PathLike) and os.path.isfile(end) for end in ends):
        return runs, qrels, []
    if is_saved(ends[0]) or not in_order(*ends, **options)[2]:
        return runs, qrels, []
    return [*runs[1:], qrels], runs[0], [f"the qrels come last; took {runs[0]} as the qrels"]


def _rereadable(named: Mapping[str, Any]) -> dict[str, Any]:
    """A run is looked into before it is read, which a pipe allows only through one InputFile."""
    files = {name: run for name, run in named.items() if isinstance(run, str | os.PathLike) and not is_dataset(run)}
    return {**named, **{name: InputFile(path) for name, path in files.items()}}


def _score(named: Mapping[str, Any], evaluator: Evaluator) -> dict[str, Scores]:
    def score(run: Any) -> Scores:
        scores = SavedScores(run).for_evaluator(evaluator) if is_saved(run) else evaluator.score(run)
        scores.coverage  # noqa: B018 - lets the ranking go before the next run is read
        return scores

    results, failures = map_runs(score, named)
    for name, cause in failures.items():
        is_named = isinstance(named[name], str | os.PathLike | InputFile) and not evaluator.sample
        raise InputError(cause if is_named else f"{name}: {cause}")
    return results


def _from_results(runs: Any, measures: MeasureNames | None, baseline: Baseline) -> PairedValues:
    """Of runs that were all scored before."""
    notices: list[str] = []
    named = _rereadable(baseline.first(name_runs(runs, notices=notices), runs))
    require_two(list(named))
    if measures is None and all(isinstance(each, Scores) for each in named.values()):
        return from_scores(named)
    if unscored := [name for name, each in named.items() if not is_saved(each)]:
        raise InputError(f"{shown(unscored[0])} is not a result of evalkit.score; to compare runs, give the qrels too")
    saved = {name: SavedScores(each, name) for name, each in named.items()}
    first, measures = next(iter(saved.values())), list(measures) if isinstance(measures, Iterator) else measures
    paired = from_scores({name: each.beside(first, measures) for name, each in saved.items()})
    paired.notices[:0] = notices
    return paired


def _with_human_sample(
    model: PairedValues, named: Mapping[str, Any], evaluator: Evaluator, human_qrels: Any
) -> PairedValues:
    from evalkit.scoring.human_sample import HumanSample

    sample = HumanSample(human_qrels, evaluator, model.queries)
    scored = _score(named, sample.evaluator)
    for name, scores in scored.items():
        sample.require_coverage(named[name], scores, name)
    human = from_scores(scored)
    predictions = {label: sample.split(values) for label, values in model.values.items()}
    notices = [*model.notices, *sample.notices]
    return replace(model, queries=human.queries, values=human.values, predictions=predictions, notices=notices)
