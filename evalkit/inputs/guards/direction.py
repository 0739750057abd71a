"""Which way a run's numbers go. Ranks or distances taken for scores would turn every ranking upside down."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.core.run import Run
from evalkit.core.stream import Piece, RunStream
from evalkit.inputs.cells import Cells
from evalkit.inputs.roles import Roles

R = TypeVar("R")

# How often numbers must rise from row to row, with never a fall, to be taken for distances. A list promises an order.
# A table's rows may be in none, and a few then rise by chance. The members of a JSON object promise nothing.
FEWEST_RISES, FEWEST_RISES_IN_TABLES, FEWEST_RISES_IN_OBJECTS = 2, 4, 10


def as_ordered_by(run: Run, meaning: str) -> Run:
    """The run with values that fall from best to worst, given what they mean."""
    if meaning in ("score", "unnamed"):
        return run
    return run.replace(values=0.0 - run.values, scored=meaning == "distance")


def counts_up(values: Floats, offsets: Ints) -> Bools:
    """For each row, whether its query's values go 0, 1, 2 or 1, 2, 3 at that row."""
    sizes = segments.sizes_of(offsets)
    first = values[offsets[:-1][sizes > 0]] == 1
    is_counted: Bools = values == segments.positions(offsets) + first.repeat(sizes[sizes > 0])
    return is_counted


class DirectionError(InputError):
    """`likely` is the value of `rank_by` that the numbers suggest."""

    likely = "score"


def _refusal(message: str, likely: str) -> DirectionError:
    error = DirectionError(f"{message} (rank_by= in Python)")
    error.likely = likely
    return error


def upside_down(name: str, meaning: str, along: str) -> InputError:
    if meaning == "distance":
        cause, fix = f"the distances fall {along} throughout, as scores do", "score if the highest is best"
    else:
        cause, fix = f"the scores rise {along} throughout, as distances do", "distance if the lowest is best"
    other = "distance if the lowest" if meaning == "distance" else "score if the highest"
    return _refusal(f"{name}: {cause}; use --rank-by {fix}, or --rank-by {other} is", fix.split()[0])


class RankTrend:
    """Whether a score ever falls, or rises, from one rank to the next."""

    has_fall = has_rise = False

    def observe(self, cells: Cells, roles: Roles, column: str, meaning: str) -> None:
        try:
            ranks = cells.numbers(roles.rank or "")
        except InputError:
            self.has_fall = True  # A column that holds no ranks has no say.
            return
        queries, offsets = cells.stretches(roles.query)
        rows = np.arange(len(cells))
        grouped = Run.from_groups(queries, offsets, Ids(queries.data, rows, rows), ranks, lines=rows)
        scores = cells.numbers(column, allow_infinite=True)[grouped.lines] * (-1 if meaning == "distance" else 1)
        self.observe_grouped(scores, grouped.values, grouped.offsets)

    def observe_grouped(self, scores: Floats, ranks: Floats, offsets: Ints) -> None:
        order = segments.order_descending(-ranks, offsets)
        scores, ranks = (each if order is None else each[order] for each in (scores, ranks))
        is_later = segments.steps(ranks, offsets, np.greater)
        # Threads only ever set these.
        if (is_later & segments.steps(scores, offsets, np.less)).any():
            self.has_fall = True
        if (is_later & segments.steps(scores, offsets, np.greater)).any():
            self.has_rise = True


class RankedScores(RunStream):
    """Scores beside a rank column, which is what shows that they are distances."""

    def __init__(
        self, name: str, pieces: Callable[[], Iterable[Piece]], notices: list[str], trend: RankTrend, meaning: str
    ) -> None:
        super().__init__(name, pieces, notices)
        self._trend, self._meaning = trend, meaning

    def load(self) -> Run:
        return self._verified(super().load())

    def map_blocks(self, function: Callable[[Run], R]) -> list[R]:
        return self._verified(super().map_blocks(function))

    def _verified(self, result: R) -> R:
        if self._trend.has_rise and not self._trend.has_fall:
            raise upside_down(self.name, self._meaning, "with the rank")
        return result


class _Facts(NamedTuple):
    """About whole queries, with their rows as in the input. `miscount` says where they first fail to count up."""

    rises: int = 0
    falls: int = 0
    are_distinct_whole: bool = False
    are_permutations: bool = False
    miscount: str = ""


class UnrankedValues(RunStream):
    """Numbers with no rank beside them. Unnamed ones are ranks if they count up in every query, and else scores.

    The first block decides, so that the file is read once, and all the others have to bear that out.
    """

    def __init__(
        self,
        name: str,
        pieces: Callable[[], Iterable[Piece]],
        notices: list[str],
        meaning: str,
        fewest_rises: int,
        may_be_ranks: bool = False,
    ) -> None:
        super().__init__(name, pieces, notices)
        self._fewest_rises, self._may_be_ranks = fewest_rises, may_be_ranks
        if meaning == "unnamed":
            first = next((run for run in (piece() for piece in pieces()) if len(run)), None)
            if first is not None and counts_up(first.values, first.offsets).all():
                meaning = "rank"
        self.meaning = meaning

    def load(self) -> Run:
        run = super().load()
        self._verify([self._facts(run)])
        return self._ordered(run)

    def map_blocks(self, function: Callable[[Run], R]) -> list[R]:
        outcomes = super().map_blocks(lambda run: (self._facts(run), function(self._ordered(run))))
        self._verify([facts for facts, _ in outcomes])
        return [result for _, result in outcomes]

    def _ordered(self, run: Run) -> Run:
        return as_ordered_by(run, "rank") if self.meaning == "rank" else run

    def _facts(self, run: Run) -> _Facts:
        values, offsets = run.values, run.offsets
        if self.meaning == "rank":
            if (is_counted := counts_up(values, offsets)).all():
                return _Facts()
            row = int(is_counted.argmin())
            return _Facts(
                miscount=f"query {shown(run.query_of(row))}" + ("" if run.lines is None else f", line {run.lines[row]}")
            )
        if not run.scored:
            return _Facts()
        rises, falls = (int(np.count_nonzero(segments.steps(values, offsets, step))) for step in (np.greater, np.less))
        if not self._may_be_ranks or (values < 0).any() or (np.floor(values) != values).any():
            return _Facts(rises, falls)
        rising = -segments.sorted_descending(-values, offsets)
        return _Facts(
            rises, falls, not segments.steps(rising, offsets, np.equal).any(), bool(counts_up(rising, offsets).all())
        )

    def _verify(self, facts: Sequence[_Facts]) -> None:
        rises, falls = sum(each.rises for each in facts), sum(each.falls for each in facts)
        doubt = next((f"it counts up at first, but not in {each.miscount}" for each in facts if each.miscount), "")
        counts_down = falls and all(each.are_permutations for each in facts)
        if (rises or counts_down) and all(each.are_distinct_whole for each in facts):
            doubt = "it holds distinct whole numbers that do not count up from 0 or 1 in every query"
        if doubt:
            fix = "use --rank-by rank if the lowest is best, or --rank-by score if the highest is"
            raise _refusal(f"{self.name}: the third column could be a rank or a score: {doubt}; {fix}", "rank")
        if falls or rises < min(self._fewest_rises, FEWEST_RISES):
            return
        refusal = upside_down(self.name, self.meaning, "from row to row")
        if rises >= self._fewest_rises:
            raise refusal
        if str(refusal) not in self.notices:
            self.notices.append(str(refusal))
