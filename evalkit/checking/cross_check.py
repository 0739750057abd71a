"""Score again with pytrec_eval, and compare query by query."""

from types import ModuleType
from typing import Any

import numpy as np

from evalkit.checking.kinds import CROSS_CHECK_TOLERANCE
from evalkit.checking.problems import Problems
from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, counted, samples
from evalkit.core.options import hint
from evalkit.core.run import Run
from evalkit.measures import Measure
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.order import ranked
from evalkit.scoring.prepare import exclusions_of, prepare

# Each measure's name in pytrec_eval, without a cutoff and with one.
_NAMES = {
    "nDCG": ("ndcg", "ndcg_cut"),
    "AP": ("map", "map_cut"),
    "RR": ("recip_rank", "recip_rank"),
    "P": ("", "P"),
    "R": ("set_recall", "recall"),
    "Success": ("", "success"),
    "Rprec": ("Rprec", ""),
    "Bpref": ("bpref", ""),
    "infAP": ("infAP", ""),
}


def import_peer() -> ModuleType:
    try:
        import pytrec_eval
    except ImportError:
        raise InputError(f"{hint('cross_check')} needs pytrec_eval: pip install pytrec-eval-terrier") from None
    if pytrec_eval.__name__ != "pytrec_eval":
        raise InputError("evalkit stands in for pytrec_eval in this process, so it would be checked against itself")
    peer: ModuleType = pytrec_eval
    return peer


def cross_check(
    run: Run, evaluator: Evaluator, options: dict[str, Any], problems: Problems, notices: list[str]
) -> dict[str, dict[str, float]]:
    """Each measure's two means, over the queries that both tools score."""
    settings, qrels = evaluator.settings, evaluator.qrels
    measures = [measure for measure in evaluator.measures if _peer_name(measure)]
    if others := [measure.label for measure in evaluator.measures if not _peer_name(measure)]:
        notices.append(f"not cross-checked, as pytrec_eval has nothing just like it: {samples(others, 10)}")
    if not measures or (qrels.grades % 1).any() or np.abs(qrels.grades).max() > 1e4:
        cause = "takes only small whole grades" if measures else "has none of these measures"
        raise InputError(f"nothing to cross-check: pytrec_eval {cause}")

    given = prepare(run, settings, exclusions_of(qrels, settings))
    if settings.depth is not None:
        given = ranked(given, depth=settings.depth, precision=settings.precision)
    wanted = set(evaluator.queries)
    grades = {query: {doc: int(grade) for doc, grade in docs.items()} for query, docs in qrels.to_dict().items()}
    # pytrec_eval can crash on an empty ranking, and on a query with only negative grades.
    rankings = {q: docs for q, docs in given.to_dict().items() if docs and q in wanted and max(grades[q].values()) >= 0}
    if not (queries := list(rankings)):
        raise InputError("nothing to cross-check: pytrec_eval can score none of the queries")

    def our_values(**changes: Any) -> dict[str, dict[str, float]]:
        return Evaluator(qrels, measures, **options | changes).score(run).per_query

    ours, as_peer = our_values(), our_values(precision="float32", ties="id")
    compared = {}
    for measure in measures:
        label = measure.label
        theirs = _peer_values(measure, {query: grades[query] for query in queries}, rankings, settings.judged_only)
        mine, alike = (np.array([values[query][label] for query in queries]) for values in (ours, as_peer))
        gaps = np.abs(mine - theirs)
        compared[label] = {
            "evalkit": float(mine.mean()),
            "pytrec_eval": float(theirs.mean()),
            "largest_difference": float(gaps.max()),
        }
        if differing := [queries[index] for index in np.flatnonzero(gaps > CROSS_CHECK_TOLERANCE)]:
            is_explained = np.abs(alike - theirs).max() <= CROSS_CHECK_TOLERANCE
            where = f"{counted(len(differing), 'query', 'queries')} ({samples(differing)})"
            why = (
                f"; it agrees with float32 scores and ties by id, as in {hint('convention', 'trec_eval9')}"
                if is_explained
                else ""
            )
            cause = f"{label} differs from pytrec_eval's by up to {gaps.max():.2g} on {where}{why}"
            problems.add("warning" if is_explained else "error", "cross-check", run.name, cause)
    return compared


def _peer_name(measure: Measure) -> str:
    defaults = measure.definition.defaults
    changed = {name for name, value in measure.parameters.items() if value != defaults.get(name)}
    level = 1 if measure.threshold is None else measure.threshold
    if not changed <= {"k", "rel", "judged_only"} or level % 1 or level < 1:
        return ""
    cutoff = measure.parameters.get("k")
    name = _NAMES.get(measure.definition.name, ("", ""))[cutoff is not None]
    return f"{name}.{cutoff}" if name and cutoff and name != "recip_rank" else name


def _peer_values(measure: Measure, qrels: dict[str, Any], run: dict[str, Any], judged_only: bool) -> Floats:
    name, level = _peer_name(measure), int(measure.threshold or 1)
    extra = {"judged_docs_only_flag": True} if judged_only or measure.judged_only else {}
    results = import_peer().RelevanceEvaluator(qrels, {name}, relevance_level=level, **extra).evaluate(run)
    values = np.array([results[query][name.replace(".", "_")] for query in run])
    if name == "recip_rank" and (cutoff := measure.parameters.get("k")):
        values[values < 1 / cutoff] = 0
    return values
