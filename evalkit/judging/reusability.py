"""Whether pooled qrels are fair to a system that had no part in the pool."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError, LimitError, require_count, shown
from evalkit.core.notices import warns
from evalkit.core.options import checked, hint
from evalkit.inputs.files import as_input_file
from evalkit.inputs.run_names import name_runs
from evalkit.inputs.source_types import QrelsSource, Runs
from evalkit.judging.reusability_result import Reusability
from evalkit.judging.teams import teams_of
from evalkit.measures import JudgedRanking, Measure, MeasureNames
from evalkit.measures.ranking import FewerJudgments
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.saved import is_saved
from evalkit.scoring.settings import EvaluatorOptions, option_files
from evalkit.scoring.several_runs import common_evaluator, map_runs, merge_notices
from evalkit.scoring.tie_range import transformed
from evalkit.stats.ranks import kendall_tau, shared_ranks, tau_ap

MOST_SCORINGS = 250_000
_USUAL_DEPTH = 10
_NOBODY, _SEVERAL = -1, -2
# Shares of a pool that is judged. Assessors skip a few documents, and some runs come too late.
_NEARLY_ALL, _TOO_LITTLE = 0.98, 0.9


@warns
def reusability(
    runs: Runs,
    qrels: QrelsSource,
    measures: MeasureNames | None = None,
    *,
    teams: Any = None,
    **options: Unpack[EvaluatorOptions],
) -> Reusability:
    """Score and rank each run without the judgments that only its team brought into the pool.

    A dropped document is unjudged, and a query that loses every relevant document scores 0. Judgments that no run has
    within the depth stay. A notice says if the qrels seem to come from a shallower or a deeper pool.

    Args:
        runs: those that were pooled: files, folders, patterns or runs in memory, or `{name: run}`.
        qrels: the judgments of that pool.
        measures: by default the first that `score` would give.
        teams: `{run: team}`, `{team: [run, ...]}`, or a table of runs and teams. Without it each run is a team.
        **options: `depth` is that of the pool, 10 by default, and does not cut the runs. The rest are those of `score`.

    >>> runs = {"a": {"q": ["x", "y"]}, "b": {"q": ["z", "x"]}}
    >>> row = reusability(runs, {"q": {"x": 0, "y": 1, "z": 0}}, "RR", teams={"a": "A", "b": "B"}, depth=2).rows[0]
    >>> row["run"], row["score"], row["score_without"]
    ('a', 0.5, 0.0)
    """
    given, notices = checked(EvaluatorOptions, options), list[str]()
    stated = given.pop("depth", None)
    require_count(hint("depth"), stated)
    depth = stated or _USUAL_DEPTH
    named = name_runs(runs, [qrels, teams, *option_files(options)], notices)
    if teams is None:
        notices.append(f"each run is its own team, which flatters the qrels if some are alike; see {hint('teams')}")
    team_names = list(named) if teams is None else teams_of(named, teams, given.get("encoding"), notices)
    numbers = {team: number for number, team in enumerate(dict.fromkeys(team_names))}
    if len(numbers) < 2:
        raise InputError("leaving a team out needs the runs of at least 2 teams, and then the qrels")
    if (size := len(numbers) * len(named)) > MOST_SCORINGS:
        raise LimitError(f"teams times runs is {size:,}, past the limit of {MOST_SCORINGS:,}")
    evaluator = common_evaluator(qrels, measures, **given)
    chosen = evaluator.measures[: 1 if measures is None else None]
    _check(evaluator, chosen)
    rankings = _rankings(named, evaluator, notices)
    notices += _depth_notices(rankings, depth, is_stated=stated is not None)

    team_of = np.array([numbers[team] for team in team_names])
    judgments, owner = rankings[0].judgments, _owners(rankings, team_of, depth)
    full = _scores(rankings, np.ones(len(owner), bool), evaluator, chosen)
    reduced = np.array([_scores(rankings, owner != team, evaluator, chosen) for team in range(len(numbers))])
    result = Reusability([], [], [], depth, evaluator.settings.to_dict(), notices)
    for at, measure in enumerate(chosen):
        is_relevant = judgments.grades > 0 if measure.threshold is None else judgments.grades >= measure.threshold
        counts = [
            {"team": name, "runs": int(np.sum(team_of == team))}
            | {"unique": int(np.sum(owner == team)), "unique_relevant": int(np.sum(is_relevant[owner == team]))}
            for name, team in numbers.items()
        ]
        _add(result, measure, list(named), team_of, counts, full[at], reduced[:, at])
    return result


def _check(evaluator: Evaluator, measures: Sequence[Measure]) -> None:
    if evaluator.qrels.match != "id":
        raise InputError(f"{evaluator.qrels.name}: marks answers by {evaluator.qrels.match}, which no pool gives")
    for measure in measures:
        if measure.definition.qrels != "plain" or measure.is_time:
            raise InputError(f"{measure.label}: reusability is for measures of one grade to a document, such as AP")


def _rankings(named: Mapping[str, Any], evaluator: Evaluator, notices: list[str]) -> list[JudgedRanking]:
    """Each run is read and matched once, whatever the number of teams."""

    def judge(run: Any) -> Any:
        if isinstance(run, str | os.PathLike):
            run = as_input_file(run)
        if is_saved(run):
            raise InputError("saved scores have no documents; give the run")
        return evaluator.judge(run, transform=False)

    judged, failures = map_runs(judge, named)
    for name, cause in failures.items():
        raise InputError(f"run {shown(name)}: {cause}")
    notices += merge_notices({name: each.notices for name, each in judged.items()})
    return [each.ranking for each in judged.values()]


def _depth_notices(rankings: Sequence[JudgedRanking], depth: int, *, is_stated: bool) -> list[str]:
    def judged_share(start: int, stop: int) -> float:
        found = sum(np.count_nonzero((each.rank > start) & (each.rank <= stop)) for each in rankings)
        return float(found / max(sum((each.length(stop) - each.length(start)).sum() for each in rankings), 1))

    if (share := judged_share(0, depth)) < _TOO_LITTLE:
        cause = f"the qrels hold only {share:.0%} of the runs' first {depth:,} documents"
        return [f"{cause}, so they may not come from this pool; {hint('depth')} is the pool's"]
    if not is_stated and judged_share(depth, 2 * depth) >= _NEARLY_ALL:
        return [f"the runs are judged below rank {depth} too, so the pool may be deeper; state it with {hint('depth')}"]
    return []


def _owners(rankings: Sequence[JudgedRanking], team_of: Ints, depth: int) -> Ints:
    """Per judgment, the one team that has its document within the depth."""
    owner = np.full(len(rankings[0].judgments.grades), _NOBODY)
    for ranking, team in zip(rankings, team_of, strict=True):
        rows = ranking.judgment[ranking.rank <= depth]
        owner[rows] = np.where((owner[rows] == _NOBODY) | (owner[rows] == team), team, _SEVERAL)
    return owner


def _scores(
    rankings: Sequence[JudgedRanking], kept: Bools, evaluator: Evaluator, measures: Sequence[Measure]
) -> Floats:
    """Measure by run, on the `kept` judgments. A query that loses them all still counts."""
    fewer = FewerJudgments(rankings[0].judgments, kept)
    scores = []
    for whole in rankings:
        ranking = transformed(fewer.of(whole), evaluator.settings)
        scores.append([measure.summarise(measure(ranking)) for measure in measures])
    return np.array(scores, float).T


def _add(
    result: Reusability,
    measure: Measure,
    runs: list[str],
    team_of: Ints,
    teams: list[dict[str, Any]],
    full: Floats,
    reduced: Floats,
) -> None:
    """`reduced` is team by run."""
    sign, own = -1 if measure.definition.lower_is_better else 1, (team_of, np.arange(len(runs)))
    ranks, reduced_ranks, without = shared_ranks(sign * full), shared_ranks(sign * reduced), reduced[own]
    rows = [
        {"measure": measure.label, "run": runs[at], "team": teams[team_of[at]]["team"]}
        | {"score": float(full[at]), "score_without": float(without[at]), "difference": float(without[at] - full[at])}
        | {"rank": int(ranks[at]), "rank_without": int(reduced_ranks[team_of[at], at])}
        for at in ranks.argsort(kind="stable")
    ]
    result.rows += rows
    result.teams += [
        {"measure": measure.label, **team, "tau": kendall_tau(ranks, each)}
        for team, each in zip(teams, reduced_ranks, strict=True)
    ]
    by_score = max(rows, key=lambda row: -sign * row["difference"])
    by_rank = max(rows, key=lambda row: row["rank_without"] - row["rank"])
    mixed = shared_ranks(sign * without)
    result.summary.append(
        {"measure": measure.label, "tau": kendall_tau(ranks, mixed), "tau_ap": tau_ap(ranks, mixed)}
        | {"mean_difference": float(np.mean(without - full))}
        | {"largest_score_drop": by_score if sign * by_score["difference"] < 0 else None}
        | {"largest_rank_drop": by_rank if by_rank["rank_without"] > by_rank["rank"] else None}
    )
