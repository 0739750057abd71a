"""Fuse several runs into one."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Unpack, get_args

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, counted, require_choice, require_count, shown
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, hint, refuse_unused
from evalkit.core.run import Run
from evalkit.inputs.options import QrelsReading, Reading
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.run_names import in_found_order, name_runs
from evalkit.inputs.source_types import QrelsSource, Runs
from evalkit.runs.ballots import Ballots
from evalkit.runs.options import FusionMethod, JudgedRankingOptions, Norm
from evalkit.runs.points import NORMS, RANK_METHODS, Method
from evalkit.runs.ranked_runs import RankedRuns
from evalkit.scoring.order import ranked
from evalkit.scoring.settings import QRELS_ONLY, option_files

if TYPE_CHECKING:
    from evalkit.runs.tuning import Tuning

# Sums and differences of larger numbers could overflow.
_LARGEST = 1e150


class FusedRun(Run):
    """A run in rank order, ready for `score` and `compare`. `to_dict()` gives `{query: {document: score}}`."""

    tuning: "Tuning | None" = None


@warns
def fuse(
    runs: Runs,
    method: FusionMethod = "rrf",
    *,
    norm: Norm | None = None,
    weights: Sequence[float] | Mapping[str, float] | None = None,
    k: float | None = None,
    depth: int | None = None,
    input_depth: int | None = None,
    tune: QrelsSource | None = None,
    measure: str | None = None,
    folds: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    tag: str | None = None,
    force: bool = False,
    **options: Unpack[JudgedRankingOptions],
) -> FusedRun:
    """Combine runs, query by query.

    Args:
        runs: files, folders, patterns or runs in memory, or `{name: run}`.
        method: "rrf" or "borda", which read ranks, or "combsum", "combmnz" or "wsum", which add scores.
        norm: of the scores in each ranking: "min-max" (the default), "max", "sum", "zmuv", "rank" or "none".
        weights: one per run, in order or by name.
        k: the constant of RRF, by default 60.
        depth: how many documents of each query to keep, by default all.
        input_depth: how many to read from each ranking, by default all.
        tune: qrels on which to choose the weights for `measure`. A judged query is fused with the weights chosen on
            the other `folds` (by default 5), so scoring the result is fair. The result's `tuning` has the details.
        out: a file to write the run to, with `tag` in its last column.

    >>> fuse([{"q1": ["a", "b"]}, {"q1": ["b", "c"]}], k=0).to_dict()
    {'q1': {'b': 1.5, 'a': 1.0, 'c': 0.5}}
    """
    given = checked(JudgedRankingOptions, options)
    other_inputs, notices = [tune, *option_files(given)], list[str]()
    named = name_runs(runs, other_inputs, notices)
    if len(named) < 2:
        raise InputError("fusion needs at least 2 runs")
    rule = _method(method, norm, k)
    if tune is None:
        reason = f"is for tuning; give the qrels with {hint('tune')}"
        refuse_unused(given | {"measure": measure, "folds": folds}, ["measure", "folds", *QRELS_ONLY], reason)
    if (tune is not None and weights is not None) or (rule.name == "wsum" and tune is None and weights is None):
        raise InputError(
            f"give either {hint('weights')} or {hint('tune')}; with equal weights, the weighted sum is combsum"
        )
    chosen = np.ones(len(named)) if weights is None else _weights(weights, list(named))
    if weights is not None and not isinstance(weights, Mapping) and any(in_found_order(runs)):
        pairs = (f"{shown(name)} {weight:g}" for name, weight in zip(named, chosen, strict=True))
        notices.append(f"the weights go to the runs in order of name: {', '.join(pairs)}")
    require_count("the depth", depth)
    inputs = [*named.values(), *other_inputs]
    if out is not None:
        check_output(out, force=force, inputs=inputs)

    ranked_runs = RankedRuns(named, input_depth, given, partial(_unusable_score, rule.norm))
    notices += [*ranked_runs.notices, *ranked_runs.missing_queries(), *_negative_notices(ranked_runs, rule.norm)]
    tuning = None
    if tune is not None:
        from evalkit.runs.cross_validation import FOLDS
        from evalkit.runs.tuning import Tuner

        # The runs have been read, and whatever ordered them has become their scores.
        reading = Reading(**among(QrelsReading, given), rank_by="score" if "rank_by" in given else None)
        chosen, tuning = Tuner(ranked_runs, rule, tune, measure, depth, reading).tune(
            FOLDS if folds is None else folds, seed
        )
        notices += tuning.notices
    by_query = np.broadcast_to(chosen, ranked_runs.sizes.shape)

    def fuse_block(ballots: Ballots, queries: Ints) -> Run:
        return ranked(ballots.candidates.replace(values=rule.scorer(ballots)(by_query[queries])), depth=depth)

    blocks = ranked_runs.map_blocks(fuse_block)
    del ranked_runs
    whole = Run.concatenate(blocks)
    del blocks
    fused = FusedRun(whole.queries, whole.offsets, whole.docs, whole.scores, name=tag or rule.name)
    fused.notices, fused.tuning = notices, tuning
    if out is not None:
        from evalkit.runs.write import tag_for, write_run

        write_run(fused, out, tag=tag_for(fused.name, out), force=force, inputs=inputs)
    return fused


def _method(name: str, norm: str | None, k: float | None) -> Method:
    name = name.lower()
    require_choice("method", name, get_args(FusionMethod))
    if norm is not None and name in RANK_METHODS:
        raise InputError(f"{name} reads only ranks, so it takes no normalisation; combsum, combmnz and wsum do")
    if k is not None and (name != "rrf" or not 0 <= k < 1e9):
        raise InputError(f"k is the constant of rrf, a number from 0; {hint('depth')} limits the documents")
    require_choice("normalisation", norm or "min-max", NORMS)
    return Method(name, None if name in RANK_METHODS else norm or "min-max", 60 if k is None else k)


def _weights(given: Sequence[float] | Mapping[str, float], names: list[str]) -> Floats:
    if len(given) != len(names) or (isinstance(given, Mapping) and given.keys() != set(names)):
        listed = ", ".join(map(shown, names))
        raise InputError(f"got {counted(len(given), 'weight')}, and need one for each run: {listed}")
    weights = np.array([given[name] for name in names] if isinstance(given, Mapping) else given, np.float64)
    if not ((weights >= 0) & (weights < _LARGEST)).all() or not weights.any():
        raise InputError("weights are finite and not negative, and at least one is above 0")
    return weights


def _unusable_score(norm: str | None, block: Run) -> InputError | None:
    """The refusal of a score that this normalisation would make nonsense of."""
    if norm in (None, "rank"):
        return None
    if not block.scored:
        return InputError(
            f"{block.name} has ranks but no scores; use {hint('method', 'rrf')}, or {hint('norm', 'rank')}"
        )
    if not (is_usable := np.abs(block.scores) < _LARGEST).all():
        return block.refusal(int(is_usable.argmin()), f"the score is too large to add; use {hint('method', 'rrf')}")
    firsts, lasts = block.offsets[:-1][block.sizes > 0], block.offsets[1:][block.sizes > 0] - 1
    if norm == "max" and (is_void := (block.scores[firsts] <= 0) & (block.scores[lasts] < 0)).any():
        cause = f"the query's highest score is not positive, so it cannot be divided by; use {hint('norm', 'min-max')}"
        return block.refusal(int(firsts[is_void.argmax()]), cause)
    return None


def _negative_notices(ranked_runs: RankedRuns, norm: str | None) -> list[str]:
    return [
        f"{shown(name)} has negative scores, which count for less than not being retrieved"
        for number, name in enumerate(ranked_runs.names)
        if norm in ("max", "none") and ranked_runs.lowest_score(number) < 0
    ]
