"""Where an input's numbers contradict what its format, names and options say.

A veto is a few counts that add up over blocks of whole queries, and a verdict on their totals. So it sees every row,
and files, objects, the server and Spark all come to the same verdict.
"""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.context import holding
from evalkit.core.errors import InputError, counted, shown
from evalkit.core.notices import Shareable
from evalkit.core.options import hint
from evalkit.core.origin import Origin
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.column_names import ROLES, among, key

C = TypeVar("C", bound=tuple[int | str, ...])
_LIKE_A_START = re.compile("start|begin|offset|span|^from")

# From this many steps on, a pattern in the numbers is no accident.
MANY_STEPS = 8
_NEARLY_ALL = 0.95
_TOP_GRADE = 10
_YEAR, _TIMESTAMP = 1900, 1e8
ARE_SEVERAL: ContextVar[bool] = ContextVar("are_several", default=False)


class Veto(InputError):
    """`kind` is what `check` calls it, and `likely` the direction that the numbers suggest."""

    def __init__(self, message: str, kind: str = "direction", likely: str | None = None) -> None:
        super().__init__(message)
        self.kind, self.likely = kind, likely


def among_runs(count: int) -> AbstractContextManager[None]:
    """Where one option serves several runs, it may be meant for only some, so it does not vouch for their distances."""
    return holding(ARE_SEVERAL, count > 1)


def mixed_directions(name: str) -> Veto:
    fix = f"leave it out, and first pass each run of distances through convert with {hint('rank_by', 'distance')}"
    return Veto(f"{name}: its numbers fall as scores do, but {hint('rank_by')} holds for every run; {fix}")


def total(parts: Iterable[C]) -> C:
    """Counts are added, and of the examples one is kept."""
    first, *others = parts
    if not others:
        return first
    columns = zip(first, *others, strict=True)
    return type(first)(*(max(each) if isinstance(each[0], str) else sum(each) for each in columns))  # type: ignore[arg-type]


class Claim(NamedTuple):
    """What format, names and options say of a run's numbers.

    Attributes:
        meaning: `score`, `distance`, `rank`, `file` for a bare order, `unnamed`, or `either` of the first two.
        column: the one that orders the run, if any.
        is_stated: the user has said so, and nothing is vetoed.
        is_shared: the user has said so of several runs at once.
        is_directed: a client has looked at the direction, and only that.
        is_run: the columns can only be a run's.
        is_in_order: the format lists each ranking best first, whatever its scores do.
        has_ranks: false where the user has called other numbers ranks, which they then must look like.
        rank_place: the rank's column, where only its place says that it is one.
        needs_counted_ranks: the layout is known by nothing but ranks that count up.
    """

    meaning: str = "score"
    column: str | None = None
    is_stated: bool = False
    is_shared: bool = False
    is_directed: bool = False
    is_run: bool = False
    is_in_order: bool = False
    has_ranks: bool = True
    rank_place: int = 0
    needs_counted_ranks: bool = False


class RunCounts(NamedTuple):
    """A step goes from one row of a query to the next.

    From `ranks_not_counting_up` to `odd_ranks`, it only matters whether a count is zero. `steps` are counted only among
    whole numbers.
    """

    rises: int = 0
    falls: int = 0
    ranked_rises: int = 0
    ranks_not_counting_up: int = 0
    fractions: int = 0
    above_grades: int = 0
    above_one: int = 0
    not_counting_up: int = 0
    not_counting_down: int = 0
    not_ending_at_one: int = 0
    odd_ranks: int = 0
    steps: int = 0
    example: str = ""


class Verdict(NamedTuple):
    direction: str
    veto: Veto | None = None
    notices: tuple[str, ...] = ()
    may_be_qrels: bool = False


def count_run(run: Run, claim: Claim) -> RunCounts:
    """Of whole queries with their numbers as they were read."""
    values, offsets, ranks = run.values, run.offsets, run.ranks
    if claim.is_stated or claim.meaning == "file" or not len(run):
        return RunCounts()
    if claim.meaning == "rank":
        fractions = _count(np.floor(values) != values)
        return RunCounts(odd_ranks=_odd_ranks(values) if fractions and claim.has_ranks else fractions)
    counts = count_numbers(values, offsets, ranks, claim)
    if claim.meaning == "unnamed" and not counts.fractions and (row := _first_miscount(values, offsets)) is not None:
        line = "" if run.lines is None else f", line {run.lines[row]}"
        counts = counts._replace(example=f"query {shown(run.query_of(row))}{line}")
    return counts


