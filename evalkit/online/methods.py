"""The tests that an experiment's result can name. The reference fills in the constants of `evalkit.stats`."""

from typing import NamedTuple


class Method(NamedTuple):
    title: str
    use: str


METHODS = {
    "chi-square": Method(
        "chi-square test",
        "It compares rates, where each unit is a 0 or a 1. There is no continuity correction. The intervals are score "
        "intervals: Mee's for the difference, and Koopman's for the lift.",
    ),
    "fisher": Method(
        "Fisher's exact test",
        "It replaces the chi-square test when an expected count is under {_FEWEST_EXPECTED}, with the same intervals.",
    ),
    "welch": Method(
        "Welch's t-test",
        "It compares means, where each unit has one value. The lift's interval is made on the log scale.",
    ),
    "delta": Method(
        "Welch's t-test by the delta method",
        "It compares ratios of totals, and means per row where units have different numbers of rows.",
    ),
    "jackknife": Method(
        "Welch's t-test by the jackknife",
        "It replaces the delta method when a few heavy units dominate an arm, which would make that method too "
        "confident. A unit's weight is its part of the metric's denominator. An arm's effective size is `(sum of "
        "weights)^2 / (sum of squared weights)`. The jackknife is used when that size is below both {_FEW_UNITS} and "
        "{_UNEVEN:.0%} of the arm's units. The degrees of freedom are the effective size less one.",
    ),
    "guarded": Method(
        "Welch's t-test with the larger arm's spread",
        "A small arm may happen to lack the rare large values of a skewed metric, and then looks both low and steady. "
        "So an arm that varies less than one of at least twice its size may be given that arm's spread. This happens "
        "when the large arm's skewness is above both 2 and `{_MOST_SKEW} x sqrt(units of the small arm)`.",
    ),
    "anytime": Method(
        "anytime-valid t-test",
        "It holds however often you look, and comes from a normal mixture over the t statistic. Its intervals are "
        "tightest at the planned number of units, which is {DEFAULT_PLANNED_UNITS:,} by default.",
    ),
    "paired-t": Method(
        "paired t-test", "It compares the periods within a switchback's blocks, or each participant's two means."
    ),
    "task-adjusted": Method(
        "t-test adjusted for tasks",
        "It is for a study whose systems did not get the same mix of tasks. The difference comes from a least-squares "
        "fit with an effect for each task, and for each participant if they tried both systems. Its variance is taken "
        "by participant. A study's other tests then run on the ratings less the tasks' effects.",
    ),
    "wilcoxon": Method("Wilcoxon signed-rank test", "You may choose it for a study within participants."),
    "sign": Method("sign test", "You may choose it for a study within participants."),
    "randomization": Method("paired randomisation test", "You may choose it for a study within participants."),
    "mann-whitney": Method("Mann-Whitney test", "You may choose it for a study between participants."),
}
