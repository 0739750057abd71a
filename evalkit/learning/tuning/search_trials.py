"""Try a grid of a ranker's settings on a collection, which is indexed once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError, shown
from evalkit.core.id_index import IdIndex
from evalkit.core.options import declared
from evalkit.core.parallel import map_ahead
from evalkit.core.progress import progress
from evalkit.learning.grids import Grid, combinations
from evalkit.learning.tuning.contest import Contest
from evalkit.retrieval.indexing import Task
from evalkit.retrieval.options import RankerSettings
from evalkit.retrieval.rankers import RANKERS, model_of, settings_of
from evalkit.retrieval.searching import rank, top_run
from evalkit.retrieval.sweep import repays, sweep
from evalkit.scoring.evaluator import Evaluator


def ranker_trials(ranker: str, grid: Grid | None) -> list[dict[str, Any]]:
    """The combinations of a grid whose names may have hyphens, or of the ranker's own."""
    if not grid and not (grid := RANKERS[ranker].grid):
        raise InputError(f"{ranker} has no usual settings to try; give some, or take bm25, ql, rm3 or rocchio-prf")
    trials = []
    for given in combinations(grid):
        trials.append({str(name).replace("-", "_"): value for name, value in given.items()})
        if len(trials[-1]) < len(given):
            raise InputError("a setting is given twice")
        if unknown := trials[-1].keys() - declared(RankerSettings).keys():
            known = ", ".join(settings_of(ranker)).replace("_", "-") or "none"
            raise InputError(f"{ranker} has no setting {shown(min(unknown))}; it has {known}")
    return trials


def search_contest(
    task: Task,
    ranker: str,
    trials: Sequence[Mapping[str, Any]],
    evaluator: Evaluator,
    depth: int,
    folds: int,
    seed: int,
) -> Contest:
    """The folds are those of `baselines`: of the judged queries that have a term, with twins as one."""
    task.require_relevant_documents()
    numbers = IdIndex(task.queries).find(evaluator.qrels.queries.take(evaluator.query_numbers))
    has_terms = segments.sizes_of(task.counts.offsets) > 0
    if not len(dealt := np.append(has_terms, False)[numbers].nonzero()[0]):
        raise InputError(f"{task.collection.name}: no query that {evaluator.qrels.name} judges retrieves any document")
    judged, in_task = task.select(numbers[dealt]), numbers[dealt].argsort()
    twins = in_task[judged.select(in_task).twins()][segments.inverse(in_task)]
    contest = Contest(evaluator, dealt, folds, seed, twins)
    # Making the models refuses a value out of range before the work starts.
    models = [model_of(task.index, ranker, settings) for settings in trials]
    if ranker in ("bm25", "ql") and repays(judged, len(trials), depth):
        contest.offer(sweep(judged, models, evaluator, depth))
        splits = contest.splits_of(task.queries)
        for trial, led in contest.leaders().items():
            if len(wanted := (led[splits] & has_terms).nonzero()[0]):
                part = task.select(wanted)
                contest.keep(top_run(part, models[trial], part.counts, depth), led)
    else:
        entries = map_ahead(lambda settings: contest.entry(rank(task, ranker, depth, settings)), trials)
        for entry in progress(entries, "tuning", len(trials)):
            contest.enter(entry._replace(notices=[]))
    return contest