def count_numbers(values: Floats, offsets: Ints, ranks: Array | None, claim: Claim) -> RunCounts:
    """Where two rows differ in rank, the ranks say which is further down the ranking. Elsewhere their order does."""
    if not len(values):
        return RunCounts()
    worse, better = (np.greater, np.less) if claim.meaning == "distance" else (np.less, np.greater)
    rises, falls, ranked_rises = segments.steps(values, offsets, better), segments.steps(values, offsets, worse), 0
    if ranks is not None:
        if _count(upward := segments.steps(ranks, offsets, np.less)):
            rises, falls = np.where(upward, falls, rises), np.where(upward, rises, falls)
        if _count(rises):
            ranked_rises = _count(rises & (upward | segments.steps(ranks, offsets, np.greater)))
    miscounted = ranks is not None and claim.needs_counted_ranks and not counts_up(ranks, offsets)
    # One fraction settles all that is asked of whole numbers, and most runs start with one.
    if not float(values[0]).is_integer() or _count(np.floor(values) != values):
        return RunCounts(_count(rises), _count(falls), ranked_rises, miscounted, 1, 1, 1, 1, 1, 1)
    ends, low, high = offsets[1:][offsets[1:] != offsets[:-1]], values.min(), values.max()
    is_counting_up, last = counts_up(values, offsets), values[ends - 1]
    if ranks is None or not is_counting_up:
        ranks = values[:0]  # They matter only if the two columns may be in each other's places.
    return RunCounts(
        _count(rises),
        _count(falls),
        ranked_rises,
        ranks_not_counting_up=miscounted or (len(ranks) > 0 and not counts_up(ranks, offsets)),
        above_grades=int(max(-low, high) > _TOP_GRADE),
        above_one=int(low < 0 or high > 1),
        not_counting_up=not is_counting_up,
        not_counting_down=_count(_missteps(values, offsets, -1)),
        not_ending_at_one=_count((last != 0) & (last != 1)),
        odd_ranks=_count(np.floor(ranks) < ranks),
        steps=len(values) - len(ends),
    )


def judge_run(name: str, counts: RunCounts, claim: Claim) -> Verdict:
    """An unnamed third column holds scores if it has a fraction. Whole numbers are ranks if they count up in every
    query. They are scores if they never rise and do not count down to 0 or 1. Anything else is refused.
    """
    meaning = claim.meaning
    if claim.is_stated or meaning == "file":
        return Verdict(meaning)
    if meaning == "rank":
        if not counts.odd_ranks:
            return Verdict(meaning)
        fix = f"use {hint('run_columns', f'score={claim.column}')} if the highest is best, or {_lowest('rank')}"
        if not claim.has_ranks:
            fix = direction_hints()
        return Verdict(meaning, Veto(f"{name}: the ranks are fractions, as scores are; {fix}", likely="score"))
    if claim.is_in_order:
        return Verdict("file" if counts.rises else meaning)
    if veto := _misplaced_ranks(name, counts, claim):
        return Verdict(meaning, veto)
    if meaning == "unnamed":
        if not counts.not_counting_up:
            return Verdict("rank")
        meaning, may_be_reversed = "score", counts.steps and not (counts.not_counting_down or counts.not_ending_at_one)
        if not counts.fractions and (counts.rises or may_be_reversed):
            cause = f"the third column could be a rank or a score: it holds whole numbers, which in {counts.example}"
            fix = f"use {_lowest('rank')}, or {_highest()}"
            return Verdict(meaning, Veto(f"{name}: {cause} do not count up; {fix}", likely="rank"))
    is_countdown = counts.steps and counts.above_one and not counts.not_counting_down
    may_be_qrels = meaning == "score" and not (claim.is_run or counts.above_grades or is_countdown)
    verdict = Verdict(meaning) if claim.is_directed else _direction(name, counts, meaning, claim.is_shared)
    return verdict._replace(may_be_qrels=may_be_qrels)


def _misplaced_ranks(name: str, counts: RunCounts, claim: Claim) -> Veto | None:
    """With no header, a run is refused if its scores count up like ranks while its ranks do not."""
    if not claim.rank_place or not counts.ranks_not_counting_up:
        return None
    if not counts.not_counting_up and (counts.odd_ranks or counts.steps >= MANY_STEPS):
        cause = f"column {claim.rank_place + 1} should hold the scores, but counts up like ranks"
        return Veto(
            f"{name}: {cause}; say which is the score, as in {hint('run_columns', f'score={claim.rank_place}')}"
        )
    if claim.needs_counted_ranks:
        cause = "has no header, and is not query, document, rank and score, since its third column does not count up"
        return Veto(f"{name}: {cause}; say which is which, as in {hint('run_columns', 'query=1,doc=2,score=4')}")
    return None


