"""Choose a model on validation queries, and test only the winner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from evalkit.core.errors import InputError, counted
from evalkit.core.options import among, declared, hint, refuse_unused
from evalkit.core.progress import progress
from evalkit.core.result_table import Styled, Table
from evalkit.core.results import Result
from evalkit.inputs.letor_files import input_files
from evalkit.inputs.output import PathLike
from evalkit.learning.folds import given_fold, named_folds
from evalkit.learning.options import SelectOptions
from evalkit.learning.preparation import check_apart
from evalkit.learning.ranker import Ranker
from evalkit.learning.selecting.candidates import Trial, best_first, candidates_of, try_model
from evalkit.learning.selecting.over_folds import FoldResults, run_folds
from evalkit.learning.target import check_fits, reported_measures
from evalkit.learning.training import check_ready
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.scores import Scores
from evalkit.stats.options import MethodOptions


@dataclass(repr=False)
class Selection(Result):
    """The `trials`, best first by `measure` on the validation queries, and the winner's `test` scores, if any.

    The JSON has `measure`, `winner`, `candidates`, `test` and `notices`. The winner and each candidate have a `model`,
    its `settings` and its `valid` value. `test` has each measure's value, or is null.
    """

    measure: str
    trials: list[Trial]
    test: Scores | None
    notices: list[str]

    @property
    def model(self) -> Ranker:
        """The winner, fitted on the training queries."""
        return self.trials[0].ranker

    def to_dict(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            "winner": self.trials[0].to_dict(),
            "candidates": [trial.to_dict() for trial in self.trials],
            "test": None if self.test is None else self.test.summary,
            "notices": self.notices,
        }

    def to_table(self) -> Table:
        test = {} if self.test is None else self.test.summary
        rows = [
            [
                Styled(self._label(trial.ranker), bold=not place),
                trial.valid,
                *(None if place else value for value in test.values()),
            ]
            for place, trial in enumerate(self.trials)
        ]
        return Table(["model", f"valid {self.measure}", *(f"test {label}" for label in test)], rows)

    def sections(self) -> list[Table | str]:
        table = self.to_table()
        trials = Table(table.columns[:2], [row[:2] for row in table.rows])
        if self.test is None:
            return [
                trials,
                "There are no test queries. The winner's validation value is too high, since it was picked.",
            ]
        tested = f"{self._label(self.model)} wins. On {counted(len(self.test.queries), 'test query', 'test queries')}:"
        return [trials, tested, Table(["measure", "value"], list(self.test.summary.items()))]

    def _label(self, ranker: Ranker) -> str:
        """A model's own measure tells it apart, unless it is the one that picks."""
        same = ["measure"] * (ranker.target.label == self.measure)
        return ranker.settled().label(without=[*same, "convention", "seed"])


def select(
    models: str | Ranker | Sequence[str | Ranker] = "all",
    *,
    train: Any = None,
    valid: Any = None,
    test_set: Any = None,
    dataset: Any = None,
    folds: PathLike | int | None = None,
    measures: str | Sequence[str] | None = None,
    grid: Mapping[str, Any] | None = None,
    convention: str | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **options: Unpack[SelectOptions],
) -> Selection | FoldResults:
    """Train several models and settings, pick on validation queries, and test the winner once.

    Args:
        models: names such as "ranksvm" or "listnet(hidden=16)", or "all".
        train, valid, test_set: LETOR files, `FeatureRows` or tuples (features, grades, queries). The last is optional.
        dataset: instead, all the rows, or a list of files, which are split 3:1:1 by query.
        folds: a folder of Fold1..5 or S1..S5, or with `dataset` a number. Every model is then tested on every fold, and
            the result is a `FoldResults` with a leaderboard.
        measures: the first picks; all are reported.
        grid: values to try, as in `{"lambda": [0.1, 0.01]}`, for the models that have the setting.
        out: the file for the winning model or, with `folds`, a folder for each model's run and the qrels.
        **options: the leaderboard's `test`, `correction`, `confidence_level` and `n_resamples`. Any other, such
            as `lambda_=[0.1, 0.01]`, is a part of `grid`.
    """
    settings: dict[str, Any] = {name: value for name, value in options.items() if name not in declared(MethodOptions)}
    if not isinstance(options.get("test"), str | None):
        raise InputError(f"test names the paired test; give the test queries as {hint('test_set')}")
    if measures is None:
        measures = settings.pop("measure", None)
    tests, grid = among(MethodOptions, options), {**(grid or {}), **settings}
    reported = reported_measures(measures, convention)
    measure = reported[0]
    shared = {"measure": None if measures is None else measure.label, "convention": convention, "seed": seed}
    inputs = input_files(train, valid, test_set, dataset)
    if folds is not None:
        if any(each is not None for each in (train, valid, test_set)):
            raise InputError("folds bring their own training, validation and test queries; leave out those files")
        found = candidates_of(models, grid, shared)
        parts = named_folds(folds, dataset, seed)
        return run_folds(found, parts, reported, convention, tests | {"seed": seed}, out, force, inputs)
    mix_up = f"; test queries are given as {hint('test_set')}" * ("test" in tests)
    refuse_unused(tests, tests, f"is only for the leaderboard of {hint('folds')}{mix_up}")
    found = candidates_of(models, grid, shared)
    for rankers in found.by_model.values():
        check_ready(rankers[0], out, force, inputs)
    train, valid, test = given_fold(train, valid, test_set, dataset, seed)
    if valid is None:
        raise InputError(f"give validation queries with {hint('valid')}, or files to split with {hint('dataset')}")
    check_fits(measure, valid)
    evaluator = None if test is None else Evaluator(test.to_qrels(), reported, convention=convention)
    if test is not None:
        found.notices.extend([*test.notices, *check_apart(train, test), *check_apart(valid, test)])

    trials = [
        trial
        for model in progress(found.by_model, "models")
        for trial in try_model(found, model, train, valid, measure)
    ]
    if not trials:
        raise InputError(found.notices[-1])
    trials = best_first(trials, measure)
    winner = trials[0].ranker
    scores = None if evaluator is None else evaluator.score(winner.rerank(test))
    if out is not None:
        winner.save(out, force=force, inputs=inputs)
    notices = [*found.notices, *winner.notices, *(() if scores is None else scores.notices)]
    return Selection(measure.label, trials, scores, list(dict.fromkeys(notices)))
