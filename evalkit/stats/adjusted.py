"""A treatment's effect with other factors held equal, by least squares, with its variance taken by participant."""

import math
from typing import NamedTuple

import numpy as np

from evalkit.core.arrays import Floats, Ints


class Adjusted(NamedTuple):
    """`values` are the ones given, less each task's own effect."""

    difference: float
    standard_error: float
    df: float
    values: Floats


def adjust_for_tasks(values: Floats, treated: Floats, tasks: Ints, people: Ints, within: bool) -> Adjusted | None:
    """Fit value = treatment + task, plus participant if `within`. None if the treatment cannot be told from those.

    Tasks and people are numbered from 0 without gaps.
    """
    from scipy.sparse import csr_array, hstack
    from scipy.sparse.linalg import lsqr

    rows, people_count, task_count = len(values), int(people.max()) + 1, int(tasks.max()) + 1
    # Columns of length 1 make the solver converge in few steps.
    scales = [np.bincount(codes) ** -0.5 for codes in (tasks, people)]
    factors = [
        csr_array((scale[codes], (np.arange(rows), codes)))
        for scale, codes in zip(scales, (tasks, people), strict=True)
    ]
    design = hstack(factors[: 1 + within], format="csr")

    def fit(target: Floats) -> Floats:
        solution: Floats = lsqr(design, target, atol=1e-14, btol=1e-14, conlim=1e12, iter_lim=20 * design.shape[1])[0]
        return solution

    contrast = treated - design @ fit(treated)
    if (information := float(contrast @ contrast)) < 1e-8:
        return None
    difference = float(contrast @ values) / information
    rest = values - values.mean() - difference * treated
    effects = fit(rest)
    scores = np.bincount(people, contrast * (rest - design @ effects)) / information
    # Those few who met the tasks in a rare order carry much of the estimate, which hides their own residuals.
    leverages = np.bincount(people, contrast**2) / information
    df, free = 1 / float(leverages @ leverages) - 1, rows - people_count * within
    error = math.nan
    if df >= 1 - 1e-9 and free > task_count:
        error = math.sqrt(((scores / (1 - leverages)) ** 2).sum() * free / (free - task_count + 1))
    task_effects = (effects[:task_count] * scales[0])[tasks]
    return Adjusted(difference, error, df, values - (task_effects - task_effects.mean()))
