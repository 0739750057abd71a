"""Runs that compete for each fold. Only the rankings that currently lead are kept."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.origin import MADE
from evalkit.core.run import Run
from evalkit.learning.tuning.result import Fold, Trial, Tuned
from evalkit.runs.cross_validation import Choice
from evalkit.runs.write import settled
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.several_runs import merge_notices


class Entry(NamedTuple):
    """A run with its values on the dealt queries."""

    run: Run
    values: Floats
    notices: list[str]


class Contest:
    """`evaluator` has one measure and scores loaded runs. `dealt` are those of its queries that go into the folds."""

    def __init__(self, evaluator: Evaluator, dealt: Ints, folds: int, seed: int, originals: Ints | None = None) -> None:
        self.evaluator, self.measure, self._dealt, self._seed = evaluator, evaluator.measures[0], dealt, seed
        self._queries = evaluator.qrels.queries.take(evaluator.query_numbers[dealt])
        self._numbers = IdIndex(self._queries)
        self._choice = Choice(self._queries, self.measure, folds, seed, originals)
        self._leaders = np.zeros(self._choice.splits, np.int64)
        self._parts: dict[int, Run] = {}
        self._means: list[float] = []
        self._notices: list[list[str]] = []
        self._is_contested, self._first = False, np.zeros(0)

    def entry(self, run: Run) -> Entry:
        """Can be made on any thread."""
        judged = self.evaluator.judge(run)
        return Entry(run, self.measure(judged.ranking)[self._dealt], judged.notices)

    def enter(self, entry: Entry) -> None:
        self._notices.append(entry.notices)
        self.keep(entry.run, self.offer(entry.values[None]))

    def offer(self, values: Floats) -> Bools:
        """The splits that one of these trials now leads. Their rankings are to be given to `keep`."""
        winners, leads = self._choice.offer(values)
        self._leaders[leads] = len(self._means) + winners[leads]
        self._first = self._first if self._means else values[0]
        self._is_contested |= bool((values != self._first).any())
        count = len(self.evaluator.query_numbers)
        self._means += [self.measure.summarise(row) * (len(row) / count) for row in values]
        return leads

    def splits_of(self, queries: Ids) -> Ints:
        """Each query's fold. One that is in none gets the last split, which holds out nothing."""
        return np.append(self._choice.fold, self._choice.splits - 1)[self._numbers.find(queries)]

    def leaders(self) -> dict[int, Bools]:
        """The trials that lead, each with its splits."""
        return {trial: self._leaders == trial for trial in np.unique(self._leaders).tolist()}

    def keep(self, run: Run, wanted: Bools) -> None:
        splits = self.splits_of(run.queries)
        for split in wanted.nonzero()[0].tolist():
            self._parts[split] = run.select(((splits == split) & (run.sizes > 0)).nonzero()[0]).compact()

    def result(self, trials: Sequence[tuple[str, Mapping[str, Any] | None]], name: str, notices: list[str]) -> Tuned:
        tried = [
            Trial(label, None if settings is None else dict(settings), mean)
            for (label, settings), mean in zip(trials, self._means, strict=True)
        ]
        if not self._is_contested:
            if not self._first.any():
                raise InputError(
                    f"every trial has {self.measure.label} 0 on {self.evaluator.qrels.name}; nothing to tune"
                )
            notices = [
                *notices,
                f"all trials have the same {self.measure.label} on every query, so the first is chosen",
            ]
        run = self._joined(name)
        scores = self.evaluator.score(run)
        *chosen, best = (tried[leader] for leader in self._leaders)
        folds = [Fold(trial, self._queries.take(self._choice.fold == at).tolist()) for at, trial in enumerate(chosen)]
        of_runs = merge_notices({trial.name: each for trial, each in zip(tried, self._notices, strict=False)})
        notices = list(dict.fromkeys([*notices, *(of_runs or scores.notices)]))
        label, is_lower = self.measure.label, self.measure.definition.lower_is_better
        held_out = scores.summary[label]
        return Tuned(run, label, scores.counts.scored, held_out, best, tried, folds, self._seed, is_lower, notices)

    def _joined(self, name: str) -> Run:
        """In rank order, with the judged queries first and in the order of the qrels."""
        ties = "file" if self.evaluator.settings.ties == "file" else "id"
        parts = [settled(part, self.evaluator.settings.duplicates, ties) for part in self._parts.values() if len(part)]
        if not parts:
            raise InputError("no fold's choice ranks any of that fold's queries")
        if len({part.span_names for part in parts}) > 1:
            raise InputError("some of the chosen runs have spans or pages and others do not, so they cannot be one run")
        # Of how a part was read, only this still holds: that its ids are texts.
        origin = next((part.origin._replace(calls=None) for part in parts if part.origin.has_only_texts), MADE)
        plain = [
            Run(part.queries, part.offsets, part.docs, part.scores).replace(details=part.details) for part in parts
        ]
        whole = Run.concatenate(plain).replace(name=name, origin=origin)
        places = self._numbers.find(whole.queries)
        return whole.select(np.where(places < 0, len(self._queries), places).argsort(kind="stable"))
