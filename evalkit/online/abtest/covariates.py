"""CUPED's covariates: one value for each unit, from before the experiment."""

from collections.abc import Sequence

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, counted, shown
from evalkit.core.notices import Shareable
from evalkit.online.log import Log
from evalkit.online.metrics import Metric, Totals
from evalkit.stats.samples import Sample

# With fewer units in an arm for each covariate, the slopes fit noise and the intervals are too narrow.
FEWEST_UNITS = 10


def check_covariates(covariates: Sequence[Metric], metrics: Sequence[Metric]) -> None:
    measured = {metric.columns[0] for metric in metrics if metric.columns}
    for covariate in covariates:
        if covariate.kind == "count" or covariate.columns[0] in measured:
            raise InputError(f"{shown(covariate.label)} is an outcome; a covariate is measured before the experiment")
        if covariate.kind not in ("mean", "ratio"):
            raise InputError(f"a covariate is a column or a ratio of two, not {shown(covariate.label)}")


def read_covariate(covariate: Metric, log: Log, totals: Totals, arms: Sequence[Ints]) -> Sample:
    """One value for each unit.

    A unit's covariate is the mean over its rows. A unit with no history gets the mean of the others, which keeps the
    arms comparable. The adjustment needs {FEWEST_UNITS} units in each arm for each covariate.
    """
    columns: list[Floats] = []
    for name in covariate.columns:
        values = log.optional_values(name)
        if (is_empty := np.isnan(values)).all():
            raise InputError(f"{log.name}: {shown(name)} is empty in every row")
        if not is_empty.any():
            columns.append(totals.of(values) / totals.of(None))
            continue
        known, sums = totals.of(1.0 - is_empty), totals.of(np.where(is_empty, 0.0, values))
        means = sums / np.maximum(known, 1)
        if lacking := sum(int(np.count_nonzero(known[units] == 0)) for units in arms):
            means[known == 0] = means[known > 0].mean()
            log.notices.append(
                Shareable(f"{shown(name)} is empty for {counted(lacking, 'unit')}: used the mean of the others")
            )
        columns.append(means)
    return Sample(*columns)
