"""Score many runs against one `Evaluator`, over one set of queries."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from evalkit.core.errors import InputError, counted, samples
from evalkit.core.notices import prefixed
from evalkit.core.options import hint
from evalkit.core.parallel import map_ahead
from evalkit.core.progress import progress
from evalkit.inputs.vetoes import among_runs
from evalkit.measures import Measure, MeasureNames
from evalkit.scoring.conventions import CONVENTIONS
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.scores import Scores
from evalkit.scoring.whole_or_sample import evaluator_of

R = TypeVar("R")


class ScoredRuns(NamedTuple):
    """`scores` and `failures` are by name, in the order given. A failure is the message that says why."""

    scores: dict[str, Scores]
    failures: dict[str, str]
    notices: list[str]


def common_evaluator(
    qrels: Any, measures: MeasureNames | None = None, *, estimates: bool = False, **options: Any
) -> Evaluator:
    """An `Evaluator` whose queries come from the qrels or the user, never from a run, whatever the convention.

    A sample is refused, unless the caller takes `estimates` and allows for their error.
    """
    if isinstance(qrels, Evaluator) and (measures is not None or options):
        raise InputError("an Evaluator has its own measures and settings; give those to it instead")
    convention = CONVENTIONS.get(options.get("convention") or "default")
    if options.get("queries") is None and convention and convention.settings.get("queries") == "shared":
        options["queries"] = "judged"
    make = evaluator_of if estimates else Evaluator
    evaluator = qrels if isinstance(qrels, Evaluator) else make(qrels, measures, **options)
    if evaluator.settings.queries == "shared":
        raise InputError(
            "runs cannot be compared on the queries that each happens to hold: leaving out hard ones would pay; "
            "the queries are judged, or a file or list of ids"
        )
    if evaluator.reading.failed == "skip":
        raise InputError(
            "runs cannot be compared on the queries that each answered: failing on hard ones would pay; "
            f"use {hint('failed', 'zero')}, or list the queries with {hint('queries', 'FILE')} beside it"
        )
    return evaluator


def require_means(measures: Sequence[Measure], purpose: str) -> None:
    for measure in measures:
        if not measure.is_mean:
            raise InputError(
                f"{measure.label} is not a mean over queries, so it cannot be {purpose}; "
                "choose a measure that is, such as AP or nDCG@10"
            )


def map_runs(function: Callable[[Any], R], runs: Mapping[str, Any]) -> tuple[dict[str, R], dict[str, str]]:
    """`function` of each named run, on all cores; and for each run that it refuses, the cause."""

    def attempt(run: Any) -> R | InputError:
        try:
            return function(run)
        except InputError as error:
            # A fresh error holds no traceback, and so none of the run's arrays.
            return InputError(str(error))

    with among_runs(len(runs)):
        outcomes = dict(zip(runs, progress(map_ahead(attempt, runs.values()), "scoring", len(runs)), strict=True))
    results = {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, InputError)}
    return results, {name: str(outcome) for name, outcome in outcomes.items() if name not in results}


def score_runs(runs: Mapping[str, Any], evaluator: Evaluator) -> ScoredRuns:
    """Score what `name_runs` gives. A broken run does not stop the others."""

    def score(run: Any) -> Scores:
        scores = evaluator.score(run)
        scores.coverage  # noqa: B018 - lets the ranking go
        return scores

    scores, failures = map_runs(score, runs)
    return ScoredRuns(scores, failures, merge_notices({name: each.notices for name, each in scores.items()}))


def merge_notices(notices: Mapping[str, Sequence[str]]) -> list[str]:
    """Each notice once, with the runs that it is about unless that is all of them."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, texts in notices.items():
        for text in dict.fromkeys(texts):
            names[text].append(name)

    def about(some: list[str]) -> str:
        return samples(some) + (f" ({counted(len(some), 'run')})" if len(some) > 3 else "")

    return [text if len(some) == len(notices) else prefixed(f"{about(some)}: ", text) for text, some in names.items()]