def _direction(name: str, counts: RunCounts, meaning: str, is_shared: bool) -> Verdict:
    """Scores should fall down a ranking. A run is upside down if {_NEARLY_ALL:.0%} of the steps that change the score
    raise it. It is then refused if it has ranks or at least {MANY_STEPS} such steps, and otherwise it gets a notice.
    """
    if not counts.rises:
        return Verdict(meaning)
    if counts.rises < _NEARLY_ALL * (counts.rises + counts.falls):
        places = counted(counts.ranked_rises, "place")
        fix = f"the {meaning}s decide, unless you use {hint('rank_by', 'rank')}"
        notice = Shareable(f"{name}: the ranks disagree with the {meaning}s in {places}; {fix}")
        return Verdict(meaning, notices=(notice,) if counts.ranked_rises else ())
    other = "score" if meaning == "distance" else "distance"
    move, along = (
        "fall" if meaning == "distance" else "rise",
        "with the rank" if counts.ranked_rises else "from row to row",
    )
    fixes = {"score": _highest(), "distance": _lowest("distance")}
    text = f"{name}: the {meaning}s {move} {along}, as {other}s do; use {fixes[other]}, or {fixes[meaning]}"
    text += "; that holds for every run, and convert applies it to one" * ARE_SEVERAL.get()
    veto = mixed_directions(name) if is_shared else Veto(text, likely=other)
    if counts.ranked_rises or counts.rises >= MANY_STEPS:
        return Verdict(meaning, veto)
    return Verdict(meaning, notices=(Shareable(str(veto)),))


def direction_hints() -> str:
    return f"use {_lowest('distance')}, or {_highest()}"


def _highest() -> str:
    return f"{hint('rank_by', 'score')} if the highest is best"


def _lowest(meaning: str) -> str:
    return f"{hint('rank_by', meaning)} if the lowest is best"


class GradeCounts(NamedTuple):
    rows: int = 0
    steps: int = 0
    ties: int = 0
    unlike_grades: int = 0
    above_one: int = 0


def count_grades(qrels: Qrels) -> GradeCounts:
    grades, offsets = qrels.grades, qrels.offsets
    ties = _count(segments.steps(segments.sorted_descending(grades, offsets), offsets, np.equal))
    unlike = _count((np.floor(grades) != grades) | (np.abs(grades) > _TOP_GRADE))
    return GradeCounts(len(grades), len(grades) - _count(qrels.sizes), ties, unlike, _count(grades > 1))


def veto_swapped(run_name: str, qrels_name: str, counts: GradeCounts) -> None:
    """If the columns show that the qrels came first, the two files are swapped, with a notice. Where columns cannot
    show it, as in dicts, a run whose scores are small whole numbers is refused if the grades are mostly fractions or
    large numbers, or if they never tie.

    Call it for a run that `may_be_qrels`.
    """
    never_tie = not counts.ties and counts.steps >= MANY_STEPS and counts.above_one
    if never_tie or 2 * counts.unlike_grades > counts.rows:
        sign = "numbers that never tie" if never_tie else "fractions or large numbers"
        raise Veto(
            f"the run comes first, but {run_name} has small whole numbers like grades and {qrels_name} has {sign} "
            f"like scores; swap them, or if they are right use {hint('rank_by', 'score')}"
        )


def veto_timestamps(qrels: Qrels, may_be_ratings: bool = False) -> None:
    """A grade the size of a timestamp is refused. Four unnamed columns with no `0` in second place may be `user item
    rating time`, so there a grade of {_YEAR} or more is refused too.
    """
    origin, grades = qrels.origin, qrels.grades
    if "grade" in origin.chosen or not (_YEAR if may_be_ratings else _TIMESTAMP) <= grades.max(initial=0) < np.inf:
        return
    row, column = int(grades.argmax()), origin.columns.get("grade")
    if column == "4":
        ids = {role: origin.columns[role] if role in origin.chosen else it for role, it in (("query", 1), ("doc", 2))}
        ratings = hint("qrels_columns", "query={query},doc={doc},grade=3".format(**ids))
        fix = f"for ratings with their times, use {ratings}"
        fix += f", or else {hint('qrels_columns', 'grade=4')}" * bool(grades.max() < _TIMESTAMP)
    elif column:
        none, named = (hint("qrels_columns", f"grade={each}") for each in ("none", column))
        fix = f"use {none} if every document listed is relevant, or {named} if these are the grades"
    else:
        fix = "leave the grades out if every document listed is relevant, or scale them down"
    raise Veto(str(qrels.refusal(row, f"the grade {qrels.grades[row]:.0f} is the size of a timestamp; {fix}")))


