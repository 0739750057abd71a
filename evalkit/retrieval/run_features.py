"""Another system's run as features of the candidates."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.id_index import IdIndex
from evalkit.core.run import Run
from evalkit.inputs.load import load_run
from evalkit.scoring.order import ranked


def load_named_runs(runs: Mapping[str, Any], reading: Mapping[str, Any]) -> dict[str, Run]:
    """In rank order, and in order of name, so that the columns do not depend on the order of the options."""
    if not isinstance(runs, Mapping):
        raise InputError("the runs that become features are {name: run}")
    for name in runs:
        if not (isinstance(name, str) and re.fullmatch(r"[^\W\d][\w.-]*", name)):
            raise InputError(f"a feature's name is one word that starts with a letter, not {shown(str(name))}")
    loaded = {name: load_run(runs[name], **reading).replace(details={}) for name in sorted(runs)}
    for run in loaded.values():
        run.refuse_repeats()
        if not (is_finite := np.isfinite(run.scores)).all():
            raise run.refusal(int(is_finite.argmin()), "the score is not finite, so it cannot be a feature")
    return {name: ranked(run).replace(notices=run.notices) for name, run in loaded.items()}


def run_columns(name: str, run: Run, candidates: Run, notices: list[str]) -> dict[str, Floats]:
    """The features that come from another system's run, which is given as `NAME=FILE`.

    Features:
        NAME: The run's score. A document that the run lacks is no better than the last that it has, and so gets the
            query's lowest score. If the run lacks the whole query, that is the run's lowest score.
        NAME_rank: The rank, in place of the score if the run has only ranks. A document that it lacks gets the rank
            after the last.
        NAME_retrieved: 1 if the run has the document, and otherwise 0.
    """
    run = run.select(run.sizes.nonzero()[0])
    queries = IdIndex(run.queries).find(candidates.queries)
    rows, found = IdIndex(run.docs, run.offsets).match(candidates.docs, queries, candidates.sizes)
    if not len(rows):
        theirs, ours = (f"{samples(each.docs, 2)} for {samples(each.queries, 1)}" for each in (run, candidates))
        raise InputError(f"{run.name} holds none of the candidates: it has {theirs}, and they are {ours}")
    if run.scored:
        values, lasts = run.scores, np.append(run.scores[run.offsets[1:] - 1], run.scores.min())
    else:
        values, lasts = (
            segments.positions(run.offsets).astype(np.float64) + 1,
            np.append(run.sizes, run.sizes.max()) + 1.0,
        )
    column, retrieved = lasts[queries].repeat(candidates.sizes), np.zeros(len(candidates))
    column[rows], retrieved[rows] = values[found], 1
    notices += run.notices
    if len(lacking := candidates.queries.take(queries < 0)):
        notices.append(f"{run.name} has no results for {counted(len(lacking), 'query', 'queries')}: {samples(lacking)}")
    if absent := len(candidates) - len(rows):
        stand_in = "their query's lowest score" if run.scored else "the rank after their query's last"
        notices.append(
            f"{run.name} lacks {absent:,} of the {len(candidates):,} candidates, which get {stand_in} "
            f"and {name}_retrieved 0"
        )
    return {name if run.scored else f"{name}_rank": column, f"{name}_retrieved": retrieved}
