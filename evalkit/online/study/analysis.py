"""Analyse a user study: ratings by participant, task and system.

Each participant's ratings of a system are averaged over tasks, so that a participant counts once. Repeated ratings of
one task are averaged first, with a notice. Names of participants, systems and tasks match in any letter case. A
participant who is spelled both `7` and `7.0` is refused.

The design is within participants if most of them tried several systems, and between participants if each tried one. Any
other mix is refused. Within participants, someone who rated only one system of a pair is left out of that comparison,
with a notice. Between participants, ratings that are all 0 or 1 get a test of rates.

Under every test, the interval is for the difference in means. A test of ranks or signs can favour the system with the
lower mean. The verdict then says so and names no winner. If no task links two systems, there is no p-value.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, counted, require_choice, shown
from evalkit.core.notices import Shareable, warns
from evalkit.core.options import hint, refuse_unused
from evalkit.inputs.column_names import usual_names
from evalkit.inputs.output import PathLike
from evalkit.inputs.table_reader import open_table
from evalkit.online.directions import Metrics, better_sides
from evalkit.online.experiment import Check, Effect, Experiment, Family, check_report, control_first
from evalkit.online.log import Log, column_for, optional_column_for
from evalkit.online.metrics import listed
from evalkit.online.study.ratings import Ratings, by_system
from evalkit.stats.adjusted import adjust_for_tasks
from evalkit.stats.intervals import t_interval
from evalkit.stats.lift import Lift, LiftTest
from evalkit.stats.samples import Sample
from evalkit.stats.tails import t_p_value

TESTS = {"within": ("t", "wilcoxon", "sign", "randomization"), "between": ("t", "mann-whitney")}
_CONFOUNDED = "the two were tried on different tasks, so the difference is confounded with the tasks"


@warns
def study(
    data: Any,
    *,
    participant: str | None = None,
    system: str | None = None,
    task: str | None = None,
    ratings: str | Sequence[str] | None = None,
    design: str | None = None,
    test: str = "t",
    control: object = None,
    all_pairs: bool = False,
    missing: str = "error",
    encoding: str | None = None,
    higher_is_better: Metrics = None,
    lower_is_better: Metrics = None,
    correction: str = "holm",
    family: str = "all",
    alternative: str = "two-sided",
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
) -> Experiment:
    """Compare systems on people's ratings. Each participant counts once, however many tasks they did.

    Args:
        data: A file or data frame with a row per rating. Columns with usual names need not be named.
        participant: The column of who gave the rating.
        system: The column of what was rated.
        task: The column of the task, if there is one.
        ratings: The columns to compare: scores, times, or yes and no.
        design: `within` or `between` participants. By default, as the data show.
        test: `t`; within participants also `wilcoxon`, `sign` or `randomization`; between them `mann-whitney`.
        all_pairs: Compare every pair of systems, not only each with the control.
        n_resamples: The draws of the randomisation test; 10,000 by default.
        seed: Of those draws.
        control: As for `abtest`, like the other options.
    """
    tests = Family(LiftTest(confidence_level, alternative), correction, family)
    if design is not None:
        require_choice("design", design, TESTS)
    if test != "randomization":
        refuse_unused({"n_resamples": n_resamples}, ["n_resamples"], f"is for {hint('test', 'randomization')}")
    if out is not None:
        check_report(out, force=force, inputs=[data])
    expected = [*listed(participant), *listed(system), *listed(ratings), *usual_names("participant", "system")]
    sheet = open_table(data, expect=expected, name="the ratings", encoding=encoding)
    participant, system = column_for(sheet, "participant", participant), column_for(sheet, "system", system)
    task = optional_column_for(sheet, "task", task)
    names = [column_for(sheet, "rating", name, "ratings") for name in listed(ratings) or (None,)]
    keys = [participant, system, *listed(task)]
    if len({*keys, *names}) < len(keys) + len(names):
        raise InputError("the participant, the system, the task and each rating are columns of their own")
    tests = replace(tests, better=better_sides(names, higher_is_better, lower_is_better))
    log = Log(sheet, keys, names, missing)
    log.require_unspoiled(participant)
    people, (codes, systems) = log.coded(participant, None)[0].astype(np.int64), log.coded(system)
    tasks = log.coded(task, None)[0].astype(np.int64) if task else np.zeros(len(log), np.int64)
    order = control_first(systems, control, log.notices, "system")
    tried = segments.distinct(people * len(systems) + codes)
    design = _design(design, np.bincount(tried // len(systems)))
    require_choice(f"{design}-participants test", test, TESTS[design])

    effects, is_compared = [], np.zeros(len(tried), bool)
    for name in names:
        rated = by_system(log.values(name), people, tasks, codes, len(systems))
        if task and (again := int(np.count_nonzero(~np.isnan(log.values(name)))) - sum(map(len, rated))):
            log.notices.append(
                Shareable(f"averaged {counted(again, 'repeat')} of one participant's {shown(name)} of one task")
            )
        for first, second in combinations(order, 2) if all_pairs else [(order[0], other) for other in order[1:]]:
            pair = rated[first], rated[second]
            if design == "within":
                pair = _rated_both(*pair, log.notices, f"{shown(systems[first])} and {shown(systems[second])}")
            lift, reason = _compare(*pair, design, test, tests.test, seed, n_resamples)
            for code, each in zip((first, second), pair, strict=True):
                is_compared[tried.searchsorted(each.raters * len(systems) + code)] = True
            sizes = len(pair[0].means), len(pair[1].means)
            effects.append(Effect(name, systems[second], systems[first], lift, sizes, reason))
    rows, counts = tests.rows(effects), np.bincount(tried[is_compared] % len(systems), minlength=len(systems))
    compared = len(segments.distinct(tried[is_compared] // len(systems)))
    overview = f"{counted(compared, 'participant')}, {counted(len(systems), 'system')}"
    overview += f", {counted(int(tasks.max()) + 1, 'task')}" if task else ""
    overview += f", compared {design} participants."
    if others := int(people.max()) + 1 - compared:
        overview += f" That leaves out {counted(others, 'participant')} with no ratings to compare."
    base = "the second of each pair" if all_pairs else systems[order[0]]
    experiment = Experiment(
        design,
        rows,
        [{"arm": systems[code], "units": int(counts[code])} for code in order],
        [Check("design", "ok", Shareable(overview))],
        tests.method(rows, "participant", f"Differences are from {base}. Each participant counts once."),
        list(dict.fromkeys(log.notices)),
        source=log.name,
    )
    if out is not None:
        experiment.save(out, force=force)
    return experiment


def _design(design: str | None, systems_tried: Ints) -> str:
    several = int(np.count_nonzero(systems_tried > 1))
    if design == "between" and several:
        raise InputError(f"{counted(several, 'participant')} tried several systems, so the groups are not independent")
    if design == "within" and not several:
        raise InputError("no participant tried two systems, so they cannot be compared within participants")
    if design is None and 0 < several <= len(systems_tried) / 2:
        raise InputError(
            f"only {several:,} of {len(systems_tried):,} participants tried several systems; use just those with "
            f"{hint('design', 'within')}, or remove them for a comparison between participants"
        )
    return "within" if several else "between"


def _rated_both(first: Ratings, second: Ratings, notices: list[str], names: str) -> tuple[Ratings, Ratings]:
    if np.array_equal(first.raters, second.raters):
        return first, second
    pair = first.by(second.raters), second.by(first.raters)
    lacking = len(first.raters) + len(second.raters) - 2 * len(pair[0].raters)
    notices.append(Shareable(f"left out {counted(lacking, 'participant')} who rated only one of {names}"))
    return pair


def _compare(
    first: Ratings, second: Ratings, design: str, test: str, settings: LiftTest, seed: int, n_resamples: int | None
) -> tuple[Lift, str | None]:
    plain = Lift(Sample(first.means).value, Sample(second.means).value)
    if math.isnan(plain.difference):
        return plain, None
    if not first.has_tasks_of(second):
        values, treated = np.append(first.values, second.values), np.repeat([0.0, 1.0], [len(first), len(second)])
        tasks, people = _renumbered(first.tasks, second.tasks), _renumbered(first.people, second.people)
        if (adjusted := adjust_for_tasks(values, treated, tasks, people, design == "within")) is None:
            return plain, _CONFOUNDED
        ours, theirs = np.split(adjusted.values, [len(first)])
        first, second = replace(first, values=ours), replace(second, values=theirs)
        if test == "t":
            difference, error, df, _ = adjusted
            base = Sample(first.means).value
            if not error > 1e-10 * np.abs(adjusted.values).max():
                return Lift(base, base + difference), "too few ratings vary once the tasks are allowed for"
            low, high = t_interval(difference, error, df, settings.confidence_level, settings.alternative)
            p = float(t_p_value(difference / error, df, settings.alternative))
            lift = Lift(base, base + difference, (float(low), float(high)), p=p, standard_error=error, df=df)
            return replace(lift, test="task-adjusted"), None
    control, other = first.means, second.means
    if design == "within":
        return settings.of_pairs(control, other, test, seed, n_resamples), None
    lift = settings.of_samples(Sample(control), Sample(other))
    if test == "mann-whitney" and np.ptp(np.append(control, other)):
        from scipy.stats import mannwhitneyu

        # Rounded, so that equal means tie however they were summed.
        found = mannwhitneyu(other.round(12), control.round(12), alternative=settings.alternative)
        lean = float(found.statistic) - len(other) * len(control) / 2
        lift = replace(lift, p=float(found.pvalue), test=test, lean=lean)
    return lift, None


def _renumbered(first: Ints, second: Ints) -> Ints:
    """Both end to end, from 0 without gaps."""
    codes = np.append(first, second)
    numbers: Ints = (np.bincount(codes) > 0).cumsum() - 1
    return numbers[codes]
