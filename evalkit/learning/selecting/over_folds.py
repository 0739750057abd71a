"""LETOR's protocol: on each fold a model is trained, set on the validation part and scored on the test part."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evalkit.boards.board import Leaderboard
from evalkit.boards.entries import Entry
from evalkit.boards.standings import rank_entries
from evalkit.core.errors import InputError
from evalkit.core.ids import Ids
from evalkit.core.progress import progress
from evalkit.core.qrels import Qrels
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.core.run import Run
from evalkit.inputs.output import PathLike, check_output
from evalkit.learning.folds import Fold
from evalkit.learning.preparation import check_apart
from evalkit.learning.ranker import NO_PAIRS
from evalkit.learning.registry import make_ranker
from evalkit.learning.selecting.candidates import Candidates, best_first, try_model
from evalkit.measures import Measure
from evalkit.scoring.evaluator import Evaluator
from evalkit.stats.procedure import Procedure

BASELINE = "best-feature"


@dataclass(repr=False)
class FoldResults(Result):
    """A leaderboard over all folds' test queries.

    Attributes:
        board: the `Leaderboard`, which `save` makes a page of.
        folds: for each model and fold, the `settings` chosen, the `valid` value and the `test` summary.
        selected: the `models` that did best on each fold's validation queries, and their test `summary`.
        runs: each model's run of all test queries.
        qrels: the grades of those queries.

    The JSON has the keys of a leaderboard, and also `folds`, `fold_means` and `selected`.
    """

    board: Leaderboard
    folds: dict[str, list[dict[str, Any]]]
    selected: dict[str, Any]
    runs: dict[str, Run]
    qrels: Qrels
    notices: list[str]

    @property
    def fold_means(self) -> dict[str, dict[str, float]]:
        """The mean of the folds' summaries, as LETOR publishes it. The board's means count each query once."""
        return {model: _mean_of(folds) for model, folds in self.folds.items()}

    def to_dict(self) -> dict[str, Any]:
        own = {"fold_means": self.fold_means, "folds": self.folds, "selected": self.selected, "notices": self.notices}
        return self.board.to_dict() | own

    def to_table(self) -> Table:
        return self.board.to_table()

    def sections(self) -> list[Table | str]:
        label = self.board.measures[0]
        picked = (
            f"The model that wins each fold's validation queries scores {label} {self.selected['summary'][label]:.4f}."
        )
        return [*self.board.sections(), *[picked] * (len(self.folds) > 2)]


def run_folds(
    found: Candidates,
    folds: Iterable[Fold],
    measures: list[Measure],
    convention: str | None,
    tests: dict[str, Any],
    out: PathLike | None,
    force: bool,
    inputs: list[object],
) -> FoldResults:
    Procedure.chosen(tests)
    found.by_model.setdefault(BASELINE, [make_ranker(BASELINE, measure=measures[0].label, convention=convention)])
    files = {} if out is None else _output_files(Path(out), list(found.by_model), force, inputs)
    details: dict[str, list[dict[str, Any]]] = {model: [] for model in found.by_model}
    parts: dict[str, list[Run]] = {model: [] for model in found.by_model}
    judged, winners = [], []
    for number, (train, valid, test) in enumerate(folds, 1):
        found.notices.extend([*test.notices, *check_apart(train, test), *check_apart(valid, test)])
        judged.append(test.to_qrels())
        evaluator, best = Evaluator(judged[-1], measures, strict=False, convention=convention), []
        for model in progress(list(details), f"fold {number}"):
            if not (trials := try_model(found, model, train, valid, measures[0])):
                del details[model], parts[model]
                continue
            best.append(trials[0])
            parts[model].append(trials[0].ranker.rerank(test))
            details[model].append(trials[0].to_dict() | {"test": evaluator.score(parts[model][-1]).summary})
        winners.append(details[best_first(best, measures[0])[0].model][-1])

    ids = [query for part in judged for query in part.queries]
    are_distinct = len(set(ids)) == len(ids)
    qrels = Qrels.concatenate([_named_by_fold(each, number, are_distinct) for number, each in enumerate(judged, 1)])
    evaluator, runs, entries = Evaluator(qrels, measures, convention=convention), {}, []
    for model, own in parts.items():
        runs[model] = Run.concatenate([_named_by_fold(run, number, are_distinct) for number, run in enumerate(own, 1)])
        scores = evaluator.score(runs[model])
        entries.append(Entry(model, scores.summary, scores.queries, scores.values, notices=scores.notices))
    board = rank_entries(entries, title=f"{len(judged)} folds", measure=measures[0], **tests)
    if files:
        _write(runs, qrels, files, force)
    selected = {"models": [winner["model"] for winner in winners], "summary": _mean_of(winners)}
    # How many queries of each training part had no pair is not worth a line for each.
    notices = [text for text in dict.fromkeys([*found.notices, *board.notices]) if not text.endswith(NO_PAIRS)]
    return FoldResults(board, details, selected, runs, qrels, notices)


def _mean_of(folds: list[dict[str, Any]]) -> dict[str, float]:
    return {label: float(np.mean([fold["test"][label] for fold in folds])) for label in folds[0]["test"]}


def _named_by_fold(rows: Any, number: int, are_distinct: bool) -> Any:
    """Files that each count their queries from 1 would otherwise merge."""
    return rows if are_distinct else rows.replace(queries=Ids.from_strings([f"{number}/{id}" for id in rows.queries]))


def _output_files(folder: Path, models: list[str], force: bool, inputs: list[object]) -> dict[str, Path]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; with folds, the output is a folder of runs")
    files = {model: folder / (re.sub(r"[^\w.=@-]+", "_", model).strip("_").lower() + ".run") for model in models}
    if len(set(files.values())) < len(files):
        raise InputError("two of the models would be written to one file; name each once")
    files["qrels"] = folder / "qrels.txt"
    for path in files.values():
        check_output(path, force=force, inputs=inputs)
    return files


def _write(runs: dict[str, Run], qrels: Qrels, files: dict[str, Path], force: bool) -> None:
    from evalkit.runs.write import write_qrels, write_run

    write_qrels(qrels, files["qrels"], force=force)
    for model, run in runs.items():
        write_run(run, files[model], tag=files[model].stem, ties="file", force=force)
