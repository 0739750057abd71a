"""A run whose rows are counted as they are read, so that the vetoes cost no second reading."""

from collections.abc import Callable
from typing import TypeVar

from evalkit.core.errors import InputError, LimitError
from evalkit.core.origin import Origin
from evalkit.core.run import Run
from evalkit.core.stream import RunStream
from evalkit.inputs.vetoes import Claim, RunCounts, Veto, count_run, judge_run, total

R = TypeVar("R")


def oriented(run: Run, direction: str) -> Run:
    """The run with values that fall from best to worst, given what they mean."""
    if direction == "score":
        return run
    return run.replace(values=0.0 - run.values, scored=direction == "distance")


class VettedRun(RunStream):
    """`rows` with their numbers as they stand, which `claim` explains. A veto is raised once they are all read.

    `direction` is only a proposal until then: if the totals give another, the rows are read again. If `vetoes` is a
    list, they go there, the rows are read as they most likely were meant, and they keep their ranks.
    """

    vetoes: list[Veto] | None = None

    def __init__(self, rows: RunStream, claim: Claim, origin: Origin) -> None:
        self.name, self.notices, self.origin = rows.name, rows.notices, origin
        self.rows, self.claim, self.counts = rows, claim, RunCounts()
        self.direction = "score" if claim.meaning == "unnamed" else claim.meaning

    def load(self) -> Run:
        (run,) = self._read(lambda visit: [visit(self.rows.load())], lambda run: run)
        return run.replace(notices=self.notices, origin=self.origin)

    def map_blocks(self, function: Callable[[Run], R]) -> list[R]:
        return self._read(lambda visit: self.rows.map_blocks(visit), function)

    def recover(self) -> bool:
        """After an error: raise its deeper cause, or say whether another reading may do better."""
        return False

    def finish(self) -> None:
        """Once every row has been read."""

    def refuse(self, veto: Veto) -> None:
        if self.vetoes is None:
            raise veto
        if str(veto) not in map(str, self.vetoes):
            self.vetoes.append(veto)

    def _read(
        self,
        apply: Callable[[Callable[[Run], tuple[RunCounts, R]]], list[tuple[RunCounts, R]]],
        function: Callable[[Run], R],
    ) -> list[R]:
        def visit(run: Run) -> tuple[RunCounts, R]:
            counts = count_run(run, self.claim)
            if run.ranks is not None and self.vetoes is None:
                run = run.replace(ranks=None)
            return counts, function(oriented(run, self.direction))

        while True:
            try:
                outcomes = apply(visit)
            except InputError as error:
                if isinstance(error, LimitError) or not self.recover():
                    raise
                continue
            self.finish()
            self.counts = total(counts for counts, _ in outcomes)
            verdict = judge_run(self.name, self.counts, self.claim)
            if verdict.veto:
                self.refuse(verdict.veto)
            if (direction := (verdict.veto and verdict.veto.likely) or verdict.direction) == self.direction:
                break
            self.claim, self.direction = self.claim._replace(meaning=direction, is_stated=True), direction
        self.notices += [notice for notice in verdict.notices if notice not in self.notices]
        may_be_qrels = verdict.may_be_qrels or self.origin.may_be_qrels
        self.origin = self.origin._replace(direction=self.origin.direction or direction, may_be_qrels=may_be_qrels)
        return [result for _, result in outcomes]
