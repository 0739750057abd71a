"""Every known measure and spelling. The files of `families/` fill it, and so can a user's code or package."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from importlib import import_module
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from evalkit.core.arrays import Array
from evalkit.core.discovery import import_modules
from evalkit.core.errors import InputError, require_choice, shown
from evalkit.measures.sets import SETS

Formula: TypeAlias = Callable[..., Array]
Aggregate: TypeAlias = Literal["mean", "sum", "geometric"]
QrelsKind: TypeAlias = Literal["plain", "subtopics", "groups", "preferences"]
Reads: TypeAlias = Literal["ranking", "spans", "latency"]
# Reads what trec_eval writes after a dot, or returns None to leave it for a list of cutoffs.
SuffixReader: TypeAlias = Callable[[str], dict[str, Any] | None]
F = TypeVar("F", bound=Formula)

REQUIRED = inspect.Parameter.empty
ENTRY_POINTS = "evalkit.measures"
_FAMILIES = "evalkit.measures.families"
# Most commands need no other file, and start-up is most of a small run's time.
COMMON_FAMILIES = ("average_precision", "dcg", "incomplete", "precision")


class Definition:
    """A formula under a name. Its signature declares its parameters: `k` is the cutoff, `rel` the threshold."""

    # See `measure` for what these mean.
    aggregate: Aggregate
    rises_with_grade: bool
    averages_ties: bool
    adds_up: bool
    lower_is_better: bool
    reveals_judged: bool
    bounds: tuple[float, float]
    qrels: QrelsKind
    reads: Reads = "ranking"
    has_direction: bool = True
    at: str
    suffix: SuffixReader | None
    cutoff_refusal: str

    def __init__(self, name: str, formula: Formula, **traits: Any) -> None:
        self.name, self.formula = name, formula
        # What it is called when no cutoff follows, which differs where the bare name is one of trec_eval's lists.
        self.uncut_name = name
        self.is_built_in = _is_built_in(formula)
        vars(self).update(traits)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Each parameter's default, or REQUIRED. Every measure takes `judged_only`, which its formula never sees."""
        _, *parameters = inspect.signature(self.formula).parameters.values()
        return {parameter.name: parameter.default for parameter in parameters} | {"judged_only": False}

    @property
    def description(self) -> str:
        return inspect.getdoc(self.formula) or ""


class Spelling(NamedTuple):
    """A word for a measure, with parameters that the word implies.

    `cutoffs` makes it one of trec_eval's lists: `P.5,10` is `P_5` and `P_10`, and the bare word is these cutoffs.
    """

    word: str
    definition: Definition
    parameters: Mapping[str, Any]
    cutoffs: Sequence[float] = ()


_DEFINITIONS: dict[str, Definition] = {}
_SPELLINGS: dict[str, list[Spelling]] = {}


