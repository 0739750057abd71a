"""Write the runs that a board file describes, on each of its collections."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from evalkit.comparing.board_plan import Part, Plan, Recipe, read_plan
from evalkit.core.errors import InputError, about, shown
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, declared, refuse_unused
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.inputs.options import QrelsReading
from evalkit.inputs.output import PathLike, check_output
from evalkit.learning.tuning.search_trials import ranker_trials
from evalkit.learning.tuning.tune import tune
from evalkit.retrieval.collections.collection import Collection, load_collection
from evalkit.retrieval.indexing import build_index
from evalkit.retrieval.options import Indexing, RankerSettings
from evalkit.retrieval.rankers import checked_settings, ranker_name
from evalkit.retrieval.searching import DEPTH, search
from evalkit.runs.cross_validation import FOLDS
from evalkit.runs.write import tag_for, write_run
from evalkit.scoring.settings import SettingOptions

# A board gives these to choose what is scored, and `tune` would take them for what is searched.
_OF_SCORING_ALONE = {"queries": None, "depth": None, "duplicates": None}


@dataclass(repr=False)
class BoardBaselines(Result):
    """Each of the `runs` has its `collection`, `run` and `file`, and if it was tuned the JSON of `tune` as `tuning`."""

    runs: list[dict[str, Any]]
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def to_table(self) -> Table:
        def tuning(row: dict[str, Any]) -> list[Any]:
            tuned = row["tuning"]
            return (
                [tuned["measure"], tuned["held_out"], tuned["optimistic"], tuned["best"]["name"]]
                if tuned
                else [None] * 4
            )

        columns = ["collection", "run", "file", "tuned on", "held out", "optimistic", "best"]
        return Table(columns, [[*(row[key] for key in columns[:3]), *tuning(row)] for row in self.runs])


@warns
def board_baselines(
    board: PathLike,
    *,
    depth: int = DEPTH,
    folds: int | None = None,
    seed: int = 0,
    force: bool = False,
    **options: Unpack[Indexing],
) -> BoardBaselines:
    """Write each run of a board file that has a `search` or a `tune` table. Each collection is indexed once.

    Args:
        depth: The most documents to a query.
        folds: Of the cross-validation, 5 by default. `seed` deals the queries into them.
        force: Replace runs that exist.
        **options: Those of `evalkit.build_index`.
    """
    indexing, plan = checked(Indexing, options), read_plan(board)
    if not plan.recipes:
        raise InputError(f'{board}: no run says how it is made; give one a key such as search = {{ ranker = "bm25" }}')
    if not any(recipe.is_tuned for recipe in plan.recipes.values()):
        refuse_unused({"folds": folds}, ["folds"], "is for the runs that are tuned, and there are none")
    calls: dict[str, dict[str, Any]] = {}
    for name, recipe in plan.recipes.items():
        with about(f"{board}: runs.{shown(name)}"):
            calls[name] = _keywords(recipe, plan.measures) | {"depth": depth}
            calls[name] |= {"folds": FOLDS if folds is None else folds, "seed": seed} if recipe.is_tuned else {}
    collections = dict(_collections(plan))
    inputs = [board, *_given_files(plan), *(file for each in collections.values() for file in each.inputs)]
    _check_outputs(plan, force, inputs)

    result = BoardBaselines([], [])
    for collection, found in collections.items():
        part, notices = plan.parts[collection], []
        with about(shown(collection)):
            index = build_index(found, **indexing)
            for name in (name for name in plan.recipes if name in part.runs):
                tuning, file = None, part.runs[name]
                keywords: dict[str, Any] = calls[name] | {"queries": found}
                if plan.recipes[name].is_tuned:
                    scoring = among(SettingOptions, part.options | _OF_SCORING_ALONE)
                    tuned = tune(index, **keywords, **scoring)
                    run, tuning, own = tuned.run, tuned.to_dict(), tuned.notices
                else:
                    run = search(index, **keywords)
                    own = run.notices
                write_run(run, file, tag=tag_for(run.name, file), ties="file", force=force, inputs=inputs)
                result.runs.append({"collection": collection, "run": name, "file": file, "tuning": tuning})
                notices += own
        result.notices += [f"{collection}: {text}" for text in dict.fromkeys(notices)]
    return result


def _keywords(recipe: Recipe, measures: Any) -> dict[str, Any]:
    """For `search` or `tune`, checked before any long work."""
    settings = {key.replace("-", "_"): value for key, value in recipe.settings.items()}
    ranker = ranker_name(settings.pop("ranker", "bm25"))
    first = measures if isinstance(measures, str) else next(iter(measures or ()), "nDCG@10")
    measure = settings.pop("measure", first) if recipe.is_tuned else None
    if unknown := settings.keys() - declared(RankerSettings).keys():
        raise InputError(f"{ranker} has no setting {shown(min(unknown))}")
    if not recipe.is_tuned:
        checked_settings(ranker, settings)
        return {"ranker": ranker, **settings}
    grid = {key: values if isinstance(values, list) else [values] for key, values in settings.items()}
    for trial in ranker_trials(ranker, grid):
        checked_settings(ranker, trial)
    return {"ranker": ranker, "grid": grid or None, "measure": measure}


def _collections(plan: Plan) -> Iterator[tuple[str, Collection]]:
    for name, part in plan.parts.items():
        if part.runs.keys() & plan.recipes.keys():
            with about(shown(name)):
                yield name, _collection(part)


def _collection(part: Part) -> Collection:
    reading: Mapping[str, Any] = among(QrelsReading, part.options)
    if part.collection is not None:
        return load_collection(part.collection, queries=part.topics, qrels=part.qrels, **reading)
    if os.path.isfile(part.qrels):
        raise InputError('has only qrels; name its documents too, as in { qrels = "qrels.txt", collection = "FOLDER" }')
    return load_collection(part.qrels, queries=part.topics, **reading)


def _given_files(plan: Plan) -> Iterator[Any]:
    for part in plan.parts.values():
        yield from (part.qrels, part.topics, *(run for name, run in part.runs.items() if name not in plan.recipes))


def _check_outputs(plan: Plan, force: bool, inputs: list[Any]) -> None:
    taken = {os.path.abspath(file) for file in inputs if isinstance(file, str)}
    for file in (run for part in plan.parts.values() for name, run in part.runs.items() if name in plan.recipes):
        check_output(file, force=force, inputs=inputs)
        if os.path.abspath(file) in taken:
            raise InputError(f"{file} would hold two runs; give each its own path")
        taken.add(os.path.abspath(file))
