"""Choose among settings or runs so that the result can be reported: no query's own judgments choose its ranking."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from evalkit.comparing.sources import runs_first
from evalkit.core.errors import InputError, require_count
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, declared, hint, refuse_unused
from evalkit.core.parallel import map_ahead
from evalkit.core.progress import progress
from evalkit.inputs.load import load_run
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.run_names import name_runs
from evalkit.inputs.source_types import QrelsSource
from evalkit.inputs.vetoes import among_runs
from evalkit.learning.grids import Grid, combinations, label
from evalkit.learning.tuning.contest import Contest, Entry
from evalkit.learning.tuning.result import Trial, Tuned
from evalkit.retrieval.options import Extras, Indexing, TaskOptions
from evalkit.runs.cross_validation import FOLDS, tuned_measure
from evalkit.runs.write import check_tag, tag_for, write_run
from evalkit.scoring.measure_choice import reads_groups
from evalkit.scoring.settings import RUN_ONLY, ScoringOptions, SettingOptions, option_files
from evalkit.scoring.several_runs import common_evaluator


class TuneOptions(ScoringOptions, Extras, Indexing, total=False):
    """With a collection, `queries` are those to search with."""


@warns
def tune(
    source: Any,
    qrels: QrelsSource | None = None,
    measure: str | None = None,
    *,
    ranker: str | None = None,
    grid: Grid | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    out: PathLike | None = None,
    tag: str | None = None,
    force: bool = False,
    **options: Unpack[TuneOptions],
) -> Tuned:
    """Rank each query by the setting or run that is best on the other folds.

    Args:
        source: Runs, as files, folders, patterns or `{name: run}`. Or a function, which is called once with each
            combination of `grid` as keywords and returns a run. Or, with `ranker` or `grid`, a collection to search.
        qrels: The judgments. A collection may have its own.
        measure: What to choose by; by default the collection's first official measure, or nDCG@10.
        ranker: One of `evalkit.search`; by default `bm25`.
        grid: `{setting: [value, ...]}`, or a list of such grids. A ranker has a usual one. Of trials that are equally
            good on the other folds, the earliest is chosen.
        folds: Into how many the judged queries are dealt, by `seed`.
        out: A file to write the run to, with `tag` in its last column.
        **options: Those of `evalkit.score`. With a collection, also those of `evalkit.load_collection` and
            `evalkit.build_index`; `queries` and `depth` are then as in `evalkit.search`.

    >>> runs = {"old": {"q1": ["a", "b"], "q2": ["a", "b"]}, "new": {"q1": ["b", "a"], "q2": ["b", "a"]}}
    >>> tuned = tune(runs, {"q1": {"a": 1}, "q2": {"b": 1}}, "RR")
    >>> tuned.optimistic, tuned.held_out
    (0.75, 0.5)
    """
    given = checked(TuneOptions, options)
    require_count("the number of folds", folds, least=2)
    if out is None:
        refuse_unused({"tag": tag}, ["tag"], f"is for the file; name one with {hint('out')}")

    def guard(*sources: Any) -> None:
        inputs.extend(sources)
        if out is not None:
            check_output(out, force=force, inputs=inputs)
            check_tag(out, tag)

    inputs: list[Any] = [qrels, *option_files(given)]
    if not callable(source) and (ranker is not None or grid is not None):
        tuned = _of_collection(source, qrels, measure, ranker or "bm25", grid, folds, seed, given, guard)
    else:
        only_collections = [name for name in declared(TuneOptions) if name not in declared(ScoringOptions)]
        refuse_unused(given | {"ranker": ranker}, ["ranker", *only_collections], "is for a collection that is searched")
        if qrels is None:
            raise InputError(f"give the qrels after the runs; or to search a collection, {hint('ranker', 'bm25')}")
        tuned = _of_runs(source, qrels, measure, grid, folds, seed, given, guard)
    tuned.notices += _edge_notices(tuned.trials, tuned.best)
    if out is not None:
        # The run is in rank order already.
        write_run(tuned.run, out, tag=tag or tag_for(tuned.run.name, out), ties="file", force=force, inputs=inputs)
    return tuned


def _of_runs(
    source: Any,
    qrels: Any,
    measure: str | None,
    grid: Grid | None,
    folds: int,
    seed: int,
    given: Mapping[str, Any],
    guard: Callable[..., None],
) -> Tuned:
    notices: list[str] = []
    if callable(source):
        if grid is None:
            raise InputError(f"give the function's keywords and their values to try with {hint('grid')}")
        named: dict[str, Any] = _labelled(combinations(grid))
        guard()
    else:
        source, qrels, notices = runs_first(source, qrels, dict(given))
        named = name_runs(source, [qrels, *option_files(given)], notices)
        guard(*named.values())
    evaluator = common_evaluator(qrels, measure, **given)
    if len(named) < 2:
        raise InputError("tuning needs at least 2 runs to choose from")
    tuned_measure(evaluator, measure is not None)
    contest = Contest(evaluator.of_loaded_runs(), np.arange(len(evaluator.query_numbers)), folds, seed)

    def entry(name: str) -> Entry:
        run = load_run(source(**named[name]) if callable(source) else named[name], **evaluator.reading.options("run"))
        return contest.entry(run.replace(name=name) if run.name == "run" else run)

    with among_runs(len(named)):
        # A user's function is called in the user's thread.
        for each in progress((map if callable(source) else map_ahead)(entry, named), "tuning", len(named)):
            contest.enter(each)
    return contest.result([(name, named[name] if callable(source) else None) for name in named], "tuned", notices)


def _of_collection(
    source: Any,
    qrels: Any,
    measure: str | None,
    ranker: str,
    grid: Grid | None,
    folds: int,
    seed: int,
    given: Mapping[str, Any],
    guard: Callable[..., None],
) -> Tuned:
    from evalkit.learning.tuning.search_trials import ranker_trials, search_contest
    from evalkit.retrieval.indexing import open_task, split_options
    from evalkit.retrieval.rankers import checked_settings, ranker_name, refuse_unused_links
    from evalkit.retrieval.searching import DEPTH

    refuse_unused(given, [*RUN_ONLY, "duplicates"], "is for runs, and here a collection is searched")
    ranker = ranker_name(ranker)
    refuse_unused_links(ranker, given)
    named = _labelled(ranker_trials(ranker, grid))
    trials = [checked_settings(ranker, settings) for settings in named.values()]
    found, index_options = split_options(source, among(TaskOptions, {**given, "qrels": qrels}))
    guard(*found.inputs, given.get("stopwords"))
    if found.judgments is None:
        raise InputError(f"{found.name} has no qrels to tune on; give them with {hint('qrels')}")
    scoring = among(SettingOptions, {**given, "queries": None, "depth": None})
    if reads_groups(found.judgments, measure, scoring):
        evaluator = common_evaluator(found.qrels, measure, **scoring, **found.reading.options("qrels")).of_loaded_runs()
    else:
        evaluator = common_evaluator(found.judgments, measure, **scoring)
    tuned_measure(evaluator, measure is not None)
    task = open_task(found, index_options)
    contest = search_contest(task, ranker, trials, evaluator, given.get("depth", DEPTH), folds, seed)
    return contest.result(list(named.items()), f"{ranker}-tuned", task.notices)


def _labelled(trials: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    named: dict[str, dict[str, Any]] = {}
    for number, settings in enumerate(trials, 1):
        name = label(settings)
        named[f"{name} ({number})" if name in named else name] = settings
    if len(named) < 2:
        raise InputError("tuning needs at least 2 combinations of settings to choose from")
    return named


def _edge_notices(trials: Sequence[Trial], best: Trial) -> list[str]:
    """Where a better value may lie outside the grid. 0 and 1 are where most settings end."""
    notices = []
    for name, value in (best.settings or {}).items():
        tried = [(each.settings[name], each.value) for each in trials if each.settings and name in each.settings]
        if not all(type(each) in (int, float) for each, _ in tried) or value in (0, 1):
            continue
        others = {each for each, _ in tried} - {value}
        if len(others) > 1 and all(each == value or score != best.value for each, score in tried):
            for end, word, further in (min, "lowest", "lower"), (max, "highest", "higher"):
                if value == end(value, *others):
                    notices.append(f"the best {name}, {value:g}, is the {word} tried; a {further} one may be better")
    return notices