def veto_unread_parts(run_name: str, run: Origin, qrels_name: str, qrels: Origin) -> None:
    """If both the run and the qrels have a column such as `page` or `chunk`, you must say whether it is part of the id,
    by naming `doc`. Otherwise a hit on the wrong page would count as relevant.
    """
    if "doc" in (*run.chosen, *qrels.chosen):
        return
    if run.has_only_texts:
        fix = f"name its ids with {hint('run_columns', 'doc=COLUMN')}, or if {qrels_name} has texts too, "
        raise Veto(f"{run_name} has texts but no ids; {fix}use {hint('match', 'text')}")
    if "first_page" in run.columns and (page := _parts(qrels)[0]) and "match" not in qrels.options:
        fix = f"use {hint('match', 'page')}, or for whole documents {hint('match', 'id')}"
        raise Veto(f"{run_name} has ranges of pages, and {qrels_name} has the column {shown(page)}; {fix}")
    starts = [name for name in qrels.unread if _LIKE_A_START.search(key(name))]
    if "start" in run.columns and starts and "match" not in qrels.options:
        columns = hint("qrels_columns", f"start={starts[0]},end=COLUMN")
        fix = f"if it starts a span, use {columns}, or for whole documents {hint('match', 'id')}"
        raise Veto(f"{run_name} has spans, and {qrels_name} has the column {shown(starts[0])}; {fix}")
    for kind, (ours, theirs) in enumerate(zip(_parts(run), _parts(qrels), strict=True)):
        if ours and theirs:
            docs = run.columns["doc"], qrels.columns["doc"]
            both = hint("run_columns", f"doc={docs[0]}+{ours}"), hint("qrels_columns", f"doc={docs[1]}+{theirs}")
            raise Veto(
                f"{run_name} and {qrels_name} both have the column {shown(ours)}; if it is part of a document's id, "
                f"use {' and '.join(both)}, and if not, use {hint('run_columns', f'doc={docs[0]}')}"
                + f"; for chunks that may share a page, use {hint('match', 'page')}"
                * (kind == 0)
            )


def _parts(origin: Origin) -> list[str | None]:
    """For each kind of part, a path to it that is not read."""
    paths = {path.rpartition(".")[2]: path for path in origin.unread}
    kinds = (among(paths, "part", tiers=slice(tier, tier + 1)) for tier in range(len(ROLES["part"])))
    return [paths[names[0]] if names else None for names in kinds]


def may_be_one_table(run: Origin, qrels: Origin) -> bool:
    """One table is refused as both the run and the qrels if both would read the same columns while it has others,
    because every ranking would be perfect.

    To score bare qrels against themselves is no slip.
    """
    if run.columns.get("doc", "") != qrels.columns.get("doc") or {"doc", "grade"} & set(qrels.chosen):
        return False
    grade, score = qrels.columns.get("grade"), run.columns.get("score")
    has_more = bool(set(run.unread) & set(qrels.unread)) or (grade or "").endswith(".score")
    return grade in (None, score) and has_more


def one_table(name: str, qrels: Origin) -> Veto:
    """For such a pair whose rows and numbers are the same."""
    column = shown(qrels.columns.get("grade") or qrels.columns["doc"])
    return Veto(
        f"{name}: {column} would be read as both the run and the qrels, which makes every ranking perfect; name the "
        f"judgments with {hint('qrels_columns', 'doc=COLUMN')} or {hint('qrels_columns', 'grade=COLUMN')}"
    )


def counts_up(values: Array, offsets: Ints) -> bool:
    """Whether each query's values go 0, 1, 2 or 1, 2, 3."""
    firsts = values[offsets[:-1][offsets[1:] != offsets[:-1]]]
    return not _count((firsts != 0) & (firsts != 1)) and not _count(_missteps(values, offsets, 1))


def _missteps(values: Array, offsets: Ints, step: int) -> Array:
    differs = np.zeros(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1] + step, out=differs[1:-1])
    differs[offsets] = False
    return differs[:-1]


def _first_miscount(values: Floats, offsets: Ints) -> int | None:
    is_wrong, starts = _missteps(values, offsets, 1), offsets[:-1][offsets[1:] != offsets[:-1]]
    is_wrong[starts] = (values[starts] != 0) & (values[starts] != 1)
    return int(is_wrong.argmax()) if _count(is_wrong) else None


def _odd_ranks(ranks: Floats) -> int:
    """Ranks that order a run must be whole numbers. A half, such as 1.5, is allowed for tied documents."""
    return _count((np.floor(ranks) != ranks) & ((ranks < 1) | (np.floor(2 * ranks) != 2 * ranks)))


def _count(values: Array) -> int:
    return int(np.count_nonzero(values))