def measure(
    name: str,
    *,
    aliases: Sequence[str] = (),
    aggregate: Aggregate = "mean",
    rises_with_grade: bool = False,
    averages_ties: bool = False,
    adds_up: bool = False,
    lower_is_better: bool | None = None,
    reveals_judged: bool = False,
    bounds: tuple[float, float] | None = None,
    qrels: QrelsKind = "plain",
    reads: Reads = "ranking",
    at: str = "k",
    suffix: SuffixReader | None = None,
    cutoff_refusal: str = "",
) -> Callable[[F], F]:
    """Register a function from a `JudgedRanking` to one value per query. Its other parameters are the measure's.

    Args:
        name: what users write. It and the `aliases` must be new in any letter case.
        aggregate: how the queries' values become the summary: "mean", "sum" for counts, or "geometric".
        rises_with_grade: moving a higher grade above a lower one never lowers it, so the best and the worst order of
            tied scores bound it.
        averages_ties: it is linear in the methods of `ranking.hits(rel)` and in `ranking.discounted`, and uses no
            other rank, so it has an exact mean over the orders of tied scores.
        adds_up: it is a sum over the relevant documents retrieved, and no document's term depends on those below
            it, so `explain` can give each one's part.
        lower_is_better: True or False. Without it or `rises_with_grade`, a gate asks for the direction, and
            comparisons say only higher and lower.
        reveals_judged: it tells how much of a run is judged, so a board with hidden qrels must not show it.
        bounds: the lowest and highest value, which limit confidence intervals. Your measure has none by default,
            and a built-in one has (0, 1).
        qrels: "subtopics", "groups" or "preferences" if it reads the qrels' second column, as a rule through
            `evalkit.measures.groups.by_group(ranking)`.
        reads: "latency" if it reads `ranking.latency`, and "spans" if it needs qrels that mark answers in documents.
        at: the parameter that `@` sets.
        suffix: reads parameters in trec_eval's form, such as the `0.5` of `set_F.0.5`.
        cutoff_refusal: what to tell a user who gives a cutoff to a measure without one.

    For example:

        @measure("Found")
        def found(ranking, k: int | None = None, rel: float = 1):
            return ranking.hits(rel).count(k)
    """
    if not isinstance(name, str):
        raise TypeError('a measure needs a name, as in @measure("Found")')
    require_choice("aggregate", aggregate, ("mean", "sum", "geometric"))
    require_choice("kind of qrels", qrels, ("plain", "subtopics", "groups", "preferences"))

    def register(formula: F) -> F:
        if not _is_built_in(formula):
            _make_room(name, aliases, formula)
        _DEFINITIONS[name] = Definition(
            name,
            formula,
            aggregate=aggregate,
            rises_with_grade=rises_with_grade,
            averages_ties=averages_ties,
            adds_up=adds_up,
            lower_is_better=bool(lower_is_better),
            has_direction=_is_built_in(formula) or rises_with_grade or lower_is_better is not None,
            reads=reads,
            reveals_judged=reveals_judged,
            bounds=bounds or ((0, 1) if _is_built_in(formula) else (-math.inf, math.inf)),
            qrels=qrels,
            at=at,
            suffix=suffix,
            cutoff_refusal=cutoff_refusal,
        )
        for word in (name, *aliases):
            spelling(word, name)
        return formula

    return register


def spelling(word: str, name: str, *, cutoffs: Sequence[float] = (), **parameters: Any) -> Spelling:
    known = _SPELLINGS.setdefault(word.lower(), [])
    known.append(Spelling(word, _DEFINITIONS[name], parameters, cutoffs))
    return known[-1]


def definitions() -> Mapping[str, Definition]:
    """Every measure, by its name. After the first call, no name makes the registry import anything."""
    spellings()
    return _DEFINITIONS


def spellings() -> Mapping[str, Sequence[Spelling]]:
    """By their words in lower case."""
    _load_families()
    load_packages()
    return _SPELLINGS


def spellings_of(word: str) -> Sequence[Spelling]:
    """Those that are `word` in any letter case. Imports no more than it takes to find them."""
    for load in (_load_common_families, _load_families, load_packages):
        load()
        if found := _SPELLINGS.get(word.lower()):
            return found
    return ()


@cache
def load_packages() -> list[str]:
    """Import the measures of installed packages. Says which could not be, as one must not hide all the others."""
    from importlib.metadata import entry_points

    failures = []
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:
            failures.append(f"the measures of {entry.value} could not be loaded: {error}")
    return failures


@cache
def _load_common_families() -> None:
    for family in COMMON_FAMILIES:
        import_module(f"{_FAMILIES}.{family}")


@cache
def _load_families() -> None:
    import_modules(_FAMILIES)


def _is_built_in(formula: Formula) -> bool:
    return formula.__module__.startswith(_FAMILIES)


def _make_room(name: str, aliases: Sequence[str], formula: Formula) -> None:
    """Refuse words that are taken. A module may replace its own measure, as when a notebook's cell runs again."""
    _load_families()
    earlier = _DEFINITIONS.get(name)
    replaced = earlier if earlier and earlier.formula.__module__ == formula.__module__ else None
    for word in (name, *aliases):
        if not re.fullmatch(r"[^\W\d](?:[^\W_]|_(?!\d))*", word):
            raise InputError(f"{shown(word)} cannot name a measure: use letters, digits and _, with no digit after _")
        if word.lower() in SETS or any(each.definition is not replaced for each in _SPELLINGS.get(word.lower(), ())):
            raise InputError(f"the name {word} is taken by another measure")
    for word in [word for word, known in _SPELLINGS.items() if known[0].definition is replaced]:
        del _SPELLINGS[word]
