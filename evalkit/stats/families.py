"""Join sets of paired tests, each on queries of its own, into one family."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit.core.errors import counted
from evalkit.stats.corrections import CORRECTIONS, adjust
from evalkit.stats.pairwise import PairedTests, too_few_resamples
from evalkit.stats.procedure import Procedure


def as_one_family(sets: Sequence[PairedTests]) -> list[PairedTests]:
    """With `p_adjusted` corrected over all of the sets."""
    if not sets:
        return []
    sets = [replace(each, notices=[*_too_few_draws(each, sets), *each.notices]) for each in sets]
    if any(_needs_shared_queries(each.procedure) for each in sets):
        return [replace(each, p_adjusted=np.minimum(each.p_adjusted * len(sets), 1.0)) for each in sets]
    adjusted = adjust(np.concatenate([each.p for each in sets]), sets[0].procedure.correction)
    parts = np.split(adjusted, np.cumsum([len(each.p) for each in sets[:-1]], dtype=int))
    return [replace(each, p_adjusted=p) for each, p in zip(sets, parts, strict=True)]


def describe_family(procedure: Procedure, sizes: Sequence[int], what: str) -> str:
    """As `Procedure.describe`, for sets of these sizes. `what` is the word for a set."""
    text = procedure.describe(sum(sizes))
    if len(sizes) > 1 and _needs_shared_queries(procedure):
        return f"{text} (within each {what}, and by Bonferroni's correction between the {counted(len(sizes), what)})"
    return text


def _too_few_draws(tests: PairedTests, sets: Sequence[PairedTests]) -> list[str]:
    """Draws that are enough for one set may not be for the family."""
    procedure = tests.procedure
    if tests.n_resamples is None or len(sets) == 1:
        return []
    if _needs_shared_queries(procedure):
        factor = len(sets)
    else:
        factor = sum(len(each.p) for each in sets) if procedure.correction in ("holm", "bonferroni") else 1
    return too_few_resamples(tests.n_resamples, factor, procedure.alpha)


def _needs_shared_queries(procedure: Procedure) -> bool:
    """Max-T and Tukey's test correct within a set, which leaves Bonferroni's correction between sets."""
    return procedure.correction not in CORRECTIONS or procedure.method.simultaneous
