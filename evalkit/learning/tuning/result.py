"""The result of `evalkit.tune`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalkit.core.errors import counted
from evalkit.core.result_table import Cell, Table
from evalkit.core.results import Result
from evalkit.core.run import Run

_SHOWN = 5


class Trial(NamedTuple):
    """A run, or one combination of `settings`, with its `value` over all the judged queries."""

    name: str
    settings: dict[str, Any] | None
    value: float


class Fold(NamedTuple):
    """The `queries` that are ranked by the trial that is best on the others."""

    chosen: Trial
    queries: list[str]


@dataclass(repr=False)
class Tuned(Result):
    """A cross-validated run, and how it was chosen.

    Attributes:
        run: each judged query as its fold's choice ranks it, and any other as `best` does.
        held_out: that run's score, which is the one to report.
        optimistic: the score of `best`, on the very queries that chose it.
        best: the trial that is best on all judged queries, with its `name`, `settings` and `value`.
        trials: all of them, in the order tried.
        folds: each with its `queries` and the trial `chosen` without them.

    The JSON has these but `run`, and also `measure`, `queries`, `seed` and `notices`. CSV has every trial.
    """

    run: Run
    measure: str
    queries: int
    held_out: float
    best: Trial
    trials: list[Trial]
    folds: list[Fold]
    seed: int
    lower_is_better: bool
    notices: list[str]

    @property
    def optimistic(self) -> float:
        return self.best.value

    def to_dict(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            "queries": self.queries,
            "held_out": self.held_out,
            "optimistic": self.optimistic,
            "best": _plain(self.best),
            "trials": list(map(_plain, self.trials)),
            "folds": [{"chosen": fold.chosen.name, "queries": fold.queries} for fold in self.folds],
            "seed": self.seed,
            "notices": self.notices,
        }

    def to_table(self) -> Table:
        """Every trial in the order tried, and then the cross-validated run."""
        return self._table([*self._rows(), ["held out", self.held_out, None]])

    def sections(self) -> Sequence[Table | str]:
        sign = 1 if self.lower_is_better else -1
        order = sorted(range(len(self.trials)), key=lambda at: round(sign * self.trials[at].value, 9))
        every = self._rows()
        rows = [every[at] for place, at in enumerate(order) if place < _SHOWN or every[at][2]]
        tried = counted(len(self.trials), self._kind)
        return [
            self._table(rows),
            Table(["measure", "held out", "optimistic"], [[self.measure, self.held_out, self.optimistic]]),
            f"Report the held-out value: each of the {self.queries:,} judged queries is ranked by the best of {tried} "
            f"on the other {counted(len(self.folds) - 1, 'fold')}. The optimistic value is that of {self.best.name}, "
            "on the queries that chose it.",
        ]

    @property
    def _kind(self) -> str:
        return "run" if self.best.settings is None else "setting"

    def _rows(self) -> list[list[Cell]]:
        chosen = [fold.chosen.name for fold in self.folds]
        return [[trial.name, trial.value, chosen.count(trial.name)] for trial in self.trials]

    def _table(self, rows: list[list[Cell]]) -> Table:
        return Table([self._kind, self.measure, "folds won"], rows)


def _plain(trial: Trial) -> dict[str, Any]:
    return trial._asdict() | {"settings": _as_json(trial.settings)}


def _as_json(value: Any) -> Any:
    """A function's settings may be any objects."""
    if isinstance(value, dict):
        return {str(name): _as_json(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return value if isinstance(value, str | int | float | None) else str(getattr(value, "__name__", value))
